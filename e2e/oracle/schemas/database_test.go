package schemas

import (
	"context"
	"crypto/rand"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// servers are the URLs of the server under test and of the one that it must agree with.
type servers struct {
	subject, reference string
	// oracle is real PostgreSQL, which may also be the reference.
	oracle string
}

// database is a session in a database of its own.
type database struct {
	t           *testing.T
	name        string
	admin, conn *pgconn.PgConn
}

// newDatabase makes a database that holds only what the prelude creates.
func newDatabase(t *testing.T, serverURL string) *database {
	d := &database{t: t, name: "episode_" + strings.ToLower(rand.Text())}
	d.admin = harness.Must(pgconn.Connect(t.Context(), serverURL))(t)
	harness.Must(d.admin.Exec(t.Context(), "CREATE DATABASE "+d.name).ReadAll())(t)
	address := harness.Must(url.Parse(serverURL))(t)
	address.Path = d.name
	d.conn = harness.Must(pgconn.Connect(t.Context(), address.String()))(t)
	harness.Must(d.conn.Exec(t.Context(), prelude).ReadAll())(t)
	return d
}

func (d *database) drop() {
	ctx := context.Background()
	harness.Check(d.t, d.conn.Close(ctx))
	harness.Must(d.admin.Exec(ctx, "DROP DATABASE "+d.name+" WITH (FORCE)").ReadAll())(d.t)
	harness.Check(d.t, d.admin.Close(ctx))
}

func (d *database) run(query string) postgres.Outcome {
	return d.runAll([]string{query})[0]
}

// runAll sends many queries at once, so that the server does not wait between them.
func (d *database) runAll(queries []string) (outcomes []postgres.Outcome) {
	const batchSize = 50 // which fit in a socket's buffer, so sending them cannot block
	for batch := range slices.Chunk(queries, batchSize) {
		outcomes = append(outcomes, d.runBatch(batch)...)
	}
	return outcomes
}

func (d *database) runBatch(queries []string) []postgres.Outcome {
	for _, query := range queries {
		d.conn.Frontend().Send(&pgproto3.Query{String: query})
	}
	harness.Check(d.t, d.conn.Frontend().Flush())
	outcomes := make([]postgres.Outcome, len(queries))
	for i, query := range queries {
		var err error
		if outcomes[i], err = postgres.Receive(d.conn, false); err != nil {
			d.t.Fatalf("%s: %v", query, err)
		}
	}
	return outcomes
}
