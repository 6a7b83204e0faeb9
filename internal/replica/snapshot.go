package replica

import (
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

type snapshots struct {
	sending   atomic.Int64
	receiving sync.Mutex
}

var errSnapshotBusy = errors.New("too many snapshots are in transfer")

// sendSnapshot sends the store, as it stands now, in place of the empty snapshot that Raft made.
func (r *Replica) sendSnapshot(m *raftpb.Message) {
	err := r.transferStore(proto.CloneOf(m))
	if err != nil && r.ctx.Err() == nil {
		r.logger.Warn("could not send a snapshot", "remote-peer-id", wire.HexID(m.GetTo()), "error", err)
		// Raft would ask again at the next heartbeat, and each try costs a flush.
		sleep(r.ctx, r.options.ElectionTimeout/2)
	}
	r.node.SnapshotSent(m.GetTo(), err == nil)
}

func (r *Replica) transferStore(m *raftpb.Message) error {
	sending := r.snapshots.sending.Add(1)
	defer r.snapshots.sending.Add(-1)
	if limit := r.options.MaxSnapshots; limit > 0 && sending > int64(limit) {
		return errSnapshotBusy
	}
	if !r.transport.Connected(m.GetTo()) {
		return peer.ErrUnreachable
	}
	if err := r.machine.CheckSound(); err != nil {
		return err
	}
	checkpoint, err := r.store.Checkpoint(r.ctx.Done())
	if err != nil {
		return err
	}
	if m.Snapshot.Metadata, err = state.Describe(checkpoint.Marker); err == nil {
		r.logger.Info("sending a snapshot", "remote-peer-id", wire.HexID(m.GetTo()), "index", m.Snapshot.Metadata.GetIndex())
		// The store may have moved on into a later term, of which this message must tell nothing.
		if m.Snapshot.Metadata.GetTerm() > m.GetTerm() {
			err = errors.New("this member no longer leads")
		} else {
			err = r.transport.SendSnapshot(m, checkpoint.Send)
		}
	}
	return errors.Join(err, checkpoint.Close())
}

func (r *Replica) receiveSnapshot(m *raftpb.Message, data io.Reader) error {
	if !r.snapshots.receiving.TryLock() {
		return errSnapshotBusy
	}
	defer r.snapshots.receiving.Unlock()
	index := m.GetSnapshot().GetMetadata().GetIndex()
	if index <= r.node.Commit() {
		// Raft will decline it, but must get to say how far this member is.
		if _, err := r.node.OfferSnapshot(m); err != nil {
			return err
		}
		return r.store.Skip(data)
	}
	if err := r.store.Receive(data, index); err != nil {
		return err
	}
	accepted, err := r.node.OfferSnapshot(m)
	if err == nil && !accepted {
		return r.store.Discard(index)
	}
	return err
}
