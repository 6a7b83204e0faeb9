package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A premise is a condition on parameters, and the value that a plan needs it to have.
type premise struct {
	condition *bind.Expr
	value     types.Value
}

func (p premise) holds(args Arguments) bool {
	v, ok := args.value(p.condition)
	return ok && v.IsNull() == p.value.IsNull() && v.Bool() == p.value.Bool()
}

// settleSwitches decides the parts of conditions with which parameters turn
// other parts on and off, as in "$1 IS NULL OR id = $1". What is left can use an index.
func (p *planner) settleSwitches(r bind.Rel) bind.Rel {
	m := bind.Mapper{Input: p.settleSwitches}
	switch r.(type) {
	case *bind.Filter, *bind.Join:
		m.Expr = p.settle
	}
	return r.Map(m)
}

func (p *planner) settle(e *bind.Expr) *bind.Expr {
	if len(e.Args) == 0 || !hasParam(e) {
		return e
	}
	switch e = e.MapArgs(p.settle); {
	case e.Columns().Empty():
	case e.Kind == bind.Or:
		return e.MapArgs(p.decided)
	case e.Kind == bind.Case:
		args := slices.Clone(e.Args)
		for i := 0; i < len(args)-1; i += 2 {
			args[i] = p.decided(args[i])
		}
		return e.WithArgs(args...)
	case e.Kind == bind.Coalesce && len(e.Args) == 2:
		if absent := p.decided(bind.NewCondition(bind.IsNull, e.Args[0])); absent.Kind == bind.Const {
			return e.Args[absent.Value.Int()].As(e.Type)
		}
	}
	return e
}

// decided returns the value of a condition on parameters, which becomes a premise, or any other as it is.
func (p *planner) decided(condition *bind.Expr) *bind.Expr {
	if !hasParam(condition) {
		return condition
	}
	v, ok := p.args.value(condition)
	if !ok {
		return condition
	}
	p.premises = append(p.premises, premise{condition, v})
	return bind.NewConst(types.Bool, v)
}
