package lockmgr

import (
	"context"
	"slices"
	"sync"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/memory"
)

// table holds the locks of one term of leadership.
//
// It has no timer and no goroutine, and no method waits for a lock. A request that must wait gets a
// waiter back, and the server sleeps on that. So the scripts in testdata can run it step by step.
//
// Invariants:
//
//   - The holders of one lock never conflict, and no waiter could be granted its lock.
//   - An owner waits for one lock at a time, and takes all its locks over one connection.
//   - An owner that is committing loses no lock until that commit is applied, refused or superseded.
type table struct {
	mu     sync.Mutex
	locks  map[string]*lock
	owners map[command.TxnID]*owner
	// waits holds the waiter of each session that has one.
	waits map[command.TxnID]*waiter
	// sessionCommits holds, by session, the commits under way that rely on session-level locks.
	sessionCommits map[command.TxnID]*sessionCommits

	// bulkOwners are those that have bulk locks, which take memory and scratch until the table is closed.
	bulkOwners []*owner
	memory     *memory.Account
	scratch    *disk.Scratch
	closed     bool
}

// owner is a Set, as the table knows it.
type owner struct {
	// The owners of one session do not conflict.
	id, session command.TxnID
	table       *table
	// Its locks are in held or in bulk. count is their number, as in the transaction's own list.
	count   int
	held    []heldLock
	bulk    *bulkLocks
	waiting *waiter
	// committing is set while its commit is under way, and closed when that ends.
	committing chan struct{}
	// refusal is what its commit was refused with, if it has kept its locks after that.
	refusal error
	// orphaned is set if it is to be forgotten as soon as its commit ends.
	orphaned bool
	// connection is that of the call which made the owner, or nil if it came from this member.
	connection context.Context
}

type heldLock struct {
	lock *lock
	mode Mode
	// place is how many locks the owner had before it.
	place int
}

func newTable(account *memory.Account, scratch *disk.Scratch) *table {
	return &table{
		memory: account, scratch: scratch,
		locks: map[string]*lock{}, owners: map[command.TxnID]*owner{},
		waits: map[command.TxnID]*waiter{}, sessionCommits: map[command.TxnID]*sessionCommits{},
	}
}

// ownerLocked finds the owner of a claim, and makes the table agree with it.
func (t *table) ownerLocked(c claim) (*owner, error) {
	o := t.owners[c.id]
	if o == nil || o.count < c.held || o.committing != nil {
		return nil, errUnknownOwner
	}
	t.truncateLocked(o, c.held)
	return o, nil
}

// acquisition is a request that the table is working on. It takes all its locks, in order, or none.
// With firstFree it takes only the first that is neither held nor stale.
type acquisition struct {
	lockRequest
	// connection is nil for a request from this member.
	connection context.Context
	// stale holds keys that firstFree must skip.
	stale map[string]bool

	owner *owner
	// next is the index of the next lock to take, and skipped is as in a grant.
	next, skipped int
}

// begin takes as many of the locks as it can. If it returns a waiter, the caller waits for that to be
// done, or for a reason to give up, and then calls resume.
func (t *table) begin(ctx context.Context, a *acquisition) (w *waiter, err error) {
	if a.wait != inline {
		t.mu.Lock()
	} else if !t.mu.TryLock() {
		return nil, ErrLockNotAvailable
	}
	defer t.unlock()
	// A call that was canceled may arrive after the release which followed it.
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if a.connection != nil && a.connection.Err() != nil {
		return nil, errUnknownOwner
	}
	switch known := t.owners[a.id]; {
	case known == nil && a.held == 0:
		t.owners[a.id] = &owner{id: a.id, session: a.session, table: t, held: make([]heldLock, 0, 8), connection: a.connection}
	case known != nil && known.connection != a.connection:
		// Calls over two connections have no order, so this could happen:
		//
		//  1. A client sends a request, and gives up on its connection.
		//  2. It asks again over the next connection, and is granted the lock.
		//  3. The first request arrives. Its claim is older, and would release that lock.
		return nil, errUnknownOwner
	}
	if a.owner, err = t.ownerLocked(a.claim); err != nil {
		return nil, err
	}
	if a.wait == firstFree {
		return nil, t.takeFirstFreeLocked(a)
	}
	return t.advanceLocked(ctx, a)
}

// resume goes on after a wait. The result is what the waiter received, or the reason to give up.
func (t *table) resume(ctx context.Context, a *acquisition, w *waiter, result error) (*waiter, error) {
	t.mu.Lock()
	defer t.unlock()
	if ctx.Err() != nil {
		result = context.Cause(ctx)
	}
	if a.owner.waiting == w {
		t.endWaitLocked(w, result)
	}
	// The transaction may have given up on this request without our knowing, and ended or begun to commit.
	if result == nil && (t.owners[a.id] != a.owner || a.owner.committing != nil) {
		result = errUnknownOwner
	}
	if result != nil {
		t.undoLocked(ctx, a)
		return nil, result
	}
	return t.advanceLocked(ctx, a)
}

func (t *table) advanceLocked(ctx context.Context, a *acquisition) (*waiter, error) {
	for a.next < len(a.locks) {
		wanted := a.locks[a.next]
		a.next++
		if t.takeFreeInBulkLocked(a.owner, wanted) {
			continue
		}
		request := t.requestLocked(a.owner, wanted)
		switch {
		// A holder of AwaitDelete has done its waiting, and ForDelete may have been granted since.
		case !request.blocked(), a.reacquires && wanted.Mode == AwaitDelete:
			request.grant()
		case a.lastIfFree && a.next == len(a.locks):
			a.skipped = 1
		case a.wait == Wait:
			return t.enqueueLocked(request), nil
		default:
			t.undoLocked(ctx, a)
			return nil, ErrLockNotAvailable
		}
	}
	return nil, nil
}

// undoLocked releases what a failed acquisition has taken. If it was canceled, the transaction does
// that itself: it may have moved on already, and taken other locks.
func (t *table) undoLocked(ctx context.Context, a *acquisition) {
	if ctx.Err() == nil && a.owner.committing == nil {
		t.truncateLocked(a.owner, a.held)
	}
}

func (t *table) takeFirstFreeLocked(a *acquisition) error {
	for i, wanted := range a.locks {
		if a.stale[string(wanted.Key)] {
			continue
		}
		if request := t.requestLocked(a.owner, wanted); !request.blocked() {
			request.grant()
			a.skipped = i
			return nil
		}
	}
	return ErrLockNotAvailable
}

func (t *table) enqueueLocked(request waiter) *waiter {
	w := &request
	w.done = make(chan error, 1)
	w.owner.waiting = w
	t.enterLocked(w.lock)
	w.lock.waiters = append(w.lock.waiters, w)
	t.waits[w.owner.session] = w
	return w
}

// requestLocked returns an owner's request for a lock. A new lock is not in the table yet.
func (t *table) requestLocked(o *owner, wanted Lock) waiter {
	l := t.locks[string(wanted.Key)]
	if l == nil {
		l = &lock{key: string(wanted.Key)}
		l.holders = l.first[:0]
	}
	holdsIt := slices.ContainsFunc(l.holders, func(h holder) bool { return h.owner.session == o.session })
	if len(l.waiters) > 0 && o.bulk != nil {
		holdsIt = holdsIt || o.bulk.holds(wanted.Key, modes(AwaitDelete, ForDelete))
	}
	return waiter{owner: o, lock: l, mode: wanted.Mode, skipsQueue: holdsIt}
}

// enterLocked is called before a lock gets a holder or a waiter.
func (t *table) enterLocked(l *lock) {
	if l.unused() {
		t.locks[l.key] = l
	}
}

func (t *table) endWaitLocked(w *waiter, err error) {
	t.dequeueLocked(w, err)
	t.grantWaitersLocked(w.lock)
}

func (t *table) dequeueLocked(w *waiter, err error) {
	if t.waits[w.owner.session] == w {
		delete(t.waits, w.owner.session)
	}
	w.lock.waiters = slices.DeleteFunc(w.lock.waiters, func(other *waiter) bool { return other == w })
	w.owner.waiting = nil
	w.done <- err
}

// grantWaitersLocked grants a lock to the waiters that can have it, and drops it from the table if
// it has neither holders nor waiters.
func (t *table) grantWaitersLocked(l *lock) {
	for i := 0; i < len(l.waiters); {
		if w := l.waiters[i]; w.blocked() {
			i++
		} else {
			w.grant()
			t.dequeueLocked(w, nil)
		}
	}
	if l.unused() {
		delete(t.locks, l.key)
	}
}

// truncateLocked ends an owner's wait, and releases all but its first locks.
func (t *table) truncateLocked(o *owner, keep int) {
	if o.waiting != nil {
		t.endWaitLocked(o.waiting, errUnknownOwner)
	}
	for len(o.held) > 0 && o.held[len(o.held)-1].place >= keep {
		h := o.held[len(o.held)-1]
		o.held = o.held[:len(o.held)-1]
		i := h.lock.holderIndex(o)
		h.lock.holders[i].modes &^= h.mode.set()
		if h.lock.holders[i].modes == 0 {
			h.lock.holders = slices.Delete(h.lock.holders, i, i+1)
		}
		t.grantWaitersLocked(h.lock)
	}
	o.count = min(o.count, keep)
	t.truncateBulkLocked(o, o.count-len(o.held))
}

// release releases what an owner holds beyond its claim. An owner that claims nothing is forgotten.
func (t *table) release(ctx context.Context, c claim) {
	t.mu.Lock()
	defer t.unlock()
	o := t.owners[c.id]
	switch {
	case o == nil:
	case c.held > 0:
		// A call that was canceled may arrive after the owner has taken more locks, and must not release those.
		if ctx.Err() == nil && o.committing == nil {
			t.truncateLocked(o, c.held)
		}
	case o.committing != nil:
		o.orphaned = true
	case t.sessionCommits[o.session] != nil:
		commits := t.sessionCommits[o.session]
		commits.released = append(commits.released, o)
	default:
		t.forgetLocked(o)
	}
}

func (t *table) forgetLocked(o *owner) {
	t.truncateLocked(o, 0)
	delete(t.owners, o.id)
}

// hasOwnersFrom reports whether any owner came over a connection.
func (t *table) hasOwnersFrom(connection context.Context) bool {
	t.mu.Lock()
	defer t.unlock()
	for _, o := range t.owners {
		if o.connection == connection {
			return true
		}
	}
	return false
}

// releaseOwnersFrom forgets the owners that came over a connection, each as soon as it is not committing.
func (t *table) releaseOwnersFrom(connection context.Context) {
	t.mu.Lock()
	defer t.unlock()
	for _, o := range t.owners {
		o.orphaned = o.orphaned || o.connection == connection
		if o.orphaned && o.committing == nil {
			t.forgetLocked(o)
		}
	}
}
