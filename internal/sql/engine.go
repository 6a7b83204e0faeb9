// Package sql runs sessions: it takes statements from clients, and sees each through the parser, the
// binder and the executor, inside a transaction.
//
// Three types hold a session's state, by how long it lasts:
//
//	Session       the connection: settings, prepared statements, portals      session.go, protocol.go
//	Transaction   all that a rollback undoes, and its savepoints              transaction.go, savepoint.go
//	Statement     one frame of a stack: a snapshot, queued triggers, a depth  statement.go, execute.go
//
// A client's text becomes a Prepared statement, and with its parameters a portal, which sends the rows
// (run.go). The simple protocol makes both for each command; the extended protocol lets the client name
// and keep them. A routine's SQL has no portal (routines.go). Both run by [Statement.Execute].
//
// Invariants:
//   - A Session is used by one goroutine. Only Cancel, Terminate and Disconnected may come from another.
//   - Every request runs under Session.serve, so an error or a panic leaves the transaction rolled back
//     or marked as failed, the stack of frames empty, and the member running.
//   - A statement is retried only if no part of its result has left the server.
//   - A client hears that a simple query outside a block is complete only after its commit.
package sql

import (
	"cmp"
	"log/slog"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/audit"
	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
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
	MaxConnections int
	// MaxKeyBytes bounds one key of etcd.kv with its value.
	MaxKeyBytes int
	// SlowQuery, if positive, has queries logged that take longer.
	SlowQuery time.Duration
	Logger    *slog.Logger
	// Scheduler gives heavy statements their turns. The default leaves one of Go's processors to other work.
	Scheduler *cpu.Scheduler
	// HeapOverBudget, unless it is nil, fails heavy statements while it reports true.
	HeapOverBudget func() bool
}

// Engine is what the sessions of one member share.
type Engine struct {
	options    Options
	started    time.Time
	member     *replica.Replica
	manager    *txn.Manager
	catalogs   *catalog.Cache
	statistics *plan.Statistics
	plans      *planCache
	scheduler  *cpu.Scheduler
	listeners  *listeners
	upgrader   upgrader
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
		catalogs:   catalog.NewCache(manager, member.Node.Memory(), slices.Concat(pgcatalog.Tables(), native.Tables())...),
		statistics: plan.NewStatistics(manager, member.Node.Memory()),
		scheduler:  cmp.Or(options.Scheduler, cpu.NewScheduler(max(runtime.GOMAXPROCS(0)-1, 1), nil)),
		plans:      newPlanCache(member.Node.Memory()),
		sessions:   map[int32]*Session{},
		listeners:  newListeners(member.Node.Memory()),
	}
	if options.HeapOverBudget != nil {
		e.scheduler.Guard(e.checkHeap)
	}
	e.upgrader.turn = make(chan struct{}, 1)
	manager.Listen(e.listeners.deliver)
	member.Node.Handle(node.MethodSQLSessions, e.answerMember)
	return e
}

// checkHeap is the last resort against memory that no account has counted. Nobody knows whose that is,
// so every heavy statement fails, and the member lives.
func (e *Engine) checkHeap() error {
	if !e.options.HeapOverBudget() {
		return nil
	}
	return sqlerr.New(sqlerr.OutOfMemory, "out of memory: this member has passed its --memory-budget of %d MiB, and is ending its heavy statements",
		e.member.Node.Memory().Budget()>>20)
}

// Close stops the engine's background work. Its sessions must have been closed.
func (e *Engine) Close() { e.statistics.Close() }

// Users returns the users as this member has them.
func (e *Engine) Users() *auth.State { return e.manager.Users() }

// PostgresHasPassword reports whether postgres has a stored password, or one in the configuration of any member.
func (e *Engine) PostgresHasPassword() bool { return e.member.Passwords.PostgresHasPassword() }
