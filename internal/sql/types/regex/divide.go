package regex

import (
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
)

// Go's tree has no node for some of what a pattern holds. These are captures with a name.
const (
	// A testNode is empty, and holds where the test numbered by its Cap, less firstTest, does.
	testNode = "test"
	// A referenceNode repeats the group numbered by its Cap. Its operand matches at least what that can.
	referenceNode = "reference"
	firstTest     = 1 << 20
	// exactCount is the flag of x{n}, which unlike x{n,n} prefers what x does.
	exactCount = syntax.Literal
)

func hasNode(tree *syntax.Regexp, is func(*syntax.Regexp) bool) bool {
	return is(tree) || slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return hasNode(sub, is) })
}

func isReference(n *syntax.Regexp) bool { return n.Name == referenceNode }

// needsPlace reports whether it matters which part of a match a node gets.
func needsPlace(n *syntax.Regexp) bool { return n.Op == syntax.OpCapture && n.Name != testNode }

func isRepetition(n *syntax.Regexp) bool { return n.Op == syntax.OpRepeat }

type preference uint8

const (
	indifferent preference = iota
	longest
	shortest
)

func preferenceOf(n *syntax.Regexp) preference {
	switch {
	case isReference(n):
		return indifferent
	case isRepetition(n) && n.Flags&syntax.NonGreedy != 0:
		return shortest
	case n.Op == syntax.OpAlternate, isRepetition(n) && n.Flags&exactCount == 0:
		return longest
	}
	for _, sub := range n.Sub {
		if p := preferenceOf(sub); p != indifferent {
			return p
		}
	}
	return indifferent
}

// A piece is a part of a pattern. What it needs is made on first use.
type piece struct {
	tree              *syntax.Regexp
	prefers           preference
	placed, refers    bool // whether it holds what needs a place, and a back reference
	forward, backward func() *automaton
	parts             func() []*piece
}

func (re *Regex) newPiece(tree *syntax.Regexp) *piece {
	p := &piece{
		tree: tree, prefers: preferenceOf(tree), placed: hasNode(tree, needsPlace), refers: hasNode(tree, isReference),
		forward:  re.lazyAutomaton(tree, false),
		backward: re.lazyAutomaton(tree, true),
	}
	p.parts = sync.OnceValue(func() (parts []*piece) {
		if isRepetition(tree) && tree.Min == 0 && tree.Max < 0 {
			return []*piece{re.newPiece(tree.Sub[0]), p}
		}
		for _, sub := range partsOf(tree) {
			parts = append(parts, re.newPiece(sub))
		}
		return parts
	})
	return p
}

// partsOf returns the operands of a node. A sequence or a repetition has two,
// which match one after the other.
func partsOf(n *syntax.Regexp) []*syntax.Regexp {
	switch {
	case n.Op == syntax.OpConcat:
		// What comes before a group is one part, as far as it has one preference.
		head, seen := 0, indifferent
		for ; !hasNode(n.Sub[head], needsPlace); head++ {
			if seen |= preferenceOf(n.Sub[head]); seen == longest|shortest {
				break
			}
		}
		head = max(head, 1)
		return []*syntax.Regexp{sequence(n.Sub[:head]), sequence(n.Sub[head:])}
	case isRepetition(n):
		fewer := &syntax.Regexp{Op: syntax.OpRepeat, Flags: n.Flags, Sub: n.Sub, Min: max(n.Min-1, 0), Max: max(n.Max-1, -1)}
		if n.Min > 0 {
			return []*syntax.Regexp{fewer, n.Sub[0]}
		}
		return []*syntax.Regexp{n.Sub[0], fewer}
	}
	return n.Sub
}

// divide sets in m the groups of a piece whose automaton matches from start to
// end. It fails, leaving m as it was, only over a back reference.
func (s *subject) divide(p *piece, start, end int, m []int) bool {
	if !p.placed {
		return true
	}
	s.steps += len(m)
	if s.err() != nil {
		return false
	}
	n := p.tree
	if isReference(n) {
		return m[2*n.Cap] >= 0 && s.same(s.text[m[2*n.Cap]:m[2*n.Cap+1]], s.text[start:end])
	}
	takesAll := func(part *piece) bool {
		return s.reach(part.forward(), start, end).has(end) && s.divide(part, start, end, m)
	}
	switch parts := p.parts(); {
	case n.Op == syntax.OpCapture:
		if !s.divide(parts[0], start, end, m) {
			return false
		}
		if s.whole.refers {
			s.trail = append(s.trail, formerPlace{n.Cap, m[2*n.Cap], m[2*n.Cap+1]})
		}
		m[2*n.Cap] = start
		m[2*n.Cap+1] = end
		return true
	case n.Op == syntax.OpAlternate:
		return slices.ContainsFunc(parts, takesAll)
	case n.Op == syntax.OpConcat || n.Min > 0:
		return s.divideInTwo(p, start, end, m)
	case start == end && isReference(n.Sub[0]):
		return m[2*n.Sub[0].Cap] >= 0
	case start == end:
		// No round at all matches too, but an empty one is preferred.
		_ = n.Max != 0 && parts[0].prefers != shortest && takesAll(parts[0])
		return true
	case p.refers:
		return s.divideInTwo(p, start, end, m)
	}
	return s.divideLastRound(p, start, end, m)
}

func (s *subject) same(a, b string) bool {
	s.steps += min(len(a), len(b)) / 16
	return a == b || s.foldCase && strings.EqualFold(a, b)
}

// formerPlace is where a group was before it was set.
type formerPlace struct{ group, start, end int }

// undo puts back the groups that have been set since the trail had the given length.
func (s *subject) undo(m []int, length int) {
	for _, place := range slices.Backward(s.trail[length:]) {
		m[2*place.group] = place.start
		m[2*place.group+1] = place.end
	}
	s.trail = s.trail[:length]
}

func (s *subject) divideInTwo(p *piece, start, end int, m []int) bool {
	first := p.parts()[0]
	rest := p.parts()[1]
	before := len(s.trail)
	repeats := isRepetition(p.tree)
	optional := isRepetition(p.tree) && p.tree.Min == 0
	rests := s.reach(rest.backward(), end, start)
	for middle := range s.reach(first.forward(), start, end).preferred(first.prefers) {
		if !rests.has(middle) || optional && middle == start {
			continue
		}
		// Of a repetition only the last round counts.
		if (repeats && !p.refers || s.divide(first, start, middle, m)) && (optional && middle == end || s.divide(rest, middle, end, m)) {
			return true
		}
		s.undo(m, before)
		if s.err() != nil {
			break
		}
	}
	return false
}

// divideLastRound cuts what a repetition from zero matches into rounds that are not empty.
func (s *subject) divideLastRound(p *piece, start, end int, m []int) bool {
	var rests *offsets
	round := p.parts()[0]
	for forward := round.forward(); ; p = p.parts()[1] {
		if rests == nil || p.tree.Max >= 0 {
			rests = s.reach(p.parts()[1].backward(), end, start)
		}
		middle := end
		for at := range s.reach(forward, start, end).preferred(round.prefers) {
			if at > start && rests.has(at) {
				middle = at
				break
			}
		}
		if middle == end {
			return s.divide(round, start, end, m)
		}
		start = middle
	}
}
