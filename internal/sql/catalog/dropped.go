package catalog

import (
	"slices"

	"github.com/quoratedb/quorate/internal/txn"
)

// The past of a dropped relation is read with the privileges that it had as it was dropped. History
// has its last committed descriptor, but that is not always the last one:
//
//  1. A transaction revokes a privilege, which writes the descriptor.
//  2. It drops the relation, which replaces that write with a delete.
//  3. It commits, and history never learns of the revocation.
//
// So in step 2 the descriptor is copied to a span of its own, which goes with the relation's rows.

// droppedSpan holds those copies, by the relation's ID.
const droppedSpan ID = 1

func (c *Snapshot) droppedKey(id ID) []byte {
	return appendID(AppendSpan(nil, c.Database.ID, droppedSpan), id)
}

// keepLastDescriptor is called before a relation is removed.
func (e *Editor) keepLastDescriptor(t *Table) error {
	row, err := e.store.get(objectRow(t.ID))
	if err != nil || row.Revision != txn.Uncommitted || t.Temporary {
		return err
	}
	key := e.droppedKey(t.ID)
	e.txn.DropSpan(slices.Clone(key), PrefixEnd(slices.Clone(key)))
	return e.txn.Amend(key, row.Value)
}

// dropped returns the last descriptor of a relation, as it was stored, if history still has it.
func (c *Snapshot) dropped(id ID) (*Table, error) {
	row, found, err := c.store.reader.Get(c.droppedKey(id))
	if !found && err == nil {
		row, found, err = c.store.reader.Last(objectRow(id).key(c.Database.ID))
	}
	if !found {
		return nil, err
	}
	d, err := decodeDescriptor(row.Value)
	t, _ := d.(*Table)
	return t, err
}
