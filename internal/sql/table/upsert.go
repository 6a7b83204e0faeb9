package table

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// Upsert is the outcome of InsertOrFind.
type Upsert uint8

// The outcomes.
const (
	Inserted   Upsert = iota
	Found             // another row has the keys
	FoundOwn          // another row has the keys, and was written since the statement began
	Suppressed        // by a trigger
)

// InsertOrFind inserts row, unless another has its keys in one of the arbiters, and returns the key of
// the one or the other. Nil stands for all unique indexes. With lock set, the other row is locked for an
// update and read into existing.
func (t *Target) InsertOrFind(ctx context.Context, row []types.Value, arbiters []*catalog.Index, lock bool,
	existing []types.Value,
) ([]byte, Upsert, error) {
	s := t.writer.session
	leaf, err := t.leafFor(ctx, row)
	if err != nil {
		return nil, 0, err
	}
	arbiters, err = leaf.ownArbiters(arbiters)
	if err != nil {
		return nil, 0, err
	}
	own := leaf.node.FromRoot(row)
	if proceed, err := leaf.prepareInsert(ctx, own); !proceed {
		return nil, Suppressed, err
	}
	leaf.node.ToRoot(own, row)
	key, conflicts, err := leaf.writer.findConflict(ctx, own, arbiters, lock)
	isOwn := false
	if err == nil && conflicts && lock && key != nil {
		isOwn, err = s.Snapshot().Overwritten(key)
	}
	switch {
	case err != nil:
		return nil, 0, err
	case conflicts && key == nil:
		return nil, Found, nil
	case isOwn:
		return key, FoundOwn, nil
	case conflicts:
		other := leaf.node.FromRoot(existing)
		var needed []int
		if lock {
			needed = leaf.node.OwnSlots(t.change.Needed)
		}
		err = leaf.writer.readConflict(key, needed, other)
		leaf.node.ToRoot(other, existing)
		return key, Found, err
	}
	key, err = leaf.insert(ctx, own)
	if err != nil {
		return nil, 0, err
	}
	if err := s.Flush(ctx); err != nil {
		return nil, 0, err
	}
	return key, Inserted, t.capture(ctx, syntax.OnInsert, nil, row)
}

// ownArbiters returns the indexes of a leaf that stand for the arbiters of the root.
func (t *Target) ownArbiters(arbiters []*catalog.Index) ([]*catalog.Index, error) {
	if t.node == nil {
		return arbiters, nil
	}
	own := slices.Clone(arbiters)
	for i, x := range arbiters {
		own[i] = t.node.IndexUnder(x)
		if x.Building || own[i] == nil {
			return nil, sqlerr.New(sqlerr.InvalidColumnReference, `index "%s" is not valid`, x.Name)
		}
	}
	return own, nil
}

// findConflict looks for a row that has the keys of row in one of the arbiters, and returns its key,
// which is nil for an EXCLUDE constraint. If there is none, the keys are locked, and so stay free.
func (w *Writer) findConflict(ctx context.Context, row []types.Value, arbiters []*catalog.Index, lock bool) (key []byte, conflicts bool, err error) {
	s := w.session
	if err := s.Flush(ctx); err != nil { // Another part of the statement may have inserted the row.
		return nil, false, err
	}
	if excluded, err := w.excluded(ctx, row, arbiters); excluded || err != nil {
		return nil, true, err
	}
	if arbiters == nil {
		arbiters = slices.DeleteFunc(slices.Clone(w.table.Indexes), func(x *catalog.Index) bool { return !x.Unique })
	}
	// A deferrable key cannot tell now whether the row conflicts. That is an error only if none of
	// the arbiters before it finds a conflict.
	deferrable := slices.IndexFunc(arbiters, func(x *catalog.Index) bool { return x.Deferrable })
	if deferrable >= 0 {
		arbiters = arbiters[:deferrable]
	}
	keyLocks, err := w.keyLocks(ctx, row, arbiters)
	if err != nil {
		return nil, false, err
	}
	// We must look before we know what to lock: the conflicting row if there is one, and else the keys.
	// While we wait for that lock, its holder may delete the row, or insert one with our keys. So we look
	// again under the lock, and go round until the answer is the same.
	var locked []byte
	mode := lockmgr.AwaitDelete
	if lock {
		mode = lockmgr.ForNoKeyUpdate
	}
	for claimed := false; ; {
		key, err = w.holderOf(keyLocks)
		switch {
		case err != nil:
			return nil, false, err
		case key == nil && deferrable >= 0:
			return nil, false, deferrableArbiter()
		case key == nil && claimed:
			return nil, false, nil
		case key == nil:
			claimed = true
			err = s.Lock(ctx, lockmgr.Wait, keyLocks...)
		case !slices.Equal(key, locked):
			locked = key
			err = s.Lock(ctx, lockmgr.Wait, w.lockOn(key, mode))
		default:
			return key, true, nil
		}
		if err != nil {
			return nil, false, err
		}
	}
}

func deferrableArbiter() error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState,
		"ON CONFLICT does not support deferrable unique constraints/exclusion constraints as arbiters")
}

// keyLocks returns locks on the keys that row would take in the arbiters.
func (w *Writer) keyLocks(ctx context.Context, row []types.Value, arbiters []*catalog.Index) ([]lockmgr.Lock, error) {
	var locks []lockmgr.Lock
	for _, arbiter := range arbiters {
		x := w.clustered
		if !arbiter.Clustered {
			x = w.compiledIndex(arbiter.ID)
		}
		if in, err := x.load(ctx, row); err != nil {
			return nil, err
		} else if in && indexam.IsWholeKey(x.Index, x.values) {
			locks = append(locks, w.keyLockOn(w.keep(w.prefix(x))))
		}
	}
	return locks, nil
}

// holderOf returns the key of the first row that has one of the keys, or nil.
func (w *Writer) holderOf(keyLocks []lockmgr.Lock) ([]byte, error) {
	for _, claim := range keyLocks {
		if key, err := w.rowKeyAt(claim.Key); key != nil || err != nil {
			return key, err
		}
	}
	return nil, nil
}

// rowKeyAt returns the key of the row that now has a unique key, or nil.
func (w *Writer) rowKeyAt(unique []byte) ([]byte, error) {
	stored, found, err := w.session.Txn.Latest().Get(unique)
	if !found {
		return nil, err
	}
	span := catalog.AppendSpan(w.session.buffer[:0], w.table.Database, w.table.Storage)
	if slices.Equal(span, unique[:len(span)]) {
		return unique, nil
	}
	rowKey, _, err := indexam.SplitEntry(stored.Value)
	return w.keep(append(span, rowKey...)), err
}

func (w *Writer) readConflict(key []byte, needed []int, existing []types.Value) error {
	t := w.session.Txn
	stored, found, err := t.Latest().Get(key)
	switch {
	case err != nil:
		return err
	case t.Isolation() != txn.ReadCommitted && txn.CommittedAfter(stored.Revision, t.Snapshot().Revision()):
		return concurrentChange(Changed)
	case !found: // it was not locked, and its values are not wanted
		return nil
	}
	return w.decodeLocked(key, stored.Value, needed, existing)
}
