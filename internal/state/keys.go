package state

import (
	"bytes"
	"cmp"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// MaxLeaseBytes bounds the records of one lease, and those of the leases that one command expires.
const MaxLeaseBytes = 1 << 30

var errLeaseTooFull = coreerr.New(coreerr.Invalid, "quorate: one lease may hold at most 1 GiB of keys and values")

// recordOverheadBytes stands for the event, the change and the places in runs of a replaced record.
const recordOverheadBytes = 384

// replacementBytes is about what replacing a record adds to a batch: its key stands in all three ranges.
func replacementBytes(key []byte, valueBytes int) int64 {
	return int64(3*len(key) + valueBytes + recordOverheadBytes)
}

func (a *applier) applyPut(who auth.Identity, request *pb.PutRequest) (*pb.PutResponse, error) {
	if a.cluster.OutOfSpace() {
		return nil, coreerr.ErrNoSpace
	}
	if err := (permissions{a.auth, &a.batch.Reader, who}).put(request); err != nil {
		return nil, err
	}
	if err := a.checkPut(request); err != nil {
		return nil, err
	}
	return a.put(request)
}

func (a *applier) checkPut(request *pb.PutRequest) error {
	leaseID := request.Lease
	if leaseID != 0 && a.leases[leaseID] == nil {
		return coreerr.ErrLeaseNotFound
	}
	if request.IgnoreValue || request.IgnoreLease {
		old, err := a.batch.Get(mvcc.Keys, request.Key)
		if err != nil {
			return err
		}
		if !old.Exists() {
			return coreerr.ErrKeyNotFound
		}
		if request.IgnoreLease {
			leaseID = old.Lease
		}
	}
	// An expiry deletes all of a lease's keys in one batch, and cannot be refused. So their size is
	// bounded here. One command can pass the limit, by half as much again at most.
	if leaseID != 0 && a.leases[leaseID].attachedBytes > MaxLeaseBytes {
		return errLeaseTooFull
	}
	return nil
}

func (a *applier) put(request *pb.PutRequest) (*pb.PutResponse, error) {
	old, err := a.batch.Get(mvcc.Keys, request.Key)
	if err != nil {
		return nil, err
	}
	value, lease := request.Value, request.Lease
	if request.IgnoreValue {
		value = old.Value
	}
	if request.IgnoreLease {
		lease = old.Lease
	}
	a.noteReplaced(request.Key, old)
	a.attach(request.Key, value, lease)
	a.puts++
	if err := a.batch.Put(request.Key, old, value, lease); err != nil {
		return nil, err
	}
	if err := a.batch.SpillIfLarge(a.progress.time); err != nil || !a.isAwaited() {
		return nil, err
	}
	response := &pb.PutResponse{Header: a.header()}
	if request.PrevKv && old.Exists() && a.answer.admitRecord(request.Key, old.Value) {
		response.PrevKv = old.KeyValue(request.Key)
	}
	return response, nil
}

// noteReplaced does the bookkeeping for a record that is about to be replaced.
func (a *applier) noteReplaced(key []byte, old mvcc.Record) {
	a.replacedBytes += replacementBytes(key, old.ValueBytes())
	a.detach(key, old)
}

func (a *applier) applyDelete(who auth.Identity, request *pb.DeleteRangeRequest) (*pb.DeleteRangeResponse, error) {
	if err := (permissions{a.auth, &a.batch.Reader, who}).delete(request); err != nil {
		return nil, err
	}
	if err := a.chargeDelete(request, new(int64)); err != nil {
		return nil, err
	}
	return a.delete(request)
}

func (a *applier) delete(request *pb.DeleteRangeRequest) (*pb.DeleteRangeResponse, error) {
	if len(request.RangeEnd) > 0 && (!request.PrevKv || !a.isAwaited()) {
		// Deleting a span as a whole takes a look at each lease.
		if span := mvcc.EtcdSpan(request.Key, request.RangeEnd); a.batch.ManyKeysIn(span) > len(a.leases) {
			return a.deleteSpan(span)
		}
	}
	response := &pb.DeleteRangeResponse{}
	var fault error
	// The walk is not disturbed by the deletions, which all lie behind it.
	err := eachKey(a.batch, request.Key, request.RangeEnd, func(key []byte, old mvcc.Record) bool {
		key = bytes.Clone(key)
		if request.PrevKv && a.isAwaited() && a.answer.admitKeyValue(len(key)+old.ValueBytes()) {
			if old, fault = a.batch.WithValue(key, old); fault != nil {
				return false
			}
			old.Value = bytes.Clone(old.Value)
			response.PrevKvs = append(response.PrevKvs, old.KeyValue(key))
		}
		fault = a.deleteKey(key, old)
		response.Deleted++
		return fault == nil
	})
	response.Header = a.header()
	return response, cmp.Or(fault, err)
}

// deleteSpan has the same effect as deleting each key.
func (a *applier) deleteSpan(span mvcc.Span) (*pb.DeleteRangeResponse, error) {
	keys, err := a.batch.DeleteSpan(span, a.progress.time)
	if err != nil {
		return nil, err
	}
	a.deletes += int64(keys)
	return &pb.DeleteRangeResponse{Header: a.header(), Deleted: int64(keys)}, a.detachSpan(span)
}

func (a *applier) deleteKey(key []byte, old mvcc.Record) error {
	a.noteReplaced(key, old)
	a.deletes++
	if err := a.batch.Delete(key, old); err != nil {
		return err
	}
	return a.batch.SpillIfLarge(a.progress.time)
}

// compaction is one move of the keys' horizon.
type compaction struct{ from, to mvcc.Revision }

func (a *applier) compactKeys(request *pb.CompactionRequest) (*pb.CompactionResponse, error) {
	switch horizon := mvcc.Revision(request.Revision); {
	case horizon <= a.batch.Horizon(mvcc.Keys):
		return nil, coreerr.ErrCompacted
	case horizon > a.batch.Revision():
		return nil, coreerr.ErrFutureRevision
	default:
		a.lastCompaction = compaction{a.batch.Horizon(mvcc.Keys), horizon}
		a.batch.SetHorizon(mvcc.Keys, horizon)
		return &pb.CompactionResponse{Header: a.header()}, nil
	}
}
