package syntax

import (
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

const (
	// MaxDepth bounds the depth of a tree. A chain such as a+b+c counts one for
	// each operator; AND, OR and lists do not.
	MaxDepth = 4000
	// MaxTextBytes bounds the text that is parsed at once.
	MaxTextBytes = 1 << 30

	maxPooledTokens = 4096
)

// Parsed is one statement and its text, without the semicolon.
type Parsed struct {
	Statement Statement
	Text      string
}

// Parse parses statements that semicolons separate. Positions count from the
// start of the whole text.
func Parse(text string) ([]Parsed, error) { return ParseIn(nil, text) }

// ParseIn is Parse for a client's text: it polls a task, and counts on its stack.
func ParseIn(task *cpu.Task, text string) ([]Parsed, error) {
	return parse(task, text, func(p *parser) (all []Parsed) {
		for {
			for p.accept(";") {
			}
			if p.peek(0).kind == endToken {
				return all
			}
			start := p.peek(0).start
			all = append(all, Parsed{p.statement(), p.textSince(start)})
			if p.peek(0).kind != endToken {
				p.expect(";")
			}
		}
	})
}

// ParseOne parses exactly one statement.
func ParseOne(text string) (Statement, error) { return ParseOneIn(nil, text) }

// ParseOneIn is to ParseOne as ParseIn is to Parse.
func ParseOneIn(task *cpu.Task, text string) (Statement, error) {
	return parse(task, text, func(p *parser) Statement {
		s := p.statement()
		p.accept(";")
		return s
	})
}

// ParseQuery parses a query.
func ParseQuery(text string) (*Query, error) { return ParseQueryIn(nil, text) }

// ParseQueryIn is to ParseQuery as ParseIn is to Parse.
func ParseQueryIn(task *cpu.Task, text string) (*Query, error) {
	return parse(task, text, (*parser).query)
}

// ParseExpr parses an expression.
func ParseExpr(text string) (Expr, error) { return parse(nil, text, (*parser).expr) }

// ParseType parses the name of a type.
func ParseType(text string) (*TypeName, error) { return parseName(text, (*parser).typeName) }

// ParsePartitionBound parses FOR VALUES and what follows it.
func ParsePartitionBound(text string) (*PartitionBound, error) {
	return parse(nil, text, (*parser).partitionBound)
}

// ParseName parses a name with an optional schema, as regclass takes it: even
// reserved words need no quotes.
func ParseName(text string) (Name, error) {
	return parseName(text, func(p *parser) Name { return p.restOfName(p.pos(), p.label()) })
}

// parser holds the tokens of a text and a place among them. Its methods report
// an error by panicking with a refusal, which parse recovers.
type parser struct {
	rowLexer
	rows   [][]Expr // of the rowTokens
	tokens []token  // ends with an endToken or a badToken
	index  int
	task   *cpu.Task

	depth   int // of the node being parsed
	deepest int // of any node under it, so far

	intoAllowed bool         // the next SELECT may have an INTO clause
	into        *CreateTable // what that clause said
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

func parse[T any](task *cpu.Task, text string, rule func(*parser) T) (result T, err error) {
	if len(text) > MaxTextBytes {
		return result, sqlerr.New(sqlerr.ProgramLimitExceeded, "statement is longer than %d bytes", MaxTextBytes)
	}
	p := parsers.Get().(*parser)
	defer sqlerr.Catch(&err)
	defer func() {
		task.Ascend(p.depth * levelStackBytes) // An error leaves the levels that it was in.
		p.task = nil
		p.row = nil
		p.rows = nil
		if cap(p.tokens) <= maxPooledTokens {
			clear(p.tokens)
			parsers.Put(p)
		}
	}()
	*p = parser{rowLexer: rowLexer{lexer: lexer{src: text}}, tokens: p.tokens[:0], task: task}
	p.tokenize()
	tree := rule(p)
	if p.peek(0).kind != endToken {
		p.unexpected()
	}
	return tree, nil
}

func (p *parser) tokenize() {
	open := make([]int32, 0, 32)
	for i := int32(0); ; i++ {
		p.task.Poll()
		p.tokens = append(p.tokens, token{})
		t := &p.tokens[i]
		p.next(t)
		switch {
		case t.kind == endToken || t.kind == badToken:
			for _, unclosed := range open {
				p.tokens[unclosed].link = i
			}
			return
		case t.kind == rowToken:
			t.link = int32(len(p.rows))
			p.rows = append(p.rows, p.keepRow())
			p.task.PollSteps(len(p.row))
		case t.is("("):
			if open = append(open, i); len(open) > MaxDepth {
				p.tooDeep()
			}
		case t.is(")") && len(open) > 0:
			p.tokens[open[len(open)-1]].link = i
			open = open[:len(open)-1]
		}
	}
}

func (p *parser) peek(ahead int) *token {
	return &p.tokens[min(p.index+ahead, len(p.tokens)-1)]
}

func (p *parser) pos() Position { return Position(p.peek(0).start + 1) }

// take returns the current token and moves past it.
func (p *parser) take() *token {
	t := p.peek(0)
	if t.kind == endToken || t.kind == badToken {
		p.unexpected()
	}
	p.index++
	return t
}

func (p *parser) textSince(start int32) string { return p.src[start:p.tokens[p.index-1].end] }

// sees reports whether the next tokens are these keywords or symbols.
func (p *parser) sees(words ...string) bool {
	for i, word := range words {
		if !p.peek(i).is(word) {
			return false
		}
	}
	return true
}

// seesAny reports whether the next token is one of these.
func (p *parser) seesAny(words ...string) bool { return slices.ContainsFunc(words, p.peek(0).is) }

// accept moves past the words if all of them come next.
func (p *parser) accept(words ...string) bool {
	if !p.sees(words...) {
		return false
	}
	p.index += len(words)
	return true
}

// acceptAny takes the next token if it is one of the words.
func (p *parser) acceptAny(words ...string) bool {
	if !p.seesAny(words...) {
		return false
	}
	p.index++
	return true
}

// acceptPhrase takes and returns the first of the phrases that comes next.
func (p *parser) acceptPhrase(phrases ...string) string {
	for _, phrase := range phrases {
		if strings.HasPrefix(phrase, p.peek(0).text) && p.accept(strings.Fields(phrase)...) {
			return phrase
		}
	}
	return ""
}

func (p *parser) expect(words ...string) {
	for _, word := range words {
		if !p.accept(word) {
			p.unexpected()
		}
	}
}

func (p *parser) expectPhrase(phrases ...string) string {
	phrase := p.acceptPhrase(phrases...)
	if phrase == "" {
		p.unexpected()
	}
	return phrase
}

// either takes one of two words, and reports whether it was the first.
func (p *parser) either(yes, no string) bool { return p.expectPhrase(yes, no) == yes }

func (p *parser) atStatementEnd() bool { return p.peek(0).kind == endToken || p.sees(";") }

// unexpected refuses the current token.
func (p *parser) unexpected() {
	switch t := p.peek(0); t.kind {
	case badToken:
		panic(sqlerr.Refusal{Err: p.err})
	case endToken:
		p.refuse(p.pos(), sqlerr.SyntaxError, "syntax error at end of input")
	default:
		p.refuse(p.pos(), sqlerr.SyntaxError, `syntax error at or near "%s"`, p.src[t.start:t.end])
	}
}

func (p *parser) refuse(at Position, code sqlerr.Code, format string, args ...any) {
	panic(sqlerr.Refusal{Err: sqlerr.New(code, format, args...).At(at.Pos())})
}

// unsupported refuses valid PostgreSQL that Quorate lacks.
func (p *parser) unsupported(feature string) {
	panic(sqlerr.Refusal{Err: sqlerr.Unsupported("%s", feature).At(p.pos().Pos())})
}

// refuseRepeated refuses an option if it, or one that contradicts it, has been written before.
func (p *parser) refuseRepeated(at Position, repeated bool) {
	if repeated {
		p.refuse(at, sqlerr.SyntaxError, "conflicting or redundant options")
	}
}

// lacks refuses any of the phrases as unsupported, naming it after the prefix.
func (p *parser) lacks(prefix string, phrases ...string) {
	start := p.index
	if phrase := p.acceptPhrase(phrases...); phrase != "" {
		p.index = start
		p.unsupported(prefix + strings.ToUpper(phrase))
	}
}

// levelStackBytes is the stack that the parser takes for each level of nesting.
const levelStackBytes = 2 << 10

// descend starts a subtree. Its result goes to ascend.
func (p *parser) descend() (outer int) {
	p.task.Descend(levelStackBytes)
	p.depth++
	outer = p.deepest
	p.deepest = p.depth - 1
	p.deepen()
	return outer
}

// deepen notes that what has been parsed of the subtree sinks under a new root.
func (p *parser) deepen() {
	p.deepest++
	if p.deepest > MaxDepth {
		p.tooDeep()
	}
}

func (p *parser) ascend(outer int) {
	p.task.Ascend(levelStackBytes)
	p.depth--
	p.deepest = max(p.deepest, outer)
}

func (p *parser) tooDeep() {
	p.refuse(0, sqlerr.StatementTooComplex, "statement is nested more than %d deep", MaxDepth)
}

// list parses items that commas separate.
func list[T any](p *parser, item func(*parser) T) []T {
	var short [8]T // so that a short list is allocated once
	items := append(short[:0], item(p))
	for p.accept(",") {
		items = append(items, item(p))
	}
	return append([]T(nil), items...)
}

// enclosed parses a list in parentheses.
func enclosed[T any](p *parser, item func(*parser) T) []T {
	p.expect("(")
	items := list(p, item)
	p.expect(")")
	return items
}

// optional parses a list in parentheses, if one comes next.
func optional[T any](p *parser, item func(*parser) T) []T {
	if !p.sees("(") {
		return nil
	}
	return enclosed(p, item)
}

// possiblyEmpty is enclosed for a list that may have no items.
func possiblyEmpty[T any](p *parser, item func(*parser) T) []T {
	if p.accept("(", ")") {
		return nil
	}
	return enclosed(p, item)
}

func (t *token) isLabel() bool { return t.kind == quotedToken || t.kind == wordToken }
func (t *token) isIdent() bool { return t.isLabel() && t.class <= columnOnly }

// label parses a name, which may be any keyword.
func (p *parser) label() string {
	if !p.peek(0).isLabel() {
		p.unexpected()
	}
	return p.take().text
}

// ident parses a name that is not reserved.
func (p *parser) ident() string {
	if !p.peek(0).isIdent() {
		p.unexpected()
	}
	return p.take().text
}

func (p *parser) placedIdent() Ident { return Ident{p.pos(), p.ident()} }

func (p *parser) name() Name { return p.restOfName(p.pos(), p.ident()) }

// routineName is name for a function or a type, where other words are reserved.
func (p *parser) routineName() Name {
	if p.peek(0).class == reserved {
		p.unexpected()
	}
	return p.restOfName(p.pos(), p.label())
}

func (p *parser) restOfName(at Position, first string) Name {
	n := Name{Position: at, Name: first}
	for p.accept(".") {
		if n.Database != "" {
			p.refuse(at, sqlerr.SyntaxError, "improper qualified name (too many dotted names)")
		}
		n.Database = n.Schema
		n.Schema = n.Name
		n.Name = p.label()
	}
	return n
}

func (p *parser) str() string {
	if p.peek(0).kind != stringToken {
		p.unexpected()
	}
	return p.take().text
}

func (p *parser) wordOrString() string {
	if p.peek(0).kind == stringToken {
		return p.str()
	}
	return p.label()
}

func (p *parser) seesNumber() bool {
	return p.peek(0).kind == integerToken || p.peek(0).kind == numericToken || p.seesAny("+", "-")
}

// number parses a number with an optional sign, and returns its text.
func (p *parser) number() string {
	sign := ""
	if !p.accept("+") && p.accept("-") {
		sign = "-"
	}
	if kind := p.peek(0).kind; kind != integerToken && kind != numericToken {
		p.unexpected()
	}
	return sign + p.take().text
}

func (p *parser) integer(bits int) int64 {
	at := p.pos()
	text := p.number()
	n, err := strconv.ParseInt(text, 10, bits)
	if err != nil && strings.ContainsAny(text, ".eE") {
		p.index--
		p.unexpected()
	} else if err != nil {
		typeName := "integer"
		if bits == 64 {
			typeName = "bigint"
		}
		p.refuse(at, sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type %s`,
			text, typeName)
	}
	return n
}

func (p *parser) int32() int32 { return int32(p.integer(32)) }

// value parses the value of an option or a setting.
func (p *parser) value() string {
	if p.seesNumber() {
		return p.number()
	}
	return p.wordOrString()
}

// option parses "name", "name value" or "name = value".
func (p *parser) option() Option {
	o := Option{Position: p.pos(), Name: p.dottedName()}
	p.accept("=")
	if p.seesAny(",", ")") {
		return o
	}
	o.HasValue = true
	switch {
	case p.sees("("):
		o.List = enclosed(p, (*parser).wordOrString)
	case p.accept("*"):
		o.Value = "*"
	default:
		o.Value = p.value()
	}
	return o
}

// dottedName parses the name of a setting or an option.
func (p *parser) dottedName() string {
	parts := []string{p.label()}
	for p.accept(".") {
		parts = append(parts, p.label())
	}
	return strings.Join(parts, ".")
}
