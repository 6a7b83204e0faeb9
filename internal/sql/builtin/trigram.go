package builtin

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/regex"
)

// A threshold is a setting of pg_trgm: how similar two texts must be to match.
type threshold struct {
	setting  string
	fallback float64
}

var (
	similarityThreshold = threshold{"pg_trgm.similarity_threshold", 0.3}
	wordThreshold       = threshold{"pg_trgm.word_similarity_threshold", 0.6}
	strictWordThreshold = threshold{"pg_trgm.strict_word_similarity_threshold", 0.5}
)

func (t threshold) get(env Env) (float64, error) {
	text, _ := env.Setting(t.setting)
	if text == "" {
		return t.fallback, nil
	}
	limit, err := strconv.ParseFloat(text, 64)
	if err != nil || !(limit >= 0 && limit <= 1) {
		return 0, invalidParameter(`invalid value for parameter "%s": "%s"`, t.setting, text)
	}
	return limit, nil
}

func init() {
	const in = extension("pg_trgm")
	for _, m := range []struct {
		name, matches, matchedBy, distance, distanceFrom string
		strategy                                         Strategy // of the operator whose left operand is the whole text
		threshold
		measure func(a, b string) float32
	}{
		{"similarity", "%", "", "<->", "", Similar, similarityThreshold, similarity},
		{"word_similarity", "<%", "%>", "<<->", "<->>", WordSimilar, wordThreshold, func(a, b string) float32 { return wordSimilarity(a, b, false) }},
		{"strict_word_similarity", "<<%", "%>>", "<<<->", "<->>>", StrictWordSimilar, strictWordThreshold, func(a, b string) float32 { return wordSimilarity(a, b, true) }},
	} {
		Define(m.name+"(text, text) float4", binary(func(a, b string) float64 { return float64(m.measure(a, b)) }), in)
		for first, names := range [][2]string{{m.matches, m.distance}, {m.matchedBy, m.distanceFrom}} {
			if names[0] == "" {
				continue
			}
			measure := func(args []Value) float32 { return m.measure(args[first].Text(), args[1-first].Text()) }
			properties := optionList{in, Stable, rarelyTrue}
			if first == 1 || m.matchedBy == "" {
				properties = append(properties, m.strategy, commutator(m.matches))
			}
			Define(names[0]+"(text, text) bool", withEnv(func(env Env, args []Value) (bool, error) {
				limit, err := m.get(env)
				return float64(measure(args)) >= limit, err
			}), properties)
			Define(names[1]+"(text, text) float4", variadic(func(args []Value) (float64, error) { return float64(1 - measure(args)), nil }), in)
		}
	}
	Define("show_trgm(text) text[]", unary(func(s string) Value { return types.NewList(texts(trigramSet(s))) }), in)
	showLimit := func(env Env, _ []Value) (float64, error) {
		limit, err := similarityThreshold.get(env)
		return float64(float32(limit)), err
	}
	Define("show_limit() float4", withEnv(showLimit), in, Stable)
	Define("set_limit(float4) float4", withEnv(func(env Env, args []Value) (float64, error) {
		if _, err := env.Session().SetSetting(similarityThreshold.setting, types.Float4.Text(env, args[0]), false); err != nil {
			return 0, err
		}
		return showLimit(env, nil)
	}), in, Volatile)
}

func wordsOf(s string) []string {
	return strings.FieldsFunc(strings.ToLower(s), func(r rune) bool { return !isLetterOrDigit(r) })
}

func isLetterOrDigit(r rune) bool { return r >= '0' && r <= '9' || unicode.In(r, regex.Alphabetic...) }

// appendTrigrams appends each run of three characters.
func appendTrigrams(dst []string, s string) []string {
	for runes := []rune(s); len(runes) >= 3; runes = runes[1:] {
		dst = append(dst, string(runes[:3]))
	}
	return dst
}

func padWord(word string) string { return "  " + word + " " }

func trigramSet(s string) (set []string) {
	for _, word := range wordsOf(s) {
		set = appendTrigrams(set, padWord(word))
	}
	slices.Sort(set)
	return slices.Compact(set)
}

// overlap is the share of the trigrams in either of two sets that are in both.
func overlap(shared, a, b int) float32 { return float32(shared) / float32(max(a+b-shared, 1)) }

func similarity(a, b string) float32 {
	x := trigramSet(a)
	y := trigramSet(b)
	shared := 0
	for _, trigram := range x {
		if _, found := slices.BinarySearch(y, trigram); found {
			shared++
		}
	}
	return overlap(shared, len(x), len(y))
}

// wordSimilarity is the best similarity of sought to a stretch of text's
// trigrams, which must be of whole words if strict is set. As in PostgreSQL, the
// start of the stretch never moves back.
func wordSimilarity(sought, text string, strict bool) (best float32) {
	var all []string
	edges := map[int]bool{0: true}
	for _, word := range wordsOf(text) {
		all = appendTrigrams(all, padWord(word))
		edges[len(all)] = true
	}
	wanted := trigramSet(sought)
	isWanted := func(i int) bool {
		_, found := slices.BinarySearch(wanted, all[i])
		return found
	}
	start := 0
	lastSeen := map[string]int{}
	for end := range all {
		lastSeen[all[end]] = end
		if strict && !edges[end+1] || !strict && !isWanted(end) {
			continue
		}
		// Growing the stretch backwards meets each trigram first where it was last seen.
		shared := 0
		distinct := 0
		top := float32(0)
		from := start
		for i := end; i >= start; i-- {
			if lastSeen[all[i]] == i {
				distinct++
				if isWanted(i) {
					shared++
				}
			}
			if score := overlap(shared, len(wanted), distinct); score >= top && (!strict || edges[i]) {
				top, from = score, i
			}
		}
		best = max(best, top)
		start = from
		if top == 0 {
			start = end + 1
		}
	}
	return best
}

// likeTrigrams returns trigrams that every match of a LIKE pattern has.
func likeTrigrams(pattern string) (trigrams []string) {
	word, escaped := "  ", false
	for _, r := range strings.ToLower(pattern) + " " {
		switch wildcard := !escaped && (r == '%' || r == '_'); {
		case !escaped && r == '\\':
			escaped = true
			continue
		case wildcard:
			trigrams = appendTrigrams(trigrams, word)
			word = ""
		case isLetterOrDigit(r):
			word += string(r)
		case strings.TrimSpace(word) != "":
			trigrams = appendTrigrams(trigrams, word+" ")
			word = "  "
		default:
			word = "  "
		}
		escaped = false
	}
	return trigrams
}
