package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
)

// hierarchy returns the tables below t, or nil if it can have none.
func (b *binder) hierarchy(t *catalog.Table) *catalog.Hierarchy {
	if t.Partitioning == nil {
		return nil
	}
	h, err := b.env.Catalog.Hierarchy(t.ID)
	b.check(nil, err)
	return h
}

// expandHierarchy gives the scan of a table that has others below it a scan of each leaf. They all
// set the columns of the first, so a condition on the table is one on each leaf as it stands.
func (b *binder) expandHierarchy(scan *Scan) {
	h := b.hierarchy(scan.Table)
	if h == nil {
		return
	}
	scan.Hierarchy = h
	b.grow(len(h.Leaves) * leafBytes)
	if scan.AsOf == 0 {
		b.query.Hierarchies = append(b.query.Hierarchies, h)
	}
	for _, leaf := range h.Leaves {
		leafScan := &Scan{Table: leaf.Table, Alias: scan.Alias, Row: scan.Row, Key: scan.Key, AsOf: scan.AsOf, Root: scan, Leaf: leaf}
		for _, x := range leaf.Table.Indexes {
			if x.Readable() {
				leafScan.Indexes = append(leafScan.Indexes, b.leafIndex(leafScan, x))
			}
		}
		scan.Leaves = append(scan.Leaves, leafScan)
	}
}

// leafIndex binds an index of a leaf to the columns of its root.
func (b *binder) leafIndex(scan *Scan, x *catalog.Index) *Index {
	leaf := scan.Leaf
	// An index that is a part of one of the root's has the same expressions, which are bound already.
	for _, whole := range scan.Root.Indexes {
		if leaf.IndexUnder(whole.Index) == x {
			return &Index{Index: x, Exprs: whole.Exprs, Predicate: whole.Predicate}
		}
	}
	if leaf.SameSlots {
		return b.index(leaf.Table, x, scan.Row)
	}

	own := b.newRow(leaf.Table, scan.Alias)
	var toRoot func(e *Expr) *Expr
	toRoot = func(e *Expr) *Expr {
		if slot, ok := own.Slot(e.Column); ok && e.Kind == ColumnRef {
			return NewRef(scan.Row.Column(slices.Index(leaf.Slots, slot)), e.Type)
		}
		return e.MapArgs(toRoot)
	}
	bound := b.index(leaf.Table, x, own)
	bound.Exprs, _ = mapExprs(bound.Exprs, toRoot)
	bound.Predicate, _ = mapExprs(bound.Predicate, toRoot)
	return bound
}

// TableSlots translates slots of the scan's Row into those of its Table, which differ only in a leaf.
func (r *Scan) TableSlots(slots []int) []int { return r.Leaf.OwnSlots(slots) }

// Named returns the scan of the relation that the statement names: the root, if r is of a leaf.
func (r *Scan) Named() *Scan {
	if r.Root != nil {
		return r.Root
	}
	return r
}
