package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func (p *planner) planAggregate(r *bind.Aggregate, req required) *Node {
	keys := make([]*bind.Expr, len(r.GroupBy))
	for i, c := range r.GroupBy {
		keys[i] = bind.NewRef(c, p.Query.Columns[c].Type)
	}
	input := p.plan(r.Input, required{})
	sets := float64(max(1, len(r.Sets)))
	groups := clampRows(p.distinctRows(keys, input.Rows) * sets)
	work := input.Rows * sets * 2 * operatorCost * float64(len(r.Calls))

	hashed := p.newNode(r, input)
	hashed.Rows = groups
	hashed.ordered = len(keys) == 0 && r.Sets == nil
	hashed.Cost += work + input.Rows*sets*groupCost*float64(min(1, len(keys))) + groups*hashBuildCost
	hashed.Startup = hashed.Cost
	switch {
	case p.options.NoOptimizer || r.Sets != nil:
		return hashed
	case len(keys) == 0:
		return req.cheaper(hashed, p.planExtremes(r))
	}

	order, satisfies := p.groupOrder(keys, req.order)
	input = p.plan(r.Input, required{order: order, rows: req.rows * input.Rows / groups})
	if !input.ordered {
		return hashed
	}
	sorted := p.newNode(&SortedAggregate{r}, input)
	sorted.Rows = groups
	sorted.ordered = satisfies
	sorted.Cost += work + input.Rows*compareCost
	return req.cheaper(hashed, sorted)
}

// groupOrder returns an order that brings equal keys together, and whether it
// could be made to start as the required one does.
func (p *planner) groupOrder(keys []*bind.Expr, wanted []bind.SortKey) (order []bind.SortKey, satisfies bool) {
	satisfies = len(wanted) > 0 && !slices.ContainsFunc(wanted, func(k bind.SortKey) bool {
		p.task.PollSteps(len(keys))
		return !slices.ContainsFunc(keys, k.Expr.Equal)
	})
	if satisfies {
		order = slices.Clone(wanted)
	}
	for _, key := range keys {
		p.task.PollSteps(len(order))
		if !slices.ContainsFunc(order, func(k bind.SortKey) bool { return key.Equal(k.Expr) }) {
			order = append(order, bind.SortKey{Expr: key})
		}
	}
	return order, satisfies
}

// planExtremes reads each aggregate off one end of an index. It returns nil if
// one of them has no sort operator, as min and max have.
func (p *planner) planExtremes(r *bind.Aggregate) *Node {
	if len(r.Calls) == 0 || !searchable(r.Input) || bind.ShapeOf(r).Volatile {
		return nil
	}
	var definitions []bind.Definition
	var cost float64
	for _, call := range r.Calls {
		order := call.Call.Func.SortOperator
		if order == 0 || call.Filter != nil || call.Args[0].Type.Base().Kind() == types.KindRow {
			return nil
		}
		arg := call.Args[0]
		descending := order == builtin.Gt
		present := &bind.Filter{Input: r.Input, Conditions: []*bind.Expr{bind.NewCondition(bind.IsNotNull, arg)}}
		first := &bind.Limit{
			Input: &bind.Sort{Input: present, Keys: []bind.SortKey{{Expr: arg, Order: types.Order{Desc: descending, NullsFirst: descending}}}},
			Count: bind.NewConst(types.Int8, types.NewInt(1)),
		}
		value := &bind.Expr{Kind: bind.ScalarQuery, Type: arg.Type, Query: &bind.Subquery{
			Rel:     bind.Projected(first, []bind.Definition{{Column: call.Column, Expr: arg}}),
			Columns: []bind.ColumnID{call.Column},
		}}
		definitions = append(definitions, bind.Definition{Column: call.Column, Expr: value})
		cost += p.subplan(value).Cost
	}
	n := p.plan(bind.Projected(bind.OneRow(), definitions), required{})
	n.Startup = cost
	n.Cost = cost
	n.ordered = true
	return n
}
