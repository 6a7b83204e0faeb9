package txn

import (
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/lockmgr"
)

// Session begins one client's transactions, whose locks do not conflict with one another. It is not
// safe for concurrent use.
type Session struct {
	manager *Manager
	locks   *lockmgr.Session
	client  Client
}

// NewSession needs no closing, but its transactions do. If the session loses a session-level lock,
// onLoss is called once, on any goroutine. It must not block.
func (m *Manager) NewSession(client Client, onLoss func()) *Session {
	return &Session{manager: m, client: client, locks: m.locks.NewSession(onLoss)}
}

// ID is how a lockmgr.LockState names the session.
func (s *Session) ID() command.TxnID { return s.locks.ID() }

// Begin is the Manager's, for this session.
func (s *Session) Begin() *Txn {
	t := s.manager.begin(s.client)
	t.session = s.locks
	return t
}
