package catalog

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/types"
)

// Partitioning describes a table whose rows are kept in other tables. Its own
// spans stay empty.
type Partitioning struct {
	Strategy string // "range", "list" or "hash"
	Keys     []int
	Members  []*Member `json:",omitempty"`
}

// Member is a partition, as its parent sees it.
type Member struct {
	ID    ID
	Table *Table `json:"-"`
	// Slots gives the partition's slot for each of the parent's, or -1 for a
	// dropped column.
	Slots []int `json:"-"`
}

// Partition says whose partition a table is, and which rows it takes.
type Partition struct {
	Parent ID
	Keys   []int // its own slots for the parent's keys
	Text   string
	// Bounds are the partition's own; for a default one, those of all the others.
	Bounds  []Bound `json:",omitempty"`
	Default bool    `json:",omitempty"`
	// Modulus is set, in the place of bounds, if it takes the keys whose hash leaves Remainder.
	Modulus, Remainder uint64 `json:",omitempty"`
}

// Bound is a range of encoded keys, from From up to but not including To. A
// value in a list has no To.
type Bound struct {
	From []byte
	To   []byte `json:",omitempty"`
}

// Overlaps reports whether two bounds of the same kind share a key.
func (b Bound) Overlaps(other Bound) bool {
	if b.To == nil {
		return bytes.Equal(b.From, other.From)
	}
	return bytes.Compare(b.From, other.To) < 0 && bytes.Compare(other.From, b.To) < 0
}

// Partitions returns the members of a partitioned table, and none for another.
func (t *Table) Partitions() []*Member {
	if t.Partitioning == nil {
		return nil
	}
	return t.Partitioning.Members
}

// Descendants returns the partitions of a table at all levels, each before its own.
func (t *Table) Descendants() (all []*Table) {
	for _, m := range t.Partitions() {
		all = append(append(all, m.Table), m.Table.Descendants()...)
	}
	return all
}

// IndexUnder returns the index that is the table's part of its parent's, or nil.
func (t *Table) IndexUnder(parent ID) *Index {
	return t.FindIndex(func(x *Index) bool { return x.Parent == parent })
}

func (c *Catalog) completeMembers(t *Table) (err error) {
	for _, m := range t.Partitions() {
		if m.Table, err = c.TableByID(m.ID); m.Table == nil {
			return cmp.Or(err, missing("partition", m.ID))
		}
		m.Slots = make([]int, len(t.Columns))
		for slot, column := range t.Columns {
			m.Slots[slot] = m.Table.Slot(column.Name)
		}
	}
	return nil
}

// PartitionsOf returns the partitions of a table in the order of their bounds, with the default last.
func (c *Catalog) PartitionsOf(t *Table) ([]*Table, error) {
	var partitions []*Table
	for _, m := range t.Partitions() {
		partitions = append(partitions, m.Table)
	}
	least := func(t *Table) []byte {
		key := []byte{types.KeyNullLast, types.KeyNullLast}
		for _, bound := range t.Partition.mapKeys() {
			if bytes.Compare(bound.From, key) < 0 {
				key = bound.From
			}
		}
		return key
	}
	slices.SortFunc(partitions, func(a, b *Table) int { return bytes.Compare(least(a), least(b)) })
	return partitions, nil
}

// PartitionConstraint holds the bounds that the rows of a partition must lie within: its own, and
// those of the partitions above it. That of any other table is nil, and admits every row.
type PartitionConstraint []boundsTest

// boundsTest passes the rows that a map routes to one of its partitions.
type boundsTest struct {
	bounds    *partitionMap
	partition int
	keys      []int
}

// PartitionConstraint returns the constraint on the rows of t.
func (c *Catalog) PartitionConstraint(t *Table) (PartitionConstraint, error) {
	var constraint PartitionConstraint
	for level := t; level.Partition != nil; {
		parent, err := c.TableByID(level.Partition.Parent)
		if parent == nil {
			return nil, cmp.Or(err, ErrStale)
		}
		// Only a default partition depends on its siblings: it takes what they leave.
		partitions := []*Table{level}
		if level.Partition.Default {
			partitions, err = c.PartitionsOf(parent)
			if err != nil {
				return nil, err
			}
		}
		test := boundsTest{bounds: new(newPartitionMap(parent.Partitioning.Strategy, partitions)), partition: len(partitions) - 1}
		for _, name := range parent.ColumnNames(parent.Partitioning.Keys) {
			test.keys = append(test.keys, t.Slot(name))
		}
		constraint = append(constraint, test)
		level = parent
	}
	return constraint, nil
}

// Admits reports whether a row meets the constraint.
func (p PartitionConstraint) Admits(row []types.Value) bool {
	for _, test := range p {
		if test.bounds.find(row, test.keys) != test.partition {
			return false
		}
	}
	return true
}
