package pgcatalog

import (
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// constraintDefinition returns "" if there is no such constraint.
func (l *lookup) constraintDefinition(id catalog.ID, pretty bool) string {
	var s sqlText
	switch d := l.holder(id).(type) {
	case *catalog.Type:
		for _, c := range d.Checks {
			if c.ID == id {
				s.addCheck(c, l.expr(c.Expr, nil, pretty))
			}
		}
		s.addIf(d.NotNull && d.ID == id, "NOT NULL")
	case *catalog.Table:
		for _, k := range d.Constraints() {
			if k.ID == id {
				l.writeTableConstraint(&s, d, k, pretty)
			}
		}
	}
	return s.String()
}

func (s *sqlText) addCheck(c *catalog.Check, condition string) {
	s.add("CHECK (", condition, ")")
	s.addIf(c.NoInherit, " NO INHERIT")
	s.addIf(c.NotValid, " NOT VALID")
}

func (l *lookup) writeTableConstraint(s *sqlText, t *catalog.Table, k catalog.Constraint, pretty bool) {
	switch k.Kind {
	case syntax.ConstraintTrigger:
		s.add("TRIGGER")
	case syntax.NotNull:
		s.add("NOT NULL ", columnList(t, k.Columns))
		s.addIf(k.NoInherit, " NO INHERIT")
	case syntax.Check:
		s.addCheck(k.Check, l.expr(k.Check.Expr, t, pretty))
	case syntax.PrimaryKey:
		s.add("PRIMARY KEY (", columnList(t, k.Columns), ")")
		s.addInclude(t, k.Index)
	case syntax.Unique:
		s.add("UNIQUE")
		s.addIf(k.Index.NullsNotDistinct, " NULLS NOT DISTINCT")
		s.add(" (", columnList(t, k.Columns), ")")
		s.addInclude(t, k.Index)
	case syntax.Exclude:
		l.writeExclusion(s, t, k.Index, pretty)
	default:
		l.writeForeignKey(s, t, k.ForeignKey)
	}
	s.addIf(k.Deferrable, " DEFERRABLE")
	s.addIf(k.InitiallyDeferred, " INITIALLY DEFERRED")
	s.addIf(k.ForeignKey != nil && k.ForeignKey.NotValid, " NOT VALID")
}

func (l *lookup) writeExclusion(s *sqlText, t *catalog.Table, x *catalog.Index, pretty bool) {
	s.add("EXCLUDE USING ", x.Method, " (")
	for i, k := range x.Keys {
		s.addIf(i > 0, ", ")
		s.add(l.indexKey(t, k, pretty), " WITH ", x.Exclusion[i])
	}
	s.add(")")
	s.addInclude(t, x)
	s.addIf(x.Where != nil, " WHERE (", l.expr(x.Where, t, pretty), ")")
}

func (l *lookup) writeForeignKey(s *sqlText, t *catalog.Table, fk *catalog.ForeignKey) {
	parent := l.table(fk.Parent)
	if parent == nil {
		return
	}
	s.add("FOREIGN KEY (", columnList(t, fk.Columns), ")")
	s.add(" REFERENCES ", l.relationName(parent, true), "(", columnList(parent, fk.ParentColumns), ")")
	s.addIf(fk.MatchFull, " MATCH FULL")
	s.addIf(fk.OnUpdate != syntax.NoAction, " ON UPDATE ", strings.ToUpper(fk.OnUpdate.String()))
	s.addIf(fk.OnDelete != syntax.NoAction, " ON DELETE ", strings.ToUpper(fk.OnDelete.String()))
	s.addIf(fk.SetColumns != nil, " (", columnList(t, fk.SetColumns), ")")
}
