package etcdapi

import (
	"context"
	"sync/atomic"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/node"
)

// leaderlessElections is how many election timeouts without a leader end the streams that require one.
const leaderlessElections = 3

// lifetimes says when calls may start, and when those that could go on for ever must end.
type lifetimes struct {
	node  *node.Node
	group *group.Group
	// closing ends when Close begins, and leaderless whenever the cluster has been without a leader
	// for a while. Each has its gRPC error as its cause.
	closing    context.Context
	beginClose context.CancelCauseFunc
	leaderless atomic.Pointer[context.Context]
	// endLeaderless belongs to watchLeader.
	endLeaderless context.CancelCauseFunc
}

func newLifetimes(n *node.Node, g *group.Group) *lifetimes {
	l := &lifetimes{node: n, group: g}
	l.closing, l.beginClose = context.WithCancelCause(context.Background())
	l.renewLeaderless()
	return l
}

func (l *lifetimes) renewLeaderless() {
	ctx, cancel := context.WithCancelCause(context.Background())
	l.leaderless.Store(&ctx)
	l.endLeaderless = cancel
}

// watchLeader keeps leaderless up to date, until Close.
func (l *lifetimes) watchLeader() {
	timeout := l.node.ElectionTimeout()
	for node.Sleep(l.closing, timeout) {
		leadership := l.group.Leadership()
		if leadership.Leader == 0 && time.Since(leadership.LostAt) >= leaderlessElections*timeout {
			end := l.endLeaderless
			l.renewLeaderless()
			end(rpctypes.ErrGRPCNoLeader)
		}
	}
}

// awaitReady holds clients off until the member has caught up, so that they
// prefer another, and no read goes back in time across a restart. It does so
// too while the member has stepped aside.
func (l *lifetimes) awaitReady(ctx context.Context) (ready bool) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.closing, cancel)()
	select {
	case <-l.node.Ready():
	case <-ctx.Done():
	}
	return l.node.IsReady() && l.group.AwaitAttendance(ctx)
}

// bound derives the context of a call that may go on for ever. It ends when
// the member closes, steps aside, or has lost a leader that the caller requires.
func (l *lifetimes) bound(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	endWith := func(other context.Context) func() bool {
		return context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	}
	releases := []func() bool{endWith(l.closing), endWith(l.group.Attendance())}
	if requiresLeader(parent) {
		releases = append(releases, endWith(*l.leaderless.Load()))
	}
	return ctx, func() {
		for _, release := range releases {
			release()
		}
		cancel(nil)
	}
}
