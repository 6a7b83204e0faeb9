package fulltext

import (
	"regexp"
	"slices"
	"strings"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// Config says how text is turned into lexemes. Its value is its OID.
type Config uint32

// The configurations.
const (
	Simple  Config = 3748  // folds case
	English Config = 13282 // also drops common words, and stems the others
)

// ParseConfig returns the configuration of a name.
func ParseConfig(name string) (Config, error) {
	for _, c := range []Config{Simple, English} {
		if strings.TrimPrefix(strings.ToLower(name), "pg_catalog.") == c.String() {
			return c, nil
		}
	}
	return 0, sqlerr.Unsupported(`the text search configuration "%s"`, name)
}

func (c Config) String() string {
	if c == Simple {
		return "simple"
	}
	return "english"
}

// stopWords are the English words that are too common to search for.
var stopWords = strings.Fields(`a about above after again against all am an and any are as at be because been before
	being below between both but by can did do does doing don down during each few for from further had has have having
	he her here hers herself him himself his how i if in into is it its itself just me more most my myself no nor not
	now of off on once only or other our ours ourselves out over own s same she should so some such t than that the
	their theirs them themselves then there these they this those through to too under until up very was we were what
	when where which while who whom why will with you your yours yourself yourselves`)

const maxLexemeBytes = 2046

// lexemes returns one for each word of a text, which is empty for a stop word.
func (c Config) lexemes(task *cpu.Task, text string) (all []string) {
	for _, t := range tokens(task, text) {
		task.Poll()
		if t.counts() {
			all = append(all, c.lexeme(t))
		}
	}
	return all
}

func (c Config) lexeme(t token) string {
	lower := strings.ToLower(t.text)
	if c == Simple || t.kind == verbatim || strings.ContainsAny(lower, "0123456789.") {
		return lower
	}
	if _, stop := slices.BinarySearch(stopWords, lower); stop {
		return ""
	}
	stemmer := snowballstem.NewEnv(lower)
	english.Stem(stemmer)
	return stemmer.Current()
}

// Vector reduces a document.
func (c Config) Vector(task *cpu.Task, text string) Vector {
	v := make(Vector)
	c.AddTo(task, v, text, 0)
	return v
}

// AddTo adds a text to a document after a position, and returns the one after
// which the next text goes. That leaves a gap, so that no phrase spans two.
func (c Config) AddTo(task *cpu.Task, v Vector, text string, after int) int {
	lexemes := c.lexemes(task, text)
	for i, lexeme := range lexemes {
		task.Poll()
		if lexeme != "" {
			v.Add(lexeme, Position{At: after + i + 1})
		}
	}
	if slices.ContainsFunc(lexemes, func(lexeme string) bool { return lexeme != "" }) {
		after++
	}
	return after + len(lexemes)
}

// words joins with an operator a term like the given one for each word of its text.
func (c Config) words(task *cpu.Task, op Operator, term Query) (q *Query) {
	last := 0
	for i, lexeme := range c.lexemes(task, term.Lexeme) {
		term.Operator = Term
		term.Lexeme = lexeme
		if lexeme != "" {
			q = Join(op, q, new(term), i-last)
			last = i
		}
	}
	return q
}

// Query reads a query whose terms are words.
func (c Config) Query(task *cpu.Task, text string) (*Query, error) {
	if len(text) > maxVectorBytes { // Each word of it could become a node.
		return nil, tooLarge()
	}
	return parseQuery(text, maxQueryDepth, func(term Query) *Query { return c.words(task, Phrase, term) })
}

// AllWords returns a query for the words of a text, joined by And or Phrase.
func (c Config) AllWords(task *cpu.Task, op Operator, text string) (*Query, error) {
	if len(text) > maxQueryNodes {
		return nil, tooLarge()
	}
	return c.words(task, op, Query{Lexeme: text}), nil
}

var searchItem = regexp.MustCompile(`-?"[^"]*"?|[^\s"]+`)

// WebSearch reads a query as people type it: words, "phrases", or, and -word.
func (c Config) WebSearch(task *cpu.Task, text string) (*Query, error) {
	if len(text) > maxQueryNodes {
		return nil, tooLarge()
	}
	var alternatives, current *Query
	for _, item := range searchItem.FindAllString(text, -1) {
		switch q := c.words(task, Phrase, Query{Lexeme: item}); {
		case strings.EqualFold(item, "or") && current != nil:
			alternatives = Join(Or, alternatives, current, 0)
			current = nil
		case item[0] == '-':
			current = Join(And, current, Negate(q), 0)
		default:
			current = Join(And, current, q, 0)
		}
	}
	return Join(Or, alternatives, current, 0), nil
}
