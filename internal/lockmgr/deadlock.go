package lockmgr

import (
	"github.com/quoratedb/quorate/internal/command"
)

// breakDeadlock fails a waiter that waits, through others, for itself. A cycle that exists only
// because of the order of some queue is broken by changing that order.
func (t *table) breakDeadlock(w *waiter) {
	t.mu.Lock()
	defer t.unlock()
	for w.owner.waiting == w {
		found, queued := t.findCycleLocked(w, w.owner.session, map[*waiter]bool{})
		switch {
		case !found:
			return
		case queued == nil:
			t.endWaitLocked(w, ErrDeadlock)
		default:
			queued.skipsQueue = true
			t.grantWaitersLocked(queued.lock)
		}
	}
}

// findCycleLocked reports whether a waiter waits for a session, and names a waiter on that path who
// waits only for its turn, if there is one.
func (t *table) findCycleLocked(w *waiter, target command.TxnID, seen map[*waiter]bool) (found bool, queued *waiter) {
	for blocker, inQueue := range w.blockers {
		found = blocker.session == target
		if next := t.waits[blocker.session]; !found && next != nil && !seen[next] {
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
