package exec

import (
	"slices"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// scan reads a table. It makes one search of its index for each combination of the values that the
// leading keys may have, in the order of the index.
type scan struct {
	m      *machine
	op     *plan.Scan
	needed []int // slots of row
	row    []types.Value
	key    *types.Value // nil if it is not needed

	points []*point
	limits []limitTest
	probes []probe

	search  indexam.Search
	reading bool

	stored    *table.Scanner // nil for a virtual relation
	computed  RowSource
	memory    holding  // for the current row
	listed    holding  // for the rows that computed has made beforehand
	terms     holding  // for the queries of the probes
	gathered  workArea // for the row keys that those read ahead
	iterator  holding  // see countIterator
	iterating bool

	descriptorKey       []byte
	dependsOnDescriptor bool // in this run: see serializable.go
}

// limitTest limits the key that follows the points.
type limitTest struct {
	plan.KeyTest
	operand expr
}

// probe makes the query for one key of an inverted index.
type probe struct {
	plan.Probe
	operand expr
}

func (c *compiler) scan(op *plan.Scan, needed bind.ColumnSet) *scan {
	o := &scan{m: c.machine, op: op, row: c.row(op.Row), needed: op.Row.Slots(needed)}
	o.memory = c.holding("a row of a table")
	o.listed = c.holding("the rows of a system table")
	o.terms = c.holding(aSearch)
	o.gathered = c.workArea(aSearch)
	o.iterator = c.holding(aSearch)
	o.search = indexam.Search{Reverse: op.Reverse, Equal: make([]types.Value, len(op.Points)), Fits: o.gathered.fits}
	for i, test := range op.Points {
		o.points = append(o.points, c.point(test, op.Index.Keys[i].Descending != op.Reverse))
	}
	for _, test := range op.Range {
		o.limits = append(o.limits, limitTest{test, c.expr(test.Operand)})
	}
	for _, p := range op.Probes {
		o.probes = append(o.probes, probe{p, c.expr(p.Operand)})
	}
	if op.Key != bind.NoColumn && needed.Has(op.Key) {
		o.key = &c.registers[op.Key]
	}
	if !op.Computed() {
		o.stored = table.NewMappedScanner(op.Table, o.index(), op.TableSlots(o.needed), o.needed)
		o.stored.Reserve = o.reserve
		o.descriptorKey = op.Table.LockName()
	}
	c.atEnd(o.release)
	return o
}

const aSearch = "the search of a table"

// countIterator pays for the store's iterator while the scan has rows left. Cursors, partitions and recursion can
// keep thousands open. The first few of a session go uncounted, which spares simple statements a visit to the pool.
func (o *scan) countIterator() {
	const iteratorBytes, uncounted = 48 << 10, 4
	if o.iterating {
		return
	}
	o.iterating = true
	o.m.env.openScans++
	if o.m.env.openScans > uncounted {
		o.iterator.resize(iteratorBytes)
	}
}

func (o *scan) uncountIterator() {
	if o.iterating {
		o.iterating = false
		o.m.env.openScans--
		o.iterator.free()
	}
}

func (o *scan) reserve(bytes int) error { return o.memory.open(bytes).Resize(o.m.ctx, bytes) }

func (o *scan) index() *catalog.Index {
	if o.op.Index == nil {
		return nil
	}
	return o.op.Index.Index
}

// readerAt returns the reader for a scan's AsOf.
func (m *machine) readerAt(asOf mvcc.Revision) *txn.Reader {
	if asOf == 0 {
		return m.snapshot
	}
	return m.snapshot.At(asOf)
}

func (o *scan) Open() {
	o.reading = false
	for _, p := range o.points {
		p.load()
		if p.len() == 0 {
			return
		}
	}
	if o.computeRange() && o.computeTerms() {
		o.seek()
	}
}

// computeRange sets the search's range. It reports false if an operand is NULL, which no row matches.
func (o *scan) computeRange() bool {
	interval := &o.search.Range
	*interval = catalog.Interval{}
	for i := range o.limits {
		limit := &o.limits[i]
		v := limit.operand.get()
		switch {
		case v.IsNull():
			return false
		case limit.Test == indexam.Above:
			interval.RaiseLow(v, limit.Inclusive)
		case limit.Test == indexam.Below:
			interval.LowerHigh(v, limit.Inclusive)
		default:
			prefix, _ := limit.Prefix(v.Text())
			interval.RaiseLow(types.NewText(prefix), true)
			// No UTF-8 text has this byte, so it sorts after all that follows the prefix.
			interval.LowerHigh(types.NewText(prefix+"\xff"), false)
		}
	}
	return true
}

// computeTerms is computeRange for the queries of an inverted index.
func (o *scan) computeTerms() bool {
	o.search.Terms = nil
	o.terms.free()
	for _, p := range o.probes {
		operand := p.operand.get()
		if operand.IsNull() {
			return false
		}
		o.terms.grow(builtin.TermsMemory(operand))
		o.search.Terms = append(o.search.Terms, indexam.KeyQuery{Key: p.Key, TermQuery: p.Query(o.m.env.Values, operand)})
	}
	return true
}

// seek starts the search for the present combination of points.
func (o *scan) seek() {
	for i, p := range o.points {
		o.search.Equal[i] = p.current()
	}
	reader := o.m.readerAt(o.op.AsOf)
	if o.stored != nil {
		o.dependOnDescriptor(reader)
		o.countIterator()
		o.stored.Open(o.m.ctx, reader, &o.search)
	} else {
		o.closeComputed()
		request := VirtualScan{Table: o.op.Table, Index: o.index(), Search: o.search, Needed: o.needed, Reader: reader}
		o.computed = must(o.m.env.Virtual.Scan(o.m.ctx, request))
		o.listed.takeOver(o.m.env.Working.Bytes())
	}
	o.reading = true
}

func (o *scan) Next() bool {
	for o.reading {
		o.m.tick()
		if o.stored == nil {
			if o.nextComputed() {
				return true
			}
		} else if must(o.stored.Next(o.row)) {
			if o.key != nil {
				*o.key = types.NewBytes(o.stored.Key())
			}
			return true
		}
		o.advance()
	}
	o.uncountIterator()
	return false
}

// nextComputed skips the rows of a virtual relation that lie outside the present point, which could
// otherwise come again for another.
func (o *scan) nextComputed() bool {
	for must(o.computed.Next(o.row)) {
		o.m.tick()
		if !o.rowIsAtPoint() {
			continue
		}
		o.memory.takeOver(sizeOf(o.row))
		if o.key != nil {
			*o.key = types.NewBytes(o.computed.(interface{ Key() []byte }).Key())
		}
		return true
	}
	return false
}

func (o *scan) rowIsAtPoint() bool {
	for i, v := range o.search.Equal {
		if slot := o.op.Index.Keys[i].Column; slot >= 0 && !types.Equal(o.row[slot], v) {
			return false
		}
	}
	return true
}

// advance moves to the next combination of points. The last key changes fastest.
func (o *scan) advance() {
	o.reading = false
	for _, p := range slices.Backward(o.points) {
		p.at++
		if p.at < p.len() {
			o.seek()
			return
		}
		p.at = 0
	}
}

func (o *scan) closeComputed() {
	if closer, ok := o.computed.(interface{ Close() }); ok {
		closer.Close()
	}
	o.computed = nil
}

func (o *scan) release() {
	o.dependsOnDescriptor = false
	o.uncountIterator()
	if o.stored != nil {
		o.stored.Close()
	}
	o.closeComputed()
	o.search.Terms = nil
	for _, p := range o.points {
		p.reset()
	}
}

// rowRevision compiles xmin, which is zero for a row that is not committed yet.
func (c *compiler) rowRevision(e *bind.Expr) func() types.Value {
	key := c.expr(e.Args[0])
	m := c.machine
	asOf := c.columns[e.Args[0].Column].Scan.AsOf
	return func() types.Value {
		if key.get().IsNull() {
			return types.Null
		}
		row, _, err := m.readerAt(asOf).Get([]byte(key.get().Text()))
		check(err)
		if row.Revision == txn.Uncommitted {
			return types.NewInt(0)
		}
		return types.NewInt(int64(uint32(row.Revision)))
	}
}
