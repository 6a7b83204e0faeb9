package builtin

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

// Functions that read a text as something else.
func init() {
	Define("unistr(text) text", pollingUnary(unescapeUnicode))
	Define("parse_ident(str text, strict bool=true) text[]", polling(parseIdentifier))
	Define("pg_size_bytes(text) int8", unaryErr(parseSize))
}

var unicodeEscape = regexp.MustCompile(`\\(\\|[[:xdigit:]]{4}|\+[[:xdigit:]]{6}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|)`)

func unescapeUnicode(task *cpu.Task, s string) (_ string, err error) {
	var high rune // a surrogate that waits for its other half
	s = unicodeEscape.ReplaceAllStringFunc(s, func(escape string) string {
		task.Poll()
		code, bad := strconv.ParseUint(strings.TrimLeft(escape, `\+uU`), 16, 31)
		r := rune(code)
		switch {
		case escape == `\\`:
			return `\`
		case bad != nil || r == 0 || r > unicode.MaxRune:
			err = sqlerr.New(sqlerr.SyntaxError, "invalid Unicode escape")
		case high != 0:
			high, r = 0, utf16.DecodeRune(high, r)
		case utf16.IsSurrogate(r):
			high = r
			return ""
		}
		return string(r)
	})
	if high != 0 {
		err = sqlerr.New(sqlerr.SyntaxError, "invalid Unicode surrogate pair")
	}
	return s, err
}

var identifierPart = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([A-Za-z_[:^ascii:]][\w$[:^ascii:]]*))\s*`)

func parseIdentifier(task *cpu.Task, input string, strict bool) (Value, error) {
	var parts []string
	for s, more := input, true; more; s, more = strings.CutPrefix(s, ".") {
		m := cpu.FindSubmatch(task, identifierPart, s)
		if m != nil {
			s = s[len(m[0]):]
		}
		if m == nil || strict && s != "" && s[0] != '.' {
			return types.Null, invalidParameter(`string is not a valid identifier: "%s"`, input)
		}
		parts = append(parts, strings.ReplaceAll(m[1], `""`, `"`)+strings.ToLower(m[2]))
	}
	return types.NewList(texts(parts)), nil
}

func parseSize(input string) (Value, error) {
	s := strings.TrimSpace(input)
	digits := strings.TrimRightFunc(s, unicode.IsLetter)
	power := slices.Index([]string{"", "b", "bytes", "kb", "mb", "gb", "tb", "pb"}, strings.ToLower(s[len(digits):]))
	size, err := numeric.Parse(digits)
	if err != nil || power < 0 {
		return types.Null, invalidParameter(`invalid size: "%s"`, input)
	}
	if size, err = numeric.Mul(size, numeric.FromInt(1<<(10*max(power-2, 0)))); err != nil {
		return types.Null, err
	}
	return int8.fromNumeric(size)
}
