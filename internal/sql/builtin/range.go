package builtin

import (
	"maps"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

type valueRange = types.Range

func init() {
	for _, t := range types.Ranges {
		define := func(signature string, impl any, options ...Option) {
			Define(strings.NewReplacer("R", t.Name, "E", t.Subtype.Name).Replace(signature), impl, options...)
		}
		define("R(E, E, bounds text='[)') R", variadic(func(args []Value) (Value, error) {
			bounds := args[2].Text()
			if !slices.Contains([]string{"[)", "[]", "(]", "()"}, bounds) {
				return types.Null, sqlerr.New(sqlerr.SyntaxError, "invalid range bound flags").WithHint(`Valid values are "[]", "[)", "(]", and "()".`)
			}
			return t.MakeRange(args[0], args[1], bounds[0] == '[', bounds[1] == ']')
		}), CalledOnNull)
		define("lower(R) E", unary(func(r valueRange) Value { return r.Lower.Value }))
		define("upper(R) E", unary(func(r valueRange) Value { return r.Upper.Value }))
		for _, name := range slices.Sorted(maps.Keys(rangeProperties)) {
			define(name+"(R) bool", unary(rangeProperties[name]))
		}
		define("&&(R, R) bool", binary(func(a, b valueRange) bool { return !a.Empty() && !b.Empty() && a.Overlaps(b) }), overlapping)
		for _, p := range rangePositions {
			test := func(a, b valueRange) bool { return !a.Empty() && !b.Empty() && p.test(a, b) }
			define(p.symbol+"(R, R) bool", binary(test), commutator(p.commutator))
		}
		define("@>(R, R) bool", binary(rangeContains), containing)
		define("<@(R, R) bool", swapped(binary(rangeContains)), contained)
		define("@>(R, E) bool", binary(rangeHolds), containing)
		define("<@(E, R) bool", swapped(binary(rangeHolds)), contained, boundsSupport(RangeBounds))
		define("*(R, R) R", binary(valueRange.Intersect))
		define("range_intersect_agg(R) R", combining(binary(valueRange.Intersect)))
		define("range_merge(R, R) R", binary(rangeHull))
		define("+(R, R) R", binaryErr(rangeSum))
		define("-(R, R) R", binaryErr(rangeDifference))
	}
}

var rangeProperties = map[string]func(valueRange) bool{
	"isempty":   valueRange.Empty,
	"lower_inf": func(r valueRange) bool { return !r.Empty() && r.Lower.Value.IsNull() },
	"upper_inf": func(r valueRange) bool { return !r.Empty() && r.Upper.Value.IsNull() },
	"lower_inc": func(r valueRange) bool {
		closed, _ := r.Closed()
		return closed
	},
	"upper_inc": func(r valueRange) bool {
		_, closed := r.Closed()
		return closed
	},
}

// rangePositions are the operators that tell where one range lies beside another. They never hold of an empty range.
var rangePositions = []struct {
	symbol, commutator string
	test               func(a, b valueRange) bool
}{
	{"<<", ">>", func(a, b valueRange) bool { return a.Upper.Compare(b.Lower) <= 0 }},
	{">>", "<<", func(a, b valueRange) bool { return a.Lower.Compare(b.Upper) >= 0 }},
	{"&<", "", func(a, b valueRange) bool { return a.Upper.Compare(b.Upper) <= 0 }},
	{"&>", "", func(a, b valueRange) bool { return a.Lower.Compare(b.Lower) >= 0 }},
	{"-|-", "-|-", func(a, b valueRange) bool { return a.Upper.Compare(b.Lower) == 0 || b.Upper.Compare(a.Lower) == 0 }},
}

func rangeContains(a, b valueRange) bool {
	return b.Empty() || a.Lower.Compare(b.Lower) <= 0 && a.Upper.Compare(b.Upper) >= 0
}

func rangeHolds(r valueRange, v Value) bool {
	return rangeContains(r, valueRange{Lower: types.Cut{Value: v}, Upper: types.Cut{Value: v, Above: true}})
}

func rangeHull(a, b valueRange) valueRange {
	switch {
	case a.Empty():
		return b
	case b.Empty():
		return a
	}
	cuts := []types.Cut{a.Lower, b.Lower, a.Upper, b.Upper}
	return valueRange{Lower: slices.MinFunc(cuts, types.Cut.Compare), Upper: slices.MaxFunc(cuts, types.Cut.Compare)}
}

func rangeSum(a, b valueRange) (valueRange, error) {
	if both := a.Intersect(b); !a.Empty() && !b.Empty() && both.Lower.Compare(both.Upper) > 0 {
		return a, sqlerr.New(sqlerr.DataException, "result of range union would not be contiguous")
	}
	return rangeHull(a, b), nil
}

func rangeDifference(a, b valueRange) (valueRange, error) {
	before := valueRange{Lower: a.Lower, Upper: b.Lower}
	after := valueRange{Lower: b.Upper, Upper: a.Upper}
	switch {
	case !a.Overlaps(b):
		return a, nil
	case !before.Empty() && !after.Empty():
		return a, sqlerr.New(sqlerr.DataException, "result of range difference would not be contiguous")
	}
	return rangeHull(before, after), nil
}
