package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func (a *alteration) addForeignKey(def *syntax.Constraint) {
	const noColumn = `column "%s" referenced in foreign key constraint does not exist`
	parent := a.resolve(lockmgr.ShareRowExclusive).withAnyPrivilege("REFERENCES").relation(def.Parent, catalog.Ordinary)
	if parent.ID == a.t.ID {
		parent = a.t
	}
	if parent.Partitioning != nil {
		check(sqlerr.Unsupported("a foreign key to a partitioned table"))
	}
	if parent.Temporary != a.t.Temporary {
		persistence := "permanent"
		if a.t.Temporary {
			persistence = "temporary"
		}
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "constraints on %[1]s tables may reference only %[1]s tables", persistence)
	}
	if parent.Unlogged && !a.t.Unlogged {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "constraints on permanent tables may reference only permanent tables")
	}
	fk := &catalog.ForeignKey{
		ID: a.newID(), Parent: parent.ID, MatchFull: def.MatchFull, OnDelete: def.OnDelete, OnUpdate: def.OnUpdate,
		Columns: slotsOf(a.t, def.Columns, noColumn), ParentColumns: slotsOf(parent, def.ParentColumns, noColumn),
		SetColumns: slotsOf(a.t, def.SetColumns, noColumn), Deferral: deferral(def), NotValid: def.NotValid,
	}
	fk.Name = a.constraintName(def.Name, fk.Columns, "fkey")
	x := referredIndex(parent, fk.ParentColumns)
	fk.ParentIndex = x.ID
	if fk.ParentColumns == nil {
		fk.ParentColumns = x.KeySlots()
	}
	if !a.Access.AllowsColumns(a.Access.User, parent, "REFERENCES", fk.ParentColumns) {
		check(catalog.Denied(parent))
	}
	checkActionsOnGenerated(a.t, fk)
	if len(fk.Columns) != len(fk.ParentColumns) {
		sqlerr.Refuse(sqlerr.InvalidForeignKey, "number of referencing and referenced columns for foreign key disagree")
	}
	for _, slot := range fk.SetColumns {
		if !slices.Contains(fk.Columns, slot) {
			sqlerr.Refuse(sqlerr.InvalidColumnReference,
				`column "%s" referenced in ON DELETE SET action must be part of foreign key`, a.t.Columns[slot].Name)
		}
	}
	checkKeyTypes(fk, a.t, parent)
	a.t.ForeignKeys = append(a.t.ForeignKeys, fk)
	if !fk.NotValid {
		a.work.foreignKeys = append(a.work.foreignKeys, fk.ID)
	}
}

// referredIndex returns the unique index on the slots, or the primary key if
// those are nil.
func referredIndex(parent *catalog.Table, slots []int) *catalog.Index {
	matches := func(x *catalog.Index) bool {
		if slots == nil {
			return x.Primary
		}
		return x.Unique && x.Readable() && x.Where == nil &&
			slices.Equal(slices.Sorted(slices.Values(slots)), slices.Sorted(slices.Values(x.KeySlots())))
	}
	x := parent.FindIndex(func(x *catalog.Index) bool { return matches(x) && !x.Deferrable })
	switch {
	case x != nil:
	case parent.FindIndex(matches) != nil && slots == nil:
		sqlerr.Refuse(sqlerr.ObjectNotInPrerequisiteState, `cannot use a deferrable primary key for referenced table "%s"`, parent.Name)
	case parent.FindIndex(matches) != nil:
		sqlerr.Refuse(sqlerr.ObjectNotInPrerequisiteState, `cannot use a deferrable unique constraint for referenced table "%s"`, parent.Name)
	case slots == nil:
		sqlerr.Refuse(sqlerr.UndefinedObject, `there is no primary key for referenced table "%s"`, parent.Name)
	default:
		sqlerr.Refuse(sqlerr.InvalidForeignKey, `there is no unique constraint matching given keys for referenced table "%s"`, parent.Name)
	}
	return x
}

func checkKeyTypes(fk *catalog.ForeignKey, child, parent *catalog.Table) {
	for i, slot := range fk.Columns {
		from, to := child.Columns[slot], parent.Columns[fk.ParentColumns[i]]
		if _, convertible := builtin.FindCast(from.Type.Base(), to.Type.Base(), builtin.Implicit); convertible || table.SameKeys(from.Type, to.Type) {
			continue
		}
		if category := from.Type.Base().Category; category == to.Type.Base().Category && (category == types.CategoryDateTime || to.Type.Base().Is(types.Float4)) {
			check(sqlerr.Unsupported("a foreign key from %s to the narrower %s", from.Type, to.Type))
		}
		check(sqlerr.New(sqlerr.DatatypeMismatch, `foreign key constraint "%s" cannot be implemented`, fk.Name).WithDetail(
			`Key columns "%s" of the referencing table and "%s" of the referenced table are of incompatible types: %s and %s.`,
			from.Name, to.Name, from.Type, to.Type))
	}
}

// retypeForeignKeys checks again the foreign keys from and to a column.
func (a *alteration) retypeForeignKeys(slot int) {
	ids := append([]catalog.ID{a.t.ID}, a.t.ReferencedBy...)
	for _, id := range a.t.ReferencedBy {
		child := lock[*catalog.Table](a.command, id, lockmgr.ShareRowExclusive)
		for _, partition := range lockDescendants(a.command, child, lockmgr.ShareRowExclusive, lockmgr.Wait) {
			ids = append(ids, partition.ID)
		}
	}
	for _, id := range ids {
		child := lock[*catalog.Table](a.command, id, lockmgr.ShareRowExclusive)
		for _, fk := range child.ForeignKeys {
			if id == a.t.ID && slices.Contains(fk.Columns, slot) || fk.Parent == a.t.ID && slices.Contains(fk.ParentColumns, slot) {
				checkKeyTypes(fk, child, lock[*catalog.Table](a.command, fk.Parent, lockmgr.ShareRowExclusive))
				if a.work.rewrite && !fk.NotValid {
					work := a.rows.of(child)
					work.foreignKeys = append(work.foreignKeys, fk.ID)
				}
			}
		}
	}
}

// changedKeys returns the foreign keys that only one of the two tables has, or has as its own.
func changedKeys(old, t *catalog.Table) []*catalog.ForeignKey {
	type state struct {
		id        catalog.ID
		inherited bool
	}
	all := slices.Concat(old.ForeignKeys, t.ForeignKeys)
	count := make(map[state]int)
	for _, fk := range all {
		count[state{fk.ID, fk.Inherited()}]++
	}
	return slices.DeleteFunc(all, func(fk *catalog.ForeignKey) bool { return count[state{fk.ID, fk.Inherited()}] > 1 })
}

// linkParents tells the parents of foreign keys that have come or gone. Their
// descriptors are saved even if they list the child already, so that writers
// learn of the change.
func linkParents(cmd *command, child catalog.ID, keys []*catalog.ForeignKey) {
	for _, key := range keys {
		// The keys that partitions inherit are not listed, except by format 1.
		current := must(cmd.TableByID(key.Parent))
		if key.Inherited() && (current == nil || !slices.Contains(current.ReferencedBy, child)) {
			continue
		}
		parent := lock[*catalog.Table](cmd, key.Parent, lockmgr.ShareRowExclusive)
		if parent == nil {
			continue
		}
		parent.ReferencedBy = slices.DeleteFunc(parent.ReferencedBy, func(id catalog.ID) bool { return id == child })
		t := must(cmd.TableByID(child))
		if t != nil && slices.ContainsFunc(t.ForeignKeys, func(fk *catalog.ForeignKey) bool { return fk.Parent == parent.ID && !fk.Inherited() }) {
			parent.ReferencedBy = append(parent.ReferencedBy, child)
		}
		cmd.save(parent)
	}
}
