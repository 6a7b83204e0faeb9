package lockmgr

import (
	"context"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/group"
)

// After an election, a client reacquires all its locks from the new server, and then reports that it
// has. The server grants no other locks until each member has reported, or has had its epoch raised.
// No lock is reacquired after the report, since someone else may have had it by then.

// maxReacquireBytes bounds the locks of one call, to about 50,000 rows. Millions take seconds to send and
// to enter, and the leader waits that long only for a member that it sees making progress.
const maxReacquireBytes = 16 << 20

// reacquireRequest asks for locks that one transaction held in an earlier term.
type reacquireRequest struct {
	// claim counts the locks that earlier calls have reacquired.
	claim
	session command.TxnID
	// epoch is the one in which they were granted.
	epoch int64
	locks []Lock
}

// reacquisition is one set's progress.
type reacquisition struct {
	set *Set
	// request is the latest, and complete is set if it has asked for the set's last lock.
	request  reacquireRequest
	complete bool
}

// followLeaders reacquires all locks from each new leader, those of idle transactions too.
func (c *Client) followLeaders() {
	for {
		leadership := c.group.Leadership()
		if leadership.Leader != 0 {
			// If this fails, the next transaction that needs the leader tries again.
			_ = c.withReacquiredLocks(context.Background(), func(endpoint, uint64) error { return nil })
		}
		select {
		case <-leadership.Changed:
		case <-c.node.Done():
			return
		}
	}
}

// withReacquiredLocks is withServer, once this member has reacquired its locks from that leader.
func (c *Client) withReacquiredLocks(ctx context.Context, attempt func(server endpoint, term uint64) error) error {
	return c.withServer(ctx, func(server endpoint, term uint64) error {
		if c.reacquireDone.Load() != term {
			if err := c.reacquireAll(ctx, server, term); err != nil {
				return err
			}
		}
		return attempt(server, term)
	})
}

func (c *Client) reacquireAll(ctx context.Context, server endpoint, term uint64) error {
	select {
	case c.reacquiring <- struct{}{}:
		defer func() { <-c.reacquiring }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if c.reacquireDone.Load() == term {
		return nil
	}
	if term < c.reacquireBegun.Load() {
		return coreerr.ErrLeaderChanged
	}
	// Store the term before listing the sets. A set that is made too late for the list then sees the
	// term, and does not go to an earlier server.
	c.reacquireBegun.Store(term)
	// The work is the whole member's, and must not end with the statement that happens to do it.
	ctx = context.WithoutCancel(ctx)

	var notCommitting, committing []*Set
	for _, s := range c.allSets() {
		if s.leaveEarlierTerm(term) {
			committing = append(committing, s)
		} else {
			notCommitting = append(notCommitting, s)
		}
	}
	if err := reacquireBatch(ctx, server, term, notCommitting); err != nil {
		return err
	}
	// A set whose commit is under way must wait for its outcome. Otherwise this could happen:
	//
	//  1. The last leader applies the commit, gives its locks to another transaction, and dies
	//     before we hear of the commit.
	//  2. We reacquire those locks, which we no longer need.
	//  3. The other transaction cannot reacquire them, and fails.
	//
	// Once we have applied an entry of the new term, we know every commit that has taken effect.
	if len(committing) > 0 {
		if err := c.group.WaitApplied(ctx, 0, term); err != nil {
			return err
		}
		if err := reacquireBatch(ctx, server, term, committing); err != nil {
			return err
		}
	}
	if err := server.finishReacquire(ctx); err != nil {
		return err
	}
	c.reacquireDone.Store(term)
	return nil
}

// reacquireBatch makes one call, unless the locks exceed maxReacquireBytes.
func reacquireBatch(ctx context.Context, server endpoint, term uint64, sets []*Set) error {
	var pending []*reacquisition
	for _, s := range sets {
		if request, needed := s.startReacquire(); needed {
			pending = append(pending, &reacquisition{set: s, request: request})
		}
	}
	for {
		granted, err := server.reacquire(ctx, nextRequests(pending))
		if err != nil {
			// They may have been granted all the same. The next attempt asks under other ids.
			for _, r := range pending {
				server.release(claim{id: r.request.id})
			}
			return err
		}
		for _, ok := range granted {
			r := pending[0]
			if ok && !r.complete {
				break // Only the last request of a call can be incomplete.
			}
			r.finish(server, term, ok)
			pending = pending[1:]
		}
		if len(pending) == 0 {
			return nil
		}
	}
}

// nextRequests returns one call's worth of requests, for the first of the pending sets.
func nextRequests(pending []*reacquisition) (requests []reacquireRequest) {
	room := maxReacquireBytes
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
func (r *reacquisition) advance(room int) (size int) {
	r.request.held += len(r.request.locks)
	r.set.mu.Lock()
	defer r.set.mu.Unlock()
	// The transaction may have released locks meanwhile, but can take none until all are reacquired.
	r.request.locks = nil
	for size < room {
		locks, err := r.set.held.read(r.request.held + len(r.request.locks))
		if err != nil {
			r.set.loseLocked()
		}
		if len(locks) == 0 {
			r.complete = true
			return size
		}
		for i := 0; i < len(locks) && size < room; i++ {
			size += locks[i].Bytes()
			r.request.locks = append(r.request.locks, locks[i])
		}
	}
	r.complete = r.request.held+len(r.request.locks) >= r.set.held.len()
	return size
}

// finish takes the leader's last answer, and releases what the set no longer wants.
func (r *reacquisition) finish(server endpoint, term uint64, granted bool) {
	keep := r.set.endReacquire(server, term, r.request.id, granted)
	if keep == 0 || keep < r.request.held+len(r.request.locks) {
		server.release(claim{r.request.id, keep})
	}
}

// leaveEarlierTerm takes the set out of an earlier leader's table, so that a grant which is still on
// its way from there is ignored. It reports whether the set's commit is under way.
func (s *Set) leaveEarlierTerm(term uint64) (committing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.owner.term < term {
		s.unregisterLocked()
	}
	return s.commit != nil
}

// startReacquire returns a request with no locks yet, if the set has any that are not in the table.
func (s *Set) startReacquire() (request reacquireRequest, needed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state != reacquiring || s.checkLocked() != nil || s.commit != nil && s.client.outcomes.read(s.commit).final() {
		return request, false
	}
	return reacquireRequest{claim: claim{id: s.client.NewID()}, session: s.sessionID, epoch: s.firstGrant.epoch}, true
}

// endReacquire takes the leader's answer, and returns how many of the locks are still wanted. The
// transaction may have released some meanwhile.
func (s *Set) endReacquire(server endpoint, term uint64, id command.TxnID, granted bool) (keep int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !granted {
		s.loseLocked()
	}
	if s.state != reacquiring {
		return 0
	}
	s.registerLocked(registration{server, term, id})
	return s.held.len()
}

// reacquireOne reports whether a leader has granted a transaction's locks in their own epoch.
func reacquireOne(ctx context.Context, server endpoint, r reacquireRequest) (granted bool, err error) {
	g, err := server.acquire(ctx, lockRequest{claim: r.claim, session: r.session, wait: NoWait, reacquires: true, locks: r.locks})
	if group.LeaderGone(err) {
		return false, err
	}
	return err == nil && g.epoch == r.epoch, nil
}
