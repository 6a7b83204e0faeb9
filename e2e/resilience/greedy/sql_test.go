package greedy

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// work is a greedy statement.
type work struct {
	name  string
	setup string
	// sql is run by each of the sessions at once, with its own number in place of {n}.
	sql      string
	sessions int
	// mustSucceed is for work that can spill. The rest may be refused.
	mustSucceed bool
	// verify is a query that must then return true.
	verify string
	slow   bool
}

// kilobyteRows returns a FROM item of rows (id, body) that each hold 1 KB.
func kilobyteRows(count int) string {
	return fmt.Sprintf("(SELECT g AS id, repeat(md5(g::text), 32) AS body FROM generate_series(1, %d) g)", count)
}

// repeated joins the results of a format for 1 to count.
func repeated(count int, format, separator string) string {
	parts := make([]string, count)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i+1)
	}
	return strings.Join(parts, separator)
}

func nestedViews(count, depth int) string {
	var sql strings.Builder
	sql.WriteString("CREATE VIEW v0 AS SELECT 1 AS x;")
	for i := range count {
		fmt.Fprintf(&sql, "CREATE VIEW v%d AS %sSELECT x FROM v%d%s;", i+1, strings.Repeat("SELECT x + 1 AS x FROM (", depth), i, strings.Repeat(") s", depth))
	}
	return sql.String()
}

func greedyWork() []work {
	fourTables := repeated(4, "CREATE TABLE t%d (id int PRIMARY KEY, body text)", ";")
	return []work{
		{
			name: "four INSERTs of 800 MB", sessions: 4, mustSucceed: true, slow: true,
			setup:  fourTables,
			sql:    "INSERT INTO t{n} " + kilobyteRows(800_000),
			verify: "SELECT " + repeated(4, "(SELECT count(*) = 800000 FROM t%d)", " AND "),
		},
		{
			name: "four INSERTs of 100 MB", sessions: 4, mustSucceed: true,
			setup:  fourTables,
			sql:    "INSERT INTO t{n} " + kilobyteRows(100_000),
			verify: "SELECT " + repeated(4, "(SELECT count(*) = 100000 FROM t%d)", " AND "),
		},
		{
			name: "four INSERTs of 800 rows of 1 MB", sessions: 4, mustSucceed: true, slow: true,
			setup:  fourTables,
			sql:    "INSERT INTO t{n} SELECT g, repeat(md5(g::text), 32000) FROM generate_series(1, 800) g",
			verify: "SELECT sum(length(body)) = 800 * 1024000 FROM t4",
		},
		{
			name: "four INSERTs of 80 rows of 10 MB", sessions: 4, mustSucceed: true, slow: true,
			setup:  fourTables,
			sql:    "INSERT INTO t{n} SELECT g, repeat(md5(g::text), 320000) FROM generate_series(1, 80) g",
			verify: "SELECT sum(length(body)) = 80 * 10240000 FROM t4",
		},
		{
			name: "20 SCROLL cursors", mustSucceed: true, slow: true,
			sql: "BEGIN;" + repeated(20, "DECLARE c%[1]d SCROLL CURSOR FOR "+kilobyteRows(200_000)+"; MOVE LAST IN c%[1]d; FETCH FIRST FROM c%[1]d", ";"),
		},
		{
			name: "string_agg in 100 groups", slow: true,
			sql: "SELECT length(string_agg(body, '')) FROM " + kilobyteRows(4_000_000) + " s GROUP BY id % 100",
		},
		{
			name: "a PL/pgSQL array of 1 MB strings",
			sql:  "DO $$ DECLARE a text[]; BEGIN FOR i IN 1..4000 LOOP a[i] := repeat(md5(i::text), 32000); END LOOP; END $$",
		},
		{
			name: "16 columns of repeat",
			sql:  "SELECT " + repeated(16, "repeat('x', 250000000 + %d)", ", "),
		},
		{
			name: "a sort with work_mem of 10GB", mustSucceed: true, slow: true,
			sql: "SET work_mem = '10GB'; SELECT * FROM " + kilobyteRows(3_000_000) + " s ORDER BY body",
		},
		{
			name: "a join and a grouping with work_mem of 10GB", mustSucceed: true,
			sql: "SET work_mem = '10GB'; SELECT a.body, count(*) FROM " + kilobyteRows(300_000) + " a JOIN " + kilobyteRows(300_000) + " b USING (body) GROUP BY 1",
		},
		{
			name: "40 sessions sorting", sessions: 40, mustSucceed: true, slow: true,
			sql: "SELECT * FROM " + kilobyteRows(100_000) + " s ORDER BY body",
		},
		{
			name: "40 sessions joining", sessions: 40, mustSucceed: true,
			sql: "SELECT count(*) FROM " + kilobyteRows(15_000) + " a JOIN " + kilobyteRows(15_000) + " b USING (body)",
		},
		{
			name: "regexp_split_to_table of 40 MB",
			sql:  "SELECT count(*) FROM regexp_split_to_table(repeat('a ', 20000000), ' ')",
		},
		{
			name: "a jsonb parse of 40 MB",
			sql:  "SELECT jsonb_array_length(('[' || repeat('1,', 20000000) || '1]')::jsonb)",
		},
		{
			name: "an IN list of 5 million",
			sql:  "SELECT g FROM generate_series(1, 10) g WHERE g IN (" + repeated(5_000_000, "%d", ",") + ")",
		},
		{
			name: "10,000 variables",
			sql:  "DO $$ DECLARE " + repeated(10_000, "v%[1]d int := %[1]d;", "") + " BEGIN END $$",
		},
		{
			name: "1,600 windows",
			sql:  "SELECT " + repeated(1600, "sum(g) OVER (ORDER BY g + %d)", ", ") + " FROM generate_series(1, 3) g",
		},
		{
			name: "3,000 equalities that each imply 3,000", mustSucceed: true,
			sql: "SELECT FROM generate_series(1, 3) a, generate_series(1, 3) b WHERE " + repeated(3000, "a = %d AND a = b", " AND "),
		},
		{
			name: "300 views nested deeply", slow: true,
			sql: nestedViews(300, 100) + "SELECT * FROM v300",
		},
	}
}

// amplifyingWork makes much of a short statement, or of little data.
func amplifyingWork() []work {
	paddedTable := "CREATE TABLE t (" + repeated(90, "c%d char(10000000)", ", ") + ")"
	return []work{
		{
			name: "one value in 60 columns", setup: "CREATE TABLE t (" + repeated(60, "c%d text", ", ") + ")",
			sql: "INSERT INTO t SELECT " + strings.Repeat("v, ", 59) + "v FROM (SELECT repeat(g::text, 10000000) v FROM generate_series(1, 3) g OFFSET 0) s",
		},
		{
			name: "large generated columns", sql: "INSERT INTO t VALUES (1)",
			setup: "CREATE TABLE t (g int, " + repeated(60, "c%d text GENERATED ALWAYS AS (repeat(g::text, 20000000)) STORED", ", ") + ")",
		},
		{
			name: "large keys of an index", sql: "INSERT INTO t VALUES (1)",
			setup: "CREATE TABLE t (g int); CREATE INDEX ON t (" + repeated(30, "repeat(g::text, 20000000 + %d)", ", ") + ")",
		},
		{
			name: "postings that repeat a long key", setup: "CREATE TABLE t (k text PRIMARY KEY, a int[]); CREATE INDEX ON t USING gin (a)",
			sql: "INSERT INTO t SELECT repeat('k', 16000), array_agg(g) FROM generate_series(1, 100000) g",
		},
		{
			name: "a large default in short rows", sessions: 30, sql: "SELECT t IS NULL FROM t",
			setup: "CREATE TABLE t AS SELECT 1 AS a; ALTER TABLE t ADD b int[] DEFAULT array_fill(1, ARRAY[700000])",
		},
		{
			name: "a long CHECK that many meet at once", sessions: 100, sql: "INSERT INTO t VALUES (1000)",
			setup: "CREATE TABLE t (a int CHECK (" + repeated(15, "a + %d NOT IN ("+repeated(200, "a * %d", ", ")+")", " OR ") + "))",
		},
		{name: "padded fields from text", setup: paddedTable, sql: "SELECT ('(' || repeat('a,', 89) || 'a)')::t IS NULL"},
		{
			name: "padded fields from JSON", setup: paddedTable,
			sql: "SELECT json_populate_record(NULL::t, '{" + repeated(90, `"c%d": "a"`, ", ") + "}') IS NULL",
		},
		{name: "a pattern of 3,000 groups", sessions: 8, sql: "SELECT regexp_match(repeat('a', 3000), repeat('(a?)', 3000))"},
		{name: "a pattern of 40,000 classes", sql: `SELECT 'a' ~ repeat('\w', 40000)`},
		{name: "a path of long numbers", sql: "SELECT ('$[' || repeat('1e100000,', 4000) || '1]')::jsonpath IS NULL"},
		{
			name: "a path with long operands", sessions: 4,
			sql: "SELECT jsonb_path_exists((repeat('[', 200) || '1' || repeat(']', 200))::jsonb, 'strict $ ? (@.**.**.**.**.** == 2)')",
		},
		{name: "a long template", sql: "SELECT length(to_char(now(), repeat('x', 8000000)))"},
		{name: "a long name", mustSucceed: true, sql: "SELECT to_regtype(repeat('a ', 8000000))"},
		{
			name: "60,000 open scans", setup: "CREATE TABLE t AS " + kilobyteRows(1000), sessions: 3,
			sql: "DO $$ DECLARE c refcursor; BEGIN FOR i IN 1..60000 LOOP c := NULL; OPEN c FOR SELECT * FROM t; MOVE c; END LOOP; END $$",
		},
		{
			name: "240,000 advisory locks", sessions: 4, slow: true,
			sql: "SELECT count(pg_advisory_lock({n}, g)) FROM generate_series(1, 60000) g",
		},
		{
			name: "pg_attribute of 90,000 columns", sessions: 8, slow: true,
			setup: repeated(60, "CREATE TABLE t%d ("+repeated(1500, "c%d int", ", ")+")", ";"),
			sql:   "SELECT count(*) FROM pg_attribute; SELECT count(*) FROM information_schema.columns",
		},
	}
}

func TestStatements(t *testing.T) {
	for _, w := range append(greedyWork(), amplifyingWork()...) {
		t.Run(w.name, func(t *testing.T) {
			if w.slow && testing.Short() {
				t.Skip("slow")
			}
			atEachBudget(t, w.run)
		})
	}
}

// run lets the statement run to its end.
func (w work) run(t *testing.T, m *member) {
	w.inEachSession(t, m, func(s session, sql string) {
		err := s.exec(sql)
		if err != nil && (w.mustSucceed || !isClearRefusal(err)) {
			t.Error(err)
		} else if err != nil {
			t.Log(err)
		}
	})
	if w.verify != "" && m.connect(t).value(t, w.verify) != "t" {
		t.Errorf("not true: %s", w.verify)
	}
}

func (w work) inEachSession(t *testing.T, m *member, run func(s session, sql string)) {
	sessions := m.connectMany(t, max(w.sessions, 1))
	sessions[0].mustExec(t, w.setup)
	atOnce(len(sessions), func(i int) {
		run(sessions[i], strings.ReplaceAll(w.sql, "{n}", strconv.Itoa(i+1)))
		if err := sessions[i].exec("ROLLBACK; SELECT 1"); err != nil {
			t.Errorf("the session is of no use afterwards: %v", err)
		}
	})
}

// slowWork would take from seconds to years, in one call or in planning.
var slowWork = []work{
	{name: "regexp_replace", sql: "SELECT regexp_replace(repeat('a', 300000), 'a*b|a', 'x', 'g')"},
	{name: "word_similarity", setup: "CREATE EXTENSION IF NOT EXISTS pg_trgm", sql: "SELECT word_similarity(a, a || 'x') FROM (SELECT string_agg(md5(g::text), ' ') a FROM generate_series(1, 10000) g) s"},
	{name: "to_tsvector", sql: "SELECT length(to_tsvector(repeat('relational databases ', 500000) || g)) FROM generate_series(1, 100) g"},
	{name: "array_sort", sql: "SELECT cardinality(array_sort(a || g::float8)) FROM (SELECT array_agg(random()) a FROM generate_series(1, 300000)) s, generate_series(1, 100) g"},
	{name: "numeric sqrt", sql: "SELECT length(sqrt((repeat('7', 130000) || '.' || repeat('3', 16000))::numeric + g)::text) FROM generate_series(1, 1000) g"},
	{name: "LIKE", sql: "SELECT repeat('a', 3000000) LIKE '%' || repeat('a_', 50000) || 'b%'"},
	{name: "planning", sessions: 8, sql: "SELECT count(*) FROM generate_series(1, 10) g0, " + repeated(400, "generate_series(1, 10) g%d", ", ") + " WHERE " + repeated(400, "g0 <> g%d", " AND ")},
	{name: "an endless recursion", sql: "WITH RECURSIVE r (n) AS (SELECT 1::int8 UNION ALL SELECT n + 1 FROM r) SELECT * FROM r ORDER BY n DESC"},
	{name: "an endless loop", sessions: 40, sql: "DO $$ BEGIN LOOP END LOOP; END $$"},
}

// TestInterruptions ends each statement early, by statement_timeout and by a cancel request.
func TestInterruptions(t *testing.T) {
	delays := []time.Duration{200 * time.Millisecond, 2 * time.Second}
	if testing.Short() {
		delays = delays[:1]
	}
	atEachBudget(t, func(t *testing.T, m *member) {
		for _, w := range append(greedyWork(), slowWork...) {
			for _, delay := range delays {
				t.Run(fmt.Sprintf("%s after %v", w.name, delay), func(t *testing.T) { w.interrupt(t, m, delay) })
			}
		}
	})
}

func (w work) interrupt(t *testing.T, m *member, after time.Duration) {
	expect := func(how string, err error) {
		if !isExpectedOfInterrupted(err) {
			t.Errorf("%s: %v", how, err)
		}
	}
	const emptySchema = "DROP SCHEMA public CASCADE; CREATE SCHEMA public"
	admin := m.connect(t)
	admin.mustExec(t, emptySchema)
	w.inEachSession(t, m, func(s session, sql string) { expect("cancel", s.execWithCancel(sql, after)) })
	// Each statement of a script has a timeout of its own, so a long script need not end.
	if strings.Count(w.sql, ";") > 10 {
		return
	}
	admin.mustExec(t, emptySchema)
	w.inEachSession(t, m, func(s session, sql string) { expect("timeout", s.execWithTimeout(sql, after)) })
}

// TestLongIndexKeys checks that long keys cannot bloat the store's list of files, which holds the first and last key of each.
func TestLongIndexKeys(t *testing.T) {
	atEachBudget(t, func(t *testing.T, m *member) {
		s := m.connect(t)
		s.mustExec(t, "CREATE TABLE t (id int PRIMARY KEY, body text); CREATE INDEX ON t (body)")
		for i := range 300 {
			err := s.exec(fmt.Sprintf("INSERT INTO t VALUES (%d, repeat(md5('%[1]d'), 32000))", i))
			if err != nil && !isClearRefusal(err) {
				t.Fatal(err)
			}
		}
		manifests := harness.Must(filepath.Glob(filepath.Join(m.DataDir, "*", "*", "MANIFEST-*")))(t)
		if len(manifests) == 0 {
			t.Fatal("the store has no MANIFEST")
		}
		for _, path := range manifests {
			if size := harness.Must(os.Stat(path))(t).Size(); size > 1<<20 {
				t.Errorf("%s has %d bytes", path, size)
			}
		}
	})
}

// A row that can be stored can also be dumped and restored, though its text is twice its size.
func TestLargestRowsSurviveADump(t *testing.T) {
	atEachBudget(t, func(t *testing.T, m *member) {
		const rowsPerBudget = 20
		size := m.budgetMiB << 20 / rowsPerBudget
		s := m.connect(t)
		s.mustExec(t, "CREATE TABLE t (id int PRIMARY KEY, b bytea, s text); CREATE TABLE restored (LIKE t)")
		for _, row := range []string{
			fmt.Sprintf("1, repeat('b', %d)::bytea, 'after'", size),
			fmt.Sprintf(`2, NULL, repeat(E'\n', %d)`, size),
			fmt.Sprintf(`3, repeat('b', %d)::bytea, repeat(E'\n', %[1]d)`, size/2),
		} {
			s.mustExec(t, "INSERT INTO t VALUES ("+row+")")
		}
		var dump bytes.Buffer
		harness.Must(s.CopyTo(t.Context(), &dump, "COPY t TO STDOUT"))(t)
		harness.Must(s.CopyFrom(t.Context(), &dump, "COPY restored FROM STDIN"))(t)
		const digest = "SELECT string_agg(concat(id, md5(b), md5(s)), ' ' ORDER BY id) FROM "
		if got, want := s.value(t, digest+"restored"), s.value(t, digest+"t"); got != want {
			t.Errorf("the restored rows are %s, and the dumped ones %s", got, want)
		}
	})
}

// The definitions of dropped tables stay cached. They must give way to a statement that needs their memory.
func TestCachedDefinitionsGiveWay(t *testing.T) {
	atEachBudget(t, func(t *testing.T, m *member) {
		s := m.connect(t)
		create := "CREATE TABLE t (" + repeated(200, "c%d text DEFAULT 'some text'", ", ") + ")"
		s.mustExec(t, fmt.Sprintf("DO $$ BEGIN FOR i IN 1..%d LOOP %s; INSERT INTO t DEFAULT VALUES; DROP TABLE t; END LOOP; END $$", 2*m.budgetMiB, create))
		const nearlyAllOfSQLsShare = 0.32
		s.mustExec(t, fmt.Sprintf("SELECT length(repeat('x', n)) FROM generate_series(%d, %[1]d) n", int(nearlyAllOfSQLsShare*float64(m.budgetMiB<<20))))
	})
}
