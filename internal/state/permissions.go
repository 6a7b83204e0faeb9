package state

import (
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// permissions knows which permissions each request on keys and leases needs. Writes are checked as
// they apply, so that a permission which was withdrawn earlier in the log is gone for them too.
type permissions struct {
	auth   *auth.State
	reader *mvcc.Reader
	who    auth.Identity
}

func (p permissions) put(request *pb.PutRequest) error {
	if err := p.auth.CheckWrite(p.who, request.Key, nil); err != nil {
		return err
	}
	// Revoking a lease needs the permission to write all its keys. So a user who lacks that must not
	// attach a key, which could keep the lease's owner from revoking it.
	if err := p.lease(request.Lease, p.auth.CheckWrite); err != nil || !request.PrevKv {
		return err
	}
	return p.auth.CheckRead(p.who, request.Key, nil)
}

func (p permissions) delete(request *pb.DeleteRangeRequest) error {
	if err := p.auth.CheckWrite(p.who, request.Key, request.RangeEnd); err != nil || !request.PrevKv {
		return err
	}
	return p.auth.CheckRead(p.who, request.Key, request.RangeEnd)
}

// txn needs the permissions for both branches, so that a refusal tells nothing of the compares.
func (p permissions) txn(txn *pb.TxnRequest) (err error) {
	if !p.auth.Enabled() {
		return nil
	}
	for _, c := range txn.Compare {
		if err := p.auth.CheckRead(p.who, c.Key, c.RangeEnd); err != nil {
			return err
		}
	}
	for _, branch := range [][]*pb.RequestOp{txn.Success, txn.Failure} {
		for _, op := range branch {
			switch op := op.GetRequest().(type) {
			case *pb.RequestOp_RequestRange:
				err = p.auth.CheckRead(p.who, op.RequestRange.Key, op.RequestRange.RangeEnd)
			case *pb.RequestOp_RequestPut:
				err = p.put(op.RequestPut)
			case *pb.RequestOp_RequestDeleteRange:
				err = p.delete(op.RequestDeleteRange)
			case *pb.RequestOp_RequestTxn:
				err = p.txn(op.RequestTxn)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// lease checks one permission on every key that is attached to a lease.
func (p permissions) lease(id int64, check func(who auth.Identity, key, rangeEnd []byte) error) error {
	if id == 0 || p.auth.CheckAdmin(p.who) == nil {
		return nil
	}
	return eachAttached(p.reader, id, func(key []byte) error { return check(p.who, key, nil) })
}

// CheckRenew refuses a caller who may not write every key of a lease.
func (m *Machine) CheckRenew(who auth.Identity, id int64) error {
	users := m.Auth()
	if !users.Enabled() {
		return nil
	}
	_, err := view(m, func(v *mvcc.View) (struct{}, error) {
		return struct{}{}, permissions{users, &v.Reader, who}.lease(id, users.CheckWrite)
	})
	return err
}
