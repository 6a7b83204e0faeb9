package exec

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/types"
)

type filter struct {
	operator
	test func() bool
}

func (o *filter) Next() bool {
	for o.operator.Next() {
		if o.test() {
			return true
		}
	}
	return false
}

func (c *compiler) filter(n *plan.Node, op *bind.Filter, needed bind.ColumnSet) operator {
	input := n.Inputs[0]
	if read, ok := input.Op.(*plan.Scan); ok && n.Rows < input.Rows/2 && c.explaining == nil {
		if o := c.lateMaterialization(read, op.Conditions, withReads(n, needed)); o != nil {
			return o
		}
	}
	return &filter{c.input(n, needed), c.allOf(op.Conditions)}
}

// lateMaterialization decodes only what the first conditions read, and the other columns only
// for the rows that pass. It returns nil where that cannot be done.
func (c *compiler) lateMaterialization(op *plan.Scan, conditions []*bind.Expr, needed bind.ColumnSet) operator {
	early := conditions[0].Columns()
	late := op.Row.Slots(needed.Minus(early))
	if len(late) == 0 || len(op.Points) > 0 || op.Computed() || op.Index != nil && !op.Method.Capabilities().YieldsRows {
		return nil
	}
	count := slices.IndexFunc(conditions, func(e *bind.Expr) bool { return !e.Columns().SubsetOf(early) })
	if count < 0 {
		count = len(conditions)
	}
	source := c.scan(op, early)
	first := c.allOf(conditions[:count])
	rest := c.allOf(conditions[count:])
	decode := source.stored.LateDecoder(op.TableSlots(late), late)
	needsKey := needed.Has(op.Key)
	key := &c.registers[op.Key]
	return &filter{source, func() bool {
		if !first() {
			return false
		}
		check(decode(source.row))
		if needsKey {
			*key = types.NewBytes(source.stored.Key())
		}
		return rest()
	}}
}

// oneTimeFilter yields its input if a test that does not depend on it passes.
type oneTimeFilter struct {
	input  operator
	test   func() bool
	passed bool
}

func (o *oneTimeFilter) Open() {
	o.passed = o.test()
	if o.passed {
		o.input.Open()
	}
}

func (o *oneTimeFilter) Next() bool { return o.passed && o.input.Next() }
