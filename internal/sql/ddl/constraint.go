package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// addConstraints adds constraints in an order in which a foreign key finds the
// key that it refers to, and a key that repeats another is left out.
func (a *alteration) addConstraints(defs []*syntax.Constraint) {
	defs = slices.SortedStableFunc(slices.Values(defs), func(x, y *syntax.Constraint) int { return cmp.Compare(x.Kind, y.Kind) })
	for i, def := range defs {
		repeats := func(earlier *syntax.Constraint) bool {
			return earlier.Kind >= syntax.PrimaryKey && earlier.Deferrable == def.Deferrable &&
				earlier.NullsNotDistinct == def.NullsNotDistinct && def.Include == nil &&
				slices.EqualFunc(earlier.Columns, def.Columns, func(x, y syntax.Ident) bool { return x.Name == y.Name })
		}
		if def.Kind != syntax.Unique || def.Name != "" || !slices.ContainsFunc(defs[:i], repeats) {
			a.addConstraint(def)
		}
	}
}

func hasKind(defs []*syntax.Constraint, kind syntax.ConstraintKind) bool {
	return slices.ContainsFunc(defs, func(def *syntax.Constraint) bool { return def.Kind == kind })
}

func (a *alteration) addConstraint(def *syntax.Constraint) {
	switch def.Kind {
	case syntax.NotNull:
		if def.NotValid {
			check(sqlerr.Unsupported("NOT NULL ... NOT VALID"))
		}
		a.addNotNull(slotOf(a.t, def.Columns[0].Name), def)
	case syntax.Check:
		e, _ := a.store(def.Check, a.t, types.Bool, "check constraints")
		var namedAfter []int
		if len(e.Columns) == 1 {
			namedAfter = e.Columns
		}
		name := a.constraintName(def.Name, namedAfter, "check")
		k := &catalog.Check{ID: a.newID(), Name: name, Expr: e, NotValid: def.NotValid}
		k.NoInherit = def.NoInherit
		a.t.Checks = append(a.t.Checks, k)
		a.work.validate = a.work.validate || !def.NotValid
	case syntax.ForeignKey:
		a.addForeignKey(def)
	case syntax.Exclude:
		a.addExclusion(def)
	default:
		a.addKey(def)
	}
}

// requireNotNull gives a column the NOT NULL that something else implies, unless it has one.
func (a *alteration) requireNotNull(slot int) { a.addNotNull(slot, &syntax.Constraint{}) }

func (a *alteration) addNotNull(slot int, def *syntax.Constraint) {
	c := a.t.Columns[slot]
	columnIsNew := slot >= len(a.old.Columns)
	switch inheritance := &c.NotNullInheritance; {
	case !c.NotNull:
		c.NotNullName = a.constraintName(def.Name, []int{slot}, "not_null")
		c.NotNull = true
		c.NotNullID = a.newID()
		inheritance.NoInherit = def.NoInherit
		a.work.validate = true
	case inheritance.NoInherit != def.NoInherit && columnIsNew:
		sqlerr.Refuse(sqlerr.SyntaxError, `conflicting NO INHERIT declarations for not-null constraints on column "%s"`, c.Name)
	case inheritance.NoInherit != def.NoInherit:
		sqlerr.Refuse(sqlerr.ObjectNotInPrerequisiteState, `cannot change NO INHERIT status of NOT NULL constraint "%s" on relation "%s"`,
			c.NotNullName, a.t.Name)
	case columnIsNew && def.Name != "":
		c.NotNullName = def.Name // in place of the one that serial or identity implied
	}
}

func (a *alteration) dropNotNull(slot int) {
	c := a.t.Columns[slot]
	if primary := a.t.PrimaryKey(); primary != nil && slices.Contains(primary.KeySlots(), slot) {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, `column "%s" is in a primary key`, c.Name)
	}
	if c.Identity != catalog.NoIdentity {
		sqlerr.Refuse(sqlerr.SyntaxError, `column "%s" of relation "%s" is an identity column`, c.Name, a.t.Name)
	}
	c.NotNull = false
	c.NotNullID = 0
	c.NotNullName = ""
	c.NotNullInheritance = catalog.Inheritance{}
}

func deferral(def *syntax.Constraint) catalog.Deferral {
	return catalog.Deferral{Deferrable: def.Deferrable, InitiallyDeferred: def.InitiallyDeferred}
}

// addKey adds a PRIMARY KEY or UNIQUE constraint.
func (a *alteration) addKey(def *syntax.Constraint) {
	primary := def.Kind == syntax.PrimaryKey
	if primary && a.t.PrimaryKey() != nil {
		refuseAt(def, sqlerr.InvalidTableDefinition, `multiple primary keys for table "%s" are not allowed`, a.t.Name)
	}
	var x *catalog.Index
	if def.UsingIndex != "" {
		x = a.adoptIndex(def)
	} else {
		x = a.keyIndex(def)
	}
	x.Primary = primary
	x.Constraint = a.newID()
	x.Deferral = deferral(def)
	if !primary {
		return
	}
	for _, slot := range x.KeySlots() {
		a.requireNotNull(slot)
	}
}

func (a *alteration) keyIndex(def *syntax.Constraint) *catalog.Index {
	index := &syntax.CreateIndex{
		Name: def.Name, Unique: true, NullsNotDistinct: def.NullsNotDistinct, Method: indexam.Btree.Name,
		Include: def.Include, Options: def.Options,
	}
	if def.Index != nil {
		index.ColumnNames = def.Index.ColumnNames
	}
	slots := slotsOf(a.t, def.Columns, `column "%s" named in key does not exist`)
	for i, c := range def.Columns {
		if slices.Index(slots, slots[i]) < i {
			refuseAt(def, sqlerr.DuplicateColumn, `column "%s" appears twice in %s constraint`,
				c.Name, strings.ToLower(def.Kind.String()))
		}
		index.Keys = append(index.Keys, syntax.IndexKey{OrderItem: syntax.OrderItem{Expr: columnRef(c.Name)}})
	}
	switch {
	case def.Name != "":
		if !hasIndex(a.t, def.Name) {
			checkConstraintName(a.t, def.Name)
		}
	case def.Kind == syntax.PrimaryKey:
		index.Name = freeRelationName(a.command, a.t, nil, "pkey")
	default:
		index.Name = freeRelationName(a.command, a.t, keyNames(a.command, index), "key")
	}
	return a.addIndex(index)
}

// adoptIndex returns the index of ADD CONSTRAINT USING INDEX.
func (a *alteration) adoptIndex(def *syntax.Constraint) *catalog.Index {
	x := a.t.FindIndex(func(x *catalog.Index) bool { return x.Name == def.UsingIndex })
	sortsUnusually := func(k catalog.IndexKey) bool { // which the constraint's definition could not say
		otherCollation := k.Collation != "" && k.Collation != cmp.Or(a.t.Columns[k.Column].Collation, "default")
		return k.Descending || k.NullsFirst || k.OperatorClass != "" || otherCollation
	}
	switch {
	case a.t.Partitioning != nil:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "ALTER TABLE / ADD CONSTRAINT USING INDEX is not supported on partitioned tables")
	case x == nil:
		refuseAt(def, sqlerr.UndefinedObject, `index "%s" does not exist`, def.UsingIndex)
	case x.Constraint != 0:
		refuseAt(def, sqlerr.ObjectNotInPrerequisiteState, `index "%s" is already associated with a constraint`, x.Name)
	case !x.Unique || x.Exprs() != nil || x.Building:
		refuseAt(def, sqlerr.WrongObjectType, `"%s" is not a unique index on plain columns`, x.Name)
	case slices.ContainsFunc(x.Keys, sortsUnusually):
		refuseAt(def, sqlerr.WrongObjectType, `index "%s" column number %d does not have default sorting behavior`,
			x.Name, 1+slices.IndexFunc(x.Keys, sortsUnusually))
	case def.Kind == syntax.PrimaryKey && x.NullsNotDistinct:
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "primary keys cannot use NULLS NOT DISTINCT indexes")
	case def.Name != "" && def.Name != x.Name:
		a.notice(sqlerr.SuccessfulCompletion, `ALTER TABLE / ADD CONSTRAINT USING INDEX will rename index "%s" to "%s"`, x.Name, def.Name)
		renameIndex(a.command, a.t, x, checkConstraintName(a.t, def.Name))
	}
	a.work.rewrite = a.work.rewrite || def.Deferrable // whose entries have another shape
	return x
}

func (a *alteration) validateConstraint(name string) {
	switch k := constraintOf(a.t, name); {
	case k.Check != nil:
		a.work.validate = a.work.validate || k.Check.NotValid
		k.Check.NotValid = false
	case k.ForeignKey != nil:
		if k.ForeignKey.NotValid {
			k.ForeignKey.NotValid = false
			a.work.foreignKeys = append(a.work.foreignKeys, k.ID)
		}
	case k.Kind != syntax.NotNull:
		sqlerr.Refuse(sqlerr.WrongObjectType, `cannot validate constraint "%s" of relation "%s"`, name, a.t.Name)
	}
}

func (a *alteration) alterConstraint(change *syntax.Change) {
	k := constraintOf(a.t, change.Name)
	def := change.Constraint
	switch {
	case def.HasDeferral && k.ForeignKey == nil:
		sqlerr.Refuse(sqlerr.WrongObjectType, `constraint "%s" of relation "%s" is not a foreign key constraint`, k.Name, a.t.Name)
	case def.HasEnforcement && k.ForeignKey == nil:
		sqlerr.Refuse(sqlerr.WrongObjectType, `cannot alter enforceability of constraint "%s" of relation "%s"`, k.Name, a.t.Name)
	case change.Inherit != nil && k.Kind != syntax.NotNull:
		sqlerr.Refuse(sqlerr.WrongObjectType, `constraint "%s" of relation "%s" is not a not-null constraint`, k.Name, a.t.Name)
	case change.Inherit != nil:
		k.NoInherit = !*change.Inherit
	case def.HasDeferral:
		k.ForeignKey.Deferral = deferral(def)
	}
}
