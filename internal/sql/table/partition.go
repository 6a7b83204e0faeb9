package table

import (
	"context"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// LeafLocker locks the rows that a query has read through the root of a hierarchy. Its methods are
// those of a Session, but each finds the leaf that stores a row by the row's key.
type LeafLocker struct {
	*Session
	Hierarchy *catalog.Hierarchy
}

// LockRow fills row as the root lays it out.
func (l *LeafLocker) LockRow(ctx context.Context, _ *catalog.Table, snapshot *txn.Reader, key []byte,
	mode lockmgr.Mode, wait lockmgr.WaitPolicy, needed []int, row []types.Value,
) ([]byte, RowState, error) {
	leaf := l.Hierarchy.LeafAt(key)
	if err := l.lockPath(ctx, leaf, lockmgr.RowShare); err != nil {
		return nil, Gone, err
	}
	own := leaf.FromRoot(row)
	key, state, err := l.Session.LockRow(ctx, leaf.Table, snapshot, key, mode, wait, leaf.OwnSlots(needed), own)
	if state != Gone {
		leaf.ToRoot(own, row)
	}
	return key, state, err
}

// LockRows takes in one round trip the locks that LockRow will ask for.
func (l *LeafLocker) LockRows(ctx context.Context, _ *catalog.Table, keys [][]byte, mode lockmgr.Mode) error {
	return lockAndPrefetch(ctx, l.Session, l.locksOn(keys, mode), keys)
}

// LockFirstFree locks the first of the rows that nobody else has, and returns how many it passed.
func (l *LeafLocker) LockFirstFree(ctx context.Context, _ *catalog.Table, keys [][]byte, mode lockmgr.Mode) (int, error) {
	return l.Txn.LockFirstFree(ctx, l.locksOn(keys, mode))
}

func (l *LeafLocker) locksOn(keys [][]byte, mode lockmgr.Mode) []lockmgr.Lock {
	locks := make([]lockmgr.Lock, len(keys))
	for i, key := range keys {
		locks[i] = l.writerFor(l.Hierarchy.LeafAt(key).Table).lockOn(key, mode)
	}
	return locks
}

// lockPath locks the tables from below the root, which the statement has locked, down to n. It goes
// from top to bottom as DDL does, so that the two do not deadlock.
func (s *Session) lockPath(ctx context.Context, n *catalog.HierarchyNode, mode lockmgr.Mode) error {
	if n.Parent == nil {
		return nil
	}
	if err := s.lockPath(ctx, n.Parent, mode); err != nil {
		return err
	}
	return s.LockTable(ctx, n.Table, mode, lockmgr.Wait)
}

// lockBelow locks the tables below a locked one, with one round trip for the partitions of each.
func (s *Session) lockBelow(ctx context.Context, t *catalog.Table, mode lockmgr.Mode) error {
	c, err := s.latestCatalog()
	if err != nil {
		return err
	}
	partitions, err := c.PartitionsOf(t)
	if err != nil {
		return err
	}
	locks := make([]lockmgr.Lock, len(partitions))
	for i, partition := range partitions {
		locks[i] = lockmgr.Lock{Key: partition.LockName(), Mode: mode}
	}
	if err := s.Lock(ctx, lockmgr.Wait, locks...); err != nil {
		return err
	}
	for _, partition := range partitions {
		if partition.Partitioning == nil {
			continue
		}
		if err := s.lockBelow(ctx, partition, mode); err != nil {
			return err
		}
	}
	return nil
}

// latestHierarchy returns the newest hierarchy of a table, or nil if that is not partitioned.
func (s *Session) latestHierarchy(t *catalog.Table) (*catalog.Hierarchy, error) {
	if t.Partitioning == nil {
		return nil, nil
	}
	c, err := s.latestCatalog()
	if err != nil {
		return nil, err
	}
	return c.Hierarchy(t.ID)
}

// compileBounds finds the bounds that the table's rows must lie within, if it is a partition.
func (w *Writer) compileBounds() error {
	if w.table.Partition == nil {
		return nil
	}
	c, err := w.session.latestCatalog()
	if err != nil {
		return err
	}
	w.bounds, err = c.PartitionConstraint(w.table)
	return err
}
