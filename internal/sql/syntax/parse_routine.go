package syntax

import (
	"math"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

func (p *parser) createFunction(s *CreateFunction) Definition {
	s.Name = p.routineName()
	s.Params = possiblyEmpty(p, (*parser).functionParam)
	if p.accept("returns", "table") {
		s.ReturnsSet = true
		for _, column := range enclosed(p, (*parser).typedName) {
			s.Params = append(s.Params, FunctionParam{Name: column.Name, Mode: TableParam, Type: column.Type})
		}
	} else if !p.sees("returns", "null") && p.accept("returns") {
		s.ReturnsSet = p.accept("setof")
		s.Returns = p.declaredType()
	}
	hasBody := false
	for !p.atStatementEnd() {
		at := p.pos()
		quoted := p.sees("as")
		if p.functionOption(s) {
			p.refuseRepeated(at, hasBody && quoted)
			if hasBody {
				p.refuse(0, sqlerr.InvalidFunctionDefinition, "duplicate function body specified")
			}
			hasBody = true
		}
	}
	if s.Standard != nil && s.Language == "" {
		s.Language = "sql"
	}
	if s.Standard != nil && s.Language != "sql" {
		p.refuse(0, sqlerr.InvalidFunctionDefinition, "inline SQL function body only valid for language SQL")
	}
	if !hasBody || s.Language == "" {
		missing := "function body"
		if hasBody {
			missing = "language"
		}
		p.refuse(0, sqlerr.InvalidFunctionDefinition, "no %s specified", missing)
	}
	return s
}

// functionOption parses one option, and reports whether it was the body.
func (p *parser) functionOption(s *CreateFunction) (body bool) {
	p.lacks("CREATE FUNCTION ... ", "window", "transform", "support")
	switch {
	case p.accept("as"):
		s.Body = p.str()
		return true
	case p.accept("return"):
		s.Standard = &StandardBody{Steps: []Node{p.expr()}}
		return true
	case p.accept("begin", "atomic"):
		s.Standard = p.atomicBody()
		return true
	case p.sees("language"):
		p.refuseRepeated(p.pos(), s.Language != "")
		p.take()
		s.Language = strings.ToLower(p.wordOrString())
	default:
		p.routineTrait(&s.RoutineTraits)
	}
	return false
}

func (p *parser) routineTrait(t *RoutineTraits) {
	switch at := p.pos(); {
	case p.seesAny("immutable", "stable", "volatile"):
		p.refuseRepeated(at, t.Volatility != "")
		t.Volatility = p.take().text
	case p.acceptPhrase("security", "external security") != "":
		p.refuseRepeated(at, t.SecurityDefiner != nil)
		t.SecurityDefiner = new(p.either("definer", "invoker"))
	case p.accept("set"):
		t.Settings = append(t.Settings, p.setting(at))
	case p.accept("reset"):
		t.Settings = append(t.Settings, &Set{Position: at, Name: "all"})
		if !p.accept("all") {
			t.Settings[len(t.Settings)-1].Name = p.settingName()
		}
	case p.accept("parallel"):
		p.refuseRepeated(at, t.Parallel != "")
		t.Parallel = p.parallelSafety()
	case p.seesAny("cost", "rows"):
		word := p.take().text
		n, err := strconv.ParseFloat(p.value(), 32)
		estimate := &t.Rows
		if word == "cost" {
			estimate = &t.Cost
		}
		p.refuseRepeated(at, *estimate != 0)
		*estimate = n
		if err != nil || !(n > 0) || math.IsInf(n, 0) {
			p.refuse(at, sqlerr.InvalidParameterValue, "%s must be positive", strings.ToUpper(word))
		}
	case p.seesAny("leakproof", "not"):
		p.refuseRepeated(at, t.Leakproof != nil)
		t.Leakproof = new(p.either("leakproof", "not leakproof"))
	default:
		phrase := p.expectPhrase("strict", "returns null on null input", "called on null input")
		p.refuseRepeated(at, t.Strict != nil)
		t.Strict = new(phrase != "called on null input")
	}
}

func (p *parser) parallelSafety() string {
	safety := p.wordOrString()
	if safety != "safe" && safety != "restricted" && safety != "unsafe" {
		p.refuse(0, sqlerr.SyntaxError, `parameter "parallel" must be SAFE, RESTRICTED, or UNSAFE`)
	}
	return safety
}

func (p *parser) atomicBody() *StandardBody {
	body := &StandardBody{Atomic: true}
	for !p.accept("end") {
		if p.accept("return") {
			body.Steps = append(body.Steps, p.expr())
		} else {
			body.Steps = append(body.Steps, p.queryOrChange())
		}
		p.expect(";")
	}
	return body
}

// declaredType is typeName where table.column%TYPE may stand too.
func (p *parser) declaredType() *TypeName {
	t := p.typeName()
	t.OfColumn = p.accept("%", "type")
	return t
}

func (p *parser) paramMode(otherwise ParamMode) ParamMode {
	switch p.acceptPhrase("in out", "inout", "in", "out", "variadic") {
	case "in":
		return InParam
	case "out":
		return OutParam
	case "inout", "in out":
		return InOutParam
	case "variadic":
		return VariadicParam
	}
	return otherwise
}

func (p *parser) functionParam() FunctionParam {
	param := FunctionParam{Mode: p.paramMode(InParam)}
	next := p.peek(1)
	if p.peek(0).class != columnOnly && !p.sees("double", "precision") && next.isLabel() && !next.is("default") && !next.is("array") {
		param.Name = p.label()
		param.Mode = p.paramMode(param.Mode)
	}
	param.Type = p.declaredType()
	if p.acceptAny("default", "=") {
		param.Default = p.expr()
	}
	return param
}

func (p *parser) createAggregate(s *CreateAggregate) Definition {
	s.Name = p.routineName()
	s.Params = enclosed(p, (*parser).functionParam)
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		option := p.acceptPhrase("sfunc", "stype", "finalfunc", "initcond", "parallel")
		if option == "" {
			p.unsupported("this option of an aggregate")
		}
		switch p.expect("="); option {
		case "sfunc":
			s.Step = p.routineName()
		case "stype":
			s.State = p.typeName()
		case "finalfunc":
			s.Final = new(p.routineName())
		case "initcond":
			s.Initial = new(p.value())
		default:
			s.Parallel = p.parallelSafety()
		}
	}
	p.expect(")")
	if s.State == nil || s.Step.Name == "" {
		missing := "sfunc"
		if s.State == nil {
			missing = "stype"
		}
		p.refuse(0, sqlerr.InvalidFunctionDefinition, "aggregate %s must be specified", missing)
	}
	return s
}

func (p *parser) createTrigger(s *CreateTrigger) Definition {
	s.Name = p.ident()
	s.Timing = []TriggerTiming{Before, After, InsteadOf}[p.oneOf([]string{"before", "after", "instead of"})]
	for more := true; more; more = p.accept("or") {
		at := p.pos()
		event := OnInsert << p.oneOf([]string{"insert", "delete", "update", "truncate"})
		if s.Events&event != 0 {
			p.refuse(at, sqlerr.SyntaxError, `duplicate trigger events specified at or near "%s"`, event)
		}
		s.Events |= event
		if event == OnUpdate && p.accept("of") {
			s.Columns = list(p, (*parser).placedIdent)
		}
	}
	p.expect("on")
	s.Table = p.name()
	if s.Constraint {
		p.lacks("CREATE CONSTRAINT TRIGGER ... ", "from")
		k := p.tableConstraintProperties(&Constraint{Kind: ConstraintTrigger})
		s.Deferrable = k.Deferrable
		s.InitiallyDeferred = k.InitiallyDeferred
		if s.Replace {
			p.refuse(s.Position, sqlerr.FeatureNotSupported, "CREATE OR REPLACE CONSTRAINT TRIGGER is not supported")
		}
		if s.Timing != After || !p.sees("for", "each", "row") {
			p.unexpected()
		}
	}
	for more := p.accept("referencing"); more; more = p.seesAny("old", "new") {
		side := p.expectPhrase("old table", "new table")
		name := &s.NewTable
		if side == "old table" {
			name = &s.OldTable
		}
		if *name != "" {
			p.refuse(0, sqlerr.InvalidObjectDefinition, "%s cannot be specified multiple times", strings.ToUpper(side))
		}
		p.accept("as")
		*name = p.ident()
	}
	if p.accept("for") {
		p.accept("each")
		s.EachRow = p.either("row", "statement")
	}
	if p.accept("when") {
		s.When = p.parenthesized()
	}
	p.expect("execute")
	p.either("function", "procedure")
	s.Function = p.routineName()
	s.Args = possiblyEmpty(p, (*parser).value)
	return s
}
