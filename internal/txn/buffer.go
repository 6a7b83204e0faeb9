package txn

import (
	"bytes"

	"github.com/tidwall/btree"

	"github.com/quoratedb/quorate/internal/mvcc"
)

// buffer is a transaction's writes, in key order. Its zero value is empty.
type buffer struct {
	tree *btree.BTreeG[mvcc.Write]
	// hint makes a run of neighbouring keys, as in a bulk load, skip most of the search.
	hint btree.PathHint
}

// bufferDegree is small, since each statement that writes copies the nodes on its path.
const bufferDegree = 16

func (b *buffer) set(w mvcc.Write) (old mvcc.Write, replaced bool) {
	if b.tree == nil {
		less := func(a, b mvcc.Write) bool { return bytes.Compare(a.Key, b.Key) < 0 }
		b.tree = btree.NewBTreeGOptions(less, btree.Options{Degree: bufferDegree, NoLocks: true})
	}
	return b.tree.SetHint(w, &b.hint)
}

func (b *buffer) get(key []byte) (mvcc.Write, bool) {
	if b.tree == nil {
		return mvcc.Write{}, false
	}
	return b.tree.GetHint(mvcc.Write{Key: key}, &b.hint)
}

func (b *buffer) empty() bool { return b.tree == nil }

// freeze returns a copy that shares its nodes until either side writes.
func (b *buffer) freeze() buffer {
	if b.tree == nil {
		return buffer{}
	}
	return buffer{tree: b.tree.Copy()}
}

func (b *buffer) all(yield func(mvcc.Write) bool) {
	if b.tree != nil {
		b.tree.Scan(yield)
	}
}

// touches reports whether any write lies in span.
func (b *buffer) touches(span mvcc.Span) (found bool) {
	if b.tree != nil {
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
	if b.started = true; valid {
		b.current = b.it.Item()
	}
	return valid && b.span.Contains(b.current.Key)
}

func (b *bufferIterator) Key() []byte         { return b.current.Key }
func (b *bufferIterator) Record() mvcc.Record { return b.decode(b.current) }
func (b *bufferIterator) Err() error          { return nil }
func (b *bufferIterator) Close()              { b.it.Release() }
