package lockmgr

import (
	"context"
	"slices"
	"sync"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/group"
)

// setState says where a set's locks are.
//
//	        first request            the leader changes
//	empty <---------------> active <--------------------> reacquiring
//	        all released             the next one grants them
//
// Each of these three can become lost, and any state can become closed.
type setState uint8

const (
	// empty: the set holds no lock, and no table knows it.
	empty setState = iota
	// active: the set is an owner in a server's table. It may hold no lock yet.
	active
	// reacquiring: the server that granted its locks has gone, and the next has yet to grant them again.
	reacquiring
	// lost: its locks were released without its consent, or may have been. There is no way back, not
	// even through a savepoint from before those locks. A lock may protect any key, or something
	// outside the database, so no later check can make up for it.
	lost
	// closed: its transaction has ended.
	closed
)

var nextStates = [...][]setState{
	empty:       {active, lost, closed},
	active:      {empty, reacquiring, lost, closed},
	reacquiring: {empty, active, lost, closed},
	lost:        {closed},
	closed:      {},
}

func (s setState) String() string {
	return [...]string{"empty", "active", "reacquiring", "lost", "closed"}[s]
}

// Set is one transaction's own record of its locks. Its methods are for that transaction alone, but
// the client also works on it in the background, to reacquire its locks and to detect their loss.
// Len, Bytes, Check, Confirm and the methods about unconfirmed reads take a nil Set as an empty one.
type Set struct {
	client *Client
	// session is nil for a transaction outside any session. sessionID is then an id of the set's own.
	session   *Session
	sessionID command.TxnID

	// These summarize what held has in memory, and only the transaction uses them: the modes of each key, the number of
	// row locks in each table and family (see escalate), and the memory of all.
	modes        map[string]modeSet
	rowCounts    map[string]*int
	familyCounts map[uint32]int
	bytes        int
	// spare is the memory of the last request, for the next.
	spare []Lock

	// mu guards the rest, and is never held across a wait. Only the transaction changes held,
	// firstGrant and unconfirmed, so it may read those without mu.
	mu    sync.Mutex
	state setState
	// held is in the order of granting, which the table's own list repeats.
	held heldLocks
	// owner is set in state active. A lost set keeps it only for session-level locks: see loseLocked.
	owner registration
	// firstGrant has the epoch that all later grants must have too. Its index is 0 until there is one.
	firstGrant grant
	// unconfirmed is the transaction's last read without a quorum round, until Confirm.
	unconfirmed group.UnconfirmedRead
	// commit is set while an attempt to commit is under way.
	commit *outcome
	// sessionLevel is set by KeepForSession.
	sessionLevel bool
}

// registration is a set's identity in the table of one term.
type registration struct {
	server endpoint
	term   uint64
	id     command.TxnID
}

// NewSet returns an empty set, which must be closed. The session may be nil.
func (c *Client) NewSet(session *Session) *Set {
	s := &Set{client: c, session: session, modes: map[string]modeSet{}, held: heldLocks{inMemory: make([]Lock, 0, 8)}}
	if session != nil {
		s.sessionID = session.id
	} else {
		s.sessionID = c.NewID()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sets[s] = struct{}{}
	return s
}

// Len is the number of locks held. ReleaseAfter can go back to it.
func (s *Set) Len() int {
	if s == nil {
		return 0
	}
	return s.held.len()
}

// Bytes is about how much memory the locks take.
func (s *Set) Bytes() int {
	if s == nil {
		return 0
	}
	return s.bytes
}

func (s *Set) everGranted() bool { return s != nil && s.firstGrant.index > 0 }

// enterLocked makes a transition. No other code sets the state.
func (s *Set) enterLocked(next setState) {
	if next != s.state && !slices.Contains(nextStates[s.state], next) {
		assert.Failf("a lock set goes from %v to %v", s.state, next)
	}
	s.state = next
	registered := s.owner.server != nil
	holds := s.held.len() > 0
	consistent := true
	switch next {
	case empty, closed:
		consistent = !registered && !holds
	case active:
		consistent = registered
	case reacquiring:
		consistent = !registered && holds
	case lost:
		consistent = !registered || s.sessionLevel
	}
	if !consistent {
		assert.Failf("a lock set is %v, with %d locks and the owner id %v", next, s.held.len(), s.owner.id)
	}
}

// registerLocked makes the set an owner in a table.
func (s *Set) registerLocked(owner registration) {
	s.owner = owner
	s.enterLocked(active)
}

// unregisterLocked forgets the set's place in a table, without telling the server. A grant that is
// still on its way from there will be ignored.
func (s *Set) unregisterLocked() {
	s.owner = registration{}
	switch {
	case s.state == lost || s.state == closed:
	case s.held.len() == 0:
		s.enterLocked(empty)
	default:
		s.enterLocked(reacquiring)
	}
}

// leaveTableLocked has the server release whatever it has for the set.
func (s *Set) leaveTableLocked() {
	if s.owner.server != nil {
		s.owner.server.release(claim{id: s.owner.id})
	}
	s.unregisterLocked()
}

func (s *Set) loseLocked() {
	switch {
	case s.state == closed:
	case s.sessionLevel:
		// Do not release them: the session may be about to send a commit that relies on them. It
		// releases them itself, as it ends.
		s.enterLocked(lost)
		s.session.lose()
	default:
		s.leaveTableLocked()
		s.enterLocked(lost)
	}
}

// Check returns ErrLocksLost if this member knows that the locks were lost, or that an unconfirmed
// read may be stale. After a read barrier, nil proves that neither was so when the barrier began.
func (s *Set) Check() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.checkLocked()
}

func (s *Set) checkLocked() error {
	if s.everGranted() && s.client.epochEnded(s.firstGrant) || s.unconfirmed.MayBeStale() {
		s.loseLocked()
	}
	if s.state == lost {
		return ErrLocksLost
	}
	return nil
}

// detectLoss is Check in the background. A member that is cut off also gives up session-level locks.
func (s *Set) detectLoss(cutOff bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.checkLocked() == nil && cutOff && s.sessionLevel {
		s.loseLocked()
	}
}

// Confirm proves that the locks have been held without a break until now, and that no unconfirmed
// read was stale. It takes a quorum round, unless there never was a lock.
func (s *Set) Confirm(ctx context.Context) error {
	if !s.everGranted() {
		return nil
	}
	if err := s.client.group.ReadBarrier(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.checkLocked()
	s.unconfirmed = group.UnconfirmedRead{}
	return err
}

// StartUnconfirmedRead lets the transaction's next read do without a quorum round, if the set holds
// locks from this very member and that believes that it still leads. It then returns the term, whose
// WaitCommitted takes the place of the read barrier. Otherwise it returns nil.
//
// That is safe because such a transaction ends in Commit or Confirm, and both fail if the read may
// have been stale.
func (s *Set) StartUnconfirmedRead() *group.LeaderTerm {
	if s.Len() == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	// Check first: the last read may be of an earlier term, and is forgotten once this one replaces it.
	if s.checkLocked() != nil {
		return nil
	}
	local, isLocal := s.owner.server.(localEndpoint)
	if !isLocal {
		return nil
	}
	read, ok := local.term.StartUnconfirmedRead()
	if !ok {
		return nil
	}
	s.unconfirmed = read
	return local.term
}

// HasUnconfirmedRead reports whether there has been such a read since the last Confirm.
func (s *Set) HasUnconfirmedRead() bool { return s != nil && s.unconfirmed != group.UnconfirmedRead{} }

// claimLocked returns the set's claim in the table of a term, in which the client has reacquired its locks.
func (s *Set) claimLocked(server endpoint, term uint64) (claim, error) {
	if err := s.checkLocked(); err != nil {
		return claim{}, err
	}
	switch {
	case term < s.client.reacquireBegun.Load():
		return claim{}, coreerr.ErrLeaderChanged
	case s.state == active && s.owner.term == term:
	case s.held.len() == 0:
		s.registerLocked(registration{server, term, s.client.NewID()})
	default:
		// They were left out when the client reacquired its locks, and now it is too late.
		s.loseLocked()
		return claim{}, ErrLocksLost
	}
	return claim{s.owner.id, s.held.len()}, nil
}

// ReleaseAfter releases all but the first locks, as a rollback to a savepoint does.
func (s *Set) ReleaseAfter(keep int) {
	s.unreserve(s.held.remembered(keep))
	s.truncate(keep)
}

// truncate shortens held, here and in the table.
func (s *Set) truncate(keep int) {
	s.mu.Lock()
	s.held.truncate(keep)
	if keep == 0 {
		s.leaveTableLocked()
	}
	owner := s.owner
	s.mu.Unlock()
	if owner.server != nil {
		owner.server.release(claim{owner.id, keep})
	}
}

// Close releases all locks.
func (s *Set) Close() {
	s.client.mu.Lock()
	delete(s.client.sets, s)
	s.client.mu.Unlock()

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sessionLevel {
		s.sessionLevel = false
		s.session.sets--
		s.client.sessionLevelSets.Add(-1)
	}
	s.held.clear()
	s.leaveTableLocked()
	s.enterLocked(closed)
}
