package ddl

import (
	"maps"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// An alteration is a change to a relation's descriptor, and the work on its
// rows that must follow. CREATE TABLE is an alteration of an empty table.
type alteration struct {
	*runner
	t   *catalog.Table // the draft
	old *catalog.Table // as its rows are stored

	rewrite bool               // all rows move to new spans
	fill    map[int]table.Eval // in a rewrite, the slots to compute from the old row
	recheck bool               // rows must be tested against NOT NULL and CHECK
	build   []*catalog.Index
	verify  []*catalog.ForeignKey
}

// alter starts to change a relation that is locked and has been saved.
func (r *runner) alter(id catalog.ID) *alteration {
	return &alteration{
		runner: r, t: must(catalog.Draft[*catalog.Table](r.Editor, id)), old: must(r.TableByID(id)),
		fill: make(map[int]table.Eval),
	}
}

// create saves a new relation, and starts to change it.
func (r *runner) create(t *catalog.Table) *alteration {
	r.save(t)
	return r.alter(t.ID)
}

// finish saves the draft, and makes the stored rows agree with it.
func (a *alteration) finish() {
	t := a.t
	a.arrangeIndexes()
	if t.Partitioning != nil {
		checkUniqueKeys(t)
	}
	if t.Partitioning != nil || t.Kind == catalog.Composite { // which have no rows of their own
		a.rewrite, a.recheck, a.build, a.verify = false, false, nil, nil
	}
	if a.rewrite {
		a.newSpans(t)
	}
	a.save(t)
	a.linkParents(t.ID, changedKeys(a.old, t))
	if !a.rewrite && !a.recheck && a.build == nil && a.verify == nil || !t.Stored() {
		return
	}
	defer a.maintainAsOwner(t)()
	builder := must(a.tables.Builder(t))
	if a.rewrite {
		a.copyRows(builder)
	} else {
		if a.recheck {
			check(a.tables.EachRow(a.ctx, t, func(_ []byte, row []types.Value) error { return builder.Verify(a.ctx, row) }))
		}
		for _, x := range a.build {
			check(builder.BuildIndex(a.ctx, x))
		}
	}
	for _, fk := range a.verify {
		check(builder.VerifyForeignKey(a.ctx, fk))
	}
}

// arrangeIndexes settles what the rows are stored by, and what entries hold.
func (a *alteration) arrangeIndexes() {
	t := a.t
	var rowKey []int
	if primary := t.PrimaryKey(); primary != nil && !primary.Deferrable {
		rowKey = primary.KeySlots()
		a.rewrite = a.rewrite || !primary.Clustered
		primary.Clustered = true
	} else if a.old.ClusteredIndex() != nil {
		a.rewrite = true
	}
	for _, x := range t.Indexes {
		x.Covered = nil
		if !x.Clustered && x.Storage != 0 {
			slots := slices.Concat(x.KeySlots(), x.Include, rowKey)
			slices.Sort(slots)
			x.Covered = slices.DeleteFunc(slices.Compact(slots), func(slot int) bool { return slot < 0 })
		}
	}
}

// newSpans gives a table and its indexes empty spans, and discards the old.
func (a *alteration) newSpans(t *catalog.Table) {
	a.refuseDeferred(t, "ALTER TABLE")
	a.tables.DropRows(a.old)
	t.Storage = a.newIDs(1 + len(t.Indexes))
	for i, x := range t.Indexes {
		if x.Clustered {
			x.Storage = t.Storage
		} else if x.Storage != 0 {
			x.Storage = t.Storage + 1 + catalog.ID(i)
		}
	}
	for _, c := range t.Columns {
		c.Missing = nil
	}
}

// refuseDeferred refuses to move or drop rows that have yet to be checked.
func (r *runner) refuseDeferred(t *catalog.Table, command string) {
	if r.tables.HasDeferred(t.ID) {
		sqlerr.Refuse(sqlerr.ObjectInUse, `cannot %s "%s" because it has pending trigger events`, command, t.Name)
	}
}

func (a *alteration) copyRows(builder table.Builder) {
	row := make([]types.Value, len(a.t.Columns))
	slots := slices.Sorted(maps.Keys(a.fill))
	check(a.tables.EachRow(a.ctx, a.old, func(_ []byte, old []types.Value) (err error) {
		clear(row[copy(row, old):])
		for slot, c := range a.t.Columns {
			if c.Dropped {
				row[slot] = types.Null
			}
		}
		for _, slot := range slots {
			if row[slot], err = a.fill[slot](a.ctx, old); err != nil {
				return err
			}
		}
		return builder.Add(a.ctx, row)
	}))
}

// empty saves the draft with no rows.
func (a *alteration) empty() {
	a.newSpans(a.t)
	a.save(a.t)
}

// changedKeys returns the foreign keys that only one of the two tables has.
func changedKeys(old, t *catalog.Table) []*catalog.ForeignKey {
	all := slices.Concat(old.ForeignKeys, t.ForeignKeys)
	count := make(map[catalog.ID]int)
	for _, fk := range all {
		count[fk.ID]++
	}
	return slices.DeleteFunc(all, func(fk *catalog.ForeignKey) bool { return count[fk.ID] > 1 })
}

// linkParents tells the parents of foreign keys that have come or gone. Their
// descriptors are saved even if they list the child already, so that writers
// learn of the change.
func (r *runner) linkParents(child catalog.ID, keys []*catalog.ForeignKey) {
	for _, key := range keys {
		parent := lock[*catalog.Table](r, key.Parent, txn.ShareRowExclusive)
		if parent == nil {
			continue
		}
		parent.ReferencedBy = slices.DeleteFunc(parent.ReferencedBy, func(id catalog.ID) bool { return id == child })
		t := must(r.TableByID(child))
		if t != nil && slices.ContainsFunc(t.ForeignKeys, func(fk *catalog.ForeignKey) bool { return fk.Parent == parent.ID }) {
			parent.ReferencedBy = append(parent.ReferencedBy, child)
		}
		r.save(parent)
	}
}
