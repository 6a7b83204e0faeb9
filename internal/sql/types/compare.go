package types

import (
	"bytes"
	"cmp"
	"hash/maphash"
	"math"
	"math/bits"
	"slices"
	"strings"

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
	return slices.CompareFunc(a.members(), b.members(), Compare)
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
	return a == b || bytes.Equal(AppendValue(nil, a), AppendValue(nil, b))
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
