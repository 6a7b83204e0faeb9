package regex

import (
	"regexp/syntax"
	"strings"
	"sync/atomic"
)

// A pattern takes memory in two steps. Its tree is in proportion to its text: see ParseMemory. Its
// programs have the repeats written out, and are made at first use: see Regex.Memory.

const (
	// nodeBytes is the most that one node of a pattern takes, in its trees, its programs and their threads.
	nodeBytes = 512
	// classBytes is the most that a named class such as \w takes in a tree.
	classBytes       = 8 << 10
	instructionBytes = 48
)

// ParseMemory returns the most that Compile takes.
func ParseMemory(pattern string) int {
	const bytesPerCharacter = 16
	classes := strings.Count(pattern, `\`) + strings.Count(pattern, "[:")
	return nodeBytes*min(len(pattern), maxNodes) + classBytes*classes + bytesPerCharacter*len(pattern)
}

// Memory returns the most that it takes to search a text of the given length.
func (re *Regex) Memory(textBytes int) int {
	// Each lookaround remembers where in the text it matches, and each group where it could end.
	return re.bytes + textBytes*re.lookarounds + textBytes/4*re.groups
}

// measure returns what the programs of a pattern take, with their threads.
func (re *Regex) measure() int {
	const (
		// Go's engine gets the classes as text, and parses them again.
		runeBytes = 24
		// It may turn a short, anchored program into tables, with a class for each instruction.
		maxTabledSize, tabledRuneBytes = 1000, 8
		// Each of its threads, in two queues, has the offsets of all groups.
		groupBytes = 32
	)
	runes, largestClass := 0, 0
	hasNode(re.whole.tree, func(n *syntax.Regexp) bool {
		runes += len(n.Rune)
		largestClass = max(largestClass, len(n.Rune))
		return false
	})
	bytes := re.size*(nodeBytes+groupBytes*re.groups) + runes*runeBytes
	if re.looksBack {
		bytes += min(re.size, maxTabledSize) * largestClass * tabledRuneBytes
	}
	if re.groups > 0 {
		bytes += re.maxKeptInstructions() * instructionBytes
	}
	return bytes
}

// maxKeptInstructions bounds the automata that are kept for the parts of a pattern. Each group brings one for
// all that follows it, so together they could take the square of the pattern's size.
func (re *Regex) maxKeptInstructions() int {
	const copiesPerGroup, maxCopies = 4, 128
	return re.size * min(copiesPerGroup*(re.groups+1), maxCopies)
}

// lazyAutomaton returns a function that makes an automaton at first use, and keeps it if there is room.
func (re *Regex) lazyAutomaton(tree *syntax.Regexp, backward bool) func() *automaton {
	var kept atomic.Pointer[automaton]
	return func() *automaton {
		if a := kept.Load(); a != nil {
			return a
		}
		a := newAutomaton(tree, backward)
		hasRoom := tree == re.whole.tree || re.keptInstructions.Load() < int64(re.maxKeptInstructions())
		if hasRoom && kept.CompareAndSwap(nil, a) {
			re.keptInstructions.Add(int64(len(a.program.Inst)))
		}
		return a
	}
}
