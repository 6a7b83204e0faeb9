package builtin

import (
	"math"

	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

func init() {
	toNumeric := func(cents int64) decimal { return numeric.New(cents, 2) }
	defineCast("money", "numeric", Assignment, unary(toNumeric))
	defineCast("numeric", "money", Assignment, unaryErr(func(d decimal) (Value, error) {
		cents, err := numeric.Mul(d, numeric.FromInt(100))
		if err != nil {
			return types.Null, err
		}
		return int8.fromNumeric(cents)
	}))
	defineCast("int4 int8", "money", Assignment, func(n Value) (Value, error) { return int8.multiply(n, types.NewInt(100)) })

	scaled := func(cents float64) (Value, error) {
		return int8.result(int64(math.RoundToEven(cents)), math.Abs(cents) < math.MaxInt64)
	}
	times := binaryErr(func(cents int64, factor float64) (Value, error) { return scaled(float64(cents) * factor) })
	Define("+(money, money) money", int8.add)
	Define("-(money, money) money", int8.subtract)
	Define("sum(money) money", combining(int8.add))
	defineEach(integerTypes, "*(money, T) money", int8.multiply)
	defineEach(integerTypes, "*(T, money) money", int8.multiply)
	defineEach(integerTypes, "/(money, T) money", int8.divide)
	Define("*(money, float8) money", times)
	Define("*(float8, money) money", swapped(times))
	Define("/(money, float8) money", func(cents, divisor Value) (Value, error) {
		quotient, err := divideFloats(types.NewFloat(float64(cents.Int())), divisor)
		if err != nil {
			return types.Null, err
		}
		return scaled(quotient.Float())
	})
	Define("/(money, money) float8", binaryErr(func(a, b int64) (Value, error) {
		return divideFloats(types.NewFloat(float64(a)), types.NewFloat(float64(b)))
	}))
}
