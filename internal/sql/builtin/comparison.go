package builtin

import (
	"fmt"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/types"
)

// comparableFamilies lists the types that have comparison operators. Those in
// one family compare with each other directly; other pairs need a cast.
var comparableFamilies = []string{
	"bool", "int2 int4 int8", "float4 float8", "numeric", "text name", "bpchar", "char", "bytea",
	"date", "time", "timetz", "timestamp", "timestamptz", "interval",
	"uuid", "jsonb", "inet", "bit", "varbit", "oid", "xid8", "tid", "anyenum", "anyarray", "record", "citext", "hstore",
	"int4range", "int8range", "numrange", "daterange", "tsrange", "tstzrange", "money", "macaddr",
	"int4multirange", "int8multirange", "nummultirange", "datemultirange", "tsmultirange", "tstzmultirange",
}

func init() {
	for _, op := range []struct {
		name       string
		comparison Comparison
		impl       binaryFunc
	}{
		{"=", Eq, func(a, b Value) (Value, error) { return types.NewBool(types.Equal(a, b)), nil }},
		{"<>", Ne, func(a, b Value) (Value, error) { return types.NewBool(!types.Equal(a, b)), nil }},
		{"<", Lt, func(a, b Value) (Value, error) { return types.NewBool(types.Compare(a, b) < 0), nil }},
		{"<=", Le, func(a, b Value) (Value, error) { return types.NewBool(types.Compare(a, b) <= 0), nil }},
		{">", Gt, func(a, b Value) (Value, error) { return types.NewBool(types.Compare(a, b) > 0), nil }},
		{">=", Ge, func(a, b Value) (Value, error) { return types.NewBool(types.Compare(a, b) >= 0), nil }},
	} {
		for _, family := range comparableFamilies {
			for left := range strings.FieldsSeq(family) {
				defineEach(family, fmt.Sprintf("%s(%s, T) bool", op.name, left), op.impl, op.comparison)
			}
		}
		if op.comparison == Eq || op.comparison == Ne {
			defineEach("xid int4", op.name+"(xid, T) bool", op.impl, op.comparison)
			defineEach("tsvector tsquery", op.name+"(T, T) bool", op.impl, op.comparison)
		}
	}
	Define("num_nulls(variadic any) int4", variadic(func(args []Value) (int, error) { return countNulls(args), nil }), CalledOnNull)
	Define("num_nonnulls(variadic any) int4", variadic(func(args []Value) (int, error) { return len(args) - countNulls(args), nil }), CalledOnNull)
}

func countNulls(values []Value) (n int) {
	for _, v := range values {
		if v.IsNull() {
			n++
		}
	}
	return n
}
