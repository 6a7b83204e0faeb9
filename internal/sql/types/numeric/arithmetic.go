package numeric

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// An inexact result keeps at least minSignificant digits, within
// maxResultScale digits after the point.
const (
	minSignificant = 16
	maxResultScale = 1000
)

// Neg returns -d.
func (d Decimal) Neg() Decimal {
	switch {
	case d.scale == scalePosInf:
		return NegInfinity
	case d.scale == scaleNegInf:
		return Infinity
	case d.large != nil:
		return FromBig(new(big.Int).Neg(d.large), int(d.scale))
	}
	return Decimal{small: -d.small, scale: d.scale}
}

// Abs returns d without its sign.
func (d Decimal) Abs() Decimal {
	if d.Sign() < 0 {
		return d.Neg()
	}
	return d
}

// Add returns a + b.
func Add(a, b Decimal) (Decimal, error) {
	if !a.IsFinite() || !b.IsFinite() {
		return fromSpecial(a.special() + b.special()), nil
	}
	if x, y, scale, ok := alignSmall(a, b); ok {
		if sum := x + y; (sum > x) == (y > 0) {
			return New(sum, scale), nil
		}
	}
	x, y, scale := alignLarge(a, b)
	return FromBig(new(big.Int).Add(x, y), scale).checked()
}

// Sub returns a - b.
func Sub(a, b Decimal) (Decimal, error) { return Add(a, b.Neg()) }

// Mul returns a * b.
func Mul(a, b Decimal) (Decimal, error) {
	if !a.IsFinite() || !b.IsFinite() {
		return fromSpecial(a.special() * b.special()), nil
	}
	scale := int(a.scale + b.scale)
	if a.large == nil && b.large == nil && scale <= MaxScale {
		if product, ok := mulSmall(a.small, b.small); ok {
			return New(product, scale), nil
		}
	}
	product := FromBig(new(big.Int).Mul(a.coefficient(), b.coefficient()), scale)
	return product.Round(scale).checked()
}

// Div returns a / b, rounded at the scale that PostgreSQL picks.
func Div(a, b Decimal) (Decimal, error) {
	if !a.IsFinite() || !b.IsFinite() || b.IsZero() {
		return divideSpecial(a, b)
	}
	weightA, leadA := a.leadingGroup()
	weightB, leadB := b.leadingGroup()
	weight := weightA - weightB
	if leadA <= leadB {
		weight--
	}
	scale := resultScale(minSignificant-weight*groupDigits, a, b)
	return quotient(a, b, scale+1).Round(scale).checked()
}

// DivTruncated returns a / b without its fraction.
func DivTruncated(a, b Decimal) (Decimal, error) {
	if !a.IsFinite() || !b.IsFinite() || b.IsZero() {
		return divideSpecial(a, b)
	}
	return quotient(a, b, 0).checked()
}

// Mod returns the remainder of a / b, which has the sign of a.
func Mod(a, b Decimal) (Decimal, error) {
	switch {
	case b.IsZero() && !a.IsNaN():
		return Decimal{}, DivisionByZero()
	case !a.IsFinite() || b.IsNaN():
		return NaN, nil
	case !b.IsFinite():
		return a, nil
	}
	if x, y, scale, ok := alignSmall(a, b); ok {
		return New(x%y, scale), nil
	}
	x, y, scale := alignLarge(a, b)
	return FromBig(new(big.Int).Rem(x, y), scale), nil
}

// GCD returns the greatest common divisor of a and b.
func GCD(a, b Decimal) (Decimal, error) {
	if !a.IsFinite() || !b.IsFinite() {
		return NaN, nil
	}
	x, y, scale := alignLarge(a, b)
	return FromBig(new(big.Int).GCD(nil, nil, x, y), scale), nil
}

// Round rounds half away from zero. A negative scale rounds before the point.
func (d Decimal) Round(scale int) Decimal { return d.rescale(scale, true) }

// Truncate rounds towards zero. A negative scale cuts before the point.
func (d Decimal) Truncate(scale int) Decimal { return d.rescale(scale, false) }

// Floor returns the greatest integer that is not above d.
func (d Decimal) Floor() (Decimal, error) {
	whole := d.Truncate(0)
	if Compare(whole, d) > 0 {
		return Add(whole, FromInt(-1))
	}
	return whole, nil
}

// Ceil returns the least integer that is not below d.
func (d Decimal) Ceil() (Decimal, error) {
	floor, err := d.Neg().Floor()
	return floor.Neg(), err
}

func (d Decimal) rescale(scale int, round bool) Decimal {
	scale = min(max(scale, -MaxIntegerDigits-1), MaxScale)
	drop := int(d.scale) - scale
	switch {
	case !d.IsFinite() || drop == 0:
		return d
	case drop < 0:
		if c, ok := d.shiftSmall(-drop); ok {
			return New(c, scale)
		}
		return FromBig(d.shiftLarge(-drop), scale)
	case d.large == nil && scale >= 0 && drop < len(powersOfTen):
		unit := powersOfTen[drop]
		kept := d.small / unit
		if round {
			kept += d.small % unit * 2 / unit
		}
		return New(kept, scale)
	}
	unit := pow10(drop)
	kept, rest := new(big.Int).QuoRem(d.coefficient(), unit, new(big.Int))
	if round && rest.Lsh(rest, 1).CmpAbs(unit) >= 0 {
		kept.Add(kept, big.NewInt(int64(d.Sign())))
	}
	return FromBig(kept, scale)
}

// quotient returns a / b, cut off at the scale.
func quotient(a, b Decimal, scale int) Decimal {
	shift := scale + int(b.scale) - int(a.scale)
	return FromBig(new(big.Int).Quo(a.shiftLarge(max(shift, 0)), b.shiftLarge(max(-shift, 0))), scale)
}

func divideSpecial(a, b Decimal) (Decimal, error) {
	if b.IsZero() && !a.IsNaN() {
		return Decimal{}, DivisionByZero()
	}
	return fromSpecial(a.special() / b.special()), nil
}

func resultScale(wanted int, a, b Decimal) int {
	return min(max(wanted, a.Scale(), b.Scale()), maxResultScale)
}

// special stands in for d where an operand is not finite: then only signs
// matter, and floats follow the same rules.
func (d Decimal) special() float64 {
	switch {
	case d.IsFinite():
		return float64(d.Sign())
	case d.IsNaN():
		return math.NaN()
	}
	return math.Inf(d.Sign())
}

func fromSpecial(f float64) Decimal {
	switch {
	case math.IsNaN(f):
		return NaN
	case math.IsInf(f, 1):
		return Infinity
	case math.IsInf(f, -1):
		return NegInfinity
	}
	return FromInt(int64(f))
}

func mulSmall(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(max(a, -a)), uint64(max(b, -b)))
	return a * b, high == 0 && low <= math.MaxInt64
}

// DivisionByZero returns the error of that name, which all kinds of number share.
func DivisionByZero() error { return sqlerr.New(sqlerr.DivisionByZero, "division by zero") }
