package syntax

// Token is a token, for the parser of a language that embeds SQL.
type Token struct {
	Text       string // with case folded and escapes undone
	Start, End int    // byte offsets
	kind       tokenKind
}

// Is reports whether t is the given keyword or symbol.
func (t Token) Is(text string) bool {
	return t.Text == text && (t.kind == wordToken || t.kind == symbolToken)
}

// IsName reports whether t is a word, a name in quotes or a parameter, whose
// Text is then like "$1".
func (t Token) IsName() bool {
	return t.kind == wordToken || t.kind == quotedToken || t.kind == paramToken
}

// IsString reports whether t is a string literal.
func (t Token) IsString() bool { return t.kind == stringToken }

// Tokens cuts a text into tokens.
func Tokens(text string) ([]Token, error) {
	return parse(nil, text, func(p *parser) (all []Token) {
		for p.peek(0).kind != endToken {
			t := p.take()
			sigil := ""
			if t.kind == paramToken {
				sigil = "$"
			}
			all = append(all, Token{sigil + t.text, int(t.start), int(t.end), t.kind})
		}
		return all
	})
}
