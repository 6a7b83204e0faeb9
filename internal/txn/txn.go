// Package txn runs interactive transactions over tables and etcd's keys, on any member.
//
// A transaction reads its own member's store at a snapshot, through a private buffer of its
// writes. Nothing is replicated until it commits. What keeps transactions apart is one lock table,
// on the leader:
//
//	member                          leader
//	  Lock ------------------------> wait for the lock; grant it with the applied index
//	  wait until applied that far,
//	  read the newest row, write
//	  Commit ----------------------> still holds its locks? propose under this term;
//	                                 free them once that is applied, or void
//
// Since locks are freed only after their commit is applied, whoever gets one next sees that commit.
//
// Locks are not replicated. After a change of leader every member takes its transactions' locks
// again, before the new leader grants any others, and its transactions go on (retake.go). A member
// that was cut off instead loses its locks, and learns that from its lock epoch (epoch.go).
//
// Invariants:
//
//   - A transaction commits only if it has held each of its locks without a break, whether or not it
//     has written anything.
//   - A commit takes effect only in the term in which its locks were last granted.
//   - Commit returns nil if it took effect, ErrUnknownOutcome if that cannot be learnt, and any
//     other error only if it did not.
//   - Readers take no locks, and wait for nobody but the read barrier.
package txn

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/state"
)

// The ways in which a transaction fails. Those that the leader decides are statuses, so that they
// keep their identity on the way from it.
var (
	ErrDeadlock          = coreerr.New(coreerr.Conflict, "deadlock detected")
	ErrLockNotAvailable  = coreerr.New(coreerr.Conflict, "the lock is held by another transaction")
	ErrSequenceExhausted = coreerr.New(coreerr.OutOfRange, "the sequence has reached its limit")
	// ErrConflict means that the transaction wrote nothing, and may succeed if it is run again.
	ErrConflict = state.ErrConflict
	// ErrLocksLost is the ErrConflict of a transaction whose member was cut off while it held locks.
	ErrLocksLost = fmt.Errorf("the transaction has lost its locks: %w", ErrConflict)

	ErrUnknownOutcome = errors.New("the cluster did not answer, and the transaction may or may not have committed")
	ErrUnavailable    = errors.New("the cluster is unavailable")
	ErrTooLarge       = fmt.Errorf("a transaction may write at most %d GiB, and %d MiB in one row", MaxBytes>>30, MaxRowBytes>>20)
	ErrNoSpace        = errors.New("the cluster is out of space, and takes only reads and deletes")
)

const (
	// MaxBytes bounds the memory that one transaction's writes and locks take.
	MaxBytes = 2 << 30
	// MaxRowBytes bounds one key and its value, which must travel in one entry.
	MaxRowBytes = 64 << 20
	// itemOverheadBytes is what each write and each lock is charged beyond its bytes.
	itemOverheadBytes = 64
)

// explain turns what the replica says into this package's errors.
func explain(err error) error {
	is := func(targets ...error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
	switch {
	case err == nil:
		return nil
	case is(state.ErrFenced):
		return ErrSessionLocksLost
	case is(coreerr.ErrNoSpace):
		return ErrNoSpace
	case is(coreerr.ErrTimeout):
		return fmt.Errorf("%w: this member cannot reach a quorum", ErrUnavailable)
	case is(coreerr.ErrOverloaded):
		return fmt.Errorf("%w: this member is overloaded", ErrUnavailable)
	case is(coreerr.ErrCorrupt):
		return fmt.Errorf("%w: this member's data differs from the others'", ErrUnavailable)
	case is(mvcc.ErrClosed) || replica.LeaderGone(err):
		return fmt.Errorf("%w: this member is stopping", ErrUnavailable)
	}
	return err
}

// Isolation is what a transaction sees of the others.
type Isolation uint8

// The isolation levels. At RepeatableRead and above, the caller compares the revision of each row
// that it locks with its snapshot's.
const (
	ReadCommitted Isolation = iota
	RepeatableRead
	Serializable
)

// Txn is one transaction. It is not safe for concurrent use, and must end in Commit or Rollback.
type Txn struct {
	manager   *Manager
	isolation Isolation
	session   *Session // may be nil

	// view is the snapshot, and frozen the last reader of it, which is good until the next write.
	view   *mvcc.View
	frozen *Reader
	// newest is the reader that Latest returns. Its view is dropped when it may be out of date.
	newest Reader
	held   []*mvcc.View
	// past, unless 0, is the revision that snapshots show.
	past mvcc.Revision
	// caughtUp is set from a LockBeforeStatement that was a barrier until that statement.
	caughtUp bool

	work
	locks           *lockSet // nil until the first lock
	reads, keyReads readSet
}

// work is all that a savepoint brings back, but for the locks.
type work struct {
	writes                  buffer
	keys                    keyWork
	users                   userChanges
	dropped                 []mvcc.Span
	messages                [][]byte
	lockBytes, messageBytes int
}

// Begin starts a transaction at ReadCommitted. It takes no snapshot yet.
func (m *Manager) Begin() *Txn {
	t := &Txn{manager: m}
	t.newest = Reader{txn: t, live: true, at: mvcc.Latest}
	return t
}

// Manager returns the manager that began the transaction.
func (t *Txn) Manager() *Manager { return t.manager }

// Isolation returns the isolation level.
func (t *Txn) Isolation() Isolation { return t.isolation }

// SetIsolation may be called only before the first statement.
func (t *Txn) SetIsolation(isolation Isolation) { t.isolation = isolation }

// StartStatement takes a snapshot that holds every commit acknowledged so far. Above ReadCommitted,
// only the first statement does. It ends the life of the readers before it that were not held.
func (t *Txn) StartStatement(ctx context.Context) error {
	if t.KeepsSnapshot() {
		t.forgetNewest()
		return t.checkLocks()
	}
	if err := t.CatchUp(ctx); err != nil {
		return err
	}
	view, err := t.manager.replica.State().Store().View()
	if err != nil {
		return explain(err)
	}
	if t.view != nil {
		t.view.Release()
	}
	t.view, t.frozen = view, nil
	return nil
}

// KeepsSnapshot reports whether later statements use the snapshot that the transaction has.
func (t *Txn) KeepsSnapshot() bool { return t.view != nil && t.isolation != ReadCommitted }

// CatchUp has Latest show every commit acknowledged so far. It takes no snapshot.
//
// On the leader, a transaction that holds locks spares itself the round to a quorum. It then commits
// only if that leader is confirmed, so one that has read stale rows never does.
func (t *Txn) CatchUp(ctx context.Context) (err error) {
	t.forgetNewest()
	r := t.manager.replica
	switch {
	case t.caughtUp:
		t.caughtUp = false
	case t.locks.trustLeadership():
		err = r.AwaitCommitted(ctx)
	default:
		err = r.Barrier(ctx)
	}
	return cmp.Or(t.checkLocks(), explain(err), explain(r.State().CheckSound()))
}

// LockSparesBarrier reports whether LockBeforeStatement could save a round.
func (t *Txn) LockSparesBarrier() bool {
	return t.LocksAreRemote() || t.locks.count() == 0 && len(t.manager.replica.State().Cluster().Members) > 1
}

// LockBeforeStatement takes a lock at ReadCommitted, and another if that is given and free.
// StartStatement must come next, and then needs no round to a quorum: a leader trusts itself, and a
// follower makes a quorum with the leader that granted.
func (t *Txn) LockBeforeStatement(ctx context.Context, wait Wait, lock Lock, ifFree *Lock) error {
	s, request := t.ownLocks(), lockRequest{wait: wait, barrier: true, locks: []Lock{lock}}
	if ifFree != nil && !s.covers(*ifFree) {
		request.locks, request.lastIfFree = append(request.locks, *ifFree), true
	}
	s.barrier = false
	err := t.lock(ctx, request)
	t.caughtUp = s.barrier && err == nil
	return err
}

// Put sets a key. The slices belong to the transaction from now on.
func (t *Txn) Put(key, value []byte) error { return t.write(mvcc.Write{Key: key, Value: value}) }

// Delete removes a key, which belongs to the transaction from now on.
func (t *Txn) Delete(key []byte) error { return t.write(mvcc.Write{Key: key, Delete: true}) }

func (t *Txn) write(w mvcc.Write) error {
	if t.past != 0 {
		return ErrInThePast
	}
	if len(w.Key)+len(w.Value) > MaxRowBytes || !t.hasRoomFor(charge(w)) {
		return ErrTooLarge
	}
	t.writes.set(w)
	t.frozen = nil
	return nil
}

func (t *Txn) hasRoomFor(size int) bool {
	if t.lockBytes+t.writes.bytes+size > MaxBytes {
		t.writes.settle() // which takes off what has been overwritten
	}
	return t.lockBytes+t.writes.bytes+size <= MaxBytes
}

// DropSpan says that once the transaction commits, nothing will refer to a span or write to it
// again. Its rows and sequences are discarded when the history of tables has passed that commit.
func (t *Txn) DropSpan(start, end []byte) {
	t.dropped = append(t.dropped, mvcc.Span{Start: start, End: end})
}

// Savepoint is a moment that a transaction can go back to, any number of times.
type Savepoint struct {
	work
	locks int
}

// Savepoint marks the present. It copies nothing.
func (t *Txn) Savepoint() Savepoint {
	return Savepoint{t.work.freeze(), t.locks.count()}
}

func (w *work) freeze() work {
	frozen := *w
	frozen.writes, frozen.dropped, frozen.messages = w.writes.freeze(), slices.Clip(w.dropped), slices.Clip(w.messages)
	frozen.keys = keyWork{w.keys.writes.freeze(), w.keys.guards.freeze()}
	return frozen
}

// RollbackTo undoes the writes made since a savepoint, and frees the locks taken since.
func (t *Txn) RollbackTo(s Savepoint) {
	t.work, t.frozen = s.work.freeze(), nil
	if t.locks.count() > s.locks {
		t.locks.shrink(s.locks)
	}
}

// Rollback ends the transaction, if it has not ended yet.
func (t *Txn) Rollback() {
	if t.locks != nil {
		t.locks.close()
	}
	t.forgetNewest()
	if t.view != nil {
		t.view.Release()
	}
	for _, view := range t.held {
		view.Release()
	}
	t.view, t.frozen, t.held, t.work, t.locks = nil, nil, nil, work{}, nil
	t.reads, t.keyReads = nil, nil
}
