package lockmgr

import (
	"github.com/quoratedb/quorate/internal/assert"
)

// maxCheckedLocks keeps the check, which follows each change, from taking quadratic time in a bulk load.
const maxCheckedLocks = 256

// unlock ends a change to the table.
func (t *table) unlock() {
	defer t.mu.Unlock()
	if assert.Costly && !t.closed && len(t.locks) <= maxCheckedLocks {
		t.checkInvariantsLocked()
	}
}

func (t *table) checkInvariantsLocked() {
	type holding struct {
		owner *owner
		lock  *lock
	}
	listed := map[holding]modeSet{}
	for _, o := range t.owners {
		for _, h := range o.held {
			assert.That(t.locks[h.lock.key] == h.lock, "owner %v holds %q, which is not in the table", o.id, h.lock.key)
			listed[holding{o, h.lock}] |= h.mode.set()
		}
		assert.That(o.waiting == nil || o.committing == nil, "owner %v waits while it commits", o.id)
	}
	holdings := 0
	for _, l := range t.locks {
		assert.That(!l.unused(), "lock %q is in the table, and has neither holder nor waiter", l.key)
		for _, h := range l.holders {
			holdings++
			assert.That(listed[holding{h.owner, l}] == h.modes, "lock %q and its holder %v disagree on the modes", l.key, h.owner.id)
			for _, other := range l.holders {
				assert.That(h.owner.session == other.owner.session || h.modes.excludes()&other.modes == 0 || other.modes.excludes()&h.modes == 0,
					"owners %v and %v hold %q in modes that conflict", h.owner.id, other.owner.id, l.key)
			}
		}
		for _, w := range l.waiters {
			assert.That(w.owner.waiting == w && w.blocked(), "owner %v waits for %q without a reason", w.owner.id, l.key)
		}
	}
	assert.That(holdings == len(listed), "the locks list %d holders, and the owners %d", holdings, len(listed))
}
