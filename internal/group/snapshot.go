package group

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

// snapshots sends the store to followers that lack entries which the log no longer has, and receives
// it from a leader.
type snapshots struct {
	group     *Group
	sending   atomic.Int64
	receiving sync.Mutex
}

var errSnapshotBusy = errors.New("too many snapshots are in transfer")

// send sends the store, as it stands now, in place of the empty snapshot that Raft made.
func (s *snapshots) send(m *raftpb.Message) {
	g := s.group
	err := s.sendStore(proto.CloneOf(m))
	if err != nil && g.node.Context().Err() == nil {
		g.node.Logger().Warn("could not send a snapshot", "remote-peer-id", wire.HexID(m.GetTo()), "error", err)
		// Raft would ask again at the next heartbeat, and each try costs a flush.
		node.Sleep(g.node.Context(), g.node.ElectionTimeout()/2)
	}
	g.raft.SnapshotSent(m.GetTo(), err == nil)
}

func (s *snapshots) sendStore(m *raftpb.Message) error {
	g := s.group
	sending := s.sending.Add(1)
	defer s.sending.Add(-1)
	if limit := g.config.MaxSnapshots; limit > 0 && sending > int64(limit) {
		return errSnapshotBusy
	}
	if !g.node.Transport().Connected(m.GetTo()) {
		return peer.ErrUnreachable
	}
	if err := g.State().CheckNotCorrupt(); err != nil {
		return err
	}
	checkpoint, err := g.storage.Store.Checkpoint(g.node.Done())
	if err != nil {
		return err
	}
	if m.Snapshot.Metadata, err = state.Describe(checkpoint.Marker); err == nil {
		g.node.Logger().Info("sending a snapshot", "remote-peer-id", wire.HexID(m.GetTo()), "index", m.Snapshot.Metadata.GetIndex())
		// The store may have applied entries of a later term since Raft made the message. A leader
		// must not send those under its own, older term.
		if m.Snapshot.Metadata.GetTerm() > m.GetTerm() {
			err = errors.New("this member no longer leads")
		} else {
			err = g.node.Transport().SendSnapshot(m, checkpoint.Send)
		}
	}
	return errors.Join(err, checkpoint.Close())
}

func (s *snapshots) receive(m *raftpb.Message, data io.Reader) error {
	g := s.group
	if !s.receiving.TryLock() {
		return errSnapshotBusy
	}
	defer s.receiving.Unlock()
	index := m.GetSnapshot().GetMetadata().GetIndex()
	if index <= g.raft.Commit() {
		// Raft will decline the snapshot. Offer it anyway, so that Raft tells the leader our real index.
		if _, err := g.raft.OfferSnapshot(m); err != nil {
			return err
		}
		return g.storage.Store.Skip(data)
	}
	if err := g.storage.Store.Receive(data, index); err != nil {
		return err
	}
	accepted, err := g.raft.OfferSnapshot(m)
	if err == nil && !accepted {
		return g.storage.Store.Discard(index)
	}
	return err
}
