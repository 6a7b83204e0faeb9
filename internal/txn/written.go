package txn

import (
	"github.com/quoratedb/quorate/internal/spill"
)

// Written reports whether the transaction itself has put a row at a key. In a span that it has made itself,
// that is all that there is to find.
func (t *Txn) Written(key []byte) (bool, error) {
	w, err := t.writes.Get(key, spill.Newest)
	return w.Version != 0 && !w.Delete, err
}

// Overwritten reports whether the transaction has written a key since the snapshot r was taken.
func (r *Reader) Overwritten(key []byte) (bool, error) {
	w, err := r.txn.writes.Get(key, spill.Newest)
	return w.Version > r.writes, err
}
