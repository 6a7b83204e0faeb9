package txn

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/command"
)

// ErrSessionLocksLost ends a session whose lasting locks another session has had, or may have.
var ErrSessionLocksLost = errors.New("terminating connection because its advisory locks were lost when its member was cut off from the cluster")

// AdvisoryPrefix starts the key of each lock that may be a lasting one. No row's key has it.
const AdvisoryPrefix = "\xffadvisory"

// Session is one client's transactions. Their locks do not conflict with one another, and the
// search for deadlocks takes them as one. It is not safe for concurrent use.
type Session struct {
	manager *Manager
	id      command.TxnID
	onLoss  func()
	// lasting counts the transactions that hold lasting locks, which were all granted in epoch.
	lasting int
	epoch   int64
	// lost is set, on any goroutine, once one of those locks is lost.
	lost atomic.Bool
}

// NewSession needs no closing, but its transactions do. If the session loses a lasting lock, onLoss
// is called once, on any goroutine. It must not wait.
func (m *Manager) NewSession(onLoss func()) *Session {
	return &Session{manager: m, id: m.newID(), onLoss: onLoss}
}

// Begin is the Manager's, for this session.
func (s *Session) Begin() *Txn {
	t := s.manager.Begin()
	t.session = s
	return t
}

// KeepLocks makes the locks of a session's transaction lasting ones. It must do nothing else until
// its Rollback, and the session's other transactions commit only while they are held without a break.
func (t *Txn) KeepLocks(ctx context.Context) error {
	// The client acts on such a lock at once, and no commit will tell it that a deposed leader granted it.
	if err := t.ConfirmLocks(ctx); err != nil {
		return err
	}
	s := t.locks
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lost {
		return ErrLocksLost
	}
	if t.session.lasting > 0 && t.session.epoch != s.first.epoch {
		t.session.lose()
		return ErrSessionLocksLost
	}
	s.lastingFor = t.session
	t.session.epoch = s.first.epoch
	t.session.lasting++
	t.manager.lastingSets.Add(1)
	return nil
}

func (s *Session) lose() {
	if !s.lost.Swap(true) {
		s.onLoss()
	}
}

// check returns ErrSessionLocksLost if this member knows that. The session may be nil.
func (s *Session) check() error {
	if s == nil || s.lasting == 0 {
		return nil
	}
	if s.lost.Load() || s.manager.epoch.Load() != s.epoch {
		s.lose()
		return ErrSessionLocksLost
	}
	return nil
}

// fence returns the condition that the session's lasting locks put on a commit, if any.
func (s *Session) fence() *command.Fence {
	if s == nil || s.lasting == 0 {
		return nil
	}
	return &command.Fence{Key: epochKey(s.id.Member), Value: s.epoch}
}

// watchLocks finds the transactions and sessions that have lost their locks, even while they are idle.
//
// A member that is cut off cannot learn of that. So while it has lasting locks it asks for a quorum
// four times in each election timeout, and gives them up once it has seen none for two and a half.
// That is longer than an election takes. And it is shorter than the three for which a leader keeps a
// silent member's advisory locks from others, so the holder is usually told first. Commits do not
// rely on this timing.
func (m *Manager) watchLocks() {
	interval := m.replica.ElectionTimeout() / 4
	patience := m.replica.ElectionTimeout() * 5 / 2
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		cutOff := false
		select {
		case <-m.replica.Done():
			return
		case <-m.epochChanged:
		case <-ticker.C:
			cutOff = m.lastingSets.Load() > 0 && !m.passesBarrier(interval) && time.Since(m.replica.QuorumSeenAt()) > patience
			if !cutOff {
				continue
			}
		}
		for _, s := range m.allLockSets() {
			s.mu.Lock()
			if s.checkLocked() == nil && cutOff && s.lastingFor != nil {
				s.loseLocked()
			}
			s.mu.Unlock()
		}
	}
}

func (m *Manager) passesBarrier(within time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), within)
	defer cancel()
	return m.replica.Barrier(ctx) == nil
}
