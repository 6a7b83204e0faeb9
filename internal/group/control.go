package group

import (
	"context"
	"time"

	"go.etcd.io/raft/v3/tracker"

	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/consensus/raftlog"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/wire"
)

// Control operates a group. Only the services that manage the member have it.
type Control struct{ group *Group }

// RaftHandler returns where the transport must deliver the group's traffic.
func (c *Control) RaftHandler() peer.RaftHandler { return inbound{c.group} }

// Start has the member take part in the group.
func (c *Control) Start() {
	c.group.raft.Start()
	c.group.node.Go(c.tick)
	c.group.node.Go(c.group.pacer.run)
	c.group.node.Go(c.watchStoreDisk)
	c.group.node.Go(c.group.snapshots.discardAbandoned)
}

// Stop waits for the append and the apply that are under way. The node must have stopped.
func (c *Control) Stop() error { return c.group.raft.Stop() }

// tick is the group's only timer. It ticks Raft at each heartbeat. It also lets the proposer and the
// barrier time out and resend their requests, then and whenever the leader changes.
func (c *Control) tick() {
	g, n := c.group, c.group.node
	ticks := n.Config().Clock.Ticks(n.Context(), n.Heartbeat())
	leadership := g.Leadership()
	c.noteLeader(leadership)
	for {
		select {
		case <-n.Done():
			return
		case <-ticks:
			g.raft.Tick()
			n.Transport().Tick()
		case <-leadership.Changed:
			leadership = g.Leadership()
			c.noteLeader(leadership)
		}
		g.proposer.tick(leadership, time.Now())
		g.barrier.tick(leadership, time.Now())
	}
}

func (c *Control) noteLeader(now *consensus.Leadership) {
	if now.Leader != 0 {
		c.group.metrics.leaderChanges.Add(1)
		c.group.node.Logger().Info("the cluster has a leader", "leader", wire.HexID(now.Leader), "term", now.Term)
	}
}

// TransferLeadership makes another voter the leader in place of this member, and waits until it is.
func (c *Control) TransferLeadership(ctx context.Context, to uint64) error {
	g := c.group
	if !g.isLeader() {
		return coreerr.ErrNotLeader
	}
	if member, ok := g.State().Cluster().Member(to); !ok || member.Learner || to != g.node.ID() && g.raft.IsPassive(to) {
		return coreerr.ErrBadTransferee
	}
	if term := g.term.Load(); term != nil {
		resume := term.suspendUnconfirmedReads(ctx)
		defer resume()
	}
	return NewRouter(g).WithLeader(ctx, func(leadership *consensus.Leadership) error {
		if leadership.Leader == to {
			return nil
		}
		g.raft.TransferLeader(to)
		return coreerr.ErrNotLeader // WithLeader then tries again.
	})
}

// StepDown transfers leadership to the best successor, if this member leads and there is one. A
// member that is about to stop calls it, so that the others need not detect its loss.
func (c *Control) StepDown(ctx context.Context) error {
	g := c.group
	to := g.raft.Successor()
	if !g.isLeader() || to == 0 || !g.node.Transport().Connected(to) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*g.node.ElectionTimeout())
	defer cancel()
	return c.TransferLeadership(ctx, to)
}

// CommitIndex returns the last entry that this member knows to be committed.
func (c *Control) CommitIndex() uint64 { return c.group.raft.Commit() }

// LogEnd names the last entry of the log, which need not be committed.
func (c *Control) LogEnd() raftlog.Position { return c.group.storage.Log.Last() }

// Progress returns how far each member's log matches this one's. It is empty unless this member leads.
func (c *Control) Progress() map[uint64]tracker.Progress { return c.group.raft.Progress() }

// TruncateLog drops the entries up to an index, whose effects the store must have flushed.
func (c *Control) TruncateLog(through uint64) error { return c.group.raft.TruncateLog(through) }
