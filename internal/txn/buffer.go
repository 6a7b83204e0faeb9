package txn

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/tidwall/btree"

	"github.com/quoratedb/quorate/internal/mvcc"
)

// buffer is a transaction's writes, in key order. Its zero value is empty.
type buffer struct {
	tree *btree.BTreeG[mvcc.Write]
	// hint makes a run of neighbouring keys, as in a bulk load, skip most of the search.
	hint btree.PathHint
	// last is the greatest key in the tree. Rows mostly come in order, and so need no search at all.
	last []byte
	// bytes is about the memory that the writes take.
	bytes int

	// A long streak of writes with no read between, as when an index is built, gathers in unsorted.
	// Sorting it once costs far less than a search of the tree for each.
	streak   int
	unsorted [][]mvcc.Write
}

const (
	// bufferDegree is small, since each statement that writes copies the nodes on its path.
	bufferDegree = 16
	// streakWrites is the length from which a streak gathers, and the size of the slices that it fills.
	streakWrites = 4096
)

func writeBytes(w mvcc.Write) int { return len(w.Key) + len(w.Value) + itemOverheadBytes }

func (b *buffer) set(w mvcc.Write) {
	b.bytes += writeBytes(w)
	b.streak++
	if b.streak <= streakWrites {
		b.insert(w)
		return
	}
	if b.streak%streakWrites == 1 {
		b.unsorted = append(b.unsorted, make([]mvcc.Write, 0, streakWrites))
	}
	last := &b.unsorted[len(b.unsorted)-1]
	*last = append(*last, w)
}

func (b *buffer) insert(w mvcc.Write) {
	if b.tree == nil {
		less := func(a, b mvcc.Write) bool { return bytes.Compare(a.Key, b.Key) < 0 }
		b.tree = btree.NewBTreeGOptions(less, btree.Options{Degree: bufferDegree, NoLocks: true})
	}
	if b.beyond(w.Key) {
		b.last = w.Key
		b.tree.Load(w)
	} else if old, replaced := b.tree.SetHint(w, &b.hint); replaced {
		b.bytes -= writeBytes(old)
	}
}

func (b *buffer) beyond(key []byte) bool { return bytes.Compare(key, b.last) > 0 }

// sorted moves any unsorted writes into the tree, and returns that. It is nil if there are no
// writes.
func (b *buffer) sorted() *btree.BTreeG[mvcc.Write] {
	b.streak = 0
	if b.unsorted == nil {
		return b.tree
	}
	at := func(i int) *mvcc.Write { return &b.unsorted[i/streakWrites][i%streakWrites] }
	count := (len(b.unsorted)-1)*streakWrites + len(b.unsorted[len(b.unsorted)-1])
	for _, entry := range orderOf(count, func(i int) []byte { return at(i).Key }) {
		b.insert(*at(entry.index))
	}
	b.unsorted = nil
	return b.tree
}

// sortEntry is one of the keys being sorted. Most comparisons need only the two words that follow
// what all keys share, and so do not reach into memory for the key.
type sortEntry struct {
	high, low uint64
	index     int
}

// orderOf returns an entry for each key, in key order. The sort is stable.
func orderOf(count int, key func(int) []byte) []sortEntry {
	shared := key(0)
	for i := range count {
		for !bytes.HasPrefix(key(i), shared) {
			shared = shared[:len(shared)-1]
		}
	}
	entries := make([]sortEntry, count)
	for i := range entries {
		var words [16]byte
		copy(words[:], key(i)[len(shared):])
		entries[i] = sortEntry{binary.BigEndian.Uint64(words[:]), binary.BigEndian.Uint64(words[8:]), i}
	}
	slices.SortFunc(entries, func(a, b sortEntry) int {
		switch {
		case a.high != b.high:
			return cmp.Compare(a.high, b.high)
		case a.low != b.low:
			return cmp.Compare(a.low, b.low)
		}
		return cmp.Or(bytes.Compare(key(a.index), key(b.index)), a.index-b.index)
	})
	return entries
}

func (b *buffer) get(key []byte) (mvcc.Write, bool) {
	if b.sorted() == nil || b.beyond(key) {
		return mvcc.Write{}, false
	}
	return b.tree.GetHint(mvcc.Write{Key: key}, &b.hint)
}

func (b *buffer) empty() bool { return b.tree == nil }

// freeze returns a copy that shares its nodes until either side writes.
func (b *buffer) freeze() buffer {
	if b.sorted() == nil {
		return buffer{}
	}
	return buffer{tree: b.tree.Copy(), last: b.last, bytes: b.bytes}
}

func (b *buffer) all(yield func(mvcc.Write) bool) {
	if b.sorted() != nil {
		b.tree.Scan(yield)
	}
}

// touches reports whether any write lies in span.
func (b *buffer) touches(span mvcc.Span) (found bool) {
	if b.sorted() != nil {
		b.tree.Ascend(mvcc.Write{Key: span.Start}, func(w mvcc.Write) bool {
			found = span.Contains(w.Key)
			return false
		})
	}
	return found
}

func recordOf(w mvcc.Write) mvcc.Record {
	if w.Delete {
		return mvcc.Record{}
	}
	return mvcc.Record{Mod: Uncommitted, Value: w.Value}
}

// bufferIterator yields the writes in a span, deletions as zero Records.
type bufferIterator struct {
	it               btree.IterG[mvcc.Write]
	span             mvcc.Span
	reverse, started bool
	record           mvcc.Record
	current          mvcc.Write
	decode           func(mvcc.Write) mvcc.Record
}

func (b *bufferIterator) Next() bool {
	var valid bool
	switch {
	case b.started && b.reverse:
		valid = b.it.Prev()
	case b.started:
		valid = b.it.Next()
	case !b.reverse:
		valid = b.it.Seek(mvcc.Write{Key: b.span.Start})
	case b.span.End != nil && b.it.Seek(mvcc.Write{Key: b.span.End}):
		valid = b.it.Prev()
	default:
		valid = b.it.Last()
	}
	b.started = true
	if valid {
		b.current = b.it.Item()
		b.record = b.decode(b.current)
	}
	return valid && b.span.Contains(b.current.Key)
}

func (b *bufferIterator) Key() []byte          { return b.current.Key }
func (b *bufferIterator) Record() *mvcc.Record { return &b.record }
func (b *bufferIterator) Err() error           { return nil }
func (b *bufferIterator) Close()               { b.it.Release() }
