package txn

import (
	"bytes"
	"slices"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/spill"
)

// Written reports whether the transaction itself has put a row at a key. In a span that it has made itself,
// that is all that there is to find.
func (t *Txn) Written(key []byte) (bool, error) {
	w, err := t.writes.Get(key, spill.Newest)
	return w.Version != 0 && !w.Delete, err
}

// minSoughtKeys is the number of keys from which looking them up in order is worth an iterator.
const minSoughtKeys = 32

// AnyStored reports whether any of some keys may be in the store as Latest shows it, leaving aside
// the transaction's own writes. New keys mostly lie side by side, and so take few seeks.
func (t *Txn) AnyStored(keys [][]byte) (bool, error) {
	view, err := t.newest.View()
	if err != nil || len(keys) < minSoughtKeys {
		return true, err
	}
	slices.SortFunc(keys, bytes.Compare)
	stored := view.Seeker(mvcc.Span{Start: keys[0], End: mvcc.Point(keys[len(keys)-1]).End})
	defer stored.Close()
	for _, key := range keys {
		if record, err := stored.Get(key); record.Exists() || err != nil {
			return true, err
		}
	}
	return false, nil
}

// Overwritten reports whether the transaction has written a key since the snapshot r was taken.
func (r *Reader) Overwritten(key []byte) (bool, error) {
	w, err := r.txn.writes.Get(key, spill.Newest)
	return w.Version > r.writes, err
}
