package replica

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/terse"
)

// host is the replica as consensus and the transport see it.
type host struct{ *Replica }

func (h host) Send(m *raftpb.Message) {
	switch {
	case h.ctx.Err() != nil:
	case m.GetType() == raftpb.MsgSnap:
		h.spawn(func() { h.sendSnapshot(m) })
	default:
		h.transport.Send(m)
	}
}

func (h host) Flush() { h.transport.Flush() }

func (h host) Applied() *raftpb.SnapshotMetadata { return h.machine.Summary().Describe() }

func (h host) Voters() (voters []uint64, term uint64) {
	applied := h.machine.Summary()
	return applied.Voters, applied.Term
}

func (h host) Apply(entries []*raftpb.Entry) (changes []consensus.ConfChange, err error) {
	start := time.Now()
	err = h.machine.Apply(entries, func(e *state.Effects) {
		for _, change := range e.ConfChanges {
			changes = append(changes, consensus.ConfChange(change))
		}
		h.applied(e)
	})
	h.metrics.applyTime.Observe(time.Since(start).Seconds())
	if len(changes) > 0 && (err == nil || errors.Is(err, state.ErrRemoved)) {
		// A restart must not go back to members that have since shut down, and wait for their votes.
		if flushErr := h.flush(); flushErr != nil {
			return nil, flushErr
		}
	}
	if errors.Is(err, state.ErrRemoved) {
		// The others may have yet to hear that the removal is committed, and its asker the answer.
		sleep(h.ctx, 3*h.options.Heartbeat)
	}
	return changes, err
}

// applied tells everyone of a batch. Those who asked for it come last, so that whatever they do
// next finds it everywhere.
func (r *Replica) applied(e *state.Effects) {
	r.followCluster(e.Cluster) // An alarm must end the watchers before they get the batch's events.
	r.watches.Publish(e.Revision, e.Events)
	r.followReign(e)
	for _, observer := range r.observers {
		observer.Applied(e)
	}
	if e.Check {
		r.startStateCheck(e.Index)
	}
	if e.Unfolded {
		terse.Signal(r.fold)
	}
	r.reads.advance(e.Summary)
	r.proposer.settle(e.Own, e.Term)
}

func (h host) Install(index uint64) error {
	if err := h.machine.Install(index); err != nil {
		return err
	}
	now := h.machine.Summary()
	h.followCluster(now.Cluster)
	h.watches.Skip(now.Revision)
	for _, observer := range h.observers {
		observer.Skipped()
	}
	terse.Signal(h.fold)
	h.reads.advance(now)
	incarnation, counted := h.machine.LastCounted()
	h.proposer.skip(incarnation, counted, now.Term)
	h.logger.Info("installed a snapshot from the leader", "index", index, "revision", now.Revision)
	return nil
}

func (r *Replica) followCluster(cluster *state.Cluster) {
	if cluster == r.peersOf {
		return
	}
	if err := r.checkVersion(cluster); err != nil {
		r.fail(err)
	} else if r.peersOf != nil && cluster.InUse() > r.peersOf.InUse() {
		r.logger.Info("all members have been upgraded", "protocol", cluster.InUse())
	}
	r.peersOf = cluster
	r.watches.Refuse(r.machine.CheckSound())
	for _, member := range cluster.Members {
		r.transport.SetPeer(member.ID, member.PeerURLs)
	}
	for _, id := range cluster.Removed {
		r.transport.RemovePeer(id)
	}
}

func (h host) ReadConfirmed(read raft.ReadState) { h.reads.confirm(read) }
func (h host) Synced(took time.Duration)         { h.metrics.syncTime.Observe(took.Seconds()) }
func (h host) Fault(err error)                   { h.fail(err) }

func (h host) Step(messages ...*raftpb.Message) { h.node.Step(messages...) }
func (h host) WasRemoved(member uint64) bool    { return h.machine.Cluster().WasRemoved(member) }
func (h host) Unreachable(member uint64)        { h.node.Unreachable(member) }
func (h host) HungUp(member uint64)             { h.node.Suspect(member) }

func (h host) Expelled() {
	if h.isIdleFounder() {
		h.fail(errClusterIsRunning)
	}
	h.fail(state.ErrRemoved)
}

func (h host) ReceiveSnapshot(m *raftpb.Message, data io.Reader) error {
	return h.receiveSnapshot(m, data)
}

func (h host) Describe() []byte {
	body, _ := json.Marshal(description{h.ClusterID(), h.machine.Cluster().Members}) // Its types all encode.
	return body
}

func (h host) AnswerAtOnce(from peer.Caller, method peer.Method, request []byte) (reply []byte, done bool) {
	if answer := h.quickMethods[method]; answer != nil {
		return answer(from, request)
	}
	return nil, false
}

func (h host) Answer(ctx context.Context, from peer.Caller, method peer.Method, request []byte) ([]byte, error) {
	if answer := h.methods[method]; answer != nil {
		return answer(ctx, from, request)
	}
	return nil, coreerr.Newf(coreerr.Unsupported, "quorate: member %x knows no call %d", h.ID(), method)
}
