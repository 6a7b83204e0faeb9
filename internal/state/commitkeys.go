package state

import (
	"cmp"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// checkKeyChanges tests all that could refuse the part of a SQL commit that concerns etcd's keys.
func (a *applier) checkKeyChanges(k *command.KeyChanges) error {
	if k == nil {
		return nil
	}
	for _, guard := range k.Guards {
		if record, err := a.batch.Get(mvcc.Keys, guard.Key); err != nil {
			return err
		} else if !guard.Holds(record) {
			return ErrConflict
		}
	}
	if err := CheckUnchanged(a.batch, mvcc.Keys, k.Unchanged, k.Since); err != nil {
		return err
	}
	var replacedBytes int64
	for _, w := range k.Writes {
		put := putOf(w)
		// The statement has checked both, so a permission or a lease has gone in the meantime.
		if w.User != "" && !a.auth.MayWrite(w.User, w.Key) || w.Lease != 0 && a.leases[w.Lease] == nil {
			return ErrConflict
		} else if err := cmp.Or(a.checkPut(put), a.chargePut(put, &replacedBytes)); err != nil {
			return err
		}
	}
	return nil
}

func putOf(w command.KeyWrite) *pb.PutRequest {
	return &pb.PutRequest{Key: w.Key, Value: w.Value, Lease: w.Lease}
}

func (a *applier) changeKeys(k *command.KeyChanges) (err error) {
	if k == nil {
		return nil
	}
	for _, w := range k.Writes {
		if w.Delete {
			_, err = a.delete(&pb.DeleteRangeRequest{Key: w.Key})
		} else {
			_, err = a.put(putOf(w))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
