package plan

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// narrowed returns what follows for a key from the conditions that compare a
// cast of it, as created > now() does for a timestamp without a zone.
func (s *search) narrowed(key *bind.Expr) (implied []*bind.Expr) {
	isCast := func(e *bind.Expr) bool {
		return e.Kind == bind.Cast && e.Cast.To.Mod == types.NoMod && e.Args[0].Equal(key)
	}
	for _, condition := range s.rest {
		c, ok := asComparison(condition, isCast)
		if !ok || !s.isFixed(c.value) {
			continue
		}
		lowest, highest := builtin.Narrowing(key.Type, c.key.Cast.To)
		add := func(operator string, bound *builtin.Call) {
			if compare, err := builtin.ResolveOperator(operator, key.Type, key.Type); err == nil && bound != nil {
				limit := &bind.Expr{Kind: bind.Call, Type: bound.Result, Call: bound, Args: []*bind.Expr{c.value}}
				implied = append(implied, &bind.Expr{Kind: bind.Call, Type: types.Bool, Call: compare, Args: []*bind.Expr{key, limit}})
			}
		}
		if !Holds(c.op, -1) {
			add(">=", lowest)
		}
		if !Holds(c.op, 1) {
			add("<=", highest)
		}
	}
	return implied
}
