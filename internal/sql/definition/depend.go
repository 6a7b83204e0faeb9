package definition

import (
	"maps"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Dependency is an object that a definition refers to: a relation, a type, a function, an
// extension, a schema, or a constraint that a GROUP BY or an ON CONFLICT relies on.
type Dependency struct {
	ID syntax.ObjectID
	// Slots are the columns in use of a relation, or the fields in use of a composite type.
	Slots []int
}

// Dependencies lists what a tree refers to, built-in types too, and the slots that it reads of its
// own row. Both are in the order of their first mention. A reference to a whole row depends on no
// column, since it stands for whichever there are.
func Dependencies(tree syntax.Node) (objects []Dependency, ownSlots []int) {
	c := collector{rows: map[row]syntax.ObjectID{}, index: map[syntax.ObjectID]int{}}
	c.visit(tree)
	return c.objects, c.ownSlots
}

// row identifies one of the rows that a FROM item offers.
type row struct{ item, part int }

func rowOf(key syntax.ColumnKey) row { return row{key.Item, key.Part} }

type collector struct {
	objects  []Dependency
	index    map[syntax.ObjectID]int // in objects
	ownSlots []int
	// rows gives the relation or composite type of each row in scope, or zero. A query overwrites
	// only the entries of queries that it cannot see, since its numbers are above those that it can.
	rows map[row]syntax.ObjectID
}

func (c *collector) add(id syntax.ObjectID, slots ...int) {
	if id == 0 {
		return
	}
	if _, known := c.index[id]; !known {
		c.index[id] = len(c.objects)
		c.objects = append(c.objects, Dependency{ID: id})
	}
	d := &c.objects[c.index[id]]
	d.Slots = withSlots(d.Slots, slots...)
}

func withSlots(all []int, slots ...int) []int {
	for _, slot := range slots {
		if !slices.Contains(all, slot) {
			all = append(all, slot)
		}
	}
	return all
}

func (c *collector) visit(n syntax.Node) {
	for _, item := range syntax.FromItems(n) {
		c.enter(item)
	}
	switch n := n.(type) {
	case *syntax.Column:
		c.column(n.ColumnKey)
	case *syntax.Constant:
		c.add(n.Type)
		c.add(namedBy(n))
	case *syntax.TypeName:
		c.add(n.ID)
	case *syntax.Field:
		c.add(n.Type, n.Slot)
	case *syntax.Row:
		c.add(n.Type)
	case *syntax.Call:
		c.add(n.Name.ID)
		c.add(n.Callee.Extension)
	case *syntax.Operator:
		c.add(n.Extension)
	case *syntax.Quantified:
		c.add(n.Extension)
	case *syntax.Invalid:
		c.ownSlots = withSlots(c.ownSlots, n.Slots...)
		for _, id := range n.Uses {
			c.add(id)
		}
	case *syntax.Select:
		for _, id := range n.Keys {
			c.add(id)
		}
	case *syntax.Join:
		for _, pair := range n.Pairs {
			c.column(pair.Left)
			c.column(pair.Right)
		}
	case *syntax.OnConflict:
		c.add(n.ConstraintID)
	case syntax.Statement:
		c.written(n)
	}
	syntax.EachChild(n, c.visit)
}

// enter brings the rows of a FROM item into scope.
func (c *collector) enter(item syntax.TableExpr) {
	number := syntax.AliasOf(item).Number
	maps.DeleteFunc(c.rows, func(r row, _ syntax.ObjectID) bool { return r.item == number })
	switch item := item.(type) {
	case *syntax.Table:
		c.add(item.ID)
		for _, part := range []int{0, syntax.OldRow, syntax.NewRow, syntax.ExcludedRow} {
			c.rows[row{number, part}] = item.ID
		}
	case *syntax.FunctionTable:
		for part, f := range item.Functions {
			c.rows[row{number, part}] = f.RowType
		}
	}
}

func (c *collector) column(key syntax.ColumnKey) {
	switch {
	case key.Name != "" || key.Slot == syntax.WholeRow:
	case key.Item == syntax.OwnRow:
		c.ownSlots = withSlots(c.ownSlots, key.Slot)
	default:
		c.add(c.rows[rowOf(key)], key.Slot)
	}
}

// written adds the columns that a statement assigns to.
func (c *collector) written(s syntax.Statement) {
	EachAssigned(s, func(table *syntax.Table, target *syntax.ColumnTarget) {
		c.add(table.ID, target.Attnum-1)
		for _, step := range target.Path {
			c.add(step.Type, step.Slot)
		}
	})
}

// EachAssigned visits the columns that a statement itself names in INSERT or SET.
func EachAssigned(s syntax.Statement, visit func(*syntax.Table, *syntax.ColumnTarget)) {
	each := func(table *syntax.Table, inserted []syntax.ColumnTarget, set []syntax.Assignment) {
		for i := range inserted {
			visit(table, &inserted[i])
		}
		for _, assignment := range set {
			for i := range assignment.Targets {
				visit(table, &assignment.Targets[i])
			}
		}
	}
	switch s := s.(type) {
	case *syntax.Insert:
		each(s.Table, s.Columns, nil)
		if s.OnConflict != nil {
			each(s.Table, nil, s.OnConflict.Set)
		}
	case *syntax.Update:
		each(s.Table, nil, s.Set)
	case *syntax.Merge:
		for _, when := range s.Whens {
			each(s.Table, when.Columns, when.Set)
		}
	}
}

// namedBy returns the object that a constant such as 'counter'::regclass stands for, or zero.
func namedBy(c *syntax.Constant) syntax.ObjectID {
	for _, t := range []*types.Type{types.RegClass, types.RegType, types.RegProc, types.RegProcedure, types.RegNamespace} {
		if types.OID(c.Type) != t.OID {
			continue
		}
		if v, _, err := types.DecodeValue(t, c.Value); err == nil && !v.IsNull() {
			return syntax.ObjectID(v.Int())
		}
	}
	return 0
}
