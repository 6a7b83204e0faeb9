package group

import (
	"errors"
	"io"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/state"
)

// application is the group as the Raft driver sees it.
type application struct{ group *Group }

func (a application) Send(m *raftpb.Message) {
	n := a.group.node
	switch {
	case n.Context().Err() != nil:
	case m.GetType() == raftpb.MsgSnap:
		n.Go(func() { a.group.snapshots.send(m) })
	default:
		n.Transport().Send(m)
	}
}

func (a application) Flush() { a.group.node.Transport().Flush() }

func (a application) Applied() *raftpb.SnapshotMetadata { return a.group.State().Summary().Describe() }

func (a application) Voters() (voters []uint64, term uint64) {
	applied := a.group.State().Summary()
	return applied.Voters, applied.Term
}

func (a application) Origin(data []byte) (consensus.Origin, bool) {
	id, err := command.DecodeID(data)
	return consensus.Origin{Member: id.Member, Incarnation: id.Incarnation, Sequence: id.Sequence, Term: id.Term}, err == nil
}

func (a application) ReadConfirmed(read raft.ReadState) { a.group.barrier.confirm(read) }
func (a application) Synced(took time.Duration)         { a.group.metrics.syncTime.Observe(took.Seconds()) }
func (a application) Fault(err error)                   { a.group.node.Fail(err) }

func (a application) Apply(entries []*raftpb.Entry) (changes []consensus.ConfChange, err error) {
	g := a.group
	start := time.Now()
	g.applyingSince.Store(&start)
	defer g.applyingSince.Store(nil)
	err = g.State().Apply(entries, func(e *state.Effects) {
		for _, change := range e.ConfChanges {
			changes = append(changes, consensus.ConfChange(change))
		}
		a.publish(e)
	})
	g.metrics.applyTime.Observe(time.Since(start).Seconds())
	removed := errors.Is(err, state.ErrRemoved)
	if len(changes) > 0 && (err == nil || removed) {
		// Make the new membership durable. Otherwise a restart could go back to the old one, and wait
		// for the votes of members that have shut down since.
		if flushErr := g.storage.Flush(g.node); flushErr != nil {
			return nil, flushErr
		}
	}
	if removed {
		// Stay for a moment. The others may not know yet that the removal is committed, and the client
		// that asked for it may not have its answer.
		node.Sleep(g.node.Context(), 3*g.node.Heartbeat())
	}
	return changes, err
}

// publish tells everyone of a batch. Its proposers come last, so that whatever they do next finds
// its effects everywhere.
func (a application) publish(e *state.Effects) {
	g := a.group
	elected := g.followTerm(e.Term)
	for _, s := range g.subscribers {
		if s.Applied != nil {
			s.Applied(e)
		}
		if s.Elected != nil && elected != nil {
			s.Elected(elected, e)
		}
	}
	g.barrier.advance(e.Summary)
	g.proposer.applied(e.OwnProposals, e.Term, time.Now())
}

func (a application) Install(index uint64) error {
	g := a.group
	if err := g.State().Install(index); err != nil {
		return err
	}
	restored := g.State().Summary()
	assert.That(restored.Index == index, "the snapshot for entry %d holds the state of entry %d", index, restored.Index)
	for _, s := range g.subscribers {
		if s.Restored != nil {
			s.Restored(restored)
		}
	}
	g.barrier.advance(restored)
	incarnation, sequence := g.State().LastAccepted()
	g.proposer.restored(incarnation, sequence, restored.Term, time.Now())
	g.node.Logger().Info("installed a snapshot from the leader", "index", index, "revision", restored.Revision)
	return nil
}

// inbound is the group as the transport sees it.
type inbound struct{ group *Group }

func (in inbound) Step(messages ...*raftpb.Message) { in.group.raft.Step(messages...) }
func (in inbound) Unreachable(member uint64)        { in.group.raft.Unreachable(member) }
func (in inbound) Disconnected(member uint64)       { in.group.raft.PeerDisconnected(member) }

func (in inbound) ReceiveSnapshot(m *raftpb.Message, data io.Reader) error {
	return in.group.snapshots.receive(m, data)
}
