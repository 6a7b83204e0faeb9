package mvcc

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// A memtable is sorted already, so it is written as table files, which Pebble takes all at once.
// That spares it a copy and a flush. A file that overlaps no other, as those of changes and of the
// archive do not, goes straight to the lowest level and is never compacted.

const (
	// tablesPerMemtable sets the size at which a file is cut.
	tablesPerMemtable = 4
	// maxSublevels is how deep new files may pile up before a flush waits for compactions.
	maxSublevels = 28
	flushPause   = 400 * time.Millisecond
	// A compaction holds a block of each sublevel in memory, and a block is as large as its largest
	// record. So files with large records pile up only as deep as fits in this many memtables.
	memtablesPerCompaction = 4
)

func (db *database) tableBytes() int64 { return db.memtableBytes / tablesPerMemtable }

// smallTableBytes is the size below which the ranges of a memtable share one file.
func (db *database) smallTableBytes() int64 { return db.tableBytes() / 8 }

// ingest makes a memtable and its header part of Pebble, durably.
func (db *database) ingest(g memtable, h *header) error {
	w := tableWriter{db: db, discarded: Disjoint(slices.Clone(g.discarded)), maxBytes: db.tableBytes()}
	if g.bytes >= db.smallTableBytes() {
		w.rangeBytes = 1
	}
	err := w.add([]byte{headerRange}, h.append(nil))
	c := walkAll(g.runs)
	for ; err == nil && c.key != nil; c.next() {
		// A deletion of a range does not cover the records of its own file.
		if !Covers(w.discarded, c.key) {
			err = w.add(c.key, c.value)
		}
	}
	if err = cmp.Or(err, c.err, w.finish(nil)); err != nil {
		return err
	}
	db.largestRecordBytes = max(w.largestBytes, db.largestRecordBytes*7/8, 1)
	return db.pebble.Ingest(context.Background(), w.paths)
}

// awaitCompactions holds up the next flush, and so in the end the writer, while Pebble is far behind. One
// compaction can take seconds, for which all writes would stop. So up to twice the depth, it only pauses.
func (db *database) awaitCompactions() {
	depth := min(memtablesPerCompaction*db.memtableBytes/db.largestRecordBytes, maxSublevels)
	for start := time.Now(); ; {
		metrics := db.pebble.Metrics()
		sublevels := int64(metrics.Levels[0].Sublevels)
		hasPaused := sublevels <= 2*depth && time.Since(start) > flushPause
		if sublevels <= depth || hasPaused || metrics.Compact.NumInProgress == 0 {
			return
		}
		select {
		case <-db.failed:
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// tableWriter cuts records into files that do not overlap.
type tableWriter struct {
	db        *database
	discarded []Span
	maxBytes  int64
	// rangeBytes is the length of the prefix that all keys of a file share.
	rangeBytes int
	paths      []string
	// largestBytes is the size of the largest value so far.
	largestBytes int64

	// The open file, if any, with its first key and its size so far.
	table *sstable.Writer
	first []byte
	bytes int64
}

// add takes a record, which is a deletion if its value is nil.
func (w *tableWriter) add(key, value []byte) error {
	if w.table == nil || w.bytes >= w.maxBytes || !bytes.HasPrefix(key, w.first[:w.rangeBytes]) {
		if err := w.finish(key); err != nil {
			return err
		}
		if err := w.start(key); err != nil {
			return err
		}
	}
	w.bytes += int64(len(key) + len(value))
	w.largestBytes = max(w.largestBytes, int64(len(value)))
	if value == nil {
		return w.table.Delete(key)
	}
	return w.table.Set(key, value)
}

func (w *tableWriter) start(first []byte) error {
	options := w.db.options
	path := w.db.temporaryPath() + tableSuffix
	file, err := options.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: options.BytesPerSync})
	layout := options.MakeWriterOptions(0, w.db.pebble.TableFormat())
	if w.rangeBytes > 0 && first[w.rangeBytes-1] >= pastRange {
		// History is seldom read, and then mostly by seeks, which no filter helps.
		layout.FilterPolicy = nil
		layout.BlockSize = historyBlockBytes
	}
	w.table = sstable.NewWriter(objstorageprovider.NewFileWritable(file), layout)
	w.first = bytes.Clone(first)
	w.bytes = 0
	w.paths = append(w.paths, path)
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
	uncacheArchive(w.db.options.FS, w.paths[len(w.paths)-1], w.first)
	return err
}
