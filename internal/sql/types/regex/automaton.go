package regex

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// An automaton runs a pattern where Go's engine would answer otherwise than
// PostgreSQL's: it knows words beyond ASCII, sees the text before its start,
// finds the shortest match too, and can run backward. A run takes linear time.
type automaton struct {
	program  *syntax.Prog
	backward bool
}

func newAutomaton(tree *syntax.Regexp, backward bool) *automaton {
	if backward {
		tree = mirrored(tree)
	}
	program, _ := syntax.Compile(tree.Simplify()) // it has no failures
	return &automaton{program, backward}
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
	*subject
	at            int
	before, after rune     // around at, or -1
	threads, old  []thread // in the order of their starts
	visited       []int    // for each state, one more than where it was last reached
	matched       int      // the earliest start of a match that ends at at, or -1
}

func (s *subject) begin(a *automaton, at int) *sweep {
	w := s.newSweep(a, at)
	w.spawn()
	return w
}

func (s *subject) newSweep(a *automaton, at int) *sweep {
	w := &sweep{automaton: a, subject: s, visited: make([]int, len(a.program.Inst))}
	s.steps += 16 + len(w.visited)/8
	w.moveTo(at)
	return w
}

func (s *sweep) moveTo(at int) {
	s.at = at
	s.before = -1
	s.after = -1
	s.matched = -1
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
			if test := int(inst.Arg/2) - firstTest; test >= 0 && !s.tests[test](s.subject, s.at) {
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

// step reads one character.
func (s *sweep) step() {
	r, width := utf8.DecodeRuneInString(s.text[s.at:])
	if s.backward {
		r, width = utf8.DecodeLastRuneInString(s.text[:s.at])
		width = -width
	}
	s.task.Poll()
	s.moveTo(s.at + width)
	s.steps += 1 + len(s.threads)
	s.threads, s.old = s.old[:0], s.threads
	for _, t := range s.old {
		if inst := &s.program.Inst[t.pc]; inst.MatchRune(r) {
			s.follow(inst.Out, t.start)
		}
	}
}

// search returns the leftmost match from an offset on, or a start of -1.
func (s *subject) search(a *automaton, from int, shortest bool) (start, end int) {
	start = -1
	for w := s.resume(a, from); ; {
		if w.matched >= 0 {
			start, end = w.matched, w.at
			w.threads = slices.DeleteFunc(w.threads, func(s thread) bool { return s.start > start || shortest && s.start == start })
			s.doomed = append(s.doomed[:0], w.threads...)
			s.doomedAt = end
		}
		hopeless := len(w.threads) == 0 || w.threads[len(w.threads)-1].start == noStart
		if w.at == len(w.text) || start >= 0 && hopeless {
			return start, end
		}
		w.step()
		if start < 0 && w.matched < 0 {
			w.spawn()
		}
	}
}

// noStart is the start of a thread that is known never to match.
const noStart = -1

// resume is begin for a search after an earlier one. That one followed the threads that were alive at the
// end of its match, and none led to another. They come along, so that a new thread which joins one of
// them is dropped, and is not followed to the end of the text once more.
func (s *subject) resume(a *automaton, from int) *sweep {
	if len(s.doomed) == 0 || s.doomedAt > from {
		return s.begin(a, from)
	}
	w := s.newSweep(a, s.doomedAt)
	for _, t := range s.doomed {
		w.follow(t.pc, noStart)
	}
	for w.at < from {
		w.step()
	}
	w.spawn()
	return w
}

// reach returns the offsets up to limit at which a match that begins at from can end.
func (s *subject) reach(a *automaton, from, limit int) *offsets {
	ends := &offsets{origin: from, backward: a.backward}
	for w := s.begin(a, from); ; w.step() {
		if w.matched >= 0 {
			ends.add(w.at)
		}
		if w.at == limit || len(w.threads) == 0 {
			return ends
		}
	}
}

// look reports whether a match of p starts at an offset, or if it is behind ends
// there. One sweep from the other side finds that out for the whole text.
func (s *subject) look(p *piece, behind bool, at int) bool {
	if s.looks[p] == nil {
		a := p.backward
		from := len(s.text)
		limit := 0
		if behind {
			a, from, limit = p.forward, limit, from
		}
		holds := make([]bool, len(s.text)+1)
		for w := s.begin(a(), from); ; w.spawn() {
			holds[w.at] = w.matched >= 0
			if w.at == limit {
				break
			}
			w.step()
		}
		if s.looks == nil {
			s.looks = map[*piece][]bool{}
		}
		s.looks[p] = holds
	}
	return s.looks[p][at]
}

// wordsAround reports whether a word's character comes before an offset, and after it.
func (s *subject) wordsAround(at int) (before, after bool) {
	last, _ := utf8.DecodeLastRuneInString(s.text[:at])
	next, _ := utf8.DecodeRuneInString(s.text[at:])
	return inWord(last), inWord(next)
}
