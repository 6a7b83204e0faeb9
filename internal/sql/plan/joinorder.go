package plan

import (
	"math/bits"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
)

const (
	// maxExhaustiveJoins is the most tables for which every order is considered.
	maxExhaustiveJoins = 7
	// crossJoinPenalty makes the greedy search follow conditions while there are any.
	crossJoinPenalty = 1000
)

// joinGraph is a nest of inner joins, which may run in any order.
type joinGraph struct {
	*planner
	relations  []bind.Rel
	conditions []*bind.Expr
	// needs holds, for each condition, the columns of the relations that it reads.
	needs   []bind.ColumnSet
	defined bind.ColumnSet
}

func (p *planner) planInnerJoins(r *bind.Join, req required) *Node {
	g := &joinGraph{planner: p, defined: bind.ShapeOf(r).Defined}
	g.add(r)
	// The relations become a chain of joins, however they were nested.
	chainBytes := len(g.relations) * operatorStackBytes
	p.task.Descend(chainBytes)
	defer p.task.Ascend(chainBytes)
	// A condition that belongs to no pair of relations waits until all are joined.
	var last []*bind.Expr
	last, g.conditions = split(append(g.conditions, req.conditions...), func(e *bind.Expr) bool {
		return e.Volatile() || !e.Columns().Intersects(g.defined)
	})
	for _, condition := range g.conditions {
		g.needs = append(g.needs, condition.Columns().Intersect(g.defined))
	}

	best := g.search(g.starts(required{}), false)
	if len(req.order) > 0 || req.rows > 0 {
		// It may pay to read first the table that has the order, and stop early.
		starts := g.starts(required{order: req.order, rows: req.rows / best.Rows})
		best = req.cheaper(best, g.search(starts, true))
	}
	return p.filter(best, last)
}

func (g *joinGraph) add(r bind.Rel) {
	j, ok := r.(*bind.Join)
	if !ok || j.Kind != bind.InnerJoin {
		g.relations = append(g.relations, r)
		return
	}
	g.add(j.Left)
	g.add(j.Right)
	g.conditions = append(g.conditions, j.Conditions...)
}

// starts returns the plan of each relation that can come first, and nil for the others. Here req.rows
// is not a count, but the fraction of a relation's rows that will be read.
func (g *joinGraph) starts(req required) []*Node {
	starts := make([]*Node, len(g.relations))
	for i, relation := range g.relations {
		shape := bind.ShapeOf(relation)
		if shape.Free.Intersects(g.defined) || !bind.ColumnsOf(bind.KeyExprs(req.order)).Intersect(g.defined).SubsetOf(shape.Defined) {
			continue
		}
		own := g.newConditions(bind.ColumnSet{}, shape.Defined)
		n := g.plan(relation, required{conditions: own})
		if len(req.order) > 0 {
			n = g.plan(relation, required{own, req.order, req.rows * n.Rows})
		}
		if n.ordered || len(req.order) == 0 {
			starts[i] = n
		}
	}
	return starts
}

// newConditions returns those that can be tested once a relation has been added.
func (g *joinGraph) newConditions(joined, relation bind.ColumnSet) []*bind.Expr {
	g.task.PollSteps(len(g.needs))
	var conditions []*bind.Expr
	both := joined.Union(relation)
	for i, needs := range g.needs {
		if needs.Intersects(relation) && needs.SubsetOf(both) {
			conditions = append(conditions, g.conditions[i])
		}
	}
	return conditions
}

// step returns how to add a relation, and false if the relation reads one that is not joined yet.
func (g *joinGraph) step(left *Node, relation int, streaming bool) (joining, bool) {
	shape := bind.ShapeOf(g.relations[relation])
	j := joining{bind.InnerJoin, left, g.relations[relation], g.newConditions(left.Defined, shape.Defined), streaming}
	return j, shape.Free.Intersect(g.defined).SubsetOf(left.Defined)
}

// search finds an order that adds one relation at a time, or nil if nothing can start.
func (g *joinGraph) search(starts []*Node, streaming bool) *Node {
	if len(g.relations) > maxExhaustiveJoins {
		return g.greedy(starts, streaming)
	}
	// The best plan for each subset of the relations, by its bits.
	best := make([]*Node, 1<<len(g.relations))
	for i, start := range starts {
		best[1<<i] = start
	}
	for subset, left := range best {
		for relation := range g.relations {
			if left == nil || subset&(1<<relation) != 0 {
				continue
			}
			// A cross join is worth trying only at the start, or for lack of anything else.
			j, ok := g.step(left, relation, streaming)
			grown := subset | 1<<relation
			if ok && (len(j.conditions) > 0 || best[grown] == nil || bits.OnesCount(uint(subset)) <= 2) {
				best[grown] = required{}.cheaper(best[grown], g.joinStep(j))
			}
		}
	}
	return best[len(best)-1]
}

// greedy starts from the smallest relation, and always adds the one that yields the fewest rows.
func (g *joinGraph) greedy(starts []*Node, streaming bool) *Node {
	var joined *Node
	first := -1
	for i, start := range starts {
		if start != nil && (joined == nil || start.Rows < joined.Rows) {
			joined, first = start, i
		}
	}
	if joined == nil {
		return nil
	}
	var pending []int
	for relation := range g.relations {
		if relation != first {
			pending = append(pending, relation)
		}
	}
	for len(pending) > 0 {
		var next joining
		at := -1
		fewest := 0.0
		for i, relation := range pending {
			j, ok := g.step(joined, relation, streaming)
			if !ok {
				continue
			}
			right := g.plan(j.right, required{})
			rows := g.joinRows(j, right)
			if len(j.conditions) == 0 {
				rows *= crossJoinPenalty
			}
			if at < 0 || rows < fewest {
				next = j
				at = i
				fewest = rows
			}
		}
		joined = g.joinStep(next)
		pending = slices.Delete(pending, at, at+1)
	}
	return joined
}
