package exec

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func (c *compiler) windowFunction(w *window, op *bind.Window, call bind.WindowCall) windowFunction {
	args := c.store(w, call.Args...)
	if call.Call.Func.Aggregate != nil {
		return c.windowAggregate(w, op, call, args)
	}
	integer := func(f func() int) windowFunction {
		return windowFunction{value: func() types.Value { return types.NewInt(int64(f())) }}
	}
	ratio := func(f func() (part, whole int)) windowFunction {
		return windowFunction{value: func() types.Value {
			part, whole := f()
			return types.NewFloat(float64(part) / float64(max(whole, 1)))
		}}
	}
	switch call.Call.Func.Window {
	case builtin.RowNumber:
		return integer(func() int { return w.position + 1 })
	case builtin.Rank:
		return integer(func() int { return w.peersStart + 1 })
	case builtin.DenseRank:
		return integer(func() int { return int(peerGroup(w.current)) + 1 })
	case builtin.PercentRank:
		return ratio(func() (int, int) { return w.peersStart, w.rows.len - 1 })
	case builtin.CumeDist:
		return ratio(func() (int, int) { return w.peersEnd, w.rows.len })
	case builtin.Ntile:
		return ntile(w, args)
	case builtin.Lag:
		return shifted(w, args, len(call.Args), -1)
	case builtin.Lead:
		return shifted(w, args, len(call.Args), 1)
	}
	return valueInFrame(c.frame(w, op, call.Frame), call.Call.Func.Window, args)
}

func ntile(w *window, arg int) windowFunction {
	var buckets int // from the first row that has a number
	return windowFunction{
		start: func() { buckets = 0 },
		value: func() types.Value {
			if buckets == 0 {
				if w.current[arg].IsNull() {
					return types.Null
				}
				buckets = int(w.current[arg].Int())
				if buckets <= 0 {
					fail(sqlerr.New(sqlerr.InvalidArgumentForNtileFunction, "argument of ntile must be greater than zero"))
				}
			}
			// The first buckets take one more row than the others.
			size, larger := w.rows.len/buckets, w.rows.len%buckets
			if w.position < larger*(size+1) {
				return types.NewInt(int64(w.position/(size+1) + 1))
			}
			return types.NewInt(int64((w.position-larger)/size + 1))
		},
	}
}

// shifted is lag or lead, whose arguments are a value, a distance and a default.
func shifted(w *window, args, count, direction int) windowFunction {
	var reader cursor
	return windowFunction{
		start: func() { reader.open(w.rows) },
		value: func() types.Value {
			distance := types.NewInt(1)
			if count > 1 {
				distance = w.current[args+1]
			}
			switch i := w.position + direction*int(distance.Int()); {
			case distance.IsNull():
			case i >= 0 && i < w.rows.len:
				return reader.at(i)[args]
			case count > 2:
				return w.current[args+2]
			}
			return types.Null
		},
	}
}

// valueInFrame is first_value, last_value or nth_value.
func valueInFrame(f *frame, function builtin.WindowFunction, args int) windowFunction {
	var reader cursor
	return windowFunction{
		start: func() {
			f.reset()
			reader.open(f.w.rows)
		},
		value: func() types.Value {
			ranges := f.find()
			skip := 0
			switch function {
			case builtin.LastValue:
				for _, s := range ranges {
					skip += s.end - s.start
				}
				skip = max(skip-1, 0)
			case builtin.NthValue:
				n := f.w.current[args+1]
				if n.IsNull() {
					return n
				}
				skip = int(n.Int()) - 1
				if skip < 0 {
					fail(sqlerr.New(sqlerr.InvalidArgumentForNthValueFunction, "argument of nth_value must be greater than zero"))
				}
			}
			for _, s := range ranges {
				if s.start+skip < s.end {
					return reader.at(s.start + skip)[args]
				}
				skip -= s.end - s.start
			}
			return types.Null
		},
	}
}

// windowAggregate keeps an accumulator over a range of rows, and moves it along
// with the frame where it can. Otherwise it starts afresh for each row.
type windowAggregate struct {
	frame       *frame
	call        *builtin.Call
	args, count int
	filter      int // where a spooled row has the result of FILTER, or -1

	accumulator builtin.Accumulator // nil if there is none to go on with
	covered     rowRange
	result      types.Value
	head, tail  cursor
	memory      holding // for the accumulator and the result
}

func (c *compiler) windowAggregate(w *window, op *bind.Window, call bind.WindowCall, args int) windowFunction {
	a := &windowAggregate{frame: c.frame(w, op, call.Frame), call: call.Call, args: args, count: len(call.Args), filter: -1}
	a.memory = c.holding(anAggregate)
	if call.Filter != nil {
		a.filter = c.store(w, call.Filter)
	}
	forget := func() {
		a.accumulator = nil
		a.result = types.Null
		a.head.open(w.rows)
		a.tail.open(w.rows)
	}
	c.atEnd(forget)
	return windowFunction{value: a.value, start: func() {
		a.frame.reset()
		forget()
	}}
}

// argsOf returns the arguments in a row, and whether the row counts.
func (a *windowAggregate) argsOf(row []types.Value) ([]types.Value, bool) {
	args := row[a.args:][:a.count]
	return args, (a.filter < 0 || row[a.filter].Bool()) && (!a.call.Func.Strict || !slices.ContainsFunc(args, types.Value.IsNull))
}

func (a *windowAggregate) value() types.Value {
	ranges := a.frame.find()
	switch {
	case len(ranges) != 1 || a.accumulator == nil:
	case ranges[0] == a.covered:
		return a.result
	case a.dropUpTo(ranges[0]):
		a.add(rowRange{a.covered.end, ranges[0].end})
		a.covered = ranges[0]
		a.finish()
		return a.result
	}
	a.accumulator = a.call.Func.Aggregate(a.frame.w.m.env.Values, a.call)
	if a.frame.start.kind != syntax.UnboundedPreceding && len(ranges) == 1 {
		a.accumulator = builtin.Sliding(a.accumulator)
	}
	for _, a.covered = range ranges {
		a.add(a.covered)
	}
	a.finish()
	if len(ranges) != 1 {
		a.accumulator = nil
	}
	return a.result
}

func (a *windowAggregate) finish() {
	a.result = must(a.accumulator.Result())
	a.memory.takeOver(builtin.StateBytes(a.accumulator) + a.result.Size())
}

func (a *windowAggregate) add(s rowRange) {
	for i := s.start; i < s.end; i++ {
		if args, counts := a.argsOf(a.head.at(i)); counts {
			check(a.accumulator.Add(args))
			a.memory.takeOver(builtin.StateBytes(a.accumulator))
		}
	}
}

// dropUpTo removes the rows before a range, and reports whether adding rows then gives that range.
func (a *windowAggregate) dropUpTo(s rowRange) bool {
	if s.start < a.covered.start || s.start > a.covered.end || s.end < a.covered.end {
		return false
	}
	r, canRemove := a.accumulator.(builtin.Remover)
	for i := a.covered.start; i < s.start; i++ {
		if args, counts := a.argsOf(a.tail.at(i)); counts && !canRemove {
			return false
		} else if counts {
			r.Remove(args)
		}
	}
	return true
}
