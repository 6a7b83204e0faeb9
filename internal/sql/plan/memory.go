package plan

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// The binder's estimate of a statement allows for a plan that is about as large as the bound tree. A plan
// can be far larger, since it repeats conditions for each partition and each branch of a union. So the
// planner counts what it holds, and reserves what is beyond that allowance.

const (
	nodeBytes       = 320
	nodeExprBytes   = 16  // for each expression that a node lists
	conditionBytes  = 48  // for each condition that is handed down to an operator, in the lists made of them there
	copiedPartBytes = 192 // one node of an expression

	// maxCopiedParts bounds the expressions that are copied in order to move them. After that they stay
	// where they are, which is slower to run but as right.
	maxCopiedParts = 1 << 17
)

// footprint is the memory that planning holds.
type footprint struct {
	// kept is that of the plans that are remembered. pending is that of the subtrees that are being planned:
	// it falls again when their worse alternatives are dropped.
	kept, pending int
	copiedParts   int
}

func (f *footprint) bytes() int { return f.kept + f.pending + f.copiedParts*copiedPartBytes }

// hold counts pending memory.
func (p *planner) hold(bytes int) {
	p.memory.pending += bytes
	if extra := p.Query.BytesBeyondShare(p.memory.bytes()); extra > 0 {
		sqlerr.Check(p.args.Env.Reserve(extra))
	}
}

// handDown counts the conditions that an operator is given. Its caller restores the pending memory afterwards.
func (p *planner) handDown(conditions int) {
	p.task.PollSteps(conditions)
	p.hold(conditions * conditionBytes)
}

// keep counts a plan as remembered, so that those that build on it do not count it again.
func (p *planner) keep(n *Node) {
	p.memory.kept += n.bytes
	n.bytes = 0
}

// mayCopy counts copies of an expression, or reports false if there would be too many.
func (p *planner) mayCopy(e *bind.Expr, copies int) bool {
	parts := 0
	fits := !e.Contains(func(*bind.Expr) bool {
		parts += copies
		return p.memory.copiedParts+parts > maxCopiedParts
	})
	p.task.PollSteps(parts / max(copies, 1))
	if fits {
		p.memory.copiedParts += parts
		p.hold(0)
	}
	return fits
}
