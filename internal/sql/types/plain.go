package types

import (
	"strings"
	"unsafe"

	"github.com/quoratedb/quorate/internal/sql/types/datetime"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

// Nearly all values of a load are written as a dump writes them. This file reads those forms in one pass,
// and leaves all others, and every error, to the codecs.

// maxPlainBytes bounds a plain text, so that it needs no reservation of memory.
const maxPlainBytes = 1 << 10

// ParsePlain is Parse for the usual forms of the usual types, and reports false for all else. It depends on
// no setting. The value keeps nothing of s, which need not have passed CheckText. texts may be nil.
func (t *Type) ParsePlain(s string, texts *TextArena) (v Value, ok bool) {
	if t.Domain != nil {
		return Null, false
	}
	switch t.codec {
	case &intCodec:
		return t.parsePlainInt(s)
	case &numericCodec:
		return t.parsePlainNumeric(s)
	case &textCodec:
		return t.parsePlainText(s, texts)
	case &dateCodec:
		date, ok := datetime.ParseISODate(s)
		return NewInt(int64(date)), ok
	case &timestampCodec, &timestampTZCodec:
		instant, ok := datetime.ParseISOTimestamp(s, t.codec == &timestampTZCodec)
		return NewInt(int64(instant)), ok && t.Mod == NoMod
	}
	return Null, false
}

func (t *Type) parsePlainInt(s string) (Value, bool) {
	n, scale, ok := numeric.ParsePlain(s)
	unusedBits := 64 - 8*uint(t.Len)
	return NewInt(n), ok && scale == 0 && n<<unusedBits>>unusedBits == n
}

func (t *Type) parsePlainNumeric(s string) (Value, bool) {
	coefficient, scale, ok := numeric.ParsePlain(s)
	d := numeric.New(coefficient, scale)
	if !ok || t.Mod == NoMod {
		return NewNumeric(d), ok
	}
	if precision, wanted := t.numericMod(); scale == wanted && len(s) <= precision {
		return NewNumeric(d), true
	}
	v, err := t.fitNumeric(d)
	return v, err == nil
}

func (t *Type) parsePlainText(s string, texts *TextArena) (Value, bool) {
	limit := int(t.Mod - modOffset)
	if t.Is(Name) {
		limit = maxNameBytes
	} else if t.Mod == NoMod {
		limit = len(s)
	}
	size := len(s)
	if t.kind == KindPadded {
		size = limit
	}
	if len(s) > limit || size > maxPlainBytes || !isPlainText(s) {
		return Null, false
	}
	text := texts.allocate(size)
	copy(text[copy(text, s):], padding)
	return newString(t.kind, unsafe.String(unsafe.SliceData(text), size)), true
}

// TextArena makes many short texts with one allocation. Each keeps its neighbours in memory, which its Size does not
// count. So it is for values that nobody keeps.
type TextArena struct {
	chunk []byte
	used  int
}

const textChunkBytes = 16 << 10

// allocate takes a nil arena as the heap.
func (a *TextArena) allocate(size int) []byte {
	if a == nil {
		return make([]byte, size)
	}
	if a.used+size > len(a.chunk) {
		a.chunk = make([]byte, textChunkBytes)
		a.used = 0
	}
	a.used += size
	return a.chunk[a.used-size : a.used]
}

var padding = strings.Repeat(" ", maxPlainBytes)

// isPlainText reports whether s is ASCII without zero bytes.
func isPlainText(s string) bool {
	const ones, highBits = 0x0101010101010101, 0x8080808080808080
	var seen uint64
	for ; len(s) >= 8; s = s[8:] {
		word := uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
			uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
		seen |= word | (word - ones) // Subtracting sets the high bit of a zero byte.
	}
	for i := range len(s) {
		seen |= uint64(s[i] | (s[i] - 1))
	}
	return seen&highBits == 0
}
