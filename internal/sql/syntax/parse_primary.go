package syntax

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// maxParams is the most parameters that the protocol can carry.
const maxParams = 1<<16 - 1

// primary parses an operand that no operator splits.
func (p *parser) primary() Expr {
	at := p.pos()
	switch t := p.peek(0); t.kind {
	case integerToken, numericToken, stringToken, bitToken:
		literal := new(p.take().literal())
		if t.national {
			return &Cast{at, literal, &TypeName{Name: systemName(at, "bpchar")}}
		}
		return literal
	case paramToken:
		n, err := strconv.Atoi(p.take().text)
		if err != nil || n < 1 || n > maxParams {
			p.refuse(at, sqlerr.UndefinedParameter, "there is no parameter $%s", t.text)
		}
		return p.indirection(&Param{at, n})
	case symbolToken:
		return p.enclosedExpr()
	case wordToken:
		if t.class != unreserved || t.text == "double" {
			if e := p.keywordExpr(); e != nil {
				return e
			}
		}
	}
	return p.namedExpr()
}

// enclosedExpr parses a subquery, a row or an expression in parentheses.
func (p *parser) enclosedExpr() Expr {
	at := p.pos()
	if p.seesSubquery() {
		return p.indirection(&Subquery{at, p.subquery()})
	}
	p.expect("(")
	e := p.expr()
	if p.accept(",") {
		fields := append([]Expr{e}, list(p, (*parser).expr)...)
		p.expect(")")
		return p.overlaps(&Row{Position: at, Fields: fields})
	}
	p.expect(")")
	return p.indirection(e)
}

func (p *parser) overlaps(left *Row) Expr {
	at := p.pos()
	if !p.accept("overlaps") {
		return left
	}
	p.accept("row")
	right := enclosed(p, (*parser).expr)
	if len(left.Fields) != 2 || len(right) != 2 {
		side := "right"
		if len(left.Fields) != 2 {
			side = "left"
		}
		p.refuse(at, sqlerr.SyntaxError, "wrong number of parameters on %s side of OVERLAPS expression",
			side)
	}
	return systemCall(at, "overlaps", append(left.Fields, right...)...)
}

// indirection parses the subscripts and field selections after e.
func (p *parser) indirection(e Expr) Expr {
	for ; ; p.deepen() {
		switch at := p.pos(); {
		case p.sees("["):
			s := &Subscript{Position: at, Expr: e}
			for p.sees("[") {
				s.Indexes = append(s.Indexes, p.subscript())
			}
			e = s
		case p.accept(".", "*"):
			return &Field{Position: at, Expr: e, Star: true}
		case p.accept("."):
			e = &Field{Position: at, Expr: e, Name: p.label()}
		default:
			return e
		}
	}
}

func (p *parser) subscript() (i Index) {
	p.expect("[")
	if !p.sees(":") {
		i.Upper = p.expr()
	}
	if p.accept(":") {
		i = Index{Lower: i.Upper, Slice: true}
		if !p.sees("]") {
			i.Upper = p.expr()
		}
	}
	p.expect("]")
	return i
}

// namedExpr parses a column, a call, or a literal after the name of its type.
func (p *parser) namedExpr() Expr {
	at := p.pos()
	start := p.index
	first := p.peek(0)
	if !first.isIdent() && (first.class != functionOnly || !p.peek(1).is("(")) {
		p.unexpected()
	}
	p.take()
	for p.sees(".") && p.peek(1).isLabel() {
		p.index += 2
	}
	parts := (p.index - start + 1) / 2
	if callable := first.class != columnOnly || parts > 1; callable && (p.sees("(") || p.peek(0).kind == stringToken) {
		typed := !p.sees("(") || p.peek(1).kind == integerToken && p.afterParentheses(0).kind == stringToken
		p.index = start
		if typed {
			t := p.typeName()
			return &Cast{at, p.stringLiteral(), t}
		}
		return p.call()
	}
	// The node and a short list of names take one allocation together.
	both := &struct {
		ColumnRef
		names [2]string
	}{}
	both.ColumnRef = ColumnRef{Position: at, Names: both.names[:0]}
	for i := range parts {
		both.Names = append(both.Names, p.tokens[start+2*i].text)
	}
	if both.Star = p.accept(".", "*"); both.Star {
		return &both.ColumnRef
	}
	return p.indirection(&both.ColumnRef)
}

// afterParentheses returns the token after the one that closes the parenthesis
// that is ahead places on.
func (p *parser) afterParentheses(ahead int) *token {
	return p.peek(int(p.peek(ahead).link) + 1 - p.index)
}

func (p *parser) stringLiteral() Expr {
	if p.peek(0).kind != stringToken {
		p.unexpected()
	}
	return p.primary()
}

// keywordExpr parses an operand that starts with a keyword, or returns nil if
// the keyword is only a name here.
func (p *parser) keywordExpr() Expr {
	at := p.pos()
	word := p.peek(0).text
	switch word {
	case "null":
		p.take()
		return &Literal{Position: at}
	case "true", "false":
		return &Literal{Position: at, Kind: BoolLiteral, Text: p.take().text}
	case "default":
		p.take()
		return &Default{at}
	case "case":
		return p.caseExpr()
	case "array":
		p.take()
		if p.sees("(") {
			return &Array{Position: at, Query: p.subquery()}
		}
		return p.arrayElements(at)
	case "current_time", "current_timestamp", "localtime", "localtimestamp":
		v := &SessionValue{at, p.take().text, -1}
		if digits := p.precision(); digits != nil {
			v.Precision = digits[0]
		}
		return v
	case "current_date", "current_user", "current_role", "session_user", "system_user", "user", "current_catalog":
		return &SessionValue{at, p.take().text, -1}
	case "current_schema":
		if !p.peek(1).is("(") {
			return &SessionValue{at, p.take().text, -1}
		}
	case "collation":
		p.lacks("", "collation for")
	}
	if p.peek(1).is("(") {
		if e := p.keywordCall(); e != nil {
			return e
		}
	}
	return p.typedLiteral()
}

// typedLiteral parses a string after a keyword type, or returns nil.
func (p *parser) typedLiteral() Expr {
	at := p.pos()
	start := p.index
	t := p.keywordType(false)
	if t == nil || p.peek(0).kind != stringToken {
		p.index = start
		return nil
	}
	c := &Cast{at, p.stringLiteral(), t}
	if t.Name.Name == "interval" && t.Modifiers == nil {
		t.Modifiers = p.intervalFields()
	}
	return c
}

func (p *parser) caseExpr() Expr {
	c := &Case{Position: p.pos()}
	p.take()
	if !p.sees("when") {
		c.Operand = p.expr()
	}
	for len(c.Whens) == 0 || p.sees("when") {
		p.expect("when")
		condition := p.expr()
		p.expect("then")
		c.Whens = append(c.Whens, When{condition, p.expr()})
	}
	c.Else = p.clause("else")
	p.expect("end")
	return c
}

func (p *parser) arrayElements(at Position) Expr {
	defer p.ascend(p.descend())
	a := &Array{Position: at}
	p.expect("[")
	if p.sees("[") {
		a.Elements = list(p, func(p *parser) Expr { return p.arrayElements(p.pos()) })
	} else if !p.sees("]") {
		a.Elements = list(p, (*parser).expr)
	}
	p.expect("]")
	return a
}

// keywordCall parses what looks like a call and has a grammar of its own, or
// returns nil.
func (p *parser) keywordCall() Expr {
	at := p.pos()
	word := p.peek(0).text
	var arguments func(Position) Expr
	switch word {
	case "exists":
		p.take()
		return &Exists{at, p.subquery()}
	case "row":
		p.take()
		return p.overlaps(&Row{Position: at, Fields: possiblyEmpty(p, (*parser).expr)})
	case "coalesce", "greatest", "least":
		return &Conditional{at, p.take().text, enclosed(p, (*parser).expr)}
	case "grouping":
		p.take()
		return &Grouping{at, enclosed(p, (*parser).expr)}
	case "merge_action":
		name := p.take().text
		p.expect("(", ")")
		return &Conditional{at, name, nil}
	case "normalize":
		arguments = p.normalizeArguments
	case "nullif":
		arguments = p.nullifArguments
	case "cast":
		arguments = p.castArguments
	case "extract":
		arguments = p.extractArguments
	case "position":
		arguments = p.positionArguments
	case "substring":
		arguments = p.substringArguments
	case "overlay":
		arguments = p.overlayArguments
	case "trim":
		arguments = p.trimArguments
	default:
		if strings.HasPrefix(word, "json") {
			return p.jsonCall()
		}
		if strings.HasPrefix(word, "xml") || word == "treat" {
			p.unsupported(strings.ToUpper(word) + "()")
		}
		return nil
	}
	p.index += 2
	e := arguments(at)
	p.expect(")")
	return e
}

func (p *parser) nullifArguments(at Position) Expr {
	first := p.expr()
	p.expect(",")
	return &Conditional{at, "nullif", []Expr{first, p.expr()}}
}

var normalForms = []string{"nfc", "nfd", "nfkc", "nfkd"}

func normalForm(at Position, word string) Expr {
	return &Literal{Position: at, Kind: StringLiteral, Text: strings.ToUpper(cmp.Or(word, "nfc"))}
}

func (p *parser) normalizeArguments(at Position) Expr {
	c := systemCall(at, "normalize", p.expr())
	if p.accept(",") {
		c.Args = append(c.Args, normalForm(p.pos(), p.expectPhrase(normalForms...)))
	}
	return c
}

func (p *parser) castArguments(at Position) Expr {
	e := p.expr()
	p.expect("as")
	return &Cast{at, e, p.typeName()}
}

func (p *parser) extractArguments(at Position) Expr {
	field := &Literal{Position: p.pos(), Kind: StringLiteral, Text: p.wordOrString()}
	p.expect("from")
	return keyworded(systemCall(at, "extract", field, p.expr()))
}

func (p *parser) positionArguments(at Position) Expr {
	sought := p.exprAt(matchLevel + 1)
	p.expect("in")
	return keyworded(systemCall(at, "position", p.exprAt(matchLevel+1), sought))
}

func (p *parser) substringArguments(at Position) Expr {
	c := systemCall(at, "substring", list(p, (*parser).expr)...)
	if len(c.Args) > 1 {
		return c
	}
	if pattern := p.clause("similar"); pattern != nil {
		p.expect("escape")
		c.Args = append(c.Args, pattern, p.expr())
		return c
	}
	from := p.clause("from")
	count := p.clause("for")
	if from == nil && count != nil {
		if from = p.clause("from"); from == nil {
			from = &Literal{Kind: IntegerLiteral, Text: "1"}
			count = &Cast{Expr: count, Type: &TypeName{Name: systemName(0, "int4")}}
		}
	}
	c.Args = appendPresent(c.Args, from, count)
	c.Keywords = from != nil
	return c
}

func (p *parser) overlayArguments(at Position) Expr {
	c := systemCall(at, "overlay", list(p, (*parser).expr)...)
	if replacement := p.clause("placing"); replacement != nil {
		p.expect("from")
		c.Args, c.Keywords = appendPresent(c.Args, replacement, p.expr(), p.clause("for")), len(c.Args) == 1
	}
	return c
}

func (p *parser) trimArguments(at Position) Expr {
	name := "btrim"
	switch p.acceptPhrase("both", "leading", "trailing") {
	case "leading":
		name = "ltrim"
	case "trailing":
		name = "rtrim"
	}
	p.accept("from")
	args := list(p, (*parser).expr)
	if len(args) == 1 && p.accept("from") {
		args = append(list(p, (*parser).expr), args[0])
	}
	c := systemCall(at, name, args...)
	c.Keywords = len(args) <= 2
	return c
}

func appendPresent(to []Expr, exprs ...Expr) []Expr {
	for _, e := range exprs {
		if e != nil {
			to = append(to, e)
		}
	}
	return to
}
