package txn

import (
	"bytes"
	"cmp"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/spill"
)

// Uncommitted is the revision of a row that the transaction itself has written.
const Uncommitted = mvcc.Latest

// CommittedAfter reports whether a version is the work of another transaction, later than seen.
func CommittedAfter(version, seen mvcc.Revision) bool {
	return version != Uncommitted && version > seen
}

// Row is a value, and the revision of the commit that wrote it.
type Row struct {
	Value    []byte
	Revision mvcc.Revision
}

// Reader reads a state of the store, with the transaction's writes laid over it.
type Reader struct {
	txn  *Txn
	view *mvcc.View
	// at is the revision that is read, or mvcc.Latest.
	at mvcc.Revision
	// writes and keys say how many of the transaction's own it sees.
	writes, keys spill.Version
	// A live reader follows the newest view.
	live bool
	// tracked makes what is read a condition of the commit.
	tracked bool
}

// Snapshot reads the statement's snapshot and the writes made so far. It does not see later writes,
// so a statement never meets its own. It is valid until the next statement starts, unless it is held.
func (t *Txn) Snapshot() *Reader {
	if t.frozen == nil {
		t.frozen = &Reader{txn: t, view: t.view, at: cmp.Or(t.past, mvcc.Latest), tracked: t.isolation == Serializable}
		t.frozen.writes = t.writes.Snapshot()
		t.frozen.keys = t.keys.writes.Snapshot()
	}
	return t.frozen
}

// Latest reads all that was committed before the last lock was granted, and all the transaction's
// writes, those yet to be made too. A scan sees the writes as they were when it began.
func (t *Txn) Latest() *Reader { return &t.newest }

// Refreshed is Latest, brought up to all that this member has applied.
func (t *Txn) Refreshed() *Reader {
	t.forgetNewest()
	return t.Latest()
}

func (t *Txn) forgetNewest() {
	if t.newest.view != nil {
		t.newest.view.Release()
		t.newest.view = nil
		t.prefetched.forget()
	}
}

// Hold keeps a snapshot's reader valid until it is released, or the transaction ends.
func (r *Reader) Hold() {
	if !r.live {
		r.txn.held = append(r.txn.held, r.view.Retain())
	}
}

// Untracked returns a reader whose reads are no condition of a serializable commit.
func (r *Reader) Untracked() *Reader {
	if !r.tracked {
		return r
	}
	untracked := *r
	untracked.tracked = false
	return &untracked
}

// DependOn makes a key a condition of a serializable commit, as reading it would.
func (r *Reader) DependOn(key []byte) {
	if r.tracked {
		r.txn.reads.add(mvcc.Point(key))
	}
}

// View returns the state of the store that r reads, which also has the history before it.
func (r *Reader) View() (_ *mvcc.View, err error) {
	if r.live && r.view == nil {
		r.view, err = r.txn.manager.newestView()
	}
	if assert.Costly && err == nil {
		assert.That(!r.txn.ended && !r.view.Released(), "a reader is used after its statement or transaction has ended")
	}
	return r.view, err
}

// Revision is that of the last commit that the reader sees.
func (r *Reader) Revision() mvcc.Revision {
	view, err := r.View()
	if err != nil {
		return 0
	}
	return min(view.Revision(), r.at)
}

// Get looks up one key. The row's value stays valid, and must not be changed.
func (r *Reader) Get(key []byte) (Row, bool, error) {
	view, err := r.View()
	if err == nil {
		err = r.txn.prepareRead()
	}
	if err != nil {
		return Row{}, false, err
	}
	own, err := r.txn.writes.Get(key, r.writes)
	if own.Version != 0 || err != nil {
		record := recordOf(own)
		return Row{record.Value, record.Mod}, err == nil && record.Exists(), err
	}
	if r.tracked {
		if err := r.txn.track(&r.txn.reads, mvcc.Point(key)); err != nil {
			return Row{}, false, err
		}
	}
	if r.live {
		if row, found := r.txn.prefetched.get(key); found {
			return row, true, nil
		}
	}
	record, err := view.GetAt(mvcc.Tables, key, r.at)
	return Row{record.Value, record.Mod}, record.Exists(), err
}

// Iterator walks rows. It must be closed.
type Iterator struct {
	records mvcc.Iterator
	view    *mvcc.View
	err     error
}

// Scan walks the keys from start up to, but not including, end, or the other way.
func (r *Reader) Scan(start, end []byte, reverse bool) *Iterator {
	return r.scan(mvcc.Tables, mvcc.Span{Start: start, End: end}, directionOf(reverse))
}

// ScanAhead is a forward Scan for a caller that has much to do with each row, and wants them all.
func (r *Reader) ScanAhead(start, end []byte) *Iterator {
	return r.scan(mvcc.Tables, mvcc.Span{Start: start, End: end}, forwardAhead)
}

// direction is the way in which a scan goes.
type direction uint8

const (
	forward direction = iota
	forwardAhead
	backward
)

func directionOf(reverse bool) direction {
	if reverse {
		return backward
	}
	return forward
}

func (t *Txn) track(reads *readSet, span mvcc.Span) error {
	reads.add(span)
	return t.chargeOthers(0)
}

func (r *Reader) scan(space mvcc.Space, span mvcc.Span, way direction) *Iterator {
	t := r.txn
	reverse := way == backward
	writes, snapshot, reads, decode := &t.writes, r.writes, &t.reads, recordOf
	if space == mvcc.Keys {
		writes, snapshot, reads, decode = &t.keys.writes, r.keys, &t.keyReads, keyRecordOf
	}
	view, err := r.View()
	if err == nil {
		err = t.prepareRead()
	}
	if err == nil && r.tracked {
		err = t.track(reads, span)
	}
	if err != nil {
		return &Iterator{err: err}
	}
	records := view.ScanAt(space, span, r.at, reverse)
	if way == forwardAhead && t.client.StartAside != nil {
		records = &readAhead{source: records, startAside: t.client.StartAside, memory: t.client.Memory.Reserve("reading ahead")}
	}
	if snapshot > 0 && writes.Len() > 0 && !span.Empty() {
		if own := writes.Scan(bytes.Clone(span.Start), bytes.Clone(span.End), reverse, snapshot); !own.Empty() {
			records = mvcc.Overlay(records, &ownIterator{Iterator: own, decode: decode}, reverse)
		}
	}
	return &Iterator{records: records, view: view.Retain()}
}

// Next moves to the next row, and reports whether there is one.
func (it *Iterator) Next() bool { return it.records != nil && it.records.Next() }

// Key is valid until the next call of Next.
func (it *Iterator) Key() []byte { return it.records.Key() }

// Row is valid until the next call of Next.
func (it *Iterator) Row() Row {
	record := it.records.Record()
	return Row{record.Value, record.Mod}
}

// Record is Row with all that one of etcd's keys has.
func (it *Iterator) Record() mvcc.Record { return *it.records.Record() }

// Err returns what ended the walk early, if anything did.
func (it *Iterator) Err() error {
	if it.records != nil {
		return it.records.Err()
	}
	return it.err
}

// Close may be called more than once.
func (it *Iterator) Close() {
	if it.records != nil {
		it.err = it.records.Err()
		it.records.Close()
		it.view.Release()
		it.records = nil
	}
}

func recordOf(w spill.Entry) mvcc.Record {
	if w.Delete {
		return mvcc.Record{}
	}
	return mvcc.Record{Mod: Uncommitted, Value: w.Value}
}

// ownIterator yields the transaction's writes, deletions as zero Records.
type ownIterator struct {
	*spill.Iterator
	decode func(spill.Entry) mvcc.Record
	record mvcc.Record
}

func (it *ownIterator) Next() bool {
	if !it.Iterator.Next() {
		return false
	}
	it.record = it.decode(*it.Entry())
	return true
}

func (it *ownIterator) Key() []byte          { return it.Entry().Key }
func (it *ownIterator) Record() *mvcc.Record { return &it.record }
func (it *ownIterator) Close()               {}
