package txn

import (
	"errors"
	"slices"

	"github.com/quoratedb/quorate/internal/command"
)

// ErrSessionLocksLost refuses the commits of a session that was cut off from the leader while it
// held lasting locks, until it has let go of them all. Another session may have had them meanwhile.
var ErrSessionLocksLost = errors.New("this session's advisory locks were lost while its member was cut off from the cluster")

// Session is one client's transactions. Their locks do not conflict with one another, and the
// search for deadlocks takes them as one. It is not safe for concurrent use.
type Session struct {
	manager *Manager
	id      command.TxnID
	lasting []*Txn
}

// NewSession needs no closing, but its transactions do.
func (m *Manager) NewSession() *Session { return &Session{manager: m, id: m.newID()} }

// Begin is the Manager's, for this session.
func (s *Session) Begin() *Txn {
	t := s.manager.Begin()
	t.session = s
	return t
}

// BeginLasting begins a transaction that only holds locks, for as long as the session likes. The
// session's other transactions commit only while those have been held without a break.
func (s *Session) BeginLasting() *Txn {
	t := s.Begin()
	t.lastingAt, s.lasting = len(s.lasting)+1, append(s.lasting, t)
	return t
}

func (s *Session) forget(t *Txn) {
	last := len(s.lasting) - 1
	s.lasting[last].lastingAt = t.lastingAt
	s.lasting[t.lastingAt-1] = s.lasting[last]
	s.lasting, t.lastingAt = slices.Delete(s.lasting, last, last+1), 0
}

// fence returns the condition that the session's lasting locks put on a commit, if any.
func (s *Session) fence() (*command.Fence, error) {
	var fence *command.Fence
	for _, t := range s.lasting {
		if t.locks.count() == 0 {
			continue
		}
		t.locks.enter()
		value, broken := t.locks.firstFence, t.locks.lost || t.locks.interrupted
		t.locks.leave()
		if broken || fence != nil && fence.Value != value {
			return nil, ErrSessionLocksLost
		}
		fence = &command.Fence{Key: fenceKey(s.id.Member), Value: value}
	}
	return fence, nil
}
