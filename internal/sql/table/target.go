package table

import (
	"bytes"
	"context"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Change says what one statement may do to a table.
type Change struct {
	Events syntax.TriggerEvents
	// Assigned are the slots that its SET clauses name, which is what UPDATE OF goes by.
	Assigned []int
	// Needed are the slots that it reads of a row that InsertOrFind has found.
	Needed []int
	// OnConflict is set for INSERT ... ON CONFLICT, and Merge for MERGE.
	OnConflict, Merge bool
	// Hierarchy is that of a partitioned table, as the statement was bound to it.
	Hierarchy *catalog.Hierarchy
}

// Target is one statement's writing to one table or view. It fires the BEFORE triggers, has a Writer
// store each row, and queues the AFTER events. The rows of a partitioned table go on to a Target for
// each partition.
//
// Its calls come in this order: Open, Begin, any number of changes, End.
type Target struct {
	writer *Writer
	change Change
	routing
}

// Open locks a table, and makes t the target for a change of it.
func (t *Target) Open(ctx context.Context, s *Session, table *catalog.Table, change Change) error {
	w, err := s.Writer(ctx, table)
	*t = Target{writer: w, change: change}
	return err
}

// Insert adds a row, and leaves in it what triggers and generated columns made of it. The result is
// false if a trigger suppressed it. A duplicate key may be reported by a later call, at the latest by
// FinishStatement.
func (t *Target) Insert(ctx context.Context, row []types.Value) (done bool, err error) {
	if t.isView() {
		return t.fireForRow(ctx, syntax.InsteadOf, syntax.OnInsert, nil, row)
	}
	done, err = t.routeAndInsert(ctx, row)
	if !done || err != nil {
		return false, err
	}
	return true, t.capture(ctx, syntax.OnInsert, nil, row)
}

func (t *Target) isView() bool { return t.writer.table.Kind == catalog.View }

func (t *Target) routeAndInsert(ctx context.Context, row []types.Value) (done bool, err error) {
	leaf, err := t.leafFor(ctx, row)
	if err != nil {
		return false, err
	}
	own := leaf.node.FromRoot(row)
	done, err = leaf.prepareInsert(ctx, own)
	if !done {
		return false, err
	}
	leaf.node.ToRoot(own, row)
	if _, err := leaf.insert(ctx, own); err != nil {
		return false, err
	}
	return true, t.writer.session.flushIfFull(ctx)
}

// prepareInsert fires the BEFORE triggers of a new row, completes it and checks it.
func (t *Target) prepareInsert(ctx context.Context, row []types.Value) (proceed bool, err error) {
	proceed, err = t.fireForRow(ctx, syntax.Before, syntax.OnInsert, nil, row)
	if !proceed {
		return false, err
	}
	if err := t.writer.complete(ctx, row); err != nil {
		return false, t.writer.session.inOrder(ctx, err)
	}
	return true, nil
}

// insert stores a row that has been prepared, and returns its key.
func (t *Target) insert(ctx context.Context, row []types.Value) ([]byte, error) {
	key, err := t.writer.insert(ctx, row)
	if err != nil {
		return nil, err
	}
	return key, t.afterRow(ctx, rowChange{event: syntax.OnInsert, new: row, key: key})
}

// Update replaces the row at key, which LockRow has locked and read into old. It treats row as Insert does.
func (t *Target) Update(ctx context.Context, key []byte, old, row []types.Value) (done bool, err error) {
	if t.isView() {
		return t.fireForRow(ctx, syntax.InsteadOf, syntax.OnUpdate, old, row)
	}
	leaf, err := t.leafAt(ctx, key)
	if err != nil {
		return false, err
	}
	ownOld := leaf.node.FromRoot(old)
	own := leaf.node.FromRoot(row)
	if err := leaf.loadForRules(key, ownOld, own, t.captures(syntax.OnUpdate)); err != nil {
		return false, err
	}
	leaf.node.ToRoot(ownOld, old)
	done, err = leaf.beforeChange(ctx, syntax.OnUpdate, key, ownOld, own)
	if !done {
		return false, err
	}
	if !leaf.writer.bounds.Admits(own) {
		// The row's large values stay behind with its partition, so the new one needs copies.
		if err := leaf.loadForRules(key, ownOld, own, true); err != nil {
			return false, err
		}
		leaf.node.ToRoot(ownOld, old)
		if err := leaf.writer.generate(ctx, own); err != nil { // The new partition's triggers see the result.
			return false, err
		}
		return t.move(ctx, leaf, key, old, own, row)
	}
	if err := leaf.update(ctx, key, ownOld, own); err != nil {
		return false, err
	}
	leaf.node.ToRoot(own, row)
	return true, t.capture(ctx, syntax.OnUpdate, old, row)
}

func (t *Target) update(ctx context.Context, key []byte, old, row []types.Value) error {
	if err := t.writer.complete(ctx, row); err != nil {
		return err
	}
	// This comes last, since a CHECK constraint may call a function that writes, too.
	if err := t.checkUnmodified(key, "updated"); err != nil {
		return err
	}
	isOwn, err := t.isOwnChild(key)
	if err != nil {
		return err
	}
	newKey, err := t.writer.update(ctx, key, old, row)
	if err != nil {
		return err
	}
	return t.afterRow(ctx, rowChange{event: syntax.OnUpdate, old: old, new: row, key: newKey, isOwn: isOwn, rekeyed: !bytes.Equal(key, newKey)})
}

// isOwnChild reports whether the transaction has written a row that may have a parent.
func (t *Target) isOwnChild(key []byte) (bool, error) {
	if len(t.writer.table.ForeignKeys) == 0 {
		return false, nil
	}
	return t.writer.session.Txn.Written(key)
}

// Delete removes the row at key, which LockRow has locked and read into old. The result is false if
// a trigger kept it.
func (t *Target) Delete(ctx context.Context, key []byte, old []types.Value) (done bool, err error) {
	if t.isView() {
		return t.fireForRow(ctx, syntax.InsteadOf, syntax.OnDelete, old, nil)
	}
	leaf, err := t.leafAt(ctx, key)
	if err != nil {
		return false, err
	}
	own := leaf.node.FromRoot(old)
	if err := leaf.loadForRules(key, own, nil, t.captures(syntax.OnDelete)); err != nil {
		return false, err
	}
	leaf.node.ToRoot(own, old)
	done, err = leaf.delete(ctx, key, own)
	if !done || err != nil {
		return false, err
	}
	return true, t.capture(ctx, syntax.OnDelete, old, nil)
}

func (t *Target) delete(ctx context.Context, key []byte, old []types.Value) (done bool, err error) {
	done, err = t.beforeChange(ctx, syntax.OnDelete, key, old, nil)
	if !done {
		return false, err
	}
	if err := t.checkUnmodified(key, "deleted"); err != nil {
		return false, err
	}
	if err := t.writer.delete(ctx, key, old); err != nil {
		return false, err
	}
	return true, t.afterRow(ctx, rowChange{event: syntax.OnDelete, old: old})
}

// beforeChange fires the BEFORE triggers of a row that exists.
func (t *Target) beforeChange(ctx context.Context, event syntax.TriggerEvents, key []byte, old, row []types.Value) (proceed bool, err error) {
	if t.writer.triggers.beforeRow&event == 0 {
		return true, nil
	}
	if err := t.checkUnmodified(key, "updated"); err != nil {
		return false, err
	}
	return t.fireForRow(ctx, syntax.Before, event, old, row)
}

// CheckUnmodified refuses to go on with a row that a function or a trigger has changed since the
// statement began. Whether we then wrote the row or skipped it, one of the two changes would be lost.
func (t *Target) CheckUnmodified(key []byte) error {
	verb := "updated"
	if t.change.Merge {
		verb = "updated or deleted"
	} else if t.change.Events == syntax.OnDelete && t.writer.triggers.beforeRow&syntax.OnDelete == 0 {
		verb = "deleted"
	}
	return t.checkUnmodified(key, verb)
}

func (t *Target) checkUnmodified(key []byte, verb string) error {
	st := t.writer.session.statement
	if !st.interrupted {
		return nil
	}
	if modified, err := st.snapshot.Overwritten(key); !modified {
		return err
	}
	return sqlerr.New(sqlerr.TriggeredDataChangeViolation,
		"tuple to be %s was already modified by an operation triggered by the current command", verb).
		WithHint("Consider using an AFTER trigger instead of a BEFORE trigger to propagate changes to other rows.")
}
