package syntax

import "slices"

// A load by INSERT has millions of literals. As tokens, with their commas, they would take more memory than they
// do in the tree. So after the first row of VALUES, each that has only literals is scanned as one token.

// maxRowLiterals is more than a table has columns.
const maxRowLiterals = 2048

// rowLexer is a lexer that yields such rows.
type rowLexer struct {
	lexer
	// row has the items of the last rowToken, and copiedBytes counts their texts that are not part of the source.
	row         []Literal
	copiedBytes int

	// depth counts the open parentheses, and listDepth is that of the latest VALUES.
	depth, listDepth int
	place            listPlace
}

// listPlace is what has come last, at the depth of VALUES.
type listPlace uint8

const (
	outsideList listPlace = iota
	afterDot              // so that "values" is a name
	afterKeyword
	afterRow
	afterComma
)

// next scans one token into t.
func (l *rowLexer) next(t *token) {
	l.lexer.next(t)
	opens := t.is("(")
	switch {
	case t.is("values") && l.place != afterDot:
		l.listDepth = l.depth
		l.place = afterKeyword
	case l.place >= afterKeyword && l.depth > l.listDepth: // inside a row
	case opens && l.place == afterComma && l.scanRow(t):
		l.place = afterRow
		return
	case opens && (l.place == afterKeyword || l.place == afterComma):
		l.place = afterRow
	case l.place == afterRow && t.is(","):
		l.place = afterComma
	case t.is("."):
		l.place = afterDot
	default:
		l.place = outsideList
	}
	if opens {
		l.depth++
	} else if t.is(")") {
		l.depth--
	}
}

// scanRow makes a rowToken of an opening parenthesis, if nothing but literals follow up to the closing one.
func (l *rowLexer) scanRow(row *token) bool {
	trial := l.lexer
	l.row = l.row[:0]
	l.copiedBytes = 0
	var t token
	for len(l.row) < maxRowLiterals {
		trial.next(&t)
		literal, ok := t.asLiteral()
		if !ok {
			return false
		}
		l.row = append(l.row, literal)
		if !trial.spells(&t) {
			l.copiedBytes += len(t.text)
		}
		if trial.peek(0) == ',' { // Most are, and this spares a token.
			trial.at++
			trial.afterValue = false
			continue
		}
		trial.next(&t)
		if t.is(")") {
			l.lexer = trial
			row.kind = rowToken
			row.end = t.end
			return true
		}
		if !t.is(",") {
			return false
		}
	}
	return false
}

// asLiteral returns the node for a token that is a whole literal.
func (t *token) asLiteral() (_ Literal, ok bool) {
	switch {
	case t.kind >= bitToken:
		return t.literal(), !t.national
	case t.is("null"):
		return Literal{Position: Position(t.start + 1), Kind: NullLiteral}, true
	}
	return Literal{Position: Position(t.start + 1), Kind: BoolLiteral, Text: t.text}, t.is("true") || t.is("false")
}

// keepRow returns the items of the last rowToken, in memory of their own.
func (l *rowLexer) keepRow() []Expr {
	literals := slices.Clone(l.row)
	row := make([]Expr, len(literals))
	for i := range literals {
		row[i] = &literals[i]
	}
	return row
}

// valuesRow parses a row of VALUES.
func (p *parser) valuesRow() []Expr {
	if p.peek(0).kind == rowToken {
		return p.rows[p.take().link]
	}
	return enclosed(p, (*parser).expr)
}
