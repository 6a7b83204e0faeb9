package table

import (
	"bytes"
	"cmp"
	"context"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// Builder does to a whole table what DDL asks. But for Backfill, its caller has
// locked other writers out, so it takes no locks on rows or keys.
type Builder struct{ w *Writer }

// Builder returns a builder for t, which need not have been saved.
func (s *Session) Builder(t *catalog.Table) (Builder, error) {
	w := newWriter(s, t)
	return Builder{w}, w.compile()
}

// EachRow visits the newest rows of a table. A row is valid only during its visit.
func (s *Session) EachRow(ctx context.Context, t *catalog.Table, visit func(key []byte, row []types.Value) error) error {
	return s.newScanner(t, nil, t.AllSlots()).Each(ctx, s.Txn.Latest(), nil, visit)
}

// DropRows discards, at commit, the rows and index entries of a table.
func (s *Session) DropRows(t *catalog.Table) {
	s.Txn.DropSpan(Span(t, t.Storage))
	s.Txn.DropSpan(Span(t, t.Storage|movesBit))
	s.Txn.DropSpan(LargeValues(t))
	for _, x := range t.Indexes {
		s.DropEntries(t, x)
	}
}

// DropEntries discards, at commit, the entries of an index.
func (s *Session) DropEntries(t *catalog.Table, x *catalog.Index) {
	if x.Storage != 0 && !x.Clustered {
		s.Txn.DropSpan(Span(t, x.Storage))
	}
}

// Add stores a row in a table whose spans are new. Triggers do not fire, and
// foreign keys are not checked.
func (b Builder) Add(ctx context.Context, row []types.Value) error {
	w := b.w
	if err := w.generate(ctx, row); err != nil {
		return err
	}
	if err := b.Verify(ctx, row); err != nil {
		return err
	}
	stored, err := w.rowEntry(ctx, nil, row, nil)
	if err != nil {
		return err
	}
	if w.clustered != nil {
		if err := b.checkFree(ctx, w.clustered, indexam.Entry{Key: stored.key, Unique: true}); err != nil {
			return err
		}
	}
	if err := w.session.put(stored); err != nil {
		return err
	}
	for _, x := range w.secondary {
		if err := b.index(ctx, x, stored.key, row); err != nil {
			return err
		}
	}
	return nil
}

// Verify checks an existing row against a partition's bounds, NOT NULL and the
// valid CHECK constraints.
func (b Builder) Verify(ctx context.Context, row []types.Value) error {
	w := b.w
	if !w.bounds.Admits(row) {
		return w.violation(sqlerr.CheckViolation, "", `partition constraint of relation "%s" is violated by some row`, w.table.Name)
	}
	for slot, c := range w.table.Columns {
		if c.NotNull && row[slot].IsNull() {
			return w.violation(sqlerr.NotNullViolation, "", `column "%s" of relation "%s" contains null values`,
				c.Name, w.table.Name).WithColumn(c.Name)
		}
	}
	for _, c := range w.checks {
		if c.NotValid {
			continue
		}
		if passed, err := c.eval(ctx, row); err != nil {
			return err
		} else if !passed.IsNull() && !passed.Bool() {
			return w.violation(sqlerr.CheckViolation, c.Name, `check constraint "%s" of relation "%s" is violated by some row`,
				c.Name, w.table.Name)
		}
	}
	return nil
}

// index adds the entries of a row to an index that is being built.
func (b Builder) index(ctx context.Context, x *index, key []byte, row []types.Value) error {
	entries, err := x.entries(ctx, &x.after, rowVersion{key: key, values: row})
	for _, e := range entries {
		if err := b.w.checkKeyLength(x, e.Keys(key), nil); err != nil {
			return err
		}
		if err := b.checkFree(ctx, x, e); err != nil {
			return err
		}
		if err := b.w.session.Txn.PutCopy(e.Key, e.Value); err != nil {
			return err
		}
	}
	return err
}

// checkFree refuses an entry, whose keys are still loaded, if another stands in its way.
func (b Builder) checkFree(ctx context.Context, x *index, e indexam.Entry) (err error) {
	w := b.w
	taken := false
	switch {
	case e.Unique && x.Building:
		var stored txn.Row
		stored, taken, err = w.session.Txn.Latest().Get(e.Key)
		taken = taken && !bytes.Equal(stored.Value, e.Value) // a writer may have come first
	case e.Unique:
		taken, err = w.session.Txn.Written(e.Key)
	case x.Exclusion != nil:
		err = b.checkExcluded(ctx, x)
	case indexam.MustBeUnique(x.Index, x.values):
		err = NewScanner(w.table, x.Index, nil).Each(ctx, w.session.Txn.Latest(), x.values, func([]byte, []types.Value) error {
			taken = true
			return nil
		})
	}
	if err != nil {
		return err
	}
	if taken {
		return w.violation(sqlerr.UniqueViolation, x.Name, `could not create unique index "%s"`, x.Name).
			WithDetail("Key %s is duplicated.", w.describeKey(x.Keys, x.values))
	}
	return nil
}

// BuildIndex fills a new index from the newest rows. The transaction's snapshot may have others.
func (b Builder) BuildIndex(ctx context.Context, described *catalog.Index) error {
	w, s := b.w, b.w.session
	if s.Txn.Isolation() != txn.ReadCommitted && !w.table.Temporary {
		s.Catalog.Ahead = true
	}
	x, err := w.compileIndex(described)
	if err != nil {
		return err
	}
	return w.session.newScanner(w.table, nil, x.reads).Each(ctx, w.session.Txn.Latest(), nil,
		func(key []byte, row []types.Value) error {
			defer s.Progress.Rows.Add(1)
			return b.index(ctx, x, key, row)
		})
}

// Backfill indexes up to count rows from the key start on, while others write
// the table and keep the index up. It returns where to go on, which is nil at
// the end. A nil start is the beginning.
//
// Waiting while it holds many rows could make a writer the victim of a
// deadlock, so it waits only if count is one, and else fails with
// lockmgr.ErrLockNotAvailable.
func (b Builder) Backfill(ctx context.Context, described *catalog.Index, start []byte, count int) (next []byte, err error) {
	w, s := b.w, b.w.session
	x, err := w.compileIndex(described)
	if err != nil {
		return nil, err
	}
	first, end := Span(w.table, w.table.Storage)
	if start == nil {
		start = first
	}
	var rows []lockmgr.Lock
	it := s.Txn.Latest().Scan(start, end, false)
	for next == nil && it.Next() {
		key := s.arena.copy(it.Key())
		if len(rows) < count {
			rows = append(rows, w.lockOn(key, lockmgr.ForShare))
		} else {
			next = key
		}
	}
	err = it.Err()
	it.Close()
	if err != nil {
		return nil, err
	}
	wait := lockmgr.NoWait
	if count == 1 {
		wait = lockmgr.Wait
	}
	if err := s.Lock(ctx, wait, rows...); err != nil {
		return nil, err
	}
	var keys []lockmgr.Lock
	err = b.eachLocked(rows, x.reads, func(key []byte, row []types.Value) error {
		entries, err := x.entries(ctx, &x.after, rowVersion{key: key, values: row})
		for _, e := range entries {
			if e.Unique {
				keys = append(keys, w.keyLockOn(s.arena.copy(e.Key)))
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := s.Lock(ctx, wait, keys...); err != nil {
		return nil, err
	}
	return next, b.eachLocked(rows, x.reads, func(key []byte, row []types.Value) error { return b.index(ctx, x, key, row) })
}

func (b Builder) eachLocked(rows []lockmgr.Lock, needed []int, visit func(key []byte, row []types.Value) error) error {
	row := b.w.newRow()
	for _, lock := range rows {
		stored, found, err := b.w.session.Txn.Latest().Get(lock.Key)
		if found {
			err = b.w.decode(b.w.session.Txn.Latest(), stored.Value, needed, row)
			if err == nil {
				err = visit(lock.Key, row)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// VerifyForeignKey checks that each row has its parent. Both tables have been
// saved, and are locked against writers.
func (b Builder) VerifyForeignKey(ctx context.Context, fk *catalog.ForeignKey) error {
	w := b.w
	opened, err := w.openForeignKey(ctx, fk)
	if err != nil {
		return err
	}
	children := newExistingChildren(opened)
	defer children.close()
	err = w.session.newScanner(w.table, nil, fk.Columns).Each(ctx, w.session.Txn.Latest(), nil, func(_ []byte, row []types.Value) error {
		return children.add(ctx, row)
	})
	return cmp.Or(children.check(), err)
}
