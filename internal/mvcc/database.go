package mvcc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"

	"github.com/quoratedb/quorate/internal/assert"
)

// database is one Pebble directory with all that is derived from it. Installing a snapshot replaces
// the store's database. Views of the old one stay valid, and the last of them closes it.
type database struct {
	pebble  *pebble.DB
	options *pebble.Options
	dir     string
	// id is drawn at each opening, since after a crash Pebble may use a file's name again.
	id string
	// temporaryPath returns a new name, for a file that the next start removes.
	temporaryPath func() string
	cache         *cache
	loadCache     loadCache
	loadFiles     *loadFiles
	gapReports    chan gapReport
	// users counts the views, and the store while this is its database.
	users  atomic.Int64
	closed func(error)
	fault  func(error)
	failed <-chan struct{}

	memtableBytes int64
	minBucketKeys int
	// flushing is held by whoever moves a memtable to Pebble, and flushed is the last one's header.
	flushing chan struct{}
	flushed  atomic.Pointer[header]
	// largestRecordBytes is that of the last flushes, fading with each.
	largestRecordBytes atomic.Int64

	// deletedBytes counts what has been deleted since the last Rewrite.
	deletedBytes atomic.Int64
	collecting   chan struct{}
	collected    [spaceCount]collection

	// Replacing the newest view takes publishing and then mu. Either is enough to read it.
	publishing sync.Mutex
	mu         sync.RWMutex
	newest     *View // nil once retired
	counts     counts
	pager      pager
	// ingestingLoad changes only under publishing.
	ingestingLoad atomic.Bool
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
	if v.users.Add(1) <= 1 {
		assert.Failf("the view of revision %d is retained after its release", v.revision)
	}
	return v
}

// tryRetain is Retain for a view that may have been released, and reports whether it had not.
func (v *View) tryRetain() bool {
	for users := v.users.Load(); users > 0; users = v.users.Load() {
		if v.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
	return false
}

// Release ends one user's hold on the view. Its iterators must be closed first.
func (v *View) Release() {
	users := v.users.Add(-1)
	if users < 0 {
		assert.Failf("the view of revision %d is released too often", v.revision)
	}
	if users > 0 {
		return
	}
	if v.source.base.views.Add(-1) == 0 {
		must(v.source.base.reader.Close()) // Closing a snapshot cannot fail.
	}
	// Whoever still points to the view, such as an idle session's plan, must not keep its memtables alive.
	v.source = source{}
	v.db.release()
}

// Released reports whether the view has no user left, after which it must not be read.
func (v *View) Released() bool { return v.users.Load() <= 0 }

func (s *Store) openDatabase(dir string, mustExist bool) (*database, error) {
	db := &database{
		dir: dir, id: rand.Text(), cache: s.caches.newRecords(), fault: s.options.Fault, failed: s.failed,
		memtableBytes: s.memtableBytes(), minBucketKeys: minBucketKeys,
		flushing: make(chan struct{}, 1), collecting: make(chan struct{}, 1),
		gapReports: make(chan gapReport, 4), options: s.pebbleOptions(), temporaryPath: s.temporaryPath,
	}
	options := db.options
	options.ErrorIfNotExists = mustExist
	options.EventListener.CompactionEnd = func(info pebble.CompactionInfo) {
		for _, t := range info.Output.Tables {
			uncacheArchive(options.FS, options.FS.PathJoin(dir, t.FileNum.String()+tableSuffix), t.Smallest.UserKey)
		}
		go db.renewBase() // Pebble holds its mutex during this callback.
	}
	// A file whose first and last keys enclose a load would keep that out of its level, and so have it all
	// compacted again. Pebble can cut such a file in two without rewriting it.
	options.Experimental.IngestSplit = db.ingestingLoad.Load
	options.EnsureDefaults()
	opened, err := pebble.Open(dir, options)
	if err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	db.pebble = opened
	r := &Reader{source: db.pebbleOnly()}
	err = r.readHeader()
	if err == nil {
		db.counts, err = loadCounts(r)
	}
	if err == nil {
		err = db.recoverLoads(r)
	}
	if err == nil {
		err = db.removeAllPages()
	}
	if err != nil {
		return nil, errors.Join(err, opened.Close())
	}
	db.users.Store(1)
	db.flushed.Store(&r.header)
	db.publishing.Lock()
	defer db.publishing.Unlock()
	db.publish(*r, nil, nil)
	return db, nil
}

// A read that misses the caches pays for a whole block, and a write pays a little for each.
const (
	blockBytes        = 8 << 10
	historyBlockBytes = 32 << 10
)

// goSizeClasses are the sizes to which Go rounds allocations up, around those of our blocks. A block
// that ends just past one wastes up to a fifth of its memory in the cache.
var goSizeClasses = []int{6912, 8192, 9472, 28672, 32768, 40960}

func (s *Store) memtableBytes() int64 { return min(s.options.MemoryBytes/32, maxMemtableBytes) }

// maxCachedFiles is Pebble's default.
const maxCachedFiles = 1000

func (s *Store) pebbleOptions() *pebble.Options {
	// Pebble's own memtable takes only the deletions of Collect.
	pebbleMemtableBytes := s.memtableBytes() / tablesPerMemtable
	o := &pebble.Options{
		FS:                 pebbleFS{s.options.FS, s.caches, &compactionRoom{hasRoom: s.options.MayCompact}},
		FormatMajorVersion: pebble.FormatTableFormatV6,
		// The Raft log is the only log. Only a flush makes a batch durable here.
		DisableWAL:                  true,
		Cache:                       s.caches.blocks,
		MemTableSize:                uint64(pebbleMemtableBytes),
		MemTableStopWritesThreshold: 4,
		L0CompactionThreshold:       8,
		L0StopWritesThreshold:       64,
		LBaseMaxBytes:               2 * s.memtableBytes(),
		AllocatorSizeClasses:        goSizeClasses,
		BytesPerSync:                1 << 20,
		Logger:                      pebbleLogger{s.options},
		EventListener: &pebble.EventListener{
			BackgroundError: s.reportBackgroundError,
			DataCorruption: func(info pebble.DataCorruptionInfo) {
				s.options.Fault(Damaged(info.Path, info.Details))
			},
		},
	}
	// This bounds only Pebble's cache of open files. Iterators keep theirs open beyond that, and a
	// snapshot that is being installed has a cache of its own.
	o.MaxOpenFiles = min(s.options.MaxFiles/3, maxCachedFiles)
	o.TargetFileSizes[0] = max(pebbleMemtableBytes, 1<<20)
	// Reads must not set off compactions: a read-only load would pay for rewriting its data.
	o.Experimental.ReadSamplingMultiplier = -1
	// An ingestion must be durable when it returns.
	o.Experimental.DisableIngestAsFlushable = func() bool { return true }
	o.Levels[0] = pebble.LevelOptions{
		BlockSize:      blockBytes,
		IndexBlockSize: 256 << 10,
		FilterPolicy:   bloom.FilterPolicy(10),
		Compression:    func() *sstable.CompressionProfile { return sstable.SnappyCompression },
	}
	return o
}

// publish makes a reader the newest view, over the given base or else a new one.
func (db *database) publish(r Reader, over *base, edits []countEdit) {
	if over == nil {
		over = newBase(db.pebble.NewSnapshot())
	}
	over.views.Add(1)
	db.users.Add(1)
	r.cache = db.cache
	r.loadCache = &db.loadCache
	r.gapReports = db.gapReports
	r.source.base = over
	view := &View{Reader: r, db: db}
	view.users.Store(1)
	db.replaceNewest(view, edits)
}

func (db *database) replaceNewest(view *View, edits []countEdit) {
	db.mu.Lock()
	old := db.newest
	db.newest = view
	db.counts.apply(edits)
	db.mu.Unlock()
	if old == nil {
		return
	}
	if view == nil || view.source.base != old.source.base {
		old.source.base.retire()
	}
	old.Release()
	db.pager.noteReplaced(old)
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
	db.publishing.Lock()
	db.replaceNewest(nil, nil)
	db.publishing.Unlock()
	db.release()
}

func (db *database) release() {
	if db.users.Add(-1) == 0 {
		db.closed(db.pebble.Close())
	}
}

// newBatch reads Pebble itself, with no snapshot. That is safe because Pebble only ever gets what
// the writer has already written.
func (db *database) newBatch() *Batch {
	b := &Batch{Reader: Reader{header: *db.flushed.Load(), cache: db.cache, loadCache: &db.loadCache, batchNumber: 1}, db: db, growth: map[int]int{}}
	b.pending.filter = newFilter(ownFilterWords)
	b.source = source{own: &b.pending, base: newBase(db.pebble)}
	return b
}

// pebbleOnly reads what Pebble holds at the time of each read, without the recent writes.
func (db *database) pebbleOnly() source { return source{base: &base{reader: db.pebble}} }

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
