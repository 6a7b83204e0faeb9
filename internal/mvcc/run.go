package mvcc

import (
	"bytes"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/quoratedb/quorate/internal/assert"
)

// Recent writes do not go to Pebble one by one. A search of its memtable misses the processor's
// caches at nearly every step, and a write needs up to three. They gather here instead, in sorted
// runs that are built and merged by passes over contiguous memory, and reach Pebble in bulk.

// records is Pebble records in memory.
type records struct {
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

func (r *records) key(i int) []byte { return r.keys[r.items[i].keyStart:r.items[i].keyEnd] }

func (r *records) has(i int) bool { return i >= 0 && i < len(r.items) }

// bytes is the memory that the records keep alive.
func (r *records) bytes() int64 {
	total := len(r.keys) + len(r.items)*runItemBytes
	for _, item := range r.items {
		total += len(item.value)
	}
	return int64(total)
}

func (r *records) add(key, value []byte) {
	start := len(r.keys)
	r.keys = append(r.keys, key...)
	r.items = append(r.items, runItem{uint32(start), uint32(len(r.keys)), value})
}

// search returns the position of the first key at or after the given one.
func (r *records) search(key []byte) int {
	return sort.Search(len(r.items), func(i int) bool { return bytes.Compare(r.key(i), key) >= 0 })
}

// sorted returns a copy in key order. The last of equal keys wins.
func (r *records) sorted() *records {
	slices.SortFunc(r.items, func(a, b runItem) int {
		if order := bytes.Compare(r.keys[a.keyStart:a.keyEnd], r.keys[b.keyStart:b.keyEnd]); order != 0 {
			return order
		}
		return int(a.keyStart) - int(b.keyStart)
	})
	out := &records{make([]byte, 0, len(r.keys)), make([]runItem, 0, len(r.items))}
	for i, item := range r.items {
		if i+1 == len(r.items) || !bytes.Equal(r.key(i), r.key(i+1)) {
			out.add(r.key(i), item.value)
		}
	}
	return out
}

func (r *records) checkSorted() {
	for i := 1; i < len(r.items); i++ {
		if bytes.Compare(r.key(i-1), r.key(i)) >= 0 {
			assert.Failf("a run has the key %q before %q", r.key(i-1), r.key(i))
		}
	}
}

func merge(older, newer *records) *records {
	out := &records{make([]byte, 0, len(older.keys)+len(newer.keys)), make([]runItem, 0, len(older.items)+len(newer.items))}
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

// run is records in key order. Its content never changes once it is committed, so views share it
// without locks. But at any moment it may be paged out (pager.go).
type run struct {
	// resident is nil once the run is paged out, and pages is set before that.
	resident atomic.Pointer[records]
	pages    pages
}

func newRun(sorted *records) *run {
	if assert.Costly {
		sorted.checkSorted()
	}
	r := new(run)
	r.resident.Store(sorted)
	return r
}

func (r *run) get(key []byte) (value []byte, found bool, err error) {
	in := r.resident.Load()
	if in == nil {
		return r.pages.get(key)
	}
	if i := in.search(key); in.has(i) && bytes.Equal(in.key(i), key) {
		return in.items[i].value, true, nil
	}
	return nil, false, nil
}

// runs is a stack of runs, oldest first. Above any that is paged out, each is much smaller than the
// one before. It never changes.
type runs []*run

// push returns the stack with one more run. An item takes part in a logarithmic number of merges.
func (s runs) push(r *run) runs {
	for len(s) > 0 {
		older, newer := s[len(s)-1].resident.Load(), r.resident.Load()
		if older == nil || newer == nil || 2*len(older.items) > 3*len(newer.items) {
			break
		}
		s = s[:len(s)-1]
		r = newRun(merge(older, newer))
	}
	return append(slices.Clip(s), r)
}

func (s runs) get(key []byte) (value []byte, found bool, err error) {
	for _, r := range slices.Backward(s) {
		if value, found, err = r.get(key); found || err != nil {
			break
		}
	}
	return value, found, err
}
