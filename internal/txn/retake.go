package txn

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/replica"
)

// After an election, a member takes all its locks from the new leader in one batch, and then reports
// that it has. Until it reports, or its epoch has changed, that leader grants no other locks. No lock
// is taken again after the report, since someone else may have had it by then.

// maxRetakeBytes bounds the locks of one call, to about 50,000 rows. Millions take seconds to send and
// to enter, and the leader waits that long only for a member that it sees making progress.
const maxRetakeBytes = 4 << 20

// retakeRequest asks for locks that one transaction held in an earlier term.
type retakeRequest struct {
	// claim counts the locks that earlier calls have taken again.
	claim
	party command.TxnID
	// epoch is the one in which they were granted.
	epoch int64
	locks []Lock
}

// retake is one set's progress in taking its locks again.
type retake struct {
	set *lockSet
	// request is the latest, and complete is set if it has asked for the set's last lock.
	request  retakeRequest
	complete bool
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
		return coreerr.ErrLeaderChanged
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

// retakeBatch makes one call, unless the locks exceed maxRetakeBytes.
func retakeBatch(ctx context.Context, l leader, term uint64, sets []*lockSet) error {
	var pending []*retake
	for _, s := range sets {
		if request, needed := s.startRetake(); needed {
			pending = append(pending, &retake{set: s, request: request})
		}
	}
	for {
		granted, err := l.retake(ctx, nextRequests(pending))
		if err != nil {
			// They may have been granted all the same. The next attempt asks under other ids.
			for _, r := range pending {
				l.release(claim{id: r.request.id})
			}
			return err
		}
		for _, ok := range granted {
			r := pending[0]
			if ok && !r.complete {
				break // Only the last request of a call can be a part.
			}
			r.finish(l, term, ok)
			pending = pending[1:]
		}
		if len(pending) == 0 {
			return nil
		}
	}
}

// nextRequests returns one call's worth of requests, for the first of the pending sets.
func nextRequests(pending []*retake) (requests []retakeRequest) {
	room := maxRetakeBytes
	for _, r := range pending {
		room -= r.advance(room)
		requests = append(requests, r.request)
		if room <= 0 {
			break
		}
	}
	return requests
}

// advance moves the request on to the set's next locks, until they fill the room. It returns their size.
func (r *retake) advance(room int) (size int) {
	r.request.held += len(r.request.locks)
	r.set.mu.Lock()
	defer r.set.mu.Unlock()
	// The transaction may have freed locks meanwhile, but can take none until the retake is over.
	rest := r.set.held[min(r.request.held, len(r.set.held)):]
	count := 0
	for count < len(rest) && size < room {
		size += rest[count].size()
		count++
	}
	r.request.locks = slices.Clone(rest[:count])
	r.complete = count == len(rest)
	return size
}

// finish takes the leader's last answer, and frees what the set no longer wants.
func (r *retake) finish(l leader, term uint64, granted bool) {
	keep := r.set.finishRetake(l, term, r.request.id, granted)
	if keep == 0 || keep < r.request.held+len(r.request.locks) {
		l.release(claim{r.request.id, keep})
	}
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

// startRetake returns a request with no locks yet, if the set has any that are not in the table.
func (s *lockSet) startRetake() (request retakeRequest, needed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leader != nil || len(s.held) == 0 || s.checkLocked() != nil || s.manager.outcomes.decided(s.outcome) {
		return request, false
	}
	return retakeRequest{claim: claim{id: s.manager.newID()}, party: s.party, epoch: s.first.epoch}, true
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
	g, err := l.acquire(ctx, lockRequest{claim: r.claim, party: r.party, wait: NoWait, retakes: true, locks: r.locks})
	if replica.LeaderGone(err) {
		return false, err
	}
	return err == nil && g.epoch == r.epoch, nil
}
