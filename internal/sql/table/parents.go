package table

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// needsParent reports whether a child with these values in its foreign key must have a parent. Under
// MATCH FULL, one that mixes NULL with other values must, and never can.
func needsParent(fk *catalog.ForeignKey, values []types.Value) bool {
	if fk.MatchFull {
		return slices.ContainsFunc(values, func(v types.Value) bool { return !v.IsNull() })
	}
	return !slices.ContainsFunc(values, types.Value.IsNull)
}

// checkParents refuses the child of the first event if it has no parent. It marks the others whose
// parents exist as passed.
func (fk *foreignKey) checkParents(ctx context.Context, events []*event) error {
	e := events[0]
	if err := fk.lockParents(ctx, events); err != nil || e.passed {
		return err
	}
	// The child itself may have gone or changed since.
	row := fk.child.newRow()
	found, err := fk.child.readLatest(e.key, row)
	if !found || !slices.EqualFunc(pick(row, fk.Columns), e.values, types.Equal) {
		return err
	}
	return fk.refuseOrphan(ctx, e.values)
}

// parentSearch is the search for the parent of an event's child.
type parentSearch struct {
	event     *event
	uniqueKey []byte
	lockedRow []byte // the key of the row that had uniqueKey, and has been locked since
}

// lockParents locks the parents of the events' children, and marks the events that have one as passed.
//
// We must find the parent's row before we can lock it, and it may give up the key while we wait for
// the lock. So a parent counts only if it is found again under its lock.
func (fk *foreignKey) lockParents(ctx context.Context, events []*event) error {
	for chunk := range slices.Chunk(events, maxBatchLocks) {
		searches := make([]parentSearch, 0, len(chunk))
		for _, e := range chunk {
			if slices.ContainsFunc(e.values, types.Value.IsNull) {
				continue
			}
			uniqueKey, err := fk.referredKey(ctx, e.values)
			if err != nil {
				return err
			}
			searches = append(searches, parentSearch{event: e, uniqueKey: uniqueKey})
		}
		for len(searches) > 0 {
			var locks []lockmgr.Lock
			unfinished := searches[:0]
			for _, search := range searches {
				key, err := fk.visibleParent(search.uniqueKey)
				switch {
				case err != nil:
					return err
				case key == nil:
				case bytes.Equal(key, search.lockedRow):
					search.event.passed = true
				default:
					search.lockedRow = key
					unfinished = append(unfinished, search)
					locks = append(locks, fk.parent.lockOn(key, lockmgr.ForKeyShare))
				}
			}
			if err := fk.parent.session.Lock(ctx, lockmgr.Wait, locks...); err != nil {
				return err
			}
			searches = unfinished
		}
	}
	return nil
}

// visibleParent returns the key of the row that now has a unique key, or nil. Above READ COMMITTED,
// the snapshot must have it too.
func (fk *foreignKey) visibleParent(uniqueKey []byte) ([]byte, error) {
	w, t := fk.parent, fk.parent.session.Txn
	key, err := w.rowKeyAt(uniqueKey)
	if key == nil || t.Isolation() == txn.ReadCommitted {
		return key, err
	}
	// Ask the row and not the index, which may be newer than the snapshot.
	newest, _, err := t.Latest().Get(key)
	if err != nil || !txn.CommittedAfter(newest.Revision, t.Snapshot().Revision()) {
		return key, err
	}
	row := w.newRow()
	snapshot := t.Snapshot().Untracked()
	stored, found, err := snapshot.Get(key)
	if found {
		err = w.decode(snapshot, stored.Value, nil, row)
	}
	if !found || err != nil || !bytes.Equal(fk.parentKey(pick(row, fk.ParentColumns)), uniqueKey) {
		return nil, err
	}
	return key, nil
}

// refuseOrphan returns the error for a child without a parent. Above READ COMMITTED, a parent that the
// snapshot still has makes it a serialization failure.
func (fk *foreignKey) refuseOrphan(ctx context.Context, values []types.Value) error {
	t := fk.child.session.Txn
	if t.Isolation() == txn.ReadCommitted || slices.ContainsFunc(values, types.Value.IsNull) {
		return fk.missingParent(values)
	}
	uniqueKey, err := fk.referredKey(ctx, values)
	if err != nil {
		return err
	}
	if _, found, err := t.Snapshot().Get(uniqueKey); found || err != nil {
		return cmp.Or(err, concurrentChange(Changed))
	}
	return fk.missingParent(values)
}

func (fk *foreignKey) missingParent(values []types.Value) error {
	w := fk.child
	e := w.violation(sqlerr.ForeignKeyViolation, fk.Name,
		`insert or update on table "%s" violates foreign key constraint "%s"`, w.table.Name, fk.Name)
	if slices.ContainsFunc(values, types.Value.IsNull) {
		return e.WithDetail("MATCH FULL does not allow mixing of null and nonnull key values.")
	}
	return w.withKey(e, w.keysOf(fk.Columns), values, `is not present in table "`+fk.parent.table.Name+`"`)
}
