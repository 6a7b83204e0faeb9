package pgcatalog

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// These functions answer small questions about one object.
func init() {
	defineText("pg_describe_object(oid, oid, int4)", func(l *lookup, args []types.Value) (string, bool) {
		text := l.describeObject(address{idOf(args[0]), idOf(args[1]), int(args[2].Int())})
		return text, text != ""
	})
	defineText("pg_get_function_arg_default(oid, int4)", func(l *lookup, args []types.Value) (string, bool) {
		f := l.routine(idOf(args[0]))
		n := int(args[1].Int())
		if f == nil || n < 1 || n > len(f.Params) || f.Params[n-1].Default == nil {
			return "", false
		}
		return l.expr(f.Params[n-1].Default, nil, false), true
	})
	defineValue("pg_index_column_has_property(regclass, int4, text) bool", func(l *lookup, args []types.Value) any {
		t := l.table(idOf(args[0]))
		n := int(args[1].Int())
		if t == nil || t.IndexByID(idOf(args[0])) == nil {
			return nil
		}
		x := t.IndexByID(idOf(args[0]))
		if n < 1 || n > len(x.Keys) {
			return nil
		}
		k := x.Keys[n-1]
		ordered := indexam.KindOf(x).CanOrder
		return map[string]any{
			"orderable": ordered, "returnable": ordered, "search_array": ordered, "search_nulls": ordered, "distance_orderable": false,
			"asc": ordered && !k.Descending, "desc": ordered && k.Descending,
			"nulls_first": ordered && k.NullsFirst, "nulls_last": ordered && !k.NullsFirst,
		}[strings.ToLower(args[2].Text())]
	})
	defineValue("pg_indexam_has_property(oid, text) bool", func(_ *lookup, args []types.Value) any {
		i := slices.IndexFunc(indexam.Kinds, func(k *indexam.Kind) bool { return k.OID == idOf(args[0]) })
		if i < 0 {
			return nil
		}
		k := indexam.Kinds[i]
		return map[string]any{
			"can_order": k.CanOrder, "can_unique": k.CanUnique, "can_include": k.CanInclude, "can_exclude": k.CanExclude,
			"can_multi_col": k.CanMultiColumn,
		}[strings.ToLower(args[1].Text())]
	})
	defineValue("pg_relation_filenode(regclass) oid", func(l *lookup, args []types.Value) any {
		if t := l.table(idOf(args[0])); t != nil && t.Stored() {
			return ownSpan(t, t.IndexByID(idOf(args[0])))
		}
		return nil
	})
	defineValue("pg_relation_is_updatable(regclass, bool) int4", func(l *lookup, args []types.Value) any {
		mask := 0
		t := l.table(idOf(args[0]))
		for command, bit := range map[bind.Command]int{bind.Update: 4, bind.Insert: 8, bind.Delete: 16} {
			if t != nil && t.ID == idOf(args[0]) && takesCommand(l.session, t, command, args[1].Bool()) {
				mask |= bit
			}
		}
		return mask
	})
	defineValue("pg_column_is_updatable(regclass, int2, bool) bool", func(l *lookup, args []types.Value) any {
		t := l.table(idOf(args[0]))
		if t == nil || t.ID != idOf(args[0]) {
			return false
		}
		slots, _ := writableSlots(l.session, t, bind.Update, args[2].Bool())
		return slices.Contains(slots, int(args[1].Int())-1)
	})
	defineValue("pg_basetype(regtype) regtype", func(l *lookup, args []types.Value) any {
		if t := l.typ(idOf(args[0])); t != nil {
			return t.Base().OID
		}
		return nil
	})
	defineValue("pg_encoding_max_length(int4) int4", func(_ *lookup, args []types.Value) any {
		if args[0].Int() == utf8Encoding {
			return 4
		}
		return nil
	})
	defineValue("row_security_active(regclass) bool", func(*lookup, []types.Value) any { return false })
	defineValue("pg_get_replica_identity_index(regclass) regclass", func(*lookup, []types.Value) any { return nil })
}

// writableSlots returns the slots of a relation that a command can write, and whether it can run at all.
func writableSlots(session Session, t *catalog.Table, command bind.Command, throughTriggers bool) (slots []int, ok bool) {
	switch {
	case t.Kind == catalog.Ordinary:
		return t.LiveSlots(), true
	case t.Kind != catalog.View || !throughTriggers && bind.HasInsteadTrigger(t, command):
		return nil, false
	}
	return session.WritableColumns(t, command)
}

func takesCommand(session Session, t *catalog.Table, command bind.Command, throughTriggers bool) bool {
	_, ok := writableSlots(session, t, command, throughTriggers)
	return ok
}

// describeObject returns the kind and the name of an object, or nothing if there is none.
func (l *lookup) describeObject(at address) string {
	named := func(noun string, reg *types.Type) string {
		name, found := l.objectName(reg, at.id)
		if found {
			return noun + " " + name
		}
		return ""
	}
	switch d := l.holder(at.id); {
	case at.class == pgType:
		return named("type", types.RegType)
	case at.class == pgProc:
		return named("function", types.RegProcedure)
	case at.class == pgNamespace:
		return named("schema", types.RegNamespace)
	case at.class == pgAuthID:
		return named("role", types.RegRole)
	case at.class == pgExtension && d != nil:
		return "extension " + d.Common().Name
	case at.class == pgAttrdef:
		table, slot := defaultAt(at.id)
		column := l.describeObject(address{pgClass, table, slot + 1})
		if column == "" {
			return ""
		}
		return "default value for " + column
	}
	t := l.table(at.id)
	if t == nil {
		return ""
	}
	relation := t.Kind.Noun() + " " + l.relationName(t, true)
	switch at.class {
	case pgClass:
		if t.IndexByID(at.id) != nil {
			return named("index", types.RegClass)
		} else if at.column > 0 && at.column <= len(t.Columns) {
			return "column " + syntax.QuoteIdent(t.Columns[at.column-1].Name) + " of " + relation
		}
		return relation
	case pgRewrite:
		return "rule _RETURN on " + relation
	case pgTrigger:
		if i := slices.IndexFunc(t.Triggers, func(g *catalog.Trigger) bool { return g.ID == at.id }); i >= 0 {
			return "trigger " + t.Triggers[i].Name + " on " + relation
		}
	case pgConstraint:
		if i := slices.IndexFunc(t.Constraints(), func(k catalog.Constraint) bool { return k.ID == at.id }); i >= 0 {
			return "constraint " + t.Constraints()[i].Name + " on " + relation
		}
	}
	return ""
}
