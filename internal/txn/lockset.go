package txn

import (
	"context"
	"errors"
	"slices"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// escalationRows is how many rows of one table a transaction locks before it tries for the table.
// It tries again at each multiple, and never waits: two bulk loads would wait for each other.
const escalationRows = 16 << 10

// lockSet is a transaction's own record of its locks.
type lockSet struct {
	manager *Manager
	party   command.TxnID
	// modes and rows follow held. Only the transaction uses them.
	modes map[string]modeSet
	rows  map[string]*int

	// busy is a lock that may be held across a call. The manager takes it to move the set.
	busy chan struct{}
	held []Lock
	// The locks are held under id from leader, in term. That is 0 when they must be taken again.
	leader leader
	term   uint64
	id     command.TxnID
	// floor is the latest term that the set has been in, or was born after.
	floor uint64
	// granted is the last grant. The locks have been held without a break since validAt, unless
	// interrupted is set; then what they cover has to be checked from there.
	granted     grant
	validAt     mvcc.Revision
	interrupted bool
	// firstFence is the member's fence at the first grant.
	firstFence int64
	// trusted is set once a statement has taken this member's leadership on trust. The fence shows
	// that it was right to: until that moves, no later leader commits without having heard from us.
	trusted bool
	// lost is set if another transaction got one of them in between.
	lost bool
}

func (s *lockSet) enter() { s.busy <- struct{}{} }
func (s *lockSet) leave() { <-s.busy }

func (m *Manager) newLockSet(session *Session) *lockSet {
	s := &lockSet{manager: m, modes: map[string]modeSet{}, busy: make(chan struct{}, 1), held: make([]Lock, 0, 8)}
	if session != nil {
		s.party = session.id
	} else {
		s.party = m.newID()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lockSets[s], s.floor = struct{}{}, m.movedTo
	return s
}

func (s *lockSet) count() int {
	if s == nil {
		return 0
	}
	return len(s.held)
}

// trustLeadership reports whether the locks are held from this very member, which believes it leads.
func (s *lockSet) trustLeadership() bool {
	if s.count() == 0 {
		return false
	}
	r := s.manager.replica
	s.enter()
	defer s.leave()
	leadership := r.Leadership()
	trusts := leadership.Leader == r.ID() && leadership.Term == s.term && !s.interrupted
	s.trusted = s.trusted || trusts
	return trusts
}

// takeBarrier reports, once, whether the last grant was a barrier.
func (s *lockSet) takeBarrier() (was bool) {
	s.enter()
	defer s.leave()
	was, s.granted.barrier = s.granted.barrier, false
	return was
}

// Lock takes all the locks or none, with one round to the leader at most. Once it returns, Latest
// shows what their last holders committed. The keys belong to the transaction from now on.
func (t *Txn) Lock(ctx context.Context, wait Wait, locks ...Lock) error {
	if wait == Peek {
		t.forgetNewest()
		return nil
	}
	return t.lock(ctx, lockRequest{wait: wait, locks: locks})
}

func (t *Txn) lock(ctx context.Context, request lockRequest) error {
	s := t.ownLocks()
	needed, size := s.reserve(request.locks)
	if len(needed) == 0 {
		return nil
	}
	held, err := len(s.held), ErrTooLarge
	if t.hasRoomFor(size) {
		request.locks = needed
		err = s.acquire(ctx, request)
	}
	if err != nil {
		s.unreserve(needed)
		return explain(err)
	}
	if last := len(needed) - 1; len(s.held) == held+last {
		s.unreserve(needed[last:])
		needed, size = needed[:last], size-needed[last].size()
	}
	t.lockBytes += size
	t.forgetNewest()
	return t.escalate(ctx, needed)
}

func (t *Txn) ownLocks() *lockSet {
	if t.locks == nil {
		t.locks = t.manager.newLockSet(t.session)
	}
	return t.locks
}

// covers reports whether a lock is held already, or its whole table.
func (s *lockSet) covers(lock Lock) bool {
	return lock.Table != nil && len(s.rows) > 0 && s.modes[string(lock.Table)]&modes(Exclusive, AccessExclusive) != 0 ||
		s.modes[string(lock.Key)].covers(lock.Mode)
}

func (lock Lock) size() int { return len(lock.Key) + itemOverheadBytes }

// reserve enters the locks that are not held yet as if they were, and returns them with their size.
func (s *lockSet) reserve(locks []Lock) (needed []Lock, size int) {
	for _, lock := range locks {
		if !s.covers(lock) {
			s.modes[string(lock.Key)] |= lock.Mode.set()
			needed, size = append(needed, lock), size+lock.size()
		}
	}
	return needed, size
}

func (s *lockSet) unreserve(locks []Lock) {
	for _, lock := range locks {
		if left := s.modes[string(lock.Key)] &^ lock.Mode.set(); left == 0 {
			delete(s.modes, string(lock.Key))
		} else {
			s.modes[string(lock.Key)] = left
		}
	}
}

// countedFrom is the number of locks from which a transaction counts them by table.
const countedFrom = 64

func (t *Txn) escalate(ctx context.Context, taken []Lock) error {
	s := t.locks
	if len(s.held) < countedFrom {
		return nil
	}
	if s.rows == nil {
		s.rows = map[string]*int{}
	}
	for _, lock := range taken {
		if lock.Table == nil {
			continue
		}
		rows := s.rows[string(lock.Table)]
		if rows == nil {
			rows = new(int)
			s.rows[string(lock.Table)] = rows
		}
		// Rows that are only read, as for a foreign key, must not shut others out of their table.
		if lock.Mode < ForNoKeyUpdate {
			continue
		}
		if *rows++; *rows%escalationRows == 0 {
			if err := t.Lock(ctx, NoWait, Lock{Key: lock.Table, Mode: Exclusive}); err != nil && !errors.Is(err, ErrLockNotAvailable) {
				return err
			}
		}
	}
	return nil
}

func (s *lockSet) acquire(ctx context.Context, request lockRequest) error {
	keep := len(s.held)
	err := s.manager.withLeader(ctx, func(l leader, term uint64) error {
		c, err := s.moveTo(ctx, l, term)
		if err != nil {
			return err
		}
		request.claim, request.party = c, s.party
		g, err := l.acquire(ctx, request)
		s.enter()
		defer s.leave()
		switch {
		case s.id != c.id:
			return rpctypes.ErrGRPCLeaderChanged
		case err != nil && errors.Is(err, errLocksLost):
			s.abandon()
			return rpctypes.ErrGRPCLeaderChanged
		case err == nil:
			if len(s.held) == 0 {
				s.firstFence, s.granted, s.interrupted = g.fence, g, false
			}
			if request.wait == firstFree {
				s.held = append(s.held, request.locks[min(g.passed, len(request.locks)-1)])
			} else {
				s.held = append(s.held, request.locks[:len(request.locks)-min(g.passed, 1)]...)
			}
			s.note(g)
		}
		return err
	})
	if err == nil {
		err = s.catchUp(ctx, keep)
	}
	if err != nil && (len(s.held) > keep || ctx.Err() != nil) {
		// A call that was given up on may have been granted all the same.
		s.release(keep)
	}
	return err
}

func (s *lockSet) note(g grant) {
	s.interrupted = s.interrupted || g.fence != s.granted.fence
	if s.granted = g; !s.interrupted {
		s.validAt = g.revision
	}
}

// abandon gives up the set's place in the lock table, so that it is taken again under a new id.
func (s *lockSet) abandon() {
	if s.term != 0 {
		s.leader.release(claim{id: s.id})
	}
	s.term, s.interrupted = 0, true
}

// moveTo has the locks held from the leader of the given term, and returns the claim to them.
func (s *lockSet) moveTo(ctx context.Context, l leader, term uint64) (claim, error) {
	s.enter()
	defer s.leave()
	switch {
	case s.lost:
		return claim{}, ErrConflict
	case term < s.floor:
		return claim{}, rpctypes.ErrGRPCLeaderChanged
	case s.term == term:
		s.leader = l
		return claim{s.id, len(s.held)}, nil
	}
	s.leader, s.term, s.floor, s.id = l, term, term, s.manager.newID()
	if len(s.held) == 0 {
		return claim{id: s.id}, nil
	}
	g, err := l.acquire(ctx, lockRequest{claim: claim{id: s.id}, party: s.party, wait: NoWait, retakes: true, locks: s.held})
	if err == nil {
		s.note(g)
		return claim{s.id, len(s.held)}, nil
	}
	s.abandon()
	if s.lost = errors.Is(err, ErrLockNotAvailable); s.lost {
		return claim{}, ErrConflict
	} else if errors.Is(err, errLocksLost) {
		return claim{}, rpctypes.ErrGRPCLeaderChanged
	}
	return claim{}, err
}

// catchUp waits until this member has applied the last grant. If the given number of oldest locks
// were interrupted, it then checks that nobody wrote what they cover.
func (s *lockSet) catchUp(ctx context.Context, oldest int) error {
	s.enter()
	granted, interrupted, since, id := s.granted, s.interrupted, s.validAt, s.id
	s.leave()
	r := s.manager.replica
	if err := r.AwaitApplied(ctx, granted.index, 0); err != nil || !interrupted {
		return err
	}
	view, err := r.State().Store().View()
	if err != nil {
		return err
	}
	defer view.Release()
	changed, err := view.ChangedSince(mvcc.Tables, covered(s.held[:oldest]), since)
	if err != nil && !errors.Is(err, mvcc.ErrCompacted) {
		return err
	}

	s.enter()
	defer s.leave()
	if s.lost = s.lost || s.trusted || changed || err != nil; s.lost {
		s.abandon()
		return ErrConflict
	}
	// If the set has moved once more meanwhile, that break is yet to be checked.
	s.validAt, s.interrupted = granted.revision, s.id != id || s.term == 0
	return nil
}

// covered returns the keys that locks keep others from writing.
func covered(locks []Lock) []mvcc.Span {
	spans := make([]mvcc.Span, 0, len(locks))
	for _, lock := range locks {
		if lock.Mode.freezesRows() {
			return []mvcc.Span{{}} // Which keys are the table's is not known here.
		}
		if lock.Mode != AwaitDelete {
			spans = append(spans, mvcc.Point(lock.Key))
		}
	}
	return mvcc.Disjoint(spans)
}

// shrink frees all but the first locks.
func (s *lockSet) shrink(keep int) {
	s.unreserve(s.held[keep:])
	s.release(keep)
}

func (s *lockSet) release(keep int) {
	s.enter()
	defer s.leave()
	s.held = slices.Delete(s.held, keep, len(s.held))
	if keep == 0 {
		s.abandon()
		s.interrupted, s.lost, s.trusted = false, false, false
	} else if s.term != 0 {
		s.leader.release(claim{s.id, keep})
	}
}

func (s *lockSet) close() {
	s.manager.mu.Lock()
	delete(s.manager.lockSets, s)
	s.manager.mu.Unlock()
	s.release(0)
}
