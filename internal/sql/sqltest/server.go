package sqltest

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/sql"
	"github.com/quoratedb/quorate/internal/testcluster"
)

// Start serves a fresh store on loopback until the test ends, and returns its URL.
func Start(tb testing.TB) string {
	tb.Helper()
	return Serve(tb, testcluster.Single(tb), pgwire.Options{})
}

// StartWithBudget is Start for a member with the given memory budget. It also returns that member's pool.
func StartWithBudget(tb testing.TB, bytes int64) (url string, pool *memory.Pool) {
	tb.Helper()
	members, _ := testcluster.Start(tb, 1, func(*replica.Replica) {}, func(o *replica.Options) { o.MemoryBytes = bytes })
	return Serve(tb, members[0], pgwire.Options{}), members[0].Node.Memory()
}

// Serve is Start for a given member and options.
func Serve(tb testing.TB, member *replica.Replica, options pgwire.Options) string {
	tb.Helper()
	return ServeEngine(tb, NewEngine(tb, member), options)
}

// NewEngine returns an engine that logs to the test.
func NewEngine(tb testing.TB, member *replica.Replica) *sql.Engine {
	return sql.NewEngine(member, sql.Options{Logger: slog.New(slog.NewTextHandler(tb.Output(), nil))})
}

// ServeEngine is Serve for a given engine, which it closes when the test ends.
func ServeEngine(tb testing.TB, engine *sql.Engine, options pgwire.Options) string {
	tb.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	server := pgwire.NewServer(engine, options)
	go func() { _ = server.Serve(listener) }() // a failure shows when the test connects
	tb.Cleanup(func() {
		server.Close()
		engine.Close()
	})
	return "postgres://postgres@" + listener.Addr().String() + "/postgres"
}

// Connect opens a connection that lasts until the test ends.
func Connect(tb testing.TB, url string) *pgconn.PgConn {
	tb.Helper()
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		tb.Fatal(err)
	}
	config.RuntimeParams["timezone"] = "UTC"
	config.OnNotice = keepInfo
	conn, err := pgconn.ConnectConfig(tb.Context(), config)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// NewPostgresDatabase makes an empty database in a real PostgreSQL, with the
// locale that Quorate follows, and returns its URL. It is dropped when the test ends.
func NewPostgresDatabase(tb testing.TB, serverURL string) string {
	tb.Helper()
	admin := Connect(tb, serverURL)
	name := "test_" + strings.ToLower(rand.Text())
	run := func(statement string) {
		if _, err := admin.Exec(context.Background(), statement).ReadAll(); err != nil {
			tb.Fatal(err)
		}
	}
	run("CREATE DATABASE " + name + " TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C' LOCALE_PROVIDER builtin BUILTIN_LOCALE 'C.UTF-8'")
	tb.Cleanup(func() { run("DROP DATABASE " + name + " WITH (FORCE)") })
	address, err := url.Parse(serverURL)
	if err != nil {
		tb.Fatal(err)
	}
	address.Path = name
	return address.String()
}
