package table

import (
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// keyFamilies are sets of types in which equal values have equal keys.
var keyFamilies = [][]*types.Type{
	{types.Int2, types.Int4, types.Int8},
	{types.Text, types.Varchar, types.Name},
}

// SameKeys reports whether a value of type a has the key of the value of type b that it equals.
func SameKeys(a, b *types.Type) bool {
	a = a.Base()
	b = b.Base()
	return a.Is(b) || slices.ContainsFunc(keyFamilies, func(family []*types.Type) bool {
		return slices.ContainsFunc(family, a.Is) && slices.ContainsFunc(family, b.Is)
	})
}

// foreignKey is a foreign key whose tables are locked.
type foreignKey struct {
	*catalog.ForeignKey
	child, parent *Writer
	// hierarchy is set once the partitions of the child, if it has any, are locked too.
	hierarchy *catalog.Hierarchy
	// casts is nil unless a column of the child must be cast to be looked up in the parent.
	casts []Eval
	row   []types.Value
}

// openForeignKey locks the parent of one of w's foreign keys.
func (w *Writer) openForeignKey(ctx context.Context, described *catalog.ForeignKey) (*foreignKey, error) {
	parent, err := w.session.lockRelated(ctx, described.Parent, lockmgr.RowShare)
	if parent == nil || err != nil {
		return nil, cmp.Or(err, ErrStale)
	}
	fk := &foreignKey{ForeignKey: described, child: w, parent: parent}
	for i, slot := range fk.Columns {
		from, to := w.table.Columns[slot], parent.table.Columns[fk.ParentColumns[i]]
		if SameKeys(from.Type, to.Type) {
			continue
		}
		if fk.casts == nil {
			fk.casts = make([]Eval, len(fk.Columns))
			fk.row = w.newRow()
		}
		fk.casts[i], err = w.session.Compiler.Compile(w.table, &catalog.Expr{Tree: &syntax.ColumnRef{Names: []string{from.Name}}}, to.Type.Base().Bare())
		if err != nil {
			return nil, err
		}
	}
	return fk, nil
}

// inParentTypes returns a child's values in the types of its parent.
func (fk *foreignKey) inParentTypes(ctx context.Context, values []types.Value) (_ []types.Value, err error) {
	if fk.casts == nil {
		return values, nil
	}
	values = slices.Clone(values)
	for i, cast := range fk.casts {
		if cast != nil && err == nil {
			fk.row[fk.Columns[i]] = values[i]
			values[i], err = cast(ctx, fk.row)
		}
	}
	return values, err
}

// referredKey returns the unique key of the parent that a child's values refer to.
func (fk *foreignKey) referredKey(ctx context.Context, values []types.Value) ([]byte, error) {
	values, err := fk.inParentTypes(ctx, values)
	if err != nil {
		return nil, err
	}
	return fk.parentKey(values), nil
}

// parentKey is referredKey for values of the parent's own types.
func (fk *foreignKey) parentKey(values []types.Value) []byte {
	w := fk.parent
	x := w.table.IndexByID(fk.ParentIndex)
	key := catalog.AppendSpan(w.session.buffer[:0], w.table.Database, x.Storage)
	for _, k := range x.Keys {
		key = types.AppendKey(key, values[slices.Index(fk.ParentColumns, k.Column)], k.Order())
	}
	return w.keep(key)
}

// lockChildPartitions locks all tables below the child.
func (fk *foreignKey) lockChildPartitions(ctx context.Context, mode lockmgr.Mode) error {
	s, child := fk.child.session, fk.child.table
	if child.Partitioning == nil {
		return nil
	}
	if err := s.lockBelow(ctx, child, mode); err != nil {
		return err
	}
	var err error
	fk.hierarchy, err = s.latestHierarchy(child)
	return err
}

// childLeaves returns the tables that store the child's rows.
func (fk *foreignKey) childLeaves() []*catalog.HierarchyNode {
	if fk.hierarchy == nil {
		return []*catalog.HierarchyNode{{Table: fk.child.table, SameSlots: true}}
	}
	return fk.hierarchy.Leaves
}

// childAt returns the writer of the table that stores a child, and its node if that is a partition.
func (fk *foreignKey) childAt(key []byte) (*Writer, *catalog.HierarchyNode) {
	if fk.hierarchy == nil {
		return fk.child, nil
	}
	leaf := fk.hierarchy.LeafAt(key)
	return fk.child.session.writerFor(leaf.Table), leaf
}
