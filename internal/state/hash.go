package state

import (
	"cmp"
	"hash/crc32"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/wire"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// paceEveryBytes is how much is hashed between two calls of a hasher's pace.
const paceEveryBytes = 1 << 20

// hasher sums logical state: what reads can see, however it happens to be stored.
type hasher struct {
	sum     uint32
	pending wire.Writer
	// pace may wait, and ends the work by returning an error.
	pace func() error
}

func (h *hasher) add(key []byte, r mvcc.Record) error {
	h.pending.Bytes(key)
	for _, field := range [...]int64{int64(r.Create), int64(r.Mod), r.Version, r.Lease} {
		h.pending.Int(field)
	}
	if h.pending.Bytes(r.Value); len(h.pending) < paceEveryBytes {
		return nil
	}
	h.finish()
	return h.pace()
}

func (h *hasher) finish() uint32 {
	h.sum, h.pending = crc32.Update(h.sum, castagnoli, h.pending), h.pending[:0]
	return h.sum
}

func (h *hasher) addAll(it mvcc.Iterator, skip func(key []byte) bool) error {
	defer it.Close()
	for it.Next() {
		if skip != nil && skip(it.Key()) {
			continue
		}
		if err := h.add(it.Key(), *it.Record()); err != nil {
			return err
		}
	}
	return it.Err()
}

// addHistory hashes the keys at the horizon, and then each change up to a revision.
func (h *hasher) addHistory(v *mvcc.View, through mvcc.Revision) error {
	horizon := max(v.Horizon(mvcc.Keys), mvcc.FirstRevision)
	err := h.addAll(v.ScanAt(mvcc.Keys, mvcc.Span{}, horizon, false), nil)
	if err != nil {
		return err
	}
	walkErr := v.EachChange(mvcc.Keys, horizon+1, func(c *mvcc.Change) bool {
		if c.Revision > through {
			return false
		}
		var event mvcc.Event
		if event, err = v.Event(mvcc.Keys, c, false); err == nil {
			err = h.add(event.Key, event.Record)
		}
		return err == nil
	})
	return cmp.Or(err, walkErr)
}

// HashKV hashes the history of the keys up to a revision, or all of it if that is 0. Members with
// one horizon agree on it. It calls pace now and then, and ends with pace's first error.
func (m *Machine) HashKV(revision int64, pace func() error) (*pb.HashKVResponse, error) {
	return view(m, func(v *mvcc.View) (*pb.HashKVResponse, error) {
		through := v.Revision()
		if revision > 0 {
			through = mvcc.Revision(revision)
		}
		if err := checkRange(v, &pb.RangeRequest{Revision: revision}); err != nil {
			return nil, err
		}
		h := hasher{pace: pace}
		if err := h.addHistory(v, through); err != nil {
			return nil, err
		}
		return &pb.HashKVResponse{
			Header: &pb.ResponseHeader{Revision: int64(v.Revision())},
			Hash:   h.finish(), HashRevision: int64(through), CompactRevision: int64(v.Horizon(mvcc.Keys)),
		}, nil
	})
}

// Hash sums all of a view but its history. Members agree on it at any one entry.
func Hash(v *mvcc.View, pace func() error) (uint32, error) {
	h := hasher{pace: pace}
	h.pending.Bytes(v.Marker())
	h.pending.Int(int64(v.Revision()))
	h.pending.Int(int64(v.Horizon(mvcc.Keys)))
	h.pending.Int(int64(v.Horizon(mvcc.Tables)))
	if err := h.addAll(v.Scan(mvcc.Keys, mvcc.Span{}, false), nil); err != nil {
		return 0, err
	}
	if err := h.addAll(v.Scan(mvcc.Tables, mvcc.Span{}, false), v.Discarded); err != nil {
		return 0, err
	}
	err := v.EachMeta(mvcc.Span{}, func(name, value []byte) error { return h.add(name, mvcc.Record{Value: value}) })
	return h.finish(), err
}
