package pgcatalog

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func idOf(v types.Value) catalog.ID { return catalog.ID(v.Int()) }

// withLookup adapts a function that reads the catalog.
func withLookup(f func(l *lookup, args []types.Value) types.Value) func(builtin.Env, *builtin.Call, []types.Value) (types.Value, error) {
	return func(env builtin.Env, _ *builtin.Call, args []types.Value) (types.Value, error) {
		l := newLookup(env.Session().(Session))
		return f(l, args), l.err
	}
}

// A textFunc returns false for NULL.
type textFunc func(l *lookup, args []types.Value) (string, bool)

// nothing describes the objects of a kind that Quorate has none of.
func nothing(*lookup, []types.Value) (string, bool) { return "", false }

func defineText(signature string, f textFunc) {
	builtin.Define(signature+" text", withLookup(func(l *lookup, args []types.Value) types.Value {
		text, ok := f(l, args)
		if ok {
			return types.NewText(text)
		}
		return types.Null
	}), builtin.Stable, builtin.ReadsStore)
}

// defineValue defines a function whose result is a Go value, as in a Row.
func defineValue(signature string, f func(l *lookup, args []types.Value) any) {
	builtin.Define(signature, func(env builtin.Env, c *builtin.Call, args []types.Value) (types.Value, error) {
		l := newLookup(env.Session().(Session))
		return valueOf(c.Result, f(l, args)), l.err
	}, builtin.Stable, builtin.ReadsStore)
}

// defineSet defines a function whose rows are listed at once.
func defineSet(signature string, f func(l *lookup, args []types.Value) exec.RowList) {
	builtin.Define(signature, func(env builtin.Env, _ *builtin.Call, args []types.Value) (builtin.Rows, error) {
		l := newLookup(env.Session().(Session))
		return new(f(l, args)), l.err
	}, builtin.Stable, builtin.ReadsStore)
}

func init() {
	defineVisibility()
	defineSequences()
	defineValue("pg_encoding_to_char(int4) name", func(_ *lookup, args []types.Value) any {
		name := ""
		if args[0].Int() == utf8Encoding {
			name = "UTF8"
		}
		return types.NewText(name)
	})
	defineValue("pg_char_to_encoding(name) int4", func(_ *lookup, args []types.Value) any {
		if strings.EqualFold(strings.ReplaceAll(args[0].Text(), "-", ""), "utf8") {
			return utf8Encoding
		}
		return -1
	})
	defineValue("pg_my_temp_schema() oid", func(l *lookup, _ []types.Value) any { return l.catalog.Names.TempSchema })
	defineValue("pg_is_other_temp_schema(oid) bool", func(l *lookup, args []types.Value) any {
		s, ok := l.holder(idOf(args[0])).(*catalog.Schema)
		return ok && s.Temporary && s.ID != l.catalog.Names.TempSchema
	})
	defineValue("pg_relation_is_publishable(regclass) bool", func(*lookup, []types.Value) any { return false })
	defineText("pg_tablespace_location(oid)", func(*lookup, []types.Value) (string, bool) { return "", true })
	defineSet("pg_options_to_table(text[]) setof(option_name text, option_value text)", func(_ *lookup, args []types.Value) exec.RowList {
		var rows [][]types.Value
		for _, option := range args[0].Array().Elems {
			name, value, _ := strings.Cut(option.Text(), "=")
			rows = append(rows, []types.Value{types.NewText(name), types.NewText(value)})
		}
		return rows
	})
	defineSet("pg_get_keywords() setof(word text, catcode char)", func(*lookup, []types.Value) exec.RowList {
		keywords := syntax.Keywords()
		var rows [][]types.Value
		for _, word := range slices.Sorted(maps.Keys(keywords)) {
			rows = append(rows, []types.Value{types.NewText(word), valueOf(types.Char, keywords[word])})
		}
		return rows
	})
	// JDBC takes the catalog's arrays apart with this.
	for _, t := range []*types.Type{types.Int2Vector, types.OidVector, types.ArrayOf(types.Int2), types.ArrayOf(types.Oid)} {
		defineSet(fmt.Sprintf("information_schema._pg_expandarray(%s) setof(x %s, n int4)", t.Name, t.Elem.Name), numberElements)
	}
}

func numberElements(_ *lookup, args []types.Value) (rows exec.RowList) {
	for i, elem := range args[0].Array().Elems {
		rows = append(rows, []types.Value{elem, types.NewInt(int64(i + 1))})
	}
	return rows
}

func defineVisibility() {
	defineValue("pg_table_is_visible(oid) bool", func(l *lookup, args []types.Value) any {
		t := l.table(idOf(args[0]))
		if t == nil {
			return nil
		}
		name := syntax.Name{Schema: t.SchemaName, Name: t.Name}
		if x := t.IndexByID(idOf(args[0])); x != nil {
			name.Name = x.Name
		}
		return l.shortest(catalog.Relations, name).Schema == ""
	})
	defineValue("pg_type_is_visible(oid) bool", func(l *lookup, args []types.Value) any {
		t := l.typ(idOf(args[0]))
		if t == nil {
			return nil
		}
		if isTrueArray(t) {
			t = t.Elem
		}
		return t.Schema == "" || l.shortest(catalog.Types, syntax.Name{Schema: t.Schema, Name: t.Name}).Schema == ""
	})
	defineValue("pg_function_is_visible(oid) bool", func(l *lookup, args []types.Value) any {
		f, ok := l.holder(idOf(args[0])).(*catalog.Function)
		return !ok || l.shortest(catalog.Functions, syntax.Name{Schema: l.schemaName(f.Schema), Name: f.Name}).Schema == ""
	})
	// All of these are built in.
	defineValue("pg_collation_is_visible|pg_operator_is_visible|pg_opclass_is_visible|pg_opfamily_is_visible|"+
		"pg_conversion_is_visible|pg_statistics_obj_is_visible|pg_ts_config_is_visible|pg_ts_dict_is_visible|"+
		"pg_ts_parser_is_visible|pg_ts_template_is_visible(oid) bool",
		func(*lookup, []types.Value) any { return true })
}

// position returns where a sequence stands.
func (l *lookup) position(s *catalog.Sequence) (last int64, called bool) {
	last, called, err := l.session.Txn().Manager().Sequences().Peek(l.session.Context(), s.Counter)
	l.note(err)
	return last, called
}

func (l *lookup) lastValue(t *catalog.Table) any {
	if t != nil && t.Sequence != nil && l.catalog.Access.AllowsAny(t, "SELECT", "USAGE") {
		if last, called := l.position(t.Sequence); called {
			return last
		}
	}
	return nil
}

// ownedSequence returns the sequence that belongs to a column, or nil.
func (l *lookup) ownedSequence(t *catalog.Table, slot int) *catalog.Table {
	users, err := l.catalog.Dependents(t.ID)
	l.note(err)
	for _, d := range users {
		if s, ok := d.(*catalog.Table); ok && s.Sequence != nil && s.Sequence.OwnerColumn == slot {
			return s
		}
	}
	return nil
}

func defineSequences() {
	defineValue("pg_sequence_last_value(regclass) int8", func(l *lookup, args []types.Value) any {
		return l.lastValue(l.table(idOf(args[0])))
	})
	defineSet("pg_get_sequence_data(regclass) setof(last_value int8, is_called bool)", func(l *lookup, args []types.Value) exec.RowList {
		if t := l.table(idOf(args[0])); t != nil && t.Sequence != nil && l.catalog.Access.AllowsAny(t, "SELECT") {
			last, called := l.position(t.Sequence)
			return exec.RowList{{types.NewInt(last), types.NewBool(called)}}
		}
		return exec.RowList{{types.Null, types.Null}}
	})
	defineText("pg_get_serial_sequence(text, text)", func(l *lookup, args []types.Value) (string, bool) {
		t := l.table(l.objectID(types.RegClass, args[0].Text()))
		if t == nil {
			return "", false
		}
		if slot := t.Slot(args[1].Text()); slot < 0 {
			l.note(catalog.NoColumn(t, args[1].Text()))
		} else if s := l.ownedSequence(t, slot); s != nil {
			return l.relationName(s, false), true
		}
		return "", false
	})
}
