package builtin

import (
	"maps"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A multirange is ranges that are in order and do not touch.
type multirange = []valueRange

func init() {
	for _, t := range types.Multiranges {
		defineMultirange(t)
	}
}

func defineMultirange(t *types.Type) {
	define := func(signature string, impl any, options ...Option) {
		Define(strings.NewReplacer("M", t.Name, "R", t.Subtype.Name, "E", t.Subtype.Subtype.Name).Replace(signature), impl, options...)
	}
	single := unary(func(r valueRange) multirange { return multirange{r} })
	defineCast(t.Subtype.Name, t.Name, Explicit, single)
	define("multirange(R) M", single)
	define("M() M", variadic(multirangeOf))
	define("M(variadic R) M", variadic(multirangeOf))
	define("unnest(M) setof R", listing(func(_ Env, args []Value) ([]Value, error) { return args[0].Array().Elems, nil }))
	define("range_merge(M) R", unary(span))
	define("lower(M) E", unary(func(m multirange) Value { return span(m).Lower.Value }))
	define("upper(M) E", unary(func(m multirange) Value { return span(m).Upper.Value }))
	for _, name := range slices.Sorted(maps.Keys(rangeProperties)) {
		test := rangeProperties[name]
		define(name+"(M) bool", unary(func(m multirange) bool { return test(span(m)) }))
	}
	relation := func(symbol string, test func(a, b multirange) bool, option Option) {
		define(symbol+"(M, M) bool", binary(test), option)
		define(symbol+"(M, R) bool", binary(func(m multirange, r valueRange) bool { return test(m, alone(r)) }), option)
		define(symbol+"(R, M) bool", binary(func(r valueRange, m multirange) bool { return test(alone(r), m) }), option)
	}
	relation("&&", func(a, b multirange) bool { return len(common(a, b)) > 0 }, overlapping)
	relation("@>", func(a, b multirange) bool { return len(without(b, a)) == 0 }, containing)
	relation("<@", func(a, b multirange) bool { return len(without(a, b)) == 0 }, contained)
	for _, p := range rangePositions {
		test := func(a, b multirange) bool { return len(a) > 0 && len(b) > 0 && p.test(span(a), span(b)) }
		relation(p.symbol, test, commutator(p.commutator))
	}
	holds := binary(func(m multirange, v Value) bool {
		return slices.ContainsFunc(m, func(r valueRange) bool { return rangeHolds(r, v) })
	})
	define("@>(M, E) bool", holds, containing)
	define("<@(E, M) bool", swapped(holds), contained)
	define("+(M, M) M", binary(func(a, b multirange) multirange { return append(a, b...) }))
	define("*(M, M) M", binary(common))
	define("-(M, M) M", binary(without))
	define("range_intersect_agg(M) M", combining(binary(common)))
	define("range_agg(M) M", func(Env, *Call) Accumulator { return &rangeUnion{ranges: Value.Multirange} })
	define("range_agg(R) M", func(Env, *Call) Accumulator {
		return &rangeUnion{ranges: func(v Value) multirange { return alone(v.Range()) }}
	})
}

func multirangeOf(args []Value) (m multirange, err error) {
	for _, arg := range args {
		if arg.IsNull() {
			return nil, sqlerr.New(sqlerr.NullValueNotAllowed, "multirange values cannot contain null members")
		}
		m = append(m, arg.Range())
	}
	return m, nil
}

func alone(r valueRange) multirange { return slices.DeleteFunc(multirange{r}, valueRange.Empty) }

// span returns the smallest range that holds all of m.
func span(m multirange) valueRange {
	if len(m) == 0 {
		return valueRange{}
	}
	return valueRange{Lower: m[0].Lower, Upper: m[len(m)-1].Upper}
}

func common(a, b multirange) (both multirange) {
	for len(a) > 0 && len(b) > 0 {
		both = append(both, alone(a[0].Intersect(b[0]))...)
		if a[0].Upper.Compare(b[0].Upper) < 0 {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}

func without(a, b multirange) multirange {
	gaps := make(multirange, len(b)+1)
	gaps[len(b)].Upper.Above = true
	for i, r := range b {
		gaps[i].Upper = r.Lower
		gaps[i+1].Lower = r.Upper
	}
	return common(a, gaps)
}

// rangeUnion is range_agg.
type rangeUnion struct {
	ranges  func(Value) multirange
	all     multirange
	bytes   int
	started bool
}

func (u *rangeUnion) Bytes() int { return types.BufferCopies * u.bytes }

func (u *rangeUnion) Add(args []Value) error {
	u.all = append(u.all, u.ranges(args[0])...)
	u.bytes += args[0].Size()
	u.started = true
	return nil
}

func (u *rangeUnion) Result() (Value, error) {
	return optional(types.NewMultirange(u.all), u.started), nil
}
