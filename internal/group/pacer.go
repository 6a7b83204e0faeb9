package group

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/wakeup"
	"github.com/quoratedb/quorate/internal/wire"
)

// Raft commits an entry once a quorum has logged it, however far their appliers and their compactions are
// behind. Left to itself that backlog grows without end. The clients of a member that lags then wait for
// all of it, and so does everybody if that member is elected. So each member paces its own proposals:
//
//   - Large commands wait while any voter lags by more than one window of the log. A voter that keeps them
//     waiting for an election timeout is left behind, so that a slow minority cannot hold up the rest.
//   - All commands wait while a quorum lags by more than two.
//
// A member asks the others how far they are only when it has used up half of its credit. So this costs
// nothing under light traffic. It only ever delays proposals, and safety does not rest on it.

const (
	// A window is one part in paceShare of the memory budget, up to maxPaceBytes.
	paceShare    = 64
	maxPaceBytes = 8 << 20
	// largeCommandBytes is the size above which a client's command is large.
	largeCommandBytes = 32 << 10
	// maxCompactionDelay is for how many heartbeats a member whose compactions are far behind puts off its answer.
	maxCompactionDelay = 4
)

// credit is how many bytes a member may yet propose: of large commands, and of any.
type credit struct{ large, all int }

// pacer finds out how far the voters lag behind this member, and gives the proposer its credit.
type pacer struct {
	group       *Group
	windowBytes int
	// low is raised while the proposer is short of credit.
	low wakeup.Signal

	mu     sync.Mutex
	voters map[uint64]*voter
}

// voter is what a pacer knows of one.
type voter struct {
	applied uint64
	// It was first asked for the entry awaited at askedAt.
	awaited    uint64
	askedAt    time.Time
	answeredAt time.Time
	// asking is set while a call is under way, and silent if the last one failed.
	asking, silent, leftBehind bool
}

func newPacer(g *Group) *pacer {
	p := &pacer{group: g, windowBytes: int(min(g.config.MemoryBytes/paceShare, maxPaceBytes)), low: wakeup.NewSignal(), voters: map[uint64]*voter{}}
	g.node.Handle(node.MethodProgress, p.serveProgress)
	return p
}

func (p *pacer) run() {
	for {
		select {
		case <-p.group.node.Done():
			return
		case <-p.low:
			// The last grant may have counted an entry as in flight that all voters had applied. No answer would
			// come to make up for that. While entries are in flight, the proposer will ask again.
			if allKeptUp := p.askVoters(); allKeptUp && p.group.proposer.hasNoneInFlight() {
				p.grant()
			}
		}
	}
}

// askVoters calls those that are not known to have all that this member has applied, and reports whether
// there are none.
func (p *pacer) askVoters() (allKeptUp bool) {
	applied := p.group.Applied()
	p.mu.Lock()
	defer p.mu.Unlock()
	for id := range p.voters {
		if !slices.Contains(applied.Voters, id) {
			delete(p.voters, id)
		}
	}
	allKeptUp = true
	for _, id := range applied.Voters {
		v := p.voters[id]
		if v == nil {
			v = new(voter)
			p.voters[id] = v
		}
		if v.applied >= applied.Index {
			continue
		}
		allKeptUp = false
		if v.asking {
			continue
		}
		isStale := time.Since(v.answeredAt) > p.group.node.Heartbeat()
		if v.applied >= v.awaited || isStale {
			v.awaited = applied.Index
			v.askedAt = time.Now()
		}
		if isStale {
			// An old answer would keep writers waiting for nothing. So it is taken to have kept up until now.
			v.applied = applied.Index
		}
		awaited := v.awaited
		v.asking = p.group.node.Go(func() { p.ask(id, v, awaited) })
	}
	return allKeptUp
}

func (p *pacer) ask(id uint64, v *voter, awaited uint64) {
	n := p.group.node
	var request wire.Writer
	request.Uint(awaited)
	reply, err := n.Ask(n.Context(), id, node.MethodProgress, request)

	p.mu.Lock()
	v.silent = err != nil
	v.applied = wire.NewReader(reply).Uint()
	isLate := time.Since(v.askedAt) > n.ElectionTimeout()
	v.leftBehind = isLate || v.leftBehind && v.applied < awaited
	p.mu.Unlock()
	if err != nil {
		p.grant()
		node.Sleep(n.Context(), n.Heartbeat()) // A member that is away fails at once.
	}
	p.mu.Lock()
	v.asking = false
	v.answeredAt = time.Now()
	p.mu.Unlock()
	p.grant()
}

// serveProgress replies with the applied index, once that has reached the one in the request, or a heartbeat
// has passed. It takes longer the further the store's compactions are behind.
func (p *pacer) serveProgress(ctx context.Context, _ peer.Caller, request []byte) ([]byte, error) {
	g := p.group
	waiting, cancel := context.WithTimeout(ctx, g.node.Heartbeat())
	defer cancel()
	if err := g.WaitApplied(waiting, wire.NewReader(request).Uint(), 0); err != nil && waiting.Err() == nil {
		return nil, err
	}
	var reply wire.Writer
	reply.Uint(g.Applied().Index)
	backlog, err := g.storage.Store.CompactionBacklog()
	if backlog > 0 {
		node.Sleep(ctx, time.Duration(backlog*maxCompactionDelay*float64(g.node.Heartbeat())))
	}
	return reply, err
}

func (p *pacer) grant() { p.group.proposer.grant(p.creditAt(p.lags()), time.Now()) }

// creditAt is what remains of the windows when the slowest voter, and a quorum, lag by so many bytes.
func (p *pacer) creditAt(slowest, ofQuorum int) credit {
	return credit{p.windowBytes - slowest, 2*p.windowBytes - ofQuorum}
}

// lags returns how much of what this member has applied the slowest voter lacks that is worth waiting for,
// and how much a quorum does. A voter that does not answer may be cut off from this member alone, and so
// is taken to lack nothing.
func (p *pacer) lags() (slowest, ofQuorum int) {
	log := p.group.storage.Log
	unapplied := log.BytesAfter(p.group.Applied().Index)
	p.mu.Lock()
	defer p.mu.Unlock()
	var all []int
	for _, v := range p.voters {
		lag := 0
		if !v.silent {
			lag = int(max(log.BytesAfter(v.applied)-unapplied, 0))
		}
		if !v.leftBehind {
			slowest = max(slowest, lag)
		}
		all = append(all, lag)
	}
	if len(all) == 0 {
		return 0, 0
	}
	slices.Sort(all)
	return slowest, all[len(all)/2]
}
