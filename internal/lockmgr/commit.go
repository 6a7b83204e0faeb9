package lockmgr

import (
	"context"
	"errors"
	"sync"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/state"
)

// Commit has the server that granted the set's locks propose a commit, and release them once that is
// applied. If the attempt is superseded by a change of leader, it tries again with the next one.
// It returns nil if the commit took effect, ErrCommitInDoubt if that cannot be learnt, and any other
// error only if it did not. The set must be closed afterwards.
func (s *Set) Commit(ctx context.Context, commit *command.Commit) error {
	for {
		attempt, err := s.beginAttempt(ctx)
		if err != nil {
			return err
		}
		err = s.client.sendCommit(ctx, attempt, *commit)
		s.endAttempt(attempt, err)
		if !errors.Is(err, errSuperseded) {
			return err
		}
	}
}

// commitAttempt is a commit in one term. The log names it by the id of its claim.
type commitAttempt struct {
	claim
	term    uint64
	outcome *outcome
}

func (s *Set) beginAttempt(ctx context.Context) (attempt commitAttempt, err error) {
	err = s.client.withReacquiredLocks(ctx, func(server endpoint, term uint64) error {
		// The epoch alone would not show the loss of session-level locks that this member gave up itself.
		if err := s.session.Check(); err != nil {
			return err
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		held, err := s.claimLocked(server, term)
		if err != nil {
			return err
		}
		s.commit = s.client.outcomes.await(held.id)
		attempt = commitAttempt{held, term, s.commit}
		return nil
	})
	return attempt, err
}

// endAttempt keeps the set's locks only if its commit is to be sent again.
func (s *Set) endAttempt(attempt commitAttempt, result error) {
	defer s.client.outcomes.forget(attempt.id)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commit = nil
	if errors.Is(result, errSuperseded) {
		return
	}
	s.held.clear()
	// The server releases the locks of a commit that took effect. Any others are left to Close.
	released := result == nil && s.owner.id == attempt.id
	if released || s.state == reacquiring {
		s.unregisterLocked()
	}
}

// sendCommit sends a commit to the server of its term. If that does not report the outcome, it is
// read from this member's own log.
func (c *Client) sendCommit(ctx context.Context, attempt commitAttempt, commit command.Commit) error {
	commit.ID = attempt.id
	reported, ownerUnknown := false, false
	err := c.withServer(ctx, func(server endpoint, term uint64) error {
		if term != attempt.term {
			// No entry of the commit's term can follow one of a later term.
			return c.group.WaitApplied(ctx, 0, attempt.term+1)
		}
		err := server.commit(ctx, attempt.held, &commit)
		if errors.Is(err, errUnknownOwner) {
			// Either the locks were released before the commit came, or an earlier call, whose reply was
			// lost, has committed it. After a read barrier this member's log shows which. If the server
			// has been deposed, the barrier reaches into the next term, so the log shows it then too.
			ownerUnknown = true
			return c.group.ReadBarrier(ctx)
		}
		reported = !group.LeaderGone(err)
		return err
	})
	if reported {
		return err
	}
	switch logged := c.outcomes.read(attempt.outcome); {
	case logged.applied && !group.LeaderGone(logged.refusal):
		return logged.refusal
	case !logged.applied && (err != nil || logged.maybeInSnapshot):
		return ErrCommitInDoubt
	case ownerUnknown:
		return ErrLocksLost
	}
	return errSuperseded
}

// outcomes watches the log for this member's commits.
type outcomes struct {
	mu      sync.Mutex
	awaited map[command.TxnID]*outcome
}

// outcome is what the log has shown of one attempt to commit.
type outcome struct {
	applied bool
	refusal error
	// maybeInSnapshot is set if this member has installed a snapshot, and so has not seen every entry.
	maybeInSnapshot bool
}

// final reports whether the commit will not be sent again.
func (o outcome) final() bool {
	if o.applied {
		return !group.LeaderGone(o.refusal)
	}
	return o.maybeInSnapshot
}

func (o *outcomes) await(id command.TxnID) *outcome {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.awaited[id] = &outcome{}
	return o.awaited[id]
}

func (o *outcomes) read(awaited *outcome) outcome {
	o.mu.Lock()
	defer o.mu.Unlock()
	return *awaited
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
			awaited.applied = true
			awaited.refusal = commit.Refusal
		}
	}
}

func (o *outcomes) restored() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, awaited := range o.awaited {
		awaited.maybeInSnapshot = true
	}
}
