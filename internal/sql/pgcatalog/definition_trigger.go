package pgcatalog

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func (l *lookup) triggerDefinition(t *catalog.Table, g *catalog.Trigger, pretty bool) string {
	var s sqlText
	s.add("CREATE ")
	s.addIf(g.Constraint, "CONSTRAINT ")
	s.add("TRIGGER ", syntax.QuoteIdent(g.Name), " ", g.Timing.String(), " ")
	for i, event := range eventsOf(g) {
		s.addIf(i > 0, " OR ")
		s.add(event.String())
		s.addIf(event == syntax.OnUpdate && g.Columns != nil, " OF ", columnList(t, g.Columns))
	}
	s.add(" ON ", l.relationName(t, pretty))
	if g.Constraint {
		s.addIf(!g.Deferrable, " NOT")
		s.add(" DEFERRABLE INITIALLY")
		s.addIf(g.InitiallyDeferred, " DEFERRED")
		s.addIf(!g.InitiallyDeferred, " IMMEDIATE")
	}
	s.addIf(g.OldTable != "" || g.NewTable != "", " REFERENCING")
	s.addIf(g.OldTable != "", " OLD TABLE AS ", syntax.QuoteIdent(g.OldTable))
	s.addIf(g.NewTable != "", " NEW TABLE AS ", syntax.QuoteIdent(g.NewTable))
	s.addIf(g.EachRow, " FOR EACH ROW")
	s.addIf(!g.EachRow, " FOR EACH STATEMENT")
	s.addIf(g.When != nil, " WHEN (", l.expr(g.When, t, pretty), ")")
	s.add(" ", l.triggerAction(g))
	return s.String()
}

func eventsOf(g *catalog.Trigger) []syntax.TriggerEvents {
	all := []syntax.TriggerEvents{syntax.OnInsert, syntax.OnDelete, syntax.OnUpdate, syntax.OnTruncate}
	return slices.DeleteFunc(all, func(e syntax.TriggerEvents) bool { return g.Events&e == 0 })
}

func (l *lookup) triggerAction(g *catalog.Trigger) string {
	name, _ := l.objectName(types.RegProc, g.Function)
	return "EXECUTE FUNCTION " + name + "(" + quotedList(g.Args, syntax.QuoteString) + ")"
}
