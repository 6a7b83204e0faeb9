package mvcc

import (
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// source is where a reader finds Pebble records: in layers of recent writes, and then in Pebble.
type source struct {
	// The layers, from the top: a batch's own writes, the memtable that commits are added to, and the
	// one that is being flushed.
	own              *ownWrites
	active, flushing memtable
	base             *base
}

// memtable is the committed writes that will be flushed to Pebble together.
type memtable struct {
	runs runs
	// filter knows the keys of latest in runs, and maybe more: later commits add to it.
	filter        *filter
	hasFullFilter bool
	// discarded holds ranges of Pebble keys to delete, which nothing reads or writes any more.
	discarded []Span
	bytes     int64
	// began is when it took its first write.
	began time.Time
}

// get returns a record's value, which stays valid, or nil if there is no such record.
func (s *source) get(key []byte) ([]byte, error) {
	p := newProbe(key)
	unfiltered := !filtered(key)
	if s.own != nil && (unfiltered || s.own.filter.mayHold(p)) {
		if value, found, err := s.own.sortedRuns().get(key); found || err != nil {
			return value, err
		}
	}
	for _, g := range [...]*memtable{&s.active, &s.flushing} {
		if unfiltered || g.filter.mayHold(p) {
			if value, found, err := g.runs.get(key); found || err != nil {
				return value, err
			}
		}
	}
	return s.base.get(key)
}

// cursor walks the records of one range in one direction. It sees no write made after it.
type cursor struct {
	recent runCursor
	base   *base
	it     *pebble.Iterator // nil if there is nothing to walk
	// stored is the key that the Pebble iterator stands at, or nil at its end.
	stored  []byte
	started bool
	// These say which of the two sides stand at the current key. If both do, the memtables' record
	// wins.
	fromRecent, fromPebble bool

	// deletions counts the memtables' tombstones that were skipped.
	deletions int

	key, value []byte
	err        error
}

func newCursor(s *source, r byte, span Span, reverse bool) cursor {
	if span.Empty() {
		return cursor{}
	}
	c := cursor{base: s.base}
	c.recent.lower, c.recent.upper = rangeBounds(r, span)
	c.recent.reverse = reverse
	if s.own != nil {
		c.recent.include(s.own.sortedRuns())
	}
	c.recent.include(s.active.runs)
	c.recent.include(s.flushing.runs)
	c.it, c.err = s.base.take(c.recent.lower, c.recent.upper)
	return c
}

func (c *cursor) step() bool {
	if c.it == nil || c.err != nil {
		return false
	}
	switch {
	case c.started:
		c.pass()
	case c.recent.reverse:
		c.notePosition(c.it.Last())
	default:
		c.notePosition(c.it.First())
	}
	return c.pickLive()
}

// seek moves on to the first record at or after a whole Pebble key. In a reverse walk that is the
// first one before the key.
func (c *cursor) seek(key []byte) bool {
	if c.it == nil || c.err != nil {
		return false
	}
	switch {
	case c.started && (c.stored == nil || c.recent.reached(c.stored, key)):
	case c.recent.reverse:
		c.notePosition(c.it.SeekLT(key))
	default:
		c.notePosition(c.it.SeekGE(key))
	}
	c.recent.seek(key)
	return c.pickLive()
}

// pass moves beyond the current record.
func (c *cursor) pass() {
	if c.fromRecent {
		c.recent.next()
	}
	if c.fromPebble && c.recent.reverse {
		c.notePosition(c.it.Prev())
	} else if c.fromPebble {
		c.notePosition(c.it.Next())
	}
}

func (c *cursor) notePosition(valid bool) {
	c.started = true
	if valid {
		c.stored = c.it.Key()
	} else {
		c.stored = nil
		c.err = c.it.Error()
	}
}

// pickLive moves to the nearer of the memtables' record and Pebble's, skipping deleted ones.
func (c *cursor) pickLive() bool {
	for ; c.err == nil; c.pass() {
		if c.recent.err != nil {
			c.err = c.recent.err
			return false
		}
		c.fromRecent = c.recent.key != nil
		c.fromPebble = c.stored != nil
		if c.fromRecent && c.fromPebble {
			order := c.recent.order(c.recent.key, c.stored)
			c.fromRecent = order <= 0
			c.fromPebble = order >= 0
		}
		switch {
		case c.fromRecent && c.recent.value == nil:
			c.deletions++
		case c.fromRecent:
			c.key = c.recent.key
			c.value = c.recent.value
			return true
		case c.fromPebble:
			c.key = c.stored
			c.value, c.err = c.it.ValueAndErr()
			return c.err == nil
		default:
			return false
		}
	}
	return false
}

// dead counts the records that the cursor has stepped over because they are deleted or replaced.
func (c *cursor) dead() int {
	if c.it == nil {
		return c.deletions
	}
	stats := c.it.Stats()
	steps := func(kind pebble.IteratorStatsKind) int {
		return stats.ForwardStepCount[kind] + stats.ReverseStepCount[kind]
	}
	return c.deletions + steps(pebble.InternalIterCall) - steps(pebble.InterfaceCall)
}

// Key leaves out the byte that names the range.
func (c *cursor) Key() []byte { return c.key[1:len(c.key):len(c.key)] }

func (c *cursor) Err() error { return c.err }

func (c *cursor) Close() {
	if c.it != nil {
		c.base.giveBack(c.it)
		c.it = nil
		c.recent.positions = nil
	}
}

const (
	// Small values are copied into slabs of this size. A record from minSharedBytes on has memory of
	// its own, so that latest, past and the cache can all point to it.
	valueSlabBytes = 64 << 10
	minSharedBytes = 1 << 10
	// ownFilterWords suits the usual batch. In a far larger one, lookups merely search more.
	ownFilterWords = 256
)

// ownWrites is what a batch has written and not yet committed.
type ownWrites struct {
	memtable
	// unsorted holds the latest writes, until a read or the commit needs them in order.
	unsorted records
	values   []byte
	// pagedBytes is the part of bytes that lies in the first run, which is then paged out.
	pagedBytes int64
}

func (w *ownWrites) residentBytes() int64 { return w.bytes - w.pagedBytes }

// keep has a function append up to the given number of bytes, to a place where they stay.
func (w *ownWrites) keep(maxBytes int, fill func([]byte) []byte) []byte {
	if maxBytes >= minSharedBytes {
		return fill(make([]byte, 0, maxBytes))
	}
	if maxBytes >= cap(w.values)-len(w.values) {
		w.values = make([]byte, 0, valueSlabBytes)
	}
	start := len(w.values)
	w.values = fill(w.values)
	return slices.Clip(w.values[start:])
}

// record returns a record in its stored form.
func (w *ownWrites) record(space Space, r Record) []byte {
	return w.keep(maxRecordHeadBytes+len(r.Value), func(dst []byte) []byte { return appendRecord(dst, space, r) })
}

func (w *ownWrites) set(key, value []byte) {
	w.add(key, w.keep(len(value), func(dst []byte) []byte { return append(dst, value...) }))
}

func (w *ownWrites) delete(key []byte) { w.add(key, nil) }

func (w *ownWrites) add(key, value []byte) {
	w.unsorted.add(key, value)
	w.bytes += int64(len(key) + len(value) + runItemBytes)
	w.filter.add(key)
}

func (w *ownWrites) sortedRuns() runs {
	if len(w.unsorted.items) > 0 {
		w.runs = w.runs.push(newRun(w.unsorted.sorted()))
		clear(w.unsorted.items)
		w.unsorted = records{w.unsorted.keys[:0], w.unsorted.items[:0]}
	}
	return w.runs
}

// take returns all the writes, and starts afresh.
func (w *ownWrites) take() memtable {
	taken := memtable{runs: w.sortedRuns(), discarded: w.discarded, bytes: w.bytes}
	w.filter.clear()
	w.pagedBytes = 0
	if w.bytes > maxBatchBytes {
		w.unsorted = records{}
	}
	w.memtable = memtable{filter: w.filter}
	return taken
}
