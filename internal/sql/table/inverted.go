package table

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// An inverted index has a posting for each term of each key of a row:
//
//	posting   span, number of the key, term, row key   ->  format
//
// So the rows of one term lie together, in the order of the table. No posting is
// unique or shared between rows, and writers need no locks beyond their row's.

// maxTermBytes is where a term is cut off. Whoever searches tests the rows again.
const maxTermBytes = 128

var postingValue = []byte{rowFormat}

func appendTerm(dst []byte, t *catalog.Table, x *catalog.Index, key int, term string) []byte {
	dst = append(catalog.AppendSpan(dst, t.Database, x.Storage), byte(key))
	return types.AppendKey(dst, types.NewText(term[:min(len(term), maxTermBytes)]), types.Order{})
}

// postings returns, in order, the keys that a row has in x. A nil row has none.
func (w *Writer) postings(ctx context.Context, x *index, rowKey []byte, row []types.Value) ([][]byte, error) {
	if row == nil {
		return nil, nil
	}
	if in, err := x.load(ctx, row); !in {
		return nil, err
	}
	var keys [][]byte
	for i, v := range x.values {
		if v.IsNull() {
			continue
		}
		for _, term := range x.Keys[i].Inverter().Terms(v) {
			keys = append(keys, w.keep(append(appendTerm(w.buffer[:0], w.table, x.Index, i, term), rowKey[catalog.SpanPrefixBytes:]...)))
		}
	}
	slices.SortFunc(keys, bytes.Compare)
	return slices.CompactFunc(keys, bytes.Equal), nil
}

// post keeps the inverted indexes up as one row takes the place of another.
// Either may be nil.
func (w *Writer) post(ctx context.Context, oldKey []byte, old []types.Value, key []byte, row []types.Value) error {
	for _, x := range w.inverted {
		if old != nil && row != nil && bytes.Equal(oldKey, key) && !slices.ContainsFunc(x.Slots(), func(slot int) bool {
			return !types.Identical(old[slot], row[slot])
		}) {
			continue
		}
		if err := w.postIn(ctx, x, oldKey, old, key, row); err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) postIn(ctx context.Context, x *index, oldKey []byte, old []types.Value, key []byte, row []types.Value) error {
	before, err := w.postings(ctx, x, oldKey, old)
	if err != nil {
		return err
	}
	after, err := w.postings(ctx, x, key, row)
	if err != nil {
		return err
	}
	for _, posting := range before {
		if _, stays := slices.BinarySearchFunc(after, posting, bytes.Compare); !stays {
			err = cmp.Or(err, w.session.Txn.Delete(posting))
		}
	}
	for _, posting := range after {
		// An index that is being built may lack what the old row should have in it.
		if _, was := slices.BinarySearchFunc(before, posting, bytes.Compare); !was || x.Building {
			err = cmp.Or(err, w.session.Txn.Put(posting, postingValue))
		}
	}
	return err
}
