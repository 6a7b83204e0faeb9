package txn

import (
	"context"
	"errors"
	"sync"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/state"
)

// Commit ends the transaction and makes its writes durable, all in one revision. Once they are on
// their way to the log, canceling the context no longer stops it.
func (t *Txn) Commit(ctx context.Context) error {
	defer t.Rollback()
	if t.writes.empty() && t.keys.guards.empty() && len(t.dropped) == 0 && len(t.messages) == 0 && t.users.changes == nil {
		return t.Confirm(ctx)
	}
	c := &command.Commit{Dropped: t.dropped, Users: t.users.changes, Messages: t.messages}
	if t.session != nil {
		var err error
		if c.Fence, err = t.session.fence(); err != nil {
			return err
		}
	}
	if len(t.reads) > 0 {
		c.Unchanged, c.Since = mvcc.Disjoint(t.reads), t.view.Revision()
	}
	if err := t.packKeys(c); err != nil {
		return err
	}
	err := t.pack(ctx, c)
	if err == nil && t.locks.count() > 0 {
		err = t.locks.commit(context.WithoutCancel(ctx), c)
	} else if err == nil {
		err = t.manager.commitUnlocked(context.WithoutCancel(ctx), c)
	}
	if err != nil && c.Pieces > 0 {
		// Should this be lost too, the pieces go when this member next starts, or is removed.
		t.manager.replica.Submit(context.Background(), command.Command{Op: &command.DropStage{ID: c.Stage}})
	}
	return explain(err)
}

// Confirm shows that all that the transaction has read was up to date, as its commit would.
func (t *Txn) Confirm(ctx context.Context) error { return explain(t.locks.confirm(ctx)) }

func (m *Manager) commitUnlocked(ctx context.Context, c *command.Commit) error {
	_, err := m.replica.Propose(ctx, command.Command{Op: c})
	if errors.Is(err, rpctypes.ErrGRPCTimeout) || errors.Is(err, rpctypes.ErrGRPCStopped) {
		return ErrUnknownOutcome
	}
	return err
}

// errVoid means that an attempt to commit did not take effect, and never will.
var errVoid = errors.New("the commit is void")

// secure has the locks held from the present leader, with nothing missed in between.
func (s *lockSet) secure(ctx context.Context) (held claim, term uint64, err error) {
	if err := s.manager.withLeader(ctx, func(l leader, in uint64) (err error) {
		term = in
		held, err = s.moveTo(ctx, l, in)
		return err
	}); err != nil {
		return held, term, err
	}
	return held, term, s.catchUp(ctx, held.held)
}

// confirm does for a transaction that wrote nothing what its commit would have: it shows that any
// trust in this member's leadership was right.
func (s *lockSet) confirm(ctx context.Context) error {
	if s == nil || !s.trusted {
		return nil
	}
	if err := s.manager.replica.Barrier(ctx); err != nil {
		return err
	}
	_, _, err := s.secure(ctx)
	return err
}

func (s *lockSet) commit(ctx context.Context, c *command.Commit) error {
	for {
		held, term, err := s.secure(ctx)
		if err != nil {
			return err
		}
		attempt := *c
		attempt.ID = held.id
		ended, err := s.manager.attemptCommit(ctx, term, held.held, &attempt)
		s.enter()
		if s.id == held.id && ended {
			s.term, s.interrupted = 0, true
		}
		s.leave()
		if !errors.Is(err, errVoid) {
			return err
		}
	}
}

// attemptCommit sends a commit to the leader of the term of its locks, and returns whether that
// leader has freed them. If it does not report the outcome, that is read from this member's own log.
func (m *Manager) attemptCommit(ctx context.Context, term uint64, held int, c *command.Commit) (freed bool, err error) {
	reported := false
	applied := m.outcomes.await(c.ID)
	defer m.outcomes.forget(c.ID)
	err = m.withLeader(ctx, func(l leader, now uint64) error {
		if now != term {
			return m.replica.AwaitApplied(ctx, 0, term+1)
		}
		err := l.commit(ctx, held, c)
		if err != nil && errors.Is(err, errLocksLost) {
			// Either they were freed before it came, or an earlier call has dealt with it. But if
			// this leader has been deposed, the barrier passes into the next term, which settles it too.
			freed = true
			return m.replica.Barrier(ctx)
		}
		reported = !replica.LeaderGone(err)
		return err
	})
	if reported {
		return true, err
	}
	m.outcomes.mu.Lock()
	defer m.outcomes.mu.Unlock()
	switch {
	case applied.seen && !replica.LeaderGone(applied.refusal):
		return freed, applied.refusal
	case !applied.seen && (err != nil || applied.skipped):
		return freed, ErrUnknownOutcome
	}
	return freed, errVoid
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
