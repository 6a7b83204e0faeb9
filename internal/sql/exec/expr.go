package exec

import (
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// expr is a compiled expression: a place to read, which spares a call, or else
// a function.
type expr struct {
	place   *types.Value
	compute func() types.Value
	// result, unless it is nil, pays for the last value. Whoever is the only one to use that may take it over.
	result *holding
}

func (e *expr) get() types.Value {
	if e.place != nil {
		return *e.place
	}
	return e.compute()
}

func getAll(exprs []expr, values []types.Value) {
	for i := range exprs {
		values[i] = exprs[i].get()
	}
}

// getNonNull is getAll, but stops and returns false at a NULL.
func getNonNull(exprs []expr, values []types.Value) bool {
	for i := range exprs {
		values[i] = exprs[i].get()
		if values[i].IsNull() {
			return false
		}
	}
	return true
}

func (c *compiler) exprs(exprs []*bind.Expr) []expr {
	compiled := make([]expr, len(exprs))
	for i, e := range exprs {
		compiled[i] = c.expr(e)
	}
	return compiled
}

// operands compiles the arguments of a comparison or a cast. Its work can grow with those that have no fixed
// size, so the first of those polls. Arithmetic on integers is spared that.
func (c *compiler) operands(args []*bind.Expr) []expr {
	compiled := c.exprs(args)
	i := slices.IndexFunc(args, hasNoFixedSize)
	if i < 0 {
		return compiled
	}
	operand := compiled[i]
	m := c.machine
	compiled[i] = expr{result: operand.result, compute: func() types.Value {
		v := operand.get()
		m.task.PollBytes(v.Extent())
		return v
	}}
	return compiled
}

func (c *compiler) expr(e *bind.Expr) expr {
	c.grow(compiledExprBytes)
	switch {
	case e.Kind == bind.Const:
		return expr{place: &e.Value}
	case e.Kind == bind.Param:
		return expr{place: &c.params[e.Index]}
	case e.Kind == bind.ColumnRef:
		return expr{place: &c.registers[e.Column]}
	case c.hoisting && sameForAllRows(e):
		c.hoisting = false
		compute := c.computed(e).compute
		c.hoisting = true
		return expr{compute: c.oncePerEpoch(compute)}
	}
	return c.computed(e)
}

func (c *compiler) computed(e *bind.Expr) expr {
	c.descend(exprStackBytes)
	defer c.ascend(exprStackBytes)
	switch e.Kind {
	case bind.Call:
		return c.call(e)
	case bind.Cast:
		return c.cast(e)
	case bind.MakeArray, bind.MakeRow:
		return c.construct(e)
	case bind.Slice:
		return c.held(c.subscript(e))
	case bind.SetElement:
		return c.held(c.setElement(e))
	}
	return expr{compute: c.function(e)}
}

func (c *compiler) function(e *bind.Expr) func() types.Value {
	switch e.Kind {
	case bind.And, bind.Or:
		return connective(e.Kind == bind.Or, c.exprs(e.Args))
	case bind.Not:
		return not(c.expr(e.Args[0]))
	case bind.IsNull, bind.IsNotNull:
		test := c.test(e)
		return func() types.Value { return types.NewBool(test()) }
	case bind.IsDistinct:
		return c.isDistinct(e)
	case bind.Case:
		return c.caseOf(e)
	case bind.Coalesce:
		return coalesce(c.exprs(e.Args))
	case bind.Greatest:
		return extreme(builtin.Gt, e.Type.Comparator(), c.exprs(e.Args))
	case bind.Least:
		return extreme(builtin.Lt, e.Type.Comparator(), c.exprs(e.Args))
	case bind.Let:
		register := &c.registers[e.Column]
		value := c.expr(e.Args[0])
		body := c.expr(e.Args[1])
		return func() types.Value {
			*register = value.get()
			return body.get()
		}
	case bind.AnyElement, bind.AllElements:
		return c.overElements(e)
	case bind.Field:
		return c.field(e)
	case bind.Element:
		return c.subscript(e)
	case bind.RowRevision:
		return c.rowRevision(e)
	case bind.ScalarQuery, bind.Exists, bind.ArrayQuery:
		return c.queryValue(e)
	case bind.AnyQuery:
		return c.anyQuery(e)
	}
	panic(fmt.Sprintf("exec: unexpected kind of expression %d", e.Kind))
}

func (c *compiler) caseOf(e *bind.Expr) func() types.Value {
	var tests []func() bool
	var results []expr
	for i := 0; i+1 < len(e.Args); i += 2 {
		tests = append(tests, c.test(e.Args[i]))
		results = append(results, c.expr(e.Args[i+1]))
	}
	otherwise := c.expr(e.Args[len(e.Args)-1])
	return func() types.Value {
		for i, test := range tests {
			if test() {
				return results[i].get()
			}
		}
		return otherwise.get()
	}
}

func coalesce(args []expr) func() types.Value {
	return func() types.Value {
		for i := range args {
			if v := args[i].get(); !v.IsNull() {
				return v
			}
		}
		return types.Null
	}
}

func extreme(before builtin.Comparison, compare types.Comparator, args []expr) func() types.Value {
	return func() types.Value {
		best := types.Null
		for i := range args {
			if v := args[i].get(); !v.IsNull() && (best.IsNull() || before.Holds(-compare(best, v))) {
				best = v
			}
		}
		return best
	}
}

// assignment computes a value into a register.
type assignment struct {
	register *types.Value
	value    expr
}

type assignments []assignment

func (c *compiler) assignments(definitions []bind.Definition) assignments {
	compiled := make(assignments, len(definitions))
	for i, d := range definitions {
		compiled[i] = assignment{&c.registers[d.Column], c.expr(d.Expr)}
	}
	return compiled
}

func (as assignments) run() {
	for i := range as {
		*as[i].register = as[i].value.get()
	}
}
