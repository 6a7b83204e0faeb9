package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// narrowed returns the bounds that follow for a key from conditions that do not
// compare it as it is: created > now() for a timestamp without a zone, or created <@ a range.
func (s *search) narrowed(key *bind.Expr) (implied []*bind.Expr) {
	for _, condition := range s.rest {
		value, lowest, highest := narrowing(key, condition)
		if value == nil || !s.isFixed(value) {
			continue
		}
		add := func(operator string, bound *builtin.Call) {
			if compare, err := builtin.ResolveOperator(operator, key.Type, key.Type); err == nil && bound != nil {
				limit := &bind.Expr{Kind: bind.Call, Type: bound.Result, Call: bound, Args: []*bind.Expr{value}}
				implied = append(implied, &bind.Expr{Kind: bind.Call, Type: types.Bool, Call: compare, Args: []*bind.Expr{key, limit}})
			}
		}
		add(">=", lowest)
		add("<=", highest)
	}
	return implied
}

// narrowing returns what a condition tests a key against, and the functions of that which bound the key. Any may be nil.
func narrowing(key, condition *bind.Expr) (value *bind.Expr, lowest, highest *builtin.Call) {
	c, ok := asComparison(condition, func(e *bind.Expr) bool {
		return e.Kind == bind.Cast && e.Cast.To.Mod == types.NoMod && e.Args[0].Equal(key)
	})
	if ok {
		lowest, highest = builtin.Narrowing(key.Type, c.key.Cast.To)
		if Holds(c.op, -1) {
			lowest = nil
		}
		if Holds(c.op, 1) {
			highest = nil
		}
		return c.value, lowest, highest
	}
	if condition.Kind == bind.Call && len(condition.Args) == 2 && isBuiltIn(condition.Call.Func) {
		if i := slices.Index([]string{"<@", "@>"}, condition.Call.Func.Name); i >= 0 && condition.Args[i].Equal(key) {
			value = condition.Args[1-i]
			lowest, highest = builtin.RangeBounds(key.Type, value.Type)
		}
	}
	return value, lowest, highest
}
