package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// An alteration edits the draft of a relation, and notes what that means for its rows. CREATE TABLE
// is an alteration of a table that has no columns yet.
type alteration struct {
	*command
	t    *catalog.Table // the draft
	old  *catalog.Table // as it was last saved
	work *rowWork
}

// alter starts to change a relation that is locked and has been saved.
func (cmd *command) alter(id catalog.ID) *alteration {
	a := &alteration{command: cmd, t: draft[*catalog.Table](cmd, id)}
	a.old = must(cmd.TableByID(id))
	a.work = cmd.rows.of(a.old)
	return a
}

// create saves a new relation, and starts to change it.
func (cmd *command) create(t *catalog.Table) *alteration {
	cmd.save(t)
	a := cmd.alter(t.ID)
	a.work.empty = true
	return a
}

// finish saves the draft. Its rows are made to agree with it in the statement's last phase.
func (a *alteration) finish() {
	t := a.t
	a.arrangeIndexes()
	if t.Partitioning != nil {
		a.checkPartitioned()
	}
	if a.work.rewrite && !a.work.moved && a.work.hasRows(t) {
		refuseInUse(a.command, t, "ALTER TABLE")
		a.moveToNewSpans()
	}
	a.save(t)
	linkParents(a.command, t.ID, changedKeys(a.old, t))
}

// arrangeIndexes decides by which key the rows are stored, and which columns each index entry holds.
func (a *alteration) arrangeIndexes() {
	t := a.t
	var rowKey []int
	if primary := t.PrimaryKey(); primary != nil && !primary.Deferrable {
		rowKey = primary.KeySlots()
		a.work.rewrite = a.work.rewrite || !primary.Clustered
		primary.Clustered = true
		primary.Storage = t.Storage
	} else if a.old.ClusteredIndex() != nil {
		a.work.rewrite = true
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

// moveToNewSpans gives the table and its indexes empty spans. The old ones can be read until the commit.
func (a *alteration) moveToNewSpans() {
	t := a.t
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
	a.work.moved = true
}

// discardRows saves the draft with no rows.
func (a *alteration) discardRows(statement string) {
	refuseInUse(a.command, a.t, statement)
	a.moveToNewSpans()
	a.work.empty = true
	a.save(a.t)
}

// refuseInUse refuses to change a table that the session is in the middle of using. A statement would go
// on with the old definition, and so leave its rows out of a new index, say. Rows that have yet to be
// checked must not be moved or dropped either. From here on, this statement is itself using the table.
func refuseInUse(cmd *command, t *catalog.Table, statement string) {
	refuseBeingRead(cmd, t, statement)
	refusePendingEvents(cmd, t, statement)
}

func refuseBeingRead(cmd *command, t *catalog.Table, statement string) {
	for _, used := range cmd.env.TablesInUse() {
		if isWithin(cmd, used, t) || isWithin(cmd, t, used) {
			sqlerr.Refuse(sqlerr.ObjectInUse, `cannot %s "%s" because it is being used by active queries in this session`, statement, t.Name)
		}
	}
	cmd.env.workOn(t)
}

func refusePendingEvents(cmd *command, t *catalog.Table, statement string) {
	if cmd.tables.Deferred.HasEventsOf(t.ID) {
		check(cmd.tables.Deferred.CheckKeysEarly(cmd.ctx, t.ID))
		cmd.edit()
	}
	if cmd.tables.Deferred.HasEventsOf(t.ID) {
		sqlerr.Refuse(sqlerr.ObjectInUse, `cannot %s "%s" because it has pending trigger events`, statement, t.Name)
	}
}

// isWithin reports whether t is another table, or a partition of it at any level.
func isWithin(cmd *command, t, other *catalog.Table) bool {
	for t != nil && t.ID != other.ID && t.Partition != nil {
		t = must(cmd.TableByID(t.Partition.Parent))
	}
	return t != nil && t.ID == other.ID
}
