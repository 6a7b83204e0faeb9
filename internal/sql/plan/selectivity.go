package plan

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// The fractions of rows that conditions are guessed to keep.
const (
	guessedEqual   = 0.005
	guessedOpen    = 1.0 / 3 // x > y
	guessedBetween = 0.005
	guessedOther   = 0.25
	minSelectivity = 1e-12
)

// selectivity estimates the fraction of rows that meet all the conditions,
// taking those on different columns to be independent.
func (p *planner) selectivity(conditions []*bind.Expr) float64 {
	fraction := 1.0
	var ranges []*keyRange
	for _, condition := range conditions {
		p.task.PollSteps(len(ranges))
		c, ok := asComparison(condition, func(e *bind.Expr) bool { return !e.Columns().Empty() })
		if !ok || c.op == builtin.Eq || c.op == builtin.Ne {
			fraction *= p.conditionSelectivity(condition)
			continue
		}
		i := slices.IndexFunc(ranges, func(r *keyRange) bool { return r.key.Equal(c.key) })
		if i < 0 {
			i = len(ranges)
			ranges = append(ranges, &keyRange{key: c.key, condition: condition})
		}
		if c.op.Holds(1) {
			ranges[i].low = c.value
		} else {
			ranges[i].high = c.value
		}
	}
	for _, r := range ranges {
		fraction *= p.fromSample(r.key, r.condition, r.fraction, r.low, r.high)
	}
	return max(fraction, minSelectivity)
}

// keyRange is the two ends, either of which may be nil, that a key must lie between.
type keyRange struct {
	key, low, high *bind.Expr
	condition      *bind.Expr // the first that it was made from
}

func (r *keyRange) fraction(c *columnSample, args Arguments) float64 {
	guess := guessedOpen
	if r.low != nil && r.high != nil {
		guess = guessedBetween
	}
	positions := [2]float64{0, 1}
	for i, end := range []*bind.Expr{r.low, r.high} {
		if end == nil {
			continue
		}
		v, ok := args.value(end)
		if !ok || !c.comparable(v) {
			return guess
		}
		positions[i] = c.position(v)
	}
	return max(positions[1]-positions[0], 1/c.distinct) * (1 - c.nulls)
}

// fromSample makes an estimate from the sample of a key, which may be nil. If
// an index could serve the key, the plan depends on the parameters in the
// condition and in the other operands.
func (p *planner) fromSample(key, condition *bind.Expr, fraction func(*columnSample, Arguments) float64, others ...*bind.Expr) float64 {
	scan, table, column := p.sampleOf(key)
	if column == nil || !isSearchKey(scan, key) {
		return fraction(column, p.args)
	}
	return p.assume(condition, func(args Arguments) float64 { return fraction(column, args) * table.rows }, others...) / table.rows
}

// isSearchKey reports whether a column is a key of an index of the table, or a partition key.
func isSearchKey(scan *bind.Scan, column *bind.Expr) bool {
	slot, _ := scan.Row.Slot(column.Column)
	return scan.Hierarchy != nil && slices.Contains(scan.Hierarchy.KeySlots, slot) ||
		slices.ContainsFunc(scan.Indexes, func(x *bind.Index) bool { return slices.ContainsFunc(x.Exprs, column.Equal) })
}

func (p *planner) conditionSelectivity(e *bind.Expr) float64 {
	switch e.Kind {
	case bind.Const:
		return float64(e.Value.Int())
	case bind.And:
		return p.selectivity(e.Args)
	case bind.Or:
		none := 1.0
		for _, arm := range e.Args {
			none *= 1 - p.selectivity([]*bind.Expr{arm})
		}
		return 1 - none
	case bind.Not:
		return max(guessedEqual, 1-p.selectivity(e.Args))
	case bind.Coalesce:
		return p.selectivity(e.Args[:1])
	case bind.IsNull:
		return p.nullFraction(e.Args[0])
	case bind.IsNotNull:
		return 1 - p.nullFraction(e.Args[0])
	case bind.ColumnRef:
		return p.fromSample(e, e, func(c *columnSample, _ Arguments) float64 {
			if c == nil {
				return 0.5
			}
			return c.frequency(types.NewBool(true))
		})
	case bind.AnyElement, bind.AllElements:
		return p.listSelectivity(e)
	case bind.AnyQuery:
		if test := e.Args[0]; test.Comparison() == builtin.Eq && bind.ShapeOf(e.Query.Rel).Free.Empty() {
			return min(1, p.subplan(e).Rows/p.distinctValues(test.Args[0], 1/guessedEqual))
		}
	}
	if e.Kind == bind.Call && e.Call.Func.Prefix != nil && isColumn(e.Args[0]) {
		return p.fromSample(e.Args[0], e, func(c *columnSample, args Arguments) float64 { return prefixFraction(c, args, e) })
	}
	c, ok := asComparison(e, func(operand *bind.Expr) bool { return !operand.Columns().Empty() })
	switch {
	case !ok && e.Kind == bind.Call && e.Call.Func.Selectivity != 0:
		return float64(e.Call.Func.Selectivity)
	case !ok && e.Kind == bind.Call && e.Call.Func.Negator != nil && e.Call.Func.Negator.Selectivity != 0:
		return 1 - float64(e.Call.Func.Negator.Selectivity)
	case !ok:
		return guessedOther
	case c.op == builtin.Ne:
		return max(guessedEqual, 1-p.equalSelectivity(e, c))
	}
	return p.equalSelectivity(e, c)
}

func (p *planner) equalSelectivity(condition *bind.Expr, c comparison) float64 {
	if !c.value.Columns().Empty() {
		return 1 / max(p.distinctValues(c.key, 0), p.distinctValues(c.value, 0), 1/guessedOther)
	}
	return p.fromSample(c.key, condition, func(column *columnSample, args Arguments) float64 {
		if column == nil {
			return guessedEqual
		}
		if v, ok := args.value(c.value); ok && column.comparable(v) {
			return column.frequency(v)
		}
		return (1 - column.nulls) / column.distinct
	})
}

func (p *planner) listSelectivity(e *bind.Expr) float64 {
	op := e.Call.Func.Comparison
	if (e.Kind != bind.AnyElement || op != builtin.Eq) && (e.Kind != bind.AllElements || op != builtin.Ne) {
		return guessedOther
	}
	listed := p.fromSample(e.Args[0], e, func(c *columnSample, args Arguments) float64 {
		each := guessedEqual
		if c != nil {
			each = (1 - c.nulls) / c.distinct
		}
		return min(1, each*args.listLength(e.Args[1]))
	})
	if op == builtin.Ne {
		return max(guessedEqual, 1-listed)
	}
	return listed
}

// prefixFraction estimates a match with a pattern from the pattern's fixed prefix.
func prefixFraction(c *columnSample, args Arguments, match *bind.Expr) float64 {
	v, ok := args.value(match.Args[1])
	if !ok {
		return guessedOther
	}
	prefix, _ := match.Call.Func.Prefix(v.Text())
	low := types.NewText(prefix)
	switch {
	case prefix == "" && strings.Trim(v.Text(), "%_") != "":
		return float64(match.Call.Func.Selectivity)
	case prefix == "":
		return guessedOther
	case !c.comparable(low):
		return guessedBetween
	default:
		return max(c.position(types.NewText(prefix+"\xff"))-c.position(low), 1/c.distinct) * (1 - c.nulls)
	}
}

func (p *planner) nullFraction(e *bind.Expr) float64 {
	if _, _, column := p.sampleOf(e); column != nil {
		return max(column.nulls, guessedEqual)
	}
	return guessedEqual
}

// distinctValues estimates how many values an expression takes in its table.
func (p *planner) distinctValues(e *bind.Expr, otherwise float64) float64 {
	if e.Kind == bind.Cast {
		e = e.Args[0]
	}
	scan, _, column := p.sampleOf(e)
	switch {
	case column != nil:
		return column.distinct
	case scan == nil:
		return otherwise
	case slices.ContainsFunc(scan.Indexes, func(x *bind.Index) bool {
		return x.Unique && x.Where == nil && len(x.Exprs) == 1 && x.Exprs[0].Equal(e)
	}):
		return p.tableRows(scan)
	}
	return 1 / guessedEqual
}

// distinctRows estimates into how many groups keys divide rows.
func (p *planner) distinctRows(keys []*bind.Expr, rows float64) float64 {
	groups := 1.0
	for _, key := range keys {
		groups = min(rows, groups*p.distinctValues(key, 1/guessedEqual))
	}
	return clampRows(groups)
}

// sampleOf returns what is known of an expression, if it is a column of a table.
func (p *planner) sampleOf(e *bind.Expr) (scan *bind.Scan, table *tableSample, column *columnSample) {
	if isColumn(e) {
		scan = p.Query.Columns[e.Column].Scan
	}
	if scan == nil {
		return nil, nil, nil
	}
	table = p.tableSample(scan)
	if slot, ok := scan.Row.Slot(e.Column); ok && slot < len(table.columns) {
		column = table.columns[slot]
	}
	return scan, table, column
}

func (p *planner) tableRows(scan *bind.Scan) float64 {
	sample := p.tableSample(scan.Named())
	if scan.Root == nil {
		return sample.rows
	}
	if rows, known := sample.leafRows[scan.Table.ID]; known {
		return clampRows(rows)
	}
	return clampRows(sample.rows / float64(len(scan.Root.Leaves)))
}

var unsampled = &tableSample{rows: guessedTableRows}

func (p *planner) tableSample(scan *bind.Scan) *tableSample {
	if p.options.Statistics == nil || scan.Computed() || scan.Table.Partitioning != nil && scan.Hierarchy == nil {
		return unsampled
	}
	for _, t := range p.sampled {
		if t.source.table == scan.Table {
			return t.sample
		}
	}
	t := p.options.Statistics.lookUp(p.ctx, sampleSource{scan.Table, scan.Hierarchy})
	p.sampled = append(p.sampled, t)
	return t.sample
}
