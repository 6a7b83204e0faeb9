package txn

import (
	"bytes"
	"fmt"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/mvcc"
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
	// writes holds encoded keyWrites, and guards the revisions of each KeyGuard.
	writes, guards buffer
}

func (k *keyWork) set(b *buffer, w mvcc.Write) error {
	if k.writes.bytes+k.guards.bytes+writeBytes(w) > maxKeyBytes {
		return ErrTooManyKeys
	}
	b.set(w)
	return nil
}

// keyWrite is a record as it will be once it is committed, and who wrote it.
type keyWrite struct {
	mvcc.Record
	user string
}

func (k keyWrite) encode() []byte {
	var w wire.Writer
	w.String(k.user)
	w.Int(int64(k.Create))
	w.Int(k.Version)
	w.Int(k.Lease)
	return append(w, k.Value...)
}

func decodeKeyWrite(w mvcc.Write) keyWrite {
	r := wire.NewReader(w.Value)
	k := keyWrite{user: r.Text()}
	if !w.Delete {
		k.Record = mvcc.Record{Mod: Uncommitted, Create: mvcc.Revision(r.Int()), Version: r.Int(), Lease: r.Int(), Value: r.Rest()}
	}
	return k
}

func keyRecordOf(w mvcc.Write) mvcc.Record { return decodeKeyWrite(w).Record }

func decodeGuard(w mvcc.Write) command.KeyGuard {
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
	if earlier, guarded := t.keys.guards.get(key); guarded && !decodeGuard(earlier).Holds(stored) {
		return stored, ErrConflict
	} else if guarded && mode == lockmgr.ForKeyShare {
		return stored, nil
	}
	var revisions wire.Writer
	revisions.Int(int64(stored.Create))
	if mode == lockmgr.ForKeyShare {
		revisions.Int(0)
	} else {
		revisions.Int(int64(stored.Mod))
	}
	return stored, t.keys.set(&t.keys.guards, mvcc.Write{Key: bytes.Clone(key), Value: revisions})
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
	if earlier, written := t.keys.writes.get(w.Key); !stored.Exists() || written && keyRecordOf(earlier).Create != stored.Create {
		record.Create = Uncommitted
		record.Version = 1
	}
	t.frozen = nil
	return t.keys.set(&t.keys.writes, mvcc.Write{Key: bytes.Clone(w.Key), Value: keyWrite{record, w.User}.encode(), Delete: w.Delete})
}

// packKeys adds the transaction's keys to its commit.
func (t *Txn) packKeys(c *command.Commit) error {
	if t.keys.guards.empty() && len(t.keyReads) == 0 {
		return nil
	}
	k := &command.KeyChanges{}
	for guard := range t.keys.guards.all {
		k.Guards = append(k.Guards, decodeGuard(guard))
	}
	for w := range t.keys.writes.all {
		written := decodeKeyWrite(w)
		if guard, _ := t.keys.guards.get(w.Key); written.Create == Uncommitted && decodeGuard(guard).Create != 0 {
			// It was deleted first, and whoever relied on the old key must find that gone.
			k.Writes = append(k.Writes, command.KeyWrite{Write: mvcc.Write{Key: w.Key, Delete: true}, User: written.user})
		}
		w.Value = written.Value
		k.Writes = append(k.Writes, command.KeyWrite{Write: w, Lease: written.Lease, User: written.user})
		c.Grows = c.Grows || !w.Delete
	}
	c.Keys = k
	if len(t.keyReads) == 0 {
		return nil
	}
	k.Unchanged = mvcc.Disjoint(t.keyReads)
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
	it := newer.Scan(mvcc.Keys, span, false)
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
	if w, written := r.ownKeys().get(key); written {
		return keyRecordOf(w), nil
	}
	if r.tracked {
		r.txn.keyReads.add(mvcc.Point(key))
	}
	return view.GetAt(mvcc.Keys, key, r.at)
}

// ScanKeys walks a span of etcd's keys.
func (r *Reader) ScanKeys(span mvcc.Span, reverse bool) *Iterator {
	if r.tracked {
		r.txn.keyReads.add(span)
	}
	return r.scan(mvcc.Keys, span, reverse, r.ownKeys(), keyRecordOf)
}

func (r *Reader) ownKeys() *buffer {
	if r.live {
		return &r.txn.keys.writes
	}
	return &r.keys
}
