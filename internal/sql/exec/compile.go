package exec

import (
	"fmt"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// compiler builds a machine.
type compiler struct {
	*machine
	options    plan.Options
	subqueries map[*bind.Subquery]*subquery
	common     map[*bind.CommonTable]*commonTable
	// hoisting is set while what is the same for all rows may be remembered: see memoize.go.
	hoisting   bool
	explaining *plan.ExplainOptions // or nil
	// depth is the stack that a run takes on its way to what is being compiled.
	depth int
	// bytes estimates the machine so far. payer reserves them, unless it is nil.
	bytes int
	payer builtin.Env
}

// The memory of a machine's parts, before it runs.
const (
	compiledOperatorBytes = 512
	compiledExprBytes     = 128
	layoutColumnBytes     = 64 // with its place in a row or two
)

// grow counts more of the machine, which is larger than the statement if its plan repeats expressions, or has
// many operators that keep wide rows.
func (c *compiler) grow(bytes int) {
	if c.plan == nil { // A stored expression is as large as the binder has found it.
		return
	}
	c.bytes += bytes
	c.extraBytes = c.plan.ExtraBytes + c.plan.Query.BytesBeyondShare(c.bytes)
	if c.extraBytes > 0 && c.payer != nil {
		check(c.payer.Reserve(c.extraBytes))
	}
}

func (c *compiler) layout(columns []bind.ColumnID) layout {
	c.grow(len(columns) * layoutColumnBytes)
	return c.machine.layout(columns)
}

// The stack that compiling or running takes for each operator above another, and for each level of an expression.
const (
	operatorStackBytes = 1 << 10
	exprStackBytes     = 640
)

// descend counts a level on the task's stack, and on the stack that each run of the machine will take.
func (c *compiler) descend(bytes int) {
	c.task.Descend(bytes)
	c.depth += bytes
	c.stackBytes = max(c.stackBytes, c.depth)
}

func (c *compiler) ascend(bytes int) {
	c.task.Ascend(bytes)
	c.depth -= bytes
}

func newCompiler(payer builtin.Env, p *plan.Plan, options plan.Options) *compiler {
	return &compiler{
		payer: payer,
		machine: &machine{
			plan:      p,
			task:      payer.Task(),
			columns:   p.Query.Columns,
			registers: make([]types.Value, len(p.Query.Columns)),
			params:    make([]types.Value, len(p.Query.Params)),
		},
		options:    options,
		subqueries: map[*bind.Subquery]*subquery{},
		common:     map[*bind.CommonTable]*commonTable{},
		hoisting:   !options.NoOptimizer,
	}
}

// operator compiles a node. Only the needed columns are sure to be set: the
// others are not decoded, computed or kept.
func (c *compiler) operator(n *plan.Node, needed bind.ColumnSet) operator {
	c.descend(operatorStackBytes)
	defer c.ascend(operatorStackBytes)
	c.grow(compiledOperatorBytes + needed.Bytes())
	o := c.unmeasured(n, needed)
	if c.explaining == nil {
		return o
	}
	c.explaining.Needed[n] = needed
	if c.explaining.Actual == nil {
		return o
	}
	c.explaining.Actual[n] = new(plan.Actual)
	return &measured{c.machine, o, c.explaining.Actual[n], c.explaining.Timing}
}

func (c *compiler) unmeasured(n *plan.Node, needed bind.ColumnSet) operator {
	switch op := n.Op.(type) {
	case *plan.Scan:
		return c.scan(op, needed)
	case *plan.Append:
		return c.appendLeaves(n, op, needed)
	case *plan.IndexUnion:
		return c.indexUnion(n, needed)
	case *plan.OneTimeFilter:
		return &oneTimeFilter{input: c.input(n, needed), test: c.allOf(op.Conditions)}
	case *plan.NestedLoop:
		return c.nestedLoop(n, op, needed)
	case *plan.HashJoin:
		return c.hashJoin(n, op, needed)
	case *plan.Materialize:
		return c.materialize(n.Inputs[0], needed)
	case *plan.SortedAggregate:
		return c.aggregate(n, op.Aggregate, needed, true)
	case *plan.TopSort:
		return c.sort(n, op.Sort, op.Limit, needed)
	case *bind.Filter:
		return c.filter(n, op, needed)
	case *bind.Project:
		return c.project(n, op, needed)
	case *bind.Values:
		return c.values(op)
	case *bind.Feed:
		return &feed{c.machine, c.row(op.Row)}
	case *bind.ProjectSet:
		return c.projectSet(n, op, needed)
	case *bind.Aggregate:
		return c.aggregate(n, op, needed, len(op.GroupBy) == 0 && op.Sets == nil)
	case *bind.Window:
		if onlyRanks(op) {
			return c.ranking(n, op, needed)
		}
		return c.window(n, op, needed)
	case *bind.Sort:
		return c.sort(n, op, nil, needed)
	case *bind.Unique:
		return &unique{input: c.input(n, needed), keys: c.keyTracker(op.Keys)}
	case *bind.Limit:
		return &limit{input: c.input(n, needed), window: c.rowWindow(op), ties: c.keyTracker(op.Ties)}
	case *bind.Append:
		return c.appendOf(n, op, needed)
	case *bind.With:
		return c.with(n, op, needed)
	case *bind.CommonScan:
		return c.commonScan(c.commonTable(op.Table), op.Columns)
	case *bind.Recursive:
		return c.recursive(n, op)
	case *bind.Lock:
		return c.lock(n, op, needed)
	case *bind.Modify:
		return c.modify(n, op, needed)
	}
	panic(fmt.Sprintf("exec: unexpected operator %T", n.Op))
}

// withReads returns the columns that a node's inputs must set.
func withReads(n *plan.Node, needed bind.ColumnSet) bind.ColumnSet {
	_, reads, _ := n.Parts()
	return needed.Union(reads)
}

// input compiles the only input of a node that passes its columns on.
func (c *compiler) input(n *plan.Node, needed bind.ColumnSet) operator {
	return c.operator(n.Inputs[0], withReads(n, needed))
}

// kept returns the registers that must be saved to keep a row of n.
func (c *compiler) kept(n *plan.Node, needed bind.ColumnSet) layout {
	return c.layout(needed.Intersect(n.Defined).List())
}

// repeatable reports whether a node yields the same rows whenever it is opened in a run.
func repeatable(n *plan.Node) bool { return n.Free.Empty() }
