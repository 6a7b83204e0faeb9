package mvcc

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/disk"
)

// database is one Pebble directory with all that is derived from it. Installing a snapshot
// replaces the store's database; views of the old one stay good, and the last of them closes it.
type database struct {
	pebble *pebble.DB
	dir    string
	cache  *cache
	// users counts the views, and the store while this is its database.
	users  atomic.Int64
	closed func(error)
	// unflushedBytes is about how much the memtables hold.
	unflushedBytes atomic.Int64

	collecting  sync.Mutex
	collectedTo [spaceCount][]byte

	mu     sync.RWMutex
	newest *View // nil once retired
	counts counts
}

// View is one unchanging state of the store. It holds back the freeing of disk space until it is
// released.
type View struct {
	Reader
	db    *database
	users atomic.Int64
}

// Retain adds a user, who must call Release too.
func (v *View) Retain() *View {
	v.users.Add(1)
	return v
}

// Release ends one user's hold on the view. Its iterators must be closed first.
func (v *View) Release() {
	if v.users.Add(-1) == 0 {
		must(v.source.Close()) // Closing a snapshot cannot fail.
		v.db.release()
	}
}

func (s *Store) openDatabase(dir string, mustExist bool) (*database, error) {
	db := &database{dir: dir, cache: newCache(s.options.MemoryBytes / 4)}
	options := s.pebbleOptions()
	options.EventListener.FlushEnd = func(pebble.FlushInfo) { db.unflushedBytes.Store(0) }
	options.ErrorIfNotExists = mustExist
	opened, err := pebble.Open(dir, options)
	if err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	db.pebble = opened
	r := &Reader{source: opened, header: header{revision: FirstRevision, horizons: [spaceCount]Revision{NeverCompacted, NeverCompacted}}}
	stored, err := getCopy(opened, []byte{headerRange})
	if stored != nil {
		r.header, err = decodeHeader(stored)
	}
	if err == nil {
		db.counts, err = loadCounts(r)
	}
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	db.users.Store(1)
	db.publish(r.header, 0, nil)
	return db, nil
}

func (s *Store) pebbleOptions() *pebble.Options {
	memtableBytes := min(s.options.MemoryBytes/16, 64<<20)
	o := &pebble.Options{
		FS:                 orderedFS{s.options.FS},
		FormatMajorVersion: pebble.FormatTableFormatV6,
		// The Raft log is the only log. Only a flush makes a batch durable here.
		DisableWAL:                  true,
		Cache:                       s.blocks,
		MemTableSize:                uint64(memtableBytes),
		MemTableStopWritesThreshold: 4,
		L0CompactionThreshold:       4,
		L0StopWritesThreshold:       64,
		LBaseMaxBytes:               8 * memtableBytes,
		Logger:                      pebbleLogger{s.options},
		EventListener: &pebble.EventListener{
			// Pebble would retry for ever, and a sync that failed once proves nothing by passing.
			BackgroundError: s.options.Fault,
			DataCorruption: func(info pebble.DataCorruptionInfo) {
				s.options.Fault(damaged(info.Path, info.Details))
			},
		},
	}
	o.TargetFileSizes[0] = max(memtableBytes/8, 1<<20)
	// Reads must not set off compactions: a read-only load would pay for rewriting its data.
	o.Experimental.ReadSamplingMultiplier = -1
	o.Levels[0] = pebble.LevelOptions{
		BlockSize:    16 << 10,
		FilterPolicy: bloom.FilterPolicy(10),
		Compression:  func() *sstable.CompressionProfile { return sstable.SnappyCompression },
	}
	return o
}

// publish makes what Pebble now holds the newest view.
func (db *database) publish(h header, at epoch, edits []countEdit) {
	db.users.Add(1)
	view := &View{db: db, Reader: Reader{
		header: h, source: db.pebble.NewSnapshot(), cache: db.cache, epoch: at,
	}}
	db.replaceNewest(view.Retain(), edits)
}

func (db *database) replaceNewest(view *View, edits []countEdit) {
	db.mu.Lock()
	old := db.newest
	db.newest = view
	db.counts.apply(edits)
	db.mu.Unlock()
	if old != nil {
		old.Release()
	}
}

// view returns the newest view, or nil if the database is retired.
func (db *database) view() *View {
	db.mu.RLock()
	defer db.mu.RUnlock()
	if db.newest == nil {
		return nil
	}
	return db.newest.Retain()
}

// retire ends the store's hold. Once the last view is gone the database closes, and says so.
func (db *database) retire(closed func(error)) {
	db.closed = closed
	db.replaceNewest(nil, nil)
	db.release()
}

func (db *database) release() {
	if db.users.Add(-1) == 0 {
		db.closed(db.pebble.Close())
	}
}

func (db *database) newBatch() *Batch {
	pending := db.pebble.NewIndexedBatch()
	return &Batch{
		Reader: Reader{header: db.newest.header, source: pending, cache: db.cache, epoch: 1, writing: true},
		db:     db, pending: pending, growth: map[int]int{},
	}
}

// orderedFS syncs a directory before Pebble puts a marker in it. A marker names the manifest that
// was created just before, and a file system may otherwise keep the one and lose the other.
type orderedFS struct{ vfs.FS }

func (fs orderedFS) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if strings.HasPrefix(fs.PathBase(path), "marker.") {
		if err := disk.SyncDir(fs.FS, fs.PathDir(path)); err != nil {
			return nil, err
		}
	}
	return fs.FS.Create(path, category)
}

func (fs orderedFS) Unwrap() vfs.FS { return fs.FS }

type pebbleLogger struct{ options Options }

func (l pebbleLogger) Infof(format string, args ...any)  { l.log(slog.LevelDebug, format, args) }
func (l pebbleLogger) Errorf(format string, args ...any) { l.log(slog.LevelError, format, args) }

// Fatalf must not return, and a library must not exit. So it reports the fault and parks the
// goroutine, which keeps Pebble's locks, and so keeps it from writing anything more.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	l.options.Fault(fmt.Errorf("%w: %s", ErrWedged, fmt.Sprintf(format, args...)))
	select {}
}

func (l pebbleLogger) log(level slog.Level, format string, args []any) {
	if ctx := context.Background(); l.options.Logger.Enabled(ctx, level) {
		l.options.Logger.Log(ctx, level, fmt.Sprintf(format, args...), "part", "pebble")
	}
}
