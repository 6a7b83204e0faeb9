package builtin

import (
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/types"
)

// What takes a citext needs no place in the extension's schema: it cannot be
// reached without the type.
func init() {
	defineCast("citext", "text varchar", Implicit, unary(types.NewText))
	defineCast("citext", "bpchar", Assignment, unary(types.NewPadded))
	defineCast("text varchar", "citext", Assignment, unary(types.NewFolded))
	defineCast("bpchar", "citext", Assignment, unary(func(s string) Value { return types.NewFolded(unpad(s)) }))
	defineCast("bool", "citext", Assignment, unary(func(b bool) Value { return types.NewFolded(strconv.FormatBool(b)) }))

	for _, operands := range []string{"(citext, citext)", "(citext, text)"} {
		defineMatch("~~", operands, polling(likeAnyCase), MatchesPattern, rarelyTrue)
		defineMatch("~~*", operands, polling(likeAnyCase), MatchesPattern, rarelyTrue)
		defineMatch("~", operands, matching("i"), withPattern)
		defineMatch("~*", operands, matching("i"), withPattern)
	}

	Define("strpos(citext, citext) int4", binary(func(s, part string) int {
		return characters.position(strings.ToLower(s), strings.ToLower(part))
	}))
	Define("replace(citext, citext, citext) text", withEnv(func(env Env, args []Value) (Value, error) {
		literal := strings.ReplaceAll(args[2].Text(), `\`, `\\`)
		return replaceByPattern(env, []Value{args[0], args[1], types.NewText(literal)}, "iq", 1, everyMatch)
	}), withPattern)
	Define("split_part(citext, citext, int4) text", withEnv(func(env Env, args []Value) (Value, error) {
		parts, err := splitByPattern(env, []Value{args[0], args[1], types.NewText("iq")}).list(env)
		return parts.Array().At([]int{int(args[2].Int())}), err
	}), withPattern)
	Define("translate(citext, citext, text) text", withEnv(func(env Env, args []Value) (_ Value, err error) {
		s := args[0]
		for _, change := range []func(string) string{strings.ToLower, strings.ToUpper} {
			if s, err = translate(env, []Value{s, types.NewText(change(args[1].Text())), args[2]}); err != nil {
				break
			}
		}
		return s, err
	}))
	// anyCase puts the flag i before the flags, which are the last argument.
	anyCase := func(args []Value) []Value {
		last := len(args) - 1
		return append(slices.Clone(args[:last]), types.NewText("i"+args[last].Text()))
	}
	for name, impl := range map[string]func(Env, []Value) (Value, error){
		"regexp_match(citext, citext, flags text='') text[]":          firstMatchGroups,
		"regexp_split_to_array(citext, citext, flags text='') text[]": splitToArray,
		"regexp_replace(citext, citext, text, flags text='') text":    replaceByFlags,
	} {
		Define(name, withEnv(func(env Env, args []Value) (Value, error) { return impl(env, anyCase(args)) }), withPattern)
	}
	for name, impl := range map[string]func(Env, []Value) producer{
		"regexp_matches(citext, citext, flags text='') setof text[]":      matchGroups,
		"regexp_split_to_table(citext, citext, flags text='') setof text": splitByPattern,
	} {
		Define(name, producing(func(env Env, args []Value) producer { return impl(env, anyCase(args)) }), withPattern)
	}
}
