package lockmgr

import (
	"sync/atomic"

	"github.com/quoratedb/quorate/internal/command"
)

// AdvisoryPrefix starts the key of each lock that may be held at session level. No row's key has it.
const AdvisoryPrefix = "\xffadvisory"

// Session groups the lock sets of one SQL session. They do not conflict with one another, and
// deadlock detection takes them as one. It is not safe for concurrent use.
type Session struct {
	client *Client
	id     command.TxnID
	onLoss func()
	// sets counts those that hold session-level locks, which were all granted in epoch.
	sets  int
	epoch int64
	// lost is set, on any goroutine, once one of those locks is lost.
	lost atomic.Bool
}

// NewSession needs no closing. If the session loses a session-level lock, onLoss is called once, on
// any goroutine. It must not block.
func (c *Client) NewSession(onLoss func()) *Session {
	return &Session{client: c, id: c.NewID(), onLoss: onLoss}
}

// ID is how a LockState names the session.
func (s *Session) ID() command.TxnID { return s.id }

// KeepForSession makes the set's locks session-level ones: from now until Close, the session's
// transactions commit only if these are held without a break. The set must have been confirmed, and
// takes no more locks.
func (s *Set) KeepForSession() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state == lost {
		return ErrLocksLost
	}
	if s.session.sets > 0 && s.session.epoch != s.firstGrant.epoch {
		s.session.lose()
		return ErrSessionLocksLost
	}
	s.sessionLevel = true
	s.session.epoch = s.firstGrant.epoch
	s.session.sets++
	s.client.sessionLevelSets.Add(1)
	return nil
}

func (s *Session) lose() {
	if !s.lost.Swap(true) {
		s.onLoss()
	}
}

// Check returns ErrSessionLocksLost if this member knows that. The session may be nil.
func (s *Session) Check() error {
	if s == nil || s.sets == 0 {
		return nil
	}
	if s.lost.Load() || s.client.epoch.Load() != s.epoch {
		s.lose()
		return ErrSessionLocksLost
	}
	return nil
}

// CommitCondition returns the condition that the session-level locks put on a commit, or nil. The
// session may be nil.
func (s *Session) CommitCondition() *command.LockEpoch {
	if s == nil || s.sets == 0 {
		return nil
	}
	return &command.LockEpoch{Key: epochKey(s.id.Member), Value: s.epoch}
}
