package exec

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/types"
)

type project struct {
	operator
	computed assignments
}

func (c *compiler) project(n *plan.Node, op *bind.Project, needed bind.ColumnSet) operator {
	var used []bind.Definition
	for _, d := range slices.Backward(op.Definitions) {
		if needed.Has(d.Column) || d.Expr.Volatile() {
			used = append(used, d)
			needed = needed.Union(d.Expr.Columns())
		}
	}
	slices.Reverse(used)
	return c.projected(c.operator(n.Inputs[0], needed), used)
}

func (c *compiler) projected(input operator, definitions []bind.Definition) operator {
	if len(definitions) == 0 {
		return input
	}
	return &project{input, c.assignments(definitions)}
}

func (o *project) Next() bool {
	if !o.operator.Next() {
		return false
	}
	o.computed.run()
	return true
}

type values struct {
	m         *machine
	columns   layout
	rows      [][]expr
	constants [][]types.Value // see bind.Values
	position  int
}

func (c *compiler) values(op *bind.Values) operator {
	o := &values{m: c.machine, columns: c.layout(op.Columns), rows: make([][]expr, len(op.Rows)), constants: op.Constants}
	for i, row := range op.Rows {
		o.rows[i] = c.exprs(row)
	}
	return o
}

func (o *values) Open() { o.position = 0 }

func (o *values) Next() bool {
	if o.position == len(o.rows) {
		return false
	}
	o.m.tick()
	if o.constants != nil && o.constants[o.position] != nil {
		o.columns.restore(o.constants[o.position])
	} else {
		for i, register := range o.columns.registers {
			*register = o.rows[o.position][i].get()
		}
	}
	o.position++
	return true
}

type feed struct {
	m   *machine
	row []types.Value
}

func (o *feed) Open() {}

func (o *feed) Next() bool {
	o.m.tick()
	return must(o.m.feed.Next(o.row))
}

type concat struct {
	inputs  []operator
	current int
}

func (c *compiler) indexUnion(n *plan.Node, needed bind.ColumnSet) operator {
	o := &concat{}
	for _, input := range n.Inputs {
		o.inputs = append(o.inputs, c.operator(input, needed))
	}
	return o
}

func (c *compiler) appendOf(n *plan.Node, op *bind.Append, needed bind.ColumnSet) operator {
	o := &concat{}
	for i, branch := range op.Branches {
		o.inputs = append(o.inputs, c.branch(n.Inputs[i], branch, op.Columns, needed))
	}
	return o
}

// branch compiles an input whose columns are copied to others.
func (c *compiler) branch(n *plan.Node, branch bind.Branch, to []bind.ColumnID, needed bind.ColumnSet) operator {
	var copies []bind.Definition
	var sources bind.ColumnSet
	for i, from := range branch.Columns {
		if needed.Has(to[i]) {
			copies = append(copies, bind.Definition{Column: to[i], Expr: bind.NewRef(from, c.columns[from].Type)})
			sources = sources.With(from)
		}
	}
	return c.projected(c.operator(n, sources), copies)
}

func (o *concat) Open() {
	o.current = 0
	o.inputs[0].Open()
}

func (o *concat) Next() bool {
	for !o.inputs[o.current].Next() {
		if o.current == len(o.inputs)-1 {
			return false
		}
		o.current++
		o.inputs[o.current].Open()
	}
	return true
}

// projectSet runs set-returning functions side by side.
type projectSet struct {
	m          *machine
	input      operator
	calls      []*setCall
	ordinality *types.Value
	count      int64
	running    bool
}

type setCall struct {
	call    *builtin.Call // nil for an expression that yields one row
	args    []expr
	values  []types.Value
	columns layout
	row     []types.Value
	rows    builtin.Rows // nil once exhausted
	// working pays for what the function holds while its rows are read, and current for the last of them.
	working, current holding
}

func (c *compiler) projectSet(n *plan.Node, op *bind.ProjectSet, needed bind.ColumnSet) operator {
	o := &projectSet{m: c.machine, input: c.input(n, needed), ordinality: &c.registers[op.Ordinality]}
	if op.Ordinality == bind.NoColumn {
		o.ordinality = new(types.Value)
	}
	for _, call := range op.Calls {
		compiled := &setCall{columns: c.layout(call.Columns), row: make([]types.Value, len(call.Columns))}
		if e := call.Expr; e.Kind == bind.Call && e.Call.Func.Set != nil {
			compiled.call = e.Call
			compiled.args = c.exprs(e.Args)
		} else {
			compiled.args = []expr{c.expr(e)}
		}
		compiled.values = make([]types.Value, len(compiled.args))
		compiled.working = c.holding("a set-returning function")
		compiled.current = c.holding(aValue)
		c.atEnd(compiled.close)
		o.calls = append(o.calls, compiled)
	}
	return o
}

func (o *projectSet) Open() {
	o.running = false
	o.input.Open()
}

func (o *projectSet) Next() bool {
	for {
		o.m.tick()
		if !o.running {
			if !o.input.Next() {
				return false
			}
			for _, call := range o.calls {
				call.start(o.m)
			}
			o.count = 0
		}
		o.running = false
		for _, call := range o.calls {
			o.running = call.next(o.count) || o.running
		}
		if o.running {
			o.count++
			*o.ordinality = types.NewInt(o.count)
			return true
		}
	}
}

func (s *setCall) start(m *machine) {
	s.close()
	getAll(s.args, s.values)
	if s.call != nil && (!s.call.Func.Strict || !slices.ContainsFunc(s.values, types.Value.IsNull)) {
		check(s.call.Reserve(m.env.Values, s.values))
		s.rows = must(s.call.Func.Set(m.env.Values, s.call, s.values))
		s.working.takeOver(m.env.Working.Bytes())
		if s.call.Func.Volatility == builtin.Volatile {
			m.newEpoch()
		}
	}
}

// next sets the columns from the row with the given number, or to NULL if there is none.
func (s *setCall) next(number int64) bool {
	switch {
	case s.call == nil && number == 0:
		s.columns.restore(s.values)
	case s.rows != nil && must(s.rows.Next(s.row)):
		if s.current.bytes() > 0 || slices.ContainsFunc(s.row, mayBeLarge) {
			s.current.takeOver(sizeOf(s.row))
		}
		s.columns.restore(s.row)
	default:
		s.close()
		s.columns.setNull()
		return false
	}
	return true
}

func mayBeLarge(v types.Value) bool { return !v.IsSmall() }

func (s *setCall) close() {
	if s.rows != nil {
		s.rows.Close()
		s.rows = nil
	}
	s.working.free()
}
