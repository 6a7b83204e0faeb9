package syntax

import (
	"slices"
	"strings"
)

// changedTable writes the start of a statement that changes rows.
func (f *formatter) changedTable(with *With, command string, t *Table) {
	f.with(with)
	f.begin(command)
	f.tableExpr(t)
}

func (f *formatter) insert(s *Insert) {
	f.with(s.With)
	f.begin("INSERT INTO ")
	f.print(s.Table.Quoted())
	f.printIf(s.Table.Alias.Name != "", " AS ", QuoteIdent(s.Table.Alias.Name))
	f.insertedColumns(s.Columns, s.Overriding)
	f.print(" ")
	f.insertSource(s.Source)
	if s.OnConflict != nil {
		f.onConflict(s.OnConflict)
	}
	f.returning(s.Returning)
}

func (f *formatter) insertedColumns(columns []ColumnTarget, overriding Overriding) {
	if columns != nil {
		f.print(" (")
		separated(f, columns, ", ", f.columnTarget)
		f.print(")")
	}
	f.printIf(overriding == OverridingSystemValue, " OVERRIDING SYSTEM VALUE")
	f.printIf(overriding == OverridingUserValue, " OVERRIDING USER VALUE")
}

func (f *formatter) insertSource(q *Query) {
	if q == nil {
		f.print("DEFAULT VALUES")
		return
	}
	switch values, ok := q.Body.(*Values); {
	case !ok || hasClauses(q):
		f.statement(q)
	case len(values.Rows) == 1:
		f.clause(2, "VALUES (", values.Rows[0], ")")
	default:
		f.values(values.Rows)
	}
}

func (f *formatter) onConflict(c *OnConflict) {
	f.print(" ON CONFLICT")
	if c.Keys != nil {
		f.print("(")
		separated(f, c.Keys, ", ", f.conflictKey)
		f.print(")")
	}
	f.condition(1, " WHERE ", c.KeyWhere)
	f.printIf(c.Constraint != "", " ON CONSTRAINT ", QuoteIdent(c.Constraint))
	if c.Set == nil {
		f.print(" DO NOTHING")
		return
	}
	f.print(" DO UPDATE")
	f.assignments(c.Set)
	f.condition(1, " WHERE ", c.Where)
}

func (f *formatter) conflictKey(k IndexKey) {
	switch k.Expr.(type) {
	case *ColumnRef, *Call:
		f.expr(k.Expr)
	default:
		f.print("(", k.Expr, ")")
	}
	f.printIf(k.Collation != "", " COLLATE ", QuoteIdent(k.Collation))
	f.printIf(k.OperatorClass != "", " ", QuoteIdent(k.OperatorClass))
}

func (f *formatter) update(s *Update) {
	f.changedTable(s.With, "UPDATE ", s.Table)
	f.assignments(s.Set)
	f.from(" FROM ", s.From)
	f.condition(1, " WHERE ", s.Where)
	f.returning(s.Returning)
}

func (f *formatter) delete(s *Delete) {
	f.changedTable(s.With, "DELETE FROM ", s.Table)
	f.from(" USING ", s.Using)
	f.condition(1, " WHERE ", s.Where)
	f.returning(s.Returning)
}

func (f *formatter) merge(s *Merge) {
	f.changedTable(s.With, "MERGE INTO ", s.Table)
	f.from(" USING ", []TableExpr{s.Source})
	f.clause(2, " ON ", s.On)
	bySource := slices.ContainsFunc(s.Whens, func(when *MergeWhen) bool { return when.Match == NotMatchedBySource })
	for _, when := range s.Whens {
		f.clause(2, " WHEN ")
		f.printIf(when.Match != Matched, "NOT ")
		f.print("MATCHED")
		f.printIf(when.Match == NotMatchedBySource, " BY SOURCE")
		f.printIf(when.Match == NotMatchedByTarget && bySource, " BY TARGET")
		f.condition(3, " AND ", when.Condition)
		f.clause(3, " THEN ")
		f.mergeAction(when)
	}
	f.returning(s.Returning)
}

func (f *formatter) mergeAction(when *MergeWhen) {
	switch when.Action {
	case MergeNothing:
		f.print("DO NOTHING")
	case MergeDelete:
		f.print("DELETE")
	case MergeUpdate:
		f.print("UPDATE")
		f.assignments(when.Set)
	case MergeInsert:
		f.print("INSERT")
		f.insertedColumns(when.Columns, when.Overriding)
		if when.Values == nil {
			f.print(" DEFAULT VALUES")
		} else {
			f.clause(4, " VALUES (", when.Values, ")")
		}
	}
}

func (f *formatter) assignments(set []Assignment) {
	f.print(" SET ")
	separated(f, set, ", ", func(a Assignment) {
		f.printIf(a.Multiple, "(")
		separated(f, a.Targets, ", ", f.columnTarget)
		f.printIf(a.Multiple, ")")
		f.print(" = ", a.Value)
	})
}

func (f *formatter) columnTarget(t ColumnTarget) {
	f.ident(t.Name)
	for _, step := range t.Path {
		if step.Field != "" {
			f.print(".", QuoteIdent(step.Field))
		} else {
			f.index(step.Index)
		}
	}
}

func (f *formatter) returning(r *Returning) {
	if r == nil {
		return
	}
	f.clause(1, " RETURNING")
	var aliases []string
	if r.OldAlias != "" {
		aliases = append(aliases, "OLD AS "+QuoteIdent(r.OldAlias))
	}
	if r.NewAlias != "" {
		aliases = append(aliases, "NEW AS "+QuoteIdent(r.NewAlias))
	}
	f.printIf(aliases != nil, " WITH (", strings.Join(aliases, ", "), ")")
	f.targets(r.Targets)
}
