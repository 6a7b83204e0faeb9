package txn

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/state"
)

// Commit ends the transaction and makes its writes durable, all in one revision. Once they are on
// their way to the log, canceling the context no longer stops it.
func (t *Txn) Commit(ctx context.Context) error {
	defer t.Rollback()
	if err := t.checkLocks(); err != nil {
		return err
	}
	changesNothing := t.writes.empty() && t.keys.guards.empty() && len(t.dropped) == 0 && len(t.messages) == 0 && t.users.changes == nil
	if changesNothing {
		return t.ConfirmLocks(ctx)
	}
	// A commit that passes through the lock table needs no other proof. This one will not, since a
	// savepoint has freed any locks that it had.
	if t.locks.count() == 0 {
		if err := t.ConfirmLocks(ctx); err != nil {
			return err
		}
	}
	c := &command.Commit{Dropped: t.dropped, Users: t.users.changes, Messages: t.messages, Fence: t.session.fence()}
	if len(t.reads) > 0 {
		c.Unchanged, c.Since = mvcc.Disjoint(t.reads), t.view.Revision()
	}
	if err := t.packKeys(c); err != nil {
		return err
	}
	err := t.pack(ctx, c)
	if err == nil && t.locks.count() > 0 {
		err = t.locks.commit(context.WithoutCancel(ctx), t.session, c)
	} else if err == nil {
		err = t.manager.commitUnlocked(context.WithoutCancel(ctx), c)
	}
	if err != nil && c.Pieces > 0 {
		// Should this be lost too, the pieces go when this member next starts, or is removed.
		t.manager.replica.Submit(context.Background(), command.Command{Op: &command.DropStage{ID: c.Stage}})
	}
	return explain(err)
}

// ConfirmLocks proves that the transaction has held its locks without a break until now, and that
// none of its snapshots was stale. It takes a round to a quorum, unless there never was a lock.
func (t *Txn) ConfirmLocks(ctx context.Context) error {
	err := t.locks.confirm(ctx)
	return cmp.Or(t.session.check(), explain(err))
}

// Confirm shows that all that the transaction has read was up to date, as its commit would.
func (t *Txn) Confirm(ctx context.Context) error {
	if t.locks == nil || t.locks.trusted == (replica.TrustedRead{}) {
		return nil
	}
	return t.ConfirmLocks(ctx)
}

// checkLocks returns what this member knows of any loss of the transaction's locks, or its session's.
func (t *Txn) checkLocks() error { return cmp.Or(t.session.check(), t.locks.check()) }

func (m *Manager) commitUnlocked(ctx context.Context, c *command.Commit) error {
	_, err := m.replica.Propose(ctx, command.Command{Op: c})
	if errors.Is(err, coreerr.ErrTimeout) || errors.Is(err, coreerr.ErrStopped) {
		return ErrUnknownOutcome
	}
	return err
}

// errVoid means that an attempt to commit did not take effect, and never will.
var errVoid = errors.New("the commit is void")

// commit sends a commit to the leader that has the set's locks, and to the next one if that is void.
func (s *lockSet) commit(ctx context.Context, session *Session, c *command.Commit) error {
	m := s.manager
	for {
		var held claim
		var term uint64
		var applied *outcome
		err := m.withLockTable(ctx, func(l leader, now uint64) (err error) {
			// Lasting locks that this member gave up were not taken again, though their epoch may stand.
			if err := session.check(); err != nil {
				return err
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			held, err = s.claimLocked(l, now)
			if err == nil {
				term, applied = now, m.outcomes.await(held.id)
				s.outcome = applied
			}
			return err
		})
		if err != nil {
			return err
		}
		attempt := *c
		attempt.ID = held.id
		err = m.attemptCommit(ctx, term, held.held, &attempt, applied)
		s.endAttempt(held.id, err)
		m.outcomes.forget(held.id)
		if !errors.Is(err, errVoid) {
			return err
		}
	}
}

// endAttempt keeps the set's locks only if its commit is to be sent again.
func (s *lockSet) endAttempt(id command.TxnID, result error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outcome = nil
	if errors.Is(result, errVoid) {
		return
	}
	if result == nil && s.id == id {
		s.entry = entry{} // The leader has freed them.
	}
	s.held = nil
}

// attemptCommit sends a commit to the leader of the term of its locks. If that does not report the
// outcome, it is read from this member's own log.
func (m *Manager) attemptCommit(ctx context.Context, term uint64, held int, c *command.Commit, applied *outcome) error {
	reported, freed := false, false
	err := m.withLeader(ctx, func(l leader, now uint64) error {
		if now != term {
			return m.replica.AwaitApplied(ctx, 0, term+1)
		}
		err := l.commit(ctx, held, c)
		if errors.Is(err, errUnknownOwner) {
			// Either the locks were freed before it came, or an earlier call has dealt with it. But if
			// this leader has been deposed, the barrier passes into the next term, which settles it too.
			freed = true
			return m.replica.Barrier(ctx)
		}
		reported = !replica.LeaderGone(err)
		return err
	})
	if reported {
		return err
	}
	m.outcomes.mu.Lock()
	defer m.outcomes.mu.Unlock()
	switch {
	case applied.seen && !replica.LeaderGone(applied.refusal):
		return applied.refusal
	case !applied.seen && (err != nil || applied.skipped):
		return ErrUnknownOutcome
	case freed:
		return ErrLocksLost
	}
	return errVoid
}

// outcomes watches the log for this member's commits.
type outcomes struct {
	mu      sync.Mutex
	awaited map[command.TxnID]*outcome
}

type outcome struct {
	seen    bool
	refusal error
	// skipped is set if a snapshot may have hidden it.
	skipped bool
}

func (o *outcomes) await(id command.TxnID) *outcome {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.awaited[id] = &outcome{}
	return o.awaited[id]
}

func (o *outcomes) forget(id command.TxnID) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.awaited, id)
}

// decided reports whether the log has shown that a commit, which may be nil, will not be sent again.
func (o *outcomes) decided(commit *outcome) bool {
	if commit == nil {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if commit.seen {
		return !replica.LeaderGone(commit.refusal)
	}
	return commit.skipped
}

func (o *outcomes) applied(commits []state.CommitOutcome) {
	if len(commits) == 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, commit := range commits {
		if awaited := o.awaited[commit.ID]; awaited != nil {
			awaited.seen, awaited.refusal = true, commit.Refusal
		}
	}
}

func (o *outcomes) skipped() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, awaited := range o.awaited {
		awaited.skipped = true
	}
}
