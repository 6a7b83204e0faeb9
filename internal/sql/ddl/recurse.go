package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// A change to a table reaches the tables below it in one of three ways:
//
//   - What it adds, they inherit: see inherit.go.
//   - What it drops goes in them too, since each copy depends on its source.
//   - What it alters is altered in each copy, by the same change: see changeCopies.

// changeHierarchy makes one change to a table and, unless only is set, to the tables below it.
func changeHierarchy(cmd *command, t *catalog.Table, c *syntax.Change, only bool) {
	checkPartitionKeys(cmd, t, c)
	if t.Partition != nil {
		checkNotInherited(t, c)
	}
	if only {
		checkOnly(cmd, t, c)
	}
	releaseCopies(cmd, t, c, only)
	a := cmd.alter(t.ID)
	a.noteLocal(c)
	a.apply(t.ID, c)
	if only {
		withhold(cmd, t)
		return
	}
	passDown(cmd, t)
	changeCopies(cmd, t, c)
}

// noteLocal records that a table asks for itself for a NOT NULL that it has inherited.
func (a *alteration) noteLocal(c *syntax.Change) {
	column := c.Name
	if c.Kind == syntax.AddConstraint && c.Constraint.Kind == syntax.NotNull {
		column = c.Constraint.Columns[0].Name
	} else if c.Kind != syntax.SetNotNull {
		return
	}
	inheritance := &a.t.Columns[slotOf(a.t, column)].NotNullInheritance
	inheritance.Local = inheritance.Inherited()
}

// checkPartitionKeys refuses to drop or retype a column that decides where rows are, at any level.
func checkPartitionKeys(cmd *command, t *catalog.Table, c *syntax.Change) {
	verb, reshapes := map[syntax.ChangeKind]string{syntax.DropColumn: "drop", syntax.SetColumnType: "alter"}[c.Kind]
	if !reshapes {
		return
	}
	for _, t := range append([]*catalog.Table{t}, lockDescendants(cmd, t, lockmgr.AccessExclusive, lockmgr.Wait)...) {
		if t.Partitioning != nil && slices.Contains(t.Partitioning.Keys, t.Slot(c.Name)) {
			sqlerr.Refuse(sqlerr.InvalidTableDefinition, `cannot %s column "%s" because it is part of the partition key of relation "%s"`,
				verb, c.Name, t.Name)
		}
	}
}

// droppedConstraint returns the constraint that a change takes away, if any.
func droppedConstraint(t *catalog.Table, c *syntax.Change) (catalog.Constraint, bool) {
	switch {
	case c.Kind == syntax.DropConstraint:
		return t.Constraint(c.Name)
	case c.Kind == syntax.DropNotNull:
		return t.Constraint(t.Columns[slotOf(t, c.Name)].NotNullName)
	}
	return catalog.Constraint{}, false
}

func changesIdentity(c *syntax.Change) bool {
	return c.Kind == syntax.AddIdentity || c.Kind == syntax.SetIdentity || c.Kind == syntax.DropIdentity
}

func dropsExpression(c *syntax.Change) bool { return c.Kind == syntax.SetExpression && c.Expr == nil }

// checkNotInherited refuses a change that would make a partition differ from its parent.
func checkNotInherited(t *catalog.Table, c *syntax.Change) {
	refuse := func(format string, args ...any) { sqlerr.Refuse(sqlerr.InvalidTableDefinition, format, args...) }
	if k, drops := droppedConstraint(t, c); drops && k.Inherited() {
		refuse(`cannot drop inherited constraint "%s" of relation "%s"`, k.Name, t.Name)
	}
	slot := t.Slot(c.Name)
	inherited := slot >= 0 && t.Columns[slot].InheritedFrom != nil
	switch {
	case c.Kind == syntax.AddColumn:
		sqlerr.Refuse(sqlerr.WrongObjectType, "cannot add column to a partition")
	case c.Kind == syntax.DropColumn && inherited:
		refuse(`cannot drop inherited column "%s"`, c.Name)
	case c.Kind == syntax.SetColumnType && inherited:
		refuse(`cannot alter inherited column "%s"`, c.Name)
	case dropsExpression(c) && inherited:
		refuse("cannot drop generation expression from inherited column")
	case changesIdentity(c):
		refuse("cannot change the identity of a column of a partition")
	case c.Kind == syntax.AlterConstraint && constraintOf(t, c.Name).Inherited():
		sqlerr.Refuse(sqlerr.ObjectNotInPrerequisiteState, `cannot alter inherited constraint "%s" on relation "%s"`, c.Name, t.Name)
	}
}

// checkOnly refuses ONLY for a change that the partitions of a table must share.
func checkOnly(cmd *command, t *catalog.Table, c *syntax.Change) {
	refuse := func(format string, args ...any) { sqlerr.Refuse(sqlerr.InvalidTableDefinition, format, args...) }
	switch {
	case t.Partitioning == nil:
	case changesIdentity(c):
		refuse("cannot change the identity of a column of only the partitioned table")
	case c.Kind == syntax.AlterConstraint:
		refuse("constraint must be altered in child tables too")
	case len(must(cmd.PartitionsOf(t))) == 0:
	case c.Kind == syntax.DropColumn && t.Slot(c.Name) >= 0:
		refuse("cannot drop column from only the partitioned table when partitions exist")
	case c.Kind == syntax.SetColumnType && t.Slot(c.Name) >= 0:
		refuse(`type of inherited column "%s" must be changed in child tables too`, c.Name)
	case dropsExpression(c):
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "ALTER TABLE / DROP EXPRESSION must be applied to child tables too")
	case c.Kind == syntax.ValidateConstraint:
		if k := constraintOf(t, c.Name); k.Check != nil && k.Check.NotValid {
			refuse("constraint must be validated on child tables too")
		} else if k.ForeignKey != nil { // whose rows are all in the partitions
			changeCopies(cmd, t, c)
		}
	}
}

// releaseCopies prepares the tables below t for a change that takes something away which they do not
// lose by depending on it: an identity, NOT NULL, or under ONLY a CHECK, which they then keep.
func releaseCopies(cmd *command, t *catalog.Table, c *syntax.Change, only bool) {
	if c.Kind == syntax.DropIdentity && t.Columns[slotOf(t, c.Name)].Identity != catalog.NoIdentity {
		for _, descendant := range lockDescendants(cmd, t, lockmgr.AccessExclusive, lockmgr.Wait) {
			update(cmd, descendant.ID, func(t *catalog.Table) {
				column := t.Columns[t.Slot(c.Name)]
				column.Identity, column.Default = catalog.NoIdentity, nil
			})
		}
	}
	source, drops := droppedConstraint(t, c)
	if drops && (source.Kind == syntax.NotNull || source.Kind == syntax.Check && only) {
		releaseConstraint(cmd, t, source.ID, only)
	}
}

func releaseConstraint(cmd *command, t *catalog.Table, source catalog.ID, keep bool) {
	eachPartition(cmd, t, func(a *alteration) {
		k, found := a.t.ConstraintUnder(source)
		if !found {
			return
		}
		stays := keep || k.Local
		k.Release(source)
		if !stays && !k.Inherited() {
			releaseConstraint(cmd, a.t, k.ID, false)
			a.dropNotNull(k.Columns[0])
		}
		a.finish()
	})
}

// changeCopies repeats, in the tables below t, a change that has altered something of which they have copies.
func changeCopies(cmd *command, t *catalog.Table, c *syntax.Change) {
	switch c.Kind {
	case syntax.SetColumnType, syntax.SetExpression, syntax.SetColumnDefault:
		unqualifyColumns(c.Expr)
	case syntax.ValidateConstraint, syntax.AlterConstraint, syntax.SetTrigger:
	default:
		return
	}
	eachPartition(cmd, t, func(a *alteration) {
		if own := changeOfCopy(t, c, a.t); own != nil {
			a.apply(a.t.ID, own)
			changeCopies(cmd, a.old, own)
		}
	})
}

// changeOfCopy returns a change to parent as it reads for a partition, or nil if that has no copy of what it names.
func changeOfCopy(parent *catalog.Table, c *syntax.Change, t *catalog.Table) *syntax.Change {
	own := *c
	switch {
	case c.Kind == syntax.ValidateConstraint || c.Kind == syntax.AlterConstraint:
		k, found := t.ConstraintUnder(constraintOf(parent, c.Name).ID)
		if !found {
			return nil
		}
		own.Name = k.Name
	case c.Kind == syntax.SetTrigger && c.Name != "":
		g := triggerUnder(t, triggerOf(parent, c.Name).ID)
		if g == nil {
			return nil
		}
		own.Name = g.Name
	}
	return &own
}

func triggerUnder(t *catalog.Table, parent catalog.ID) *catalog.Trigger {
	return find(t.Triggers, func(g *catalog.Trigger) bool { return g.Parent == parent })
}

// unqualifyColumns drops the table's name from the columns in an expression, which may be nil, so that it
// can be bound to a partition too.
func unqualifyColumns(e syntax.Expr) {
	if e == nil {
		return
	}
	syntax.Walk(e, func(n syntax.Node) bool {
		if ref, ok := n.(*syntax.ColumnRef); ok && !ref.Star {
			ref.Names = ref.Names[len(ref.Names)-1:]
		}
		return true
	})
}

// updateWithCopies saves a change to a part of a locked table, and then to the copies of that part
// below it. copyIn returns the ID of a partition's copy, or zero.
func updateWithCopies(cmd *command, table, id catalog.ID, copyIn func(t *catalog.Table, source catalog.ID) catalog.ID,
	change func(t *catalog.Table, id catalog.ID),
) {
	update(cmd, table, func(t *catalog.Table) { change(t, id) })
	for _, partition := range lockPartitions(cmd, must(cmd.TableByID(table)), lockmgr.AccessExclusive, lockmgr.Wait) {
		if own := copyIn(partition, id); own != 0 {
			updateWithCopies(cmd, partition.ID, own, copyIn, change)
		}
	}
}
