package plan

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

const (
	sampleRows = 3000
	// maxReservoirBytes makes the sample of a wide table one of fewer rows.
	maxReservoirBytes = 4 << 20
	// keptQuantiles is how many values of a column are kept of the sample.
	keptQuantiles = 200
	// maxSampledBytes is the size above which a value is just taken to be unique.
	maxSampledBytes = 256
)

// tableSample describes the rows of a table. It is immutable.
type tableSample struct {
	rows    float64
	columns []*columnSample // by slot; nil where nothing is known
	// partial is set if only the start of the table was read, and some rows from all over it.
	partial bool
	// leafRows counts the rows in the leaves of a partitioned table, as far as they were read.
	leafRows map[catalog.ID]float64
}

// columnSample describes the values of a column.
type columnSample struct {
	nulls    float64 // the fraction of rows
	distinct float64 // at least 1
	// quantiles are values at even steps through the sorted column.
	quantiles []types.Value
}

// wide stands in the sample for a value that is too large to keep.
var wide = types.NewRow(types.Record, nil)

// sampleSource is a table to sample. A partitioned one is sampled as a whole, through its leaves, so
// that a plan has one sample to watch however many partitions it covers.
type sampleSource struct {
	table     *catalog.Table
	hierarchy *catalog.Hierarchy // or nil
}

// parts returns the tables that store the rows.
func (s sampleSource) parts() []*catalog.Table {
	if s.hierarchy == nil {
		return []*catalog.Table{s.table}
	}
	tables := make([]*catalog.Table, len(s.hierarchy.Leaves))
	for i, leaf := range s.hierarchy.Leaves {
		tables[i] = leaf.Table
	}
	return tables
}

// takeSample reads a table, and describes a uniform sample of it. If the table is longer than limit
// rows and that is not zero, it reads only so many, and estimates the rest.
func takeSample(ctx context.Context, account *memory.Account, r *txn.Reader, source sampleSource, limit int) (*tableSample, error) {
	pool := newReservoir(account, source, limit)
	s := &tableSample{columns: make([]*columnSample, len(source.table.Columns))}
	leafRows, err := pool.readParts(ctx, r)
	if err != nil {
		return nil, err
	}
	if source.hierarchy != nil {
		s.leafRows = leafRows
	}
	s.rows = float64(pool.seen)
	s.partial = pool.full()
	var spread *reservoir
	if s.partial {
		spread = newReservoir(account, source, 0)
		estimate, err := spread.readPicks(ctx, r)
		if err != nil {
			return nil, err
		}
		s.rows = max(s.rows, estimate)
	}
	for slot, column := range pool.values {
		switch {
		case len(column) == 0:
		case s.partial && len(spread.values[slot]) > 0:
			s.columns[slot] = describePartly(column, spread.values[slot], float64(pool.seen), s.rows)
		default:
			s.columns[slot] = describeColumn(column, s.rows)
		}
	}
	return s, nil
}

// reservoir keeps a uniform sample of the rows that it is offered.
type reservoir struct {
	source      sampleSource
	slots       []int
	seen, limit int
	random      *rand.Rand
	values      [][]types.Value // by slot
	// capacity is how many rows it keeps, and bytes their size.
	capacity, bytes int
	// memory is for those, and row for the one that is being read.
	memory, row memory.Reservation
}

func newReservoir(account *memory.Account, source sampleSource, limit int) *reservoir {
	t := source.table
	slots := slices.DeleteFunc(t.LiveSlots(), func(slot int) bool {
		c := t.Columns[slot].Type.Base()
		return !c.Ordered() || c.Kind() == types.KindJSONB || c.Kind() == types.KindArray || c.Kind() == types.KindRow
	})
	return &reservoir{
		source: source, slots: slots, limit: limit, capacity: sampleRows, values: make([][]types.Value, len(t.Columns)),
		random: rand.New(rand.NewPCG(1, 2)), // A fixed seed gives equal tables equal plans.
		memory: account.Reserve(aSample), row: account.Reserve(aSample),
	}
}

const aSample = "the sample of a table"

func (p *reservoir) full() bool { return p.limit > 0 && p.seen == p.limit }

// scanner returns one for the part of the source with an index.
func (p *reservoir) scanner(ctx context.Context, part int) (scanner *table.Scanner) {
	if h := p.source.hierarchy; h == nil {
		scanner = table.NewScanner(p.source.table, nil, p.slots)
	} else {
		scanner = table.NewMappedScanner(h.Leaves[part].Table, nil, h.Leaves[part].OwnSlots(p.slots), p.slots)
	}
	scanner.Reserve = func(bytes int) error { return p.row.Resize(ctx, bytes) }
	scanner.KeepReferences = true
	return scanner
}

// readParts returns the number of rows in each part that it has read to the end.
func (p *reservoir) readParts(ctx context.Context, r *txn.Reader) (map[catalog.ID]float64, error) {
	rows := map[catalog.ID]float64{}
	for i, part := range p.source.parts() {
		before := p.seen
		if err := p.read(ctx, r, p.scanner(ctx, i)); err != nil {
			return nil, err
		}
		if p.full() {
			break
		}
		rows[part.ID] = float64(p.seen - before)
	}
	return rows, nil
}

func (p *reservoir) read(ctx context.Context, r *txn.Reader, scanner *table.Scanner) (err error) {
	scanner.Open(ctx, r, &indexam.Search{})
	defer scanner.Close()
	row := make([]types.Value, len(p.values))
	for more := true; more && err == nil && !p.full(); {
		if p.seen%1024 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		more, err = p.offer(row, scanner.Next, scanner.Skip)
	}
	return err
}

// readPicks reads some rows from all over the source, and returns about how many that has.
func (p *reservoir) readPicks(ctx context.Context, r *txn.Reader) (rows float64, err error) {
	var spans []table.KeySpan
	for _, part := range p.source.parts() {
		spans = append(spans, table.RowSpan(part))
	}
	estimate, err := table.EstimateRows(ctx, r, spans...)
	if err != nil {
		return 0, err
	}
	row := make([]types.Value, len(p.values))
	for _, pick := range estimate.Picks {
		read := func(row []types.Value) (bool, error) { return p.scanner(ctx, pick.Span).Read(r, pick.Key, row) }
		if _, err := p.offer(row, read, func() (bool, error) { return true, nil }); err != nil {
			return 0, err
		}
	}
	return estimate.Rows, nil
}

// offer draws whether to keep the next row, and then has it read or skipped. Both report whether there is one.
func (p *reservoir) offer(row []types.Value, read func([]types.Value) (bool, error), skip func() (bool, error)) (found bool, err error) {
	at := p.seen
	if at >= p.capacity {
		at = p.random.IntN(p.seen + 1)
	}
	if at >= p.capacity {
		found, err = skip()
	} else if found, err = read(row); found && err == nil {
		p.keep(at, row)
	}
	if found {
		p.seen++
	}
	return found, err
}

// keep puts a row in a place of the reservoir, which may be the one after its last.
func (p *reservoir) keep(at int, row []types.Value) {
	for _, slot := range p.slots {
		v := row[slot]
		if v.IsReference() || v.Size() > maxSampledBytes {
			v = wide
		}
		if at == len(p.values[slot]) {
			p.values[slot] = append(p.values[slot], v)
		} else {
			p.bytes -= p.values[slot][at].Size()
			p.values[slot][at] = v
		}
		p.bytes += v.Size()
	}
	for !p.fits() && len(p.values[p.slots[0]]) > 1 {
		p.dropRow()
	}
}

func (p *reservoir) fits() bool {
	more := 2*p.bytes - p.memory.Bytes() // The lists have room to grow.
	return p.bytes <= maxReservoirBytes && (more <= 0 || p.memory.GrowNow(more) == nil)
}

// dropRow makes the reservoir smaller for good. It drops a random row, so the rest is still a uniform sample.
func (p *reservoir) dropRow() {
	p.capacity = len(p.values[p.slots[0]]) - 1
	at := p.random.IntN(p.capacity + 1)
	for _, slot := range p.slots {
		column := p.values[slot]
		p.bytes -= column[at].Size()
		column[at] = column[p.capacity]
		p.values[slot] = slices.Delete(column, p.capacity, p.capacity+1)
	}
}

// describePartly describes a column by many values from the first rows of its table, and a few from all
// over it. The first tell more, unless the column goes with the order of the rows, as keys and dates do.
func describePartly(first, spread []types.Value, firstRows, rows float64) *columnSample {
	const tolerance = 0.1
	ofFirst, ofAll := describeColumn(slices.Clone(first), rows), describeColumn(spread, rows)
	outside := 0
	for _, v := range ofAll.quantiles {
		if !ofFirst.comparable(v) || types.Compare(v, ofFirst.quantiles[0]) < 0 || ofFirst.firstNotBelow(v) == len(ofFirst.quantiles) {
			outside++
		}
	}
	if float64(outside) <= tolerance*float64(len(ofAll.quantiles)) && math.Abs(ofFirst.nulls-ofAll.nulls) <= tolerance {
		return ofFirst
	}
	// A few rows that lie far apart cannot show that neighbors share a value. The first rows do.
	if ofFirst.nulls < 1 {
		ofAll.distinct = min(ofAll.distinct, describeColumn(first, firstRows).distinct*rows/firstRows)
	}
	return ofAll
}

func describeColumn(values []types.Value, rows float64) *columnSample {
	sampled := float64(len(values))
	values = slices.DeleteFunc(values, types.Value.IsNull)
	present := float64(len(values))
	values = slices.DeleteFunc(values, func(v types.Value) bool { return v.Kind() == types.KindRow })
	slices.SortFunc(values, types.Compare)

	distinct := present - float64(len(values))
	once := distinct
	for i, v := range values {
		if i == 0 || !types.Equal(v, values[i-1]) {
			distinct++
			if i == len(values)-1 || !types.Equal(v, values[i+1]) {
				once++
			}
		}
	}
	c := &columnSample{nulls: 1 - present/sampled, distinct: 1}
	if present > 0 {
		// Haas and Stokes's estimator: the more values were seen only once, the
		// more there are that were not seen.
		c.distinct = max(1, present*distinct/(present-once+once*sampled/rows))
	}
	kept := min(len(values), keptQuantiles)
	for i := range kept {
		c.quantiles = append(c.quantiles, values[i*(len(values)-1)/max(1, kept-1)])
	}
	return c
}

// comparable reports whether v can be placed among the quantiles of c, which may be nil.
func (c *columnSample) comparable(v types.Value) bool {
	return c != nil && len(c.quantiles) > 0 && v.Kind() == c.quantiles[0].Kind()
}

func (c *columnSample) firstNotBelow(v types.Value) int {
	i, _ := slices.BinarySearchFunc(c.quantiles, v, types.Compare)
	return i
}

// position estimates the fraction of the values that are below v.
func (c *columnSample) position(v types.Value) float64 {
	i := c.firstNotBelow(v)
	switch i {
	case 0:
		return 0
	case len(c.quantiles):
		return 1
	}
	within := 0.5
	below, above := c.quantiles[i-1], c.quantiles[i]
	switch v.Kind() {
	case types.KindInt:
		within = (float64(v.Int()) - float64(below.Int())) / (float64(above.Int()) - float64(below.Int()))
	case types.KindFloat:
		within = (v.Float() - below.Float()) / (above.Float() - below.Float())
	}
	if !(within >= 0 && within <= 1) { // infinities and NaN
		within = 0.5
	}
	return (float64(i-1) + within) / float64(len(c.quantiles)-1)
}

// frequency estimates the fraction of the rows that hold v.
func (c *columnSample) frequency(v types.Value) float64 {
	rest := c.quantiles[c.firstNotBelow(v):]
	count := sort.Search(len(rest), func(i int) bool { return !types.Equal(rest[i], v) })
	// A value that fills less than two quantiles is no more common than they are apart.
	fraction := min(1/c.distinct, 2/float64(max(2, len(c.quantiles))))
	if count >= 2 {
		fraction = float64(count) / float64(len(c.quantiles))
	}
	return fraction * (1 - c.nulls)
}
