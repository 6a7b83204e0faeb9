// Package plan decides how a bound statement is run.
//
// It works in two steps. First the passes rewrite the tree into one that is
// better whatever the data: they fold constants, push conditions towards the
// tables, turn subqueries into joins and bring inner joins together.
// Each is a function from a tree to a tree, in a file of its own.
//
// Then the planner walks down the result, passing each operator the properties that are
// required of it (conditions, an order, a number of rows), and builds the cheapest [Node] that
// it finds. This is where partitions are pruned, and where indexes, join order and join methods
// are chosen, from sampled [Statistics].
//
// A plan is right for any data, and for any parameters that pass its guards,
// but is only good for those like the ones that it was made for. It remembers
// what it assumed, and [Plan.Suits] says when to make another.
package plan

import (
	"context"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Options steer the planner.
type Options struct {
	Statistics *Statistics // or nil, to guess
	// NoOptimizer runs a statement as it was written, and NoIndexes reads whole
	// tables. Results must not change, which makes them an oracle for tests.
	NoOptimizer, NoIndexes bool
	// AvoidSeqScans uses an index wherever one applies, whatever it costs.
	AvoidSeqScans bool
}

// Arguments are the values that one run of a statement is given.
type Arguments struct {
	Env    builtin.Env
	Params []types.Value
}

// Plan is how to run a statement. It is immutable.
type Plan struct {
	Query *bind.Query
	Root  *Node
	// Subplans and Common hold the plans that operators and expressions refer to.
	Subplans map[*bind.Subquery]*Node
	Common   map[*bind.CommonTable]*Node
	// ExtraBytes is the memory that it takes beyond its share of the query's Bytes.
	ExtraBytes int

	guards      []guard
	assumptions []assumption
	sampled     []sampledTable
}

// Build plans a statement for the given arguments.
func Build(ctx context.Context, q *bind.Query, options Options, args Arguments) (_ *Plan, err error) {
	defer sqlerr.Catch(&err)
	p := &planner{
		Plan:    &Plan{Query: q, Subplans: map[*bind.Subquery]*Node{}, Common: map[*bind.CommonTable]*Node{}},
		ctx:     ctx,
		task:    cpu.TaskOf(ctx),
		options: options,
		args:    args,
		assumed: map[*bind.Expr]bool{},
		plain:   map[bind.Rel]*Node{},
	}
	rewritten := p.rewrite(q.Rel)
	if err := checkConstants(rewritten, q.Outputs, args.Env); err != nil {
		return nil, err
	}
	p.Root = p.plan(rewritten, required{})
	p.ExtraBytes = q.BytesBeyondShare(p.memory.bytes())
	// Once ctx is done, the plan may rest on samples that were cut short.
	return p.Plan, context.Cause(ctx)
}

// rewrite runs the passes.
func (p *planner) rewrite(r bind.Rel) bind.Rel {
	if p.options.NoOptimizer {
		return r
	}
	r = p.inlineCommonTables(r)
	if len(p.args.Params) > 0 {
		r = p.specialize(r)
	}
	r = p.foldConstants(r)
	r = p.pushFilters(r)
	if joined := p.decorrelate(r); joined != r {
		return p.rewrite(joined) // what was inside the subqueries is now part of the tree
	}
	return p.hashExists(p.gatherInnerJoins(p.limitBranches(r)))
}

// assumption is a number of rows that was worked out from parameters.
type assumption struct {
	rows     float64
	estimate func(Arguments) float64
}

// Suits reports whether the plan may run with these arguments, and is still a
// good one for them and for the tables as they now are.
func (p *Plan) Suits(ctx context.Context, args Arguments) bool {
	// Below some tens of rows any plan is quick, and above that only a
	// difference of a magnitude changes which is best.
	const slackRows, tolerance = 50, 8
	for _, guard := range p.guards {
		if !guard.holds(args) {
			return false
		}
	}
	for _, a := range p.assumptions {
		ratio := (a.estimate(args) + slackRows) / (a.rows + slackRows)
		if ratio > tolerance || ratio < 1.0/tolerance {
			return false
		}
	}
	for _, t := range p.sampled {
		if t.outdated(ctx) {
			return false
		}
	}
	return true
}
