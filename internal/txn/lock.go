package txn

import (
	"context"
	"errors"
)

// escalationRows is how many rows of one table a transaction locks before it tries for the table.
// It tries again at each multiple, and never waits: two bulk loads would wait for each other.
const escalationRows = 16 << 10

// Lock takes all the locks or none, with one round to the leader at most. Once it returns, Latest
// shows what their last holders committed. The keys belong to the transaction from now on.
func (t *Txn) Lock(ctx context.Context, wait Wait, locks ...Lock) error {
	if wait == Peek {
		t.forgetNewest()
		return nil
	}
	return t.lock(ctx, lockRequest{wait: wait, locks: locks})
}

func (t *Txn) lock(ctx context.Context, request lockRequest) error {
	s := t.ownLocks()
	needed, size := s.reserve(request.locks)
	if len(needed) == 0 {
		return nil
	}
	held, err := len(s.held), ErrTooLarge
	if t.hasRoomFor(size) {
		request.locks = needed
		err = s.acquire(ctx, request)
	}
	if err != nil {
		s.unreserve(needed)
		return explain(err)
	}
	if last := len(needed) - 1; len(s.held) == held+last {
		s.unreserve(needed[last:])
		needed, size = needed[:last], size-needed[last].size()
	}
	t.lockBytes += size
	t.forgetNewest()
	return t.escalate(ctx, needed)
}

func (t *Txn) ownLocks() *lockSet {
	if t.locks == nil {
		t.locks = t.manager.newLockSet(t.session)
	}
	return t.locks
}

// covers reports whether a lock is held already, or its whole table.
func (s *lockSet) covers(lock Lock) bool {
	return lock.Table != nil && len(s.rows) > 0 && s.modes[string(lock.Table)]&modes(Exclusive, AccessExclusive) != 0 ||
		s.modes[string(lock.Key)].covers(lock.Mode)
}

func (lock Lock) size() int { return len(lock.Key) + itemOverheadBytes }

// reserve enters the locks that are not held yet as if they were, and returns them with their size.
func (s *lockSet) reserve(locks []Lock) (needed []Lock, size int) {
	for _, lock := range locks {
		if !s.covers(lock) {
			s.modes[string(lock.Key)] |= lock.Mode.set()
			needed, size = append(needed, lock), size+lock.size()
		}
	}
	return needed, size
}

func (s *lockSet) unreserve(locks []Lock) {
	for _, lock := range locks {
		if left := s.modes[string(lock.Key)] &^ lock.Mode.set(); left == 0 {
			delete(s.modes, string(lock.Key))
		} else {
			s.modes[string(lock.Key)] = left
		}
	}
}

// countedFrom is the number of locks from which a transaction counts them by table.
const countedFrom = 64

func (t *Txn) escalate(ctx context.Context, taken []Lock) error {
	s := t.locks
	if len(s.held) < countedFrom {
		return nil
	}
	if s.rows == nil {
		s.rows = map[string]*int{}
	}
	for _, lock := range taken {
		if lock.Table == nil {
			continue
		}
		rows := s.rows[string(lock.Table)]
		if rows == nil {
			rows = new(int)
			s.rows[string(lock.Table)] = rows
		}
		// Rows that are only read, as for a foreign key, must not shut others out of their table.
		if lock.Mode < ForNoKeyUpdate {
			continue
		}
		if *rows++; *rows%escalationRows == 0 {
			if err := t.Lock(ctx, NoWait, Lock{Key: lock.Table, Mode: Exclusive}); err != nil && !errors.Is(err, ErrLockNotAvailable) {
				return err
			}
		}
	}
	return nil
}
