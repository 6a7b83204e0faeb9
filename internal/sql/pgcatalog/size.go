package pgcatalog

import (
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Sizes are those of keys and values before compression. They are counted by
// reading, so they take time in proportion.
func init() {
	defineSize("pg_relation_size", ownKeys)
	defineSize("pg_table_size", ownKeys, largeValueKeys)
	defineSize("pg_indexes_size", indexKeys)
	defineSize("pg_total_relation_size", ownKeys, largeValueKeys, indexKeys)
	defineValue("pg_database_size(oid) int8", func(l *lookup, args []types.Value) any {
		return l.databaseSize(func(db *catalog.Database) bool { return db.ID == idOf(args[0]) })
	})
	defineValue("pg_database_size(name) int8", func(l *lookup, args []types.Value) any {
		return l.databaseSize(func(db *catalog.Database) bool { return db.Name == args[0].Text() })
	})
}

// sizePart returns ranges of keys that count toward the size of an index, or of its table if x is nil.
type sizePart func(t *catalog.Table, x *catalog.Index) []mvcc.Span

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

func ownKeys(t *catalog.Table, x *catalog.Index) []mvcc.Span {
	storage := ownSpan(t, x)
	if storage == 0 {
		return nil
	}
	start, end := table.Span(t, storage)
	return []mvcc.Span{{Start: start, End: end}}
}

func largeValueKeys(t *catalog.Table, x *catalog.Index) []mvcc.Span {
	if x != nil {
		return nil
	}
	start, end := table.LargeValues(t)
	return []mvcc.Span{{Start: start, End: end}}
}

func indexKeys(t *catalog.Table, only *catalog.Index) (all []mvcc.Span) {
	if only != nil {
		return nil
	}
	for _, x := range t.Indexes {
		all = append(all, ownKeys(t, x)...)
	}
	return all
}

func defineSize(name string, parts ...sizePart) {
	defineValue(name+"(regclass) int8", func(l *lookup, args []types.Value) any {
		t := l.table(idOf(args[0]))
		if t == nil {
			return nil
		}
		var size int64
		for _, part := range parts {
			for _, span := range part(t, t.IndexByID(idOf(args[0]))) {
				size += l.spanSize(span.Start, span.End)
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
