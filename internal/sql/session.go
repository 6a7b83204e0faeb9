package sql

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/native"
	"github.com/quoratedb/quorate/internal/sql/pgcatalog"
	"github.com/quoratedb/quorate/internal/sql/routine"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// backgroundTimeout bounds what a session does in the store after its client has gone.
const backgroundTimeout = 5 * time.Second

// Startup is what a client asks for as it connects.
type Startup struct {
	User, Database string
	Settings       map[string]string
	// Address is the client's, and ServerAddress the one that it has reached.
	Address, ServerAddress string
	CancelKey              []byte // the secret that a cancel request must show
}

// Session is one client's connection to a database. It serves the messages of the protocol, and holds
// the parts that do the work.
type Session struct {
	engine    *Engine
	client    Client
	login     catalog.RoleID
	loginName string // as it was at sign-in

	// See memory.go.
	memory                  *memory.Account
	message, working, state memory.Reservation

	cancelKey     []byte
	serverAddress string

	life      context.Context // ends when the session is terminated
	terminate context.CancelCauseFunc
	// cancelable is replaced only after it has been canceled, so that a
	// statement costs no context of its own.
	cancelable *cpu.Context
	task       *cpu.Task
	ctx        context.Context // of the request that is being served
	startedAt  time.Time       // when it arrived
	timedFrom  time.Time       // when statement_timeout began to count
	took       time.Duration   // by the last query
	retry      retryPoint
	earlyStart earlyStart // of the portal that was bound last

	mu       sync.Mutex // guards what other sessions reach
	cancel   context.CancelCauseFunc
	activity activity

	tx        Transaction
	statement *Statement // the running frame, which is base between statements
	base      Statement
	spare     []*Statement // frames that routines have finished with

	// What lasts from one transaction to the next.
	settings  sessionSettings
	prepared  preparedStatements
	portals   portalTable
	sequences sequences
	listener  listener
	advisory  advisoryLocks
	random    builtin.Random

	// What statements are planned and run with.
	catalog  *catalog.Catalog
	planner  planner
	tables   table.Session
	env      functionEnv
	bindEnv  bind.Env
	execEnv  exec.Env
	routines *routine.Runner
	domains  *exec.DomainChecker
}

// Connect starts a session for a client that has been authenticated as user, after CatchUp. The
// session is terminated when ctx ends, and must be closed.
func (e *Engine) Connect(ctx context.Context, client Client, user *auth.User, startup Startup) (*Session, error) {
	if err := e.upgrade(ctx, client); err != nil {
		return nil, e.clientError(ctx, err)
	}
	t := e.manager.Begin()
	defer t.Rollback()
	view, err := e.admit(t.Latest(), user, startup.Database)
	if err != nil {
		return nil, e.clientError(ctx, err)
	}
	s, err := e.newSession(ctx, client, user, view, startup)
	if err != nil {
		return nil, err
	}
	if err := e.register(s, user); err != nil {
		s.terminate(err)
		return nil, err
	}
	abandoned, _ := e.abandonedSchemas(view) // The first statement reports a catalog that cannot be read.
	for _, id := range abandoned {
		s.dropInBackground(id)
	}
	return s, nil
}

// newSession returns a session that the engine does not list yet.
func (e *Engine) newSession(ctx context.Context, client Client, user *auth.User, view *catalog.Catalog, startup Startup) (*Session, error) {
	pid, err := e.catalogs.NewProcessID(ctx)
	if err != nil {
		return nil, e.clientError(ctx, err)
	}
	s := &Session{
		engine: e, client: client, login: user.ID, loginName: user.Name, catalog: view,
		cancelKey: startup.CancelKey, serverAddress: startup.ServerAddress, memory: e.member.Node.Memory().Open(memory.SQL),
	}
	s.assemble()
	s.activity = activity{
		PID: pid, Locker: s.tx.store.ID(), DatabaseID: view.Database.ID, Database: view.Database.Name, User: user.ID,
		Address: startup.Address, State: "idle", Started: time.Now(),
	}
	if err := s.settings.init(user, startup.Settings); err != nil {
		return nil, err
	}
	s.life, s.terminate = context.WithCancelCause(ctx)
	s.renewCancelable()
	return s, nil
}

func (s *Session) renewCancelable() {
	var ctx context.Context
	ctx, s.cancel = context.WithCancelCause(s.life)
	s.cancelable = s.task.NewContext(ctx)
}

// assemble connects the parts of a new session.
func (s *Session) assemble() {
	options := &s.engine.options
	s.task = s.engine.scheduler.NewTask()
	s.task.ChargeStackTo(s.memory)
	client := txn.Client{Memory: s.memory, Context: s.Context, StartAside: s.task.StartAside}
	s.tx = Transaction{session: s, store: s.engine.manager.NewSession(client, func() { s.terminate(advisoryLocksLost()) })}
	s.message = s.memory.Reserve("a message")
	s.working = s.memory.Reserve("a value or a plan")
	s.state = s.memory.Reserve(sessionState)
	s.settings = sessionSettings{session: s}
	s.prepared = preparedStatements{}
	s.portals = portalTable{session: s, named: map[string]*portal{}}
	s.sequences = sequences{session: s}
	s.listener = listener{session: s}
	s.advisory = advisoryLocks{session: s}
	s.planner = planner{session: s}
	s.env = functionEnv{session: s}

	access := sessionEnv{&s.env}
	s.routines = routine.New(routineHost{s}, &s.bindEnv, &s.execEnv)
	s.bindEnv = bind.Env{Catalog: s.catalog, Values: &s.env, Routines: s.routines, Past: &s.tx}
	s.execEnv = exec.Env{
		Tables: &s.tables, Catalog: s.catalog, Values: &s.env, Memory: s.memory, Working: &s.working,
		Scratch: s.engine.member.Node.Scratch(), LargePlans: &s.engine.plans.large,
		Virtual: native.Scanner(access, pgcatalog.Scanner(access)),
		Keys:    native.KeyTable(access, options.MaxKeyBytes),
	}
	s.domains = exec.NewDomainChecker(&s.bindEnv, &s.execEnv)
	s.tables = table.Session{Catalog: s.catalog, Compiler: exec.NewCompiler(&s.bindEnv, &s.execEnv), Triggers: s.routines, Env: &s.env}
	s.tables.Memory = s.memory

	s.base = Statement{session: s}
	s.statement = &s.base
	s.tables.Enter(&s.base.tables)
}

// Close rolls back what is open, and frees all that the session holds.
func (s *Session) Close() {
	defer s.engine.unregister(s)
	defer s.memory.Close()
	s.tx.rollback()
	s.portals.closeIf(func(*portal) bool { return true })
	s.prepared.closeNamed()
	s.advisory.unlockAll()
	if s.catalog.Names.TempSchema != 0 {
		s.dropInBackground(s.catalog.Names.TempSchema)
	}
	s.listener.unlisten(s.listener.channelNames())
	s.terminate(nil)
}

// Login returns the user who signed in.
func (s *Session) Login() auth.UserID { return s.login }

// BackendPID identifies the session in the cluster.
func (s *Session) BackendPID() int32 { return s.activity.PID }

// Context ends when the request that is being served is canceled.
func (s *Session) Context() context.Context { return s.ctx }

// Env returns what the session's values are read and written under, such as its time zone.
func (s *Session) Env() types.Env { return &s.env }

// Abort fails the transaction, after an error in the protocol itself.
func (s *Session) Abort() { s.tx.abort() }

// Cancel stops the statement that is running, if one is.
func (s *Session) Cancel() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel(sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to user request"))
}

// Terminate stops the statement that is running, and ends the Life of s.
func (s *Session) Terminate() { s.terminate(Terminated()) }

// Disconnected is Terminate for a session whose client has gone.
func (s *Session) Disconnected() {
	s.terminate(sqlerr.New(sqlerr.ConnectionFailure, "connection to client lost").WithSeverity(sqlerr.SeverityFatal))
}

// Pause gives up the running statement's turn on the CPU. The Client calls it before it may block. The
// session is nil while it is being set up.
func (s *Session) Pause() {
	if s != nil {
		s.task.Pause()
	}
}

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
	s.tidy()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activity.Query = idleQuery(s.activity.Query)
	s.activity.State = state
	s.activity.TransactionStart = s.tx.startedAt
	s.activity.StateChanged = s.startedAt.Add(s.took)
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

// serve runs one request of the client, which concerns the given query text. An error or a panic aborts
// the transaction, and is returned as a *sqlerr.Error.
func (s *Session) serve(query string, work func() error) error {
	s.startedAt = time.Now()
	s.timedFrom = s.startedAt
	s.mu.Lock()
	if s.cancelable.Err() != nil {
		s.renewCancelable()
	}
	if query != "" {
		s.activity.State = "active"
		s.activity.StateChanged = s.startedAt
		s.activity.Query = query
		s.activity.QueryStart = s.startedAt
		s.activity.TransactionStart = cmp.Or(s.tx.startedAt, s.startedAt)
	}
	s.mu.Unlock()
	s.ctx = s.cancelable

	s.task.Begin(s.cancelable)
	err := s.engine.Contain(work)
	s.task.End()
	s.working.Free()
	if err == nil {
		return nil
	}
	refusal := s.engine.clientError(s.ctx, err)
	s.engine.metrics.errors.WithLabelValues(string(refusal.Code)).Inc()
	s.tx.abort()
	if refusal.Code == sqlerr.OutOfMemory {
		s.engine.catalogs.Relieve()
	}
	return locate(refusal, query)
}

// underTimeout runs work under statement_timeout.
func (s *Session) underTimeout(work func() error) error {
	timeout := s.settings.current.statementTimeout
	if timeout == 0 {
		return work()
	}
	timed, cancel := context.WithDeadlineCause(s.cancelable.Context, s.timedFrom.Add(timeout),
		sqlerr.New(sqlerr.QueryCanceled, "canceling statement due to statement timeout"))
	defer cancel()
	ctx := s.task.NewContext(timed)
	defer ctx.Close()
	defer s.useContext(s.cancelable)
	s.useContext(ctx)
	if err := work(); err != nil {
		return s.engine.clientError(ctx, err)
	}
	return nil
}

func (s *Session) useContext(ctx *cpu.Context) {
	s.ctx = ctx
	s.task.Use(ctx)
}
