package table_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
	"github.com/quoratedb/quorate/internal/testcluster"
)

// churn lists statements over a few keys, so that sessions meet often.
var churn = []string{
	"INSERT INTO parent VALUES (%d, %d)",
	"INSERT INTO parent VALUES (%d, %d) ON CONFLICT (id) DO UPDATE SET code = excluded.code",
	"UPDATE parent SET id = %d WHERE code = %d",
	"UPDATE parent SET code = %d WHERE id = %d",
	"DELETE FROM parent WHERE id = %d AND code > %d",
	"INSERT INTO child (id, code) VALUES (%d, %d)",
	"INSERT INTO child (id, code) VALUES (%d, %d) ON CONFLICT DO NOTHING",
	"UPDATE child SET code = %d WHERE id = %d",
	"UPDATE child SET id = %d WHERE code = %d",
	"BEGIN; SAVEPOINT s; DELETE FROM child WHERE id = %d; ROLLBACK TO s; DELETE FROM child WHERE id = %d; COMMIT",
}

var migrations = []string{
	"CREATE INDEX CONCURRENTLY by_code ON child (code DESC)",
	"ALTER TABLE child ADD extra int DEFAULT 1",
	"ALTER TABLE child ALTER extra TYPE text",
	"ALTER TABLE child DROP extra",
	"DROP INDEX by_code",
	"CREATE INDEX CONCURRENTLY by_code ON child (code, id)",
}

// TestConstraintsUnderConcurrency has sessions on three members change two
// tables at random while one of them is altered. Keys must stay unique, no
// child may lose its parent, and each index must agree with its table.
func TestConstraintsUnderConcurrency(t *testing.T) {
	const keys, statements = 12, 150
	var urls []string
	for _, m := range testcluster.Members(t, 3) {
		urls = append(urls, sqltest.Serve(t, m, pgwire.Options{}))
	}
	admin := sqltest.Connect(t, urls[0])
	run := func(query string) string {
		for {
			output := sqltest.Run(t.Context(), admin, query)
			if strings.Contains(output, "40P01") {
				continue
			} else if strings.Contains(output, "ERROR") {
				t.Errorf("%s: %s", query, output)
			}
			return output
		}
	}
	run(`CREATE TABLE parent (id int PRIMARY KEY, code int UNIQUE);
		CREATE TABLE child (id int UNIQUE, code int REFERENCES parent (code) ON UPDATE CASCADE ON DELETE SET NULL)`)

	var sessions sync.WaitGroup
	for seed := range 6 {
		conn, random := sqltest.Connect(t, urls[seed%len(urls)]), rand.New(rand.NewPCG(uint64(seed), 0))
		sessions.Go(func() {
			for range statements {
				query := fmt.Sprintf(churn[random.IntN(len(churn))], random.IntN(keys), random.IntN(keys))
				_, refusal, refused := strings.Cut(sqltest.Run(t.Context(), conn, query), "ERROR ")
				if refused && !strings.Contains("23503 23505 40P01", refusal[:5]) {
					t.Errorf("%s: %s", query, refusal)
				}
				if conn.TxStatus() != 'I' {
					sqltest.Run(t.Context(), conn, "ROLLBACK")
				}
			}
		})
	}
	for _, migration := range migrations {
		run(migration)
	}
	sessions.Wait()

	for _, query := range []string{
		"SELECT code, id FROM parent WHERE code >= 0 ORDER BY code",
		"SELECT id, code FROM child WHERE id >= 0 ORDER BY id",
		"SELECT code, id FROM child WHERE code >= 0 ORDER BY code, id",
	} {
		run("RESET ALL; SET enable_seqscan = off")
		byIndex := run(query)
		run("RESET ALL; SET quorate.indexes = off")
		if byScan := run(query); byScan != byIndex {
			t.Errorf("%s\nby index:\n%s\nby scan:\n%s", query, byIndex, byScan)
		}
	}
	const violations = `SELECT 'repeated code' FROM parent GROUP BY code HAVING count(*) > 1
		UNION ALL SELECT 'repeated id' FROM child GROUP BY id HAVING count(*) > 1
		UNION ALL SELECT 'orphan' FROM child WHERE code NOT IN (SELECT code FROM parent)`
	if _, found, violated := strings.Cut(run(violations), "\n"); violated {
		t.Error(found)
	}
}
