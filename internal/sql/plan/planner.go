package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/types"
)

type planner struct {
	*Plan
	ctx     context.Context
	task    *cpu.Task
	options Options
	args    Arguments
	// plain holds the plan of each subtree of which nothing special is required.
	plain map[bind.Rel]*Node
	// assumed holds the expressions for which an assumption has been recorded.
	assumed map[*bind.Expr]bool
	appends []plannedAppend
	memory  footprint
}

// The stack that a pass or the planner takes for each operator above another, and for each level of an expression.
const (
	operatorStackBytes = 1536
	exprStackBytes     = 512
)

func (p *planner) descend() { p.task.Descend(operatorStackBytes) }
func (p *planner) ascend()  { p.task.Ascend(operatorStackBytes) }

// plan returns the best way to get what is required of a subtree.
func (p *planner) plan(r bind.Rel, req required) *Node {
	p.descend()
	defer p.ascend()
	if p.options.NoOptimizer {
		req.order = nil
		req.rows = 0
	}
	plain := len(req.conditions) == 0 && len(req.order) == 0 && req.rows == 0
	if plain && p.plain[r] != nil {
		return p.plain[r]
	}
	pending := p.memory.pending
	p.handDown(len(req.conditions) + len(req.order))
	n := p.planWithOneTimeFilter(r, req)
	// A single row is in any order, but what is joined to it need not be.
	n.ordered = n.ordered && len(req.order) > 0
	if plain {
		p.plain[r] = n
		p.keep(n)
	}
	p.memory.pending = pending + n.bytes
	return n
}

// planWithOneTimeFilter tests once the conditions that are the same for all rows.
func (p *planner) planWithOneTimeFilter(r bind.Rel, req required) *Node {
	if len(req.conditions) == 0 {
		return p.planOperator(r, req)
	}
	if p.options.NoOptimizer {
		return p.filter(p.plan(r, required{}), req.conditions)
	}
	defined := bind.ShapeOf(r).Defined
	fixed, varying := split(req.conditions, func(e *bind.Expr) bool { return !e.Columns().Intersects(defined) && !e.Volatile() })
	req.conditions = varying
	n := p.planOperator(r, req)
	if len(fixed) > 0 {
		n = p.newNode(&OneTimeFilter{fixed}, n)
	}
	return n
}

func (p *planner) planOperator(r bind.Rel, req required) *Node {
	switch r := r.(type) {
	case *bind.Filter:
		req.conditions = slices.Concat(r.Conditions, req.conditions)
		return p.plan(r.Input, req)
	case *bind.Scan:
		return p.planScan(r, req)
	case *bind.Project:
		return p.planProject(r, req)
	case *bind.Join:
		return p.planJoin(r, req)
	case *bind.With:
		for _, t := range r.Tables {
			p.commonPlan(t)
		}
		return p.newNode(r, p.plan(r.Input, req))
	}
	conditions := req.conditions
	req.conditions = nil
	if len(conditions) > 0 {
		req.rows /= p.selectivity(conditions)
	}
	return p.filter(p.planUnfiltered(r, req), conditions)
}

// planUnfiltered plans the operators that have no use for conditions.
func (p *planner) planUnfiltered(r bind.Rel, req required) *Node {
	var n *Node
	switch r := r.(type) {
	case *bind.Aggregate:
		return p.planAggregate(r, req)
	case *bind.Sort:
		return p.planSort(r, req)
	case *bind.Limit:
		return p.planLimit(r, req)
	case *bind.Values:
		n = p.newNode(r)
		n.Rows = float64(len(r.Rows))
		n.ordered = len(r.Rows) == 1
	case *bind.Feed:
		n = p.newNode(r)
		n.Rows = guessedTableRows
	case *bind.CommonScan:
		n = p.newNode(r)
		n.Rows = guessedRounds
		if r.Table.Rel != nil {
			table := p.commonPlan(r.Table)
			n.Rows = table.Rows
			n.Cost = table.Cost
		}
	case *bind.ProjectSet:
		n = p.newNode(r, p.plan(r.Input, required{}))
		n.Rows = clampRows(n.Rows * p.projectSetRows(r))
		n.ordered = false
	case *bind.Window:
		n = p.newNode(r, p.plan(r.Input, throughSort(r.Input, req)))
		n.Cost += n.Rows * groupCost * float64(len(r.Calls))
	case *bind.Unique:
		n = p.newNode(r, p.plan(r.Input, throughSort(r.Input, required{order: req.order})))
		n.Rows = p.distinctRows(bind.KeyExprs(r.Keys), n.Rows)
	case *bind.Lock:
		n = p.newNode(r, p.plan(r.Input, req))
		n.Volatile = true
	case *bind.Modify:
		n = p.newNode(r, p.plan(r.Input, required{}))
		n.Volatile = true
		n.ordered = false
	case *bind.Append, *bind.Recursive:
		n = p.planBranches(r)
	default:
		panic(fmt.Sprintf("plan: unexpected operator %T", r))
	}
	n.Cost += n.Rows * replayCost
	return n
}

// throughSort returns what to require of the input of a window, a DISTINCT ON or a limit. Their results
// depend on the order of that input, so it must not be given another order to suit what is above. Only
// if it is a sort is the order passed on: a sort keeps its own, and just reports whether that suits.
func throughSort(input bind.Rel, req required) required {
	if lock, ok := input.(*bind.Lock); ok {
		input = lock.Input
	}
	if project, ok := input.(*bind.Project); ok {
		input = project.Input
	}
	if _, ok := input.(*bind.Sort); !ok {
		req.order = nil
	}
	return req
}

func (p *planner) planBranches(r bind.Rel) *Node {
	var inputs []*Node
	var rows float64
	for _, branch := range bind.Inputs(r) {
		inputs = append(inputs, p.plan(branch, required{}))
		rows += inputs[len(inputs)-1].Rows
	}
	n := p.newNode(r, inputs...)
	n.Rows = clampRows(rows)
	n.ordered = false
	if _, ok := r.(*bind.Recursive); ok {
		n.Rows = clampRows(rows * guessedRounds)
		n.Cost = n.Cost + inputs[1].Cost*guessedRounds
	}
	return n
}

// filter applies conditions to a node, those with subqueries last.
func (p *planner) filter(input *Node, conditions []*bind.Expr) *Node {
	if len(conditions) == 0 {
		return input
	}
	costly, cheap := split(conditions, (*bind.Expr).HasSubquery)
	n := p.newNode(&bind.Filter{Conditions: append(cheap, costly...)}, input)
	passing := input.Rows * p.selectivity(cheap)
	n.Cost += input.Rows*p.exprCost(cheap...) + passing*p.exprCost(costly...)
	n.Rows = clampRows(passing * p.selectivity(costly))
	return n
}

func (p *planner) planProject(r *bind.Project, req required) *Node {
	s := p.newSubstitution(r.Definitions)
	volatile, movable := split(req.conditions, (*bind.Expr).Volatile)
	below, above := s.applyAll(movable)
	above = append(above, volatile...)
	inner := required{conditions: below, rows: req.rows / p.selectivity(above)}
	for _, key := range req.order {
		e, ok := s.apply(key.Expr)
		if !ok {
			inner.order = nil
			inner.rows = 0
			break
		}
		inner.order = append(inner.order, bind.SortKey{Expr: e, Order: key.Order})
	}
	n := p.newNode(r, p.plan(r.Input, inner))
	n.ordered = n.ordered && len(inner.order) > 0
	for _, d := range r.Definitions {
		n.Cost += n.Rows * p.exprCost(d.Expr)
	}
	return p.filter(n, above)
}

func (p *planner) planSort(r *bind.Sort, req required) *Node {
	satisfies := len(req.order) <= len(r.Keys) && slices.EqualFunc(req.order, r.Keys[:len(req.order)], bind.SortKey.Equal)
	if !satisfies {
		req.rows = 0
	}
	input := p.plan(r.Input, required{order: r.Keys, rows: req.rows})
	n := *input
	if !input.ordered || p.options.NoOptimizer {
		n = *p.sorted(r, input, req.rows)
	}
	n.ordered = satisfies && len(req.order) > 0
	return &n
}

// sorted returns a sort of an input, of which so many rows will be read, or all if that is zero.
func (p *planner) sorted(r *bind.Sort, input *Node, rows float64) *Node {
	n := p.newNode(r, input)
	n.Cost += sortCost(n.Rows, rows)
	n.Startup = n.Cost
	return n
}

// projectSetRows estimates how many rows set-returning functions yield for each
// row of their input.
func (p *planner) projectSetRows(r *bind.ProjectSet) float64 {
	rows := 1.0
	for _, c := range r.Calls {
		if e := c.Expr; e.Kind == bind.Call && e.Call.Func.Set != nil {
			rows = max(rows, p.assume(e, func(args Arguments) float64 { return args.setRows(e) }))
		}
	}
	return rows
}

func (a Arguments) setRows(call *bind.Expr) float64 {
	if call.Call.Func.RowCount == nil {
		return guessedFunctionRows
	}
	known := make([]types.Value, len(call.Args))
	for i, arg := range call.Args {
		if v, ok := a.value(arg); ok {
			known[i] = v
		}
	}
	if rows, ok := call.Call.Func.RowCount(known); ok {
		return clampRows(rows)
	}
	return guessedFunctionRows
}

// subplan plans the query of a subquery expression, once.
func (p *planner) subplan(e *bind.Expr) *Node {
	n := p.Subplans[e.Query]
	if n == nil {
		n = p.plan(p.rewrite(e.Query.Rel), requiredOf(e))
		p.Subplans[e.Query] = n
	}
	return n
}

func requiredOf(subquery *bind.Expr) required {
	if subquery.Kind == bind.Exists {
		return required{rows: 1}
	}
	return required{}
}

func (p *planner) commonPlan(t *bind.CommonTable) *Node {
	n := p.Common[t]
	if n == nil {
		n = p.plan(p.rewrite(t.Rel), required{})
		p.Common[t] = n
	}
	return n
}

// assume returns an estimate, and if it rests on parameters in e or the
// others, notes that the plan only suits those that give a similar one.
func (p *planner) assume(e *bind.Expr, estimate func(Arguments) float64, others ...*bind.Expr) float64 {
	rows := estimate(p.args)
	if !p.assumed[e] && slices.ContainsFunc(append(others, e), hasParam) {
		p.assumed[e] = true
		p.assumptions = append(p.assumptions, assumption{rows, estimate})
	}
	return rows
}

func hasParam(e *bind.Expr) bool {
	return e != nil && e.Contains(func(part *bind.Expr) bool { return part.Kind == bind.Param })
}

// value works out an expression that is the same for all rows, for an estimate.
func (a Arguments) value(e *bind.Expr) (types.Value, bool) {
	switch e.Kind {
	case bind.Const:
		return e.Value, true
	case bind.Param:
		return a.Params[e.Index], true
	}
	return evaluate(e, a.Env, builtin.Stable, a.value)
}

func (a Arguments) listLength(array *bind.Expr) float64 {
	if array.Kind == bind.MakeArray {
		return float64(len(array.Args))
	}
	if v, ok := a.value(array); ok && v.Kind() == types.KindArray {
		return float64(len(v.Array().Elems))
	}
	return guessedListLength
}

// split divides expressions by a test, keeping their order.
func split(exprs []*bind.Expr, test func(*bind.Expr) bool) (passed, failed []*bind.Expr) {
	for _, e := range exprs {
		if test(e) {
			passed = append(passed, e)
		} else {
			failed = append(failed, e)
		}
	}
	return passed, failed
}
