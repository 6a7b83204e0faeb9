package plan

import (
	"context"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

const (
	sampleRows = 3000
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

// takeSample reads a table, all of it unless it is longer than limit rows and
// that is not zero, and describes a uniform sample of what it read.
func takeSample(ctx context.Context, r *txn.Reader, t *catalog.Table, limit int) (*tableSample, error) {
	slots := slices.DeleteFunc(t.LiveSlots(), func(slot int) bool {
		c := t.Columns[slot].Type.Base()
		return !c.Ordered() || c.Kind() == types.KindJSONB || c.Kind() == types.KindArray || c.Kind() == types.KindRow
	})
	scanner := table.NewScanner(t, nil, slots)
	scanner.Open(r, nil, table.Bound{}, table.Bound{}, false)
	defer scanner.Close()

	// A fixed seed gives equal tables equal plans.
	random := rand.New(rand.NewPCG(1, 2))
	values := make([][]types.Value, len(t.Columns))
	row := make([]types.Value, len(t.Columns))
	seen := 0
	for ; limit == 0 || seen < limit; seen++ {
		if seen%1024 == 0 && ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		more, err := scanner.Next(row)
		if err != nil {
			return nil, err
		}
		if !more {
			break
		}
		at := seen
		if seen >= sampleRows {
			if at = random.IntN(seen + 1); at >= sampleRows {
				continue
			}
		}
		for _, slot := range slots {
			v := row[slot]
			if v.Size() > maxSampledBytes {
				v = wide
			}
			if at == len(values[slot]) {
				values[slot] = append(values[slot], v)
			}
			values[slot][at] = v
		}
	}

	s := &tableSample{rows: float64(seen), columns: make([]*columnSample, len(t.Columns)), partial: limit > 0 && seen == limit}
	if s.partial {
		s.rows *= 10
	}
	for slot, column := range values {
		if len(column) > 0 {
			s.columns[slot] = describeColumn(column, s.rows)
		}
	}
	return s, nil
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
	switch below, above := c.quantiles[i-1], c.quantiles[i]; v.Kind() {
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
