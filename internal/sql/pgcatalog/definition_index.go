package pgcatalog

import (
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

func (l *lookup) indexDefinition(t *catalog.Table, x *catalog.Index, pretty bool) string {
	var s sqlText
	s.add("CREATE ")
	s.addIf(x.Unique, "UNIQUE ")
	s.add("INDEX ", syntax.QuoteIdent(x.Name), " ON ")
	s.addIf(t.Partitioning != nil, "ONLY ")
	s.add(l.relationName(t, pretty), " USING ", x.Method, " (")
	for i, k := range x.Keys {
		s.addIf(i > 0, ", ")
		s.add(l.indexKey(t, k, pretty))
		s.addIf(k.Collation != "" && k.Collation != "default", " COLLATE ", syntax.QuoteIdent(k.Collation))
		if k.ClassOptions != nil { // which cannot be written without the class, though it is the default
			s.add(" ", l.operatorClassName(indexam.KindOf(x).ClassOf(k).Name), " (", quotedList(k.ClassOptions, quoteOption), ")")
		} else if k.OperatorClass != "" {
			s.add(" ", l.operatorClassName(k.OperatorClass))
		}
		s.add(syntax.FormatDirection(k.Descending, k.NullsFirst))
	}
	s.add(")")
	s.addInclude(t, x)
	s.addIf(x.NullsNotDistinct, " NULLS NOT DISTINCT")
	s.addIf(len(x.Options) > 0, " WITH (", quotedList(x.Options, quoteOption), ")")
	s.addIf(x.Where != nil, " WHERE ", l.expr(x.Where, t, pretty))
	return s.String()
}

func quoteOption(option string) string {
	name, value, _ := strings.Cut(option, "=")
	return name + "=" + syntax.QuoteString(value)
}

func (s *sqlText) addInclude(t *catalog.Table, x *catalog.Index) {
	s.addIf(x.Include != nil, " INCLUDE (", columnList(t, x.Include), ")")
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
