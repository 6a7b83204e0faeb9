package peer

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/wakeup"
	"github.com/quoratedb/quorate/internal/wire"
)

// link keeps up this member's connection to one peer.
type link struct {
	traffic
	transport *Transport
	member    uint64
	urls      atomic.Pointer[[]string]
	// conn is the connection that this member has dialed, and accepted the peer's newest. Either may be nil.
	conn, accepted atomic.Pointer[conn]
	dropped        atomic.Bool
	// retryNow cuts short the pause before the next attempt.
	retryNow wakeup.Signal
	ctx      context.Context
	cancel   context.CancelFunc
}

func newLink(t *Transport, member uint64, urls []string) *link {
	l := &link{transport: t, member: member, retryNow: wakeup.NewSignal()}
	l.urls.Store(&urls)
	l.ctx, l.cancel = context.WithCancel(t.ctx)
	return l
}

// connFor returns the connection that a message is to take, or nil.
//
// Heartbeats stop when the connection for entries does. Otherwise a leader that cannot replicate
// would keep its place.
func (l *link) connFor(m *raftpb.Message) *conn {
	dialed, accepted := l.conn.Load(), l.accepted.Load()
	switch m.GetType() {
	case raftpb.MsgHeartbeat, raftpb.MsgHeartbeatResp, raftpb.MsgPreVote, raftpb.MsgPreVoteResp, raftpb.MsgVote, raftpb.MsgVoteResp:
		if dialed != nil && accepted != nil {
			return accepted
		}
	}
	return dialed
}

func (l *link) run() {
	t := l.transport
	logger := t.Logger.With("remote-peer-id", wire.HexID(l.member))
	// A peer that is down is logged once, and one that refuses us once for each reason.
	// Members that start together get a moment to come up.
	const quietAttempts = 10
	reported := ""
	for attempt := 0; ; attempt++ {
		c, err := l.dial(l.ctx, streamPath, attempt)
		if err == nil {
			logger.Info("established TCP streaming connection with remote peer")
			l.conn.Store(c)
			err = t.run(c, l.member)
			l.conn.Store(nil)
			l.dropped.Store(true)
			t.Raft.Disconnected(l.member)
			reported = ""
		}
		reason := "down"
		if refused, ok := errors.AsType[*refusal](err); ok {
			reason = refused.reason
		}
		switch {
		case l.ctx.Err() != nil:
			return
		case reason == removedReason:
			t.Membership.RefusedAsRemoved()
		case strings.HasPrefix(reason, outdatedReason):
			t.Membership.RefusedAsOutdated(err)
		case reason == "down" && attempt < quietAttempts && !l.dropped.Load():
		case reason != reported:
			logger.Warn("no connection to remote peer", "error", err)
			reported = reason
		}
		select {
		case <-l.ctx.Done():
			return
		case <-l.retryNow:
		case <-time.After(t.Heartbeat):
		}
	}
}

// dial takes the peer's URLs in turn, one for each attempt.
func (l *link) dial(ctx context.Context, path string, attempt int) (*conn, error) {
	t := l.transport
	urls := *l.urls.Load()
	greeting := hello{cluster: t.Cluster, from: t.Self, to: l.member, version: t.Version, urls: t.URLs}
	g := handshaker{dial: t.Dial, timeout: t.silenceLimit(), secret: t.Secret, needsProof: t.needsProof()}
	raw, proved, err := g.upgrade(ctx, urls[attempt%len(urls)], path, greeting)
	if err != nil {
		return nil, err
	}
	c := newConn(ctx, raw, &l.traffic)
	if !proved {
		t.closeOnceProofIsNeeded(c)
	}
	return c, nil
}
