package pgcatalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func init() {
	builtin.Define("format_type(oid, int4) text", withLookup(func(l *lookup, args []types.Value) types.Value {
		switch t := l.typ(idOf(args[0])); {
		case args[0].IsNull():
			return types.Null
		case args[0].Int() == 0:
			return types.NewText("-")
		case t == nil:
			return types.NewText("???")
		case args[1].IsNull():
			return types.NewText(l.typeName(idOf(args[0])))
		default:
			return types.NewText(l.formatType(t.WithMod(int32(args[1].Int())), (*types.Type).Format))
		}
	}), builtin.Stable, builtin.CalledOnNull, builtin.ReadsStore)
	defineText("pg_get_expr(pg_node_tree, oid, pretty bool=false)", func(l *lookup, args []types.Value) (string, bool) {
		if digits, ok := strings.CutPrefix(args[0].Text(), boundMark); ok {
			id, err := strconv.ParseUint(digits, 10, 32)
			t := l.table(catalog.ID(id))
			if err != nil || t == nil || t.Partition == nil {
				return "", false
			}
			return l.boundText(t), true
		}
		return l.showNodeTree(args[0].Text(), l.table(idOf(args[1])), args[2].Bool()), true
	})
	defineText("pg_get_indexdef(oid, column int4=0, pretty bool=false)", func(l *lookup, args []types.Value) (string, bool) {
		t := l.table(idOf(args[0]))
		column := int(args[1].Int())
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

// formatType names a type so that the search path finds it. A built-in type is
// named by the given function.
func (l *lookup) formatType(t *types.Type, builtInName func(*types.Type) string) string {
	schema, err := l.catalog.TypeSchema(t)
	l.note(err)
	switch {
	case schema == "":
		return builtInName(t)
	case isTrueArray(t):
		return l.formatType(t.Elem, builtInName) + "[]"
	}
	return l.shortest(catalog.Types, syntax.Name{Schema: schema, Name: t.Name}).Quoted()
}

func (l *lookup) typeName(id catalog.ID) string {
	if t := l.typ(id); t != nil {
		return l.formatType(t, (*types.Type).String)
	}
	return "???"
}

// sqlText builds a statement from its clauses.
type sqlText struct{ strings.Builder }

func (s *sqlText) add(parts ...string) {
	for _, part := range parts {
		s.WriteString(part)
	}
}

// addIf adds a clause that is not always there.
func (s *sqlText) addIf(present bool, parts ...string) {
	if present {
		s.add(parts...)
	}
}

func columnList(t *catalog.Table, slots []int) string {
	return quotedList(t.ColumnNames(slots), syntax.QuoteIdent)
}

func quotedList(items []string, quote func(string) string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	return strings.Join(quoted, ", ")
}
