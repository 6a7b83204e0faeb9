package regex

import (
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

const (
	maxRepeats = 255
	maxDepth   = 200
	// maxNodes bounds a pattern once its repeats and back references are written out.
	maxNodes = 100_000

	badEscape  = `invalid escape \ sequence`
	badOperand = "quantifier operand invalid"
	tooComplex = "regular expression is too complex"
)

// parser reports an error by panicking with a refusal, which parse recovers.
type parser struct {
	*Regex
	rest string

	literal, expanded, stopsAtNewline, anchorsAtNewline bool

	closed                map[int]*syntax.Regexp // the groups that have ended, by number
	depth, looking, nodes int
	foldedRunes           int // counts towards maxFoldedRunes
}

func refuse(problem string) { panic(sqlerr.Refusal{Err: invalid(problem)}) }

// leadingFlags matches options at the start of a pattern.
var leadingFlags = regexp.MustCompile(`^\(\?([a-zA-Z]+)\)`)

func (re *Regex) parse(pattern, flags string) (tree *syntax.Regexp, err error) {
	defer sqlerr.Catch(&err)
	p := &parser{Regex: re, rest: pattern, closed: map[int]*syntax.Regexp{}}
	defer func() { re.size = p.nodes + len(pattern) }()
	for _, flag := range flags {
		if !p.setOption(flag) {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid regular expression option: "%c"`, flag)
		}
	}
	if p.literal = p.literal || p.accept("***="); !p.literal {
		p.accept("***:")
		if m := leadingFlags.FindStringSubmatch(p.rest); m != nil && p.accept(m[0]) {
			if strings.ContainsFunc(m[1], func(flag rune) bool { return !p.setOption(flag) }) {
				refuse("invalid embedded option")
			}
		}
	}
	if p.literal {
		return p.text([]rune(p.rest)...), nil
	}
	tree = p.alternatives()
	if p.rest != "" {
		refuse("parentheses () not balanced")
	}
	return tree, nil
}

func (p *parser) setOption(flag rune) bool {
	switch flag {
	case 'i', 'c':
		p.foldCase = flag == 'i'
	case 'n', 'm', 'p', 'w', 's':
		p.stopsAtNewline = flag != 'w' && flag != 's'
		p.anchorsAtNewline = flag != 'p' && flag != 's'
	case 'x', 't':
		p.expanded = flag == 'x'
	case 'q':
		p.literal = true
	case 'b', 'e':
		panic(sqlerr.Refusal{Err: sqlerr.Unsupported(`the regular expression option "%c"`, flag)})
	default:
		return false
	}
	return true
}

func (p *parser) accept(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// take returns the next character, and refuses the pattern if there is none.
func (p *parser) take(problem string) rune {
	r, width := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[width:]
	if width == 0 {
		refuse(problem)
	}
	return r
}

// number takes up to a number of digits, and returns -1 if there are none.
func (p *parser) number(base, most int) int {
	digits := "0123456789abcdefABCDEF"[:base+base/16*6]
	head := p.rest[:min(most, len(p.rest))]
	head = head[:len(head)-len(strings.TrimLeft(head, digits))]
	n, err := strconv.ParseInt(head, base, 32)
	p.accept(head)
	if err != nil {
		return -1
	}
	return int(n)
}

// skip passes over comments, and spaces if the syntax is expanded.
func (p *parser) skip() {
	for {
		if p.expanded {
			p.rest = strings.TrimLeftFunc(p.rest, unicode.IsSpace)
		}
		switch {
		case p.expanded && p.accept("#"):
			_, p.rest, _ = strings.Cut(p.rest, "\n")
		case p.accept("(?#"):
			_, p.rest, _ = strings.Cut(p.rest, ")")
		default:
			return
		}
	}
}

func (p *parser) grow(nodes int) {
	if p.nodes += nodes; p.nodes > maxNodes || p.depth > maxDepth {
		refuse(tooComplex)
	}
}

func sequence(subs []*syntax.Regexp) *syntax.Regexp {
	switch len(subs) {
	case 0:
		return &syntax.Regexp{Op: syntax.OpEmptyMatch}
	case 1:
		return subs[0]
	}
	return &syntax.Regexp{Op: syntax.OpConcat, Sub: subs}
}

func (p *parser) text(runes ...rune) *syntax.Regexp {
	n := &syntax.Regexp{Op: syntax.OpLiteral, Rune: runes}
	p.grow(len(runes))
	if p.foldCase {
		n.Flags = syntax.FoldCase
	}
	if len(runes) == 0 {
		return sequence(nil)
	}
	return n
}

func (p *parser) alternatives() *syntax.Regexp {
	var branches []*syntax.Regexp
	for more := true; more; more = p.accept("|") {
		var items []*syntax.Regexp
		for p.skip(); p.rest != "" && p.rest[0] != '|' && p.rest[0] != ')'; p.skip() {
			item := p.constraint()
			before := p.nodes
			p.grow(1)
			if item == nil {
				item = p.quantified(p.atom(), before)
			}
			items = append(items, item)
		}
		branches = append(branches, sequence(items))
		p.grow(1)
	}
	if len(branches) == 1 {
		return branches[0]
	}
	return &syntax.Regexp{Op: syntax.OpAlternate, Sub: branches}
}

// enclosed parses up to a closing parenthesis.
func (p *parser) enclosed() *syntax.Regexp {
	p.depth++
	p.grow(1)
	inner := p.alternatives()
	p.depth--
	if !p.accept(")") {
		refuse("parentheses () not balanced")
	}
	return inner
}

var wordTests = []struct {
	spelling string
	holds    func(before, after bool) bool
}{
	{`\m`, startsWord}, {`[[:<:]]`, startsWord}, {`\M`, endsWord}, {`[[:>:]]`, endsWord},
	{`\y`, func(before, after bool) bool { return before != after }},
	{`\Y`, func(before, after bool) bool { return before == after }},
}

func startsWord(before, after bool) bool { return !before && after }
func endsWord(before, after bool) bool   { return before && !after }

// constraint parses a condition on the position, if one comes next.
func (p *parser) constraint() *syntax.Regexp {
	switch {
	case p.anchorsAtNewline && p.accept("^"):
		return &syntax.Regexp{Op: syntax.OpBeginLine}
	case p.anchorsAtNewline && p.accept("$"):
		return &syntax.Regexp{Op: syntax.OpEndLine}
	case p.accept("^"), p.accept(`\A`):
		return &syntax.Regexp{Op: syntax.OpBeginText}
	case p.accept("$"), p.accept(`\Z`):
		return &syntax.Regexp{Op: syntax.OpEndText}
	}
	for _, test := range wordTests {
		if p.accept(test.spelling) {
			return p.test(func(s *subject, at int) bool { return test.holds(s.wordsAround(at)) })
		}
	}
	for _, opening := range []string{"(?=", "(?!", "(?<=", "(?<!"} {
		if p.accept(opening) {
			p.looking++
			p.lookarounds++
			sought := p.newPiece(p.enclosed())
			p.looking--
			behind := opening[2] == '<'
			wanted := strings.HasSuffix(opening, "=")
			return p.test(func(s *subject, at int) bool { return s.look(sought, behind, at) == wanted })
		}
	}
	return nil
}

func (p *parser) test(holds func(s *subject, at int) bool) *syntax.Regexp {
	p.tests = append(p.tests, holds)
	return &syntax.Regexp{Op: syntax.OpCapture, Name: testNode, Cap: firstTest + len(p.tests) - 1, Sub: []*syntax.Regexp{sequence(nil)}}
}

func (p *parser) seesBound() bool {
	return len(p.rest) > 1 && p.rest[0] == '{' && p.rest[1] >= '0' && p.rest[1] <= '9'
}

func (p *parser) atom() *syntax.Regexp {
	if p.seesBound() {
		refuse(badOperand)
	}
	switch r := p.take(badOperand); r {
	case '*', '+', '?':
		refuse(badOperand)
	case '.':
		if p.stopsAtNewline {
			return &syntax.Regexp{Op: syntax.OpAnyCharNotNL}
		}
		return &syntax.Regexp{Op: syntax.OpAnyChar}
	case '[':
		return p.bracket()
	case '(':
		if p.accept("?:") || p.looking > 0 {
			return p.enclosed()
		}
		p.groups++
		group := &syntax.Regexp{Op: syntax.OpCapture, Cap: p.groups}
		group.Sub = []*syntax.Regexp{p.enclosed()}
		p.closed[group.Cap] = group
		return group
	case '\\':
		return p.escape()
	default:
		return p.text(r)
	}
	return nil
}

func (p *parser) escape() *syntax.Regexp {
	if start := p.rest; !strings.HasPrefix(start, "0") {
		// Several digits are octal, unless there are that many groups.
		if n := p.number(10, 9); n > 0 && (n < 10 || n <= p.groups) {
			if p.closed[n] == nil || p.looking > 0 {
				refuse("invalid backreference number")
			}
			return &syntax.Regexp{Op: syntax.OpCapture, Name: referenceNode, Cap: n, Sub: []*syntax.Regexp{p.loosened(p.closed[n])}}
		}
		p.rest = start
	}
	letter := p.take(badEscape)
	if c := shorthand(letter); c != nil {
		return c.node(false, false)
	}
	return p.text(p.escaped(letter))
}

// loosened copies a group without what ties it to its place.
func (p *parser) loosened(n *syntax.Regexp) *syntax.Regexp {
	switch p.grow(1); n.Op {
	case syntax.OpCapture:
		return p.loosened(n.Sub[0])
	case syntax.OpBeginLine, syntax.OpEndLine, syntax.OpBeginText, syntax.OpEndText:
		return sequence(nil)
	}
	loose, before := *n, p.nodes
	loose.Sub = nil
	for _, sub := range n.Sub {
		loose.Sub = append(loose.Sub, p.loosened(sub))
	}
	p.repeatNodes(&loose, before)
	return &loose
}

// escaped returns the character that a backslash and a letter start.
func (p *parser) escaped(letter rune) rune {
	if i := strings.IndexRune("abBefnrtv", letter); i >= 0 {
		return rune("\a\b\\\x1b\f\n\r\t\v"[i])
	}
	code := -1
	length := len(p.rest)
	switch digits := map[rune]int{'u': 4, 'U': 8, 'x': 8}[letter]; {
	case letter == 'c':
		return p.take(badEscape) & 0x1f
	case digits > 0:
		code = p.number(16, digits)
		if letter != 'x' && length-len(p.rest) < digits {
			code = -1
		}
	case letter >= '0' && letter <= '7':
		p.rest = string(letter) + p.rest
		code = p.number(8, 3)
	case letter >= utf8.RuneSelf || !inWord(letter) || letter == '_':
		return letter
	}
	if code < 0 || code > unicode.MaxRune {
		refuse(badEscape)
	}
	return rune(code)
}

// quantified applies a quantifier, if one comes next, to an atom that began at a count of nodes.
func (p *parser) quantified(atom *syntax.Regexp, before int) *syntax.Regexp {
	n := &syntax.Regexp{Op: syntax.OpRepeat, Sub: []*syntax.Regexp{atom}, Max: -1}
	switch p.skip(); {
	case p.accept("*"):
	case p.accept("+"):
		n.Min = 1
	case p.accept("?"):
		n.Max = 1
	case p.seesBound() && p.accept("{"):
		n.Min = p.number(10, 4)
		if p.accept(",") {
			n.Max = p.number(10, 4)
		} else {
			n.Max = n.Min
			n.Flags = exactCount
		}
		if p.take("braces {} not balanced") != '}' || max(n.Min, n.Max) > maxRepeats || n.Max >= 0 && n.Max < n.Min {
			refuse("invalid repetition count(s)")
		}
	default:
		return atom
	}
	if p.accept("?") && n.Flags != exactCount {
		n.Flags = syntax.NonGreedy
	}
	p.repeatNodes(n, before)
	return n
}

// repeatNodes counts the copies that compiling makes of the nodes since before, if n repeats them.
func (p *parser) repeatNodes(n *syntax.Regexp, before int) {
	p.grow((p.nodes - before) * max(n.Min-1, n.Max-1, 0))
}
