package bind

import (
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// subquery binds a query that stands in an expression.
func (b *binder) subquery(s *scope, at syntax.Node, q *syntax.Query) result {
	if s.standalone {
		panic(b.errorf(at, sqlerr.FeatureNotSupported, "cannot use subquery in %s", s.clause))
	}
	if s.matchesExprs() && b.lifting {
		b.lifting = false
		defer func() { b.lifting = true }()
	}
	s.subqueries++
	r := b.unknownsAsText(b.statement(q, s))
	s.subqueries--
	return r
}

// matchesExprs reports whether the clause at hand is one in which an expression
// must be recognized when it is written again, as it is in GROUP BY.
func (s *scope) matchesExprs() bool {
	return s.clause == selectClause || s.clause == groupClause || s.clause == havingClause
}

func (s *scope) queryExpr(kind Kind, t *types.Type, written syntax.Expr, r result) *Expr {
	query := &Subquery{Rel: r.rel, Columns: r.columns()}
	if s.matchesExprs() {
		query.written = written
	}
	return &Expr{Kind: kind, Type: t, Query: query}
}

func (b *binder) singleColumn(s *scope, at syntax.Node, q *syntax.Query) result {
	r := b.subquery(s, at, q)
	if len(r.fields) != 1 {
		panic(b.errorf(at, sqlerr.SyntaxError, "subquery must return only one column"))
	}
	return r
}

func (b *binder) scalarQuery(s *scope, e *syntax.Subquery) *Expr {
	r := b.singleColumn(s, e, e.Query)
	bound := s.queryExpr(ScalarQuery, r.fields[0].typ, e, r)
	bound.Name = r.fields[0].name
	return bound
}

func (b *binder) arrayQuery(s *scope, e *syntax.Array) *Expr {
	r := b.singleColumn(s, e, e.Query)
	return s.queryExpr(ArrayQuery, b.arrayType(e, r.fields[0].typ), e, r)
}

// rowQuery binds a subquery that stands for a row of the given width, or of any
// width if that is negative.
func (b *binder) rowQuery(s *scope, e *syntax.Subquery, width int) *Expr {
	r := b.subquery(s, e, e.Query)
	if width >= 0 {
		b.checkWidth(e, r, width)
	}
	row := newRow(mapSlice(r.fields, field.ref))
	column := b.newColumn("row", row.Type)
	rel := &Project{Input: r.rel, Definitions: []Definition{{column, row}}}
	return s.queryExpr(ScalarQuery, row.Type, e, result{rel, []field{{column: column}}})
}

func (b *binder) checkWidth(at syntax.Node, r result, width int) {
	switch {
	case len(r.fields) > width:
		panic(b.errorf(at, sqlerr.SyntaxError, "subquery has too many columns"))
	case len(r.fields) < width:
		panic(b.errorf(at, sqlerr.SyntaxError, "subquery has too few columns"))
	}
}

// anyQuery tests whether an operator holds, or with negate whether it fails,
// between an operand and some row of a query.
func (b *binder) anyQuery(s *scope, at, operand syntax.Expr, name string, q *syntax.Query, negate bool) *Expr {
	r := b.subquery(s, at, q)
	test := func(left *Expr) *Expr {
		operands := []*Expr{left}
		if isRowConstructor(left) {
			operands = left.Args
		}
		b.checkWidth(at, r, len(operands))
		bound := s.queryExpr(AnyQuery, types.Bool, at, r)
		bound.Args = []*Expr{negateIf(negate, b.compareRows(at, name, operands, mapSlice(r.fields, field.ref)))}
		return bound
	}
	left := b.expr(s, operand)
	if left.Volatile() && !isRowConstructor(left) {
		return b.let(left, test)
	}
	return test(left)
}
