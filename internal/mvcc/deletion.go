package mvcc

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/quoratedb/quorate/internal/wire"
)

// One short request can delete millions of keys, and each record must move to history. The writer cannot
// hold up all else for that. So DeleteSpan only notes the span and the revision. From then on readers take
// the span's older records in latest to be deleted, and work out the revision's changes from them. Sweep
// moves those records a few at a time (sweep.go), and leaves just what deleting each would have.
//
// Invariant: a deletion changes no read, whether it has been swept wholly, in part or not at all. So each
// member may decide for itself.

// deletion is a span of Keys that has been deleted, but not yet swept.
type deletion struct {
	revision Revision
	time     int64
	// part is the number of its changesets among the revision's. Each has its last key after that.
	part    uint64
	unswept Span
}

// deletions are in order of revision, one in each at most. Views share the slice, so it is replaced and never edited.
type deletions []deletion

// of returns the revision that has deleted a record of latest, or 0.
func (ds deletions) of(key []byte, record *Record) Revision {
	for i := range ds {
		if d := &ds[i]; record.Exists() && record.Mod < d.revision && d.unswept.Contains(key) {
			return d.revision
		}
	}
	return 0
}

// hide reports whether a record of latest had been deleted by a revision.
func (ds deletions) hide(key []byte, record *Record, at Revision) bool {
	deletedAt := ds.of(key, record)
	return deletedAt != 0 && deletedAt <= at
}

func (ds deletions) overlap(span Span) bool {
	return slices.ContainsFunc(ds, func(d deletion) bool { return !d.unswept.intersect(span).Empty() })
}

func (d deletion) key() []byte {
	return binary.BigEndian.AppendUint64([]byte{deletionRange}, uint64(d.revision))
}

func (b *Batch) storeDeletion(d deletion) {
	var w wire.Writer
	w.Int(d.time)
	w.Uint(d.part)
	w.Bytes(d.unswept.Start)
	w.Bytes(d.unswept.End)
	b.pending.set(d.key(), w)
}

func (r *Reader) readDeletions() (ds deletions, err error) {
	stored := newCursor(&r.source, deletionRange, Span{}, false)
	defer stored.Close()
	for stored.step() {
		in := wire.NewReader(bytes.Clone(stored.value))
		d := deletion{Revision(binary.BigEndian.Uint64(stored.Key())), in.Int(), in.Uint(), Span{in.Bytes(), in.Bytes()}}
		if err := in.Finish(); err != nil {
			return nil, Damaged("deletion", err)
		}
		if len(d.unswept.End) == 0 {
			d.unswept.End = nil
		}
		ds = append(ds, d)
	}
	return ds, stored.Err()
}

// ManyKeysIn returns about how many keys a span has, if DeleteSpan may take it and they are too many to
// delete one by one. Otherwise it returns 0.
func (b *Batch) ManyKeysIn(span Span) (keys int) {
	first, end := b.db.counts.wholeBuckets(span)
	for i := first; i < end; i++ {
		keys += b.db.counts.sizes[i] + b.growth[i]
	}
	// A record that holds its value is smaller than minSeparateBytes. So deleting up to this many keys one by
	// one copies no more than a memtable's worth into history.
	if !b.usesNewFormats || keys <= int(b.db.memtableBytes/minSeparateBytes) {
		return 0
	}
	// Readers take the deletion's changes to be the keys that the span had before this revision. That is
	// wrong if this revision has written to the span, which we cannot tell of changes that have spilled.
	if b.openParts > 0 || slices.ContainsFunc(b.open[Keys], func(c Change) bool { return span.Contains(c.Key) }) {
		return 0
	}
	return keys
}

// DeleteSpan deletes all keys of a span that has ManyKeysIn it, and returns how many they were. It takes the
// time that FinishRevision will be given.
func (b *Batch) DeleteSpan(span Span, time int64) (keys int, err error) {
	if keys, err = b.uncount(span); err != nil {
		return 0, err
	}
	if err := b.spillChanges(time); err != nil {
		return 0, err
	}
	d := deletion{b.revision + 1, time, b.openParts, Span{bytes.Clone(span.Start), bytes.Clone(span.End)}}
	b.openParts++
	b.openDeletes = true
	b.deletions = append(slices.Clip(b.deletions), d)
	b.storeDeletion(d)
	b.gaps[Keys] = b.gaps[Keys].replace(d.unswept, gaps{{Span: d.unswept, foundAt: b.batchNumber}})
	return keys, nil
}

// changesetPrefix is what the keys of the deletion's changesets start with, after the byte of the range.
func (d deletion) changesetPrefix() []byte { return changesetKey(Keys, d.revision, d.part)[1:] }

// changeOf is the change that deleting a record makes.
func (d deletion) changeOf(key []byte, old Record) Change {
	c := Change{Revision: d.revision, Time: d.time, Key: key, Deleted: true}
	var head [2 * maxRecordHeadBytes]byte
	if old.separateBytes > 0 {
		c.replacedBytes = len(appendSeparate(head[:0], old))
		c.replacedValue = separateValue{old.Mod, old.separateBytes}
		return c
	}
	valueBytes := len(old.Value)
	old.Value = nil
	c.replacedBytes = len(appendRecord(head[:0], Keys, old)) + valueBytes
	return c
}

// unsweptChangesets yields the changes that a deletion has yet to store, each as a changeset of its own.
type unsweptChangesets struct {
	// Iterator walks the keys as they were before the deletion.
	Iterator
	deletion  deletion
	key       []byte
	changeset Record
}

// scanUnswept walks those that would lie within some part of the changes range.
func (r *Reader) scanUnswept(d deletion, changesets Span, reverse bool) *unsweptChangesets {
	prefix := d.changesetPrefix()
	within := changesets.intersect(Prefix(prefix))
	keys := nothing
	if !within.Empty() {
		keys = Span{Start: within.Start[len(prefix):]}
		if end, inside := bytes.CutPrefix(within.End, prefix); inside {
			keys.End = end
		}
	}
	before := r.scanUnchecked(Keys, keys.intersect(d.unswept), d.revision-1, reverse)
	return &unsweptChangesets{Iterator: before, deletion: d, key: prefix, changeset: Record{Mod: d.revision}}
}

func (it *unsweptChangesets) Next() bool {
	if !it.Iterator.Next() {
		return false
	}
	key := it.Iterator.Key()
	it.key = append(it.key[:changesetKeyBytes], key...)
	change := it.deletion.changeOf(key, *it.Iterator.Record())
	encoded := wire.Writer(it.changeset.Value[:0])
	change.append(&encoded, true)
	it.changeset.Value = encoded
	return true
}

func (it *unsweptChangesets) Key() []byte     { return it.key }
func (it *unsweptChangesets) Record() *Record { return &it.changeset }
