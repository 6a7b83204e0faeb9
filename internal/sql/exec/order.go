package exec

import (
	"math"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// keyCopies counts a key in its encoder, in its sorter, and in the row that is spilled.
const keyCopies = 3

// keyEncoder turns the sort keys of the current row into bytes.
type keyEncoder struct {
	exprs   []expr
	keys    []bind.SortKey
	records recordChecks
	buffer  []byte
	memory  *holding // for large keys
}

func (c *compiler) keyEncoder(keys []bind.SortKey) keyEncoder {
	k := keyEncoder{keys: keys, memory: new(c.holding("a sort key"))}
	var keyTypes []*types.Type
	for _, key := range keys {
		k.exprs = append(k.exprs, c.expr(key.Expr))
		keyTypes = append(keyTypes, key.Expr.Type)
	}
	k.records = c.recordChecks(keyTypes)
	return k
}

func (k *keyEncoder) encode() []byte {
	k.buffer = k.buffer[:0]
	for i := range k.exprs {
		v := k.exprs[i].get()
		if k.records != nil {
			k.records[i].add(k.buffer, v)
		}
		if !v.IsSmall() {
			k.memory.resize(max(k.memory.bytes(), keyCopies*(len(k.buffer)+v.Size())))
		}
		k.buffer = types.AppendKey(k.buffer, v, k.keys[i].Order)
	}
	return k.buffer
}

type sortOperator struct {
	input  operator
	keys   keyEncoder
	kept   layout
	row    []types.Value
	sorter *sorter
	window *rowWindow // of the limit above, or nil
	sorted bool
}

func (c *compiler) sort(n *plan.Node, op *bind.Sort, limit *bind.Limit, needed bind.ColumnSet) operator {
	o := &sortOperator{input: c.input(n, needed), keys: c.keyEncoder(op.Keys), kept: c.kept(n, needed)}
	o.row = make([]types.Value, o.kept.width())
	o.sorter = c.newSorter(o.kept.types)
	if limit != nil {
		o.window = c.rowWindow(limit)
	}
	return o
}

func (o *sortOperator) Open() { o.sorted = false }

func (o *sortOperator) Next() bool {
	if !o.sorted {
		o.load()
	}
	row, ok := o.sorter.next()
	if ok {
		o.kept.restore(row)
	} else {
		o.sorter.reset()
	}
	return ok
}

func (o *sortOperator) load() {
	o.sorter.reset()
	if o.window != nil {
		offset, count := o.window.get()
		o.sorter.keep = int(min(offset, math.MaxInt32) + min(count, math.MaxInt32))
	}
	for o.input.Open(); o.input.Next(); {
		if key := o.keys.encode(); o.sorter.wants(key) {
			o.kept.save(o.row)
			o.sorter.add(key, o.row)
		}
	}
	o.sorter.finish()
	o.sorted = true
}

// keyTracker notices when the keys of the current row differ from the last row's.
type keyTracker struct {
	exprs         []expr
	last, current []types.Value
	started       bool
}

func (c *compiler) keyTracker(keys []bind.SortKey) keyTracker {
	return keyTracker{exprs: c.exprs(bind.KeyExprs(keys)), last: make([]types.Value, len(keys)), current: make([]types.Value, len(keys))}
}

// changed moves on to the current row. It is true for the first.
func (k *keyTracker) changed() bool {
	k.last, k.current = k.current, k.last
	getAll(k.exprs, k.current)
	changed := !k.started || !equalRows(k.last, k.current)
	k.started = true
	return changed
}

type unique struct {
	input operator
	keys  keyTracker
}

func (o *unique) Open() {
	o.keys.started = false
	o.input.Open()
}

func (o *unique) Next() bool {
	for o.input.Next() {
		if o.keys.changed() {
			return true
		}
	}
	return false
}

// rowWindow is an OFFSET and a LIMIT, each NULL when absent.
type rowWindow struct{ offset, count expr }

func (c *compiler) rowWindow(op *bind.Limit) *rowWindow {
	optional := func(e *bind.Expr) expr {
		if e == nil {
			return expr{place: new(types.Value)}
		}
		return c.expr(e)
	}
	return &rowWindow{optional(op.Offset), optional(op.Count)}
}

func (w *rowWindow) get() (offset, count int64) {
	offset = w.offset.get().Int()
	if offset < 0 {
		fail(sqlerr.New(sqlerr.InvalidRowCountInResultOffsetClause, "OFFSET must not be negative"))
	}
	v := w.count.get()
	if v.IsNull() {
		return offset, math.MaxInt64
	}
	if v.Int() < 0 {
		fail(sqlerr.New(sqlerr.InvalidRowCountInLimitClause, "LIMIT must not be negative"))
	}
	return offset, v.Int()
}

type limit struct {
	input           operator
	window          *rowWindow
	ties            keyTracker
	skip, remaining int64
}

func (o *limit) Open() {
	o.skip, o.remaining = o.window.get()
	o.ties.started = false
	if o.remaining > 0 {
		o.input.Open()
	}
}

func (o *limit) Next() bool {
	if o.remaining == 0 {
		o.ties.started = o.ties.started && o.input.Next() && !o.ties.changed()
		return o.ties.started
	}
	for ; o.skip > 0; o.skip-- {
		if !o.input.Next() {
			return false
		}
	}
	if !o.input.Next() {
		return false
	}
	o.remaining--
	if o.remaining == 0 && len(o.ties.exprs) > 0 {
		o.ties.changed()
	}
	return true
}
