package builtin

import (
	"math/big"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

const extremeTypes = integerTypes + " " + floatTypes +
	" numeric money text citext bpchar bytea date time timetz timestamp timestamptz interval inet oid tid anyenum anyarray record"

func init() {
	newCounter := func(Env, *Call) Accumulator { return new(counter) }
	Define("count() int8", newCounter)
	Define("count(any) int8", newCounter)

	defineEach(extremeTypes, "min(T) T", extreme(Lt), sortOperator(Lt))
	defineEach(extremeTypes, "max(T) T", extreme(Gt), sortOperator(Gt))
	Define("any_value(anyelement) anyelement", folding(func(first, _ Value) (Value, error) { return first, nil }))
	Define("bool_and|every(bool) bool", combining(bitAnd))
	Define("bool_or(bool) bool", combining(bitOr))
	defineEach(integerTypes, "bit_and(T) T", combining(bitAnd))
	defineEach(integerTypes, "bit_or(T) T", combining(bitOr))
	defineEach(integerTypes, "bit_xor(T) T", combining(bitXor))

	defineEach("int2 int4", "sum(T) int8", func(Env, *Call) Accumulator { return new(smallSum) })
	Define("sum(int8) numeric", func(Env, *Call) Accumulator { return new(integerSum) })
	Define("sum(float4) float4", folding(func(a, b Value) (Value, error) {
		return narrowFloat(types.NewFloat(a.Float() + b.Float()))
	}))
	Define("sum(float8) float8", folding(addFloats))
	Define("sum(numeric) numeric", combining(addNumerics))
	Define("sum(interval) interval", combining(addIntervals))

	defineEach(integerTypes, "avg(T) numeric", func(Env, *Call) Accumulator { return &integerSum{average: true} })
	defineEach(floatTypes, "avg(T) float8", averaging(folding(addFloats), binary(func(sum float64, n int64) float64 { return sum / float64(n) })))
	Define("avg(numeric) numeric", averaging(combining(addNumerics), binaryErr(divideByCount)))
	Define("avg(interval) interval", averaging(combining(addIntervals), binaryErr(func(sum interval, n int64) (interval, error) {
		return divideInterval(sum, float64(n))
	})))

	defineEach("text bytea", "string_agg(T, T) T", func(env Env, _ *Call) Accumulator { return &joiner{env: env} }, CalledOnNull)
	Define("array_agg(anynonarray) anyarray", collecting(func(_ Env, _ *Call, elems []Value) (Value, error) {
		return types.NewList(elems), nil
	}), CalledOnNull)
	Define("array_agg(anyarray) anyarray", collecting(stackArrays), CalledOnNull)
}

type counter int64

func (c *counter) Add([]Value) error {
	*c++
	return nil
}

func (c *counter) Result() (Value, error) { return types.NewInt(int64(*c)), nil }

// fold combines each value with the result so far.
type fold struct {
	step        binaryFunc
	state       Value
	associative bool
}

func folding(step binaryFunc) func(Env, *Call) Accumulator {
	return func(_ Env, c *Call) Accumulator { return foldFor(c, &fold{step: step}) }
}

// combining is folding for a step that gives the same however the values are bracketed.
func combining(step binaryFunc) func(Env, *Call) Accumulator {
	return func(Env, *Call) Accumulator { return &fold{step: step, associative: true} }
}

func (f *fold) Add(args []Value) (err error) {
	if f.state.IsNull() {
		f.state = args[0]
		return nil
	}
	f.state, err = f.step(f.state, args[0])
	return err
}

func (f *fold) Result() (Value, error) { return f.state, nil }

// sizedFold is a fold of values that can be large.
type sizedFold struct{ *fold }

func (f sizedFold) Bytes() int { return f.state.Size() }

// foldFor returns f as the accumulator of a call.
func foldFor(c *Call, f *fold) Accumulator {
	if c.Result.Len < 0 && !c.Result.Is(types.Numeric) {
		return sizedFold{f}
	}
	return f
}

// extreme keeps the value that comes first in the order of a comparison.
func extreme(before Comparison) func(Env, *Call) Accumulator {
	return func(_ Env, c *Call) Accumulator {
		compare := c.Args[0].Comparator()
		return foldFor(c, &fold{associative: true, step: func(best, v Value) (Value, error) {
			if before.Holds(compare(best, v)) {
				return best, nil
			}
			return v, nil
		}})
	}
}

type average struct {
	sum    Accumulator
	count  int64
	divide binaryFunc
}

func averaging(sum func(Env, *Call) Accumulator, divide binaryFunc) func(Env, *Call) Accumulator {
	return func(env Env, c *Call) Accumulator { return &average{sum: sum(env, c), divide: divide} }
}

func (a *average) Add(args []Value) error {
	a.count++
	return a.sum.Add(args)
}

func (a *average) Result() (Value, error) {
	sum, err := a.sum.Result()
	if a.count == 0 || err != nil {
		return types.Null, err
	}
	return a.divide(sum, types.NewInt(a.count))
}

func divideByCount(sum decimal, count int64) (decimal, error) {
	return numeric.Div(sum, numeric.FromInt(count))
}

// integerSum adds integers without overflow: the total is low + wraps * 2^64.
type integerSum struct {
	low, wraps, count int64
	average           bool
}

func (s *integerSum) Add(args []Value) error {
	n := args[0].Int()
	sum := s.low + n
	if (sum > s.low) != (n > 0) {
		s.wraps += n>>63 | 1
	}
	s.low = sum
	s.count++
	return nil
}

func (s *integerSum) Result() (_ Value, err error) {
	total := numeric.FromInt(s.low)
	if s.wraps != 0 {
		high := new(big.Int).Lsh(big.NewInt(s.wraps), 64)
		total = numeric.FromBig(high.Add(high, big.NewInt(s.low)), 0)
	}
	if s.average && s.count > 0 {
		total, err = divideByCount(total, s.count)
	}
	return optional(types.NewNumeric(total), s.count > 0), err
}

type joiner struct {
	env     Env
	text    strings.Builder
	started bool
}

func (j *joiner) Add(args []Value) error {
	if args[0].IsNull() {
		return nil
	}
	if j.started {
		if err := j.write(args[1].Text()); err != nil {
			return err
		}
	}
	j.started = true
	return j.write(args[0].Text())
}

func (j *joiner) write(s string) error {
	length := j.text.Len() + len(s)
	if err := types.CheckSize(int64(length)); err != nil {
		return err
	}
	if length > j.text.Cap() {
		// The text is about to move to a buffer that is a quarter larger, and both are alive meanwhile.
		if err := j.env.Reserve(j.text.Cap() + length + length/4); err != nil {
			return err
		}
	}
	j.text.WriteString(s)
	return nil
}

func (j *joiner) Result() (Value, error) {
	return optional(types.NewText(j.text.String()), j.started), nil
}
func (j *joiner) Bytes() int { return j.text.Cap() }

// collector keeps the arguments of every row, one after the other.
type collector struct {
	env    Env
	call   *Call
	finish generalFunc
	values []Value
	bytes  int64
}

// collecting makes an aggregate of a function of all its input, which it must
// not change. The aggregate of no rows is NULL.
func collecting(finish generalFunc) func(Env, *Call) Accumulator {
	return func(env Env, c *Call) Accumulator { return &collector{env: env, call: c, finish: finish} }
}

func (c *collector) Add(args []Value) error {
	for _, v := range args {
		c.bytes += int64(v.Size())
	}
	c.values = append(c.values, args...)
	return types.CheckSize(c.bytes)
}

func (c *collector) Bytes() int { return int(c.bytes) + types.ValueBytes*cap(c.values) }

func (c *collector) Result() (Value, error) {
	if len(c.values) == 0 {
		return types.Null, nil
	}
	return c.finish(c.env, c.call, slices.Clip(c.values))
}

func stackArrays(env Env, _ *Call, arrays []Value) (Value, error) {
	for _, a := range arrays {
		switch {
		case a.IsNull():
			return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "cannot accumulate null arrays")
		case len(a.Array().Elems) == 0:
			return types.Null, sqlerr.New(sqlerr.ArraySubscriptError, "cannot accumulate empty arrays")
		}
	}
	return types.Stack(env, arrays)
}
