package plan

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Source returns the node for each of whose rows the statement returns one.
func (p *Plan) Source() *Node {
	n := p.Root
	for _, projects := n.Op.(*bind.Project); projects; _, projects = n.Op.(*bind.Project) {
		n = n.Inputs[0]
	}
	return n
}

// SoleRow finds out whether a plan reads one row by its primary key, locks it if it exists, and reads
// nothing else. If so, it returns that key and the operator that locks, and otherwise nil.
func (p *Plan) SoleRow(args Arguments) (key []types.Value, locker any) {
	n := p.Source()
	if !locksItsInput(n.Op) || len(p.Subplans)+len(p.Common)+len(p.guards) > 0 {
		return nil, nil
	}
	scan, ok := n.Inputs[0].Op.(*Scan)
	if !ok || scan.Index == nil || !scan.Index.Clustered || len(scan.Points) != len(scan.Index.Keys) ||
		scan.Root != nil || !scan.Table.Stored() || len(scan.Table.Triggers) > 0 {
		return nil, nil
	}
	for _, point := range scan.Points {
		if point.Test != indexam.Equal {
			return nil, nil
		}
		v, known := args.value(point.Operand)
		key = append(key, v)
		if !known || v.IsNull() {
			return nil, nil
		}
	}
	return key, n.Op
}

func locksItsInput(op any) bool {
	switch op := op.(type) {
	case *bind.Modify:
		return op.Command == bind.Update || op.Command == bind.Delete
	case *bind.Lock:
		return len(op.Targets) == 1 && op.Targets[0].Wait == syntax.Wait
	}
	return false
}
