package builtin

import (
	"strings"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/regex"
)

func init() {
	matching := func(flags string) generalFunc {
		return polling(func(task *cpu.Task, s, pattern string) (bool, error) {
			return matchesPattern(task, s, pattern, flags)
		})
	}
	for _, operands := range matchOperands {
		defineMatch("~", operands, matching(""))
		defineMatch("~*", operands, matching("i"))
	}
	const subject = "(string text, pattern text, "
	Define(`similar_to_escape(text, escape text='\') text`, binaryErr(similarToPattern))
	Define("substring(text, text) text", polling(substringByPattern))
	Define("substring(text, text, text) text", withEnv(func(env Env, args []Value) (Value, error) {
		pattern, err := similarToPattern(args[1].Text(), args[2].Text())
		if err != nil {
			return types.Null, err
		}
		return substringByPattern(env.Task(), args[0].Text(), pattern)
	}))
	Define("regexp_like"+subject+"flags text='') bool", withEnv(func(env Env, args []Value) (bool, error) {
		return matchesPattern(env.Task(), args[0].Text(), args[1].Text(), args[2].Text())
	}))
	Define("regexp_count"+subject+"start int4=1, flags text='') int4", withEnv(func(env Env, args []Value) (int, error) {
		matches, err := findMatches(env.Task(), args, args[3].Text(), args[2].Int(), everyMatch)
		return len(matches), err
	}))
	Define("regexp_match"+subject+"flags text='') text[]", withEnv(firstMatchGroups))
	Define("regexp_matches"+subject+"flags text='') setof text[]", listing(matchGroups))
	Define("regexp_split_to_array"+subject+"flags text='') text[]", withEnv(splitToArray))
	Define("regexp_split_to_table"+subject+"flags text='') setof text", listing(splitByPattern))
	Define("regexp_replace"+subject+"replacement text, flags text='') text", withEnv(replaceByFlags))
	Define("regexp_replace"+subject+"replacement text, start int4) text", withEnv(func(env Env, args []Value) (Value, error) {
		return replaceByPattern(env, args, "", args[3].Int(), 1)
	}))
	Define("regexp_replace"+subject+"replacement text, start int4, n int4, flags text='') text", withEnv(func(env Env, args []Value) (Value, error) {
		return replaceByPattern(env, args, args[5].Text(), args[3].Int(), args[4].Int())
	}))
	Define("regexp_substr"+subject+"start int4=1, n int4=1, flags text='', subexpr int4=0) text", withEnv(func(env Env, args []Value) (Value, error) {
		m, err := nthMatch(env, args, args[4].Text())
		return m.group(args[0].Text(), int(args[5].Int())), err
	}))
	Define("regexp_instr"+subject+"start int4=1, n int4=1, endoption int4=0, flags text='', subexpr int4=0) int4", withEnv(func(env Env, args []Value) (int, error) {
		m, err := nthMatch(env, args, args[5].Text())
		if end := args[4].Int(); end != 0 && end != 1 {
			return 0, invalidParameter(`invalid value for parameter "endoption": %d`, end)
		} else if s := args[0].Text(); !m.group(s, int(args[6].Int())).IsNull() {
			return characters.length(s[:m[2*args[6].Int()+end]]) + 1, nil
		}
		return 0, err
	}))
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
	return types.NewText(s[m[2*n]:m[2*n+1]])
}

// groups returns the parenthesized parts, or the whole match if there are none.
func (m match) groups(s string) (groups []Value) {
	for n := min(len(m)/2-1, 1); n < len(m)/2; n++ {
		groups = append(groups, m.group(s, n))
	}
	return groups
}

func matchesPattern(task *cpu.Task, s, pattern, flags string) (bool, error) {
	re, err := regex.Compile(pattern, flags)
	if err != nil {
		return false, err
	}
	return re.Matches(task, s)
}

// findMatches finds the nth match of args[1] in args[0], or every one, from a
// character on.
func findMatches(task *cpu.Task, args []Value, flags string, start, n int64) (matches []match, err error) {
	if start < 1 {
		return nil, invalidParameter(`invalid value for parameter "start": %d`, start)
	} else if n < 0 {
		return nil, invalidParameter(`invalid value for parameter "n": %d`, n)
	}
	re, err := regex.Compile(args[1].Text(), strings.ReplaceAll(flags, "g", ""))
	if err != nil {
		return nil, err
	}
	s := args[0].Text()
	limit := int(n)
	if n == everyMatch {
		limit = types.MaxArrayElems + 1
	}
	for m, err := range re.All(task, s, types.CharOffset(s, int(start)-1)) {
		if err != nil {
			return nil, err
		}
		if matches = append(matches, m); len(matches) == limit {
			break
		}
	}
	return matches[min(max(int(n)-1, 0), len(matches)):], types.CheckArraySize(len(matches))
}

func nthMatch(env Env, args []Value, flags string) (match, error) {
	if args[3].Int() == everyMatch {
		return nil, invalidParameter(`invalid value for parameter "n": 0`)
	}
	matches, err := findMatches(env.Task(), args, flags, args[2].Int(), args[3].Int())
	return append(matches, nil)[0], err
}

func matchGroups(env Env, args []Value) (lists []Value, err error) {
	matches, err := findMatches(env.Task(), args, args[2].Text(), 1, wanted(args[2].Text()))
	for _, m := range matches {
		env.Task().Poll()
		lists = append(lists, types.NewList(m.groups(args[0].Text())))
	}
	return lists, err
}

func firstMatchGroups(env Env, args []Value) (Value, error) {
	if strings.Contains(args[2].Text(), "g") {
		return types.Null, invalidParameter(`regexp_match() does not support the "global" option`)
	}
	lists, err := matchGroups(env, args)
	return append(lists, types.Null)[0], err
}

func splitToArray(env Env, args []Value) (Value, error) {
	parts, err := splitByPattern(env, args)
	return types.NewList(parts), err
}

func replaceByFlags(env Env, args []Value) (Value, error) {
	return replaceByPattern(env, args, args[3].Text(), 1, wanted(args[3].Text()))
}

func substringByPattern(task *cpu.Task, s, pattern string) (Value, error) {
	matches, err := findMatches(task, texts([]string{s, pattern}), "", 1, 1)
	if len(matches) == 0 {
		return types.Null, err
	}
	return matches[0].groups(s)[0], nil
}

func splitByPattern(env Env, args []Value) (parts []Value, err error) {
	matches, err := findMatches(env.Task(), args, args[2].Text(), 1, everyMatch)
	s := args[0].Text()
	start := 0
	for _, m := range matches {
		if m[1] > start && m[0] < len(s) { // an empty match splits only between characters
			parts = append(parts, types.NewText(s[start:m[0]]))
			start = m[1]
		}
	}
	return append(parts, types.NewText(s[start:])), err
}

func replaceByPattern(env Env, args []Value, flags string, start, n int64) (Value, error) {
	matches, err := findMatches(env.Task(), args, flags, start, n)
	s := args[0].Text()
	replacement := args[2].Text()
	copied := 0
	var out []byte
	for _, m := range matches {
		out = append(out, s[copied:m[0]]...)
		copied = m[1]
		for i := 0; i < len(replacement); i++ {
			env.Task().Poll()
			text := replacement[i : i+1]
			if text == `\` && i+1 < len(replacement) {
				if n := strings.IndexByte("&123456789", replacement[i+1]); n >= 0 {
					text = m.group(s, n).Text()
					i = i + 1
				} else if replacement[i+1] == '\\' {
					i++
				}
			}
			out = append(out, text...)
			if err := types.CheckSize(int64(len(out))); err != nil {
				return types.Null, err
			}
		}
	}
	return types.NewText(string(out) + s[copied:]), err
}
