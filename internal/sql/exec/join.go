package exec

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/plan"
)

type nestedLoop struct {
	kind        bind.JoinKind
	left, right operator
	test        func() bool
	padded      layout // the right side's columns
	// refresh, if not nil, drops a copy of the right side that depends on an outer query.
	refresh func()

	hasLeft, matched bool
}

func (c *compiler) nestedLoop(n *plan.Node, op *plan.NestedLoop, needed bind.ColumnSet) operator {
	left, right := n.Inputs[0], n.Inputs[1]
	inner := withReads(n, needed)
	o := &nestedLoop{
		kind: op.Kind, left: c.operator(left, inner.Union(right.Free)), right: c.operator(right, inner),
		test: c.allOf(op.Conditions), padded: c.kept(right, needed),
	}
	source := o.right
	if wrapper, ok := source.(*measured); ok {
		source = wrapper.input
	}
	if copied, ok := source.(materialized); ok {
		o.refresh = copied.table.refresh
	}
	return o
}

func (o *nestedLoop) Open() {
	if o.refresh != nil {
		o.refresh()
	}
	o.hasLeft = false
	o.left.Open()
}

func (o *nestedLoop) Next() bool {
	for {
		if !o.hasLeft {
			if !o.left.Next() {
				return false
			}
			o.right.Open()
			o.hasLeft = true
			o.matched = false
		}
		found := o.nextMatch()
		switch {
		case o.kind == bind.SemiJoin || o.kind == bind.AntiJoin:
			o.hasLeft = false
			if found == (o.kind == bind.SemiJoin) {
				return true
			}
		case found:
			o.matched = true
			return true
		default:
			o.hasLeft = false
			if o.kind == bind.LeftJoin && !o.matched {
				o.padded.setNull()
				return true
			}
		}
	}
}

func (o *nestedLoop) nextMatch() bool {
	for o.right.Next() {
		if o.test() {
			return true
		}
	}
	return false
}
