package pgcatalog

import (
	"cmp"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// plpgsqlID is that of the extension.
const plpgsqlID catalog.ID = 13002

const utf8Encoding = 6

// heapMethod is the OID of the one access method of tables.
const heapMethod catalog.ID = 2

func init() {
	define(relation{
		id: pgNamespace, name: "pg_namespace", byHolder: []string{"oid"}, byValue: []string{"nspname"},
		columns: `oid oid, nspname name, nspowner oid, nspacl aclitem[]`,
		describe: each(func(b *builder, s *catalog.Schema) {
			b.add(Row{"oid": s.ID, "nspname": s.Name, "nspowner": s.Owner, "nspacl": b.acl(s)})
		}),
	})
	define(relation{
		id: pgDatabase, name: "pg_database", personal: true,
		columns: `oid oid, datname name, datdba oid, encoding int4=6, datlocprovider char=b, datistemplate bool, datallowconn bool=t,
			dathasloginevt bool, datconnlimit int4=-1, datfrozenxid xid, datminmxid xid, dattablespace oid=1663,
			datcollate text=C.UTF-8, datctype text=C.UTF-8, datlocale text=C.UTF-8, daticurules text,
			datcollversion text, datacl aclitem[]`,
		fixed: func(b *builder) {
			// These can be named in CREATE DATABASE. Nobody can connect to them, so they stay empty.
			for id, name := range []string{1: "template1", 4: "template0"} {
				if name != "" {
					b.add(Row{
						"oid": id, "datname": name, "datdba": catalog.Superuser, "datistemplate": true, "datallowconn": false,
						"datacl": []string{"=c/postgres", "postgres=CTc/postgres"},
					})
				}
			}
			for _, db := range b.databases() {
				b.add(Row{
					"oid": db.ID, "datname": db.Name, "datdba": db.Owner, "datacl": b.acl(db),
					"datistemplate": db.Template, "datallowconn": !db.Closed, "datconnlimit": *cmp.Or(db.ConnectionLimit, new(-1)),
				})
			}
		},
	})
	define(relation{
		id: 2396, name: "pg_shdescription", personal: true, columns: `objoid oid, classoid oid, description text`,
		fixed: func(b *builder) {
			for _, db := range b.databases() {
				if db.Comment != "" {
					b.add(Row{"objoid": db.ID, "classoid": pgDatabase, "description": db.Comment})
				}
			}
			for _, u := range b.catalog.Access.Roles() {
				if u.Comment != "" {
					b.add(Row{"objoid": u.ID, "classoid": pgAuthID, "description": u.Comment})
				}
			}
		},
	})
	define(relation{
		id: 2601, name: "pg_am", columns: `oid oid, amname name, amhandler regproc, amtype char`,
		fixed: func(b *builder) {
			b.add(Row{"oid": heapMethod, "amname": "heap", "amtype": "t"})
			for _, kind := range indexam.Kinds {
				b.add(Row{"oid": kind.OID, "amname": kind.Name, "amtype": "i"})
			}
		},
	})
	define(relation{
		id: 1213, name: "pg_tablespace", columns: `oid oid, spcname name, spcowner oid=10, spcacl aclitem[], spcoptions text[]`,
		fixed: func(b *builder) { b.add(Row{"oid": 1663, "spcname": "pg_default"}) },
	})
	define(relation{
		id: pgExtension, name: "pg_extension",
		columns: `oid oid, extname name, extowner oid=10, extnamespace oid=11, extrelocatable bool, extversion text=1.0,
			extconfig oid[], extcondition text[]`,
		fixed: func(b *builder) { b.add(Row{"oid": plpgsqlID, "extname": "plpgsql"}) },
		describe: each(func(b *builder, e *catalog.Extension) {
			b.add(Row{"oid": e.ID, "extname": e.Name, "extnamespace": e.Home, "extrelocatable": true,
				"extversion": builtin.FindExtension(e.Name).Version})
		}),
	})
	available := append([]builtin.Extension{builtin.PLpgSQL}, builtin.Extensions...)
	defineSet("pg_available_extensions() setof(name name, default_version text, comment text)", func(*lookup, []types.Value) exec.RowList {
		var rows [][]types.Value
		for _, e := range available {
			rows = append(rows, []types.Value{types.NewText(e.Name), types.NewText(e.Version), types.NewText(e.Comment)})
		}
		return rows
	})
	define(relation{
		name: "pg_available_extensions", columns: `name name, default_version text, installed_version text, comment text`,
		fixed: func(b *builder) {
			for _, e := range available {
				entry, err := b.catalog.Named(0, catalog.Extensions, e.Name)
				b.note(err)
				installed := ""
				if entry.ID != 0 || e.Name == "plpgsql" {
					installed = e.Version
				}
				b.add(Row{
					"name": e.Name, "default_version": e.Version, "comment": e.Comment,
					"installed_version": installed,
				})
			}
		},
	})
	define(relation{
		id: 3394, name: "pg_init_privs", columns: `objoid oid, classoid oid, objsubid int4, privtype char=i, initprivs aclitem[]`,
		fixed: func(b *builder) {
			b.add(Row{"objoid": catalog.PublicSchema, "classoid": pgNamespace, "initprivs": b.acl(catalog.InitialSchema)})
		},
	})
	ofSession("pg_settings", `name text, setting text, unit text, category text, short_desc text, extra_desc text, context text,
		vartype text, source text, min_val text, max_val text, enumvals text[], boot_val text, reset_val text,
		sourcefile text, sourceline int4?, pending_restart bool`)
	ofSession("pg_cursors", `name text, statement text, is_holdable bool, is_binary bool, is_scrollable bool, creation_time timestamptz`)
	ofSession("pg_prepared_statements", `name text, statement text, prepare_time timestamptz, parameter_types regtype[],
		result_types regtype[], from_sql bool, generic_plans int8, custom_plans int8`)
	ofSession("pg_locks", `locktype text, database oid?, relation oid?, page int4?, tuple int2?, virtualxid text, transactionid xid?,
		classid oid?, objid oid?, objsubid int2?, virtualtransaction text, pid int4?, mode text, granted bool, fastpath bool,
		waitstart timestamptz`)
	ofSession("pg_stat_activity", `datid oid, datname name, pid int4, leader_pid int4?, usesysid oid, usename name,
		application_name text, client_addr inet, client_hostname text, client_port int4?, backend_start timestamptz,
		xact_start timestamptz, query_start timestamptz, state_change timestamptz, wait_event_type text, wait_event text,
		state text, backend_xid xid?, backend_xmin xid?, query_id int8, query text, backend_type text=client backend`)
	ofSession("pg_stat_progress_copy", `pid int4, datid oid, datname name, relid oid?, command text, type text, bytes_processed int8,
		bytes_total int8, tuples_processed int8, tuples_excluded int8, tuples_skipped int8`)
	ofSession("pg_stat_progress_create_index", `pid int4, datid oid, datname name, relid oid?, index_relid oid?, command text, phase text,
		lockers_total int8, lockers_done int8, current_locker_pid int8, blocks_total int8, blocks_done int8, tuples_total int8,
		tuples_done int8, partitions_total int8, partitions_done int8`)
}

func ofSession(name, columns string) {
	define(relation{name: name, columns: columns, personal: true, fixed: func(b *builder) {
		b.note(b.session.SystemRows(name, func(row Row) { b.add(row) }))
	}})
}

func (l *lookup) databases() []*catalog.Database {
	all, err := l.catalog.Databases()
	l.note(err)
	return all
}
