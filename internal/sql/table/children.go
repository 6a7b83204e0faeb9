package table

import (
	"bytes"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// children holds the rows that refer to some keys of a parent.
type children struct {
	fk *foreignKey
	// byParent has an entry for each key that is sought, by its fingerprint.
	byParent map[string]*family
	values   []types.Value // scratch
	buffer   []byte        // scratch
	memory   memory.Reservation
}

// childBytes is what a child takes in its family, beside its key.
const childBytes = 48

// free takes nil as no children.
func (c *children) free() {
	if c != nil {
		c.memory.Free()
	}
}

func (c *children) adopt(ctx context.Context, f *family, key []byte) error {
	f.rows = append(f.rows, bytes.Clone(key))
	return c.memory.Grow(ctx, childBytes+len(key))
}

// family is the row keys of the children of one parent key.
type family struct {
	rows [][]byte
	// next is the family whose parent comes next, and prefetched is set once the rows have been read ahead.
	next       *family
	prefetched bool
}

// prefetch reads some of a family's rows ahead, with as many of the following families as make up a batch.
func (c *children) prefetch(f *family, rows [][]byte) error {
	if f.prefetched {
		return nil
	}
	keys := slices.Clone(rows)
	for f = f.next; f != nil && len(keys)+len(f.rows) <= maxBatchLocks; f = f.next {
		keys = append(keys, f.rows...)
		f.prefetched = true
	}
	return c.fk.child.session.Txn.Prefetch(keys)
}

func (c *children) of(parentValues []types.Value) *family {
	return c.byParent[string(c.fingerprint(parentValues))]
}

// fingerprint returns bytes that are the same for equal values, and good until the next call.
func (c *children) fingerprint(values []types.Value) []byte {
	c.buffer = c.buffer[:0]
	for _, v := range values {
		c.buffer = types.AppendKey(c.buffer, v, types.Order{})
	}
	return c.buffer
}

// familyOf returns the family of a child's row, or nil if its parent is not sought.
func (c *children) familyOf(ctx context.Context, row []types.Value) (*family, error) {
	for i, slot := range c.fk.Columns {
		c.values[i] = row[slot]
	}
	values, err := c.fk.inParentTypes(ctx, c.values)
	if err != nil {
		return nil, err
	}
	return c.of(values), nil
}

// add puts a row in its family, if it has one.
func (c *children) add(ctx context.Context, key []byte, row []types.Value) error {
	f, err := c.familyOf(ctx, row)
	if f == nil {
		return err
	}
	return c.adopt(ctx, f, key)
}

// lockChildren finds and locks the rows that refer to the events' keys. No others can appear through
// other transactions, since the parents are locked. The result must be freed.
func (fk *foreignKey) lockChildren(ctx context.Context, events []*event, mode lockmgr.Mode) (*children, error) {
	c := &children{fk: fk, byParent: make(map[string]*family, len(events)), values: make([]types.Value, len(fk.Columns))}
	c.memory = fk.child.session.Memory.Reserve("the rows that a foreign key leads to")
	if err := c.findAndLock(ctx, events, mode); err != nil {
		c.free()
		return nil, err
	}
	return c, nil
}

func (c *children) findAndLock(ctx context.Context, events []*event, mode lockmgr.Mode) error {
	fk := c.fk
	tableMode := lockmgr.RowExclusive
	if mode == lockmgr.ForKeyShare {
		tableMode = lockmgr.RowShare
	}
	if err := fk.lockChildPartitions(ctx, tableMode); err != nil {
		return err
	}
	var families []*family
	var sought [][]types.Value
	for _, e := range events {
		if c.of(e.values) == nil {
			families = append(families, new(family))
			sought = append(sought, e.values)
			c.byParent[string(c.fingerprint(e.values))] = families[len(families)-1]
		}
	}
	for i := 1; i < len(families); i++ {
		families[i-1].next = families[i]
	}
	t := fk.child.session.Txn
	seen := t.Latest().Revision()
	// Above READ COMMITTED, a child that is to be written must be as the snapshot has it.
	bySnapshot := mode != lockmgr.ForKeyShare && t.Isolation() != txn.ReadCommitted
	if bySnapshot {
		seen = t.Snapshot().Revision()
	}
	for _, leaf := range fk.childLeaves() {
		if err := c.search(ctx, leaf, sought); err != nil {
			return err
		}
	}
	if err := c.lock(ctx, families, mode); err != nil || t.Latest().Revision() == seen {
		return err
	}
	for _, f := range families {
		if err := c.recheck(ctx, f, seen, mode, bySnapshot); err != nil {
			return err
		}
	}
	return nil
}

func (c *children) lock(ctx context.Context, families []*family, mode lockmgr.Mode) error {
	s := c.fk.child.session
	var locks []lockmgr.Lock
	for _, f := range families {
		for _, key := range f.rows {
			if len(locks) == maxBatchLocks {
				if err := s.Lock(ctx, lockmgr.Wait, locks...); err != nil {
					return err
				}
				locks = locks[:0]
			}
			w, _ := c.fk.childAt(key)
			locks = append(locks, w.lockOn(key, mode))
		}
	}
	if len(locks) == 0 {
		return nil
	}
	return s.Lock(ctx, lockmgr.Wait, locks...)
}

// search adds the rows of one leaf to the families. Without an index, or if the types differ, one pass
// over the leaf serves all the keys.
func (c *children) search(ctx context.Context, leaf *catalog.HierarchyNode, sought [][]types.Value) error {
	fk, latest := c.fk, c.fk.child.session.Txn.Latest()
	own := leaf.OwnSlots(fk.Columns)
	x, keys := searchIndex(leaf.Table, own)
	if x == nil || fk.casts != nil {
		return NewMappedScanner(leaf.Table, nil, own, fk.Columns).Each(ctx, latest, nil, func(key []byte, row []types.Value) error {
			return c.add(ctx, key, row)
		})
	}
	scanner := NewMappedScanner(leaf.Table, x, own, fk.Columns)
	equal := make([]types.Value, keys)
	for _, values := range sought {
		for i := range equal {
			equal[i] = values[slices.Index(own, x.Keys[i].Column)]
		}
		// The index may have only some of the columns, and so yield the children of other keys too.
		wanted := c.of(values)
		err := scanner.Each(ctx, latest, equal, func(key []byte, row []types.Value) error {
			f, err := c.familyOf(ctx, row)
			if f != wanted {
				return err
			}
			return c.adopt(ctx, f, key)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// searchIndex returns the index with the most leading keys among the slots, and
// how many those are. It must hold all the table's rows, in the order of its keys.
func searchIndex(t *catalog.Table, slots []int) (best *catalog.Index, keys int) {
	for _, x := range t.Indexes {
		n := 0
		for n < len(x.Keys) && slices.Contains(slots, x.Keys[n].Column) {
			n++
		}
		if n > keys && x.Readable() && indexam.For(t, x).Capabilities().KeyLookup && x.Where == nil {
			best, keys = x, n
		}
	}
	return best, keys
}

// recheck follows the rows of a family through the commits since a revision, and keeps those that
// still belong to it.
func (c *children) recheck(ctx context.Context, f *family, seen mvcc.Revision, mode lockmgr.Mode, refuseChanges bool) error {
	row := c.fk.child.newRow()
	kept := f.rows[:0]
	for _, key := range f.rows {
		w, leaf := c.fk.childAt(key)
		own := leaf.FromRoot(row)
		key, state, err := w.lockRow(ctx, seen, key, mode, lockmgr.Wait, nil, own)
		leaf.ToRoot(own, row)
		switch {
		case err != nil:
			return err
		case state != Unchanged && refuseChanges:
			return concurrentChange(state)
		case state == Gone:
			continue
		}
		now, err := c.familyOf(ctx, row)
		if err != nil {
			return err
		}
		if now == f {
			kept = append(kept, key)
		}
	}
	f.rows = kept
	return nil
}

// checkChildren refuses the first event's key if a child refers to it. It marks the others that have no
// children as passed. Unless restrict is set, another parent may have taken a key over.
func (fk *foreignKey) checkChildren(ctx context.Context, events []*event, restrict bool) error {
	var gone []*event
	for _, e := range events {
		if !restrict {
			successor, err := fk.parent.rowKeyAt(fk.parentKey(e.values))
			if err != nil {
				return err
			}
			e.passed = successor != nil
		}
		if !e.passed {
			gone = append(gone, e)
		}
	}
	if gone == nil {
		return nil
	}
	c, err := fk.lockChildren(ctx, gone, lockmgr.ForKeyShare)
	if err != nil {
		return err
	}
	defer c.free()
	for _, e := range gone {
		e.passed = len(c.of(e.values).rows) == 0
	}
	if events[0].passed {
		return nil
	}
	return fk.stillReferenced(events[0].values, restrict)
}

func (fk *foreignKey) stillReferenced(values []types.Value, restrict bool) error {
	code := sqlerr.ForeignKeyViolation
	setting := ""
	still := "still "
	if restrict {
		code = sqlerr.RestrictViolation
		setting = "RESTRICT setting of "
		still = ""
	}
	child, parent := fk.child, fk.parent
	e := child.violation(code, fk.Name, `update or delete on table "%s" violates %sforeign key constraint "%s" on table "%s"`,
		parent.table.Name, setting, fk.Name, child.table.Name)
	return parent.withKey(e, parent.keysOf(fk.ParentColumns), values, "is "+still+`referenced from table "`+child.table.Name+`"`)
}
