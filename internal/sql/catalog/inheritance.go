package catalog

import "slices"

// A table that inherits from another has a copy of each column and constraint of that parent, and a
// partition also of each index and row trigger. The copy records what it is a copy of, by ID. Names
// serve only to pair the two when the table gets its parent.

// Inheritance ties a constraint to those of which it is a copy. A key is tied by its index's Parent.
type Inheritance struct {
	// InheritedFrom has a constraint of each parent that gives the table this one.
	InheritedFrom []ID `json:",omitempty"`
	// Local is set if the table has also declared it itself, so that it outlives those of the parents.
	Local bool `json:",omitempty"`
	// NoInherit keeps it from the table's own children.
	NoInherit bool `json:",omitempty"`
}

// Inherited reports whether the constraint comes from a parent.
func (i *Inheritance) Inherited() bool { return len(i.InheritedFrom) > 0 }

// Release forgets one of the constraint's sources.
func (i *Inheritance) Release(source ID) {
	i.InheritedFrom = slices.DeleteFunc(i.InheritedFrom, func(id ID) bool { return id == source })
	i.Local = i.Local && i.Inherited()
}

// InheritedSlots returns the table's slot for each slot of a parent, or -1 if it has no such column.
func (t *Table) InheritedSlots(parent *Table) []int {
	slots := slices.Repeat([]int{-1}, len(parent.Columns))
	for slot, c := range t.Columns {
		for _, source := range c.InheritedFrom {
			if source.Table == parent.ID && source.Attnum <= len(slots) {
				slots[source.Attnum-1] = slot
			}
		}
	}
	return slots
}

// ConstraintUnder returns the table's copy of one of a parent's constraints, other than a key.
func (t *Table) ConstraintUnder(parent ID) (Constraint, bool) {
	for _, k := range t.Constraints() {
		if slices.Contains(k.InheritedFrom, parent) {
			return k, true
		}
	}
	return Constraint{}, false
}

// IndexUnder returns the index that is the table's part of its parent's, or nil.
func (t *Table) IndexUnder(parent ID) *Index {
	return t.FindIndex(func(x *Index) bool { return x.Parent == parent })
}

// mapSlots translates slots by a list that has an entry for each. Negative ones stay as they are.
func mapSlots(slots, mapping []int) []int {
	mapped := slices.Clone(slots)
	for i, slot := range slots {
		if slot >= 0 {
			mapped[i] = mapping[slot]
		}
	}
	return mapped
}
