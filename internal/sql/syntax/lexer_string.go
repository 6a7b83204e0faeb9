package syntax

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// scanPrefixed scans E'..', B'..', X'..', N'..', U&'..' or U&"..", if the text
// goes on with one of them.
func (l *lexer) scanPrefixed(t *token) bool {
	start := l.at
	switch prefix, quoted := l.peek(0)|0x20, l.peek(1) == '\''; {
	case quoted && (prefix == 'e' || prefix == 'n'):
		l.at++
		t.kind = stringToken
		t.text = l.scanQuoted(start, prefix == 'e')
		t.national = prefix == 'n'
	case quoted && (prefix == 'b' || prefix == 'x'):
		l.at++
		t.kind = bitToken
		t.text = string(rune(prefix)) + l.scanQuoted(start, false)
	case !quoted && prefix == 'u' && l.peek(2) == '\'':
		l.at += 2
		t.kind = stringToken
		t.text = l.scanUnicode(start)
	case !quoted && prefix == 'u' && l.peek(2) == '"':
		l.at += 2
		t.kind = quotedToken
		t.text = CutName(l.scanUnicode(start))
	default:
		return false
	}
	return true
}

// scanQuoted scans from an opening quote of either kind, and returns what it
// encloses. Only text with escapes or doubled quotes is copied.
func (l *lexer) scanQuoted(start int, backslashes bool) string {
	quote := l.peek(0)
	var text []byte
	l.at++
	for from := l.at; l.at < len(l.src) && l.err == nil; {
		c := l.src[l.at]
		if c != quote && !backslashes {
			skipped := strings.IndexByte(l.src[l.at:], quote)
			if skipped < 0 {
				skipped = len(l.src) - l.at
			}
			l.at += skipped
			continue
		}
		if c != quote && c != '\\' {
			l.at++
			continue
		}
		piece := l.src[from:l.at]
		l.at++
		switch {
		case c == '\\':
			text = l.appendEscape(append(text, piece...))
		case l.peek(0) == quote:
			text = append(append(text, piece...), quote)
			l.at++
		case quote == '\'' && l.continuesOnNextLine():
			text = append(text, piece...)
		case text != nil:
			return l.validText(append(text, piece...), start)
		default:
			if piece == "" && quote == '"' {
				l.fail(start, "zero-length delimited identifier")
			}
			return piece
		}
		from = l.at
	}
	what := "string"
	if quote == '"' {
		what = "identifier"
	}
	l.fail(start, "unterminated quoted "+what)
	return ""
}

// continuesOnNextLine steps into a string that follows after a line break,
// which SQL joins to the one before.
func (l *lexer) continuesOnNextLine() bool {
	trial := *l
	for broken := false; ; {
		switch c := trial.peek(0); {
		case isSpace(c):
			broken = broken || c == '\n' || c == '\r'
			trial.at++
		case c == '-' && trial.peek(1) == '-':
			trial.skipLine()
		case c == '\'' && broken:
			l.at = trial.at + 1
			return true
		default:
			return false
		}
	}
}

// validText refuses what escapes can spell and text cannot hold.
func (l *lexer) validText(text []byte, start int) string {
	for rest := text; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		if r == 0 || r == utf8.RuneError && size == 1 {
			l.err = sqlerr.New(sqlerr.CharacterNotInRepertoire,
				`invalid byte sequence for encoding "UTF8": 0x%02x`, rest[0]).At(start)
			break
		}
		rest = rest[size:]
	}
	return string(text)
}

// appendEscape reads what follows a backslash.
func (l *lexer) appendEscape(text []byte) []byte {
	switch c := l.peek(0); {
	case l.at == len(l.src):
		return text
	case digitValue(c) < 8:
		return append(text, l.scanByte(8, 3))
	case c == 'x' && digitValue(l.peek(1)) < 16:
		l.at++
		return append(text, l.scanByte(16, 2))
	case c == 'u' || c == 'U':
		r, size := codePoint(l.src[l.at-1:], backslashEscape)
		if size == 0 {
			l.err = sqlerr.New(sqlerr.InvalidEscapeSequence, "invalid Unicode escape").At(l.at - 1)
			return text
		}
		l.at += size - 1
		return utf8.AppendRune(text, r)
	default:
		l.at++
		if i := strings.IndexByte("bfnrtv", c); i >= 0 {
			c = "\b\f\n\r\t\v"[i]
		}
		return append(text, c)
	}
}

func (l *lexer) scanByte(base, maxDigits int) byte {
	value := 0
	for ; maxDigits > 0 && digitValue(l.peek(0)) < base; maxDigits-- {
		value = value*base + digitValue(l.peek(0))
		l.at++
	}
	return byte(value)
}

// An escapeSyntax tells where the digits of the Unicode escape at the start of
// s lie. If none is there, it returns an empty range.
type escapeSyntax func(s string) (from, to int)

func backslashEscape(s string) (from, to int) {
	switch {
	case strings.HasPrefix(s, `\u`):
		return 2, 6
	case strings.HasPrefix(s, `\U`):
		return 2, 10
	}
	return 0, 0
}

// codePoint decodes one escape, or two that form a surrogate pair. The size is
// zero if they are not valid.
func codePoint(s string, syntax escapeSyntax) (r rune, size int) {
	one := func(s string) (rune, int) {
		from, to := syntax(s)
		if to > len(s) {
			return 0, 0
		}
		n, err := strconv.ParseUint(s[from:to], 16, 31)
		if err != nil || n > utf8.MaxRune {
			return 0, 0
		}
		return rune(n), to
	}
	if r, size = one(s); !utf16.IsSurrogate(r) {
		return r, size
	}
	low, more := one(s[size:])
	if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
		return 0, 0
	}
	return r, size + more
}

// scanUnicode scans the quoted part of U&'..' and any UESCAPE clause.
func (l *lexer) scanUnicode(start int) string {
	rest := l.scanQuoted(start, false)
	escape := l.scanEscapeClause(start)
	syntax := func(s string) (from, to int) {
		switch {
		case strings.HasPrefix(s, escape+"+"):
			return 2, 8
		case strings.HasPrefix(s, escape):
			return 1, 5
		}
		return 0, 0
	}
	var text []byte
	for rest != "" && l.err == nil {
		if strings.HasPrefix(rest, escape+escape) {
			text = append(text, escape...)
			rest = rest[2:]
		} else if rest[:1] != escape {
			text = append(text, rest[0])
			rest = rest[1:]
		} else if r, size := codePoint(rest, syntax); size > 0 {
			text = utf8.AppendRune(text, r)
			rest = rest[size:]
		} else {
			l.fail(start, "invalid Unicode escape")
		}
	}
	return l.validText(text, start)
}

func (l *lexer) scanEscapeClause(start int) string {
	trial := *l
	var word token
	trial.skipSpace()
	trial.scanWord(&word)
	if !word.is("uescape") {
		return `\`
	}
	*l = trial
	l.skipSpace()
	if c := l.peek(1); l.peek(0) == '\'' && l.peek(2) == '\'' &&
		digitValue(c) == 16 && !isSpace(c) && !strings.ContainsRune(`+'"`, rune(c)) {
		l.at += 3
		return l.src[l.at-2 : l.at-1]
	}
	l.fail(start, "invalid Unicode escape character")
	return `\`
}

// scanDollar scans $1 or $tag$ text $tag$.
func (l *lexer) scanDollar(t *token) {
	start := l.at
	l.at++
	if isDigit(l.peek(0)) {
		for isDigit(l.peek(0)) {
			l.at++
		}
		t.kind = paramToken
		t.text = l.src[start+1 : l.at]
		l.refuseJunk(start, "parameter")
		return
	}
	for isNameStart(l.peek(0)) || isDigit(l.peek(0)) {
		l.at++
	}
	if l.peek(0) != '$' {
		l.at = start + 1
		t.kind = symbolToken
		t.text = "$"
		return
	}
	l.at++
	text, rest, closed := strings.Cut(l.src[l.at:], l.src[start:l.at])
	l.at = len(l.src) - len(rest)
	if !closed {
		l.fail(start, "unterminated dollar-quoted string")
	}
	t.kind = stringToken
	t.text = text
}
