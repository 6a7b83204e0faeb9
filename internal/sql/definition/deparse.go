package definition

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Names tells what objects are called today. A name has a schema only if the search path would not
// find the object without. Its methods fail by panicking with a sqlerr.Refusal.
type Names interface {
	// Relation returns a relation's name with its schema, and as the search path allows.
	Relation(stored syntax.Name) (full, short syntax.Name)
	// Columns returns the names of a relation's columns by slot, with "" for a dropped one.
	Columns(relation syntax.Name) []string
	// RowType returns the type of a relation's rows, or nil.
	RowType(relation syntax.Name) *types.Type
	Type(id syntax.ObjectID) *types.Type
	TypeName(t *types.Type) syntax.Name
	// Slots is a [Slots].
	Slots(t *types.Type) []int
	Function(call *syntax.Call) syntax.Name
	// OperatorSchema returns the schema to write for the operators of an extension, if one is needed.
	OperatorSchema(extension syntax.ObjectID) string
	Constraint(id syntax.ObjectID) string
}

// Deparser turns resolved trees into trees of names that mean the same, for [syntax.Format] to
// write. It chooses the same forms as PostgreSQL's pg_get_viewdef and its like.
type Deparser struct {
	Names  Names
	Values types.Env // for writing constants
}

// Owner is the table whose row an expression reads.
type Owner struct {
	Name    string
	Columns []string // by slot, with "" for a dropped one
	RowType *types.Type
}

// Expr deparses an expression that stands alone. Without an owner, the only column is a domain's VALUE.
func (d Deparser) Expr(e syntax.Expr, owner *Owner) (_ syntax.Expr, err error) {
	defer sqlerr.Catch(&err)
	w := d.start()
	if owner != nil {
		w.enterOwner(owner)
	}
	return w.expr(syntax.Clone(e)), nil
}

// Query deparses the query of a view whose columns have the given names.
func (d Deparser) Query(q *syntax.Query, columns []string) (_ *syntax.Query, err error) {
	defer sqlerr.Catch(&err)
	q = syntax.Clone(q)
	if _, isValues := q.Body.(*syntax.Values); isValues && !slices.Equal(syntax.OutputNames(q), columns) {
		q = selectFrom(q)
	}
	d.start().statement(q, outputs{names: columns, visible: true})
	return q, nil
}

// selectFrom returns a query that shows the columns of a VALUES list, which cannot name them itself.
func selectFrom(values *syntax.Query) *syntax.Query {
	const item = math.MaxInt32
	body := &syntax.Select{From: []syntax.TableExpr{&syntax.DerivedTable{Query: values, Alias: syntax.Alias{Name: "*VALUES*", Number: item}}}}
	for slot := range syntax.OutputNames(values) {
		body.Targets = append(body.Targets, syntax.Target{Expr: &syntax.Column{ColumnKey: syntax.ColumnKey{Item: item, Slot: slot}}})
	}
	return &syntax.Query{Body: body}
}

// Body deparses the body of a routine, whose parameters have the given names or "".
func (d Deparser) Body(body *syntax.StandardBody, routine string, params []string) (_ *syntax.StandardBody, err error) {
	defer sqlerr.Catch(&err)
	body = syntax.Clone(body)
	w := d.start()
	w.routine = routine
	w.params = params
	w.level = &level{}
	syntax.EditChildren(body, w.node)
	return body, nil
}

// deparsing rewrites a private copy of one tree.
type deparsing struct {
	Deparser
	level *level
	// references tells how to write each column that is in scope. A query overwrites only the entries
	// of queries that it cannot see, since its items' numbers are above those that it can.
	references map[syntax.ColumnKey]reference
	routine    string
	params     []string
}

func (d Deparser) start() *deparsing {
	return &deparsing{Deparser: d, references: map[syntax.ColumnKey]reference{}}
}

func (w *deparsing) expr(e syntax.Expr) syntax.Expr {
	if e == nil {
		return nil
	}
	return w.node(e).(syntax.Expr)
}

func (w *deparsing) node(n syntax.Node) syntax.Node {
	switch n := n.(type) {
	case syntax.Statement:
		w.statement(n, outputs{})
		return n
	case *syntax.Column:
		return w.column(n.ColumnKey)
	case *syntax.Constant:
		return w.constant(n)
	case *syntax.Param:
		return w.param(n)
	case *syntax.TypeName:
		named := w.typeName(w.Names.Type(n.ID))
		named.Modifiers = n.Modifiers
		named.Array = named.Array || n.Array
		return named
	case *syntax.Cast:
		return w.cast(n)
	case *syntax.Row:
		w.row(n)
		return n
	case *syntax.Field:
		if n.Type != 0 {
			n.Name = FieldName(w.Names, n.Type, n.Slot)
			n.Type = 0
		}
	case *syntax.Call:
		n.Name = w.Names.Function(n)
		n.Callee = syntax.Callee{}
	case *syntax.Operator:
		n.Schema = w.Names.OperatorSchema(n.Extension)
		n.Extension = 0
	case *syntax.Quantified:
		n.Schema = w.Names.OperatorSchema(n.Extension)
		n.Extension = 0
	}
	syntax.EditChildren(n, w.node)
	return conventional(n)
}

// conventional returns the form in which PostgreSQL shows a node that can be written in several.
func conventional(n syntax.Node) syntax.Node {
	switch n := n.(type) {
	case *syntax.IsDistinct:
		if n.Not {
			return &syntax.Not{Expr: &syntax.IsDistinct{Left: n.Left, Right: n.Right}}
		}
	case *syntax.In:
		if n.Not && n.Query != nil {
			return &syntax.Not{Expr: &syntax.In{Expr: n.Expr, Query: n.Query}}
		}
	case *syntax.Quantified:
		if n.Operator == "=" && !n.All && n.Query != nil {
			return &syntax.In{Expr: n.Left, Query: n.Query}
		}
	}
	return n
}

func (w *deparsing) param(p *syntax.Param) syntax.Expr {
	if p.Number > len(w.params) || w.params[p.Number-1] == "" {
		return p
	}
	if w.level.any(func(l *level) bool { return slices.Contains(l.names, w.routine) }) {
		return p
	}
	name := w.params[p.Number-1]
	if w.level.hasItems() { // whose columns would come first
		return &syntax.ColumnRef{Names: []string{w.routine, name}}
	}
	return &syntax.ColumnRef{Names: []string{name}}
}

func (w *deparsing) typeName(t *types.Type) *syntax.TypeName {
	if t.IsArray() && t.ArrayOID == 0 {
		return &syntax.TypeName{Name: w.Names.TypeName(t.Elem), Array: true}
	}
	return &syntax.TypeName{Name: w.Names.TypeName(t)}
}

// FieldName returns today's name for a slot of a composite type.
func FieldName(names Names, typeID syntax.ObjectID, slot int) string {
	t := names.Type(typeID)
	i := slices.Index(names.Slots(t), slot)
	expect(i >= 0)
	return t.Fields[i].Name
}

// row gives a row that is cast to a composite type the fields that the type has now.
func (w *deparsing) row(r *syntax.Row) {
	if r.Type != 0 {
		t := w.Names.Type(r.Type)
		r.Fields = FieldsNow(r, t, w.Names.Slots)
		r.Type = 0
		r.Slots = nil
	}
	w.list(r.Fields)
}

// FieldsNow returns an expression for each field that the type of a resolved row has now.
func FieldsNow(r *syntax.Row, t *types.Type, slots Slots) []syntax.Expr {
	fields := make([]syntax.Expr, len(t.Fields))
	for i, slot := range slots(t) {
		if stored := slices.Index(r.Slots, slot); stored >= 0 {
			fields[i] = r.Fields[stored]
		} else {
			fields[i] = NewConstant(t.Fields[i].Type.Base(), types.Null, slots)
		}
	}
	return fields
}

// list deparses expressions in a place where t.* would stand for many.
func (w *deparsing) list(exprs []syntax.Expr) {
	for i, e := range exprs {
		exprs[i] = w.single(e)
	}
}

// single deparses one such expression. A cast keeps a whole row in one piece.
func (w *deparsing) single(e syntax.Expr) syntax.Expr {
	named := w.expr(e)
	if c, ok := e.(*syntax.Column); ok && c.Slot == syntax.WholeRow {
		return &syntax.Cast{Expr: named, Type: w.typeName(cmp.Or(w.references[c.ColumnKey].rowType, types.Record))}
	}
	return named
}

func (w *deparsing) cast(c *syntax.Cast) syntax.Expr {
	// A constant that is only given a length or a precision is written with one cast.
	constant, ok := c.Expr.(*syntax.Constant)
	sameType := ok && w.resolvedType(c.Type).Is(w.Names.Type(constant.Type))
	c.Type = w.node(c.Type).(*syntax.TypeName)
	c.Expr = w.expr(c.Expr)
	if typed, ok := c.Expr.(*syntax.Cast); ok && sameType {
		c.Expr = typed.Expr
	}
	return c
}

func (w *deparsing) resolvedType(name *syntax.TypeName) *types.Type {
	if name.Array {
		return types.ArrayOf(w.Names.Type(name.ID))
	}
	return w.Names.Type(name.ID)
}

// constant returns a literal, with a cast unless it would be read as its type without.
func (w *deparsing) constant(c *syntax.Constant) syntax.Expr {
	literal, t := w.literal(c)
	switch text := literal.Text; {
	case literal.Kind == syntax.NullLiteral:
	case t.Is(types.Bool):
		return &syntax.Literal{Kind: syntax.BoolLiteral, Text: strconv.FormatBool(text == "t")}
	case t.Is(types.Int4) && text[0] != '-':
		return &syntax.Literal{Kind: syntax.IntegerLiteral, Text: text}
	case t.Is(types.Numeric) && text[0] != '-' && strings.Contains(text, "."):
		return &syntax.Literal{Kind: syntax.NumericLiteral, Text: text}
	}
	return &syntax.Cast{Expr: literal, Type: w.typeName(t)}
}

func (w *deparsing) literal(c *syntax.Constant) (*syntax.Literal, *types.Type) {
	t := w.Names.Type(c.Type)
	v := sqlerr.Must(ValueOf(c, t, w.Names.Slots))
	if v.IsNull() {
		return &syntax.Literal{Kind: syntax.NullLiteral}, t
	}
	return &syntax.Literal{Kind: syntax.StringLiteral, Text: t.Text(w.Values, v)}, t
}
