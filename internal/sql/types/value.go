// Package types holds SQL's values and their types.
//
// A Value knows how it is represented (its Kind) but not its SQL type: a date
// and an integer are both KindInt. That is enough to compare, hash and store
// it, so those take no type. Reading and writing the forms that clients see
// does depend on the Type.
//
// Values and Types are immutable. Representations are chosen so that the order
// of the Kind is the order of the type: an enum is its label's sort position,
// and an inet is bytes that sort as networks do.
package types

import (
	"math"
	"math/big"
	"unsafe"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

// MaxValueBytes bounds a single value.
const MaxValueBytes = 256 << 20

// Kind is a representation of values. The numbers are stored: never reuse one.
type Kind uint8

// The kinds.
const (
	KindNull   Kind = iota
	KindInt         // booleans, integers, object ids, dates and times
	KindFloat       // floats and enums
	KindText        // anything that orders as its bytes do
	KindPadded      // character(n), whose trailing spaces do not count
	KindNumeric
	KindInterval
	KindJSONB
	KindArray
	KindRow
	KindFolded // citext, whose letter case does not count
	KindReference
)

// Value is one SQL value. The zero Value is NULL.
type Value struct {
	ptr   unsafe.Pointer // string data, *big.Int, *Interval, *Array or *Row
	bits  int64          // the number, or the length of the string
	scale int32          // of a numeric; for a text, see afterRoom
	kind  Kind
}

// Null is the NULL of every type.
var Null Value

// NewBool returns a boolean.
func NewBool(b bool) Value {
	if b {
		return NewInt(1)
	}
	return NewInt(0)
}

// NewInt returns a value of KindInt.
func NewInt(n int64) Value { return Value{bits: n, kind: KindInt} }

// NewFloat returns a float. A real is held widened to 64 bits.
func NewFloat(f float64) Value { return Value{bits: int64(math.Float64bits(f)), kind: KindFloat} }

// NewText returns a value of KindText.
func NewText(s string) Value { return newString(KindText, s) }

// NewPadded returns a character(n).
func NewPadded(s string) Value { return newString(KindPadded, s) }

// NewFolded returns a citext.
func NewFolded(s string) Value { return newString(KindFolded, s) }

// NewBytes returns a value of KindText that holds a copy of b.
func NewBytes(b []byte) Value { return NewText(string(b)) }

// NewJSONB returns a jsonb.
func NewJSONB(doc jsonb.Doc) Value { return newString(KindJSONB, string(doc)) }

func newString(kind Kind, s string) Value {
	return Value{ptr: unsafe.Pointer(unsafe.StringData(s)), bits: int64(len(s)), kind: kind}
}

// NewNumeric returns a numeric.
func NewNumeric(d numeric.Decimal) Value {
	small, large, scale := d.Parts()
	return Value{ptr: unsafe.Pointer(large), bits: small, scale: scale, kind: KindNumeric}
}

// NewInterval returns an interval.
func NewInterval(i datetime.Interval) Value {
	return Value{ptr: unsafe.Pointer(&i), kind: KindInterval}
}

// NewArray returns an array, and takes over a.
func NewArray(a *Array) Value { return Value{ptr: unsafe.Pointer(a), kind: KindArray} }

// NewRow returns a row of the composite or record type t, and takes over fields.
func NewRow(t *Type, fields []Value) Value {
	return Value{ptr: unsafe.Pointer(&Row{Type: t, Fields: fields}), kind: KindRow}
}

// Kind returns the representation of v.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return v.kind == KindNull }

// Bool returns a boolean. It is false for NULL.
func (v Value) Bool() bool { return v.bits != 0 }

// Int returns a value of KindInt.
func (v Value) Int() int64 { return v.bits }

// Float returns a value of KindFloat.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.bits)) }

// Text returns a value of KindText, KindPadded or KindFolded. It is "" for NULL.
func (v Value) Text() string {
	if v.kind != KindText && v.kind != KindPadded && v.kind != KindFolded && v.kind != KindNull {
		v.mustBe(KindText)
	}
	return v.stringData()
}

// JSONB returns a jsonb.
func (v Value) JSONB() jsonb.Doc {
	v.mustBe(KindJSONB)
	return jsonb.Doc(v.stringData())
}

// Numeric returns a numeric.
func (v Value) Numeric() numeric.Decimal {
	v.mustBe(KindNumeric)
	return numeric.Assemble(v.bits, (*big.Int)(v.ptr), v.scale)
}

// Interval returns an interval.
func (v Value) Interval() datetime.Interval {
	v.mustBe(KindInterval)
	return *(*datetime.Interval)(v.ptr)
}

// Array returns an array, which the caller must not change.
func (v Value) Array() *Array {
	v.mustBe(KindArray)
	return (*Array)(v.ptr)
}

// Row returns a row, which the caller must not change.
func (v Value) Row() *Row {
	v.mustBe(KindRow)
	return (*Row)(v.ptr)
}

func (v Value) stringData() string { return unsafe.String((*byte)(v.ptr), v.bits) }

// mustBe guards every use of ptr, so that a bug is a panic in one statement and
// not a read of stray memory.
func (v Value) mustBe(kind Kind) {
	if v.kind != kind {
		panic("types: value is of another kind")
	}
}

// Size estimates the bytes of memory that v holds, itself included.
func (v Value) Size() int {
	if v.ptr == nil {
		return ValueBytes
	}
	return v.sizeWithData()
}

func (v Value) sizeWithData() int {
	size := ValueBytes
	switch v.kind {
	case KindText, KindPadded, KindFolded, KindJSONB:
		size += int(v.bits)
	case KindNumeric:
		if _, large, _ := v.Numeric().Parts(); large != nil {
			size += int(unsafe.Sizeof(*large)) + large.BitLen()/8
		}
	case KindInterval:
		size += int(unsafe.Sizeof(datetime.Interval{}))
	case KindArray:
		size += int(unsafe.Sizeof(Array{})) + v.Array().sizeOfElems()
	case KindRow:
		size += int(unsafe.Sizeof(Row{})) + sizeOfAll(v.Row().Fields)
	}
	return size
}

func sizeOfAll(values []Value) (size int) {
	for _, v := range values {
		size += v.Size()
	}
	return size
}

// Extent is a quick guess at Size, which does not look inside an array or a row.
func (v Value) Extent() int {
	if v.IsContainer() {
		return len(v.members()) * int(unsafe.Sizeof(v))
	}
	return v.Size()
}

// IsContainer reports whether v is an array or a row.
func (v Value) IsContainer() bool { return v.kind == KindArray || v.kind == KindRow }

// members returns the elements of an array or the fields of a row.
func (v Value) members() []Value {
	if v.kind == KindArray {
		return v.Array().Elems
	}
	return v.Row().Fields
}

// maxFormBytes bounds any form of one value. It leaves room for escapes.
const maxFormBytes = 3 * MaxValueBytes

// checkedForm returns dst, to which the members of an array or a row are being written. Past a limit
// it panics with a *sqlerr.Error, which the session reports as the error of its statement.
func checkedForm(dst []byte) []byte {
	if len(dst) > maxFormBytes {
		panic(CheckSize(int64(len(dst))))
	}
	return dst
}

// CheckSize refuses a value of more than MaxValueBytes.
func CheckSize(bytes int64) error {
	if bytes > MaxValueBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "requested length too large").
			WithDetail("A value may hold at most %d MiB.", MaxValueBytes>>20)
	}
	return nil
}
