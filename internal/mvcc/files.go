package mvcc

import (
	"bufio"
	"cmp"
	"math"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/disk"
)

// pebbleFS is the file system as Pebble gets it.
type pebbleFS struct {
	vfs.FS
	caches *caches
	room   *compactionRoom
}

const tableSuffix = ".sst"

func (fs pebbleFS) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	// A marker names the manifest that was created just before, and a file system may otherwise
	// keep the one and lose the other.
	if strings.HasPrefix(fs.PathBase(path), "marker.") {
		if err := disk.SyncDir(fs.FS, fs.PathDir(path)); err != nil {
			return nil, err
		}
	}
	if category == compactionCategory {
		fs.room.awaitRetry()
	}
	file, err := fs.FS.Create(path, category)
	if err != nil || !strings.HasSuffix(path, tableSuffix) {
		return file, err
	}
	table := &tableFile{File: file, buffer: tableBuffers.Get().(*bufio.Writer)}
	table.buffer.Reset(file)
	if category == compactionCategory {
		table.room = fs.room
	}
	return table, nil
}

func (fs pebbleFS) Open(path string, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := fs.FS.Open(path, options...)
	if err != nil {
		return nil, err
	}
	return meteredFile{file, fs.caches}, nil
}

// meteredFile tells the caches how much is read from it.
type meteredFile struct {
	vfs.File
	caches *caches
}

func (f meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	f.caches.noteRead(len(p))
	return f.File.ReadAt(p, offset)
}

func (fs pebbleFS) Unwrap() vfs.FS { return fs.FS }

var tableBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 128<<10) }}

// tableFile is a table being written. Pebble would make a system call for each block.
type tableFile struct {
	vfs.File
	buffer *bufio.Writer
	// room is set if a compaction writes the table.
	room *compactionRoom
}

func (f *tableFile) Write(p []byte) (int, error) {
	if f.room != nil && len(p) > f.buffer.Available() {
		if err := f.room.check(); err != nil {
			return 0, err
		}
	}
	return f.buffer.Write(p)
}

func (f *tableFile) Sync() error     { return cmp.Or(f.buffer.Flush(), f.File.Sync()) }
func (f *tableFile) SyncData() error { return cmp.Or(f.buffer.Flush(), f.File.SyncData()) }

// SyncTo only spreads out the work of a later sync, so it claims nothing of what is buffered.
func (f *tableFile) SyncTo(length int64) (fullSync bool, err error) {
	_, err = f.File.SyncTo(length)
	return false, err
}

func (f *tableFile) Close() error {
	err := cmp.Or(f.buffer.Flush(), f.File.Close())
	f.buffer.Reset(nil)
	tableBuffers.Put(f.buffer)
	return err
}

// uncacheArchive keeps a new table of archived records, which are seldom read, from pushing others
// out of the system's cache.
func uncacheArchive(fs vfs.FS, path string, firstKey []byte) {
	if firstKey[0] < archiveRange || !isSeldomRead(firstKey[0]) {
		return
	}
	// If it does not open, a compaction has taken it already.
	if file, err := fs.Open(path); err == nil {
		disk.Uncache(file, math.MaxInt64)
		_ = file.Close() // Nothing was written.
	}
}
