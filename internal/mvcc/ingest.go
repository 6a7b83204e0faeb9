package mvcc

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2/objstorage"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// A memtable is sorted already, so it is written as table files, which Pebble takes all at once.
// That spares it a copy and a flush. A file that overlaps no other, as those of changes and of the
// archive do not, goes straight to the lowest level and is never compacted.

const (
	// tablesPerMemtable sets the size at which a file is cut.
	tablesPerMemtable = 4
)

func (db *database) tableBytes() int64 { return db.memtableBytes / tablesPerMemtable }

// smallTableBytes is the size below which the ranges of a memtable share one file.
func (db *database) smallTableBytes() int64 { return db.tableBytes() / 8 }

// ingest makes a memtable and its header part of Pebble, durably.
func (db *database) ingest(g memtable, h *header) error {
	if err := db.loadFiles.sync(); err != nil {
		return err
	}
	files := temporaryTables{db: db}
	w := tableWriter{db: db, create: files.create, discarded: Disjoint(slices.Clone(g.discarded)), maxBytes: db.tableBytes()}
	// A file with all ranges would enclose the files of a load, and have them compacted with it.
	if g.bytes >= db.smallTableBytes() || h.hasRecentLoad() {
		w.rangeBytes = 1
	}
	err := cmp.Or(w.add([]byte{headerRange}, h.append(nil)), w.add(liveValueBytesKey, binary.AppendVarint(nil, h.liveValueBytes)))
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
	db.largestRecordBytes.Store(max(w.largestBytes, db.largestRecordBytes.Load()*7/8))
	return db.pebble.Ingest(context.Background(), files.paths)
}

// temporaryTables makes the files that Pebble is about to ingest.
type temporaryTables struct {
	db    *database
	paths []string
}

func (t *temporaryTables) create(firstKey []byte) (objstorage.Writable, error) {
	options := t.db.options
	path := t.db.temporaryPath() + tableSuffix
	file, err := options.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	t.paths = append(t.paths, path)
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: options.BytesPerSync})
	return temporaryTable{objstorageprovider.NewFileWritable(file), func() { uncacheArchive(options.FS, path, firstKey) }}, nil
}

type temporaryTable struct {
	objstorage.Writable
	finished func()
}

func (t temporaryTable) Finish() error {
	defer t.finished()
	return t.Writable.Finish()
}
