// Package group is one member's replica of a Raft group: its log, its part in consensus, and its
// copy of the state machine.
//
//	Propose ------> proposer --> consensus --> log --> state machine --+--> subscribers
//	                   ^                                               |
//	ReadBarrier --> barrier  <----------- the applied index -----------+
//	                   +----------------- the results -----------------+
//
// A [Group] is all that reading and writing need: propose a command and wait for its result, wait
// until local reads are linearizable, and follow what is applied. A [Control] operates the group: it
// starts and stops it, moves its leadership and truncates its log. What a service keeps only while
// this member leads belongs to a [LeaderTerm].
//
// Invariants:
//
//   - A command takes effect at most once. An error means that it did not, except for a timeout, a
//     stop or the caller's own cancellation, which leave the outcome unknown.
//   - A result is returned only after this member's subscribers and readers can see its effects.
//   - Safety never relies on a clock. Clocks decide only when to act.
//   - After a fault the group answers nothing more.
package group

import (
	"context"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/state"
)

// Config is what a group needs beside its node and its storage.
type Config struct {
	// MemoryBytes is the member's whole budget.
	MemoryBytes int64
	// MaxSnapshots, if positive, bounds the snapshots that are being sent at once.
	MaxSnapshots int
	// Date returns the date for a new entry: see command.ProposalID.
	Date func() int64
	// ReserveSpace may refuse or delay a command of the given size that changes users' data.
	ReserveSpace func(ctx context.Context, growth Growth, bytes int) error
	// CheckDeletion may refuse to delete some spans of keys.
	CheckDeletion func([]mvcc.Span) error
}

// Growth says what a command adds to.
type Growth uint8

// The kinds of growth. Leases count as keys.
const (
	GrowsNothing Growth = iota
	GrowsKeys
	GrowsTables
	// GrowsHistory is for a large deletion of rows, which copies them before any space is freed.
	GrowsHistory
)

func growthIf(grows bool, growth Growth) Growth {
	if grows {
		return growth
	}
	return GrowsNothing
}

// Group is the replicated state machine, as its users see it.
type Group struct {
	config  Config
	node    *node.Node
	storage *Storage
	raft    *consensus.Driver

	proposer   *proposer
	pacer      *pacer
	barrier    *barrier
	snapshots  snapshots
	metrics    *metrics
	attendance attendance
	// applyingSince is when the applier began its present batch, or nil.
	applyingSince atomic.Pointer[time.Time]
	// term is set once this member leads and has applied an entry of its own term. It may have ended.
	term atomic.Pointer[LeaderTerm]
	// subscribers does not change once the group has started.
	subscribers []Subscriber
}

// Subscriber follows the state machine. Each function may be nil. They are called on the applier,
// before the proposers of a batch learn their results, and must not block.
type Subscriber struct {
	// Applied takes the effects of a batch of entries.
	Applied func(*state.Effects)
	// Restored reports that a snapshot has replaced the state. The entries that it covers are never
	// passed to Applied.
	Restored func(*state.Summary)
	// Elected reports that a batch has begun a term of this member's leadership. It is called after
	// Applied, for the same batch.
	Elected func(*LeaderTerm, *state.Effects)
}

// Open prepares a group on storage that it then uses until it is stopped. It is idle until Start.
func Open(n *node.Node, storage *Storage, config Config) (*Group, *Control, error) {
	g := &Group{config: config, node: n, storage: storage, metrics: newMetrics()}
	g.snapshots.group = g
	maxAnswerBytes := int(min(n.Memory().Limit(memory.Etcd), state.MaxAnswerBytes))
	storage.Machine.SetClients(state.Clients{Incarnation: storage.Log.Incarnation(), MaxAnswerBytes: maxAnswerBytes})
	g.snapshots.warnings.Interval = 10 * time.Second
	g.snapshots.receiving = make(chan struct{}, 1)
	n.Handle(node.MethodSnapshotOffer, g.snapshots.serveOffer)
	g.attendance.begin()
	var err error
	g.raft, err = consensus.New(consensus.Config{
		ID: n.ID(), Log: storage.Log, App: application{g}, MemoryBytes: config.MemoryBytes,
		Heartbeat: n.Heartbeat(), ElectionTimeout: n.ElectionTimeout(), Now: time.Now, Logger: n.Logger(),
	})
	if err != nil {
		return nil, nil, err
	}
	g.pacer = newPacer(g)
	g.proposer = &proposer{proposerConfig: proposerConfig{
		member: n.ID(), incarnation: storage.Log.Incarnation(), raft: g.raft, date: config.Date, fail: n.Fail,
		timeout: n.RequestTimeout(), resendAfter: n.ElectionTimeout() / 2,
		maxQueuedBytes: int(min(maxQueuedBytes, config.MemoryBytes/4)),
		// More could not be replicated at once, and would only be ahead of the next small command.
		maxBytesInFlight: consensus.WindowBytes(config.MemoryBytes),
		paceBytes:        g.pacer.windowBytes, askForCredit: g.pacer.low.Raise,
	}}
	g.proposer.credit = g.pacer.creditAt(0, 0)
	g.barrier = &barrier{node: n, raft: g.raft}
	g.barrier.applied.Store(storage.Machine.Summary())
	context.AfterFunc(n.Context(), func() {
		g.proposer.stop()
		g.barrier.stop()
		if n.Err() != nil {
			g.raft.Halt()
		}
	})
	return g, &Control{group: g}, nil
}

// Propose runs a command through the log, and returns its response or its refusal.
func (g *Group) Propose(ctx context.Context, c command.Command) (any, error) {
	return g.Submit(ctx, c).Wait(ctx)
}

// Submit is Propose without the wait. A leader's own commands reach Raft in the order of submitting. Among
// others, one may overtake another that is much larger.
func (g *Group) Submit(ctx context.Context, c command.Command) *Proposal {
	p := newProposal(ctx, c)
	err := g.checkVersion(c.Op)
	if err == nil {
		err = p.encode(c)
	}
	if err == nil {
		err = g.admit(ctx, c, len(p.encoded))
	}
	if err != nil {
		p.fail(err)
		return p
	}
	g.proposer.enqueue(p, time.Now())
	return p
}

// Overloaded reports whether Submit is refusing clients' commands, so that an API can refuse a
// request before it has read it.
func (g *Group) Overloaded() bool { return g.proposer.full.Load() }

// ReadBarrier returns once this member has applied every write that was acknowledged, on any member,
// before the call. A read of State that follows it is linearizable. It is Raft's ReadIndex, followed
// by WaitApplied.
func (g *Group) ReadBarrier(ctx context.Context) error {
	if g.isSoleMember() {
		return nil
	}
	if g.attendance.behind.Load() {
		return ErrSteppedAside
	}
	return g.barrier.pass(ctx)
}

// LastQuorum returns when the latest ReadBarrier began that a quorum has answered, whether or not
// this member has since applied enough for it to return.
func (g *Group) LastQuorum() time.Time { return g.barrier.lastQuorum() }

// WaitApplied returns once this member has applied an entry at or after both index and term.
func (g *Group) WaitApplied(ctx context.Context, index, term uint64) error {
	return g.barrier.waitApplied(ctx, index, term)
}

// Applied describes the state as of the last batch that all subscribers have seen.
func (g *Group) Applied() *state.Summary { return g.barrier.applied.Load() }

// State is the state machine, for reading.
func (g *Group) State() *state.Machine { return g.storage.Machine }

// Leadership returns who leads, as far as this member knows.
func (g *Group) Leadership() *consensus.Leadership { return g.raft.Leadership() }

// Leaderless reports whether this member has known of no leader for longer than an election takes,
// so that clients had better try another. A shorter gap is no reason to turn them away: a follower
// forgets a dead leader at once, which is just when that leader's clients arrive.
func (g *Group) Leaderless() bool {
	leadership := g.Leadership()
	return leadership.Leader == 0 && time.Since(leadership.LostAt) > g.node.ElectionTimeout()
}

// Subscribe adds a subscriber, before the group starts. Subscribers are called in the order of adding.
func (g *Group) Subscribe(s Subscriber) { g.subscribers = append(g.subscribers, s) }

// isSoleMember reports whether this is the only member, and has replayed its log. Then nothing can
// have been acknowledged or read that it has not applied.
func (g *Group) isSoleMember() bool {
	term := g.term.Load()
	return term != nil && len(g.State().Cluster().Members) == 1 && term.ctx.Err() == nil && g.node.Context().Err() == nil
}

// checkVersion refuses an operation that some member could not apply. The cluster's version never
// falls, so it is safe to go by the one that this member has applied.
func (g *Group) checkVersion(op any) error {
	if newer, ok := op.(command.Versioned); ok && newer.Since() > g.State().Cluster().VersionInUse() {
		return coreerr.Newf(coreerr.WrongState, "quorate: this needs all members to be upgraded to protocol version %d", newer.Since())
	}
	return nil
}

// admit makes the checks that depend on this member, and so cannot be left to the state machine.
// They concern only commands on users' data: a corrupt or full member must still raise an alarm.
func (g *Group) admit(ctx context.Context, c command.Command, size int) error {
	growth := GrowsNothing
	switch op := c.Op.(type) {
	case *pb.PutRequest, *pb.LeaseGrantRequest:
		growth = GrowsKeys
	case *pb.TxnRequest:
		growth = growthIf(state.HasPut(op), GrowsKeys)
	case *command.Commit:
		growth = growthIf(op.Grows, GrowsTables)
	case *command.LoadPiece:
		growth = GrowsHistory
		if op.Grows {
			growth = GrowsTables
		}
	case *pb.DeleteRangeRequest, *pb.CompactionRequest, *pb.LeaseRevokeRequest:
	default:
		return nil
	}
	if g.attendance.behind.Load() {
		return ErrSteppedAside
	}
	if err := g.State().CheckNotCorrupt(); err != nil {
		return err
	}
	if spans := state.DeletedSpans(c.Op); len(spans) > 0 {
		if err := g.config.CheckDeletion(mvcc.Disjoint(spans)); err != nil {
			return err
		}
	}
	return g.config.ReserveSpace(ctx, growth, size)
}
