package catalog

import (
	"github.com/quoratedb/quorate/internal/mvcc"
)

// The objects that Quorate has and PostgreSQL has not. They can be named, but are never listed, so
// that no tool dumps or reflects them.
const (
	KeysTable     ID = 14000 // etcd.kv, which the other relations follow
	EtcdSchema    ID = 14100
	QuorateSchema ID = 14101
)

func (id ID) native() bool { return id >= KeysTable && id <= QuorateSchema }

// Writable reports whether statements can change and lock the relation's rows.
func (t *Table) Writable() bool { return t.Kind == Ordinary || t.ID == KeysTable }

// ChangedSince reports whether an object has been created, altered or dropped after a revision.
func (c *Snapshot) ChangedSince(id ID, revision mvcc.Revision) (bool, error) {
	row, err := c.store.get(objectRow(id))
	return len(row.Value) == 0 || row.Revision > revision, err
}

// VersionKey is the key of the row that all DDL in the database writes.
func (c *Snapshot) VersionKey() []byte { return c.versionKey }
