package builtin

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"sync"
)

// A regex is a compiled pattern. As in PostgreSQL, the whole match is the
// longest or the shortest, by the first quantifier, and is then divided among
// the parts from left to right, each by its own preference.
type regex struct {
	quick *regexp.Regexp // Go's, for where it gives the same answer
	marks []string
	whole *piece

	wordEdges bool // quick cannot even tell whether there is a match
	looksBack bool // quick cannot start in the middle of a text
	ambiguous bool // quick may divide a match otherwise
}

func newRegex(quick *regexp.Regexp, tree *syntax.Regexp) *regex {
	re := &regex{quick: quick, marks: tree.CapNames()}
	re.whole = re.newPiece(tree)
	re.wordEdges = slices.ContainsFunc(re.marks, func(mark string) bool { return mark != "" && mark != markStructure })
	re.looksBack = hasNode(tree, func(n *syntax.Regexp) bool { return n.Op == syntax.OpBeginText || n.Op == syntax.OpBeginLine })
	re.ambiguous = hasNode(tree, func(n *syntax.Regexp) bool {
		return n.Op == syntax.OpAlternate || isRepetition(n) && (n.Flags&syntax.NonGreedy != 0 || n.Sub[0].Sub != nil)
	})
	return re
}

func hasNode(tree *syntax.Regexp, is func(*syntax.Regexp) bool) bool {
	return is(tree) || slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return hasNode(sub, is) })
}

func isGroup(n *syntax.Regexp) bool { return n.Op == syntax.OpCapture && n.Name == "" }

func isRepetition(n *syntax.Regexp) bool {
	return n.Op == syntax.OpStar || n.Op == syntax.OpPlus || n.Op == syntax.OpQuest || n.Op == syntax.OpRepeat
}

type preference uint8

const (
	indifferent preference = iota
	longest
	shortest
)

func preferenceOf(n *syntax.Regexp) preference {
	switch {
	case isRepetition(n) && n.Flags&syntax.NonGreedy != 0:
		return shortest
	case n.Op == syntax.OpAlternate, isRepetition(n) && (n.Op != syntax.OpRepeat || n.Min != n.Max):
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
	grouped           bool
	forward, backward func() *automaton
	parts             func() []*piece
}

func (re *regex) newPiece(tree *syntax.Regexp) *piece {
	return &piece{
		tree: tree, prefers: preferenceOf(tree), grouped: hasNode(tree, isGroup),
		forward:  sync.OnceValue(func() *automaton { return newAutomaton(tree, re.marks, false) }),
		backward: sync.OnceValue(func() *automaton { return newAutomaton(tree, re.marks, true) }),
		parts: sync.OnceValue(func() (parts []*piece) {
			for _, sub := range partsOf(tree) {
				parts = append(parts, re.newPiece(sub))
			}
			return parts
		}),
	}
}

// partsOf returns the operands of a node. A sequence or a repetition has two,
// which match one after the other.
func partsOf(n *syntax.Regexp) []*syntax.Regexp {
	sequence := func(subs []*syntax.Regexp) *syntax.Regexp {
		if len(subs) == 1 {
			return subs[0]
		}
		return &syntax.Regexp{Op: syntax.OpConcat, Sub: subs}
	}
	switch {
	case n.Op == syntax.OpConcat:
		// What comes before a group is one part, as far as it has one preference.
		head, seen := 0, indifferent
		for ; !hasNode(n.Sub[head], isGroup); head++ {
			if seen |= preferenceOf(n.Sub[head]); seen == longest|shortest {
				break
			}
		}
		head = max(head, 1)
		return []*syntax.Regexp{sequence(n.Sub[:head]), sequence(n.Sub[head:])}
	case n.Op == syntax.OpPlus:
		return []*syntax.Regexp{{Op: syntax.OpStar, Flags: n.Flags, Sub: n.Sub}, n.Sub[0]}
	case n.Op == syntax.OpRepeat && n.Min > 0:
		return []*syntax.Regexp{{Op: syntax.OpRepeat, Flags: n.Flags, Sub: n.Sub, Min: n.Min - 1, Max: max(n.Max-1, -1)}, n.Sub[0]}
	case isRepetition(n):
		return []*syntax.Regexp{n.Sub[0], {Op: syntax.OpStar, Sub: n.Sub}}
	}
	return n.Sub
}

func (re *regex) matches(text string) bool {
	if !re.wordEdges {
		return re.quick.MatchString(text)
	}
	start, _ := re.whole.forward().search(text, 0, true)
	return start >= 0
}

// find returns the first match from an offset on, or nil.
func (re *regex) find(text string, from int) match {
	var m match
	if re.wordEdges || re.looksBack && from > 0 || re.whole.prefers == shortest {
		start, end := re.whole.forward().search(text, from, re.whole.prefers == shortest)
		if start < 0 {
			return nil
		}
		m = match{start, end}
	} else {
		m = re.quick.FindStringSubmatchIndex(text[from:])
		for i := range m {
			if m[i] >= 0 {
				m[i] += from
			}
		}
		if m == nil || !re.ambiguous {
			return m
		}
	}
	m = append(m[:2], slices.Repeat(match{-1, -1}, re.quick.NumSubexp())...)
	re.divide(re.whole, text, m[0], m[1], m)
	return m
}

// divide sets in m the groups of a piece that matches text[start:end].
func (re *regex) divide(p *piece, text string, start, end int, m match) {
	if !p.grouped {
		return
	}
	matchesRest := func(part *piece) bool { return slices.Contains(part.forward().reach(text, start, end), end) }
	switch n, parts := p.tree, p.parts(); {
	case n.Op == syntax.OpCapture:
		if isGroup(n) {
			number := re.groupNumber(n)
			m[2*number], m[2*number+1] = start, end
		}
		re.divide(parts[0], text, start, end, m)
	case n.Op == syntax.OpAlternate:
		re.divide(parts[slices.IndexFunc(parts, matchesRest)], text, start, end, m)
	case n.Op == syntax.OpConcat, n.Op == syntax.OpPlus, n.Op == syntax.OpRepeat && n.Min > 0:
		middle := parts[0].choose(parts[0].forward().reach(text, start, end), parts[1].backward().reach(text, end, start))
		if n.Op == syntax.OpConcat { // of a repetition, only the last round counts
			re.divide(parts[0], text, start, middle, m)
		}
		re.divide(parts[1], text, middle, end, m)
	case start == end:
		if parts[0].prefers != shortest && (n.Op != syntax.OpRepeat || n.Max != 0) && matchesRest(parts[0]) {
			re.divide(parts[0], text, start, end, m)
		}
	case n.Op == syntax.OpQuest:
		re.divide(parts[0], text, start, end, m)
	default:
		rounds := parts[1].backward().reach(text, end, start)
		for {
			next := parts[0].choose(parts[0].forward().reach(text, start, end), rounds[after(rounds, start):])
			if next == end {
				break
			}
			start = next
		}
		re.divide(parts[0], text, start, end, m)
	}
}

// after returns the index of the first of the sorted offsets that is past at.
func after(offsets []int, at int) int {
	i, _ := slices.BinarySearch(offsets, at+1)
	return i
}

// choose returns the end that the piece prefers, of those where the rest can start.
func (p *piece) choose(ends, starts []int) int {
	if p.prefers != shortest {
		slices.Reverse(ends)
	}
	return ends[slices.IndexFunc(ends, func(end int) bool {
		_, found := slices.BinarySearch(starts, end)
		return found
	})]
}

// groupNumber returns the number that a group has among those that the user wrote.
func (re *regex) groupNumber(group *syntax.Regexp) (number int) {
	for _, mark := range re.marks[1 : group.Cap+1] {
		if mark == "" {
			number++
		}
	}
	return number
}
