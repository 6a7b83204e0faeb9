package catalog

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A partitioned table's descriptor does not list its partitions, or each new one would cost a rewrite
// of that list. Each partition instead has a catalog row for each of its bounds, under the ID of its
// parent. Those rows are in the order of the bounds, so a new bound need only look at its neighbours.

// Partitioning describes a table whose rows are kept in other tables. Its own spans stay empty.
type Partitioning struct {
	Strategy syntax.PartitionStrategy
	Keys     []int
	// Format1Partitions is how format 1 listed the partitions: see format1_partition.go.
	Format1Partitions []struct{ ID ID } `json:"Members,omitempty"`
}

// Partition says whose partition a table is, and which rows it takes.
type Partition struct {
	Parent ID
	Keys   []int // its own slots for the parent's keys
	// It has Bounds, or is the Default, or takes the keys whose hash by Modulus leaves Remainder.
	Bounds             []Bound `json:",omitempty"`
	Default            bool    `json:",omitempty"`
	Modulus, Remainder uint64  `json:",omitempty"`
	// In, or From and To, are the values that Bounds were made of. They serve only to show them.
	In, From, To []BoundValue `json:",omitempty"`
	// Format1Text is the FOR VALUES clause as format 1 held it, in place of the values.
	Format1Text string `json:"Text,omitempty"`
}

// BoundValue is one item of a FOR VALUES clause. It has one of its fields set.
type BoundValue struct {
	Stored    []byte `json:",omitempty"` // see types.AppendValue
	Unbounded string `json:",omitempty"` // MINVALUE or MAXVALUE
}

// Bound is a range of encoded keys, from From up to but not including To. A value in a list has no To.
type Bound struct {
	From []byte
	To   []byte `json:",omitempty"`
}

// The rows of the bounds sort before that of the default partition.
func partitionsOf(parent ID) rowName         { return rowName("b").and(parent) }
func boundRow(parent ID, key []byte) rowName { return partitionsOf(parent) + "\x00" + rowName(key) }
func defaultRow(parent ID) rowName           { return partitionsOf(parent) + "\x01" }

// rowNames returns the rows that make a table a partition of its parent.
func (p *Partition) rowNames() []rowName {
	if p.Default {
		return []rowName{defaultRow(p.Parent)}
	}
	var names []rowName
	for _, bound := range p.mapKeys() {
		names = append(names, boundRow(p.Parent, bound.From))
	}
	return names
}

// PartitionsOf returns the partitions of a table in the order of their bounds, with the default last.
func (c *Snapshot) PartitionsOf(t *Table) ([]*Table, error) {
	if t.Partitioning == nil {
		return nil, nil
	}
	if t.Partitioning.Format1Partitions != nil {
		return c.format1Partitions(t)
	}
	return recall(c, question{topic: "partitions", id: t.ID}, func() ([]*Table, error) {
		entries, err := c.store.entries(partitionsOf(t.ID))
		if err != nil {
			return nil, err
		}
		var partitions []*Table
		seen := make(map[ID]bool, len(entries))
		for _, e := range entries {
			if seen[e.ID] {
				continue
			}
			seen[e.ID] = true
			partition, err := c.TableByID(e.ID)
			if partition == nil {
				return nil, cmp.Or(err, missing("partition", e.ID))
			}
			if err := c.checkBounds(partition); err != nil {
				return nil, err
			}
			partitions = append(partitions, partition)
		}
		return partitions, nil
	})
}

// DefaultPartition returns the default partition of a table that has been saved in this transaction, or nil.
func (e *Editor) DefaultPartition(parent ID) (*Table, error) {
	return e.partitionAt(defaultRow(parent))
}

func (e *Editor) partitionAt(name rowName) (*Table, error) {
	entry, err := e.store.entry(name)
	if entry.ID == 0 {
		return nil, err
	}
	return e.TableByID(entry.ID)
}

// Overlapping returns a partition that takes some of the rows that a new one would, or nil. The
// parent has been saved in this transaction.
func (e *Editor) Overlapping(p *Partition) (*Table, error) {
	switch {
	case p.Modulus > 0:
		return e.overlappingHash(p)
	case !p.Default && p.Bounds[0].To != nil:
		return e.overlappingRange(p.Parent, p.Bounds[0])
	}
	for _, name := range p.rowNames() {
		if other, err := e.partitionAt(name); other != nil || err != nil {
			return other, err
		}
	}
	return nil, nil
}

// overlappingRange looks at the last range that starts before a bound does, and then at the first that
// starts within it.
func (e *Editor) overlappingRange(parent ID, bound Bound) (*Table, error) {
	before, err := e.firstPartition(boundRow(parent, nil), boundRow(parent, bound.From), true)
	if err != nil || before != nil && bytes.Compare(before.Partition.Bounds[0].To, bound.From) > 0 {
		return before, err
	}
	return e.firstPartition(boundRow(parent, bound.From), boundRow(parent, bound.To), false)
}

// overlappingHash visits the moduli in use. Under one that is no larger than p's, a single remainder
// overlaps p. Under a larger one, every p.Modulus-th remainder does.
func (e *Editor) overlappingHash(p *Partition) (*Table, error) {
	row := func(modulus, remainder uint64) rowName {
		return boundRow(p.Parent, appendHashKey(nil, modulus, remainder))
	}
	for next := row(0, 0); ; {
		t, err := e.firstPartition(next, defaultRow(p.Parent), false)
		if t == nil {
			return nil, err
		}
		other := t.Partition
		switch {
		case max(other.Modulus, p.Modulus)%min(other.Modulus, p.Modulus) != 0:
			return nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "every hash partition modulus must be a factor of the next larger modulus")
		case other.Modulus <= p.Modulus:
			if t, err := e.partitionAt(row(other.Modulus, p.Remainder%other.Modulus)); t != nil || err != nil {
				return t, err
			}
			next = row(other.Modulus+1, 0)
		case other.Remainder%p.Modulus == p.Remainder:
			return t, nil
		default:
			next = row(other.Modulus, other.Remainder+1)
		}
	}
}

// firstPartition returns the partition of the first row in a range, or in reverse of the last, or nil.
func (e *Editor) firstPartition(from, to rowName, reverse bool) (*Table, error) {
	it := e.store.reader.Scan(from.key(e.Database.ID), to.key(e.Database.ID), reverse)
	defer it.Close()
	if !it.Next() {
		return nil, it.Err()
	}
	return e.TableByID(decodeEntry(it.Row().Value).ID)
}

// mapKeys returns the entries that a partition has in its parent's map.
func (p *Partition) mapKeys() []Bound {
	if p.Modulus > 0 {
		return []Bound{{From: appendHashKey(nil, p.Modulus, p.Remainder)}}
	}
	return p.Bounds
}

func appendHashKey(dst []byte, modulus, remainder uint64) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(dst, uint32(modulus)), uint32(remainder))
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

// Slots returns those that the constraint reads.
func (c PartitionConstraint) Slots() (slots []int) {
	for _, test := range c {
		slots = append(slots, test.keys...)
	}
	return slots
}

// BoundsOf returns the constraint of one partition's own bounds, on rows that have their keys in the
// given slots. It must not be the default partition.
func BoundsOf(parent, partition *Table, keys []int) PartitionConstraint {
	return PartitionConstraint{{bounds: newPartitionMap(parent.Partitioning.Strategy, []*Table{partition}), keys: keys}}
}

// PartitionConstraint returns the constraint on the rows of t.
func (c *Snapshot) PartitionConstraint(t *Table) (PartitionConstraint, error) {
	var constraint PartitionConstraint
	own := t.AllSlots() // t's slot for each of the present level's
	for level := t; level.Partition != nil; {
		parent, err := c.TableByID(level.Partition.Parent)
		if parent == nil {
			return nil, cmp.Or(err, ErrStale)
		}
		keys := mapSlots(level.Partition.Keys, own)
		if level.Partition.Default { // which takes what its siblings leave
			siblings, err := c.PartitionsOf(parent)
			if err != nil {
				return nil, err
			}
			bounds := newPartitionMap(parent.Partitioning.Strategy, siblings)
			constraint = append(constraint, boundsTest{bounds, bounds.fallback, keys})
		} else {
			constraint = append(constraint, BoundsOf(parent, level, keys)...)
		}
		own = mapSlots(level.InheritedSlots(parent), own)
		level = parent
	}
	return constraint, nil
}

// Admits reports whether a row meets the constraint.
func (c PartitionConstraint) Admits(row []types.Value) bool {
	for _, test := range c {
		if test.bounds.find(row, test.keys) != test.partition {
			return false
		}
	}
	return true
}
