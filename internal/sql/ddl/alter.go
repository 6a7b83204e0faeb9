package ddl

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// A pass is a step of ALTER TABLE. Its changes are made pass by pass, and only within a pass in the
// order in which they were written. The order of the passes is PostgreSQL's: what is dropped goes
// first, so that its name is free, and a column comes before the constraints that need it.
type pass uint8

const (
	dropPass pass = iota
	columnTypePass
	addColumnPass
	expressionPass
	notNullPass
	indexPass
	constraintPass
	lastPass
)

func passOf(c *syntax.Change) pass {
	switch c.Kind {
	case syntax.DropColumn, syntax.DropConstraint, syntax.DropIdentity, syntax.DropNotNull:
		return dropPass
	case syntax.SetColumnType:
		return columnTypePass
	case syntax.AddColumn:
		return addColumnPass
	case syntax.SetNotNull:
		return notNullPass
	case syntax.AddIdentity:
		return constraintPass
	case syntax.SetColumnDefault, syntax.SetExpression:
		if c.Expr == nil {
			return dropPass
		}
		if c.Kind == syntax.SetExpression {
			return expressionPass
		}
		return constraintPass
	case syntax.AddConstraint:
		switch c.Constraint.Kind {
		case syntax.NotNull:
			return notNullPass
		case syntax.Check, syntax.ForeignKey:
			return constraintPass
		}
		return indexPass
	}
	return lastPass
}

// lockModeOf returns the lock that changes need. Those that only check rows let others lock rows meanwhile.
func lockModeOf(changes []*syntax.Change) lockmgr.Mode {
	for _, c := range changes {
		addsForeignKey := c.Kind == syntax.AddConstraint && c.Constraint.Kind == syntax.ForeignKey
		if !addsForeignKey && c.Kind != syntax.ValidateConstraint {
			return lockmgr.AccessExclusive
		}
	}
	return lockmgr.ShareRowExclusive
}

// changesOfOtherKinds lists the changes that relations other than tables take.
var changesOfOtherKinds = map[syntax.ObjectKind][]syntax.ChangeKind{
	syntax.ViewObject:             {syntax.SetOwner, syntax.SetOptions, syntax.ResetOptions, syntax.SetColumnDefault},
	syntax.MaterializedViewObject: {syntax.SetOwner, syntax.SetOptions, syntax.ResetOptions, syntax.TuneColumn, syntax.TuneTable},
	syntax.IndexObject:            {syntax.SetOwner, syntax.SetOptions, syntax.ResetOptions, syntax.AttachPartition},
	syntax.SequenceObject:         {syntax.SetOwner, syntax.SetLogged},
	syntax.TypeObject:             {syntax.SetOwner, syntax.AddColumn, syntax.DropColumn, syntax.SetColumnType},
}

func alterTable(cmd *command, s *syntax.AlterTable) {
	target := cmd.resolve(lockModeOf(s.Changes)).object(s.Kind, syntax.ObjectName{Name: s.Name}, s.IfExists)
	if target == nil {
		return
	}
	if _, isEnumOrDomain := target.(typeObject); isEnumOrDomain {
		sqlerr.Refuse(sqlerr.WrongObjectType, `"%s" is not a composite type`, s.Name.Name)
	}
	refuseInUse(cmd, must(cmd.TableByID(target.holder())), "ALTER TABLE")
	for _, c := range s.Changes {
		checkChange(cmd, target, c)
	}
	byPass := func(a, b *syntax.Change) int { return cmp.Compare(passOf(a), passOf(b)) }
	for _, c := range slices.SortedStableFunc(slices.Values(s.Changes), byPass) {
		applyChange(cmd, target, c, s.Only)
	}
}

func checkChange(cmd *command, target object, c *syntax.Change) {
	kind, name := kindOfRelation(cmd, target)
	movesIndex := kind == syntax.IndexObject && c.Tuning == syntax.SetTablespace
	if kind != syntax.TableObject && !movesIndex && !slices.Contains(changesOfOtherKinds[kind], c.Kind) {
		check(sqlerr.New(sqlerr.WrongObjectType, `this ALTER action cannot be performed on relation "%s"`, name).
			WithDetail("This operation is not supported for %s.", withArticle(kind)))
	}
}

// applyChange makes one change to a relation or an index, and to the partitions that share it.
func applyChange(cmd *command, target object, c *syntax.Change, only bool) {
	switch c.Kind {
	case syntax.SetOwner:
		target.setOwner(cmd, cmd.role(c.Name))
		return
	case syntax.AttachPartition, syntax.DetachPartition:
		changePartitions(cmd, target, c)
		return
	}
	if index, ok := target.(indexObject); ok {
		cmd.alter(index.holderID).apply(index.id, c)
		return
	}
	changeHierarchy(cmd, must(cmd.TableByID(target.holder())), c, only)
}

// apply makes one change to the table, or to its index with the given ID.
func (a *alteration) apply(id catalog.ID, c *syntax.Change) {
	t := a.t
	switch c.Kind {
	case syntax.DropColumn:
		if slot := t.Slot(c.Name); slot < 0 {
			a.absent(c.Optional, catalog.NoColumn(t, c.Name))
		} else {
			refuseStoredRows(a.command, t)
			dropObjects(a.command, []object{columnObject{part{t.ID}, slot}}, c.Cascade)
		}
		return
	case syntax.DropConstraint:
		a.dropConstraint(c)
		return
	case syntax.DropIdentity:
		a.dropIdentity(slotOf(t, c.Name), c.Optional)
		return
	case syntax.SetColumnType:
		a.setType(slotOf(t, c.Name), c)
		return
	case syntax.AddColumn:
		a.appendToRows(c)
	case syntax.SetColumnDefault:
		a.setDefault(t.Columns[slotOf(t, c.Name)], c.Expr)
	case syntax.SetNotNull:
		a.requireNotNull(slotOf(t, c.Name))
	case syntax.DropNotNull:
		a.dropNotNull(slotOf(t, c.Name))
	case syntax.SetExpression:
		a.setExpression(slotOf(t, c.Name), c)
	case syntax.AddIdentity:
		a.makeIdentity(slotOf(t, c.Name), c.Identity)
	case syntax.SetIdentity:
		a.setIdentity(slotOf(t, c.Name), c)
	case syntax.TuneColumn:
		checkColumnTuning(t, c)
	case syntax.AddConstraint:
		a.addConstraint(c.Constraint)
	case syntax.ValidateConstraint:
		a.validateConstraint(c.Name)
	case syntax.AlterConstraint:
		a.alterConstraint(c)
	case syntax.SetOptions, syntax.ResetOptions:
		a.changeParameters(t.IndexByID(id), c)
	case syntax.SetLogged:
		a.setLogged(c.On)
	case syntax.SetTrigger:
		a.enableTriggers(c)
	case syntax.TuneTable:
		checkTableTuning(a.command, t, c)
	}
	a.finish()
}

// changeParameters sets or resets the storage parameters of an index, or of the relation if x is nil.
func (a *alteration) changeParameters(x *catalog.Index, c *syntax.Change) {
	stored := &a.t.Options
	if x != nil {
		stored = &x.Options
	}
	switch {
	case c.Kind == syntax.ResetOptions:
		*stored = resetParameters(*stored, c.Options)
	case x != nil:
		*stored = setParameters(indexam.KindOf(x).Parameters, *stored, c.Options)
	default:
		*stored = setParameters(parametersOf(a.t.Kind, a.t.Partitioning != nil, c.Options), *stored, c.Options)
		checkCheckOption(a.command, a.t)
	}
}

// enableTriggers is ENABLE TRIGGER and DISABLE TRIGGER.
func (a *alteration) enableTriggers(c *syntax.Change) {
	t := a.t
	if c.All {
		hasKeys := len(t.ForeignKeys)+len(t.ReferencedBy) > 0
		if hasKeys && !a.Access.IsSuperuser() {
			sqlerr.Refuse(sqlerr.InsufficientPrivilege, `permission denied: the foreign keys of "%s" are system triggers`, t.Name)
		}
		t.KeysDisabled = hasKeys && !c.On
	}
	triggers := t.Triggers
	if c.Name != "" {
		triggers = []*catalog.Trigger{triggerOf(t, c.Name)}
	}
	for _, g := range triggers {
		g.Disabled = !c.On
		g.Replication = c.Replication
	}
}

func (a *alteration) dropConstraint(c *syntax.Change) {
	switch k, ok := a.t.Constraint(c.Name); {
	case !ok:
		a.absent(c.Optional, noConstraint(a.t, c.Name))
	case k.Kind == syntax.NotNull:
		a.dropNotNull(k.Columns[0])
		a.finish()
	case k.Trigger != nil:
		checkNotInternal(a.command, constraintObject{part{a.t.ID}, k.ID}, nil)
	default:
		dropObjects(a.command, []object{constraintObject{part{a.t.ID}, k.ID}}, c.Cascade)
	}
}
