package replica

import (
	"container/heap"
	"context"
	"iter"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/state"
)

const (
	// leasesPerDecision bounds the leases that one command expires or checkpoints.
	leasesPerDecision = 1000

	// A lease longer than minCheckpointedTTL has its time left logged when it goes unrenewed for
	// minCheckpointInterval, or a sixtieth of its TTL if that is more. A new leader starts from there.
	minCheckpointedTTL    = 20 * time.Second
	minCheckpointInterval = 5 * time.Second
	checkpointsPerTTL     = 60

	// maxTimedTTL keeps the sums of times from overflowing. No reign lasts a century.
	maxTimedTTL = 100 * 365 * 24 * time.Hour
)

// leaseClock knows when each lease runs out, during one reign.
//
// Invariant: a lease that is found to have run out is never extended again.
type leaseClock struct {
	replica *Replica
	reign   *Reign

	mu     sync.Mutex
	timers map[int64]*leaseTimer
	// queue is ordered by due, which a renewal leaves too early. It is put right when it comes up.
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
	// The log holds a shortened TTL while more checkpoints have been made than cleared.
	checkpoints, cleared int
	expired              bool

	due   time.Time
	place int // in the queue
}

func seconds(n int64) time.Duration {
	return time.Duration(min(n, int64(maxTimedTTL/time.Second))) * time.Second
}

func (t *leaseTimer) expiry() time.Time { return t.started.Add(seconds(t.from)) }

// left rounds down.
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

func newLeaseClock(r *Replica, reign *Reign, leases iter.Seq2[int64, state.Lease]) *leaseClock {
	c := &leaseClock{replica: r, reign: reign, timers: map[int64]*leaseTimer{}}
	// Holders get the time of an election on top, in which they could not renew.
	start := time.Now().Add(r.options.ElectionTimeout)
	for id, lease := range leases {
		c.add(id, lease, start)
	}
	return c
}

func (c *leaseClock) add(id int64, lease state.Lease, start time.Time) {
	t := &leaseTimer{LeaseRef: command.LeaseRef{ID: id, Serial: lease.Serial}, ttl: lease.TTL, started: start, from: lease.TTL, checkpointedAt: start}
	if lease.Remaining > 0 {
		t.from, t.checkpoints = lease.Remaining, 1
	}
	t.due = t.nextDue()
	c.timers[id] = t
	heap.Push(&c.queue, t)
}

func (c *leaseClock) follow(changes []state.LeaseChange) {
	if len(changes) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, change := range changes {
		if change.Granted {
			c.add(change.ID, change.Lease, time.Now())
		} else if t := c.timers[change.ID]; t != nil {
			delete(c.timers, change.ID)
			heap.Remove(&c.queue, t.place)
		}
	}
}

func (c *leaseClock) extend(ids []int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	for _, id := range ids {
		if t := c.timers[id]; t != nil {
			t.extend(now)
		}
	}
}

func (t *leaseTimer) extend(now time.Time) {
	if !t.expired {
		t.started, t.from, t.checkpointedAt = now, t.ttl, now
	}
}

// renew extends leases and returns their TTLs. The log must agree with each answer before it is
// given: a shortened TTL is cleared first, and a lease that has run out is revoked first.
func (c *leaseClock) renew(ctx context.Context, ids []int64) ([]int64, error) {
	ttls := make([]int64, len(ids))
	var expired []command.LeaseRef
	var resets []command.LeaseCheckpoint
	clearing := map[*leaseTimer]int{}

	c.mu.Lock()
	now := time.Now()
	for i, id := range ids {
		switch t := c.timers[id]; {
		case t == nil:
		case t.expired:
			expired = append(expired, t.LeaseRef)
		default:
			t.extend(now)
			ttls[i] = t.ttl
			if t.checkpoints > t.cleared {
				resets, clearing[t] = append(resets, command.LeaseCheckpoint{LeaseRef: t.LeaseRef}), t.checkpoints
			}
		}
	}
	proposals := c.submit(expired, resets)
	c.mu.Unlock()
	if err := awaitAll(ctx, proposals); err != nil || len(clearing) == 0 {
		return ttls, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for t, checkpoints := range clearing {
		t.cleared = max(t.cleared, checkpoints)
	}
	return ttls, nil
}

// submit is called with the lock held, so that decisions reach the log in the order they were made.
func (c *leaseClock) submit(expired []command.LeaseRef, checkpoints []command.LeaseCheckpoint) (proposals []*Proposal) {
	decide := func(op any) {
		proposals = append(proposals, c.replica.Submit(context.Background(), command.Command{LeaderTerm: c.reign.Term, Op: op}))
	}
	if len(expired) > 0 {
		decide(&command.ExpireLeases{Leases: expired})
	}
	if len(checkpoints) > 0 {
		decide(&command.CheckpointLeases{Leases: checkpoints})
	}
	return proposals
}

func awaitAll(ctx context.Context, proposals []*Proposal) error {
	for _, p := range proposals {
		if _, err := p.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *leaseClock) timeToLive(id int64) (left, granted int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t := c.timers[id]; t != nil {
		return t.left(time.Now()), t.ttl
	}
	return -1, 0
}

// decide expires and checkpoints some of the leases that are due, and reports whether more may be.
func (c *leaseClock) decide() (more bool) {
	var expired []command.LeaseRef
	var checkpoints []command.LeaseCheckpoint
	c.mu.Lock()
	now := time.Now()
	for len(c.queue) > 0 && !c.queue[0].due.After(now) {
		if more = len(expired)+len(checkpoints) == leasesPerDecision; more {
			break
		}
		t := c.queue[0]
		switch {
		case !t.expiry().After(now):
			// It stays queued until its revocation is applied, in case that has to be asked again.
			t.expired, t.due = true, now.Add(c.replica.options.ElectionTimeout)
			expired = append(expired, t.LeaseRef)
		case !t.nextDue().After(now):
			t.checkpointedAt = now
			t.checkpoints++
			checkpoints = append(checkpoints, command.LeaseCheckpoint{LeaseRef: t.LeaseRef, Remaining: min(t.left(now)+1, t.ttl)})
			fallthrough
		default:
			t.due = t.nextDue()
		}
		heap.Fix(&c.queue, 0)
	}
	proposals := c.submit(expired, checkpoints)
	c.mu.Unlock()
	return awaitAll(c.reign.ctx, proposals) == nil && more
}

type timerQueue []*leaseTimer

func (q timerQueue) Len() int           { return len(q) }
func (q timerQueue) Less(i, j int) bool { return q[i].due.Before(q[j].due) }

func (q timerQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].place, q[j].place = i, j
}

func (q *timerQueue) Push(t any) {
	t.(*leaseTimer).place = len(*q)
	*q = append(*q, t.(*leaseTimer))
}

func (q *timerQueue) Pop() any {
	last := len(*q) - 1
	t := (*q)[last]
	(*q)[last], *q = nil, (*q)[:last]
	return t
}
