package ddl

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// likeness spells out what LIKE copies from a relation, as if it had been written.
type likeness struct {
	*catalog.Table
	// including holds the options of LIKE. With "counters", an identity column
	// becomes a plain one that counts from the same sequence.
	including map[string]bool
}

func treeOf(e *catalog.Expr) syntax.Expr {
	if e == nil {
		return nil
	}
	return e.Tree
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
		def.Default = treeOf(c.Default)
	}
	if c.Identity != catalog.NoIdentity && l.including["identity"] {
		def.Identity = &syntax.IdentityDef{Always: c.Identity == catalog.IdentityAlways}
	}
	if l.including["generated"] {
		def.Generated, def.Stored = treeOf(c.Generated), !c.Virtual
	}
	return def
}

func (l likeness) constraints() (defs []*syntax.Constraint) {
	for _, k := range l.Constraints() {
		if k.Kind == syntax.NotNull || k.Check != nil && l.including["constraints"] || k.Index != nil && l.including["indexes"] {
			defs = append(defs, l.constraint(k))
		}
	}
	return defs
}

// constraint leaves it to the caller to say what a foreign key refers to.
func (l likeness) constraint(k catalog.Constraint) *syntax.Constraint {
	def := &syntax.Constraint{Kind: k.Kind, Name: k.Name, Deferrable: k.Deferrable, InitiallyDeferred: k.InitiallyDeferred, NoInherit: k.NoInherit}
	if k.Kind == syntax.Exclude {
		def.Name, def.Index, def.Operators = "", l.index(k.Index), k.Index.Exclusion
		return def
	}
	def.Columns = l.idents(k.Columns)
	switch fk := k.ForeignKey; {
	case k.Check != nil:
		def.Check, def.NotValid = k.Check.Expr.Tree, k.Check.NotValid
	case k.Index != nil:
		def.Name, def.Include, def.NullsNotDistinct = "", l.idents(k.Index.Include), k.Index.NullsNotDistinct
	case fk != nil:
		def.MatchFull, def.NotValid = fk.MatchFull, fk.NotValid
		def.OnDelete, def.OnUpdate, def.SetColumns = fk.OnDelete, fk.OnUpdate, l.idents(fk.SetColumns)
	}
	return def
}

func (l likeness) indexes() (defs []*syntax.CreateIndex) {
	for _, x := range l.Indexes {
		if x.Constraint == 0 && l.including["indexes"] {
			defs = append(defs, l.index(x))
		}
	}
	return defs
}

func (l likeness) index(x *catalog.Index) *syntax.CreateIndex {
	def := &syntax.CreateIndex{
		Unique: x.Unique, NullsNotDistinct: x.NullsNotDistinct, Method: x.Method, Include: l.idents(x.Include), Where: treeOf(x.Where),
	}
	for _, k := range x.Keys {
		item := syntax.OrderItem{Expr: treeOf(k.Expr), Descending: k.Descending, NullsFirst: k.NullsFirst}
		if k.Expr == nil {
			item.Expr = columnRef(l.Columns[k.Column].Name)
		}
		def.Keys = append(def.Keys, syntax.IndexKey{OrderItem: item, OperatorClass: k.OperatorClass, Collation: k.Collation})
	}
	return def
}

func columnRef(name string) syntax.Expr { return &syntax.ColumnRef{Names: []string{name}} }
