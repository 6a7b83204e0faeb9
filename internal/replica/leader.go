package replica

import (
	"context"
	"errors"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
)

// Reign is one term of this member's leadership, from the moment that it has applied an entry of
// that term, and with it everything that earlier leaders committed. What only a leader keeps, such
// as lease timers and locks, lives and dies with a reign.
//
// A member can be deposed without knowing it. So what a reign decides goes in the log under its
// term, and what it tells is confirmed by a barrier.
type Reign struct {
	Term    uint64
	ctx     context.Context
	leases  *leaseClock
	trusted trustedReads
}

// Context ends when this member learns that the reign is over.
func (g *Reign) Context() context.Context { return g.ctx }

// followReign starts a reign when it is due, and keeps its lease clock in step with the state.
func (r *Replica) followReign(e *state.Effects) {
	if reign := r.reign.Load(); reign != nil && reign.Term == e.Term {
		reign.leases.follow(e.Leases)
		return
	}
	leadership := r.node.Leadership()
	if leadership.Leader != r.ID() || leadership.Term != e.Term {
		r.reign.Store(nil)
		return
	}
	// However it ends, it says only that: a decision that it cuts short may still be applied.
	ctx, end := context.WithCancelCause(context.Background())
	reign := &Reign{Term: e.Term, ctx: ctx}
	reign.leases = newLeaseClock(r, reign, e.AllLeases)
	r.reign.Store(reign)
	go func() {
		select {
		case <-leadership.Changed:
		case <-r.ctx.Done():
		}
		end(coreerr.ErrNotLeader)
	}()
	for _, duty := range []func(*Reign){r.expireLeases, r.compactHistory, r.compareStates} {
		r.spawn(func() { duty(reign) })
	}
}

// Reign returns this member's reign, waiting for it to begin if it has just been elected. Otherwise
// it returns coreerr.ErrNotLeader.
func (r *Replica) Reign(ctx context.Context) (*Reign, error) {
	leadership := r.node.Leadership()
	if leadership.Leader != r.ID() {
		return nil, coreerr.ErrNotLeader
	}
	if err := r.AwaitApplied(ctx, 0, leadership.Term); err != nil {
		return nil, err
	}
	if reign := r.reign.Load(); reign != nil && reign.Term == leadership.Term && reign.ctx.Err() == nil {
		return reign, nil
	}
	return nil, coreerr.ErrNotLeader
}

// confirm returns nil if the reign still stood at some moment after the call began, and this member
// has handed out all that was committed by then.
func (r *Replica) confirm(ctx context.Context, reign *Reign) error {
	if err := r.Barrier(ctx); err != nil {
		return err
	}
	if r.alone() {
		if err := r.AwaitCommitted(ctx); err != nil {
			return err
		}
	}
	if now := r.node.Leadership(); now.Term != reign.Term || now.Leader != r.ID() {
		return coreerr.ErrNotLeader
	}
	return nil
}

// Decide runs one of a reign's own decisions through the log.
func (r *Replica) Decide(reign *Reign, op any) (any, error) {
	return r.Propose(reign.ctx, command.Command{LeaderTerm: reign.Term, Op: op})
}

// Leadership returns who leads, as far as this member knows.
func (r *Replica) Leadership() *consensus.Leadership { return r.node.Leadership() }

// Answer serves one kind of call between members.
type Answer func(ctx context.Context, from peer.Caller, request []byte) ([]byte, error)

// The calls that a replica answers itself. Those from FirstFreeMethod on are for the layers above.
const (
	methodRenew peer.Method = iota + 1
	methodTimeToLive
	methodCaughtUp
	methodStateHash
	methodAppliedIndex
	methodDate
	methodOpenPeerURL

	FirstFreeMethod peer.Method = 32
)

// Handle says how to answer a call, before Start.
func (r *Replica) Handle(method peer.Method, answer Answer) { r.methods[method] = answer }

// QuickAnswer serves a call without waiting for anything, or leaves it to its Answer.
type QuickAnswer func(from peer.Caller, request []byte) (reply []byte, done bool)

// HandleAtOnce says what to try first for another member's call, before Start.
func (r *Replica) HandleAtOnce(method peer.Method, answer QuickAnswer) {
	r.quickMethods[method] = answer
}

// ConfirmWith is the consensus node's.
func (r *Replica) ConfirmWith(member, term uint64) (commit uint64, confirmed bool) {
	return r.node.ConfirmWith(member, term)
}

// Call asks the leader once. It ends with peer.ErrUnreachable if that leadership does.
func (r *Replica) Call(ctx context.Context, leadership *consensus.Leadership, method peer.Method, request []byte) ([]byte, error) {
	return r.call(ctx, leadership.Changed, leadership.Leader, method, request)
}

func (r *Replica) call(ctx context.Context, abandon <-chan struct{}, member uint64, method peer.Method, request []byte) ([]byte, error) {
	if member == r.ID() {
		return r.methods[method](ctx, r.Self(), request)
	}
	return r.transport.Call(ctx, abandon, member, method, request)
}

// Self is this member as the origin of a call.
func (r *Replica) Self() peer.Caller { return peer.Caller{Member: r.ID(), Connected: r.ctx} }

// Tell sends another member a call that wants no reply. It is lost only if the connection is.
func (r *Replica) Tell(member uint64, method peer.Method, request []byte) {
	r.transport.Tell(member, method, request)
}

// LeaderGone reports whether an error means only that the leader must be sought again.
func LeaderGone(err error) bool {
	return err != nil && (errors.Is(err, peer.ErrUnreachable) || errors.Is(err, coreerr.ErrNotLeader) ||
		errors.Is(err, coreerr.ErrLeaderChanged) || errors.Is(err, coreerr.ErrStopped))
}

// WithLeader runs attempt against the leader, and again against the next one for as long as it
// ends in LeaderGone. It gives up with coreerr.ErrTimeout once none has answered for RequestTimeout.
func (r *Replica) WithLeader(ctx context.Context, attempt func(*consensus.Leadership) error) error {
	var deadline time.Time
	for {
		leadership := r.node.Leadership()
		if leadership.Leader != 0 {
			start := time.Now()
			if err := attempt(leadership); !LeaderGone(err) {
				return err
			}
			// An attempt may wait on purpose, as for a lock, and that says nothing against the cluster.
			if time.Since(start) > r.RequestTimeout() {
				deadline = time.Time{}
			}
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(r.RequestTimeout())
		} else if time.Now().After(deadline) {
			return coreerr.ErrTimeout
		}
		select {
		case <-leadership.Changed:
		case <-time.After(r.options.Heartbeat / 2):
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-r.ctx.Done():
			return coreerr.ErrStopped
		}
	}
}

// AskLeader makes a call that is safe to repeat, through any change of leader.
func (r *Replica) AskLeader(ctx context.Context, method peer.Method, request []byte) (reply []byte, err error) {
	err = r.WithLeader(ctx, func(leadership *consensus.Leadership) (err error) {
		reply, err = r.Call(ctx, leadership, method, request)
		return err
	})
	return reply, err
}

// MoveLeader hands this leader's place to another voter, and waits until that one has it.
func (r *Replica) MoveLeader(ctx context.Context, to uint64) error {
	if r.node.Leadership().Leader != r.ID() {
		return coreerr.ErrNotLeader
	}
	if member, ok := r.machine.Cluster().Member(to); !ok || member.Learner {
		return coreerr.ErrBadTransferee
	}
	resumeTrust := r.suspendTrust(ctx)
	defer resumeTrust()
	return r.WithLeader(ctx, func(leadership *consensus.Leadership) error {
		if leadership.Leader == to {
			return nil
		}
		r.node.TransferLeader(to)
		return coreerr.ErrNotLeader
	})
}

// HandOver passes leadership on, if this member has it and another can take it. A member that is
// about to stop calls it, so that the cluster need not notice the loss by itself.
func (r *Replica) HandOver(ctx context.Context) error {
	to := r.node.Successor()
	if r.node.Leadership().Leader != r.ID() || to == 0 || !r.transport.Connected(to) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*r.options.ElectionTimeout)
	defer cancel()
	return r.MoveLeader(ctx, to)
}

func (r *Replica) setAlarm(ctx context.Context, action pb.AlarmRequest_AlarmAction, alarm pb.AlarmType, member uint64) error {
	_, err := r.Propose(ctx, command.Command{Op: &pb.AlarmRequest{Action: action, Alarm: alarm, MemberID: member}})
	return err
}
