package syntax

import "github.com/quoratedb/quorate/internal/sql/sqlerr"

func startsQuery(t *token) bool {
	return t.is("select") || t.is("with") || t.is("values") || t.is("table")
}

func continuesQuery(t *token) bool {
	switch t.text {
	case ")", "union", "intersect", "except", "order", "limit", "offset", "fetch", "for":
		return t.is(t.text)
	}
	return false
}

// seesSubquery reports whether a query in parentheses comes next. It tells
// ((SELECT 1) UNION SELECT 2) from ((SELECT 1) + 2) without backtracking.
func (p *parser) seesSubquery() bool {
	if !p.sees("(") {
		return false
	}
	ahead := 1
	for ; p.peek(ahead).is("("); ahead++ {
		if !continuesQuery(p.afterParentheses(ahead)) {
			return false
		}
	}
	if p.peek(ahead).is("values") { // also a column's name
		return p.peek(ahead + 1).is("(")
	}
	return startsQuery(p.peek(ahead))
}

func (p *parser) subquery() *Query {
	p.expect("(")
	q := p.query()
	p.expect(")")
	return q
}

func (p *parser) query() *Query { return p.queryAfter(p.with()) }

func (p *parser) with() *With {
	at := p.pos()
	if !p.accept("with") {
		return nil
	}
	defer func(allowed bool) { p.intoAllowed = allowed }(p.intoAllowed)
	p.intoAllowed = false
	return &With{at, p.accept("recursive"), list(p, (*parser).commonTable)}
}

func (p *parser) commonTable() *CommonTable {
	defer p.ascend(p.descend())
	t := &CommonTable{Position: p.pos(), Name: p.ident(), Columns: optional(p, (*parser).ident)}
	p.expect("as")
	t.Materialized = p.accept("materialized")
	t.NotMaterialized = !t.Materialized && p.accept("not", "materialized")
	p.expect("(")
	t.Statement = p.queryOrChange()
	p.expect(")")
	if p.accept("search") {
		t.Search = &Search{BreadthFirst: p.either("breadth first by", "depth first by"), Columns: list(p, (*parser).ident)}
		p.expect("set")
		t.Search.Sequence = p.ident()
	}
	if p.accept("cycle") {
		t.Cycle = p.cycle()
	}
	return t
}

func (p *parser) cycle() *Cycle {
	c := &Cycle{Columns: list(p, (*parser).ident), Marked: &Literal{Kind: BoolLiteral, Text: "true"}, Unmarked: &Literal{Kind: BoolLiteral, Text: "false"}}
	p.expect("set")
	c.Mark = p.ident()
	if p.accept("to") {
		c.Marked = p.exprAt(signLevel)
		p.expect("default")
		c.Unmarked = p.exprAt(signLevel)
	}
	p.expect("using")
	c.Path = p.ident()
	return c
}

// queryAfter parses a query whose WITH clause, if any, has been read.
func (p *parser) queryAfter(with *With) *Query {
	outer := p.descend()
	q := p.intersections()
	for ; p.seesAny("union", "except"); p.deepen() {
		operation := Except
		if p.sees("union") {
			operation = Union
		}
		q = p.setOperation(q, operation, (*parser).intersections)
	}
	if with != nil {
		p.once(q.With == nil, with.Position, "WITH")
		q.Position = with.Position
		q.With = with
	}
	at := p.pos()
	if order := p.orderBy(); order != nil {
		p.once(q.OrderBy == nil, at, "ORDER BY")
		q.OrderBy = order
	}
	for p.queryTail(q) {
	}
	if q.WithTies && q.OrderBy == nil {
		p.refuse(0, sqlerr.SyntaxError, "WITH TIES cannot be specified without ORDER BY clause")
	}
	p.ascend(outer)
	return q
}

func (p *parser) once(first bool, at Position, clause string) {
	if !first {
		p.refuse(at, sqlerr.SyntaxError, "multiple %s clauses not allowed", clause)
	}
}

func (p *parser) intersections() *Query {
	q := p.simpleQuery()
	for ; p.sees("intersect"); p.deepen() {
		q = p.setOperation(q, Intersect, (*parser).simpleQuery)
	}
	return q
}

func (p *parser) setOperation(left *Query, operator SetOperator, right func(*parser) *Query) *Query {
	s := &SetOperation{Position: p.pos(), Operator: operator, Left: left}
	p.take()
	s.All = !p.accept("distinct") && p.accept("all")
	s.Right = right(p)
	return &Query{Position: left.Position, Body: s}
}

// queryTail parses one limit, offset or locking clause, if one comes next.
func (p *parser) queryTail(q *Query) bool {
	switch at := p.pos(); {
	case p.accept("limit"):
		p.once(q.Limit == nil, at, "LIMIT")
		if !p.accept("all") {
			q.Limit = p.expr()
		}
		if p.sees(",") {
			p.refuse(at, sqlerr.SyntaxError, "LIMIT #,# syntax is not supported")
		}
	case p.accept("fetch"):
		p.once(q.Limit == nil, at, "LIMIT")
		p.either("first", "next")
		q.Limit = &Literal{Kind: IntegerLiteral, Text: "1"}
		if !p.seesAny("row", "rows") {
			q.Limit = p.exprAt(signLevel)
		}
		p.either("row", "rows")
		q.WithTies = p.either("with ties", "only")
	case p.accept("offset"):
		p.once(q.Offset == nil, at, "OFFSET")
		q.Offset = p.expr()
		p.acceptAny("row", "rows")
	case p.accept("for", "read", "only"):
	case p.accept("for"):
		l := Locking{Position: at, Strength: LockStrength(p.oneOf(lockStrengths[:]))}
		if p.accept("of") {
			l.Of = list(p, (*parser).name)
		}
		if p.accept("nowait") {
			l.Wait = NoWait
		} else if p.accept("skip", "locked") {
			l.Wait = SkipLocked
		}
		q.Locking = append(q.Locking, l)
	default:
		return false
	}
	return true
}

var lockStrengths = [...]string{
	ForKeyShare: "key share", ForShare: "share", ForNoKeyUpdate: "no key update", ForUpdate: "update",
}

func (p *parser) simpleQuery() *Query {
	switch at := p.pos(); {
	case p.sees("("):
		return p.subquery()
	case p.accept("values"):
		p.intoAllowed = false
		rows := list(p, (*parser).valuesRow)
		return &Query{Position: at, Body: &Values{at, rows}}
	case p.accept("table"):
		all := []Target{{Expr: &ColumnRef{Position: at, Star: true}}}
		return &Query{Position: at, Body: &Select{Position: at, Targets: all, From: []TableExpr{p.relation()}}}
	default:
		return &Query{Position: at, Body: p.selectBlock()}
	}
}

func (p *parser) selectBlock() *Select {
	s := &Select{Position: p.pos()}
	intoAllowed := p.intoAllowed
	p.intoAllowed = false
	p.expect("select")
	if s.Distinct = !p.accept("all") && p.accept("distinct"); s.Distinct && p.accept("on") {
		s.DistinctOn = enclosed(p, (*parser).expr)
	}
	if s.Distinct || !p.atStatementEnd() && !continuesQuery(p.peek(0)) &&
		!p.seesAny("from", "into", "where", "group", "having", "window") {
		s.Targets = list(p, (*parser).target)
	}
	at := p.pos()
	if p.accept("into") {
		if !intoAllowed {
			p.refuse(p.pos(), sqlerr.SyntaxError, "SELECT ... INTO is not allowed here")
		}
		p.into = &CreateTable{Position: at, Temporary: p.temporary(), Unlogged: p.accept("unlogged")}
		p.accept("table")
		p.into.Name = p.name()
	}
	if p.accept("from") {
		s.From = list(p, (*parser).tableExpr)
	}
	s.Where = p.clause("where")
	if p.accept("group") {
		p.expect("by")
		s.GroupDistinct = !p.accept("all") && p.accept("distinct")
		s.GroupBy = list(p, (*parser).groupItem)
	}
	s.Having = p.clause("having")
	if p.accept("window") {
		s.Windows = list(p, (*parser).namedWindow)
	}
	return s
}

func (p *parser) target() Target {
	at := p.pos()
	if p.accept("*") {
		return Target{Expr: &ColumnRef{Position: at, Star: true}}
	}
	t := Target{Expr: p.expr()}
	if p.accept("as") || p.peek(0).isLabel() && !p.peek(0).needsAs {
		t.Alias = p.label()
	}
	return t
}

func (p *parser) groupItem() Expr {
	switch at := p.pos(); {
	case p.accept("(", ")"):
		return &GroupingSet{Position: at, Kind: EmptyGroup}
	case p.sees("rollup", "("), p.sees("cube", "("):
		kind := Rollup
		if p.take().text == "cube" {
			kind = Cube
		}
		return &GroupingSet{at, kind, enclosed(p, (*parser).expr)}
	case p.accept("grouping", "sets"):
		defer p.ascend(p.descend())
		return &GroupingSet{at, GroupingSets, enclosed(p, (*parser).groupItem)}
	}
	return p.expr()
}
