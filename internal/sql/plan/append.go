package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
)

// Append reads a table through the leaves of its hierarchy. It has an input for each leaf that
// constants do not rule out, with an access path of its own. All inputs set the table's columns.
//
// To yield an order, each input is in that order, and the inputs form runs. One after the other, the
// inputs of a run are in order too, and the runs are merged. Range partitions that are read by
// their key are one run, so a LIMIT opens only the first; their default partition is a second run.
type Append struct {
	Scan   *bind.Scan
	Leaves []AppendLeaf // for each input
	// Pruning, unless nil, tells which inputs to open each time that the node starts.
	Pruning *Pruning
	// Conditions are those that each input applies.
	Conditions []*bind.Expr
	// MergeKeys is the order by which runs are merged. It is nil if there is only one.
	MergeKeys []bind.SortKey
}

// AppendLeaf describes an input of an [Append].
type AppendLeaf struct {
	Number int // among the leaves of the hierarchy
	Run    int
	// Expected is set unless the parameters that the plan was made for rule the leaf out.
	Expected bool
}

// maxSortingRuns bounds the runs of a merge that need a sort, since each sort may take work_mem.
const maxSortingRuns = 4

// plannedAppend is a result of planAppend. The search for a join order asks for the same one many
// times, and each costs as much as planning a scan of every leaf.
type plannedAppend struct {
	scan *bind.Scan
	req  required
	node Node
}

func (p *planner) planAppend(r *bind.Scan, req required) *Node {
	for _, known := range p.appends {
		if known.scan == r && known.req.rows == req.rows && slices.Equal(known.req.conditions, req.conditions) &&
			slices.Equal(known.req.order, req.order) {
			return new(known.node)
		}
	}
	n := p.planLeaves(r, req)
	p.keep(n)
	p.appends = append(p.appends, plannedAppend{r, req, *n})
	return n
}

func (p *planner) planLeaves(r *bind.Scan, req required) *Node {
	b := appendBuilder{planner: p, scan: r, req: req}
	if r.Hierarchy != nil { // else ONLY names a table that has no rows of its own
		b.pruning = newPruning(r, req.conditions)
		b.leaves = b.pruning.leavesFor(constantValue)
		b.expected = b.pruning.leavesFor(p.args.value)
	}
	switch len(b.leaves) {
	case 0:
		n := p.newNode(&Append{Scan: r})
		n.ordered = true
		return n
	case 1:
		return p.planScan(r.Leaves[b.leaves[0]], req)
	}
	return req.cheaper(b.unordered(), b.ordered())
}

// appendBuilder makes the plans for two or more leaves of one scan.
type appendBuilder struct {
	*planner
	scan    *bind.Scan
	req     required
	pruning *Pruning
	// leaves are those that constants allow, and expected those that the present parameters allow too.
	leaves, expected []int
}

func (b *appendBuilder) unordered() *Node {
	req := required{conditions: b.req.conditions}
	if len(b.req.order) == 0 {
		req.rows = b.req.rows
	}
	op := b.newOp(b.leaves)
	inputs := make([]*Node, len(b.leaves))
	for i, leaf := range b.leaves {
		inputs[i] = b.planScan(b.scan.Leaves[leaf], req)
	}
	return b.node(op, inputs)
}

// ordered returns a plan that yields the required order, or nil.
func (b *appendBuilder) ordered() *Node {
	order := b.req.order
	if len(order) == 0 || slices.ContainsFunc(order, func(k bind.SortKey) bool { return k.Expr.Volatile() || k.Expr.HasSubquery() }) {
		return nil
	}
	varying := matcherFor(b.scan).varying(order, b.req.conditions)
	descending := len(varying) > 0 && varying[0].Order.Desc
	runs := b.runsBelow(b.scan.Hierarchy.Root, varying, descending)

	op := b.newOp(b.leaves)
	for run, leaves := range runs {
		for _, leaf := range leaves {
			i, _ := slices.BinarySearch(b.leaves, leaf)
			op.Leaves[i].Run = run
		}
	}
	if descending {
		slices.Reverse(op.Leaves)
	}
	if len(runs) > 1 {
		op.MergeKeys = order
	}

	sortingRuns := map[int]bool{}
	inputs := make([]*Node, len(op.Leaves))
	for i, leaf := range op.Leaves {
		inputs[i] = b.planScan(b.scan.Leaves[leaf.Number], b.req)
		if !inputs[i].ordered {
			inputs[i] = b.sorted(&bind.Sort{Keys: order}, inputs[i], b.req.rows)
			sortingRuns[leaf.Run] = true
		}
		if len(sortingRuns) > maxSortingRuns {
			return nil
		}
	}
	n := b.node(op, inputs)
	n.ordered = true
	if len(runs) > 1 {
		n.Cost += n.Rows * mergeCost(len(runs))
	}
	return n
}

// runsBelow divides the leaves below a node into runs, as few as its bounds allow.
func (b *appendBuilder) runsBelow(n *catalog.HierarchyNode, order []bind.SortKey, descending bool) [][]int {
	if n.Leaf >= 0 {
		if _, planned := slices.BinarySearch(b.leaves, n.Leaf); planned {
			return [][]int{{n.Leaf}}
		}
		return nil
	}
	byKey := b.startsWithKeys(order, n, descending)
	var joined, apart [][]int
	for _, child := range n.Children {
		runs := b.runsBelow(child, order, descending)
		if !byKey || !child.InSequence {
			apart = append(apart, runs...)
			continue
		}
		// Every row of this child sorts after those of the children before it, so its runs can continue theirs.
		for i, run := range runs {
			if i == len(joined) {
				joined = append(joined, nil)
			}
			joined[i] = append(joined[i], run...)
		}
	}
	return append(joined, apart...)
}

// startsWithKeys reports whether an order sorts by the partition keys of n, as far as either goes.
func (b *appendBuilder) startsWithKeys(order []bind.SortKey, n *catalog.HierarchyNode, descending bool) bool {
	var keys []bind.SortKey
	for _, slot := range n.Keys {
		keys = append(keys, bind.SortKey{Expr: bind.NewRef(b.scan.Row.Column(slot), b.scan.Table.Columns[slot].Type)})
	}
	keys = matcherFor(b.scan).varying(keys, b.req.conditions)
	for i, key := range keys[:min(len(keys), len(order))] {
		if !order[i].Expr.Equal(key.Expr) || order[i].Order.Desc != descending {
			return false
		}
	}
	return true
}

func (b *appendBuilder) newOp(leaves []int) *Append {
	op := &Append{Scan: b.scan, Conditions: b.req.conditions}
	if slices.ContainsFunc(b.pruning.Operands, func(e *bind.Expr) bool { return e.Kind != bind.Const }) {
		op.Pruning = b.pruning
	}
	for _, leaf := range leaves {
		_, expected := slices.BinarySearch(b.expected, leaf)
		op.Leaves = append(op.Leaves, AppendLeaf{Number: leaf, Expected: expected})
	}
	return op
}

// node costs an Append by the inputs that it is likely to open.
func (b *appendBuilder) node(op *Append, inputs []*Node) *Node {
	n := b.newNode(op, inputs...)
	n.Rows = 0
	n.Startup = 0
	n.Cost = 0
	n.ordered = false
	started := map[int]bool{}
	for i, leaf := range op.Leaves {
		// Other parameters will pick other leaves. So if these pick none, the first stands for those.
		if !leaf.Expected && (i > 0 || len(b.expected) > 0) {
			continue
		}
		n.Rows += inputs[i].Rows
		n.Cost += inputs[i].Cost
		if !started[leaf.Run] {
			started[leaf.Run] = true
			n.Startup += inputs[i].Startup
		}
	}
	opened := b.openedFraction()
	n.Cost = n.Cost*opened + pruneCost
	n.Startup = min(n.Startup, n.Cost)
	n.Rows = clampRows(min(n.Rows*opened, b.matchingRows(b.scan, b.req.conditions)))
	return n
}

// openedFraction estimates what part of the expected leaves is left by the operands that only the
// executor knows, such as the columns of a join's outer side.
func (b *appendBuilder) openedFraction() float64 {
	onKeys, _ := splitByPartitionKeys(b.scan, b.req.conditions)
	late, _ := split(onKeys, func(condition *bind.Expr) bool {
		return slices.ContainsFunc(newPruning(b.scan, []*bind.Expr{condition}).Operands, func(operand *bind.Expr) bool {
			_, known := b.args.value(operand)
			return !known
		})
	})
	return max(b.selectivity(late), 1/float64(max(1, len(b.expected))))
}
