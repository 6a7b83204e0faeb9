package txn

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
)

// errUnknownOwner tells a transaction that the table does not know it, because its connection broke.
var errUnknownOwner = coreerr.New(coreerr.NotFound, "the transaction's locks were freed")

// deadlockCheckDelay spares the many short waits the search for a cycle.
const deadlockCheckDelay = 50 * time.Millisecond

// lockTable holds the locks of one reign.
//
// Invariants: holders of one lock never conflict. An owner waits for one lock at a time, and takes
// all its locks over one connection. An owner that is committing loses no lock until that commit has
// been applied or is void.
type lockTable struct {
	mu     sync.Mutex
	locks  map[string]*lock
	owners map[command.TxnID]*owner
	// waits holds each party's waiter.
	waits map[command.TxnID]*waiter
	// fenced holds the parties that have commits under way which rely on their lasting locks.
	fenced map[command.TxnID]*fencedCommits
}

type lock struct {
	key     string
	holders []holder
	// waiters are served in order.
	waiters []*waiter
	first   [1]holder // room for the usual number
}

type holder struct {
	owner *owner
	modes modeSet
}

type owner struct {
	// The owners of one party do not conflict.
	id, party command.TxnID
	// held is in the order of taking, which the transaction's own list repeats.
	held    []heldLock
	waiting *waiter
	// committing is closed when the commit has ended.
	committing chan struct{}
	// refusal is what its commit was refused with, if it has kept its locks after that.
	refusal error
	// orphaned is set if its connection ended, or it let go, while it was committing.
	orphaned bool
	// connected is that of the call which made the owner, or nil if it came from this member.
	connected context.Context
}

type heldLock struct {
	lock *lock
	mode Mode
}

type waiter struct {
	owner *owner
	lock  *lock
	mode  Mode
	// jumps lets it pass other waiters, as it must if they are waiting for it.
	jumps bool
	done  chan error
}

func newLockTable() *lockTable {
	return &lockTable{
		locks: map[string]*lock{}, owners: map[command.TxnID]*owner{},
		waits: map[command.TxnID]*waiter{}, fenced: map[command.TxnID]*fencedCommits{},
	}
}

// claim is a transaction's view of its locks. What the table has beyond them was granted to a call
// that the transaction gave up on.
type claim struct {
	id   command.TxnID
	held int
}

// ownerLocked finds the owner of a claim, and makes the table agree with it.
func (t *lockTable) ownerLocked(c claim) (*owner, error) {
	o := t.owners[c.id]
	if o == nil || len(o.held) < c.held || o.committing != nil {
		return nil, errUnknownOwner
	}
	t.shrinkLocked(o, c.held)
	return o, nil
}

// acquire takes all the locks, in order, or none. It gives up when over is closed. For firstFree it
// takes only the first that is neither held nor stale, and returns its place.
func (t *lockTable) acquire(ctx, connected context.Context, over <-chan struct{}, r lockRequest, stale map[string]bool) (passed int, err error) {
	c := r.claim
	if r.wait != atOnce {
		t.mu.Lock()
	} else if !t.mu.TryLock() {
		return 0, ErrLockNotAvailable
	}
	defer t.mu.Unlock()
	// A call that was canceled may arrive after the release which followed it.
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	if connected != nil && connected.Err() != nil {
		return 0, errUnknownOwner
	}
	switch known := t.owners[c.id]; {
	case known == nil && c.held == 0:
		t.owners[c.id] = &owner{id: c.id, party: r.party, held: make([]heldLock, 0, 8), connected: connected}
	case known != nil && known.connected != connected:
		// Calls over two connections have no order. A member gives up on one, asks again over the next,
		// and is granted the lock. If the first call arrived now, its older claim would free that lock.
		return 0, errUnknownOwner
	}
	o, err := t.ownerLocked(c)
	if err != nil {
		return 0, err
	}
	if r.wait == firstFree {
		for i, wanted := range r.locks {
			if stale[string(wanted.Key)] {
				continue
			}
			if request := t.requestLocked(o, wanted); !request.blocked() {
				request.grant()
				return i, nil
			}
		}
		return 0, ErrLockNotAvailable
	}
	for i, wanted := range r.locks {
		request := t.requestLocked(o, wanted)
		switch {
		case !request.blocked(), r.retakes && wanted.Mode == AwaitDelete:
			request.grant()
			continue
		case r.lastIfFree && i == len(r.locks)-1:
			return 1, nil
		case r.wait != Block:
			err = ErrLockNotAvailable
		default:
			err = t.waitLocked(ctx, over, request)
		}
		if err != nil {
			// After a cancellation the transaction may have moved on already, and tidies up itself.
			if ctx.Err() == nil {
				t.shrinkLocked(o, c.held)
			}
			return 0, err
		}
	}
	return 0, nil
}

// requestLocked returns an owner's request for a lock, which it enters in the table if it is new.
func (t *lockTable) requestLocked(o *owner, wanted Lock) waiter {
	l := t.locks[string(wanted.Key)]
	if l == nil {
		l = &lock{key: string(wanted.Key)}
		l.holders = l.first[:0]
		t.locks[l.key] = l
	}
	return waiter{owner: o, lock: l, mode: wanted.Mode, jumps: slices.ContainsFunc(l.holders, func(h holder) bool { return h.owner.party == o.party })}
}

// waitLocked queues a request, and lets go of the table while it waits.
func (t *lockTable) waitLocked(ctx context.Context, over <-chan struct{}, request waiter) (err error) {
	w := &request
	w.done = make(chan error, 1)
	w.owner.waiting, w.lock.waiters = w, append(w.lock.waiters, w)
	t.waits[w.owner.party] = w
	t.mu.Unlock()
	check := time.AfterFunc(deadlockCheckDelay, func() { t.breakDeadlock(w) })
	select {
	case err = <-w.done:
	case <-ctx.Done():
	case <-over:
		err = errUnknownOwner
	}
	check.Stop()
	t.mu.Lock()
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if w.owner.waiting == w {
		t.endWaitLocked(w, err)
	}
	if err == nil && t.owners[w.owner.id] != w.owner {
		return errUnknownOwner
	}
	return err
}

func (t *lockTable) endWaitLocked(w *waiter, err error) {
	t.dequeueLocked(w, err)
	t.serveLocked(w.lock)
}

func (t *lockTable) dequeueLocked(w *waiter, err error) {
	if t.waits[w.owner.party] == w {
		delete(t.waits, w.owner.party)
	}
	w.lock.waiters = slices.DeleteFunc(w.lock.waiters, func(other *waiter) bool { return other == w })
	w.owner.waiting = nil
	w.done <- err
}

func (l *lock) holderIndex(o *owner) int {
	return slices.IndexFunc(l.holders, func(h holder) bool { return h.owner == o })
}

// blockers yields the owners that a request must wait for, and whether each only stands ahead of it
// in the queue.
func (w *waiter) blockers(yield func(o *owner, queued bool) bool) {
	for _, h := range w.lock.holders {
		if h.modes&conflicts[w.mode] != 0 && h.owner.party != w.owner.party && !yield(h.owner, false) {
			return
		}
	}
	for _, ahead := range w.lock.waiters {
		if ahead == w || w.jumps || ahead.mode.set()&conflicts[w.mode] != 0 && !yield(ahead.owner, true) {
			return
		}
	}
}

func (w *waiter) blocked() bool {
	for range w.blockers {
		return true
	}
	return false
}

func (w *waiter) grant() {
	l := w.lock
	if i := l.holderIndex(w.owner); i >= 0 {
		l.holders[i].modes |= w.mode.set()
	} else {
		l.holders = append(l.holders, holder{w.owner, w.mode.set()})
	}
	w.owner.held = append(w.owner.held, heldLock{l, w.mode})
}

// serveLocked grants a lock to the waiters who can have it, and forgets it if nobody has.
func (t *lockTable) serveLocked(l *lock) {
	for i := 0; i < len(l.waiters); {
		if w := l.waiters[i]; w.blocked() {
			i++
		} else {
			w.grant()
			t.dequeueLocked(w, nil)
		}
	}
	if len(l.holders) == 0 {
		delete(t.locks, l.key)
	}
}

// shrinkLocked ends an owner's wait, and frees all but its first locks.
func (t *lockTable) shrinkLocked(o *owner, keep int) {
	if o.waiting != nil {
		t.endWaitLocked(o.waiting, errUnknownOwner)
	}
	for len(o.held) > keep {
		h := o.held[len(o.held)-1]
		o.held = o.held[:len(o.held)-1]
		i := h.lock.holderIndex(o)
		if h.lock.holders[i].modes &^= h.mode.set(); h.lock.holders[i].modes == 0 {
			h.lock.holders = slices.Delete(h.lock.holders, i, i+1)
		}
		t.serveLocked(h.lock)
	}
}

// release frees what an owner holds beyond its claim. An owner that claims nothing is forgotten.
func (t *lockTable) release(ctx context.Context, c claim) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o := t.owners[c.id]
	switch {
	case o == nil:
	case c.held > 0:
		// A call that was given up on may arrive after the owner has taken more locks, and must not free those.
		if ctx.Err() == nil && o.committing == nil {
			t.shrinkLocked(o, c.held)
		}
	case o.committing != nil:
		o.orphaned = true
	case t.fenced[o.party] != nil:
		commits := t.fenced[o.party]
		commits.released = append(commits.released, o)
	default:
		t.forgetLocked(o)
	}
}

func (t *lockTable) forgetLocked(o *owner) {
	t.shrinkLocked(o, 0)
	delete(t.owners, o.id)
}

// serves reports whether any owner came over a connection.
func (t *lockTable) serves(connected context.Context) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, o := range t.owners {
		if o.connected == connected {
			return true
		}
	}
	return false
}

// releaseAll forgets the owners that came over a connection, each as soon as it is not committing.
func (t *lockTable) releaseAll(connected context.Context) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, o := range t.owners {
		if o.orphaned = o.orphaned || o.connected == connected; o.orphaned && o.committing == nil {
			t.forgetLocked(o)
		}
	}
}

// breakDeadlock fails a waiter that waits, through others, for itself. A cycle that exists only
// because of the order of some queue is broken by changing that order.
func (t *lockTable) breakDeadlock(w *waiter) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for w.owner.waiting == w {
		found, queued := t.findCycleLocked(w, w.owner.party, map[*waiter]bool{})
		switch {
		case !found:
			return
		case queued == nil:
			t.endWaitLocked(w, ErrDeadlock)
		default:
			queued.jumps = true
			t.serveLocked(queued.lock)
		}
	}
}

// findCycleLocked reports whether a waiter waits for a party, and names a waiter on that path who
// waits only for its turn, if there is one.
func (t *lockTable) findCycleLocked(w *waiter, target command.TxnID, seen map[*waiter]bool) (found bool, queued *waiter) {
	for blocker, inQueue := range w.blockers {
		found = blocker.party == target
		if next := t.waits[blocker.party]; !found && next != nil && !seen[next] {
			seen[next] = true
			found, queued = t.findCycleLocked(next, target, seen)
		}
		if found && inQueue {
			return true, w
		} else if found {
			return true, queued
		}
	}
	return false, nil
}
