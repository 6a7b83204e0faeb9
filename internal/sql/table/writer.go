package table

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Writer checks, encodes and stores the rows of one table. It holds the table's compiled expressions,
// belongs to one session, and outlives statements. What concerns one statement is in a Target.
type Writer struct {
	session       *Session
	table         *catalog.Table
	large         largeWriter
	lockName      []byte
	decoder       decoder // of whole rows
	smallRowBytes int

	compiled  bool
	generated []Computed
	checks    []check
	bounds    catalog.PartitionConstraint
	clustered *index
	secondary []*index
	triggers  triggerSet
	keySlots  []int // those that a foreign key could refer to

	constraints map[catalog.ID]catalog.Constraint
	conditions  map[*catalog.Trigger]Eval // of WHEN, each compiled at its first use
}

type check struct {
	*catalog.Check
	eval  Eval
	reads []int
}

func newWriter(s *Session, t *catalog.Table) *Writer {
	slots := t.AllSlots()
	return &Writer{
		session: s, table: t, large: largeWriter{s, t}, lockName: t.LockName(),
		decoder: newDecoder(t, slots, slots), smallRowBytes: smallRowBytes(t),
	}
}

func (w *Writer) compile() error {
	if w.compiled {
		return nil
	}
	if err := w.session.writersMemory.Grow(w.session.Env.Context(), writerBytes(w.table)); err != nil {
		return err
	}
	ready := newWriter(w.session, w.table)
	if err := cmp.Or(ready.compileRules(), ready.compileIndexes(), ready.compileTriggers(), ready.compileBounds()); err != nil {
		return err
	}
	*w = *ready
	w.compiled = true
	return nil
}

// compileExpr compiles an expression that the writer will keep. It may be nil.
func (w *Writer) compileExpr(e *catalog.Expr, want *types.Type) (Eval, error) {
	if e == nil {
		return nil, nil
	}
	return w.session.keeping().Compile(w.table, e, want)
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
			w.generated = append(w.generated, Computed{slot, eval})
		}
	}
	for _, c := range w.table.Checks {
		eval, err := w.compileExpr(c.Expr, types.Bool)
		if err != nil {
			return err
		}
		w.checks = append(w.checks, check{c, eval, c.Expr.Reads(w.table)})
	}
	// PostgreSQL reports the first in this order.
	slices.SortFunc(w.checks, func(a, b check) int { return strings.Compare(a.Name, b.Name) })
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
	if !w.bounds.Admits(row) {
		return w.partitionViolation(row)
	}
	return nil
}

func (w *Writer) generate(ctx context.Context, row []types.Value) error {
	return w.session.Compute(ctx, w.generated, row, row)
}

// keep returns b, which may have been built in the session's buffer, in memory that the transaction may keep.
func (s *Session) keep(b []byte) []byte {
	const maxSlackBytes = 64
	if cap(b) <= maxChunkBytes {
		s.buffer = b
	} else if cap(b)-len(b) <= maxSlackBytes { // It is too large to be the buffer, and a copy would be no smaller.
		return b
	}
	return s.arena.copy(b)
}

func (w *Writer) keep(b []byte) []byte { return w.session.keep(b) }

// rowEntry encodes a row. A table without a primary key uses oldKey, or a new
// row id if that is nil. kept is as for separate.
func (w *Writer) rowEntry(ctx context.Context, oldKey []byte, row, kept []types.Value) (entry, error) {
	e := entry{writer: w, index: w.clustered}
	switch {
	case w.clustered != nil:
		if _, err := w.clustered.load(ctx, row); err != nil {
			return e, err
		}
		key := w.prefix(w.clustered)
		former := oldKey[min(len(oldKey), catalog.SpanPrefixBytes):]
		if err := w.checkKeyLength(w.clustered, key[catalog.SpanPrefixBytes:], former); err != nil {
			return e, err
		}
		e.key = w.keep(key)
		e.unique = true
	case oldKey != nil:
		e.key = w.session.arena.copy(oldKey)
	default:
		id, err := w.session.Catalog.NewRowID(ctx)
		if err != nil {
			return e, err
		}
		span := catalog.AppendSpan(w.session.buffer[:0], w.table.Database, w.table.Storage)
		e.key = w.keep(types.AppendKey(span, types.NewInt(id), types.Order{}))
	}
	value, err := w.encode(ctx, row, kept)
	e.value = value
	e.row = value
	return e, err
}

func (w *Writer) newRow() []types.Value { return make([]types.Value, len(w.table.Columns)) }

// readLatest fills row with the newest one at key, and reports whether there is one. It keeps key.
func (w *Writer) readLatest(key []byte, row []types.Value) (bool, error) {
	stored, found, err := w.session.Txn.Latest().Get(key)
	if !found || err != nil {
		return false, err
	}
	err = w.decodeLocked(key, stored.Value, nil, row)
	return err == nil, err
}
