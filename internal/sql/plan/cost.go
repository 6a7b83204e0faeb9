package plan

import (
	"math"

	"github.com/quoratedb/quorate/internal/sql/bind"
)

// Costs are in units of one row read by a sequential scan, about 0.15 µs.
const (
	rowCost        = 1.0
	seekCost       = 25.0 // to position an iterator
	fetchCost      = 14.0 // to get a row by its key
	operatorCost   = 0.1
	hashBuildCost  = 1.5
	hashProbeCost  = 0.6
	groupCost      = 0.5
	replayCost     = 0.1 // to yield a kept row again
	minSeqScanCost = 100.0
	avoidedCost    = 1e10
	compareCost    = 0.15
	pruneCost      = 2.0 // to find the partitions to read
)

// Guesses for what nothing is known of.
const (
	guessedTableRows    = 1000
	guessedFunctionRows = 100
	guessedRounds       = 10 // of a recursive query
	guessedListLength   = 10
)

// required holds the properties that an operator requires of its input.
type required struct {
	// conditions must be applied. They may read columns from further out.
	conditions []*bind.Expr
	// order would spare a sort, and rows, unless zero, is all that will be read.
	order []bind.SortKey
	rows  float64
}

// costOf returns the cost of what is required of a node, with any sort that it needs.
func (req required) costOf(n *Node) float64 {
	if len(req.order) > 0 && !n.ordered {
		return n.Cost + sortCost(n.Rows, req.rows)
	}
	if req.rows > 0 && req.rows < n.Rows {
		return n.Startup + (n.Cost-n.Startup)*req.rows/n.Rows
	}
	return n.Cost
}

// cheaper returns the better of two nodes, either of which may be nil.
func (req required) cheaper(a, b *Node) *Node {
	if a == nil || b != nil && req.costOf(b) < req.costOf(a) {
		return b
	}
	return a
}

func sortCost(rows, kept float64) float64 {
	if kept > 0 && kept < rows {
		return rows*groupCost + sortCost(kept, 0)
	}
	return rows * (hashBuildCost + compareCost*math.Log2(rows+1))
}

// mergeCost returns the cost for each row of merging sorted runs.
func mergeCost(runs int) float64 { return groupCost + compareCost*math.Log2(float64(runs)) }

// exprCost returns the cost of evaluating expressions for one row. Their
// subqueries have been planned.
func (p *planner) exprCost(exprs ...*bind.Expr) float64 {
	var cost float64
	for _, e := range exprs {
		if len(e.Args) > 0 && e.Kind != bind.MakeArray {
			cost += operatorCost + p.exprCost(e.Args...)
		}
		if sub := p.Subplans[e.Query]; sub != nil && !sub.Free.Empty() {
			cost += requiredOf(e).costOf(sub)
		}
	}
	return cost
}

// clampRows keeps an estimate where later arithmetic on it means something.
func clampRows(rows float64) float64 { return min(max(rows, 1), 1e30) }
