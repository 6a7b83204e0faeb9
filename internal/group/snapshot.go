package group

import (
	"cmp"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

// snapshots sends the store to followers that lack entries which the log no longer has, and receives
// it from a leader.
type snapshots struct {
	group   *Group
	sending atomic.Int64
	// receiving is held by whoever uses the store's incoming files, and guards brokeOffAt.
	receiving  chan struct{}
	brokeOffAt time.Time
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
	// A copy costs a flush, so first make sure that the receiver has room for one.
	source, bytes, err := g.storage.Store.Outline()
	if err := cmp.Or(err, g.State().CheckNotCorrupt()); err != nil {
		return err
	}
	answer, err := s.offer(m.GetTo(), source)
	if err := cmp.Or(err, answer.checkRoom(bytes)); err != nil {
		return err
	}
	checkpoint, err := g.storage.Store.Checkpoint(g.node.Done())
	if err != nil {
		return err
	}
	return errors.Join(s.sendCheckpoint(m, checkpoint, answer), checkpoint.Close())
}

func (s *snapshots) sendCheckpoint(m *raftpb.Message, checkpoint *mvcc.Checkpoint, answer offerAnswer) (err error) {
	g := s.group
	m.Snapshot.Metadata, err = state.Describe(checkpoint.Marker)
	if err := cmp.Or(err, answer.checkRoom(totalBytes(checkpoint.Files))); err != nil {
		return err
	}
	// The store may have applied entries of a later term since Raft made the message. A leader
	// must not send those under its own, older term.
	if m.Snapshot.Metadata.GetTerm() > m.GetTerm() {
		return errors.New("this member no longer leads")
	}
	g.node.Logger().Info("sending a snapshot", "remote-peer-id", wire.HexID(m.GetTo()), "index", m.Snapshot.Metadata.GetIndex(),
		"bytes", totalBytes(checkpoint.Files), "kept-bytes", totalBytes(answer.kept))
	return g.node.Transport().SendSnapshot(m, func(w io.Writer) error {
		return checkpoint.Send(newPacedWriter(w, g), answer.kept)
	})
}

func (s *snapshots) receive(m *raftpb.Message, data io.Reader) error {
	g := s.group
	if !s.startReceiving() {
		return errSnapshotBusy
	}
	defer s.endReceiving()
	index := m.GetSnapshot().GetMetadata().GetIndex()
	if index <= g.raft.Commit() {
		// Raft will decline the snapshot. Offer it anyway, so that Raft tells the leader our real index.
		if _, err := g.raft.OfferSnapshot(m); err != nil {
			return err
		}
		return g.storage.Store.Skip(data)
	}
	if err := g.storage.Store.Receive(&roomReader{data: data, snapshots: s}, index); err != nil {
		s.brokeOffAt = time.Now()
		if errors.Is(err, errNoSnapshotRoom) {
			return errors.Join(err, g.storage.Store.DiscardIncoming())
		}
		return err
	}
	accepted, err := g.raft.OfferSnapshot(m)
	if err == nil && !accepted {
		return g.storage.Store.Discard(index)
	}
	return err
}
