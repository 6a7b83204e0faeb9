package sql_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

// Sessions run a statement at once, many times, and then an invariant must hold.
func TestInvariantsUnderRaces(t *testing.T) {
	const (
		sessions, rounds = 4, 40
		bookings         = `CREATE EXTENSION btree_gist; CREATE TABLE t (room int, r int4range, EXCLUDE USING gist (room WITH =, r WITH &&))`
		apart            = `SELECT count(*) = 0 FROM t a JOIN t b ON a.ctid <> b.ctid AND a.room = b.room AND a.r && b.r`
		tagged           = `CREATE TABLE t (id serial PRIMARY KEY, tags int[]); CREATE INDEX ON t USING gin (tags);
			INSERT INTO t (tags) SELECT ARRAY[n] FROM generate_series(100, 599) n; ANALYZE t`
	)
	// Each # is a number below 40, the same throughout a statement.
	for _, c := range []struct{ name, setup, statement, invariant string }{
		{"exclusion", bookings, `INSERT INTO t VALUES (# % 2, int4range(#, # + 5))`, apart},
		{"exclusion with an old snapshot", bookings, `BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE t; INSERT INTO t VALUES (0, int4range(#, # + 3)); COMMIT`, apart},
		{"exclusion with moves", bookings, `INSERT INTO t VALUES (0, int4range(#, # + 2)) ON CONFLICT DO NOTHING;
			UPDATE t SET r = int4range(lower(r) + 1, upper(r) + 2) WHERE r @> # - 3`, apart},
		{
			"a queue by ctid", `CREATE TABLE t AS SELECT generate_series(1, 100) n; CREATE TABLE done (n int)`,
			`WITH d AS (DELETE FROM t WHERE ctid IN (SELECT ctid FROM t LIMIT 2 FOR UPDATE SKIP LOCKED) RETURNING n) INSERT INTO done TABLE d`,
			`SELECT count(*) = 100 AND count(DISTINCT n) = 100 FROM done`,
		},
		{
			"an inverted index follows its rows", tagged, `UPDATE t SET tags = tags[2:] || # || # + 1 WHERE id = # % 3 + 1`,
			`SELECT bool_and((SELECT count(*) FROM t WHERE tags @> ARRAY[n]) = (SELECT count(*) FROM t WHERE n = ANY (tags))) FROM generate_series(0, 102) n`,
		},
		{
			"serializable reads of an inverted index", tagged,
			`BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO t (tags) SELECT ARRAY[#] WHERE NOT EXISTS (SELECT FROM t WHERE tags @> ARRAY[#]); COMMIT`,
			`SELECT count(*) = count(DISTINCT tags) FROM t`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			url := sqltest.Start(t)
			conn := sqltest.Connect(t, url)
			if output := sqltest.Run(t.Context(), conn, c.setup); strings.Contains(output, "ERROR") {
				t.Fatal(output)
			}
			var racing sync.WaitGroup
			for session := range uint64(sessions) {
				conn, random := sqltest.Connect(t, url), rand.New(rand.NewPCG(session/2, 0))
				racing.Go(func() {
					for range rounds {
						output := sqltest.Run(t.Context(), conn, strings.ReplaceAll(c.statement, "#", fmt.Sprint(random.IntN(40))))
						_, refusal, refused := strings.Cut(output, "ERROR ")
						if refused && !strings.Contains("23P01 40001 40P01", refusal[:5]) {
							t.Error(output)
						}
						sqltest.Run(t.Context(), conn, "ROLLBACK")
					}
				})
			}
			racing.Wait()
			if got := sqltest.Run(t.Context(), conn, c.invariant); !strings.Contains(got, ":bool\nt") {
				t.Errorf("%s\ngave %s", c.invariant, got)
			}
		})
	}
}

// An index that is still being built lacks some rows, so it cannot tell whether there is a conflict.
func TestUnfinishedIndexIsNoArbiter(t *testing.T) {
	simulate(t, func(c *cluster) {
		writer, blocker, builder := c.connect(0), c.connect(0), c.connect(0)
		writer.run("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
		blocker.run("BEGIN; SELECT FROM t FOR UPDATE")
		var building sync.WaitGroup
		building.Go(func() { builder.expect("CREATE UNIQUE INDEX CONCURRENTLY ON t (n)", "CREATE INDEX") })
		time.Sleep(time.Second)
		writer.expect("INSERT INTO t VALUES (1) ON CONFLICT (n) DO NOTHING", "ERROR 42P10")
		blocker.run("ROLLBACK")
		building.Wait()
	})
}
