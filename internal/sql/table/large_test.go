package table_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/dbcheck"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/testcluster"
)

var seeds = flag.Uint64("seeds", 2, "how many random runs TestLargeValuesActLikeSmallOnes makes")

// mustRun returns the last field that a query yields.
func mustRun(tb testing.TB, conn *pgconn.PgConn, query string) (last string) {
	tb.Helper()
	results, err := conn.Exec(tb.Context(), query).ReadAll()
	if err != nil {
		tb.Fatalf("%s: %v", query, err)
	}
	for _, result := range results {
		for _, row := range result.Rows {
			last = string(row[len(row)-1])
		}
	}
	return last
}

// padding defines pad(n), which makes a value of a number, and tag(v), which gives the number back if the
// value is whole. One number in four stays short.
func padding(bytes int) string {
	return fmt.Sprintf(`
		CREATE FUNCTION pad(n int) RETURNS text LANGUAGE sql IMMUTABLE RETURN n || repeat('.', CASE WHEN n %% 4 = 0 THEN 0 ELSE %d END);
		CREATE FUNCTION tag(v text) RETURNS int LANGUAGE sql IMMUTABLE
			RETURN CASE WHEN v <> pad(split_part(v, '.', 1)::int) THEN -1 ELSE split_part(v, '.', 1)::int END;`, bytes)
}

const twinSchema = `
	CREATE TABLE owner (id int PRIMARY KEY);
	INSERT INTO owner SELECT generate_series(0, 7);
	CREATE TABLE keyed (id int PRIMARY KEY, n int REFERENCES owner ON UPDATE CASCADE ON DELETE CASCADE, a text, b text);
	CREATE TABLE heap (id int UNIQUE, n int REFERENCES owner ON UPDATE SET NULL ON DELETE SET NULL, a text, b text);
	CREATE TABLE parted (id int PRIMARY KEY, n int, a text, b text) PARTITION BY RANGE (id);
	CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (4);
	CREATE TABLE high (b text, gone int, a text, n int, id int NOT NULL);
	ALTER TABLE high DROP gone;
	ALTER TABLE parted ATTACH PARTITION high DEFAULT;
	CREATE TABLE log (entry text);
	CREATE FUNCTION log_row() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		INSERT INTO log VALUES (concat_ws(' ', TG_NAME, TG_OP, tag(OLD.a), tag(OLD.b), '>', tag(NEW.a), tag(NEW.b)));
		IF TG_OP = 'UPDATE' AND NEW.n = 3 THEN NEW.b := OLD.a; END IF;
		RETURN coalesce(NEW, OLD);
	END $$;
	CREATE FUNCTION log_rows() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		INSERT INTO log SELECT concat_ws(' ', TG_NAME, TG_OP, tag(a), tag(b)) FROM changed;
		RETURN NULL;
	END $$;`

// In these, @ is one of the tables, and each # is a small number.
var (
	twinWrites = []string{
		"INSERT INTO @ (id, n, a, b) VALUES (#, #, pad(#), pad(#))",
		"INSERT INTO @ (id, n, a) VALUES (#, #, pad(#)), (#, #, pad(#)) ON CONFLICT DO NOTHING RETURNING tag(a)",
		"INSERT INTO @ (id, n, a, b) VALUES (#, #, pad(#), pad(#)) ON CONFLICT (id) DO UPDATE SET n = excluded.n",
		"INSERT INTO @ (id, n, a, b) VALUES (#, #, pad(#), pad(#)) ON CONFLICT (id) DO UPDATE SET a = excluded.b WHERE tag(@.b) > # RETURNING tag(b)",
		"UPDATE @ SET n = # WHERE id >= #",
		"UPDATE @ SET n = # WHERE id = # RETURNING tag(a), tag(old.b)",
		"UPDATE @ SET a = pad(#) WHERE id >= #",
		"UPDATE @ SET a = b, b = a WHERE id <= #",
		"UPDATE @ SET a = a, b = nullif(b, pad(#)) WHERE tag(a) > #",
		"UPDATE @ SET id = # WHERE id = #",
		"UPDATE @ SET id = #, b = pad(#) WHERE id = # RETURNING tag(a)",
		"UPDATE @ t SET b = k.a FROM keyed k WHERE k.id = # AND tag(t.a) >= k.n",
		"DELETE FROM @ WHERE id = #",
		"DELETE FROM @ WHERE tag(a) = # RETURNING tag(b)",
		`MERGE INTO @ t USING (VALUES (#), (8)) s (id) ON t.id = s.id WHEN MATCHED AND tag(t.a) < # THEN DELETE
			WHEN MATCHED AND t.n < # THEN UPDATE SET id = # WHEN MATCHED THEN UPDATE SET n = #
			WHEN NOT MATCHED THEN INSERT (id, a) VALUES (s.id, pad(#)) RETURNING merge_action(), tag(t.b)`,
		"WITH gone AS (DELETE FROM @ WHERE id = # RETURNING a, b) INSERT INTO heap (id, a, b) SELECT #, b, a FROM gone",
		"UPDATE owner SET id = id + 8 WHERE id = #; UPDATE owner SET id = id - 8 WHERE id >= 8",
		"WITH gone AS (DELETE FROM owner WHERE id = # RETURNING id) SELECT count(*) FROM gone; INSERT INTO owner SELECT generate_series(0, 7) ON CONFLICT DO NOTHING",
		"SELECT id, tag(a) FROM @ WHERE n >= # ORDER BY id FOR UPDATE",
	}
	twinChanges = []string{
		"TRUNCATE @",
		"ALTER TABLE @ DROP b CASCADE; ALTER TABLE @ ADD b text DEFAULT pad(#)",
		"ALTER TABLE @ ALTER a TYPE text USING pad(tag(a) + 1)",
		"ALTER TABLE @ ADD CONSTRAINT @_check CHECK (tag(a) <> n + 5) NOT VALID",
		"ALTER TABLE @ ADD g text GENERATED ALWAYS AS (pad(tag(b))) STORED",
		"CREATE INDEX @_index ON @ (n) INCLUDE (b)",
		"CREATE UNIQUE INDEX CONCURRENTLY @_index ON @ (tag(a), n) WHERE tag(b) > 1",
		"CREATE TRIGGER t BEFORE UPDATE OR DELETE ON @ FOR EACH ROW EXECUTE FUNCTION log_row()",
		"CREATE TRIGGER t AFTER UPDATE OF n ON @ FOR EACH ROW WHEN (tag(OLD.a) > 2) EXECUTE FUNCTION log_row()",
		"CREATE CONSTRAINT TRIGGER t AFTER INSERT OR UPDATE OR DELETE ON @ INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION log_row()",
		"CREATE TRIGGER t AFTER UPDATE ON @ REFERENCING OLD TABLE changed EXECUTE FUNCTION log_rows()",
		"CREATE TRIGGER t AFTER UPDATE ON @ REFERENCING NEW TABLE changed EXECUTE FUNCTION log_rows()",
		"CREATE TRIGGER t AFTER DELETE ON @ REFERENCING OLD TABLE changed EXECUTE FUNCTION log_rows()",
	}
	twinTables = []string{"keyed", "heap", "parted"}
)

const twinReset = `DROP TRIGGER IF EXISTS t ON @; DROP INDEX IF EXISTS @_index;
	ALTER TABLE @ DROP CONSTRAINT IF EXISTS @_check, DROP COLUMN IF EXISTS g`

// twins are two stores that get the same statements. One pads its values until they are stored out of line,
// and the other is the model.
type twins struct {
	*testing.T
	random       *rand.Rand
	small, large *pgconn.PgConn
}

func (tw twins) pick(list []string) string { return list[tw.random.IntN(len(list))] }

func (tw twins) fill(template, table string) string {
	query := strings.ReplaceAll(template, "@", table)
	for strings.Contains(query, "#") {
		query = strings.Replace(query, "#", strconv.Itoa(tw.random.IntN(8)), 1)
	}
	return query
}

// run also reports whether the query succeeded.
func (tw twins) run(query string) bool {
	tw.Helper()
	want := sqltest.Run(tw.Context(), tw.small, query)
	got := sqltest.Run(tw.Context(), tw.large, query)
	if got != want || strings.Contains(want, "ERROR XX") || strings.Contains(want, "ERROR 42601") {
		tw.Fatalf("%s\nwith small values:\n%s\nwith large ones:\n%s", query, want, got)
	}
	return !strings.Contains(want, "ERROR")
}

func (tw twins) mustRun(query string) {
	tw.Helper()
	if !tw.run(query) {
		tw.Fatalf("%s\n%s", query, sqltest.Run(tw.Context(), tw.small, query))
	}
}

func (tw twins) transaction(table string) {
	tw.mustRun("BEGIN; SAVEPOINT s")
	for range 4 {
		if !tw.run(tw.fill(tw.pick(twinWrites), table)) || tw.random.IntN(4) == 0 {
			tw.mustRun("ROLLBACK TO s")
		} else if tw.random.IntN(2) == 0 {
			tw.mustRun("SAVEPOINT s")
		}
	}
	tw.run(tw.pick([]string{"COMMIT", "COMMIT", "ROLLBACK"}))
}

func TestLargeValuesActLikeSmallOnes(t *testing.T) {
	const rounds, writesPerRound = 30, 16
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			tw := twins{t, rand.New(rand.NewPCG(seed, 0)), sqltest.Connect(t, sqltest.Start(t)), sqltest.Connect(t, sqltest.Start(t))}
			mustRun(t, tw.small, padding(3)+twinSchema)
			mustRun(t, tw.large, padding(20_000)+twinSchema)
			for range rounds {
				table := tw.pick(twinTables)
				tw.run(tw.fill("INSERT INTO @ (id, n, a, b) SELECT i, #, pad(i + #), pad(#) FROM generate_series(#, 7) i ON CONFLICT DO NOTHING", table))
				tw.run(tw.fill(tw.pick(twinChanges), table))
				for range writesPerRound {
					tw.run(tw.fill(tw.pick(twinWrites), table))
					tw.mustRun(tw.fill("SELECT id, n, tag(a), tag(b) FROM @ ORDER BY id", table))
				}
				tw.transaction(table)
				tw.mustRun("WITH read AS (DELETE FROM log RETURNING entry) SELECT entry FROM read ORDER BY 1")
				tw.mustRun(tw.fill("SELECT n, tag(b) FROM @ WHERE n >= 0 ORDER BY 1, 2", table))
				tw.mustRun(tw.fill(twinReset, table))
			}
			for _, table := range twinTables {
				tw.mustRun(tw.fill(`SELECT operation, old_row->'id', tag(old_row->>'a'), tag(old_row->>'b'), tag(new_row->>'a'), tag(new_row->>'b')
					FROM quorate.changes('@', 0)`, table))
			}
			if err := dbcheck.Run(t.Context(), tw.large); err != nil {
				t.Error(err)
			}
		})
	}
}

// Each transaction keeps a row's n equal to the tag of its value, or moves the row. Whatever waits for one, or
// reads beside it, must find the value that goes with the version of the row that it gets.
func TestLargeValuesUnderConcurrency(t *testing.T) {
	const sessions, statements = 6, 60
	var urls []string
	for _, m := range testcluster.Members(t, 3) {
		urls = append(urls, sqltest.Serve(t, m, pgwire.Options{}))
	}
	admin := sqltest.Connect(t, urls[0])
	mustRun(t, admin, padding(20_000)+`CREATE TABLE t (id int PRIMARY KEY, n int, other int, a text);
		INSERT INTO t SELECT i, 1, 0, pad(1) FROM generate_series(0, 2) i`)
	queries := []string{
		"UPDATE t SET n = n + 1, a = pad(n + 1) WHERE id % 3 = # RETURNING tag(old.a) = old.n",
		"UPDATE t SET n = n + 1, a = pad(n + 1) WHERE id % 3 = #",
		"UPDATE t SET other = other + 1 WHERE id % 3 = # AND tag(a) > 0",
		"UPDATE t SET id = (id + 3) % 6 WHERE id % 3 = #",
		"INSERT INTO t VALUES (#, 1, 0, pad(1)) ON CONFLICT (id) DO UPDATE SET n = tag(t.a) RETURNING tag(a) = n",
		"DELETE FROM t WHERE id = 3 + # RETURNING tag(a) = n",
		"SELECT tag(a) = n FROM t WHERE id >= #",
		"SELECT tag(a) = n FROM t WHERE id = # FOR UPDATE",
		"SELECT tag(a) = n FROM t WHERE id >= # FOR UPDATE SKIP LOCKED",
		"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT pg_sleep(0.01); SELECT tag(a) = n FROM t WHERE id = # FOR KEY SHARE",
	}
	var running sync.WaitGroup
	for seed := range sessions {
		conn, random := sqltest.Connect(t, urls[seed%len(urls)]), rand.New(rand.NewPCG(uint64(seed), 0))
		running.Go(func() {
			for range statements {
				query := strings.ReplaceAll(queries[random.IntN(len(queries))], "#", strconv.Itoa(random.IntN(3)))
				output := sqltest.Run(t.Context(), conn, query)
				_, refusal, refused := strings.Cut(output, "ERROR ")
				if strings.Contains(output, "\nf\n") || refused && !strings.Contains("23505 40001 40P01", refusal[:5]) {
					t.Errorf("%s\n%s", query, output)
				}
			}
		})
	}
	running.Wait()
	mustRun(t, admin, "SELECT quorate.table_check('t')")
	if wrong := mustRun(t, admin, "SELECT count(*) FROM t WHERE tag(a) <> n"); wrong != "0" {
		t.Errorf("%s rows have another version's value", wrong)
	}
}

func TestLargeValueIsLeftAlone(t *testing.T) {
	const valueBytes, repeats = 2 << 20, 100
	conn := sqltest.Connect(t, sqltest.Start(t))
	mustRun(t, conn, padding(valueBytes)+`CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n >= 0), a text NOT NULL);
		CREATE INDEX ON t (n); INSERT INTO t VALUES (1, 0, pad(1))`)
	for _, query := range []string{
		"UPDATE t SET n = n + 1 RETURNING n",
		"UPDATE t SET id = -id",
		"INSERT INTO t SELECT id, 0, '' FROM t ON CONFLICT (id) DO UPDATE SET n = t.n + 1",
		"MERGE INTO t USING (SELECT) s ON true WHEN MATCHED THEN UPDATE SET n = n + 1",
		"SELECT n FROM t FOR UPDATE",
		"ANALYZE t",
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for range repeats {
			mustRun(t, conn, query)
		}
		runtime.ReadMemStats(&after)
		// The store copies the value a few times as it flushes and compacts.
		if copies := (after.TotalAlloc - before.TotalAlloc) / valueBytes; copies >= repeats/2 {
			t.Errorf("%s: %d runs allocate %d times the value's size", query, repeats, copies)
		}
	}
}

func TestRowCannotOutgrowWhatCanBeRead(t *testing.T) {
	url, _ := sqltest.StartWithBudget(t, 64<<20)
	conn := sqltest.Connect(t, url)
	mustRun(t, conn, padding(2<<20)+"CREATE TABLE t (a text, b text); INSERT INTO t VALUES (pad(1))")
	if output := sqltest.Run(t.Context(), conn, "UPDATE t SET b = pad(2)"); !strings.Contains(output, "53200: out of memory: a row of") {
		t.Errorf("a second value: %s", output)
	}
	mustRun(t, conn, "UPDATE t SET a = NULL, b = pad(2); SELECT quorate.table_check('t')")
}

func TestLargeValuesOfThePastAndOfCopies(t *testing.T) {
	url := sqltest.Start(t)
	admin := sqltest.Connect(t, url)
	mustRun(t, admin, "CREATE DATABASE original")
	in := func(database string) *pgconn.PgConn {
		return sqltest.Connect(t, strings.TrimSuffix(url, "postgres")+database)
	}
	conn := in("original")
	mustRun(t, conn, padding(20_000)+"CREATE TABLE t (a text); INSERT INTO t VALUES (pad(1))")
	for i, change := range []string{"UPDATE t SET a = pad(2)", "TRUNCATE t; INSERT INTO t VALUES (pad(3))"} {
		then := mustRun(t, conn, "SELECT quorate.revision()")
		mustRun(t, conn, change)
		if got := mustRun(t, conn, "SELECT tag(a) FROM t AS OF SYSTEM TIME "+then); got != strconv.Itoa(i+1) {
			t.Errorf("before %s, the value was %s", change, got)
		}
	}
	if err := conn.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	mustRun(t, admin, "CREATE DATABASE copied TEMPLATE original")
	if got := mustRun(t, in("copied"), "SELECT quorate.table_check('t'); SELECT tag(a) FROM t"); got != "3" {
		t.Errorf("the copy has the value %s", got)
	}
}

// rawTable writes a table's keys without SQL.
type rawTable struct {
	*testing.T
	member *replica.Replica
	conn   *pgconn.PgConn
	table  *catalog.Table
}

// newRawTable has one row, with the value pad(1).
func newRawTable(t *testing.T) rawTable {
	member := testcluster.Single(t)
	conn := sqltest.Connect(t, sqltest.Serve(t, member, pgwire.Options{}))
	mustRun(t, conn, padding(20_000)+"CREATE TABLE t (n int, a text); INSERT INTO t VALUES (0, pad(1))")
	storage, err := strconv.Atoi(mustRun(t, conn, "SELECT pg_relation_filenode('t')"))
	if err != nil {
		t.Fatal(err)
	}
	return rawTable{t, member, conn, &catalog.Table{Database: catalog.DefaultDatabase, Storage: catalog.ID(storage)}}
}

// replaceFirst sets the first key of a range, or deletes it if the value is nil.
func (r rawTable) replaceFirst(start, end, value []byte) {
	tx := r.member.Txns.Begin()
	defer tx.Rollback()
	check := func(err error) {
		if err != nil {
			r.Fatal(err)
		}
	}
	check(tx.StartStatement(r.Context()))
	it := tx.Snapshot().Scan(start, end, false)
	if !it.Next() {
		r.Fatal("the range is empty")
	}
	key := []byte(string(it.Key()))
	it.Close()
	if value == nil {
		check(tx.Delete(key))
	} else {
		check(tx.Put(key, value))
	}
	check(tx.Commit(r.Context()))
}

func (r rawTable) wantCorrupt(query string) {
	r.Helper()
	if output := sqltest.Run(r.Context(), r.conn, query); !strings.Contains(output, "ERROR XX001") {
		r.Errorf("%s: %s", query, output)
	}
}

// The first release stored every value in its row.
func TestLargeValueInItsRow(t *testing.T) {
	r := newRawTable(t)
	row := types.AppendValue(types.AppendValue([]byte{1}, types.NewInt(0)), types.NewText("2"+strings.Repeat(".", 20_000)))
	start, end := table.Span(r.table, r.table.Storage)
	r.replaceFirst(start, end, row)
	r.wantCorrupt("SELECT quorate.table_check('t')") // The value of the row that was replaced is left over.
	start, end = table.LargeValues(r.table)
	r.replaceFirst(start, end, nil)

	const state = "SELECT quorate.table_check('t'); SELECT concat_ws(' ', n, tag(a), pg_relation_size('t') < 100) FROM t"
	if got := mustRun(t, r.conn, state); got != "0 2 f" {
		t.Errorf("as it was stored: %s", got)
	}
	if got := mustRun(t, r.conn, "UPDATE t SET n = 1;"+state); got != "1 2 t" {
		t.Errorf("after an update: %s", got)
	}
}

func TestMissingLargeValue(t *testing.T) {
	r := newRawTable(t)
	start, end := table.LargeValues(r.table)
	r.replaceFirst(start, end, nil)
	r.wantCorrupt("SELECT a FROM t")
	r.wantCorrupt("SELECT quorate.table_check('t')")
	mustRun(t, r.conn, "UPDATE t SET a = pad(2); SELECT quorate.table_check('t')")
}

// BenchmarkLargeValues shows what a value costs on either side of the size from which it is stored out of line.
// Each table has 32 MB of values.
func BenchmarkLargeValues(b *testing.B) {
	for _, bytes := range []int{2100, 4200, 8400, 16800} {
		conn := sqltest.Connect(b, sqltest.Start(b))
		rows := 32_000_000 / bytes
		mustRun(b, conn, fmt.Sprintf(`CREATE TABLE t (id int PRIMARY KEY, n int, a text);
			CREATE TABLE source AS SELECT string_agg(md5(i::text), '') AS digits FROM generate_series(1, %d) i`, bytes/32))
		for _, work := range []struct{ name, query string }{
			{"insert", fmt.Sprintf("TRUNCATE t; INSERT INTO t SELECT i, 0, digits FROM source, generate_series(1, %d) i", rows)},
			{"scan_value", "SELECT sum(octet_length(a)) FROM t"},
			{"scan_other", "SELECT sum(n) FROM t"},
			{"fetch_value", fmt.Sprintf("SELECT sum((SELECT octet_length(a) FROM t WHERE id = i * 7919 %% %d)) FROM generate_series(1, %[1]d) i", rows)},
			{"update_other", "UPDATE t SET n = n + 1"},
			{"update_value", "UPDATE t SET a = substr(a, 2) || 'x'"},
		} {
			b.Run(fmt.Sprintf("%d/%s", bytes, work.name), func(b *testing.B) {
				for b.Loop() {
					mustRun(b, conn, work.query)
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
			})
		}
	}
}
