package jsonb

import (
	"fmt"
	"strings"
)

func (d Doc) String() string { return string(d.Append(nil)) }

// Append appends d as JSON text on one line.
func (d Doc) Append(dst []byte) []byte { return d.append(dst, false, 0) }

// Pretty returns d as indented JSON text.
func (d Doc) Pretty() string { return string(d.append(nil, true, 0)) }

func (d Doc) append(dst []byte, pretty bool, depth int) []byte {
	brackets := "[]"
	switch d.Kind() {
	case Null:
		return append(dst, "null"...)
	case False:
		return append(dst, "false"...)
	case True:
		return append(dst, "true"...)
	case Number:
		return append(dst, d.Content()...)
	case String:
		return AppendQuoted(dst, d.Content())
	case Object:
		brackets = "{}"
	}
	dst = append(dst, brackets[0])
	start := len(dst)
	separate := func(dst []byte) []byte {
		switch first := len(dst) == start; {
		case pretty && first:
			return appendIndent(dst, depth+1)
		case pretty:
			return appendIndent(append(dst, ','), depth+1)
		case first:
			return dst
		}
		return append(dst, ", "...)
	}
	for elem := range d.Elements() {
		dst = elem.append(separate(dst), pretty, depth+1)
	}
	for m := range d.Members() {
		dst = m.Value.append(append(AppendQuoted(separate(dst), m.Key), ": "...), pretty, depth+1)
	}
	if pretty {
		dst = appendIndent(dst, depth)
	}
	return append(dst, brackets[1])
}

func appendIndent(dst []byte, depth int) []byte {
	return append(append(dst, '\n'), strings.Repeat("    ", depth)...)
}

// The characters with a short escape, and the letters that stand for them.
const (
	escapedChars  = "\"\\\b\f\n\r\t/"
	escapeLetters = `"\bfnrt/`
)

// AppendQuoted appends s as a JSON string.
func AppendQuoted(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for _, c := range []byte(s) {
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if i := strings.IndexByte(escapedChars, c); i >= 0 {
			dst = append(dst, '\\', escapeLetters[i])
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, c)
		}
	}
	return append(dst, '"')
}
