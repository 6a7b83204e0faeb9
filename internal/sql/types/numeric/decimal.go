// Package numeric is PostgreSQL's exact decimal type.
//
// A Decimal is a coefficient and a display scale: 1.50 is 150 at scale 2. A
// coefficient that fits an int64 is always held as one, so that arithmetic on
// everyday amounts allocates nothing.
package numeric

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// The limits of the type, in digits before and after the point.
const (
	MaxIntegerDigits = 131072
	MaxScale         = 16383
)

// Scales that stand for the values which are not finite. Their order is the
// order of the values, with finite ones between the infinities.
const (
	scaleNegInf = -3
	scalePosInf = -2
	scaleNaN    = -1
)

// Decimal is an immutable decimal number. The zero value is 0.
type Decimal struct {
	small int64    // the coefficient if large is nil; never math.MinInt64
	large *big.Int // never changed once set
	scale int32
}

// The values that are not finite.
var (
	NaN         = Decimal{scale: scaleNaN}
	Infinity    = Decimal{small: 1, scale: scalePosInf}
	NegInfinity = Decimal{small: -1, scale: scaleNegInf}
)

var powersOfTen = [...]int64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// New returns coefficient / 10^scale. The scale must not be negative.
func New(coefficient int64, scale int) Decimal {
	if coefficient == math.MinInt64 {
		return Decimal{large: big.NewInt(coefficient), scale: int32(scale)}
	}
	return Decimal{small: coefficient, scale: int32(scale)}
}

// FromInt returns n as a Decimal.
func FromInt(n int64) Decimal { return New(n, 0) }

// FromBig returns coefficient / 10^scale, and takes over the coefficient.
func FromBig(coefficient *big.Int, scale int) Decimal {
	if scale < 0 {
		coefficient = new(big.Int).Mul(coefficient, pow10(-scale))
		scale = 0
	}
	if coefficient.IsInt64() {
		return New(coefficient.Int64(), scale)
	}
	return Decimal{large: coefficient, scale: int32(scale)}
}

// Parts takes d apart for storage. Assemble is its inverse.
func (d Decimal) Parts() (small int64, large *big.Int, scale int32) {
	return d.small, d.large, d.scale
}

// Assemble rebuilds a Decimal from the results of Parts.
func Assemble(small int64, large *big.Int, scale int32) Decimal {
	return Decimal{small, large, scale}
}

// IsLong reports whether d has more than about a hundred digits, on either side of its point.
func (d Decimal) IsLong() bool {
	const digits, bits = 100, 333
	return d.scale > digits || d.large != nil && d.large.BitLen() > bits
}

// IsFinite reports whether d is neither NaN nor an infinity.
func (d Decimal) IsFinite() bool { return d.scale >= 0 }

// IsNaN reports whether d is NaN.
func (d Decimal) IsNaN() bool { return d.scale == scaleNaN }

// IsZero reports whether d is 0 at any scale.
func (d Decimal) IsZero() bool { return d.IsFinite() && d.Sign() == 0 }

// Scale returns the number of digits shown after the point.
func (d Decimal) Scale() int { return max(int(d.scale), 0) }

// Sign returns -1, 0 or 1. It is 0 for NaN.
func (d Decimal) Sign() int {
	if d.large != nil {
		return d.large.Sign()
	}
	return cmp.Compare(d.small, 0)
}

// Magnitude returns the number of digits before the point or, for a fraction,
// minus the number of zeros after it. d must be finite and not zero.
func (d Decimal) Magnitude() int {
	if size := max(d.small, -d.small); d.large == nil && size > 0 {
		digits := bits.Len64(uint64(size)) * 1233 >> 12 // times the logarithm of 2, which may be one short
		if size >= powersOfTen[digits] {
			digits++
		}
		return digits - int(d.scale)
	}
	var buf [24]byte
	return len(d.appendDigits(buf[:0])) - int(d.scale)
}

// Compare orders decimals by value, with NaN above all and equal to itself.
func Compare(a, b Decimal) int {
	if !a.IsFinite() || !b.IsFinite() {
		return cmp.Compare(a.rank(), b.rank())
	}
	if x, y, _, ok := alignSmall(a, b); ok {
		return cmp.Compare(x, y)
	}
	x, y, _ := alignLarge(a, b)
	return x.Cmp(y)
}

func (d Decimal) rank() int64 {
	switch {
	case d.IsFinite():
		return 0
	case d.IsNaN():
		return 2
	}
	return d.small
}

// Int64 rounds d to the nearest integer, and reports whether that fits.
func (d Decimal) Int64() (int64, bool) {
	r := d.Round(0)
	if r.large != nil {
		return r.large.Int64(), r.large.IsInt64()
	}
	return r.small, r.IsFinite()
}

// Trim drops the zeros at the end of the fraction.
func (d Decimal) Trim() Decimal {
	if d.large == nil {
		for d.scale > 0 && d.small%10 == 0 {
			d.small /= 10
			d.scale--
		}
		return d
	}
	digits := d.appendDigits(nil)
	zeros := 0
	for zeros < int(d.scale) && digits[len(digits)-1-zeros] == '0' {
		zeros++
	}
	return d.Truncate(int(d.scale) - zeros)
}

// coefficient returns a value that the caller must not change.
func (d Decimal) coefficient() *big.Int {
	if d.large != nil {
		return d.large
	}
	return big.NewInt(d.small)
}

func (d Decimal) checked() (Decimal, error) {
	// A digit is over 3.32 bits, so a shorter coefficient needs no counting.
	if d.large != nil && d.large.BitLen() > MaxIntegerDigits*332/100 && d.Magnitude() > MaxIntegerDigits {
		return Decimal{}, overflow()
	}
	return d, nil
}

func overflow() error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
}

func pow10(n int) *big.Int {
	if n < len(powersOfTen) {
		return big.NewInt(powersOfTen[n])
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// shiftSmall returns the coefficient times 10^n, if that fits an int64.
func (d Decimal) shiftSmall(n int) (int64, bool) {
	if d.large != nil || n >= len(powersOfTen) {
		return 0, false
	}
	if n == 0 {
		return d.small, true
	}
	return mulSmall(d.small, powersOfTen[n])
}

func (d Decimal) shiftLarge(n int) *big.Int {
	if n == 0 {
		return d.coefficient()
	}
	return new(big.Int).Mul(d.coefficient(), pow10(n))
}

func alignSmall(a, b Decimal) (x, y int64, scale int, ok bool) {
	scale = int(max(a.scale, b.scale))
	x, okA := a.shiftSmall(scale - int(a.scale))
	y, okB := b.shiftSmall(scale - int(b.scale))
	return x, y, scale, okA && okB
}

func alignLarge(a, b Decimal) (x, y *big.Int, scale int) {
	scale = int(max(a.scale, b.scale))
	return a.shiftLarge(scale - int(a.scale)), b.shiftLarge(scale - int(b.scale)), scale
}
