package mvcc

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
)

var (
	// ErrClosed is returned for a view of a store that has been closed.
	ErrClosed = errors.New("the store is closed")
	// ErrWedged marks a fault after which calls into the store, Close too, may never return.
	ErrWedged = errors.New("the storage engine cannot go on")
)

// Options configures a Store.
type Options struct {
	FS  vfs.FS
	Dir string
	// MemoryBytes is the member's whole budget. A memtable takes a thirty-second of it at most, and the
	// caches half, or what LimitCaches says.
	MemoryBytes int64
	// MaxFiles is the store's share of the descriptors, or 0 for no bound.
	MaxFiles int
	// MayCompact reports whether the disk has room for a compaction to go on. If it is nil, it always has.
	MayCompact func() bool
	Logger     *slog.Logger
	// Fault is told of a failure in the background, after which the member must stop.
	Fault func(error)
}

// Store is the versioned store. Its methods may be called from any goroutine, except those that
// name the writer.
type Store struct {
	options Options
	caches  *caches
	db      atomic.Pointer[database]
	batch   *Batch
	// failed is closed at the first fault.
	failed chan struct{}
	serial atomic.Uint64 // names temporary directories
}

// Open opens the store that began from the snapshot with the given number, and removes all else in
// the directory but a snapshot that can be resumed. Number 0 is the store that began empty, which is created if need be.
func Open(options Options, snapshot uint64) (*Store, error) {
	s := &Store{options: options, caches: newCaches(options.MemoryBytes / 2)}
	s.failed = make(chan struct{})
	fail := sync.OnceFunc(func() { close(s.failed) })
	s.options.Fault = func(err error) {
		options.Fault(err)
		fail()
	}
	db, err := s.openDatabase(s.path(snapshot), snapshot != 0)
	if err != nil {
		s.caches.blocks.Unref()
		return nil, err
	}
	_, err = s.use(db)
	if err := cmp.Or(err, s.removeLeftovers(db.dir)); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) path(snapshot uint64) string {
	return s.options.FS.PathJoin(s.options.Dir, fmt.Sprintf("%016x", snapshot))
}

// use makes db the store's database, even if it returns an error.
func (s *Store) use(db *database) (old *database, err error) {
	if s.batch != nil {
		s.batch.source.base.retire()
	}
	s.batch = db.newBatch()
	s.caches.use(db.cache)
	err = s.batch.movePublishedStages()
	return s.db.Swap(db), err
}

func (s *Store) removeLeftovers(keep string) error {
	return s.removeFrom(s.options.Dir, func(name string) bool {
		return name != s.options.FS.PathBase(keep) && !strings.HasPrefix(name, incomingPrefix)
	})
}

// Close ends the writer's use of the store, without a flush. The files close with the last view.
func (s *Store) Close() error {
	closed := make(chan error, 1)
	db := s.db.Swap(nil)
	s.batch.source.base.retire()
	// A flush that is under way would keep the files open behind the caller's back.
	select {
	case db.flushing <- struct{}{}:
	case <-db.failed:
	}
	db.retire(func(err error) { closed <- err })
	s.caches.blocks.Unref()
	select {
	case err := <-closed:
		return err
	default:
		return nil
	}
}

// Batch returns the writer's batch. Install replaces it.
func (s *Store) Batch() *Batch { return s.batch }

// View returns the newest committed state. The caller must release it.
func (s *Store) View() (*View, error) {
	for db := s.db.Load(); db != nil; db = s.db.Load() {
		if view := db.view(); view != nil {
			return view, nil
		}
	}
	return nil, ErrClosed
}

// withView runs use with the newest view, which also keeps its database open.
func (s *Store) withView(use func(*View) error) error {
	view, err := s.View()
	if err != nil {
		return err
	}
	defer view.Release()
	return use(view)
}

// Flush makes all committed batches durable. It gives up when abandon is closed, since a flush
// that fails is retried for ever.
func (s *Store) Flush(abandon <-chan struct{}) error {
	db, err := s.holdDatabase()
	if err != nil {
		return err
	}
	defer db.release()
	return db.flushAll(abandon)
}

// AwaitFlush returns once the flush that is under way, if there is one, has ended.
func (s *Store) AwaitFlush(abandon <-chan struct{}) error {
	db, err := s.holdDatabase()
	if err != nil {
		return err
	}
	defer db.release()
	if err := db.takeFlushing(abandon); err != nil {
		return err
	}
	<-db.flushing
	return nil
}

// holdDatabase keeps the database open for long work, without holding on to any state of it. The
// caller must release it.
func (s *Store) holdDatabase() (db *database, err error) {
	err = s.withView(func(v *View) error {
		db = v.db
		db.users.Add(1)
		return nil
	})
	return db, err
}

// ReadBytes counts what has been read from files, for want of it in the caches.
func (s *Store) ReadBytes() int64 { return s.caches.readBytes.Load() }

// DurableMarker returns the marker of the last batch that would survive a crash, or nil.
func (s *Store) DurableMarker() (marker []byte, err error) {
	err = s.withView(func(v *View) error {
		marker = v.db.flushed.Load().marker
		return nil
	})
	return marker, err
}

// Usage is how much a store holds.
type Usage struct {
	// Bytes counts files and unflushed writes. LiveBytes leaves out open loads, and what is known to be garbage.
	Bytes, LiveBytes int64
	// UnflushedBytes are the part of both that is in no file yet.
	UnflushedBytes int64
	// OpenLoadBytes is the part of Bytes that open loads take.
	OpenLoadBytes int64
	// TransientBytes are on the disk besides, only until the compactions under way have ended: what those
	// have written, and the files that they have replaced.
	TransientBytes int64
	// DeletedBytes is about what Rewrite would free, if Pebble has not yet.
	DeletedBytes int64
	// Keys is the number of keys in the Keys space.
	Keys int64

	// RecordCacheBytes is the size of the hot records in the cache.
	RecordCacheBytes int64

	// The rest are Pebble's own figures. The counts start again when a snapshot is installed.
	BlockCacheBytes, BlockCacheHits, BlockCacheMisses int64
	Flushes, Compactions, CompactionDebtBytes         int64
	ReadAmplification                                 int
}

// Usage measures the store.
func (s *Store) Usage() (u Usage, err error) {
	err = s.withView(func(v *View) error {
		m := v.db.pebble.Metrics()
		unflushed := v.UnflushedBytes()
		garbage := m.Table.Garbage.PointDeletionsBytesEstimate + m.Table.Garbage.RangeDeletionsBytesEstimate
		u.BlockCacheBytes = m.BlockCache.Size
		u.BlockCacheHits = m.BlockCache.Hits
		u.BlockCacheMisses = m.BlockCache.Misses
		u.Flushes = m.Flush.Count + int64(m.Ingest.Count)
		u.Compactions = m.Compact.Count
		u.CompactionDebtBytes = int64(m.Compact.EstimatedDebt)
		u.ReadAmplification = m.ReadAmp()
		u.RecordCacheBytes = v.db.cache.liveBytes()
		u.UnflushedBytes = unflushed
		u.TransientBytes = m.Compact.InProgressBytes + int64(m.Table.Local.ObsoleteSize)
		u.OpenLoadBytes = v.db.loadFiles.bytes()
		u.Bytes = int64(m.DiskSpaceUsage()) - u.TransientBytes + unflushed + u.OpenLoadBytes
		u.DeletedBytes = max(v.db.deletedBytes.Load(), int64(garbage))
		u.LiveBytes = min(max(int64(m.Table.Local.LiveSize)-int64(garbage), 1)+unflushed, u.Bytes)
		v.db.mu.RLock()
		defer v.db.mu.RUnlock()
		u.Keys = int64(v.db.counts.total)
		return nil
	})
	return u, err
}
