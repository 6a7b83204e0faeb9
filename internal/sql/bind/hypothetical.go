package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// hypothetical rewrites rank(x) WITHIN GROUP (ORDER BY y) and its like as counts
// of the rows that sort before x. The call has the direct arguments, and then the keys.
func (b *binder) hypothetical(s *scope, e *syntax.Call, call *Expr) *Expr {
	b.checkAggregateForm(e, call)
	if e.Over != nil {
		panic(b.errorf(e, sqlerr.FeatureNotSupported, "OVER is not supported for ordered-set aggregate %s", e.Name))
	}
	if len(e.Args) != len(e.OrderBy) {
		panic(b.errorf(e, sqlerr.UndefinedFunction, "function %s needs as many arguments as it has ordering columns", e.Name))
	}
	before := NewBool(false)
	peer := NewBool(true)
	var keys []*Expr
	for i, item := range slices.Backward(e.OrderBy) {
		pair, _ := b.unify("WITHIN GROUP", []*Expr{call.Args[len(e.Args)+i], call.Args[i]})
		key := pair[0]
		value := pair[1]
		operator := "<"
		null := pair[1]
		present := pair[0]
		if item.Descending {
			operator = ">"
		}
		if item.NullsFirst {
			null, present = key, value
		}
		same := NewCondition(Not, b.isDistinct(e, key, value))
		before = NewCondition(Or, b.operator(e, operator, key, value),
			NewCondition(And, NewCondition(IsNull, null), NewCondition(IsNotNull, present)), NewCondition(And, same, before))
		peer = NewCondition(And, same, peer)
		keys = append(keys, key)
	}
	filter := b.condition(s, "FILTER", e.Filter)
	count := func(condition *Expr, distinct bool) *Expr {
		call := b.builtinCall(e, "count", newRow(keys))
		return b.addAggregate(s, e, AggregateCall{
			Call: call.Call, Args: call.Args, Distinct: distinct, Filter: NewCondition(And, append(filter.Terms(And), condition)...),
		})
	}
	one := newInt(types.Int8, 1)
	share := func(part, whole *Expr) *Expr { return b.operator(e, "/", b.implicit(part, types.Float8), whole) }
	switch call.Call.Func.Window {
	case builtin.PercentRank:
		return share(count(before, false), &Expr{Kind: Greatest, Type: types.Int8, Args: []*Expr{count(NewBool(true), false), one}})
	case builtin.CumeDist:
		return share(b.operator(e, "+", count(NewCondition(Or, before, peer), false), one), b.operator(e, "+", count(NewBool(true), false), one))
	}
	return b.operator(e, "+", count(before, call.Call.Func.Window == builtin.DenseRank), one)
}
