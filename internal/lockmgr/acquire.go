package lockmgr

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/coreerr"
)

const (
	// escalationRows is how many rows of one table a transaction locks to change them before it tries for
	// the table. It tries again at each multiple, and never waits: two such transactions would wait for each other.
	escalationRows = 16 << 10
	// minPartitionRows is the least for which it tries for one partition of a table that has had that many.
	minPartitionRows = 16
	// countRowsFrom is the number of locks from which a set counts them by table. Most sets stay below it.
	countRowsFrom = 64
	// minLoadLocks is the size from which a request is taken for a batch of a load.
	minLoadLocks = 64
)

// Acquire takes all the locks or none, with one round trip to the leader at most. Once it returns,
// this member has applied what their last holders committed. The keys belong to the set from now on.
func (s *Set) Acquire(ctx context.Context, wait WaitPolicy, locks ...Lock) error {
	_, err := s.acquireNew(ctx, lockRequest{wait: wait, locks: locks})
	return err
}

// AcquireWithBarrier takes one lock, and a second if that is given and free. It reports whether the
// round trip has also served as a read barrier, which it does if this member and the leader are a quorum.
func (s *Set) AcquireWithBarrier(ctx context.Context, wait WaitPolicy, lock Lock, ifFree *Lock) (wasBarrier bool, err error) {
	request := lockRequest{wait: wait, barrier: true, locks: []Lock{lock}}
	if ifFree != nil && !s.covers(*ifFree) {
		request.locks = append(request.locks, *ifFree)
		request.lastIfFree = true
	}
	granted, err := s.acquireNew(ctx, request)
	return err == nil && granted.barrier, err
}

// AcquireFirstFree takes the first of the locks that nobody else holds, for SKIP LOCKED, and returns
// how many it skipped. That is all of them if none was free. It also skips rows that were written by
// a commit which this member has yet to apply, since those were locked a moment ago.
func (s *Set) AcquireFirstFree(ctx context.Context, locks []Lock) (skipped int, err error) {
	if own := slices.IndexFunc(locks, s.covers); own >= 0 {
		locks = locks[:own]
	}
	if len(locks) == 0 {
		return 0, nil
	}
	if err := s.spillOldLocks(); err != nil {
		return 0, err
	}
	before := s.held.len()
	granted, err := s.request(ctx, lockRequest{wait: firstFree, seen: s.client.group.Applied().Revision, locks: locks})
	if errors.Is(err, ErrLockNotAvailable) {
		return len(locks), nil
	}
	if err != nil {
		return 0, err
	}
	return min(granted.skipped, len(locks)-1), s.escalate(ctx, s.reserve(nil, s.held.remembered(before)))
}

// acquireNew asks for those of a request's locks that the set does not hold yet.
func (s *Set) acquireNew(ctx context.Context, request lockRequest) (grant, error) {
	if err := s.spillOldLocks(); err != nil {
		return grant{}, err
	}
	needed := s.reserve(s.spare[:0], request.locks)
	if len(needed) == 0 {
		return grant{}, nil
	}
	s.spare = nil // An escalation comes back here while the list is in use.
	defer func() {
		clear(needed)
		s.spare = needed
	}()
	before := s.held.len()
	request.locks = needed
	granted, err := s.request(ctx, request)
	taken := s.held.len() - before
	s.unreserve(needed[taken:])
	if err != nil {
		return grant{}, err
	}
	return granted, s.escalate(ctx, needed[:taken])
}

// request sends a request to the server, and adds what is granted to held. On an error it adds nothing.
func (s *Set) request(ctx context.Context, request lockRequest) (granted grant, err error) {
	before := s.held.len()
	request.session = s.sessionID
	err = s.client.withReacquiredLocks(ctx, func(server endpoint, term uint64) (err error) {
		s.mu.Lock()
		request.claim, err = s.claimLocked(server, term)
		s.mu.Unlock()
		if err != nil {
			return err
		}
		granted, err = server.acquire(ctx, request)
		return s.recordReply(request, granted, err)
	})
	if err == nil {
		err = s.client.group.WaitApplied(ctx, granted.index, 0)
	}
	if err == nil {
		err = s.Check()
	}
	// A call that was canceled may have been granted all the same.
	if err != nil && (s.held.len() > before || ctx.Err() != nil) {
		s.truncate(before)
	}
	return granted, err
}

// recordReply takes the server's reply. It returns coreerr.ErrLeaderChanged to have the request sent again.
func (s *Set) recordReply(request lockRequest, g grant, refusal error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.owner.id != request.id:
		return coreerr.ErrLeaderChanged
	case errors.Is(refusal, errUnknownOwner) && s.held.len() == 0:
		s.leaveTableLocked()
		return coreerr.ErrLeaderChanged
	case errors.Is(refusal, errUnknownOwner), refusal == nil && s.everGranted() && g.epoch != s.firstGrant.epoch:
		s.loseLocked()
		return ErrLocksLost
	case refusal != nil:
		return refusal
	}
	if !s.everGranted() {
		s.firstGrant = g
	}
	switch last := len(request.locks) - 1; {
	case request.wait == firstFree:
		s.held.add(request.locks[min(g.skipped, last)])
	case g.skipped > 0:
		s.held.add(request.locks[:last]...)
	default:
		s.held.add(request.locks...)
	}
	return nil
}

// covers reports whether the set holds a lock already, or the whole of its table.
func (s *Set) covers(lock Lock) bool {
	return s.coversTable(lock.Table) || s.modes[string(lock.Key)].covers(lock.Mode)
}

func (s *Set) coversTable(table []byte) bool {
	return table != nil && s.rowCounts != nil && s.modes[string(table)]&modes(Exclusive, AccessExclusive) != 0
}

// reserve enters in modes and bytes the locks that are not held yet, and appends them to needed. Doing that
// before they are granted removes the duplicates within one request too.
//
// A load claims its keys in batches, and asks for none of them again. So once those are bulk locks, which may
// be held twice, they are left out of modes.
func (s *Set) reserve(needed, locks []Lock) []Lock {
	isLoad := len(locks) >= minLoadLocks && s.held.len() >= bulkFrom
	for len(locks) > 0 {
		ofTable := locks[:countOfTable(locks)]
		locks = locks[len(ofTable):]
		if s.coversTable(ofTable[0].Table) {
			continue
		}
		for i, lock := range ofTable {
			lock.unlisted = isLoad && lock.ClaimsKey
			if !lock.unlisted {
				if s.modes[string(lock.Key)].covers(lock.Mode) {
					continue
				}
				s.modes[string(lock.Key)] |= lock.Mode.set()
			}
			s.bytes += lock.Bytes()
			needed = append(slices.Grow(needed, len(ofTable)-i), lock)
		}
	}
	return needed
}

// countOfTable counts the first locks that have the same Table.
func countOfTable(locks []Lock) int {
	count := 1
	for count < len(locks) && bytes.Equal(locks[count].Table, locks[0].Table) {
		count++
	}
	return count
}

func (s *Set) unreserve(locks []Lock) {
	for _, lock := range locks {
		s.bytes -= lock.Bytes()
		if lock.unlisted {
			continue
		}
		if left := s.modes[string(lock.Key)] &^ lock.Mode.set(); left == 0 {
			delete(s.modes, string(lock.Key))
		} else {
			s.modes[string(lock.Key)] = left
		}
	}
	if s.bytes < 0 {
		assert.Failf("a lock set counts %d bytes", s.bytes)
	}
}

// escalate counts newly taken row locks, and tries to lock a table whole once it has many of them.
func (s *Set) escalate(ctx context.Context, taken []Lock) error {
	if s.held.len() < countRowsFrom {
		return nil
	}
	if s.rowCounts == nil {
		s.rowCounts = map[string]*int{}
		s.familyCounts = map[uint32]int{}
	}
	for _, lock := range taken {
		// Rows that are only read, as for a foreign key, or inserted must not shut others out of their table.
		if lock.Table == nil || lock.Mode < ForNoKeyUpdate || lock.ClaimsKey {
			continue
		}
		rows := s.rowCounts[string(lock.Table)]
		if rows == nil {
			rows = new(int)
			s.rowCounts[string(lock.Table)] = rows
		}
		*rows++
		due := *rows%escalationRows == 0
		if lock.Family != 0 {
			// By now a table without partitions would be locked whole. So try for each partition that
			// gets more than a few rows, whenever their number has doubled.
			s.familyCounts[lock.Family]++
			due = due || s.familyCounts[lock.Family] >= escalationRows && *rows >= minPartitionRows && *rows&(*rows-1) == 0
		}
		if !due {
			continue
		}
		err := s.Acquire(ctx, NoWait, Lock{Key: lock.Table, Mode: Exclusive})
		if err != nil && !errors.Is(err, ErrLockNotAvailable) {
			return err
		}
	}
	return nil
}
