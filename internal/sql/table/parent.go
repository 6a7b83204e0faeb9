package table

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// referToParents notes that the parents of a row must exist, but for those that
// old, which may be nil, had too.
func (w *Writer) referToParents(key []byte, old, row []types.Value) error {
	if w.ignoresKeys() {
		return nil
	}
	for _, fk := range w.table.ForeignKeys {
		if old != nil && !differ(old, row, fk.Columns) {
			continue
		}
		if values, err := w.referringValues(fk, row); err != nil {
			return err
		} else if values != nil {
			w.session.owe(duty{checkParent, w.table.ID, fk.ID}, item{values: values, key: key})
			w.session.statement.recent++
		}
	}
	return nil
}

func (w *Writer) ignoresKeys() bool { return w.table.KeysDisabled || w.session.Replica }

// referringValues returns a row's foreign key, or nil if it needs no parent.
func (w *Writer) referringValues(fk *catalog.ForeignKey, row []types.Value) ([]types.Value, error) {
	values := pick(row, fk.Columns)
	if !slices.ContainsFunc(values, types.Value.IsNull) {
		return values, nil
	}
	if fk.MatchFull && slices.ContainsFunc(values, func(v types.Value) bool { return !v.IsNull() }) {
		return nil, w.orphanViolation(fk).WithDetail("MATCH FULL does not allow mixing of null and nonnull key values.")
	}
	return nil, nil
}

// lockParents locks the parents of the items, and returns the items that have none.
func (w *Writer) lockParents(ctx context.Context, fk *catalog.ForeignKey, items []item) (orphans []item, err error) {
	l, err := w.link(ctx, fk)
	if err != nil {
		return nil, err
	}
	parent := l.parent
	type search struct {
		item
		unique, locked []byte
	}
	for chunk := range slices.Chunk(items, maxBatchLocks) {
		open := make([]search, len(chunk))
		for i, it := range chunk {
			unique, err := l.referredKey(ctx, it.values)
			if err != nil {
				return nil, err
			}
			open[i] = search{item: it, unique: unique}
		}
		// A parent is found for good when it still has the key under its lock.
		for len(open) > 0 {
			var locks []lockmgr.Lock
			again := open[:0]
			for _, sought := range open {
				switch key, err := l.visibleParent(sought.unique); {
				case err != nil:
					return nil, err
				case key == nil:
					orphans = append(orphans, sought.item)
				case !bytes.Equal(key, sought.locked):
					sought.locked = key
					again, locks = append(again, sought), append(locks, parent.lockOn(key, lockmgr.ForKeyShare))
				}
			}
			if err := w.session.Lock(ctx, lockmgr.Wait, locks...); err != nil {
				return nil, err
			}
			open = again
		}
	}
	return orphans, nil
}

// visibleParent returns the key of the row that now has a unique key, or nil. Above READ
// COMMITTED, the snapshot must have it too.
func (l *link) visibleParent(unique []byte) ([]byte, error) {
	w, t := l.parent, l.parent.session.Txn
	key, err := w.rowKeyAt(unique)
	if key == nil || t.Isolation() == txn.ReadCommitted {
		return key, err
	}
	// The row is asked and not the index, which may be newer than the snapshot.
	newest, _, err := t.Latest().Get(key)
	if err != nil || !txn.CommittedAfter(newest.Revision, t.Snapshot().Revision()) {
		return key, err
	}
	stored, found, err := t.Snapshot().Untracked().Get(key)
	row := w.newRow()
	if found {
		err = w.decoder.row(stored.Value, row)
	}
	if !found || err != nil || !bytes.Equal(l.parentKey(pick(row, l.ParentColumns)), unique) {
		return nil, err
	}
	return key, nil
}

func (w *Writer) checkParents(ctx context.Context, fk *catalog.ForeignKey, items []item) error {
	orphans, err := w.lockParents(ctx, fk, items)
	if err != nil {
		return err
	}
	row := w.newRow()
	for _, orphan := range orphans {
		// The child itself may have gone or changed since.
		stored, found, err := w.session.Txn.Latest().Get(orphan.key)
		if found {
			err = w.decoder.row(stored.Value, row)
		}
		if err != nil {
			return err
		}
		if found && slices.EqualFunc(pick(row, fk.Columns), orphan.values, types.Equal) {
			return w.refuseOrphan(ctx, fk, orphan.values)
		}
	}
	return nil
}

// refuseOrphan returns the error for a child without a parent. Above READ
// COMMITTED, a parent that the snapshot still has makes it one to retry on.
func (w *Writer) refuseOrphan(ctx context.Context, fk *catalog.ForeignKey, values []types.Value) error {
	if t := w.session.Txn; t.Isolation() != txn.ReadCommitted {
		l, err := w.link(ctx, fk)
		if err != nil {
			return err
		}
		unique, err := l.referredKey(ctx, values)
		if err != nil {
			return err
		}
		if _, found, err := t.Snapshot().Get(unique); found || err != nil {
			return cmp.Or(err, concurrentChange(Changed))
		}
	}
	return w.missingParent(ctx, fk, values)
}
