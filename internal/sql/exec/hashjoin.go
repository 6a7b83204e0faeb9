package exec

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// joinPartitionBits is the log of how many parts a hash join that spills is cut into.
const joinPartitionBits = 6

// hashJoin builds a hash table of one side and probes it with the other.
//
// If the build side outgrows memory, both sides are cut into partitions by
// their hashes, and each pair is joined by itself. A partition that is still
// too large, as when many rows share a key, is loaded in portions, and its
// probe rows are read once for each.
type hashJoin struct {
	m            *machine
	probe, build joinSide
	test         func() bool
	// pairs is set if matching pairs are yielded, which is so in all but semi- and anti-joins.
	pairs bool
	// reusable is set if the table is the same whenever the join is opened.
	reusable bool
	file     *tempFile

	area         workArea // for the table, or for the tails of the partitions while they are written
	table        *hashTable
	loaded       bool
	buildMatched []bool
	phase        joinPhase
	candidate    int // the next row of the table with the probe row's keys, or -1
	probeMatched bool
	position     int // in the table, while its own rows are yielded

	partition int
	// matchedEarlier tells which probe rows of the partition matched an earlier portion.
	matchedEarlier []bool
}

// joinSide is one input of a hash join. Its rows are kept as keys, then columns.
type joinSide struct {
	input   operator
	keys    []expr
	columns layout
	types   []*types.Type
	row     []types.Value
	// yieldsMatched and yieldsUnmatched tell which of its rows are yielded alone.
	yieldsMatched, yieldsUnmatched bool

	partitions []*spool // nil unless the join has spilled
	reader     cursor
}

type joinPhase uint8

const (
	building joinPhase = iota
	probing
	matching
	draining // the table's rows that are yielded alone
	joined
)

func (c *compiler) hashJoin(n *plan.Node, op *plan.HashJoin, needed bind.ColumnSet) operator {
	kept := needed.Union(bind.ColumnsOf(op.Conditions))
	side := func(input *plan.Node, keys []*bind.Expr) joinSide {
		s := joinSide{input: c.operator(input, kept.Union(bind.ColumnsOf(keys))), keys: c.exprs(keys), columns: c.kept(input, kept)}
		for _, key := range keys {
			s.types = append(s.types, key.Type)
		}
		s.types = append(s.types, s.columns.types...)
		s.row = make([]types.Value, len(s.types))
		return s
	}
	build := n.Inputs[1]
	o := &hashJoin{
		m: c.machine, probe: side(n.Inputs[0], op.ProbeKeys), build: side(build, op.BuildKeys), test: c.allOf(op.Conditions),
		pairs:    op.Kind != bind.SemiJoin && op.Kind != bind.AntiJoin,
		reusable: repeatable(build) && bind.ColumnsOf(op.BuildKeys).SubsetOf(build.Defined),
		file:     c.newTempFile(),
		area:     c.workArea("a join"),
	}
	left, right := &o.probe, &o.build
	if op.Flipped {
		left, right = right, left
	}
	left.yieldsMatched = op.Kind == bind.SemiJoin
	left.yieldsUnmatched = op.Kind != bind.InnerJoin && op.Kind != bind.SemiJoin
	right.yieldsUnmatched = op.Kind == bind.FullJoin
	o.table = newHashTable(len(op.BuildKeys), len(o.build.row))
	c.atEnd(o.release)
	return o
}

func (o *hashJoin) release() {
	o.table.reset()
	o.area.free()
	o.file.discard()
	o.loaded = false
	o.buildMatched = nil
	o.matchedEarlier = nil
	o.build.partitions = nil
	o.build.reader.close()
	o.probe.partitions = nil
	o.probe.reader.close()
}

func (o *hashJoin) Open() {
	if !o.reusable || o.spilled() {
		o.release()
	}
	o.phase = building
}

func (o *hashJoin) spilled() bool { return o.build.partitions != nil }

func (o *hashJoin) Next() bool {
	for {
		switch o.phase {
		case building:
			o.start()
		case probing:
			o.nextProbe()
		case matching:
			if o.nextMatch() {
				return true
			}
		case draining:
			if o.nextOfTable() {
				return true
			}
			o.nextPortion()
		default:
			return false
		}
	}
}

// readKeys puts the current row's keys in s.row, and reports whether they can match.
func (s *joinSide) readKeys() bool {
	getAll(s.keys, s.row)
	return s.canMatch()
}

func (s *joinSide) keyValues() []types.Value { return s.row[:len(s.keys)] }

func (s *joinSide) canMatch() bool { return !slices.ContainsFunc(s.keyValues(), types.Value.IsNull) }

// nextKept reads into s.row the next row that may have to be yielded.
func (s *joinSide) nextKept() bool {
	for s.input.Next() {
		if s.readKeys() || s.yieldsUnmatched {
			s.columns.save(s.row[len(s.keys):])
			return true
		}
	}
	return false
}

// startPartitions gives a side its partitions, whose tails share the work area.
func (o *hashJoin) startPartitions(s *joinSide) {
	tailBytes := min(max(o.area.bytes(), minWorkBytes)>>joinPartitionBits, pageBytes)
	for range 1 << joinPartitionBits {
		s.partitions = append(s.partitions, &spool{file: o.file, columns: s.types, pageBytes: tailBytes})
	}
}

func (s *joinSide) sealPartitions() {
	for _, partition := range s.partitions {
		partition.seal()
	}
}

func (s *joinSide) addToPartition(row []types.Value) {
	s.partitions[hashOf(row[:len(s.keys)])>>(64-joinPartitionBits)].add(row)
}

func (o *hashJoin) start() {
	if !o.loaded {
		o.load()
	}
	switch {
	case o.spilled():
		o.startPartitions(&o.probe)
		for o.probe.input.Open(); o.probe.nextKept(); {
			o.probe.addToPartition(o.probe.row)
		}
		o.probe.sealPartitions()
		o.startPartition(0)
		o.nextPortion()
	case o.table.len == 0 && !o.probe.yieldsUnmatched:
		o.phase = joined
	default:
		o.probe.input.Open()
		o.startProbing()
	}
}

func (o *hashJoin) load() {
	b := &o.build
	for b.input.Open(); b.nextKept(); {
		if o.spilled() {
			b.addToPartition(b.row)
			continue
		}
		o.table.add(hashOf(b.keyValues()), b.row)
		if !o.area.fits(o.table.bytes) {
			o.startPartitions(b)
			for i := range o.table.len {
				b.addToPartition(o.table.row(i))
			}
			o.table.reset()
			o.area.resize(min(max(o.area.bytes(), minWorkBytes), pageBytes<<joinPartitionBits))
		}
	}
	b.sealPartitions()
	o.loaded = true
}

func (o *hashJoin) startPartition(i int) {
	o.partition = i
	o.build.reader.open(o.build.partitions[i])
	o.matchedEarlier = nil
	o.probe.reader.close()
}

// nextPortion fills the table with the next build rows that fit, if any are left.
func (o *hashJoin) nextPortion() {
	b := &o.build
	probed := o.probe.reader.spool != nil
	if !o.spilled() || probed && !b.reader.more() {
		if o.partition+1 >= len(b.partitions) {
			o.phase = joined
			return
		}
		o.startPartition(o.partition + 1)
	}
	o.table.reset()
	for b.reader.more() && o.area.fits(o.table.bytes) {
		row := b.reader.next()
		o.table.add(hashOf(row[:len(b.keys)]), row)
	}
	o.probe.reader.open(o.probe.partitions[o.partition])
	if b.reader.more() && o.matchedEarlier == nil {
		o.matchedEarlier = make([]bool, o.probe.reader.spool.len)
	}
	o.startProbing()
}

func (o *hashJoin) startProbing() {
	if o.build.yieldsMatched || o.build.yieldsUnmatched {
		o.buildMatched = append(o.buildMatched[:0], make([]bool, o.table.len)...)
	}
	o.phase = probing
}

func (o *hashJoin) nextProbe() {
	p := &o.probe
	var canMatch bool
	switch {
	case !o.spilled() && p.input.Next():
		canMatch = p.readKeys()
	case o.spilled() && p.reader.more():
		copy(p.row, p.reader.next())
		p.columns.restore(p.row[len(p.keys):])
		canMatch = p.canMatch()
	default:
		o.phase = draining
		o.position = 0
		return
	}
	o.phase = matching
	o.candidate = -1
	if canMatch {
		o.candidate = o.table.find(hashOf(p.keyValues()), p.keyValues())
	}
	o.probeMatched = o.matchedEarlier != nil && o.matchedEarlier[p.reader.position-1]
}

// nextMatch reports whether the probe row gives another row to yield.
func (o *hashJoin) nextMatch() bool {
	// Where only the probe row is yielded, one match is enough.
	firstMatchOnly := !o.pairs && o.buildMatched == nil
	for o.candidate >= 0 && (!firstMatchOnly || !o.probeMatched) {
		o.m.tick()
		i := o.candidate
		o.candidate = o.table.findNext(i, o.probe.keyValues())
		o.build.columns.restore(o.table.row(i)[o.table.keys:])
		if !o.test() {
			continue
		}
		o.probeMatched = true
		if o.buildMatched != nil {
			o.buildMatched[i] = true
		}
		if o.pairs {
			return true
		}
	}
	o.phase = probing
	if o.spilled() && o.build.reader.more() {
		o.matchedEarlier[o.probe.reader.position-1] = o.probeMatched
		return false
	}
	if !o.probe.yields(o.probeMatched) {
		return false
	}
	o.build.columns.setNull()
	return true
}

func (s *joinSide) yields(matched bool) bool {
	return matched && s.yieldsMatched || !matched && s.yieldsUnmatched
}

func (o *hashJoin) nextOfTable() bool {
	for o.position < len(o.buildMatched) {
		o.m.tick()
		o.position++
		if o.build.yields(o.buildMatched[o.position-1]) {
			o.build.columns.restore(o.table.row(o.position - 1)[o.table.keys:])
			o.probe.columns.setNull()
			return true
		}
	}
	return false
}
