package txn

import (
	"bytes"
	"slices"

	"github.com/quoratedb/quorate/internal/mvcc"
)

const (
	// A prefetch keeps values up to maxPrefetchedValueBytes, until they take maxPrefetchedBytes.
	maxPrefetchedValueBytes = 2 << 10
	maxPrefetchedBytes      = 256 << 10
	prefetchChunkBytes      = 16 << 10
	// prefetchedRowBytes is what a row takes beside its key and value.
	prefetchedRowBytes = 64
)

// prefetched holds rows of the newest view, in order of key.
type prefetched struct {
	rows []prefetchedRow
	// next is where the next lookup is likely to be.
	next  int
	bytes int
}

type prefetchedRow struct {
	key []byte
	Row
}

// Prefetch says that Latest is about to be asked for some keys. Reading them in order, in one pass, costs a
// fraction of a lookup for each. It sorts the keys, and keeps them until the next lock is granted at most.
func (t *Txn) Prefetch(keys [][]byte) error {
	p := &t.prefetched
	p.forget()
	if len(keys) < minSoughtKeys {
		return nil
	}
	p.rows = slices.Grow(p.rows, len(keys))
	var chunk []byte
	_, err := seekAll(t.Latest(), keys, func(key []byte, record mvcc.Record) bool {
		if size := len(record.Value); size <= maxPrefetchedValueBytes {
			if len(chunk)+size > cap(chunk) {
				chunk = make([]byte, 0, prefetchChunkBytes)
			}
			chunk = append(chunk, record.Value...)
			p.rows = append(p.rows, prefetchedRow{key, Row{slices.Clip(chunk[len(chunk)-size:]), record.Mod}})
			p.bytes += prefetchedRowBytes + len(key) + size
		}
		return p.bytes < maxPrefetchedBytes
	})
	if err != nil {
		return err
	}
	return t.chargeOthers(0)
}

func (p *prefetched) forget() {
	clear(p.rows)
	*p = prefetched{rows: p.rows[:0]}
}

// get returns a row that exists, if it has been prefetched.
func (p *prefetched) get(key []byte) (_ Row, found bool) {
	at := p.next
	if at == len(p.rows) || !bytes.Equal(p.rows[at].key, key) {
		at, found = slices.BinarySearchFunc(p.rows, key, func(row prefetchedRow, key []byte) int { return bytes.Compare(row.key, key) })
		if !found {
			return Row{}, false
		}
	}
	p.next = at + 1
	return p.rows[at].Row, true
}

// minSoughtKeys is the number of keys from which looking them up in order is worth an iterator.
const minSoughtKeys = 32

// AnyStored reports whether any of some keys may be in the store as Latest shows it, leaving aside
// the transaction's own writes. It sorts them. New keys mostly lie side by side, and so take few seeks.
func (t *Txn) AnyStored(keys [][]byte) (bool, error) {
	if len(keys) < minSoughtKeys {
		return true, nil
	}
	complete, err := seekAll(t.Latest(), keys, func([]byte, mvcc.Record) bool { return false })
	return !complete, err
}

// seekAll sorts some keys, and visits those that the newest view has until visit returns false. A record is valid
// only during its visit. The result says whether it got through all of them.
func seekAll(latest *Reader, keys [][]byte, visit func(key []byte, record mvcc.Record) bool) (complete bool, err error) {
	view, err := latest.View()
	if err != nil {
		return false, err
	}
	slices.SortFunc(keys, bytes.Compare)
	stored := view.Seeker(mvcc.Span{Start: keys[0], End: mvcc.Point(keys[len(keys)-1]).End})
	defer stored.Close()
	for i, key := range keys {
		if i > 0 && bytes.Equal(key, keys[i-1]) {
			continue
		}
		record, err := stored.Get(key)
		if err != nil || record.Exists() && !visit(key, record) {
			return false, err
		}
	}
	return true, nil
}
