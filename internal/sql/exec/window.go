package exec

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// window reads one partition at a time into a spool, and then yields its rows
// with the results of the window functions.
//
// A spooled row holds the columns that pass through, then whatever the
// functions read of it, and last the number of its group of peers.
type window struct {
	m           *machine
	input       operator
	passed      layout
	computed    []expr
	types       []*types.Type
	partitionBy keyTracker
	orderBy     keyTracker
	functions   []windowFunction

	rows   *spool
	reader cursor
	// ahead is the last row that was read from the input.
	ahead []types.Value
	state runState

	// The row at hand, its position, and the range of its peers.
	current              []types.Value
	position             int
	peersStart, peersEnd int
	peerFinder           cursor
}

// windowFunction computes one column of a window.
type windowFunction struct {
	result *types.Value
	// start is called for each partition, and value for each of its rows in turn.
	start func()
	value func() types.Value
}

func (c *compiler) window(n *plan.Node, op *bind.Window, needed bind.ColumnSet) operator {
	o := &window{
		m: c.machine, input: c.input(n, needed), passed: c.kept(n.Inputs[0], needed),
		partitionBy: c.keyTracker(op.PartitionBy), orderBy: c.keyTracker(op.OrderBy),
	}
	o.types = append(o.types, o.passed.types...)
	for _, call := range op.Calls {
		f := c.windowFunction(o, op, call)
		f.result = &c.registers[call.Column]
		o.functions = append(o.functions, f)
	}
	o.types = append(o.types, types.Int8)
	o.rows = c.newSpool(o.types)
	o.ahead = make([]types.Value, len(o.types))
	o.current = make([]types.Value, len(o.types))
	return o
}

// store has expressions computed for each row, and returns where in a spooled
// row their values start.
func (c *compiler) store(o *window, exprs ...*bind.Expr) int {
	for _, e := range exprs {
		o.computed = append(o.computed, c.expr(e))
		o.types = append(o.types, e.Type)
	}
	return len(o.types) - len(exprs)
}

func peerGroup(row []types.Value) int64 { return row[len(row)-1].Int() }

func (o *window) Open() {
	o.state = unopened
	o.partitionBy.started = false
	o.rows.reset()
	o.reader.open(o.rows)
	o.input.Open()
}

// read puts the next input row in ahead, and reports whether it belongs to the
// same partition as the one before.
func (o *window) read() bool {
	if !o.input.Next() {
		o.state = exhausted
		return false
	}
	o.state = streaming
	group := peerGroup(o.ahead)
	if o.orderBy.changed() {
		group++
	}
	same := !o.partitionBy.changed()
	if !same {
		group = 0
	}
	o.passed.save(o.ahead)
	getAll(o.computed, o.ahead[o.passed.width():])
	o.ahead[len(o.ahead)-1] = types.NewInt(group)
	return same
}

func (o *window) loadPartition() bool {
	if o.state == unopened {
		o.read()
	}
	if o.state == exhausted {
		return false
	}
	o.passed.restore(o.ahead)
	o.rows.reset()
	for same := true; same; same = o.read() {
		o.rows.add(o.ahead)
	}
	o.reader.open(o.rows)
	o.peerFinder.open(o.rows)
	o.peersEnd = 0
	for _, f := range o.functions {
		if f.start != nil {
			f.start()
		}
	}
	return true
}

func (o *window) Next() bool {
	if !o.reader.more() && !o.loadPartition() {
		return false
	}
	o.position = o.reader.position
	copy(o.current, o.reader.next())
	if o.position == o.peersEnd {
		o.peersStart = o.position
		for o.peersEnd++; o.peersEnd < o.rows.len && peerGroup(o.peerFinder.at(o.peersEnd)) == peerGroup(o.current); {
			o.peersEnd++
		}
	}
	o.passed.restore(o.current)
	for _, f := range o.functions {
		*f.result = f.value()
	}
	return true
}
