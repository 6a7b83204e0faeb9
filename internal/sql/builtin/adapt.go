package builtin

import (
	"fmt"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

// The adapters in this file turn a function on Go values into one on SQL
// values, so that most declarations are a signature and a plain Go function.

type (
	unaryFunc        = func(a Value) (Value, error)
	pollingUnaryFunc = func(task *cpu.Task, a Value) (Value, error)
	binaryFunc       = func(a, b Value) (Value, error)
	generalFunc      = func(env Env, c *Call, args []Value) (Value, error)
)

// conversion moves between a Go type and the Values that hold it.
type conversion[T any] struct {
	from func(Value) T
	to   func(T) Value
}

func integerConversion[T ~int | ~int64]() conversion[T] {
	return conversion[T]{func(v Value) T { return T(v.Int()) }, func(n T) Value { return types.NewInt(int64(n)) }}
}

var conversions = []any{
	conversion[Value]{func(v Value) Value { return v }, func(v Value) Value { return v }},
	conversion[bool]{Value.Bool, types.NewBool},
	conversion[float64]{Value.Float, types.NewFloat},
	conversion[string]{Value.Text, types.NewText},
	conversion[[]byte]{func(v Value) []byte { return []byte(v.Text()) }, types.NewBytes},
	conversion[numeric.Decimal]{Value.Numeric, types.NewNumeric},
	conversion[datetime.Interval]{Value.Interval, types.NewInterval},
	conversion[jsonb.Doc]{Value.JSONB, types.NewJSONB},
	conversion[*types.Array]{Value.Array, types.NewArray},
	conversion[types.Range]{Value.Range, types.NewRange},
	conversion[[]types.Range]{Value.Multirange, types.NewMultirange},
	conversion[complex128]{Value.Point, types.NewPoint},
	conversion[network]{Value.Inet, types.NewInet},
	integerConversion[int](),
	integerConversion[int64](),
	integerConversion[datetime.Date](),
	integerConversion[datetime.Timestamp](),
	integerConversion[datetime.TimeTZ](),
}

func conversionOf[T any]() conversion[T] {
	for _, c := range conversions {
		if c, ok := c.(conversion[T]); ok {
			return c
		}
	}
	panic(fmt.Sprintf("builtin: no conversion for %T", *new(T)))
}

func unary[A, R any](f func(A) R) unaryFunc {
	from := conversionOf[A]().from
	to := conversionOf[R]().to
	return func(a Value) (Value, error) { return to(f(from(a))), nil }
}

func unaryErr[A, R any](f func(A) (R, error)) unaryFunc {
	from := conversionOf[A]().from
	to := conversionOf[R]().to
	return func(a Value) (Value, error) {
		r, err := f(from(a))
		return to(r), err
	}
}

func binary[A, B, R any](f func(A, B) R) binaryFunc {
	fromA := conversionOf[A]().from
	fromB := conversionOf[B]().from
	to := conversionOf[R]().to
	return func(a, b Value) (Value, error) { return to(f(fromA(a), fromB(b))), nil }
}

func binaryErr[A, B, R any](f func(A, B) (R, error)) binaryFunc {
	fromA := conversionOf[A]().from
	fromB := conversionOf[B]().from
	to := conversionOf[R]().to
	return func(a, b Value) (Value, error) {
		r, err := f(fromA(a), fromB(b))
		return to(r), err
	}
}

// polling adapts a function of two arguments that can take long.
func polling[A, B, R any](f func(*cpu.Task, A, B) (R, error)) generalFunc {
	fromA := conversionOf[A]().from
	fromB := conversionOf[B]().from
	to := conversionOf[R]().to
	return func(env Env, _ *Call, args []Value) (Value, error) {
		r, err := f(env.Task(), fromA(args[0]), fromB(args[1]))
		return to(r), err
	}
}

// pollingUnary adapts a function of one argument that can take long. It serves for a cast too.
func pollingUnary[A, R any](f func(*cpu.Task, A) (R, error)) pollingUnaryFunc {
	from := conversionOf[A]().from
	to := conversionOf[R]().to
	return func(task *cpu.Task, a Value) (Value, error) {
		r, err := f(task, from(a))
		return to(r), err
	}
}

// pollingTest is polling for a test that cannot fail.
func pollingTest[A, B any](f func(*cpu.Task, A, B) bool) generalFunc {
	return polling(func(task *cpu.Task, a A, b B) (bool, error) { return f(task, a, b), nil })
}

// variadic adapts a function of any number of arguments that needs no Env.
func variadic[R any](f func(args []Value) (R, error)) generalFunc {
	return withEnv(func(_ Env, args []Value) (R, error) { return f(args) })
}

// withEnv adapts a function that needs the Env but not the types of its arguments.
func withEnv[R any](f func(env Env, args []Value) (R, error)) generalFunc {
	to := conversionOf[R]().to
	return func(env Env, _ *Call, args []Value) (Value, error) {
		r, err := f(env, args)
		return to(r), err
	}
}

// ofEnv adapts a function that only reads the Env.
func ofEnv[R any](f func(env Env) R) generalFunc {
	return withEnv(func(env Env, _ []Value) (R, error) { return f(env), nil })
}

// listing adapts a function that computes all its rows at once, one value after another.
func listing(f func(env Env, args []Value) ([]Value, error)) func(Env, *Call, []Value) (Rows, error) {
	return func(env Env, _ *Call, args []Value) (Rows, error) {
		values, err := f(env, args)
		return RowsOf(values), err
	}
}

func swapped(f binaryFunc) binaryFunc {
	return func(a, b Value) (Value, error) { return f(b, a) }
}

func negated(f binaryFunc) binaryFunc {
	return func(a, b Value) (Value, error) {
		v, err := f(a, b)
		return types.NewBool(!v.Bool()), err
	}
}

func identity(v Value) (Value, error) { return v, nil }

// optional returns v if ok, and otherwise NULL.
func optional(v Value, ok bool) Value {
	if !ok {
		return types.Null
	}
	return v
}
