package exec

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// commonTable keeps the rows of a query for its readers. It runs the query only
// as far as the furthest of them has read.
type commonTable struct {
	source  operator // nil for the working table of a recursive query
	columns layout
	row     []types.Value
	rows    *spool
	state   runState
	// varies is set if the rows depend on columns from further out.
	varies bool
	// stackBytes is the stack that source takes. Any reader may be the one that runs it.
	stackBytes int
}

func (c *compiler) newCommonTable(n *plan.Node, columns []bind.ColumnID) *commonTable {
	t := &commonTable{source: c.operator(n, bind.SetOf(columns...)), columns: c.layout(columns), varies: !repeatable(n)}
	t.row = make([]types.Value, len(columns))
	t.rows = c.newSpool(t.columns.types)
	c.atEnd(func() { t.state = unopened })
	return t
}

func (c *compiler) commonTable(t *bind.CommonTable) *commonTable {
	if c.common[t] == nil {
		deepest := c.stackBytes
		c.stackBytes = c.depth
		c.common[t] = c.newCommonTable(c.plan.Common[t], t.Columns)
		c.common[t].stackBytes = c.stackBytes - c.depth
		c.stackBytes = deepest
	}
	c.stackBytes = max(c.stackBytes, c.depth+c.common[t].stackBytes)
	return c.common[t]
}

// refresh forgets rows that may no longer be right.
func (t *commonTable) refresh() {
	if t.varies {
		t.state = unopened
		t.rows.reset()
	}
}

// extend adds a row, if there is one more.
func (t *commonTable) extend() bool {
	if t.state == unopened {
		t.state = streaming
		t.source.Open()
	}
	if t.state == exhausted || !t.source.Next() {
		t.state = exhausted
		return false
	}
	t.columns.save(t.row)
	t.rows.add(t.row)
	return true
}

func (t *commonTable) complete() {
	for more := true; more; {
		more = t.extend()
	}
}

type commonScan struct {
	table   *commonTable
	columns layout
	reader  cursor
}

func (c *compiler) commonScan(t *commonTable, columns []bind.ColumnID) *commonScan {
	o := &commonScan{table: t, columns: c.layout(columns)}
	c.atEnd(o.reader.close)
	return o
}

func (o *commonScan) Open() { o.reader.open(o.table.rows) }

func (o *commonScan) Next() bool {
	if !o.reader.more() && !o.table.extend() {
		return false
	}
	o.columns.restore(o.reader.next())
	return true
}

// materialized yields the rows of its input from a copy.
type materialized struct{ *commonScan }

func (c *compiler) materialize(n *plan.Node, needed bind.ColumnSet) operator {
	columns := needed.Intersect(n.Defined).List()
	return materialized{c.commonScan(c.newCommonTable(n, columns), columns)}
}

// Open reads all of the input, whose registers the copy then overwrites.
func (o materialized) Open() {
	o.table.complete()
	o.commonScan.Open()
}

// with starts the lifetime of common tables.
type with struct {
	operator
	tables []*commonTable
}

func (c *compiler) with(n *plan.Node, op *bind.With, needed bind.ColumnSet) operator {
	o := &with{}
	for _, t := range op.Tables {
		table := c.commonTable(t)
		o.tables = append(o.tables, table)
		if t.Writes {
			c.finishers = append(c.finishers, table.complete)
		}
	}
	o.operator = c.input(n, needed)
	return o
}

func (o *with) Open() {
	for _, t := range o.tables {
		t.refresh()
	}
	o.operator.Open()
}

type recursive struct {
	m           *machine
	start, step operator
	current     operator
	columns     layout
	row         []types.Value
	// working holds the rows of the last round, and fresh those of this one.
	working *commonTable
	fresh   *spool
	seen    *rowSet // nil for UNION ALL
}

func (c *compiler) recursive(n *plan.Node, op *bind.Recursive) operator {
	o := &recursive{m: c.machine, columns: c.layout(op.Columns), row: make([]types.Value, len(op.Columns))}
	o.working = &commonTable{rows: c.newSpool(o.columns.types), state: exhausted}
	o.fresh = c.newSpool(o.columns.types)
	c.common[op.Working] = o.working
	all := bind.SetOf(op.Columns...)
	o.start = c.branch(n.Inputs[0], op.Start, op.Columns, all)
	o.step = c.branch(n.Inputs[1], op.Step, op.Columns, all)
	if op.Distinct {
		o.seen = c.newRowSet(len(op.Columns), "the distinct rows of a recursive query")
	}
	return o
}

func (o *recursive) Open() {
	if o.seen != nil {
		o.seen.reset()
	}
	o.fresh.reset()
	o.current = o.start
	o.current.Open()
}

func (o *recursive) Next() bool {
	for {
		if !o.current.Next() {
			if o.fresh.len == 0 {
				return false
			}
			o.working.rows, o.fresh = o.fresh, o.working.rows
			o.fresh.reset()
			o.current = o.step
			o.current.Open()
			continue
		}
		o.columns.save(o.row)
		if o.seen != nil && !o.seen.add(o.row) {
			continue
		}
		o.fresh.add(o.row)
		return true
	}
}
