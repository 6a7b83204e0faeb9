package builtin

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/quoratedb/quorate/internal/sql/cpu"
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
		measure func(task *cpu.Task, a, b string) float32
	}{
		{"similarity", "%", "", "<->", "", Similar, similarityThreshold, similarity},
		{"word_similarity", "<%", "%>", "<<->", "<->>", WordSimilar, wordThreshold, func(task *cpu.Task, a, b string) float32 { return wordSimilarity(task, a, b, false) }},
		{"strict_word_similarity", "<<%", "%>>", "<<<->", "<->>>", StrictWordSimilar, strictWordThreshold, func(task *cpu.Task, a, b string) float32 { return wordSimilarity(task, a, b, true) }},
	} {
		Define(m.name+"(text, text) float4", polling(func(task *cpu.Task, a, b string) (float64, error) {
			return float64(m.measure(task, a, b)), nil
		}), in, byWords)
		for first, names := range [][2]string{{m.matches, m.distance}, {m.matchedBy, m.distanceFrom}} {
			if names[0] == "" {
				continue
			}
			measure := func(env Env, args []Value) float32 {
				return m.measure(env.Task(), args[first].Text(), args[1-first].Text())
			}
			properties := optionList{in, Stable, rarelyTrue}
			if first == 1 || m.matchedBy == "" {
				properties = append(properties, m.strategy, commutator(m.matches))
			}
			Define(names[0]+"(text, text) bool", withEnv(func(env Env, args []Value) (bool, error) {
				limit, err := m.get(env)
				return float64(measure(env, args)) >= limit, err
			}), properties, byWords)
			Define(names[1]+"(text, text) float4", withEnv(func(env Env, args []Value) (float64, error) { return float64(1 - measure(env, args)), nil }), in, byWords)
		}
	}
	Define("show_trgm(text) text[]", withEnv(func(env Env, args []Value) (Value, error) {
		return types.NewList(texts(trigramSet(env.Task(), args[0].Text()))), nil
	}), in, byWords)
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

// A trigram is three characters of a word, which has two spaces put before it and one after.
type trigram [3]rune

// eachTrigram visits the trigrams of a text in order, and tells which is the last of its word.
func eachTrigram(task *cpu.Task, s string, visit func(t trigram, endsWord bool)) {
	blank := trigram{' ', ' ', ' '}
	t := blank
	for _, r := range s {
		task.Poll()
		r = unicode.ToLower(r)
		if isLetterOrDigit(r) {
			t = trigram{t[1], t[2], r}
			visit(t, false)
		} else if t != blank {
			visit(trigram{t[1], t[2], ' '}, true)
			t = blank
		}
	}
	if t != blank {
		visit(trigram{t[1], t[2], ' '}, true)
	}
}

func isLetterOrDigit(r rune) bool {
	return r >= '0' && r <= '9' || unicode.In(r, regex.Alphabetic...)
}

// appendTrigrams appends each run of three characters.
func appendTrigrams(dst []string, runes []rune) []string {
	for ; len(runes) >= 3; runes = runes[1:] {
		dst = append(dst, string(runes[:3]))
	}
	return dst
}

func trigramsIn(task *cpu.Task, s string) map[trigram]bool {
	set := map[trigram]bool{}
	eachTrigram(task, s, func(t trigram, _ bool) { set[t] = true })
	return set
}

// trigramSet returns the distinct trigrams of a text, sorted.
func trigramSet(task *cpu.Task, s string) (sorted []string) {
	for t := range trigramsIn(task, s) {
		task.Poll()
		sorted = append(sorted, string(t[:]))
	}
	cpu.Sort(task, sorted, strings.Compare)
	return sorted
}

// overlap is the share of the trigrams in either of two sets that are in both.
func overlap(shared, a, b int) float32 { return float32(shared) / float32(max(a+b-shared, 1)) }

func similarity(task *cpu.Task, a, b string) float32 {
	x := trigramsIn(task, a)
	y := trigramsIn(task, b)
	shared := 0
	for t := range x {
		task.Poll()
		if y[t] {
			shared++
		}
	}
	return overlap(shared, len(x), len(y))
}

// wordSimilarity is the best similarity of sought to a stretch of text's
// trigrams, which must be of whole words if strict is set. As in PostgreSQL, the
// start of the stretch never moves back.
func wordSimilarity(task *cpu.Task, sought, text string, strict bool) (best float32) {
	type place struct {
		wanted, startsWord bool
		repeated           bool // its trigram has come again since
	}
	wanted := trigramsIn(task, sought)
	var places []place
	lastSeen := map[trigram]int{}
	start := 0
	startsWord := true
	eachTrigram(task, text, func(t trigram, endsWord bool) {
		end := len(places)
		places = append(places, place{wanted: wanted[t], startsWord: startsWord})
		startsWord = endsWord
		if earlier, seen := lastSeen[t]; seen {
			places[earlier].repeated = true
		}
		lastSeen[t] = end
		if strict && !endsWord || !strict && !places[end].wanted {
			return
		}
		// Growing the stretch backwards meets each trigram first where it was last seen.
		shared := 0
		distinct := 0
		top := float32(0)
		from := start
		for i := end; i >= start; i-- {
			task.Poll()
			p := places[i]
			if !p.repeated {
				distinct++
				if p.wanted {
					shared++
				}
			}
			// A repeat adds nothing, so the stretch need not start at one. That keeps it short in a text that repeats itself.
			mayStart := strict && p.startsWord || !strict && !p.repeated
			if score := overlap(shared, len(wanted), distinct); score >= top && mayStart {
				top, from = score, i
			}
		}
		best = max(best, top)
		start = from
		if top == 0 {
			start = end + 1
		}
	})
	return best
}

// likeTrigrams returns trigrams that every match of a LIKE pattern has.
func likeTrigrams(task *cpu.Task, pattern string) (trigrams []string) {
	word := []rune("  ")
	escaped := false
	for _, r := range strings.ToLower(pattern) + " " {
		task.Poll()
		switch wildcard := !escaped && (r == '%' || r == '_'); {
		case !escaped && r == '\\':
			escaped = true
			continue
		case wildcard:
			trigrams = appendTrigrams(trigrams, word)
			word = nil
		case isLetterOrDigit(r):
			word = append(word, r)
		case len(word) > 0 && word[len(word)-1] != ' ':
			trigrams = appendTrigrams(trigrams, append(word, ' '))
			word = []rune("  ")
		default:
			word = []rune("  ")
		}
		escaped = false
	}
	return trigrams
}
