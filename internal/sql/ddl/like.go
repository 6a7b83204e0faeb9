package ddl

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// likeness spells out what LIKE copies from a relation, as if it had been written.
type likeness struct {
	*catalog.Table
	// including holds the options of LIKE. With "counters", an identity column
	// becomes a plain one that counts from the same sequence.
	including map[string]bool
}

func resolveLike(cmd *command, like *syntax.Like) likeness {
	source := must(cmd.Names.Relation(like.Source))
	switch source.Kind {
	case catalog.SequenceKind:
		refuseAt(like.Source, sqlerr.WrongObjectType, `relation "%s" is invalid in LIKE clause`, source.Name)
	case catalog.Composite:
		check(cmd.Access.Check(source, "USAGE"))
	default:
		check(cmd.Access.Check(source, "SELECT"))
	}
	return likeness{source, like.Including}
}

// ownColumns is columns for a table whose identity columns get sequences of their own.
func (l likeness) ownColumns(cmd *command) []*syntax.ColumnDef {
	defs := l.columns()
	for _, def := range defs {
		c := l.Columns[l.Slot(def.Name)]
		if c.Identity == catalog.NoIdentity || !l.including["identity"] {
			continue
		}
		s := must(cmd.TableByID(c.IdentitySequence())).Sequence
		def.Identity = &syntax.IdentityDef{
			Always: c.Identity == catalog.IdentityAlways,
			Options: syntax.SequenceOptions{
				Start: &s.Start, Cache: &s.Cache, Increment: &s.Counter.Increment, Min: &s.Counter.Min, Max: &s.Counter.Max, Cycle: &s.Counter.Cycle,
			},
		}
	}
	return defs
}

// comment returns a comment of the source if comments are copied.
func (l likeness) comment(text string) string {
	if l.including["comments"] {
		return text
	}
	return ""
}

func (l likeness) copyColumnComments(a *alteration) {
	for _, slot := range l.LiveSlots() {
		c := l.Columns[slot]
		a.t.Columns[a.t.Slot(c.Name)].Comment = l.comment(c.Comment)
	}
}

// copyConstraints copies NOT NULL, which is always copied, and CHECK.
func (l likeness) copyConstraints(a *alteration) {
	for _, k := range l.Constraints() {
		def := l.constraint(k)
		def.NotValid = false // The new table has no rows.
		switch {
		case k.Kind == syntax.NotNull:
			a.addConstraint(def)
		case k.Kind == syntax.Check && l.including["constraints"]:
			a.addConstraint(def)
			constraintOf(a.t, k.Name).Check.Comment = l.comment(k.Check.Comment)
		}
	}
}

// copyIndexes copies the indexes, with the constraints that they enforce.
func (l likeness) copyIndexes(a *alteration) {
	if !l.including["indexes"] {
		return
	}
	for _, x := range l.Indexes {
		if x.Constraint != 0 {
			a.addConstraint(l.constraint(constraintByID(l.Table, x.Constraint)))
		} else {
			a.addIndex(l.index(x))
		}
		a.t.Indexes[len(a.t.Indexes)-1].Comment = l.comment(x.Comment)
	}
}

// copyOf returns nil for nil.
func (l likeness) copyOf(e *catalog.Expr) syntax.Expr {
	if e == nil {
		return nil
	}
	return &copiedExpr{e.Tree, l.Table}
}

func (l likeness) idents(slots []int) []syntax.Ident {
	var idents []syntax.Ident
	for _, name := range l.ColumnNames(slots) {
		idents = append(idents, syntax.Ident{Name: name})
	}
	return idents
}

func (l likeness) columns() (defs []*syntax.ColumnDef) {
	for _, slot := range l.LiveSlots() {
		defs = append(defs, l.column(slot))
	}
	return defs
}

func (l likeness) column(slot int) *syntax.ColumnDef {
	c := l.Columns[slot]
	source := syntax.Name{Database: l.SchemaName, Schema: l.Name, Name: c.Name}
	def := &syntax.ColumnDef{Ident: syntax.Ident{Name: c.Name}, Type: &syntax.TypeName{Name: source, OfColumn: true}}
	if c.Collation != "" {
		def.Collation = &syntax.Name{Name: c.Collation}
	}
	if c.Identity == catalog.NoIdentity && l.including["defaults"] || c.Identity != catalog.NoIdentity && l.including["counters"] {
		def.Default = l.copyOf(c.Default)
	}
	if l.including["generated"] {
		def.Generated = l.copyOf(c.Generated)
		def.Stored = !c.Virtual
	}
	return def
}

// constraint leaves it to the caller to say what a foreign key refers to.
func (l likeness) constraint(k catalog.Constraint) *syntax.Constraint {
	def := &syntax.Constraint{Kind: k.Kind, Name: k.Name, Deferrable: k.Deferrable, InitiallyDeferred: k.InitiallyDeferred, NoInherit: k.NoInherit}
	if k.Kind == syntax.Exclude {
		def.Name = ""
		def.Index = l.index(k.Index)
		def.Operators = k.Index.Exclusion
		return def
	}
	def.Columns = l.idents(k.Columns)
	switch fk := k.ForeignKey; {
	case k.Check != nil:
		def.Check = l.copyOf(k.Check.Expr)
		def.NotValid = k.Check.NotValid
	case k.Index != nil:
		def.Name = ""
		def.Index = l.index(k.Index)
		def.Include = l.idents(k.Index.Include)
		def.NullsNotDistinct = k.Index.NullsNotDistinct
		def.Options = optionsOf(k.Index.Options)
	case fk != nil:
		def.MatchFull = fk.MatchFull
		def.NotValid = fk.NotValid
		def.OnDelete = fk.OnDelete
		def.OnUpdate = fk.OnUpdate
		def.SetColumns = l.idents(fk.SetColumns)
	}
	return def
}

func (l likeness) index(x *catalog.Index) *syntax.CreateIndex {
	def := &syntax.CreateIndex{
		Unique: x.Unique, NullsNotDistinct: x.NullsNotDistinct, Method: x.Method, Include: l.idents(x.Include), Where: l.copyOf(x.Where),
		Options: optionsOf(x.Options), ColumnNames: x.ColumnNames,
	}
	for _, k := range x.Keys {
		item := syntax.OrderItem{Expr: l.copyOf(k.Expr), Descending: k.Descending, NullsFirst: k.NullsFirst}
		if k.Expr == nil {
			item.Expr = columnRef(l.Columns[k.Column].Name)
		}
		def.Keys = append(def.Keys, syntax.IndexKey{
			OrderItem: item, OperatorClass: k.OperatorClass, ClassOptions: optionsOf(k.ClassOptions), Collation: k.Collation,
		})
	}
	return def
}

func columnRef(name string) syntax.Expr { return &syntax.ColumnRef{Names: []string{name}} }
