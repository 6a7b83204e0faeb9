package state

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/wire"
)

// maxLeaseTTL is etcd's limit, in seconds.
const maxLeaseTTL = 9_000_000_000

// Lease is the replicated part of a lease. When it runs out is known to the leader alone.
type Lease struct {
	// TTL is what was granted, in seconds. Remaining, unless 0, is what a leader last logged as left.
	TTL, Remaining int64
	// Serial tells this lease from an earlier one with the same id: it is the index of its grant.
	Serial uint64

	attachedBytes int64
}

// LeaseChange is the grant of a lease, or its end.
type LeaseChange struct {
	ID      int64
	Granted bool
	Lease
}

func leaseName(kind byte, id int64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 64), kind), uint64(id))
}

const leaseNameBytes = 1 + 8

func leaseIDIn(name []byte) int64 { return int64(binary.BigEndian.Uint64(name[1:])) }

func eachLease(r *mvcc.Reader, visit func(id int64, lease *Lease)) error {
	return r.EachMeta(recordsOf(leaseRecord), func(name, value []byte) error {
		in := wire.NewReader(value)
		visit(leaseIDIn(name), &Lease{TTL: in.Int(), Remaining: in.Int(), Serial: in.Uint()})
		return mvcc.Damaged("lease", in.Finish())
	})
}

func (a *applier) loadLeases() error {
	a.leases = map[int64]*Lease{}
	if err := eachLease(&a.batch.Reader, func(id int64, lease *Lease) { a.leases[id] = lease }); err != nil {
		return err
	}
	return a.batch.EachMeta(recordsOf(attachmentRecord), func(name, value []byte) error {
		r := wire.NewReader(value)
		if lease := a.leases[leaseIDIn(name)]; lease != nil {
			lease.attachedBytes += r.Int()
		}
		return mvcc.Damaged("a lease's key", r.Finish())
	})
}

func (a *applier) storeLease(id int64, lease *Lease) {
	var w wire.Writer
	w.Int(lease.TTL)
	w.Int(lease.Remaining)
	w.Uint(lease.Serial)
	a.batch.SetMeta(leaseName(leaseRecord, id), w)
	a.leases[id] = lease
}

func (a *applier) attach(key, value []byte, id int64) {
	if id != 0 {
		size := replacementBytes(key, len(value))
		a.leases[id].attachedBytes += size
		a.batch.SetMeta(append(leaseName(attachmentRecord, id), key...), binary.AppendVarint(nil, size))
	}
}

func (a *applier) detach(key []byte, old mvcc.Record) {
	if old.Lease != 0 {
		a.leases[old.Lease].attachedBytes -= replacementBytes(key, old.ValueBytes())
		if left := a.leases[old.Lease].attachedBytes; left < 0 {
			assert.Failf("lease %x counts %d bytes of keys", old.Lease, left)
		}
		a.batch.DeleteMeta(append(leaseName(attachmentRecord, old.Lease), key...))
	}
}

// detachSpan detaches all keys of a span. The order of the leases makes no difference.
func (a *applier) detachSpan(span mvcc.Span) error {
	for id, lease := range a.leases {
		if lease.attachedBytes == 0 {
			continue
		}
		names := mvcc.Prefix(leaseName(attachmentRecord, id))
		names.Start = append(leaseName(attachmentRecord, id), span.Start...)
		if span.End != nil {
			names.End = append(leaseName(attachmentRecord, id), span.End...)
		}
		err := a.batch.EachMeta(names, func(name, value []byte) error {
			lease.attachedBytes -= wire.NewReader(value).Int()
			a.batch.DeleteMeta(name)
			return a.batch.SpillIfLarge(a.progress.time)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// eachAttached visits a lease's keys in order. The key is valid during the call.
func eachAttached(r *mvcc.Reader, id int64, visit func(key []byte) error) error {
	return r.EachMeta(mvcc.Prefix(leaseName(attachmentRecord, id)), func(name, _ []byte) error {
		return visit(name[leaseNameBytes:])
	})
}

// grantLease needs the proposer to have chosen the id and raised the TTL to its minimum.
func (a *applier) grantLease(request *pb.LeaseGrantRequest) (*pb.LeaseGrantResponse, error) {
	switch {
	case a.cluster.OutOfSpace():
		return nil, coreerr.ErrNoSpace
	case request.ID == 0:
		return nil, coreerr.ErrLeaseNotFound
	case request.TTL > maxLeaseTTL:
		return nil, coreerr.ErrLeaseTTLTooLarge
	case a.leases[request.ID] != nil:
		return nil, coreerr.ErrLeaseExists
	}
	a.storeLease(request.ID, &Lease{TTL: request.TTL, Serial: a.progress.index})
	a.effects.Leases = append(a.effects.Leases, LeaseChange{request.ID, true, *a.leases[request.ID]})
	return &pb.LeaseGrantResponse{Header: a.header(), ID: request.ID, TTL: request.TTL}, nil
}

func (a *applier) revokeLease(who auth.Identity, request *pb.LeaseRevokeRequest) (*pb.LeaseRevokeResponse, error) {
	if err := (permissions{a.auth, &a.batch.Reader, who}).lease(request.ID, a.auth.CheckWrite); err != nil {
		return nil, err
	}
	if a.leases[request.ID] == nil {
		return nil, coreerr.ErrLeaseNotFound
	}
	if err := a.endLease(request.ID); err != nil {
		return nil, err
	}
	return &pb.LeaseRevokeResponse{Header: a.header()}, nil
}

func (a *applier) endLease(id int64) error {
	if a.leases[id].attachedBytes > 0 {
		if err := eachAttached(&a.batch.Reader, id, func(key []byte) error {
			old, err := a.batch.Head(key)
			if err != nil {
				return err
			}
			return a.deleteKey(bytes.Clone(key), old)
		}); err != nil {
			return err
		}
	}
	a.batch.FinishRevision(a.progress.time)
	a.batch.DeleteMeta(leaseName(leaseRecord, id))
	delete(a.leases, id)
	a.effects.Leases = append(a.effects.Leases, LeaseChange{ID: id})
	return nil
}

// leaseOf returns the lease that a leader's decision speaks of, unless it has since been revoked,
// and perhaps granted anew.
func (a *applier) leaseOf(ref command.LeaseRef) *Lease {
	if lease := a.leases[ref.ID]; lease != nil && lease.Serial == ref.Serial {
		return lease
	}
	return nil
}

// expireLeases may leave some for a later entry. The leader asks again for those that remain.
func (a *applier) expireLeases(expiry *command.ExpireLeases) error {
	if a.isUpgraded() {
		a.replacedBytes = 0 // What a deletion adds to it depends on how this member carried that out.
	}
	for _, ref := range expiry.Leases {
		if a.leaseOf(ref) != nil && a.replacedBytes <= MaxLeaseBytes {
			if err := a.endLease(ref.ID); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a *applier) checkpointLeases(checkpoints *command.CheckpointLeases) {
	for _, c := range checkpoints.Leases {
		if lease := a.leaseOf(c.LeaseRef); lease != nil {
			lease.Remaining = c.Remaining
			a.storeLease(c.ID, lease)
		}
	}
}

// maxCheckedLeases keeps checkLeases, which follows each batch, from taking quadratic time.
const maxCheckedLeases = 64

// checkLeases asserts that each lease's attachments name keys which have that lease, and add up to its size.
func (a *applier) checkLeases() {
	if len(a.leases) > maxCheckedLeases {
		return
	}
	for id, lease := range a.leases {
		var size int64
		err := eachAttached(&a.batch.Reader, id, func(key []byte) error {
			record, err := a.batch.Head(key)
			assert.That(err != nil || record.Lease == id, "the key %q is attached to lease %x, and has lease %x", key, id, record.Lease)
			size += replacementBytes(key, record.ValueBytes())
			return err
		})
		assert.That(err != nil || size == lease.attachedBytes, "lease %x has %d bytes of keys, and counts %d", id, size, lease.attachedBytes)
	}
}

func (a *applier) allLeases(yield func(int64, Lease) bool) {
	for id, lease := range a.leases {
		if !yield(id, *lease) {
			return
		}
	}
}

// Leases lists the ids of all leases, in order.
func (m *Machine) Leases() []int64 {
	m.mu.Lock()
	ids := slices.Collect(maps.Keys(m.applier.leases))
	m.mu.Unlock()
	slices.Sort(ids)
	return ids
}

// LeaseKeys lists the keys of a lease, for a caller who may read them all.
func (m *Machine) LeaseKeys(who auth.Identity, id int64, meter *Meter) ([][]byte, error) {
	return view(m, func(v *mvcc.View) (keys [][]byte, err error) {
		if err := m.checkLeaseRead(v, who, id); err != nil {
			return nil, err
		}
		err = eachAttached(&v.Reader, id, func(key []byte) error {
			if meter.admitRecord(key, nil) {
				keys = append(keys, bytes.Clone(key))
			}
			return meter.checkLimit()
		})
		return keys, err
	})
}

// CheckLeaseRead refuses a caller who may not read all the keys of a lease.
func (m *Machine) CheckLeaseRead(who auth.Identity, id int64) error {
	_, err := view(m, func(v *mvcc.View) (struct{}, error) { return struct{}{}, m.checkLeaseRead(v, who, id) })
	return err
}

func (m *Machine) checkLeaseRead(v *mvcc.View, who auth.Identity, id int64) error {
	users := m.Auth()
	return permissions{users, &v.Reader, who}.lease(id, users.CheckRead)
}

// HasLease reports whether a lease exists in a state.
func HasLease(r *mvcc.Reader, id int64) (bool, error) {
	stored, err := r.Meta(leaseName(leaseRecord, id))
	return stored != nil, err
}

// LeaseListing describes a lease.
type LeaseListing struct{ ID, TTL, Keys int64 }

// ListLeases returns the leases of a state, leaving out those with a key that is not allowed.
func ListLeases(r *mvcc.Reader, allowed func(key []byte) bool) ([]LeaseListing, error) {
	var all, kept []LeaseListing
	if err := eachLease(r, func(id int64, lease *Lease) { all = append(all, LeaseListing{ID: id, TTL: lease.TTL}) }); err != nil {
		return nil, err
	}
	for _, lease := range all {
		keys, covered, err := CountAttached(r, lease.ID, allowed)
		if err != nil {
			return nil, err
		}
		lease.Keys = keys
		if covered {
			kept = append(kept, lease)
		}
	}
	return kept, nil
}

// CountAttached counts the keys of a lease, and reports whether they are all allowed.
func CountAttached(r *mvcc.Reader, id int64, allowed func(key []byte) bool) (keys int64, covered bool, err error) {
	covered = true
	err = eachAttached(r, id, func(key []byte) error {
		keys = keys + 1
		covered = covered && allowed(key)
		return nil
	})
	return keys, covered, err
}
