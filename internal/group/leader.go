package group

import (
	"context"
	"sync/atomic"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
)

// LeaderTerm is one term of this member's leadership. It begins when the member has applied an entry
// of that term, and so everything that earlier leaders committed. State that only a leader keeps,
// such as lease timers and locks, belongs to one LeaderTerm and is dropped with it.
//
// A leader can be deposed without knowing it. So a decision that rests on such state goes through
// Propose, which takes effect only in this term. An answer that rests on it comes after Confirm.
type LeaderTerm struct {
	// Number is the Raft term.
	Number uint64

	group *Group
	ctx   context.Context
	reads unconfirmedReads
}

// Context ends, with the cause coreerr.ErrNotLeader, when this member learns that the term is over.
func (t *LeaderTerm) Context() context.Context { return t.ctx }

// Propose runs a command through the log, on the condition that its entry is of this term. It has
// no timeout. If it returns coreerr.ErrNotLeader, the term has ended, and the command may still take
// effect. If it returns coreerr.ErrLeaderChanged, the command never will.
func (t *LeaderTerm) Propose(op any) (any, error) {
	return t.group.Propose(t.ctx, command.Command{LeaderTerm: t.Number, Op: op})
}

// Submit is Propose without the wait.
func (t *LeaderTerm) Submit(op any) *Proposal {
	return t.group.Submit(context.Background(), command.Command{LeaderTerm: t.Number, Op: op})
}

// Confirm returns nil if this member still led at some moment after the call began, and its
// subscribers have seen all that was committed by then.
func (t *LeaderTerm) Confirm(ctx context.Context) error {
	if err := t.group.ReadBarrier(ctx); err != nil {
		return err
	}
	// A sole member's barrier does not wait for the batch that is being published.
	if t.group.isSoleMember() {
		if err := t.WaitCommitted(ctx); err != nil {
			return err
		}
	}
	if !t.isCurrent() {
		return coreerr.ErrNotLeader
	}
	return nil
}

// ConfirmWith takes a member that was in this term after its read began. If the two of them are a
// quorum, it returns a commit index at which that member may read.
func (t *LeaderTerm) ConfirmWith(member uint64) (commit uint64, confirmed bool) {
	return t.group.raft.ConfirmWith(member, t.Number)
}

// WaitCommitted returns once this member has applied all that it knows to be committed. That is as
// good as a read barrier, unless it has been deposed without knowing it.
func (t *LeaderTerm) WaitCommitted(ctx context.Context) error {
	return t.group.WaitApplied(ctx, t.group.raft.Commit(), 0)
}

// isCurrent asks Raft, which knows of the term's end a moment before Context shows it.
func (t *LeaderTerm) isCurrent() bool {
	leadership := t.group.Leadership()
	return leadership.Leader == t.group.node.ID() && leadership.Term == t.Number
}

func (g *Group) isLeader() bool { return g.Leadership().Leader == g.node.ID() }

// LeaderTerm returns the term that this member leads, or coreerr.ErrNotLeader. If the member has
// just been elected, it waits for the term to begin, and for all subscribers to have heard of that.
func (g *Group) LeaderTerm(ctx context.Context) (*LeaderTerm, error) {
	leadership := g.Leadership()
	if leadership.Leader != g.node.ID() {
		return nil, coreerr.ErrNotLeader
	}
	if err := g.WaitApplied(ctx, 0, leadership.Term); err != nil {
		return nil, err
	}
	if term := g.term.Load(); term != nil && term.Number == leadership.Term && term.ctx.Err() == nil {
		return term, nil
	}
	return nil, coreerr.ErrNotLeader
}

// followTerm takes the term of the last applied entry. If that begins a LeaderTerm, it returns it.
// Only the applier calls it.
func (g *Group) followTerm(applied uint64) (begun *LeaderTerm) {
	if current := g.term.Load(); current != nil && current.Number == applied {
		return nil
	}
	leadership := g.Leadership()
	if leadership.Leader != g.node.ID() || leadership.Term != applied {
		g.term.Store(nil)
		return nil
	}
	// The context does not derive from the node's, so that its cause is always ErrNotLeader. With a
	// fault as the cause, a caller could take a command that is cut short for one that was refused.
	ctx, end := context.WithCancelCause(context.Background())
	go func() {
		select {
		case <-leadership.Changed:
		case <-g.node.Done():
		}
		end(coreerr.ErrNotLeader)
	}()
	begun = &LeaderTerm{Number: applied, group: g, ctx: ctx}
	g.term.Store(begun)
	return begun
}

// PerTerm holds a service's state for the term that this member leads. The state is made on first
// use, and replaced in the next such term.
type PerTerm[T any] struct {
	group   *Group
	create  func(*LeaderTerm) *T
	current atomic.Pointer[termState[T]]
}

type termState[T any] struct {
	term  *LeaderTerm
	state *T
}

// NewPerTerm takes the function that makes a term's state. That must have no other effect, since
// two callers may race, and then one result is dropped.
func NewPerTerm[T any](g *Group, create func(*LeaderTerm) *T) *PerTerm[T] {
	return &PerTerm[T]{group: g, create: create}
}

// Get returns the state for a term, or coreerr.ErrNotLeader if this member does not lead in it.
func (p *PerTerm[T]) Get(ctx context.Context, number uint64) (*T, error) {
	for {
		current := p.current.Load()
		if current != nil && current.term.Number == number && current.term.ctx.Err() == nil {
			return current.state, nil
		}
		term, err := p.group.LeaderTerm(ctx)
		if err != nil {
			return nil, err
		}
		if term.Number != number || current != nil && current.term.Number >= number {
			return nil, coreerr.ErrNotLeader
		}
		p.current.CompareAndSwap(current, &termState[T]{term, p.create(term)})
	}
}

// Peek returns the state if it has been made and its term has not ended, or else nil. It never waits.
func (p *PerTerm[T]) Peek() *T {
	current := p.current.Load()
	if current == nil || current.term.ctx.Err() != nil {
		return nil
	}
	return current.state
}
