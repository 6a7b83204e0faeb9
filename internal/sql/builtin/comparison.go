package builtin

import (
	"fmt"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/types"
)

// These list the types that have comparison operators. Those in one family
// compare with each other directly; other pairs need a cast.
var (
	// Comparing these can never fail.
	leakproofFamilies = []string{
		"bool", "int2 int4 int8", "float4 float8", "text name", "bpchar", "char", "bytea",
		"date", "time", "timetz", "timestamp", "timestamptz", "interval",
		"uuid", "inet", "bit", "varbit", "oid", "xid8", "tid", "money", "macaddr",
	}
	otherFamilies = []string{
		"numeric", "jsonb", "anyenum", "anyarray", "record", "citext", "hstore",
		"int4range", "int8range", "numrange", "daterange", "tsrange", "tstzrange",
		"int4multirange", "int8multirange", "nummultirange", "datemultirange", "tsmultirange", "tstzmultirange",
	}
)

func defineComparison(c Comparison) {
	symbol := comparisons[c].symbol
	impl := func(a, b Value) (Value, error) { return types.NewBool(c.Holds(types.Compare(a, b))), nil }
	defineFamilies := func(families []string, options ...Option) {
		for _, family := range families {
			for left := range strings.FieldsSeq(family) {
				defineEach(family, fmt.Sprintf("%s(%s, T) bool", symbol, left), impl, options...)
			}
		}
	}
	defineFamilies(leakproofFamilies, c, leakproof)
	defineFamilies(otherFamilies, c)
	if c == Eq || c == Ne {
		defineEach("xid int4", symbol+"(xid, T) bool", impl, c, leakproof)
		defineEach("tsvector tsquery", symbol+"(T, T) bool", impl, c)
	}
}

func init() {
	for c := Eq; c <= Ge; c++ {
		defineComparison(c)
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
