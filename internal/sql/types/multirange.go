package types

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// Multiranges lists the multirange types, in the order of [Ranges]. The Subtype of each is its range.
var Multiranges = []*Type{
	declareMultirange(4451, 6150, Ranges[0]), declareMultirange(4532, 6151, Ranges[1]), declareMultirange(4533, 6152, Ranges[2]),
	declareMultirange(4534, 6153, Ranges[3]), declareMultirange(4535, 6155, Ranges[4]), declareMultirange(4536, 6157, Ranges[5]),
}

func declareMultirange(oid, arrayOID OID, of *Type) *Type {
	t := declare(oid, arrayOID, strings.Replace(of.Name, "range", "multirange", 1), "", CategoryRange, KindArray, -1, &multirangeCodec)
	t.Subtype = of
	return t
}

// IsRange reports whether the type is one of [Ranges].
func (t *Type) IsRange() bool { return t.Subtype != nil && t.Subtype.Subtype == nil }

// NewMultirange returns the union of some ranges. It is held as an array of
// ranges that are in order and do not touch.
func NewMultirange(ranges []Range) Value {
	ranges = slices.DeleteFunc(slices.Clone(ranges), Range.Empty)
	slices.SortFunc(ranges, func(a, b Range) int { return a.Lower.Compare(b.Lower) })
	var merged []Value
	for len(ranges) > 0 {
		r := ranges[0]
		for ranges = ranges[1:]; len(ranges) > 0 && ranges[0].Lower.Compare(r.Upper) <= 0; ranges = ranges[1:] {
			r.Upper = slices.MaxFunc([]Cut{r.Upper, ranges[0].Upper}, Cut.Compare)
		}
		merged = append(merged, NewRange(r))
	}
	return NewList(merged)
}

// Multirange returns the ranges of a multirange.
func (v Value) Multirange() []Range {
	ranges := make([]Range, len(v.Array().Elems))
	for i, r := range v.Array().Elems {
		ranges[i] = r.Range()
	}
	return ranges
}

var multirangeCodec codec

func init() {
	multirangeCodec = codec{parseMultirange, appendMultirange, parseMultirangeBinary, appendMultirangeBinary}
}

func parseMultirange(t *Type, env Env, input string) (Value, error) {
	malformed := sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed multirange literal: "%s"`, input)
	rest, opens := strings.CutPrefix(trimSpace(input), "{")
	rest, closes := strings.CutSuffix(rest, "}")
	if !opens || !closes {
		return Null, malformed
	}
	var ranges []Range
	for more := trimSpace(rest) != ""; more; {
		env.Task().Poll()
		rest = trimSpace(rest)
		end := rangeLength(rest)
		if end == 0 {
			return Null, malformed
		}
		r, err := t.Subtype.Parse(env, rest[:end])
		if err != nil {
			return Null, err
		}
		ranges = append(ranges, r.Range())
		if rest, more = strings.CutPrefix(trimSpace(rest[end:]), ","); !more && rest != "" {
			return Null, malformed
		}
	}
	return NewMultirange(ranges), nil
}

// rangeLength returns how much of a text the range at its start takes.
func rangeLength(s string) int {
	if n := len("empty"); strings.EqualFold(s[:min(n, len(s))], "empty") {
		return n
	}
	for i, quoted := 0, false; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (c == ')' || c == ']'):
			return i + 1
		}
	}
	return len(s)
}

func appendMultirange(t *Type, env Env, dst []byte, v Value) []byte {
	dst = append(dst, '{')
	for i, r := range v.Array().Elems {
		env.Task().Poll()
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendRange(t.Subtype, env, dst, r)
	}
	return append(dst, '}')
}

func parseMultirangeBinary(t *Type, env Env, src []byte) (Value, error) {
	r := binaryReader{rest: src}
	var ranges []Range
	for range r.word() {
		v, err := r.value(t.Subtype, env)
		if err != nil || v.IsNull() {
			return Null, cmp.Or(err, t.invalidBinary())
		}
		ranges = append(ranges, v.Range())
	}
	if !r.done() {
		return Null, t.invalidBinary()
	}
	return NewMultirange(ranges), nil
}

func appendMultirangeBinary(t *Type, env Env, dst []byte, v Value) []byte {
	dst = appendWords(dst, len(v.Array().Elems))
	for _, r := range v.Array().Elems {
		dst = t.Subtype.AppendCounted(env, dst, r, true)
	}
	return dst
}
