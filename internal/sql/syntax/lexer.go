package syntax

import (
	"math/big"
	"strings"
	"unicode/utf8"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// MaxNameBytes is the length to which names are cut.
const MaxNameBytes = 63

type tokenKind uint8

const (
	endToken    tokenKind = iota
	badToken              // lexer.err says what is wrong
	wordToken             // a keyword or a name without quotes, in lower case
	symbolToken           // punctuation or an operator
	quotedToken           // a name in double quotes
	paramToken
	rowToken // see rowLexer
	bitToken // This and the following are the literals.
	integerToken
	numericToken
	stringToken
)

type token struct {
	text       string // with case folded and escapes undone
	start, end int32
	// link is a literal's ordinal. For an opening parenthesis, the parser sets
	// it to the index of the token that closes it, and for a row to its place in parser.rows.
	link     int32
	kind     tokenKind
	class    class
	needsAs  bool
	national bool // N'text', which is of type character
}

// is reports whether t is the given keyword or symbol.
func (t *token) is(text string) bool {
	return t.text == text && (t.kind == wordToken || t.kind == symbolToken)
}

// literal returns the node for a token of a literal's kind.
func (t *token) literal() Literal {
	return Literal{Position: Position(t.start + 1), Kind: literalKinds[t.kind], Text: t.text, Ordinal: int(t.link)}
}

var literalKinds = [...]LiteralKind{
	bitToken: BitLiteral, integerToken: IntegerLiteral, numericToken: NumericLiteral, stringToken: StringLiteral,
}

type lexer struct {
	src      string
	at       int
	literals int32
	// afterValue is set when the last token may have ended an operand, so that
	// a minus here may be a subtraction rather than a sign.
	afterValue bool
	err        *sqlerr.Error
}

// next scans one token into t.
func (l *lexer) next(t *token) {
	*t = token{}
	l.skipSpace()
	start := l.at
	if l.err == nil {
		l.scan(t)
	}
	t.start = int32(start)
	t.end = int32(l.at)
	if l.err != nil {
		t.kind = badToken
	}
	l.afterValue = true
	switch t.kind {
	case integerToken, numericToken, stringToken:
		l.literals++
		t.link = l.literals
	case symbolToken:
		l.afterValue = t.text == ")" || t.text == "]"
	case wordToken:
		switch t.text {
		case "select", "where", "and", "or", "when", "then", "else":
			l.afterValue = false
		}
	}
}

// fail records an error about the text from start up to the lexer's place.
func (l *lexer) fail(start int, problem string) {
	if l.err == nil {
		l.err = sqlerr.New(sqlerr.SyntaxError, `%s at or near "%s"`, problem, l.src[start:l.at]).At(start)
	}
}

// peek returns the byte that is ahead places on, or zero past the end.
func (l *lexer) peek(ahead int) byte {
	if l.at+ahead < len(l.src) {
		return l.src[l.at+ahead]
	}
	return 0
}

func isDigit(c byte) bool     { return '0' <= c && c <= '9' }
func isSpace(c byte) bool     { return c == ' ' || '\t' <= c && c <= '\r' }
func isNameStart(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c >= 0x80 }
func isNamePart(c byte) bool  { return isNameStart(c) || isDigit(c) || c == '$' }
func isOperator(c byte) bool  { return strings.IndexByte("=<>+-*/%~!@#^&|`?", c) >= 0 }

// digitValue returns the value of a hexadecimal digit, or 16 for another byte.
func digitValue(c byte) int {
	switch {
	case isDigit(c):
		return int(c - '0')
	case 'a' <= c|0x20 && c|0x20 <= 'f':
		return int(c|0x20-'a') + 10
	}
	return 16
}

func (l *lexer) skipSpace() {
	for {
		switch c := l.peek(0); {
		case isSpace(c):
			l.at++
		case c == '-' && l.peek(1) == '-':
			l.skipLine()
		case c == '/' && l.peek(1) == '*':
			l.skipComment()
		default:
			return
		}
	}
}

func (l *lexer) skipLine() {
	for l.at < len(l.src) && l.src[l.at] != '\n' && l.src[l.at] != '\r' {
		l.at++
	}
}

func (l *lexer) skipComment() {
	start := l.at
	for depth := 0; l.at < len(l.src); {
		switch {
		case l.peek(0) == '/' && l.peek(1) == '*':
			depth++
			l.at += 2
		case l.peek(0) == '*' && l.peek(1) == '/':
			l.at += 2
			depth--
			if depth == 0 {
				return
			}
		default:
			l.at++
		}
	}
	l.fail(start, "unterminated /* comment")
}

func (l *lexer) scan(t *token) {
	start := l.at
	switch c, following := l.peek(0), l.peek(1); {
	case l.at == len(l.src):
		t.kind = endToken
	case c == ',' || c == '(' || c == ')':
		l.at++
		t.kind = symbolToken
		t.text = l.src[start:l.at]
	case isNameStart(c):
		if following != '\'' && following != '&' || !l.scanPrefixed(t) {
			l.scanWord(t)
		}
	case isDigit(c), c == '.' && isDigit(following):
		l.scanNumber(t)
	case c == '\'':
		t.kind = stringToken
		t.text = l.scanQuoted(start, false)
	case c == '"':
		t.kind = quotedToken
		t.text = CutName(l.scanQuoted(start, false))
	case c == '$':
		l.scanDollar(t)
	case c == '-' && isDigit(following) && !l.afterValue && l.scanNegative(t):
	case isOperator(c):
		l.scanOperator(t)
	default:
		l.at++
		if c == ':' && (following == ':' || following == '=') || c == '.' && following == '.' {
			l.at++
		}
		t.kind = symbolToken
		t.text = l.src[start:l.at]
	}
}

func (l *lexer) scanWord(t *token) {
	start := l.at
	for isNamePart(l.peek(0)) {
		l.at++
	}
	word := CutName(l.src[start:l.at])
	var buffer [MaxNameBytes]byte
	folded := buffer[:len(word)]
	for i := range len(word) {
		folded[i] = word[i]
		if 'A' <= word[i] && word[i] <= 'Z' {
			folded[i] |= 0x20
		}
	}
	t.kind = wordToken
	t.text = word
	if k, ok := keywords[string(folded)]; ok {
		t.text = k.word
		t.class = k.class
		t.needsAs = k.needsAs
	} else if string(folded) != word {
		t.text = string(folded)
	}
}

// CutName cuts a name to MaxNameBytes.
func CutName(name string) string { return Clip(name, MaxNameBytes) }

// Clip cuts text to at most the given number of bytes, between characters.
func Clip(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	for bytes > 0 && !utf8.RuneStart(text[bytes]) {
		bytes--
	}
	return text[:bytes]
}

// scanNegative takes a sign as part of its number, so that -5 is one literal
// to Fingerprint. It declines in -5::text, where the cast binds tighter.
func (l *lexer) scanNegative(t *token) bool {
	trial := *l
	trial.at++
	trial.scanNumber(t)
	end := trial.at
	trial.skipSpace()
	if trial.err != nil || trial.peek(0) == ':' && trial.peek(1) == ':' {
		return false
	}
	if signed := l.src[l.at:end]; signed[1:] == t.text {
		t.text = signed
	} else {
		t.text = "-" + t.text
	}
	l.at = end
	return true
}

// maxRadixDigits bounds a hexadecimal, octal or binary literal, whose
// conversion to decimal takes more than linear time.
const maxRadixDigits = 1 << 16

func (l *lexer) scanNumber(t *token) {
	start := l.at
	t.kind = integerToken
	if base := radix(l.peek(1)); l.peek(0) == '0' && base != 0 {
		l.at += 2
		l.skipDigits(base)
		if l.at-start > maxRadixDigits {
			l.err = sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format").At(start)
			return
		}
		n, ok := new(big.Int).SetString(l.src[start:l.at], 0)
		if !ok {
			l.fail(start, "invalid integer")
			return
		}
		t.text = n.String()
	} else {
		l.skipDigits(10)
		if l.peek(0) == '.' && l.peek(1) != '.' {
			t.kind = numericToken
			l.at++
			if isDigit(l.peek(0)) {
				l.skipDigits(10)
			}
		}
		signed := l.peek(1) == '+' || l.peek(1) == '-'
		if l.peek(0)|0x20 == 'e' && (isDigit(l.peek(1)) || signed && isDigit(l.peek(2))) {
			t.kind = numericToken
			l.at += 2
			l.skipDigits(10)
		}
		t.text = l.src[start:l.at]
		if strings.IndexByte(t.text, '_') >= 0 {
			t.text = strings.ReplaceAll(t.text, "_", "")
		}
	}
	l.refuseJunk(start, "numeric literal")
}

func radix(letter byte) int {
	switch letter | 0x20 {
	case 'x':
		return 16
	case 'o':
		return 8
	case 'b':
		return 2
	}
	return 0
}

func (l *lexer) skipDigits(base int) {
	if base == 10 {
		at := l.at
		for at < len(l.src) && isDigit(l.src[at]) {
			at++
		}
		l.at = at
	}
	for digitValue(l.peek(0)) < base || l.peek(0) == '_' && digitValue(l.peek(1)) < base {
		l.at++
	}
}

func (l *lexer) refuseJunk(start int, after string) {
	if isNameStart(l.peek(0)) {
		for isNamePart(l.peek(0)) {
			l.at++
		}
		l.fail(start, "trailing junk after "+after)
	}
}

func (l *lexer) scanOperator(t *token) {
	start := l.at
	for l.at++; isOperator(l.peek(0)); l.at++ {
		if rest := l.src[l.at:]; strings.HasPrefix(rest, "--") || strings.HasPrefix(rest, "/*") {
			break
		}
		if l.at-start > MaxNameBytes {
			l.fail(start, "operator too long")
			return
		}
	}
	// In a<-1 the minus is a sign. Only an operator with a character that
	// standard SQL lacks may end in one.
	text := l.src[start:l.at]
	if len(text) > 1 && !strings.ContainsAny(text, "~!@#%^&|`?") {
		text = text[:1+len(strings.TrimRight(text[1:], "+-"))]
		l.at = start + len(text)
	}
	if text == "!=" {
		text = "<>"
	}
	t.kind = symbolToken
	t.text = text
}
