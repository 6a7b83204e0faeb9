// Package native is what Quorate adds to PostgreSQL, in the schemas etcd and quorate: etcd's keys
// as a table, reading the past, change feeds, and the list of members.
//
// Nothing here is stored. Each relation and function reads the store through the statement's
// transaction, so keys and tables always show the same revision.
//
// Invariants:
//
//   - A key that the user may not read is dropped before any of the query sees it, so no error,
//     count or plan depends on it.
//   - The past is read with today's privileges.
//   - What history no longer has is an error, and never an empty answer. Only etcd.history is
//     defined as what is left.
package native

import (
	"context"

	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// Session is what this package needs of a session. The builtin.Session of its functions must be one.
type Session interface {
	builtin.Env
	Catalog() *catalog.Catalog
	Txn() *txn.Txn
	Member() *replica.Replica
	Tables() *table.Session
}

// relation is a virtual relation, and the source of its rows.
type relation struct {
	table *catalog.Table
	scan  func(context.Context, Session, exec.VirtualScan) (exec.RowSource, error)
	// hasPast is set if it can be read at an earlier revision.
	hasPast bool
}

var relations = []relation{
	{kvTable, scanKeys, true},
	{historyTable, scanHistory, true},
	{leasesTable, scanLeases, false},
	{membersTable, scanMembers, false},
}

// Tables returns the descriptors of the relations.
func Tables() []*catalog.Table {
	tables := make([]*catalog.Table, len(relations))
	for i, r := range relations {
		tables[i] = r.table
	}
	return tables
}

// Scanner returns the source of this package's relations, which leaves all others to rest.
func Scanner(s Session, rest exec.VirtualTables) exec.VirtualTables { return scanner{s, rest} }

type scanner struct {
	session Session
	rest    exec.VirtualTables
}

func (s scanner) Scan(ctx context.Context, scan exec.VirtualScan) (exec.RowSource, error) {
	for _, r := range relations {
		switch {
		case r.table.ID != scan.Table.ID:
		case scan.Reader.Past() && !r.hasPast:
			return nil, noPast(scan.Table)
		default:
			return r.scan(ctx, s.session, scan)
		}
	}
	if scan.Table.Sequence != nil && scan.Reader.Past() {
		return nil, noPast(scan.Table)
	}
	return s.rest.Scan(ctx, scan)
}

func noPast(t *catalog.Table) error {
	return sqlerr.New(sqlerr.FeatureNotSupported, `"%s" keeps no history, and cannot be read AS OF SYSTEM TIME`, t.Name)
}

func declare(id, schema catalog.ID, name string, columns ...types.Field) *catalog.Table {
	t := &catalog.Table{
		Object: catalog.Object{ID: id, Name: name, Schema: schema, Owner: catalog.Superuser},
		Kind:   catalog.Virtual, SchemaName: map[catalog.ID]string{catalog.EtcdSchema: "etcd", catalog.QuorateSchema: "quorate"}[schema],
	}
	for _, field := range columns {
		c := &catalog.Column{Name: field.Name}
		c.SetType(field.Type)
		t.Columns = append(t.Columns, c)
	}
	return t
}

func column(name string, t *types.Type) types.Field { return types.Field{Name: name, Type: t} }

// indexed declares that a relation can be searched by each of some columns. A Btree also yields
// ranges, in order.
func indexed(t *catalog.Table, kind *indexam.Kind, unique bool, slots ...int) *catalog.Table {
	for _, slot := range slots {
		c := t.Columns[slot]
		t.Indexes = append(t.Indexes, &catalog.Index{
			Name: t.Name + "_" + c.Name, Method: kind.Name, Unique: unique, Keys: []catalog.IndexKey{{Column: slot, Type: c.Type}},
		})
	}
	return t
}

// searchedSlot is the column that a scan searches by, or -1.
func searchedSlot(scan exec.VirtualScan) int {
	if scan.Index == nil {
		return -1
	}
	return scan.Index.Keys[0].Column
}
