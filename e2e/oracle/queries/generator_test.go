package queries

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// generator writes random statements whose results SQL fully determines.
type generator struct {
	*rand.Rand
	aliases  int
	features map[string]int // how many times each has been used
}

// column is something that an expression may refer to.
type column struct {
	name string
	typ  *sqlType
}

type scope []column

var tables = []struct {
	name string
	rows int
}{{"t1", 24}, {"t2", 12}, {"t3", 5}}

func typeNamed(name string) *sqlType {
	return sqlTypes[slices.IndexFunc(sqlTypes, func(t *sqlType) bool { return t.name == name })]
}

func pick[T any](g *generator, items []T) T { return items[g.IntN(len(items))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// use counts a feature.
func (g *generator) use(feature string) { g.features[feature]++ }

// choose picks a piece of SQL, and counts it as a feature.
func (g *generator) choose(pieces ...string) string {
	piece := pick(g, pieces)
	g.use(piece)
	return piece
}

func (g *generator) alias() string {
	g.aliases++
	return fmt.Sprint("r", g.aliases)
}

// setup makes the tables. Each has an id and a column of every type.
func (g *generator) setup() []string {
	statements := list(`
		SET TIME ZONE 'America/New_York'
		CREATE TYPE mood AS ENUM ('sad', 'ok', 'happy')
		CREATE TYPE pair AS (n int, label text)
		CREATE DOMAIN positive AS int CHECK (VALUE > 0)`)
	for _, table := range tables {
		columns := []string{"id int PRIMARY KEY"}
		for _, t := range sqlTypes {
			columns = append(columns, "c_"+t.name+" "+t.column)
		}
		statements = append(statements, fmt.Sprintf("CREATE TABLE %s (%s)", table.name, strings.Join(columns, ", ")))
		for id := range table.rows {
			values := []string{fmt.Sprint(id)}
			for _, t := range sqlTypes {
				values = append(values, g.constant(t))
			}
			statements = append(statements, fmt.Sprintf("INSERT INTO %s VALUES (%s)", table.name, strings.Join(values, ", ")))
		}
	}
	for _, t := range sqlTypes {
		if t.canonical != "none" {
			statements = append(statements, fmt.Sprintf("CREATE INDEX ON t1 (c_%s %s)", t.name, g.direction()))
		}
	}
	return append(statements, list(`
		CREATE INDEX ON t2 (c_int, c_text DESC) INCLUDE (c_num) ; CREATE INDEX ON t2 (c_date) WHERE c_bool ; CREATE INDEX ON t3 (lower(c_text))
		CREATE INDEX ON t2 USING gin (c_jsonb, c_ints) ; CREATE INDEX ON t1 USING gin (c_texts) ; CREATE INDEX ON t1 USING gin (c_jsonb jsonb_path_ops)
CREATE VIEW v1 AS SELECT * FROM t1 WHERE id % 3 > 0 ; ANALYZE`)...)
}

func (g *generator) direction() string {
	return pick(g, []string{"", "", "DESC", "NULLS FIRST", "DESC NULLS LAST"})
}

func (g *generator) literal(t *sqlType) string {
	text := pick(g, t.literals)
	if t.name == "int" && g.oneIn(2) {
		return "(" + text + ")"
	}
	return "('" + strings.ReplaceAll(text, "'", "''") + "'::" + t.column + ")"
}

func (g *generator) constant(t *sqlType) string {
	if g.oneIn(8) {
		return "(NULL::" + t.column + ")"
	}
	return g.literal(t)
}

// anyType favours the types that queries use most.
func (g *generator) anyType() *sqlType {
	if g.oneIn(3) {
		return typeNamed(pick(g, []string{"int", "int", "text"}))
	}
	return pick(g, sqlTypes)
}

func (g *generator) orderedType() *sqlType {
	for {
		if t := g.anyType(); t.canonical != "none" {
			return t
		}
	}
}

var placeholder = regexp.MustCompile(`\{"?[a-zT]{3,}\}|\{"?T\}|\{"?ts\}`)

// expand fills in a template, in which T stands for the type t.
func (g *generator) expand(template string, t *sqlType, s scope, depth int) string {
	return placeholder.ReplaceAllStringFunc(template, func(hole string) string {
		operand := t
		if name := strings.Trim(hole, `{"}`); name != "T" {
			operand = typeNamed(name)
		}
		if hole[1] == '"' {
			return g.literal(operand)
		}
		return g.expr(operand, s, depth)
	})
}

func (g *generator) expr(t *sqlType, s scope, depth int) string {
	g.use("type " + t.column)
	var text string
	switch roll := g.IntN(20); {
	case depth <= 0 || roll < 5:
		return g.leaf(t, s)
	case t.name == "bool" && roll < 12:
		text = g.expand(pick(g, comparisons), g.orderedType(), s, depth-1)
	case roll == 12:
		g.use("CASE or COALESCE")
		text = g.expand(pick(g, anyTypeTemplates), t, s, depth-1)
	case roll == 13 && t.canonical == "":
		text = g.expand(pick(g, orderedTemplates), t, s, depth-1)
	default:
		text = g.expand(pick(g, t.templates), t, s, depth-1)
	}
	return "(" + text + ")"
}

func (g *generator) leaf(t *sqlType, s scope) string {
	var names []string
	for _, c := range s {
		if c.typ == t {
			names = append(names, c.name)
		}
	}
	if names == nil || g.oneIn(5) {
		return g.constant(t)
	}
	return "(" + pick(g, names) + ")"
}

// key returns an expression whose equal values are identical.
func (g *generator) key(t *sqlType, s scope) string {
	if t.canonical == "" {
		return g.expr(t, s, g.IntN(2))
	}
	return "(" + fmt.Sprintf(t.canonical, g.expr(t, s, g.IntN(2))) + ")"
}

// condition returns a predicate, which may hold subqueries down to a depth.
func (g *generator) condition(s scope, depth int) string {
	t := g.orderedType()
	switch roll := g.IntN(12); {
	case roll < 2:
		return "(" + g.condition(s, depth) + pick(g, []string{" AND ", " OR ", " OR "}) + g.condition(s, 0) + ")"
	case roll < 6:
		return g.expand(pick(g, comparisons), t, s, 0)
	case roll < 8 || depth <= 0:
		return g.expr(typeNamed("bool"), s, 2)
	case roll == 8:
		return g.choose("EXISTS", "NOT EXISTS") + " (" + g.query([]*sqlType{t}, s, depth-1) + ")"
	case roll == 9:
		g.use("row comparison with a subquery")
		u := g.orderedType()
		return fmt.Sprintf("(%s, %s) %s (%s)", g.leaf(t, s), g.leaf(u, s), g.choose("IN", "NOT IN"), g.query([]*sqlType{t, u}, s, depth-1))
	case roll == 10:
		return g.leaf(t, s) + " <= " + g.scalarSubquery(t, s, depth-1)
	}
	return fmt.Sprintf("%s %s (%s)", g.leaf(t, s), g.choose("IN", "NOT IN", "< ANY", ">= ALL"), g.query([]*sqlType{t}, s, depth-1))
}

func (g *generator) scalarSubquery(t *sqlType, s scope, depth int) string {
	g.use("scalar subquery")
	if calls := aggregates[t.name]; calls != nil && g.oneIn(2) {
		from, inner := g.table()
		// An aggregate of outer columns alone would belong to the outer query.
		return fmt.Sprintf("(SELECT %s FROM %s WHERE %s)", g.expand(pick(g, calls), t, inner, 0), from, g.link(inner, s))
	}
	return fmt.Sprintf("(SELECT * FROM (%s) %s ORDER BY 1 %s LIMIT 1)", g.query([]*sqlType{t}, s, depth), g.alias(), g.direction())
}

// link returns an equality between two scopes, where they have a type in common.
func (g *generator) link(left, right scope) string {
	for range 20 {
		t := g.orderedType()
		if has := func(c column) bool { return c.typ == t }; slices.ContainsFunc(left, has) && slices.ContainsFunc(right, has) {
			return g.leaf(t, left) + " = " + g.leaf(t, right)
		}
	}
	return "true"
}

func columnsOf(alias string) scope {
	s := scope{{alias + ".id", typeNamed("int")}}
	for _, t := range sqlTypes {
		s = append(s, column{alias + ".c_" + t.name, t})
	}
	return s
}

func (g *generator) table() (string, scope) {
	name, alias := pick(g, tables).name, g.alias()
	if g.oneIn(10) {
		name = "v1"
		g.use("view")
	}
	return name + " " + alias, columnsOf(alias)
}

// named gives an alias to something with columns of the given types.
func (g *generator) named(source string, ts []*sqlType) (string, scope) {
	alias := g.alias()
	var s scope
	var names []string
	for i, t := range ts {
		names = append(names, fmt.Sprint("c", i))
		s = append(s, column{alias + "." + names[i], t})
	}
	return fmt.Sprintf("%s %s (%s)", source, alias, strings.Join(names, ", ")), s
}

func (g *generator) shape() []*sqlType {
	ts := []*sqlType{typeNamed("int"), g.orderedType(), g.orderedType()}
	return ts[g.IntN(2) : 2+g.IntN(2)]
}

// source returns one item of a FROM clause, which may refer to the visible columns.
func (g *generator) source(visible scope, depth int) (string, scope) {
	switch roll := g.IntN(10); {
	case roll < 2 && depth > 0:
		g.use("derived table")
		ts := g.shape()
		return g.named("LATERAL ("+g.query(ts, visible, depth-1)+")", ts)
	case roll == 2:
		g.use("WITH ORDINALITY")
		result, call, _ := strings.Cut(pick(g, tableFunctions), ":")
		return g.named(g.expand(call, nil, visible, 0)+" WITH ORDINALITY", []*sqlType{typeNamed(result), typeNamed("big")})
	case roll == 3 && g.oneIn(2):
		g.use("VALUES")
		ts := g.shape()
		return g.named(fmt.Sprintf("(VALUES (%s), (%s), (%s))", g.keys(ts, nil), g.keys(ts, nil), g.keys(ts, nil)), ts)
	}
	return g.table()
}

func (g *generator) from(outer scope, depth int) (string, scope) {
	text, s := g.source(outer, depth)
	for joins := 0; joins <= depth && g.oneIn(2); joins++ {
		join := g.choose("JOIN", "JOIN", "LEFT JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "CROSS JOIN", "USING")
		if join == "CROSS JOIN" || join == "USING" {
			alias := g.alias()
			if join == "USING" {
				text += fmt.Sprintf(" CROSS JOIN (t3 %s LEFT JOIN t2 %s USING (c_small, c_bool))", alias, g.alias())
			} else {
				text += " CROSS JOIN t3 " + alias
			}
			return text, slices.Concat(s, columnsOf(alias))
		}
		visible := outer
		if join == "JOIN" || join == "LEFT JOIN" {
			g.use("LATERAL")
			visible = slices.Concat(outer, s)
		}
		right, columns := g.source(visible, depth-1)
		on := g.link(s, columns)
		s = slices.Concat(s, columns)
		if join != "FULL JOIN" && g.oneIn(3) {
			on += pick(g, []string{" AND ", " AND ", " OR "}) + g.condition(s, 0)
		}
		text += fmt.Sprintf(" %s %s ON %s", join, right, on)
	}
	return text, s
}

// body returns FROM and WHERE clauses, and the columns that they bring.
func (g *generator) body(outer scope, depth int) (string, scope) {
	from, s := g.from(outer, depth)
	switch roll := g.IntN(4); {
	case roll == 0 && outer != nil:
		g.use("correlation")
		from += " WHERE " + g.link(s, outer)
	case roll < 3:
		from += " WHERE " + g.condition(slices.Concat(outer, s, s), depth)
	}
	return " FROM " + from, s
}

func (g *generator) keys(ts []*sqlType, s scope) string {
	keys := make([]string, len(ts))
	for i, t := range ts {
		keys[i] = g.key(t, s)
	}
	return strings.Join(keys, ", ")
}

// orderByAll orders by every output, and may take only some of the rows.
func (g *generator) orderByAll(outputs int) string {
	var keys []string
	for _, i := range g.Perm(outputs) {
		keys = append(keys, fmt.Sprint(i+1, " ", g.direction()))
	}
	return " ORDER BY " + strings.Join(keys, ", ") + " " + g.choose("LIMIT ALL", "LIMIT 3", "LIMIT 5 OFFSET 1")
}

// query returns a query with outputs of the given types, in their canonical forms.
func (g *generator) query(ts []*sqlType, outer scope, depth int) string {
	if depth > 0 && g.oneIn(6) {
		operation := g.choose("UNION", "UNION ALL", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL")
		return fmt.Sprintf("(%s) %s (%s)", g.query(ts, outer, depth-1), operation, g.query(ts, outer, depth-1))
	}
	body, s := g.body(outer, depth)
	outputs := g.keys(ts, slices.Concat(outer, s, s, s))
	switch g.IntN(8) {
	case 0:
		return "SELECT " + g.choose("DISTINCT") + " " + outputs + body
	case 1:
		return "SELECT " + outputs + body + g.orderByAll(len(ts))
	}
	return "SELECT " + outputs + body
}

func (g *generator) grouped() string {
	body, s := g.body(nil, 1)
	var keys, outputs []string
	for range g.IntN(3) {
		if c := pick(g, s); c.typ.canonical == "" && !slices.Contains(keys, c.name) {
			keys = append(keys, c.name)
		}
	}
	for range 1 + g.IntN(3) {
		call := "count(*)"
		calls := aggregates[g.anyType().name]
		if g.oneIn(4) {
			g.use("aggregate with ORDER BY")
			operand, template, _ := strings.Cut(pick(g, sortedAggregates), ":")
			call = fmt.Sprintf(template, g.key(typeNamed(operand), s))
		} else if calls != nil {
			call = g.expand(pick(g, calls), nil, s, 1)
		}
		if g.oneIn(5) {
			call += " " + g.choose("FILTER") + " (WHERE " + g.condition(s, 0) + ")"
		}
		outputs = append(outputs, call)
	}
	if keys != nil {
		list := strings.Join(keys, ", ")
		form := g.choose("GROUP BY %s", "GROUP BY %s", "GROUP BY ROLLUP (%s)", "GROUP BY CUBE (%s)", "GROUP BY GROUPING SETS ((%s), ())")
		outputs, body = append(outputs, list, "grouping("+list+")"), body+" "+fmt.Sprintf(form, list)
	}
	if g.oneIn(4) {
		body += " " + g.choose("HAVING") + " count(*) > 1"
	}
	return "SELECT " + strings.Join(outputs, ", ") + body
}

func (g *generator) windowed() string {
	from, s := g.table()
	id := s[0].name
	outputs := []string{id}
	for range 1 + g.IntN(3) {
		window := "ORDER BY " + g.expr(typeNamed("int"), s, 1) + " + " + id + " % 2 " + g.direction()
		if g.oneIn(2) {
			window = "PARTITION BY " + g.expr(g.orderedType(), s, 0) + " " + window
		}
		calls := windowedCalls
		switch mode := g.choose("ROWS", "RANGE", "GROUPS", "window without a frame"); mode {
		case "ROWS":
			calls, window = slices.Concat(calls, positionalCalls), window+", "+id
			fallthrough
		case "RANGE", "GROUPS":
			window += " " + mode + " BETWEEN " + pick(g, frameBounds) + pick(g, frameExclusions)
		default:
			calls = slices.Concat(calls, rankings)
		}
		outputs = append(outputs, g.expand(pick(g, calls), nil, s, 1)+" OVER ("+window+")")
	}
	return "SELECT " + strings.Join(outputs, ", ") + " FROM " + from
}

func (g *generator) withQuery() string {
	ts := g.shape()
	first, s := g.named("w", ts)
	if g.oneIn(3) {
		g.use("WITH RECURSIVE")
		return fmt.Sprintf("WITH RECURSIVE w (n, level) AS (SELECT %s, 0 %s SELECT t2.c_int, level + 1 FROM w JOIN t2 ON t2.id = abs(n) WHERE level < 3) TABLE w",
			g.key(typeNamed("int"), columnsOf("t3")), "FROM t3 "+pick(g, []string{"UNION", "UNION ALL"}))
	}
	second, other := g.named("w", ts)
	return fmt.Sprintf("WITH w AS %s (%s) SELECT * FROM %s LEFT JOIN %s ON %s",
		g.choose("MATERIALIZED", "NOT MATERIALIZED"), g.query(ts, nil, 1), first, second, g.link(s, other))
}

// change returns a statement that writes t2.
func (g *generator) change() string {
	target, source := columnsOf("t2"), columnsOf("t1")
	both := slices.Concat(target, source)
	t := typeNamed(pick(g, []string{"int", "text", "num", "date", "jsonb", "ints", "bool", "tstz"}))
	name := "c_" + t.name
	insert := fmt.Sprintf("INSERT INTO t2 (id, %s) SELECT id + 6, %s FROM t1 WHERE %s", name, g.expr(t, source, 1), g.condition(source, 0))
	switch g.choose("UPDATE", "UPDATE FROM", "DELETE", "DELETE USING", "ON CONFLICT DO NOTHING", "ON CONFLICT DO UPDATE", "MERGE", "data-modifying WITH") {
	case "UPDATE":
		return fmt.Sprintf("UPDATE t2 SET %s = %s, id = id + 100 WHERE %s RETURNING old.%[1]s, new.%[1]s", name, g.expr(t, target, 2), g.condition(target, 1))
	case "UPDATE FROM":
		return fmt.Sprintf("UPDATE t2 SET %s = %s FROM t1 WHERE t1.id = t2.c_int AND %s RETURNING t1.id, t2.%[1]s", name, g.expr(t, both, 1), g.condition(both, 0))
	case "DELETE":
		return "DELETE FROM t2 WHERE " + g.condition(target, 1) + " RETURNING id"
	case "DELETE USING":
		return "DELETE FROM t2 USING t1 WHERE " + g.link(target, source) + " RETURNING t2.id"
	case "ON CONFLICT DO NOTHING":
		return insert + " ON CONFLICT DO NOTHING RETURNING id"
	case "ON CONFLICT DO UPDATE":
		return fmt.Sprintf("%s ON CONFLICT (id) DO UPDATE SET %s = %s WHERE %s RETURNING id, %[2]s",
			insert, name, g.expr(t, slices.Concat(target, columnsOf("excluded")), 1), g.condition(target, 0))
	case "MERGE":
		return fmt.Sprintf("MERGE INTO t2 USING t1 ON t2.id = t1.id - 3 WHEN MATCHED AND %s THEN DELETE WHEN MATCHED THEN UPDATE SET %s = %s "+
			"WHEN NOT MATCHED THEN INSERT (id, %[2]s) VALUES (t1.id + 50, %[4]s) RETURNING merge_action(), t2.id", g.condition(both, 0), name, g.expr(t, both, 1), g.expr(t, source, 1))
	}
	return "WITH gone AS (DELETE FROM t2 WHERE " + g.condition(target, 0) + " RETURNING id) SELECT count(*), (SELECT count(*) FROM t2) FROM gone"
}

// statement returns the next statement, and whether its rows come in a set order.
func (g *generator) statement() (text string, ordered bool) {
	g.aliases = 0
	from, s := g.table()
	switch g.choose("expressions", "expressions", "expressions", "fallible expression", "query", "query", "sorted query",
		"subquery in the select list", "aggregation", "aggregation", "window functions", "WITH", "DISTINCT ON", "change") {
	case "expressions":
		return fmt.Sprintf("SELECT %s, %s FROM %s", g.expr(g.anyType(), s, 3), g.expr(g.anyType(), s, 2), from), false
	case "fallible expression":
		return fmt.Sprintf("SELECT %s FROM %s WHERE id = %d", g.expand(pick(g, fallible), nil, s, 0), from, 1+g.IntN(2)), false
	case "sorted query":
		ts := g.shape()
		return "SELECT * FROM (" + g.query(ts, nil, 1) + ") q" + g.orderByAll(len(ts)), true
	case "subquery in the select list":
		return fmt.Sprintf("SELECT id, %s, %s FROM %s", g.scalarSubquery(g.orderedType(), s, 0), g.condition(s, 1), from), false
	case "aggregation":
		return g.grouped(), false
	case "window functions":
		return g.windowed(), false
	case "WITH":
		return g.withQuery(), false
	case "DISTINCT ON":
		return fmt.Sprintf("SELECT DISTINCT ON (1) %s, id FROM %s ORDER BY 1 %s, 2 %s", g.expr(g.orderedType(), s, 1), from, g.direction(), g.direction()), true
	case "change":
		return "BEGIN; " + g.change() + "; TABLE t2", false
	}
	return g.query(g.shape(), nil, 2), false
}
