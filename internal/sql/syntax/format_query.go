package syntax

import (
	"strings"

	"github.com/quoratedb/quorate/internal/terse"
)

// Query formats a query that changes no rows, as PostgreSQL lays out a view.
func (format Format) Query(q *Query) string {
	f := formatter{Format: format}
	f.print(" ")
	f.query(q)
	return f.String()
}

// line returns a line break, followed by the given spaces beyond the indent.
func (f *formatter) line(spaces int) string {
	const maxIndent = 40
	return "\n" + strings.Repeat(" ", min(f.indent, maxIndent)+spaces)
}

// nested writes a query in parentheses.
func (f *formatter) nested(q *Query) {
	f.indent += 8
	f.print("( ")
	f.query(q)
	f.print(")")
	f.indent -= 8
}

func (f *formatter) query(q *Query) {
	defer func(was bool) { f.inQuery = was }(f.inQuery)
	f.inQuery = true
	if q.With != nil {
		f.print("WITH ", terse.If(q.With.Recursive, "RECURSIVE ", ""))
		separated(f, q.With.Tables, ", ", func(t *CommonTable) {
			f.ident(t.Name)
			f.names(t.Columns)
			f.print(" AS ", terse.If(t.NotMaterialized, "NOT ", ""))
			f.print(terse.If(t.Materialized || t.NotMaterialized, "MATERIALIZED ", ""), t.Statement)
			f.traversal(t)
		})
		f.print(f.line(1))
	}
	switch body := q.Body.(type) {
	case *Select:
		f.selectBlock(body)
	case *Values:
		f.print("VALUES ")
		separated(f, body.Rows, ", ", func(row []Expr) { f.print("(", row, ")") })
	case *SetOperation:
		f.branch(body.Left, func(inner *SetOperation) bool { return inner.Operator == Intersect || body.Operator != Intersect })
		f.print(f.line(0), []string{"UNION", "INTERSECT", "EXCEPT"}[body.Operator], terse.If(body.All, " ALL", ""), f.line(1))
		f.branch(body.Right, func(*SetOperation) bool { return false })
	}
	f.orderBy(f.line(2), q.OrderBy)
	f.printIf(q.Offset != nil, f.line(1), "OFFSET ", q.Offset)
	if q.WithTies {
		f.print(f.line(1), "FETCH FIRST (", q.Limit, ") ROWS WITH TIES")
	} else {
		f.printIf(q.Limit != nil, f.line(1), "LIMIT ", q.Limit)
	}
	for _, l := range q.Locking {
		f.print(f.line(1), "FOR ", strings.ToUpper(lockStrengths[l.Strength]), terse.If(l.Of != nil, " OF ", ""))
		separated(f, l.Of, ", ", func(n Name) { f.print(n.Quoted()) })
		f.print([]string{SkipLocked: " SKIP LOCKED", NoWait: " NOWAIT"}[l.Wait])
	}
}

// traversal writes the SEARCH and CYCLE clauses.
func (f *formatter) traversal(t *CommonTable) {
	if s := t.Search; s != nil {
		f.print(" SEARCH ", terse.If(s.BreadthFirst, "BREADTH", "DEPTH"), " FIRST BY ")
		separated(f, s.Columns, ", ", f.ident)
		f.print(" SET ", QuoteIdent(s.Sequence))
	}
	if c := t.Cycle; c != nil {
		f.print(" CYCLE ")
		separated(f, c.Columns, ", ", f.ident)
		f.print(" SET ", QuoteIdent(c.Mark), " TO ", c.Marked, " DEFAULT ", c.Unmarked, " USING ", QuoteIdent(c.Path))
	}
}

// branch writes one side of a set operation. chains says whether another set
// operation may stand there without parentheses.
func (f *formatter) branch(q *Query, chains func(*SetOperation) bool) {
	inner, isSet := q.Body.(*SetOperation)
	if isSet && !chains(inner) || q.With != nil || q.OrderBy != nil || q.Limit != nil || q.Offset != nil || q.Locking != nil {
		f.nested(q)
	} else {
		f.query(q)
	}
}

func (f *formatter) selectBlock(s *Select) {
	f.print("SELECT ", terse.If(s.Distinct, "DISTINCT ", ""))
	f.printIf(s.DistinctOn != nil, "ON (", s.DistinctOn, ") ")
	separated(f, s.Targets, ","+f.line(4), func(t Target) {
		f.expr(t.Expr)
		f.printIf(t.Alias != "", " AS ", QuoteIdent(t.Alias))
	})
	f.printIf(s.From != nil, f.line(3), "FROM ")
	separated(f, s.From, ","+f.line(4), f.tableExpr)
	f.printIf(s.Where != nil, f.line(2), "WHERE ", s.Where)
	f.printIf(s.GroupBy != nil, f.line(2), "GROUP BY ", terse.If(s.GroupDistinct, "DISTINCT ", ""))
	separated(f, s.GroupBy, ", ", f.groupItem)
	f.printIf(s.Having != nil, f.line(1), "HAVING ", s.Having)
	f.printIf(s.Windows != nil, f.line(2), "WINDOW ")
	separated(f, s.Windows, ", ", func(w *Window) {
		f.print(QuoteIdent(w.Name), " AS ")
		f.window(w)
	})
}

// groupItem writes a row without the word ROW, which would make it one key.
func (f *formatter) groupItem(e Expr) {
	if row, ok := e.(*Row); ok && len(row.Fields) > 1 {
		f.print("(", row.Fields, ")")
	} else {
		f.key(e)
	}
}

func (f *formatter) names(names []string) {
	if names != nil {
		f.print("(")
		separated(f, names, ", ", f.ident)
		f.print(")")
	}
}

func (f *formatter) alias(a Alias) {
	f.printIf(a.Name != "", " ", QuoteIdent(a.Name))
	f.names(a.Columns)
}

func (f *formatter) tableExpr(t TableExpr) {
	switch t := t.(type) {
	case *Table:
		f.print(terse.If(t.Only, "ONLY ", ""), t.Quoted())
		f.printIf(t.AsOf != nil, " AS OF SYSTEM TIME (", t.AsOf, ")")
		f.alias(t.Alias)
		if t.Sample != nil {
			f.print(" TABLESAMPLE ", t.Sample.Method, " (", t.Sample.Percent, ")")
			f.printIf(t.Sample.Seed != nil, " REPEATABLE (", t.Sample.Seed, ")")
		}
	case *DerivedTable:
		f.print(terse.If(t.Lateral, "LATERAL ", ""), t.Query)
		f.alias(t.Alias)
	case *FunctionTable:
		f.functionTable(t)
	case *Join:
		f.join(t, !f.Bare)
	}
}

func (f *formatter) functionTable(t *FunctionTable) {
	several := len(t.Functions) > 1 || t.Functions[0].Columns != nil
	f.printIf(several, "ROWS FROM(")
	separated(f, t.Functions, ", ", func(function TableFunction) {
		if cast, ok := function.Call.(*Cast); ok {
			f.print("CAST(", cast.Expr, " AS ", cast.Type, ")")
		} else {
			f.expr(function.Call)
		}
		if function.Columns != nil {
			f.print(" AS (")
			separated(f, function.Columns, ", ", func(c TypedName) { f.print(QuoteIdent(c.Name), " ", c.Type) })
			f.print(")")
		}
	})
	f.printIf(several, ")")
	f.printIf(t.Ordinality, " WITH ORDINALITY")
	f.alias(t.Alias)
}

func (f *formatter) join(j *Join, wrap bool) {
	if names, ok := f.Common[j]; ok {
		spelled := *j
		spelled.Natural, spelled.Using = false, names
		if names == nil {
			spelled.On = &Literal{Kind: BoolLiteral, Text: "true"}
		}
		j = &spelled
	}
	wrap = wrap || j.Alias.Name != ""
	f.printIf(wrap, "(")
	f.tableExpr(j.Left)
	f.print(f.line(5), terse.If(j.Natural, "NATURAL ", ""))
	f.printIf(j.Kind != InnerJoin, strings.ToUpper(joinWords[j.Kind]), " ")
	f.print("JOIN ")
	if right, ok := j.Right.(*Join); ok {
		f.join(right, true)
	} else {
		f.tableExpr(j.Right)
	}
	f.printIf(j.On != nil, " ON ", terse.If(f.Bare, "", "("), j.On, terse.If(f.Bare, "", ")"))
	f.printIf(j.Using != nil, " USING ")
	f.names(j.Using)
	f.printIf(j.UsingAlias != "", " AS ", QuoteIdent(j.UsingAlias))
	f.printIf(wrap, ")")
	f.alias(j.Alias)
}
