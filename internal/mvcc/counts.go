package mvcc

import (
	"bytes"
	"encoding/binary"
	"maps"
	"slices"
	"sort"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/wire"
)

const (
	// minBucketKeys is the size that buckets aim for in a small store. Counting a span walks at
	// most a bucket at either end.
	minBucketKeys = 64
	// maxBuckets is about how many buckets a store has at most; beyond that the buckets grow.
	maxBuckets = 1 << 15
)

// counts cuts Keys into buckets and knows how many keys each holds, so that an exact count of a
// span, which etcd returns with every page, does not take a walk over it.
//
// Invariant: starts is sorted, starts[0] is empty, and sizes are true of the newest view.
type counts struct {
	starts [][]byte
	sizes  []int
	total  int
}

type countBucket struct {
	start []byte
	size  int
}

// countEdit replaces the bucket at an index by any number of buckets.
type countEdit struct {
	index   int
	buckets []countBucket
}

func loadCounts(r *Reader) (counts, error) {
	var c counts
	stored := newCursor(&r.source, countRange, Span{}, false)
	defer stored.Close()
	for stored.step() {
		in := wire.NewReader(stored.value)
		size := int(in.Uint())
		if err := in.Finish(); err != nil {
			return c, Damaged("count", err)
		}
		c.starts = append(c.starts, bytes.Clone(stored.Key()))
		c.sizes = append(c.sizes, size)
		c.total += size
	}
	if len(c.starts) == 0 || len(c.starts[0]) > 0 {
		c.starts = slices.Insert(c.starts, 0, []byte{})
		c.sizes = slices.Insert(c.sizes, 0, 0)
	}
	return c, stored.Err()
}

// find returns the index of the bucket that key belongs in.
func (c *counts) find(key []byte) int {
	return sort.Search(len(c.starts), func(i int) bool { return bytes.Compare(c.starts[i], key) > 0 }) - 1
}

func (c *counts) span(index int) Span {
	if index+1 == len(c.starts) {
		return Span{Start: c.starts[index]}
	}
	return Span{c.starts[index], c.starts[index+1]}
}

// wholeBuckets returns the indexes of those that lie within a span. There are none unless first is below end.
func (c *counts) wholeBuckets(span Span) (first, end int) {
	if span.End == nil {
		return c.find(span.Start) + 1, len(c.starts)
	}
	return c.find(span.Start) + 1, c.find(span.End)
}

// edges returns the parts of a span that lie outside a smaller one.
func edges(span, inner Span) []Span {
	if inner.End == nil {
		return []Span{{span.Start, inner.Start}}
	}
	return []Span{{span.Start, inner.Start}, {inner.End, span.End}}
}

// apply takes edits in rising order of index.
func (c *counts) apply(edits []countEdit) {
	for len(edits) > 0 {
		// Neighbours are replaced together, since a deletion may drop thousands.
		first := len(edits) - 1
		for first > 0 && edits[first-1].index == edits[first].index-1 {
			first--
		}
		c.replace(edits[first:])
		edits = edits[:first]
	}
}

func (c *counts) replace(neighbours []countEdit) {
	starts, sizes := make([][]byte, 0, 4), make([]int, 0, 4)
	for _, edit := range neighbours {
		c.total -= c.sizes[edit.index]
		for _, bucket := range edit.buckets {
			starts = append(starts, bucket.start)
			sizes = append(sizes, bucket.size)
			c.total += bucket.size
		}
	}
	first := neighbours[0].index
	end := first + len(neighbours)
	if len(starts) == len(neighbours) {
		copy(c.starts[first:], starts)
		copy(c.sizes[first:], sizes)
		return
	}
	c.starts = slices.Replace(c.starts, first, end, starts...)
	c.sizes = slices.Replace(c.sizes, first, end, sizes...)
}

// uncount takes all keys of a span, which has a whole bucket, out of their buckets, and returns how many they are.
func (b *Batch) uncount(span Span) (keys int, err error) {
	c := &b.db.counts
	first, end := c.wholeBuckets(span)
	for i := first; i < end; i++ {
		keys += c.sizes[i] + b.growth[i]
		b.growth[i] = -c.sizes[i]
	}
	for _, edge := range edges(span, Span{c.starts[first], c.span(end - 1).End}) {
		inEdge, err := b.CountKeys(edge, Latest)
		if err != nil {
			return 0, err
		}
		b.growth[c.find(edge.Start)] -= inEdge
		keys += inEdge
	}
	return keys, nil
}

// rebalanceCounts stores the new sizes of the buckets that the batch touched, splitting the
// overfull and dropping the empty, and returns the same edits for the copy in memory.
func (b *Batch) rebalanceCounts() ([]countEdit, error) {
	if len(b.growth) == 0 {
		return nil, nil
	}
	c := &b.db.counts
	target := max(b.db.minBucketKeys, c.total/maxBuckets)
	edits := make([]countEdit, 0, len(b.growth))
	// A dropped bucket's keys fall to the bucket before. That one's split must not run past its old
	// end, which holds because all spans are taken from the buckets as they were.
	for _, i := range slices.Sorted(maps.Keys(b.growth)) {
		buckets := []countBucket{{c.starts[i], c.sizes[i] + b.growth[i]}}
		switch size := buckets[0].size; {
		case size < 0:
			assert.Failf("the bucket from %q on counts %d keys", c.starts[i], size)
		case size == 0 && i > 0:
			b.pending.delete(rangeKey(nil, countRange, c.starts[i]))
			buckets = nil
		case size >= 2*target && !b.deletions.overlap(c.span(i)): // A split would have to walk the unswept records.
			var err error
			if buckets, err = b.splitBucket(c.span(i), size, target); err != nil {
				return nil, err
			}
		}
		for _, bucket := range buckets {
			b.key = rangeKey(b.key[:0], countRange, bucket.start)
			b.pending.set(b.key, binary.AppendUvarint(b.value[:0], uint64(bucket.size)))
		}
		edits = append(edits, countEdit{i, buckets})
	}
	return edits, nil
}

func (b *Batch) splitBucket(span Span, size, target int) ([]countBucket, error) {
	buckets := []countBucket{{span.Start, size}}
	keys := newCursor(&b.source, latestRange+byte(Keys), span, false)
	defer keys.Close()
	for seen := 0; seen+target <= size && keys.step(); seen++ {
		if seen > 0 && seen%target == 0 {
			buckets[len(buckets)-1].size = target
			buckets = append(buckets, countBucket{bytes.Clone(keys.Key()), size - seen})
		}
	}
	return buckets, keys.Err()
}

// CountKeys returns how many of Keys lay in span at the given revision, by walking them.
func (r *Reader) CountKeys(span Span, at Revision) (int, error) {
	it := r.ScanHeads(span, at, false)
	defer it.Close()
	n := 0
	for it.Next() {
		n++
	}
	return n, it.Err()
}

// changesPerWalkedKey is about how many changes can be read in the time of walking one key.
const changesPerWalkedKey = 8

// CountKeys is the Reader's, at a cost that does not grow with the span.
func (v *View) CountKeys(span Span, at Revision) (int, error) {
	if err := v.CheckRevision(Keys, at); err != nil || span.Empty() {
		return 0, err
	}
	at = min(at, v.revision)

	// Only the newest view has counts, so count there and take back what changed since.
	newest, inner, count := v.db.countWholeBuckets(span)
	if newest == nil {
		return v.Reader.CountKeys(span, at)
	}
	defer newest.Release()
	if at < newest.horizons[Keys] || int(newest.revision-at) > count*changesPerWalkedKey {
		return v.Reader.CountKeys(span, at)
	}
	for _, edge := range edges(span, inner) {
		n, err := newest.Reader.CountKeys(edge, Latest)
		if err != nil {
			return 0, err
		}
		count += n
	}
	err := newest.EachChange(Keys, at+1, func(c *Change) bool {
		if growth := c.growth(); growth != 0 && span.Contains(c.Key) {
			count -= growth
		}
		return true
	})
	if assert.Costly && err == nil {
		walked, walkErr := v.Reader.CountKeys(span, at)
		assert.That(walkErr != nil || walked == count, "%q has %d keys at revision %d, and its buckets count %d", span, walked, at, count)
	}
	return count, err
}

// countWholeBuckets returns the newest view, the part of span that whole buckets cover, and the
// number of keys there. The view is nil if span covers no whole bucket.
func (db *database) countWholeBuckets(span Span) (newest *View, inner Span, count int) {
	db.mu.RLock()
	defer db.mu.RUnlock()
	c := &db.counts
	first, end := c.wholeBuckets(span)
	if first >= end || db.newest == nil {
		return nil, Span{}, 0
	}
	for _, size := range c.sizes[first:end] {
		count += size
	}
	return db.newest.Retain(), Span{c.starts[first], c.span(end - 1).End}, count
}
