package table

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Insert adds a row, and leaves in it what triggers and generated columns made
// of it. The result is false if a trigger suppressed it. A duplicate key may be
// reported by a later call, at the latest by FinishStatement.
func (w *Writer) Insert(ctx context.Context, row []types.Value) (done bool, err error) {
	if w.table.Partitioning != nil {
		return w.insertInMember(ctx, row)
	}
	if proceed, err := w.beforeRow(ctx, syntax.OnInsert, nil, row); !proceed {
		return false, err
	}
	if err := w.complete(ctx, row); err != nil {
		return false, w.session.inOrder(ctx, err)
	}
	if _, err := w.insert(ctx, row); err != nil {
		return false, err
	}
	if !w.session.batch.full() && w.session.statement.recent < maxBatchLocks {
		return true, nil
	}
	if err := w.session.Flush(ctx); err != nil {
		return false, err
	}
	return true, w.session.settleEarly(ctx)
}

// insert adds a complete row, and returns its key.
func (w *Writer) insert(ctx context.Context, row []types.Value) ([]byte, error) {
	stored, err := w.rowEntry(ctx, nil, row)
	if err != nil {
		return nil, err
	}
	if err := w.session.add(stored); err != nil {
		return nil, err
	}
	if err := w.updateIndexes(ctx, rowVersion{}, rowVersion{stored.key, row, stored.value}); err != nil {
		return nil, err
	}
	w.afterRow(syntax.OnInsert, nil, row)
	return stored.key, w.referToParents(stored.key, nil, row)
}

// Update replaces the row at key, which LockRow has locked and read into old.
// It treats row as Insert does.
func (w *Writer) Update(ctx context.Context, key []byte, old, row []types.Value) (done bool, err error) {
	if w.table.Partitioning != nil {
		return w.updateInMember(ctx, key, old, row)
	}
	s := w.session
	if proceed, err := w.beforeRow(ctx, syntax.OnUpdate, old, row); !proceed {
		return false, err
	}
	if err := cmp.Or(w.complete(ctx, row), w.checkUntouched(key, old)); err != nil {
		return false, err
	}
	stored, err := w.rowEntry(ctx, key, row)
	if err != nil {
		return false, err
	}
	if differ(old, row, w.keySlots) {
		key = s.arena.copy(key)
		if err := s.Lock(ctx, lockmgr.Wait, w.lockOn(key, lockmgr.ForDelete)); err != nil {
			return false, err
		}
	}
	moved := !bytes.Equal(key, stored.key)
	stored.unique = moved
	if moved {
		if err := cmp.Or(s.Txn.Delete(key), s.Txn.Put(moveKey(w.table, key), stored.key)); err != nil {
			return false, err
		}
	}
	if err := s.add(stored); err != nil {
		return false, err
	}
	if err := w.updateIndexes(ctx, rowVersion{key: key, values: old}, rowVersion{stored.key, row, stored.value}); err != nil {
		return false, err
	}
	w.afterRow(syntax.OnUpdate, old, row)
	w.leaveChildren(old, row)
	if moved {
		old = nil // a check that is still owed would look under the old key
	}
	if err := w.referToParents(stored.key, old, row); err != nil {
		return false, err
	}
	// As in PostgreSQL, a key must be free when the row takes it, not later.
	return true, s.Flush(ctx)
}

// Delete removes the row at key, which LockRow has locked and read into old.
// The result is false if a trigger kept it.
func (w *Writer) Delete(ctx context.Context, key []byte, old []types.Value) (done bool, err error) {
	if w.table.Partitioning != nil {
		return w.deleteInMember(ctx, key, old)
	}
	s := w.session
	if proceed, err := w.beforeRow(ctx, syntax.OnDelete, old, nil); !proceed {
		return false, err
	}
	if err := w.checkUntouched(key, old); err != nil {
		return false, err
	}
	if len(s.batch.entries) > 0 || s.batch.full() {
		if err := s.Flush(ctx); err != nil {
			return false, err
		}
	}
	if err := w.updateIndexes(ctx, rowVersion{key: key, values: old}, rowVersion{}); err != nil {
		return false, err
	}
	w.afterRow(syntax.OnDelete, old, nil)
	w.leaveChildren(old, nil)
	return true, s.Txn.Delete(s.arena.copy(key))
}

// checkUntouched refuses to go on with a row that a function or a trigger has
// changed since it was read, which would leave its indexes wrong.
func (w *Writer) checkUntouched(key []byte, old []types.Value) error {
	if !w.session.nestedSinceLock {
		return nil
	}
	stored, found, err := w.session.Txn.Latest().Get(key)
	row := w.newRow()
	if found {
		err = w.decoder.row(stored.Value, row)
	}
	if err != nil || found && !differ(old, row, w.table.LiveSlots()) {
		return err
	}
	return sqlerr.New(sqlerr.TriggeredDataChangeViolation,
		"tuple to be updated was already modified by an operation triggered by the current command").
		WithHint("Consider using an AFTER trigger instead of a BEFORE trigger to propagate changes to other rows.")
}

func differ(a, b []types.Value, slots []int) bool {
	return slices.ContainsFunc(slots, func(slot int) bool { return !types.Equal(a[slot], b[slot]) })
}

func pick(row []types.Value, slots []int) []types.Value {
	values := make([]types.Value, len(slots))
	for i, slot := range slots {
		values[i] = row[slot]
	}
	return values
}
