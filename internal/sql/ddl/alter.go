package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/txn"
)

func (r *runner) alterTable(s *syntax.AlterTable) {
	mode := txn.ShareRowExclusive
	if slices.ContainsFunc(s.Changes, func(c *syntax.Change) bool {
		return c.Kind != syntax.ValidateConstraint && (c.Kind != syntax.AddConstraint || c.Constraint.Kind != syntax.ForeignKey)
	}) {
		mode = txn.AccessExclusive
	}
	l := r.locate(s.Kind, syntax.ObjectName{Name: s.Name}, mode, s.IfExists)
	if l.holder == nil {
		return
	}
	if s.Kind == syntax.TypeObject && (l.table() == nil || l.table().Kind != catalog.Composite) {
		sqlerr.Refuse(sqlerr.WrongObjectType, `"%s" is not a composite type`, s.Name.Name)
	}
	verifyViews := func() {}
	if slices.ContainsFunc(s.Changes, func(c *syntax.Change) bool { return c.Kind == syntax.AddColumn || c.Kind == syntax.DropColumn }) {
		verifyViews = r.watchViews(l.table())
	}
	// What is dropped goes first, so that its name and its place are free.
	drops := func(c *syntax.Change) bool {
		return c.Kind == syntax.DropColumn || c.Kind == syntax.DropConstraint || c.Kind == syntax.DropIdentity ||
			c.Kind == syntax.DropNotNull || c.Kind == syntax.SetColumnDefault && c.Expr == nil
	}
	for _, first := range []bool{true, false} {
		for _, c := range s.Changes {
			switch t := must(r.TableByID(l.table().ID)); {
			case drops(c) != first:
			case c.Kind == syntax.AttachPartition || c.Kind == syntax.DetachPartition:
				r.changePartitions(l, c)
			default:
				checkChange(l, c)
				r.checkPartitioned(t, c)
				if s.Only {
					checkOnly(t, c)
				}
				r.alter(t.ID).apply(l.id, c)
				r.passDown(t, c, s.Only)
			}
		}
	}
	verifyViews()
}

func checkChange(l located, c *syntax.Change) {
	kind, name := l.relation()
	switch {
	case kind == syntax.TableObject, c.Kind == syntax.SetOwner:
	case kind != syntax.SequenceObject && (c.Kind == syntax.SetOptions || c.Kind == syntax.ResetOptions):
	case l.table().Kind == catalog.Composite && (c.Kind == syntax.AddColumn || c.Kind == syntax.DropColumn || c.Kind == syntax.SetColumnType):
	case kind == syntax.SequenceObject && c.Kind == syntax.SetLogged:
	case kind == syntax.ViewObject && c.Kind == syntax.SetColumnDefault:
	default:
		check(sqlerr.New(sqlerr.WrongObjectType, `this ALTER action cannot be performed on relation "%s"`, name).
			WithDetail("This operation is not supported for %s.", withArticle(kind)))
	}
}

// apply makes one change to the table, or to its index with the given ID.
func (a *alteration) apply(id catalog.ID, c *syntax.Change) {
	t := a.t
	options := &t.Options
	if x := t.IndexByID(id); x != nil {
		options = &x.Options
	}
	switch c.Kind {
	case syntax.DropColumn:
		if slot := t.Slot(c.Name); slot < 0 {
			a.absent(c.Optional, catalog.NoColumn(t, c.Name))
		} else {
			a.refuseStoredRows(t)
			a.dropParts([]part{{t.ID, columnPart, catalog.ID(slot)}}, c.Cascade)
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
		a.setNotNull(slotOf(t, c.Name), "")
	case syntax.DropNotNull:
		a.dropNotNull(slotOf(t, c.Name))
	case syntax.SetExpression:
		a.setExpression(slotOf(t, c.Name), c)
	case syntax.AddIdentity:
		a.makeIdentity(slotOf(t, c.Name), c.Identity)
	case syntax.SetIdentity:
		a.setIdentity(slotOf(t, c.Name), c)
	case syntax.TuneColumn:
		slotOf(t, c.Name)
	case syntax.AddConstraint:
		a.addConstraint(c.Constraint)
	case syntax.ValidateConstraint:
		a.validateConstraint(c.Name)
	case syntax.AlterConstraint:
		a.alterConstraint(c.Name, c.Constraint)
	case syntax.SetOwner:
		if id == t.ID { // an index has its table's
			a.changeOwner(t, a.role(c.Name))
		}
	case syntax.SetOptions:
		checkViewOptions(t, c.Options)
		*options = withOptions(*options, c.Options)
	case syntax.ResetOptions:
		*options = withoutOptions(*options, c.Options)
	case syntax.SetLogged:
		t.Unlogged = !c.On
	case syntax.SetTrigger:
		if c.All && len(t.ForeignKeys)+len(t.ReferencedBy) > 0 && !a.IsSuperuser() {
			sqlerr.Refuse(sqlerr.InsufficientPrivilege, `permission denied: the foreign keys of "%s" are system triggers`, t.Name)
		} else if c.All {
			t.KeysDisabled = !c.On && len(t.ForeignKeys)+len(t.ReferencedBy) > 0
		}
		triggers := t.Triggers
		if c.Name != "" {
			triggers = []*catalog.Trigger{triggerOf(t, c.Name)}
		}
		for _, g := range triggers {
			g.Disabled = !c.On
		}
	case syntax.TuneTable:
		if c.Name != "" && !slices.ContainsFunc(t.Indexes, func(x *catalog.Index) bool { return x.Name == c.Name }) {
			sqlerr.Refuse(sqlerr.UndefinedObject, `index "%s" for table "%s" does not exist`, c.Name, t.Name)
		}
	}
	a.finish()
}

func (a *alteration) dropConstraint(c *syntax.Change) {
	switch k, ok := a.t.Constraint(c.Name); {
	case !ok:
		a.absent(c.Optional, noConstraint(a.t, c.Name))
	case k.Kind == syntax.NotNull:
		a.dropNotNull(k.Columns[0])
		a.finish()
	case k.Index != nil:
		a.dropParts([]part{{a.t.ID, indexPart, k.Index.ID}}, c.Cascade)
	default:
		a.dropParts([]part{{a.t.ID, constraintPart, k.ID}}, c.Cascade)
	}
}
