// Package lessor grants, renews and expires etcd's leases.
//
// The state machine knows which leases exist, their TTLs and their keys. When each one expires is
// known only to the leader, which keeps a timer for it on its monotonic clock. So a renewal costs no
// log entry: any member forwards it to the leader. An expiry goes through the log. A new leader starts
// all timers anew, from the TTL or, for a long lease, from the last checkpoint of its remaining time.
//
// Invariants:
//
//   - A lease lasts at least its TTL from its last successful renewal.
//   - A lease that the leader has found expired is never renewed, and a renewal reports it gone only
//     once the log has revoked it.
package lessor

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

// Lessor is one member's lease service.
type Lessor struct {
	node   *node.Node
	group  *group.Group
	router group.Router
	// timers is that of the term that this member leads, or nil. Only the applier replaces it.
	timers atomic.Pointer[timerSet]
}

// New attaches a lessor to a group that has not started yet.
func New(n *node.Node, g *group.Group) *Lessor {
	l := &Lessor{node: n, group: g, router: group.NewRouter(g)}
	g.Subscribe(group.Subscriber{Applied: l.applied, Elected: l.elected})
	n.Handle(node.MethodRenewLeases, l.serveRenew)
	n.Handle(node.MethodLeaseTimeToLive, l.serveTimeToLive)
	return l
}

// budgetBytesPerLease gives leases, of about 250 bytes each with their timers, an eighth of the budget at most.
const budgetBytesPerLease = 2 << 10

// Grant picks an id if the request has none, and raises a TTL so short that an election could outlast it.
func (l *Lessor) Grant(ctx context.Context, who auth.Identity, request *pb.LeaseGrantRequest) (*pb.LeaseGrantResponse, error) {
	// Every member keeps all leases in memory, so they get a part of the budget that no account has.
	budget := l.node.Memory().Budget()
	if most := budget / budgetBytesPerLease; int64(l.group.State().Summary().Leases) >= most {
		return nil, coreerr.Newf(coreerr.Exhausted, "quorate: a --memory-budget of %d MiB allows at most %d leases", budget>>20, most)
	}
	minTTL := (3*l.node.ElectionTimeout()/2 + time.Second - 1) / time.Second
	grant := &pb.LeaseGrantRequest{ID: request.ID, TTL: max(request.TTL, int64(minTTL))}
	for grant.ID == 0 {
		grant.ID = rand.Int64()
	}
	response, err := l.group.Propose(ctx, command.Command{Identity: who, Op: grant})
	if err != nil {
		return nil, err
	}
	return response.(*pb.LeaseGrantResponse), nil
}

// Renew gives each lease its whole TTL again, and returns those TTLs in seconds, with 0 for a lease
// that is gone. They all share one call to the leader.
func (l *Lessor) Renew(ctx context.Context, ids []int64) ([]int64, error) {
	return l.askLeader(ctx, node.MethodRenewLeases, ids)
}

// TimeToLive returns the whole seconds that a lease has left, and those it was granted. For a lease
// that is gone they are -1 and 0.
func (l *Lessor) TimeToLive(ctx context.Context, id int64) (left, granted int64, err error) {
	pair, err := l.askLeader(ctx, node.MethodLeaseTimeToLive, []int64{id})
	if err != nil {
		return 0, 0, err
	}
	return pair[0], pair[1], nil
}

// SecondsLeft is TimeToLive's first result for many leases.
func (l *Lessor) SecondsLeft(ctx context.Context, ids []int64) ([]int64, error) {
	pairs, err := l.askLeader(ctx, node.MethodLeaseTimeToLive, ids)
	left := make([]int64, len(pairs)/2)
	for i := range left {
		left[i] = pairs[2*i]
	}
	return left, err
}

func (l *Lessor) askLeader(ctx context.Context, method peer.Method, ids []int64) ([]int64, error) {
	if err := l.group.State().CheckNotCorrupt(); err != nil {
		return nil, err
	}
	reply, err := l.router.Ask(ctx, method, wire.EncodeInts(ids))
	if err != nil {
		return nil, err
	}
	return wire.DecodeInts(reply)
}

func (l *Lessor) serveRenew(ctx context.Context, _ peer.Caller, request []byte) ([]byte, error) {
	timers, ids, err := l.acceptCall(ctx, request)
	if err != nil {
		return nil, err
	}
	// Extend them before the quorum round too, so that no lease expires while its renewal waits for that.
	timers.extend(ids)
	if err := timers.term.Confirm(ctx); err != nil {
		return nil, err
	}
	ttls, err := timers.renew(ctx, ids)
	return wire.EncodeInts(ttls), err
}

// serveTimeToLive replies with two numbers for each lease: the seconds left, and those granted.
func (l *Lessor) serveTimeToLive(ctx context.Context, _ peer.Caller, request []byte) ([]byte, error) {
	timers, ids, err := l.acceptCall(ctx, request)
	if err != nil {
		return nil, err
	}
	if err := timers.term.Confirm(ctx); err != nil {
		return nil, err
	}
	var pairs []int64
	for _, id := range ids {
		left, granted := timers.timeToLive(id)
		pairs = append(pairs, left, granted)
	}
	return wire.EncodeInts(pairs), nil
}

// acceptCall decodes a request's lease ids, and finds the timers of the term that this member leads.
func (l *Lessor) acceptCall(ctx context.Context, request []byte) (*timerSet, []int64, error) {
	ids, err := wire.DecodeInts(request)
	if err != nil {
		return nil, nil, err
	}
	term, err := l.group.LeaderTerm(ctx)
	if err != nil {
		return nil, nil, err
	}
	timers := l.timers.Load()
	if timers == nil || timers.term != term {
		return nil, nil, coreerr.ErrNotLeader
	}
	return timers, ids, nil
}

func (l *Lessor) elected(term *group.LeaderTerm, e *state.Effects) {
	timers := newTimerSet(term, l.node.ElectionTimeout(), e.AllLeases)
	l.timers.Store(timers)
	l.node.Go(func() { l.expireLeases(timers) })
}

func (l *Lessor) applied(e *state.Effects) {
	switch timers := l.timers.Load(); {
	case timers == nil:
	case timers.term.Number == e.Term:
		timers.follow(e.Leases)
	default:
		l.timers.Store(nil)
	}
}

// expireLeases runs for as long as the timers' term lasts.
func (l *Lessor) expireLeases(timers *timerSet) {
	timeout := l.node.ElectionTimeout()
	var graceUntil time.Time
	for last := time.Now(); node.Sleep(timers.term.Context(), l.node.Heartbeat()); last = time.Now() {
		// While this process was paused, or its disk or applier stalled, renewals may have queued up unread. Give
		// them time to be served before anything expires.
		if time.Since(last) > timeout || timers.term.IsStalling() {
			graceUntil = time.Now().Add(timeout)
		}
		if time.Now().Before(graceUntil) {
			continue
		}
		for timers.processDue() {
		}
	}
}
