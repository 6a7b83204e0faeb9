package syntax

import (
	"cmp"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// JSONCall is one of the standard's JSON functions, which have clauses of their
// own. Name is the function's, or "is json".
type JSONCall struct {
	Position
	Name string
	// Args are keys and values by turns, or elements, or else a document, a path and the values of Passing.
	Args         []Expr
	Passing      []string
	Returning    *TypeName
	AbsentOnNull bool
	// Form is the kind that IS JSON asks for, or the kind of wrapper.
	Form             string
	OmitQuotes       bool
	OnEmpty, OnError JSONBehavior
}

// JSONBehavior is what precedes ON EMPTY or ON ERROR. Words is empty if nothing was written.
type JSONBehavior struct {
	Words   string
	Default Expr
}

func (*JSONCall) expr() {}

// jsonCall parses one of those functions, from its name on.
func (p *parser) jsonCall() Expr {
	if p.sees("json_object", "(") && p.seesPlainArguments() {
		return p.call()
	}
	c := &JSONCall{Position: p.pos(), Name: p.take().text}
	p.expect("(")
	switch c.Name {
	case "json_arrayagg", "json_objectagg":
		return p.jsonAggregate(c)
	case "json_object", "json_array":
		if startsQuery(p.peek(0)) {
			p.unsupported("JSON_ARRAY of a query")
		}
		for more := !p.seesAny(")", "returning"); more; more = p.accept(",") {
			p.jsonMember(c)
		}
		p.jsonOutput(c)
	case "json_exists", "json_value", "json_query":
		p.jsonQuery(c)
	case "json", "json_scalar", "json_serialize":
		c.Args = []Expr{p.jsonValue()}
		p.jsonOutput(c)
	default:
		p.index -= 2
		p.unsupported(strings.ToUpper(c.Name) + "()")
	}
	p.expect(")")
	return c
}

// seesPlainArguments tells the function json_object from the standard's.
func (p *parser) seesPlainArguments() bool {
	defer func(start int) { p.index = start }(p.index)
	for depth := 0; !p.atStatementEnd(); p.take() {
		switch {
		case p.seesAny("(", "["):
			depth++
		case p.sees("(", ")"), depth == 1 && p.seesAny(":", "value", "returning"):
			return false
		case depth == 1 && p.seesAny(",", ")"):
			return !p.peek(-1).is("(")
		case p.seesAny(")", "]"):
			depth--
		}
	}
	return true
}

func (p *parser) jsonValue() Expr {
	e := p.expr()
	at := p.pos()
	if p.accept("format", "json") {
		return &Cast{at, e, &TypeName{Name: systemName(at, "json")}}
	}
	return e
}

func (p *parser) jsonMember(c *JSONCall) {
	if strings.HasPrefix(c.Name, "json_object") {
		c.Args = append(c.Args, p.expr())
		p.either(":", "value")
	}
	c.Args = append(c.Args, p.jsonValue())
}

func (p *parser) jsonOutput(c *JSONCall) {
	c.AbsentOnNull = p.accept("absent", "on", "null") || !p.accept("null", "on", "null") && strings.HasPrefix(c.Name, "json_array")
	p.uniqueKeys()
	if p.accept("returning") {
		c.Returning = p.typeName()
		p.accept("format", "json")
	}
}

func (p *parser) uniqueKeys() {
	p.lacks("", "with unique")
	p.acceptPhrase("without unique keys", "without unique")
}

// jsonAggregate returns the call of the ordinary aggregate that does the same.
func (p *parser) jsonAggregate(written *JSONCall) Expr {
	p.jsonMember(written)
	c := systemCall(written.Position, "json", written.Args...)
	c.Label = written.Name
	c.OrderBy = p.orderBy()
	p.jsonOutput(written)
	if written.Returning != nil {
		if c.Name.Name = written.Returning.Name.Name; c.Name.Name != "json" && c.Name.Name != "jsonb" {
			p.unsupported("a JSON aggregate that returns another type")
		}
	}
	form := "_agg"
	if len(c.Args) == 2 {
		form = "_object_agg"
	}
	strictness := ""
	if written.AbsentOnNull {
		strictness = "_strict"
	}
	c.Name.Name += form + strictness
	p.expect(")")
	return p.aggregation(c)
}

func (p *parser) jsonQuery(c *JSONCall) {
	document := p.jsonValue()
	p.expect(",")
	c.Args = []Expr{document, p.expr()}
	p.passing(c)
	p.jsonOutput(c)
	p.jsonBehavior(c)
}

func (p *parser) passing(c *JSONCall) {
	for more := p.accept("passing"); more; more = p.accept(",") {
		c.Args = append(c.Args, p.jsonValue())
		p.expect("as")
		c.Passing = append(c.Passing, p.label())
	}
}

// jsonBehavior parses the clauses that say what becomes of the items of a path.
func (p *parser) jsonBehavior(c *JSONCall) {
	if c.Name == "json_query" && p.seesAny("with", "without") {
		if p.either("with", "without") {
			c.Form = cmp.Or(p.acceptPhrase("conditional", "unconditional"), "unconditional")
		}
		p.accept("array")
		p.expect("wrapper")
	}
	if c.Name == "json_query" && p.seesAny("keep", "omit") {
		c.OmitQuotes = p.either("omit quotes", "keep quotes")
		p.accept("on", "scalar", "string")
		if c.OmitQuotes && c.Form != "" {
			p.refuse(p.pos(), sqlerr.SyntaxError, "SQL/JSON QUOTES behavior must not be specified when WITH WRAPPER is used")
		}
	}
	allowed := map[string][]string{
		"json_exists": {"error", "true", "false", "unknown"}, "json_value": {"error", "null", "default"},
		"json_query": {"error", "null", "default", "empty array", "empty object", "empty"},
	}[c.Name]
	for !p.seesAny(")", ",") {
		behavior := JSONBehavior{Words: p.expectPhrase(allowed...)}
		if behavior.Words == "default" {
			behavior.Default = p.expr()
		}
		clause := &c.OnError
		if p.either("on empty", "on error") {
			clause = &c.OnEmpty
		}
		*clause = behavior
	}
}

// jsonTest parses what follows IS JSON.
func (p *parser) jsonTest(at Position, operand Expr) Expr {
	defer p.uniqueKeys()
	return &JSONCall{Position: at, Name: "is json", Args: []Expr{operand}, Form: cmp.Or(p.acceptPhrase("value", "scalar", "array", "object"), "value")}
}

func (f *formatter) jsonCall(c *JSONCall) {
	if c.Name == "is json" {
		f.print("(")
		f.operand(c.Args[0], isLevel+1)
		f.print(" IS JSON ", strings.ToUpper(c.Form), ")")
		return
	}
	f.print(strings.ToUpper(c.Name), "(")
	firstPassed := len(c.Args) - len(c.Passing)
	for i, arg := range c.Args {
		separator := ", "
		if i == firstPassed {
			separator = " PASSING "
		} else if c.Name == "json_object" && i%2 == 1 {
			separator = " : "
		}
		f.printIf(i > 0, separator)
		f.expr(arg)
		if i >= firstPassed {
			f.print(" AS ", QuoteIdent(c.Passing[i-firstPassed]))
		}
	}
	onNull := " NULL"
	if c.AbsentOnNull {
		onNull = " ABSENT"
	}
	f.printIf(c.Args != nil && c.AbsentOnNull != (c.Name == "json_array"), onNull, " ON NULL")
	f.printIf(c.Returning != nil, " RETURNING ", c.Returning)
	f.printIf(c.Form != "", " WITH ", strings.ToUpper(c.Form), " WRAPPER")
	f.printIf(c.OmitQuotes, " OMIT QUOTES")
	for i, b := range []JSONBehavior{c.OnEmpty, c.OnError} {
		space := ""
		if b.Default != nil {
			space = " "
		}
		condition := " ON ERROR"
		if i == 0 {
			condition = " ON EMPTY"
		}
		f.printIf(b.Words != "", " ", strings.ToUpper(b.Words), space, b.Default, condition)
	}
	f.print(")")
}
