package txn

import (
	"cmp"
	"context"

	"github.com/quoratedb/quorate/internal/lockmgr"
)

// Lock takes all the locks or none, with one round trip to the leader at most. Once it returns,
// Latest shows what their last holders committed. The keys belong to the transaction from now on.
func (t *Txn) Lock(ctx context.Context, wait lockmgr.WaitPolicy, locks ...lockmgr.Lock) error {
	if wait == lockmgr.Peek {
		t.forgetNewest()
		return nil
	}
	return t.acquire(locks, func(s *lockmgr.Set) error { return s.Acquire(ctx, wait, locks...) })
}

// LockFirstFree takes the first of the locks that nobody else holds, and returns how many it skipped:
// see lockmgr.Set.AcquireFirstFree.
func (t *Txn) LockFirstFree(ctx context.Context, locks []lockmgr.Lock) (skipped int, err error) {
	err = t.acquire(locks[:min(len(locks), 1)], func(s *lockmgr.Set) (err error) {
		skipped, err = s.AcquireFirstFree(ctx, locks)
		return err
	})
	return skipped, err
}

// LockBeforeStatement takes a lock at ReadCommitted, and another if that is given and free.
// StartStatement must come next, and then needs no quorum round of its own. On the leader it makes an
// unconfirmed read. A follower has been confirmed by the grant, if it and the leader are a quorum.
func (t *Txn) LockBeforeStatement(ctx context.Context, wait lockmgr.WaitPolicy, lock lockmgr.Lock, ifFree *lockmgr.Lock) error {
	t.caughtUp = false
	return t.acquire([]lockmgr.Lock{lock}, func(s *lockmgr.Set) (err error) {
		t.caughtUp, err = s.AcquireWithBarrier(ctx, wait, lock, ifFree)
		return err
	})
}

// acquire runs a request on the lock set, if there is memory for the given locks.
func (t *Txn) acquire(locks []lockmgr.Lock, request func(*lockmgr.Set) error) error {
	size := 0
	for _, lock := range locks {
		size += lock.Bytes()
	}
	if err := t.chargeOthers(size); err != nil {
		return err
	}
	if t.locks == nil {
		t.locks = t.manager.locks.NewSet(t.session)
	}
	before := t.locks.Len()
	err := request(t.locks)
	if t.locks.Len() > before {
		t.forgetNewest()
	}
	return Explain(err)
}

// LocksAreRemote reports whether a lock costs a round trip.
func (t *Txn) LocksAreRemote() bool { return t.manager.locks.IsRemote() }

// LockSparesBarrier reports whether LockBeforeStatement could save a round trip.
func (t *Txn) LockSparesBarrier() bool {
	return t.LocksAreRemote() || t.locks.Len() == 0 && len(t.manager.group.State().Cluster().Members) > 1
}

// KeepLocks makes the locks of a session's transaction session-level ones. It must do nothing else
// until its Rollback, and the session's other transactions commit only while they are held without a break.
func (t *Txn) KeepLocks(ctx context.Context) error {
	// The client acts on such a lock at once, and no commit will tell it that a deposed leader granted it.
	if err := t.ConfirmLocks(ctx); err != nil {
		return err
	}
	return t.locks.KeepForSession()
}

// ConfirmLocks proves that the transaction has held its locks without a break until now, and that
// none of its snapshots was stale. It takes a quorum round, unless there never was a lock.
func (t *Txn) ConfirmLocks(ctx context.Context) error {
	err := t.locks.Confirm(ctx)
	return cmp.Or(t.session.Check(), Explain(err))
}

// Confirm proves that all that the transaction has read was up to date, as its commit would.
func (t *Txn) Confirm(ctx context.Context) error {
	if !t.locks.HasUnconfirmedRead() {
		return nil
	}
	return t.ConfirmLocks(ctx)
}

// checkLocks returns what this member knows of any loss of the transaction's locks, or its session's.
func (t *Txn) checkLocks() error { return cmp.Or(t.session.Check(), t.locks.Check()) }
