package exec

import (
	"math"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// rowRange is the rows of a partition from start up to end.
type rowRange struct{ start, end int }

// frame finds the rows that a window function sees from the current row.
type frame struct {
	w          *window
	start, end *frameBound
	exclude    syntax.Exclusion
	ranges     []rowRange
}

// frameBound finds one end of a frame. That only moves forwards, so the search
// for it goes on from where it was for the row before.
type frameBound struct {
	w     *window
	kind  syntax.BoundKind
	unit  syntax.FrameUnit
	isEnd bool

	offset expr
	rows   int64 // the offset in rows or groups, negative for PRECEDING
	// For RANGE: where a spooled row has its key and then its edge, and the key's order.
	key     int
	order   types.Order
	compare types.Comparator

	finder cursor
}

func (c *compiler) frame(w *window, op *bind.Window, f bind.Frame) *frame {
	bound := func(b bind.FrameBound, isEnd bool) *frameBound {
		compiled := &frameBound{w: w, kind: b.Kind, unit: f.Unit, isEnd: isEnd}
		if b.Offset != nil {
			compiled.offset = c.expr(b.Offset)
		}
		if b.Key != nil {
			compiled.key = c.store(w, b.Key, b.Edge)
			compiled.order = op.OrderBy[0].Order
			compiled.compare = b.Key.Type.Comparator()
		}
		return compiled
	}
	return &frame{w: w, start: bound(f.Start, false), end: bound(f.End, true), exclude: f.Exclude}
}

func (f *frame) reset() {
	f.start.reset()
	f.end.reset()
}

// find returns the frame, in pieces if rows are excluded from it.
func (f *frame) find() []rowRange {
	start := f.start.find()
	w := f.w
	whole := rowRange{start, max(start, f.end.find())}
	f.ranges = f.ranges[:0]
	if f.exclude == syntax.ExcludeNothing {
		f.ranges = append(f.ranges, whole)
		return f.ranges
	}
	add := func(start, end int) {
		if s := (rowRange{max(start, whole.start), min(end, whole.end)}); s.start < s.end {
			f.ranges = append(f.ranges, s)
		}
	}
	hole := rowRange{w.peersStart, w.peersEnd}
	if f.exclude == syntax.ExcludeCurrentRow {
		hole = rowRange{w.position, w.position + 1}
	}
	add(0, hole.start)
	if f.exclude == syntax.ExcludeTies {
		add(w.position, w.position+1)
	}
	add(hole.end, w.rows.len)
	return f.ranges
}

func (b *frameBound) reset() {
	b.finder.open(b.w.rows)
	if b.kind != syntax.Preceding && b.kind != syntax.Following {
		return
	}
	side := "starting"
	if b.isEnd {
		side = "ending"
	}
	v := b.offset.get()
	switch {
	case v.IsNull():
		fail(sqlerr.New(sqlerr.NullValueNotAllowed, "frame %s offset must not be null", side))
	case b.unit == syntax.FrameRange:
		if isNegative(v) {
			fail(sqlerr.New(sqlerr.InvalidPrecedingOrFollowingSize, "invalid preceding or following size in window function"))
		}
	case v.Int() < 0:
		fail(sqlerr.New(sqlerr.InvalidPrecedingOrFollowingSize, "frame %s offset must not be negative", side))
	case b.kind == syntax.Preceding:
		b.rows = -min(v.Int(), math.MaxInt64/2)
	default:
		b.rows = min(v.Int(), math.MaxInt64/2)
	}
}

func isNegative(v types.Value) bool {
	switch v.Kind() {
	case types.KindFloat:
		return !(v.Float() >= 0)
	case types.KindNumeric:
		return v.Numeric().Sign() < 0
	case types.KindInterval:
		days, _ := v.Interval().Span()
		return days < 0
	}
	return v.Int() < 0
}

// find returns the first row of the frame, or the row after its last.
func (b *frameBound) find() int {
	w := b.w
	switch {
	case b.kind == syntax.UnboundedPreceding:
		return 0
	case b.kind == syntax.UnboundedFollowing:
		return w.rows.len
	case b.unit == syntax.FrameRows:
		position := int64(w.position) + b.rows
		if b.isEnd {
			position++
		}
		return int(min(max(position, 0), int64(w.rows.len)))
	case b.kind == syntax.CurrentRow || b.unit == syntax.FrameRange && w.current[b.key].IsNull():
		if b.isEnd {
			return w.peersEnd
		}
		return w.peersStart
	}
	for ; b.finder.more(); b.finder.position++ {
		if side := b.side(b.finder.at(b.finder.position)); side > 0 || side == 0 && !b.isEnd {
			break
		}
	}
	return b.finder.position
}

// side tells whether a row lies before, at or after the bound.
func (b *frameBound) side(row []types.Value) int64 {
	if b.unit == syntax.FrameGroups {
		return peerGroup(row) - peerGroup(b.w.current) - b.rows
	}
	key, edge := row[b.key], b.w.current[b.key+1]
	switch {
	case key.IsNull() && b.order.NullsFirst:
		return -1
	case key.IsNull():
		return 1
	case b.order.Desc:
		return int64(b.compare(edge, key))
	}
	return int64(b.compare(key, edge))
}
