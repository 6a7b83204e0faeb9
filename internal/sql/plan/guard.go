package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A guard is a condition on parameters, and the value that it must have for a plan to be right.
type guard struct {
	condition *bind.Expr
	value     types.Value
}

func (g guard) holds(args Arguments) bool {
	v, ok := args.value(g.condition)
	return ok && v.IsNull() == g.value.IsNull() && v.Bool() == g.value.Bool()
}

// specialize makes the plan for the present values of those parameters that turn parts of a
// condition on and off, as in "$1 IS NULL OR id = $1". What is left can use an index.
func (p *planner) specialize(r bind.Rel) bind.Rel {
	p.descend()
	defer p.ascend()
	m := bind.Mapper{Input: p.specialize}
	switch r.(type) {
	case *bind.Filter, *bind.Join:
		m.Expr = p.specializeCondition
	}
	return r.Map(m)
}

func (p *planner) specializeCondition(e *bind.Expr) *bind.Expr {
	p.task.Poll()
	if len(e.Args) == 0 || !hasParam(e) {
		return e
	}
	e = e.MapArgs(p.specializeCondition)
	switch {
	case e.Columns().Empty():
	case e.Kind == bind.Or:
		return e.MapArgs(p.guarded)
	case e.Kind == bind.Case:
		args := slices.Clone(e.Args)
		for i := 0; i < len(args)-1; i += 2 {
			args[i] = p.guarded(args[i])
		}
		return e.WithArgs(args...)
	case e.Kind == bind.Coalesce && len(e.Args) == 2:
		if absent := p.guarded(bind.NewCondition(bind.IsNull, e.Args[0])); absent.Kind == bind.Const {
			return e.Args[absent.Value.Int()].As(e.Type)
		}
	}
	return e
}

// guarded replaces a condition on parameters by its value, and adds a guard for that to the plan.
// It returns any other condition as it is.
func (p *planner) guarded(condition *bind.Expr) *bind.Expr {
	if !hasParam(condition) {
		return condition
	}
	v, ok := p.args.value(condition)
	if !ok {
		return condition
	}
	p.guards = append(p.guards, guard{condition, v})
	return bind.NewConst(types.Bool, v)
}
