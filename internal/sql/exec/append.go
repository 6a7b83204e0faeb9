package exec

import (
	"bytes"
	"container/heap"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// leafSet holds the inputs of a [plan.Append], and picks those that a start of it must read.
//
// A run that reads one leaf of thousands must not pay for the others. So a leaf is compiled when it
// is first opened, and only the leaves that were opened are released when the run ends.
type leafSet struct {
	leaves []leafInput
	// inputOf gives the place in leaves for the number of a leaf, or -1 if the planner pruned it.
	inputOf []int
	pruner  *plan.Pruner // or nil
	compile func(input int) (operator, []func())

	chosen []int // the places of the inputs to read, in order
	opened []*leafInput
}

type leafInput struct {
	operator  // nil until it is first opened
	releasers []func()
	opened    bool // in this run
}

func (c *compiler) appendLeaves(n *plan.Node, op *plan.Append, needed bind.ColumnSet) operator {
	needed = needed.Union(bind.ColumnsOf(bind.KeyExprs(op.MergeKeys)))
	leaves := c.leafSet(n, op, needed)
	if op.MergeKeys == nil {
		return &leafSequence{set: leaves}
	}
	o := &mergeAppend{set: leaves, leaves: op.Leaves, keys: c.keyEncoder(op.MergeKeys), kept: c.kept(n, needed), runs: map[int]*mergeRun{}}
	c.atEnd(o.release)
	return o
}

func (c *compiler) leafSet(n *plan.Node, op *plan.Append, needed bind.ColumnSet) *leafSet {
	// All leaves share the subqueries of the conditions, so none of them may own what releases those.
	for _, condition := range op.Conditions {
		if condition.HasSubquery() {
			c.expr(condition)
		}
	}
	s := &leafSet{leaves: make([]leafInput, len(op.Leaves)), inputOf: slices.Repeat([]int{-1}, len(op.Scan.Leaves))}
	grown := new(c.holding(aPlan))
	s.compile = func(input int) (operator, []func()) {
		outer := c.releasers
		defer func() { c.releasers = outer }()
		c.releasers = nil
		before := c.extraBytes
		o := c.operator(n.Inputs[input], needed)
		if c.payer == nil { // The run has paid for the machine as it was at the start.
			grown.resize(grown.bytes() + c.extraBytes - before)
		}
		return o, c.releasers
	}
	for i, leaf := range op.Leaves {
		s.inputOf[leaf.Number] = i
		if op.Pruning == nil {
			s.chosen = append(s.chosen, i)
		}
		if c.explaining != nil { // which describes the leaves that never run too
			s.leaves[i].operator, s.leaves[i].releasers = s.compile(i)
		}
	}
	if op.Pruning != nil {
		operands := c.exprs(op.Pruning.Operands)
		s.pruner = op.Pruning.NewPruner(func(i int) (types.Value, bool) { return operands[i].get(), true })
	}
	c.atEnd(s.release)
	return s
}

// choose returns the inputs that the present values of the pruning's operands leave.
func (s *leafSet) choose() []int {
	if s.pruner == nil {
		return s.chosen
	}
	numbers := s.pruner.Leaves(s.chosen)
	s.chosen = numbers[:0]
	for _, number := range numbers {
		if input := s.inputOf[number]; input >= 0 {
			s.chosen = append(s.chosen, input)
		}
	}
	slices.Sort(s.chosen)
	return s.chosen
}

func (s *leafSet) open(input int) *leafInput {
	leaf := &s.leaves[input]
	if leaf.operator == nil {
		leaf.operator, leaf.releasers = s.compile(input)
	}
	if !leaf.opened {
		leaf.opened = true
		s.opened = append(s.opened, leaf)
	}
	leaf.Open()
	return leaf
}

func (s *leafSet) release() {
	for _, leaf := range s.opened {
		leaf.release()
		leaf.opened = false
	}
	s.opened = s.opened[:0]
}

func (l *leafInput) release() {
	for _, release := range l.releasers {
		release()
	}
}

// leafSequence reads leaves one after the other.
type leafSequence struct {
	set     *leafSet
	pending []int // the inputs that are yet to be opened
	current *leafInput
}

func (o *leafSequence) Open() {
	o.pending = o.set.choose()
	o.current = nil
}

func (o *leafSequence) Next() bool {
	for o.current == nil || !o.current.Next() {
		if len(o.pending) == 0 {
			o.current = nil
			return false
		}
		if o.current != nil {
			o.current.release() // or the sorts of all leaves would hold their rows at once
		}
		o.current = o.set.open(o.pending[0])
		o.pending = o.pending[1:]
	}
	return true
}

// mergeAppend merges runs of leaves, each of which is in order. All leaves write the same registers,
// so it keeps a copy of the next row of each run.
type mergeAppend struct {
	set    *leafSet
	leaves []plan.AppendLeaf
	keys   keyEncoder
	kept   layout

	runs    map[int]*mergeRun
	heap    mergeHeap // of the runs that have a row
	started bool
}

type mergeRun struct {
	leafSequence
	number int
	key    []byte
	row    []types.Value
}

func (o *mergeAppend) Open() { o.started = false }

func (o *mergeAppend) start() {
	clear(o.runs)
	o.heap = o.heap[:0]
	for _, input := range o.set.choose() {
		number := o.leaves[input].Run
		if o.runs[number] == nil {
			o.runs[number] = &mergeRun{leafSequence: leafSequence{set: o.set}, number: number, row: make([]types.Value, o.kept.width())}
			o.heap = append(o.heap, o.runs[number])
		}
		o.runs[number].pending = append(o.runs[number].pending, input)
	}
	o.heap = slices.DeleteFunc(o.heap, func(run *mergeRun) bool { return !o.advance(run) })
	heap.Init(&o.heap)
	o.started = true
}

// advance reads the next row of a run, and reports whether it has one.
func (o *mergeAppend) advance(run *mergeRun) bool {
	if !run.Next() {
		return false
	}
	run.key = append(run.key[:0], o.keys.encode()...)
	o.kept.save(run.row)
	return true
}

func (o *mergeAppend) Next() bool {
	// The registers hold the row that was yielded last, which is the one that its run expects there.
	switch {
	case !o.started:
		o.start()
	case len(o.heap) == 0:
	case o.advance(o.heap[0]):
		heap.Fix(&o.heap, 0)
	default:
		heap.Pop(&o.heap)
	}
	if len(o.heap) == 0 {
		return false
	}
	o.kept.restore(o.heap[0].row)
	return true
}

func (o *mergeAppend) release() {
	clear(o.runs)
	o.heap = nil
}

// mergeHeap has the run with the least row first. Of equal rows, that of the earlier run comes first.
type mergeHeap []*mergeRun

func (h mergeHeap) Len() int      { return len(h) }
func (h mergeHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *mergeHeap) Push(run any) { *h = append(*h, run.(*mergeRun)) }

func (h mergeHeap) Less(i, j int) bool {
	order := bytes.Compare(h[i].key, h[j].key)
	return order < 0 || order == 0 && h[i].number < h[j].number
}

func (h *mergeHeap) Pop() any {
	last := len(*h) - 1
	run := (*h)[last]
	*h = (*h)[:last]
	return run
}
