package catalog

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/quoratedb/quorate/internal/txn"
)

// CopyDatabase fills a new database with what the transaction's snapshot shows of another, but for
// temporary objects. The copies keep their IDs, which stored values and descriptors hold.
func (e *Editor) CopyDatabase(ctx context.Context, from, to *Database) error {
	source := e.cache.Open(from)
	reader := e.txn.Snapshot().Untracked()
	if err := source.Use(reader); err != nil {
		return err
	}
	all, err := source.stored()
	if err != nil {
		return err
	}
	copied := make(rows)
	for _, d := range all {
		if schema, _ := Get[*Schema](source, cmp.Or(d.Common().Schema, d.Common().ID)); schema != nil && schema.Temporary {
			continue
		}
		if t, ok := d.(*Table); ok {
			if d, err = e.copyContents(ctx, reader, t, to.ID); err != nil {
				return err
			}
		}
		own, _, err := (&Editor{Catalog: source}).rowsOf(d)
		if err != nil {
			return err
		}
		maps.Copy(copied, own)
	}
	return e.replace(to.ID, implied(to.ID), copied)
}

// copyContents copies a relation's rows or its counter, and returns the descriptor of the copy.
func (e *Editor) copyContents(ctx context.Context, reader *txn.Reader, t *Table, database ID) (*Table, error) {
	moved := func(key []byte) []byte { return append(appendID(make([]byte, 0, len(key)), database), key[4:]...) }
	if t.Sequence != nil {
		twin := new(*t)
		twin.Sequence = new(*t.Sequence)
		twin.Sequence.Counter.Key = moved(t.Sequence.Counter.Key)
		last, called, err := e.cache.manager.Sequences().Peek(ctx, t.Sequence.Counter)
		if err != nil {
			return nil, err
		}
		return twin, e.cache.manager.Sequences().Set(ctx, twin.Sequence.Counter, last, called)
	}
	if !t.Stored() {
		return t, nil
	}
	prefixes := [][]byte{LargeValuesPrefix(t.Database, t.Storage), AppendSpan(nil, t.Database, t.Storage)}
	for _, x := range t.Indexes {
		if x.Storage != 0 && !x.Clustered {
			prefixes = append(prefixes, AppendSpan(nil, t.Database, x.Storage))
		}
	}
	for _, prefix := range prefixes {
		it := reader.Scan(prefix, PrefixEnd(slices.Clone(prefix)), false)
		var err error
		for err == nil && it.Next() {
			err = cmp.Or(context.Cause(ctx), e.txn.Put(moved(it.Key()), bytes.Clone(it.Row().Value)))
		}
		err = cmp.Or(err, it.Err())
		it.Close()
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}
