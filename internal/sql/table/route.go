package table

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// routing ties the Target of a partitioned table, the root, to those of the leaves that its
// statement has reached. A table without partitions is its own root and its only leaf.
type routing struct {
	leaves map[*catalog.HierarchyNode]*Target // in the root
	node   *catalog.HierarchyNode             // in a leaf; nil in the root
}

// leafFor returns the target of the table that is to store a row.
func (t *Target) leafFor(ctx context.Context, row []types.Value) (*Target, error) {
	if t.change.Hierarchy == nil {
		return t, nil
	}
	s := t.writer.session
	for {
		leaf, err := t.route(ctx, row)
		// Partitions are locked as rows reach them, by when they may have been altered. COPY cannot start
		// again, and no insert needs to, since it holds no keys of rows in the old ones.
		if err == nil || !errors.Is(err, ErrStale) || t.change.Events != syntax.OnInsert || s.Txn.Isolation() != txn.ReadCommitted {
			return leaf, err
		}
		newest, err := s.latestHierarchy(t.writer.table)
		if err != nil || newest == t.change.Hierarchy {
			return nil, cmp.Or(err, ErrStale)
		}
		t.change.Hierarchy = newest
	}
}

func (t *Target) route(ctx context.Context, row []types.Value) (*Target, error) {
	s := t.writer.session
	if !t.writer.bounds.Admits(row) { // The root is a partition itself.
		return nil, s.inOrder(ctx, t.writer.partitionViolation(row))
	}
	n := t.change.Hierarchy.Route(row)
	if n.Leaf >= 0 {
		return t.openLeaf(ctx, n)
	}
	// A partition for the row may be on its way. If so, we wait for it here, and get ErrStale.
	if err := s.lockPath(ctx, n, lockmgr.RowExclusive); err != nil {
		return nil, err
	}
	return nil, s.inOrder(ctx, s.writerFor(n.Table).noPartitionFor(n.FromRoot(row)))
}

func (w *Writer) noPartitionFor(row []types.Value) error {
	keys := w.table.Partitioning.Keys
	e := w.violation(sqlerr.CheckViolation, "", `no partition of relation "%s" found for row`, w.table.Name)
	if !w.discloses(keys) {
		return e
	}
	key := strings.Replace(w.describeKey(w.keysOf(keys), pick(row, keys)), ")=(", ") = (", 1)
	return e.WithDetail("Partition key of the failing row contains %s.", key)
}

// leafAt returns the target of the table that stores the row at key.
func (t *Target) leafAt(ctx context.Context, key []byte) (*Target, error) {
	if t.change.Hierarchy == nil {
		return t, nil
	}
	return t.openLeaf(ctx, t.change.Hierarchy.LeafAt(key))
}

// openLeaf returns the target of a leaf, which it opens on first use.
func (t *Target) openLeaf(ctx context.Context, n *catalog.HierarchyNode) (*Target, error) {
	if leaf := t.leaves[n]; leaf != nil {
		return leaf, nil
	}
	s := t.writer.session
	if err := s.lockPath(ctx, n.Parent, lockmgr.RowExclusive); err != nil {
		return nil, err
	}
	change := t.change
	change.Hierarchy = nil
	change.Assigned = n.OwnSlots(change.Assigned)
	leaf := new(Target)
	if err := leaf.Open(ctx, s, n.Table, change); err != nil {
		return nil, err
	}
	leaf.node = n
	if t.leaves == nil {
		t.leaves = map[*catalog.HierarchyNode]*Target{}
	}
	t.leaves[n] = leaf
	return leaf, nil
}

// move finishes an update whose new row, own, no longer belongs in its partition. As in PostgreSQL, it
// becomes a delete and an insert, with the row triggers of those. The row that was inserted is left
// in row.
func (t *Target) move(ctx context.Context, from *Target, key []byte, old, own, row []types.Value) (done bool, err error) {
	if t.change.OnConflict {
		return false, sqlerr.New(sqlerr.FeatureNotSupported, "invalid ON UPDATE specification").
			WithDetail("The result tuple would appear in a different partition than the original tuple.")
	}
	from.node.ToRoot(own, row)
	if from == t {
		return false, t.writer.partitionViolation(row)
	}
	done, err = from.moveOut(ctx, key, from.node.FromRoot(old))
	if !done || err != nil {
		return false, err
	}
	done, err = t.routeAndInsert(ctx, row)
	if err != nil {
		return false, err
	}
	if !done { // A trigger has suppressed the insert, and the row is gone all the same.
		return false, t.captureMove(ctx, old, nil)
	}
	if err := t.writer.session.Flush(ctx); err != nil {
		return false, err
	}
	return true, t.captureMove(ctx, old, row)
}

// captureMove adds a moved row to the transition tables. As in PostgreSQL, they show an update, except
// in MERGE, where they show the delete and the insert.
func (t *Target) captureMove(ctx context.Context, old, row []types.Value) error {
	if !t.change.Merge {
		return t.capture(ctx, syntax.OnUpdate, old, row)
	}
	if err := t.capture(ctx, syntax.OnDelete, old, nil); err != nil {
		return err
	}
	return t.capture(ctx, syntax.OnInsert, nil, row)
}

// moveOut deletes a row that is bound for another partition. It leaves word of that, or a writer that
// is waiting for the row would take it for deleted, and its change would be lost without an error.
func (t *Target) moveOut(ctx context.Context, key []byte, old []types.Value) (done bool, err error) {
	w, s := t.writer, t.writer.session
	if err := s.Lock(ctx, lockmgr.Wait, w.lockOn(s.arena.copy(key), lockmgr.ForDelete)); err != nil {
		return false, err
	}
	done, err = t.delete(ctx, key, old)
	if !done || err != nil {
		return false, err
	}
	return true, s.Txn.Put(moveKey(w.table, key), movedToOtherPartition)
}
