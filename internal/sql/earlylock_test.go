package sql_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
	"github.com/quoratedb/quorate/internal/testcluster"
)

// A statement that has run before takes locks ahead of its snapshot. They must be the same locks.
func TestFollowerLocksNoMoreWhenAStatementRunsAgain(t *testing.T) {
	members := testcluster.Members(t, 3)
	follower := slices.IndexFunc(members, func(m *replica.Replica) bool { return m.Group.Leadership().Leader != m.Node.ID() })
	url := sqltest.Serve(t, members[follower], pgwire.Options{})
	const lockRow, timedOut = "SELECT FROM t WHERE id = 1 FOR UPDATE", "ERROR 55P03"
	for _, c := range []struct{ name, statement, meanwhile, held, want string }{
		{"a row that is locked", "UPDATE t SET n = 1 WHERE id = 1", "", lockRow, timedOut},
		{"another row", "UPDATE t SET n = 1 WHERE id = 2", "", lockRow, "UPDATE 1"},
		{"a row that fails a condition", "UPDATE t SET n = 1 WHERE id = 1 AND n > 5", "", lockRow, "UPDATE 0"},
		{"a row that is being inserted", "DELETE FROM t WHERE id = 3", "", "INSERT INTO t VALUES (3)", "DELETE 0"},
		{"an update of a row that is referred to", "UPDATE t SET n = 1 WHERE id = 1", "", "SELECT FROM t FOR KEY SHARE", "UPDATE 1"},
		{"a delete of a row that is referred to", "DELETE FROM t WHERE id = 1", "", "SELECT FROM t FOR KEY SHARE", timedOut},
		{"a shared lock", "SELECT n FROM t WHERE id = 1 FOR SHARE", "", "SELECT FROM t FOR SHARE", "n:int4\n0"},
		{"a row to skip", "SELECT n FROM t WHERE id = 1 FOR UPDATE SKIP LOCKED", "", lockRow, "n"},
		{"a name that has moved", "UPDATE t SET n = 1 WHERE id = 1", "ALTER TABLE t RENAME TO old; CREATE TABLE t (LIKE old)", "LOCK old", "UPDATE 0"},
	} {
		t.Run(c.name, func(t *testing.T) {
			subject, other := sqltest.Connect(t, url), sqltest.Connect(t, url)
			succeeds := func(output string) {
				t.Helper()
				if strings.Contains(output, "ERROR") {
					t.Fatal(output)
				}
			}
			succeeds(sqltest.Run(t.Context(), other, "DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0)"))
			for _, statement := range []string{"BEGIN", c.statement, "ROLLBACK"} {
				succeeds(sqltest.Run(t.Context(), subject, statement))
			}
			succeeds(sqltest.Run(t.Context(), other, c.meanwhile))
			succeeds(sqltest.Run(t.Context(), other, "BEGIN; "+c.held))
			patience := "10s"
			if c.want == timedOut {
				patience = "20ms"
			}
			succeeds(sqltest.Run(t.Context(), subject, "SET lock_timeout = '"+patience+"'"))
			if got := sqltest.Run(t.Context(), subject, c.statement); !strings.HasPrefix(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestFollowerWaitsForARowAfterItsSnapshot(t *testing.T) {
	members := testcluster.Members(t, 3)
	leader := slices.IndexFunc(members, func(m *replica.Replica) bool { return m.Group.Leadership().Leader == m.Node.ID() })
	url := sqltest.Serve(t, members[(leader+1)%3], pgwire.Options{})
	subject, other := sqltest.Connect(t, url), sqltest.Connect(t, url)
	sqltest.Run(t.Context(), other, "CREATE TABLE t (id int PRIMARY KEY)")
	for run := range 2 {
		sqltest.Run(t.Context(), other, "DELETE FROM t; INSERT INTO t VALUES (1), (2)")
		sqltest.Run(t.Context(), other, "BEGIN; UPDATE t SET id = 9 WHERE id = 1; UPDATE t SET id = 1 WHERE id = 2")
		result := make(chan string, 1)
		go func() { result <- sqltest.Run(t.Context(), subject, "DELETE FROM t WHERE id = 1") }()
		for members[leader].Locks.Counts().Waiting == 0 && len(result) == 0 {
			time.Sleep(time.Millisecond)
		}
		sqltest.Run(t.Context(), other, "COMMIT")
		if got := <-result; !strings.HasPrefix(got, "DELETE 0") {
			t.Errorf("run %d gave %q", run, got)
		}
	}
}
