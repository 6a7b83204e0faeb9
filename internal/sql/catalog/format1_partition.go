package catalog

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// In format 1 a partitioned table listed its partitions in its descriptor, and these had no rows for
// their bounds. What they inherited was known by its name alone. Past revisions keep that form, so it
// is translated when it is read. The upgrade replaces it for good.

// linkFormat1 gives a partition from format 1 the IDs of what it inherits. It leaves other tables as they are.
func (c *Snapshot) linkFormat1(t *Table) error {
	if t.Partition == nil || t.Columns[t.Partition.Keys[0]].InheritedFrom != nil {
		return nil
	}
	stored, err := c.store.descriptor(t.Partition.Parent)
	parent, ok := stored.(*Table)
	if !ok {
		return cmp.Or(err, missing("partitioned table", t.Partition.Parent))
	}
	if t.Partition.Default {
		t.Partition.Bounds = nil // which were those of all its siblings
	}
	for _, slot := range parent.LiveSlots() {
		source := parent.Columns[slot]
		column := t.Columns[t.Slot(source.Name)]
		column.InheritedFrom = []Origin{{parent.ID, slot + 1}}
		if source.NotNull && column.NotNull {
			column.NotNullInheritance.InheritedFrom = []ID{source.NotNullID}
		}
		if source.Identity != NoIdentity && column.Default != nil && slices.ContainsFunc(column.Default.Uses, func(u Use) bool { return u.ID == source.IdentitySequence() }) {
			column.Identity = source.Identity
		}
	}
	for _, source := range parent.Constraints() {
		k, found := t.Constraint(source.Name)
		if found && k.Kind == source.Kind && (k.Kind == syntax.Check || k.Kind == syntax.ForeignKey) {
			k.InheritedFrom = []ID{source.ID}
		}
	}
	return nil
}

// format1Partitions is PartitionsOf for a table that still lists them.
func (c *Snapshot) format1Partitions(t *Table) ([]*Table, error) {
	var partitions []*Table
	for _, listed := range t.Partitioning.Format1Partitions {
		partition, err := c.TableByID(listed.ID)
		if partition == nil {
			return nil, cmp.Or(err, missing("partition", listed.ID))
		}
		partitions = append(partitions, partition)
	}
	firstRow := func(t *Table) []byte { return []byte(slices.Min(t.Partition.rowNames())) }
	slices.SortFunc(partitions, func(a, b *Table) int { return bytes.Compare(firstRow(a), firstRow(b)) })
	return partitions, nil
}

// upgradePartitions is a step of the upgrade.
func upgradePartitions(c *Snapshot, d Descriptor) error {
	t, ok := d.(*Table)
	if !ok {
		return nil
	}
	if t.Partitioning != nil {
		t.Partitioning.Format1Partitions = nil
	}
	return c.linkFormat1(t)
}
