package table

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// A large value is stored out of line, under a key of its own, and its row has a reference in its place:
//
//	row     span, row key                     ->  formatWithReferences, 7, reference to 42, true
//	value   the table's large values, 42      ->  the value's stored form
//
// A number is never used again, so a value is written once and deleted once. Both happen in the
// transaction that writes its row, and no other row refers to it. So the row's lock covers the value,
// and whichever reader has found the row finds the value too.
//
// A reference is a types.Value, and stays in a decoded row until somebody needs what it stands for and
// loads that. A Scanner loads all that it decodes. In a row that is read to be locked or changed:
//
//   - Writer.decode loads what the statement reads, and the columns of unique and foreign keys.
//   - Target.loadForRules loads what triggers, checks, generated columns and partition bounds read.
//   - Writer.updateIndexes loads what an index reads, if its entries may change.
//
// The references that are left go into the new row as they are.

// minOutOfLineBytes is the stored size from which a value leaves its row. From this size on it fills a block of
// the store either way. A scan of shorter ones would take two or three times as long if it had to look each
// up: see BenchmarkLargeValues.
const minOutOfLineBytes = 8 << 10

// LargeValues returns the range of keys of the values that a table stores out of line.
func LargeValues(t *catalog.Table) (start, end []byte) {
	start = catalog.LargeValuesPrefix(t.Database, t.Storage)
	return start, catalog.PrefixEnd(slices.Clone(start))
}

func largeValueKey(t *catalog.Table, reference types.Value) []byte {
	return binary.BigEndian.AppendUint64(catalog.LargeValuesPrefix(t.Database, t.Storage), uint64(reference.Reference().Number))
}

func hasReferences(stored []byte) bool { return len(stored) > 0 && stored[0] == formatWithReferences }

// referencesIn returns the references of a stored row by slot, with NULL in the other slots. Those of
// dropped columns are among them.
func referencesIn(t *catalog.Table, stored []byte) ([]types.Value, error) {
	if !hasReferences(stored) {
		return nil, nil
	}
	references := make([]types.Value, len(t.Columns))
	rest := stored[1:]
	for slot := 0; slot < len(references) && len(rest) > 0; slot++ {
		var err error
		if types.Kind(rest[0]) == types.KindReference {
			references[slot], rest, err = types.DecodeValue(nil, rest)
		} else {
			rest, err = types.SkipValue(rest)
		}
		if err != nil {
			return nil, err
		}
	}
	return references, nil
}

// fetchLarge returns the stored form of the value that a reference stands for.
func fetchLarge(t *catalog.Table, r *txn.Reader, reference types.Value) ([]byte, error) {
	// Whoever replaces the value writes its row too, so a serializable transaction need track only that.
	stored, _, err := r.Untracked().Get(largeValueKey(t, reference))
	if err == nil && len(stored.Value) != reference.Reference().Bytes {
		return nil, corrupt(`large value %d of table "%s" is missing or damaged`, reference.Reference().Number, t.Name)
	}
	return stored.Value, err
}

// loader reads the large values of one row.
type loader struct {
	table  *catalog.Table
	reader *txn.Reader
	// reserve is told what the row will take, before it does. held is what it takes already.
	reserve func(bytes int) error
	held    int
}

// load replaces v by the value that it stands for, if it is a reference.
func (l *loader) load(column *catalog.Column, v *types.Value) error {
	if !v.IsReference() {
		return nil
	}
	storedBytes := v.Reference().Bytes
	if err := l.reserve(l.held + 2*storedBytes); err != nil {
		return err
	}
	stored, err := fetchLarge(l.table, l.reader, *v)
	if err != nil {
		return err
	}
	l.held += types.DecodeMemory(stored)
	if err := l.reserve(l.held + storedBytes); err != nil {
		return err
	}
	*v, _, err = types.DecodeValue(column.Type, stored)
	return err
}

// loadDecoded loads the references that d has decoded into row.
func (l *loader) loadDecoded(d decoder, row []types.Value) error {
	for _, f := range d {
		if f.column == nil {
			continue
		}
		if err := l.load(f.column, &row[f.slot]); err != nil {
			return err
		}
	}
	return nil
}

// load replaces the references in some slots of a row. A slot of -1 is left out. If the row is being
// updated, then updated is its new version, which gets the values too where it has the same references.
func (w *Writer) load(r *txn.Reader, slots []int, row, updated []types.Value) error {
	if !slices.ContainsFunc(row, types.Value.IsReference) {
		return nil
	}
	l := loader{w.table, r, func(bytes int) error { return w.session.reserve(decodedRow, bytes) }, rowBytes(row)}
	for _, slot := range slots {
		if slot < 0 {
			continue
		}
		before := row[slot]
		if err := l.load(w.table.Columns[slot], &row[slot]); err != nil {
			return err
		}
		if updated != nil && updated[slot] == before {
			updated[slot] = row[slot]
		}
	}
	return nil
}

// keyColumns returns the slots of a table's unique and foreign keys.
func keyColumns(t *catalog.Table) (slots []int) {
	for _, x := range t.Indexes {
		if x.Unique {
			slots = append(slots, x.KeySlots()...)
		}
	}
	for _, fk := range t.ForeignKeys {
		slots = append(slots, fk.Columns...)
	}
	return slots
}

// loadForRules loads what the table's own rules read of a locked row. updated is nil for a delete.
// whole says that all of the row is needed anyway.
func (t *Target) loadForRules(key []byte, old, updated []types.Value, whole bool) error {
	if !slices.ContainsFunc(old, types.Value.IsReference) {
		return nil
	}
	// A function in the statement may have changed the row since it was read, and taken its values away.
	if err := t.CheckUnmodified(key); err != nil {
		return err
	}
	w := t.writer
	event := syntax.OnDelete
	if updated != nil {
		event = syntax.OnUpdate
	}
	var slots []int
	switch {
	case whole || slices.ContainsFunc(w.table.Triggers, func(g *catalog.Trigger) bool { return g.EachRow && t.mayFire(g, event) }):
		slots = w.table.AllSlots()
	case event == syntax.OnUpdate:
		slots = w.bounds.Slots()
		for _, c := range w.checks {
			slots = append(slots, c.reads...)
		}
		for _, g := range w.generated {
			// With its old value at hand, a generated column that comes out the same is not written again.
			slots = append(append(slots, g.Slot), w.table.Columns[g.Slot].Generated.Columns...)
		}
	}
	return w.load(w.session.Txn.Latest(), slots, old, updated)
}

// largeWriter is the part of a Writer that stores and deletes the large values of its rows.
type largeWriter struct {
	session *Session
	table   *catalog.Table
}

// storedReferences returns what referencesIn does for the locked row at key, which is about to be written.
func (w largeWriter) storedReferences(key []byte) ([]types.Value, error) {
	st := w.session.statement
	plain := bytes.Equal(key, st.row.plainKey)
	st.row.plainKey = nil
	if plain {
		return nil, nil
	}
	stored, _, err := w.session.Txn.Latest().Get(key)
	if err != nil {
		return nil, err
	}
	return referencesIn(w.table, stored.Value)
}

// splitReferences divides the references of a stored row, by slot, into those that an update keeps and
// those that it makes obsolete.
func (w largeWriter) splitReferences(references, old, row []types.Value) (kept, obsolete []types.Value) {
	for slot, reference := range references {
		if reference.IsReference() && (w.table.Columns[slot].Dropped || !types.Identical(old[slot], row[slot])) {
			obsolete = append(obsolete, reference)
			references[slot] = types.Null
		}
	}
	return references, obsolete
}

// deleteLarge deletes the values that some references stand for. It skips NULLs.
func (w largeWriter) deleteLarge(references []types.Value) error {
	for _, reference := range references {
		if !reference.IsReference() {
			continue
		}
		if err := w.session.Txn.Delete(largeValueKey(w.table, reference)); err != nil {
			return err
		}
	}
	return nil
}

// separate stores the large values of a row, and returns a row that has references in their places. kept
// has, by slot, those that are stored already, and may be nil.
func (w largeWriter) separate(ctx context.Context, row, kept []types.Value) ([]types.Value, error) {
	separated := slices.Clone(row)
	grew := false
	for slot, v := range row {
		var err error
		switch {
		case kept != nil && kept[slot].IsReference():
			separated[slot] = kept[slot]
		case v.IsReference():
			assert.Failf("table %d: slot %d is given a reference that its row does not own", w.table.ID, slot)
		case v.Size() >= minOutOfLineBytes:
			separated[slot], err = w.storeIfLarge(ctx, v)
			grew = grew || separated[slot].IsReference()
		}
		if err != nil {
			return nil, err
		}
	}
	if grew {
		return separated, w.checkLargeBytes(separated)
	}
	return separated, nil
}

// checkLargeBytes refuses a row whose large values could not all be read at once. Updates could otherwise
// build one, column by column, that no dump or change feed would get past.
func (w largeWriter) checkLargeBytes(separated []types.Value) error {
	// copies is how often a row is in memory on its way into a dump or out of one.
	const copies = 6
	bytes := 0
	for _, v := range separated {
		if v.IsReference() {
			bytes += v.Reference().Bytes
		}
	}
	if bytes > txn.MaxRowBytes {
		return txn.ErrTooLarge
	}
	if limit := w.session.Memory.Limit() / copies; bytes > limit {
		return sqlerr.New(sqlerr.OutOfMemory, "out of memory: a row of %d bytes is more than the %d that --memory-budget allows for one", bytes, limit)
	}
	return nil
}

// storeIfLarge returns a reference to v, or v itself if its stored form turns out to be short.
func (w largeWriter) storeIfLarge(ctx context.Context, v types.Value) (types.Value, error) {
	s := w.session
	stored, err := s.encodeValues(nil, []types.Value{v}, v.Size())
	if len(stored) < minOutOfLineBytes || err != nil {
		return v, err
	}
	number, err := s.Catalog.NewRowID(ctx)
	if err != nil {
		return v, err
	}
	reference := types.NewReference(types.Reference{Number: number, Bytes: len(stored)})
	return reference, s.put(entry{key: largeValueKey(w.table, reference), value: s.keep(stored)})
}

// CheckLargeValues returns an error unless a table's rows refer to just the large values that it has, as
// the statement's snapshot shows both.
func (s *Session) CheckLargeValues(ctx context.Context, t *catalog.Table) error {
	r := s.Txn.Snapshot().Untracked()
	// If each reference has its value, then equal counts and sums of numbers leave no value without one.
	var referred, stored struct{ count, sum uint64 }
	start, end := Span(t, t.Storage)
	err := eachKey(ctx, r, start, end, func(_, row []byte) error {
		references, err := referencesIn(t, row)
		for _, reference := range slices.DeleteFunc(references, types.Value.IsNull) {
			if err := s.reserve(decodedRow, reference.Reference().Bytes); err != nil {
				return err
			}
			if _, err := fetchLarge(t, r, reference); err != nil {
				return err
			}
			referred.count++
			referred.sum += uint64(reference.Reference().Number)
		}
		return err
	})
	if err != nil {
		return err
	}
	start, end = LargeValues(t)
	err = eachKey(ctx, r, start, end, func(key, _ []byte) error {
		stored.count++
		stored.sum += binary.BigEndian.Uint64(key[len(start):])
		return nil
	})
	if err == nil && stored != referred {
		return corrupt(`table "%s" has large values that belong to no row, or to several`, t.Name)
	}
	return err
}

func eachKey(ctx context.Context, r *txn.Reader, start, end []byte, visit func(key, value []byte) error) error {
	it := r.Scan(start, end, false)
	defer it.Close()
	for it.Next() {
		if err := cmp.Or(context.Cause(ctx), visit(it.Key(), it.Row().Value)); err != nil {
			return err
		}
	}
	return it.Err()
}
