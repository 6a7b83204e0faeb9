package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
)

func (p *planner) planJoin(r *bind.Join, req required) *Node {
	if r.Kind == bind.InnerJoin && !p.options.NoOptimizer {
		return p.planInnerJoins(r, req)
	}
	right := bind.ShapeOf(r.Right).Defined
	above, below := split(req.conditions, func(e *bind.Expr) bool {
		return r.Kind == bind.FullJoin || e.Volatile() || e.Columns().Intersects(right)
	})
	join := func(left *Node, streaming bool) *Node {
		return p.filter(p.joinStep(joining{r.Kind, left, r.Right, r.Conditions, streaming}), above)
	}
	left := p.plan(r.Left, required{conditions: below})
	best := join(left, false)
	if r.Kind == bind.FullJoin || p.options.NoOptimizer {
		return best
	}
	if (len(req.order) > 0 || req.rows > 0) && !bind.ColumnsOf(bind.KeyExprs(req.order)).Intersects(right) && hasFewJoinLevels(r.Left) {
		best = req.cheaper(best, join(p.plan(r.Left, required{below, req.order, req.rows * left.Rows / best.Rows}), true))
	}
	if r.Kind == bind.SemiJoin {
		if driven := p.driveFromRight(r, below, best.Rows); driven != nil {
			best = req.cheaper(best, p.filter(driven, above))
		}
	}
	return best
}

// driveFromRight runs a semi-join backwards: it looks up the left side once for
// each distinct key of the right. It returns nil if that cannot be done.
func (p *planner) driveFromRight(r *bind.Join, conditions []*bind.Expr, rows float64) *Node {
	left := bind.ShapeOf(r.Left)
	right := bind.ShapeOf(r.Right)
	if !searchable(r.Left) || left.Volatile || right.Free.Intersects(left.Defined) {
		return nil
	}
	var keys bind.ColumnSet
	for _, condition := range r.Conditions {
		c, ok := asJoinKey(condition, left.Defined, right.Defined)
		if !ok || c.op != builtin.Eq || !isColumn(c.value) {
			return nil
		}
		keys = keys.With(c.value.Column)
	}
	if keys.Empty() {
		return nil
	}
	distinct := p.plan(&bind.Aggregate{Input: r.Right, GroupBy: keys.List()}, required{})
	return p.nestedLoop(bind.InnerJoin, distinct, p.plan(r.Left, required{conditions: slices.Concat(conditions, r.Conditions)}), nil, rows)
}

// searchable reports whether r is one table with indexes or partitions, perhaps under filters,
// projections and outer joins, so that conditions from a join could narrow it down.
func searchable(r bind.Rel) bool {
	switch r := r.(type) {
	case *bind.Scan:
		return len(r.Indexes) > 0 || r.Hierarchy != nil
	case *bind.Filter:
		return searchable(r.Input)
	case *bind.Project:
		return searchable(r.Input)
	case *bind.Join:
		return r.Kind != bind.InnerJoin && r.Kind != bind.FullJoin && searchable(r.Left) && hasFewJoinLevels(r)
	}
	return false
}

// hasFewJoinLevels reports whether r has few enough joins above one another to be
// planned in several ways. Each level can multiply the ways of those below it.
func hasFewJoinLevels(r bind.Rel) bool {
	const maxLevels = 8
	for levels := 0; levels <= maxLevels; {
		switch op := r.(type) {
		case *bind.Filter:
			r = op.Input
		case *bind.Project:
			r = op.Input
		case *bind.Join:
			r = op.Left
			levels = levels + 1
		default:
			return true
		}
	}
	return false
}

// joining is one step of a join: a subtree that is added to the rows so far.
type joining struct {
	kind       bind.JoinKind
	left       *Node
	right      bind.Rel
	conditions []*bind.Expr
	// streaming asks for a join that keeps the order of left and starts at once.
	streaming bool
}

// joinStep picks the cheapest method for a join.
func (p *planner) joinStep(j joining) *Node {
	right := p.plan(j.right, required{})
	rows := p.joinRows(j, right)
	if j.kind == bind.FullJoin {
		return p.hashJoin(j, right, rows, false)
	}
	if right.Free.Intersects(j.left.Defined) {
		return p.nestedLoop(j.kind, j.left, right, j.conditions, rows)
	}

	kept := right
	if j.left.Rows > 1 || !searchable(j.right) || right.Volatile {
		kept = p.newNode(&Materialize{}, right)
	}
	best := p.nestedLoop(j.kind, j.left, kept, j.conditions, rows)
	if p.options.NoOptimizer {
		return best
	}
	// An estimate of one row is often wrong, and a loop without an index is
	// then far worse than the others.
	if len(j.conditions) > 0 {
		best.Cost += right.Rows * hashBuildCost * 2
	}
	if !j.streaming {
		best = required{}.cheaper(best, p.hashJoin(j, right, rows, false))
		best = required{}.cheaper(best, p.hashJoin(j, right, rows, true))
	}
	if searchable(j.right) && len(j.conditions) > 0 && !right.Volatile && !p.options.NoIndexes {
		kept, pushed := split(j.conditions, (*bind.Expr).Volatile)
		searched := p.plan(j.right, required{conditions: pushed})
		if isParameterizedBy(searched, j.left.Defined) {
			best = required{}.cheaper(best, p.nestedLoop(j.kind, j.left, searched, kept, rows))
		}
	}
	return best
}

// isParameterizedBy reports whether the table that drives n is searched, or its partitions are pruned, by
// any of the columns.
func isParameterizedBy(n *Node, columns bind.ColumnSet) bool {
	if op, ok := n.Op.(*Append); ok && op.Pruning != nil && bind.ColumnsOf(op.Pruning.Operands).Intersects(columns) {
		return true
	}
	if len(n.Inputs) == 0 {
		return n.Free.Intersects(columns)
	}
	return isParameterizedBy(n.Inputs[0], columns)
}

func (p *planner) nestedLoop(kind bind.JoinKind, left, right *Node, conditions []*bind.Expr, rows float64) *Node {
	n := p.newNode(&NestedLoop{kind, conditions}, left, right)
	each := right.Cost
	if _, ok := right.Op.(*Materialize); ok {
		each = right.Rows * replayCost
	} else {
		n.Cost -= right.Cost
	}
	each += right.Rows * p.exprCost(conditions...)
	if kind == bind.SemiJoin && len(conditions) == 0 {
		each = required{rows: 1}.costOf(right)
	}
	n.Rows = rows
	n.Startup = left.Startup + right.Startup
	n.Cost = n.Cost + left.Rows*each + rows*replayCost
	return n
}

// asJoinKey reads a condition as a comparison of a key of the left side with a
// value of the right.
func asJoinKey(e *bind.Expr, left, right bind.ColumnSet) (comparison, bool) {
	only := func(e *bind.Expr, side, other bind.ColumnSet) bool {
		columns := e.Columns()
		return columns.Intersects(side) && !columns.Intersects(other)
	}
	c, ok := asComparison(e, func(operand *bind.Expr) bool { return only(operand, left, right) })
	return c, ok && only(c.value, right, left) && !e.Volatile()
}

// hashJoin returns nil if there is no equality to hash on, unless it is a full
// join, which has no other method.
func (p *planner) hashJoin(j joining, right *Node, rows float64, flipped bool) *Node {
	op := &HashJoin{Kind: j.kind, Flipped: flipped}
	for _, condition := range j.conditions {
		if c, ok := asJoinKey(condition, j.left.Defined, right.Defined); ok && condition.Hashable() && !p.options.NoOptimizer {
			op.ProbeKeys = append(op.ProbeKeys, c.key)
			op.BuildKeys = append(op.BuildKeys, c.value)
		} else {
			op.Conditions = append(op.Conditions, condition)
		}
	}
	if len(op.ProbeKeys) == 0 && j.kind != bind.FullJoin {
		return nil
	}
	probe, build := j.left, right
	if flipped {
		probe, build, op.ProbeKeys, op.BuildKeys = build, probe, op.BuildKeys, op.ProbeKeys
	}
	n := p.newNode(op, probe, build)
	building := build.Rows * hashBuildCost
	n.Rows = rows
	n.ordered = false
	n.Startup = probe.Startup + build.Cost + building
	n.Cost += building + probe.Rows*hashProbeCost + rows*(replayCost+p.exprCost(op.Conditions...))
	return n
}

// joinRows estimates how many rows a join yields.
func (p *planner) joinRows(j joining, right *Node) float64 {
	pairs := j.left.Rows * right.Rows
	matched := 1.0
	keyed := 1.0 // the selectivity of the equalities
	for _, condition := range j.conditions {
		c, ok := asJoinKey(condition, j.left.Defined, right.Defined)
		if !ok || c.op != builtin.Eq {
			pairs *= p.selectivity([]*bind.Expr{condition})
			matched *= 0.75
			continue
		}
		leftValues := p.distinctValues(c.key, j.left.Rows)
		rightValues := p.distinctValues(c.value, right.Rows)
		// The columns of a composite key are seldom independent.
		keyed = max(keyed/max(leftValues, rightValues), min(keyed, 1/max(leftValues, rightValues, j.left.Rows, right.Rows)))
		matched *= min(1, min(rightValues, right.Rows)/leftValues)
	}
	pairs *= keyed
	switch j.kind {
	case bind.LeftJoin:
		pairs = max(pairs, j.left.Rows)
	case bind.FullJoin:
		pairs = max(pairs, j.left.Rows, right.Rows)
	case bind.SemiJoin:
		pairs = j.left.Rows * matched
	case bind.AntiJoin:
		pairs = j.left.Rows * max(0.1, 1-matched)
	}
	return clampRows(pairs)
}
