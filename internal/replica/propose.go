package replica

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/state"
)

const (
	// maxEntryBytes is the size at which an entry takes no more commands.
	maxEntryBytes = 1 << 20
	// maxEntriesInFlight bounds this member's entries that are proposed and not yet applied. While
	// there is room, a command leaves at once. While there is none, commands gather for the next entry.
	maxEntriesInFlight = 8
	// Past either of these, or a sixteenth of the memory, clients' commands are refused at once.
	maxQueuedBytes    = 64 << 20
	maxQueuedCommands = 32 << 10
)

// Proposal is a command on its way through the log.
type Proposal struct {
	// encoded lies in buffer until it has been copied into an entry.
	encoded []byte
	buffer  *[]byte
	// leaderTerm and changesMembers repeat the command's.
	leaderTerm     uint64
	changesMembers bool
	deadline       time.Time
	// abandoned is closed if the caller has given up, after which the command is not sent anew.
	abandoned <-chan struct{}

	done     chan struct{}
	finished bool // guarded by the proposer's lock
	result   state.Result
}

// Propose runs a command through the log, and returns its response or its refusal.
func (r *Replica) Propose(ctx context.Context, c command.Command) (any, error) {
	return r.Submit(ctx, c).Wait(ctx)
}

// Submit starts a command on its way, without waiting. A leader's own decision is never timed out
// and never sent anew: it ends with its result, or with coreerr.ErrLeaderChanged if it is void.
func (r *Replica) Submit(ctx context.Context, c command.Command) *Proposal {
	p := &Proposal{
		leaderTerm: c.LeaderTerm, changesMembers: c.ChangesMembers(),
		abandoned: ctx.Done(), done: make(chan struct{}),
	}
	err := r.checkUsable(c.Op)
	if err == nil {
		p.buffer = commandBuffers.Get().(*[]byte)
		p.encoded, err = c.Append((*p.buffer)[:0])
	}
	if err == nil {
		err = r.admit(ctx, c, len(p.encoded))
	}
	if err != nil {
		p.finish(state.Result{Refusal: err})
		return p
	}
	r.proposer.enqueue(p)
	return p
}

// Overloaded reports whether commands are being refused, so that a door need not read them first.
func (r *Replica) Overloaded() bool { return r.proposer.full.Load() }

// admit makes the checks that depend on this member, and so cannot be left to apply.
func (r *Replica) admit(ctx context.Context, c command.Command, size int) error {
	grows := false
	switch op := c.Op.(type) {
	case *pb.PutRequest, *pb.LeaseGrantRequest:
		grows = true
	case *pb.TxnRequest:
		grows = state.HasPut(op)
	case *command.Commit:
		grows = op.Grows
	case *command.Stage:
		grows = op.Grows
	case *pb.DeleteRangeRequest, *pb.CompactionRequest, *pb.LeaseRevokeRequest:
	default:
		return nil
	}
	if err := r.machine.CheckSound(); err != nil || !grows {
		return err
	}
	return r.chargeQuota(ctx, size)
}

// Wait returns the command's response or its refusal.
func (p *Proposal) Wait(ctx context.Context) (any, error) {
	select {
	case <-p.done:
		return p.result.Response, p.result.Refusal
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (p *Proposal) finish(result state.Result) {
	if !p.finished {
		p.finished, p.result = true, result
		close(p.done)
	}
}

var commandBuffers = sync.Pool{New: func() any { return new([]byte) }}

// moveInto appends the command to an entry's data, and frees its buffer for another.
func (p *Proposal) moveInto(data []byte) []byte {
	start := len(data)
	data = append(data, p.encoded...)
	if p.buffer != nil && cap(p.encoded) < maxEntryBytes {
		*p.buffer = p.encoded
		commandBuffers.Put(p.buffer)
	}
	p.encoded, p.buffer = data[start:], nil
	return data
}

func (p *Proposal) wanted() bool {
	select {
	case <-p.abandoned:
		return false
	default:
		return !p.finished
	}
}

// entry is proposals that travel together, under one stamp.
type entry struct {
	command.Stamp
	data      []byte
	proposals []*Proposal
	sentAt    time.Time
	// safe is set once the entry is in the leader's log, which is known only on the leader.
	safe bool
}

// proposer packs this member's commands into entries, and follows each to its end.
//
// Invariant: inFlight is in order of sequence, and entries reach Raft in that order.
type proposer struct {
	replica *Replica
	full    atomic.Bool

	mu          sync.Mutex
	queue       []*Proposal
	queuedBytes int
	inFlight    []*entry
	sequence    uint64
	stopped     bool
}

func (q *proposer) enqueue(p *Proposal) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.stopped:
		p.finish(state.Result{Refusal: coreerr.ErrStopped})
	case p.leaderTerm == 0 && q.full.Load():
		p.finish(state.Result{Refusal: coreerr.ErrOverloaded})
	default:
		p.deadline = time.Now().Add(q.replica.RequestTimeout())
		q.queue, q.queuedBytes = append(q.queue, p), q.queuedBytes+len(p.encoded)
		q.pump()
	}
}

func (q *proposer) pump() {
	r := q.replica
	defer func() {
		q.full.Store(int64(q.queuedBytes) > min(maxQueuedBytes, r.options.MemoryBytes/16) || len(q.queue) >= maxQueuedCommands)
	}()
	for len(q.queue) > 0 && len(q.inFlight) < maxEntriesInFlight {
		leadership := r.node.Leadership()
		if leadership.Leader == 0 {
			return
		}
		proposals, size := q.take(leadership.Term)
		if len(proposals) == 0 {
			return
		}
		q.sequence++
		e := &entry{proposals: proposals, Stamp: command.Stamp{
			Member: r.ID(), Incarnation: r.Incarnation(), Sequence: q.sequence, Term: leadership.Term, Time: r.date(),
		}}
		const maxStampBytes = 48
		e.data = e.Append(make([]byte, 0, maxStampBytes+size))
		for _, p := range proposals {
			e.data = p.moveInto(e.data)
		}
		q.inFlight = append(q.inFlight, e)
		q.send(e, leadership)
	}
}

// take removes the next entry's worth of proposals from the queue. A change of members goes alone.
func (q *proposer) take(term uint64) (taken []*Proposal, size int) {
	taken = make([]*Proposal, 0, len(q.queue))
	used := 0
	for _, p := range q.queue {
		if len(taken) > 0 && (size >= maxEntryBytes || p.changesMembers || taken[0].changesMembers) {
			break
		}
		used++
		q.queuedBytes -= len(p.encoded)
		switch {
		case p.leaderTerm != 0 && (p.leaderTerm != term || !p.wanted()):
			p.finish(state.Result{Refusal: coreerr.ErrLeaderChanged})
		case p.wanted():
			taken, size = append(taken, p), size+len(p.encoded)
		default:
			p.finish(state.Result{Refusal: coreerr.ErrCanceled})
		}
	}
	q.queue = slices.Delete(q.queue, 0, used)
	return taken, size
}

func (q *proposer) send(e *entry, leadership *consensus.Leadership) {
	changesMembers := e.proposals[0].changesMembers
	err := q.replica.node.Propose(e.data, changesMembers)
	// Raft blanks a change of members that comes while another is pending, and says nothing.
	e.sentAt, e.safe = time.Now(), err == nil && leadership.Leader == e.Member && !changesMembers
}

var errForgotten = fmt.Errorf("%w: the cluster holds entries that it made later, so its data directory is an old copy", consensus.ErrLostEntries)

// settle takes the outcomes of a batch that ended in the given term.
func (q *proposer) settle(outcomes []state.Outcome, term uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.stopped {
		return
	}
	var counted uint64
	for _, outcome := range outcomes {
		if outcome.Incarnation < q.replica.Incarnation() {
			continue
		}
		i := slices.IndexFunc(q.inFlight, func(e *entry) bool { return e.Stamp == outcome.Stamp })
		if i < 0 {
			q.replica.fail(errForgotten)
			return
		}
		for j, p := range q.inFlight[i].proposals {
			p.finish(outcome.Results[j])
		}
		counted, q.inFlight = outcome.Sequence, slices.Delete(q.inFlight, i, i+1)
	}
	q.retire(func(e *entry) bool { return e.Sequence < counted || e.Term < term })
}

// skip takes a snapshot in place of outcomes. Entries up to the last that it counted may have
// taken effect or not.
func (q *proposer) skip(incarnation, counted, term uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if own := q.replica.Incarnation(); incarnation < own {
		counted = 0
	} else if incarnation > own || counted > q.sequence {
		q.replica.fail(errForgotten)
	}
	for _, e := range q.inFlight {
		if e.Sequence <= counted {
			for _, p := range e.proposals {
				p.finish(state.Result{Refusal: coreerr.ErrTimeout})
			}
		}
	}
	q.retire(func(e *entry) bool { return e.Sequence <= counted || e.Term < term })
}

// retire drops the entries that can no longer count, and queues their clients' commands afresh.
func (q *proposer) retire(void func(*entry) bool) {
	var again []*Proposal
	q.inFlight = slices.DeleteFunc(q.inFlight, func(e *entry) bool {
		if !void(e) {
			return false
		}
		for _, p := range e.proposals {
			if p.leaderTerm != 0 {
				p.finish(state.Result{Refusal: coreerr.ErrLeaderChanged})
			} else if !p.finished {
				again, q.queuedBytes = append(again, p), q.queuedBytes+len(p.encoded)
			}
		}
		return true
	})
	q.queue = slices.Insert(q.queue, 0, again...)
	q.pump()
}

// review times out clients' commands, and sends again the entries that may have been dropped.
func (q *proposer) review(leadership *consensus.Leadership) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now := time.Now()
	expire := func(p *Proposal) bool {
		if p.leaderTerm == 0 && now.After(p.deadline) && !p.finished {
			q.replica.metrics.proposalsFailed.Add(1)
			p.finish(state.Result{Refusal: coreerr.ErrTimeout})
		}
		return p.finished
	}
	q.queue = slices.DeleteFunc(q.queue, func(p *Proposal) bool {
		if expire(p) {
			q.queuedBytes -= len(p.encoded)
		}
		return p.finished
	})
	for _, e := range q.inFlight {
		for _, p := range e.proposals {
			expire(p)
		}
		if !e.safe && leadership.Leader != 0 && e.Term == leadership.Term && now.Sub(e.sentAt) > q.replica.options.ElectionTimeout/2 {
			q.send(e, leadership)
		}
	}
	q.pump()
}

// abandonAll ends every proposal, now and to come, because the member has stopped.
func (q *proposer) abandonAll() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, e := range q.inFlight {
		q.queue = append(q.queue, e.proposals...)
	}
	for _, p := range q.queue {
		p.finish(state.Result{Refusal: coreerr.ErrStopped})
	}
	q.queue, q.inFlight, q.stopped = nil, nil, true
}

func (q *proposer) pending() (commands int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, e := range q.inFlight {
		commands += len(e.proposals)
	}
	return commands + len(q.queue)
}
