package table

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// leaveChildren notes what must become of the children of a row that has been
// replaced by row, or deleted if that is nil.
func (w *Writer) leaveChildren(old, row []types.Value) {
	if w.ignoresKeys() {
		return
	}
	for _, ref := range w.children {
		if row != nil && !differ(old, row, ref.ParentColumns) {
			continue
		}
		it := item{values: pick(old, ref.ParentColumns)}
		if slices.ContainsFunc(it.values, types.Value.IsNull) {
			continue
		}
		kind, action := actOnDelete, ref.OnDelete
		if row != nil {
			kind, action, it.parent = actOnUpdate, ref.OnUpdate, slices.Clone(row)
		}
		if action != syntax.NoAction {
			w.session.owe(duty{kind, ref.child, ref.ID}, it)
		}
		// A default may be the very key that has gone.
		if action == syntax.NoAction || action == syntax.SetDefault {
			w.session.owe(duty{checkChildren, ref.child, ref.ID}, it)
		}
	}
}

// searchIndex returns the index with the most leading keys among the slots, and
// how many those are. It must hold all the table's rows, in the order of its keys.
func searchIndex(t *catalog.Table, slots []int) (best *catalog.Index, keys int) {
	for _, x := range t.Indexes {
		n := 0
		for n < len(x.Keys) && slices.Contains(slots, x.Keys[n].Column) {
			n++
		}
		if n > keys && x.Readable() && indexam.For(t, x).Capabilities().KeyLookup && x.Where == nil {
			best, keys = x, n
		}
	}
	return best, keys
}

func fingerprint(dst []byte, values []types.Value) []byte {
	for _, v := range values {
		dst = types.AppendKey(dst, v, types.Order{})
	}
	return dst
}

// child is a row that refers to the key of an item.
type child struct {
	key  []byte
	item *item
}

// findReferrers returns the rows that refer to the items' keys. Without an
// index, or if the types differ, one pass over the table serves all the items.
func (w *Writer) findReferrers(ctx context.Context, r *txn.Reader, fk *link, items []item) ([]child, error) {
	sought := make(map[string]*item, len(items))
	for i := range items {
		sought[string(fingerprint(nil, items[i].values))] = &items[i]
	}
	var found []child
	var only *item // whose children the current search is for
	var buffer []byte
	own := make([]types.Value, len(fk.Columns))
	collect := func(key []byte, row []types.Value) error {
		for i, slot := range fk.Columns {
			own[i] = row[slot]
		}
		values, err := fk.inParent(ctx, own)
		if err != nil {
			return err
		}
		buffer = fingerprint(buffer[:0], values)
		if it := sought[string(buffer)]; it != nil && (only == nil || only == it) {
			found = append(found, child{bytes.Clone(key), it})
		}
		return nil
	}
	x, keys := searchIndex(w.table, fk.Columns)
	if fk.casts != nil {
		x = nil
	}
	scanner := NewScanner(w.table, x, fk.Columns)
	if x == nil {
		err := scanner.Each(ctx, r, nil, collect)
		return found, err
	}
	equal := make([]types.Value, keys)
	for i := range items {
		only = &items[i]
		for j := range equal {
			equal[j] = only.values[slices.Index(fk.Columns, x.Keys[j].Column)]
		}
		if err := scanner.Each(ctx, r, equal, collect); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// eachChild locks the rows that refer to the items' keys, and visits those that
// still do by then. Above READ COMMITTED, a child that is to be written must be
// as the snapshot has it.
func (w *Writer) eachChild(ctx context.Context, fk *link, items []item, mode lockmgr.Mode,
	visit func(c child, row []types.Value) error,
) error {
	latest := w.session.Txn.Latest()
	seen := latest.Revision()
	bySnapshot := mode != lockmgr.ForKeyShare && w.session.Txn.Isolation() != txn.ReadCommitted
	if bySnapshot {
		seen = w.session.Txn.Snapshot().Revision()
	}
	children, err := w.findReferrers(ctx, latest, fk, items)
	if err != nil {
		return err
	}
	row := w.newRow()
	for chunk := range slices.Chunk(children, maxBatchLocks) {
		locks := make([]lockmgr.Lock, len(chunk))
		for i, c := range chunk {
			locks[i] = w.lockOn(c.key, mode)
		}
		if err := w.session.Lock(ctx, lockmgr.Wait, locks...); err != nil {
			return err
		}
		for _, c := range chunk {
			key, state, err := w.lockRow(ctx, seen, c.key, mode, lockmgr.Wait, row)
			if err == nil && bySnapshot && state != Unchanged {
				return concurrentChange(state)
			}
			var values []types.Value
			if err == nil && state != Gone {
				values, err = fk.inParent(ctx, pick(row, fk.Columns))
			}
			if err == nil && slices.EqualFunc(values, c.item.values, types.Equal) {
				err = visit(child{key, c.item}, row)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// checkChildren refuses any child of a key that no parent has any more.
func (w *Writer) checkChildren(ctx context.Context, fk *catalog.ForeignKey, items []item) error {
	l, err := w.link(ctx, fk)
	if err != nil {
		return err
	}
	parent := l.parent
	var gone []item
	for _, it := range items {
		if key, err := parent.rowKeyAt(l.parentKey(it.values)); err != nil {
			return err
		} else if key == nil {
			gone = append(gone, it)
		}
	}
	return w.eachChild(ctx, l, gone, lockmgr.ForKeyShare, func(c child, _ []types.Value) error {
		return w.stillReferenced(parent, fk, c.item.values, false)
	})
}

// followParents carries out a foreign key's action.
func (w *Writer) followParents(ctx context.Context, fk *catalog.ForeignKey, t *task) error {
	l, err := w.link(ctx, fk)
	if err != nil {
		return err
	}
	parent := l.parent
	action, slots := fk.OnUpdate, fk.Columns
	if t.kind == actOnDelete {
		action = fk.OnDelete
		if fk.SetColumns != nil {
			slots = fk.SetColumns
		}
	}
	if action == syntax.Restrict {
		return w.eachChild(ctx, l, t.items, lockmgr.ForKeyShare, func(c child, _ []types.Value) error {
			return w.stillReferenced(parent, fk, c.item.values, true)
		})
	}
	defer w.actAsOwner()()
	if action == syntax.Cascade && t.kind == actOnDelete {
		return w.eachChild(ctx, l, t.items, lockmgr.ForDelete, func(c child, row []types.Value) error {
			_, err := w.Delete(ctx, c.key, row)
			return err
		})
	}
	sources := make([]Eval, len(slots))
	for i, slot := range slots {
		if sources[i], err = w.replacement(parent, fk, action, slot); err != nil {
			return err
		}
	}
	return w.eachChild(ctx, l, t.items, lockmgr.ForNoKeyUpdate, func(c child, old []types.Value) (err error) {
		row := slices.Clone(old)
		for i, slot := range slots {
			if row[slot], err = sources[i](ctx, c.item.parent); err != nil {
				return err
			}
		}
		_, err = w.Update(ctx, c.key, old, row)
		return err
	})
}

// actAsOwner runs the table's defaults and triggers as its owner, until the result is called.
// Whoever changes a parent has not chosen to run the code of its children.
func (w *Writer) actAsOwner() (restore func()) {
	s := w.session
	outer := s.instigator
	s.instigator = cmp.Or(outer, s.Catalog.User)
	restoreUser := s.Catalog.As(w.table.Owner)
	return func() {
		restoreUser()
		s.instigator = outer
	}
}

// replacement returns what computes a child's new value from its parent's new row.
func (w *Writer) replacement(parent *Writer, fk *catalog.ForeignKey, action syntax.Action, slot int) (Eval, error) {
	column := w.table.Columns[slot]
	source := &catalog.Expr{Tree: &syntax.Literal{}}
	if action == syntax.Cascade {
		from := parent.table.Columns[fk.ParentColumns[slices.Index(fk.Columns, slot)]]
		source.Tree = &syntax.ColumnRef{Names: []string{from.Name}}
	} else if action == syntax.SetDefault && column.Default != nil {
		source = column.Default
	}
	return parent.compileExpr(source, column.Type)
}
