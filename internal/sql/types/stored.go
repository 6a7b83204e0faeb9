package types

import (
	"encoding/binary"
	"math/big"

	"github.com/quoratedb/quorate/internal/sql/types/datetime"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

// A stored value is a tag, which is its Kind, and then:
//
//	KindNull      nothing
//	KindInt       a varint
//	KindFloat     8 bytes
//	KindNumeric   varints: the scale and the coefficient
//	the others    a length and that many bytes
//
// Two more tags exist. One is for a numeric with a large coefficient, and the
// tags from tagTinyInt up are the integers from 0 to 127 themselves.
const (
	tagLargeNumeric = 0x10
	tagTinyInt      = 0x80
)

// AppendValue appends the stored form of v, which knows its own length.
func AppendValue(dst []byte, v Value) []byte {
	tag := byte(v.kind)
	switch v.kind {
	case KindNull:
		return append(dst, tag)
	case KindInt:
		if uint64(v.bits) < 0x100-tagTinyInt {
			return append(dst, tagTinyInt+byte(v.bits))
		}
		return binary.AppendVarint(append(dst, tag), v.bits)
	case KindFloat:
		return binary.LittleEndian.AppendUint64(append(dst, tag), uint64(v.bits))
	case KindText, KindPadded, KindFolded, KindJSONB:
		return append(binary.AppendUvarint(append(dst, tag), uint64(v.bits)), v.stringData()...)
	}
	var body []byte
	switch v.kind {
	case KindNumeric:
		small, large, scale := v.Numeric().Parts()
		if large == nil {
			return appendVarints(append(dst, tag), int64(scale), small)
		}
		tag = tagLargeNumeric
		body = append(appendVarints(nil, int64(scale), int64(large.Sign())), large.Bytes()...)
	case KindReference:
		body = appendVarints(nil, v.bits, int64(v.scale))
	case KindInterval:
		i := v.Interval()
		body = appendVarints(nil, int64(i.Months), int64(i.Days), i.Micros)
	case KindArray:
		body = appendVarints(nil, int64(len(v.Array().Dims)))
		for _, dim := range v.Array().Dims {
			body = appendVarints(body, int64(dim.Lower), int64(dim.Len))
		}
		fallthrough
	case KindRow:
		for _, member := range v.members() {
			body = checkedForm(AppendValue(body, member))
		}
	}
	return append(binary.AppendUvarint(append(dst, tag), uint64(len(body))), body...)
}

func appendVarints(dst []byte, ns ...int64) []byte {
	for _, n := range ns {
		dst = binary.AppendVarint(dst, n)
	}
	return dst
}

// DecodeValue reads a value that AppendValue wrote. It does not alias src.
func DecodeValue(t *Type, src []byte) (v Value, rest []byte, err error) {
	if len(src) > 0 && src[0] >= tagTinyInt {
		return NewInt(int64(src[0] - tagTinyInt)), src[1:], nil
	}
	if len(src) > 0 && Kind(src[0]) == KindInt {
		if n, width := binary.Varint(src[1:]); width > 0 {
			return NewInt(n), src[1+width:], nil
		}
	}
	body, rest, err := splitValue(src)
	if err != nil {
		return Null, nil, err
	}
	next := func() int64 {
		n, width := binary.Varint(body)
		body = body[max(width, 0):]
		return n
	}
	switch kind := Kind(src[0]); kind {
	case KindNull:
	case KindFloat:
		v = Value{bits: int64(binary.LittleEndian.Uint64(body)), kind: KindFloat}
	case KindText, KindPadded, KindFolded, KindJSONB:
		v = newString(kind, string(body))
	case KindNumeric:
		scale := next()
		v = NewNumeric(numeric.Assemble(next(), nil, int32(scale)))
	case tagLargeNumeric:
		scale := next()
		sign := next()
		coefficient := new(big.Int).SetBytes(body)
		if sign < 0 {
			coefficient.Neg(coefficient)
		}
		v = NewNumeric(numeric.FromBig(coefficient, int(scale)))
	case KindReference:
		v = NewReference(Reference{Number: next(), Bytes: int(next())})
	case KindInterval:
		v = NewInterval(datetime.Interval{Months: int32(next()), Days: int32(next()), Micros: next()})
	case KindArray:
		a := &Array{}
		for range min(next(), MaxArrayDims) {
			a.Dims = append(a.Dims, Dim{Lower: int(next()), Len: int(next())})
		}
		a.Elems, err = decodeMembers(t.Base(), body)
		v = NewArray(a)
	case KindRow:
		var fields []Value
		fields, err = decodeMembers(t.Base(), body)
		for len(fields) < len(t.Base().Fields) {
			fields = append(fields, Null) // added to the type since
		}
		v = NewRow(t.Base(), fields)
	default:
		err = corrupt()
	}
	return v, rest, err
}

func decodeMembers(t *Type, body []byte) (members []Value, err error) {
	for len(body) > 0 {
		var member Value
		if member, body, err = DecodeValue(t.memberType(len(members)), body); err != nil {
			return nil, err
		}
		members = append(members, member)
	}
	return members, nil
}

// SkipValue returns what follows the first stored value.
func SkipValue(src []byte) (rest []byte, err error) {
	// Integers and short strings are most of what scans step over.
	switch {
	case len(src) < 2:
	case src[0] >= tagTinyInt:
		return src[1:], nil
	case Kind(src[0]) == KindInt:
		if end := varintEnd(src, 1); end <= uint64(len(src)) {
			return src[end:], nil
		}
	case Kind(src[0]) == KindText && src[1] < 0x80 && 2+int(src[1]) <= len(src):
		return src[2+int(src[1]):], nil
	}
	_, rest, err = splitValue(src)
	return rest, err
}

func splitValue(src []byte) (body, rest []byte, err error) {
	if len(src) == 0 {
		return nil, nil, corrupt()
	}
	tag, src := src[0], src[1:]
	var length uint64
	switch kind := Kind(tag); {
	case tag >= tagTinyInt || kind == KindNull:
	case kind == KindInt:
		length = varintEnd(src, 0)
	case kind == KindFloat:
		length = 8
	case kind == KindNumeric:
		length = varintEnd(src, varintEnd(src, 0))
	default:
		var width int
		if length, width = binary.Uvarint(src); width <= 0 {
			return nil, nil, corrupt()
		}
		src = src[width:]
	}
	if length > uint64(len(src)) {
		return nil, nil, corrupt()
	}
	return src[:length], src[length:], nil
}

// varintEnd returns where the varint at start ends: past src if it is cut off.
func varintEnd(src []byte, start uint64) uint64 {
	for start < uint64(len(src)) && src[start] >= 0x80 {
		start++
	}
	return start + 1
}
