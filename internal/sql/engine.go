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
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/auth"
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
	Logger      *slog.Logger
}

// Engine is what the sessions of one member share.
type Engine struct {
	options    Options
	started    time.Time
	manager    *txn.Manager
	catalogs   *catalog.Cache
	statistics *plan.Statistics
	plans      planCache
	listeners  listeners

	mu       sync.Mutex
	sessions map[int32]*Session
	lastPID  int32
}

// NewEngine returns an engine over a member's transactions.
func NewEngine(manager *txn.Manager, options Options) *Engine {
	options.MaxConnections = cmp.Or(options.MaxConnections, DefaultMaxConnections)
	options.MaxKeyBytes = cmp.Or(options.MaxKeyBytes, defaultMaxKeyBytes)
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	e := &Engine{
		options:    options,
		started:    time.Now(),
		manager:    manager,
		catalogs:   catalog.NewCache(manager, slices.Concat(pgcatalog.Tables(), native.Tables())...),
		statistics: plan.NewStatistics(manager),
		sessions:   map[int32]*Session{},
		listeners:  listeners{sessions: map[channel]map[*Session]bool{}},
	}
	manager.Listen(e.listeners.deliver)
	return e
}

// Close stops the engine's background work. Its sessions must have been closed.
func (e *Engine) Close() { e.statistics.Close() }

// Session returns the session with that process id, or nil.
func (e *Engine) Session(pid int32) *Session {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.sessions[pid]
}

// activity is what a session is doing, as pg_stat_activity shows it.
type activity struct {
	pid                                   int32
	database                              *catalog.Database
	user                                  catalog.RoleID
	application                           string
	state, query                          string
	started, transactionStart, queryStart time.Time // zero if there is none
}

// activities lists the sessions of this member, by process id.
func (e *Engine) activities() []activity {
	e.mu.Lock()
	defer e.mu.Unlock()
	var all []activity
	for _, pid := range slices.Sorted(maps.Keys(e.sessions)) {
		s := e.sessions[pid]
		s.mu.Lock()
		all = append(all, s.activity)
		s.mu.Unlock()
	}
	return all
}

// register gives s a process id.
func (e *Engine) register(s *Session, user *auth.User) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.sessions) >= e.options.MaxConnections {
		return sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already")
	}
	if limit := user.ConnectionLimit; limit != nil && !user.Superuser() && e.countSessions(user.ID) >= *limit {
		return sqlerr.New(sqlerr.TooManyConnections, `too many connections for role "%s"`, user.Name)
	}
	for s.activity.pid == 0 || e.sessions[s.activity.pid] != nil {
		e.lastPID = e.lastPID%math.MaxInt32 + 1
		s.activity.pid = e.lastPID
	}
	e.sessions[s.activity.pid] = s
	return nil
}

// countSessions is called with e.mu held.
func (e *Engine) countSessions(user catalog.RoleID) (count int) {
	for _, s := range e.sessions {
		if s.login == user {
			count++
		}
	}
	return count
}

func (e *Engine) unregister(s *Session) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.sessions, s.activity.pid)
}
