package exec

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func hasNoFixedSize(e *bind.Expr) bool { return e.Type.Len < 0 }

func (c *compiler) call(e *bind.Expr) expr {
	if e.Call.Func.Comparison != 0 {
		return expr{compute: comparisonOf(e.Call, c.operands(e.Args))}
	}
	fixed := !hasNoFixedSize(e) && !slices.ContainsFunc(e.Args, hasNoFixedSize)
	return c.callOn(e.Call, c.exprs(e.Args), fixed)
}

// callOn compiles a call on compiled arguments. If they and its result have a fixed size, it counts no memory.
func (c *compiler) callOn(call *builtin.Call, args []expr, fixed bool) expr {
	f := call.Func
	switch {
	case f.Volatility == builtin.Volatile:
		s := c.callSite(call, args)
		return expr{result: &s.result, compute: func() types.Value {
			getAll(s.args, s.values)
			defer s.m.newEpoch()
			return s.eval()
		}}
	case f.Comparison != 0:
		return expr{compute: comparisonOf(call, args)}
	case fixed && f.Unary != nil && f.Strict:
		return expr{compute: fixedUnary(f.Unary, args[0])}
	case fixed && f.Binary != nil && f.Strict:
		return expr{compute: fixedBinary(f.Binary, args[0], args[1])}
	}
	s := c.callSite(call, args)
	switch direct := f.Strict && !f.Expands; {
	case direct && f.Unary != nil:
		return expr{result: &s.result, compute: s.unary}
	case direct && f.Binary != nil:
		return expr{result: &s.result, compute: s.binary}
	}
	return expr{result: &s.result, compute: func() types.Value {
		getAll(s.args, s.values)
		return s.eval()
	}}
}

func comparisonOf(call *builtin.Call, args []expr) func() types.Value {
	a, b := args[0], args[1]
	comparison := compileComparison(call)
	return func() types.Value {
		x := a.get()
		y := b.get()
		if x.IsNull() || y.IsNull() {
			return types.Null
		}
		return types.NewBool(comparison.holds(x, y))
	}
}

func fixedUnary(f func(x types.Value) (types.Value, error), a expr) func() types.Value {
	return func() types.Value {
		x := a.get()
		if x.IsNull() {
			return types.Null
		}
		return must(f(x))
	}
}

func fixedBinary(f func(x, y types.Value) (types.Value, error), a, b expr) func() types.Value {
	return func() types.Value {
		x := a.get()
		y := b.get()
		if x.IsNull() || y.IsNull() {
			return types.Null
		}
		return must(f(x, y))
	}
}

// callSite is a call whose arguments or result can be large. Its work can grow with them, so it polls.
type callSite struct {
	m      *machine
	call   *builtin.Call
	args   []expr
	values []types.Value
	result holding
}

func (c *compiler) callSite(call *builtin.Call, args []expr) *callSite {
	return &callSite{m: c.machine, call: call, args: args, values: make([]types.Value, len(args)), result: c.holding(aValue)}
}

const aValue = "a value"

// unary spares a small argument the reservation of working memory.
func (s *callSite) unary() types.Value {
	x := s.args[0].get()
	switch {
	case x.IsNull():
		return types.Null
	case x.IsSmall():
		s.m.tick()
		return s.result.keep(must(s.call.Func.Unary(x)).DetachedFrom(x))
	}
	s.values[0] = x
	return s.eval()
}

// binary spares small arguments the reservation of working memory.
func (s *callSite) binary() types.Value {
	x := s.args[0].get()
	y := s.args[1].get()
	switch {
	case x.IsNull() || y.IsNull():
		return types.Null
	case x.IsSmall() && y.IsSmall():
		s.m.tick()
		return s.result.keep(must(s.call.Func.Binary(x, y)).DetachedFrom(x))
	}
	s.values[0] = x
	s.values[1] = y
	return s.eval()
}

// eval calls the function with s.values.
func (s *callSite) eval() types.Value {
	s.result.free()
	extent := 0
	for _, arg := range s.values {
		extent += arg.Extent()
	}
	s.m.task.PollBytes(extent)
	v := must(s.call.Eval(s.m.env.Values, s.values))
	for _, arg := range s.values {
		v = v.DetachedFrom(arg)
	}
	clear(s.values)
	s.result.replace(s.args, v)
	return v
}

// replace makes the holding that of a value that has been computed from operands, which are not needed any more.
func (h *holding) replace(operands []expr, v types.Value) {
	size := v.Size()
	for i := range operands {
		if result := operands[i].result; result != nil && result.bytes() > 0 {
			h.open(size).TakeAll(&result.reservation)
		}
	}
	h.takeOver(size)
}

func (c *compiler) cast(e *bind.Expr) expr {
	args := c.operands(e.Args)
	cast := e.Cast.Cast
	m := c.machine
	if !hasNoFixedSize(e) && !hasNoFixedSize(e.Args[0]) {
		return expr{compute: func() types.Value { return must(cast.Apply(m.env.Values, args[0].get())) }}
	}
	result := new(c.holding(aValue))
	return expr{result: result, compute: func() types.Value {
		x := args[0].get()
		v := must(cast.Apply(m.env.Values, x)).DetachedFrom(x)
		if x.IsSmall() {
			return result.keep(v)
		}
		result.replace(args, v)
		return v
	}}
}

// held gives a holding to an expression that makes an array or a row.
func (c *compiler) held(compute func() types.Value) expr {
	result := new(c.holding(aValue))
	return expr{result: result, compute: func() types.Value { return result.keep(compute()) }}
}
