package numeric

import (
	"math"
	"math/big"
)

// The functions in this file leave it to the caller to refuse arguments outside
// their domain. Each estimates the size of its result, picks the scale that
// gives it minSignificant digits, and computes a little beyond that.

const (
	guardDigits = 16
	// guardBits allow for an estimate that is a little off, and for what exp magnifies of its argument's error.
	guardBits = 64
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
	return inexact(d.Float64()*math.Log10E, d, d, func(bits uint) *big.Float { return exp(d.toFloat(bits)) })
}

// Ln returns the natural logarithm of d.
func Ln(d Decimal) (Decimal, error) {
	if !d.IsFinite() {
		return d, nil
	}
	return inexact(d.logWeight(), d, d, d.ln)
}

// Log returns the logarithm of d to a base.
func Log(base, d Decimal) (Decimal, error) {
	switch {
	case !base.IsFinite() || !d.IsFinite():
		return fromSpecial(d.special() / base.special()), nil
	case Compare(base, FromInt(1)) == 0:
		return Decimal{}, DivisionByZero()
	}
	return inexact(d.logWeight()-base.logWeight(), base, d, func(bits uint) *big.Float {
		return newFloat(bits).Quo(d.ln(bits), base.ln(bits))
	})
}

// Pow returns d to the given power.
func Pow(d, exponent Decimal) (Decimal, error) {
	if !d.IsFinite() || !exponent.IsFinite() {
		return fromSpecial(math.Pow(d.Float64(), exponent.Float64())), nil
	}
	var weight float64
	if !d.IsZero() {
		weight = powerWeight(d.Abs(), exponent)
	}
	n, fits := exponent.Int64()
	if !fits || Compare(exponent, FromInt(n)) != 0 || max(n, -n) > maxExactPower || max(n, -n)*int64(d.scale) > MaxScale {
		return inexactPower(d, exponent, weight)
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

// powerWeight estimates the decimal logarithm of a power of a positive d.
func powerWeight(d, exponent Decimal) float64 {
	const nearOne, bits = 1e-6, 64
	if log := d.log10(); math.Abs(log) > nearOne {
		return exponent.Float64() * log
	}
	// A float64 has lost the digits that tell d from 1, and a large exponent makes them count.
	product, _ := newFloat(bits).Mul(d.ln(bits), exponent.toFloat(bits)).Float64()
	return product * math.Log10E
}

// inexactPower goes by the logarithm. If d is negative, the exponent is whole.
func inexactPower(d, exponent Decimal, weight float64) (Decimal, error) {
	return inexact(weight, d, exponent, func(bits uint) *big.Float {
		if d.IsZero() {
			return newFloat(bits)
		}
		power := exp(newFloat(bits).Mul(d.Abs().ln(bits), exponent.toFloat(bits)))
		if d.Sign() < 0 && exponent.Truncate(0).coefficient().Bit(0) == 1 {
			power.Neg(power)
		}
		return power
	})
}

// inexact computes a result of about 10^weight from the operands a and b.
func inexact(weight float64, a, b Decimal, compute func(bits uint) *big.Float) (Decimal, error) {
	switch {
	case weight > maxSeriesDigits:
		return Decimal{}, overflow()
	case weight < -maxResultScale-guardDigits:
		return New(0, maxResultScale), nil
	}
	scale := resultScale(minSignificant-int(weight), a, b)
	digits := max(scale+int(weight), 0) + guardDigits
	result := compute(uint(digits*10/3 + guardBits))
	// Rounding twice lets an exact result that ends in 5 be rounded up, though it was computed as 4999...
	return fromFloat(result, scale+guardDigits+1).Round(scale + guardDigits).Round(scale), nil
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
