package builtin

import (
	"cmp"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/regex"
)

func init() {
	for _, operands := range matchOperands {
		defineMatch("~", operands, matching(""), withPattern)
		defineMatch("~*", operands, matching("i"), withPattern)
	}
	const subject = "(string text, pattern text, "
	Define(`similar_to_escape(text, escape text='\') text`, binaryErr(similarToPattern), copying(12))
	Define("substring(text, text) text", withEnv(func(env Env, args []Value) (Value, error) {
		return substringByPattern(env, args[0].Text(), args[1].Text())
	}), withPattern)
	Define("substring(text, text, text) text", withEnv(func(env Env, args []Value) (Value, error) {
		pattern, err := similarToPattern(args[1].Text(), args[2].Text())
		if err != nil {
			return types.Null, err
		}
		return substringByPattern(env, args[0].Text(), pattern)
	}), withPattern)
	Define("regexp_like"+subject+"flags text='') bool", withEnv(func(env Env, args []Value) (bool, error) {
		return matchesPattern(env, args[0].Text(), args[1].Text(), args[2].Text())
	}), withPattern)
	Define("regexp_count"+subject+"start int4=1, flags text='') int4", withEnv(func(env Env, args []Value) (int, error) {
		count := 0
		err := eachMatch(env, args, args[3].Text(), args[2].Int(), everyMatch, func(match) bool {
			count++
			return true
		})
		return count, err
	}), withPattern)
	Define("regexp_match"+subject+"flags text='') text[]", withEnv(firstMatchGroups), withPattern)
	Define("regexp_matches"+subject+"flags text='') setof text[]", producing(matchGroups), withPattern)
	Define("regexp_split_to_array"+subject+"flags text='') text[]", withEnv(splitToArray), withPattern)
	Define("regexp_split_to_table"+subject+"flags text='') setof text", producing(splitByPattern), withPattern)
	Define("regexp_replace"+subject+"replacement text, flags text='') text", withEnv(replaceByFlags), withPattern)
	Define("regexp_replace"+subject+"replacement text, start int4) text", withEnv(func(env Env, args []Value) (Value, error) {
		return replaceByPattern(env, args, "", args[3].Int(), 1)
	}), withPattern)
	Define("regexp_replace"+subject+"replacement text, start int4, n int4, flags text='') text", withEnv(func(env Env, args []Value) (Value, error) {
		return replaceByPattern(env, args, args[5].Text(), args[3].Int(), args[4].Int())
	}), withPattern)
	Define("regexp_substr"+subject+"start int4=1, n int4=1, flags text='', subexpr int4=0) text", withEnv(func(env Env, args []Value) (Value, error) {
		m, err := nthMatch(env, args, args[4].Text())
		return m.group(args[0].Text(), int(args[5].Int())), err
	}), withPattern)
	Define("regexp_instr"+subject+"start int4=1, n int4=1, endoption int4=0, flags text='', subexpr int4=0) int4", withEnv(func(env Env, args []Value) (int, error) {
		m, err := nthMatch(env, args, args[5].Text())
		if end := args[4].Int(); end != 0 && end != 1 {
			return 0, invalidParameter(`invalid value for parameter "endoption": %d`, end)
		} else if s := args[0].Text(); !m.group(s, int(args[6].Int())).IsNull() {
			return characters.length(s[:m[2*args[6].Int()+end]]) + 1, nil
		}
		return 0, err
	}), withPattern)
}

// everyMatch asks for all matches, where a number would ask for one.
const everyMatch = 0

func wanted(flags string) int64 {
	if strings.Contains(flags, "g") {
		return everyMatch
	}
	return 1
}

// match holds the byte offsets at which each group starts and ends.
type match []int

func (m match) group(s string, n int) Value {
	if n < 0 || 2*n >= len(m) || m[2*n] < 0 {
		return types.Null
	}
	return types.NewText(s[m[2*n]:m[2*n+1]]).DetachedFrom(types.NewText(s))
}

// groups returns the parenthesized parts, or the whole match if there are none.
func (m match) groups(s string) (groups []Value) {
	for n := min(max(len(m)/2-1, 0), 1); n < len(m)/2; n++ {
		groups = append(groups, m.group(s, n))
	}
	return groups
}

// compilePattern compiles a pattern, and reserves what it takes to search a text with it.
func compilePattern(env Env, text, pattern, flags string) (*regex.Regex, error) {
	re, err := regex.Compile(pattern, flags)
	if err != nil {
		return nil, err
	}
	return re, env.Reserve(re.Memory(len(text)))
}

// matching returns the function of an operator that tells whether a pattern matches.
func matching(flags string) generalFunc {
	return withEnv(func(env Env, args []Value) (bool, error) {
		return matchesPattern(env, args[0].Text(), args[1].Text(), flags)
	})
}

func matchesPattern(env Env, s, pattern, flags string) (bool, error) {
	re, err := compilePattern(env, s, pattern, flags)
	if err != nil {
		return false, err
	}
	return re.Matches(env.Task(), s)
}

// eachMatch visits the nth match of args[1] in args[0], or every one, from a character on.
func eachMatch(env Env, args []Value, flags string, start, n int64, visit func(match) (more bool)) error {
	if start < 1 {
		return invalidParameter(`invalid value for parameter "start": %d`, start)
	} else if n < 0 {
		return invalidParameter(`invalid value for parameter "n": %d`, n)
	}
	s := args[0].Text()
	re, err := compilePattern(env, s, args[1].Text(), strings.ReplaceAll(flags, "g", ""))
	if err != nil {
		return err
	}
	var count int64
	for m, err := range re.All(env.Task(), s, types.CharOffset(s, int(start)-1)) {
		if err != nil {
			return err
		}
		count++
		if count >= n && !visit(m) || count == n {
			break
		}
	}
	return nil
}

// findMatch returns the nth match from a character on, or nil.
func findMatch(env Env, args []Value, flags string, start, n int64) (found match, err error) {
	err = eachMatch(env, args, flags, start, n, func(m match) bool {
		found = m
		return false
	})
	return found, err
}

func nthMatch(env Env, args []Value, flags string) (match, error) {
	if args[3].Int() == everyMatch {
		return nil, invalidParameter(`invalid value for parameter "n": 0`)
	}
	return findMatch(env, args, flags, args[2].Int(), args[3].Int())
}

func matchGroups(env Env, args []Value) producer {
	return func(yield func(Value) bool) error {
		return eachMatch(env, args, args[2].Text(), 1, wanted(args[2].Text()), func(m match) bool {
			return yield(types.NewList(m.groups(args[0].Text())))
		})
	}
}

func firstMatchGroups(env Env, args []Value) (Value, error) {
	if strings.Contains(args[2].Text(), "g") {
		return types.Null, invalidParameter(`regexp_match() does not support the "global" option`)
	}
	m, err := findMatch(env, args, args[2].Text(), 1, 1)
	return optional(types.NewList(m.groups(args[0].Text())), m != nil), err
}

func splitToArray(env Env, args []Value) (Value, error) { return splitByPattern(env, args).list(env) }

func replaceByFlags(env Env, args []Value) (Value, error) {
	return replaceByPattern(env, args, args[3].Text(), 1, wanted(args[3].Text()))
}

func substringByPattern(env Env, s, pattern string) (Value, error) {
	m, err := findMatch(env, texts([]string{s, pattern}), "", 1, 1)
	if m == nil {
		return types.Null, err
	}
	return m.groups(s)[0], nil
}

func splitByPattern(env Env, args []Value) producer {
	s := args[0].Text()
	return func(yield func(Value) bool) error {
		start := 0
		more := true
		err := eachMatch(env, args, args[2].Text(), 1, everyMatch, func(m match) bool {
			if m[1] > start && m[0] < len(s) { // an empty match splits only between characters
				more = yield(types.NewText(s[start:m[0]]).DetachedFrom(args[0]))
				start = m[1]
			}
			return more
		})
		if more && err == nil {
			yield(types.NewText(s[start:]).DetachedFrom(args[0]))
		}
		return err
	}
}

func replaceByPattern(env Env, args []Value, flags string, start, n int64) (Value, error) {
	s := args[0].Text()
	out := joiner{env: env}
	copied := 0
	var refusal error
	err := eachMatch(env, args, flags, start, n, func(m match) bool {
		refusal = cmp.Or(out.write(s[copied:m[0]]), m.expand(&out, s, args[2].Text()))
		copied = m[1]
		return refusal == nil
	})
	if err := cmp.Or(refusal, err, out.write(s[copied:])); err != nil {
		return types.Null, err
	}
	return types.NewText(out.text.String()), nil
}

// expand writes a replacement, with the groups of the match in the places of their numbers.
func (m match) expand(out *joiner, s, replacement string) error {
	for i := 0; i < len(replacement); i++ {
		out.env.Task().Poll()
		text := replacement[i : i+1]
		if text == `\` && i+1 < len(replacement) {
			if n := strings.IndexByte("&123456789", replacement[i+1]); n >= 0 {
				text = m.group(s, n).Text()
				i++
			} else if replacement[i+1] == '\\' {
				i++
			}
		}
		if err := out.write(text); err != nil {
			return err
		}
	}
	return nil
}
