package txn

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/replica"
)

// lockSet is a transaction's own record of its locks. It is in one of these states:
//
//	empty     it holds none
//	entered   they stand in a leader's table
//	moving    that leader has gone, and the next has yet to grant them again: see retake.go
//	lost      they were freed, or may have been
//
// Invariant: a set that is lost stays so, even if a savepoint takes it back to before its locks. A
// lock may protect any key, or something outside the database, so no later check can make up for it.
type lockSet struct {
	manager *Manager
	party   command.TxnID
	// modes and rows follow held, and barrier is set if the last grant was a read barrier. Only the
	// transaction uses them.
	modes   map[string]modeSet
	rows    map[string]*int
	barrier bool

	// mu guards the rest, and is never held across a wait. Only the transaction changes held, first and
	// trusted, so it may read those without mu.
	mu   sync.Mutex
	held []Lock
	entry
	// first is the first grant, whose epoch all others must have. Its index is 0 until then.
	first grant
	// trusted is the last snapshot that was taken without a round to a quorum, until it is confirmed.
	trusted replica.TrustedRead
	// outcome is set from when a commit is sent until it is found void.
	outcome *outcome
	// lastingFor is the session that must be told of a loss, if the locks are lasting ones.
	lastingFor *Session
	lost       bool
}

// entry is a set's place in a leader's table. The zero entry is none.
type entry struct {
	leader leader
	term   uint64
	id     command.TxnID
}

func (m *Manager) newLockSet(session *Session) *lockSet {
	s := &lockSet{manager: m, modes: map[string]modeSet{}, held: make([]Lock, 0, 8)}
	if session != nil {
		s.party = session.id
	} else {
		s.party = m.newID()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lockSets[s] = struct{}{}
	return s
}

func (s *lockSet) count() int {
	if s == nil {
		return 0
	}
	return len(s.held)
}

func (s *lockSet) everGranted() bool { return s != nil && s.first.index > 0 }

// check returns ErrLocksLost if this member knows that the locks were freed, or that a snapshot which
// was taken on trust may be stale. After a barrier, nil proves that neither was so when that began.
func (s *lockSet) check() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checkLocked()
}

func (s *lockSet) checkLocked() error {
	if s.everGranted() && s.manager.epochEnded(s.first) || s.manager.replica.MayBeStale(s.trusted) {
		s.loseLocked()
	}
	if s.lost {
		return ErrLocksLost
	}
	return nil
}

func (s *lockSet) loseLocked() {
	s.lost = true
	if s.lastingFor == nil {
		s.leaveTableLocked()
		return
	}
	// The session may be about to send a commit that relies on them. It frees them itself, as it ends.
	s.lastingFor.lose()
}

// leaveTableLocked frees whatever the leader's table has for the set.
func (s *lockSet) leaveTableLocked() {
	if s.leader != nil {
		s.leader.release(claim{id: s.id})
	}
	s.entry = entry{}
}

// trustLeadership reports whether the next snapshot may do without a round to a quorum, because the
// locks are held from this very member and it believes that it leads.
func (s *lockSet) trustLeadership() bool {
	if s.count() == 0 {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// A trusted read of an earlier term must be judged before this one takes its place.
	if s.checkLocked() != nil {
		return false
	}
	read, ok := s.manager.replica.TrustRead(s.term)
	if ok {
		s.trusted = read
	}
	return ok
}

// confirm proves that the locks were held without a break until now, and that no snapshot was stale.
func (s *lockSet) confirm(ctx context.Context) error {
	if !s.everGranted() {
		return nil
	}
	if err := s.manager.replica.Barrier(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.checkLocked()
	s.trusted = replica.TrustedRead{}
	return err
}

// claimLocked returns the claim to the locks in the table of the given term, where withLockTable has
// put them.
func (s *lockSet) claimLocked(l leader, term uint64) (claim, error) {
	if err := s.checkLocked(); err != nil {
		return claim{}, err
	}
	switch {
	case term < s.manager.lockTerm.Load():
		return claim{}, coreerr.ErrLeaderChanged
	case s.term == term:
	case len(s.held) == 0:
		s.entry = entry{l, term, s.manager.newID()}
	default:
		// They were left out when this member took its locks again, and now it is too late.
		s.loseLocked()
		return claim{}, ErrLocksLost
	}
	return claim{s.id, len(s.held)}, nil
}

func (s *lockSet) acquire(ctx context.Context, request lockRequest) error {
	keep := len(s.held)
	var granted grant
	request.party = s.party
	err := s.manager.withLockTable(ctx, func(l leader, term uint64) (err error) {
		s.mu.Lock()
		request.claim, err = s.claimLocked(l, term)
		s.mu.Unlock()
		if err != nil {
			return err
		}
		granted, err = l.acquire(ctx, request)
		return s.takeAnswer(request, granted, err)
	})
	if err == nil {
		err = s.manager.replica.AwaitApplied(ctx, granted.index, 0)
	}
	if err == nil {
		err = s.check()
	}
	s.barrier = err == nil && granted.barrier
	if err != nil && (len(s.held) > keep || ctx.Err() != nil) {
		// A call that was given up on may have been granted all the same.
		s.release(keep)
	}
	return err
}

// takeAnswer records what the leader said to a request. coreerr.ErrLeaderChanged has it asked again.
func (s *lockSet) takeAnswer(request lockRequest, g grant, refusal error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.id != request.id:
		return coreerr.ErrLeaderChanged
	case errors.Is(refusal, errUnknownOwner) && len(s.held) == 0:
		s.leaveTableLocked()
		return coreerr.ErrLeaderChanged
	case errors.Is(refusal, errUnknownOwner), refusal == nil && s.everGranted() && g.epoch != s.first.epoch:
		s.loseLocked()
		return ErrLocksLost
	case refusal != nil:
		return refusal
	}
	if !s.everGranted() {
		s.first = g
	}
	if request.wait == firstFree {
		s.held = append(s.held, request.locks[min(g.passed, len(request.locks)-1)])
	} else {
		s.held = append(s.held, request.locks[:len(request.locks)-min(g.passed, 1)]...)
	}
	return nil
}

// shrink frees all but the first locks.
func (s *lockSet) shrink(keep int) {
	s.unreserve(s.held[keep:])
	s.release(keep)
}

func (s *lockSet) release(keep int) {
	s.mu.Lock()
	s.held = slices.Delete(s.held, keep, len(s.held))
	if keep == 0 {
		s.leaveTableLocked()
	}
	left := s.entry
	s.mu.Unlock()
	if left.leader != nil {
		left.leader.release(claim{left.id, keep})
	}
}

func (s *lockSet) close() {
	s.manager.mu.Lock()
	delete(s.manager.lockSets, s)
	s.manager.mu.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lastingFor != nil {
		s.lastingFor.lasting--
		s.lastingFor = nil
		s.manager.lastingSets.Add(-1)
	}
	s.held = nil
	s.leaveTableLocked()
}
