package table

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// insert adds a complete row, and returns its key.
func (w *Writer) insert(ctx context.Context, row []types.Value) ([]byte, error) {
	stored, err := w.rowEntry(ctx, nil, row, nil)
	if err != nil {
		return nil, err
	}
	if err := w.session.add(stored); err != nil {
		return nil, err
	}
	if err := w.updateIndexes(ctx, rowVersion{}, rowVersion{stored.key, row, stored.value}); err != nil {
		return nil, err
	}
	return stored.key, nil
}

// update replaces the locked row at key by a complete row, and returns the key of that.
func (w *Writer) update(ctx context.Context, key []byte, old, row []types.Value) ([]byte, error) {
	s := w.session
	references, err := w.large.storedReferences(key)
	if err != nil {
		return nil, err
	}
	kept, obsolete := w.large.splitReferences(references, old, row)
	stored, err := w.rowEntry(ctx, key, row, kept)
	if err != nil {
		return nil, err
	}
	if !identical(old, row, w.keySlots) {
		key = s.arena.copy(key)
		if err := s.Lock(ctx, lockmgr.Wait, w.lockOn(key, lockmgr.ForDelete)); err != nil {
			return nil, err
		}
	}
	moved := !bytes.Equal(key, stored.key)
	stored.unique = moved
	if moved {
		if err := cmp.Or(s.Txn.Delete(key), s.Txn.Put(moveKey(w.table, key), stored.key)); err != nil {
			return nil, err
		}
	}
	if err := s.add(stored); err != nil {
		return nil, err
	}
	if err := w.updateIndexes(ctx, rowVersion{key: key, values: old}, rowVersion{stored.key, row, stored.value}); err != nil {
		return nil, err
	}
	if err := w.large.deleteLarge(obsolete); err != nil { // This comes after the indexes, which may load them.
		return nil, err
	}
	// As in PostgreSQL, a key must be free when the row takes it, not later.
	return stored.key, s.Flush(ctx)
}

// delete removes the locked row at key.
func (w *Writer) delete(ctx context.Context, key []byte, old []types.Value) error {
	s := w.session
	if len(s.batch.entries) > 0 || s.batch.full() {
		if err := s.Flush(ctx); err != nil {
			return err
		}
	}
	if err := w.updateIndexes(ctx, rowVersion{key: key, values: old}, rowVersion{}); err != nil {
		return err
	}
	references, err := w.large.storedReferences(key)
	if err != nil {
		return err
	}
	return cmp.Or(w.large.deleteLarge(references), s.Txn.Delete(key))
}

func differ(a, b []types.Value, slots []int) bool {
	return slices.ContainsFunc(slots, func(slot int) bool { return !types.Equal(a[slot], b[slot]) })
}

// identical reports whether two rows have the very same bytes in some slots, and not only equal values.
func identical(a, b []types.Value, slots []int) bool {
	return !slices.ContainsFunc(slots, func(slot int) bool { return !types.Identical(a[slot], b[slot]) })
}

func pick(row []types.Value, slots []int) []types.Value {
	values := make([]types.Value, len(slots))
	for i, slot := range slots {
		values[i] = row[slot]
	}
	return values
}
