package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
)

// decorrelate turns EXISTS, NOT EXISTS and IN into semi- and anti-joins, which
// can be hashed or driven from either side. It returns r itself if there are none.
func (p *planner) decorrelate(r bind.Rel) bind.Rel {
	p.descend()
	defer p.ascend()
	changed := false
	mapped := r.Map(bind.Mapper{Input: func(input bind.Rel) bind.Rel {
		joined := p.decorrelate(input)
		changed = changed || joined != input
		return joined
	}})
	if f, ok := mapped.(*bind.Filter); ok && hasFewSubqueries(f) {
		// The other conditions go below the joins, and spare them rows.
		var joins []*bind.Join
		others := slices.DeleteFunc(slices.Clone(f.Conditions), func(condition *bind.Expr) bool {
			j := asJoin(condition, bind.ShapeOf(f.Input).Defined)
			if j != nil {
				joins = append(joins, j)
			}
			return j != nil
		})
		mapped = bind.Filtered(f.Input, others)
		for _, j := range joins {
			j.Left = mapped
			mapped = j
			changed = true
		}
	}
	if !changed {
		return r
	}
	return mapped
}

// hasFewSubqueries reports whether the joins that a filter may become are few enough to stand on one another.
func hasFewSubqueries(f *bind.Filter) bool {
	const maxJoins = 200
	if len(f.Conditions) <= maxJoins {
		return true
	}
	subqueries, _ := split(f.Conditions, (*bind.Expr).HasSubquery)
	return len(subqueries) <= maxJoins
}

// asJoin returns the join, as yet without its left side, that a condition on
// the given columns amounts to, or nil.
func asJoin(condition *bind.Expr, left bind.ColumnSet) *bind.Join {
	j := &bind.Join{Kind: bind.SemiJoin}
	if condition.Kind == bind.Not && condition.Args[0].Kind == bind.Exists {
		j.Kind = bind.AntiJoin
		condition = condition.Args[0]
	}
	if condition.Kind != bind.Exists && condition.Kind != bind.AnyQuery || condition.Volatile() {
		return nil
	}
	j.Right = condition.Query.Rel
	j.Conditions = conjuncts(condition.Args)
	if condition.Kind == bind.Exists {
		j.Right = rowsOnly(j.Right)
	}
	if f, ok := j.Right.(*bind.Filter); ok {
		correlated, own := split(conjuncts(f.Conditions), func(e *bind.Expr) bool { return e.Columns().Intersects(left) })
		j.Right = bind.Filtered(f.Input, own)
		j.Conditions = append(j.Conditions, correlated...)
	}
	right := bind.ShapeOf(j.Right)
	// Without an equality, a join is no better than running the subquery. And an earlier rewrite may
	// have copied the subquery and joined the copy already: joined again, it would define its columns twice.
	equates := func(e *bind.Expr) bool {
		c, ok := asJoinKey(e, left, right.Defined)
		return ok && c.op == builtin.Eq
	}
	if right.Free.Intersects(left) || right.Defined.Intersects(left) || !slices.ContainsFunc(j.Conditions, equates) {
		return nil
	}
	return j
}

// rowsOnly drops the operators that make no difference to whether there is a row.
func rowsOnly(r bind.Rel) bind.Rel {
	switch r := r.(type) {
	case *bind.Project:
		return rowsOnly(r.Input)
	case *bind.Sort:
		return rowsOnly(r.Input)
	case *bind.Limit:
		if r.Offset == nil && r.Count.Kind == bind.Const && r.Count.Value.Int() > 0 {
			return rowsOnly(r.Input)
		}
	}
	return r
}
