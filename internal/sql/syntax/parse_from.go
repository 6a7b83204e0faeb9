package syntax

import "github.com/quoratedb/quorate/internal/sql/sqlerr"

func (p *parser) tableExpr() TableExpr {
	outer := p.descend()
	left := p.tablePrimary()
	for ; p.seesJoin(); p.deepen() {
		left = p.join(left)
	}
	p.ascend(outer)
	return left
}

func (p *parser) seesJoin() bool {
	return p.peek(0).class == functionOnly && p.seesAny("join", "inner", "left", "right", "full", "cross", "natural")
}

var joinWords = [...]string{
	InnerJoin: "inner", LeftJoin: "left", RightJoin: "right", FullJoin: "full", CrossJoin: "cross",
}

func (p *parser) join(left TableExpr) *Join {
	j := &Join{Position: p.pos(), Left: left, Natural: p.accept("natural")}
	if !p.sees("join") {
		allowed := CrossJoin + 1
		if j.Natural {
			allowed = CrossJoin
		}
		if j.Kind = JoinKind(p.oneOf(joinWords[:allowed])); j.Kind != InnerJoin && j.Kind != CrossJoin {
			p.accept("outer")
		}
	}
	p.expect("join")
	if j.Natural || j.Kind == CrossJoin {
		j.Right = p.tablePrimary()
		return j
	}
	j.Right = p.tableExpr() // a JOIN b JOIN c ON x ON y nests to the right
	if !p.accept("using") {
		p.expect("on")
		j.On = p.expr()
		return j
	}
	j.Using = enclosed(p, (*parser).ident)
	if p.accept("as") {
		j.UsingAlias = p.ident()
	}
	return j
}

func (p *parser) tablePrimary() TableExpr {
	at := p.pos()
	lateral := p.accept("lateral")
	switch {
	case p.seesSubquery():
		return &DerivedTable{at, p.subquery(), lateral, p.alias()}
	case p.sees("json_table", "("):
		return p.jsonTable()
	case p.sees("rows", "from") || p.seesCall():
		return p.functionTable()
	case lateral:
		p.unexpected()
	case p.accept("("):
		j, ok := p.tableExpr().(*Join)
		if !ok {
			p.unexpected()
		}
		p.expect(")")
		if alias := p.alias(); alias.Name != "" {
			j.Alias = alias
		}
		return j
	}
	t := p.relation()
	t.AsOf = p.asOf()
	t.Alias = p.alias()
	if t.AsOf == nil {
		t.AsOf = p.asOf()
	}
	sampleAt := p.pos()
	if p.accept("tablesample") {
		t.Sample = &Sample{Position: sampleAt, Method: p.label(), Percent: p.parenthesized()}
		if p.accept("repeatable") {
			t.Sample.Seed = p.parenthesized()
		}
	}
	return t
}

// seesCall reports whether a name and a parenthesis come next, or one of SQL's
// value keywords.
func (p *parser) seesCall() bool {
	ahead := 0
	for p.peek(ahead + 1).is(".") {
		ahead += 2
	}
	return p.peek(ahead).isLabel() && p.peek(ahead+1).is("(") && !p.sees("only") ||
		p.peek(0).class >= functionOnly && p.seesAny("current_user", "current_date", "current_timestamp",
			"current_schema", "current_catalog", "session_user", "user")
}

func (p *parser) asOf() Expr {
	if p.accept("as", "of", "system", "time") {
		return p.exprAt(otherLevel)
	}
	return nil
}

// relation parses [ONLY] name [*].
func (p *parser) relation() *Table {
	t := &Table{Only: p.accept("only")}
	wrapped := t.Only && p.accept("(")
	t.Name = p.name()
	if wrapped {
		p.expect(")")
	} else if !t.Only {
		p.accept("*")
	}
	return t
}

func (p *parser) alias() Alias {
	if p.accept("as") || p.peek(0).isIdent() {
		return Alias{Name: p.ident(), Columns: optional(p, (*parser).ident)}
	}
	return Alias{}
}

func (p *parser) functionTable() *FunctionTable {
	f := &FunctionTable{Position: p.pos()}
	if p.accept("rows", "from") {
		f.Functions = enclosed(p, func(p *parser) TableFunction {
			t := TableFunction{Call: p.tableCall()}
			if p.accept("as") {
				t.Columns = enclosed(p, (*parser).typedName)
			}
			return t
		})
	} else {
		f.Functions = []TableFunction{{Call: p.tableCall()}}
	}
	f.Ordinality = p.accept("with", "ordinality")
	as := p.accept("as")
	if as && !p.sees("(") || p.peek(0).isIdent() {
		f.Alias.Name = p.ident()
	} else if !as {
		return f
	}
	if f.Alias.Name != "" && (!p.sees("(") || p.peek(2).is(",") || p.peek(2).is(")")) {
		f.Alias.Columns = optional(p, (*parser).ident)
		return f
	}
	if len(f.Functions) > 1 || f.Functions[0].Columns != nil {
		p.refuse(p.pos(), sqlerr.SyntaxError, "a column definition list must follow its function inside ROWS FROM()")
	}
	f.Functions[0].Columns = enclosed(p, (*parser).typedName)
	return f
}

func (p *parser) tableCall() Expr {
	if !p.seesCall() {
		p.unexpected()
	}
	return p.primary()
}
