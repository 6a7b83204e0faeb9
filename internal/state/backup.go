package state

import (
	"bytes"
	"cmp"
	"iter"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// Outline is all that a backup holds beside keys and rows. Members and alarms belong to a cluster
// and not to its data, and the history of tables is left behind.
type Outline struct {
	Revision, Horizon mvcc.Revision
	Auth              auth.Dump
	Leases            map[int64]Lease
	// Counters holds the stored state of each sequence, by key.
	Counters map[string][]byte
}

// Backup reads what a backup holds from one view.
type Backup struct {
	Outline
	view *mvcc.View
	// dropped are the spans of Tables that only history refers to, in order.
	dropped []mvcc.Span
}

// NewBackup reads the outline. The view must be held for as long as the Backup is used.
func NewBackup(v *mvcc.View) (*Backup, error) {
	b := &Backup{view: v, Outline: Outline{
		Revision: v.Revision(), Horizon: v.Horizon(mvcc.Keys), Leases: map[int64]Lease{}, Counters: map[string][]byte{},
	}}
	users, err := readAuth(&v.Reader)
	if err != nil {
		return nil, err
	}
	b.Auth = users.Dump()
	err = v.EachMeta(recordsOf(droppedRecord), func(name, end []byte) error {
		b.dropped = append(b.dropped, mvcc.Span{Start: bytes.Clone(name[len(droppedName(0)):]), End: bytes.Clone(end)})
		return nil
	})
	b.dropped = mvcc.Disjoint(b.dropped)
	return b, cmp.Or(err,
		eachLease(&v.Reader, func(id int64, lease *Lease) { b.Leases[id] = *lease }),
		v.EachMeta(recordsOf(counterRecord), func(name, value []byte) error {
			if !b.isDropped(name[1:]) {
				b.Counters[string(name[1:])] = bytes.Clone(value)
			}
			return nil
		}))
}

func (b *Backup) isDropped(key []byte) bool {
	return mvcc.Covers(b.dropped, key) || b.view.Discarded(key)
}

// backupPieceBytes is the size at which a run of rows is cut.
const backupPieceBytes = 256 << 10

// EachRows visits the live rows of all tables, in pieces.
func (b *Backup) EachRows(visit func(mvcc.Writes) error) error {
	it := b.view.Scan(mvcc.Tables, mvcc.Span{}, false)
	defer it.Close()
	var piece mvcc.Writes
	for it.Next() {
		if b.isDropped(it.Key()) {
			continue
		}
		piece = piece.Append(mvcc.Write{Key: it.Key(), Value: it.Record().Value})
		if len(piece) >= backupPieceBytes {
			if err := visit(piece); err != nil {
				return err
			}
			piece = nil
		}
	}
	if it.Err() != nil || len(piece) == 0 {
		return it.Err()
	}
	return visit(piece)
}

// Restore fills an empty machine from a backup. Keys come in the order of their revisions, all of
// which are given the one time.
func (m *Machine) Restore(o Outline, keys iter.Seq2[mvcc.Event, error], rows iter.Seq2[mvcc.Writes, error], time int64) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	a := m.applier
	a.batch.UseNewFormats(true)
	a.batch.SetHorizon(mvcc.Keys, o.Horizon)
	last := mvcc.FirstRevision
	for event, err := range keys {
		if err == nil && event.Record.Mod != last {
			a.batch.FinishRevision(time)
			last = event.Record.Mod
			err = m.commitIfFull()
		}
		if err := cmp.Or(err, a.batch.RestoreKey(event, time)); err != nil {
			return err
		}
	}
	a.batch.FinishRevision(time)
	a.batch.AdvanceTo(o.Revision, time)
	a.batch.SetHorizon(mvcc.Tables, a.batch.Revision())
	for piece, err := range rows {
		if err := cmp.Or(err, a.batch.RestoreRows(piece), m.commitIfFull()); err != nil {
			return err
		}
	}
	for key, value := range o.Counters {
		a.batch.SetMeta(counterName([]byte(key)), value)
	}
	o.Auth.Store(authWriter{a.batch})
	if err := cmp.Or(m.commit(), m.restoreLeases(o.Leases), m.commit()); err != nil {
		return err
	}
	return m.load()
}

func (m *Machine) commitIfFull() error {
	if !m.applier.batch.Full() {
		return nil
	}
	return m.commit()
}

// restoreLeases attaches the keys, which must have been committed.
func (m *Machine) restoreLeases(leases map[int64]Lease) error {
	a := m.applier
	for id, lease := range leases {
		a.storeLease(id, &Lease{TTL: lease.TTL, Remaining: lease.Remaining})
		if err := m.commitIfFull(); err != nil {
			return err
		}
	}
	_, err := view(m, func(v *mvcc.View) (struct{}, error) {
		it := v.Scan(mvcc.Keys, mvcc.Span{}, false)
		defer it.Close()
		for it.Next() {
			record := it.Record()
			if record.Lease != 0 && a.leases[record.Lease] == nil {
				// etcd keeps for ever a key whose lease it has lost.
				a.storeLease(record.Lease, &Lease{TTL: maxLeaseTTL})
			}
			a.attach(it.Key(), record.Value, record.Lease)
			if err := m.commitIfFull(); err != nil {
				return struct{}{}, err
			}
		}
		return struct{}{}, it.Err()
	})
	return err
}
