package lockmgr

import (
	"slices"
)

// lock is one locked key: who holds it, and who waits for it.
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
	l := w.lock
	if i := l.holderIndex(w.owner); i >= 0 {
		l.holders[i].modes |= w.mode.set()
	} else {
		l.holders = append(l.holders, holder{w.owner, w.mode.set()})
	}
	w.owner.held = append(w.owner.held, heldLock{l, w.mode})
}
