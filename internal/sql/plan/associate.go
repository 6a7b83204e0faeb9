package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
)

// gatherInnerJoins lifts left joins and projections from between inner joins,
// so that the planner sees more tables at once when it orders them:
//
//	(a LEFT JOIN b) JOIN c   becomes   (a JOIN c) LEFT JOIN b
func (p *planner) gatherInnerJoins(r bind.Rel) bind.Rel {
	p.descend()
	defer p.ascend()
	r = r.Map(bind.Mapper{Input: p.gatherInnerJoins})
	if j, ok := r.(*bind.Join); ok && j.Kind == bind.InnerJoin && !bind.ShapeOf(j).Volatile {
		return p.innerJoin(j.Left, j.Right, j.Conditions)
	}
	return r
}

func (p *planner) innerJoin(left, right bind.Rel, conditions []*bind.Expr) bind.Rel {
	p.descend()
	defer p.ascend()
	if lifted := p.lift(left, bind.ShapeOf(right).Free, conditions, func(left bind.Rel, conditions []*bind.Expr) bind.Rel {
		return p.innerJoin(left, right, conditions)
	}); lifted != nil {
		return lifted
	}
	if lifted := p.lift(right, bind.ColumnSet{}, conditions, func(right bind.Rel, conditions []*bind.Expr) bind.Rel {
		return p.innerJoin(left, right, conditions)
	}); lifted != nil {
		return lifted
	}
	return &bind.Join{Left: left, Right: right, Conditions: conditions}
}

// lift puts the top operator of one side above the join, unless the join or the
// lateral references of its other side need what that adds. It then returns nil.
func (p *planner) lift(side bind.Rel, lateral bind.ColumnSet, conditions []*bind.Expr, join func(bind.Rel, []*bind.Expr) bind.Rel) bind.Rel {
	switch top := side.(type) {
	case *bind.Join:
		if top.Kind == bind.LeftJoin && !lateral.Union(bind.ColumnsOf(conditions)).Intersects(bind.ShapeOf(top.Right).Defined) {
			return &bind.Join{Kind: bind.LeftJoin, Left: join(top.Left, conditions), Right: top.Right, Conditions: top.Conditions}
		}
	case *bind.Project:
		// A lifted subquery would run for each joined row, and over one table there is nothing to gain.
		if !joinsTables(top.Input) || slices.ContainsFunc(top.Definitions, func(d bind.Definition) bool { return d.Expr.HasSubquery() }) {
			return nil
		}
		s := p.newSubstitution(top.Definitions)
		applied, remaining := s.applyAll(conditions)
		if remaining == nil && !lateral.Intersects(s.defined) {
			return bind.Projected(join(top.Input, applied), top.Definitions)
		}
	}
	return nil
}

func joinsTables(r bind.Rel) bool {
	if p, ok := r.(*bind.Project); ok {
		return joinsTables(p.Input)
	}
	_, ok := r.(*bind.Join)
	return ok
}
