package sql

import (
	"cmp"
	"context"
	"errors"
	"runtime/debug"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/ddl"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/native"
	"github.com/quoratedb/quorate/internal/sql/pgcatalog"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/routine"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// cleanupTimeout bounds what a session does in the store after its client has gone.
const cleanupTimeout = 5 * time.Second

// Startup is what a client asks for as it connects.
type Startup struct {
	User, Database string
	Settings       map[string]string
	// Address is the client's, and ServerAddress the one that it has reached.
	Address, ServerAddress string
	CancelKey              []byte // the secret that a cancel request must show
}

// Session is one client's connection to a database.
type Session struct {
	engine    *Engine
	client    Client
	txns      *txn.Session
	login     catalog.RoleID
	loginName string // as it was at sign-in

	cancelKey     []byte
	serverAddress string

	life      context.Context // ends when the session is terminated
	terminate context.CancelCauseFunc
	// cancelable is replaced only after it has been canceled, so that a
	// statement costs no context of its own.
	cancelable context.Context
	ctx        context.Context // of the statement that is running
	startedAt  time.Time       // when it started
	took       time.Duration   // by the last query

	mu       sync.Mutex // guards what other sessions reach
	cancel   context.CancelCauseFunc
	activity activity

	catalog  *catalog.Catalog
	tables   table.Session
	bindEnv  bind.Env
	execEnv  exec.Env
	routines *routine.Runner
	domains  *exec.DomainChecker
	// endedByRoutines counts the transactions that a statement has ended midway. It cannot then be run again.
	endedByRoutines int
	random          builtin.Random

	tx         transaction
	settings   sessionSettings
	statements map[string]*Statement
	portals    map[string]*portal
	unnamed    portal // reused, since most statements run in it
	retry      retryPoint
	headStart  headStart // of the portal that was bound last
	sequences  sequenceValues
	inbox      inbox
	advisory   map[advisoryLock]*heldLock

	planKey  []byte           // scratch
	literals []syntax.Literal // scratch
}

// Connect starts a session for a client that has been authenticated as user, after CatchUp. The
// session is terminated when ctx ends, and must be closed.
func (e *Engine) Connect(ctx context.Context, client Client, user *auth.User, startup Startup) (*Session, error) {
	t := e.manager.Begin()
	defer t.Rollback()
	view, err := e.admit(t.Latest(), user, startup.Database)
	if err != nil {
		return nil, e.clientError(ctx, err)
	}
	pid, err := e.catalogs.NewProcessID(ctx)
	if err != nil {
		return nil, e.clientError(ctx, err)
	}
	s := &Session{
		engine: e, client: client, login: user.ID, loginName: user.Name, catalog: view,
		statements: map[string]*Statement{}, portals: map[string]*portal{},
		cancelKey: startup.CancelKey, serverAddress: startup.ServerAddress,
	}
	s.txns = e.manager.NewSession(func() { s.terminate(advisoryLocksLost()) })
	s.activity = activity{
		PID: pid, Locker: s.txns.ID(), DatabaseID: view.Database.ID, Database: view.Database.Name, User: user.ID,
		Address: startup.Address, State: "idle", Started: time.Now(),
	}
	s.domains = exec.NewDomainChecker(&s.bindEnv, &s.execEnv)
	s.routines = routine.New(&s.execEnv, s.ddlEnv)
	s.bindEnv = bind.Env{Catalog: s.catalog, Values: s, Routines: s.routines, Past: s}
	s.execEnv = exec.Env{Tables: &s.tables, Catalog: s.catalog, Values: s, TempDir: e.options.TempDir}
	s.execEnv.Virtual, s.execEnv.Keys = native.Scanner(s, pgcatalog.Scanner(s)), native.KeyTable(s, e.options.MaxKeyBytes)
	s.tables = table.Session{Catalog: s.catalog, Compiler: exec.NewCompiler(&s.bindEnv, &s.execEnv), Triggers: s.routines, Env: s}
	if err := s.initSettings(user, startup.Settings); err != nil {
		return nil, err
	}
	s.life, s.terminate = context.WithCancelCause(ctx)
	s.cancelable, s.cancel = context.WithCancelCause(s.life)
	if err := e.register(s, user); err != nil {
		s.terminate(err)
		return nil, err
	}
	abandoned, _ := e.abandonedSchemas(view) // The first statement reports a catalog that cannot be read.
	for _, id := range abandoned {
		s.cleanUp(id)
	}
	return s, nil
}

// Close rolls back what is open, and frees all that the session holds.
func (s *Session) Close() {
	defer s.engine.unregister(s)
	s.rollback()
	s.closePortals(func(*portal) bool { return true })
	s.unlockAllAdvisory()
	if s.catalog.TempSchema != 0 {
		s.cleanUp(s.catalog.TempSchema)
	}
	s.listenOn(nil)
	s.terminate(nil)
}

// Cancel stops the statement that is running, if one is.
func (s *Session) Cancel() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel(sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to user request"))
}

// Terminate stops the statement that is running, and ends the Life of s.
func (s *Session) Terminate() { s.terminate(Terminated()) }

// Terminated returns the error that ends a session by an administrator's will.
func Terminated() *sqlerr.Error {
	return sqlerr.New(sqlerr.AdminShutdown, "terminating connection due to administrator command").WithSeverity(sqlerr.SeverityFatal)
}

// Life ends when the session must be closed. Its cause is for the client.
func (s *Session) Life() context.Context { return s.life }

// Ready is called before the session waits for its client's next query.
func (s *Session) Ready() Status {
	status, state := Idle, "idle"
	switch {
	case s.tx.failed:
		status, state = Failed, "idle in transaction (aborted)"
	case s.tx.explicit:
		status, state = InTransaction, "idle in transaction"
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activity.State, s.activity.TransactionStart, s.activity.StateChanged = state, s.tx.startedAt, s.startedAt.Add(s.took)
	return status
}

// IdleLimit returns for how long the client may now stay silent, or 0 for ever.
func (s *Session) IdleLimit() time.Duration {
	if s.tx.explicit {
		return s.settings.current.idleInTransactionTimeout
	}
	return s.settings.current.idleTimeout
}

// IdleError is what ends a session that has passed its IdleLimit.
func (s *Session) IdleError() *sqlerr.Error {
	if s.tx.explicit {
		return sqlerr.New(sqlerr.IdleInTransactionSessionTimeout, "terminating connection due to idle-in-transaction timeout")
	}
	return sqlerr.New(sqlerr.IdleSessionTimeout, "terminating connection due to idle-session timeout")
}

// guard runs one request of the client, which concerns the given query text.
// The error that it returns is a *sqlerr.Error.
func (s *Session) guard(query string, work func() error) error {
	s.startedAt = time.Now()
	s.mu.Lock()
	if s.cancelable.Err() != nil {
		s.cancelable, s.cancel = context.WithCancelCause(s.life)
	}
	if query != "" {
		s.activity.State, s.activity.Query, s.activity.QueryStart = "active", query, s.startedAt
		s.activity.StateChanged, s.activity.TransactionStart = s.startedAt, cmp.Or(s.tx.startedAt, s.startedAt)
	}
	s.mu.Unlock()
	s.ctx = s.cancelable

	err := s.engine.Contain(work)
	if err == nil {
		return nil
	}
	refusal := s.engine.clientError(s.ctx, err)
	s.engine.metrics.errors.WithLabelValues(string(refusal.Code)).Inc()
	s.Abort()
	return locate(refusal, query)
}

// Contain runs work, and turns a panic into an error.
func (e *Engine) Contain(work func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *sqlerr.Error:
			err = cause
		default:
			e.options.Logger.Error("a session panicked", "panic", cause, "stack", string(debug.Stack()))
			err = sqlerr.New(sqlerr.InternalError, "internal error: %v", cause)
		}
	}()
	return work()
}

// timed runs work under statement_timeout.
func (s *Session) timed(work func() error) error {
	timeout := s.settings.current.statementTimeout
	if timeout == 0 {
		return work()
	}
	outer := s.ctx
	ctx, cancel := context.WithTimeoutCause(outer, timeout,
		sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to statement timeout"))
	defer func() { cancel(); s.ctx = outer }()
	s.ctx = ctx
	if err := work(); err != nil {
		return s.engine.clientError(ctx, err)
	}
	return nil
}

// storeErrors gives the SQLSTATE of each way in which a transaction fails.
var storeErrors = []struct {
	err     error
	code    sqlerr.Code
	message string // if not the error's own
}{
	{lockmgr.ErrDeadlock, sqlerr.DeadlockDetected, "deadlock detected"},
	{lockmgr.ErrLockNotAvailable, sqlerr.LockNotAvailable, "could not obtain lock"},
	{lockmgr.ErrLocksLost, sqlerr.SerializationFailure, "could not serialize access because this member was cut off while the transaction held locks"},
	{txn.ErrConflict, sqlerr.SerializationFailure, "could not serialize access due to concurrent update"},
	{table.ErrStale, sqlerr.SerializationFailure, "could not serialize access due to a concurrent change to a table's definition"},
	{txn.ErrUnknownOutcome, sqlerr.StatementCompletionUnknown, ""},
	{txn.ErrUnavailable, sqlerr.CannotConnectNow, ""},
	{txn.ErrTooLarge, sqlerr.ProgramLimitExceeded, ""},
	{txn.ErrTooManyKeys, sqlerr.ProgramLimitExceeded, ""},
	{txn.ErrInThePast, sqlerr.ReadOnlySQLTransaction, ""},
	{txn.ErrNoSpace, sqlerr.DiskFull, ""},
}

// clientError returns err as a client is told it.
func (e *Engine) clientError(ctx context.Context, err error) *sqlerr.Error {
	if ctx.Err() != nil && errors.Is(err, ctx.Err()) && !errors.Is(err, txn.ErrUnknownOutcome) {
		err = context.Cause(ctx)
	}
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok {
		return refusal
	}
	if errors.Is(err, lockmgr.ErrSessionLocksLost) {
		return advisoryLocksLost()
	}
	for _, known := range storeErrors {
		if !errors.Is(err, known.err) {
			continue
		} else if known.message == "" {
			return sqlerr.New(known.code, "%v", err)
		}
		return sqlerr.New(known.code, "%s", known.message)
	}
	e.options.Logger.Warn("a statement failed", "error", err)
	return sqlerr.New(sqlerr.InternalError, "%v", err)
}

// locate returns a copy of e whose position counts characters instead of bytes.
func locate(e *sqlerr.Error, query string) *sqlerr.Error {
	located := *e
	located.Position = 0
	if e.Position > 0 && e.Position <= len(query)+1 {
		located.Position = len([]rune(query[:e.Position-1])) + 1
	}
	return &located
}

func (s *Session) planOptions() plan.Options {
	current := s.settings.current
	return plan.Options{
		Statistics: s.engine.statistics, NoOptimizer: current.noOptimizer,
		NoIndexes: current.noIndexes || current.noIndexScans, AvoidSeqScans: current.noSeqScans,
	}
}

func (s *Session) ddlEnv() *ddl.Env {
	return &ddl.Env{
		Bind: &s.bindEnv, Exec: &s.execEnv, Plan: s.planOptions(), InBlock: s.tx.inBlock(),
		CheckRoutine: s.routines.Check, BindInRoutine: s.routines.Bind,
		CheckSetting: s.checkSetting, KeepSettings: s.keepSettings, Vacate: s.vacate,
		CheckFirstPassword: s.engine.checkPeerPorts,
	}
}

// evaluate computes an expression that refers to no table, as a value of type t.
func (s *Session) evaluate(e syntax.Expr, t *types.Type, clause string) (types.Value, error) {
	scalar, err := bind.Expression(&s.bindEnv, e, nil, t, clause)
	if err != nil {
		return types.Null, err
	}
	return exec.Evaluate(s.ctx, &s.execEnv, scalar, nil)
}
