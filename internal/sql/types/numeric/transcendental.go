package numeric

import (
	"math"
	"math/big"

	"github.com/cockroachdb/apd/v3"
)

// The functions in this file leave it to the caller to refuse arguments outside
// their domain. Each estimates the size of its result, picks the scale that
// gives it minSignificant digits, and computes a little beyond that.

const (
	guardDigits = 8
	// maxSeriesDigits bounds the work of one call, which cannot be cancelled.
	maxSeriesDigits = 4000
	// maxExactPower is the greatest exponent that is applied by multiplying.
	maxExactPower = 1 << 12
)

// Sqrt returns the square root of d.
func Sqrt(d Decimal) Decimal {
	if !d.IsFinite() {
		return d
	}
	weight, _ := d.leadingGroup()
	return SqrtAt(d, resultScale(minSignificant-(2*weight+1), d, d))
}

// SqrtAt returns the square root of the finite d, rounded at the scale.
func SqrtAt(d Decimal, scale int) Decimal {
	square := d.Truncate(2 * (scale + 1))
	return FromBig(new(big.Int).Sqrt(square.coefficient()), scale+1).Round(scale)
}

// Exp returns e to the power d.
func Exp(d Decimal) (Decimal, error) {
	if !d.IsFinite() {
		return fromSpecial(math.Exp(d.special())), nil
	}
	return inexact(d.Float64()*math.Log10E, d, d, func(c *apd.Context, z *apd.Decimal) (apd.Condition, error) {
		return c.Exp(z, d.toAPD())
	})
}

// Ln returns the natural logarithm of d.
func Ln(d Decimal) (Decimal, error) {
	if !d.IsFinite() {
		return d, nil
	}
	return inexact(d.logWeight(), d, d, func(c *apd.Context, z *apd.Decimal) (apd.Condition, error) {
		return c.Ln(z, d.toAPD())
	})
}

// Log returns the logarithm of d to a base.
func Log(base, d Decimal) (Decimal, error) {
	switch {
	case !base.IsFinite() || !d.IsFinite():
		return fromSpecial(d.special() / base.special()), nil
	case Compare(base, FromInt(1)) == 0:
		return Decimal{}, DivisionByZero()
	}
	return inexact(d.logWeight()-base.logWeight(), base, d, func(c *apd.Context, z *apd.Decimal) (apd.Condition, error) {
		var divisor apd.Decimal
		steps := apd.MakeErrDecimal(c)
		steps.Quo(z, steps.Ln(z, d.toAPD()), steps.Ln(&divisor, base.toAPD()))
		return steps.Flags, steps.Err()
	})
}

// Pow returns d to the given power.
func Pow(d, exponent Decimal) (Decimal, error) {
	if !d.IsFinite() || !exponent.IsFinite() {
		return fromSpecial(math.Pow(d.Float64(), exponent.Float64())), nil
	}
	var weight float64
	if !d.IsZero() {
		weight = exponent.Float64() * d.log10()
	}
	n, fits := exponent.Int64()
	if !fits || Compare(exponent, FromInt(n)) != 0 || max(n, -n) > maxExactPower || max(n, -n)*int64(d.scale) > MaxScale {
		return inexact(weight, d, exponent, func(c *apd.Context, z *apd.Decimal) (apd.Condition, error) {
			return c.Pow(z, d.toAPD(), exponent.toAPD())
		})
	}
	if math.Abs(weight) > MaxIntegerDigits {
		return Decimal{}, overflow()
	}
	size := max(n, -n)
	power := FromBig(new(big.Int).Exp(d.coefficient(), big.NewInt(size), nil), int(size)*d.Scale())
	scale := resultScale(minSignificant-int(weight), d, exponent)
	if n < 0 {
		power = quotient(FromInt(1), power, scale+1)
	}
	return power.Round(scale), nil
}

// inexact computes a result of about 10^weight from the operands a and b.
func inexact(weight float64, a, b Decimal, compute func(*apd.Context, *apd.Decimal) (apd.Condition, error)) (Decimal, error) {
	switch {
	case weight > maxSeriesDigits:
		return Decimal{}, overflow()
	case weight < -maxResultScale-guardDigits:
		return New(0, maxResultScale), nil
	}
	scale := resultScale(minSignificant-int(weight), a, b)
	var z apd.Decimal
	if _, err := compute(apd.BaseContext.WithPrecision(uint32(max(scale+int(weight), 0)+2*guardDigits)), &z); err != nil {
		return Decimal{}, overflow()
	}
	result := FromBig(z.Coeff.MathBigInt(), -int(z.Exponent)).Round(scale)
	if z.Negative {
		result = result.Neg()
	}
	return result, nil
}

func (d Decimal) toAPD() *apd.Decimal {
	return apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(d.coefficient()), -d.scale)
}

// log10 estimates the decimal logarithm of the size of d, which is not zero.
func (d Decimal) log10() float64 {
	magnitude := d.Magnitude()
	leading := FromBig(d.coefficient(), d.Scale()+magnitude-1).Abs().Float64()
	return math.Log10(leading) + float64(magnitude-1)
}

// logWeight estimates the power of ten of the first digit of ln(d).
func (d Decimal) logWeight() float64 {
	excess, _ := Sub(d, FromInt(1))
	switch {
	case excess.IsZero():
		return 0
	case Compare(excess.Abs(), New(1, 1)) <= 0:
		return float64(excess.Magnitude() - 1)
	}
	return math.Trunc(math.Log10(math.Abs(d.log10() * math.Ln10)))
}
