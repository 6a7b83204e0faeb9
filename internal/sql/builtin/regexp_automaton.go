package builtin

import (
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// An automaton runs a pattern where Go's engine would answer otherwise than
// PostgreSQL's: it knows words beyond ASCII, sees the text before its start,
// finds the shortest match too, and can run backward. A run takes linear time.
type automaton struct {
	program  *syntax.Prog
	marks    []string // the names of the pattern's groups
	backward bool
}

// The names of groups that the translation adds to a pattern. The first four
// are empty, and test the position.
const (
	markWordStart = "start"
	markWordEnd   = "end"
	markWordEdge  = "edge"
	markNoEdge    = "noedge"
	markStructure = "kept" // keeps Go's parser from merging branches or groups
)

func newAutomaton(tree *syntax.Regexp, marks []string, backward bool) *automaton {
	if backward {
		tree = mirrored(tree)
	}
	program, _ := syntax.Compile(tree.Simplify()) // it has no failures
	return &automaton{program, marks, backward}
}

func mirrored(tree *syntax.Regexp) *syntax.Regexp {
	mirror := *tree
	mirror.Sub = nil
	for _, sub := range slices.Backward(tree.Sub) {
		mirror.Sub = append(mirror.Sub, mirrored(sub))
	}
	if tree.Op == syntax.OpLiteral {
		mirror.Rune = slices.Clone(tree.Rune)
		slices.Reverse(mirror.Rune)
	}
	return &mirror
}

// A thread is a state of the program, and where its match began.
type thread struct {
	pc    uint32
	start int
}

// A sweep is one run of an automaton over a text.
type sweep struct {
	*automaton
	text          string
	at            int
	before, after rune     // around at, or -1
	threads, old  []thread // in the order of their starts
	visited       []int    // for each state, one more than where it was last reached
	matched       int      // the earliest start of a match that ends at at, or -1
}

func (a *automaton) begin(text string, at int) *sweep {
	s := &sweep{automaton: a, text: text, visited: make([]int, len(a.program.Inst))}
	s.moveTo(at)
	s.spawn()
	return s
}

func (s *sweep) moveTo(at int) {
	s.at, s.before, s.after, s.matched = at, -1, -1, -1
	if at > 0 {
		s.before, _ = utf8.DecodeLastRuneInString(s.text[:at])
	}
	if at < len(s.text) {
		s.after, _ = utf8.DecodeRuneInString(s.text[at:])
	}
}

func (s *sweep) spawn() { s.follow(uint32(s.program.Start), s.at) }

// follow adds the threads that a state leads to without reading a character.
func (s *sweep) follow(pc uint32, start int) {
	for s.visited[pc] != s.at+1 {
		s.visited[pc] = s.at + 1
		inst := &s.program.Inst[pc]
		switch inst.Op {
		case syntax.InstAlt, syntax.InstAltMatch:
			s.follow(inst.Arg, start)
		case syntax.InstNop:
		case syntax.InstCapture:
			if !s.satisfies(s.marks[inst.Arg/2]) {
				return
			}
		case syntax.InstEmptyWidth:
			if !inst.MatchEmptyWidth(s.before, s.after) {
				return
			}
		case syntax.InstMatch:
			s.matched = start
			return
		case syntax.InstFail:
			return
		default:
			s.threads = append(s.threads, thread{pc, start})
			return
		}
		pc = inst.Out
	}
}

func inWord(r rune) bool { return r == '_' || r >= '0' && r <= '9' || unicode.IsLetter(r) }

func (s *sweep) satisfies(mark string) bool {
	switch mark {
	case markWordStart:
		return !inWord(s.before) && inWord(s.after)
	case markWordEnd:
		return inWord(s.before) && !inWord(s.after)
	case markWordEdge:
		return inWord(s.before) != inWord(s.after)
	case markNoEdge:
		return inWord(s.before) == inWord(s.after)
	}
	return true
}

// step reads one character.
func (s *sweep) step() {
	r, width := utf8.DecodeRuneInString(s.text[s.at:])
	if s.backward {
		r, width = utf8.DecodeLastRuneInString(s.text[:s.at])
		width = -width
	}
	s.moveTo(s.at + width)
	s.threads, s.old = s.old[:0], s.threads
	for _, t := range s.old {
		if inst := &s.program.Inst[t.pc]; inst.MatchRune(r) {
			s.follow(inst.Out, t.start)
		}
	}
}

// search returns the leftmost match from an offset on, or a start of -1.
func (a *automaton) search(text string, from int, shortest bool) (start, end int) {
	start = -1
	for s := a.begin(text, from); ; {
		if s.matched >= 0 {
			start, end = s.matched, s.at
			s.threads = slices.DeleteFunc(s.threads, func(t thread) bool { return t.start > start || shortest && t.start == start })
		}
		if s.at == len(text) || start >= 0 && len(s.threads) == 0 {
			return start, end
		}
		if s.step(); start < 0 && s.matched < 0 {
			s.spawn()
		}
	}
}

// reach returns, in ascending order, the offsets up to limit at which a match
// that begins at from can end.
func (a *automaton) reach(text string, from, limit int) (ends []int) {
	for s := a.begin(text, from); ; s.step() {
		if s.matched >= 0 {
			ends = append(ends, s.at)
		}
		if s.at == limit || len(s.threads) == 0 {
			break
		}
	}
	if a.backward {
		slices.Reverse(ends)
	}
	return ends
}
