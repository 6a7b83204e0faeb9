package txn

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/quoratedb/quorate/internal/mvcc"
)

// maxRecentChanges bounds what the leader reads to tell which rows a follower has an old view of.
const maxRecentChanges = 4096

// LocksAreRemote reports whether a lock costs a round trip.
func (t *Txn) LocksAreRemote() bool {
	return t.manager.replica.Leadership().Leader != t.manager.replica.ID()
}

// LockFirstFree takes the first of the locks that nobody else holds, in one round, and returns how many
// it passed. That is all of them if none was free. It also passes rows whose commit this member has
// yet to apply, since those were locked a moment ago.
func (t *Txn) LockFirstFree(ctx context.Context, locks []Lock) (passed int, err error) {
	s := t.ownLocks()
	if own := slices.IndexFunc(locks, s.covers); own >= 0 {
		locks = locks[:own]
	}
	if len(locks) == 0 {
		return 0, nil
	}
	if !t.hasRoomFor(locks[0].size()) {
		return 0, ErrTooLarge
	}
	keep := len(s.held)
	err = s.acquire(ctx, lockRequest{wait: firstFree, seen: t.manager.replica.Applied().Revision, locks: locks})
	if errors.Is(err, ErrLockNotAvailable) {
		return len(locks), nil
	} else if err != nil {
		return 0, explain(err)
	}
	taken, size := s.reserve(s.held[keep:])
	t.lockBytes += size
	t.forgetNewest()
	return slices.IndexFunc(locks, func(lock Lock) bool { return bytes.Equal(lock.Key, taken[0].Key) }), t.escalate(ctx, taken)
}

// writtenAfter returns the keys of the latest commits. It may miss some, which costs only a retry.
func (l localLeader) writtenAfter(seen mvcc.Revision) map[string]bool {
	view, err := l.replica.State().Store().View()
	if err != nil {
		return nil
	}
	defer view.Release()
	written, changes := map[string]bool{}, 0
	_ = view.EachChange(mvcc.Tables, seen+1, func(c *mvcc.Change) bool {
		written[string(c.Key)] = true
		changes++
		return changes < maxRecentChanges
	})
	return written
}
