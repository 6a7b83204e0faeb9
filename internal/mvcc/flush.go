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
	// A memtable's first filter is for this part of its greatest size.
	smallFilterShare = 16
)

// commit adds a batch's writes to the active memtable, and makes the result the newest view.
func (db *database) commit(r Reader, writes memtable, edits []countEdit, flushSoon bool) (source, error) {
	db.publishing.Lock()
	next := db.addLocked(&r, writes)
	r.source = next
	db.publish(r, next.base, edits)
	db.publishing.Unlock()

	if !flushSoon && !db.isDue(&next.active) {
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
		if err := db.takeFlushing(nil); err != nil {
			return next, err
		}
	}
	db.inBackground(db.flush)
	return next, nil
}

// addLocked returns the newest view's source with a batch's writes. The caller holds db.publishing.
func (db *database) addLocked(r *Reader, writes memtable) source {
	next := db.newest.source
	if r.revision < db.newest.revision {
		assert.Failf("a batch at revision %d follows one at %d", r.revision, db.newest.revision)
	}
	if next.active.filter == nil && len(writes.runs) > 0 {
		next.active.began = time.Now()
	}
	if len(writes.runs) > 0 {
		next.active.sizeFilter(next.active.bytes+writes.bytes, db.memtableBytes)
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
	db.pager.writers = next
	return next
}

// sizeFilter gives a memtable a filter for the size that it is about to have. Under light traffic a memtable
// stays small, and so does its filter. Older views keep the one that they have.
func (m *memtable) sizeFilter(bytes, fullBytes int64) {
	if small := fullBytes / smallFilterShare; bytes <= small {
		if m.filter == nil {
			m.filter = newFilter(max(small/memtableBytesPerFilterWord, 1))
		}
		return
	}
	if m.hasFullFilter {
		return
	}
	m.filter = newFilter(fullBytes / memtableBytesPerFilterWord)
	m.hasFullFilter = true
	for _, r := range m.runs {
		m.filter.addRun(r)
	}
}

// commitWithLoad is commit for a batch that commits a load. The load's rows may replace some in the
// memtable, which readers search before Pebble. So the memtable is flushed first, and with it the record
// of the commit. From then on a crash cannot undo the load: see recoverLoads.
func (db *database) commitWithLoad(r Reader, writes memtable, edits []countEdit, id LoadID) error {
	if err := db.takeFlushing(nil); err != nil {
		return err
	}
	db.publishing.Lock()
	next := db.addLocked(&r, writes)
	db.ingestingLoad.Store(true)
	db.publishing.Unlock()

	err := db.ingest(next.active, &r.header)
	if err == nil {
		err = db.ingestLoad(id)
	}
	if err != nil {
		db.fault(err)
		return err
	}
	db.cache.clear(r.batchNumber)
	db.flushed.Store(new(r.header))

	db.publishing.Lock()
	db.ingestingLoad.Store(false)
	r.source = source{}
	db.pager.writers = source{}
	db.publish(r, nil, edits)
	db.publishing.Unlock()
	db.inBackground(db.pageOutPinned)
	return nil
}

// takeFlushing waits for the flush under way, if there is one, and keeps the next from starting.
func (db *database) takeFlushing(abandon <-chan struct{}) error {
	select {
	case db.flushing <- struct{}{}:
		return nil
	case <-db.failed:
	case <-abandon:
	}
	return ErrClosed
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
// snapshot of Pebble. It returns the view's reader, unless the database is retired. It does nothing while
// Pebble may hold rows of a load that the newest view must not show.
func (db *database) republish(change func(*source)) (r Reader, ok bool) {
	db.publishing.Lock()
	defer db.publishing.Unlock()
	if db.newest == nil || db.ingestingLoad.Load() {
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
func (db *database) flush() error {
	r, ok := db.republish(func(s *source) { s.active, s.flushing = memtable{}, s.active })
	if !ok {
		return nil
	}
	if err := db.ingest(r.source.flushing, &r.header); err != nil {
		return err
	}
	db.flushed.Store(new(r.header))
	db.republish(func(s *source) { s.flushing = memtable{} })
	db.awaitCompactions()
	return db.pageOutPinned()
}

// inBackground runs work for which the caller has taken db.flushing, and gives that back. After a fault it
// stays taken: a later flush would store a header that claims the lost writes. Nobody can wait for such work
// without a way out, since Pebble stalls for as long as its flushes fail.
func (db *database) inBackground(work func() error) <-chan error {
	done := make(chan error, 1)
	db.users.Add(1)
	go func() {
		err := work()
		if err != nil {
			db.fault(err)
		} else {
			<-db.flushing
		}
		db.release()
		done <- err
	}()
	return done
}

// flushNow returns once all committed batches are in Pebble.
func (db *database) flushNow(abandon <-chan struct{}) error {
	if err := db.takeFlushing(abandon); err != nil {
		return err
	}
	select {
	case err := <-db.inBackground(db.flush):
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
