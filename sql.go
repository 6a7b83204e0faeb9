package quorate

import (
	"context"
	gosql "database/sql"
	"database/sql/driver"
	"net"
	"runtime"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/quoratedb/quorate/internal/config"
	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/sql"
	"github.com/quoratedb/quorate/internal/sql/cpu"
)

// sqlAPI is the SQL side of a member.
type sqlAPI struct {
	server  *pgwire.Server
	serving sync.WaitGroup
	// These are set by attach.
	replica *replica.Replica
	engine  *sql.Engine

	db        *gosql.DB
	closeOnce sync.Once
}

// newSQLAPI serves the listeners from now on, though only to say that the member is not ready.
// Finding the cluster and opening the data can take long, and a client that gets no answer does not
// try its next host.
func newSQLAPI(cfg *Config, listeners []config.Listener) *sqlAPI {
	options := pgwire.Options{Password: cfg.SQLPassword, CertificateAuth: cfg.SQLTakesCertificates()}
	if len(listeners) > 0 {
		options.TLS = listeners[0].TLS
	}
	api := &sqlAPI{server: pgwire.NewStartingServer(options)}
	api.db = gosql.OpenDB(api)
	for _, l := range listeners {
		api.serving.Go(func() { _ = api.server.Serve(l) }) // It returns only once it is closed.
	}
	return api
}

// attach must come before the replica starts, since it answers the other members' transactions.
func (api *sqlAPI) attach(cfg *Config, r *replica.Replica) {
	api.replica = r
	var scheduler *cpu.Scheduler
	if cfg.SpareProcessors != nil {
		scheduler = cpu.NewScheduler(runtime.GOMAXPROCS(0), cfg.SpareProcessors)
	}
	api.engine = sql.NewEngine(r, sql.Options{
		Scheduler: scheduler, HeapOverBudget: cfg.HeapOverBudget,
		MaxKeyBytes: cfg.MaxRequestBytes,
		SlowQuery:   cfg.SQLSlowQuery, MaxConnections: cfg.SQLMaxConnections, Logger: cfg.Logger,
	})
}

// Driver and Connect make the API a driver.Connector for its own process.
func (api *sqlAPI) Driver() driver.Driver { return stdlib.GetDefaultDriver() }

func (api *sqlAPI) Connect(ctx context.Context) (driver.Conn, error) {
	// The driver fills in from PG* variables whatever is not named here.
	client, err := pgx.ParseConfig("host=localhost port=5432 user=postgres dbname=postgres password=none passfile=/dev/null " +
		"sslmode=disable sslnegotiation=postgres channel_binding=disable require_auth='' connect_timeout=0 target_session_attrs=any " +
		"min_protocol_version=3.0 max_protocol_version=3.0")
	if err != nil {
		return nil, err
	}
	client.RuntimeParams = map[string]string{}
	client.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	client.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		select {
		case <-api.replica.Node.Ready():
		case <-api.replica.Node.Done():
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		near, far := net.Pipe()
		go api.server.ServeTrusted(far)
		return near, nil
	}
	return stdlib.GetConnector(*client).Connect(ctx)
}

// close ends the sessions. A commit that is under way finishes first.
func (api *sqlAPI) close() {
	api.closeOnce.Do(func() {
		// The pool's idle connections hang up meanwhile, or the server would wait to tell them why.
		var closing sync.WaitGroup
		closing.Go(api.server.Close)
		_ = api.db.Close() // Its connections are ending, whatever it makes of that.
		closing.Wait()
		api.serving.Wait()
		if api.engine != nil {
			api.engine.Close()
		}
	})
}
