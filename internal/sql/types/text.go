package types

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
)

// maxNameBytes is the length at which a name is cut off.
const maxNameBytes = 63

var textCodec, charCodec, byteaCodec, uuidCodec, bitCodec, enumCodec, jsonCodec, jsonbCodec, voidCodec, pseudoCodec codec

func init() {
	textCodec = codec{parse: parseText, appendText: appendRaw}
	charCodec = codec{parseChar, appendChar, parseCharBinary, appendCharBinary}
	byteaCodec = codec{parseBytea, appendBytea, parseRaw, appendRaw}
	uuidCodec = codec{parseUUID, appendUUID, parseRaw, appendRaw}
	bitCodec = codec{parseBits, appendRaw, parseBitsBinary, appendBitsBinary}
	enumCodec = codec{parse: parseEnum, appendText: appendEnum}
	jsonCodec = codec{
		parse:      func(_ *Type, env Env, s string) (Value, error) { return NewText(s), jsonb.Validate(env.Task(), s) },
		appendText: appendRaw,
	}
	jsonbCodec = versioned(codec{
		parse: func(_ *Type, env Env, s string) (Value, error) {
			doc, err := jsonb.ParseIn(env.Task(), s)
			return NewJSONB(doc), err
		},
		appendText: func(_ *Type, _ Env, dst []byte, v Value) []byte { return v.JSONB().Append(dst) },
	})
	voidCodec = codec{
		parse:      func(*Type, Env, string) (Value, error) { return NewText(""), nil },
		appendText: func(_ *Type, _ Env, dst []byte, _ Value) []byte { return dst },
	}
	pseudoCodec = codec{
		parse: func(t *Type, _ Env, _ string) (Value, error) {
			return Null, sqlerr.New(sqlerr.FeatureNotSupported, "cannot accept a value of type %s", t)
		},
		appendText: appendRaw,
	}
}

// versioned gives a codec the binary form that is a version number and then the text.
func versioned(c codec) codec {
	const version = 1
	c.parseBinary = func(t *Type, env Env, src []byte) (Value, error) {
		if len(src) == 0 || src[0] != version {
			return Null, t.invalidBinary()
		}
		return t.ParseBytes(env, src[1:])
	}
	c.appendBinary = func(t *Type, env Env, dst []byte, v Value) []byte {
		return c.appendText(t, env, append(dst, version), v)
	}
	return c
}

func parseRaw(_ *Type, _ Env, src []byte) (Value, error) { return NewBytes(src), nil }

func appendRaw(_ *Type, _ Env, dst []byte, v Value) []byte { return append(dst, v.Text()...) }

func parseText(t *Type, _ Env, s string) (Value, error) {
	if len(s) > maxNameBytes && t.Is(Name) {
		end := maxNameBytes
		for !utf8.RuneStart(s[end]) {
			end--
		}
		s = s[:end]
	}
	return newString(t.kind, s), nil
}

func parseChar(_ *Type, _ Env, s string) (Value, error) {
	if b, ok := octalEscape(s); ok && len(s) == 4 {
		return NewBytes([]byte{b}), nil
	}
	return NewText(s[:min(len(s), 1)]), nil
}

func appendChar(_ *Type, _ Env, dst []byte, v Value) []byte {
	if s := v.Text(); s != "" && s[0] >= utf8.RuneSelf {
		return fmt.Appendf(dst, `\%03o`, s[0])
	}
	return append(dst, v.Text()...)
}

func parseCharBinary(_ *Type, _ Env, src []byte) (Value, error) {
	return NewText(strings.TrimPrefix(string(src), "\x00")), nil
}

func appendCharBinary(_ *Type, _ Env, dst []byte, v Value) []byte {
	return append(dst, (v.Text() + "\x00")[0])
}

// octalEscape reads a backslash and three octal digits at the start of s.
func octalEscape(s string) (byte, bool) {
	if len(s) < 4 || s[0] != '\\' {
		return 0, false
	}
	n, err := strconv.ParseUint(s[1:4], 8, 8)
	return byte(n), err == nil
}

func parseBytea(_ *Type, _ Env, s string) (Value, error) {
	if digits, ok := strings.CutPrefix(s, `\x`); ok {
		return DecodeHex(digits)
	}
	return DecodeEscapes(s)
}

// DecodeHex reads pairs of hexadecimal digits, with optional space between them.
func DecodeHex(s string) (Value, error) {
	out := make([]byte, 0, len(s)/2)
	for pairs := range strings.FieldsSeq(s) {
		var err error
		if out, err = hex.AppendDecode(out, []byte(pairs)); err == nil {
			continue
		}
		if rest := strings.TrimLeft(pairs, "0123456789abcdefABCDEF"); rest != "" {
			r, _ := utf8.DecodeRuneInString(rest)
			return Null, sqlerr.New(sqlerr.InvalidParameterValue, `invalid hexadecimal digit: "%c"`, r)
		}
		return Null, sqlerr.New(sqlerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
	}
	return NewBytes(out), nil
}

// DecodeEscapes reads the escape format of bytea.
func DecodeEscapes(s string) (Value, error) {
	out := make([]byte, 0, len(s))
	for s != "" {
		switch b, isOctal := octalEscape(s); {
		case isOctal:
			out = append(out, b)
			s = s[4:]
		case s[0] != '\\':
			out = append(out, s[0])
			s = s[1:]
		case strings.HasPrefix(s, `\\`):
			out = append(out, '\\')
			s = s[2:]
		default:
			return Null, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
	}
	return NewBytes(out), nil
}

func appendBytea(_ *Type, env Env, dst []byte, v Value) []byte {
	if format, _ := env.Setting("bytea_output"); format != "escape" {
		return hex.AppendEncode(append(dst, `\x`...), []byte(v.Text()))
	}
	return AppendEscapes(dst, v.Text(), func(b byte) bool { return b < ' ' || b > '~' })
}

// AppendEscapes appends s in the escape format of bytea, writing in octal the
// bytes that inOctal picks.
func AppendEscapes(dst []byte, s string, inOctal func(byte) bool) []byte {
	for _, b := range []byte(s) {
		switch {
		case b == '\\':
			dst = append(dst, b, b)
		case inOctal(b):
			dst = fmt.Appendf(dst, `\%03o`, b)
		default:
			dst = append(dst, b)
		}
	}
	return dst
}

func parseUUID(t *Type, _ Env, input string) (Value, error) {
	s := input
	if len(s) > 2 && s[0] == '{' && s[len(s)-1] == '}' {
		s = s[1 : len(s)-1]
	}
	var id [16]byte
	for i := 0; i < len(id); i += 2 {
		if i > 0 {
			s = strings.TrimPrefix(s, "-")
		}
		if n, _ := hex.Decode(id[i:], []byte(s[:min(len(s), 4)])); n != 2 {
			return Null, t.invalidText(input)
		}
		s = s[4:]
	}
	if s != "" {
		return Null, t.invalidText(input)
	}
	return NewBytes(id[:]), nil
}

func appendUUID(_ *Type, _ Env, dst []byte, v Value) []byte {
	id := []byte(v.Text())
	for _, group := range [...][]byte{id[:4], id[4:6], id[6:8], id[8:10]} {
		dst = append(hex.AppendEncode(dst, group), '-')
	}
	return hex.AppendEncode(dst, id[10:])
}

// parseBits reads a bit string, which is held as the characters 0 and 1.
func parseBits(_ *Type, _ Env, s string) (Value, error) {
	if s != "" && (s[0] == 'x' || s[0] == 'X') {
		var out []byte
		for _, r := range s[1:] {
			n, err := strconv.ParseUint(string(r), 16, 4)
			if err != nil {
				return Null, sqlerr.New(sqlerr.InvalidTextRepresentation, `"%c" is not a valid hexadecimal digit`, r)
			}
			out = fmt.Appendf(out, "%04b", n)
		}
		return NewBytes(out), nil
	}
	if s != "" && (s[0] == 'b' || s[0] == 'B') {
		s = s[1:]
	}
	if rest := strings.TrimLeft(s, "01"); rest != "" {
		r, _ := utf8.DecodeRuneInString(rest)
		return Null, sqlerr.New(sqlerr.InvalidTextRepresentation, `"%c" is not a valid binary digit`, r)
	}
	return NewText(s), nil
}

func parseBitsBinary(t *Type, _ Env, src []byte) (Value, error) {
	if len(src) < 4 || (int(binary.BigEndian.Uint32(src))+7)/8 != len(src)-4 {
		return Null, t.invalidBinary()
	}
	out := make([]byte, binary.BigEndian.Uint32(src))
	for i := range out {
		out[i] = '0' + src[4+i/8]>>(7-i%8)&1
	}
	return NewBytes(out), nil
}

func appendBitsBinary(_ *Type, _ Env, dst []byte, v Value) []byte {
	dst = binary.BigEndian.AppendUint32(dst, uint32(len(v.Text())))
	for i, bit := range []byte(v.Text()) {
		if i%8 == 0 {
			dst = append(dst, 0)
		}
		dst[len(dst)-1] |= (bit - '0') << (7 - i%8)
	}
	return dst
}

func parseEnum(t *Type, _ Env, s string) (Value, error) {
	for _, label := range t.Labels {
		if label.Name == s {
			return NewFloat(label.Order), nil
		}
	}
	return Null, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input value for enum %s: "%s"`, t, s)
}

func appendEnum(t *Type, _ Env, dst []byte, v Value) []byte {
	for _, label := range t.Labels {
		if label.Order == v.Float() {
			return append(dst, label.Name...)
		}
	}
	panic(fmt.Sprintf("enum %s has no label at %v", t, v.Float()))
}
