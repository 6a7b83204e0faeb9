package exec_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

// TestPartitionedAsPlain runs the same random statements on a plain table and on one that is
// partitioned at random. Each must give the same result on both.
func TestPartitionedAsPlain(t *testing.T) {
	const statementsPerLayout = 50
	g := &partitionings{Rand: rand.New(rand.NewPCG(*seed, 0))}
	url := sqltest.Start(t)
	plain, partitioned := connect(t, url), connect(t, url)
	plain.run("CREATE TABLE o (x int, y int); INSERT INTO o VALUES (1, 2), (4, NULL), (NULL, 3), (7, 7), (11, 0)")
	withRows := 0
	for layout := range *queries / 20 {
		plain.run(fmt.Sprintf("CREATE SCHEMA plain%[1]d; SET search_path = plain%[1]d, public; CREATE TABLE t (%[2]s)", layout, partitionedColumns))
		schema := g.table("t", 2)
		partitioned.run(fmt.Sprintf("CREATE SCHEMA parts%[1]d; SET search_path = parts%[1]d, public; %[2]s", layout, schema))
		statements := []string{g.index(), g.index(), g.insert(150), "ANALYZE t"}
		for range statementsPerLayout {
			statements = append(statements, g.statement())
		}
		for _, statement := range append(statements, "SELECT * FROM t ORDER BY id") {
			want := plain.run(statement)
			withRows += min(1, strings.Count(want, "\n"))
			if got := partitioned.try(statement); got != want {
				t.Fatalf("seed %d:\n%s\n%s\n%s\ngot:\n%.500s\nwant:\n%.500s",
					*seed, schema, statement, partitioned.try("EXPLAIN (COSTS OFF) "+statement), got, want)
			}
		}
	}
	if statements := *queries / 20 * statementsPerLayout; withRows < statements/2 {
		t.Errorf("only %d of %d statements returned rows", withRows, statements)
	}
}

const (
	partitionedColumns = "id int, a int, b bigint, c int"
	// keyValues is how many values a, b and c take, besides NULL.
	keyValues = 12
)

// partitionings generates tables in which every row has a partition, and statements on them.
type partitionings struct {
	*rand.Rand
	lastID int
}

func (g *partitionings) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g *partitionings) column() string { return g.oneOf("a", "a", "b", "c") }

// table returns the statements that create a table with partitions up to so many levels deep.
func (g *partitionings) table(name string, levels int) string {
	columns := partitionedColumns
	if name != "t" {
		columns = g.oneOf(columns, columns, "c int, b bigint, a int, id int", "id int, gone text, a int, b bigint, c int")
	}
	clause, bounds := "", []string(nil)
	if levels > 0 {
		clause, bounds = g.partitioning()
	}
	script := fmt.Sprintf("CREATE TABLE %s (%s) %s; ALTER TABLE %[1]s DROP IF EXISTS gone;\n", name, columns, clause)
	for _, i := range g.Perm(len(bounds)) {
		child := fmt.Sprintf("%s_%d", name, i)
		script += g.table(child, g.IntN(levels))
		script += fmt.Sprintf("ALTER TABLE %s ATTACH PARTITION %s %s;\n", name, child, bounds[i])
	}
	return script
}

func (g *partitionings) partitioning() (clause string, bounds []string) {
	switch g.IntN(4) {
	case 0:
		const bound = "FOR VALUES WITH (MODULUS %d, REMAINDER %d)"
		bounds = []string{fmt.Sprintf(bound, 2, 0), fmt.Sprintf(bound, 4, 1), fmt.Sprintf(bound, 4, 3)}
		return "PARTITION BY HASH (" + g.oneOf("a", "b", "c, a") + ")", bounds
	case 1:
		return "PARTITION BY LIST (" + g.column() + ")", g.lists()
	case 2:
		return "PARTITION BY RANGE (" + g.column() + ")", g.ranges("")
	}
	return "PARTITION BY RANGE (" + g.oneOf("a, b", "c, a") + ")", g.ranges(", MINVALUE", ", MAXVALUE", ", 3", ", 8")
}

func (g *partitionings) lists() []string {
	values := []string{"NULL"}
	for v := range keyValues {
		values = append(values, fmt.Sprint(v))
	}
	if g.IntN(2) == 0 {
		g.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
	}
	bounds := []string{"DEFAULT"}
	for list := range slices.Chunk(values[g.IntN(3):], 1+g.IntN(4)) {
		bounds = append(bounds, "FOR VALUES IN ("+strings.Join(list, ", ")+")")
	}
	return bounds
}

// ranges returns bounds with gaps between some. Each finite end goes on with one of the tails.
func (g *partitionings) ranges(tails ...string) []string {
	unbounded := func(word string) string {
		if tails[0] == "" {
			return word
		}
		return word + ", " + word
	}
	ends := []string{unbounded("MINVALUE")}
	for v := g.IntN(3); v < keyValues; v += 1 + g.IntN(4) {
		ends = append(ends, fmt.Sprint(v)+g.oneOf(tails...))
	}
	ends = append(ends, unbounded("MAXVALUE"))
	bounds := []string{"DEFAULT"}
	for i := 1; i < len(ends); i++ {
		if g.IntN(5) > 0 {
			bounds = append(bounds, fmt.Sprintf("FOR VALUES FROM (%s) TO (%s)", ends[i-1], ends[i]))
		}
	}
	return bounds
}

func (g *partitionings) index() string {
	return "CREATE INDEX ON t " + g.oneOf("(a)", "(a, b)", "(c DESC, a)", "(b) INCLUDE (id)", "((a + c))", "(a) WHERE c > 5", "(id)")
}

func (g *partitionings) value() string {
	if g.IntN(10) == 0 {
		return "NULL::int"
	}
	return fmt.Sprint(g.IntN(keyValues))
}

func (g *partitionings) rows(count int) string {
	rows := make([]string, count)
	for i := range rows {
		g.lastID++
		rows[i] = fmt.Sprintf("(%d, %s, %s, %s)", g.lastID, g.value(), g.value(), g.value())
	}
	return "VALUES " + strings.Join(rows, ", ")
}

func (g *partitionings) insert(count int) string { return "INSERT INTO t " + g.rows(count) }

func (g *partitionings) operand(outer ...string) string {
	v := g.value()
	return g.oneOf(append(outer, v, v, v, v+"::int2", v+"::int8", v+" + 0.5", "(SELECT "+v+")", v+" - 1", "3000000000")...)
}

// condition may compare with the given columns of an outer row.
func (g *partitionings) condition(depth int, outer ...string) string {
	column := g.column()
	switch choice := g.IntN(6 + 4*min(depth, 1)); choice {
	case 0:
		return column + g.oneOf(" IS NULL", " IS NOT NULL", " = ANY ('{}')", " <> ALL ('{}')", " IN (SELECT x FROM o)")
	case 1:
		list := g.value() + ", " + g.value() + ", " + g.operand(outer...)
		return column + fmt.Sprintf(g.oneOf(" IN (%s)", " NOT IN (%s)", " = ANY (ARRAY[%s])", " < ALL (ARRAY[%s])"), list)
	case 2:
		return column + " BETWEEN " + g.operand(outer...) + " AND " + g.operand(outer...)
	case 3:
		return g.operand(outer...) + g.oneOf(" = ", " < ", " >= ", " IS NOT DISTINCT FROM ") + column
	case 4, 5:
		return column + g.oneOf(" = ", " = ", " <> ", " < ", " <= ", " > ", " >= ") + g.operand(outer...)
	}
	left, right := g.condition(depth-1, outer...), g.condition(depth-1, outer...)
	return fmt.Sprintf(g.oneOf("(%s AND %s)", "(%s AND %s)", "(%s OR %s)", "NOT (%s OR %s)"), left, right)
}

func (g *partitionings) order() string {
	direction := func() string { return g.oneOf("", "", " DESC", " NULLS FIRST", " DESC NULLS LAST") }
	return g.oneOf("a", "c", "b") + direction() + g.oneOf("", ", a"+direction(), ", b"+direction())
}

func (g *partitionings) statement() string {
	where := g.condition(2)
	switch g.IntN(12) {
	case 0:
		return fmt.Sprintf("WITH u AS (UPDATE t SET %s = %s WHERE %s RETURNING *) SELECT * FROM u ORDER BY id", g.column(), g.value(), where)
	case 1:
		return fmt.Sprintf("WITH d AS (DELETE FROM t WHERE id %% 7 = 0 AND %s RETURNING *) SELECT * FROM d ORDER BY id", where)
	case 2:
		return fmt.Sprintf(`MERGE INTO t USING (%s) s (i, x, y, z) ON id %% 20 = i %% 20 AND %s
			WHEN MATCHED THEN UPDATE SET %s = z WHEN NOT MATCHED THEN INSERT VALUES (i, x, y, z)`, g.rows(5), g.condition(1, "x"), g.column())
	case 3:
		return fmt.Sprintf("SELECT * FROM t WHERE %s ORDER BY id FOR UPDATE %s", where, g.oneOf("", "SKIP LOCKED"))
	case 4:
		return fmt.Sprintf("SELECT x, count(id), sum(id) FROM o %s JOIN t ON %s GROUP BY x ORDER BY x", g.oneOf("", "LEFT"), g.condition(1, "x", "y", "x"))
	case 5:
		return fmt.Sprintf("SELECT x, (SELECT sum(id) FROM t WHERE %s) FROM o ORDER BY x", g.condition(2, "x", "y", "x"))
	case 6:
		return fmt.Sprintf("SELECT min(%[1]s), max(%[1]s) FROM t WHERE %s", g.column(), where)
	case 7, 8:
		// Only what is sorted by is shown, since ties may come in any order.
		order := g.order()
		shown := strings.NewReplacer(" DESC", "", " NULLS FIRST", "", " NULLS LAST", "").Replace(order)
		return fmt.Sprintf("SELECT %s FROM t WHERE %s ORDER BY %s LIMIT %d", shown, g.oneOf(where, "true"), order, 1+g.IntN(100))
	}
	return fmt.Sprintf("SELECT %s FROM t WHERE %s ORDER BY id", g.oneOf("*", "t", "id, b"), where)
}

// TestChangesToPartitions has one transaction change a partitioned table while a statement of another,
// which has been bound and has its snapshot, waits for it. The outcomes are PostgreSQL's.
func TestChangesToPartitions(t *testing.T) {
	url := sqltest.Start(t)
	if *postgres != "" {
		url = sqltest.NewPostgresDatabase(t, *postgres)
	}
	holder, waiter, observer := connect(t, url), connect(t, url), connect(t, url)
	for _, test := range []struct{ name, first, second, yields string }{
		{
			"a row that has moved is not taken for deleted",
			`UPDATE t SET k = 5`, `UPDATE t SET n = n + 1`,
			"ERROR 40001: tuple to be locked was already moved to another partition due to concurrent update",
		}, {
			"a row is tested again in its own layout",
			`UPDATE t SET n = 20`, `UPDATE t SET n = n + 1 WHERE n > 5 RETURNING k, n`, "1 | 21\nUPDATE 1",
		}, {
			"a row goes to the partition that it waited for",
			`CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2)`, `INSERT INTO t VALUES (2, 0) RETURNING k`, "2\nINSERT 0 1",
		}, {
			"the default partition loses the keys of a new one",
			`CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2)`, `INSERT INTO rest VALUES (2, 0)`,
			`new row for relation "rest" violates partition constraint`,
		}, {
			"a new partition waits for the rows of the default one",
			`INSERT INTO rest VALUES (2, 0)`, `CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2)`, "would be violated by some row",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			holder, waiter, observer := client{t, holder.conn}, client{t, waiter.conn}, client{t, observer.conn}
			holder.run(`DROP TABLE IF EXISTS t; CREATE TABLE t (k int, n int) PARTITION BY LIST (k);
				CREATE TABLE t1 (n int, k int); ALTER TABLE t ATTACH PARTITION t1 FOR VALUES IN (1);
				CREATE TABLE rest PARTITION OF t DEFAULT; INSERT INTO t VALUES (1, 10)`)
			holder.run("BEGIN; " + test.first)
			done := make(chan struct{})
			go func() {
				defer close(done)
				waiter.expect(test.second, test.yields)
			}()
			for !strings.HasSuffix(observer.run(`SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)`), "\nt") {
				select {
				case <-done:
					t.Fatal("the second statement did not wait")
				case <-time.After(time.Millisecond):
				}
			}
			holder.run("COMMIT")
			<-done
		})
	}
}

// TestLargeUpdateLocksPartitions checks that row locks escalate though no one partition gets many, so that an
// update does not take a lock for each of its rows.
func TestLargeUpdateLocksPartitions(t *testing.T) {
	c := connect(t, sqltest.Start(t))
	c.run(`CREATE TABLE t (id int PRIMARY KEY) PARTITION BY HASH (id);
		DO $$ BEGIN FOR n IN 0..9 LOOP
			EXECUTE format('CREATE TABLE t%s PARTITION OF t FOR VALUES WITH (MODULUS 10, REMAINDER %1$s)', n);
		END LOOP; END $$`)
	const exclusive = `SELECT count(*) FROM pg_locks WHERE locktype = 'relation' AND mode = 'ExclusiveLock'`
	c.run("BEGIN")
	c.run("INSERT INTO t SELECT generate_series(1, 30000)")
	c.expect(exclusive, "\n0")
	c.run("COMMIT; BEGIN")
	c.run("UPDATE t SET id = id WHERE id <= 10000")
	c.expect(exclusive, "\n0")
	c.run("UPDATE t SET id = id WHERE id <= 17000")
	c.run("UPDATE t SET id = id")
	c.expect(exclusive, "\n10")
}

// TestCopyIntoAlteredPartition alters a partition, and adds one, after a COPY has begun and before
// its rows reach them.
func TestCopyIntoAlteredPartition(t *testing.T) {
	url := sqltest.Start(t)
	loader, other := connect(t, url), connect(t, url)
	other.run(`CREATE TABLE t (k int, n int) PARTITION BY LIST (k);
		CREATE TABLE t1 (n int, k int); ALTER TABLE t ATTACH PARTITION t1 FOR VALUES IN (1);
		CREATE TABLE t2 PARTITION OF t FOR VALUES IN (2) PARTITION BY LIST (n)`)
	rows, feed := io.Pipe()
	done := make(chan error, 1)
	go func() {
		_, err := loader.conn.CopyFrom(t.Context(), rows, "COPY t FROM STDIN")
		done <- err
	}()
	for !strings.HasSuffix(other.run(`SELECT count(*) FROM pg_locks WHERE relation = 't'::regclass`), "\n1") {
		time.Sleep(time.Millisecond)
	}
	other.run(`TRUNCATE t1; CREATE INDEX ON t1 (n); CREATE TABLE t2_all PARTITION OF t2 DEFAULT`)
	_, err := io.WriteString(feed, "1\t10\n2\t20\n")
	if err := errors.Join(err, feed.Close(), <-done); err != nil {
		t.Fatal(err)
	}
	other.expect(`SET enable_seqscan = off; SELECT tableoid::regclass, * FROM t WHERE n > 0 ORDER BY k`, "t1 | 1 | 10\nt2_all | 2 | 20")
}
