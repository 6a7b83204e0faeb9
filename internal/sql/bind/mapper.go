package bind

import (
	"slices"
	"sync/atomic"

	"github.com/quoratedb/quorate/internal/sql/builtin"
)

// Mapper visits the parts of one operator, and may replace its inputs and
// expressions. Any of its functions may be nil.
type Mapper struct {
	Input   func(Rel) Rel
	Expr    func(*Expr) *Expr
	Reads   func(...ColumnID) // columns that are read other than by an expression
	Defines func(...ColumnID)
}

// Shape is what must be known of a subtree in order to move or cache it.
type Shape struct {
	Defined ColumnSet // the columns that it sets
	Free    ColumnSet // the columns that it reads from further out
	// Volatile is set if it calls a volatile function, locks or writes.
	Volatile bool
}

type memo struct{ shape atomic.Pointer[Shape] }

func (m *memo) cache() *memo { return m }

// ShapeOf returns the shape of a subtree. It is cached in the tree, which sessions may plan at once.
func ShapeOf(r Rel) Shape {
	m := r.cache()
	shape := m.shape.Load()
	if shape == nil {
		shape = computeShape(r)
		m.shape.Store(shape)
	}
	return *shape
}

func computeShape(r Rel) *Shape {
	s := new(Shape)
	r.Map(Mapper{
		Input: func(input Rel) Rel {
			in := ShapeOf(input)
			s.Defined = s.Defined.Union(in.Defined)
			s.Free = s.Free.Union(in.Free)
			s.Volatile = s.Volatile || in.Volatile
			return input
		},
		Expr: func(e *Expr) *Expr {
			s.Free = s.Free.Union(e.Columns())
			s.Volatile = s.Volatile || e.Volatile()
			return e
		},
		Reads:   func(columns ...ColumnID) { s.Free = s.Free.With(columns...) },
		Defines: func(columns ...ColumnID) { s.Defined = s.Defined.With(columns...) },
	})
	switch r := r.(type) {
	case *Lock, *Modify, *Feed:
		s.Volatile = true
	case *Aggregate:
		s.Volatile = s.Volatile || slices.ContainsFunc(r.Calls, func(c AggregateCall) bool {
			return c.Call.Func.Volatility == builtin.Volatile
		})
	case *Window:
		s.Volatile = s.Volatile || slices.ContainsFunc(r.Calls, func(c WindowCall) bool {
			return c.Call.Func.Volatility == builtin.Volatile
		})
	case *CommonScan:
		// Its query runs again for other values of the outer columns that it reads, and else only once.
		s.Volatile = r.Table.Rel != nil && !s.Free.Empty() && ShapeOf(r.Table.Rel).Volatile
	}
	s.Free = s.Free.Minus(s.Defined)
	return s
}

// Inputs returns the inputs of an operator.
func Inputs(r Rel) []Rel {
	var inputs []Rel
	r.Map(Mapper{Input: func(input Rel) Rel {
		inputs = append(inputs, input)
		return input
	}})
	return inputs
}

func (m Mapper) input(r Rel) Rel {
	if m.Input == nil {
		return r
	}
	return m.Input(r)
}

func (m Mapper) expr(e *Expr) *Expr {
	if m.Expr == nil || e == nil {
		return e
	}
	return m.Expr(e)
}

func (m Mapper) exprs(exprs []*Expr) []*Expr {
	mapped, _ := mapExprs(exprs, m.expr)
	return mapped
}

func (m Mapper) reads(columns ...ColumnID) {
	if m.Reads != nil {
		m.Reads(columns...)
	}
}

func (m Mapper) defines(columns ...ColumnID) {
	if m.Defines != nil {
		m.Defines(columns...)
	}
}

func (m Mapper) definitions(definitions []Definition) []Definition {
	return mapSlice(definitions, func(d Definition) Definition {
		m.defines(d.Column)
		return Definition{d.Column, m.expr(d.Expr)}
	})
}

func (m Mapper) keys(keys []SortKey) []SortKey {
	return mapSlice(keys, func(k SortKey) SortKey { return SortKey{m.expr(k.Expr), k.Order} })
}

func (m Mapper) branch(b Branch) Branch {
	m.reads(b.Columns...)
	return Branch{m.input(b.Rel), b.Columns}
}

func (m Mapper) recheck(r Recheck) Recheck {
	return Recheck{m.definitions(r.Definitions), m.exprs(r.Conditions)}
}

func (m Mapper) action(a Action) Action {
	a.Condition = m.expr(a.Condition)
	a.Set = m.definitions(a.Set)
	return a
}

func (m Mapper) frameBound(b FrameBound) FrameBound {
	return FrameBound{b.Kind, m.expr(b.Offset), m.expr(b.Key), m.expr(b.Edge)}
}

func (m Mapper) windowCall(c WindowCall) WindowCall {
	m.defines(c.Column)
	c.Args = m.exprs(c.Args)
	c.Filter = m.expr(c.Filter)
	c.Frame.Start = m.frameBound(c.Frame.Start)
	c.Frame.End = m.frameBound(c.Frame.End)
	return c
}

func (r *Scan) Map(m Mapper) Rel {
	if m.Defines != nil {
		m.Defines(append(r.Row.Columns(), r.Key)...)
	}
	return r
}

func (r *Values) Map(m Mapper) Rel {
	m.defines(r.Columns...)
	if m.Expr == nil {
		return r
	}
	return &Values{Columns: r.Columns, Rows: mapSlice(r.Rows, m.exprs), Constants: r.Constants}
}

func (r *Feed) Map(m Mapper) Rel {
	m.defines(r.Row.Columns()...)
	return r
}

func (r *ProjectSet) Map(m Mapper) Rel {
	m.defines(r.Ordinality)
	calls := mapSlice(r.Calls, func(c SetCall) SetCall {
		m.defines(c.Columns...)
		return SetCall{m.expr(c.Expr), c.Columns}
	})
	return &ProjectSet{Input: m.input(r.Input), Calls: calls, Ordinality: r.Ordinality}
}

func (r *Filter) Map(m Mapper) Rel {
	return &Filter{Input: m.input(r.Input), Conditions: m.exprs(r.Conditions)}
}

func (r *Project) Map(m Mapper) Rel {
	return &Project{Input: m.input(r.Input), Definitions: m.definitions(r.Definitions)}
}

func (r *Join) Map(m Mapper) Rel {
	return &Join{Kind: r.Kind, Left: m.input(r.Left), Right: m.input(r.Right), Conditions: m.exprs(r.Conditions)}
}

func (r *Aggregate) Map(m Mapper) Rel {
	m.reads(r.GroupBy...)
	m.reads(r.Carried...)
	m.defines(r.SetNumber)
	mapped := &Aggregate{Input: m.input(r.Input), GroupBy: r.GroupBy, Carried: r.Carried, Sets: r.Sets, SetNumber: r.SetNumber}
	mapped.Calls = mapSlice(r.Calls, func(c AggregateCall) AggregateCall {
		m.defines(c.Column)
		c.Args = m.exprs(c.Args)
		c.OrderBy = m.keys(c.OrderBy)
		c.Filter = m.expr(c.Filter)
		return c
	})
	return mapped
}

func (r *Window) Map(m Mapper) Rel {
	return &Window{
		Input: m.input(r.Input), PartitionBy: m.keys(r.PartitionBy), OrderBy: m.keys(r.OrderBy),
		Calls: mapSlice(r.Calls, m.windowCall),
	}
}

func (r *Sort) Map(m Mapper) Rel { return &Sort{Input: m.input(r.Input), Keys: m.keys(r.Keys)} }

func (r *Unique) Map(m Mapper) Rel { return &Unique{Input: m.input(r.Input), Keys: m.keys(r.Keys)} }

func (r *Limit) Map(m Mapper) Rel {
	return &Limit{Input: m.input(r.Input), Count: m.expr(r.Count), Offset: m.expr(r.Offset), Ties: m.keys(r.Ties)}
}

func (r *Append) Map(m Mapper) Rel {
	m.defines(r.Columns...)
	return &Append{Branches: mapSlice(r.Branches, m.branch), Columns: r.Columns}
}

func (r *With) Map(m Mapper) Rel { return &With{Input: m.input(r.Input), Tables: r.Tables} }

func (r *CommonScan) Map(m Mapper) Rel {
	m.defines(r.Columns...)
	m.reads(r.Table.Round)
	if m.Reads != nil && r.Table.Rel != nil {
		m.Reads(ShapeOf(r.Table.Rel).Free.List()...)
	}
	return r
}

func (r *Recursive) Map(m Mapper) Rel {
	m.defines(r.Columns...)
	m.defines(r.Working.Round)
	return &Recursive{
		Start: m.branch(r.Start), Step: m.branch(r.Step), Working: r.Working, Distinct: r.Distinct, Columns: r.Columns,
	}
}

func (r *Lock) Map(m Mapper) Rel {
	for _, target := range r.Targets {
		m.reads(target.Scan.Key)
	}
	return &Lock{Input: m.input(r.Input), Targets: r.Targets, Recheck: m.recheck(r.Recheck)}
}

func (r *Modify) Map(m Mapper) Rel {
	m.reads(r.Key, r.Sourced)
	m.defines(slices.Concat(r.Old.Columns(), r.New.Columns(), r.Result.Columns(), []ColumnID{r.Key, r.Remains, r.ActionName})...)
	mapped := &Modify{
		Input: m.input(r.Input), Command: r.Command, Table: r.Table, Hierarchy: r.Hierarchy,
		Key: r.Key, Old: r.Old, New: r.New, Result: r.Result, Remains: r.Remains,
		Repeats: r.Repeats, Sourced: r.Sourced, ActionName: r.ActionName,
	}
	mapped.Actions = mapSlice(r.Actions, m.action)
	mapped.Recheck = m.recheck(r.Recheck)
	mapped.Checks = mapSlice(r.Checks, func(c ViewCheck) ViewCheck { return ViewCheck{c.View, m.recheck(c.Recheck)} })
	if c := r.Conflict; c != nil {
		m.defines(c.Excluded.Columns()...)
		mapped.Conflict = &Conflict{Arbiters: c.Arbiters, Excluded: c.Excluded, Action: m.action(c.Action)}
	}
	return mapped
}

// mapSlice returns what f makes of each item, in order, or nil if there is none.
func mapSlice[T, U any](items []T, f func(T) U) []U {
	if len(items) == 0 {
		return nil
	}
	result := make([]U, len(items))
	for i, item := range items {
		result[i] = f(item)
	}
	return result
}
