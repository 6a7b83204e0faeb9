package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/indexam"
)

// Node is one step of a plan.
type Node struct {
	// Op is one of the operators below, or else a bound operator that has only
	// one way to run. Its own inputs are then replaced by Inputs.
	Op     any
	Inputs []*Node
	bind.Shape

	Rows float64
	// Startup is the cost of the first row, and Cost that of all of them.
	Startup, Cost float64
	// ordered is set when the rows come in the order that was required.
	ordered bool
	// bytes is its memory and that of its inputs, without what the planner has counted as kept.
	bytes int
}

// Scan reads a table, all of it or through an index.
type Scan struct {
	*bind.Scan
	Index  *bind.Index    // or nil
	Method indexam.Method // of Index
	// Points fix the leading keys, and Range limits the key after them.
	Points, Range []KeyTest
	Reverse       bool
	Probes        []Probe // of an inverted index, which has none of the above
	// Conditions are those that the above stand for.
	Conditions []*bind.Expr
}

// IndexOnly reports whether the entries of the index hold all the given slots of the scan's Row.
func (s *Scan) IndexOnly(slots []int) bool {
	return s.Method.Capabilities().Covering && s.Index.Covers(s.TableSlots(slots))
}

// KeyTest compares a key of an index with an operand that is known when the scan starts.
type KeyTest struct {
	Test      indexam.Test
	Operand   *bind.Expr // nil for IsNull, and the whole condition for InQuery
	Inclusive bool       // of Above and Below
	// Prefix returns the fixed beginning of the pattern that is the operand of a Prefix test.
	Prefix func(pattern string) (prefix string, exact bool)
}

// Probe asks an inverted index for the rows in which a key may meet a condition.
type Probe struct {
	Key     int
	Operand *bind.Expr
	Query   builtin.TermQuerier
}

// IndexUnion yields the rows of each input in turn. All set the same columns.
type IndexUnion struct{}

// OneTimeFilter yields its input if conditions that do not depend on it hold.
type OneTimeFilter struct{ Conditions []*bind.Expr }

// NestedLoop runs its second input for each row of its first.
type NestedLoop struct {
	Kind       bind.JoinKind // not a full join
	Conditions []*bind.Expr
}

// HashJoin builds a table of its second input, and probes it with its first.
type HashJoin struct {
	Kind bind.JoinKind
	// Flipped is set when the table is built of the join's left side.
	Flipped              bool
	ProbeKeys, BuildKeys []*bind.Expr
	Conditions           []*bind.Expr
}

// Materialize keeps the rows of its input, to yield them again.
type Materialize struct{}

// SortedAggregate is an aggregation whose input comes group by group.
type SortedAggregate struct{ *bind.Aggregate }

// TopSort is a sort of which only the rows that Limit takes are needed.
type TopSort struct {
	*bind.Sort
	Limit *bind.Limit
}

// Parts returns the expressions that the node itself evaluates, and all the
// columns that it reads and defines.
func (n *Node) Parts() (exprs []*bind.Expr, reads, defines bind.ColumnSet) {
	switch op := n.Op.(type) {
	case *Scan:
		defines = bind.ShapeOf(op.Named()).Defined
		for _, test := range slices.Concat(op.Points, op.Range) {
			if test.Operand != nil {
				exprs = append(exprs, test.Operand)
			}
		}
		for _, probe := range op.Probes {
			exprs = append(exprs, probe.Operand)
		}
	case *Append:
		defines = bind.ShapeOf(op.Scan).Defined
		if op.Pruning != nil {
			exprs = op.Pruning.Operands
		}
	case *OneTimeFilter:
		exprs = op.Conditions
	case *NestedLoop:
		exprs = op.Conditions
	case *HashJoin:
		exprs = slices.Concat(op.ProbeKeys, op.BuildKeys, op.Conditions)
	case bind.Rel:
		op.Map(bind.Mapper{
			Expr: func(e *bind.Expr) *bind.Expr {
				exprs = append(exprs, e)
				return e
			},
			Reads:   func(columns ...bind.ColumnID) { reads = reads.With(columns...) },
			Defines: func(columns ...bind.ColumnID) { defines = defines.With(columns...) },
		})
	}
	return exprs, reads.Union(bind.ColumnsOf(exprs)), defines
}

// newNode returns a node that as yet yields the rows of its first input, at
// the cost of all its inputs, and plans the subqueries in its expressions.
func (p *planner) newNode(op any, inputs ...*Node) *Node {
	n := &Node{Op: op, Inputs: inputs, Rows: 1}
	exprs, reads, defines := n.Parts()
	p.task.PollSteps(len(exprs))
	n.Defined = defines
	n.Free = reads
	for _, input := range inputs {
		n.Defined = n.Defined.Union(input.Defined)
		n.Free = n.Free.Union(input.Free)
		n.Volatile = n.Volatile || input.Volatile
		n.Cost += input.Cost
		n.bytes += input.bytes
	}
	n.Free = n.Free.Minus(n.Defined)
	own := nodeBytes + len(exprs)*nodeExprBytes + n.Defined.Bytes() + n.Free.Bytes()
	n.bytes += own
	p.hold(own)
	if len(inputs) > 0 {
		n.Rows = inputs[0].Rows
		n.Startup = inputs[0].Startup
		n.ordered = inputs[0].ordered
	}
	for _, e := range exprs {
		n.Volatile = n.Volatile || e.Volatile()
		e.Contains(func(part *bind.Expr) bool {
			p.task.Poll()
			if part.Query != nil {
				p.subplan(part)
			}
			return false
		})
	}
	return n
}
