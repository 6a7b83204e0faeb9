package builtin

import (
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

const maxLevenshteinLength = 255

func init() {
	fuzzy := extension("fuzzystrmatch")
	Define("levenshtein(text, text, insertion int4=1, deletion int4=1, substitution int4=1) int4", variadic(levenshtein), fuzzy)
	// Above its limit it may return any larger number, so the distance will do.
	Define("levenshtein_less_equal(text, text, int4) int4", variadic(func(args []Value) (int64, error) {
		one := types.NewInt(1)
		return levenshtein([]Value{args[0], args[1], one, one, one})
	}), fuzzy)
	Define("soundex(text) text", unary(soundex), fuzzy)
	Define("difference(text, text) int4", binary(func(a, b string) (same int) {
		a = soundex(a) + "    "
		b = soundex(b) + "    "
		for i := range 4 {
			if a[i] == b[i] {
				same++
			}
		}
		return same
	}), fuzzy)
}

func levenshtein(args []Value) (int64, error) {
	if max(characters.length(args[0].Text()), characters.length(args[1].Text())) > maxLevenshteinLength {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "levenshtein argument exceeds maximum length of %d characters", maxLevenshteinLength)
	}
	from := args[0].Text()
	to := []rune(args[1].Text())
	insertion := args[2].Int()
	deletion := args[3].Int()
	substitution := args[4].Int()
	// costs holds the distance to each prefix of the target from the part of the source seen so far.
	costs := make([]int64, len(to)+1)
	for j := range costs {
		costs[j] = int64(j) * insertion
	}
	for _, c := range from {
		diagonal := costs[0]
		costs[0] += deletion
		for j, d := range to {
			if c != d {
				diagonal += substitution
			}
			diagonal, costs[j+1] = costs[j+1], min(diagonal, costs[j+1]+deletion, costs[j]+insertion)
		}
	}
	return int64(int32(costs[len(to)])), nil
}

func soundex(s string) string {
	const digits = "01230120022455012623010202" // of the letters A to Z
	var code []byte
	var previous byte
	for _, c := range []byte(s) {
		var digit byte
		if letter := c &^ 0x20; letter >= 'A' && letter <= 'Z' {
			digit = digits[letter-'A']
			if code == nil {
				code = append(code, letter)
			} else if digit != '0' && digit != previous {
				code = append(code, digit)
			}
		}
		previous = digit
	}
	if code == nil {
		return ""
	}
	return (string(code) + strings.Repeat("0", 3))[:4]
}
