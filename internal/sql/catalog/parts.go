package catalog

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Constraint is any constraint of a table. Which of the last fields is set
// depends on Kind.
type Constraint struct {
	ID      ID
	Name    string
	Kind    syntax.ConstraintKind
	Columns []int
	Deferral
	// Inheritance points into the descriptor. That of a key is made up, and names the parent's index.
	*Inheritance

	Check      *Check
	Index      *Index
	ForeignKey *ForeignKey
	Trigger    *Trigger
}

// Constraints lists the table's constraints.
func (t *Table) Constraints() []Constraint {
	var all []Constraint
	for slot, c := range t.Columns {
		if c.NotNullID != 0 {
			all = append(all, Constraint{ID: c.NotNullID, Name: c.NotNullName, Kind: syntax.NotNull, Columns: []int{slot}, Inheritance: &c.NotNullInheritance})
		}
	}
	for _, c := range t.Checks {
		all = append(all, Constraint{ID: c.ID, Name: c.Name, Kind: syntax.Check, Columns: c.Expr.Columns, Check: c, Inheritance: &c.Inheritance})
	}
	for _, x := range t.Indexes {
		k := Constraint{ID: x.Constraint, Name: x.Name, Kind: syntax.Unique, Columns: x.KeySlots(), Deferral: x.Deferral, Index: x}
		k.Inheritance = new(Inheritance)
		if x.Parent != 0 {
			k.InheritedFrom = []ID{x.Parent}
		}
		if x.Primary {
			k.Kind = syntax.PrimaryKey
		} else if x.Exclusion != nil {
			k.Kind = syntax.Exclude
		}
		if k.ID != 0 {
			all = append(all, k)
		}
	}
	for _, f := range t.ForeignKeys {
		all = append(all, Constraint{ID: f.ID, Name: f.Name, Kind: syntax.ForeignKey, Columns: f.Columns, Deferral: f.Deferral, ForeignKey: f, Inheritance: &f.Inheritance})
	}
	for _, g := range t.Triggers {
		if g.Constraint {
			all = append(all, Constraint{ID: g.ID, Name: g.ConstraintName, Kind: syntax.ConstraintTrigger, Deferral: g.Deferral, Trigger: g, Inheritance: new(Inheritance)})
		}
	}
	return all
}

// Constraint returns the constraint of the given name.
func (t *Table) Constraint(name string) (Constraint, bool) {
	for _, k := range t.Constraints() {
		if k.Name == name {
			return k, true
		}
	}
	return Constraint{}, false
}

// IndexByID returns the table's index with the given ID, or nil.
func (t *Table) IndexByID(id ID) *Index {
	return t.FindIndex(func(x *Index) bool { return x.ID == id })
}

// ColumnNames returns the names of the columns in the given slots.
func (t *Table) ColumnNames(slots []int) []string {
	names := make([]string, len(slots))
	for i, slot := range slots {
		names[i] = t.Columns[slot].Name
	}
	return names
}

// Exprs returns the expressions in the index's keys and predicate.
func (x *Index) Exprs() []*Expr {
	all := present(nil, x.Where)
	for _, k := range x.Keys {
		all = present(all, k.Expr)
	}
	return all
}

// Slots returns the slots that the index's definition mentions.
func (x *Index) Slots() []int {
	slots := append([]int(nil), x.Include...)
	for _, k := range x.Keys {
		if k.Expr == nil {
			slots = append(slots, k.Column)
		}
	}
	for _, e := range x.Exprs() {
		slots = append(slots, e.Columns...)
	}
	return slots
}

// InputTypes returns the types of the parameters that callers pass.
func (f *Function) InputTypes() []ID {
	var ids []ID
	for _, p := range f.Params {
		if p.Mode.IsInput() {
			ids = append(ids, p.TypeID)
		}
	}
	return ids
}

// Outputs returns the parameters that are part of the result.
func (f *Function) Outputs() []Param {
	return slices.DeleteFunc(slices.Clone(f.Params), func(p Param) bool { return !p.Mode.IsOutput() })
}

// Signature returns the name that f has in the space of Functions.
func (f *Function) Signature() string {
	signature := []byte(f.Name + "\x00")
	for _, id := range f.InputTypes() {
		signature = appendID(signature, id)
	}
	return string(signature)
}

func present(all []*Expr, exprs ...*Expr) []*Expr {
	for _, e := range exprs {
		if e != nil {
			all = append(all, e)
		}
	}
	return all
}

// Exprs returns all the stored expressions in a descriptor.
func Exprs(d Descriptor) []*Expr {
	var all []*Expr
	var checks []*Check
	switch d := d.(type) {
	case *Table:
		for _, c := range d.Columns {
			all = present(all, c.Default, c.Generated)
		}
		for _, x := range d.Indexes {
			all = append(all, x.Exprs()...)
		}
		for _, trigger := range d.Triggers {
			all = present(all, trigger.When)
		}
		checks = d.Checks
	case *Type:
		all = present(all, d.Default)
		checks = d.Checks
	case *Function:
		for _, p := range d.Params {
			all = present(all, p.Default)
		}
		if a := d.Aggregate; a != nil {
			all = present(all, a.Step, a.Final)
		}
	}
	for _, c := range checks {
		all = append(all, c.Expr)
	}
	return all
}

// mentions returns the IDs that a descriptor refers to, perhaps repeatedly.
func mentions(d Descriptor) []ID {
	var ids []ID
	uses := slices.Clone(d.Common().Uses)
	for _, e := range Exprs(d) {
		uses = append(uses, e.Uses...)
	}
	for _, use := range uses {
		ids = append(ids, use.ID)
	}
	switch d := d.(type) {
	case *Table:
		for _, c := range d.Columns {
			ids = append(ids, c.TypeID)
		}
		for _, x := range d.Indexes {
			for _, use := range x.Uses {
				ids = append(ids, use.ID)
			}
		}
		for _, f := range d.ForeignKeys {
			ids = append(ids, f.Parent)
		}
		for _, trigger := range d.Triggers {
			ids = append(ids, trigger.Function)
		}
		if d.Sequence != nil {
			ids = append(ids, d.Sequence.OwnerTable)
		}
	case *Type:
		ids = append(ids, d.Base)
	case *Function:
		ids = append(ids, d.Returns)
		if d.Aggregate != nil {
			ids = append(ids, d.Aggregate.State)
		}
		for _, p := range d.Params {
			ids = append(ids, p.TypeID)
		}
	}
	return ids
}

// IsIdentitySequence reports whether a sequence that t owns counts an identity column.
func (t *Table) IsIdentitySequence(sequence *Table) bool {
	c := t.Columns[sequence.Sequence.OwnerColumn]
	return c.Identity != NoIdentity && c.IdentitySequence() == sequence.ID
}

// HasOption reports whether one of a relation's Boolean options is on.
func (t *Table) HasOption(name string) bool {
	return slices.ContainsFunc(t.Options, func(option string) bool {
		value, named := strings.CutPrefix(option, name+"=")
		on, _ := types.ParseBool(value)
		return named && on
	})
}
