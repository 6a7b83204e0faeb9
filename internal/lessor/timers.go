package lessor

import (
	"container/heap"
	"context"
	"iter"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/state"
)

const (
	// leasesPerCommand bounds the leases that one command expires or checkpoints.
	leasesPerCommand = 1000

	// A lease longer than minCheckpointedTTL has its time left logged when it goes unrenewed for
	// minCheckpointInterval, or a sixtieth of its TTL if that is more. A new leader starts from there.
	minCheckpointedTTL    = 20 * time.Second
	minCheckpointInterval = 5 * time.Second
	checkpointsPerTTL     = 60

	// maxTimedTTL keeps the sums of times from overflowing. No leader lasts a century.
	maxTimedTTL = 100 * 365 * 24 * time.Hour
)

// timerSet knows when each lease runs out, during one term of leadership.
//
// Invariant: a lease that is found to have run out is never extended again.
type timerSet struct {
	term            *group.LeaderTerm
	electionTimeout time.Duration

	mu     sync.Mutex
	timers map[int64]*leaseTimer
	// queue is a heap by due. A renewal does not update due, to stay cheap. So due may be too early,
	// and is corrected when the timer reaches the top.
	queue timerQueue
}

type leaseTimer struct {
	command.LeaseRef
	ttl int64
	// started is when the lease last had `from` seconds left.
	started time.Time
	from    int64
	// checkpointedAt is the last checkpoint or renewal.
	checkpointedAt time.Time
	// While checkpoints > cleared, the state machine may hold a remaining time below the TTL. A
	// renewal must clear that, or the next leader would start from it.
	checkpoints, cleared int
	expired              bool

	due       time.Time
	heapIndex int
}

func seconds(n int64) time.Duration {
	return time.Duration(min(n, int64(maxTimedTTL/time.Second))) * time.Second
}

func (t *leaseTimer) expiry() time.Time { return t.started.Add(seconds(t.from)) }

// left returns the whole seconds that remain.
func (t *leaseTimer) left(now time.Time) int64 {
	elapsed := now.Sub(t.started)
	return min(max(t.from-int64((elapsed+time.Second-1)/time.Second), 0), t.ttl)
}

func (t *leaseTimer) nextDue() time.Time {
	checkpoint := t.checkpointedAt.Add(max(minCheckpointInterval, seconds(t.ttl)/checkpointsPerTTL))
	if seconds(t.ttl) > minCheckpointedTTL && checkpoint.Before(t.expiry()) {
		return checkpoint
	}
	return t.expiry()
}

func newTimerSet(term *group.LeaderTerm, electionTimeout time.Duration, leases iter.Seq2[int64, state.Lease]) *timerSet {
	s := &timerSet{term: term, electionTimeout: electionTimeout, timers: map[int64]*leaseTimer{}}
	// Add an election timeout, since holders could not renew while there was no leader.
	start := time.Now().Add(electionTimeout)
	for id, lease := range leases {
		s.add(id, lease, start)
	}
	return s
}

func (s *timerSet) add(id int64, lease state.Lease, start time.Time) {
	t := &leaseTimer{LeaseRef: command.LeaseRef{ID: id, Serial: lease.Serial}, ttl: lease.TTL, started: start, from: lease.TTL, checkpointedAt: start}
	if lease.Remaining > 0 {
		t.from = lease.Remaining
		t.checkpoints = 1
	}
	t.due = t.nextDue()
	s.timers[id] = t
	heap.Push(&s.queue, t)
}

// follow takes the grants and revocations of a batch.
func (s *timerSet) follow(changes []state.LeaseChange) {
	if len(changes) == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, change := range changes {
		if change.Granted {
			s.add(change.ID, change.Lease, time.Now())
		} else if t := s.timers[change.ID]; t != nil {
			delete(s.timers, change.ID)
			heap.Remove(&s.queue, t.heapIndex)
		}
	}
}

func (s *timerSet) extend(ids []int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	for _, id := range ids {
		if t := s.timers[id]; t != nil {
			t.extend(now)
		}
	}
}

func (t *leaseTimer) extend(now time.Time) {
	if !t.expired {
		t.started = now
		t.from = t.ttl
		t.checkpointedAt = now
	}
}

// renew extends leases and returns their TTLs. The next leader must agree with each answer. So
// before it returns, the log has cleared these leases' checkpoints, and revoked those that have expired.
func (s *timerSet) renew(ctx context.Context, ids []int64) ([]int64, error) {
	ttls := make([]int64, len(ids))
	var expired []command.LeaseRef
	var resets []command.LeaseCheckpoint
	clearing := map[*leaseTimer]int{}

	s.mu.Lock()
	now := time.Now()
	for i, id := range ids {
		switch t := s.timers[id]; {
		case t == nil:
		case t.expired:
			expired = append(expired, t.LeaseRef)
		default:
			t.extend(now)
			ttls[i] = t.ttl
			if t.checkpoints > t.cleared {
				resets = append(resets, command.LeaseCheckpoint{LeaseRef: t.LeaseRef})
				clearing[t] = t.checkpoints
			}
		}
	}
	proposals := s.submit(expired, resets)
	s.mu.Unlock()
	if err := awaitAll(ctx, proposals); err != nil || len(clearing) == 0 {
		return ttls, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	for t, checkpoints := range clearing {
		t.cleared = max(t.cleared, checkpoints)
	}
	return ttls, nil
}

// submit is called with the lock held, so that commands reach the log in the order of the changes
// to the timers.
func (s *timerSet) submit(expired []command.LeaseRef, checkpoints []command.LeaseCheckpoint) (proposals []*group.Proposal) {
	if len(expired) > 0 {
		proposals = append(proposals, s.term.Submit(&command.ExpireLeases{Leases: expired}))
	}
	if len(checkpoints) > 0 {
		proposals = append(proposals, s.term.Submit(&command.CheckpointLeases{Leases: checkpoints}))
	}
	return proposals
}

func awaitAll(ctx context.Context, proposals []*group.Proposal) error {
	for _, p := range proposals {
		if _, err := p.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *timerSet) timeToLive(id int64) (left, granted int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.timers[id]; t != nil {
		return t.left(time.Now()), t.ttl
	}
	return -1, 0
}

// processDue expires and checkpoints some of the leases that are due, and reports whether more may be.
func (s *timerSet) processDue() (more bool) {
	var expired []command.LeaseRef
	var checkpoints []command.LeaseCheckpoint
	s.mu.Lock()
	now := time.Now()
	for len(s.queue) > 0 && !s.queue[0].due.After(now) {
		if len(expired)+len(checkpoints) == leasesPerCommand {
			more = true
			break
		}
		t := s.queue[0]
		switch {
		case !t.expiry().After(now):
			// It stays queued until its revocation is applied, in case that has to be asked again.
			t.expired = true
			t.due = now.Add(s.electionTimeout)
			expired = append(expired, t.LeaseRef)
		case !t.nextDue().After(now):
			t.checkpointedAt = now
			t.checkpoints++
			checkpoints = append(checkpoints, command.LeaseCheckpoint{LeaseRef: t.LeaseRef, Remaining: min(t.left(now)+1, t.ttl)})
			t.due = t.nextDue()
		default:
			t.due = t.nextDue()
		}
		heap.Fix(&s.queue, 0)
	}
	proposals := s.submit(expired, checkpoints)
	s.mu.Unlock()
	return awaitAll(s.term.Context(), proposals) == nil && more
}

type timerQueue []*leaseTimer

func (q timerQueue) Len() int           { return len(q) }
func (q timerQueue) Less(i, j int) bool { return q[i].due.Before(q[j].due) }

func (q timerQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].heapIndex = i
	q[j].heapIndex = j
}

func (q *timerQueue) Push(t any) {
	t.(*leaseTimer).heapIndex = len(*q)
	*q = append(*q, t.(*leaseTimer))
}

func (q *timerQueue) Pop() any {
	last := len(*q) - 1
	t := (*q)[last]
	(*q)[last] = nil
	*q = (*q)[:last]
	return t
}
