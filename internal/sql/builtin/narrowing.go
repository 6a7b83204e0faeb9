package builtin

import (
	"math"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
)

// Narrowing returns two functions for an implicit cast that keeps the order of
// its values. Given a value v of the type that it yields, they return bounds in
// the type that it takes: what is cast to v or more is no less than the first,
// and what is cast to v or less is no more than the second. So an index on a
// column can serve a comparison in which the column is cast. They are nil for any other cast.
func Narrowing(from, to *types.Type) (lowest, highest *Call) {
	var bound func(env Env, v Value, direction int) int64
	switch from, to := from.Base().Bare(), to.Base().Bare(); {
	case slices.Contains(strings.Fields(integerTypes), from.Name) && from.Schema == "" && (to.Is(types.Numeric) || to.Is(types.Float8)):
		bound = integerBound
	case from.Is(types.Timestamp) && to.Is(types.TimestampTZ):
		bound = localBound
	case from.Is(types.Date) && to.Is(types.Timestamp):
		bound = func(_ Env, v Value, _ int) int64 { return dateBound(v.Timestamp()) }
	case from.Is(types.Date) && to.Is(types.TimestampTZ):
		bound = func(env Env, v Value, direction int) int64 {
			return dateBound(datetime.Timestamp(localBound(env, v, direction)))
		}
	default:
		return nil, nil
	}
	return boundingCalls(to, from, bound)
}

// RangeBounds is like Narrowing for the members of a range of integers, dates or timestamps.
func RangeBounds(member, of *types.Type) (lowest, highest *Call) {
	if member = member.Base().Bare(); !of.Base().IsRange() || member.Kind() != types.KindInt {
		return nil, nil
	}
	return boundingCalls(of, member, func(_ Env, v Value, direction int) int64 {
		end := v.Range().Upper.Value
		widest := int64(math.MaxInt64)
		if direction < 0 {
			end = v.Range().Lower.Value
			widest = math.MinInt64
		}
		switch {
		case v.Range().Empty():
			return 0
		case end.IsNull():
			return widest
		}
		return end.Int()
	})
}

func boundingCalls(argument, result *types.Type, bound func(env Env, v Value, direction int) int64) (lowest, highest *Call) {
	call := func(name string, direction int) *Call {
		eval := withEnv(func(env Env, args []Value) (int64, error) { return bound(env, args[0], direction), nil })
		return &Call{Func: &Function{Name: name, Strict: true, Volatility: Stable, General: eval}, Args: []*types.Type{argument}, Result: result}
	}
	return call("lowest", -1), call("highest", 1)
}

func integerBound(_ Env, v Value, direction int) int64 {
	const exact = 1 << 53 // up to where floats hold every integer
	x := v.Float()
	if v.Kind() == types.KindNumeric {
		if n, ok := v.Numeric().Truncate(0).Int64(); ok {
			return n
		}
		x = v.Numeric().Float64()
	}
	switch {
	case math.Abs(x) < exact:
		return int64(x)
	case direction < 0 && x < 0:
		return math.MinInt64
	case direction > 0 && !(x < 0):
		return math.MaxInt64
	}
	return -int64(direction) * exact
}

// localBound allows for a change of the zone's offset near the instant.
func localBound(env Env, v Value, direction int) int64 {
	instant := v.Timestamp()
	if !instant.IsFinite() {
		return v.Int()
	}
	_, before := (instant - datetime.MicrosPerDay).Zone(env.Location())
	_, after := (instant + datetime.MicrosPerDay).Zone(env.Location())
	return v.Int() + int64(max(before*direction, after*direction)*direction)*datetime.MicrosPerSecond
}

func dateBound(t datetime.Timestamp) int64 {
	date, _ := t.Split()
	return int64(date)
}
