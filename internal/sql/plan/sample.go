package plan

import (
	"context"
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
	// partial is set if only the start of the table was read.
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

// takeSample reads a table, all of it unless it is longer than limit rows and
// that is not zero, and describes a uniform sample of what it read.
func takeSample(ctx context.Context, account *memory.Account, r *txn.Reader, source sampleSource, limit int) (*tableSample, error) {
	t := source.table
	slots := slices.DeleteFunc(t.LiveSlots(), func(slot int) bool {
		c := t.Columns[slot].Type.Base()
		return !c.Ordered() || c.Kind() == types.KindJSONB || c.Kind() == types.KindArray || c.Kind() == types.KindRow
	})
	// A fixed seed gives equal tables equal plans.
	pool := reservoir{
		slots: slots, limit: limit, capacity: sampleRows, random: rand.New(rand.NewPCG(1, 2)), values: make([][]types.Value, len(t.Columns)),
		memory: account.Reserve(aSample), row: account.Reserve(aSample),
	}
	s := &tableSample{columns: make([]*columnSample, len(t.Columns))}
	var err error
	if source.hierarchy == nil {
		err = pool.read(ctx, r, t, slots)
	} else {
		s.leafRows, err = pool.readLeaves(ctx, r, source.hierarchy)
	}
	if err != nil {
		return nil, err
	}

	s.rows = float64(pool.seen)
	s.partial = pool.full()
	if s.partial {
		s.rows *= 10
	}
	for slot, column := range pool.values {
		if len(column) > 0 {
			s.columns[slot] = describeColumn(column, s.rows)
		}
	}
	return s, nil
}

// reservoir keeps a uniform sample of the rows that it is offered.
type reservoir struct {
	slots       []int
	seen, limit int
	random      *rand.Rand
	values      [][]types.Value // by slot
	// capacity is how many rows it keeps, and bytes their size.
	capacity, bytes int
	// memory is for those, and row for the one that is being read.
	memory, row memory.Reservation
}

const aSample = "the sample of a table"

func (p *reservoir) full() bool { return p.limit > 0 && p.seen == p.limit }

// readLeaves returns the number of rows in each leaf that it has read to the end.
func (p *reservoir) readLeaves(ctx context.Context, r *txn.Reader, h *catalog.Hierarchy) (map[catalog.ID]float64, error) {
	rows := make(map[catalog.ID]float64, len(h.Leaves))
	for _, leaf := range h.Leaves {
		before := p.seen
		if err := p.read(ctx, r, leaf.Table, leaf.OwnSlots(p.slots)); err != nil {
			return nil, err
		}
		if p.full() {
			break
		}
		rows[leaf.Table.ID] = float64(p.seen - before)
	}
	return rows, nil
}

// read offers the rows of a table, which has the reservoir's columns in the given slots. It decodes only
// those that are taken.
func (p *reservoir) read(ctx context.Context, r *txn.Reader, t *catalog.Table, slots []int) error {
	scanner := table.NewScanner(t, nil, nil)
	decode := scanner.LateDecoder(slots, p.slots)
	scanner.Reserve = func(bytes int) error { return p.row.Resize(ctx, bytes) }
	scanner.KeepReferences = true
	scanner.Open(ctx, r, &indexam.Search{})
	defer scanner.Close()
	row := make([]types.Value, len(p.values))
	for !p.full() {
		if p.seen%1024 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if more, err := scanner.Next(row); !more || err != nil {
			return err
		}
		if at := p.nextPlace(); at < p.capacity {
			if err := decode(row); err != nil {
				return err
			}
			p.keep(at, row)
		}
	}
	return nil
}

// nextPlace counts a row, and returns its place. One past the capacity means that it is left out.
func (p *reservoir) nextPlace() int {
	p.seen++
	if p.seen <= p.capacity {
		return p.seen - 1
	}
	return p.random.IntN(p.seen)
}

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
