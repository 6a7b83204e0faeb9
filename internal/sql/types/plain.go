package types

import (
	"strings"

	"github.com/quoratedb/quorate/internal/sql/types/datetime"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

// Nearly all values of a load are written as a dump writes them. This file reads those forms in one pass,
// and leaves all others, and every error, to the codecs.

// maxPlainBytes bounds a plain text, so that it needs no reservation of memory.
const maxPlainBytes = 1 << 10

// ParsePlain is Parse for the usual forms of the usual types, and reports false for all else. It depends on
// no setting. The value keeps nothing of s, which need not have passed CheckText.
func (t *Type) ParsePlain(s string) (v Value, ok bool) {
	if t.Domain != nil {
		return Null, false
	}
	switch t.codec {
	case &intCodec:
		return t.parsePlainInt(s)
	case &numericCodec:
		return t.parsePlainNumeric(s)
	case &textCodec:
		return t.parsePlainText(s)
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
	v, err := t.fitNumeric(d)
	return v, err == nil
}

func (t *Type) parsePlainText(s string) (Value, bool) {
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
	if size == 1 && len(s) == 1 {
		return newString(t.kind, string([]byte{s[0]})), true // which allocates nothing
	}
	var text strings.Builder
	text.Grow(size)
	text.WriteString(s)
	text.WriteString(padding[:size-len(s)])
	return newString(t.kind, text.String()), true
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
