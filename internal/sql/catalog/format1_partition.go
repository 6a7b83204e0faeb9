package catalog

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// In format 1 a partitioned table listed its partitions in its descriptor, and these had no rows for
// their bounds. What they inherited was known by its name alone. Past revisions keep that form, so it
// is translated when it is read. It is replaced for good when the parent is first saved.

// linkFormat1 gives a partition from format 1 the IDs of what it inherits. It leaves other tables as they are.
func (c *Catalog) linkFormat1(t *Table) error {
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
		if source.Identity != NoIdentity && column.Default != nil && slices.Equal(column.Default.Uses, source.Default.Uses) {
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
func (c *Catalog) format1Partitions(t *Table) ([]*Table, error) {
	var partitions []*Table
	for _, listed := range t.Partitioning.Format1Partitions {
		partition, err := c.TableByID(listed.ID)
		if err != nil {
			return nil, err
		}
		// The running statement may have dropped or detached it, and have yet to save the parent.
		if partition != nil && partition.Partition != nil && partition.Partition.Parent == t.ID {
			partitions = append(partitions, partition)
		}
	}
	firstRow := func(t *Table) []byte { return []byte(slices.Min(t.Partition.rowNames())) }
	slices.SortFunc(partitions, func(a, b *Table) int { return bytes.Compare(firstRow(a), firstRow(b)) })
	return partitions, nil
}

// upgradePartitions stores the partitions of a table from format 1 in today's form. It must come before
// the table itself is stored, since its old names are what pairs their columns with its own.
func (e *Editor) upgradePartitions(ctx context.Context, t *Table) error {
	if t.Partitioning == nil || t.Partitioning.Format1Partitions == nil {
		return nil
	}
	for _, listed := range t.Partitioning.Format1Partitions {
		if err := e.Lock(ctx, listed.ID, lockmgr.ShareUpdateExclusive, lockmgr.Wait); err != nil {
			return err
		}
	}
	partitions, err := e.format1Partitions(t)
	if err != nil {
		return err
	}
	for _, partition := range partitions {
		all, _, err := e.rowsOf(partition)
		if err != nil {
			return err
		}
		if err := e.replace(e.Database.ID, nil, all); err != nil {
			return err
		}
	}
	t.Partitioning.Format1Partitions = nil
	return nil
}
