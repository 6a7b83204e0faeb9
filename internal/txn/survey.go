package txn

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/wire"
)

// maxSurveyedLocks bounds the answer of Locks.
const maxSurveyedLocks = 100_000

// LockState is a lock that a session holds or waits for.
type LockState struct {
	Session command.TxnID
	Key     []byte
	Mode    Mode
	// Blockers are the sessions that it waits for, and nil once it is granted.
	Blockers []command.TxnID
}

// OfRow reports whether it is a mode of row locks.
func (m Mode) OfRow() bool { return m < AccessShare }

// ID is how a LockState names the session.
func (s *Session) ID() command.TxnID { return s.id }

// Locks lists the cluster's locks, but for those that are held on rows.
func (m *Manager) Locks(ctx context.Context) (all []LockState, err error) {
	err = m.withLeader(ctx, func(l leader, _ uint64) (err error) {
		all, err = l.survey(ctx)
		return err
	})
	return all, explain(err)
}

func (l localLeader) survey(ctx context.Context) (all []LockState, err error) {
	if err := l.awaitOpen(ctx); err != nil {
		return nil, err
	}
	t := l.table
	t.mu.Lock()
	defer t.mu.Unlock()
	for party, w := range t.waits {
		state := LockState{party, []byte(w.lock.key), w.mode, []command.TxnID{}}
		for blocker := range w.blockers {
			if !slices.Contains(state.Blockers, blocker.party) && len(state.Blockers) < maxSurveyedLocks/len(t.waits) {
				state.Blockers = append(state.Blockers, blocker.party)
			}
		}
		all = append(all, state)
	}
	for _, o := range t.owners {
		for _, h := range o.held {
			if !h.mode.OfRow() && len(all) < maxSurveyedLocks {
				all = append(all, LockState{Session: o.party, Key: []byte(h.lock.key), Mode: h.mode})
			}
		}
	}
	return all, nil
}

func (l remoteLeader) survey(ctx context.Context) (all []LockState, err error) {
	r, err := l.call(ctx, methodSurvey, l.request())
	if err != nil {
		return nil, err
	}
	return all, json.Unmarshal(r.Rest(), &all)
}

func serveSurvey(ctx context.Context, l localLeader, _ *wire.Reader, w *wire.Writer) error {
	all, err := l.survey(ctx)
	if err == nil {
		*w, err = json.Marshal(all)
	}
	return err
}

// LockCounts describes a member's lock table, which is empty unless it leads.
type LockCounts struct{ Locked, Waiting int }

// LockCounts measures the lock table.
func (m *Manager) LockCounts() LockCounts {
	o := m.office.Load()
	if o == nil || o.reign.Context().Err() != nil {
		return LockCounts{}
	}
	o.table.mu.Lock()
	defer o.table.mu.Unlock()
	return LockCounts{len(o.table.locks), len(o.table.waits)}
}

// AnswerMembers sets how this member answers AskMembers.
func (m *Manager) AnswerMembers(answer func(request []byte) ([]byte, error)) { m.answer.Store(&answer) }

// AskMembers puts a question about sessions to all members, this one too, and returns the answers
// of those that can be reached.
func (m *Manager) AskMembers(ctx context.Context, request []byte) map[uint64][]byte {
	return m.replica.AskAll(ctx, methodSessions, request)
}

func (m *Manager) answerMember(_ context.Context, _ peer.Caller, request []byte) ([]byte, error) {
	if answer := m.answer.Load(); answer != nil {
		return (*answer)(request)
	}
	return nil, ErrUnavailable
}
