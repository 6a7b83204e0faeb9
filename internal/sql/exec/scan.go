package exec

import (
	"slices"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// scan reads a table: one range of an index for each combination of the values
// that its leading keys may have, in the order of the index.
type scan struct {
	m       *machine
	request VirtualScan
	row     []types.Value
	key     *types.Value // nil if it is not needed
	asOf    mvcc.Revision

	points    []*point
	low, high []bound
	like      *expr
	probes    []probe
	reading   bool

	stored   *table.Scanner // nil for a virtual relation
	computed RowSource
}

// point holds the values that one key may have.
type point struct {
	list   func([]types.Value) []types.Value
	order  types.Order
	values []types.Value
	at     int
}

type bound struct {
	value     expr
	inclusive bool
}

// probe makes the query for one key of an inverted index.
type probe struct {
	plan.Probe
	operand expr
}

func (c *compiler) scan(op *plan.Scan, needed bind.ColumnSet) *scan {
	o := &scan{m: c.machine, row: c.row(op.Row), asOf: op.AsOf, low: c.bounds(op.Low), high: c.bounds(op.High)}
	o.request = VirtualScan{Table: op.Table, Reverse: op.Reverse, Needed: op.Row.Slots(needed), Equal: make([]types.Value, len(op.Equal))}
	if op.Index != nil {
		o.request.Index = op.Index.Index
	}
	for i, p := range op.Equal {
		order := op.Index.Keys[i].Order()
		order.Desc = order.Desc != op.Reverse
		o.points = append(o.points, &point{list: c.pointList(p), order: order})
	}
	if op.Like != nil {
		o.like = new(c.expr(op.Like))
	}
	for _, p := range op.Probes {
		o.probes = append(o.probes, probe{p, c.expr(p.Operand)})
	}
	if op.Key != bind.NoColumn && needed.Has(op.Key) {
		o.key = &c.registers[op.Key]
	}
	switch index := o.request.Index; {
	case index == catalog.ByAddress || op.Probes != nil:
		o.stored = table.NewScanner(op.Table, nil, o.request.Needed)
	case !op.Computed():
		o.stored = table.NewScanner(op.Table, index, o.request.Needed)
	}
	c.atEnd(o.release)
	return o
}

func (c *compiler) bounds(bounds []plan.Bound) []bound {
	compiled := make([]bound, len(bounds))
	for i, b := range bounds {
		compiled[i] = bound{c.expr(b.Expr), b.Inclusive}
	}
	return compiled
}

// pointList compiles what appends the values of a point to a list.
func (c *compiler) pointList(p plan.Point) func([]types.Value) []types.Value {
	appendNonNull := func(list []types.Value, v types.Value) []types.Value {
		if v.IsNull() {
			return list
		}
		return append(list, v)
	}
	switch p.Kind {
	case plan.NullValue:
		return func(list []types.Value) []types.Value { return append(list, types.Null) }
	case plan.QueryRows:
		m, rows, value := c.machine, c.queryRows(p.Expr.Query), c.expr(p.Expr.Args[0].Args[1])
		return func(list []types.Value) []types.Value {
			size := 0
			for rows.Open(); rows.Next(); {
				list, size = appendNonNull(list, value.get()), size+value.get().Size()
				m.checkUnspillable(size, "The keys of an IN subquery")
			}
			return list
		}
	}
	value := c.expr(p.Expr)
	return func(list []types.Value) []types.Value {
		v := value.get()
		if p.Kind == plan.OneValue || v.IsNull() {
			return appendNonNull(list, v)
		}
		for _, element := range v.Array().Elems {
			list = appendNonNull(list, element)
		}
		return list
	}
}

// readerAt returns the reader for a scan's AsOf.
func (m *machine) readerAt(asOf mvcc.Revision) *txn.Reader {
	if asOf == 0 {
		return m.snapshot
	}
	return m.snapshot.At(asOf)
}

func (o *scan) Open() {
	o.reading, o.request.Reader = false, o.m.readerAt(o.asOf)
	for _, p := range o.points {
		p.load()
		if len(p.values) == 0 {
			return
		}
	}
	var possible bool
	if o.request.Low, o.request.High, possible = o.limits(); possible {
		o.seek()
	}
}

func (p *point) load() {
	p.values, p.at = p.list(p.values[:0]), 0
	if len(p.values) > 1 {
		slices.SortFunc(p.values, types.Compare)
		p.values = slices.CompactFunc(p.values, types.Equal)
		if p.order.Desc {
			slices.Reverse(p.values)
		}
	}
}

// limits returns the tightest of the bounds on each side, and false if one is NULL.
func (o *scan) limits() (low, high table.Bound, possible bool) {
	possible = true
	tighten := func(b *table.Bound, direction int, v types.Value, inclusive bool) {
		order := 1
		if b.Set {
			order = types.Compare(v, b.Value) * direction
		}
		if order > 0 || order == 0 && !inclusive {
			*b = table.Bound{Value: v, Set: true, Inclusive: inclusive}
		}
		possible = possible && !v.IsNull()
	}
	for i := range o.low {
		tighten(&low, 1, o.low[i].value.get(), o.low[i].inclusive)
	}
	for i := range o.high {
		tighten(&high, -1, o.high[i].value.get(), o.high[i].inclusive)
	}
	if o.like != nil {
		prefix, _ := builtin.LikePrefix(o.like.get().Text())
		tighten(&low, 1, types.NewText(prefix), true)
		// No UTF-8 text has this byte, so it sorts after all that follows the prefix.
		tighten(&high, -1, types.NewText(prefix+"\xff"), false)
	}
	return low, high, possible
}

func (o *scan) seek() {
	for i, p := range o.points {
		o.request.Equal[i] = p.values[p.at]
	}
	switch r := &o.request; {
	case o.probes != nil:
		check(o.stored.Search(o.m.ctx, r.Reader, r.Index, o.termQueries()))
	case r.Index == catalog.ByAddress:
		o.stored.OpenAt(r.Reader, r.Equal[0].Text())
	case o.stored != nil:
		o.stored.Open(r.Reader, r.Equal, r.Low, r.High, r.Reverse)
	default:
		o.closeComputed()
		o.computed = must(o.m.env.Virtual.Scan(o.m.ctx, o.request))
	}
	o.reading = true
}

func (o *scan) termQueries() []table.KeyQuery {
	queries := make([]table.KeyQuery, len(o.probes))
	for i, p := range o.probes {
		queries[i].Key, queries[i].Kind = p.Key, builtin.AnyPart // which of no parts finds nothing
		if operand := p.operand.get(); !operand.IsNull() {
			queries[i].TermQuery = p.Query(o.m.env.Values, operand)
		}
	}
	return queries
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
	return false
}

// nextComputed skips the rows of a virtual relation that lie outside the point
// at hand, which could otherwise come again for another.
func (o *scan) nextComputed() bool {
rows:
	for must(o.computed.Next(o.row)) {
		o.m.tick()
		for i, v := range o.request.Equal {
			if slot := o.request.Index.Keys[i].Column; slot >= 0 && !types.Equal(o.row[slot], v) {
				continue rows
			}
		}
		if o.key != nil {
			*o.key = types.NewBytes(o.computed.(interface{ Key() []byte }).Key())
		}
		return true
	}
	return false
}

// advance moves to the next combination of points, as an odometer does.
func (o *scan) advance() {
	o.reading = false
	for _, p := range slices.Backward(o.points) {
		if p.at++; p.at < len(p.values) {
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
	if o.stored != nil {
		o.stored.Close()
	}
	o.closeComputed()
	o.request.Reader = nil
	for _, p := range o.points {
		p.values = emptied(p.values, 24)
	}
}

// rowRevision compiles xmin, which is zero for a row that is not committed yet.
func (c *compiler) rowRevision(e *bind.Expr) func() types.Value {
	key, m, asOf := c.expr(e.Args[0]), c.machine, c.columns[e.Args[0].Column].Scan.AsOf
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
