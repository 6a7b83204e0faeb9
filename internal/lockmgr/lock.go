package lockmgr

import (
	"slices"
)

// lock is one locked key: who holds it, other than in bulk, and who waits for it.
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

// waiter is an owner's request for one lock.
type waiter struct {
	owner *owner
	lock  *lock
	mode  Mode
	// skipsQueue lets it pass earlier waiters, as it must if they are waiting for it.
	skipsQueue bool
	// done receives the end of the wait: nil if the lock is granted.
	done chan error
}

func (l *lock) holderIndex(o *owner) int {
	return slices.IndexFunc(l.holders, func(h holder) bool { return h.owner == o })
}

// blockers yields the owners that a request must wait for, and whether each only stands ahead of it
// in the queue.
func (w *waiter) blockers(yield func(o *owner, queued bool) bool) {
	for _, h := range w.lock.holders {
		if h.modes&conflicts[w.mode] != 0 && h.owner.session != w.owner.session && !yield(h.owner, false) {
			return
		}
	}
	for _, o := range w.owner.table.bulkOwners {
		if o.session != w.owner.session && o.bulk.holds([]byte(w.lock.key), conflicts[w.mode]) && !yield(o, false) {
			return
		}
	}
	for _, ahead := range w.lock.waiters {
		if ahead == w || w.skipsQueue {
			return
		}
		if ahead.mode.set()&conflicts[w.mode] != 0 && !yield(ahead.owner, true) {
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
	l, o := w.lock, w.owner
	place := o.count
	o.count++
	if place >= bulkFrom && w.mode.OfRow() {
		o.table.grantInBulkLocked(o, []byte(l.key), w.mode)
		return
	}
	o.table.enterLocked(l)
	if i := l.holderIndex(o); i >= 0 {
		l.holders[i].modes |= w.mode.set()
	} else {
		l.holders = append(l.holders, holder{o, w.mode.set()})
	}
	o.held = append(o.held, heldLock{l, w.mode, place})
}

func (l *lock) unused() bool { return len(l.holders) == 0 && len(l.waiters) == 0 }
