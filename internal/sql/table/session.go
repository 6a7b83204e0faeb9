package table

import (
	"context"
	"errors"
	"time"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// Eval computes a stored expression for a row.
type Eval func(ctx context.Context, row []types.Value) (types.Value, error)

// Compiler prepares the expressions that descriptors hold.
type Compiler interface {
	// Compile prepares e for the rows of t. Unless want is nil, the result is
	// cast to it as for an assignment.
	Compile(t *catalog.Table, e *catalog.Expr, want *types.Type) (Eval, error)
	// CompileDefault prepares the default of a column, which may be that of its domain, or NULL.
	CompileDefault(t *catalog.Table, column *catalog.Column) (Eval, error)
	// CompileCondition prepares the WHEN clause of a trigger, for a row that is OLD followed by NEW.
	CompileCondition(t *catalog.Table, g *catalog.Trigger) (Eval, error)
	// PaidBy returns a compiler that adds the size of its results to a reservation. It is for those that are kept.
	PaidBy(r *memory.Reservation) Compiler
}

// ErrStale says that a statement must be bound again and start over.
var ErrStale = catalog.ErrStale

// Session writes tables for one SQL session.
type Session struct {
	Memory      *memory.Account
	Txn         *txn.Txn
	Catalog     *catalog.Catalog
	Compiler    Compiler
	Triggers    TriggerRunner
	Env         Env
	LockTimeout time.Duration // zero for none
	// Replica turns foreign keys and ordinary triggers off, for rows that have met them elsewhere.
	Replica bool
	// AccessChanges are logged when the transaction commits.
	AccessChanges AccessChanges
	Deferred      Deferred
	Progress      Progress

	writers       map[*catalog.Table]*Writer
	writersMemory memory.Reservation
	version       catalog.Version  // at which the writers were compiled
	newest        *catalog.Catalog // see lockRelated

	statement     *Statement // that is running
	interruptions int        // how many volatile routines have been called
	triggerDepth  int
	actions       []*action // of foreign keys, that are under way

	// instigator, unless zero, is the user whose statement a foreign key is acting on.
	instigator catalog.RoleID

	buffer []byte         // in which writers put a key or a row together
	locks  []lockmgr.Lock // in which a request for locks is put together
	arena  arena
	batch  batch
}

// maxWriters bounds the writers that a session keeps compiled. Each partition has its own.
const maxWriters = 2048

// Reset starts a new transaction.
func (s *Session) Reset(t *txn.Txn) {
	if s.writers == nil {
		s.forgetWriters()
	}
	s.Txn = t
	s.arena = arena{}
	s.locks = nil
	s.Catalog.Ahead = false
	s.RollbackTo(Savepoint{})
}

// Savepoint is the state of a Session that a partial rollback restores.
type Savepoint struct {
	deferred      Deferred
	deferredCount int
	accessChanges AccessChanges
	// batch is empty, except in a STABLE function that has been called in the middle of a write.
	batch batch
}

// Savepoint returns the state to roll back to.
func (s *Session) Savepoint() Savepoint {
	return Savepoint{deferred: s.Deferred, deferredCount: s.Deferred.events.len(), accessChanges: s.AccessChanges, batch: s.batch.share()}
}

// RollbackTo forgets what has been queued since a savepoint, and the events of the running statement.
func (s *Session) RollbackTo(point Savepoint) {
	s.batch.reset()
	if point.batch.shared {
		s.batch = point.batch
	}
	s.Deferred = point.deferred
	s.Deferred.session = s
	if s.Deferred.events != nil {
		s.Deferred.events.truncate(point.deferredCount)
	}
	s.statement.row.free()
	s.statement.events.memory.Free()
	s.statement.events = eventQueue{}
	s.AccessChanges = point.accessChanges
}

// Lock takes locks, waiting no longer than LockTimeout.
func (s *Session) Lock(ctx context.Context, wait lockmgr.WaitPolicy, locks ...lockmgr.Lock) error {
	ctx, cancel := s.LimitWait(ctx)
	defer cancel()
	return s.Txn.Lock(ctx, wait, locks...)
}

// LimitWait returns the context in which to wait for one lock.
func (s *Session) LimitWait(ctx context.Context) (context.Context, context.CancelFunc) {
	if s.LockTimeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, s.LockTimeout, sqlerr.New(sqlerr.LockNotAvailable, "canceling statement due to lock timeout"))
}

// LockTable locks a table. If its definition has changed by then, the result
// is ErrStale, or a serialization failure where starting again cannot help.
func (s *Session) LockTable(ctx context.Context, t *catalog.Table, mode lockmgr.Mode, wait lockmgr.WaitPolicy) error {
	name := s.writerFor(t).lockName
	if err := s.Lock(ctx, wait, lockmgr.Lock{Key: name, Mode: mode}); err != nil {
		return err
	}
	err := t.CheckCurrent(s.Txn.Latest(), name)
	if errors.Is(err, ErrStale) && s.Txn.Isolation() == txn.RepeatableRead && !s.Catalog.Ahead {
		s.Catalog.Ahead = true
	} else if errors.Is(err, ErrStale) && s.Txn.Isolation() != txn.ReadCommitted {
		return catalog.ConcurrentlyAltered(t)
	}
	return err
}

// Writer locks a table for writing, and returns its writer.
func (s *Session) Writer(ctx context.Context, t *catalog.Table) (*Writer, error) {
	if err := s.LockTable(ctx, t, lockmgr.RowExclusive, lockmgr.Wait); err != nil {
		return nil, err
	}
	w := s.writerFor(t)
	return w, w.compile()
}

// writerFor returns the writer of t, which may not have been compiled.
func (s *Session) writerFor(t *catalog.Table) *Writer {
	if v := s.Catalog.Version(); v != s.version || len(s.writers) > maxWriters {
		s.forgetWriters()
		s.version = v
	}
	w := s.writers[t]
	if w == nil {
		w = newWriter(s, t)
		s.writers[t] = w
	}
	return w
}

// latestCatalog returns the catalog in its newest state.
func (s *Session) latestCatalog() (*catalog.Catalog, error) {
	if s.newest == nil {
		s.newest = s.Catalog.Fork()
	}
	return s.newest, s.newest.Use(s.Txn.Latest())
}

// latestTable returns the newest definition of a table, or nil if it has been dropped.
func (s *Session) latestTable(id catalog.ID) (*catalog.Table, error) {
	c, err := s.latestCatalog()
	if err != nil {
		return nil, err
	}
	return c.TableByID(id)
}

// lockRelated locks a table that a constraint leads to, and returns the writer
// for its newest definition, or nil if it has been dropped. No plan rests on
// that definition, so it cannot be stale.
func (s *Session) lockRelated(ctx context.Context, id catalog.ID, mode lockmgr.Mode) (*Writer, error) {
	name := (&catalog.Table{Object: catalog.Object{ID: id}, Database: s.Catalog.Database.ID}).LockName()
	if err := s.Lock(ctx, lockmgr.Wait, lockmgr.Lock{Key: name, Mode: mode}); err != nil {
		return nil, err
	}
	t, err := s.latestTable(id)
	if t == nil {
		return nil, err
	}
	w := s.writerFor(t)
	return w, w.compile()
}
