package txn

import (
	"context"
	"slices"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/replica"
)

// After an election, a member takes all its locks from the new leader in one batch, and then reports
// that it has. Until it reports, or its epoch has changed, that leader grants no other locks. No lock
// is taken again after the report, since someone else may have had it by then.

// retakeRequest asks for the locks that one transaction held in an earlier term.
type retakeRequest struct {
	id, party command.TxnID
	// epoch is the one in which they were granted.
	epoch int64
	locks []Lock
}

// followLeaders takes all locks again from each new leader, those of idle transactions too.
func (m *Manager) followLeaders() {
	for {
		leadership := m.replica.Leadership()
		if leadership.Leader != 0 {
			// If this fails, the next transaction that needs the leader tries again.
			_ = m.withLockTable(context.Background(), func(leader, uint64) error { return nil })
		}
		select {
		case <-leadership.Changed:
		case <-m.replica.Done():
			return
		}
	}
}

// withLockTable is withLeader, once this member has taken its locks again from that leader.
func (m *Manager) withLockTable(ctx context.Context, attempt func(l leader, term uint64) error) error {
	return m.withLeader(ctx, func(l leader, term uint64) error {
		if m.retakenIn.Load() != term {
			if err := m.retakeAll(ctx, l, term); err != nil {
				return err
			}
		}
		return attempt(l, term)
	})
}

func (m *Manager) retakeAll(ctx context.Context, l leader, term uint64) error {
	select {
	case m.retaking <- struct{}{}:
		defer func() { <-m.retaking }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if m.retakenIn.Load() == term {
		return nil
	}
	if term < m.lockTerm.Load() {
		return rpctypes.ErrGRPCLeaderChanged
	}
	// Set before the sets are listed, so that one which is not in the list asks no earlier leader.
	m.lockTerm.Store(term)
	// The work is the whole member's, and must not end with the statement that happens to do it.
	ctx = context.WithoutCancel(ctx)

	var settled, committing []*lockSet
	for _, s := range m.allLockSets() {
		if s.leaveEarlierTerm(term) {
			committing = append(committing, s)
		} else {
			settled = append(settled, s)
		}
	}
	if err := retakeBatch(ctx, l, term, settled); err != nil {
		return err
	}
	// The last leader may have applied a commit, and given its locks to another transaction, before we
	// heard of it. Taking them again would make that one fail. The first entry of the new term settles
	// which commits have taken effect.
	if len(committing) > 0 {
		if err := m.replica.AwaitApplied(ctx, 0, term); err != nil {
			return err
		}
		if err := retakeBatch(ctx, l, term, committing); err != nil {
			return err
		}
	}
	if err := l.retaken(ctx); err != nil {
		return err
	}
	m.retakenIn.Store(term)
	return nil
}

func retakeBatch(ctx context.Context, l leader, term uint64, sets []*lockSet) error {
	var asking []*lockSet
	var requests []retakeRequest
	for _, s := range sets {
		if request, needed := s.startRetake(); needed {
			asking = append(asking, s)
			requests = append(requests, request)
		}
	}
	granted, err := l.retake(ctx, requests)
	for i, request := range requests {
		if err != nil {
			// They may have been granted all the same. The next attempt asks under another id.
			l.release(claim{id: request.id})
			continue
		}
		keep := asking[i].finishRetake(l, term, request.id, granted[i])
		if keep < len(request.locks) {
			l.release(claim{request.id, keep})
		}
	}
	return err
}

// leaveEarlierTerm takes the set out of an earlier leader's table, so that a grant which is still on
// its way from there is ignored. It reports whether the set's commit is under way.
func (s *lockSet) leaveEarlierTerm(term uint64) (committing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.term < term {
		s.entry = entry{}
	}
	return s.outcome != nil
}

// startRetake returns the request for the set's locks, if it has any that are not in the table.
func (s *lockSet) startRetake() (request retakeRequest, needed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leader != nil || len(s.held) == 0 || s.checkLocked() != nil || s.manager.outcomes.decided(s.outcome) {
		return request, false
	}
	return retakeRequest{s.manager.newID(), s.party, s.first.epoch, slices.Clone(s.held)}, true
}

// finishRetake takes the leader's answer, and returns how many of the locks are still wanted. The
// transaction may have freed some meanwhile.
func (s *lockSet) finishRetake(l leader, term uint64, id command.TxnID, granted bool) (keep int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !granted {
		s.loseLocked()
	}
	if s.lost || len(s.held) == 0 {
		return 0
	}
	s.entry = entry{l, term, id}
	return len(s.held)
}

// retakeOne reports whether a leader has granted a transaction's locks in their own epoch.
func retakeOne(ctx context.Context, l leader, r retakeRequest) (granted bool, err error) {
	g, err := l.acquire(ctx, lockRequest{claim: claim{id: r.id}, party: r.party, wait: NoWait, retakes: true, locks: r.locks})
	if replica.LeaderGone(err) {
		return false, err
	}
	return err == nil && g.epoch == r.epoch, nil
}
