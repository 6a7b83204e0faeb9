package builtin

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"hash/crc32"
	"math/bits"
	"slices"
	"strings"

	"golang.org/x/text/encoding/charmap"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

const base64LineBytes = 76

var hashes = map[string]func() hash.Hash{
	"md5": md5.New, "sha1": sha1.New,
	"sha224": sha256.New224, "sha256": sha256.New, "sha384": sha512.New384, "sha512": sha512.New,
}

func init() {
	Define("length(bytea) int4", unary(octets.length), inPlace)
	Define("encode(bytea, text) text", binaryErr(encode), copying(10))
	Define("decode(text, text) bytea", binaryErr(decode), copying(10))
	Define("convert_to(text, name) bytea", binaryErr(func(s, encoding string) (string, error) { return convert(s, encoding, true) }))
	Define("convert_from(bytea, name) text", binaryErr(func(s, encoding string) (string, error) { return convert(s, encoding, false) }))
	Define("reverse(bytea) bytea", unary(func(s string) string {
		b := []byte(s)
		slices.Reverse(b)
		return string(b)
	}))
	Define("btrim(bytea, bytea) bytea", binary(func(s, cut string) string { return trimBytesRight(trimBytesLeft(s, cut), cut) }))
	Define("ltrim(bytea, bytea) bytea", binary(trimBytesLeft))
	Define("rtrim(bytea, bytea) bytea", binary(trimBytesRight))
	Define("bit_count(bytea) int8", unary(func(s string) (n int) {
		for _, b := range []byte(s) {
			n += bits.OnesCount8(b)
		}
		return n
	}))
	Define("get_byte(bytea, int4) int4", binaryErr(func(s string, i int) (int, error) {
		if err := checkIndex(i, len(s)); err != nil {
			return 0, err
		}
		return int(s[i]), nil
	}), inPlace)
	Define("get_bit(bytea, int8) int4", binaryErr(func(s string, i int) (int, error) {
		if err := checkIndex(i, 8*len(s)); err != nil {
			return 0, err
		}
		return int(s[i/8] >> (i % 8) & 1), nil
	}), inPlace)
	Define("set_byte(bytea, int4, int4) bytea", variadic(func(args []Value) (string, error) {
		b := []byte(args[0].Text())
		i := int(args[1].Int())
		if err := checkIndex(i, len(b)); err != nil {
			return "", err
		}
		b[i] = byte(args[2].Int())
		return string(b), nil
	}))

	defineEach("text bytea", "md5(T) text", unary(func(s string) string { return hex.EncodeToString([]byte(digest(md5.New(), s))) }), copying(1))
	for name := range strings.FieldsSeq("sha224 sha256 sha384 sha512") {
		Define(name+"(bytea) bytea", unary(func(s string) string { return digest(hashes[name](), s) }), copying(1))
	}
	for name, polynomial := range map[string]uint32{"crc32": crc32.IEEE, "crc32c": crc32.Castagnoli} {
		Define(name+"(bytea) int8", unary(func(s string) int { return int(crc32.Checksum([]byte(s), crc32.MakeTable(polynomial))) }))
	}
	Define("hashtextextended(text, int8) int8", binary(func(s string, seed int64) int64 { return int64(types.HashBytes(s, uint64(seed))) }))
	Define("hashtext(text) int4", unary(func(s string) int {
		return int(int32(types.HashBytes(s, 0)))
	}))
}

func digest(h hash.Hash, s string) string {
	h.Write([]byte(s))
	return string(h.Sum(nil))
}

func byteSet(list string) (has [256]bool) {
	for _, b := range []byte(list) {
		has[b] = true
	}
	return has
}

func trimBytesLeft(s, cut string) string {
	isCut := byteSet(cut)
	for s != "" && isCut[s[0]] {
		s = s[1:]
	}
	return s
}

func trimBytesRight(s, cut string) string {
	isCut := byteSet(cut)
	for s != "" && isCut[s[len(s)-1]] {
		s = s[:len(s)-1]
	}
	return s
}

func encode(s, format string) (Value, error) {
	var out []byte
	switch strings.ToLower(format) {
	case "hex":
		out = hex.AppendEncode(nil, []byte(s))
	case "escape":
		out = types.AppendEscapes(nil, s, func(b byte) bool { return b == 0 || b >= 0x80 })
	case "base64":
		const inputPerLine = base64LineBytes / 4 * 3
		for line := range slices.Chunk([]byte(s), inputPerLine) {
			out = base64.StdEncoding.AppendEncode(out, line)
			if len(line) == inputPerLine {
				out = append(out, '\n')
			}
		}
	default:
		return types.Null, invalidParameter(`unrecognized encoding: "%s"`, format)
	}
	return sized(string(out))
}

func decode(s, format string) (Value, error) {
	switch strings.ToLower(format) {
	case "hex":
		return types.DecodeHex(s)
	case "escape":
		return types.DecodeEscapes(s)
	case "base64":
		b, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(s), ""))
		if err != nil {
			return types.Null, invalidParameter("invalid base64 end sequence")
		}
		return types.NewBytes(b), nil
	}
	return types.Null, invalidParameter(`unrecognized encoding: "%s"`, format)
}

// convert turns text into another encoding, or back.
func convert(s, encoding string, outward bool) (converted string, err error) {
	var table *charmap.Charmap
	switch strings.ToUpper(strings.NewReplacer("-", "", "_", "").Replace(encoding)) {
	case "UTF8", "UNICODE", "SQLASCII":
		return s, types.CheckText(s)
	case "LATIN1", "ISO88591":
		table = charmap.ISO8859_1
	case "WIN1252":
		table = charmap.Windows1252
	default:
		return "", sqlerr.Unsupported("the encoding %s", encoding)
	}
	if !outward {
		converted, _ = table.NewDecoder().String(s) // every byte has a meaning
		return converted, types.CheckText(converted)
	}
	if converted, err = table.NewEncoder().String(s); err != nil {
		return "", sqlerr.New(sqlerr.UntranslatableCharacter, `a character has no equivalent in encoding "%s"`, encoding)
	}
	return converted, nil
}
