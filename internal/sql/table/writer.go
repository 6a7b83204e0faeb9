package table

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Writer changes the rows of one table. It holds the table's compiled
// expressions, and belongs to one session.
type Writer struct {
	session  *Session
	table    *catalog.Table
	lockName []byte
	decoder  decoder // of whole rows

	compiled  bool
	generated []generated
	checks    []check
	places    []catalog.Partition // the bounds that its rows must be within
	clustered *index
	secondary []*index
	inverted  []*index
	children  []reference // the foreign keys that refer to this table
	keySlots  []int       // those that a foreign key could refer to

	constraints map[catalog.ID]catalog.Constraint

	assigned []int // the slots that the current UPDATE sets
	buffer   []byte
}

type generated struct {
	slot int
	eval Eval
}

type check struct {
	*catalog.Check
	eval Eval
}

// index is an index with its expressions compiled.
type index struct {
	*catalog.Index
	exprs  []Eval // by key; nil for a column
	where  Eval
	values []types.Value // the keys of the row that was last looked at
}

type reference struct {
	child catalog.ID
	*catalog.ForeignKey
}

func newWriter(s *Session, t *catalog.Table) *Writer {
	slots := allSlots(t)
	return &Writer{session: s, table: t, lockName: t.LockName(), decoder: newDecoder(t, slots, slots)}
}

func (w *Writer) compile() error {
	if w.compiled {
		return nil
	}
	ready := newWriter(w.session, w.table)
	if err := cmp.Or(ready.compileRules(), ready.compileIndexes(), ready.findChildren(), ready.findPlaces()); err != nil {
		return err
	}
	*w, w.compiled = *ready, true
	return nil
}

// compileExpr compiles an expression that may be nil.
func (w *Writer) compileExpr(e *catalog.Expr, want *types.Type) (Eval, error) {
	if e == nil {
		return nil, nil
	}
	return w.session.Compiler.Compile(w.table, e, want)
}

func (w *Writer) compileRules() error {
	w.constraints = make(map[catalog.ID]catalog.Constraint)
	for _, k := range w.table.Constraints() {
		w.constraints[k.ID] = k
	}
	for slot, c := range w.table.Columns {
		if eval, err := w.compileExpr(c.Generated, c.Type); err != nil {
			return err
		} else if eval != nil {
			w.generated = append(w.generated, generated{slot, eval})
		}
	}
	for _, c := range w.table.Checks {
		eval, err := w.compileExpr(c.Expr, types.Bool)
		if err != nil {
			return err
		}
		w.checks = append(w.checks, check{c, eval})
	}
	// PostgreSQL reports the first in this order.
	slices.SortFunc(w.checks, func(a, b check) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

func (w *Writer) compileIndexes() error {
	for _, described := range w.table.Indexes {
		if described.Storage == 0 {
			continue
		}
		x, err := w.compileIndex(described)
		if err != nil {
			return err
		}
		if x.Clustered {
			w.clustered = x
		} else if x.Inverted() {
			w.inverted = append(w.inverted, x)
		} else {
			w.secondary = append(w.secondary, x)
		}
		if x.Unique && len(x.Exprs()) == 0 {
			w.keySlots = append(w.keySlots, x.KeySlots()...)
		}
	}
	return nil
}

func (w *Writer) compileIndex(described *catalog.Index) (x *index, err error) {
	x = &index{Index: described, exprs: make([]Eval, len(described.Keys)), values: make([]types.Value, len(described.Keys))}
	for i, k := range x.Keys {
		if x.exprs[i], err = w.compileExpr(k.Expr, nil); err != nil {
			return nil, err
		}
	}
	x.where, err = w.compileExpr(x.Where, types.Bool)
	return x, err
}

// findChildren reads the newest catalog, which is right because a foreign key
// cannot come or go without a change to its parent's descriptor.
func (w *Writer) findChildren() error {
	for _, id := range w.table.ReferencedBy {
		c, err := w.session.latestCatalog()
		if err != nil {
			return err
		}
		child, err := c.TableByID(id)
		if child == nil {
			return cmp.Or(err, ErrStale)
		}
		for _, fk := range child.ForeignKeys {
			if fk.Parent == w.table.ID && child.Partitioning == nil { // whose partitions have the key too
				w.children = append(w.children, reference{id, fk})
			}
		}
	}
	return nil
}

// complete computes a row's generated columns, and checks the constraints that
// concern it alone.
func (w *Writer) complete(ctx context.Context, row []types.Value) error {
	if err := w.generate(ctx, row); err != nil {
		return err
	}
	for slot, c := range w.table.Columns {
		if c.NotNull && row[slot].IsNull() {
			return w.nullViolation(c, row)
		}
	}
	for _, c := range w.checks {
		if passed, err := c.eval(ctx, row); err != nil {
			return err
		} else if !passed.IsNull() && !passed.Bool() {
			return w.checkViolation(c.Name, row)
		}
	}
	if !w.inPlace(row) {
		return w.violation(sqlerr.CheckViolation, "", `new row for relation "%s" violates partition constraint`, w.table.Name).
			WithDetail("%s", w.failingRow(row))
	}
	return nil
}

func (w *Writer) generate(ctx context.Context, row []types.Value) (err error) {
	for _, g := range w.generated {
		if row[g.slot], err = g.eval(ctx, row); err != nil {
			return err
		}
	}
	return nil
}

// load computes x.values for a row, and reports whether the row is in the index.
func (x *index) load(ctx context.Context, row []types.Value) (in bool, err error) {
	if x.where != nil {
		if wanted, err := x.where(ctx, row); err != nil || !wanted.Bool() {
			return false, err
		}
	}
	for i, k := range x.Keys {
		if k.Expr == nil {
			x.values[i] = row[k.Column]
		} else if x.values[i], err = x.exprs[i](ctx, row); err != nil {
			return false, err
		}
	}
	return true, nil
}

// prefix returns, in w.buffer, the span and the keys that x has loaded.
func (w *Writer) prefix(x *index) []byte {
	w.buffer = appendKeys(catalog.AppendSpan(w.buffer[:0], w.table.Database, x.Storage), x.Index, x.values)
	return w.buffer
}

// keep returns a lasting copy of b, which was built in w.buffer.
func (w *Writer) keep(b []byte) []byte {
	if cap(b) <= maxChunkBytes {
		w.buffer = b
	}
	return w.session.arena.copy(b)
}

// rowEntry encodes a row. A table without a primary key uses oldKey, or a new
// row id if that is nil.
func (w *Writer) rowEntry(ctx context.Context, oldKey []byte, row []types.Value) (entry, error) {
	e := entry{writer: w, index: w.clustered}
	switch {
	case w.clustered != nil:
		if _, err := w.clustered.load(ctx, row); err != nil {
			return e, err
		}
		e.key, e.unique = w.keep(w.prefix(w.clustered)), true
	case oldKey != nil:
		e.key = w.session.arena.copy(oldKey)
	default:
		id, err := w.session.Catalog.NewRowID(ctx)
		if err != nil {
			return e, err
		}
		span := catalog.AppendSpan(w.buffer[:0], w.table.Database, w.table.Storage)
		e.key = w.keep(types.AppendKey(span, types.NewInt(id), types.Order{}))
	}
	e.value = w.keep(appendRow(w.buffer[:0], row))
	e.row = e.value
	return e, nil
}

// indexEntry encodes a row's entry in x. Its key is nil if there is none.
func (w *Writer) indexEntry(ctx context.Context, x *index, rowKey []byte, row []types.Value) (entry, error) {
	if in, err := x.load(ctx, row); !in {
		return entry{}, err
	}
	e := entry{writer: w, index: x, unique: bare(x.Index, x.values)}
	key := w.prefix(x)
	if !e.unique {
		key = append(key, rowKey[catalog.SpanPrefixBytes:]...)
	}
	e.key = w.keep(key)
	e.value = w.keep(appendEntryValue(w.buffer[:0], x.Index, rowKey, row))
	return e, nil
}

func (w *Writer) newRow() []types.Value { return make([]types.Value, len(w.table.Columns)) }
