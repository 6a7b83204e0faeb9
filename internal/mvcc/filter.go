package mvcc

import (
	"hash/maphash"
	"sync/atomic"
)

// filter is a Bloom filter, which spares most lookups the search of the runs. A nil filter holds no
// key, and one that has been abandoned may hold any.
type filter struct {
	words atomic.Pointer[[]atomic.Uint64]
}

func newFilter(words int64) *filter {
	f := new(filter)
	f.words.Store(new(make([]atomic.Uint64, words)))
	return f
}

var filterSeed = maphash.MakeSeed()

// filtered reports whether filters know of a Pebble key. Only latest is looked up often.
func filtered(key []byte) bool {
	return key[0] == latestRange+byte(Keys) || key[0] == latestRange+byte(Tables)
}

// probe is a key's three bits, which lie in one word.
type probe struct{ word, bits uint64 }

func newProbe(key []byte) probe {
	hash := maphash.Bytes(filterSeed, key)
	return probe{hash >> 18, 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63)}
}

// word returns nil if the filter has been abandoned.
func (f *filter) word(p probe) *atomic.Uint64 {
	words := f.words.Load()
	if words == nil {
		return nil
	}
	return &(*words)[p.word%uint64(len(*words))]
}

func (f *filter) add(key []byte) {
	if !filtered(key) {
		return
	}
	p := newProbe(key)
	if word := f.word(p); word != nil {
		word.Or(p.bits)
	}
}

func (f *filter) addRun(r *run) {
	in := r.resident.Load()
	if in == nil {
		f.abandon()
		return
	}
	for i := range in.items {
		f.add(in.key(i))
	}
}

func (f *filter) mayHold(p probe) bool {
	if f == nil {
		return false
	}
	word := f.word(p)
	return word == nil || word.Load()&p.bits == p.bits
}

// clear empties a filter that only the caller uses.
func (f *filter) clear() { clear(*f.words.Load()) }

func (f *filter) abandon() {
	if f != nil {
		f.words.Store(nil)
	}
}

func (f *filter) bytes() int64 {
	if f == nil {
		return 0
	}
	if words := f.words.Load(); words != nil {
		return 8 * int64(len(*words))
	}
	return 0
}
