package mvcc

import (
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

const (
	maxGenerationBytes = 32 << 20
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
	db.publish(r, db.newest.base, edits)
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
	db.users.Add(1)
	go func() {
		defer db.release()
		if err := db.drain(); err != nil {
			db.fault(err)
		}
	}()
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

// drain writes the active generation to Pebble as one sorted batch, under the header that goes
// with it. The caller has taken db.draining, which this gives back.
func (db *database) drain() error {
	defer func() { <-db.draining }()
	r, ok := db.relayer(func(s *source) { s.active, s.draining = generation{}, s.active })
	if !ok {
		return nil
	}
	batch := db.pebble.NewBatchWithSize(int(r.source.draining.bytes))
	defer batch.Close()
	must(batch.Set([]byte{headerRange}, r.append(nil), nil))
	records := runCursor{upper: []byte{0xff}}
	for records.include(r.source.draining.runs); records.key != nil; records.next() {
		if records.value == nil {
			must(batch.Delete(records.key, nil))
		} else {
			must(batch.Set(records.key, records.value, nil))
		}
	}
	for _, span := range r.source.draining.discarded {
		must(batch.DeleteRange(span.Start, span.End, nil))
	}
	if err := batch.Commit(pebble.NoSync); err != nil {
		return err
	}
	db.drained.Store(new(r.header))
	db.relayer(func(s *source) { s.draining = generation{} })
	return nil
}

// drainNow returns once all committed batches are in Pebble.
func (db *database) drainNow(abandon <-chan struct{}) error {
	drained := make(chan error, 1)
	select {
	case db.draining <- struct{}{}:
	case <-abandon:
		return ErrClosed
	}
	// Pebble stalls a write for as long as its flushes fail.
	db.users.Add(1)
	go func() {
		err := db.drain()
		db.release()
		drained <- err
	}()
	select {
	case err := <-drained:
		return err
	case <-abandon:
		return ErrClosed
	}
}

// flush makes all committed batches durable.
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
