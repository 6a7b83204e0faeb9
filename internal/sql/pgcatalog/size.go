package pgcatalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Sizes are those of keys and values before compression. They are counted by
// reading, so they take time in proportion.
func init() {
	defineSize("pg_relation_size|pg_table_size", func(t *catalog.Table, x *catalog.Index) []catalog.ID {
		return []catalog.ID{ownSpan(t, x)}
	})
	defineSize("pg_indexes_size", indexSpans)
	defineSize("pg_total_relation_size", func(t *catalog.Table, x *catalog.Index) []catalog.ID {
		return append(indexSpans(t, x), ownSpan(t, x))
	})
	defineValue("pg_database_size(oid) int8", func(l *lookup, args []types.Value) any {
		return l.databaseSize(func(db *catalog.Database) bool { return db.ID == idOf(args[0]) })
	})
	defineValue("pg_database_size(name) int8", func(l *lookup, args []types.Value) any {
		return l.databaseSize(func(db *catalog.Database) bool { return db.Name == args[0].Text() })
	})
}

// ownSpan returns the span of an index, or of the table if x is nil. It is zero
// for the index that the rows themselves are.
func ownSpan(t *catalog.Table, x *catalog.Index) catalog.ID {
	if x == nil {
		return t.Storage
	}
	if x.Clustered {
		return 0
	}
	return x.Storage
}

func indexSpans(t *catalog.Table, only *catalog.Index) []catalog.ID {
	if only != nil {
		return nil
	}
	var all []catalog.ID
	for _, x := range t.Indexes {
		all = append(all, ownSpan(t, x))
	}
	return all
}

func defineSize(names string, spans func(*catalog.Table, *catalog.Index) []catalog.ID) {
	defineValue(names+"(regclass) int8", func(l *lookup, args []types.Value) any {
		t := l.table(idOf(args[0]))
		if t == nil {
			return nil
		}
		var size int64
		for _, span := range spans(t, t.IndexByID(idOf(args[0]))) {
			if span != 0 {
				size += l.spanSize(table.Span(t, span))
			}
		}
		return size
	})
}

func (l *lookup) databaseSize(match func(*catalog.Database) bool) any {
	all := l.databases()
	if i := slices.IndexFunc(all, match); i >= 0 {
		if !l.catalog.Access.HasRightsOf(l.catalog.Access.User, catalog.ReadAllStats) {
			l.note(l.catalog.Access.Check(all[i], "CONNECT"))
		}
		return l.spanSize(catalog.AppendSpan(nil, all[i].ID, 0), catalog.AppendSpan(nil, all[i].ID+1, 0))
	}
	l.note(sqlerr.New(sqlerr.InvalidCatalogName, "database does not exist"))
	return nil
}

func (l *lookup) spanSize(start, end []byte) (size int64) {
	ctx := l.session.Context()
	it := l.session.Txn().Snapshot().Untracked().Scan(start, end, false)
	defer it.Close()
	for ctx.Err() == nil && it.Next() {
		size += int64(len(it.Key()) + len(it.Row().Value))
	}
	l.note(cmp.Or(it.Err(), context.Cause(ctx)))
	return size
}
