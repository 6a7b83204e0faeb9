package table

import (
	"context"

	"github.com/quoratedb/quorate/internal/lockmgr"
)

// entry is a row or an index entry, ready to be stored.
type entry struct {
	key, value []byte
	unique     bool // no other may have the key
	writer     *Writer
	index      *index
	row        []byte // the encoded row, to name a duplicate by
}

// batch holds unique entries that wait for their locks, and locks on the
// unique keys that have been removed.
type batch struct {
	entries []entry
	keys    [][]byte // of the entries, in any order
	locks   []lockmgr.Lock
	bytes   int
	// shared is set if a savepoint has the slices too, so that they must not be reused.
	shared bool
}

const (
	maxBatchLocks = 1024
	maxBatchBytes = 256 << 10
)

// keyLockOn returns the lock under which a unique key is added or removed. Its mode lets a
// duplicate fail at once while others only refer to the row.
func (w *Writer) keyLockOn(key []byte) lockmgr.Lock {
	lock := w.lockOn(key, lockmgr.ForNoKeyUpdate)
	lock.ClaimsKey = true
	return lock
}

func (b *batch) full() bool { return len(b.locks) >= maxBatchLocks || b.bytes >= maxBatchBytes }

// share returns the batch for a savepoint to keep. Nothing is added to it while the savepoint is open,
// since whatever writes in the middle of a statement flushes it first.
func (b *batch) share() batch {
	if len(b.locks) == 0 {
		return batch{}
	}
	b.shared = true
	return *b
}

func (b *batch) reset() {
	if b.shared {
		*b = batch{}
		return
	}
	clear(b.entries)
	clear(b.keys)
	clear(b.locks)
	*b = batch{entries: b.entries[:0], keys: b.keys[:0], locks: b.locks[:0]}
}

// add stores an entry, or queues it if it must be checked first.
func (s *Session) add(e entry) error {
	if !e.unique {
		return s.put(e)
	}
	s.batch.entries = append(s.batch.entries, e)
	s.batch.keys = append(s.batch.keys, e.key)
	s.batch.locks = append(s.batch.locks, e.writer.keyLockOn(e.key))
	s.batch.bytes += len(e.row)
	return nil
}

// Flush stores the rows that are queued. Call it before anything reads what the
// current statement has written.
func (s *Session) Flush(ctx context.Context) error {
	if len(s.batch.locks) == 0 {
		return nil
	}
	if err := s.Lock(ctx, lockmgr.Wait, s.batch.locks...); err != nil {
		return err
	}
	anyStored, err := s.Txn.AnyStored(s.batch.keys)
	if err != nil {
		return err
	}
	for _, e := range s.batch.entries {
		var taken bool
		if !anyStored {
			taken, err = s.Txn.Written(e.key)
		} else {
			_, taken, err = s.Txn.Latest().Get(e.key)
		}
		if err != nil {
			return err
		}
		if taken {
			return s.firstDuplicate(ctx, e)
		}
		if err := s.put(e); err != nil {
			return err
		}
	}
	s.batch.reset()
	return nil
}

func (s *Session) firstDuplicate(ctx context.Context, e entry) error {
	s.batch.reset()
	row := e.writer.newRow()
	if err := e.writer.decode(s.Txn.Latest(), e.row, e.index.reads, row); err != nil {
		return err
	}
	if _, err := e.index.load(ctx, row); err != nil {
		return err
	}
	return e.writer.uniqueViolation(e.index.Index, e.index.values)
}

// inOrder returns err, unless a row that was queued before its cause fails too.
func (s *Session) inOrder(ctx context.Context, err error) error {
	if earlier := s.Flush(ctx); earlier != nil {
		return earlier
	}
	return err
}
