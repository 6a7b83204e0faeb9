package types

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// CategoryRange is that of the range types.
const CategoryRange Category = 'R'

// Ranges lists the range types.
var Ranges = []*Type{
	declareRange(3904, "int4range", Int4), declareRange(3906, "numrange", Numeric), declareRange(3908, "tsrange", Timestamp),
	declareRange(3910, "tstzrange", TimestampTZ), declareRange(3912, "daterange", Date), declareRange(3926, "int8range", Int8),
}

func declareRange(oid OID, name string, subtype *Type) *Type {
	t := declare(oid, oid+1, name, "", CategoryRange, KindArray, -1, &rangeCodec)
	t.Subtype = subtype
	return t
}

// A Cut divides the values of a type into those below and those above it. Without
// a Value it lies below or above them all.
type Cut struct {
	Value Value
	Above bool // whether it lies just above Value, and not just below
}

// Compare orders cuts.
func (c Cut) Compare(d Cut) int { return slices.CompareFunc(c.parts(), d.parts(), Compare) }

// parts returns values that sort as the cut does. NULL sorts last.
func (c Cut) parts() []Value {
	return []Value{NewBool(c.Above || !c.Value.IsNull()), c.Value, NewBool(c.Above)}
}

// Range is the values between two cuts. It is held as an array of their parts,
// which sorts as ranges do, and has no elements if the range is empty.
type Range struct{ Lower, Upper Cut }

// Empty reports whether no value lies in the range.
func (r Range) Empty() bool { return r.Lower.Compare(r.Upper) >= 0 }

// Overlaps reports whether the ranges have a value in common.
func (r Range) Overlaps(other Range) bool { return !r.Intersect(other).Empty() }

// Intersect returns the values in both ranges.
func (r Range) Intersect(other Range) Range {
	return Range{slices.MaxFunc([]Cut{r.Lower, other.Lower}, Cut.Compare), slices.MinFunc([]Cut{r.Upper, other.Upper}, Cut.Compare)}
}

// NewRange returns the value of a range whose cuts are in their canonical form.
func NewRange(r Range) Value {
	if r.Empty() {
		return NewList(nil)
	}
	return NewList(append(r.Lower.parts(), r.Upper.parts()...))
}

// Range returns a range.
func (v Value) Range() Range {
	parts := v.Array().Elems
	if len(parts) == 0 {
		return Range{}
	}
	return Range{Cut{parts[1], parts[2].Bool()}, Cut{parts[4], parts[5].Bool()}}
}

// MakeRange returns a range of type t from its bounds, which are NULL where it has none.
func (t *Type) MakeRange(lower, upper Value, hasLower, hasUpper bool) (Value, error) {
	if !lower.IsNull() && Compare(lower, upper) > 0 {
		return Null, sqlerr.New(sqlerr.DataException, "range lower bound must be less than or equal to range upper bound")
	}
	r := Range{Cut{lower, !hasLower && !lower.IsNull()}, Cut{upper, hasUpper || upper.IsNull()}}
	if of := t.Subtype; !r.Empty() && (of.Is(Int4) || of.Is(Int8) || of.Is(Date)) {
		// Between two integers or dates there is one cut, which is written as below the second.
		for _, c := range []*Cut{&r.Lower, &r.Upper} {
			switch {
			case !c.Above || c.Value.IsNull() || of.Is(Date) && !c.Value.Date().IsFinite():
			case c.Value.bits == math.MaxInt64>>(64-8*of.Len):
				return Null, sqlerr.New(sqlerr.NumericValueOutOfRange, "%s out of range", of)
			default:
				*c = Cut{Value: NewInt(c.Value.bits + 1)}
			}
		}
	}
	return NewRange(r), nil
}

// Closed reports whether the range holds its lower bound, and its upper.
func (r Range) Closed() (lower, upper bool) {
	return !r.Lower.Value.IsNull() && !r.Lower.Above, !r.Upper.Value.IsNull() && r.Upper.Above
}

var rangeCodec codec

func init() { rangeCodec = codec{parseRange, appendRange, parseRangeBinary, appendRangeBinary} }

func parseRange(t *Type, env Env, input string) (_ Value, err error) {
	s := trimSpace(input)
	if strings.EqualFold(s, "empty") {
		return NewRange(Range{}), nil
	}
	malformed := sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed range literal: "%s"`, input)
	if len(s) < 3 || !strings.Contains("[(", s[:1]) || !strings.Contains("])", s[len(s)-1:]) {
		return Null, malformed
	}
	var bounds [2]Value
	rest := s[1:len(s)-1] + ")"
	for i := range bounds {
		text, after := scanField(rest)
		if after == "" || after[0] != ",)"[i] || i == 1 && len(after) > 1 {
			return Null, malformed
		}
		if len(after) < len(rest) {
			if bounds[i], err = t.Subtype.Parse(env, text); err != nil {
				return Null, err
			}
		}
		rest = after[1:]
	}
	return t.MakeRange(bounds[0], bounds[1], s[0] == '[', s[len(s)-1] == ']')
}

func appendRange(t *Type, env Env, dst []byte, v Value) []byte {
	r := v.Range()
	if r.Empty() {
		return append(dst, "empty"...)
	}
	start := len(dst)
	dst = appendRow(nil, env, dst, NewRow(NewRecord([]Field{{Type: t.Subtype}, {Type: t.Subtype}}), []Value{r.Lower.Value, r.Upper.Value}))
	hasLower, hasUpper := r.Closed()
	if hasLower {
		dst[start] = '['
	}
	if hasUpper {
		dst[len(dst)-1] = ']'
	}
	return dst
}

// The flags that start the binary form. Those of the upper bound are the next bits.
const (
	rangeIsEmpty  = 0x01
	boundIsClosed = 0x02
	boundIsAbsent = 0x08
)

func parseRangeBinary(t *Type, env Env, src []byte) (_ Value, err error) {
	if len(src) == 0 {
		return Null, t.invalidBinary()
	} else if src[0]&rangeIsEmpty != 0 {
		return NewRange(Range{}), nil
	}
	r := binaryReader{rest: src[1:]}
	var bounds [2]Value
	for i := range bounds {
		if src[0]&(boundIsAbsent<<i) == 0 && err == nil {
			bounds[i], err = r.value(t.Subtype, env)
		}
	}
	if err != nil || !r.done() {
		return Null, cmp.Or(err, t.invalidBinary())
	}
	return t.MakeRange(bounds[0], bounds[1], src[0]&boundIsClosed != 0, src[0]&(boundIsClosed<<1) != 0)
}

func appendRangeBinary(t *Type, env Env, dst []byte, v Value) []byte {
	r := v.Range()
	flags := len(dst)
	if r.Empty() {
		return append(dst, rangeIsEmpty)
	}
	dst = append(dst, 0)
	for i, c := range []Cut{r.Lower, r.Upper} {
		if c.Value.IsNull() {
			dst[flags] |= boundIsAbsent << i
			continue
		}
		dst = t.Subtype.AppendCounted(env, dst, c.Value, true)
		if c.Above == (i == 1) {
			dst[flags] |= boundIsClosed << i
		}
	}
	return dst
}
