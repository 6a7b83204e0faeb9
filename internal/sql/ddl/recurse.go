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
	} else if needsOwnerOfPartitions(t, c) {
		checkOwnsPartitions(cmd, t)
	}
	checkNoInherit(t, c)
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

// needsOwnerOfPartitions reports whether a change alters the columns or the checks of partitions.
// Those may have other owners, with whose rights the change's expressions would run.
func needsOwnerOfPartitions(t *catalog.Table, c *syntax.Change) bool {
	switch c.Kind {
	case syntax.AddColumn, syntax.DropColumn, syntax.SetColumnType, syntax.SetColumnDefault, syntax.SetExpression,
		syntax.SetNotNull, syntax.DropNotNull, syntax.AddIdentity, syntax.SetIdentity, syntax.DropIdentity:
		return true
	case syntax.AddConstraint:
		return c.Constraint.Kind == syntax.Check || c.Constraint.Kind == syntax.NotNull
	}
	k, drops := droppedConstraint(t, c)
	return drops && (k.Kind == syntax.Check || k.Kind == syntax.NotNull)
}

func checkOwnsPartitions(cmd *command, t *catalog.Table) {
	for _, partition := range lockDescendants(cmd, t, lockmgr.AccessExclusive, lockmgr.Wait) {
		check(cmd.Access.CheckOwner(partition))
	}
}

// checkNoInherit refuses a change that needs a column's NOT NULL to be inherited, or that would keep
// one from partitions.
func checkNoInherit(t *catalog.Table, c *syntax.Change) {
	withheld := func(name string) bool {
		return t.Slot(name) >= 0 && t.Columns[t.Slot(name)].NotNullInheritance.NoInherit
	}
	switch {
	case c.Kind == syntax.SetNotNull && withheld(c.Name):
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot change NO INHERIT status of NOT NULL constraint "%s" on relation "%s"`,
			t.Columns[t.Slot(c.Name)].NotNullName, t.Name)
	case c.Kind == syntax.AddConstraint && c.Constraint.Kind == syntax.PrimaryKey:
		for _, column := range c.Constraint.Columns {
			if withheld(column.Name) {
				sqlerr.Refuse(sqlerr.ObjectNotInPrerequisiteState, `cannot create primary key on column "%s"`, column.Name)
			}
		}
	case c.Inherit != nil && !*c.Inherit && t.Partitioning != nil:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `not-null constraint "%s" on partitioned table "%s" cannot be NO INHERIT`, c.Name, t.Name)
	}
}

// noteLocal records that a table now declares a NOT NULL that it had only inherited. The constraint
// then stays if the parent drops its own.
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
	switch c.Kind {
	case syntax.DropConstraint:
		return t.Constraint(c.Name)
	case syntax.DropNotNull:
		return t.Constraint(t.Columns[slotOf(t, c.Name)].NotNullName)
	}
	return catalog.Constraint{}, false
}

// identityVerbs has the changes to an identity, which all partitions share, as errors word them.
var identityVerbs = map[syntax.ChangeKind]string{
	syntax.AddIdentity:  "add identity to a column of",
	syntax.SetIdentity:  "change identity column of",
	syntax.DropIdentity: "drop identity from a column of",
}

func dropsExpression(c *syntax.Change) bool { return c.Kind == syntax.SetExpression && c.Expr == nil }

// checkNotInherited refuses a change that would make a partition differ from its parent.
func checkNotInherited(t *catalog.Table, c *syntax.Change) {
	refuse := func(format string, args ...any) { sqlerr.Refuse(sqlerr.InvalidTableDefinition, format, args...) }
	if k, drops := droppedConstraint(t, c); drops && k.Inherited() {
		if c.Kind == syntax.DropNotNull {
			refuse(`column "%s" is marked NOT NULL in parent table`, c.Name)
		}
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
	case identityVerbs[c.Kind] != "":
		refuse("cannot %s a partition", identityVerbs[c.Kind])
	case c.Kind == syntax.AlterConstraint && constraintOf(t, c.Name).Inherited():
		sqlerr.Refuse(sqlerr.ObjectNotInPrerequisiteState, `cannot alter constraint "%s" on relation "%s"`, c.Name, t.Name)
	}
}

// checkOnly refuses ONLY for a change that the partitions of a table must share.
func checkOnly(cmd *command, t *catalog.Table, c *syntax.Change) {
	refuse := func(format string, args ...any) { sqlerr.Refuse(sqlerr.InvalidTableDefinition, format, args...) }
	switch {
	case t.Partitioning == nil:
	case identityVerbs[c.Kind] != "":
		refuse("cannot %s only the partitioned table", identityVerbs[c.Kind])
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

// releaseCopies handles the drops that do not reach the tables below t through their dependencies. It
// drops their copies of an identity or a NOT NULL. Under ONLY, it makes their copies of a NOT NULL or
// a CHECK their own.
func releaseCopies(cmd *command, t *catalog.Table, c *syntax.Change, only bool) {
	if c.Kind == syntax.DropIdentity && t.Columns[slotOf(t, c.Name)].Identity != catalog.NoIdentity {
		for _, descendant := range lockDescendants(cmd, t, lockmgr.AccessExclusive, lockmgr.Wait) {
			update(cmd, descendant.ID, func(t *catalog.Table) {
				column := t.Columns[t.Slot(c.Name)]
				column.Identity = catalog.NoIdentity
				column.Default = nil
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
	case syntax.SetColumnType, syntax.SetExpression, syntax.SetColumnDefault, syntax.ValidateConstraint, syntax.AlterConstraint:
	case syntax.SetTrigger:
		sources := t.Triggers
		if c.Name != "" {
			sources = []*catalog.Trigger{triggerOf(t, c.Name)}
		}
		enableTriggerCopies(cmd, t, sources, c)
		return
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
	if c.Kind != syntax.ValidateConstraint && c.Kind != syntax.AlterConstraint {
		return c // A column has the same name in all tables.
	}
	k, found := t.ConstraintUnder(constraintOf(parent, c.Name).ID)
	if !found {
		return nil
	}
	own := *c
	own.Name = k.Name
	return &own
}

// enableTriggerCopies is ENABLE or DISABLE TRIGGER for the copies of some of a table's triggers. It leaves
// the partitions' own triggers alone.
func enableTriggerCopies(cmd *command, t *catalog.Table, sources []*catalog.Trigger, c *syntax.Change) {
	eachPartition(cmd, t, func(a *alteration) {
		var copies []*catalog.Trigger
		for _, source := range sources {
			if g := triggerUnder(a.t, source.ID); g != nil {
				g.Disabled = !c.On
				g.Replication = c.Replication
				copies = append(copies, g)
			}
		}
		if c.All && len(t.ForeignKeys) > 0 {
			a.t.KeysDisabled = !c.On
		}
		a.finish()
		enableTriggerCopies(cmd, a.t, copies, c)
	})
}

func triggerUnder(t *catalog.Table, parent catalog.ID) *catalog.Trigger {
	return find(t.Triggers, func(g *catalog.Trigger) bool { return g.Parent == parent })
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
