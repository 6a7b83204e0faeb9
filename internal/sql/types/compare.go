package types

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

// Compare orders two values of one family of types. NULL equals NULL and is
// greater than anything else, as it is inside arrays and rows.
func Compare(a, b Value) int {
	if a.kind == KindInt && b.kind == KindInt {
		return cmp.Compare(a.bits, b.bits)
	}
	switch {
	case a.IsNull() && b.IsNull():
		return 0
	case a.IsNull():
		return 1
	case b.IsNull():
		return -1
	}
	b.mustBe(a.kind)
	switch a.kind {
	case KindText:
		return strings.Compare(a.stringData(), b.stringData())
	case KindFloat:
		return cmp.Compare(a.floatRank(), b.floatRank())
	case KindPadded, KindFolded:
		return strings.Compare(a.significant(), b.significant())
	case KindNumeric:
		return numeric.Compare(a.Numeric(), b.Numeric())
	case KindInterval:
		return a.Interval().Compare(b.Interval())
	case KindJSONB:
		return jsonb.Compare(a.JSONB(), b.JSONB())
	case KindArray:
		return compareArrays(a.Array(), b.Array())
	}
	return compareRows(a.Row(), b.Row())
}

// Comparator orders two values of one type that are not NULL.
type Comparator func(a, b Value) int

// Comparator returns how values of t are ordered, for a caller that will compare many. An order
// that the values do not carry themselves, such as a collation's, is to be chosen here.
func (t *Type) Comparator() Comparator {
	switch t.kind {
	case KindInt:
		return func(a, b Value) int { return cmp.Compare(a.bits, b.bits) }
	case KindFloat:
		return func(a, b Value) int { return cmp.Compare(a.floatRank(), b.floatRank()) }
	case KindText:
		return func(a, b Value) int { return strings.Compare(a.Text(), b.Text()) }
	case KindNumeric:
		return func(a, b Value) int { return numeric.Compare(a.Numeric(), b.Numeric()) }
	}
	return Compare
}

// compareRows can meet rows of unlike types, since the type record takes any row. As in PostgreSQL
// that is an error only if the fields before the unlike one are equal. It panics with a
// *sqlerr.Error, which the session reports as the error of its statement.
func compareRows(a, b *Row) int {
	for i := range min(len(a.Fields), len(b.Fields)) {
		if err := CheckFieldTypes(a.Type.memberType(i), b.Type.memberType(i), i); err != nil {
			panic(err)
		}
		if order := Compare(a.Fields[i], b.Fields[i]); order != 0 {
			return order
		}
	}
	if len(a.Fields) != len(b.Fields) {
		panic(CheckFieldTypes(nil, Record, 0))
	}
	return 0
}

// CheckFieldTypes refuses to compare two rows' fields at an index unless they have the same type.
// A nil type stands for the end of its row.
func CheckFieldTypes(a, b *Type, index int) error {
	switch {
	case a == nil && b == nil:
		return nil
	case a == nil || b == nil:
		return sqlerr.New(sqlerr.DatatypeMismatch, "cannot compare record types with different numbers of columns")
	case a.IsUnknown() && b.Is(Text), a.Is(Text) && b.IsUnknown():
		return nil
	case !a.Is(b):
		return sqlerr.New(sqlerr.DatatypeMismatch, "cannot compare dissimilar column types %s and %s at record column %d", a, b, index+1)
	case !a.Ordered():
		return sqlerr.New(sqlerr.UndefinedFunction, "could not identify a comparison function for type %s", a)
	}
	return nil
}

func compareArrays(a, b *Array) int {
	return cmp.Or(slices.CompareFunc(a.Elems, b.Elems, Compare), slices.Compare(a.shape(), b.shape()))
}

// Equal reports whether a and b are not distinct.
func Equal(a, b Value) bool {
	if a.kind == KindText && b.kind == KindText {
		return a.stringData() == b.stringData()
	}
	return Compare(a, b) == 0
}

// Identical reports whether nothing can tell a and b apart, as their text tells 1.0 from 1.00.
func Identical(a, b Value) bool {
	switch {
	case a == b:
		return true
	case a.kind != b.kind || a.kind == KindInt:
		return false
	case a.kind == KindText || a.kind == KindPadded || a.kind == KindFolded || a.kind == KindJSONB:
		return a.stringData() == b.stringData()
	}
	return bytes.Equal(AppendValue(nil, a), AppendValue(nil, b))
}

var stringSeed = maphash.MakeSeed()

// Hash mixes v into seed. Equal values hash alike, but only within one process.
func Hash(seed uint64, v Value) uint64 {
	var h uint64
	switch v.kind {
	case KindInt:
		h = uint64(v.bits)
	case KindFloat:
		h = v.floatRank()
	case KindText:
		h = maphash.String(stringSeed, v.stringData())
	case KindPadded, KindFolded:
		h = maphash.String(stringSeed, v.significant())
	case KindArray, KindRow: // These can be too large to make a key of, as can jsonb.
		v.checkLongNumerics()
		for _, member := range v.members() {
			h = Hash(h, member)
		}
	case KindJSONB:
		var sum maphash.Hash
		sum.SetSeed(stringSeed)
		v.JSONB().Hash(&sum)
		h = sum.Sum64()
	default:
		var buf [64]byte
		h = maphash.Bytes(stringSeed, AppendKey(buf[:0], v, Order{}))
	}
	high, low := bits.Mul64(h^0x9E3779B97F4A7C15^bits.RotateLeft64(seed, 23), 0xD6E8FEB86659FD93)
	return high ^ low
}

// floatRank maps floats to integers in SQL's order, where the two zeros are
// equal and NaN is the greatest.
func (v Value) floatRank() uint64 {
	const signBit = 1 << 63
	switch f := v.Float(); {
	case math.IsNaN(f):
		return math.MaxUint64
	case f < 0:
		return ^uint64(v.bits)
	}
	return uint64(v.bits) | signBit
}

// significant returns what counts of a character(n) or a citext when it is compared.
func (v Value) significant() string {
	if v.kind == KindFolded {
		return strings.ToLower(v.stringData())
	}
	return strings.TrimRight(v.stringData(), " ")
}
