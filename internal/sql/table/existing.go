package table

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/types"
)

const (
	// The keys that have been sought are remembered while memory is plentiful, up to maxSoughtBytes.
	maxSoughtBytes = 64 << 20
	// soughtKeyBytes is what one takes beside its bytes.
	soughtKeyBytes = 64
)

// existingChildren checks the rows of a child table that nobody else can write, a batch at a time.
type existingChildren struct {
	fk *foreignKey
	// keys has the unique keys that are to be found, and values those of the first child of each.
	keys   [][]byte
	values [][]types.Value
	bytes  int
	// last has the values of the latest child. Those of one parent mostly lie together.
	last []types.Value
	// sought spares a parent with many scattered children a search for each.
	sought       map[string]struct{}
	soughtMemory memory.Reservation
}

// newExistingChildren returns a check that must be closed.
func newExistingChildren(fk *foreignKey) *existingChildren {
	return &existingChildren{fk: fk, sought: map[string]struct{}{}, soughtMemory: fk.child.session.Memory.Reserve("the keys of a parent table")}
}

func (c *existingChildren) close() { c.soughtMemory.Free() }

// add takes a row. It may return the error of an earlier one, and after any error so may check.
func (c *existingChildren) add(ctx context.Context, row []types.Value) error {
	fk := c.fk
	if c.last != nil && slices.EqualFunc(fk.Columns, c.last, func(slot int, v types.Value) bool { return types.Identical(row[slot], v) }) {
		return nil
	}
	values := pick(row, fk.Columns)
	c.last = values
	if !needsParent(fk.ForeignKey, values) {
		return nil
	}
	if slices.ContainsFunc(values, types.Value.IsNull) {
		return fk.missingParent(values)
	}
	uniqueKey, err := fk.referredKey(ctx, values)
	if err != nil || c.wasSought(uniqueKey) {
		return err
	}
	c.keys = append(c.keys, uniqueKey)
	c.values = append(c.values, values)
	c.bytes += len(uniqueKey) + rowBytes(values)
	if len(c.keys) < maxBatchLocks && c.bytes < maxBatchBytes {
		return nil
	}
	return c.check()
}

// wasSought reports whether an earlier child is known to have had this key.
func (c *existingChildren) wasSought(uniqueKey []byte) bool {
	_, found := c.sought[string(uniqueKey)]
	if !found && c.soughtMemory.Bytes() < maxSoughtBytes && c.soughtMemory.TryGrow(soughtKeyBytes+len(uniqueKey)) {
		c.sought[string(uniqueKey)] = struct{}{}
	}
	return found
}

// check refuses the first child of the batch that has no parent, and empties the batch.
func (c *existingChildren) check() error {
	keys, values := c.keys, c.values
	c.keys = keys[:0]
	c.values = values[:0]
	c.bytes = 0
	if err := c.fk.parent.session.Txn.Prefetch(slices.Clone(keys)); err != nil {
		return err
	}
	for i, uniqueKey := range keys {
		key, err := c.fk.parent.rowKeyAt(uniqueKey)
		if err != nil {
			return err
		}
		if key == nil {
			return c.fk.missingParent(values[i])
		}
	}
	return nil
}
