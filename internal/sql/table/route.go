package table

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// routing ties the Target of a partitioned table, the root, to those of the partitions that its
// statement has reached. A table without partitions is its own root and its only leaf.
type routing struct {
	partitions map[catalog.ID]*Target
	// slots gives a partition's slot for each slot of the root, or -1. It is nil in the root.
	slots []int
}

// leafFor returns the target of the table that is to store a row.
func (t *Target) leafFor(ctx context.Context, row []types.Value) (*Target, error) {
	for t.writer.table.Partitioning != nil {
		m, err := t.writer.memberFor(t.fromRoot(row))
		if err != nil {
			return nil, t.writer.session.inOrder(ctx, err)
		}
		t, err = t.partition(ctx, m)
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}

// leafAt returns the target of the table that stores the row at key.
func (t *Target) leafAt(ctx context.Context, key []byte) (_ *Target, err error) {
	for err == nil && t.writer.table.Partitioning != nil {
		t, err = t.partition(ctx, memberAt(t.writer.table, key))
	}
	return t, err
}

// partition returns the target of one of t's partitions, which it opens on first use.
func (t *Target) partition(ctx context.Context, m *catalog.Member) (*Target, error) {
	if p := t.partitions[m.ID]; p != nil {
		return p, nil
	}
	change := t.change
	change.Assigned = mapSlots(change.Assigned, m.Slots)
	p := new(Target)
	if err := p.Open(ctx, t.writer.session, m.Table, change); err != nil {
		return nil, err
	}
	p.slots = m.Slots
	if t.slots != nil {
		p.slots = mapSlots(t.slots, m.Slots)
	}
	if t.partitions == nil {
		t.partitions = map[catalog.ID]*Target{}
	}
	t.partitions[m.ID] = p
	return p, nil
}

func mapSlots(slots, mapping []int) []int {
	mapped := slices.Clone(slots)
	for i, slot := range slots {
		if slot >= 0 {
			mapped[i] = mapping[slot]
		}
	}
	return mapped
}

// fromRoot returns a row of the root as t's table has it. For the root, that is the row itself.
func (t *Target) fromRoot(row []types.Value) []types.Value {
	if t.slots == nil {
		return row
	}
	own := t.writer.newRow()
	for slot, to := range t.slots {
		if to >= 0 {
			own[to] = row[slot]
		}
	}
	return own
}

// toRoot copies a row that came from fromRoot back.
func (t *Target) toRoot(own, row []types.Value) {
	for slot, from := range t.slots {
		if from >= 0 {
			row[slot] = own[from]
		}
	}
}

// move finishes an update whose new row, own, no longer belongs in its partition. As in PostgreSQL, it
// becomes a delete and an insert, with the row triggers of those, and only the transition tables
// show an update. The row that was inserted is left in row.
func (t *Target) move(ctx context.Context, from *Target, key []byte, old, own, row []types.Value) (done bool, err error) {
	if t.change.OnConflict {
		return false, sqlerr.New(sqlerr.FeatureNotSupported, "invalid ON UPDATE specification").
			WithDetail("The result tuple would appear in a different partition than the original tuple.")
	}
	from.toRoot(own, row)
	if from == t {
		return false, t.writer.partitionViolation(row)
	}
	done, err = from.delete(ctx, key, from.fromRoot(old))
	if !done || err != nil {
		return false, err
	}
	if !t.writer.inPlace(row) { // The root is a partition itself.
		return false, t.writer.partitionViolation(row)
	}
	done, err = t.routeAndInsert(ctx, row)
	if err != nil {
		return false, err
	}
	if !done { // A trigger has suppressed the insert, and the row is gone all the same.
		return false, t.capture(syntax.OnUpdate, old, nil)
	}
	if err := t.writer.session.Flush(ctx); err != nil {
		return false, err
	}
	return true, t.capture(syntax.OnUpdate, old, row)
}
