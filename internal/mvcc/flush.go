package mvcc

import (
	"slices"
	"time"

	"github.com/quoratedb/quorate/internal/assert"
)

const (
	// A large memtable spares compactions, which matters only while writes come fast. So one of
	// minAgedBytes or more is flushed at maxMemtableAge, and memory follows the rate of writes.
	maxMemtableBytes = 20 << 20
	minAgedBytes     = 1 << 20
	maxMemtableAge   = 3 * time.Second
	// memtableBytesPerFilterWord gives even the smallest rows a dozen bits each.
	memtableBytesPerFilterWord = 256
)

// commit adds a batch's writes to the active memtable, and makes the result the newest view.
func (db *database) commit(r Reader, writes memtable, edits []countEdit) (source, error) {
	db.publishing.Lock()
	next := db.newest.source
	if r.revision < db.newest.revision {
		assert.Failf("a batch at revision %d follows one at %d", r.revision, db.newest.revision)
	}
	if next.active.filter == nil && len(writes.runs) > 0 {
		next.active.filter = newFilter(db.memtableBytes / memtableBytesPerFilterWord)
		next.active.began = time.Now()
	}
	for _, written := range writes.runs {
		next.active.filter.addRun(written)
		if written.resident.Load() == nil {
			db.pager.pagedOut = append(db.pager.pagedOut, written)
		}
		next.active.runs = next.active.runs.push(written)
	}
	next.active.discarded = append(slices.Clip(next.active.discarded), writes.discarded...)
	next.active.bytes += writes.bytes
	r.source = next
	db.pager.writers = next
	db.publish(r, next.base, edits)
	db.publishing.Unlock()

	if !db.isDue(&next.active) {
		return next, nil
	}
	// If the last memtable is still being flushed, this one may grow to twice its size before the
	// writer waits.
	select {
	case db.flushing <- struct{}{}:
	default:
		if next.active.bytes < 2*db.memtableBytes {
			return next, nil
		}
		select {
		case db.flushing <- struct{}{}:
		case <-db.failed:
			return next, ErrClosed
		}
	}
	db.startFlush()
	return next, nil
}

// isDue reports whether the active memtable should be flushed.
func (db *database) isDue(active *memtable) bool {
	return active.bytes >= db.memtableBytes || active.bytes >= minAgedBytes && time.Since(active.began) >= maxMemtableAge
}

// PinsMemtables reports whether the batch keeps memory that a Commit, even of nothing, would let go.
func (b *Batch) PinsMemtables() bool {
	return b.source.flushing.bytes > 0 || b.db.isDue(&b.source.active)
}

// republish replaces the newest view by one with the same content, but other memtables and a fresh
// snapshot of Pebble. It returns the view's reader, unless the database is retired.
func (db *database) republish(change func(*source)) (r Reader, ok bool) {
	db.publishing.Lock()
	defer db.publishing.Unlock()
	if db.newest == nil {
		return r, false
	}
	r = db.newest.Reader
	change(&r.source)
	db.publish(r, nil, nil)
	return r, true
}

// renewBase has the newest view let go of what Pebble no longer needs.
func (db *database) renewBase() { db.republish(func(*source) {}) }

// flush writes the active memtable to Pebble, with its header. The caller has taken db.flushing.
// After a fault that stays taken: a later flush would store a header that claims the lost writes.
func (db *database) flush() error {
	if r, ok := db.republish(func(s *source) { s.active, s.flushing = memtable{}, s.active }); ok {
		if err := db.moveToPebble(&r); err != nil {
			db.fault(err)
			return err
		}
		db.awaitCompactions()
	}
	<-db.flushing
	return nil
}

func (db *database) moveToPebble(r *Reader) error {
	if err := db.ingest(r.source.flushing, &r.header); err != nil {
		return err
	}
	db.flushed.Store(new(r.header))
	db.republish(func(s *source) { s.flushing = memtable{} })
	return db.pageOutPinned()
}

// startFlush flushes in the background, since Pebble stalls for as long as its flushes fail.
func (db *database) startFlush() <-chan error {
	flushed := make(chan error, 1)
	db.users.Add(1)
	go func() {
		err := db.flush()
		db.release()
		flushed <- err
	}()
	return flushed
}

// flushNow returns once all committed batches are in Pebble.
func (db *database) flushNow(abandon <-chan struct{}) error {
	select {
	case db.flushing <- struct{}{}:
	case <-db.failed:
		return ErrClosed
	case <-abandon:
		return ErrClosed
	}
	select {
	case err := <-db.startFlush():
		return err
	case <-abandon:
		return ErrClosed
	}
}

// flushAll makes all committed batches durable, and the deletions of Collect.
func (db *database) flushAll(abandon <-chan struct{}) error {
	if err := db.flushNow(abandon); err != nil {
		return err
	}
	pebbleFlushed, err := db.pebble.AsyncFlush()
	if err != nil {
		return err
	}
	select {
	case <-pebbleFlushed:
		return nil
	case <-abandon:
		return ErrClosed
	}
}

// must is for edits of a Pebble batch, which is only memory: they fail only on misuse.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
