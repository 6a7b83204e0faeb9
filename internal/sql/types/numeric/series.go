package numeric

import (
	"math"
	"math/big"
)

// The series for exp and ln, in binary floating point. Each first halves its argument about as many times as
// it then needs terms, so thousands of digits take some hundreds of multiplications.

func newFloat(bits uint) *big.Float { return new(big.Float).SetPrec(bits) }

func ratio(numerator, denominator *big.Int, bits uint) *big.Float {
	x := newFloat(bits).SetInt(numerator)
	return x.Quo(x, newFloat(bits).SetInt(denominator))
}

func (d Decimal) toFloat(bits uint) *big.Float { return ratio(d.coefficient(), pow10(d.Scale()), bits) }

// fromFloat returns x, cut off at the scale.
func fromFloat(x *big.Float, scale int) Decimal {
	coefficient, _ := newFloat(x.Prec()).Mul(x, new(big.Float).SetInt(pow10(scale))).Int(nil)
	return FromBig(coefficient, scale)
}

// negligible reports whether a term is too small to change a sum.
func negligible(term, sum *big.Float) bool {
	return term.Sign() == 0 || term.MantExp(nil) < sum.MantExp(nil)-int(sum.Prec())
}

// exp returns e to the power x, as precise as x. It is the 2^k-th power of exp(x / 2^k).
func exp(x *big.Float) *big.Float {
	halvings := max(x.MantExp(nil)+int(math.Sqrt(float64(x.Prec()))), 0)
	bits := x.Prec() + uint(halvings) // Each squaring doubles the error.
	small := new(big.Float).SetMantExp(x, -halvings)
	sum := newFloat(bits).SetInt64(1)
	term := newFloat(bits).SetInt64(1)
	for n := 1.0; !negligible(term, sum); n++ {
		term.Mul(term, small)
		term.Quo(term, big.NewFloat(n))
		sum.Add(sum, term)
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// ln returns the natural logarithm of a positive d, as that of a number near 1 and of a power of two.
func (d Decimal) ln(bits uint) *big.Float {
	numerator := d.coefficient()
	denominator := pow10(d.Scale())
	doublings := numerator.BitLen() - denominator.BitLen()
	switch {
	case doublings > 1:
		denominator = new(big.Int).Lsh(denominator, uint(doublings))
	case doublings < -1:
		numerator = new(big.Int).Lsh(numerator, uint(-doublings))
	default: // The two parts could cancel each other.
		return lnOfRatio(numerator, denominator, bits)
	}
	sum := lnOfRatio(big.NewInt(2), big.NewInt(1), bits)
	sum.Mul(sum, big.NewFloat(float64(doublings)))
	return sum.Add(sum, lnOfRatio(numerator, denominator, bits))
}

// lnOfRatio returns ln(a / b), which is 2 atanh((a - b) / (a + b)). The subtraction is exact, so the result is
// precise however close to 1 the ratio is.
func lnOfRatio(a, b *big.Int, bits uint) *big.Float {
	z := ratio(new(big.Int).Sub(a, b), new(big.Int).Add(a, b), bits)
	one := big.NewFloat(1)
	square := newFloat(bits).Mul(z, z)
	halvings := 0
	// atanh(z) = 2 atanh(z / (1 + sqrt(1 - z^2)))
	for ; z.Sign() != 0 && z.MantExp(nil) > -int(math.Sqrt(float64(bits))/4); halvings++ {
		// Sqrt doubles the 53 good bits of a 64-bit guess, so the last fifth of its result can be wrong.
		root := newFloat(bits * 4 / 3).Sqrt(square.Sub(one, square))
		z.Quo(z, root.Add(root, one))
		square.Mul(z, z)
	}
	sum := newFloat(bits).Set(z)
	term := newFloat(bits)
	for n := 3.0; !negligible(z, sum); n += 2 {
		z.Mul(z, square)
		sum.Add(sum, term.Quo(z, big.NewFloat(n)))
	}
	return sum.SetMantExp(sum, halvings+1)
}
