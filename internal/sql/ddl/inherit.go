package ddl

import (
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// Whatever a table gains, its children gain too. A child that has the same thing already links that to
// its parent's, and any other makes a copy. A table that gets a parent gains all that the parent has.

// A heritage is what the children of a table have yet to inherit from it.
type heritage struct {
	parent      *catalog.Table
	columns     []int
	identities  []int // the slots of columns that have gained, lost or changed an identity
	constraints []catalog.Constraint
	indexes     []*catalog.Index
	triggers    []*catalog.Trigger
	// lostTriggers are those that the parent has had replaced or taken away.
	lostTriggers []catalog.ID
}

// additions returns what a table has gained since it had the old descriptor.
func additions(old, t *catalog.Table) heritage {
	h := heritage{parent: t}
	for _, slot := range t.LiveSlots() {
		identityWas := catalog.NoIdentity
		if slot < len(old.Columns) {
			identityWas = old.Columns[slot].Identity
		} else {
			h.columns = append(h.columns, slot)
		}
		if t.Columns[slot].Identity != identityWas {
			h.identities = append(h.identities, slot)
		}
	}
	had := old.Constraints()
	for _, k := range t.Constraints() {
		isNew := !slices.ContainsFunc(had, func(earlier catalog.Constraint) bool { return earlier.ID == k.ID })
		if isNew && k.Index == nil && k.Trigger == nil && !k.NoInherit { // Those are inherited with their index or trigger.
			h.constraints = append(h.constraints, k)
		}
	}
	for _, x := range t.Indexes {
		if old.IndexByID(x.ID) == nil {
			h.indexes = append(h.indexes, x)
		}
	}
	for _, g := range t.Triggers {
		if g.EachRow && triggerByID(old, g.ID) == nil {
			h.triggers = append(h.triggers, g)
		}
	}
	for _, g := range old.Triggers {
		if triggerByID(t, g.ID) == nil {
			h.lostTriggers = append(h.lostTriggers, g.ID)
		}
	}
	return h
}

func triggerByID(t *catalog.Table, id catalog.ID) *catalog.Trigger {
	return find(t.Triggers, func(g *catalog.Trigger) bool { return g.ID == id })
}

func (h heritage) empty() bool {
	return len(h.columns)+len(h.identities)+len(h.constraints)+len(h.indexes)+len(h.triggers)+len(h.lostTriggers) == 0
}

// passDown gives the tables below a locked one what it has gained since it had the old descriptor.
func passDown(cmd *command, old *catalog.Table) {
	if old.Partitioning == nil {
		return
	}
	h := additions(old, must(cmd.TableByID(old.ID)))
	if !h.empty() {
		eachPartition(cmd, h.parent, func(a *alteration) { a.inherit(h) })
	}
}

// withhold is passDown under ONLY. A new index stays invalid until each partition's has been attached
// to it. Nothing else may be kept from the partitions.
func withhold(cmd *command, old *catalog.Table) {
	h := additions(old, must(cmd.TableByID(old.ID)))
	if h.empty() {
		return
	}
	for _, k := range h.constraints {
		if k.Kind == syntax.ForeignKey && old.Partitioning != nil {
			sqlerr.Refuse(sqlerr.WrongObjectType, `cannot use ONLY for foreign key on partitioned table "%s" referencing relation "%s"`,
				old.Name, must(cmd.TableByID(k.ForeignKey.Parent)).Name)
		}
	}
	partitions := must(cmd.PartitionsOf(h.parent))
	if len(partitions) == 0 {
		return
	}
	if h.columns != nil {
		sqlerr.Refuse(sqlerr.InvalidTableDefinition, "column must be added to child tables too")
	}
	// The NOT NULL that a primary key implies is let through if the partitions have theirs already.
	for _, k := range h.constraints {
		lacks := func(t *catalog.Table) bool { return !t.Columns[t.InheritedSlots(h.parent)[k.Columns[0]]].NotNull }
		if k.Kind != syntax.NotNull || h.indexes == nil || slices.ContainsFunc(partitions, lacks) {
			sqlerr.Refuse(sqlerr.InvalidTableDefinition, "constraint must be added to child tables too")
		}
	}
	if h.constraints != nil {
		eachPartition(cmd, h.parent, func(a *alteration) { a.inherit(heritage{parent: h.parent, constraints: h.constraints}) })
	}
	update(cmd, old.ID, func(t *catalog.Table) {
		for _, x := range h.indexes {
			t.IndexByID(x.ID).Building = true
		}
	})
}

// inherit gives the table a heritage, finishes the alteration, and passes on what is new to the table.
func (a *alteration) inherit(h heritage) {
	for _, slot := range h.columns {
		a.inheritColumn(h.parent, slot)
	}
	own := a.t.InheritedSlots(h.parent)
	for _, slot := range h.identities { // All partitions count from the parent's sequence.
		c, source := a.t.Columns[own[slot]], h.parent.Columns[slot]
		c.Identity = source.Identity
		c.Default = source.Default
	}
	for _, k := range h.constraints {
		a.inheritConstraint(h.parent, k)
	}
	for _, x := range h.indexes {
		a.inheritIndex(h.parent, x)
	}
	a.t.Triggers = slices.DeleteFunc(a.t.Triggers, func(g *catalog.Trigger) bool { return slices.Contains(h.lostTriggers, g.Parent) })
	for _, g := range h.triggers {
		a.inheritTrigger(h.parent, g)
	}
	a.finish()
	passDown(a.command, a.old)
}

// inheritedColumns spells out the columns of a parent, as a new child gets them.
func inheritedColumns(parent *catalog.Table) likeness {
	return likeness{parent, map[string]bool{"defaults": true, "counters": true, "generated": true}}
}

func (a *alteration) inheritColumn(parent *catalog.Table, slot int) {
	name := parent.Columns[slot].Name
	if a.t.Slot(name) < 0 {
		a.appendToRows(&syntax.Change{Column: inheritedColumns(parent).column(slot)})
	}
	c := a.t.Columns[a.t.Slot(name)]
	c.InheritedFrom = append(c.InheritedFrom, catalog.Origin{Table: parent.ID, Attnum: slot + 1})
}

func (a *alteration) inheritConstraint(parent *catalog.Table, source catalog.Constraint) {
	k, found := counterpart(parent, source, a.t)
	switch {
	case !found:
		k = a.copyConstraint(parent, source)
	case source.Kind == syntax.NotNull:
		a.checkMergeable(source, k)
		k.Local = !a.beingAttached()
	case source.Kind == syntax.Check:
		if !sameCheck(parent, source, a.t, k) {
			sqlerr.Refuse(sqlerr.DuplicateObject, `constraint "%s" for relation "%s" already exists`, k.Name, a.t.Name)
		}
		a.checkMergeable(source, k)
		if !a.beingAttached() {
			a.notice(sqlerr.SuccessfulCompletion, `merging constraint "%s" with inherited definition`, k.Name)
		}
	case !source.ForeignKey.NotValid && k.ForeignKey.NotValid:
		a.validateConstraint(k.Name)
		changeCopies(a.command, a.old, &syntax.Change{Kind: syntax.ValidateConstraint, Name: k.Name})
	}
	k.InheritedFrom = append(k.InheritedFrom, source.ID)
}

// beingAttached reports whether a table that existed before is getting its parent.
func (a *alteration) beingAttached() bool { return a.old.Partition == nil && !a.work.empty }

// counterpart returns the constraint of t that could stand for one of its parent's: NOT NULL on the
// same column, a CHECK of the same name, or a foreign key that is defined alike.
func counterpart(parent *catalog.Table, source catalog.Constraint, t *catalog.Table) (catalog.Constraint, bool) {
	if source.Kind == syntax.Check {
		return t.Constraint(source.Name)
	}
	for _, k := range t.Constraints() {
		if k.Kind != source.Kind || !slices.Equal(t.ColumnNames(k.Columns), parent.ColumnNames(source.Columns)) {
			continue
		}
		if k.Kind == syntax.NotNull || !k.Inherited() && foreignKeyShape(t, k.ForeignKey) == foreignKeyShape(parent, source.ForeignKey) {
			return k, true
		}
	}
	return catalog.Constraint{}, false
}

func foreignKeyShape(t *catalog.Table, fk *catalog.ForeignKey) string {
	return fmt.Sprintf("%v %q", []any{fk.Parent, fk.ParentColumns, fk.MatchFull, fk.OnDelete, fk.OnUpdate, fk.Deferral}, t.ColumnNames(fk.SetColumns))
}

func sameCheck(parent *catalog.Table, source catalog.Constraint, t *catalog.Table, k catalog.Constraint) bool {
	signature := func(t *catalog.Table, k catalog.Constraint) string {
		return signatureOf(likeness{Table: t}.constraint(k).Check)
	}
	return k.Kind == syntax.Check && signature(parent, source) == signature(t, k)
}

// checkMergeable refuses to let a constraint stand for its parent's if it promises less.
func (a *alteration) checkMergeable(source, k catalog.Constraint) {
	noun := "relation"
	if a.beingAttached() {
		noun = "child table"
	}
	if k.NoInherit {
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, `constraint "%s" conflicts with non-inherited constraint on %s "%s"`, k.Name, noun, a.t.Name)
	}
	if k.Check != nil && k.Check.NotValid && !source.Check.NotValid {
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, `constraint "%s" conflicts with NOT VALID constraint on %s "%s"`, k.Name, noun, a.t.Name)
	}
}

func (a *alteration) copyConstraint(parent *catalog.Table, source catalog.Constraint) catalog.Constraint {
	def := likeness{Table: parent}.constraint(source)
	if source.Kind == syntax.Check && a.work.empty { // A new table has no rows that could violate it.
		def.NotValid = false
	}
	for n := 1; hasConstraint(a.t, def.Name); n++ {
		suffix := fmt.Sprintf("_%d", n)
		def.Name = syntax.Clip(source.Name, syntax.MaxNameBytes-len(suffix)) + suffix
	}
	if fk := source.ForeignKey; fk != nil {
		referred := must(a.TableByID(fk.Parent))
		def.Parent = a.fullName(&referred.Object)
		def.ParentColumns = likeness{Table: referred}.idents(fk.ParentColumns)
	}
	a.addConstraint(def)
	k, _ := counterpart(parent, source, a.t)
	return k
}

func (a *alteration) inheritIndex(parent *catalog.Table, whole *catalog.Index) {
	x := a.t.FindIndex(func(x *catalog.Index) bool {
		// As in PostgreSQL, only a table that is being attached must have the same kind of key.
		isOtherKind := a.beingAttached() && whole.Constraint != 0 && x.Primary != whole.Primary
		return x.Parent == 0 && !x.Building && !isOtherKind && canBePartOf(a.t, x, parent, whole)
	})
	if x == nil {
		source := likeness{Table: parent}
		if whole.Constraint != 0 {
			a.addConstraint(source.constraint(constraintByID(parent, whole.Constraint)))
		} else {
			a.addIndex(source.index(whole))
		}
		x = a.t.Indexes[len(a.t.Indexes)-1]
		x.Options = whole.Options
	}
	x.Parent = whole.ID
}

// canBePartOf reports whether an index of a partition is defined as one of its parent is. It may have
// a constraint where the parent's has none, be checked at another time, and sort the other way.
func canBePartOf(t *catalog.Table, x *catalog.Index, parent *catalog.Table, whole *catalog.Index) bool {
	return indexShape(t, x) == indexShape(parent, whole) && (whole.Constraint == 0 || x.Constraint != 0)
}

func indexShape(t *catalog.Table, x *catalog.Index) string {
	def := likeness{Table: t}.index(x)
	text := fmt.Sprint(x.Unique, x.NullsNotDistinct, x.Method, x.Exclusion, def.Include)
	for _, k := range def.Keys {
		text += fmt.Sprintln(signatureOf(k.Expr), k.OperatorClass, k.Collation)
	}
	if def.Where != nil {
		text += "WHERE " + signatureOf(def.Where)
	}
	return text
}

func (a *alteration) inheritTrigger(parent *catalog.Table, source *catalog.Trigger) {
	inherited := a.t.InheritedSlots(parent)
	ownSlots := func(slots []int) (own []int) {
		for _, slot := range slots {
			own = append(own, inherited[slot])
		}
		return own
	}
	checkTriggerName(a.t, source.Name)
	g := new(*source)
	g.ID = a.newID()
	g.Parent = source.ID
	g.Columns = ownSlots(source.Columns)
	g.Comment = ""
	if g.When != nil {
		g.When = (&copiedExpr{g.When.Tree, parent}).storeIn(a.command, a.t)
	}
	if g.Constraint {
		g.ConstraintName = checkConstraintName(a.t, g.Name)
	}
	a.t.Triggers = append(a.t.Triggers, g)
	sortTriggers(a.t)
}

// checkCanInherit refuses to give a parent to a table that exists, unless it has the parent's columns,
// CHECK constraints and NOT NULL constraints already.
func checkCanInherit(parent, t *catalog.Table) {
	for _, slot := range parent.LiveSlots() {
		source := parent.Columns[slot]
		if t.Slot(source.Name) < 0 {
			sqlerr.Refuse(sqlerr.DatatypeMismatch, `child table is missing column "%s"`, source.Name)
		}
		switch c := t.Columns[t.Slot(source.Name)]; {
		case c.TypeID != source.TypeID || c.Typmod != source.Typmod:
			sqlerr.Refuse(sqlerr.DatatypeMismatch, `child table "%s" has different type for column "%s"`, t.Name, c.Name)
		case c.Collation != source.Collation:
			sqlerr.Refuse(sqlerr.CollationMismatch, `child table "%s" has different collation for column "%s"`, t.Name, c.Name)
		case source.NotNull && !c.NotNull && !source.NotNullInheritance.NoInherit:
			sqlerr.Refuse(sqlerr.DatatypeMismatch, `column "%s" in child table "%s" must be marked NOT NULL`, c.Name, t.Name)
		case source.Generated != nil && c.Generated == nil:
			sqlerr.Refuse(sqlerr.DatatypeMismatch, `column "%s" in child table must be a generated column`, c.Name)
		case source.Generated == nil && c.Generated != nil:
			sqlerr.Refuse(sqlerr.DatatypeMismatch, `column "%s" in child table must not be a generated column`, c.Name)
		case source.Virtual != c.Virtual:
			sqlerr.Refuse(sqlerr.DatatypeMismatch, `column "%s" inherits from generated column of different kind`, c.Name)
		}
	}
	for _, source := range parent.Constraints() {
		if source.Kind != syntax.Check || source.NoInherit {
			continue
		}
		k, found := t.Constraint(source.Name)
		if !found || k.Kind != syntax.Check {
			sqlerr.Refuse(sqlerr.DatatypeMismatch, `child table is missing constraint "%s"`, source.Name)
		}
		if !sameCheck(parent, source, t, k) {
			sqlerr.Refuse(sqlerr.DatatypeMismatch, `child table "%s" has different definition for check constraint "%s"`, t.Name, k.Name)
		}
	}
}
