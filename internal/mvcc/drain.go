package mvcc

import (
	"slices"
)

const (
	maxGenerationBytes = 64 << 20
	// generationBytesPerFilterWord gives even the smallest rows a dozen bits each.
	generationBytesPerFilterWord = 256
)

// commit adds a batch's writes to the active generation, and makes the result the newest view.
func (db *database) commit(r Reader, writes generation, edits []countEdit) (source, error) {
	db.layering.Lock()
	next := db.newest.source
	if next.active.filter == nil && len(writes.runs) > 0 {
		next.active.filter = make(filter, db.generationBytes/generationBytesPerFilterWord)
	}
	for _, written := range writes.runs {
		for i := range written.items {
			if key := written.key(i); filtered(key) {
				next.active.filter.add(newProbe(key))
			}
		}
		next.active.runs = next.active.runs.push(written)
	}
	next.active.discarded = append(slices.Clip(next.active.discarded), writes.discarded...)
	next.active.bytes += writes.bytes
	r.source = next
	db.publish(r, next.base, edits)
	db.layering.Unlock()

	if next.active.bytes < db.generationBytes {
		return next, nil
	}
	// While Pebble is busy with one generation the next may grow, but not without end.
	select {
	case db.draining <- struct{}{}:
	default:
		if next.active.bytes < 2*db.generationBytes {
			return next, nil
		}
		select {
		case db.draining <- struct{}{}:
		case <-db.failed:
			return next, ErrClosed
		}
	}
	db.startDrain()
	return next, nil
}

// relayer replaces the newest view by an equal one whose layers are arranged otherwise, over what
// Pebble holds now. It returns the view's reader, unless the database is retired.
func (db *database) relayer(change func(*source)) (r Reader, ok bool) {
	db.layering.Lock()
	defer db.layering.Unlock()
	if db.newest == nil {
		return r, false
	}
	r = db.newest.Reader
	change(&r.source)
	db.publish(r, nil, nil)
	return r, true
}

// renewBase has the newest view let go of what Pebble no longer needs.
func (db *database) renewBase() { db.relayer(func(*source) {}) }

// drain writes the active generation to Pebble, under the header that goes with it. The caller has
// taken db.draining. That is not given back after a fault, since a later header would hide the loss.
func (db *database) drain() error {
	if r, ok := db.relayer(func(s *source) { s.active, s.draining = generation{}, s.active }); ok {
		if err := db.ingest(r.source.draining, &r.header); err != nil {
			db.fault(err)
			return err
		}
		db.drained.Store(new(r.header))
		db.relayer(func(s *source) { s.draining = generation{} })
		db.awaitCompactions()
	}
	<-db.draining
	return nil
}

// startDrain drains in the background, since Pebble stalls for as long as its flushes fail.
func (db *database) startDrain() <-chan error {
	drained := make(chan error, 1)
	db.users.Add(1)
	go func() {
		err := db.drain()
		db.release()
		drained <- err
	}()
	return drained
}

// drainNow returns once all committed batches are in Pebble.
func (db *database) drainNow(abandon <-chan struct{}) error {
	select {
	case db.draining <- struct{}{}:
	case <-db.failed:
		return ErrClosed
	case <-abandon:
		return ErrClosed
	}
	select {
	case err := <-db.startDrain():
		return err
	case <-abandon:
		return ErrClosed
	}
}

// flush makes all committed batches durable, and the deletions of Collect.
func (db *database) flush(abandon <-chan struct{}) error {
	if err := db.drainNow(abandon); err != nil {
		return err
	}
	flushed, err := db.pebble.AsyncFlush()
	if err != nil {
		return err
	}
	select {
	case <-flushed:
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
