package table

import (
	"bytes"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// index is an index with its expressions compiled.
type index struct {
	*catalog.Index
	session *Session
	method  indexam.Method
	exprs   []Eval // by key; nil for a column
	where   Eval
	reads   []int // the slots that its entries depend on

	values          []types.Value   // the keys of the row that was last loaded
	before, after   indexam.Entries // those of the row that is being changed
	loadedBytes     int             // what values takes, with its entries
	reservePostings func(bytes int) error
}

// rowVersion is a row as it is stored before or after a change. The zero value is no row.
type rowVersion struct {
	key    []byte
	values []types.Value
	// encoded lets an error name the row if it turns out to be a duplicate. An old row needs none.
	encoded []byte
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
	x = &index{
		Index: described, method: indexam.For(w.table, described), reads: append(described.Slots(), described.Covered...),
		exprs: make([]Eval, len(described.Keys)), values: make([]types.Value, len(described.Keys)),
	}
	for _, e := range described.Exprs() {
		x.reads = append(x.reads, e.Reads(w.table)...)
	}
	x.session = w.session
	x.reservePostings = func(bytes int) error {
		const copies = 4 // The list grows, and an update has two.
		return x.session.reserveKeys(x, x.loadedBytes+copies*bytes)
	}
	for i, k := range x.Keys {
		x.exprs[i], err = w.compileExpr(k.Expr, nil)
		if err != nil {
			return nil, err
		}
	}
	x.where, err = w.compileExpr(x.Where, types.Bool)
	return x, err
}

// load computes x.values for a row, and reports whether the row is in the index.
func (x *index) load(ctx context.Context, row []types.Value) (in bool, err error) {
	if x.where != nil {
		if wanted, err := x.where(ctx, row); err != nil || !wanted.Bool() {
			return false, err
		}
	}
	bytes := 0
	for i := range x.Keys {
		if k := &x.Keys[i]; k.Expr == nil {
			x.values[i] = row[k.Column]
		} else if x.values[i], err = x.exprs[i](ctx, row); err != nil {
			return false, err
		}
		if !x.values[i].IsSmall() {
			bytes += x.method.KeyMemory(x.values[i])
		}
		if err := x.session.reserveKeys(x, bytes); err != nil {
			return false, err
		}
	}
	for _, slot := range x.Covered {
		if !row[slot].IsSmall() {
			bytes += types.BufferCopies * row[slot].Size()
		}
	}
	x.loadedBytes = bytes
	err = x.session.reserveKeys(x, bytes)
	return err == nil, err
}

// unload lets go of the last row's keys and entries. It does nothing to nil.
func (x *index) unload() {
	if x == nil {
		return
	}
	clear(x.values)
	x.before = indexam.Entries{}
	x.after = indexam.Entries{}
}

// entries loads a row and returns its entries, which live in list until that is used again.
func (x *index) entries(ctx context.Context, list *indexam.Entries, row rowVersion) ([]indexam.Entry, error) {
	list.Reset()
	if row.key == nil {
		return nil, nil
	}
	if in, err := x.load(ctx, row.values); !in {
		return nil, err
	}
	x.method.AddEntries(list, indexam.Row{Key: row.key, Values: row.values, Keys: x.values, Task: cpu.TaskOf(ctx), Reserve: x.reservePostings})
	return list.List, nil
}

// unaffected reports whether two versions of a row are sure to have the same entries.
func (x *index) unaffected(before, after rowVersion) bool {
	changed := func(slot int) bool { return !types.Identical(before.values[slot], after.values[slot]) }
	return bytes.Equal(before.key, after.key) && !slices.ContainsFunc(x.reads, changed)
}

// prefix returns, in the session's buffer, the span and the keys that an ordered index has loaded.
func (w *Writer) prefix(x *index) []byte {
	return indexam.AppendKeys(w.session.buffer[:0], w.table, x.Index, x.values)
}

// updateIndexes keeps the secondary indexes up as one version of a row replaces another. An insert
// has no version before it, and a delete has none after it.
func (w *Writer) updateIndexes(ctx context.Context, before, after rowVersion) error {
	for _, x := range w.secondary {
		if x.unaffected(before, after) {
			continue
		}
		if err := w.load(w.session.Txn.Latest(), x.reads, before.values, after.values); err != nil {
			return err
		}
		if err := w.updateIndex(ctx, x, before, after); err != nil {
			return err
		}
	}
	return nil
}

// updateIndex walks the sorted entries of both versions side by side, and writes where they differ.
func (w *Writer) updateIndex(ctx context.Context, x *index, before, after rowVersion) error {
	old, err := x.entries(ctx, &x.before, before)
	if err != nil {
		return err
	}
	if x.Building { // It has never admitted a long key, and to delete one would store it.
		old = slices.DeleteFunc(old, func(e indexam.Entry) bool { return len(e.Keys(before.key)) > indexam.MaxKeyBytes })
	}
	fresh, err := x.entries(ctx, &x.after, after)
	if err == nil && len(fresh) > 0 {
		var former []byte
		if len(old) > 0 {
			former = old[0].Keys(before.key)
		}
		// Only an ordered index can have long keys, and it has one entry for a row.
		err = w.checkKeyLength(x, fresh[0].Keys(after.key), former)
	}
	for err == nil && len(old)+len(fresh) > 0 {
		order := compareFirstKeys(old, fresh)
		switch {
		// An index that is being built may lack an entry that the old version should have in it.
		// So there even an entry that stays is removed, and then added like a new one.
		case order < 0 || order == 0 && x.Building:
			err = w.removeEntry(x, old[0])
			old = old[1:]
		case order > 0:
			err = w.addEntry(x, fresh[0], after)
			fresh = fresh[1:]
		default:
			if !bytes.Equal(old[0].Value, fresh[0].Value) {
				err = w.session.Txn.PutCopy(fresh[0].Key, fresh[0].Value)
			}
			old, fresh = old[1:], fresh[1:]
		}
	}
	return err
}

// checkKeyLength refuses keys that are too long for an index, unless the row has had them before. Format 1
// had no limit, and its rows can still be updated.
func (w *Writer) checkKeyLength(x *index, keys, former []byte) error {
	if len(keys) <= indexam.MaxKeyBytes || bytes.Equal(keys, former) {
		return nil
	}
	return w.violation(sqlerr.ProgramLimitExceeded, x.Name, `index row size %d exceeds maximum %d for index "%s"`,
		len(keys), indexam.MaxKeyBytes, x.Name).
		WithHint("Index a digest of the value, such as its sha256, or use a hash index or full text search.")
}

// compareFirstKeys compares the heads of two lists. An empty list sorts last.
func compareFirstKeys(a, b []indexam.Entry) int {
	switch {
	case len(a) == 0:
		return 1
	case len(b) == 0:
		return -1
	}
	return bytes.Compare(a[0].Key, b[0].Key)
}

// addEntry adds an entry of the row that x has loaded.
func (w *Writer) addEntry(x *index, e indexam.Entry, row rowVersion) error {
	if x.Deferrable && indexam.MustBeUnique(x.Index, x.values) || excludes(x.Index, x.values) {
		w.queueKeyCheck(x.Index, slices.Clone(x.values))
	}
	s := w.session
	if !e.Unique {
		return s.Txn.PutCopy(e.Key, e.Value)
	}
	return s.add(entry{key: s.arena.copy(e.Key), value: s.arena.copy(e.Value), unique: true, writer: w, index: x, row: row.encoded})
}

func (w *Writer) removeEntry(x *index, e indexam.Entry) error {
	s := w.session
	if e.Unique && x.Building {
		// The row may not be in the index yet, and a duplicate may have its place.
		stored, _, err := s.Txn.Latest().Get(e.Key)
		if err != nil || !bytes.Equal(stored.Value, e.Value) {
			return err
		}
	}
	if e.Unique {
		s.batch.locks = append(s.batch.locks, w.keyLockOn(s.arena.copy(e.Key)))
	}
	return s.Txn.Delete(e.Key)
}

// CheckIndex returns an error if an index disagrees with the rows of its table, as the statement's
// snapshot has both. With findMissing it also looks for rows that lack an entry.
func (s *Session) CheckIndex(ctx context.Context, t *catalog.Table, described *catalog.Index, findMissing bool) error {
	w := newWriter(s, t)
	x, err := w.compileIndex(described)
	if err != nil {
		return err
	}
	snapshot := s.Txn.Snapshot().Untracked()
	values := w.newRow()
	decode := func(key, stored []byte) (indexam.Row, bool, error) {
		if err := w.decode(snapshot, stored, x.reads, values); err != nil {
			return indexam.Row{}, false, err
		}
		in, err := x.load(ctx, values)
		return indexam.Row{Key: key, Values: values, Keys: x.values}, in, err
	}
	return x.method.Check(ctx, snapshot, decode, findMissing)
}
