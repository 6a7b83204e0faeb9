package native

import (
	"bytes"
	"errors"
	"slices"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// The operations of a feed after which none of the earlier rows are left.
const (
	truncateMarker = "TRUNCATE"
	rewriteMarker  = "REWRITE"
	dropMarker     = "DROP"
)

// layout is where a table keeps its rows at some revision. Its zero value is no table.
type layout struct {
	table *catalog.Table
	parts []*part
}

// part is a table, or one of its partitions.
type part struct {
	span    mvcc.Span
	decode  table.RowDecoder
	slots   []int
	row     []types.Value
	rowType *types.Type
	toJSON  *builtin.Call

	// resentAt is the revision at which the feed yields all of its rows. unread spans those that are left
	// in the store, and read holds those that have been read ahead.
	resentAt mvcc.Revision
	unread   mvcc.Span
	read     [][]byte
}

func layoutOf(c *catalog.Catalog, t *catalog.Table) (layout, error) {
	l := layout{table: t}
	h, err := c.Hierarchy(t.ID)
	if err != nil {
		return l, err
	}
	for _, leaf := range h.Leaves {
		p, err := newPart(leaf.Table)
		if err != nil {
			return l, err
		}
		l.parts = append(l.parts, p)
	}
	return l, nil
}

func newPart(t *catalog.Table) (p *part, err error) {
	p = &part{decode: table.NewRowDecoder(t), slots: t.LiveSlots(), row: make([]types.Value, len(t.Columns))}
	p.span.Start, p.span.End = table.Span(t, t.Storage)
	fields := make([]types.Field, len(p.slots))
	for i, slot := range p.slots {
		fields[i] = column(t.Columns[slot].Name, t.Columns[slot].Type)
	}
	p.unread = p.span
	p.rowType = types.NewRecord(fields)
	p.toJSON, err = resolveToJSONB(p.rowType)
	return p, err
}

func (l layout) partOf(key []byte) *part {
	for _, p := range l.parts {
		if p.span.Contains(key) {
			return p
		}
	}
	return nil
}

// markerFor tells how the rows of l are lost on the way to the next layout, or returns "" if they stay.
func (l layout) markerFor(next layout) string {
	switch {
	case l.table == nil:
		return ""
	case next.table == nil || next.table.ID != l.table.ID:
		return dropMarker
	case !readAlike(l.table, next.table):
		return rewriteMarker
	}
	lost := 0
	for _, p := range l.parts {
		if next.partOf(p.span.Start) == nil {
			lost++
		}
	}
	switch sameKey := (l.table.ClusteredIndex() == nil) == (next.table.ClusteredIndex() == nil); {
	case lost == 0:
		return ""
	case lost == len(l.parts) && sameKey && len(l.table.Columns) == len(next.table.Columns):
		return truncateMarker
	}
	return rewriteMarker
}

// readAlike reports whether a stored row means the same under a later definition, but for new
// columns that are NULL.
func readAlike(before, after *catalog.Table) bool {
	if len(after.Columns) < len(before.Columns) {
		return false
	}
	for slot, c := range before.Columns {
		later := after.Columns[slot]
		if c.Dropped != later.Dropped || !c.Dropped && (c.Name != later.Name || !printAlike(c.Type, later.Type)) {
			return false
		}
	}
	return !slices.ContainsFunc(after.Columns[len(before.Columns):], func(c *catalog.Column) bool { return c.Missing != nil })
}

func printAlike(before, after *types.Type) bool {
	before = before.Base()
	after = after.Base()
	if !before.Is(after) {
		return false
	}
	if before.Elem != nil {
		return printAlike(before.Elem, after.Elem)
	}
	return !slices.ContainsFunc(before.Labels, func(l types.Label) bool { return !slices.Contains(after.Labels, l) }) &&
		slices.EqualFunc(before.Fields, after.Fields, func(a, b types.Field) bool { return a.Name == b.Name && printAlike(a.Type, b.Type) })
}

// json returns a stored row, which r has.
func (p *part) json(env builtin.Env, r *txn.Reader, stored []byte) (types.Value, error) {
	defer clear(p.row)
	if err := p.decode(env, r, stored, p.row); err != nil {
		return types.Null, err
	}
	fields := make([]types.Value, len(p.slots))
	for i, slot := range p.slots {
		fields[i] = p.row[slot]
	}
	row, err := p.toJSON.Eval(env, []types.Value{types.NewRow(p.rowType, fields)})
	if !isUnfit(err) {
		return row, err
	}
	// json holds a few values that jsonb cannot, and one of them must not block the feed.
	columns := slices.Clone(p.rowType.Fields)
	for i, c := range columns {
		_, err := toJSONB(env, c.Type, fields[i])
		if isUnfit(err) {
			columns[i].Type = types.Text
			fields[i] = types.NewText(c.Type.Text(env, fields[i]))
		} else if err != nil {
			return types.Null, err
		}
	}
	printed := types.NewRecord(columns)
	return toJSONB(env, printed, types.NewRow(printed, fields))
}

// isUnfit reports whether an error is about a value, and not about the moment, as a lack of memory is.
func isUnfit(err error) bool {
	_, isShortage := errors.AsType[*memory.Shortage](err)
	return err != nil && !isShortage
}

func resolveToJSONB(t *types.Type) (*builtin.Call, error) {
	return builtin.ResolveFunction("to_jsonb", []*types.Type{t}, builtin.CallOptions{})
}

func toJSONB(env builtin.Env, t *types.Type, v types.Value) (types.Value, error) {
	call, err := resolveToJSONB(t)
	if err != nil {
		return types.Null, err
	}
	return call.Eval(env, []types.Value{v})
}

// readAheadBytes is how much nextStored reads at once. It keeps no iterator, since nobody closes a
// function's rows.
const readAheadBytes = 256 << 10

// nextStored returns the next of all the part's rows, or nil.
func (p *part) nextStored(r *txn.Reader) ([]byte, error) {
	if len(p.read) == 0 {
		it := r.Scan(p.unread.Start, p.unread.End, false)
		defer it.Close()
		for size := 0; size < readAheadBytes && it.Next(); size += len(it.Key()) + len(it.Row().Value) {
			p.read = append(p.read, bytes.Clone(it.Row().Value))
			p.unread.Start = mvcc.Point(it.Key()).End
		}
		if len(p.read) == 0 || it.Err() != nil {
			return nil, it.Err()
		}
	}
	stored := p.read[0]
	p.read = p.read[1:]
	return stored, nil
}
