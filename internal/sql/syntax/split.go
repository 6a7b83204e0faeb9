package syntax

import (
	"slices"
	"strings"
)

// A Splitter finds where a statement ends, in a text that arrives bit by bit.
type Splitter struct {
	// Started is set once the text holds more than space and whole comments.
	Started bool

	scanned        int
	parens, blocks int // that are open; a block is BEGIN ATOMIC, or a CASE in one
	afterBegin     bool
}

// End returns the length of the first statement with its semicolon, or 0 if more is needed. Each
// text must continue the one before. One that is no SQL ends with it, for the parser to refuse.
func (s *Splitter) End(text string) int {
	source := lexer{src: text, at: s.scanned}
	for t := new(token); ; s.scanned, s.afterBegin = source.at, t.is("begin") {
		source.next(t)
		open := t.kind == badToken && strings.HasPrefix(source.err.Message, "unterminated")
		s.Started = s.scanned > 0 || t.kind != endToken
		switch {
		case open || t.kind == endToken:
			return 0
		case t.kind == badToken:
			return len(text)
		case t.is(";") && s.parens <= 0 && s.blocks == 0:
			return source.at
		case t.is("("):
			s.parens++
		case t.is(")"):
			s.parens--
		case t.is("atomic") && s.afterBegin, t.is("case") && s.blocks > 0:
			s.blocks++
		case t.is("end") && s.blocks > 0:
			s.blocks--
		}
	}
}

// FindKeyword returns the first of some keywords that stands outside parentheses, and the offset
// after it. What follows need not be SQL. It returns "" if there is none.
func FindKeyword(text string, keywords ...string) (keyword string, end int) {
	source := lexer{src: text}
	parens := 0
	for t := new(token); ; {
		source.next(t)
		switch i := slices.IndexFunc(keywords, t.is); {
		case t.kind == endToken || t.kind == badToken:
			return "", 0
		case t.is("("):
			parens++
		case t.is(")"):
			parens--
		case i >= 0 && parens == 0:
			return keywords[i], source.at
		}
	}
}
