package mvcc

import (
	"cmp"
	"encoding/binary"

	"github.com/quoratedb/quorate/internal/wire"
)

// A large value of Keys is stored apart from its record, in the order of revisions:
//
//	latest, past   ...       -> 0, 0, the record without its value, the value's length
//	values         Mod, key  -> the value
//
// So it is written once. Replacing or deleting the key moves only the record into history, a walk that
// wants no values reads none, and compactions of latest leave them alone. The value goes when its
// record is collected. In the cache, the value follows its record.
//
// Tables need none of this: SQL keeps large columns under keys of their own.
const minSeparateBytes = 8 << 10

const separateRecord = "\x00\x00"

func isSeparate(stored []byte) bool {
	return len(stored) >= len(separateRecord) && string(stored[:len(separateRecord)]) == separateRecord
}

func valueKey(dst, key []byte, mod Revision) []byte {
	return append(binary.BigEndian.AppendUint64(append(dst, valueRange), uint64(mod)), key...)
}

// appendSeparate appends the stored form of a record whose value lies apart.
func appendSeparate(dst []byte, r Record) []byte {
	length := r.ValueBytes()
	r.Value = nil
	return binary.AppendUvarint(appendRecord(append(dst, separateRecord...), Keys, r), uint64(length))
}

// ValueBytes is the length of the value, also of one that has not been read.
func (r Record) ValueBytes() int { return max(len(r.Value), r.separateBytes) }

func (r Record) lacksValue() bool { return len(r.Value) < r.separateBytes }

// writeSeparate stores a record under b.key, and returns it in the form that the cache takes.
func (b *Batch) writeSeparate(key []byte, r Record) (cached []byte) {
	head := appendSeparate(make([]byte, 0, 2*maxRecordHeadBytes+len(r.Value)), r)
	cached = append(head, r.Value...)
	b.pending.add(b.key, head)
	b.value = valueKey(b.value[:0], key, r.Mod)
	b.pending.add(b.value, cached[len(head):])
	b.liveValueBytes += int64(len(r.Value))
	return cached
}

// keepSeparatePast moves a record into history, without its value, and notes that in the change that replaces it.
func (b *Batch) keepSeparatePast(old Record, change *Change) {
	stored := b.pending.keep(2*maxRecordHeadBytes, func(dst []byte) []byte { return appendSeparate(dst, old) })
	change.replacedBytes = len(stored)
	if old.Mod == change.Revision {
		b.dropSeparate(change.Key, old)
		return
	}
	b.liveValueBytes -= int64(old.separateBytes)
	change.replacedValue = separateValue{old.Mod, old.separateBytes}
	b.value = pastKey(b.value[:0], Keys, change.Key, change.Revision)
	b.pending.add(b.value, stored)
}

// separateValue tells, with a key, where a value lies.
type separateValue struct {
	mod   Revision
	bytes int
}

// dropSeparate removes the value of a record that leaves no history.
func (b *Batch) dropSeparate(key []byte, r Record) {
	if r.separateBytes > 0 {
		b.liveValueBytes -= int64(r.separateBytes)
		b.pending.delete(valueKey(nil, key, r.Mod))
	}
}

// WithValue completes a record that Head or ScanHeads has returned.
func (r *Reader) WithValue(key []byte, record Record) (_ Record, err error) {
	if !record.lacksValue() {
		return record, nil
	}
	record.Value, err = r.source.get(valueKey(nil, key, record.Mod))
	if len(record.Value) != record.separateBytes {
		return Record{}, cmp.Or(err, Damaged("large value", wire.ErrMalformed))
	}
	return record, err
}

// appendValue turns a stored record of latest into the form that the cache takes.
func (r *Reader) appendValue(key, stored []byte) ([]byte, error) {
	record, err := r.decodeRecord(Keys, stored)
	if err == nil {
		record, err = r.WithValue(key, record)
	}
	return append(stored[:len(stored):len(stored)], record.Value...), err
}

// Head is Get for Keys, but may leave out a large value.
func (r *Reader) Head(key []byte) (Record, error) {
	stored, err := r.getHead(key)
	if err != nil {
		return Record{}, err
	}
	return r.decodeUndeletedAt(Keys, key, stored, Latest)
}

func (r *Reader) getHead(key []byte) ([]byte, error) {
	latestKey := rangeKey(nil, latestRange+byte(Keys), key)
	if stored, hit := r.cache.get(latestKey, r.batchNumber); hit {
		return stored, nil
	}
	return r.source.get(latestKey)
}

// ScanHeads is ScanAt for Keys, but leaves out large values.
func (r *Reader) ScanHeads(span Span, at Revision, reverse bool) Iterator {
	return r.scanStored(Keys, span, at, reverse)
}

// withValues completes the records of another iterator.
type withValues struct {
	Iterator
	reader *Reader
	record *Record
	err    error
}

func (it *withValues) Next() bool {
	if it.err != nil || !it.Iterator.Next() {
		return false
	}
	it.record = it.Iterator.Record()
	if it.record.lacksValue() {
		*it.record, it.err = it.reader.WithValue(it.Key(), *it.record)
	}
	return it.err == nil
}

func (it *withValues) Record() *Record { return it.record }
func (it *withValues) Err() error      { return cmp.Or(it.err, it.Iterator.Err()) }
