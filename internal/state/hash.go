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

func writeRecord(w *wire.Writer, key []byte, r mvcc.Record) {
	w.Bytes(key)
	for _, field := range [...]int64{int64(r.Create), int64(r.Mod), r.Version, r.Lease} {
		w.Int(field)
	}
	w.Bytes(r.Value)
}

func (h *hasher) add(key []byte, r mvcc.Record) error {
	writeRecord(&h.pending, key, r)
	if len(h.pending) < paceEveryBytes {
		return nil
	}
	h.finish()
	return h.pace()
}

func (h *hasher) finish() uint32 {
	h.sum = crc32.Update(h.sum, castagnoli, h.pending)
	h.pending = h.pending[:0]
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

// HashKV hashes the keys as they stood at a revision, or now if that is 0, each with its revisions,
// version and lease. So no compaction changes the hash, as long as it leaves that revision. It calls
// pace now and then, and ends with pace's first error.
func (m *Machine) HashKV(revision int64, pace func() error) (*pb.HashKVResponse, error) {
	return view(m, func(v *mvcc.View) (*pb.HashKVResponse, error) {
		at := v.Revision()
		if revision > 0 {
			at = mvcc.Revision(revision)
		}
		if err := checkRange(v, &pb.RangeRequest{Revision: revision}); err != nil {
			return nil, err
		}
		h := hasher{pace: pace}
		if err := h.addAll(v.ScanAt(mvcc.Keys, mvcc.Span{}, at, false), nil); err != nil {
			return nil, err
		}
		// At the very revision that it has compacted to, etcd repeats the answer that it gave before.
		horizon := v.Horizon(mvcc.Keys)
		if last := m.Summary().lastCompaction; revision > 0 && last.to == at {
			horizon = last.from
		}
		return &pb.HashKVResponse{
			Header: &pb.ResponseHeader{Revision: int64(v.Revision())},
			Hash:   h.finish(), HashRevision: int64(at), CompactRevision: int64(horizon),
		}, nil
	})
}

// HashHistory hashes the keys at their horizon, and each change since. Members agree on it at any one entry.
func HashHistory(v *mvcc.View, pace func() error) (uint32, error) {
	h := hasher{pace: pace}
	horizon := max(v.Horizon(mvcc.Keys), mvcc.FirstRevision)
	err := h.addAll(v.ScanAt(mvcc.Keys, mvcc.Span{}, horizon, false), nil)
	if err != nil {
		return 0, err
	}
	walkErr := v.EachChange(mvcc.Keys, horizon+1, func(c *mvcc.Change) bool {
		var event mvcc.Event
		if event, err = v.Event(mvcc.Keys, c, false); err == nil {
			err = h.add(event.Key, event.Record)
		}
		return err == nil
	})
	return h.finish(), cmp.Or(err, walkErr)
}

// Hash sums all of a view but its history. Members agree on it at any one entry.
func Hash(v *mvcc.View, pace func() error) (uint32, error) {
	h := hasher{pace: pace}
	h.addHeader(v)
	if err := h.addAll(v.Scan(mvcc.Keys, mvcc.Span{}, false), nil); err != nil {
		return 0, err
	}
	if err := h.addAll(v.Scan(mvcc.Tables, mvcc.Span{}, false), v.Discarded); err != nil {
		return 0, err
	}
	err := v.EachMeta(mvcc.Span{}, func(name, value []byte) error { return h.add(name, mvcc.Record{Value: value}) })
	return h.finish(), err
}

func (h *hasher) addHeader(v *mvcc.View) {
	h.pending.Bytes(v.Marker())
	h.pending.Int(int64(v.Revision()))
	h.pending.Int(int64(v.Horizon(mvcc.Keys)))
	h.pending.Int(int64(v.Horizon(mvcc.Tables)))
}
