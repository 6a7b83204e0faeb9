// Package sql runs sessions: it takes statements from clients, and sees each
// through the parser, the binder and the executor, inside a transaction.
//
//	text -> statement -> portal -> rows, to the Client
//	        (parsed,     (with its parameters,
//	         planned)     and how far it has run)
//
// The simple protocol makes a statement and a portal for each command; the
// extended protocol lets the client name and keep them.
//
// Invariants:
//   - A Session is used by one goroutine. Only Cancel and Terminate may come
//     from another.
//   - Every entry point runs under guard, so an error or a panic leaves the
//     transaction rolled back or marked as failed, and the member running.
//   - A statement is run again only if none of its output has left the server.
//   - A client hears that a lone statement is complete only after its commit.
package sql

import (
	"cmp"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/audit"
	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/native"
	"github.com/quoratedb/quorate/internal/sql/pgcatalog"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/txn"
)

// DefaultMaxConnections is how many sessions a member serves at once.
const DefaultMaxConnections = 5000

// defaultMaxKeyBytes is the size of etcd's largest request.
const defaultMaxKeyBytes = 1536 << 10

// Options configure an Engine. The zero Options are valid.
type Options struct {
	TempDir        string // where large sorts and joins spill
	MaxConnections int
	// MaxKeyBytes bounds one key of etcd.kv with its value.
	MaxKeyBytes int
	// SlowQuery, if positive, has queries logged that take longer.
	SlowQuery time.Duration
	Logger    *slog.Logger
}

// Engine is what the sessions of one member share.
type Engine struct {
	options    Options
	started    time.Time
	member     *replica.Replica
	manager    *txn.Manager
	catalogs   *catalog.Cache
	statistics *plan.Statistics
	plans      planCache
	listeners  listeners
	metrics    *metrics
	audit      *audit.Log

	mu       sync.Mutex
	sessions map[int32]*Session
}

// NewEngine returns an engine on a member.
func NewEngine(member *replica.Replica, options Options) *Engine {
	manager := member.Txns
	options.MaxConnections = cmp.Or(options.MaxConnections, DefaultMaxConnections)
	options.MaxKeyBytes = cmp.Or(options.MaxKeyBytes, defaultMaxKeyBytes)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	e := &Engine{
		options:    options,
		metrics:    newMetrics(),
		audit:      audit.New(options.Logger, "sql"),
		started:    time.Now(),
		member:     member,
		manager:    manager,
		catalogs:   catalog.NewCache(manager, slices.Concat(pgcatalog.Tables(), native.Tables())...),
		statistics: plan.NewStatistics(manager),
		sessions:   map[int32]*Session{},
		listeners:  listeners{sessions: map[channel]map[*Session]bool{}},
	}
	manager.Listen(e.listeners.deliver)
	member.Node.Handle(node.MethodSQLSessions, e.answerMember)
	return e
}

// Close stops the engine's background work. Its sessions must have been closed.
func (e *Engine) Close() { e.statistics.Close() }

// register counts s against the limits on connections.
func (e *Engine) register(s *Session, user *auth.User) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.sessions) >= e.options.MaxConnections {
		return sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already")
	}
	db := s.catalog.Database
	switch {
	case user.Superuser():
	case e.reached(user.ConnectionLimit, func(other *Session) bool { return other.login == user.ID }):
		return sqlerr.New(sqlerr.TooManyConnections, `too many connections for role "%s"`, user.Name)
	case e.reached(db.ConnectionLimit, func(other *Session) bool { return other.activity.DatabaseID == db.ID }):
		return sqlerr.New(sqlerr.TooManyConnections, `too many connections for database "%s"`, db.Name)
	}
	if e.sessions[s.activity.PID] != nil {
		return sqlerr.New(sqlerr.TooManyConnections, "the process id is still in use; connect again")
	}
	e.metrics.connects.Inc()
	e.sessions[s.activity.PID] = s
	return nil
}

// reached reports whether as many sessions match as a limit allows. It is called with e.mu held.
func (e *Engine) reached(limit *int, match func(*Session) bool) bool {
	if limit == nil {
		return false
	}
	count := 0
	for _, s := range e.sessions {
		if match(s) {
			count++
		}
	}
	return count >= *limit
}

func (e *Engine) unregister(s *Session) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.sessions, s.activity.PID)
}
