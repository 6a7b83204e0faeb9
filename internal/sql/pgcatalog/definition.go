package pgcatalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
)

func init() {
	builtin.Define("format_type(oid, int4) text", withLookup(func(l *lookup, args []types.Value) types.Value {
		switch t := l.typ(idOf(args[0])); {
		case args[0].IsNull():
			return types.Null
		case t == nil:
			return types.NewText(terse.If(args[0].Int() == 0, "-", "???"))
		case args[1].IsNull():
			return types.NewText(l.typeName(idOf(args[0])))
		default:
			return types.NewText(l.formatType(t.WithMod(int32(args[1].Int())), (*types.Type).Format))
		}
	}), builtin.Stable, builtin.CalledOnNull, builtin.ReadsStore)
	defineText("pg_get_expr(pg_node_tree, oid, pretty bool=false)", func(l *lookup, args []types.Value) (string, bool) {
		if bound, ok := strings.CutPrefix(args[0].Text(), boundMark); ok {
			return bound, true
		}
		return l.showNodeTree(args[0].Text(), l.table(idOf(args[1])), args[2].Bool()), true
	})
	defineText("pg_get_indexdef(oid, column int4=0, pretty bool=false)", func(l *lookup, args []types.Value) (string, bool) {
		t, column := l.table(idOf(args[0])), int(args[1].Int())
		if t == nil || t.IndexByID(idOf(args[0])) == nil {
			return "", false
		}
		x := t.IndexByID(idOf(args[0]))
		if column == 0 {
			return l.indexDefinition(t, x, args[2].Bool()), true
		}
		if columns := indexColumns(t, x); column > 0 && column <= len(columns) {
			return l.indexKey(t, columns[column-1], args[2].Bool()), true
		}
		return "", true
	})
	defineText("pg_get_constraintdef(oid, pretty bool=false)", func(l *lookup, args []types.Value) (string, bool) {
		text := l.constraintDefinition(idOf(args[0]), args[1].Bool())
		return text, text != ""
	})
	viewDefinition := func(l *lookup, id catalog.ID, pretty bool) (string, bool) {
		if t := l.table(id); t != nil && t.Query != nil {
			return l.viewDefinition(t, pretty), true
		}
		return "", false
	}
	defineText("pg_get_viewdef(oid, pretty bool=false)", func(l *lookup, args []types.Value) (string, bool) {
		return viewDefinition(l, idOf(args[0]), args[1].Bool())
	})
	defineText("pg_get_viewdef(text, pretty bool=false)", func(l *lookup, args []types.Value) (string, bool) {
		return viewDefinition(l, l.objectID(types.RegClass, args[0].Text()), args[1].Bool())
	})
	defineText("pg_get_ruledef(oid, pretty bool=false)", func(l *lookup, args []types.Value) (string, bool) {
		query, ok := viewDefinition(l, idOf(args[0]), args[1].Bool())
		if !ok {
			return "", false
		}
		view := l.relationName(l.table(idOf(args[0])), args[1].Bool())
		return fmt.Sprintf("CREATE RULE \"_RETURN\" AS\n    ON SELECT TO %s DO INSTEAD %s", view, query), true
	})
	defineText("pg_get_triggerdef(oid, pretty bool=false)", func(l *lookup, args []types.Value) (string, bool) {
		if t := l.table(idOf(args[0])); t != nil {
			if i := slices.IndexFunc(t.Triggers, func(g *catalog.Trigger) bool { return g.ID == idOf(args[0]) }); i >= 0 {
				return l.triggerDefinition(t, t.Triggers[i], args[1].Bool()), true
			}
		}
		return "", false
	})
	defineText("pg_get_statisticsobjdef|pg_get_statisticsobjdef_columns(oid)", nothing)
}

func (l *lookup) shortest(space catalog.Space, name syntax.Name) syntax.Name {
	name, err := l.catalog.Names.Shortest(space, name)
	l.note(err)
	return name
}

// relationName returns a relation's name, which has its schema unless short is
// set and the search path finds it without.
func (l *lookup) relationName(t *catalog.Table, short bool) string {
	name := syntax.Name{Schema: t.SchemaName, Name: t.Name}
	if short {
		name = l.shortest(catalog.Relations, name)
	}
	return name.Quoted()
}

// formatType names a type so that the search path finds it. Built-in types are
// left to spell.
func (l *lookup) formatType(t *types.Type, spell func(*types.Type) string) string {
	schema, err := l.catalog.TypeSchema(t)
	switch l.note(err); {
	case schema == "":
		return spell(t)
	case isTrueArray(t):
		return l.formatType(t.Elem, spell) + "[]"
	}
	return l.shortest(catalog.Types, syntax.Name{Schema: schema, Name: t.Name}).Quoted()
}

func (l *lookup) typeName(id catalog.ID) string {
	if t := l.typ(id); t != nil {
		return l.formatType(t, (*types.Type).String)
	}
	return "???"
}

func checkDefinition(c *catalog.Check, condition string) string {
	return "CHECK (" + condition + ")" + noInheritClause(&c.Inheritance) + terse.If(c.NotValid, " NOT VALID", "")
}

func noInheritClause(i *catalog.Inheritance) string {
	if i.NoInherit {
		return " NO INHERIT"
	}
	return ""
}

func columnList(t *catalog.Table, slots []int) string {
	return strings.Join(terse.Map(t.ColumnNames(slots), syntax.QuoteIdent), ", ")
}

func includeClause(t *catalog.Table, x *catalog.Index) string {
	return terse.If(x.Include == nil, "", " INCLUDE ("+columnList(t, x.Include)+")")
}

func (l *lookup) indexKey(t *catalog.Table, k catalog.IndexKey, pretty bool) string {
	key := l.keyExpr(t, k)
	text := syntax.Format{Bare: pretty}.Expr(key)
	switch key.(type) {
	case *syntax.ColumnRef, *syntax.Call, *syntax.Conditional:
		return text
	}
	return "(" + text + ")"
}

// operatorClassName gives a class of pg_trgm its schema, if the search path lacks that.
func (l *lookup) operatorClassName(class string) string {
	name := syntax.Name{Name: class}
	if e, err := l.catalog.Extension("pg_trgm"); e != nil && strings.HasSuffix(class, "_trgm_ops") {
		name = l.shortest(catalog.Functions, syntax.Name{Schema: l.schemaName(e.Home), Name: class})
	} else {
		l.note(err)
	}
	return name.Quoted()
}

func (l *lookup) indexDefinition(t *catalog.Table, x *catalog.Index, pretty bool) string {
	keys := terse.Map(x.Keys, func(k catalog.IndexKey) string {
		class := terse.If(k.OperatorClass == "", "", " "+l.operatorClassName(k.OperatorClass))
		collation := terse.If(k.Collation == "" || k.Collation == "default", "", " COLLATE "+syntax.QuoteIdent(k.Collation))
		return l.indexKey(t, k, pretty) + collation + class + syntax.FormatDirection(k.Descending, k.NullsFirst)
	})
	text := fmt.Sprintf("CREATE %sINDEX %s ON %s USING %s (%s)", terse.If(x.Unique, "UNIQUE ", ""),
		syntax.QuoteIdent(x.Name), terse.If(t.Partitioning != nil, "ONLY ", "")+l.relationName(t, pretty), x.Method, strings.Join(keys, ", "))
	text += includeClause(t, x) + terse.If(x.NullsNotDistinct, " NULLS NOT DISTINCT", "")
	if len(x.Options) > 0 {
		text += " WITH (" + strings.Join(terse.Map(x.Options, func(option string) string {
			name, value, _ := strings.Cut(option, "=")
			return name + "=" + syntax.QuoteString(value)
		}), ", ") + ")"
	}
	if x.Where != nil {
		text += " WHERE " + l.expr(x.Where, t, pretty)
	}
	return text
}

func (l *lookup) constraintDefinition(id catalog.ID, pretty bool) string {
	switch d := l.holder(id).(type) {
	case *catalog.Type:
		for _, c := range d.Checks {
			if c.ID == id {
				return checkDefinition(c, l.expr(c.Expr, nil, pretty))
			}
		}
		return terse.If(d.NotNull && d.ID == id, "NOT NULL", "")
	case *catalog.Table:
		for _, k := range d.Constraints() {
			if k.ID == id {
				return l.tableConstraintDefinition(d, k, pretty)
			}
		}
	}
	return ""
}

func (l *lookup) tableConstraintDefinition(t *catalog.Table, k catalog.Constraint, pretty bool) string {
	deferral := terse.If(k.Deferrable, " DEFERRABLE", "") + terse.If(k.InitiallyDeferred, " INITIALLY DEFERRED", "")
	if k.Kind == syntax.Exclude {
		return l.exclusionDefinition(t, k.Index, pretty) + deferral
	}
	columns := columnList(t, k.Columns)
	switch k.Kind {
	case syntax.ConstraintTrigger:
		return "TRIGGER" + deferral
	case syntax.NotNull:
		return "NOT NULL " + columns + noInheritClause(k.Inheritance)
	case syntax.Check:
		return checkDefinition(k.Check, l.expr(k.Check.Expr, t, pretty))
	case syntax.PrimaryKey, syntax.Unique:
		return terse.If(k.Index.Primary, "PRIMARY KEY", "UNIQUE") + terse.If(k.Index.NullsNotDistinct, " NULLS NOT DISTINCT", "") +
			" (" + columns + ")" + includeClause(t, k.Index) + deferral
	}
	fk, parent := k.ForeignKey, l.table(k.ForeignKey.Parent)
	if parent == nil {
		return ""
	}
	action := func(event string, a syntax.Action) string {
		return terse.If(a == syntax.NoAction, "", " ON "+event+" "+strings.ToUpper(a.String()))
	}
	return fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s(%s)", columns, l.relationName(parent, true), columnList(parent, fk.ParentColumns)) +
		terse.If(fk.MatchFull, " MATCH FULL", "") + action("UPDATE", fk.OnUpdate) + action("DELETE", fk.OnDelete) +
		terse.If(fk.SetColumns == nil, "", " ("+columnList(t, fk.SetColumns)+")") + deferral + terse.If(fk.NotValid, " NOT VALID", "")
}

func (l *lookup) exclusionDefinition(t *catalog.Table, x *catalog.Index, pretty bool) string {
	keys := make([]string, len(x.Keys))
	for i, k := range x.Keys {
		keys[i] = l.indexKey(t, k, pretty) + " WITH " + x.Exclusion[i]
	}
	text := "EXCLUDE USING " + x.Method + " (" + strings.Join(keys, ", ") + ")" + includeClause(t, x)
	if x.Where != nil {
		text += " WHERE (" + l.expr(x.Where, t, pretty) + ")"
	}
	return text
}

func eventsOf(g *catalog.Trigger) []syntax.TriggerEvents {
	all := []syntax.TriggerEvents{syntax.OnInsert, syntax.OnDelete, syntax.OnUpdate, syntax.OnTruncate}
	return slices.DeleteFunc(all, func(e syntax.TriggerEvents) bool { return g.Events&e == 0 })
}

// triggerClauses spells a trigger's deferral or its transition tables.
func triggerClauses(g *catalog.Trigger) string {
	if g.Constraint {
		return terse.If(g.Deferrable, "", "NOT ") + "DEFERRABLE INITIALLY " + terse.If(g.InitiallyDeferred, "DEFERRED ", "IMMEDIATE ")
	}
	tables := terse.If(g.OldTable == "", "", "OLD TABLE AS "+syntax.QuoteIdent(g.OldTable)+" ") +
		terse.If(g.NewTable == "", "", "NEW TABLE AS "+syntax.QuoteIdent(g.NewTable)+" ")
	return terse.If(tables == "", "", "REFERENCING "+tables)
}

func (l *lookup) triggerAction(g *catalog.Trigger) string {
	name, _ := l.objectName(types.RegProc, g.Function)
	return "EXECUTE FUNCTION " + name + "(" + strings.Join(terse.Map(g.Args, syntax.QuoteString), ", ") + ")"
}

func (l *lookup) triggerDefinition(t *catalog.Table, g *catalog.Trigger, pretty bool) string {
	events := terse.Map(eventsOf(g), func(e syntax.TriggerEvents) string {
		return e.String() + terse.If(e == syntax.OnUpdate && g.Columns != nil, " OF "+columnList(t, g.Columns), "")
	})
	text := fmt.Sprintf("CREATE %sTRIGGER %s %s %s ON %s %sFOR EACH %s ", terse.If(g.Constraint, "CONSTRAINT ", ""), syntax.QuoteIdent(g.Name),
		g.Timing, strings.Join(events, " OR "), l.relationName(t, pretty), triggerClauses(g),
		terse.If(g.EachRow, "ROW", "STATEMENT"))
	if g.When != nil {
		text += "WHEN (" + l.expr(g.When, t, pretty) + ") "
	}
	return text + l.triggerAction(g)
}
