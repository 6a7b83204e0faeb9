package txn

// Written looks a key up among the transaction's own writes. In a span that it has made itself,
// that is all that there is to find.
func (t *Txn) Written(key []byte) (value []byte, found bool) {
	w, written := t.writes.get(key)
	return w.Value, written && !w.Delete
}
