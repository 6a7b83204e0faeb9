package catalog

import (
	"reflect"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/txn"
)

// forOlderRows returns the newest descriptor of a table in the form in which it can read the rows of an
// older snapshot. An index that has been built or rebuilt since lacks the entries of those rows, so it is
// kept up, but not searched. A table whose rows another transaction has moved keeps its old descriptor,
// so it can still be read, and is stale to writers.
func (c *Snapshot) forOlderRows(newest Descriptor) (Descriptor, error) {
	t, ok := newest.(*Table)
	if !ok || c.rows == nil {
		return newest, nil
	}
	committed := c.rows.At(c.rows.Revision())
	then, err := store{reader: committed, database: c.Database.ID}.descriptor(t.ID)
	old, ok := then.(*Table)
	moved := ok && old.Storage != t.Storage
	switch {
	case !ok, moved && t.revision == txn.Uncommitted:
		return newest, err
	case moved:
		return old, nil
	}
	for _, x := range t.Indexes {
		was := old.IndexByID(x.ID)
		x.newerThanRows = was == nil || was.Building || was.Storage != x.Storage
	}
	return t, nil
}

// checkBounds refuses a partition that forOlderRows shows as it was before it got its present bounds.
func (c *Snapshot) checkBounds(partition *Table) error {
	if c.rows == nil {
		return nil
	}
	newest, err := c.store.descriptor(partition.ID)
	if t, ok := newest.(*Table); ok && t.Storage != partition.Storage && !reflect.DeepEqual(t.Partition, partition.Partition) {
		return ConcurrentlyAltered(partition)
	}
	return err
}

// ConcurrentlyAltered is the error of a transaction whose snapshot is too old for a table's definition.
func ConcurrentlyAltered(t *Table) error {
	return sqlerr.New(sqlerr.SerializationFailure,
		`could not serialize access due to a concurrent change to the definition of "%s"`, t.Name)
}
