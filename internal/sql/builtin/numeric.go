package builtin

import (
	"math"
	"math/big"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

type decimal = numeric.Decimal

// The significant digits that survive a cast from a float to numeric.
const (
	float4Digits = 6
	float8Digits = 15
)

// maxFactorial is the last number whose factorial is a numeric.
const maxFactorial = 32177

var addNumerics = binaryErr(numeric.Add)

func init() {
	Define("+(numeric, numeric) numeric", addNumerics)
	Define("-(numeric, numeric) numeric", binaryErr(numeric.Sub))
	Define("*(numeric, numeric) numeric", binaryErr(numeric.Mul))
	Define("/(numeric, numeric) numeric", binaryErr(numeric.Div))
	Define("mod|%(numeric, numeric) numeric", binaryErr(numeric.Mod))
	Define("div(numeric, numeric) numeric", binaryErr(numeric.DivTruncated))
	Define("gcd(numeric, numeric) numeric", binaryErr(numeric.GCD))
	Define("lcm(numeric, numeric) numeric", binaryErr(func(a, b decimal) (decimal, error) {
		if a.IsZero() || b.IsZero() {
			return numeric.New(0, max(a.Scale(), b.Scale())), nil
		}
		var c calculation
		multiple := c.do(numeric.Mul, c.do(numeric.DivTruncated, a, c.do(numeric.GCD, a, b)), b)
		return multiple.Abs().Round(max(a.Scale(), b.Scale())), c.err
	}))
	Define("+(numeric) numeric", identity)
	Define("-(numeric) numeric", unary(decimal.Neg))
	Define("abs|@(numeric) numeric", unary(decimal.Abs))
	Define("ceil|ceiling(numeric) numeric", unaryErr(decimal.Ceil))
	Define("floor(numeric) numeric", unaryErr(decimal.Floor))
	Define("round(numeric) numeric", unary(func(d decimal) decimal { return d.Round(0) }))
	Define("round(numeric, int4) numeric", binary(decimal.Round))
	Define("trunc(numeric) numeric", unary(func(d decimal) decimal { return d.Truncate(0) }))
	Define("trunc(numeric, int4) numeric", binary(decimal.Truncate))
	Define("trim_scale(numeric) numeric", unary(decimal.Trim))
	Define("scale(numeric) int4", unary(scaleOf))
	Define("min_scale(numeric) int4", unary(func(d decimal) Value { return scaleOf(d.Trim()) }))
	Define("sign(numeric) numeric", unary(func(d decimal) decimal {
		if d.IsNaN() {
			return d
		}
		return numeric.FromInt(int64(d.Sign()))
	}))
	Define("sqrt(numeric) numeric", unaryErr(func(d decimal) (decimal, error) {
		if d.Sign() < 0 {
			return d, checkSquareRoot(true)
		}
		return numeric.Sqrt(d), nil
	}))
	Define("exp(numeric) numeric", unaryErr(numeric.Exp))
	Define("ln(numeric) numeric", unaryErr(func(d decimal) (decimal, error) {
		if err := checkLogarithm(d.IsZero(), d.Sign() < 0); err != nil {
			return d, err
		}
		return numeric.Ln(d)
	}))
	Define("log(numeric, numeric) numeric", binaryErr(logarithm))
	Define("log|log10(numeric) numeric", unaryErr(func(d decimal) (decimal, error) { return logarithm(numeric.FromInt(10), d) }))
	Define("power|pow|^(numeric, numeric) numeric", binaryErr(func(d, exponent decimal) (decimal, error) {
		if err := checkPower(d.IsZero() && exponent.Sign() < 0, d.Sign() < 0 && exponent.Trim().Scale() > 0); err != nil {
			return d, err
		}
		return numeric.Pow(d, exponent)
	}))
	Define("factorial(int8) numeric", unaryErr(factorial))
	Define("width_bucket(numeric, numeric, numeric, int4) int4", variadic(widthBucket))
	Define("width_bucket(float8, float8, float8, int4) int4", variadic(func(args []Value) (_ Value, err error) {
		exact := []Value{3: args[3]}
		for i := 0; i < 3 && err == nil; i++ {
			exact[i], err = floatToNumeric(-1)(args[i])
		}
		if err != nil {
			return types.Null, err
		}
		return widthBucket(exact)
	}))

	defineCast(integerTypes, "numeric", Implicit, unary(numeric.FromInt))
	defineCast("float4", "numeric", Assignment, floatToNumeric(float4Digits))
	defineCast("float8", "numeric", Assignment, floatToNumeric(float8Digits))
	defineCast("numeric", "float8", Implicit, unaryErr(numericToFloat))
	defineCast("numeric", "float4", Implicit, unaryErr(func(d decimal) (Value, error) {
		return types.Float4.Parse(types.DefaultEnv, d.String())
	}))
	for _, w := range []integer{int2, int4, int8} {
		defineCast("numeric", w.typ.Name, Assignment, unaryErr(w.fromNumeric))
	}
}

func scaleOf(d decimal) Value { return optional(types.NewInt(int64(d.Scale())), d.IsFinite()) }

func floatToNumeric(digits int) unaryFunc {
	return unaryErr(func(x float64) (decimal, error) { return numeric.FromFloat(x, digits) })
}

func numericToFloat(d decimal) (Value, error) {
	return floatResult(d.Float64(), !d.IsFinite(), d.IsZero())
}

func (w integer) fromNumeric(d decimal) (Value, error) {
	switch {
	case d.IsNaN():
		return types.Null, sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert NaN to %s", w.typ)
	case !d.IsFinite():
		return types.Null, sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert infinity to %s", w.typ)
	}
	return w.result(d.Int64())
}

func logarithm(base, d decimal) (decimal, error) {
	if base.IsNaN() || d.IsNaN() {
		return numeric.NaN, nil
	}
	if err := checkLogarithm(base.IsZero() || d.IsZero(), base.Sign() < 0 || d.Sign() < 0); err != nil {
		return d, err
	}
	return numeric.Log(base, d)
}

func factorial(n int64) (decimal, error) {
	switch {
	case n < 0:
		return decimal{}, sqlerr.New(sqlerr.NumericValueOutOfRange, "factorial of a negative number is undefined")
	case n > maxFactorial:
		return decimal{}, sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
	}
	return numeric.FromBig(new(big.Int).MulRange(1, n), 0), nil
}

func widthBucket(args []Value) (Value, error) {
	x := args[0].Numeric()
	low := args[1].Numeric()
	high := args[2].Numeric()
	count := args[3].Int()
	direction := numeric.Compare(high, low)
	switch {
	case count <= 0:
		return types.Null, sqlerr.New(sqlerr.InvalidArgumentForWidthBucketFunction, "count must be greater than zero")
	case x.IsNaN() || !low.IsFinite() || !high.IsFinite() || direction == 0:
		return types.Null, sqlerr.New(sqlerr.InvalidArgumentForWidthBucketFunction,
			"lower and upper bounds must be finite and differ, and the operand cannot be NaN")
	case numeric.Compare(x, low) == -direction:
		return types.NewInt(0), nil
	case numeric.Compare(x, high) != -direction:
		return int4.result(count+1, count < math.MaxInt32)
	}
	var c calculation
	bucket := c.do(numeric.DivTruncated, c.do(numeric.Mul, c.do(numeric.Sub, x, low), numeric.FromInt(count)), c.do(numeric.Sub, high, low))
	n, _ := bucket.Int64()
	return types.NewInt(n + 1), c.err
}

// calculation chains numeric operations, and keeps the first error.
type calculation struct{ err error }

func (c *calculation) do(op func(a, b decimal) (decimal, error), a, b decimal) (result decimal) {
	if c.err == nil {
		result, c.err = op(a, b)
	}
	return result
}
