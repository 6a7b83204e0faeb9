package pgcatalog

import (
	"cmp"
	"maps"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func init() {
	define(relation{
		id: pgType, name: "pg_type", byHolder: []string{"oid"}, byValue: []string{"typname"}, describe: describeType,
		columns: `oid oid, typname name, typnamespace oid, typowner oid, typlen int2, typbyval bool, typtype char,
			typcategory char, typispreferred bool, typisdefined bool=t, typdelim char, typrelid oid, typsubscript regproc,
			typelem oid, typarray oid, typinput regproc, typoutput regproc, typreceive regproc, typsend regproc,
			typmodin regproc, typmodout regproc, typanalyze regproc, typalign char, typstorage char, typnotnull bool,
			typbasetype oid, typtypmod int4=-1, typndims int4, typcollation oid, typdefaultbin pg_node_tree, typdefault text,
			typacl aclitem[]`,
		fixed: func(b *builder) {
			for _, t := range types.Builtins() {
				b.add(typeRow(t), Row{"typnamespace": catalog.SystemSchema, "typowner": catalog.Superuser})
			}
		},
	})
	define(relation{
		id: 3541, name: "pg_range",
		columns: `rngtypid oid, rngsubtype oid, rngmultitypid oid, rngcollation oid, rngsubopc oid, rngcanonical regproc, rngsubdiff regproc`,
		fixed: func(b *builder) {
			for i, t := range types.Ranges {
				b.add(Row{"rngtypid": t.OID, "rngsubtype": t.Subtype.OID, "rngmultitypid": types.Multiranges[i].OID})
			}
		},
	})
	define(relation{
		id: 3501, name: "pg_enum", byHolder: []string{"enumtypid"},
		columns: `oid oid, enumtypid oid, enumsortorder float4, enumlabel name`,
		describe: each(func(b *builder, t *catalog.Type) {
			for _, l := range t.Labels {
				b.add(Row{"oid": l.ID, "enumtypid": t.ID, "enumsortorder": l.Order, "enumlabel": types.NewText(l.Name)})
			}
		}),
	})
	define(relation{
		id: 3456, name: "pg_collation", byValue: []string{"oid"},
		columns: `oid oid, collname name, collnamespace oid=11, collowner oid=10, collprovider char, collisdeterministic bool=t,
			collencoding int4=-1, collcollate text, collctype text, colllocale text, collicurules text, collversion text`,
		fixed: func(b *builder) {
			for _, name := range slices.Sorted(maps.Keys(catalog.Collations)) {
				provider := "b"
				if name == "default" {
					provider = "d"
				}
				b.add(Row{"oid": catalog.Collations[name], "collname": name, "collprovider": provider})
			}
		},
	})
	define(relation{
		id: 2616, name: "pg_opclass", byValue: []string{"oid"},
		columns: `oid oid, opcmethod oid=403, opcname name, opcnamespace oid=11, opcowner oid=10, opcfamily oid, opcintype oid,
			opcdefault bool, opckeytype oid`,
		fixed: func(b *builder) {
			for _, t := range types.Builtins() {
				if t.Ordered() && !t.IsArray() {
					b.add(Row{"oid": firstOperatorClass + t.OID, "opcname": t.Name + "_ops", "opcintype": t.OID, "opcdefault": true})
				}
			}
			for i, name := range specialOperatorClasses {
				b.add(Row{"oid": firstOperatorClass + 1 + i, "opcname": name})
			}
		},
	})
	define(relation{
		id: 2605, name: "pg_cast",
		columns: `oid oid, castsource oid, casttarget oid, castfunc oid, castcontext char, castmethod char=f`,
		fixed: func(b *builder) {
			contexts := map[builtin.CastContext]string{builtin.Implicit: "i", builtin.Assignment: "a", builtin.Explicit: "e"}
			for i, c := range builtin.Casts() {
				b.add(Row{"oid": 10000 + i, "castsource": c.From.OID, "casttarget": c.To.OID, "castcontext": contexts[c.Context]})
			}
		},
	})
}

// Drivers tell array types by these functions of theirs.
const (
	arrayIn               = 750
	arrayOut              = 751
	arrayRecv             = 2400
	arraySend             = 2401
	arraySubscriptHandler = 6179
)

var supportFunctions = map[types.OID]string{
	arrayIn: "array_in", arrayOut: "array_out", arrayRecv: "array_recv", arraySend: "array_send",
	arraySubscriptHandler:                     "array_subscript_handler",
	types.OID(catalog.SearchTrigger):          catalog.BuiltInTriggers[catalog.SearchTrigger],
	types.OID(catalog.RedundantUpdateTrigger): catalog.BuiltInTriggers[catalog.RedundantUpdateTrigger],
}

func typeRow(t *types.Type) Row {
	row := Row{
		"oid": t.OID, "typname": t.Name, "typlen": t.Len, "typbyval": byValue(t), "typtype": typtype(t),
		"typcategory": t.Category, "typispreferred": t.Preferred, "typdelim": ",", "typarray": t.ArrayOID,
		"typalign": alignment(t), "typstorage": storage(t), "typcollation": collationOf(t, ""),
	}
	if t.IsArray() {
		row["typelem"] = t.Elem.OID
		row["typsubscript"] = arraySubscriptHandler
	}
	if isTrueArray(t) {
		maps.Copy(row, Row{"typinput": arrayIn, "typoutput": arrayOut, "typreceive": arrayRecv, "typsend": arraySend})
	}
	return row
}

// isTrueArray is false for int2vector and oidvector.
func isTrueArray(t *types.Type) bool { return t.IsArray() && t.ArrayOID == 0 }

func typtype(t *types.Type) string {
	if t.Domain != nil {
		return "d"
	}
	if slices.Contains(types.Multiranges, t) {
		return "m"
	}
	return cmp.Or(map[types.Category]string{
		types.CategoryRange: "r", types.CategoryComposite: "c", types.CategoryEnum: "e", types.CategoryPseudo: "p", types.CategoryUnknown: "p",
	}[t.Category], "b")
}

func describeType(b *builder, d catalog.Descriptor) {
	t, err := b.catalog.TypeOf(d)
	b.note(err)
	if t == nil {
		return
	}
	o := d.Common()
	common := Row{"typnamespace": o.Schema, "typowner": o.Owner}
	own := Row{"typrelid": o.ID}
	if declared, ok := d.(*catalog.Type); ok {
		own = Row{"typacl": b.acl(d)}
		if declared.Base != 0 {
			maps.Copy(own, Row{
				"typbasetype": declared.Base, "typtypmod": declared.Typmod, "typnotnull": declared.NotNull,
				"typdefaultbin": nodeTree(declared.Default), "typdefault": b.exprForAll(declared.Default),
			})
		}
	}
	b.add(typeRow(t), common, own)
	b.add(typeRow(types.ArrayOf(t)), common)
}

// The layout of values means nothing here. Tools are told what they expect.
func byValue(t *types.Type) bool { return t.Len > 0 && t.Len <= 8 && t.Len != 6 }

func alignment(t *types.Type) string {
	return cmp.Or(map[int16]string{1: "c", 2: "s", 8: "d", 64: "c"}[t.Len], "i")
}

func storage(t *types.Type) string {
	if t = t.Base(); t.Is(types.Numeric) || t.Category == types.CategoryNetwork {
		return "m"
	}
	if t.Len == -1 {
		return "x"
	}
	return "p"
}

// collationOf returns the OID of the collation of a type, or of the one that
// was named for it.
func collationOf(t *types.Type, named string) catalog.ID {
	t = t.Base()
	switch {
	case t.IsArray():
		return collationOf(t.Elem, named)
	case t.Category != types.CategoryString:
		return 0
	}
	fallback := "default"
	if t.Is(types.Name) {
		fallback = "C"
	}
	return catalog.Collations[cmp.Or(named, fallback)]
}

// A type's default operator class is numbered from here by the type's OID. The
// special ones lie below the first type.
const firstOperatorClass = 10000

var specialOperatorClasses = []string{"text_pattern_ops", "varchar_pattern_ops", "bpchar_pattern_ops", "jsonb_path_ops", "gin_trgm_ops", "gist_trgm_ops"}

func operatorClassOf(k catalog.IndexKey) types.OID {
	if i := slices.Index(specialOperatorClasses, k.OperatorClass); i >= 0 {
		return types.OID(firstOperatorClass + 1 + i)
	}
	t := k.Type.Base()
	switch {
	case t.IsArray() || t.Schema != "":
		t = types.Record
	case t.Is(types.Varchar):
		t = types.Text
	}
	return firstOperatorClass + t.OID
}
