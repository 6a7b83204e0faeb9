package plan

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Pruning is what a scan's conditions say about the partition keys of its table. It is immutable.
//
// It is evaluated twice. The planner knows the constants, and plans only the leaves that they allow.
// The executor knows the parameters and the columns of outer rows too, and opens only the leaves that
// those allow. Since literals become parameters, that is where most pruning happens.
type Pruning struct {
	// Operands are the values that the keys are tested against.
	Operands []*bind.Expr

	scan *bind.Scan
	root conjunction
}

// A conjunction holds for a row if all of its tests do, and one arm of each of its disjunctions.
type conjunction struct {
	tests        []partitionTest
	disjunctions [][]conjunction
}

func (c conjunction) empty() bool { return c.tests == nil && c.disjunctions == nil }

// partitionTest is a clause on a partition key.
type partitionTest struct {
	slot      int
	test      indexam.Test
	negated   bool // of Equal, IsNull and InArray
	inclusive bool // of Above and Below
	operand   int  // its place in Operands
}

// newPruning reads the conditions that can rule out partitions, and ignores the others.
func newPruning(r *bind.Scan, conditions []*bind.Expr) *Pruning {
	p := &Pruning{scan: r}
	p.root = p.readConjunction(conditions)
	return p
}

func (p *Pruning) readConjunction(conditions []*bind.Expr) conjunction {
	var c conjunction
	matcher := matcherFor(p.scan)
	for slot, column := range p.scan.Table.Columns {
		if !slices.Contains(p.scan.Hierarchy.KeySlots, slot) {
			continue
		}
		key := bind.NewRef(p.scan.Row.Column(slot), column.Type)
		for _, found := range matcher.clausesOn(key, conditions) {
			switch found.Test {
			case indexam.Equal, indexam.IsNull, indexam.InArray, indexam.Above, indexam.Below:
				c.tests = append(c.tests, partitionTest{slot, found.Test, false, found.Inclusive, p.addOperand(found.Operand)})
			}
		}
		for _, condition := range conditions {
			if test, operand, ok := asNegatedTest(condition, key); ok && (operand == nil || matcher.isFixed(operand)) {
				c.tests = append(c.tests, partitionTest{slot: slot, test: test, negated: true, operand: p.addOperand(operand)})
			}
		}
	}
	for _, condition := range conditions {
		if arms := p.readDisjunction(condition); arms != nil {
			c.disjunctions = append(c.disjunctions, arms)
		}
	}
	return c
}

// readDisjunction returns nil unless the condition is an OR whose arms all say something of the keys.
func (p *Pruning) readDisjunction(condition *bind.Expr) []conjunction {
	if condition.Kind != bind.Or {
		return nil
	}
	operands := len(p.Operands)
	var arms []conjunction
	for _, arg := range condition.Args {
		arm := p.readConjunction(arg.Terms(bind.And))
		if arm.empty() {
			p.Operands = p.Operands[:operands]
			return nil
		}
		arms = append(arms, arm)
	}
	return arms
}

// asNegatedTest reads "key IS NOT NULL", "key <> operand" and "key NOT IN (...)", which no index serves.
func asNegatedTest(condition, key *bind.Expr) (test indexam.Test, operand *bind.Expr, ok bool) {
	switch condition.Kind {
	case bind.IsNotNull:
		return indexam.IsNull, nil, condition.Args[0].Equal(key)
	case bind.AllElements:
		return indexam.InArray, condition.Args[1], condition.Call.Func.Comparison == builtin.Ne && condition.Args[0].Equal(key)
	}
	c, ok := asComparison(condition, key.Equal)
	return indexam.Equal, c.value, ok && c.op == builtin.Ne
}

func (p *Pruning) addOperand(e *bind.Expr) int {
	if e == nil {
		return -1
	}
	p.Operands = append(p.Operands, e)
	return len(p.Operands) - 1
}

// Pruner evaluates a [Pruning], and keeps its memory from one time to the next.
type Pruner struct {
	pruning *Pruning
	// value returns an operand by its place, or false if that is not known yet.
	value        func(operand int) (types.Value, bool)
	restrictions []catalog.Restriction
}

// NewPruner returns a pruner that gets the values of the operands from a function.
func (p *Pruning) NewPruner(value func(operand int) (types.Value, bool)) *Pruner {
	return &Pruner{pruning: p, value: value, restrictions: make([]catalog.Restriction, p.scan.Row.Len)}
}

// leavesFor prunes with those operands whose values a function knows.
func (p *Pruning) leavesFor(value func(*bind.Expr) (types.Value, bool)) []int {
	return p.NewPruner(func(operand int) (types.Value, bool) { return value(p.Operands[operand]) }).Leaves(nil)
}

// Leaves returns, in order, the numbers of the leaves that may hold a row which meets the
// conditions. It uses the memory of room.
func (p *Pruner) Leaves(room []int) []int { return p.leavesOf(room[:0], p.pruning.root) }

func (p *Pruner) leavesOf(room []int, c conjunction) []int {
	possible := true
	for _, t := range c.tests {
		possible = possible && p.restrict(&p.restrictions[t.slot], t)
	}
	leaves := room
	if possible {
		leaves = p.pruning.scan.Hierarchy.Select(leaves, p.restrictions)
	}
	for _, t := range c.tests {
		p.restrictions[t.slot] = catalog.Restriction{}
	}

	for _, arms := range c.disjunctions {
		var inAnyArm []int
		for _, arm := range arms {
			inAnyArm = append(inAnyArm, p.leavesOf(nil, arm)...)
		}
		slices.Sort(inAnyArm)
		leaves = slices.DeleteFunc(leaves, func(leaf int) bool {
			_, found := slices.BinarySearch(inAnyArm, leaf)
			return !found
		})
	}
	return leaves
}

// restrict adds a test to the restriction of its key. It reports false if no row can pass the test.
func (p *Pruner) restrict(r *catalog.Restriction, t partitionTest) bool {
	if t.test == indexam.IsNull {
		if t.negated {
			r.NotNull = true
		} else {
			r.List([]types.Value{types.Null})
		}
		return true
	}
	v, known := p.value(t.operand)
	if !known {
		r.NotNull = r.NotNull || t.test != indexam.InArray || !t.negated // NULL <> ALL of an empty list
		return true
	}
	if v.IsNull() {
		return false
	}
	switch t.test {
	case indexam.Above:
		r.RaiseLow(v, t.inclusive)
		return true
	case indexam.Below:
		r.LowerHigh(v, t.inclusive)
		return true
	}

	values := []types.Value{v}
	if t.test == indexam.InArray {
		values = v.Array().Elems
	}
	r.NotNull = r.NotNull || len(values) > 0
	if !t.negated {
		r.List(values)
		return true
	}
	r.Excluded = append(r.Excluded, values...)
	return !slices.ContainsFunc(values, types.Value.IsNull)
}

// splitByPartitionKeys finds the conditions that read no column of a table but its partition keys.
func splitByPartitionKeys(r *bind.Scan, conditions []*bind.Expr) (onKeys, others []*bind.Expr) {
	otherColumns := bind.ShapeOf(r).Defined
	for _, slot := range r.Hierarchy.KeySlots {
		otherColumns = otherColumns.Minus(bind.SetOf(r.Row.Column(slot)))
	}
	return split(conditions, func(e *bind.Expr) bool { return !e.Columns().Intersects(otherColumns) })
}
