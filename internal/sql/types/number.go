package types

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

var boolCodec, intCodec, oidCodec, regCodec, floatCodec, numericCodec codec

func init() {
	boolCodec = codec{
		parse: func(t *Type, _ Env, s string) (Value, error) {
			if b, ok := ParseBool(trimSpace(s)); ok {
				return NewBool(b), nil
			}
			return Null, t.invalidText(s)
		},
		appendText:   func(_ *Type, _ Env, dst []byte, v Value) []byte { return append(dst, "ft"[v.bits]) },
		parseBinary:  func(_ *Type, _ Env, src []byte) (Value, error) { return NewBool(src[0] != 0), nil },
		appendBinary: appendFixed,
	}
	intCodec = codec{parseInt, appendInt, parseSigned, appendFixed}
	oidCodec = codec{parseOID, appendInt, parseUnsigned, appendFixed}
	regCodec = codec{parseReg, appendReg, parseUnsigned, appendFixed}
	floatCodec = codec{parseFloat, appendFloat, parseFloatBinary, appendFloatBinary}
	numericCodec = codec{
		parse: func(_ *Type, _ Env, s string) (Value, error) {
			d, err := numeric.Parse(s)
			return NewNumeric(d), err
		},
		appendText: func(_ *Type, _ Env, dst []byte, v Value) []byte { return v.Numeric().Append(dst) },
		parseBinary: func(t *Type, _ Env, src []byte) (Value, error) {
			if d, ok := numeric.ParseBinary(src); ok {
				return NewNumeric(d), nil
			}
			return Null, t.invalidBinary()
		},
		appendBinary: func(_ *Type, _ Env, dst []byte, v Value) []byte { return v.Numeric().AppendBinary(dst) },
	}
}

// ParseBool reads true, yes, on, 1, their opposites, or a clear prefix of one.
func ParseBool(s string) (value, ok bool) {
	s = strings.ToLower(s)
	switch {
	case s == "":
		return false, false
	case strings.HasPrefix("true", s), strings.HasPrefix("yes", s), s == "on", s == "1":
		return true, true
	}
	return false, strings.HasPrefix("false", s) || strings.HasPrefix("no", s) || s == "of" || s == "off" || s == "0"
}

func parseInt(t *Type, _ Env, s string) (Value, error) {
	return parseIntOfWidth(t, s, 8*int(t.Len))
}

func parseIntOfWidth(t *Type, input string, width int) (Value, error) {
	s := trimSpace(input)
	n, err := strconv.ParseInt(s, 10, width)
	if errors.Is(err, strconv.ErrSyntax) && strings.ContainsAny(s, "_xXoObB") {
		// Go's literals are PostgreSQL's, except that a leading 0 is not octal.
		digits := strings.TrimLeft(s, "+-")
		sign := s[:len(s)-len(digits)]
		if len(digits) > 1 && digits[0] == '0' && !strings.ContainsAny(digits, "xXoObB") {
			digits = strings.TrimLeft(digits, "0_")
		}
		n, err = strconv.ParseInt(sign+digits, 0, width)
	}
	switch {
	case err == nil:
		return NewInt(n), nil
	case errors.Is(err, strconv.ErrRange):
		return Null, t.textOutOfRange(input)
	}
	return Null, t.invalidText(input)
}

func (t *Type) textOutOfRange(s string) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type %s`, s, t)
}

func appendInt(_ *Type, _ Env, dst []byte, v Value) []byte { return strconv.AppendInt(dst, v.bits, 10) }

func parseUnsigned(_ *Type, _ Env, src []byte) (Value, error) {
	var n int64
	for _, b := range src {
		n = n<<8 | int64(b)
	}
	return NewInt(n), nil
}

func parseSigned(t *Type, env Env, src []byte) (Value, error) {
	v, err := parseUnsigned(t, env, src)
	unused := 64 - 8*len(src)
	return NewInt(v.bits << unused >> unused), err
}

// appendFixed appends the low t.Len bytes of v, big-endian.
func appendFixed(t *Type, _ Env, dst []byte, v Value) []byte {
	var buf [8]byte
	binary.BigEndian.PutUint64(buf[:], uint64(v.bits))
	return append(dst, buf[8-t.Len:]...)
}

func parseOID(t *Type, _ Env, s string) (Value, error) {
	v, err := parseIntOfWidth(t, s, 64)
	if err == nil && (v.bits < math.MinInt32 || v.bits > math.MaxUint32) {
		err = t.textOutOfRange(s)
	}
	return NewInt(int64(uint32(v.bits))), err
}

func parseReg(t *Type, env Env, s string) (Value, error) {
	switch {
	case s == "-":
		return NewInt(0), nil
	case s != "" && strings.Trim(s, "0123456789") == "":
		return parseOID(Oid, env, s)
	}
	oid, err := env.LookupObject(t, s)
	return NewInt(int64(oid)), err
}

func appendReg(t *Type, env Env, dst []byte, v Value) []byte {
	if v.bits == 0 {
		return append(dst, '-')
	}
	if name, ok := env.ObjectName(t, OID(v.bits)); ok {
		return append(dst, name...)
	}
	return appendInt(t, env, dst, v)
}

func parseFloat(t *Type, _ Env, input string) (Value, error) {
	s := trimSpace(input)
	f, err := strconv.ParseFloat(s, 8*int(t.Len))
	if errors.Is(err, strconv.ErrSyntax) || strings.IndexByte(s, '_') >= 0 {
		return Null, t.invalidText(input)
	}
	if f == 0 {
		if mantissa, _, _ := strings.Cut(strings.ToLower(s), "e"); strings.ContainsAny(mantissa, "123456789") {
			err = strconv.ErrRange
		}
	}
	if err != nil {
		return Null, sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, s, t)
	}
	return NewFloat(f), nil
}

// appendFloat writes the shortest text that reads back as the same float, unless the session asks for fewer digits.
func appendFloat(t *Type, env Env, dst []byte, v Value) []byte {
	f := v.Float()
	switch {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	low := 1e-4
	high := 1e15
	digits := 15
	if t.Len == 4 {
		low = float64(float32(1e-4))
		high = 1e6
		digits = 6
	}
	if setting, _ := env.Setting("extra_float_digits"); setting != "" && setting < "1" {
		extra, _ := strconv.Atoi(setting)
		return strconv.AppendFloat(dst, f, 'g', max(digits+extra, 1), 64)
	}
	format := byte('f')
	if size := math.Abs(f); size != 0 && (size < low || size >= high) {
		format = 'e'
	}
	start := len(dst)
	bits := 8 * int(t.Len)
	dst = strconv.AppendFloat(dst, f, format, -1, bits)
	// The shortest text may lie midway to the next float. PostgreSQL then writes more digits.
	for format == 'e' && isMidway(dst[start:], f, bits) {
		mantissa, _, _ := bytes.Cut(bytes.TrimPrefix(dst[start:], []byte("-")), []byte("e"))
		dst = strconv.AppendFloat(dst[:start], f, format, max(len(mantissa)-1, 1), 64)
	}
	return dst
}

// isMidway reports whether a number is as far from f as from a neighbour of f among the floats of that size.
func isMidway(number []byte, f float64, bits int) bool {
	f = math.Abs(f)
	below := math.Nextafter(f, 0)
	above := math.Nextafter(f, math.MaxFloat64)
	if bits == 32 {
		below = float64(math.Nextafter32(float32(f), 0))
		above = float64(math.Nextafter32(float32(f), math.MaxFloat32))
	}
	if f-below < 1 { // such a midpoint has too many digits to be chosen
		return false
	}
	exact := func(f float64) *big.Rat { return new(big.Rat).SetFloat64(f) }
	mirrored, _ := new(big.Rat).SetString(string(number))
	mirrored.Abs(mirrored).Add(mirrored, mirrored).Sub(mirrored, exact(f))
	return mirrored.Cmp(exact(below)) == 0 || above > f && mirrored.Cmp(exact(above)) == 0
}

func parseFloatBinary(t *Type, _ Env, src []byte) (Value, error) {
	if t.Len == 4 {
		return NewFloat(float64(math.Float32frombits(binary.BigEndian.Uint32(src)))), nil
	}
	return NewFloat(math.Float64frombits(binary.BigEndian.Uint64(src))), nil
}

func appendFloatBinary(t *Type, env Env, dst []byte, v Value) []byte {
	if t.Len == 4 {
		return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(v.Float())))
	}
	return appendFixed(t, env, dst, v)
}
