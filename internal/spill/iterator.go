package spill

import (
	"bytes"
	"slices"
	"sort"

	"github.com/quoratedb/quorate/internal/assert"
)

// walk is the bounds of a scan, and how far it has come.
type walk struct {
	start, end []byte // A nil end is no limit.
	reverse    bool
	snapshot   Version
	undone     undone
	// previous is the last key that it has yielded, or nil. No key is empty.
	previous []byte
	// A walk that isTransient reads each block over the last, and so makes no garbage. What it yields is
	// valid only until its next step.
	isTransient bool
}

func (w *walk) setPrevious(key []byte) {
	if w.isTransient {
		w.previous = append(w.previous[:0], key...)
	} else {
		w.previous = key
	}
}

// resumeAt returns the least key that may come next. In reverse it is what the next key must be
// below, or nil for no limit.
func (w *walk) resumeAt() []byte {
	switch {
	case w.previous == nil && w.reverse:
		return w.end
	case w.previous == nil:
		return w.start
	case w.reverse:
		return w.previous
	}
	return append(slices.Clip(w.previous), 0)
}

// soleGroup returns the group of all the keys within the bounds, if they have only one.
func (w *walk) soleGroup() (id groupID, ok bool) {
	id = groupOf(w.start)
	endsWithGroup := len(w.end) == GroupBytes && groupOf(w.end) == id+1 && w.end[GroupBytes-1] != 0
	return id, w.end != nil && (groupOf(w.end) == id || endsWithGroup)
}

func (w *walk) passedEnd(key []byte) bool {
	if w.reverse {
		return bytes.Compare(key, w.start) < 0
	}
	return w.end != nil && bytes.Compare(key, w.end) >= 0
}

// source yields entries in order, and then nil. Each is valid until the next.
type source interface {
	next() (*storedEntry, error)
}

// merger is a source made of several. Of one key, it yields the newest version first.
type merger struct {
	reverse bool
	// heads is in order, but for the first if that has been yielded.
	heads   []head
	yielded bool
}

type head struct {
	source source
	entry  *storedEntry
}

func (m *merger) add(s source) error {
	m.heads = slices.Insert(m.heads, 0, head{source: s})
	return m.advanceFirst()
}

func (m *merger) advanceFirst() (err error) {
	heads := m.heads
	if heads[0].entry, err = heads[0].source.next(); heads[0].entry == nil {
		m.heads = heads[1:]
		return err
	}
	first := heads[0]
	// Where keys were written in order, one source stays first for long.
	if len(heads) == 1 || m.precedes(first.entry, heads[1].entry) {
		return err
	}
	place := 1 + sort.Search(len(heads)-2, func(i int) bool { return m.precedes(first.entry, heads[i+2].entry) })
	copy(heads, heads[1:place+1])
	heads[place] = first
	return err
}

func (m *merger) precedes(a, b *storedEntry) bool {
	if order := bytes.Compare(a.Key, b.Key); order != 0 {
		return order < 0 != m.reverse
	}
	return a.Version > b.Version
}

func (m *merger) next() (*storedEntry, error) {
	if m.yielded && len(m.heads) > 0 {
		if err := m.advanceFirst(); err != nil {
			return nil, err
		}
	}
	m.yielded = true
	if len(m.heads) == 0 {
		return nil, nil
	}
	return m.heads[0].entry, nil
}

// Iterator walks what a snapshot sees of a Map, deletions included. The map may take writes, and
// spill, meanwhile. It needs no closing.
type Iterator struct {
	walk
	owner *Map
	// layout is the map's, when sources was made.
	layout  int
	sources merger
	// stored is where the walk stands, and current what Next has read from there.
	stored  *storedEntry
	current Entry
	ended   bool
	err     error
}

// Scan walks the keys from start up to, but not including, end, or the other way. A nil end is no limit.
// It does not see later writes. The bounds must not change.
func (m *Map) Scan(start, end []byte, reverse bool, snapshot Version) *Iterator {
	return m.scan(walk{start: start, end: end, reverse: reverse, snapshot: min(snapshot, m.version)})
}

func (m *Map) scan(w walk) *Iterator {
	it := &Iterator{owner: m, walk: w}
	it.err = it.findSources()
	it.ended = len(it.sources.heads) == 0
	return it
}

func (it *Iterator) findSources() error {
	m := it.owner
	assert.That(!it.isTransient || it.previous == nil, "a map has changed since it was split")
	it.layout = m.layout
	it.undone = m.undone
	it.sources = merger{reverse: it.reverse}
	if b := m.buffer; b != nil && it.snapshot > b.base {
		b.prepareScan(&it.walk)
		if err := it.sources.add(&bufferSource{walk: it.walk, buffer: b}); err != nil {
			return err
		}
	}
	for _, r := range m.runs {
		i := r.segments.search(it.start)
		if i == len(r.segments) || it.end != nil && bytes.Compare(r.segments[i].first, it.end) >= 0 {
			continue
		}
		m.searches += searchesPerSeek
		stored := cursor{file: m.file, segments: r.segments[i:], reusesBlock: it.isTransient}
		if err := it.sources.add(&runSource{walk: it.walk, cursor: stored}); err != nil {
			return err
		}
	}
	return nil
}

// Empty reports whether Next is sure to yield nothing more, and no error.
func (it *Iterator) Empty() bool { return it.ended && it.err == nil }

// Next moves to the next key, and reports whether there is one.
func (it *Iterator) Next() bool {
	if !it.Advance() {
		return false
	}
	it.current, it.err = it.Load()
	return it.err == nil
}

// Advance is Next for a caller that wants to know the entry's Bytes before it has Load read the value.
func (it *Iterator) Advance() bool {
	if !it.ended && it.err == nil && it.layout != it.owner.layout {
		it.err = it.findSources()
	}
	for !it.ended && it.err == nil {
		var e *storedEntry
		e, it.err = it.sources.next()
		it.ended = e == nil
		if e != nil && !bytes.Equal(e.Key, it.previous) {
			it.setPrevious(e.Key)
			it.stored = e
			return true
		}
	}
	return false
}

// Bytes is the size of the key and value that Advance has reached.
func (it *Iterator) Bytes() int {
	return len(it.stored.Key) + len(it.stored.Value) + int(it.stored.separate.length)
}

// Load returns the entry that Advance has reached. The map must not have been written since.
func (it *Iterator) Load() (Entry, error) { return it.stored.load(it.owner.file) }

// Entry is the one that Next has reached. Its key and value stay valid, and must not be changed.
func (it *Iterator) Entry() *Entry { return &it.current }

// Err returns what ended the walk early, if anything did.
func (it *Iterator) Err() error { return it.err }
