package plan

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// impliedBounds returns the bounds that follow for a key from conditions that do not
// compare it as it is: created > now() for a timestamp without a zone, or created <@ a range.
func (m clauseMatcher) impliedBounds(key *bind.Expr, conditions []*bind.Expr) (implied []*bind.Expr) {
	for _, condition := range conditions {
		value, lowest, highest := boundingFunctions(key, condition)
		if value == nil || !m.isFixed(value) {
			continue
		}
		add := func(operator builtin.Comparison, bound *builtin.Call) {
			compare, err := builtin.ComparisonCall(operator, key.Type, key.Type)
			if err == nil && bound != nil {
				limit := &bind.Expr{Kind: bind.Call, Type: bound.Result, Call: bound, Args: []*bind.Expr{value}}
				implied = append(implied, &bind.Expr{Kind: bind.Call, Type: types.Bool, Call: compare, Args: []*bind.Expr{key, limit}})
			}
		}
		add(builtin.Ge, lowest)
		add(builtin.Le, highest)
	}
	return implied
}

// boundingFunctions returns what a condition tests a key against, and the functions of that which bound the key. Any may be nil.
func boundingFunctions(key, condition *bind.Expr) (value *bind.Expr, lowest, highest *builtin.Call) {
	c, ok := asComparison(condition, func(e *bind.Expr) bool {
		return e.Kind == bind.Cast && e.Cast.To.Mod == types.NoMod && e.Args[0].Equal(key)
	})
	if ok {
		lowest, highest = builtin.Narrowing(key.Type, c.key.Cast.To)
		if c.op.Holds(-1) {
			lowest = nil
		}
		if c.op.Holds(1) {
			highest = nil
		}
		return c.value, lowest, highest
	}
	if call, value := withKeyFirst(condition, key.Equal); call != nil && call.Func.KeyBounds != nil {
		lowest, highest = call.Func.KeyBounds(key.Type, value.Type)
		return value, lowest, highest
	}
	return nil, nil, nil
}
