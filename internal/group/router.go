package group

import (
	"context"
	"errors"
	"time"

	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/peer"
)

// Router sends requests to whichever member leads a group, and retries them when that changes.
type Router struct{ group *Group }

// NewRouter returns a router for a group.
func NewRouter(g *Group) Router { return Router{g} }

// LeaderGone reports whether an error means only that the request must go to another leader.
func LeaderGone(err error) bool {
	return err != nil && (errors.Is(err, peer.ErrUnreachable) || errors.Is(err, coreerr.ErrNotLeader) ||
		errors.Is(err, coreerr.ErrLeaderChanged) || errors.Is(err, coreerr.ErrStopped))
}

// WithLeader runs attempt once a leader is known, and again for as long as it fails with LeaderGone.
// It gives up with coreerr.ErrTimeout once no leader has answered for the request timeout.
func (r Router) WithLeader(ctx context.Context, attempt func(*consensus.Leadership) error) error {
	n := r.group.node
	var deadline time.Time
	for {
		leadership := r.group.Leadership()
		if leadership.Leader != 0 {
			start := time.Now()
			if err := attempt(leadership); !LeaderGone(err) {
				return err
			}
			// An attempt may wait on purpose, as for a lock. That time does not count towards the timeout.
			if time.Since(start) > n.RequestTimeout() {
				deadline = time.Time{}
			}
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(n.RequestTimeout())
		} else if time.Now().After(deadline) {
			return coreerr.ErrTimeout
		}
		select {
		case <-leadership.Changed:
		case <-time.After(n.Heartbeat() / 2):
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-n.Done():
			return coreerr.ErrStopped
		}
	}
}

// Call calls one leader, once. It fails with peer.ErrUnreachable if that leadership ends first.
func (r Router) Call(ctx context.Context, leadership *consensus.Leadership, method peer.Method, request []byte) ([]byte, error) {
	return r.group.node.Call(ctx, leadership.Changed, leadership.Leader, method, request)
}

// Ask calls the leader, through any change of leader. The call must be safe to repeat.
func (r Router) Ask(ctx context.Context, method peer.Method, request []byte) (reply []byte, err error) {
	err = r.WithLeader(ctx, func(leadership *consensus.Leadership) (err error) {
		reply, err = r.Call(ctx, leadership, method, request)
		return err
	})
	return reply, err
}
