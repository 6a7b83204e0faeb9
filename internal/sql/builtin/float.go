package builtin

import (
	"cmp"
	"math"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

const (
	floatTypes       = "float4 float8"
	radiansPerDegree = math.Pi / 180
)

func init() {
	for op, impl := range map[string]binaryFunc{"+": addFloats, "-": subtractFloats, "*": multiplyFloats, "/": divideFloats} {
		defineEach(floatTypes, op+"(float8, T) float8", impl)
		Define(op+"(float4, float8) float8", impl)
		Define(op+"(float4, float4) float4", func(a, b Value) (Value, error) {
			v, err := impl(a, b)
			if err != nil {
				return types.Null, err
			}
			return narrowFloat(v)
		})
	}
	defineEach(floatTypes, "+(T) T", identity)
	defineEach(floatTypes, "-(T) T", unary(func(x float64) float64 { return -x }))
	defineEach(floatTypes, "abs|@(T) T", unary(math.Abs))

	for names, f := range map[string]func(float64) float64{
		"ceil|ceiling": math.Ceil, "floor": math.Floor, "round": math.RoundToEven, "trunc": math.Trunc,
		"cbrt|||/": math.Cbrt, "sin": math.Sin, "cos": math.Cos, "tan": math.Tan,
		"asin": math.Asin, "acos": math.Acos, "atan": math.Atan, "erf": math.Erf, "erfc": math.Erfc,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh,
		"asinh": math.Asinh, "acosh": math.Acosh, "atanh": math.Atanh,
		"cot":  func(x float64) float64 { return 1 / math.Tan(x) },
		"sind": sinDegrees, "cosd": cosDegrees, "gamma": math.Gamma,
		"tand":  func(x float64) float64 { return sinDegrees(x)/cosDegrees(x) + 0 },
		"cotd":  func(x float64) float64 { return cosDegrees(x)/sinDegrees(x) + 0 },
		"asind": asinDegrees, "acosd": func(x float64) float64 { return 90 - asinDegrees(x) },
		"atand": func(x float64) float64 { return math.Atan(x) / math.Atan(1) * 45 },
		"lgamma": func(x float64) float64 {
			y, _ := math.Lgamma(x)
			return y
		},
		"degrees": func(x float64) float64 { return x / radiansPerDegree },
		"radians": func(x float64) float64 { return x * radiansPerDegree },
	} {
		Define(names+"(float8) float8", unaryErr(func(x float64) (float64, error) {
			y := f(x)
			if math.IsNaN(y) && !math.IsNaN(x) {
				return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, "input is out of range")
			}
			return y, nil
		}))
	}
	Define("sign(float8) float8", unary(func(x float64) float64 {
		if math.IsNaN(x) {
			return 0
		}
		return float64(cmp.Compare(x, 0))
	}))
	Define("atan2(float8, float8) float8", binary(math.Atan2))
	Define("pi() float8", ofEnv(func(Env) float64 { return math.Pi }))
	Define("sqrt||/(float8) float8", unaryErr(func(x float64) (float64, error) {
		return math.Sqrt(x), checkSquareRoot(x < 0)
	}))
	Define("exp(float8) float8", unaryErr(func(x float64) (Value, error) {
		return floatResult(math.Exp(x), math.IsInf(x, 0), math.IsInf(x, 0))
	}))
	Define("ln(float8) float8", unaryErr(func(x float64) (float64, error) {
		return math.Log(x), checkLogarithm(x == 0, x < 0)
	}))
	Define("log|log10(float8) float8", unaryErr(func(x float64) (float64, error) {
		y := math.Log10(x)
		if whole := math.Round(y); math.Abs(whole) < 400 && math.Pow10(int(whole)) == x {
			y = whole
		}
		return y, checkLogarithm(x == 0, x < 0)
	}))
	Define("power|pow|^(float8, float8) float8", binaryErr(func(x, y float64) (Value, error) {
		if err := checkPower(x == 0 && y < 0, x < 0 && y != math.Trunc(y) && !math.IsNaN(y)); err != nil {
			return types.Null, err
		}
		infinite := math.IsInf(x, 0) || math.IsInf(y, 0)
		return floatResult(math.Pow(x, y), infinite, infinite || x == 0)
	}))
	Define("atan2d(float8, float8) float8", binary(func(y, x float64) float64 { return math.Atan2(y, x) / math.Atan(1) * 45 }))

	defineCast("float4", "float8", Implicit, nil)
	defineCast("float8", "float4", Assignment, narrowFloat)
	defineCast(integerTypes, "float8", Implicit, unary(func(n int64) float64 { return float64(n) }))
	defineCast(integerTypes, "float4", Implicit, unary(func(n int64) float64 { return float64(float32(n)) }))
	for _, w := range []integer{int2, int4, int8} {
		defineCast(floatTypes, w.typ.Name, Assignment, unaryErr(func(x float64) (Value, error) {
			x = math.RoundToEven(x)
			return w.result(int64(x), x >= math.MinInt64 && x < math.MaxInt64)
		}))
	}
}

// sinDegrees is exact at the multiples of 30 degrees where it can be.
func sinDegrees(x float64) float64 {
	switch x = math.Remainder(x, 360); {
	case x < 0:
		return -sinDegrees(-x)
	case x > 90:
		return sinDegrees(180 - x)
	case x == 30:
		return 0.5
	}
	return math.Sin(x * radiansPerDegree)
}

func cosDegrees(x float64) float64 { return sinDegrees(90 - math.Abs(math.Remainder(x, 360))) }

func asinDegrees(x float64) float64 {
	if math.Abs(x) == 0.5 {
		return 60 * x
	}
	return math.Asin(x) / radiansPerDegree
}

// floatResult refuses an infinity or a zero that comes only from running out of range.
func floatResult(x float64, mayBeInfinite, mayBeZero bool) (Value, error) {
	switch {
	case math.IsInf(x, 0) && !mayBeInfinite:
		return types.Null, sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
	case x == 0 && !mayBeZero:
		return types.Null, sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: underflow")
	}
	return types.NewFloat(x), nil
}

func isInfinite(v Value) bool { return math.IsInf(v.Float(), 0) }

func narrowFloat(v Value) (Value, error) {
	return floatResult(float64(float32(v.Float())), isInfinite(v), v.Float() == 0)
}

func addFloats(a, b Value) (Value, error) {
	return floatResult(a.Float()+b.Float(), isInfinite(a) || isInfinite(b), true)
}

func subtractFloats(a, b Value) (Value, error) {
	return floatResult(a.Float()-b.Float(), isInfinite(a) || isInfinite(b), true)
}

func multiplyFloats(a, b Value) (Value, error) {
	return floatResult(a.Float()*b.Float(), isInfinite(a) || isInfinite(b), a.Float() == 0 || b.Float() == 0)
}

func divideFloats(a, b Value) (Value, error) {
	if b.Float() == 0 && !math.IsNaN(a.Float()) {
		return types.Null, numeric.DivisionByZero()
	}
	return floatResult(a.Float()/b.Float(), isInfinite(a), a.Float() == 0 || isInfinite(b))
}

func checkSquareRoot(negative bool) error {
	if negative {
		return sqlerr.New(sqlerr.InvalidArgumentForPowerFunction, "cannot take square root of a negative number")
	}
	return nil
}

func checkLogarithm(zero, negative bool) error {
	switch {
	case zero:
		return sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	case negative:
		return sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
	}
	return nil
}

func checkPower(zeroToNegative, negativeToFraction bool) error {
	switch {
	case zeroToNegative:
		return sqlerr.New(sqlerr.InvalidArgumentForPowerFunction, "zero raised to a negative power is undefined")
	case negativeToFraction:
		return sqlerr.New(sqlerr.InvalidArgumentForPowerFunction, "a negative number raised to a non-integer power yields a complex result")
	}
	return nil
}
