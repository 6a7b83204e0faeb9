package bind

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func (b *binder) operatorExpr(s *scope, e *syntax.Operator) *Expr {
	if e.Left == nil {
		arg := b.expr(s, e.Right)
		call, err := builtin.ResolveOperator(e.Name, nil, arg.Type)
		b.check(e, err)
		return b.placeOperator(e, e.Schema, b.apply(call, arg))
	}
	left := b.expr(s, e.Left)
	if query, ok := e.Right.(*syntax.Subquery); ok && isRowConstructor(left) {
		return b.let(b.rowQuery(s, query, len(left.Args)), func(row *Expr) *Expr {
			return b.compareRows(e, e.Name, left.Args, fieldsOf(row))
		})
	}
	return b.placeOperator(e, e.Schema, b.compare(e, e.Name, left, b.expr(s, e.Right)))
}

// placeOperator checks the schema that an operator was written with, and records its extension.
func (b *binder) placeOperator(at syntax.Expr, schema string, e *Expr) *Expr {
	if e.Call == nil || schema == "" && b.record == nil {
		return e
	}
	name := e.Call.Func.Extension
	for _, t := range e.Call.Func.Args {
		name = cmp.Or(name, t.Extension)
	}
	extension, err := b.env.Catalog.Extension(name)
	b.check(at, err)
	home := ""
	if extension != nil {
		home, err = b.env.Catalog.SchemaName(extension.Home)
		b.check(at, err)
	}
	if schema != "" && schema != home {
		panic(b.errorf(at, sqlerr.UndefinedFunction, "operator does not exist: %s.%s", schema, e.Call.Func.Name))
	}
	if extension != nil && b.record != nil {
		b.record.extensions[at] = syntax.ObjectID(extension.ID)
	}
	return e
}

// operator applies a binary operator.
func (b *binder) operator(at syntax.Node, name string, left, right *Expr) *Expr {
	call, err := builtin.ResolveOperator(name, left.Type, right.Type)
	b.check(at, err)
	return b.apply(call, left, right)
}

// apply casts arguments as a resolved call needs them.
func (b *binder) apply(call *builtin.Call, args ...*Expr) *Expr {
	b.record.arguments(call, args)
	cast := make([]*Expr, len(args))
	for i, arg := range args {
		cast[i] = b.implicit(arg, call.Args[i])
	}
	return &Expr{Kind: Call, Type: call.Result, Call: call, Args: cast}
}

// compare is operator, but for two row constructors, which it compares field by field.
func (b *binder) compare(at syntax.Node, name string, left, right *Expr) *Expr {
	if isRowConstructor(left) && isRowConstructor(right) {
		return b.compareRows(at, name, left.Args, right.Args)
	}
	return b.operator(at, name, left, right)
}

func isRowConstructor(e *Expr) bool { return e.constructor && e.Type.Is(types.Record) }

func (b *binder) checkRowLengths(at syntax.Node, left, right []*Expr) {
	if len(left) != len(right) {
		panic(b.errorf(at, sqlerr.SyntaxError, "unequal number of entries in row expressions"))
	}
}

func (b *binder) compareRows(at syntax.Node, name string, left, right []*Expr) *Expr {
	b.checkRowLengths(at, left, right)
	if len(left) == 0 {
		panic(b.errorf(at, sqlerr.FeatureNotSupported, "cannot compare rows of zero length"))
	}
	pairs := make([]*Expr, len(left))
	for i := range left {
		pairs[i] = b.operator(at, name, left[i], right[i])
		if !pairs[i].Type.Is(types.Bool) {
			panic(b.errorf(at, sqlerr.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", pairs[i].Type))
		}
	}
	op := pairs[0].Comparison()
	switch {
	case len(pairs) == 1:
		return pairs[0]
	case slices.ContainsFunc(pairs, func(pair *Expr) bool { return op == 0 || pair.Comparison() != op }):
		panic(b.errorf(at, sqlerr.FeatureNotSupported, "could not determine interpretation of row comparison operator %s", name))
	case op == builtin.Eq:
		return NewCondition(And, pairs...)
	case op == builtin.Ne:
		return NewCondition(Or, pairs...)
	}
	strictly, orEqual := builtin.Gt, builtin.Ge
	if op.Holds(-1) {
		strictly, orEqual = builtin.Lt, builtin.Le
	}
	// (a, b) > (x, y) is a >= x AND (a > x OR a = x AND b > y), whose first
	// term an index can serve.
	result := pairs[len(pairs)-1]
	for _, pair := range slices.Backward(pairs[:len(pairs)-1]) {
		result = b.letBoth(pair.Args[0], pair.Args[1], func(x, y *Expr) *Expr {
			by := func(op builtin.Comparison) *Expr {
				call, err := builtin.ComparisonCall(op, x.Type, y.Type)
				b.check(at, err)
				return b.apply(call, x, y)
			}
			return NewCondition(And, by(orEqual), NewCondition(Or, by(strictly), NewCondition(And, by(builtin.Eq), result)))
		})
	}
	return result
}

func (b *binder) letBoth(x, y *Expr, body func(x, y *Expr) *Expr) *Expr {
	return b.let(x, func(x *Expr) *Expr { return b.let(y, func(y *Expr) *Expr { return body(x, y) }) })
}

func (b *binder) isDistinct(at syntax.Node, left, right *Expr) *Expr {
	if isRowConstructor(left) && isRowConstructor(right) {
		b.checkRowLengths(at, left.Args, right.Args)
		terms := make([]*Expr, len(left.Args))
		for i := range terms {
			terms[i] = b.isDistinct(at, left.Args[i], right.Args[i])
		}
		return NewCondition(Or, terms...)
	}
	// Against a bare NULL it needs no equality, which json lacks.
	for _, pair := range [][2]*Expr{{left, right}, {right, left}} {
		if null := pair[1]; null.Kind == Const && null.Value.IsNull() && !pair[0].Type.Ordered() {
			return NewCondition(IsNotNull, pair[0])
		}
	}
	equal := b.operator(at, "=", left, right)
	equal.Kind = IsDistinct
	return equal
}

// bindAs binds and records another way to write an expression.
func (b *binder) bindAs(s *scope, e, form syntax.Expr) *Expr {
	b.record.replace(e, form)
	return b.expr(s, form)
}

func (b *binder) between(s *scope, e *syntax.Between) *Expr {
	if b.record.maySplit(e) {
		return b.bindAs(s, e, b.record.splitBetween(e))
	}
	test := func(value *Expr) *Expr {
		low := b.expr(s, e.Low)
		high := b.expr(s, e.High)
		within := func(low, high *Expr) *Expr {
			if e.Not {
				return NewCondition(Or, b.compare(e, "<", value, low), b.compare(e, ">", value, high))
			}
			return NewCondition(And, b.compare(e, ">=", value, low), b.compare(e, "<=", value, high))
		}
		switch {
		case !e.Symmetric:
			return within(low, high)
		case e.Not:
			return NewCondition(And, within(low, high), within(high, low))
		}
		return NewCondition(Or, within(low, high), within(high, low))
	}
	return b.withOperand(s, e.Expr, test)
}

// withOperand binds an operand that body compares several times. A literal stays a
// constant, since each comparison may read it as another type.
func (b *binder) withOperand(s *scope, operand syntax.Expr, body func(*Expr) *Expr) *Expr {
	if literal, ok := operand.(*syntax.Literal); ok {
		value := b.literal(literal)
		value.position = literal.Pos() + 1
		return body(value)
	}
	value := b.expr(s, operand)
	if value.constructor {
		return body(value)
	}
	return b.let(value, body)
}

func (b *binder) in(s *scope, e *syntax.In) *Expr {
	if e.Query != nil {
		return negateIf(e.Not, b.anyQuery(s, e, e.Expr, "=", e.Query, false))
	}
	return b.withOperand(s, e.Expr, func(left *Expr) *Expr { return b.inList(s, e, left) })
}

func inOperator(e *syntax.In) string {
	if e.Not {
		return "<>"
	}
	return "="
}

func (b *binder) inList(s *scope, e *syntax.In, left *Expr) *Expr {
	items := b.exprs(s, e.List)

	// Items that are the same for every row go in one array, which can be hashed or looked up in an index.
	var fixed, varying []*Expr
	var inArrayAt []int
	owned := s.owned()
	for i, item := range items {
		if item.Columns().Intersects(owned) {
			varying = append(varying, item)
		} else {
			fixed = append(fixed, item)
			inArrayAt = append(inArrayAt, i)
		}
	}
	array := b.listArray(left, fixed)
	if array == nil {
		varying = items
		inArrayAt = nil
	}
	// IN compares rows field by field, where = may compare them whole.
	if varying != nil && len(left.Type.Base().Fields) == 0 && b.record.maySplit(e) {
		return b.bindAs(s, e, b.record.splitIn(e, inArrayAt))
	}

	overElements, connective := AnyElement, Or
	if e.Not {
		overElements, connective = AllElements, And
	}
	var terms []*Expr
	if array != nil {
		test := b.placeOperator(e, "", b.overArray(e, overElements, inOperator(e), left, array))
		terms = append(terms, test)
		if b.record != nil && varying == nil {
			b.record.arrays[e] = inArray{made: array.Type, compared: test.Args[1].Type}
		}
	}
	for _, item := range varying {
		// Here alone, a cast does not keep two constructors from being compared by their fields.
		if left.constructor && item.constructor {
			terms = append(terms, b.compareRows(e, inOperator(e), left.Args, item.Args))
		} else {
			terms = append(terms, b.operator(e, inOperator(e), left, item))
		}
	}
	return NewCondition(connective, terms...)
}

// listArray makes an array of the items of an IN list, or returns nil if they
// have no type in common with the value that is sought.
func (b *binder) listArray(sought *Expr, items []*Expr) *Expr {
	if len(items) < 2 {
		return nil
	}
	t, err := builtin.CommonType("IN", append([]*types.Type{sought.Type}, typesOf(items)...))
	if err != nil || t.Is(types.Record) || t.IsArray() || types.ArrayOf(t) == nil {
		return nil
	}
	t = t.Base().Bare()
	elements := mapSlice(items, func(item *Expr) *Expr { return b.cast(item, t, builtin.Implicit) })
	if slices.Contains(elements, nil) {
		return nil
	}
	for _, item := range items {
		b.record.cast(item, t)
	}
	return &Expr{Kind: MakeArray, Type: types.ArrayOf(t), Args: elements}
}

func (b *binder) quantified(s *scope, e *syntax.Quantified) *Expr {
	if e.Query != nil {
		return negateIf(e.All, b.anyQuery(s, e, e.Left, e.Operator, e.Query, e.All))
	}
	kind := AnyElement
	if e.All {
		kind = AllElements
	}
	return b.placeOperator(e, e.Schema, b.overArray(e, kind, e.Operator, b.expr(s, e.Left), b.expr(s, e.Array)))
}

// overArray applies an operator to a value and each element of an array.
func (b *binder) overArray(at syntax.Node, kind Kind, name string, left, array *Expr) *Expr {
	element := types.Unknown
	if !array.Type.IsUnknown() {
		if element = array.Type.Base().Elem; element == nil {
			panic(b.errorf(at, sqlerr.WrongObjectType, "op ANY/ALL (array) requires array on right side"))
		}
	}
	call, err := builtin.ResolveOperator(name, left.Type, element)
	b.check(at, err)
	if !call.Result.Is(types.Bool) {
		panic(b.errorf(at, sqlerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean"))
	}
	b.record.arguments(call, []*Expr{left})
	if !element.Is(call.Args[1]) {
		to := b.arrayType(at, call.Args[1])
		b.record.cast(array, to)
		array = b.implicit(array, to)
	}
	return &Expr{Kind: kind, Type: types.Bool, Call: call, Args: []*Expr{b.implicit(left, call.Args[0]), array}}
}
