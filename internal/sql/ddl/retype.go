package ddl

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// setType is ALTER COLUMN TYPE.
func (a *alteration) setType(slot int, change *syntax.Change) {
	c := a.t.Columns[slot]
	typ := must(a.Names.Type(change.Type))
	checkColumnType(a.t, c.Name, typ)
	if c.Generated != nil && change.Expr != nil {
		sqlerr.Refuse(sqlerr.InvalidColumnDefinition, "cannot specify USING when altering type of generated column")
	}
	if stored := a.work.stored.Columns[slot]; stored.TypeID != c.TypeID || stored.Typmod != c.Typmod {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `cannot alter type of column "%s" twice`, c.Name)
	}
	a.refuseRetyping(slot)
	refuseStoredRows(a.command, a.t)
	source := cmp.Or(change.Expr, columnRef(c.Name))
	bound, err := bind.Expression(&a.bind, source, a.work.stored, typ, "transform expressions")
	if sqlerr.CodeOf(err) == sqlerr.DatatypeMismatch {
		refuseConversion(c, typ, change.Expr != nil)
	}
	if same := must(bound, err).Expr.Kind == bind.ColumnRef && bound.Slots[0] == slot; !same {
		a.work.rewrite = true
		a.work.fill[slot] = a.compile(a.work.stored, &catalog.Expr{Tree: source}, typ)
	}
	c.SetType(typ)
	c.Collation = collationOf(change.Column, typ)
	checkVirtualType(c)
	if c.Default != nil {
		if _, err := a.bindStored(c.Default, nil, typ); err != nil {
			sqlerr.Refuse(sqlerr.DatatypeMismatch, `default for column "%s" cannot be cast automatically to type %s`, c.Name, typ)
		}
	}
	if c.Identity != catalog.NoIdentity {
		checkIdentityType(typ)
		changeSequence(a.command, a.identitySequence(slot), syntax.SequenceOptions{Type: change.Type})
	}
	// As in PostgreSQL, checks and indexes choose their functions and operators anew for the new type.
	a.retypeIndexes(slot)
	for _, k := range a.t.Checks {
		if slices.Contains(k.Expr.Columns, slot) {
			k.Expr, _ = a.store(a.deparse(k.Expr.Tree, a.t), a.t, types.Bool, "check constraints")
			k.NotValid = k.NotValid || inheritsNotValid(a.command, k)
		}
	}
	a.work.validate = a.work.validate || len(a.t.Checks) > 0
	a.finish()
	a.retypeForeignKeys(slot)
}

// inheritsNotValid reports whether a check is a copy of one that is NOT VALID. A new type makes the
// copy anew, so that it promises no more than its source.
func inheritsNotValid(cmd *command, k *catalog.Check) bool {
	return slices.ContainsFunc(k.InheritedFrom, func(source catalog.ID) bool {
		return constraintByID(must(cmd.Holder(source)).(*catalog.Table), source).Check.NotValid
	})
}

func refuseConversion(c *catalog.Column, typ *types.Type, using bool) {
	if using {
		check(sqlerr.New(sqlerr.DatatypeMismatch, `result of USING clause for column "%s" cannot be cast automatically to type %s`,
			c.Name, typ).WithHint("You might need to add an explicit cast."))
	}
	check(sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" cannot be cast automatically to type %s`, c.Name, typ).
		WithHint(`You might need to specify "USING %s::%s".`, syntax.QuoteIdent(c.Name), typ.Format()))
}

// refuseRetyping refuses a new type for a column that a definition reads and could not follow.
func (a *alteration) refuseRetyping(slot int) {
	for _, d := range dependents(a.command, columnObject{part{a.t.ID}, slot}) {
		if d.kind != normal {
			continue
		}
		user := "by a view or rule"
		switch d.object.(type) {
		case columnObject:
			user = "by a generated column"
		case triggerObject:
			user = "in a trigger definition"
		case routineObject:
			user = "by a function or procedure"
		}
		check(sqlerr.New(sqlerr.FeatureNotSupported, "cannot alter type of a column used %s", user).
			WithDetail(`%s depends on column "%s"`, d.object.describe(a.command), a.t.Columns[slot].Name))
	}
}

func (a *alteration) retypeIndexes(slot int) {
	for _, x := range a.t.Indexes {
		if !slices.Contains(x.Slots(), slot) {
			continue
		}
		a.work.rewrite = a.work.rewrite || x.Exprs() != nil
		if x.Where != nil {
			a.setPredicate(x, a.deparse(x.Where.Tree, a.t))
		}
		for i := range x.Keys {
			if k := &x.Keys[i]; k.Expr != nil {
				a.setKeyExpr(k, a.deparse(k.Expr.Tree, a.t))
			} else {
				k.Type = a.t.Columns[k.Column].Type
			}
			if x.Exclusion != nil {
				checkExclusionKey(x, x.Keys[i], i)
			}
		}
		a.resolveClasses(x)
		x.ColumnNames = nil // The index is defined anew, so its columns take today's names.
		x.ColumnNames = keyNames(a.command, likeness{Table: a.t}.index(x))
	}
}
