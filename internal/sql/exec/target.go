package exec

import (
	"context"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// KeyTable does for etcd.kv what package table does for stored tables.
type KeyTable interface {
	tableLocks
	rowWriter
}

// tableLocks is the part of [table.Session] that locks.
type tableLocks interface {
	LockTable(ctx context.Context, t *catalog.Table, mode lockmgr.Mode, wait lockmgr.WaitPolicy) error
	LockRows(ctx context.Context, t *catalog.Table, keys [][]byte, mode lockmgr.Mode) error
	LockRow(ctx context.Context, t *catalog.Table, snapshot *txn.Reader, key []byte, mode lockmgr.Mode, wait lockmgr.WaitPolicy,
		needed []int, row []types.Value) ([]byte, table.RowState, error)
}

// storedLocks is what only stored tables offer besides.
type storedLocks interface {
	LockFirstFree(ctx context.Context, t *catalog.Table, keys [][]byte, mode lockmgr.Mode) (int, error)
}

// rowWriter is what [table.Target] does for a statement.
type rowWriter interface {
	Begin(ctx context.Context) error
	End(ctx context.Context) error
	CheckUnmodified(key []byte) error
	Insert(ctx context.Context, row []types.Value) (bool, error)
	InsertOrFind(ctx context.Context, row []types.Value, arbiters []*catalog.Index, lock bool,
		existing []types.Value) ([]byte, table.Upsert, error)
	Update(ctx context.Context, key []byte, old, row []types.Value) (bool, error)
	Delete(ctx context.Context, key []byte, old []types.Value) (bool, error)
}

func (m *machine) locksOf(t *catalog.Table) tableLocks {
	if t.ID == catalog.KeysTable {
		return m.env.Keys
	}
	return m.env.Tables
}
