package syntax

import "strings"

// precedence orders the operators, loosest first.
type precedence uint8

const (
	notInfix precedence = iota
	orLevel
	andLevel
	notLevel
	isLevel
	compareLevel
	matchLevel // BETWEEN, IN, LIKE
	otherLevel // any operator without a level of its own
	addLevel
	multiplyLevel
	powerLevel
	zoneLevel
	collateLevel
	signLevel
	castLevel
)

func (p *parser) expr() Expr { return p.exprAt(orLevel) }

// exprAt parses an expression whose operators bind at least as tightly as floor.
func (p *parser) exprAt(floor precedence) Expr {
	outer := p.descend()
	left := p.prefixed()
	for level := p.infixLevel(); level >= floor; level = p.infixLevel() {
		left = p.infix(left, level)
		p.deepen()
	}
	p.ascend(outer)
	return left
}

// infixLevel returns the precedence of the next token as an infix or postfix
// operator.
func (p *parser) infixLevel() precedence {
	switch t := p.peek(0); t.kind {
	case symbolToken:
		return symbolLevel(t.text)
	case wordToken:
		switch t.text {
		case "or":
			return orLevel
		case "and":
			return andLevel
		case "is", "isnull", "notnull":
			return isLevel
		case "collate":
			return collateLevel
		case "at":
			if p.sees("at", "time") || p.sees("at", "local") {
				return zoneLevel
			}
			return notInfix
		case "operator":
			if p.peek(1).is("(") {
				return otherLevel
			}
			return notInfix
		}
		ahead := 0
		if t.text == "not" {
			ahead = 1
		}
		if t = p.peek(ahead); t.is("between") || t.is("in") || t.is("like") || t.is("ilike") ||
			t.is("similar") && p.peek(ahead+1).is("to") {
			return matchLevel
		}
	}
	return notInfix
}

func symbolLevel(symbol string) precedence {
	switch symbol {
	case ",", ")", "=>":
		return notInfix
	case "=", "<", ">", "<=", ">=", "<>":
		return compareLevel
	case "+", "-":
		return addLevel
	case "*", "/", "%":
		return multiplyLevel
	case "^":
		return powerLevel
	case "::":
		return castLevel
	}
	if isOperator(symbol[0]) {
		return otherLevel
	}
	return notInfix
}

func (p *parser) prefixed() Expr {
	at := p.pos()
	switch {
	case p.accept("not"):
		return &Not{at, p.exprAt(notLevel)}
	case p.seesAny("-", "+"):
		sign := p.take().text
		operand := p.exprAt(signLevel)
		if n, ok := operand.(*Literal); ok && sign == "-" && (n.Kind == IntegerLiteral || n.Kind == NumericLiteral) {
			// The sign decides the type of -2147483648. The result is no
			// longer the literal that Fingerprint saw, so it has no ordinal.
			digits, negative := strings.CutPrefix(n.Text, "-")
			opposite := "-" + digits
			if negative {
				opposite = digits
			}
			return &Literal{Position: at, Kind: n.Kind, Text: opposite}
		}
		return &Operator{Position: at, Name: sign, Right: operand}
	case p.infixLevel() == otherLevel:
		name := p.operatorName()
		return &Operator{Position: at, Name: name.Name, Schema: name.Schema, Right: p.exprAt(otherLevel + 1)}
	}
	return p.primary()
}

// operatorName parses a symbol or OPERATOR(schema.symbol).
func (p *parser) operatorName() (name Name) {
	wrapped := p.accept("operator", "(")
	if wrapped && p.peek(0).isIdent() {
		if schema := p.ident(); schema != SystemSchema {
			name.Schema = schema
		}
		p.expect(".")
	}
	if t := p.peek(0); t.kind != symbolToken || !isOperator(t.text[0]) {
		p.unexpected()
	}
	name.Name = p.take().text
	if wrapped {
		p.expect(")")
	}
	return name
}

func (p *parser) infix(left Expr, level precedence) Expr {
	at := p.pos()
	switch level {
	case orLevel:
		return &Or{at, p.terms(left, "or", andLevel)}
	case andLevel:
		return &And{at, p.terms(left, "and", notLevel)}
	case isLevel:
		return p.test(left)
	case matchLevel:
		return p.match(left)
	case zoneLevel:
		if p.accept("at", "local") {
			return keyworded(systemCall(at, "timezone", left))
		}
		p.expect("at", "time", "zone")
		return keyworded(systemCall(at, "timezone", p.exprAt(zoneLevel+1), left))
	case collateLevel:
		p.take()
		return &Collate{at, left, p.collation()}
	case castLevel:
		p.take()
		return &Cast{at, left, p.typeName()}
	}
	return p.rightOperand(at, p.operatorName(), left, level)
}

func (p *parser) terms(first Expr, word string, level precedence) []Expr {
	terms := append(make([]Expr, 0, 2), first)
	for p.accept(word) {
		terms = append(terms, p.exprAt(level))
	}
	return terms
}

// rightOperand parses what follows a binary operator.
func (p *parser) rightOperand(at Position, operator Name, left Expr, level precedence) Expr {
	if p.seesAny("any", "some", "all") {
		q := &Quantified{Position: at, Left: left, Operator: operator.Name, Schema: operator.Schema, All: p.take().text == "all"}
		if p.seesSubquery() {
			q.Query = p.subquery()
		} else {
			q.Array = p.parenthesized()
		}
		return q
	}
	right := p.exprAt(level + 1)
	if level == compareLevel && p.infixLevel() == compareLevel {
		p.unexpected() // a < b < c
	}
	return &Operator{Position: at, Name: operator.Name, Left: left, Right: right, Schema: operator.Schema}
}

func (p *parser) parenthesized() Expr {
	p.expect("(")
	e := p.expr()
	p.expect(")")
	return e
}

// test parses IS and what follows it.
func (p *parser) test(left Expr) Expr {
	at := p.pos()
	if word := p.take().text; word != "is" {
		return &Is{at, left, IsNull, word == "notnull"}
	}
	not := p.accept("not")
	for test, word := range isWords {
		if p.accept(word) {
			return &Is{at, left, IsTest(test), not}
		}
	}
	negated := func(e Expr) Expr {
		if not {
			return &Not{at, e}
		}
		return e
	}
	if p.accept("json") {
		return negated(p.jsonTest(at, left))
	}
	if p.sees("normalized") || p.seesAny(normalForms...) {
		defer p.expect("normalized")
		return negated(systemCall(at, "is_normalized", left, normalForm(p.pos(), p.acceptPhrase(normalForms...))))
	}
	p.lacks("IS ", "document")
	p.expect("distinct", "from")
	return &IsDistinct{at, left, p.exprAt(isLevel + 1), not}
}

var isWords = [...]string{IsNull: "null", IsTrue: "true", IsFalse: "false", IsUnknown: "unknown"}

// match parses BETWEEN, IN, LIKE, ILIKE or SIMILAR TO.
func (p *parser) match(left Expr) Expr {
	at := p.pos()
	not := p.accept("not")
	negation := ""
	if not {
		negation = "!"
	}
	switch word := p.take().text; word {
	case "between":
		b := &Between{Position: at, Expr: left, Not: not, Symmetric: !p.accept("asymmetric") && p.accept("symmetric")}
		b.Low = p.exprAt(compareLevel)
		p.expect("and")
		b.High = p.exprAt(matchLevel + 1)
		return b
	case "in":
		if p.seesSubquery() {
			return &In{Position: at, Expr: left, Query: p.subquery(), Not: not}
		}
		return &In{Position: at, Expr: left, List: enclosed(p, (*parser).expr), Not: not}
	case "similar":
		p.expect("to")
		pattern := systemCall(at, "similar_to_escape", p.exprAt(matchLevel+1))
		if p.accept("escape") {
			pattern.Args = append(pattern.Args, p.exprAt(matchLevel+1))
		}
		return &Operator{Position: at, Name: negation + "~", Left: left, Right: pattern}
	default:
		operator := "~~*"
		if word == "like" {
			operator = "~~"
		}
		e := p.rightOperand(at, Name{Name: negation + operator}, left, matchLevel)
		if like, ok := e.(*Operator); ok && p.accept("escape") {
			like.Right = systemCall(at, "like_escape", like.Right, p.exprAt(matchLevel+1))
		}
		return e
	}
}

func keyworded(c *Call) *Call {
	c.Keywords = true
	return c
}

func systemCall(at Position, name string, args ...Expr) *Call {
	return &Call{Position: at, Name: systemName(at, name), Args: args}
}

func (p *parser) orderBy() []OrderItem {
	if !p.accept("order") {
		return nil
	}
	p.expect("by")
	return list(p, func(p *parser) OrderItem { return p.direction(p.expr()) })
}

// direction parses what may follow a sort key.
func (p *parser) direction(key Expr) OrderItem {
	item := OrderItem{Expr: key}
	if p.accept("using") {
		if !p.seesAny("<", ">") {
			p.unsupported("ORDER BY USING an operator other than < and >")
		}
		item.Descending = p.take().text == ">"
	} else {
		item.Descending = !p.accept("asc") && p.accept("desc")
	}
	item.NullsFirst = item.Descending
	if p.accept("nulls") {
		item.NullsFirst = p.either("first", "last")
	}
	return item
}

// clause parses an expression after the given word, if that comes next.
func (p *parser) clause(word string) Expr {
	if p.accept(word) {
		return p.expr()
	}
	return nil
}
