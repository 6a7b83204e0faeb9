package types

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// A key starts with a tag, and a descending key has every byte inverted.
//
//	0x00, 0xFF    NULL, sorted first or last; never inverted
//	0x18 - n      a negative integer: its n+1 low bytes, big-endian
//	0x20 + n      any other integer: its n low bytes, big-endian
//	0x30          a float: 8 bytes
//	0x40          bytes, in which 00 is written 00 FF, then 00 01
//
// Other kinds are first turned into bytes that sort as they do.
const (
	KeyNullFirst = 0x00
	KeyNullLast  = 0xFF

	keyNegative = 0x18
	keyPositive = 0x20
	keyFloat    = 0x30
	keyBytes    = 0x40

	keyEscapedZero = 0xFF
	keyTerminator  = 0x01
)

// Order is the direction of one key column. The zero Order is ASC NULLS LAST.
type Order struct {
	Desc       bool
	NullsFirst bool
}

// AppendKey appends bytes that sort as v does. No key is a prefix of another,
// and equal values have equal keys.
func AppendKey(dst []byte, v Value, order Order) []byte {
	start := len(dst)
	switch v.kind {
	case KindNull:
		if order.NullsFirst {
			return append(dst, KeyNullFirst)
		}
		return append(dst, KeyNullLast)
	case KindInt:
		dst = appendIntKey(dst, v.bits)
	case KindFloat:
		dst = binary.BigEndian.AppendUint64(append(dst, keyFloat), v.floatRank())
	case KindText:
		dst = appendBytesKey(dst, v.stringData())
	case KindPadded, KindFolded:
		dst = appendBytesKey(dst, v.significant())
	case KindNumeric:
		var buf [32]byte
		dst = appendBytesKey(dst, string(v.Numeric().AppendKey(buf[:0])))
	default:
		dst = appendBytesKey(dst, string(sortableBytes(v)))
	}
	if order.Desc {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}

func appendIntKey(dst []byte, n int64) []byte {
	width := (bits.Len64(uint64(n)) + 7) / 8
	tag := keyPositive + width
	if n < 0 {
		width = max((bits.Len64(uint64(^n))+7)/8, 1)
		tag = keyNegative - (width - 1)
	}
	dst = append(dst, byte(tag))
	for i := width - 1; i >= 0; i-- {
		dst = append(dst, byte(n>>(8*i)))
	}
	return dst
}

func appendBytesKey(dst []byte, s string) []byte {
	dst = append(dst, keyBytes)
	for {
		i := strings.IndexByte(s, 0)
		if i < 0 {
			return append(append(dst, s...), 0, keyTerminator)
		}
		dst = append(append(dst, s[:i]...), 0, keyEscapedZero)
		s = s[i+1:]
	}
}

// checkLongNumerics bounds the time that the key or the hash of an array or a row takes, since neither polls.
func (v Value) checkLongNumerics() {
	const maxBytes = 2 << 20 // some five million digits
	if v.longNumericBytes() > maxBytes {
		sqlerr.Refuse(sqlerr.ProgramLimitExceeded, "an array or a row has too many long numerics to be sorted or hashed")
	}
}

// longNumericBytes is the size of the numerics in v that are slow to turn into digits.
func (v Value) longNumericBytes() (bytes int) {
	switch {
	case v.kind == KindNumeric && v.Size() >= LargeBytes:
		return v.Size()
	case v.kind == KindArray || v.kind == KindRow:
		for _, member := range v.members() {
			bytes += member.longNumericBytes()
		}
	}
	return bytes
}

func sortableBytes(v Value) []byte {
	switch v.kind {
	case KindInterval:
		days, micros := v.Interval().Span()
		return appendIntKey(appendIntKey(nil, days), micros)
	case KindJSONB:
		return v.JSONB().AppendKey(nil)
	}
	v.checkLongNumerics()
	var dst []byte
	for _, member := range v.members() {
		dst = checkedForm(AppendKey(dst, member, Order{}))
	}
	if v.kind == KindArray {
		dst = append(dst, keyTerminator) // below any element, so a prefix sorts first
		for _, n := range v.Array().shape() {
			dst = appendIntKey(dst, int64(n))
		}
	}
	return dst
}

// DecodeKey reads the first value of a key. Its type must have exact keys.
func DecodeKey(src []byte, order Order) (v Value, rest []byte, err error) {
	if rest, err = SkipKey(src, order); err != nil {
		return Null, nil, err
	}
	mask := order.mask()
	tag := src[0] ^ mask
	body := src[1 : len(src)-len(rest)]
	switch tag {
	case KeyNullFirst, KeyNullLast:
		return Null, rest, nil
	case keyBytes:
		return NewText(unescapeKey(body[:len(body)-2], mask)), rest, nil
	}
	var n int64
	if tag <= keyNegative {
		n = -1
	}
	for _, b := range body {
		n = n<<8 | int64(b^mask)
	}
	switch {
	case tag != keyFloat:
		return NewInt(n), rest, nil
	case n < 0:
		return Value{bits: n & math.MaxInt64, kind: KindFloat}, rest, nil
	}
	return Value{bits: ^n, kind: KindFloat}, rest, nil
}

func unescapeKey(body []byte, mask byte) string {
	if mask == 0 && bytes.IndexByte(body, 0) < 0 {
		return string(body)
	}
	var s strings.Builder
	s.Grow(len(body))
	for i := 0; i < len(body); i++ {
		s.WriteByte(body[i] ^ mask)
		if body[i] == mask {
			i++
		}
	}
	return s.String()
}

// SkipKey returns what follows the first value of a key.
func SkipKey(src []byte, order Order) (rest []byte, err error) {
	if len(src) == 0 {
		return nil, corrupt()
	}
	mask := order.mask()
	var width int
	switch tag := int(src[0] ^ mask); {
	case tag >= keyPositive && tag <= keyPositive+8:
		width = tag - keyPositive
	case tag <= keyNegative && tag > keyNegative-8:
		width = keyNegative - tag + 1
	case tag == keyFloat:
		width = 8
	case tag == keyBytes:
		width = bytes.Index(src, []byte{mask, keyTerminator ^ mask}) + 1
		if width == 0 {
			return nil, corrupt()
		}
	case tag != KeyNullFirst && tag != KeyNullLast:
		return nil, corrupt()
	}
	if width >= len(src) {
		return nil, corrupt()
	}
	return src[1+width:], nil
}

func (o Order) mask() byte {
	if o.Desc {
		return 0xFF
	}
	return 0
}

func corrupt() error { return sqlerr.New(sqlerr.DataCorrupted, "stored value is corrupt") }
