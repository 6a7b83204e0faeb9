package state

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// keyReader is a view or the writer's batch.
type keyReader interface {
	Revision() mvcc.Revision
	CheckRevision(space mvcc.Space, at mvcc.Revision) error
	GetAt(space mvcc.Space, key []byte, at mvcc.Revision) (mvcc.Record, error)
	ScanHeads(span mvcc.Span, at mvcc.Revision, reverse bool) mvcc.Iterator
	WithValue(key []byte, record mvcc.Record) (mvcc.Record, error)
	CountKeys(span mvcc.Span, at mvcc.Revision) (int, error)
}

// Range reads keys from the newest view. A request in key order takes no more keys once they and
// their values come to maxBytes.
func (m *Machine) Range(who auth.Identity, request *pb.RangeRequest, maxBytes int, meter *Meter) (*pb.RangeResponse, error) {
	return view(m, func(v *mvcc.View) (*pb.RangeResponse, error) {
		if err := cmp.Or(m.CheckNotCorrupt(), m.Auth().CheckRead(who, request.Key, request.RangeEnd), checkRange(v, request)); err != nil {
			return nil, err
		}
		return readRange(v, request, maxBytes, &pb.ResponseHeader{Revision: int64(v.Revision())}, meter)
	})
}

func requestedRevision(request *pb.RangeRequest) mvcc.Revision {
	if request.Revision <= 0 {
		return mvcc.Latest
	}
	return mvcc.Revision(request.Revision)
}

func checkRange(r keyReader, request *pb.RangeRequest) error {
	if request.Revision > int64(r.Revision()) {
		return coreerr.ErrFutureRevision
	}
	return refuseRevision(r.CheckRevision(mvcc.Keys, requestedRevision(request)))
}

func refuseRevision(err error) error {
	switch {
	case errors.Is(err, mvcc.ErrCompacted):
		return coreerr.ErrCompacted
	case errors.Is(err, mvcc.ErrFutureRevision):
		return coreerr.ErrFutureRevision
	}
	return err
}

func readRange(r keyReader, request *pb.RangeRequest, maxBytes int, header *pb.ResponseHeader, meter *Meter) (*pb.RangeResponse, error) {
	response := &pb.RangeResponse{Header: header}
	at := requestedRevision(request)
	if len(request.RangeEnd) == 0 {
		record, err := r.GetAt(mvcc.Keys, request.Key, at)
		if record.Exists() {
			response.Count = 1
		}
		if record.Exists() && !request.CountOnly && passesFilters(request, record) {
			if request.KeysOnly {
				record.Value = nil
			}
			if meter.admitRecord(request.Key, record.Value) {
				response.Kvs = []*mvccpb.KeyValue{record.KeyValue(request.Key)}
			}
		}
		return response, cmp.Or(err, meter.checkLimit())
	}

	span := mvcc.EtcdSpan(request.Key, request.RangeEnd)
	counted := 0
	if !request.CountOnly {
		p := page{request: request, maxBytes: maxBytes, meter: meter}
		var err error
		if span, counted, err = p.fill(r, span, at); err != nil {
			return nil, err
		}
		response.Kvs = p.kvs
		response.More = p.more
	}
	uncounted, err := r.CountKeys(span, at)
	response.Count = int64(counted + uncounted)
	return response, err
}

func passesFilters(request *pb.RangeRequest, record mvcc.Record) bool {
	within := func(revision mvcc.Revision, low, high int64) bool {
		return int64(revision) >= low && (high == 0 || int64(revision) <= high)
	}
	return within(record.Mod, request.MinModRevision, request.MaxModRevision) &&
		within(record.Create, request.MinCreateRevision, request.MaxCreateRevision)
}

// page gathers the keys that a range returns.
type page struct {
	request  *pb.RangeRequest
	maxBytes int
	meter    *Meter
	kvs      []*mvccpb.KeyValue
	more     bool

	// keys and bytes count what the page holds, or would if the meter had admitted it all. A sorted
	// page is cut back now and then, so the meter is told only of its peak.
	keys, bytes, peakBytes int

	// Keys and values are copied into slabs, since a page has many and they all die together.
	kvSlab   []mvccpb.KeyValue
	byteSlab []byte
}

const (
	maxSlabKeys  = 256
	maxSlabBytes = 64 << 10
	// sortSlack is how far a sorted page may grow past twice its limit before it is cut back.
	sortSlack = 256
)

// fill walks span until the page is complete. It returns how many keys it passed, and the part of
// span that it did not reach.
func (p *page) fill(r keyReader, span mvcc.Span, at mvcc.Revision) (rest mvcc.Span, passed int, err error) {
	limit := math.MaxInt
	if p.request.Limit > 0 {
		limit = int(p.request.Limit)
	}
	descending := p.request.SortOrder == pb.RangeRequest_DESCEND
	inWalkOrder := p.request.SortTarget == pb.RangeRequest_KEY
	it := r.ScanHeads(span, at, inWalkOrder && descending)
	defer it.Close()

	for ; it.Next(); passed++ {
		p.meter.Steps += it.Record().ValueBytes() / bytesPerStep
		if !inWalkOrder {
			p.meter.Steps += sortSteps
		}
		if !passesFilters(p.request, *it.Record()) {
			continue
		}
		if inWalkOrder && (p.keys == limit || p.bytes >= p.maxBytes) {
			p.more = true
			key := bytes.Clone(it.Key())
			if descending {
				span.End = mvcc.Point(key).End
			} else {
				span.Start = key
			}
			return span, passed, nil
		}
		if err := cmp.Or(p.add(r, it.Key(), *it.Record()), p.meter.checkLimit()); err != nil {
			return span, 0, err
		}
		if !inWalkOrder && (p.keys-sortSlack)/2 > limit {
			p.sortAndCut(limit)
		}
	}
	if !inWalkOrder {
		p.sortAndCut(limit)
	}
	if p.request.KeysOnly {
		for _, kv := range p.kvs {
			kv.Value = nil
		}
	}
	return mvcc.Span{End: []byte{}}, passed, it.Err()
}

// add reads a large value only once it is sure to be kept.
func (p *page) add(r keyReader, key []byte, record mvcc.Record) (err error) {
	wantsValue := !p.request.KeysOnly || p.request.SortTarget == pb.RangeRequest_VALUE
	size := len(key)
	if wantsValue {
		size += record.ValueBytes()
	}
	p.keys++
	p.bytes += size
	growth := max(p.bytes+p.keys*keyValueBytes-p.peakBytes, 0)
	p.peakBytes += growth
	if !p.meter.admit(growth) {
		p.kvs = nil
		return nil
	}
	if !wantsValue {
		record.Value = nil
	} else if record, err = r.WithValue(key, record); err != nil {
		return err
	}
	p.append(key, &record)
	return nil
}

func (p *page) append(key []byte, record *mvcc.Record) {
	size := len(key) + len(record.Value)
	if p.request.SortTarget != pb.RangeRequest_KEY && p.request.Limit > 0 {
		// Most of these are cut again, and the few that stay would each keep a slab alive.
		record.Value = bytes.Clone(record.Value)
		p.kvs = append(p.kvs, record.KeyValue(bytes.Clone(key)))
		return
	}
	if size > cap(p.byteSlab)-len(p.byteSlab) {
		// A slab is at most an eighth unused, or else holds one record exactly.
		slabBytes := min(4*p.bytes, maxSlabBytes)
		if size > maxSlabBytes/8 {
			slabBytes = size
		}
		p.byteSlab = make([]byte, 0, slabBytes)
	}
	if len(p.kvSlab) == 0 {
		p.kvSlab = make([]mvccpb.KeyValue, min(4*len(p.kvs)+4, maxSlabKeys))
	}
	kv := &p.kvSlab[0]
	p.kvSlab = p.kvSlab[1:]
	record.Value = p.keep(record.Value)
	p.kvs = append(p.kvs, record.Fill(kv, p.keep(key)))
}

func (p *page) keep(b []byte) []byte {
	start := len(p.byteSlab)
	p.byteSlab = append(p.byteSlab, b...)
	return slices.Clip(p.byteSlab[start:])
}

func (p *page) sortAndCut(limit int) {
	if p.meter.Incomplete {
		// Which keys would stay is unknown, so take them to be of average size.
		if p.keys > limit {
			p.bytes = p.bytes / p.keys * limit
			p.keys = limit
		}
		return
	}
	slices.SortStableFunc(p.kvs, func(a, b *mvccpb.KeyValue) int {
		if p.request.SortOrder == pb.RangeRequest_DESCEND {
			a, b = b, a
		}
		switch p.request.SortTarget {
		case pb.RangeRequest_VERSION:
			return cmp.Compare(a.Version, b.Version)
		case pb.RangeRequest_CREATE:
			return cmp.Compare(a.CreateRevision, b.CreateRevision)
		case pb.RangeRequest_MOD:
			return cmp.Compare(a.ModRevision, b.ModRevision)
		case pb.RangeRequest_VALUE:
			return bytes.Compare(a.Value, b.Value)
		}
		return bytes.Compare(a.Key, b.Key)
	})
	if len(p.kvs) <= limit {
		return
	}
	for _, kv := range p.kvs[limit:] {
		p.bytes -= len(kv.Key) + len(kv.Value)
	}
	p.kvs = slices.Delete(p.kvs, limit, len(p.kvs))
	p.keys = limit
	p.more = true
}

// eachKey visits the latest records of one of etcd's ranges. What it passes is valid during the call,
// and may lack a large value.
func eachKey(r keyReader, key, rangeEnd []byte, visit func(key []byte, record mvcc.Record) bool) error {
	if len(rangeEnd) == 0 {
		record, err := r.GetAt(mvcc.Keys, key, mvcc.Latest)
		if record.Exists() {
			visit(key, record)
		}
		return err
	}
	it := r.ScanHeads(mvcc.EtcdSpan(key, rangeEnd), mvcc.Latest, false)
	defer it.Close()
	for it.Next() {
		if !visit(it.Key(), *it.Record()) {
			break
		}
	}
	return it.Err()
}
