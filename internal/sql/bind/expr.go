package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Kind tells what an [Expr] computes, and so which of its fields are in use.
type Kind uint8

// The kinds of expression.
const (
	Const       Kind = iota // Value
	Param                   // parameter Index, from 0
	ColumnRef               // Column
	Call                    // Call(Args...); Name lists the names of the arguments, if they have any
	Cast                    // Args[0] through Cast
	And                     // all of Args
	Or                      // any of Args
	Not                     // NOT Args[0]
	IsNull                  // Args[0] IS NULL; of a row, whether all fields are
	IsNotNull               // Args[0] IS NOT NULL; of a row, whether no field is
	IsDistinct              // Args[0] IS DISTINCT FROM Args[1], where Call is their equality
	Case                    // Args are pairs of a condition and a result, then the ELSE
	Coalesce                // the first of Args that is not NULL
	Greatest                // of Args
	Least                   // of Args
	Let                     // Args[1], with Column set to Args[0]
	AnyElement              // Args[0] Call ANY (Args[1])
	AllElements             // Args[0] Call ALL (Args[1])
	MakeArray               // ARRAY[Args...]
	MakeRow                 // ROW(Args...)
	Field                   // field Index of Args[0]
	Element                 // Args[0][Args[1]][Args[2]]...
	Slice                   // Args[0][Args[1]:Args[2]]...
	SetElement              // Args[0] with Args[1] stored at [Args[2]][Args[3]]...
	RowRevision             // the revision that wrote the row whose key is Args[0]
	ScalarQuery             // the one value of Query
	Exists                  // whether Query has a row
	ArrayQuery              // ARRAY(Query)
	AnyQuery                // whether Args[0], which reads Query's columns, holds for a row of it
	grouping                // GROUPING(Args...), until the groups are known
)

// Expr is a typed value expression. One struct serves all kinds, so that code
// which only walks, compares or rewrites expressions needs no case for each.
type Expr struct {
	Kind   Kind
	Type   *types.Type
	Args   []*Expr
	Value  types.Value
	Column ColumnID
	Index  int
	Name   string
	Call   *builtin.Call
	Cast   *Conversion
	Query  *Subquery

	literal     *syntax.Literal // that it came from, while a definition is recorded
	constructor bool            // it was written as ROW(...), perhaps with a cast
	position    int             // one more than its offset in the text, or 0
	parts       int             // the binder's count of its nodes, or 0
}

// Conversion is a cast that changes a value. One that only changes its type
// leaves no node.
type Conversion struct {
	builtin.Cast
	To *types.Type
}

// Subquery is a query inside an expression. Expressions that were copied from
// one another share it, and with it its plan and its cached result.
type Subquery struct {
	Rel     Rel
	Columns []ColumnID

	// written is the expression that it came from, in the clauses whose
	// expressions must be matched with one another.
	written syntax.Expr
}

// NewConst returns a constant.
func NewConst(t *types.Type, v types.Value) *Expr { return &Expr{Kind: Const, Type: t, Value: v} }

// NewBool returns TRUE or FALSE.
func NewBool(v bool) *Expr { return NewConst(types.Bool, types.NewBool(v)) }

// NewRef returns a reference to a column.
func NewRef(c ColumnID, t *types.Type) *Expr { return &Expr{Kind: ColumnRef, Type: t, Column: c} }

// NewCondition returns a boolean expression of the given kind. AND and OR of a
// single term are that term.
func NewCondition(kind Kind, args ...*Expr) *Expr {
	if kind == And || kind == Or {
		switch len(args) {
		case 0:
			return NewBool(kind == And)
		case 1:
			return args[0]
		}
	}
	return &Expr{Kind: kind, Type: types.Bool, Args: args}
}

// Pos returns the byte offset of the expression in the text, or -1.
func (e *Expr) Pos() int { return e.position - 1 }

// As returns e with another type that has the same representation.
func (e *Expr) As(t *types.Type) *Expr {
	if e.Type == t {
		return e
	}
	retyped := *e
	retyped.Type = t
	return &retyped
}

// WithArgs returns a copy of e with other arguments.
func (e *Expr) WithArgs(args ...*Expr) *Expr {
	changed := *e
	changed.Args = args
	changed.parts = 0
	return &changed
}

// MapArgs returns e with f applied to each argument, or e itself if f changes none.
func (e *Expr) MapArgs(f func(*Expr) *Expr) *Expr {
	if args, changed := mapExprs(e.Args, f); changed {
		return e.WithArgs(args...)
	}
	return e
}

func mapExprs(exprs []*Expr, f func(*Expr) *Expr) (mapped []*Expr, changed bool) {
	mapped = exprs
	for i, e := range exprs {
		if m := f(e); m != e {
			if !changed {
				mapped = slices.Clone(exprs)
				changed = true
			}
			mapped[i] = m
		}
	}
	return mapped, changed
}

// Contains reports whether e or a part of it matches, not looking into subqueries.
func (e *Expr) Contains(match func(*Expr) bool) bool {
	return match(e) || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.Contains(match) })
}

// DeeperThan reports whether e has more than so many levels, not looking into subqueries.
func (e *Expr) DeeperThan(levels int) bool {
	return levels == 0 || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return arg.DeeperThan(levels - 1) })
}

// HasSubquery reports whether there is a subquery in e.
func (e *Expr) HasSubquery() bool { return e.Contains(func(x *Expr) bool { return x.Query != nil }) }

// Terms returns the operands of a nest of ANDs, or of ORs. Any other
// expression is its own only term, and nil has none.
func (e *Expr) Terms(kind Kind) []*Expr {
	if e == nil {
		return nil
	}
	if e.Kind != kind {
		return []*Expr{e}
	}
	var terms []*Expr
	for _, arg := range e.Args {
		terms = append(terms, arg.Terms(kind)...)
	}
	return terms
}

// Comparison returns which comparison e is, or 0.
func (e *Expr) Comparison() builtin.Comparison {
	if e.Kind != Call {
		return 0
	}
	return e.Call.Func.Comparison
}

// Hashable reports whether e is an equality that a hash table can test. It cannot for rows that may
// be of unlike types: it would find no match, where comparing them is an error.
func (e *Expr) Hashable() bool {
	if e.Comparison() != builtin.Eq {
		return false
	}
	left, right := e.Args[0].Type, e.Args[1].Type
	return !left.HasOpenRecord() && left.SameFields(right)
}

// Columns returns the columns that must be set for e to be evaluated.
func (e *Expr) Columns() ColumnSet {
	if e.Kind == ColumnRef {
		return SetOf(e.Column)
	}
	columns := ColumnsOf(e.Args)
	if e.Query != nil {
		shape := ShapeOf(e.Query.Rel)
		return columns.Minus(shape.Defined).Union(shape.Free)
	}
	return columns.Minus(SetOf(e.Column))
}

// ColumnsOf returns the columns that any of the expressions reads.
func ColumnsOf(exprs []*Expr) ColumnSet {
	var columns ColumnSet
	for _, e := range exprs {
		columns = columns.Union(e.Columns())
	}
	return columns
}

// Volatility returns that of the most volatile part of e.
func (e *Expr) Volatility() builtin.Volatility {
	v := builtin.Immutable
	switch {
	case e.Call != nil:
		v = e.Call.Func.Volatility
	case e.Cast != nil:
		v = e.Cast.Volatility
	case e.Query != nil && ShapeOf(e.Query.Rel).Volatile:
		v = builtin.Volatile
	case e.Query != nil, e.Kind == Param, e.Kind == RowRevision:
		v = builtin.Stable
	}
	for _, arg := range e.Args {
		v = max(v, arg.Volatility())
	}
	return v
}

// Volatile reports whether it matters how often e is evaluated.
func (e *Expr) Volatile() bool { return e.Volatility() == builtin.Volatile }

// Equal reports whether two expressions compute the same value in the same way.
func (e *Expr) Equal(other *Expr) bool {
	switch {
	case e == other:
		return true
	case e == nil || other == nil:
		return false
	case e.Kind != other.Kind || e.Index != other.Index:
		return false
	case e.Query != other.Query:
		return e.Query.written != nil && other.Query.written != nil && e.Columns().Equal(other.Columns()) &&
			syntax.FormatExpr(e.Query.written) == syntax.FormatExpr(other.Query.written)
	case e.Column != other.Column:
		// The column that a Let defines is only a name for its value.
		return e.Kind != ColumnRef && e.Equal(other.renamed(other.Column, e.Column))
	case e.Kind == Const:
		return e.Type.Category == other.Type.Category && types.Identical(e.Value, other.Value)
	case e.Call != nil && (!sameFunction(e.Call, other.Call) || e.Name != other.Name):
		return false
	case e.Cast != nil && !sameType(e.Cast.To, other.Cast.To):
		return false
	}
	return slices.EqualFunc(e.Args, other.Args, (*Expr).Equal)
}

func (e *Expr) renamed(from, to ColumnID) *Expr {
	e = e.MapArgs(func(arg *Expr) *Expr { return arg.renamed(from, to) })
	if e.Column == from {
		e = e.WithArgs(e.Args...)
		e.Column = to
	}
	return e
}

func sameType(a, b *types.Type) bool { return a.Is(b) && a.Mod == b.Mod }

// sameFunction cannot compare pointers, since a call with defaults or named
// arguments has a wrapper of its own.
func sameFunction(a, b *builtin.Call) bool {
	return a.Func.OID == b.Func.OID && a.Func.Name == b.Func.Name && slices.EqualFunc(a.Args, b.Args, (*types.Type).Is)
}
