package etcdapi

import (
	"bytes"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
)

func checkKey(key []byte) error {
	if len(key) == 0 {
		return rpctypes.ErrGRPCEmptyKey
	}
	return nil
}

func checkRange(r *pb.RangeRequest) error {
	switch {
	case len(r.Key) == 0:
		return rpctypes.ErrGRPCEmptyKey
	case r.SortOrder < 0 || r.SortOrder > pb.RangeRequest_DESCEND, r.SortTarget < 0 || r.SortTarget > pb.RangeRequest_VALUE:
		return rpctypes.ErrGRPCInvalidSortOption
	}
	return nil
}

func checkPut(r *pb.PutRequest) error {
	if err := command.CheckKey(r.Key); err != nil {
		return coreerr.Newf(coreerr.Invalid, "quorate: %v", err)
	}
	switch {
	case len(r.Key) == 0:
		return rpctypes.ErrGRPCEmptyKey
	case r.IgnoreValue && len(r.Value) > 0:
		return rpctypes.ErrGRPCValueProvided
	case r.IgnoreLease && r.Lease != 0:
		return rpctypes.ErrGRPCLeaseProvided
	}
	return nil
}

func checkTxn(txn *pb.TxnRequest, maxOps int) error {
	if err := checkOperations(txn, maxOps); err != nil {
		return err
	}
	for _, branch := range [][]*pb.RequestOp{txn.Success, txn.Failure} {
		if len(branch) == 0 || len(branch) == 1 && branch[0].GetRequestTxn() == nil {
			continue
		}
		if _, err := branchWrites(branch); err != nil {
			return err
		}
	}
	return nil
}

// checkOperations gives a nested transaction what its parent leaves of maxOps,
// which also bounds the nesting.
func checkOperations(txn *pb.TxnRequest, maxOps int) (err error) {
	maxOps -= max(len(txn.Compare), len(txn.Success), len(txn.Failure))
	if maxOps < 0 {
		return rpctypes.ErrGRPCTooManyOps
	}
	for _, c := range txn.Compare {
		if err := checkKey(c.Key); err != nil {
			return err
		}
	}
	for _, branch := range [][]*pb.RequestOp{txn.Success, txn.Failure} {
		for _, op := range branch {
			switch op := op.Request.(type) {
			case *pb.RequestOp_RequestRange:
				err = checkRange(op.RequestRange)
			case *pb.RequestOp_RequestPut:
				err = checkPut(op.RequestPut)
			case *pb.RequestOp_RequestDeleteRange:
				err = checkKey(op.RequestDeleteRange.Key)
			case *pb.RequestOp_RequestTxn:
				err = checkOperations(op.RequestTxn, maxOps)
			default:
				err = rpctypes.ErrGRPCKeyNotFound
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// A write is a put of key, or a delete of [key, end).
type write struct {
	key, end []byte
	// rank says which writes of a branch may overlap: a put may lie in a delete
	// of its own rank or a higher one.
	rank int
}

func (w write) isPut() bool { return w.end == nil }

// branchWrites lists what a branch may write, and refuses one that may write a
// key twice. It lets pass exactly what etcd does, since clients may rely on it:
// a put under an open-ended delete, and a put in one nested transaction under a
// delete in a later one. So the branch's own deletes rank first, then its nested
// transactions in order, and its own puts last.
func branchWrites(branch []*pb.RequestOp) ([]write, error) {
	writes := make([]write, 0, len(branch))
	nested := 0
	for _, op := range branch {
		switch op := op.Request.(type) {
		case *pb.RequestOp_RequestPut:
			writes = append(writes, write{key: op.RequestPut.Key, rank: len(branch) + 1})
		case *pb.RequestOp_RequestDeleteRange:
			w := write{key: op.RequestDeleteRange.Key, end: op.RequestDeleteRange.RangeEnd}
			if len(w.end) == 0 {
				w.end = append(slices.Clip(w.key), 0)
			}
			writes = append(writes, w)
		case *pb.RequestOp_RequestTxn:
			nested++
			for _, inner := range [][]*pb.RequestOp{op.RequestTxn.Success, op.RequestTxn.Failure} {
				innerWrites, err := branchWrites(inner)
				if err != nil {
					return nil, err
				}
				for _, w := range innerWrites {
					writes = append(writes, write{w.key, w.end, nested})
				}
			}
		}
	}
	if overlap(writes, nested) {
		return nil, rpctypes.ErrGRPCDuplicateKey
	}
	return writes, nil
}

// overlap sweeps the writes in key order, deletes first.
func overlap(writes []write, nested int) bool {
	slices.SortFunc(writes, func(a, b write) int {
		if order := bytes.Compare(a.key, b.key); order != 0 {
			return order
		}
		return len(b.end) - len(a.end)
	})
	reach := make([][]byte, nested+1) // by rank, the furthest end of the deletes so far
	var lastPut write
	for _, w := range writes {
		if !w.isPut() {
			if bytes.Compare(w.end, reach[w.rank]) > 0 {
				reach[w.rank] = w.end
			}
			continue
		}
		// Puts of one nested transaction have been checked: they are in its two branches.
		if bytes.Equal(w.key, lastPut.key) && (w.rank != lastPut.rank || w.rank > nested) {
			return true
		}
		if slices.ContainsFunc(reach[:min(w.rank, len(reach))], func(end []byte) bool { return bytes.Compare(w.key, end) < 0 }) {
			return true
		}
		lastPut = w
	}
	return false
}
