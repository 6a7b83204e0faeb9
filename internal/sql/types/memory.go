package types

import (
	"encoding/binary"
	"strings"
	"unsafe"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
	"github.com/quoratedb/quorate/internal/sql/types/jsonpath"
)

// This file says how much memory it takes to read and write values. The figures are upper bounds on
// what is alive at once. A buffer that grows by appending counts several times, since the old one, the
// new one and the final copy overlap.

const (
	// LargeBytes is the size from which a value is counted by itself. Smaller ones are paid for
	// with the plan that computes them.
	LargeBytes = 1 << 10
	// ValueBytes is the size of a Value, without what it points to.
	ValueBytes = int(unsafe.Sizeof(Value{}))
	// BufferCopies is how many times a buffer counts that is appended to, and then made a string.
	BufferCopies = 3
)

// IsSmall reports whether v is sure to be smaller than LargeBytes. It does not look inside arrays and rows.
func (v Value) IsSmall() bool { return v.ptr == nil || uint64(v.bits-1) < LargeBytes-1 }

// DetachedFrom returns v, or a copy if it is a short part of a long string. Such a part would keep all
// of the string in memory, while its Size counts only its own bytes.
func (v Value) DetachedFrom(whole Value) Value {
	const slackBytes = 64
	offset := uintptr(v.ptr) - uintptr(whole.ptr)
	if whole.ptr == nil || whole.bits <= slackBytes+v.bits+v.bits/2 || offset >= uintptr(whole.bits) {
		return v
	}
	return newString(v.kind, strings.Clone(v.stringData()))
}

// Tally reserves memory for the members of an array or a row, as they are made one by one.
type Tally struct{ bytes int }

// Add counts one more member.
func (t *Tally) Add(env Env, member Value) error {
	env.Task().Poll()
	t.bytes += member.Size() + ValueBytes // The list of members is copied as it grows.
	return env.Reserve(t.bytes)
}

// Bounded returns dst, to which the members of an array or a row are being written, once it has reserved
// memory for it. Escapes can double a value at each level of nesting, so its form has no other bound.
func Bounded(env Env, dst []byte) []byte {
	sqlerr.Check(env.Reserve(BufferCopies * len(dst)))
	return checkedForm(dst)
}

// ParseMemory returns what it takes to read a text as a value of t. The members of an array or a row
// count for themselves.
func (t *Type) ParseMemory(text string) int {
	switch t = t.Base(); {
	case t.codec == &textCodec:
		return 0
	case t.Is(Bytea) && strings.HasPrefix(text, `\x`):
		return len(text) // Half of that is decoded, and then made a string.
	case t.Is(JSONB):
		return jsonb.ParseMemory(text)
	case t.Is(JSONPath):
		return jsonpath.ParseMemory(text)
	case t.Is(TSVector), t.Is(Hstore), t.Category == CategoryRange:
		return PartsCopies * len(text)
	}
	return BufferCopies * len(text)
}

// PartsCopies is how many times a text counts that is cut into words, each with a structure of its own.
const PartsCopies = 48

// fitMemory returns what it takes to fit v to the modifier of t, which may pad each element.
func (t *Type) fitMemory(v Value) int {
	switch t = t.Base(); {
	case t.Mod == NoMod || v.IsNull():
		return 0
	case t.IsArray():
		return len(v.Array().Elems) * (ValueBytes + t.Elem.fitMemory(NewText("")))
	case t.kind == KindPadded || t.Is(Bit):
		return 2 * int(t.Mod)
	}
	return 0
}

// reserveForm reserves memory for dst, with the text or binary form of a large value after it.
func (t *Type) reserveForm(env Env, dst []byte, v Value) {
	bytes := 2*len(dst) + v.Extent()
	switch {
	case v.kind == KindJSONB:
		bytes += BufferCopies * v.JSONB().TextBytes()
	case t.Is(Bytea):
		bytes += BufferCopies * v.Extent()
	}
	sqlerr.Check(env.Reserve(bytes))
}

// reserveCopy reserves memory for a copy of what a client has sent.
func reserveCopy(env Env, src []byte) error {
	if len(src) < LargeBytes {
		return nil
	}
	return env.Reserve(len(src))
}

// DecodeMemory returns what DecodeValue takes for one stored value.
func DecodeMemory(stored []byte) int {
	kind := Kind(stored[0])
	if kind != KindArray && kind != KindRow {
		return len(stored)
	}
	body, _, err := splitValue(stored)
	if kind == KindArray { // Skip its dimensions.
		dims, width := binary.Varint(body)
		body = body[max(width, 0):]
		for range 2 * min(dims, MaxArrayDims) {
			body = body[min(varintEnd(body, 0), uint64(len(body))):]
		}
	}
	bytes := 0
	for err == nil && len(body) > 0 {
		var rest []byte
		rest, err = SkipValue(body)
		bytes += 2*ValueBytes + DecodeMemory(body[:len(body)-len(rest)])
		body = rest
	}
	return bytes
}
