package pgcatalog

import "github.com/quoratedb/quorate/internal/sql/catalog"

// These are views in PostgreSQL.
func init() {
	define(relation{
		name: "pg_tables",
		columns: `schemaname name, tablename name, tableowner name, tablespace name, hasindexes bool, hasrules bool,
			hastriggers bool, rowsecurity bool`,
		describe: ofKind(catalog.Ordinary, func(b *builder, t *catalog.Table) {
			b.add(Row{
				"schemaname": t.SchemaName, "tablename": t.Name, "tableowner": t.Owner,
				"hasindexes": len(indexesOf(t)) > 0, "hastriggers": hasTriggers(t),
			})
		}),
	})
	define(relation{
		name: "pg_views", personal: true, byName: []string{"viewname"},
		columns: `schemaname name, viewname name, viewowner name, definition text`,
		describe: ofKind(catalog.View, func(b *builder, t *catalog.Table) {
			b.add(Row{"schemaname": t.SchemaName, "viewname": t.Name, "viewowner": t.Owner, "definition": b.viewDefinition(t, false)})
		}),
	})
	define(relation{
		name: "pg_matviews", personal: true,
		columns: `schemaname name, matviewname name, matviewowner name, tablespace name, hasindexes bool, ispopulated bool, definition text`,
		describe: ofKind(catalog.MaterializedView, func(b *builder, t *catalog.Table) {
			b.add(Row{
				"schemaname": t.SchemaName, "matviewname": t.Name, "matviewowner": t.Owner, "hasindexes": len(t.Indexes) > 0,
				"ispopulated": !t.Unpopulated, "definition": b.viewDefinition(t, false),
			})
		}),
	})
	define(relation{
		name: "pg_indexes", personal: true, byName: []string{"tablename", "indexname"},
		columns: `schemaname name, tablename name, indexname name, tablespace name, indexdef text`,
		describe: each(func(b *builder, t *catalog.Table) {
			for _, x := range indexesOf(t) {
				b.add(Row{"schemaname": t.SchemaName, "tablename": t.Name, "indexname": x.Name, "indexdef": b.indexDefinition(t, x, false)})
			}
		}),
	})
	define(relation{
		name: "pg_sequences", personal: true,
		columns: `schemaname name, sequencename name, sequenceowner name, data_type regtype, start_value int8, min_value int8,
			max_value int8, increment_by int8, cycle bool, cache_size int8, last_value int8`,
		describe: ofKind(catalog.SequenceKind, func(b *builder, t *catalog.Table) {
			s := t.Sequence
			b.add(Row{
				"schemaname": t.SchemaName, "sequencename": t.Name, "sequenceowner": t.Owner, "data_type": s.TypeID,
				"start_value": s.Start, "min_value": s.Counter.Min, "max_value": s.Counter.Max, "increment_by": s.Counter.Increment,
				"cycle": s.Counter.Cycle, "cache_size": s.Cache, "last_value": b.lastValue(t),
			})
		}),
	})
}

func ofKind(kind catalog.Kind, describe func(*builder, *catalog.Table)) func(*builder, catalog.Descriptor) {
	return each(func(b *builder, t *catalog.Table) {
		if relkind(t) == kind {
			describe(b, t)
		}
	})
}

// hasTriggers counts foreign keys, which PostgreSQL keeps by triggers. psql
// looks for none on a table without.
func hasTriggers(t *catalog.Table) bool {
	return len(t.Triggers)+len(t.ForeignKeys)+len(t.ReferencedBy) > 0
}
