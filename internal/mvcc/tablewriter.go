package mvcc

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/cockroachdb/pebble/v2/objstorage"
	"github.com/cockroachdb/pebble/v2/sstable"
)

// maxTableRecords keeps the filter of a file small enough for the block cache.
const maxTableRecords = 256 << 10

// tableWriter cuts records into files that do not overlap.
type tableWriter struct {
	db        *database
	create    func(firstKey []byte) (objstorage.Writable, error)
	discarded []Span
	maxBytes  int64
	// rangeBytes is the length of the prefix that all keys of a file share.
	rangeBytes int
	// largestBytes is the size of the largest value so far, among those whose files may overlap others.
	largestBytes int64

	// The open file, if any, with its first key and its size so far.
	table          *sstable.Writer
	first          []byte
	bytes, records int64
}

// add takes a record, which is a deletion if its value is nil.
func (w *tableWriter) add(key, value []byte) error {
	if w.table == nil || w.bytes >= w.maxBytes || w.records == maxTableRecords || !bytes.HasPrefix(key, w.first[:w.rangeBytes]) {
		if err := w.finish(key); err != nil {
			return err
		}
		if err := w.start(key); err != nil {
			return err
		}
	}
	w.bytes += int64(len(key) + len(value))
	w.records++
	if key[0] != valueRange {
		w.largestBytes = max(w.largestBytes, int64(len(value)))
	}
	if value == nil {
		return w.table.Delete(key)
	}
	return w.table.Set(key, value)
}

func (w *tableWriter) start(first []byte) error {
	w.first = bytes.Clone(first)
	w.bytes = 0
	w.records = 0
	file, err := w.create(w.first)
	if err != nil {
		return err
	}
	layout := w.db.options.MakeWriterOptions(0, w.db.pebble.TableFormat())
	if w.rangeBytes > 0 && isSeldomRead(first[w.rangeBytes-1]) {
		// History is seldom read, and then mostly by seeks, which no filter helps.
		layout.FilterPolicy = nil
		layout.BlockSize = historyBlockBytes
	}
	w.table = sstable.NewWriter(file, layout)
	return nil
}

// finish closes the open file, with what is discarded up to the first key of the next.
func (w *tableWriter) finish(next []byte) (err error) {
	if w.table == nil {
		return nil
	}
	for _, span := range w.discarded {
		if bytes.Compare(span.Start, w.first) < 0 {
			span.Start = w.first
		}
		if next != nil && bytes.Compare(span.End, next) > 0 {
			span.End = next
		}
		if !span.Empty() {
			err = cmp.Or(err, w.table.DeleteRange(span.Start, span.End))
		}
	}
	err = errors.Join(err, w.table.Close())
	w.table = nil
	return err
}
