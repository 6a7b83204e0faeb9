package exec

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// rankingFunctions need no later row, so a window of them alone keeps none.
var rankingFunctions = []builtin.WindowFunction{builtin.RowNumber, builtin.Rank, builtin.DenseRank}

type ranking struct {
	input                operator
	partitionBy, orderBy keyTracker
	// The numbers of the current row, in the order of rankingFunctions.
	numbers [3]int64
	results []rankingResult
}

type rankingResult struct {
	register *types.Value
	number   *int64
}

func onlyRanks(op *bind.Window) bool {
	return !slices.ContainsFunc(op.Calls, func(call bind.WindowCall) bool {
		return !slices.Contains(rankingFunctions, call.Call.Func.Window)
	})
}

func (c *compiler) ranking(n *plan.Node, op *bind.Window, needed bind.ColumnSet) operator {
	o := &ranking{input: c.input(n, needed), partitionBy: c.keyTracker(op.PartitionBy), orderBy: c.keyTracker(op.OrderBy)}
	for _, call := range op.Calls {
		o.results = append(o.results, rankingResult{&c.registers[call.Column], &o.numbers[slices.Index(rankingFunctions, call.Call.Func.Window)]})
	}
	return o
}

func (o *ranking) Open() {
	o.partitionBy.started = false
	o.input.Open()
}

func (o *ranking) Next() bool {
	if !o.input.Next() {
		return false
	}
	row := o.numbers[0] + 1
	newPeers := o.orderBy.changed()
	switch {
	case o.partitionBy.changed():
		o.numbers = [3]int64{1, 1, 1}
	case newPeers:
		o.numbers = [3]int64{row, row, o.numbers[2] + 1}
	default:
		o.numbers[0] = row
	}
	for _, r := range o.results {
		*r.register = types.NewInt(*r.number)
	}
	return true
}
