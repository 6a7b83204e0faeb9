package table

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// RowState says what became of a row between a snapshot and the grant of its lock.
type RowState uint8

// The states of a locked row.
const (
	Unchanged RowState = iota // or changed only by this transaction
	Changed                   // the statement must test it again
	Gone
)

// LockRow locks the row that snapshot has at key, and fills row with its newest
// version. If its key has changed, the row is followed, and the key returned is
// the new one. Above READ COMMITTED, a change that conflicts with the lock's mode
// is a serialization failure. Slots that are not needed may be left with references.
func (s *Session) LockRow(ctx context.Context, t *catalog.Table, snapshot *txn.Reader, key []byte,
	mode lockmgr.Mode, wait lockmgr.WaitPolicy, needed []int, row []types.Value,
) ([]byte, RowState, error) {
	w := s.writerFor(t)
	asked := key
	key, state, err := w.lockRow(ctx, snapshot.Revision(), key, mode, wait, needed, row)
	if state == Unchanged || err != nil || s.Txn.Isolation() == txn.ReadCommitted {
		return key, state, err
	}
	if mode == lockmgr.ForKeyShare && state == Changed && bytes.Equal(key, asked) {
		return key, Unchanged, w.sameKeysAsIn(snapshot, key, needed, row)
	}
	return key, state, concurrentChange(state)
}

// sameKeysAsIn replaces the newest version of a row by the snapshot's, if their keys are the same.
func (w *Writer) sameKeysAsIn(snapshot *txn.Reader, key []byte, needed []int, row []types.Value) error {
	newest := slices.Clone(row)
	stored, found, err := snapshot.Get(key)
	if found {
		err = cmp.Or(w.compile(), w.decode(snapshot, stored.Value, needed, row))
	}
	if err == nil && (!found || differ(newest, row, w.keySlots)) {
		return concurrentChange(Changed)
	}
	return err
}

func concurrentChange(state RowState) error {
	what := "update"
	if state == Gone {
		what = "delete"
	}
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent %s", what)
}

// LockRows takes in one round trip the locks that LockRow will ask for, and reads the rows ahead. It keeps
// the keys, and may reorder them.
func (s *Session) LockRows(ctx context.Context, t *catalog.Table, keys [][]byte, mode lockmgr.Mode) error {
	return lockAndPrefetch(ctx, s, s.locksOn(t, keys, mode), keys)
}

func lockAndPrefetch(ctx context.Context, s *Session, locks []lockmgr.Lock, keys [][]byte) error {
	if err := s.Lock(ctx, lockmgr.Wait, locks...); err != nil {
		return err
	}
	return s.Txn.Prefetch(keys)
}

// LockFirstFree locks the first of the rows that nobody else has, and returns how many it passed.
func (s *Session) LockFirstFree(ctx context.Context, t *catalog.Table, keys [][]byte, mode lockmgr.Mode) (int, error) {
	return s.Txn.LockFirstFree(ctx, s.locksOn(t, keys, mode))
}

// LockIfStored returns the lock on the row with a primary key, or nil if Latest has no such row.
func (s *Session) LockIfStored(t *catalog.Table, values []types.Value, mode lockmgr.Mode) (*lockmgr.Lock, error) {
	key := indexam.AppendKeys(nil, t, t.ClusteredIndex(), values)
	if _, found, err := s.Txn.Latest().Get(key); !found {
		return nil, err
	}
	return new(s.writerFor(t).lockOn(key, mode)), nil
}

// locksOn returns a list that is valid until the next.
func (s *Session) locksOn(t *catalog.Table, keys [][]byte, mode lockmgr.Mode) []lockmgr.Lock {
	w := s.writerFor(t)
	s.locks = s.locks[:0]
	for _, key := range keys {
		s.locks = append(s.locks, w.lockOn(key, mode))
	}
	return s.locks
}

func (w *Writer) lockOn(key []byte, mode lockmgr.Mode) lockmgr.Lock {
	lock := lockmgr.Lock{Key: key, Mode: mode, Table: w.lockName}
	if p := w.table.Partition; p != nil {
		lock.Family = uint32(p.Parent)
	}
	return lock
}

// lockRow is LockRow at READ COMMITTED. seen is the revision at which the row had the key. An update of a
// primary key moves its row, and leaves a forwarding record under moveKey:
//
//  1. We find a row at key 1, and wait for its lock.
//  2. The holder changes the key to 2, and commits.
//  3. We get the lock on 1. Any row that is there now is another one. The forwarding record is newer than
//     seen, so we follow it, and lock 2.
func (w *Writer) lockRow(ctx context.Context, seen mvcc.Revision, key []byte, mode lockmgr.Mode, wait lockmgr.WaitPolicy,
	needed []int, row []types.Value,
) ([]byte, RowState, error) {
	s := w.session
	var left []string // the keys that the row has left in the commit that was last followed
	for state := Unchanged; ; state = Changed {
		key = s.arena.copy(key)
		s.locks = append(s.locks[:0], w.lockOn(key, mode))
		if err := s.Lock(ctx, wait, s.locks...); err != nil {
			return nil, Gone, err
		}
		latest := s.Txn.Latest()
		stored, found, err := latest.Get(key)
		if err != nil {
			return nil, Gone, err
		}
		if found && !txn.CommittedAfter(stored.Revision, seen) {
			return key, state, w.decodeLocked(key, stored.Value, needed, row)
		}

		move, moved, err := latest.Get(moveKey(w.table, key))
		switch {
		case err != nil:
			return nil, Gone, err
		case moved && txn.CommittedAfter(move.Revision, seen):
			seen = move.Revision
			left = []string{string(key)}
		case moved && !found && left != nil && move.Revision == seen && !slices.Contains(left, string(key)):
			left = append(left, string(key)) // One commit has moved it several times.
		case found:
			return key, Changed, w.decodeLocked(key, stored.Value, needed, row)
		default:
			return nil, Gone, nil
		}
		if bytes.Equal(move.Value, movedToOtherPartition) {
			return nil, Gone, sqlerr.New(sqlerr.SerializationFailure, "tuple to be locked was already moved to another partition due to concurrent update")
		}
		key = move.Value
	}
}
