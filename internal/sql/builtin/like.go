package builtin

import (
	"strings"
	"unicode/utf8"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// matchOperands are those of the operators that match text with a pattern.
var matchOperands = []string{"(text, text)", "(bpchar, text)", "(name, text)"}

// defineMatch declares an operator and its negator, whose symbol starts with an exclamation mark.
func defineMatch(symbol, operands string, impl generalFunc, options ...Option) {
	Define(symbol+operands+" bool", impl, options...)
	Define("!"+symbol+operands+" bool", func(env Env, c *Call, args []Value) (Value, error) {
		matches, err := impl(env, c, args)
		return types.NewBool(!matches.Bool()), err
	}, negator(symbol), sameMemory(options))
}

func init() {
	// A pattern sees the trailing spaces of a character(n), and the order of an index does not.
	defineMatch("~~", "(bpchar, text)", polling(like), MatchesPattern, rarelyTrue, inPlace)
	defineMatch("~~", "(text, text)", polling(like), MatchesPattern, rarelyTrue, prefixSupport(LikePrefix), inPlace)
	defineMatch("~~", "(name, text)", polling(like), MatchesPattern, rarelyTrue, prefixSupport(LikePrefix), inPlace)
	defineMatch("~~", "(bytea, bytea)", polling(likeBytes), rarelyTrue, copying(6))
	for _, operands := range matchOperands {
		defineMatch("~~*", operands, polling(likeAnyCase), MatchesPattern, rarelyTrue, copying(2))
	}
	Define("like_escape(text, text) text", binaryErr(likeEscape))
}

// like needs to go back only to the latest %: whatever an earlier one could
// have skipped, that one can skip too.
func like(task *cpu.Task, s, pattern string) (bool, error) {
	var retryText, retryPattern string
	var anchor string // the plain characters that retryPattern starts with
	canRetry := false
	for s != "" {
		literal := pattern
		if strings.HasPrefix(pattern, `\`) {
			if literal = pattern[1:]; literal == "" {
				return false, sqlerr.New(sqlerr.InvalidEscapeSequence, "LIKE pattern must not end with escape character")
			}
		}
		switch {
		case pattern == "%":
			return true, nil
		case pattern != "" && pattern[0] == '%':
			pattern = pattern[1:]
			retryText = s
			retryPattern = pattern
			anchor = pattern
			if end := strings.IndexAny(pattern, `%_\`); end >= 0 {
				anchor = pattern[:end]
			}
			canRetry = true
		case pattern != "" && pattern[0] == '_':
			s = dropChar(s)
			pattern = pattern[1:]
		case literal != "" && literal[0] == s[0]:
			s, pattern = s[1:], literal[1:]
		case canRetry:
			retryText = dropChar(retryText)
			skipped := strings.Index(retryText, anchor)
			if skipped < 0 {
				return false, nil
			}
			task.PollBytes(len(retryPattern))
			retryText = retryText[skipped:]
			s, pattern = retryText, retryPattern
		default:
			return false, nil
		}
	}
	return strings.TrimLeft(pattern, "%") == "", nil
}

func likeAnyCase(task *cpu.Task, s, pattern string) (bool, error) {
	return like(task, strings.ToLower(s), strings.ToLower(pattern))
}

// likeBytes makes a character of each byte, for _ to match.
func likeBytes(task *cpu.Task, s, pattern string) (bool, error) {
	widen := func(s string) string {
		wide, _ := convert(s, "LATIN1", false) // a zero byte is no fault here
		return wide
	}
	return like(task, widen(s), widen(pattern))
}

func dropChar(s string) string {
	_, width := utf8.DecodeRuneInString(s)
	return s[width:]
}

// LikePrefix returns the text that every match of a LIKE pattern starts with,
// and whether that is the only match.
func LikePrefix(pattern string) (prefix string, exact bool) {
	var out []byte
	for i := 0; i < len(pattern); i++ {
		if pattern[i] == '%' || pattern[i] == '_' || pattern[i:] == `\` {
			return string(out), false
		}
		if pattern[i] == '\\' {
			i++
		}
		out = append(out, pattern[i])
	}
	return string(out), true
}

// likeEscape rewrites a pattern with its own escape character to use backslash.
func likeEscape(pattern, escape string) (string, error) {
	if err := checkEscape(escape); err != nil {
		return "", err
	}
	var out strings.Builder
	escaped := false
	for _, r := range pattern {
		switch {
		case !escaped && string(r) == escape:
			out.WriteByte('\\')
			escaped = true
			continue
		case !escaped && r == '\\':
			out.WriteByte('\\')
		}
		out.WriteRune(r)
		escaped = false
	}
	return out.String(), nil
}

func checkEscape(escape string) error {
	if utf8.RuneCountInString(escape) > 1 {
		return sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid escape string").
			WithHint("Escape string must be empty or one character.")
	}
	return nil
}
