package group

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"go.etcd.io/raft/v3/raftpb"
	"golang.org/x/time/rate"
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
	// warnings limits the log, since Raft asks again and again.
	warnings rate.Sometimes
}

var (
	errSnapshotBusy   = errors.New("too many snapshots are in transfer")
	errNoSnapshotRoom = errors.New("the receiver's disk has no room for it")
)

// send sends the store, as it stands now, in place of the empty snapshot that Raft made.
func (s *snapshots) send(m *raftpb.Message) {
	g := s.group
	err := s.sendStore(proto.CloneOf(m))
	if err != nil && g.node.Context().Err() == nil {
		s.warnings.Do(func() {
			g.node.Logger().Warn("could not send a snapshot", "remote-peer-id", wire.HexID(m.GetTo()), "error", err)
		})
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
	if err := cmp.Or(g.State().CheckNotCorrupt(), s.checkRoomAt(m.GetTo())); err != nil {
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
	if err := g.storage.Store.Receive(&roomReader{data: data, snapshots: s}, index); err != nil {
		return err
	}
	accepted, err := g.raft.OfferSnapshot(m)
	if err == nil && !accepted {
		return g.storage.Store.Discard(index)
	}
	return err
}

// room is how large a snapshot this member can take. Temporary files give way to it.
func (s *snapshots) room() int64 {
	n := s.group.node
	return n.Space().Measure().RecoveryRoom() + n.Scratch().Bytes()
}

func (s *snapshots) serveRoom(context.Context, peer.Caller, []byte) ([]byte, error) {
	return binary.AppendVarint(nil, s.room()), nil
}

// checkRoomAt spares a transfer that the receiver would have to break off. A member that does not
// say, as one of the first release, is sent the snapshot.
func (s *snapshots) checkRoomAt(member uint64) error {
	n := s.group.node
	usage, err := s.group.storage.Store.Usage()
	if err != nil {
		return err
	}
	reply, _ := n.Ask(n.Context(), member, node.MethodSnapshotRoom, nil)
	if room, length := binary.Varint(reply); length > 0 && room < usage.LiveBytes {
		return errNoSnapshotRoom
	}
	return nil
}

// roomCheckBytes is how much of a snapshot is received between two looks at the disk.
const roomCheckBytes = 1 << 20

// roomReader breaks off a snapshot that is about to fill the disk.
type roomReader struct {
	data      io.Reader
	snapshots *snapshots
	credit    int
}

func (r *roomReader) Read(p []byte) (int, error) {
	if r.credit <= 0 {
		r.credit = int(min(r.snapshots.room(), roomCheckBytes))
	}
	if r.credit <= 0 {
		return 0, errNoSnapshotRoom
	}
	n, err := r.data.Read(p)
	r.credit -= n
	return n, err
}
