package bind

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func (b *binder) call(s *scope, e *syntax.Call) *Expr {
	sets := len(s.setCalls)
	bound := b.resolve(s, e)
	if isWindowFunction(bound) {
		if bound.Call.Func.OrderedSet {
			return b.hypothetical(s, e, bound)
		}
		return b.windowFunction(s, e, bound)
	}
	if bound.Kind == Call && bound.Call.Func.Aggregate != nil {
		if len(s.setCalls) > sets {
			panic(b.errorf(e, sqlerr.FeatureNotSupported, "aggregate function calls cannot contain set-returning function calls"))
		}
		if e.Over != nil {
			return b.windowAggregate(s, e, bound)
		}
		return b.aggregate(s, e, bound)
	}
	b.checkPlainCall(e)
	if returnsSet(bound) {
		return b.setCall(s, e, bound)
	}
	return bound
}

func isWindowFunction(e *Expr) bool { return e.Kind == Call && e.Call.Func.Window != 0 }

func returnsSet(e *Expr) bool { return e.Kind == Call && e.Call.Func.Set != nil }

// resolve picks the function that a call means, and casts its arguments.
func (b *binder) resolve(s *scope, e *syntax.Call) *Expr {
	// JDBC passes a parameter of type void in the place of each of a function's outputs.
	args := slices.DeleteFunc(b.exprs(s, e.Args), func(arg *Expr) bool {
		return arg.Kind == Param && arg.Type.Is(types.Void) && e.ArgNames == nil
	})
	if e.WithinGroup {
		for _, item := range e.OrderBy {
			args = append(args, b.expr(s, item.Expr))
		}
	}
	call, err := b.findFunction(e, typesOf(args))
	if err == nil {
		b.record.call(e, call)
		if call.Func.Window != 0 && call.Func.OrderedSet {
			// Its arguments get their types in pairs: see hypothetical.
			return &Expr{Kind: Call, Type: call.Result, Call: call, Args: args}
		}
		bound := b.apply(call, args...)
		bound.Name = strings.Join(e.ArgNames, ",")
		return bound
	}
	// A type's name may be called to cast to it.
	if sqlerr.CodeOf(err) == sqlerr.UndefinedFunction && len(args) == 1 {
		if t, err := b.env.Catalog.Names.Type(&syntax.TypeName{Name: e.Name}); err == nil && len(t.Fields) == 0 {
			if cast := b.cast(args[0], t, builtin.Explicit); cast != nil {
				b.record.callAsCast(e, t)
				return cast
			}
		}
	}
	panic(b.refuse(e, err))
}

func (b *binder) builtinCall(at syntax.Node, name string, args ...*Expr) *Expr {
	call, err := builtin.ResolveFunction(name, typesOf(args), builtin.CallOptions{})
	b.check(at, err)
	return b.apply(call, args...)
}

// checkPlainCall refuses, in the call of an ordinary function, what only an
// aggregate can have.
func (b *binder) checkPlainCall(e *syntax.Call) {
	var what string
	switch {
	case e.Over != nil:
		panic(b.errorf(e, sqlerr.WrongObjectType, "OVER specified, but %s is not a window function nor an aggregate function", e.Name))
	case e.Star:
		what = e.Name.String() + "(*)"
	case e.Distinct:
		what = "DISTINCT"
	case e.WithinGroup:
		what = "WITHIN GROUP"
	case e.OrderBy != nil:
		what = "ORDER BY"
	case e.Filter != nil:
		what = "FILTER"
	default:
		return
	}
	panic(b.errorf(e, sqlerr.WrongObjectType, "%s specified, but %s is not an aggregate function", what, e.Name))
}

// setCall takes a set-returning call out of a select list, into a [ProjectSet].
func (b *binder) setCall(s *scope, e *syntax.Call, call *Expr) *Expr {
	if s.clause != selectClause && s.clause != groupClause && !s.expands {
		panic(b.errorf(e, sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", s.clause))
	}
	i := slices.IndexFunc(s.setCalls, func(c SetCall) bool { return c.Expr.Equal(call) })
	if i < 0 || !s.mayMerge(call) {
		i = len(s.setCalls)
		fields := b.setFields(call.Call.Func.Name, call)
		s.setCalls = append(s.setCalls, SetCall{call, result{fields: fields}.columns()})
	}
	columns := mapSlice(s.setCalls[i].Columns, b.ref)
	if out := call.Call.Columns(); len(out) > 1 {
		return &Expr{Kind: MakeRow, Type: types.NewRecord(out), Args: columns}
	}
	return columns[0]
}

// setFields makes a column for each value that a call in a [ProjectSet] yields.
func (b *binder) setFields(name string, call *Expr) []field {
	out := []types.Field{{Name: name, Type: call.Type}}
	if call.Kind == Call && len(call.Call.Func.Columns) > 0 {
		out = call.Call.Columns()
	}
	return mapSlice(out, func(f types.Field) field { return b.newField(f.Name, f.Type) })
}

func (b *binder) newField(name string, t *types.Type) field {
	return field{name: name, column: b.newColumn(name, t), typ: t}
}

// forbidSets refuses set-returning calls until the returned function is called.
// They would be run whether or not a conditional construct reached them.
func (b *binder) forbidSets(s *scope, at syntax.Node, construct string) (done func()) {
	before := len(s.setCalls)
	return func() {
		if len(s.setCalls) > before {
			panic(b.refuse(at, sqlerr.New(sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", construct).
				WithHint("You might be able to move the set-returning function into a LATERAL FROM item.")))
		}
	}
}

// withProjectSets runs the set-returning calls of a select list. Those that are not
// arguments of one another advance together.
func withProjectSets(input Rel, calls []SetCall) Rel {
	for len(calls) > 0 {
		var pending ColumnSet
		for _, c := range calls {
			pending = pending.With(c.Columns...)
		}
		var ready, later []SetCall
		for _, c := range calls {
			if c.Expr.Columns().Intersects(pending) {
				later = append(later, c)
			} else {
				ready = append(ready, c)
			}
		}
		input = &ProjectSet{Input: input, Calls: ready}
		calls = later
	}
	return input
}
