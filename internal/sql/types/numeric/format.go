package numeric

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// The wire format counts in groups of four decimal digits, aligned at the point.
const groupDigits = 4

// The sign word of the wire format.
const (
	wirePositive = 0x0000
	wireNegative = 0x4000
	wireNaN      = 0xC000
	wirePosInf   = 0xD000
	wireNegInf   = 0xF000
)

// Parse reads a number in any spelling that PostgreSQL accepts.
func Parse(input string) (Decimal, error) {
	invalid := func() (Decimal, error) {
		return Decimal{}, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type numeric: "%s"`, input)
	}
	s := strings.ToLower(strings.TrimSpace(input))
	if s == "nan" {
		return NaN, nil
	}
	s, negative := strings.CutPrefix(s, "-")
	if !negative {
		s = strings.TrimPrefix(s, "+")
	}
	if len(s) > 2*(MaxIntegerDigits+MaxScale) {
		return Decimal{}, overflow()
	}
	var d Decimal
	switch {
	case s == "inf" || s == "infinity":
		d = Infinity
	case len(s) > 2 && s[0] == '0' && strings.IndexByte("xob", s[1]) >= 0:
		n, ok := new(big.Int).SetString(s, 0)
		if !ok {
			return invalid()
		}
		d = FromBig(n, 0)
	default:
		mantissa, exponent, hasExponent := strings.Cut(s, "e")
		whole, fraction, _ := strings.Cut(mantissa, ".")
		if !isDigitRun(whole) || !isDigitRun(fraction) || len(whole)+len(fraction) == 0 {
			return invalid()
		}
		fraction = strings.ReplaceAll(fraction, "_", "")
		scale := len(fraction)
		if hasExponent {
			n, err := strconv.Atoi(exponent)
			if err != nil {
				return invalid()
			}
			scale -= min(max(n, -math.MaxInt32/2), math.MaxInt32/2)
		}
		if scale > MaxScale || scale < -MaxIntegerDigits {
			return Decimal{}, overflow()
		}
		d = fromDigits(strings.ReplaceAll(whole, "_", ""), fraction, scale)
	}
	if negative {
		d = d.Neg()
	}
	return d.checked()
}

// ParsePlain reads a short number that has only digits, a leading minus and a point between digits. It reports
// false for all else.
func ParsePlain(s string) (coefficient int64, scale int, ok bool) {
	negative := s != "" && s[0] == '-'
	if negative {
		s = s[1:]
	}
	if s == "" || len(s) >= len(powersOfTen) {
		return 0, 0, false
	}
	for i := range len(s) {
		switch digit := s[i] - '0'; {
		case digit <= 9:
			coefficient = 10*coefficient + int64(digit)
		case s[i] == '.' && scale == 0 && i > 0 && i < len(s)-1:
			scale = len(s) - 1 - i
		default:
			return 0, 0, false
		}
	}
	if negative {
		coefficient = -coefficient
	}
	return coefficient, scale, true
}

// isDigitRun accepts digits, with single underscores between them.
func isDigitRun(s string) bool {
	for i := range len(s) {
		separator := s[i] == '_' && i > 0 && i < len(s)-1 && s[i-1] != '_'
		if !separator && (s[i] < '0' || s[i] > '9') {
			return false
		}
	}
	return true
}

func fromDigits(whole, fraction string, scale int) Decimal {
	if len(whole)+len(fraction) >= len(powersOfTen) || scale < 0 {
		n, _ := new(big.Int).SetString("0"+whole+fraction, 10)
		return FromBig(n, scale)
	}
	var n int64
	for _, digits := range [...]string{whole, fraction} {
		for i := range len(digits) {
			n = n*10 + int64(digits[i]-'0')
		}
	}
	return New(n, scale)
}

// FromFloat converts f, keeping the given number of significant digits.
func FromFloat(f float64, digits int) (Decimal, error) {
	return Parse(strconv.FormatFloat(f, 'g', digits, 64))
}

// Float64 returns the nearest float, which is an infinity if d is too large.
func (d Decimal) Float64() float64 {
	if d.IsFinite() && d.large == nil && int(d.scale) < len(powersOfTen) && max(d.small, -d.small) < 1<<53 {
		return float64(d.small) / float64(powersOfTen[d.scale])
	}
	f, _ := strconv.ParseFloat(d.String(), 64)
	return f
}

func (d Decimal) String() string { return string(d.Append(nil)) }

// Append appends the text form of d.
func (d Decimal) Append(dst []byte) []byte {
	switch d.scale {
	case scaleNaN:
		return append(dst, "NaN"...)
	case scalePosInf:
		return append(dst, "Infinity"...)
	case scaleNegInf:
		return append(dst, "-Infinity"...)
	}
	if d.Sign() < 0 {
		dst = append(dst, '-')
	}
	var buf [24]byte
	digits := d.appendDigits(buf[:0])
	point := len(digits) - int(d.scale)
	if point > 0 {
		dst = append(dst, digits[:point]...)
		digits = digits[point:]
	} else {
		dst = append(dst, '0')
	}
	if d.scale > 0 {
		dst = append(dst, '.')
		for range -point {
			dst = append(dst, '0')
		}
	}
	return append(dst, digits...)
}

// appendDigits appends the coefficient without its sign.
func (d Decimal) appendDigits(dst []byte) []byte {
	if d.large != nil {
		return append(dst, strings.TrimPrefix(d.large.String(), "-")...)
	}
	return strconv.AppendInt(dst, max(d.small, -d.small), 10)
}

// AppendKey appends bytes that sort as the values do, whatever their scale:
// a class, the magnitude, the significant digits and a terminator, with all
// but the class inverted for a negative number.
func (d Decimal) AppendKey(dst []byte) []byte {
	if !d.IsFinite() || d.IsZero() {
		return append(dst, byte(zeroClass+2*d.rank()))
	}
	var buf [24]byte
	return appendKey(dst, d.Sign(), d.appendDigits(buf[:0]), int(d.scale))
}

// AppendKeyOfText is AppendKey for a finite number as Append has written it. Unlike parsing, it takes linear time.
func AppendKeyOfText(dst []byte, text string) []byte {
	text, negative := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(text, ".")
	var buf [24]byte
	digits := bytes.TrimLeft(append(append(buf[:0], whole...), fraction...), "0")
	switch {
	case len(digits) == 0:
		return append(dst, zeroClass)
	case negative:
		return appendKey(dst, -1, digits, len(fraction))
	}
	return appendKey(dst, 1, digits, len(fraction))
}

const zeroClass = 3

func appendKey(dst []byte, sign int, digits []byte, scale int) []byte {
	dst = append(dst, byte(zeroClass+sign))
	start := len(dst)
	magnitude := len(digits) - scale + 0x404040 // biased, and mostly free of zero bytes
	dst = append(dst, byte(magnitude>>16), byte(magnitude>>8), byte(magnitude))
	dst = append(append(dst, bytes.TrimRight(digits, "0")...), '.')
	if sign < 0 {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}

// groups appends the groups of d to dst, without zeros at either end, and
// returns the power of 10000 that the first one counts.
func (d Decimal) groups(dst []uint16) (_ []uint16, weight int) {
	if d.Sign() == 0 || !d.IsFinite() {
		return dst, 0
	}
	var buf [24]byte
	digits := d.appendDigits(buf[:0])
	first := len(digits) - int(d.scale) - 1 // the power of ten of the first digit
	for i, digit := range bytes.TrimRight(digits, "0") {
		place := (first - i) & (groupDigits - 1)
		if i == 0 || place == groupDigits-1 {
			dst = append(dst, 0)
		}
		dst[len(dst)-1] += uint16(digit-'0') * uint16(powersOfTen[place])
	}
	return dst, first >> 2
}

func (d Decimal) leadingGroup() (weight int, group uint16) {
	var buf [8]uint16
	groups, weight := d.groups(buf[:0])
	if len(groups) == 0 {
		return 0, 0
	}
	return weight, groups[0]
}

// AppendBinary appends the wire format of d.
func (d Decimal) AppendBinary(dst []byte) []byte {
	var buf [8]uint16
	groups, weight := d.groups(buf[:0])
	sign := wirePositive
	switch {
	case d.scale == scaleNaN:
		sign = wireNaN
	case d.scale == scalePosInf:
		sign = wirePosInf
	case d.scale == scaleNegInf:
		sign = wireNegInf
	case d.Sign() < 0:
		sign = wireNegative
	}
	for _, word := range [...]int{len(groups), weight, sign, d.Scale()} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(word))
	}
	for _, group := range groups {
		dst = binary.BigEndian.AppendUint16(dst, group)
	}
	return dst
}

// ParseBinary reads the wire format, and reports whether it is well formed.
func ParseBinary(src []byte) (Decimal, bool) {
	word := func(i int) int { return int(binary.BigEndian.Uint16(src[2*i:])) }
	if len(src) < 8 || len(src) != 8+2*word(0) || word(3) > MaxScale {
		return Decimal{}, false
	}
	count := word(0)
	weight := int(int16(word(1)))
	sign := word(2)
	scale := word(3)
	switch sign {
	case wireNaN:
		return NaN, true
	case wirePosInf:
		return Infinity, true
	case wireNegInf:
		return NegInfinity, true
	}
	digits := make([]byte, 0, groupDigits*count)
	for i := range count {
		g := word(4 + i)
		if g > 9999 {
			return Decimal{}, false
		}
		digits = append(digits, byte('0'+g/1000), byte('0'+g/100%10), byte('0'+g/10%10), byte('0'+g%10))
	}
	d := fromDigits(string(digits), "", (count-1-weight)*groupDigits).Truncate(scale)
	if sign == wireNegative {
		return d.Neg(), true
	}
	return d, sign == wirePositive
}
