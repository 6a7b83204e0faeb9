package sql_test

import (
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
	"github.com/quoratedb/quorate/internal/testcluster"
)

// Sequences and leases reach the leader outside the transaction. A client must still be told to try
// another member, and not that there was an internal error.
func TestUnavailableOutsideTheTransaction(t *testing.T) {
	for _, query := range []string{"SELECT setval('s', 5)", "SELECT nextval('s')", "SELECT * FROM etcd.leases"} {
		t.Run(query, func(t *testing.T) {
			member := testcluster.Single(t)
			if _, err := member.Leases.Grant(t.Context(), auth.Identity{}, &pb.LeaseGrantRequest{TTL: 60}); err != nil {
				t.Fatal(err)
			}
			conn := sqltest.Connect(t, sqltest.Serve(t, member, pgwire.Options{}))
			// The transaction keeps its snapshot, so the query asks the cluster for nothing else.
			for _, setup := range []string{"CREATE SEQUENCE s", "BEGIN ISOLATION LEVEL REPEATABLE READ", "SELECT 1"} {
				if _, err := conn.Exec(t.Context(), setup).ReadAll(); err != nil {
					t.Fatal(err)
				}
			}
			member.Node.Stop()
			if got := sqltest.Run(t.Context(), conn, query); !strings.Contains(got, "57P03") {
				t.Errorf("got %q, want 57P03", got)
			}
		})
	}
}
