package mvcc

import (
	"bytes"
	"slices"
	"sort"

	"github.com/quoratedb/quorate/internal/assert"
)

// Recent writes do not go to Pebble one by one. A search of its memtable misses the processor's
// caches at nearly every step, and a write needs up to three. They gather here instead, in sorted
// runs that are built and merged by passes over contiguous memory, and reach Pebble in bulk.

// run is Pebble records in key order. It never changes, so views share it without locks.
type run struct {
	// keys holds all the keys end to end. The values lie elsewhere, and merging does not move them.
	keys  []byte
	items []runItem
}

type runItem struct {
	keyStart, keyEnd uint32
	// value is nil for a deletion.
	value []byte
}

// runItemBytes is the memory that an item takes beside its key and value.
const runItemBytes = 32

func (r *run) key(i int) []byte { return r.keys[r.items[i].keyStart:r.items[i].keyEnd] }

func (r *run) add(key, value []byte) {
	start := len(r.keys)
	r.keys = append(r.keys, key...)
	r.items = append(r.items, runItem{uint32(start), uint32(len(r.keys)), value})
}

// search returns the position of the first key at or after the given one.
func (r *run) search(key []byte) int {
	return sort.Search(len(r.items), func(i int) bool { return bytes.Compare(r.key(i), key) >= 0 })
}

// sorted makes a run of records that were added in any order. The last of equal keys wins.
func (r *run) sorted() *run {
	slices.SortFunc(r.items, func(a, b runItem) int {
		if order := bytes.Compare(r.keys[a.keyStart:a.keyEnd], r.keys[b.keyStart:b.keyEnd]); order != 0 {
			return order
		}
		return int(a.keyStart) - int(b.keyStart)
	})
	out := &run{make([]byte, 0, len(r.keys)), make([]runItem, 0, len(r.items))}
	for i, item := range r.items {
		if i+1 == len(r.items) || !bytes.Equal(r.key(i), r.key(i+1)) {
			out.add(r.key(i), item.value)
		}
	}
	return out
}

func (r *run) checkSorted() {
	for i := 1; i < len(r.items); i++ {
		if bytes.Compare(r.key(i-1), r.key(i)) >= 0 {
			assert.Failf("a run has the key %q before %q", r.key(i-1), r.key(i))
		}
	}
}

func merge(older, newer *run) *run {
	out := &run{make([]byte, 0, len(older.keys)+len(newer.keys)), make([]runItem, 0, len(older.items)+len(newer.items))}
	i, j := 0, 0
	for i < len(older.items) || j < len(newer.items) {
		order := -1
		if i == len(older.items) {
			order = 1
		} else if j < len(newer.items) {
			order = bytes.Compare(older.key(i), newer.key(j))
		}
		if order < 0 {
			out.add(older.key(i), older.items[i].value)
		} else {
			out.add(newer.key(j), newer.items[j].value)
			j++
		}
		if order <= 0 {
			i++
		}
	}
	return out
}

// runs is a stack of runs, oldest first, each much smaller than the one before. It never changes.
type runs []*run

// push returns the stack with one more run. An item takes part in a logarithmic number of merges.
func (s runs) push(r *run) runs {
	for len(s) > 0 && 2*len(s[len(s)-1].items) <= 3*len(r.items) {
		s, r = s[:len(s)-1], merge(s[len(s)-1], r)
	}
	if assert.Costly {
		r.checkSorted()
	}
	return append(slices.Clip(s), r)
}

func (s runs) get(key []byte) (value []byte, found bool) {
	for _, r := range slices.Backward(s) {
		if i := r.search(key); i < len(r.items) && bytes.Equal(r.key(i), key) {
			return r.items[i].value, true
		}
	}
	return nil, false
}

// runCursor walks several runs as one, within bounds, deletions included.
type runCursor struct {
	lower, upper []byte
	reverse      bool
	// positions holds one position for each run that has keys left, newest run first.
	positions []runPosition
	// key is nil at the end.
	key, value []byte
}

type runPosition struct {
	run *run
	i   int
	key []byte
}

// include adds the runs of a stack, beneath those that the cursor has.
func (c *runCursor) include(s runs) {
	for _, r := range slices.Backward(s) {
		p := runPosition{run: r}
		if c.reverse {
			p.i = r.search(c.upper) - 1
		} else {
			p.i = r.search(c.lower)
		}
		if c.load(&p) {
			c.positions = append(c.positions, p)
		}
	}
	c.pick()
}

// load reads the key at a position, and reports whether there is one within bounds.
func (c *runCursor) load(p *runPosition) bool {
	if p.i < 0 || p.i >= len(p.run.items) {
		return false
	}
	p.key = p.run.key(p.i)
	if c.reverse {
		return bytes.Compare(p.key, c.lower) >= 0
	}
	return bytes.Compare(p.key, c.upper) < 0
}

// order compares two keys in the direction of the walk.
func (c *runCursor) order(a, b []byte) int {
	if c.reverse {
		return bytes.Compare(b, a)
	}
	return bytes.Compare(a, b)
}

func (c *runCursor) pick() {
	c.key = nil
	for i := range c.positions {
		if p := &c.positions[i]; c.key == nil || c.order(p.key, c.key) < 0 {
			c.key = p.key
			c.value = p.run.items[p.i].value
		}
	}
}

// move has each position go where the given function says, and drops those that run out.
func (c *runCursor) move(to func(*runPosition) int) {
	for i := 0; i < len(c.positions); i++ {
		p := &c.positions[i]
		if next := to(p); next != p.i {
			p.i = next
			if !c.load(p) {
				c.positions = slices.Delete(c.positions, i, i+1)
				i--
			}
		}
	}
	c.pick()
}

func (c *runCursor) next() {
	c.move(func(p *runPosition) int {
		switch {
		case !bytes.Equal(p.key, c.key):
			return p.i
		case c.reverse:
			return p.i - 1
		}
		return p.i + 1
	})
}

// reached reports whether a walk that stands at a key need not move to seek a target.
func (c *runCursor) reached(key, target []byte) bool {
	return bytes.Compare(key, target) < 0 == c.reverse
}

// seek moves on to the first key at or after the given one, or in reverse to the first before it.
func (c *runCursor) seek(key []byte) {
	c.move(func(p *runPosition) int {
		switch {
		case c.reached(p.key, key):
			return p.i
		case c.reverse:
			return p.run.search(key) - 1
		}
		return p.run.search(key)
	})
}
