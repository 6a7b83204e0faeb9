package exec

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// accumulatorBytes is a guess at the memory that one aggregate of one group takes.
const accumulatorBytes = 64

// grouping is what the two ways to aggregate share. A group is described by a
// row of values: the number of its grouping set if there are several, its keys,
// and the columns that are carried along.
type grouping struct {
	m       *machine
	columns layout
	keys    int // how many of the columns tell groups apart
	// absent lists, for each grouping set, the columns that are NULL in it.
	absent [][]int
	// emptySets are the numbers of the sets without keys, which have a group even without rows.
	emptySets []int
	calls     []*aggregateCall
	records   recordChecks
}

func (c *compiler) aggregate(n *plan.Node, op *bind.Aggregate, needed bind.ColumnSet, sorted bool) operator {
	keys := op.GroupBy
	if op.Sets != nil {
		keys = append([]bind.ColumnID{op.SetNumber}, keys...)
	}
	columns := slices.Concat(keys, op.Carried)
	g := &grouping{m: c.machine, columns: c.layout(columns), keys: len(keys)}
	g.records = c.recordChecks(g.columns.types[:g.keys])
	for number, set := range op.Sets {
		g.absent = append(g.absent, nil)
		for i, column := range op.GroupBy {
			if !set.Has(column) {
				g.absent[number] = append(g.absent[number], 1+i)
			}
		}
		if set.Empty() {
			g.emptySets = append(g.emptySets, number)
		}
	}
	if len(keys) == 0 {
		g.emptySets = []int{0}
	}
	reads := bind.SetOf(columns...)
	for _, call := range op.Calls {
		if needed.Has(call.Column) || n.Volatile {
			g.calls = append(g.calls, c.aggregateCall(call))
			reads = reads.Union(bind.ColumnsOf(call.Inputs()))
		}
	}
	input := c.operator(n.Inputs[0], reads)
	if sorted {
		return g.sorted(input)
	}
	spilled := &sortedRows{columns: c.kept(n, reads)}
	spilled.sorter = c.newSorter(spilled.columns.types)
	o := &hashAggregate{
		grouping: g, input: input, groups: newHashTable(g.keys, len(columns)), spilled: spilled, rest: g.sorted(spilled),
		area:  c.workArea("the groups of an aggregation"),
		group: make([]types.Value, len(columns)), row: make([]types.Value, spilled.columns.width()),
		sortsAll: slices.ContainsFunc(g.calls, func(call *aggregateCall) bool { return call.sorter != nil }),
	}
	o.rest.resume = o.resume
	c.atEnd(o.release)
	return o
}

// read puts in group the description of the current row's group. Its set is
// the one that the register for set numbers names.
func (g *grouping) read(group []types.Value) {
	g.columns.save(group)
	if g.absent != nil {
		for _, i := range g.absent[group[0].Int()] {
			group[i] = types.Null
		}
	}
}

// hashAggregate keeps groups in a hash table while they fit in memory. The rows
// of further groups are sorted, and aggregated afterwards. So are the further rows of all groups,
// if their states can grow. Such a group then goes on with the accumulators that it has in the table.
type hashAggregate struct {
	*grouping
	input operator
	// sortsAll is set if a call sorts its input, which only one group at a time can.
	sortsAll bool

	area         workArea
	full         bool // the area has refused to grow
	groups       *hashTable
	unfinished   []bool                // for each group, whether some of its rows are in the sorter
	accumulators []builtin.Accumulator // for each group, one for each call
	position     int
	loaded       bool

	spilled    *sortedRows
	rest       *sortedAggregate
	group, row []types.Value
	key        []byte
}

func (o *hashAggregate) release() {
	o.groups.reset()
	o.accumulators = emptied(o.accumulators, 16)
	o.unfinished = nil
	o.full = false
	for _, call := range o.calls {
		call.sawLongNumber = false
	}
	o.area.free()
}

func (o *hashAggregate) Open() { o.loaded = false }

func (o *hashAggregate) load() {
	o.release()
	o.spilled.sorter.reset()
	empty := true
	for o.input.Open(); o.input.Next(); empty = false {
		if o.absent == nil {
			o.addRow()
		}
		for number := range o.absent {
			o.m.tick()
			*o.columns.registers[0] = types.NewInt(int64(number))
			o.addRow()
		}
	}
	o.spilled.sorter.finish()
	o.rest.Open()
	if !empty {
		o.rest.unseenSets = nil
	}
	o.position = 0
	o.loaded = true
}

func (o *hashAggregate) addRow() {
	o.read(o.group)
	keys := o.group[:o.keys]
	o.records.add(keys)
	hash := hashOf(keys)
	i := o.groups.find(hash, keys)
	switch {
	case i >= 0 && o.full && o.grows():
		if o.unfinished == nil {
			o.unfinished = make([]bool, o.groups.len)
		}
		o.unfinished[i] = true
		o.spill(keys)
		return
	case i < 0 && (o.full || o.sortsAll):
		o.spill(keys)
		return
	case i < 0:
		i = o.groups.len
		o.groups.add(hash, o.group)
		o.groups.bytes += len(o.calls) * accumulatorBytes
		for _, call := range o.calls {
			o.accumulators = append(o.accumulators, call.start())
		}
	}
	accumulators := o.accumulators[i*len(o.calls):]
	uncounted := false
	for j, call := range o.calls {
		if !call.sized {
			call.add(accumulators[j])
			uncounted = uncounted || call.sawLongNumber
			continue
		}
		o.groups.bytes -= builtin.StateBytes(accumulators[j])
		call.add(accumulators[j])
		o.groups.bytes += builtin.StateBytes(accumulators[j])
	}
	if !o.full && (uncounted || !o.area.fits(o.groups.bytes)) {
		o.full = true
		o.area.resize(o.groups.bytes) // The last row has been taken all the same.
	}
}

func (o *hashAggregate) grows() bool {
	return slices.ContainsFunc(o.calls, func(call *aggregateCall) bool { return call.sized || call.sawLongNumber })
}

// resume moves the accumulators of an unfinished group out of the table, if it has such a group.
func (o *hashAggregate) resume(keys []types.Value, accumulators []builtin.Accumulator) bool {
	i := o.groups.find(hashOf(keys), keys)
	if i < 0 {
		return false
	}
	own := o.accumulators[i*len(o.calls):][:len(o.calls)]
	copy(accumulators, own)
	clear(own)
	return true
}

func (o *hashAggregate) spill(keys []types.Value) {
	o.key = o.key[:0]
	for _, v := range keys {
		o.key = types.AppendKey(o.key, v, types.Order{})
	}
	o.spilled.columns.save(o.row)
	o.spilled.sorter.add(o.key, o.row)
}

func (o *hashAggregate) Next() bool {
	if !o.loaded {
		o.load()
	}
	for o.position < len(o.unfinished) && o.unfinished[o.position] {
		o.position++
	}
	if o.position >= o.groups.len {
		if o.unfinished == nil {
			o.release()
		}
		return o.rest.Next()
	}
	o.m.tick()
	o.columns.restore(o.groups.row(o.position))
	for j, call := range o.calls {
		call.finish(o.accumulators[o.position*len(o.calls)+j])
	}
	o.position++
	return true
}

// sortedRows yields the rows of a sorter that has finished.
type sortedRows struct {
	sorter  *sorter
	columns layout
}

func (o *sortedRows) Open() {}

func (o *sortedRows) Next() bool {
	row, ok := o.sorter.next()
	if ok {
		o.columns.restore(row)
	}
	return ok
}

// sortedAggregate aggregates rows that come group by group.
type sortedAggregate struct {
	*grouping
	input        operator
	group, ahead []types.Value
	accumulators []builtin.Accumulator
	state        runState
	unseenSets   []int
	// resume, unless it is nil, reports whether it has supplied the accumulators of a group.
	resume func(keys []types.Value, accumulators []builtin.Accumulator) bool
}

func (g *grouping) sorted(input operator) *sortedAggregate {
	o := &sortedAggregate{
		grouping: g, input: input, accumulators: make([]builtin.Accumulator, len(g.calls)),
		group: make([]types.Value, g.columns.width()), ahead: make([]types.Value, g.columns.width()),
	}
	g.m.atEnd(func() { clear(o.accumulators) })
	return o
}

func (o *sortedAggregate) Open() {
	o.state = unopened
	o.unseenSets = o.emptySets
	o.input.Open()
}

func (o *sortedAggregate) Next() bool {
	if o.state == unopened {
		o.state = exhausted
		if o.input.Next() {
			o.state = streaming
			o.unseenSets = nil
			o.columns.save(o.ahead)
		}
	}
	if o.state == exhausted {
		return o.nextEmptyGroup()
	}
	// The first row of this group has been read, and its keys overwritten since.
	o.columns.restore(o.ahead)
	o.read(o.group)
	o.startGroup()
	for same := true; same; {
		for i, call := range o.calls {
			call.add(o.accumulators[i])
			call.hold(o.accumulators[i])
		}
		if !o.input.Next() {
			o.state = exhausted
			break
		}
		if o.keys > 0 {
			o.read(o.ahead)
			same = equalRows(o.group[:o.keys], o.ahead)
		}
	}
	o.columns.save(o.ahead)
	o.finishGroup()
	return true
}

func (o *sortedAggregate) nextEmptyGroup() bool {
	if len(o.unseenSets) == 0 {
		return false
	}
	clear(o.group)
	if o.absent != nil {
		o.group[0] = types.NewInt(int64(o.unseenSets[0]))
	}
	o.unseenSets = o.unseenSets[1:]
	o.startGroup()
	o.finishGroup()
	return true
}

func (o *sortedAggregate) startGroup() {
	if o.resume != nil && o.resume(o.group[:o.keys], o.accumulators) {
		return
	}
	for i, call := range o.calls {
		o.accumulators[i] = call.start()
	}
}

func (o *sortedAggregate) finishGroup() {
	o.columns.restore(o.group)
	for i, call := range o.calls {
		call.finish(o.accumulators[i])
	}
}
