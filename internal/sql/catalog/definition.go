package catalog

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/quoratedb/quorate/internal/sql/definition"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Expr is a stored expression: see package definition.
type Expr struct {
	Encoded json.RawMessage
	Tree    syntax.Expr `json:"-"`
	Columns []int       `json:",omitempty"` // the slots that it reads of its own table
	Uses    []Use       `json:",omitempty"`
}

// Query is a view's stored query, whose outputs are the view's columns in order. What it depends on
// is in the Uses of the view.
type Query struct {
	Encoded json.RawMessage
	Tree    *syntax.Query `json:"-"`
	// Origins gives, for each output, the column that it shows unchanged, if any.
	Origins []Origin `json:",omitempty"`
}

// Origin is a column of a relation, by its number from 1.
type Origin struct {
	Table  ID
	Attnum int
}

// StandardBody is the stored body of a routine in standard SQL. What it depends on is in the Uses
// of the routine.
type StandardBody struct {
	Encoded json.RawMessage
	Tree    *syntax.StandardBody `json:"-"`
}

// NewExpr returns the stored form of a resolved expression.
func NewExpr(c *Catalog, tree syntax.Expr) (*Expr, error) {
	e := &Expr{Encoded: definition.Encode(tree)}
	var err error
	if e.Uses, err = UsesOf(c, tree); err != nil {
		return nil, err
	}
	_, e.Columns = definition.Dependencies(tree)
	// Decoded again, the tree is just what every other session will see.
	return e, decodeOnce(e.Encoded, &e.Tree)
}

// Reads returns the slots of its own table that e depends on. Unlike Columns, it counts a reference to the whole row.
func (e *Expr) Reads(t *Table) []int {
	slots := e.Columns
	syntax.Walk(e.Tree, func(n syntax.Node) bool {
		if c, ok := n.(*syntax.Column); ok && c.Name == "" && c.Slot == syntax.WholeRow {
			slots = t.LiveSlots()
		}
		return true
	})
	return slots
}

// UsesOf lists the objects that a resolved tree cannot exist without. A row type or an array type
// counts as the object that it comes with.
func UsesOf(c *Catalog, tree syntax.Node) (uses []Use, err error) {
	dependencies, _ := definition.Dependencies(tree)
	for _, d := range dependencies {
		id, err := c.usedObject(ID(d.ID))
		if err != nil {
			return nil, err
		}
		if id == 0 {
			continue
		}
		i := slices.IndexFunc(uses, func(u Use) bool { return u.ID == id })
		if i < 0 {
			i = len(uses)
			uses = append(uses, Use{ID: id})
		}
		uses[i].Columns = slices.Compact(slices.Sorted(slices.Values(append(uses[i].Columns, d.Slots...))))
	}
	return uses, nil
}

// usedObject returns zero for what is built in, and for a regclass constant that names nothing.
func (c *Snapshot) usedObject(id ID) (ID, error) {
	extension, err := c.ExtensionOfType(id)
	if extension != nil {
		return extension.ID, nil
	}
	if err != nil || id < FirstUserID {
		return 0, err
	}
	holder, err := c.Holder(id)
	if holder == nil {
		return 0, err
	}
	if t, ok := holder.(*Table); ok && t.FindIndex(func(x *Index) bool { return x.ID == id || x.Constraint == id }) != nil {
		return id, nil
	}
	return holder.Common().ID, nil
}

// decodeDefinitions fills in the trees of a descriptor.
func decodeDefinitions(d Descriptor) (err error) {
	for _, e := range Exprs(d) {
		err = cmp.Or(err, decodeOnce(e.Encoded, &e.Tree))
	}
	if t, ok := d.(*Table); ok && t.Query != nil {
		err = cmp.Or(err, decodeOnce(t.Query.Encoded, &t.Query.Tree))
	}
	if f, ok := d.(*Function); ok && f.Standard != nil {
		err = cmp.Or(err, decodeOnce(f.Standard.Encoded, &f.Standard.Tree))
	}
	return err
}

// decodeOnce does not write to a tree that is there, which a draft may share with other sessions.
func decodeOnce[T interface {
	comparable
	syntax.Node
}](encoded []byte, tree *T) (err error) {
	var none T
	if *tree == none {
		*tree, err = definition.Decode[T](encoded)
	}
	return err
}

// hasInvalidExpr reports whether a key or the predicate cannot be bound: see [syntax.Invalid].
func (x *Index) hasInvalidExpr() bool {
	return slices.ContainsFunc(x.Exprs(), func(e *Expr) bool {
		_, invalid := e.Tree.(*syntax.Invalid)
		return invalid
	})
}

// ValueTable returns a table whose one column stands for the value in a domain's check.
func ValueTable(base *types.Type) *Table {
	value := &Column{Name: "value"}
	value.SetType(base)
	return &Table{Columns: []*Column{value}}
}

// IdentitySequence returns the sequence that an identity column counts from.
func (c *Column) IdentitySequence() ID { return c.Default.Uses[0].ID }

// KeyName returns what an index calls its column for an expression of names, given what it calls
// those before.
func KeyName(e syntax.Expr, earlier []string) string {
	base := cmp.Or(syntax.ImpliedName(e, func() string { return "" }), "expr")
	name := base
	for n := 1; slices.Contains(earlier, name); n++ {
		name = base + strconv.Itoa(n)
	}
	return name
}
