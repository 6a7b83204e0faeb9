package pgcatalog

import (
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Quorate keeps no counts of what is done to a table. These views list their objects, since tools
// join them for the names, and every count is NULL.
func init() {
	const table, index = `relid oid, schemaname name, relname name, `, `relid oid, indexrelid oid, schemaname name, relname name, indexrelname name, `
	tables := func(b *builder, t *catalog.Table) {
		if t.Stored() {
			b.add(Row{"relid": t.ID, "schemaname": t.SchemaName, "relname": t.Name})
		}
	}
	indexes := func(b *builder, t *catalog.Table) {
		for _, x := range indexesOf(t) {
			b.add(Row{"relid": t.ID, "indexrelid": x.ID, "schemaname": t.SchemaName, "relname": t.Name, "indexrelname": x.Name})
		}
	}
	for _, scope := range []string{"all", "user"} {
		define(relation{name: "pg_stat_" + scope + "_tables", describe: each(tables), byHolder: []string{"relid"}, columns: table + counts(
			`seq_scan last_seq_scan seq_tup_read idx_scan last_idx_scan idx_tup_fetch n_tup_ins n_tup_upd n_tup_del n_tup_hot_upd
			n_tup_newpage_upd n_live_tup n_dead_tup n_mod_since_analyze n_ins_since_vacuum last_vacuum last_autovacuum last_analyze
			last_autoanalyze vacuum_count autovacuum_count analyze_count autoanalyze_count`)})
		define(relation{name: "pg_statio_" + scope + "_tables", describe: each(tables), byHolder: []string{"relid"}, columns: table + counts(
			`heap_blks_read heap_blks_hit idx_blks_read idx_blks_hit toast_blks_read toast_blks_hit tidx_blks_read tidx_blks_hit`)})
		define(relation{
			name: "pg_stat_" + scope + "_indexes", describe: each(indexes), columns: index + counts(`idx_scan last_idx_scan idx_tup_read idx_tup_fetch`),
		})
		define(relation{name: "pg_statio_" + scope + "_indexes", describe: each(indexes), columns: index + counts(`idx_blks_read idx_blks_hit`)})
	}
	defineValue("pg_stat_get_live_tuples|pg_stat_get_dead_tuples(oid) int8", func(*lookup, []types.Value) any { return nil })
	define(relation{
		name: "pg_stat_database", personal: true,
		columns: `datid oid, datname name, numbackends int4?, ` + counts(`xact_commit xact_rollback blks_read blks_hit tup_returned
			tup_fetched tup_inserted tup_updated tup_deleted conflicts temp_files temp_bytes deadlocks`) + `, stats_reset timestamptz`,
		fixed: func(b *builder) {
			for _, db := range b.databases() {
				b.add(Row{"datid": db.ID, "datname": db.Name})
			}
		},
	})
}

// counts declares columns that count something, or tell when it last happened.
func counts(names string) string {
	var columns []string
	for _, name := range strings.Fields(names) {
		typeName := "int8"
		if strings.HasPrefix(name, "last_") {
			typeName = "timestamptz"
		}
		columns = append(columns, name+" "+typeName)
	}
	return strings.Join(columns, ", ")
}
