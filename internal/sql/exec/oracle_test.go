package exec_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

var (
	seed     = flag.Uint64("seed", 1, "the seed of the tests that generate queries")
	queries  = flag.Int("queries", 600, "how many queries TestPlansAgree tries, and in proportion the others")
	postgres = flag.String("postgres", "", "the URL of a PostgreSQL that TestPlansAgree also asks, and TestRecheck asks instead")
)

// TestPlansAgree runs random nests of joins, subqueries and groups over small,
// heavily indexed tables. Every way to plan them must give the rows that
// running them as written does.
func TestPlansAgree(t *testing.T) {
	g := &shapes{Rand: rand.New(rand.NewPCG(*seed, 0))}
	url, schema := sqltest.Start(t), g.schema()
	oracle := connect(t, url)
	oracle.run(schema + "ANALYZE; SET quorate.optimizer = off; SET statement_timeout = '2s'")
	others := map[string]client{}
	for _, setting := range []string{"quorate.optimizer = on", "quorate.indexes = off", "enable_seqscan = off"} {
		others[setting] = connect(t, url)
		others[setting].run("SET " + setting)
	}
	if *postgres != "" {
		others["PostgreSQL"] = connect(t, sqltest.NewPostgresDatabase(t, *postgres))
		others["PostgreSQL"].run(schema)
	}
	withRows := 0
	for range *queries {
		query := g.query(2, nil, true)
		want := oracle.try(query)
		if strings.HasPrefix(want, "ERROR 57014") {
			continue // as written, a few nests take too long
		} else if strings.HasPrefix(want, "ERROR") {
			t.Fatalf("seed %d:\n%s\n%s", *seed, query, want)
		}
		withRows += min(1, strings.Count(want, "\n"))
		for name, c := range others {
			// PostgreSQL cannot run every full join.
			if got := c.try(query); got != want && !strings.Contains(got, "FULL JOIN is only supported") {
				t.Fatalf("seed %d, with %s:\n%s\n%s\ngot:\n%.500s\nwant:\n%.500s", *seed, name, query, c.try("EXPLAIN (COSTS OFF) "+query), got, want)
			}
		}
	}
	if withRows < *queries/2 {
		t.Errorf("only %d of %d queries returned rows", withRows, *queries)
	}
}

// shapes generates queries in which every relation has the integer columns a, b and c.
type shapes struct {
	*rand.Rand
	aliases int
}

func (g *shapes) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *shapes) constant() string {
	if g.IntN(12) == 0 {
		return "NULL::int"
	}
	return fmt.Sprint(g.IntN(7))
}

func (g *shapes) schema() string {
	sql := `CREATE TABLE t0 (a int PRIMARY KEY, b int, c int); CREATE INDEX ON t0 (b, c DESC); CREATE INDEX ON t0 ((b + c));
		CREATE TABLE t1 (a int, b int, c int, PRIMARY KEY (b, a)); CREATE INDEX ON t1 (c NULLS FIRST); CREATE INDEX ON t1 (a) WHERE c > 2;
		CREATE TABLE t2 (a int, b int, c int); CREATE UNIQUE INDEX ON t2 (a DESC, b) INCLUDE (c); CREATE INDEX ON t2 (b) WHERE c IS NULL;`
	for i := range 12 {
		sql += fmt.Sprintf(`INSERT INTO t0 VALUES (%d, %s, %s); INSERT INTO t1 VALUES (%d, %d, %s); INSERT INTO t2 VALUES (%s, %s, %s) ON CONFLICT DO NOTHING;`,
			i, g.constant(), g.constant(), i/3, i%3*2, g.constant(), g.constant(), g.constant(), g.constant())
	}
	return sql
}

func (g *shapes) column(scope []string) string { return g.pick(scope...) + "." + g.pick("a", "b", "c") }

func (g *shapes) value(depth int, scope []string) string {
	switch n := g.IntN(16); {
	case n == 0:
		return g.constant()
	case n == 1:
		return fmt.Sprintf("%[1]s.b + %[1]s.c", g.pick(scope...))
	case n == 2:
		return fmt.Sprintf("coalesce(%s, %s)", g.column(scope), g.constant())
	case n == 3 && depth > 0:
		return fmt.Sprintf("(SELECT %s(a) FROM (%s) q)", g.pick("min", "max"), g.query(depth-1, scope, false))
	}
	return g.column(scope)
}

func (g *shapes) condition(depth int, scope []string) string {
	operator := g.pick("=", "=", "=", "<", "<=", ">", ">=", "<>")
	switch n := g.IntN(14); {
	case n < 2:
		return fmt.Sprintf("(%s %s %s)", g.condition(depth, scope), g.pick("AND", "OR"), g.condition(depth, scope))
	case n == 2:
		return fmt.Sprintf("NOT (%s)", g.condition(depth, scope))
	case n == 3:
		return g.column(scope) + g.pick(" IS NULL", " IS NOT NULL")
	case n == 4:
		return fmt.Sprintf("%s %sIN (%s, %s, %s)", g.column(scope), g.pick("", "NOT "), g.constant(), g.constant(), g.value(0, scope))
	case n == 5 && depth > 0:
		return fmt.Sprintf("%sEXISTS (%s)", g.pick("", "NOT "), g.query(depth-1, scope, false))
	case n == 6 && depth > 0:
		outer := scope[:g.IntN(2)*len(scope)]
		return fmt.Sprintf("%s %s (SELECT b FROM (%s) q)", g.column(scope), g.pick("IN", "IN", "NOT IN", "< ALL"), g.query(depth-1, outer, false))
	case n < 10:
		return fmt.Sprintf("%s %s %s", g.value(0, scope), operator, g.constant())
	}
	return fmt.Sprintf("%s %s %s", g.column(scope[len(scope)-1:]), operator, g.value(depth, scope))
}

// from returns a FROM item and the aliases in it.
func (g *shapes) from(depth, joins int, outer []string) (string, []string) {
	if joins > 0 {
		split := g.IntN(joins)
		left, names := g.from(depth, split, outer)
		kind := g.pick("JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
		if kind == "JOIN" || kind == "LEFT JOIN" {
			outer = slices.Concat(outer, names)
		}
		right, more := g.from(depth, joins-split-1, outer)
		on := g.column(names) + " = " + g.column(more)
		names = slices.Concat(names, more)
		if g.IntN(3) == 0 {
			on = g.pick(on+" AND ", on+" AND ", on+" OR ", "") + g.condition(0, names)
		}
		return fmt.Sprintf("(%s %s %s ON %s)", left, kind, right, on), names
	}
	g.aliases++
	alias := fmt.Sprint("r", g.aliases)
	if depth > 0 && g.IntN(4) == 0 {
		return fmt.Sprintf("LATERAL (%s) %s", g.query(depth-1, outer[:g.IntN(2)*len(outer)], false), alias), []string{alias}
	}
	return g.pick("t0 ", "t1 ", "t2 ") + alias, []string{alias}
}

func (g *shapes) query(depth int, outer []string, ordered bool) string {
	from, own := g.from(depth, g.IntN(depth+2), outer)
	scope := slices.Concat(outer, own)
	if g.IntN(5) > 0 {
		from += " WHERE " + g.condition(depth, scope)
	}
	x, y, z := g.column(own), g.column(own), g.value(depth, scope)
	var sql string
	switch g.IntN(14) {
	case 0:
		sql = fmt.Sprintf("SELECT %s a, count(*)::int b, max(%s) c FROM %s GROUP BY %s", x, y, from, g.pick("1", "1", "ROLLUP (1)"))
	case 1:
		sql = fmt.Sprintf("SELECT min(%s) a, max(%[1]s) b, max(%s) c FROM %s", x, y, from)
	case 2:
		sql = fmt.Sprintf("SELECT DISTINCT %s a, %s b, %s c FROM %s", x, y, z, from)
	case 3:
		sql = fmt.Sprintf("SELECT %s a, %s b, rank() OVER (PARTITION BY %[1]s ORDER BY %[2]s DESC)::int c FROM %s", x, y, from)
	case 4:
		sql = fmt.Sprintf("SELECT %s a, %s b, %s c FROM %s %s (%s)", x, y, z, from,
			g.pick("UNION", "UNION ALL", "EXCEPT", "INTERSECT ALL"), g.query(0, outer, false))
	case 5:
		sql = fmt.Sprintf("WITH w AS %s(SELECT %s a, %s b, %s c FROM %s) SELECT * FROM w WHERE %s",
			g.pick("", "MATERIALIZED "), x, y, z, from, g.condition(0, []string{"w"}))
	case 6, 7: // ordered by one column, as an index can be
		sql = fmt.Sprintf("SELECT %s a, %[1]s b, %[1]s c FROM %s", x, from)
	default:
		sql = fmt.Sprintf("SELECT %s a, %s b, %s c FROM %s", x, y, z, from)
	}
	limited := g.IntN(4) == 0
	if ordered || limited {
		direction := func() string { return g.pick("", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS LAST") }
		sql += fmt.Sprintf(" ORDER BY 1%s, 2%s, 3%s", direction(), direction(), direction())
	}
	if limited {
		sql += fmt.Sprintf(" LIMIT %d OFFSET %d", 1+g.IntN(5), g.IntN(2))
	}
	return sql
}
