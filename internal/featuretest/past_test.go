package featuretest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/quoratedb/quorate"
)

// randomChange returns a statement that changes the table t, its definition or a key.
func randomChange(random *rand.Rand) string {
	id, n := random.IntN(12), random.IntN(100)
	changes := []string{
		fmt.Sprintf("INSERT INTO t (id, n) SELECT g, %d FROM generate_series(%d, %[2]d + 3) g WHERE g NOT IN (SELECT id FROM t)", n, id),
		fmt.Sprintf("UPDATE t SET n = %d WHERE id %% 4 = %d", n, id%4),
		fmt.Sprintf("DELETE FROM t WHERE id = %d", id),
		fmt.Sprintf("UPDATE t SET id = (SELECT max(id) + 1 FROM t) WHERE id = %d", id),
		fmt.Sprintf("INSERT INTO etcd.kv (key, value) VALUES ('k%d', '%d') ON CONFLICT (key) DO UPDATE SET value = excluded.value", id, n),
		fmt.Sprintf("DELETE FROM etcd.kv WHERE key = 'k%d'", id),
	}
	if random.IntN(5) == 0 {
		changes = []string{
			fmt.Sprintf("ALTER TABLE t ADD IF NOT EXISTS c%d int DEFAULT %d", id%3, n),
			fmt.Sprintf("ALTER TABLE t ADD IF NOT EXISTS c%d int", id%3),
			fmt.Sprintf("ALTER TABLE t DROP IF EXISTS c%d", id%3),
			"ALTER TABLE t ALTER n TYPE bigint", "ALTER TABLE t ALTER n TYPE int USING n + 1",
			"CREATE INDEX IF NOT EXISTS by_n ON t (n)", "DROP INDEX IF EXISTS by_n", "TRUNCATE t",
			"DROP TABLE t; CREATE TABLE t (id int, n int)", "DROP TABLE t; CREATE TABLE t (id int PRIMARY KEY, n int)",
			// This one is committed as a load.
			"ALTER TABLE t ADD wide text; UPDATE t SET wide = repeat('x', 100000); ALTER TABLE t DROP wide",
		}
	}
	return changes[random.IntN(len(changes))]
}

// readings are queries in which @ stands for an AS OF clause.
var readings = []string{
	"SELECT to_jsonb(t) FROM t @ ORDER BY id",
	"SELECT id FROM t @ WHERE id < 9 ORDER BY id DESC LIMIT 3",
	"SELECT id, n::text FROM t @ WHERE n > 40 ORDER BY t.n DESC, id DESC",
	"SELECT n::text FROM t @ WHERE id = 5",
	"SELECT * FROM etcd.kv @ ORDER BY key_bytes DESC",
	"SELECT count(*) FROM etcd.history @",
}

func (s session) readAll(clause string, queries []string) (all string) {
	s.Helper()
	for _, query := range queries {
		all += s.rows(strings.ReplaceAll(query, "@", clause)) + "\n--\n"
	}
	return all
}

// tableCopy is a table's rows by id, without their NULLs.
type tableCopy map[any]map[string]any

// apply takes lines of operation, old row and new row.
func (c tableCopy) apply(t *testing.T, lines string) tableCopy {
	decode := func(text string) (row map[string]any) {
		check(t, json.Unmarshal([]byte(text), &row))
		maps.DeleteFunc(row, func(_ string, value any) bool { return value == nil })
		return row
	}
	for line := range strings.Lines(lines) {
		change := strings.Split(strings.TrimSpace(line), "|")
		if change[1] == "" && change[2] == "" {
			clear(c)
		}
		if change[1] != "" {
			old := decode(change[1])
			if !reflect.DeepEqual(c[old["id"]], old) {
				t.Fatalf("%s: the copy has %v", line, c[old["id"]])
			}
			delete(c, old["id"])
		}
		if change[2] != "" {
			row := decode(change[2])
			c[row["id"]] = row
		}
	}
	return c
}

func TestRandomHistoriesReadBackAsTheyWere(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s, random := startSession(t, quorate.Config{}), rand.New(rand.NewPCG(seed, 0))
			s.run("SET enable_seqscan = off; CREATE TABLE t (id int PRIMARY KEY, n int)")
			then, thenOfTables := map[int64]string{}, map[int64]string{}
			copied, copiedTo := tableCopy{}, int64(0)
			for range 100 {
				s.run(randomChange(random) + ";" + randomChange(random))
				revision := s.revision()
				then[revision], thenOfTables[revision] = s.readAll("", readings), s.readAll("", readings[:4])
				if random.IntN(4) == 0 {
					copied.apply(t, s.rows("SELECT operation, old_row, new_row FROM quorate.changes('t', $1)", copiedTo))
					want := tableCopy{}.apply(t, s.rows("SELECT 'INSERT', NULL, to_jsonb(t) FROM t"))
					copiedTo = revision
					if !reflect.DeepEqual(copied, want) {
						t.Fatalf("at revision %d the feed leads to %v, and the table has %v", revision, copied, want)
					}
				}
			}
			compare := func(want map[int64]string, queries []string) {
				for revision, rows := range want {
					clause := fmt.Sprint("AS OF SYSTEM TIME ", revision)
					s.run("BEGIN READ ONLY " + clause)
					whole := s.readAll("", queries)
					s.run("COMMIT")
					if whole != rows || s.readAll(clause, queries) != rows {
						t.Fatalf("%s gives\n%swhere there was\n%s", clause, whole, rows)
					}
				}
			}
			compare(then, readings)

			open, revision := s.another(), s.revision()-20
			open.run(fmt.Sprint("BEGIN AS OF SYSTEM TIME ", revision))
			s.compactKeys()
			if open.readAll("", readings) != then[revision] {
				t.Error("a compaction of keys has changed what an open transaction reads")
			}
			compare(thenOfTables, readings[:4])
			s.refuses("72000", "SELECT FROM etcd.kv AS OF SYSTEM TIME $1", revision)
		})
	}
}

func TestThePastEndsAtItsHorizon(t *testing.T) {
	s := startSession(t, quorate.Config{SQLHistoryRetention: time.Millisecond})
	s.refuses("72000", "BEGIN AS OF SYSTEM TIME '-1 hour'")
	s.run("CREATE TABLE t AS SELECT 1 AS n")
	first, at := s.revision(), s.rows("SELECT clock_timestamp()::text")
	s.run("UPDATE t SET n = 2")
	for {
		if _, err := s.conn.ExecContext(t.Context(), "SELECT FROM t AS OF SYSTEM TIME $1", first); err != nil {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	oldest := fmt.Sprintf("the oldest revision is %d, and the oldest time 2", first+1)
	for _, statement := range []string{
		fmt.Sprint("BEGIN AS OF SYSTEM TIME ", first),
		fmt.Sprintf("SELECT FROM t AS OF SYSTEM TIME '%s'", at),
		fmt.Sprintf("SELECT FROM quorate.changes('t', %d)", first),
	} {
		if message := s.refuses("72000", statement); !strings.Contains(message, oldest) {
			t.Errorf("%s: %s", statement, message)
		}
	}
	s.expect("2", "SELECT n FROM t AS OF SYSTEM TIME $1::timestamptz", time.Now())
	s.expect("", "SELECT * FROM quorate.changes('t', $1)", first+1)
}

// BenchmarkLookupInThePast reads one row at random among its versions.
func BenchmarkLookupInThePast(b *testing.B) {
	for _, versions := range []int64{10, 100_000} {
		member := startOnDisk(b)
		expectRows(b, member, 1, "CREATE TABLE t (id int PRIMARY KEY, n bigint); INSERT INTO t VALUES (1, 2)")
		for range versions {
			expectRows(b, member, 1, "UPDATE t SET n = n + 1 WHERE id = 1")
		}
		b.Run(fmt.Sprint(versions, " versions"), func(b *testing.B) {
			for b.Loop() {
				expectRows(b, member, 1, "SELECT n FROM t AS OF SYSTEM TIME $1 WHERE id = 1 AND n = $1", 2+rand.Int64N(versions))
			}
		})
	}
}
