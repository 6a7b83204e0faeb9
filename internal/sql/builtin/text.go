package builtin

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func init() {
	defineStringCasts()
	defineSlicing("text", characters)
	defineSlicing("bytea", octets)
	defineSlicing("bit", octets)

	Define("||(text, text) text", types.Concat, copying(1))
	Define("||(bytea, bytea) bytea", types.Concat, copying(1))
	Define("||(varbit, varbit) varbit", types.Concat, copying(1))
	Define("||(text, anynonarray) text", concatenateAsText, Stable)
	Define("||(anynonarray, text) text", concatenateAsText, Stable)
	Define("concat(variadic any) text", func(env Env, c *Call, args []Value) (Value, error) {
		return joinAsText(env, c.Args, args, "")
	}, Stable, CalledOnNull, inPlace)
	Define("concat_ws(text, variadic any) text", func(env Env, c *Call, args []Value) (Value, error) {
		joined, err := joinAsText(env, c.Args[1:], args[1:], args[0].Text())
		return optional(joined, !args[0].IsNull()), err
	}, Stable, CalledOnNull, inPlace)

	Define("length|char_length|character_length(text) int4", unary(utf8.RuneCountInString), inPlace)
	Define("length|char_length|character_length(bpchar) int4", unary(func(s string) int { return utf8.RuneCountInString(unpad(s)) }), inPlace)
	defineEach("text bpchar bytea", "octet_length(T) int4", unary(octets.length), inPlace)
	defineEach("text bytea", "bit_length(T) int4", unary(func(s string) int { return 8 * len(s) }), inPlace)
	Define("lower|casefold(text) text", unary(strings.ToLower), copying(2))
	Define("upper(text) text", unary(strings.ToUpper), copying(2))
	Define("initcap(text) text", unary(initcap))
	Define("reverse(text) text", unary(func(s string) string {
		runes := []rune(s)
		slices.Reverse(runes)
		return string(runes)
	}), copying(6))
	Define("strpos(text, text) int4", binary(characters.position), inPlace)
	Define("starts_with|^@(text, text) bool", binary(strings.HasPrefix), leakproof, inPlace)
	Define("left(text, int4) text", binary(left), inPlace)
	Define("right(text, int4) text", binary(func(s string, n int) string {
		if n == 0 {
			return ""
		}
		return s[len(left(s, -n)):]
	}), inPlace)
	Define("btrim(text, characters text=' ') text", binary(trimming(strings.Trim, strings.TrimFunc)), inPlace)
	Define("ltrim(text, characters text=' ') text", binary(trimming(strings.TrimLeft, strings.TrimLeftFunc)), inPlace)
	Define("rtrim(text, characters text=' ') text", binary(trimming(strings.TrimRight, strings.TrimRightFunc)), inPlace)
	Define("lpad(text, int4, fill text=' ') text", padding(func(s, fill string) string { return fill + s }), expands(paddingMemory))
	Define("rpad(text, int4, fill text=' ') text", padding(func(s, fill string) string { return s + fill }), expands(paddingMemory))
	Define("repeat(text, int4) text", binaryErr(repeat), expands(repeatMemory))
	Define("replace(text, text, text) text", variadic(replace), expands(replaceMemory))
	Define("translate(text, text, text) text", withEnv(translate), copying(6))
	Define("split_part(text, text, int4) text", variadic(splitPart), inPlace)
	Define("ascii(text) int4", unary(func(s string) int {
		r, width := utf8.DecodeRuneInString(s)
		return int(r) * min(width, 1)
	}), inPlace)
	Define("chr(int4) text", unaryErr(chr))
	Define("quote_ident(text) text", unary(types.QuoteIdentifier))
	Define("quote_literal(text) text", unary(types.QuoteLiteral))
	Define("quote_literal(anyelement) text", quoteNullable, Stable)
	Define("quote_nullable(any) text", quoteNullable, Stable, CalledOnNull)
	Define("normalize(text, form text='NFC') text", binaryErr(normalize), byWords)
	Define("is_normalized(text, form text='NFC') bool", binaryErr(func(s, form string) (bool, error) {
		normal, err := normalize(s, form)
		return normal == s, err
	}), byWords)
}

func defineStringCasts() {
	toName := func(s string) (Value, error) { return types.Name.Parse(types.DefaultEnv, s) }
	defineCast("varchar name char pg_node_tree", "text", Implicit, nil)
	defineCast("text", "varchar", Implicit, nil)
	defineCast("name char", "varchar", Assignment, nil)
	defineCast("bpchar", "text varchar", Implicit, unary(unpad))
	defineCast("text varchar", "bpchar", Implicit, unary(types.NewPadded))
	defineCast("name char", "bpchar", Assignment, unary(types.NewPadded))
	defineCast("text varchar", "name", Implicit, unaryErr(toName))
	defineCast("bpchar", "name", Implicit, unaryErr(func(s string) (Value, error) { return toName(unpad(s)) }))
	defineCast("text varchar bpchar", "char", Assignment, unaryErr(func(s string) (Value, error) {
		return types.Char.Parse(types.DefaultEnv, s)
	}))
	defineCast("char", "int4", Explicit, unary(func(s string) int64 { return int64((s + "\x00")[0]) << 56 >> 56 }))
	defineCast("int4", "char", Explicit, unaryErr(func(n int64) (string, error) {
		if n < -128 || n > 127 {
			return "", sqlerr.New(sqlerr.NumericValueOutOfRange, `"char" out of range`)
		}
		return strings.TrimPrefix(string([]byte{byte(n)}), "\x00"), nil
	}))
	defineCast("bool", "text varchar", Assignment, unary(strconv.FormatBool))
	defineCast("bool", "bpchar", Assignment, unary(func(b bool) Value { return types.NewPadded(strconv.FormatBool(b)) }))
}

// measure is the unit in which a kind of string is counted.
type measure struct {
	length func(s string) int
	offset func(s string, n int) int // in bytes, of the first n units
}

var (
	characters = measure{utf8.RuneCountInString, types.CharOffset}
	octets     = measure{func(s string) int { return len(s) }, func(s string, n int) int { return min(max(n, 0), len(s)) }}
)

func defineSlicing(typeName string, m measure) {
	defineEach(typeName, "position(T, T) int4", binary(m.position), inPlace)
	defineEach(typeName, "substr|substring(T, int4) T", binary(m.from), inPlace)
	defineEach(typeName, "substr|substring(T, int4, int4) T", variadic(func(args []Value) (string, error) {
		return m.substring(args[0].Text(), int(args[1].Int()), int(args[2].Int()))
	}), inPlace)
	overlay := variadic(func(args []Value) (Value, error) {
		s := args[0].Text()
		insert := args[1].Text()
		start := int(args[2].Int())
		count := m.length(insert)
		if len(args) > 3 {
			count = int(args[3].Int())
		}
		head, err := m.substring(s, 1, start-1)
		if err != nil {
			return types.Null, err
		}
		return sized(head + insert + m.from(s, start+count))
	})
	defineEach(typeName, "overlay(T, T, int4) T", overlay)
	defineEach(typeName, "overlay(T, T, int4, int4) T", overlay)
}

func (m measure) position(s, part string) int {
	i := strings.Index(s, part)
	if i < 0 {
		return 0
	}
	return m.length(s[:i]) + 1
}

func (m measure) from(s string, start int) string { return s[m.offset(s, start-1):] }

func (m measure) substring(s string, start, count int) (string, error) {
	if count < 0 {
		return "", sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
	}
	return m.from(s[:m.offset(s, start-1+count)], start), nil
}

func unpad(s string) string { return strings.TrimRight(s, " ") }

// sized returns s as a value, unless it is too large to be one.
func sized(s string) (Value, error) { return types.NewText(s), types.CheckSize(int64(len(s))) }

// asText casts a value of any type to text.
func asText(env Env, t *types.Type, v Value) (Value, error) {
	cast, _ := FindCast(t, types.Text, Explicit)
	return cast.Apply(env, v)
}

func concatenateAsText(env Env, c *Call, args []Value) (Value, error) {
	head, err := asText(env, c.Args[0], args[0])
	if err != nil {
		return types.Null, err
	}
	tail, err := asText(env, c.Args[1], args[1])
	if err != nil {
		return types.Null, err
	}
	return types.Concat(head, tail)
}

// joinAsText joins the text forms of the values that are not NULL. The last of
// ts is the type of all the values beyond it.
func joinAsText(env Env, ts []*types.Type, values []Value, separator string) (Value, error) {
	j := joiner{env: env}
	for i, v := range values {
		if v.IsNull() {
			continue
		}
		text := ts[min(i, len(ts)-1)].Text(env, v)
		if err := j.Add([]Value{types.NewText(text), types.NewText(separator)}); err != nil {
			return types.Null, err
		}
	}
	return types.NewText(j.text.String()), nil
}

func initcap(s string) string {
	inWord := false
	return strings.Map(func(r rune) rune {
		first := !inWord
		inWord = unicode.IsLetter(r) || unicode.IsDigit(r)
		if first {
			return unicode.ToUpper(r)
		}
		return unicode.ToLower(r)
	}, s)
}

func left(s string, n int) string {
	if n < 0 {
		n += utf8.RuneCountInString(s)
	}
	return s[:types.CharOffset(s, n)]
}

func repeatMemory(args []Value) int { return refusedBySize(int64(len(args[0].Text())) * args[1].Int()) }

func repeat(s string, n int) (string, error) {
	if err := types.CheckSize(int64(len(s)) * int64(n)); err != nil {
		return "", err
	}
	return strings.Repeat(s, max(n, 0)), nil
}

// paddingMemory counts the repeated fill, and then the result.
func paddingMemory(args []Value) int {
	fill := args[2].Text()
	times := args[1].Int()/int64(max(utf8.RuneCountInString(fill), 1)) + 1
	return args[0].Extent() + 2*refusedBySize(int64(len(fill))*times)
}

func padding(attach func(s, fill string) string) generalFunc {
	return variadic(func(args []Value) (string, error) {
		s := args[0].Text()
		width := max(int(args[1].Int()), 0)
		fill := args[2].Text()
		missing := width - utf8.RuneCountInString(s)
		if missing <= 0 || fill == "" {
			return left(s, width), nil
		}
		length := utf8.RuneCountInString(fill)
		fills, err := repeat(fill, missing/length+1)
		if err != nil {
			return "", err
		}
		return attach(s, fills[:len(fills)-len(fill)+len(left(fill, missing%length))]), nil
	})
}

func replacedLength(args []Value) int64 {
	s := args[0].Text()
	old := args[1].Text()
	if old == "" {
		return 0
	}
	return int64(len(s)) + int64(strings.Count(s, old))*int64(len(args[2].Text())-len(old))
}

func replaceMemory(args []Value) int { return refusedBySize(replacedLength(args)) }

func replace(args []Value) (string, error) {
	s := args[0].Text()
	old := args[1].Text()
	replacement := args[2].Text()
	if old == "" {
		return s, nil
	}
	if err := types.CheckSize(replacedLength(args)); err != nil {
		return "", err
	}
	return strings.ReplaceAll(s, old, replacement), nil
}

// fewCharacters is the most that are searched one by one for each character of a text.
const fewCharacters = 32

// placesIn returns a function that finds where a character first comes in a list of them, or else -1.
func placesIn(list string) func(rune) int {
	if len(list) <= fewCharacters {
		runes := []rune(list)
		return func(r rune) int { return slices.Index(runes, r) }
	}
	places := map[rune]int{}
	count := 0
	for _, r := range list {
		if _, seen := places[r]; !seen {
			places[r] = count
		}
		count++
	}
	return func(r rune) int {
		if place, found := places[r]; found {
			return place
		}
		return -1
	}
}

// trimming picks between two forms of a function of package strings. The first can take quadratic time.
func trimming(byList func(s, list string) string, byTest func(string, func(rune) bool) string) func(s, list string) string {
	return func(s, list string) string {
		if len(list) <= fewCharacters {
			return byList(s, list)
		}
		placeOf := placesIn(list)
		return byTest(s, func(r rune) bool { return placeOf(r) >= 0 })
	}
}

func translate(env Env, args []Value) (Value, error) {
	task := env.Task()
	placeOf := placesIn(args[1].Text())
	to := []rune(args[2].Text())
	return sized(strings.Map(func(r rune) rune {
		task.Poll()
		switch i := placeOf(r); {
		case i < 0:
			return r
		case i < len(to):
			return to[i]
		}
		return -1
	}, args[0].Text()))
}

func splitPart(args []Value) (string, error) {
	s := args[0].Text()
	separator := args[1].Text()
	n := int(args[2].Int())
	switch {
	case n == 0:
		return "", invalidParameter("field position must not be zero")
	case separator == "" && max(n, -n) == 1:
		return s, nil
	case separator == "":
		return "", nil
	case n < 0:
		n += strings.Count(s, separator) + 2
	}
	for part := range strings.SplitSeq(s, separator) {
		n--
		if n == 0 {
			return part, nil
		}
	}
	return "", nil
}

func chr(n int64) (string, error) {
	switch {
	case n < 0:
		return "", invalidParameter("character number must be positive")
	case n == 0:
		return "", sqlerr.New(sqlerr.ProgramLimitExceeded, "null character not permitted")
	case !utf8.ValidRune(rune(n)):
		return "", sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", n)
	}
	return string(rune(n)), nil
}

func quoteNullable(env Env, c *Call, args []Value) (Value, error) {
	if args[0].IsNull() {
		return types.NewText("NULL"), nil
	}
	text, err := asText(env, c.Args[0], args[0])
	return types.NewText(types.QuoteLiteral(text.Text())), err
}

func normalize(s, formName string) (string, error) {
	form, ok := map[string]norm.Form{"NFC": norm.NFC, "NFD": norm.NFD, "NFKC": norm.NFKC, "NFKD": norm.NFKD}[strings.ToUpper(formName)]
	if !ok {
		return "", invalidParameter("invalid normalization form: %s", formName)
	}
	return form.String(s), nil
}
