package catalog

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/types"
)

// Hierarchy is a table with all the tables below it, whose rows a query of it sees. It is immutable.
//
//	events                  by range of day
//	  events_jan            leaf 0
//	  events_feb            by list of region
//	    events_feb_east     leaf 1
//	    events_feb_other    leaf 2, the default
//
// The leaves are the tables that store rows. They are numbered from top to bottom, with each table's
// partitions in the order of their bounds. Rows and slots are always the root's: a leaf may have its
// columns in other slots, which its node tells.
type Hierarchy struct {
	Root   *HierarchyNode
	Leaves []*HierarchyNode
	// KeySlots lists the slots that are a partition key at any level.
	KeySlots []int
	// Parents has the LockName of each table that is partitioned.
	Parents [][]byte

	bySpan map[ID]*HierarchyNode
}

// HierarchyNode is one table of a [Hierarchy]. Where rows and slots are translated, nil stands for
// a table that is read or written by its own name.
type HierarchyNode struct {
	Table *Table
	// Slots gives the table's own slot for each of the root's, or -1 for a dropped column.
	// SameSlots is set if its rows are laid out just as the root's are.
	Slots     []int
	SameSlots bool
	// Leaf is its place among the leaves, or -1 if it stores no rows.
	Leaf int

	Parent   *HierarchyNode // nil for the root
	Children []*HierarchyNode
	// Keys holds the root's slot for each of its partition keys.
	Keys []int
	// InSequence is set if its rows lie in one stretch of its parent's keys, in which there is no
	// NULL and no row of a sibling. Reading such siblings one after the other yields the keys in order.
	InSequence bool

	bounds *partitionMap
}

// Hierarchy returns the table with the given ID and those below it.
func (c *Snapshot) Hierarchy(id ID) (*Hierarchy, error) {
	return recall(c, question{topic: "hierarchy", id: id}, func() (*Hierarchy, error) {
		root, err := c.TableByID(id)
		if root == nil {
			return nil, cmp.Or(err, ErrStale)
		}
		h := &Hierarchy{bySpan: map[ID]*HierarchyNode{}}
		h.Root = &HierarchyNode{Table: root, Slots: root.AllSlots(), SameSlots: true, Leaf: -1}
		return h, h.expand(c, h.Root)
	})
}

// newChild returns the node for one of the tables below n.
func (h *Hierarchy) newChild(n *HierarchyNode, t *Table) (*HierarchyNode, error) {
	root := h.Root.Table
	child := &HierarchyNode{Table: t, Leaf: -1, Parent: n, Slots: mapSlots(n.Slots, t.InheritedSlots(n.Table))}
	child.SameSlots = len(t.Columns) == len(root.Columns)
	for slot, column := range root.Columns {
		own := child.Slots[slot]
		switch {
		case column.Dropped:
			child.SameSlots = child.SameSlots && t.Columns[slot].Dropped
		case own < 0 || t.Columns[own].TypeID != column.TypeID:
			// Ahead of its snapshot, a catalog shows a table whose rows have been rewritten as it was.
			return nil, ConcurrentlyAltered(t)
		case own != slot:
			child.SameSlots = false
		}
	}
	return child, nil
}

// expand numbers a node if it is a leaf, and else adds its children.
func (h *Hierarchy) expand(c *Snapshot, n *HierarchyNode) error {
	t := n.Table
	if t.Partitioning == nil {
		n.Leaf = len(h.Leaves)
		h.Leaves = append(h.Leaves, n)
		h.bySpan[t.Storage] = n
		return nil
	}
	for _, slot := range t.Partitioning.Keys {
		n.Keys = append(n.Keys, slices.Index(n.Slots, slot))
	}
	h.KeySlots = append(h.KeySlots, n.Keys...)
	h.Parents = append(h.Parents, t.LockName())

	partitions, err := c.PartitionsOf(t)
	if err != nil {
		return err
	}
	n.bounds = newPartitionMap(t.Partitioning.Strategy, partitions)
	inSequence := n.bounds.inSequence(len(partitions))
	for i, partition := range partitions {
		child, err := h.newChild(n, partition)
		if err != nil {
			return err
		}
		child.InSequence = inSequence[i]
		n.Children = append(n.Children, child)
		if err := h.expand(c, child); err != nil {
			return err
		}
	}
	return nil
}

// Route returns the leaf that takes a row. If there is none, it returns the partitioned table that
// has no partition for the row.
func (h *Hierarchy) Route(row []types.Value) *HierarchyNode {
	n := h.Root
	for n.Leaf < 0 {
		child := n.bounds.find(row, n.Keys)
		if child < 0 {
			break
		}
		n = n.Children[child]
	}
	return n
}

// LeafAt returns the leaf that stores the row with a key, or nil.
func (h *Hierarchy) LeafAt(key []byte) *HierarchyNode {
	const databaseBytes = SpanPrefixBytes / 2
	return h.bySpan[decodeID(key[databaseBytes:])]
}

// Select appends, in order, the numbers of the leaves that may hold rows which meet the
// restrictions. There is one restriction for each slot.
func (h *Hierarchy) Select(leaves []int, restrictions []Restriction) []int {
	return h.Root.selectLeaves(leaves, restrictions)
}

func (n *HierarchyNode) selectLeaves(leaves []int, restrictions []Restriction) []int {
	if n.Leaf >= 0 {
		return append(leaves, n.Leaf)
	}
	var few [8]int
	for _, child := range n.bounds.selectPartitions(few[:0], restrictions, n.Keys) {
		leaves = n.Children[child].selectLeaves(leaves, restrictions)
	}
	return leaves
}

// OwnSlots translates slots of the root into the table's own. That of a dropped column is -1.
func (n *HierarchyNode) OwnSlots(slots []int) []int {
	if n == nil || n.SameSlots {
		return slots
	}
	return mapSlots(slots, n.Slots)
}

// FromRoot returns a row of the root as the table has it. With SameSlots, that is the row itself.
func (n *HierarchyNode) FromRoot(row []types.Value) []types.Value {
	if n == nil || n.SameSlots {
		return row
	}
	own := make([]types.Value, len(n.Table.Columns))
	for slot, to := range n.Slots {
		if to >= 0 {
			own[to] = row[slot]
		}
	}
	return own
}

// ToRoot copies a row that came from FromRoot back.
func (n *HierarchyNode) ToRoot(own, row []types.Value) {
	if n == nil || n.SameSlots {
		return
	}
	for slot, from := range n.Slots {
		if from >= 0 {
			row[slot] = own[from]
		}
	}
}

// IndexUnder returns the table's part of one of the root's indexes, or nil if it has none.
func (n *HierarchyNode) IndexUnder(root *Index) *Index {
	if n.Parent == nil {
		return root
	}
	above := n.Parent.IndexUnder(root)
	if above == nil {
		return nil
	}
	return n.Table.IndexUnder(above.ID)
}
