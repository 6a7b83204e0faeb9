package plan

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// limitBranches takes only its first rows from each branch of a UNION ALL that
// is sorted and then limited. An index can often find those.
func (p *planner) limitBranches(r bind.Rel) bind.Rel {
	p.descend()
	defer p.ascend()
	r = r.Map(bind.Mapper{Input: p.limitBranches})
	limit, ok := r.(*bind.Limit)
	if !ok || limit.Count == nil || limit.Ties != nil || bind.ShapeOf(limit).Volatile {
		return r
	}
	sort, ok := limit.Input.(*bind.Sort)
	if !ok {
		return r
	}
	union, ok := sort.Input.(*bind.Append)
	count := rowsRead(limit)
	if !ok || count.HasSubquery() || !bind.ColumnsOf(bind.KeyExprs(sort.Keys)).SubsetOf(bind.SetOf(union.Columns...)) {
		return r
	}
	if !p.mayCopy(&bind.Expr{Args: bind.KeyExprs(sort.Keys)}, len(union.Branches)) {
		return r
	}
	limited := &bind.Append{Columns: union.Columns}
	for _, branch := range union.Branches {
		first := (&bind.Sort{Input: branch.Rel, Keys: sort.Keys}).Map(bind.Mapper{Expr: inBranch(union, branch)})
		limited.Branches = append(limited.Branches, bind.Branch{Rel: &bind.Limit{Input: first, Count: count}, Columns: branch.Columns})
	}
	return &bind.Limit{Input: &bind.Sort{Input: limited, Keys: sort.Keys}, Count: limit.Count, Offset: limit.Offset}
}

// countAndOffset adds the two numbers of a limit. A sum that overflows or is negative gives NULL, which
// is no limit.
var countAndOffset = &builtin.Call{Result: types.Int8, Func: &builtin.Function{
	Name: "rows_read", Strict: true,
	Binary: func(count, offset types.Value) (types.Value, error) {
		if sum := count.Int() + offset.Int(); sum >= 0 {
			return types.NewInt(sum), nil
		}
		return types.Null, nil
	},
}}

func rowsRead(limit *bind.Limit) *bind.Expr {
	if limit.Offset == nil {
		return limit.Count
	}
	return &bind.Expr{Kind: bind.Call, Type: types.Int8, Call: countAndOffset, Args: []*bind.Expr{limit.Count, limit.Offset}}
}

func (p *planner) planLimit(r *bind.Limit, req required) *Node {
	const guessedCount = 100
	amount := func(e *bind.Expr) float64 {
		return p.assume(e, func(args Arguments) float64 {
			if v, ok := args.value(e); ok && !v.IsNull() {
				return max(0, float64(v.Int()))
			}
			return guessedCount
		})
	}
	var offset float64
	if r.Offset != nil {
		offset = amount(r.Offset)
	}
	inner := throughSort(r.Input, required{order: req.order})
	if r.Count != nil {
		inner.rows = clampRows(offset + amount(r.Count))
	}
	input := p.plan(r.Input, inner)
	if r.Count != nil && r.Ties == nil && !p.options.NoOptimizer && !r.Count.Volatile() && (r.Offset == nil || !r.Offset.Volatile()) {
		input = boundSort(input, r)
	}
	n := p.newNode(r, input)
	n.Cost = required{rows: inner.rows}.costOf(input)
	if r.Count != nil {
		n.Rows = min(n.Rows, inner.rows)
	}
	n.Rows = clampRows(n.Rows - offset)
	return n
}

// boundSort tells the sort that yields a node's rows, if one does, how few of them are read.
func boundSort(n *Node, limit *bind.Limit) *Node {
	bounded := *n
	switch op := n.Op.(type) {
	case *bind.Sort:
		bounded.Op = &TopSort{op, limit}
	case *bind.Project:
		bounded.Inputs = []*Node{boundSort(n.Inputs[0], limit)}
	default:
		return n
	}
	return &bounded
}
