package watch

import (
	"maps"
	"slices"

	"github.com/quoratedb/quorate/internal/mvcc"
)

// index finds the watchers of a key. A range is indexed under the prefix that all its keys share, so
// a key is looked up once for each length of prefix in use, and then meets few ranges that miss it.
type index struct {
	keys, ranges map[string][]*watcher
	// lengths holds the keys of uses in order, and uses counts the ranges with a prefix of that length.
	lengths []int
	uses    map[int]int
}

func newIndex() index {
	return index{keys: map[string][]*watcher{}, ranges: map[string][]*watcher{}, uses: map[int]int{}}
}

func sharedPrefix(span mvcc.Span) []byte {
	n := 0
	for n < len(span.Start) && n < len(span.End) && span.Start[n] == span.End[n] {
		n++
	}
	// The keys from "ab" up to "ac" all start with "ab".
	if n < len(span.Start) && n+1 == len(span.End) && span.Start[n]+1 == span.End[n] {
		n++
	}
	return span.Start[:n]
}

func (x *index) bucket(w *watcher) (map[string][]*watcher, string) {
	if w.single {
		return x.keys, string(w.span.Start)
	}
	return x.ranges, string(sharedPrefix(w.span))
}

func (x *index) add(w *watcher) {
	bucket, name := x.bucket(w)
	w.slot = len(bucket[name])
	bucket[name] = append(bucket[name], w)
	x.count(w, len(name), 1)
}

func (x *index) remove(w *watcher) {
	bucket, name := x.bucket(w)
	watchers := bucket[name]
	last := len(watchers) - 1
	watchers[w.slot] = watchers[last]
	watchers[last].slot = w.slot
	bucket[name] = slices.Delete(watchers, last, last+1)
	if last == 0 {
		delete(bucket, name)
	}
	x.count(w, len(name), -1)
}

func (x *index) count(w *watcher, length, change int) {
	if w.single {
		return
	}
	x.uses[length] += change
	if x.uses[length] == 0 {
		delete(x.uses, length)
	}
	if len(x.uses) != len(x.lengths) {
		x.lengths = slices.Sorted(maps.Keys(x.uses))
	}
}

func (x *index) eachWatcherOf(key []byte, visit func(*watcher)) {
	for _, w := range x.keys[string(key)] {
		visit(w)
	}
	for _, length := range x.lengths {
		if length > len(key) {
			return
		}
		for _, w := range x.ranges[string(key[:length])] {
			if w.span.Contains(key) {
				visit(w)
			}
		}
	}
}
