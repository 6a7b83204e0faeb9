package exec_test

import (
	"strings"
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

// TestRecheck has one transaction change rows after another has found them and
// before it has their locks. The outcomes are PostgreSQL's. $found is a condition
// that tells the test when the second statement has its snapshot.
func TestRecheck(t *testing.T) {
	url := sqltest.Start(t)
	if *postgres != "" {
		url = sqltest.NewPostgresDatabase(t, *postgres)
	}
	holder, waiter, observer := connect(t, url), connect(t, url), connect(t, url)
	for _, test := range []struct{ name, first, second, yields, leaves string }{
		{
			"the newest value is updated",
			`UPDATE t SET n = n + 1`, `UPDATE t SET n = n * 2 WHERE $found AND id = 1 RETURNING n`, "22\nUPDATE 1", "{22,21}",
		}, {
			"a row that no longer matches is left",
			`UPDATE t SET n = 0 WHERE id = 1`, `DELETE FROM t WHERE $found AND n > 5`, "DELETE 1", "{0}",
		}, {
			"a deleted row is left",
			`DELETE FROM t WHERE id = 1`, `UPDATE t SET n = n + 1 WHERE $found`, "UPDATE 1", "{21}",
		}, {
			"a row is followed to its new key",
			`UPDATE t SET id = 3 WHERE id = 1`, `UPDATE t SET n = n + 1 WHERE $found AND n = 10 RETURNING id`, "3\nUPDATE 1", "{20,11}",
		}, {
			"the joined row stays as it was",
			`UPDATE t SET n = 20 WHERE id = 1`,
			`UPDATE t SET n = v.m FROM (VALUES (10, 1), (20, 2)) v (n, m) WHERE $found AND t.n = v.n`, "UPDATE 1", "{20,2}",
		}, {
			"a subquery is tested again",
			`UPDATE t SET n = 11`, `DELETE FROM t WHERE $found AND n IN (SELECT n FROM (VALUES (10), (20)) v (n))`, "DELETE 0", "{11,11}",
		}, {
			"FOR UPDATE computes from the newest row",
			`UPDATE t SET n = n + 1`, `SELECT n * 2 FROM t WHERE $found AND n <> 11 ORDER BY n LIMIT 1 FOR UPDATE`, "\n42", "{11,21}",
		}, {
			"MERGE picks its arm again",
			`UPDATE t SET n = 0 WHERE id = 1`,
			`MERGE INTO t USING (VALUES (1)) s (id) ON $found AND t.id = s.id WHEN MATCHED AND n > 0 THEN UPDATE SET n = 5 WHEN MATCHED THEN DELETE`,
			"MERGE 1", "{20}",
		}, {
			"MERGE inserts if its match has gone",
			`DELETE FROM t WHERE id = 1`,
			`MERGE INTO t USING (VALUES (1)) s (id) ON $found AND t.id = s.id WHEN MATCHED THEN UPDATE SET n = 5 WHEN NOT MATCHED THEN INSERT VALUES (s.id, 7)`,
			"MERGE 1", "{7,20}",
		}, {
			"an upsert updates the row that it waited for",
			`INSERT INTO t VALUES (3, 30)`, `INSERT INTO t SELECT 3, 1 WHERE $found ON CONFLICT (id) DO UPDATE SET n = t.n + excluded.n`,
			"INSERT 0 1", "{10,20,31}",
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			holder, waiter, observer := client{t, holder.conn}, client{t, waiter.conn}, client{t, observer.conn}
			holder.run(`DROP TABLE IF EXISTS t; DROP SEQUENCE IF EXISTS found; CREATE SEQUENCE found;
				CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 10), (2, 20)`)
			holder.run("BEGIN; " + test.first)
			done := make(chan struct{})
			go func() {
				defer close(done)
				waiter.expect(strings.Replace(test.second, "$found", "(SELECT nextval('found')) > 0", 1), test.yields)
			}()
			for !strings.HasSuffix(observer.run(`SELECT is_called FROM found`), "\nt") {
				select {
				case <-done:
					t.Fatal("the second statement did not wait")
				case <-time.After(time.Millisecond):
				}
			}
			holder.run("COMMIT")
			<-done
			holder.expect(`SELECT array_agg(n ORDER BY id) FROM t`, test.leaves)
		})
	}
}

func TestSkipLocked(t *testing.T) {
	url := sqltest.Start(t)
	first, second := connect(t, url), connect(t, url)
	first.run(`CREATE TABLE jobs (id int PRIMARY KEY, taken bool DEFAULT false); INSERT INTO jobs VALUES (1), (2), (3)`)
	const take = `BEGIN; UPDATE jobs SET taken = true
		WHERE id IN (SELECT id FROM jobs WHERE NOT taken ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING id`
	first.expect(take, "\n1\nUPDATE 1")
	second.expect(take, "\n2\nUPDATE 1")
	first.expect(`SELECT id FROM jobs WHERE id = 3 FOR UPDATE NOWAIT`, "\n3")
	second.expect(`SELECT id FROM jobs WHERE id = 3 FOR SHARE NOWAIT`, `could not obtain lock on row in relation "jobs"`)
}
