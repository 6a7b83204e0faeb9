package exec_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

// TestSpilling requires each operator that keeps rows to spill when memory is
// short, and to give the same rows as when it is not.
func TestSpilling(t *testing.T) {
	c := connect(t, sqltest.Start(t))
	c.run(`CREATE TABLE a AS SELECT n AS id, nullif(n * 7919 % 3001, 5) AS k, md5(n::text) AS s FROM generate_series(1, 3000) n;
		CREATE TABLE b AS SELECT n AS id, CASE WHEN n % 2 = 0 THEN 7 ELSE nullif(n % 4001, 9) END AS k FROM generate_series(1, 3000) n;
		ANALYZE`)
	for name, query := range map[string]string{
		"sort":            `SELECT id, row_number() OVER (ORDER BY k DESC, s) FROM a`,
		"top rows":        `SELECT id FROM a ORDER BY s LIMIT 2500 OFFSET 10`,
		"inner join":      `SELECT a.s, b.id FROM a JOIN b USING (k)`,
		"left join":       `SELECT a.s, b.id FROM a LEFT JOIN b ON a.k = b.k AND a.id > b.id * 2`,
		"right join":      `SELECT a.s, b.id FROM a RIGHT JOIN b ON a.k = b.k AND a.id > b.id * 2`,
		"full join":       `SELECT a.s, b.id FROM a FULL JOIN b ON a.k = b.k AND b.id % 3 = 0`,
		"semi-join":       `SELECT s FROM a WHERE EXISTS (SELECT FROM b WHERE b.k = a.k AND b.id > a.id)`,
		"anti-join":       `SELECT s FROM a WHERE NOT EXISTS (SELECT FROM b WHERE b.k = a.k AND b.id + a.id > 5000)`,
		"flipped anti":    `SELECT id FROM b WHERE NOT EXISTS (SELECT FROM a WHERE b.k = a.k AND b.id > a.id)`,
		"nested loop":     `SELECT x.id, count(a.s) FROM (SELECT * FROM b LIMIT 3) x LEFT JOIN a ON a.id < x.id * 1000 GROUP BY 1`,
		"groups":          `SELECT k, count(*), min(s), sum(id) FROM a GROUP BY k`,
		"grouping sets":   `SELECT k, id % 2, count(*), array_agg(id ORDER BY s) FROM a GROUP BY CUBE (1, 2)`,
		"distinct count":  `SELECT count(DISTINCT s), count(DISTINCT k) FROM a`,
		"except":          `SELECT k FROM a EXCEPT ALL SELECT k FROM b`,
		"window":          `SELECT id, lag(s, 2000) OVER w, sum(k) OVER (w ROWS 2000 PRECEDING) FROM a WINDOW w AS (ORDER BY id)`,
		"common table":    `WITH w AS MATERIALIZED (SELECT * FROM a) SELECT s FROM w UNION ALL SELECT k::text FROM w`,
		"distinct rounds": `WITH RECURSIVE r AS (SELECT id, s FROM a UNION SELECT id % 3000 + 2, repeat(s, 3) FROM r WHERE length(s) < 50) SELECT * FROM r`,
		"not in":          `SELECT id, md5(id::text) NOT IN (SELECT md5(k::text) FROM a WHERE k > 9), md5(k::text) IN (SELECT md5((k + 2000)::text) FROM a) FROM b`,
		"recursion":       `WITH RECURSIVE r AS (SELECT 1 AS round, s FROM a UNION ALL SELECT round + 1, s FROM r WHERE round < 3) SELECT * FROM r`,
	} {
		t.Run(name, func(t *testing.T) {
			c := client{t, c.conn}
			digest := fmt.Sprintf(`SELECT count(*), sum(('x' || left(md5(q::text), 8))::bit(32)::int) FROM (%s) q`, query)
			c.run(`SET work_mem = '64MB'`)
			want := c.run(digest)
			c.run(`SET work_mem = '64kB'`)
			c.expect(digest, want)
			if plan := c.run("EXPLAIN ANALYZE " + digest); !strings.Contains(plan, "Spilled to Disk") {
				t.Errorf("nothing was spilled:\n%s", plan)
			}
		})
	}
}

// TestSpilledListOfPages reads back and forth in a file whose pages, of a row each, need two levels of index.
func TestSpilledListOfPages(t *testing.T) {
	c := connect(t, sqltest.Start(t))
	c.run(`SET work_mem = '64kB'`)
	c.expect(`SELECT count(*) FROM (
			SELECT g, body, lag(body, g % 2 * 1100) OVER (ORDER BY g) AS other
			FROM (SELECT g, rpad(g::text, 17000) AS body FROM generate_series(1500, 1, -1) g OFFSET 0) r) s
		WHERE other = rpad((g - g % 2 * 1100)::text, 17000) AND body = rpad(g::text, 17000)`, "\n950")
}

// TestSpilledKeys covers the keys that a statement searches for, and those of the rows that it has changed.
func TestSpilledKeys(t *testing.T) {
	c := connect(t, sqltest.Start(t))
	c.run(`CREATE TABLE t (k text PRIMARY KEY, n int);
		INSERT INTO t SELECT md5(g::text), 0 FROM generate_series(1, 4000) g;
		CREATE TABLE twice AS SELECT md5((g % 3000 + 1)::text) AS k FROM generate_series(1, 6000) g;
		SET work_mem = '64kB'`)
	c.expect(`UPDATE t SET n = n + 1 FROM twice WHERE t.k = twice.k`, "UPDATE 3000")
	// The planner expects few rows of the subquery, and so searches the index for each.
	const search = `k IN (SELECT k FROM twice WHERE length(k) = 32 AND length(k || k) = 64 FOR UPDATE)`
	c.expect(`UPDATE t SET n = n + 1 WHERE `+search, "UPDATE 3000")
	c.expect(`SELECT (SELECT k FROM t WHERE `+search+` ORDER BY k DESC LIMIT 1) = max(k) FROM twice`, "\nt")
	c.expect(`SELECT sum(n), max(n) FROM t`, "6000 | 2")
	c.expect(`INSERT INTO t SELECT k, 0 FROM twice ON CONFLICT (k) DO UPDATE SET n = 0`, "cannot affect row a second time")
}

// TestTimeout requires queries that would never end to notice that they should.
func TestTimeout(t *testing.T) {
	c := connect(t, sqltest.Start(t))
	c.run(`CREATE TABLE t AS SELECT 1 AS k FROM generate_series(1, 2000); SET statement_timeout = '50ms'`)
	for _, query := range []string{
		`WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r`,
		`SELECT n FROM generate_series(1, 1e15::int8) n ORDER BY -n`,
		`SELECT count(*) FROM t a, t b, t c, t d`,
		`SELECT count(*) FROM t a JOIN t b USING (k) JOIN t c USING (k) JOIN t d USING (k)`,
		`SELECT cardinality(array_agg(n) OVER (ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)) FROM generate_series(1, 50000) n`,
		`INSERT INTO t SELECT 1 FROM t a, t b, t c`,
	} {
		c.expect(query, "canceling statement due to statement timeout")
	}
	c.expect(`RESET statement_timeout; SELECT count(*) FROM t`, "\n2000")
}

// TestTooLarge requires statements past a fixed limit to be refused, however much memory there is.
func TestTooLarge(t *testing.T) {
	url, _ := sqltest.StartWithBudget(t, 16<<30)
	c := connect(t, url)
	c.run(`CREATE VIEW v0 AS SELECT n FROM (SELECT 1 AS n` + strings.Repeat(", 1", 1000) + `) wide`)
	for i := range 30 {
		c.run(fmt.Sprintf(`CREATE VIEW v%d AS SELECT a.n FROM v%d a, v%[2]d b`, i+1, i))
	}
	if got := c.try("SELECT * FROM v30"); !strings.HasPrefix(got, "ERROR 54001") {
		t.Errorf("views that double at each level: got %q, want 54001", got)
	}
	for query, code := range map[string]string{
		"SELECT " + strings.Repeat("(SELECT ", 100_000) + "1" + strings.Repeat(")", 100_000):                                                 "54001",
		"SELECT 1" + strings.Repeat(" + 1", 100_000):                                                                                         "54001",
		"SELECT 1" + strings.Repeat(", 1", 2000):                                                                                             "54011",
		"SELECT " + strings.Repeat("true BETWEEN SYMMETRIC false AND (", 60) + "true" + strings.Repeat(")", 60):                              "54001",
		"SELECT FROM (SELECT)" + strings.Repeat(", (SELECT)", 50_000):                                                                        "54001",
		"SELECT repeat('x', 2000000000)":                                                                                                     "54000",
		`WITH RECURSIVE r (a) AS (SELECT ARRAY[repeat('x', 1000000)] UNION ALL SELECT a` + strings.Repeat(" || a", 300) + ` FROM r) TABLE r`: "54000",
	} {
		if output := c.try(query); !strings.HasPrefix(output, "ERROR "+code) {
			t.Errorf("%.60s: got %.100s, want %s", query, output, code)
		}
	}
	c.expect("SELECT 1", "\n1")
}
