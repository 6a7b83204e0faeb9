package routine

import (
	"errors"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// parser compiles PL/pgSQL. Its methods report an error by panicking with a
// refusal, which compilePLpgSQL recovers.
type parser struct {
	*Runner
	text   string
	tokens []syntax.Token
	scope  *scope
	found  *variable
	depth  int
	task   *cpu.Task
}

// scopeStackBytes is the stack that the parser takes for each scope.
const scopeStackBytes = 1 << 10

func compilePLpgSQL(r *Runner, s *scope, text string) (run step, err error) {
	defer sqlerr.Catch(&err)
	p := &parser{Runner: r, text: text, tokens: sqlerr.Must(syntax.Tokens(text)), scope: s, found: s.declare("found", types.Bool)}
	p.task = r.names.Values.Task()
	p.declareResultVariable()
	s.body.conflicts = refuseConflict
	if p.accept("#", "variable_conflict") {
		s.body.conflicts = map[string]conflictRule{"use_column": useColumn, "use_variable": useVariable, "error": refuseConflict}[p.name()]
	}
	block := p.block(p.label())
	p.accept(";")
	if len(p.tokens) > 0 {
		p.unexpected()
	}
	mustReturn := p.returnsValue()
	found := p.found.slot
	return func(f *frame) error {
		f.values[found] = types.NewBool(false)
		if err := block(f); err != nil || !mustReturn {
			return err
		}
		return sqlerr.New(noReturn, "control reached end of function without RETURN")
	}, nil
}

func (p *parser) declareResultVariable() {
	b := p.scope.body
	if t := types.ByOID(types.OID(b.function.Returns)); t != nil && builtin.IsPolymorphic(t) && b.outputs == nil {
		b.resultVariable = p.scope.declare("$0", t)
	}
}

// returnsValue reports whether RETURN takes an expression.
func (p *parser) returnsValue() bool {
	b := p.scope.body
	return b.outputs == nil && !b.function.ReturnsSet && b.function.Returns != catalog.ID(types.Void.OID)
}

func (p *parser) unexpected() {
	if len(p.tokens) == 0 {
		sqlerr.Refuse(sqlerr.SyntaxError, "syntax error at end of input")
	}
	sqlerr.Refuse(sqlerr.SyntaxError, `syntax error at or near "%s"`, p.textOf(p.tokens[:1]))
}

func (p *parser) textOf(tokens []syntax.Token) string {
	return p.text[tokens[0].Start:tokens[len(tokens)-1].End]
}

func (p *parser) peek(ahead int) syntax.Token {
	if ahead < len(p.tokens) {
		return p.tokens[ahead]
	}
	return syntax.Token{}
}

func (p *parser) seesAny(words ...string) bool { return slices.ContainsFunc(words, p.peek(0).Is) }

func (p *parser) accept(words ...string) bool {
	for i, word := range words {
		if !p.peek(i).Is(word) {
			return false
		}
	}
	p.tokens = p.tokens[len(words):]
	return true
}

func (p *parser) expect(words ...string) {
	for _, word := range words {
		if !p.accept(word) {
			p.unexpected()
		}
	}
}

// take returns the next token's text, if the token is of the wanted kind.
func (p *parser) take(wanted func(syntax.Token) bool) string {
	t := p.peek(0)
	if !wanted(t) {
		p.unexpected()
	}
	p.tokens = p.tokens[1:]
	return t.Text
}

func (p *parser) name() string { return p.take(syntax.Token.IsName) }

func (p *parser) dottedName() []string {
	names := []string{p.name()}
	for p.accept(".") {
		names = append(names, p.name())
	}
	return names
}

func (p *parser) assignmentSign() bool { return p.accept(":=") || p.accept("=") }

// until takes the tokens before the first of the stops that is outside brackets
// and CASE. A semicolon always stops it.
func (p *parser) until(stops ...string) []syntax.Token {
	depth := 0
	for i, t := range p.tokens {
		switch {
		case t.Is(";"), depth == 0 && slices.ContainsFunc(stops, t.Is):
			taken := p.tokens[:i]
			p.tokens = p.tokens[i:]
			return taken
		case t.Is("("), t.Is("["), t.Is("case"):
			depth++
		case t.Is(")"), t.Is("]"), t.Is("end"):
			depth--
		}
	}
	p.tokens = nil
	p.unexpected()
	return nil
}

// source is until for text that may not be empty.
func (p *parser) source(stops ...string) string {
	tokens := p.until(stops...)
	if len(tokens) == 0 {
		p.unexpected()
	}
	return p.textOf(tokens)
}

func (p *parser) sql(text string) *statement {
	return newStatement(sqlerr.Must(syntax.ParseOneIn(p.task, text)), p.scope)
}

// An expression computes a value from a frame.
type expression func(f *frame) (typed, error)

func (p *parser) expr(stops ...string) expression { return p.exprFrom(p.source(stops...)) }

func (p *parser) exprFrom(text string) expression {
	s := newStatement(sqlerr.Must(syntax.ParseQueryIn(p.task, "SELECT "+text)), p.scope)
	return func(f *frame) (typed, error) {
		var first typed
		o, err := f.fetch(s, func(row typed) error {
			if first.typ != nil {
				return sqlerr.New(sqlerr.CardinalityViolation, "query returned more than one row")
			}
			first = row
			return nil
		})
		if err != nil {
			return typed{}, err
		}
		if len(o.RowType.Fields) != 1 {
			return typed{}, sqlerr.New(sqlerr.SyntaxError, "query returned %d columns", len(o.RowType.Fields))
		}
		return firstColumn(typed{first.Value, o.RowType}), nil
	}
}

// as returns the expression's value in a given type.
func (e expression) as(f *frame, t *types.Type) (types.Value, error) {
	v, err := e(f)
	if err != nil {
		return types.Null, err
	}
	return f.convert(v, t)
}

func (e expression) holds(f *frame) (bool, error) {
	v, err := e.as(f, types.Bool)
	return v.Bool(), err
}

func (p *parser) label() string {
	if !p.accept("<<") {
		return ""
	}
	name := p.name()
	p.expect(">>")
	return name
}

// enter opens a scope, and returns what closes it.
func (p *parser) enter(label string) (leave func()) {
	p.depth++
	if p.depth > syntax.MaxDepth {
		sqlerr.Refuse(sqlerr.StatementTooComplex, "statement is nested more than %d deep", syntax.MaxDepth)
	}
	p.task.Descend(scopeStackBytes)
	p.scope = p.scope.nested(label)
	return func() {
		p.task.Ascend(scopeStackBytes)
		p.scope = p.scope.parent
		p.depth--
	}
}

func (p *parser) endLabel(label string) {
	if label != "" && p.peek(0).IsName() && p.peek(0).Text == label {
		p.name()
	}
}

func sequence(steps []step) step {
	return func(f *frame) error {
		for _, s := range steps {
			if err := s(f); err != nil {
				return err
			}
		}
		return nil
	}
}

func (p *parser) block(label string) step {
	defer p.enter(label)()
	var declarations []step
	for p.accept("declare") {
		for !p.seesAny("begin", "declare") {
			declarations = append(declarations, p.declaration())
		}
	}
	p.expect("begin")
	body := p.statements()
	if p.accept("exception") {
		body = p.handlers(body)
	}
	p.expect("end")
	p.endLabel(label)
	all := sequence(append(declarations, body))
	return func(f *frame) error {
		err := all(f)
		if j, ok := errors.AsType[*jump](err); ok && label != "" && j.label == label {
			return nil
		}
		return err
	}
}

func (p *parser) declaration() step {
	name := p.name()
	if p.scope.own(name) != nil {
		sqlerr.Refuse(sqlerr.SyntaxError, `duplicate declaration at or near "%s"`, name)
	}
	if p.accept("alias", "for") {
		p.scope.alias(name, p.variable())
		p.expect(";")
		return sequence(nil)
	}
	scroll := p.scrolling()
	if p.accept("cursor") {
		return p.cursorDeclaration(name, scroll)
	}
	constant := p.accept("constant")
	t, model := p.declaredType("collate", "not", ":=", "=", "default")
	if p.seesAny("collate") {
		panic(sqlerr.Refusal{Err: sqlerr.Unsupported("the collation of a variable")})
	}
	notNull := p.accept("not", "null")
	initial := expression(func(*frame) (typed, error) { return typed{types.Null, types.Text}, nil })
	if p.assignmentSign() || p.accept("default") {
		// It is bound later, and must then see only what has been declared by now.
		open := p.scope
		p.scope = new(*open)
		initial = p.expr()
		p.scope = open
	}
	p.expect(";")
	v := p.scope.declare(name, t)
	v.constant = constant
	v.notNull = notNull
	initialize := assign(target{variable: v}, initial)
	if !builtin.IsPolymorphic(t) {
		return initialize
	}
	if model == nil {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, `variable "%s" has pseudo-type %s`, name, t)
	}
	return func(f *frame) error { // Only a call tells the type.
		f.types[v.slot] = f.types[model.slot]
		return initialize(f)
	}
}

// declaredType parses a type. If that is written as the type of a variable, it returns the variable too.
func (p *parser) declaredType(stops ...string) (_ *types.Type, model *variable) {
	start := p.tokens
	names := p.dottedName()
	if !p.accept("%") {
		p.tokens = start
		return sqlerr.Must(p.catalog().Names.Type(sqlerr.Must(syntax.ParseType(p.source(stops...))))), nil
	}
	names = append([]string{"", ""}, names...)
	last := len(names) - 1
	name := &syntax.TypeName{Name: syntax.Name{Database: names[last-2], Schema: names[last-1], Name: names[last]}}
	if !p.accept("rowtype") {
		p.expect("type")
		if v, rest := p.scope.find(names[2:]); v != nil && len(rest) == 0 {
			return p.typeOfVariable(v)
		}
		name.OfColumn = true
	}
	name.Array = p.arraySuffix()
	return sqlerr.Must(p.catalog().Names.Type(name)), nil
}

func (p *parser) arraySuffix() bool { return p.accept("[", "]") || p.accept("array") }

// typeOfVariable parses what follows v%TYPE.
func (p *parser) typeOfVariable(v *variable) (_ *types.Type, model *variable) {
	if !p.arraySuffix() || v.typ.IsArray() {
		return v.typ, v
	}
	array := types.ArrayOf(v.typ)
	if array == nil {
		sqlerr.Refuse(sqlerr.UndefinedObject, "could not find array type for data type %s", v.typ)
	}
	return array, nil
}

func (p *parser) variable() *variable {
	t := p.target()
	if t.path != nil {
		p.unexpected()
	}
	return t.variable
}
