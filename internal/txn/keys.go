package txn

import (
	"bytes"
	"fmt"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/spill"
	"github.com/quoratedb/quorate/internal/wire"
)

// A transaction may also read and write etcd's keys. etcd's clients know nothing of locks, so each
// key that it relies on gets a guard as well, which the commit carries as a condition.

// maxKeyBytes bounds a transaction's keys and guards, which must travel in one entry.
const maxKeyBytes = 64 << 20

// ErrTooManyKeys refuses a transaction that does too much with etcd's keys.
var ErrTooManyKeys = fmt.Errorf("a transaction may write and lock at most %d MiB of etcd's keys and values", maxKeyBytes>>20)

// keyWork is what a transaction has done with etcd's keys.
type keyWork struct {
	// writes holds encoded keyWrites, and guards the revisions of each KeyGuard. Neither spills.
	writes, guards spill.Map
}

func (k *keyWork) bytes() int { return k.writes.Bytes() + k.guards.Bytes() }

// setKey adds to the writes or the guards.
func (t *Txn) setKey(m *spill.Map, key, value []byte) error {
	size := len(key) + len(value)
	if t.keys.bytes()+size > maxKeyBytes {
		return ErrTooManyKeys
	}
	if err := t.chargeOthers(entryCopies * size); err != nil {
		return err
	}
	m.Write(key, value, false)
	return nil
}

// lookUp reads the writes or the guards.
func lookUp(m *spill.Map, key []byte, snapshot spill.Version) (_ spill.Entry, found bool) {
	e, err := m.Get(key, snapshot)
	assert.That(err == nil, "a map that has never spilled cannot be read")
	return e, e.Version != 0
}

// keyWrite is a record as it will be once it is committed, and who wrote it.
type keyWrite struct {
	mvcc.Record
	user string
}

func (k keyWrite) encode(deletes bool) []byte {
	var w wire.Writer
	w.String(k.user)
	if deletes {
		return w
	}
	w.Int(int64(k.Create))
	w.Int(k.Version)
	w.Int(k.Lease)
	return append(w, k.Value...)
}

func decodeKeyWrite(w spill.Entry) keyWrite {
	r := wire.NewReader(w.Value)
	k := keyWrite{user: r.Text()}
	if r.More() {
		k.Record = mvcc.Record{Mod: Uncommitted, Create: mvcc.Revision(r.Int()), Version: r.Int(), Lease: r.Int(), Value: r.Rest()}
	}
	return k
}

func keyRecordOf(w spill.Entry) mvcc.Record { return decodeKeyWrite(w).Record }

func decodeGuard(w spill.Entry) command.KeyGuard {
	r := wire.NewReader(w.Value)
	return command.KeyGuard{Key: w.Key, Create: mvcc.Revision(r.Int()), Mod: mvcc.Revision(r.Int())}
}

// KeyLock is the lock that keeps other transactions from one of etcd's keys.
func KeyLock(key []byte, mode lockmgr.Mode) lockmgr.Lock {
	return lockmgr.Lock{Key: append([]byte("\xff\xffkey"), key...), Mode: mode}
}

// GuardKey makes the commit depend on a key staying as Latest shows it, or at ForKeyShare only on
// its not being deleted.
func (t *Txn) GuardKey(key []byte, mode lockmgr.Mode) error {
	_, err := t.guardKey(key, mode)
	return err
}

func (t *Txn) guardKey(key []byte, mode lockmgr.Mode) (mvcc.Record, error) {
	view, err := t.newest.View()
	if err != nil {
		return mvcc.Record{}, err
	}
	stored, err := view.Get(mvcc.Keys, key)
	if err != nil {
		return stored, err
	}
	earlier, guarded := lookUp(&t.keys.guards, key, spill.Newest)
	if guarded && !decodeGuard(earlier).Holds(stored) {
		return stored, ErrConflict
	}
	var revisions wire.Writer
	revisions.Int(int64(stored.Create))
	if mode == lockmgr.ForKeyShare {
		revisions.Int(0)
	} else {
		revisions.Int(int64(stored.Mod))
	}
	if guarded && (mode == lockmgr.ForKeyShare || bytes.Equal(earlier.Value, revisions)) {
		return stored, nil
	}
	return stored, t.setKey(&t.keys.guards, key, revisions)
}

// WriteKey sets or deletes a key, and guards it.
func (t *Txn) WriteKey(w command.KeyWrite) error {
	if t.past != 0 {
		return ErrInThePast
	}
	stored, err := t.guardKey(w.Key, lockmgr.ForUpdate)
	if err != nil {
		return err
	}
	record := mvcc.Record{Create: stored.Create, Version: stored.Version + 1, Lease: w.Lease, Value: w.Value}
	if earlier, written := lookUp(&t.keys.writes, w.Key, spill.Newest); !stored.Exists() || written && keyRecordOf(earlier).Create != stored.Create {
		record.Create = Uncommitted
		record.Version = 1
	}
	t.frozen = nil
	return t.setKey(&t.keys.writes, w.Key, keyWrite{record, w.User}.encode(w.Delete))
}

// packKeys adds the transaction's keys to its commit.
func (t *Txn) packKeys(c *command.Commit) error {
	if t.keys.guards.Len() == 0 && len(t.keyReads.spans) == 0 {
		return nil
	}
	k := &command.KeyChanges{}
	for guards := t.keys.guards.Scan(nil, nil, false, spill.Newest); guards.Next(); {
		k.Guards = append(k.Guards, decodeGuard(*guards.Entry()))
	}
	for writes := t.keys.writes.Scan(nil, nil, false, spill.Newest); writes.Next(); {
		written := decodeKeyWrite(*writes.Entry())
		w := mvcc.Write{Key: writes.Entry().Key, Value: written.Value, Delete: !written.Exists()}
		if guard, _ := lookUp(&t.keys.guards, w.Key, spill.Newest); written.Create == Uncommitted && decodeGuard(guard).Create != 0 {
			// It was deleted first, and whoever relied on the old key must find that gone.
			k.Writes = append(k.Writes, command.KeyWrite{Write: mvcc.Write{Key: w.Key, Delete: true}, User: written.user})
		}
		k.Writes = append(k.Writes, command.KeyWrite{Write: w, Lease: written.Lease, User: written.user})
		c.Grows = c.Grows || !w.Delete
	}
	c.Keys = k
	if len(t.keyReads.spans) == 0 {
		return nil
	}
	k.Unchanged = mvcc.Disjoint(t.keyReads.spans)
	k.Since = t.view.Revision()
	t.forgetNewest()
	newest, err := t.newest.View()
	if err != nil || newest.Horizon(mvcc.Keys) <= k.Since {
		return err
	}
	// A compaction has taken the changes that the commit would be checked against.
	for _, span := range k.Unchanged {
		if err := checkSameKeys(t.view, newest, span); err != nil {
			return err
		}
	}
	k.Since = newest.Revision()
	return nil
}

// checkSameKeys returns ErrConflict if a span differs between two views.
func checkSameKeys(older, newer *mvcc.View, span mvcc.Span) error {
	count, err := older.Reader.CountKeys(span, mvcc.Latest)
	if err != nil {
		return err
	}
	it := newer.ScanHeads(span, mvcc.Latest, false)
	defer it.Close()
	for ; it.Next(); count-- {
		if it.Record().Mod > older.Revision() {
			return ErrConflict
		}
	}
	if it.Err() == nil && count != 0 {
		return ErrConflict
	}
	return it.Err()
}

// GetKey looks up one of etcd's keys.
func (r *Reader) GetKey(key []byte) (mvcc.Record, error) {
	view, err := r.View()
	if err != nil {
		return mvcc.Record{}, err
	}
	if w, written := lookUp(&r.txn.keys.writes, key, r.keys); written {
		return keyRecordOf(w), nil
	}
	if r.tracked {
		if err := r.txn.track(&r.txn.keyReads, mvcc.Point(key)); err != nil {
			return mvcc.Record{}, err
		}
	}
	return view.GetAt(mvcc.Keys, key, r.at)
}

// ScanKeys walks a span of etcd's keys.
func (r *Reader) ScanKeys(span mvcc.Span, reverse bool) *Iterator {
	return r.scan(mvcc.Keys, span, directionOf(reverse))
}
