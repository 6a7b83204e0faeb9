package exec

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// comparison is a comparison operator, compiled for the type of its operands.
type comparison struct {
	compare types.Comparator
	// outcomes is its result when the first operand is less, equal and greater.
	outcomes [3]bool
}

func compileComparison(call *builtin.Call) *comparison {
	op := call.Func.Comparison
	return &comparison{call.Args[0].Comparator(), [3]bool{op.Holds(-1), op.Holds(0), op.Holds(1)}}
}

func (c *comparison) holds(x, y types.Value) bool {
	return c.outcomes[1+cmp.Compare(c.compare(x, y), 0)]
}

// test returns a function that tells whether the comparison is true of two expressions.
func (c *comparison) test(a, b expr, operands *types.Type) func() bool {
	if operands.Kind() == types.KindInt { // the commonest case, without a call
		outcomes := c.outcomes
		return func() bool {
			x := a.get()
			y := b.get()
			return !x.IsNull() && !y.IsNull() && outcomes[1+cmp.Compare(x.Int(), y.Int())]
		}
	}
	return func() bool {
		x := a.get()
		y := b.get()
		return !x.IsNull() && !y.IsNull() && c.holds(x, y)
	}
}

// test compiles a condition of which it only matters whether it is true. A nil
// one always is.
func (c *compiler) test(e *bind.Expr) func() bool {
	c.descend(exprStackBytes)
	defer c.ascend(exprStackBytes)
	switch {
	case e == nil:
		return c.allOf(nil)
	case e.Kind == bind.And:
		return c.allOf(e.Args)
	case e.Kind == bind.Or:
		tests := c.tests(e.Args)
		return func() bool { return slices.ContainsFunc(tests, func(test func() bool) bool { return test() }) }
	case e.Kind == bind.IsNull || e.Kind == bind.IsNotNull:
		return nullTest(c.expr(e.Args[0]), e.Kind == bind.IsNull)
	case e.Comparison() != 0:
		return compileComparison(e.Call).test(c.expr(e.Args[0]), c.expr(e.Args[1]), e.Call.Args[0])
	}
	value := c.expr(e)
	return func() bool { return value.get().Bool() }
}

func (c *compiler) tests(conditions []*bind.Expr) []func() bool {
	tests := make([]func() bool, len(conditions))
	for i, condition := range conditions {
		tests[i] = c.test(condition)
	}
	return tests
}

func (c *compiler) allOf(conditions []*bind.Expr) func() bool {
	tests := c.tests(conditions)
	if len(tests) == 1 {
		return tests[0]
	}
	return func() bool {
		for _, test := range tests {
			if !test() {
				return false
			}
		}
		return true
	}
}

// nullTest asks whether a value, or every field of a row, is or is not NULL.
func nullTest(arg expr, null bool) func() bool {
	return func() bool {
		v := arg.get()
		if v.Kind() == types.KindRow {
			return !slices.ContainsFunc(v.Row().Fields, func(field types.Value) bool { return field.IsNull() != null })
		}
		return v.IsNull() == null
	}
}

// connective is OR if the decisive value is true, and otherwise AND.
func connective(decisive bool, terms []expr) func() types.Value {
	return func() types.Value {
		result := types.NewBool(!decisive)
		for i := range terms {
			switch v := terms[i].get(); {
			case v.IsNull():
				result = v
			case v.Bool() == decisive:
				return v
			}
		}
		return result
	}
}

func not(arg expr) func() types.Value {
	return func() types.Value {
		v := arg.get()
		if v.IsNull() {
			return v
		}
		return types.NewBool(!v.Bool())
	}
}

// operatorOn compiles an operator over two places that the caller fills.
func (c *compiler) operatorOn(call *builtin.Call) (left, right *types.Value, apply func() types.Value) {
	left = new(types.Value)
	right = new(types.Value)
	fixed := !slices.ContainsFunc(call.Args, func(t *types.Type) bool { return t.Len < 0 })
	return left, right, c.callOn(call, []expr{{place: left}, {place: right}}, fixed).compute
}

func (c *compiler) isDistinct(e *bind.Expr) func() types.Value {
	a := c.expr(e.Args[0])
	b := c.expr(e.Args[1])
	x, y, equal := c.operatorOn(e.Call)
	return func() types.Value {
		*x = a.get()
		*y = b.get()
		if x.IsNull() || y.IsNull() {
			return types.NewBool(x.IsNull() != y.IsNull())
		}
		return types.NewBool(!equal().Bool())
	}
}

// overElements compiles ANY and ALL over an array.
func (c *compiler) overElements(e *bind.Expr) func() types.Value {
	operand := c.expr(e.Args[0])
	array := c.expr(e.Args[1])
	m := c.machine
	decisive := e.Kind == bind.AnyElement
	left, right, apply := c.operatorOn(e.Call)

	op := e.Call.Func.Comparison
	hashable := (decisive && op == builtin.Eq || !decisive && op == builtin.Ne) && !c.options.NoOptimizer && e.Args[0].Type.Kind() != types.KindRow
	hashed := m.newHashedList()
	probe := make([]types.Value, 1)
	return func() types.Value {
		*left = operand.get()
		list := array.get()
		if list.IsNull() {
			return list
		}
		var set *valueSet
		if hashable {
			set = hashed.of(list)
		}
		if set != nil {
			probe[0] = *left
			switch {
			case !left.IsNull() && set.has(probe):
				return types.NewBool(decisive)
			case left.IsNull() || set.hasNull:
				return types.Null
			}
			return types.NewBool(!decisive)
		}
		result := types.NewBool(!decisive)
		for _, *right = range list.Array().Elems {
			m.tick()
			switch v := apply(); {
			case v.IsNull():
				result = v
			case v.Bool() == decisive:
				return v
			}
		}
		return result
	}
}
