// Package regex matches PostgreSQL's regular expressions.
//
// They differ from Go's and Perl's in which match wins. The whole match is the
// longest or the shortest, as the first quantifier prefers, and is then divided
// among the parts from left to right, each by its own preference.
//
// A pattern is parsed into Go's syntax tree. Go's engine runs it where that gives
// the same answer, and an automaton of our own elsewhere. Neither backtracks,
// even for lookaround. Only back references need a search, which has a budget.
package regex

import (
	"iter"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/memo"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// maxSteps bounds the search for the matches of back references in one text, to about a second.
const maxSteps = 50_000_000

// Go's engine polls only if it reads a text by characters, which is slower. So it gets a text whole if
// that is at most maxShortText long, or for one search, if its length times the pattern's is within
// maxUnpolledSteps.
const (
	maxShortText     = 256
	maxUnpolledSteps = 1 << 20
)

// Regex is a compiled pattern.
type Regex struct {
	// quick returns Go's, or nil if that cannot even tell whether there is a match.
	quick               func() *regexp.Regexp
	whole               *piece
	groups, lookarounds int
	size                int // its parts, with repeats written out
	bytes               int // see measure
	keptInstructions    atomic.Int64
	// tests holds the conditions on a position that Go lacks.
	tests    []func(s *subject, at int) bool
	foldCase bool

	looksBack bool // quick cannot start in the middle of a text
	ambiguous bool // quick may divide a match otherwise
}

// compiled is keyed by a pattern, and then any flags after a zero byte, which no text holds.
var compiled = memo.New(func(key string) (*Regex, error) {
	pattern, flags, _ := strings.Cut(key, "\x00")
	return compile(pattern, flags)
}, func(_ string, re *Regex) int { return re.bytes })

// Compile checks a pattern under the option letters in flags. Its programs are made at first use.
func Compile(pattern, flags string) (*Regex, error) {
	if flags == "" {
		return compiled.Get(pattern)
	}
	return compiled.Get(pattern + "\x00" + flags)
}

func compile(pattern, flags string) (*Regex, error) {
	re := new(Regex)
	tree, err := re.parse(pattern, flags)
	if err != nil {
		return nil, err
	}
	re.whole = re.newPiece(tree)
	re.quick = sync.OnceValue(re.compileQuick)
	re.looksBack = hasNode(tree, func(n *syntax.Regexp) bool { return n.Op == syntax.OpBeginText || n.Op == syntax.OpBeginLine })
	re.ambiguous = hasNode(tree, func(n *syntax.Regexp) bool {
		return n.Op == syntax.OpAlternate || isRepetition(n) && (n.Flags&syntax.NonGreedy != 0 || n.Sub[0].Sub != nil)
	})
	re.bytes = re.measure()
	return re, nil
}

func (re *Regex) compileQuick() *regexp.Regexp {
	printedRunes := 0
	isSlowToPrint := hasNode(re.whole.tree, func(n *syntax.Regexp) bool {
		if n.Op == syntax.OpCharClass {
			printedRunes += class(n.Rune).visited()
		}
		return printedRunes > maxPrintedRunes
	})
	if re.tests != nil || re.whole.refers || isSlowToPrint {
		return nil
	}
	quick, err := regexp.Compile(re.whole.tree.String())
	if err != nil { // Go refuses only repeats that multiply past its limit, which is lower than ours.
		return nil
	}
	quick.Longest()
	return quick
}

func invalid(problem string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", problem)
}

// subject is a text that is being searched.
type subject struct {
	*Regex
	task *cpu.Task
	text string
	// reread is how much Go's engine has read beyond the ends of matches.
	reread int
	// doomed holds the threads that were alive at doomedAt, where the last match ended.
	doomed   []thread
	doomedAt int
	// looks holds, for each lookaround that has been needed, where it matches.
	looks map[*piece][]bool
	// trail lets a search for back references take back the groups that it has set.
	trail []formerPlace
	steps int
}

// Matches reports whether there is a match anywhere in text.
func (re *Regex) Matches(task *cpu.Task, text string) (bool, error) {
	if re.quick() != nil && len(text)*re.size <= maxUnpolledSteps {
		return re.quick().MatchString(text), nil
	}
	s := &subject{Regex: re, task: task, text: text}
	if re.quick() != nil {
		return s.findQuickly(0) != nil, nil
	}
	if !re.whole.refers {
		start, _ := s.search(re.whole.forward(), 0, true)
		return start >= 0, nil
	}
	return s.find(0) != nil, s.err()
}

// All yields the matches from an offset on. Each holds the offsets at which the
// whole and each group start and end, or -1 for a group that took no part.
func (re *Regex) All(task *cpu.Task, text string, from int) iter.Seq2[[]int, error] {
	return func(yield func([]int, error) bool) {
		for s := (&subject{Regex: re, task: task, text: text}); from <= len(text); {
			task.Poll()
			m := s.find(from)
			if m == nil && s.err() == nil || !yield(m, s.err()) || m == nil {
				return
			}
			from = m[1]
			if m[0] == m[1] {
				from = s.next(from)
			}
		}
	}
}

func (s *subject) next(at int) int {
	_, width := utf8.DecodeRuneInString(s.text[at:])
	return at + max(width, 1)
}

func (s *subject) err() error {
	if s.whole.refers && s.steps > maxSteps {
		return sqlerr.New(sqlerr.InvalidRegularExpression, "regular expression failed: regular expression is too complex").
			WithDetail("Its back references take too long to match.")
	}
	return nil
}

// find returns the first match from an offset on, or nil.
func (s *subject) find(from int) []int {
	// With a*b|a in a run of a's, Go's engine reads to the end for each match. Ours does that only once.
	rereadsLittle := s.reread <= 4*(len(s.text)+from)
	if s.quick() != nil && (!s.looksBack || from == 0) && s.whole.prefers != shortest && rereadsLittle {
		m := s.findQuickly(from)
		if m == nil || !s.ambiguous {
			return m
		}
		return s.groupsIn(m[0], m[1])
	}
	for from <= len(s.text) && s.err() == nil {
		start, end := s.search(s.whole.forward(), from, s.whole.prefers == shortest)
		if start < 0 {
			return nil
		}
		if !s.whole.refers {
			return s.groupsIn(start, end)
		}
		for end := range s.reach(s.whole.forward(), start, len(s.text)).preferred(s.whole.prefers) {
			if m := s.groupsIn(start, end); m != nil {
				return m
			}
		}
		from = s.next(start)
	}
	return nil
}

// findQuickly is find by Go's engine.
func (s *subject) findQuickly(from int) (m []int) {
	if rest := s.text[from:]; len(rest) <= maxShortText {
		m = s.quick().FindStringSubmatchIndex(rest)
	} else {
		if !s.looksBack {
			prefix, _ := s.quick().LiteralPrefix()
			from += max(strings.Index(rest, prefix), 0)
			if !strings.HasPrefix(s.text[from:], prefix) {
				return nil
			}
		}
		reader := &cpu.RuneReader{Task: s.task, Text: s.text[from:]}
		m = s.quick().FindReaderSubmatchIndex(reader)
		if m != nil {
			s.reread += reader.Offset - m[1]
		}
	}
	for i := range m {
		if m[i] >= 0 {
			m[i] += from
		}
	}
	return m
}

// groupsIn divides a match, or returns nil if its back references cannot be met.
func (s *subject) groupsIn(start, end int) []int {
	m := append([]int{start, end}, slices.Repeat([]int{-1, -1}, s.groups)...)
	s.trail = s.trail[:0]
	if !s.divide(s.whole, start, end, m) {
		return nil
	}
	return m
}
