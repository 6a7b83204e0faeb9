package regex

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// Alphabetic is Unicode's property of that name.
var Alphabetic = []*unicode.RangeTable{unicode.L, unicode.Nl, unicode.Other_Alphabetic, unicode.Other_Lowercase, unicode.Other_Uppercase}

func inWord(r rune) bool { return r == '_' || r >= '0' && r <= '9' || unicode.In(r, Alphabetic...) }

// A class holds the first and the last character of each of its ranges.
type class []rune

// classOf lists on first use the characters of some tables, but for those in others.
func classOf(extra string, tables []*unicode.RangeTable, except ...*unicode.RangeTable) func() class {
	return sync.OnceValue(func() class {
		c := class(extra)
		rangetable.Visit(rangetable.Merge(tables...), func(r rune) {
			switch last := len(c) - 1; {
			case unicode.In(r, except...):
			case last > 0 && c[last] == r-1:
				c[last] = r
			default:
				c = append(c, r, r)
			}
		})
		return c
	})
}

type tables = []*unicode.RangeTable

var visible = tables{unicode.L, unicode.M, unicode.N, unicode.P, unicode.S, unicode.Cf, unicode.Co}

// classes are as PostgreSQL's builtin locale C.UTF-8 has them.
var classes = map[string]func() class{
	"alpha": classOf("", Alphabetic), "alnum": classOf("09", Alphabetic), "word": classOf("09__", Alphabetic),
	"digit": classOf("09", nil), "xdigit": classOf("09AFaf", nil), "ascii": classOf("\x00\x7f", nil),
	"blank": classOf("  \t\t", nil), "cntrl": classOf("\x00\x1f\x7f\u009f", nil), "space": classOf("", tables{unicode.White_Space}),
	"upper": classOf("", tables{unicode.Lu, unicode.Other_Uppercase}), "lower": classOf("", tables{unicode.Ll, unicode.Other_Lowercase}),
	"punct": classOf("", tables{unicode.P, unicode.S}, Alphabetic...),
	"graph": classOf("", visible), "print": classOf("", append(tables{unicode.Zs}, visible...)),
}

// Go folds a class, and prints one, by visiting each of its characters up to the last that has a case. It
// does not poll, and takes some milliseconds for a wide class.
const (
	lastWithCase    = 0x1e943
	maxFoldedRunes  = 100 * lastWithCase // in all the classes of a pattern
	maxPrintedRunes = 32 * lastWithCase
)

// visited returns how many characters of the class Go visits.
func (c class) visited() (runes int) {
	for pair := range slices.Chunk(c, 2) {
		runes += int(max(min(pair[1], lastWithCase)-pair[0]+1, 0))
	}
	return runes
}

// node returns what matches a character of the class, or else any other.
func (c class) node(negated, foldCase bool) *syntax.Regexp {
	// Go's parser sorts, folds and negates.
	text := []byte("[")
	if foldCase {
		text = []byte("(?i)[")
	}
	if negated {
		text = append(text, '^')
	}
	for pair := range slices.Chunk(c, 2) {
		text = fmt.Appendf(text, `\x{%x}-\x{%x}`, pair[0], pair[1])
	}
	n, err := syntax.Parse(string(text)+"]", syntax.Perl)
	if err != nil {
		refuse("invalid character range")
	}
	return n
}

// shorthand returns the class that a letter after a backslash stands for, or nil.
func shorthand(letter rune) class {
	named := classes[map[rune]string{'d': "digit", 's': "space", 'w': "word"}[unicode.ToLower(letter)]]
	switch {
	case named == nil:
		return nil
	case unicode.IsUpper(letter):
		return named().node(true, false).Rune
	}
	return named()
}

// bracket parses what follows [.
func (p *parser) bracket() *syntax.Regexp {
	negated := p.accept("^")
	var c class
	for first := true; first || !p.accept("]"); first = false {
		low, many := p.bracketItem()
		high := low
		if !strings.HasPrefix(p.rest, "-]") && p.accept("-") {
			var more class
			if high, more = p.bracketItem(); many != nil || more != nil || high < low {
				refuse("invalid character range")
			}
		}
		if many == nil {
			many = class{low, high}
		}
		c = append(c, many...)
		p.grow(len(many) / 64)
	}
	if negated && p.stopsAtNewline {
		c = append(c, '\n', '\n')
	}
	if p.foldCase {
		p.foldedRunes += c.visited()
	}
	if p.foldedRunes > maxFoldedRunes {
		refuse(tooComplex)
	}
	return c.node(negated, p.foldCase)
}

// bracketItem parses one character or a class.
func (p *parser) bracketItem() (rune, class) {
	const unbalanced = "brackets [] not balanced"
	for _, mark := range []string{":", ".", "="} {
		if !p.accept("[" + mark) {
			continue
		}
		name, rest, closed := strings.Cut(p.rest, mark+"]")
		switch p.rest = rest; {
		case !closed:
			refuse(unbalanced)
		case mark != ":" && utf8.RuneCountInString(name) == 1:
			return []rune(name)[0], nil
		case mark != ":":
			panic(sqlerr.Refusal{Err: sqlerr.Unsupported("a named character in a regular expression")})
		case classes[name] == nil:
			refuse("invalid character class")
		case p.foldCase && (name == "upper" || name == "lower"):
			name = "alpha"
		}
		return 0, classes[name]()
	}
	if r := p.take(unbalanced); r != '\\' {
		return r, nil
	}
	letter := p.take(badEscape)
	if c := shorthand(letter); c != nil {
		return 0, c
	}
	return p.escaped(letter), nil
}
