// Package txn runs interactive transactions over tables and etcd's keys, on any member.
//
// A transaction reads its own member's store at a snapshot, through a private map of its writes.
// That spills to disk, and all else that it holds is charged to its client (memory.go).
// Nothing is replicated until it commits, and then the log carries those writes and the conditions
// under which they may take effect. Three things keep transactions apart:
//
//   - Locks, from package lockmgr. A writer locks a row, and then reads its newest version.
//   - The read set of a serializable transaction. Its commit is refused if any of that has changed.
//   - Guards on etcd's keys, whose other writers take no locks (keys.go).
//
// Invariants:
//
//   - A transaction commits only if it has held each of its locks without a break, whether or not it
//     has written anything.
//   - Commit returns nil if it took effect, ErrUnknownOutcome if that cannot be learnt, and any
//     other error only if it did not.
//   - Readers take no locks, and wait for nothing but the read barrier.
//   - A transaction's snapshots never go back in time.
package txn

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/spill"
	"github.com/quoratedb/quorate/internal/state"
)

// The ways in which a transaction fails, beside those of package lockmgr.
var (
	// ErrConflict means that the transaction wrote nothing, and may succeed if it is run again.
	ErrConflict = state.ErrConflict

	ErrUnknownOutcome = errors.New("the cluster did not answer, and the transaction may or may not have committed")
	ErrUnavailable    = errors.New("the cluster is unavailable")
	ErrTooLarge       = fmt.Errorf("a row may take at most %d MiB, and so may a transaction's notifications", MaxRowBytes>>20)
	ErrNoSpace        = errors.New("the cluster is out of space, and takes only reads, DELETE, TRUNCATE and DROP")
)

const (
	// MaxRowBytes bounds one key and its value, which a read or a write holds in memory whole.
	MaxRowBytes = 64 << 20
	// MaxCopiedBytes is the size up to which Put copies a value.
	MaxCopiedBytes = spill.MaxCopiedBytes
	// itemOverheadBytes is what each span and each message is charged beyond its bytes.
	itemOverheadBytes = 64
)

// Explain turns the core's errors into this package's. It returns any other error as it is.
func Explain(err error) error {
	is := func(targets ...error) bool {
		return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
	}
	switch {
	case err == nil:
		return nil
	case is(state.ErrLockEpochChanged):
		return lockmgr.ErrSessionLocksLost
	case is(lockmgr.ErrCommitInDoubt):
		return ErrUnknownOutcome
	case is(lockmgr.ErrNoRoomForLocks):
		return fmt.Errorf("%w: %w", err, disk.ErrNoRoom)
	case is(coreerr.ErrNoSpace):
		return ErrNoSpace
	case is(coreerr.ErrTimeout):
		return fmt.Errorf("%w: this member cannot reach a quorum", ErrUnavailable)
	case is(coreerr.ErrOverloaded):
		return fmt.Errorf("%w: this member is overloaded", ErrUnavailable)
	case is(group.ErrSteppedAside):
		return fmt.Errorf("%w: this member is low on disk space, and has stepped aside", ErrUnavailable)
	case is(coreerr.ErrCorrupt):
		return fmt.Errorf("%w: this member's data differs from the others'", ErrUnavailable)
	case is(mvcc.ErrClosed) || group.LeaderGone(err):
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
	session   *lockmgr.Session // may be nil
	client    Client
	// ownsMemory is set if the client's account is the transaction's alone.
	ownsMemory bool

	// view is the snapshot, and frozen the last reader of it, which is valid until the next write.
	view   *mvcc.View
	frozen *Reader
	// newest is the reader that Latest returns. Its view is dropped when it may be out of date.
	newest Reader
	// prefetched has rows of that view, and goes with it.
	prefetched prefetched
	held       []*mvcc.View
	// past, unless 0, is the revision that snapshots show.
	past mvcc.Revision
	// caughtUp is set from a LockBeforeStatement that was a barrier until that statement.
	caughtUp bool
	ended    bool

	writes spill.Map
	// unlocked are the keys that AmendUnlocked was given.
	unlocked [][]byte
	keys     keyWork
	work
	locks           *lockmgr.Set // nil until the first lock
	reads, keyReads readSet

	writeMemory, otherMemory memory.Reservation
	file                     *spill.File // nil until TempFile
}

// work is what a savepoint keeps a copy of.
type work struct {
	users        userChanges
	dropped      []mvcc.Span
	messages     [][]byte
	messageBytes int
	// addedBytes is the size of all that Put was given.
	addedBytes int64
}

// Begin starts a transaction at ReadCommitted, for the member's own work. It takes no snapshot yet.
func (m *Manager) Begin() *Txn {
	t := m.begin(Client{Memory: m.node.Memory().Open(memory.SQL), Context: context.Background})
	t.ownsMemory = true
	return t
}

func (m *Manager) begin(client Client) *Txn {
	t := &Txn{manager: m, client: client}
	t.newest = Reader{txn: t, live: true, at: mvcc.Latest, writes: spill.Newest, keys: spill.Newest}
	t.writeMemory = client.Memory.Reserve("a transaction's writes")
	t.otherMemory = client.Memory.Reserve("a transaction's locks, keys and notifications")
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
	view, err := t.manager.newestView()
	if err != nil {
		return err
	}
	if t.view != nil {
		if view.Revision() < t.view.Revision() {
			assert.Failf("a snapshot at revision %d follows one at %d", view.Revision(), t.view.Revision())
		}
		t.view.Release()
	}
	t.view = view
	t.frozen = nil
	return nil
}

// KeepsSnapshot reports whether later statements use the snapshot that the transaction has.
func (t *Txn) KeepsSnapshot() bool { return t.view != nil && t.isolation != ReadCommitted }

// CatchUp has Latest show every commit acknowledged so far. It takes no snapshot.
//
// On the leader, a transaction that holds locks spares itself the quorum round. It then commits only
// if that leader is confirmed, so one that has read stale rows never does.
func (t *Txn) CatchUp(ctx context.Context) (err error) {
	t.forgetNewest()
	if t.caughtUp {
		t.caughtUp = false
	} else if term := t.locks.StartUnconfirmedRead(); term != nil {
		err = term.WaitCommitted(ctx)
	} else {
		err = t.manager.group.ReadBarrier(ctx)
	}
	return cmp.Or(t.checkLocks(), Explain(err), Explain(t.manager.group.State().CheckNotCorrupt()))
}

// Put sets a key, which it copies. A value longer than MaxCopiedBytes belongs to the transaction from now on.
// After an error, Put and Delete may have made their write all the same.
func (t *Txn) Put(key, value []byte) error {
	t.addedBytes += int64(len(key) + len(value))
	return t.write(key, value, false)
}

// PutCopy is Put for a value that stays the caller's.
func (t *Txn) PutCopy(key, value []byte) error {
	if len(value) > MaxCopiedBytes {
		value = slices.Clone(value)
	}
	return t.Put(key, value)
}

// Amend is Put for the bookkeeping that goes with freeing space. It is allowed where there is no room for data.
func (t *Txn) Amend(key, value []byte) error { return t.write(key, value, false) }

// AmendUnlocked is Amend for a key that others may write before this transaction commits, of which there must be
// few. Any other key that it writes must be kept from them by its locks.
func (t *Txn) AmendUnlocked(key, value []byte) error {
	if !t.isUnlocked(key) {
		t.unlocked = append(t.unlocked, key)
	}
	return t.Amend(key, value)
}

func (t *Txn) isUnlocked(key []byte) bool {
	return slices.ContainsFunc(t.unlocked, func(unlocked []byte) bool { return bytes.Equal(key, unlocked) })
}

// AddedBytes is the size of all that Put was given, and that has not been rolled back.
func (t *Txn) AddedBytes() int64 { return t.addedBytes }

// Delete removes a key.
func (t *Txn) Delete(key []byte) error { return t.write(key, nil, true) }

func (t *Txn) write(key, value []byte, deletes bool) error {
	if t.past != 0 {
		return ErrInThePast
	}
	if len(key)+len(value) > MaxRowBytes {
		return ErrTooLarge
	}
	t.writes.Write(key, value, deletes)
	t.frozen = nil
	return t.chargeWrites()
}

// DropSpan says that once the transaction commits, nothing will refer to a span or write to it
// again. Its rows and sequences are discarded when the history of tables has passed that commit.
func (t *Txn) DropSpan(start, end []byte) {
	t.dropped = append(t.dropped, mvcc.Span{Start: start, End: end})
}

// Savepoint is a moment that a transaction can go back to, any number of times, until it goes back further.
type Savepoint struct {
	work
	// These are the lengths of the transaction's lists.
	writes, keyWrites, guards, locks int
}

// Savepoint marks the present. It copies nothing.
func (t *Txn) Savepoint() Savepoint {
	return Savepoint{t.work.freeze(), t.writes.Len(), t.keys.writes.Len(), t.keys.guards.Len(), t.locks.Len()}
}

func (w *work) freeze() work {
	frozen := *w
	frozen.dropped = slices.Clip(w.dropped)
	frozen.messages = slices.Clip(w.messages)
	return frozen
}

// RollbackTo undoes the writes made since a savepoint, and releases the locks taken since.
func (t *Txn) RollbackTo(s Savepoint) {
	t.work = s.work.freeze()
	t.writes.Truncate(s.writes)
	t.keys.writes.Truncate(s.keyWrites)
	t.keys.guards.Truncate(s.guards)
	t.frozen = nil
	if t.locks.Len() > s.locks {
		t.locks.ReleaseAfter(s.locks)
	}
}

// Rollback ends the transaction, if it has not ended yet.
func (t *Txn) Rollback() {
	if t.locks != nil {
		t.locks.Close()
	}
	t.forgetNewest()
	if t.view != nil {
		t.view.Release()
	}
	for _, view := range t.held {
		view.Release()
	}
	t.view = nil
	t.frozen = nil
	t.held = nil
	t.work = work{}
	t.locks = nil
	t.file.Close()
	t.writes.Close()
	t.keys.writes.Close()
	t.keys.guards.Close()
	t.reads = readSet{}
	t.keyReads = readSet{}
	t.writeMemory.Free()
	t.otherMemory.Free()
	if t.ownsMemory {
		t.client.Memory.Close()
	}
	t.ended = true
}
