package syntax

import (
	"bytes"
	"strings"
)

// The layout is PostgreSQL's, since tools compare what they read back with what it would show. A
// statement indents what follows its first word by one step, and starts each clause on a new line,
// a few spaces in from the statement's own margin.

const (
	indentStep = 8
	maxIndent  = 40
)

// Query formats a query.
func (format Format) Query(q *Query) string {
	f := formatter{Format: format}
	f.statement(q)
	return f.String()
}

// Body formats a routine's body.
func (format Format) Body(body *StandardBody) string {
	f := formatter{Format: format}
	if !body.Atomic {
		f.oneLine = true
		f.print("RETURN ", body.Steps[0])
		return f.String()
	}
	f.print("BEGIN ATOMIC\n")
	for _, step := range body.Steps {
		f.indent = 1
		if result, ok := step.(Expr); ok {
			f.print(" RETURN ", result)
		} else {
			f.statement(step.(Statement))
		}
		f.print(";\n")
	}
	f.print("END")
	return f.String()
}

// newLine starts a line, at the given distance from the indent.
func (f *formatter) newLine(offset int) {
	if f.oneLine {
		return
	}
	f.Truncate(len(bytes.TrimRight(f.Bytes(), " ")))
	f.print("\n", strings.Repeat(" ", max(min(f.indent, maxIndent)+offset, 0)))
}

// clause starts a clause, at the given distance from its statement's margin.
func (f *formatter) clause(offset int, parts ...any) {
	margin := max(f.indent-indentStep, 0)
	f.newLine(margin - f.indent + offset)
	f.print(parts...)
}

// condition writes a clause that consists of an expression, unless that is nil.
func (f *formatter) condition(offset int, keyword string, e Expr) {
	if e != nil {
		f.clause(offset, keyword, e)
	}
}

// begin writes the first words of a statement.
func (f *formatter) begin(words string) {
	f.indent += indentStep
	f.printIf(!f.oneLine, " ")
	f.print(words)
}

func (f *formatter) statement(s Statement) {
	outer := f.indent
	switch s := s.(type) {
	case *Query:
		f.query(s)
	case *Insert:
		f.insert(s)
	case *Update:
		f.update(s)
	case *Delete:
		f.delete(s)
	case *Merge:
		f.merge(s)
	}
	f.indent = outer
}

func (f *formatter) query(q *Query) {
	f.with(q.With)
	switch body := q.Body.(type) {
	case *Select:
		f.selectBlock(body)
	case *Values:
		f.begin("")
		f.values(body.Rows)
	case *SetOperation:
		f.setOperation(body)
	case *Invalid:
		f.print(body.Text)
	}
	if q.OrderBy != nil {
		f.clause(1, " ")
		f.orderBy(q.OrderBy)
	}
	f.condition(0, " OFFSET ", q.Offset)
	if q.WithTies {
		f.clause(0, " FETCH FIRST (", q.Limit, ") ROWS WITH TIES")
	} else {
		f.condition(0, " LIMIT ", q.Limit)
	}
	for _, l := range q.Locking {
		f.clause(0, " FOR ", strings.ToUpper(lockStrengths[l.Strength]))
		f.printIf(l.Of != nil, " OF ")
		separated(f, l.Of, ", ", func(n Name) { f.print(n.Quoted()) })
		f.print([]string{SkipLocked: " SKIP LOCKED", NoWait: " NOWAIT"}[l.Wait])
	}
}

func (f *formatter) values(rows [][]Expr) {
	f.print("VALUES ")
	separated(f, rows, ", ", func(row []Expr) {
		f.print("(")
		separated(f, row, ",", f.expr)
		f.print(")")
	})
}

func (f *formatter) with(w *With) {
	if w == nil {
		return
	}
	f.begin("WITH ")
	f.printIf(w.Recursive, "RECURSIVE ")
	separated(f, w.Tables, ", ", f.commonTable)
	f.indent -= indentStep
	f.newLine(0)
	f.printIf(f.oneLine, " ")
}

func (f *formatter) commonTable(t *CommonTable) {
	f.ident(t.Name)
	f.names(t.Columns)
	f.print(" AS ")
	f.printIf(t.Materialized, "MATERIALIZED ")
	f.printIf(t.NotMaterialized, "NOT MATERIALIZED ")
	f.print("(")
	f.newLine(0)
	f.statement(t.Statement)
	f.newLine(0)
	f.print(")")
	if s := t.Search; s != nil {
		order := "DEPTH"
		if s.BreadthFirst {
			order = "BREADTH"
		}
		f.print(" SEARCH ", order, " FIRST BY ")
		separated(f, s.Columns, ", ", f.ident)
		f.print(" SET ", QuoteIdent(s.Sequence))
	}
	if c := t.Cycle; c != nil {
		f.print(" CYCLE ")
		separated(f, c.Columns, ", ", f.ident)
		f.print(" SET ", QuoteIdent(c.Mark))
		f.printIf(!isBool(c.Marked, "true") || !isBool(c.Unmarked, "false"), " TO ", c.Marked, " DEFAULT ", c.Unmarked)
		f.print(" USING ", QuoteIdent(c.Path))
	}
}

func isBool(e Expr, value string) bool {
	l, ok := e.(*Literal)
	return ok && l.Kind == BoolLiteral && l.Text == value
}

func (f *formatter) setOperation(op *SetOperation) {
	left, isSet := op.Left.Body.(*SetOperation)
	if isSet && !hasClauses(op.Left) && (left.Operator != op.Operator || left.All != op.All) {
		f.indentedBranch(op.Left)
		f.print(" ")
	} else {
		f.branch(op.Left)
		f.newLine(0)
		f.printIf(f.oneLine, " ")
	}
	f.print([]string{Union: "UNION ", Intersect: "INTERSECT ", Except: "EXCEPT "}[op.Operator])
	f.printIf(op.All, "ALL ")
	if _, isSet := op.Right.Body.(*SetOperation); isSet && !hasClauses(op.Right) {
		f.indentedBranch(op.Right)
	} else {
		f.newLine(0)
		f.branch(op.Right)
	}
}

// hasClauses reports whether a side of a set operation has clauses that would seem to belong to
// the whole, were it not in parentheses.
func hasClauses(q *Query) bool {
	return q.With != nil || q.OrderBy != nil || q.Limit != nil || q.Offset != nil || q.Locking != nil
}

func (f *formatter) branch(q *Query) {
	if hasClauses(q) {
		f.print(q)
	} else {
		f.statement(q)
	}
}

func (f *formatter) indentedBranch(q *Query) {
	f.print("(")
	f.indent += indentStep
	f.newLine(0)
	f.statement(q)
	f.indent -= indentStep
	f.newLine(0)
	f.print(")")
}

func (f *formatter) selectBlock(s *Select) {
	f.begin("SELECT")
	f.printIf(s.Distinct, " DISTINCT")
	if s.DistinctOn != nil {
		f.print(" ON (")
		separated(f, s.DistinctOn, ", ", f.key)
		f.print(")")
	}
	f.targets(s.Targets)
	f.from(" FROM ", s.From)
	f.condition(1, " WHERE ", s.Where)
	if s.GroupBy != nil {
		f.clause(1, " GROUP BY ")
		f.printIf(s.GroupDistinct, "DISTINCT ")
		separated(f, s.GroupBy, ", ", f.groupItem)
	}
	f.condition(0, " HAVING ", s.Having)
	if s.Windows != nil {
		f.clause(1, " WINDOW ")
	}
	separated(f, s.Windows, ", ", func(w *Window) {
		f.print(QuoteIdent(w.Name), " AS ")
		f.window(w)
	})
}

// targets writes each target but the first on a line of its own.
func (f *formatter) targets(targets []Target) {
	for i, t := range targets {
		f.printIf(i > 0, ",")
		f.print(" ")
		item := formatter{Format: f.Format, indent: f.indent, oneLine: f.oneLine}
		item.expr(t.Expr)
		text := item.String()
		if strings.HasPrefix(text, "\n") { // as CASE does
			f.Truncate(f.Len() - 1)
		} else if i > 0 {
			f.clause(4)
		}
		f.print(text)
		f.printIf(t.Alias != "", " AS ", QuoteIdent(t.Alias))
	}
}

// groupItem writes a row without the word ROW, which would make it one key.
func (f *formatter) groupItem(e Expr) {
	if row, ok := e.(*Row); ok && len(row.Fields) > 1 {
		f.print("(")
		separated(f, row.Fields, ", ", f.key)
		f.print(")")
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

func (f *formatter) from(keyword string, items []TableExpr) {
	for i, item := range items {
		if i == 0 {
			f.clause(2, keyword)
		} else {
			f.print(", ")
			f.clause(4)
		}
		f.tableExpr(item)
	}
}

func (f *formatter) alias(a Alias) {
	f.printIf(a.Name != "", " ", QuoteIdent(a.Name))
	f.names(a.Columns)
}

func (f *formatter) tableExpr(t TableExpr) {
	switch t := t.(type) {
	case *Table:
		f.printIf(t.Only, "ONLY ")
		f.print(t.Quoted())
		f.printIf(t.AsOf != nil, " AS OF SYSTEM TIME (", t.AsOf, ")")
		f.alias(t.Alias)
		if t.Sample != nil {
			f.print(" TABLESAMPLE ", t.Sample.Method, " (", t.Sample.Percent, ")")
			f.printIf(t.Sample.Seed != nil, " REPEATABLE (", t.Sample.Seed, ")")
		}
	case *DerivedTable:
		f.printIf(t.Lateral, "LATERAL ")
		f.print(t.Query)
		f.alias(t.Alias)
	case *FunctionTable:
		f.functionTable(t)
	case *Join:
		f.join(t, !f.Bare)
	}
}

func (f *formatter) functionTable(t *FunctionTable) {
	f.printIf(t.Lateral, "LATERAL ")
	first := t.Functions[0]
	if len(t.Functions) == 1 && first.Columns != nil && !t.Ordinality && t.Alias.Name != "" {
		f.tableFunction(first.Call)
		f.print(" ", QuoteIdent(t.Alias.Name))
		f.columnDefinitions(first.Columns)
		return
	}
	rowsFrom := len(t.Functions) > 1 || first.Columns != nil
	f.printIf(rowsFrom, "ROWS FROM(")
	separated(f, t.Functions, ", ", func(function TableFunction) {
		f.tableFunction(function.Call)
		if function.Columns != nil {
			f.print(" AS ")
			f.columnDefinitions(function.Columns)
		}
	})
	f.printIf(rowsFrom, ")")
	f.printIf(t.Ordinality, " WITH ORDINALITY")
	f.alias(t.Alias)
}

func (f *formatter) tableFunction(call Expr) {
	if cast, ok := call.(*Cast); ok {
		f.print("CAST(", cast.Expr, " AS ", cast.Type, ")")
	} else {
		f.expr(call)
	}
}

func (f *formatter) columnDefinitions(columns []TypedName) {
	f.print("(")
	separated(f, columns, ", ", func(c TypedName) { f.print(QuoteIdent(c.Name), " ", c.Type) })
	f.print(")")
}

func (f *formatter) join(j *Join, enclosed bool) {
	enclosed = enclosed || j.Alias.Name != ""
	f.printIf(enclosed, "(")
	f.tableExpr(j.Left)
	f.clause(4, " ")
	f.printIf(j.Natural, "NATURAL ")
	f.printIf(j.Kind != InnerJoin, strings.ToUpper(joinWords[j.Kind]), " ")
	f.print("JOIN ")
	if right, ok := j.Right.(*Join); ok {
		f.join(right, true)
	} else {
		f.tableExpr(j.Right)
	}
	if j.On != nil && f.Bare {
		f.print(" ON ", j.On)
	} else if j.On != nil {
		f.print(" ON (", j.On, ")")
	}
	f.printIf(j.Using != nil, " USING ")
	f.names(j.Using)
	f.printIf(j.UsingAlias != "", " AS ", QuoteIdent(j.UsingAlias))
	f.printIf(enclosed, ")")
	f.alias(j.Alias)
}
