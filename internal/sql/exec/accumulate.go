package exec

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// aggregateCall feeds rows to the accumulators of one aggregate function.
type aggregateCall struct {
	m      *machine
	call   *builtin.Call
	args   []expr
	values []types.Value
	filter func() bool // or nil
	result *types.Value
	// sized is set if its accumulators are builtin.Sized. memory pays for that of a sorted group, and then for its result.
	sized  bool
	memory holding
	// Those of numeric are not sized, since that would slow them. They stay small until a long number comes.
	numeric, sawLongNumber bool

	// With ORDER BY or DISTINCT, rows wait in a sorter until their group ends.
	sorter   *sorter
	keys     keyEncoder
	distinct bool
	rows     int // in the sorter
}

const anAggregate = "an aggregate"

func (c *compiler) aggregateCall(call bind.AggregateCall) *aggregateCall {
	a := &aggregateCall{
		m: c.machine, call: call.Call, args: c.exprs(call.Args), values: make([]types.Value, len(call.Args)),
		result: &c.registers[call.Column], distinct: call.Distinct,
		memory: c.holding(anAggregate), numeric: len(call.Args) > 0 && call.Args[0].Type.Base().Is(types.Numeric),
	}
	if call.Filter != nil {
		a.filter = c.test(call.Filter)
	}
	if call.OrderBy == nil && !call.Distinct {
		return a
	}
	keys := slices.Clone(call.OrderBy)
	var columns []*types.Type
	for _, arg := range call.Args {
		columns = append(columns, arg.Type)
		if call.Distinct {
			keys = append(keys, bind.SortKey{Expr: arg})
		}
	}
	a.sorter = c.newSorter(columns)
	a.keys = c.keyEncoder(keys)
	// A key that is also an argument is computed once.
	for i, key := range keys {
		if arg := slices.IndexFunc(call.Args, key.Expr.Equal); arg >= 0 {
			a.keys.exprs[i] = expr{place: &a.values[arg]}
		}
	}
	return a
}

func (a *aggregateCall) start() builtin.Accumulator {
	if a.sorter != nil {
		a.sorter.reset()
		a.rows = 0
	}
	accumulator := a.call.Func.Aggregate(a.m.env.Values, a.call)
	_, a.sized = accumulator.(builtin.Sized)
	return accumulator
}

// add offers the current row.
func (a *aggregateCall) add(accumulator builtin.Accumulator) {
	if a.filter != nil && !a.filter() {
		return
	}
	if !a.call.Func.Strict {
		getAll(a.args, a.values)
	} else if !getNonNull(a.args, a.values) {
		return
	}
	if a.numeric && a.values[0].Numeric().IsLong() {
		a.sawLongNumber = true
	}
	if a.sorter != nil {
		a.sorter.add(a.keys.encode(), a.values)
		a.rows++
	} else {
		check(accumulator.Add(a.values))
	}
}

// hold pays for the accumulator of the only group that is open.
func (a *aggregateCall) hold(accumulator builtin.Accumulator) {
	if a.sized {
		a.memory.takeOver(builtin.StateBytes(accumulator))
	}
}

// finish puts the result in its register.
func (a *aggregateCall) finish(accumulator builtin.Accumulator) {
	if a.sorter != nil {
		a.sorter.finish()
		if counted, ok := accumulator.(builtin.Counted); ok {
			counted.Expect(a.rows)
		}
		for first := true; ; first = false {
			row, ok := a.sorter.next()
			if !ok {
				break
			}
			if first || !a.distinct || !equalRows(row, a.values) {
				copy(a.values, row)
				check(accumulator.Add(a.values))
				a.hold(accumulator)
			}
		}
	}
	*a.result = a.memory.keep(must(accumulator.Result()))
}
