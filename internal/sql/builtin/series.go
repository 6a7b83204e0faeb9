package builtin

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

func init() {
	defineEach("int4 int8", "generate_series(T, T, step T=1) setof T", func(_ Env, _ *Call, args []Value) (Rows, error) {
		return series(args, types.NewInt(0), func(v, step Value) (Value, error) {
			next, _ := int8.add(v, step) // NULL ends a series that would overflow
			return next, nil
		})
	}, rowCount(integerSeriesLength))
	Define("generate_series(numeric, numeric, step numeric=1) setof numeric", func(_ Env, _ *Call, args []Value) (Rows, error) {
		for _, arg := range args {
			if !arg.Numeric().IsFinite() {
				return nil, invalidParameter("start, stop and step values must be finite")
			}
		}
		return series(args, types.NewNumeric(numeric.FromInt(0)), addNumerics)
	})
	timestamps := func(env Env, c *Call, args []Value) (Rows, error) {
		zone := zoneOf(env, c.Result)
		if len(args) > 3 {
			named, err := zoneArgument(env, args[3:])
			if err != nil {
				return nil, err
			}
			zone = named.At(args[0].Timestamp())
		}
		return series(args, types.NewInterval(interval{}), func(v, step Value) (Value, error) {
			return types.IntResult(v.Timestamp().Add(step.Interval(), zone))
		})
	}
	Define("generate_series(timestamp, timestamp, interval) setof timestamp", timestamps)
	Define("generate_series(timestamptz, timestamptz, interval) setof timestamptz", timestamps, Stable)
	Define("generate_series(timestamptz, timestamptz, interval, text) setof timestamptz", timestamps)
}

// series counts from args[0] to args[1] in steps of args[2].
func series(args []Value, zero Value, add binaryFunc) (Rows, error) {
	next := args[0]
	stop := args[1]
	step := args[2]
	direction := types.Compare(step, zero)
	if direction == 0 {
		return nil, invalidParameter("step size cannot equal zero")
	}
	return rowsFunc(func(out []Value) (_ bool, err error) {
		if next.IsNull() || types.Compare(next, stop) == direction {
			return false, nil
		}
		out[0] = next
		next, err = add(next, step)
		return err == nil, err
	}), nil
}

// integerSeriesLength is given the arguments as they were written, so perhaps no step.
func integerSeriesLength(args []Value) (float64, bool) {
	step := 1.0
	if len(args) > 2 {
		step = float64(args[2].Int())
	}
	if slices.ContainsFunc(args, Value.IsNull) || step == 0 {
		return 0, false
	}
	return (float64(args[1].Int())-float64(args[0].Int()))/step + 1, true
}
