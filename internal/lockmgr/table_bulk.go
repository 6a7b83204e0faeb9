package lockmgr

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/spill"
)

// A transaction may lock any number of rows, and each lock keeps out only those who want that very key.
// Its first locks are entries of the table. Its later row locks are bulk locks: keys in a map of its own,
// which spills to disk. A request for a row looks into the maps of all other owners, and waits at an
// entry that may have no holder.

const (
	// bulkFrom is how many locks an owner holds before its row locks are bulk locks.
	bulkFrom = 2048
	// An owner's buffer spills between these sizes. The table is locked meanwhile, so they are small.
	minBulkBufferBytes = 64 << 10
	maxBulkBufferBytes = 1 << 20
)

// bulkLocks is an owner's bulk locks. Unlike its others, one may be there twice.
type bulkLocks struct {
	// keys has each lock's key, followed by its mode.
	keys spill.Map
	// modes has all that it has ever held.
	modes  modeSet
	memory memory.Reservation
	key    []byte // scratch
}

func (b *bulkLocks) add(key []byte, mode Mode) {
	b.key = append(append(b.key[:0], key...), byte(mode))
	b.keys.Write(b.key, nil, false)
	b.modes |= mode.set()
}

// holds reports whether a key is locked in any of some modes. If the disk cannot tell, it is taken
// to be: that makes others wait until the owner ends, which is safe.
func (b *bulkLocks) holds(key []byte, wanted modeSet) bool {
	for mode := range AccessShare {
		if b.modes&wanted&mode.set() == 0 {
			continue
		}
		b.key = append(append(b.key[:0], key...), byte(mode))
		if found, err := b.keys.Get(b.key, spill.Newest); found.Version != 0 || err != nil {
			return true
		}
	}
	return false
}

// takeFreeInBulkLocked takes a bulk lock if nobody else holds or wants its key, and reports whether it did.
// That is the usual case, which needs no entry of the table and no waiter.
func (t *table) takeFreeInBulkLocked(o *owner, wanted Lock) bool {
	if o.count < bulkFrom || !wanted.Mode.OfRow() || t.locks[string(wanted.Key)] != nil {
		return false
	}
	for _, other := range t.bulkOwners {
		if other != o && other.bulk.holds(wanted.Key, conflicts[wanted.Mode]) {
			return false
		}
	}
	o.count++
	t.grantInBulkLocked(o, wanted.Key, wanted.Mode)
	return true
}

func (t *table) grantInBulkLocked(o *owner, key []byte, mode Mode) {
	if o.bulk == nil {
		o.bulk = &bulkLocks{keys: spill.Map{Eager: true}, memory: t.memory.Reserve("row locks")}
		t.bulkOwners = append(t.bulkOwners, o)
	}
	o.bulk.add(key, mode)
}

// truncateBulkLocked releases all but an owner's first bulk locks.
func (t *table) truncateBulkLocked(o *owner, keep int) {
	if o.bulk == nil || o.bulk.keys.Len() <= keep {
		return
	}
	if keep > 0 {
		o.bulk.keys.Truncate(keep)
	} else {
		t.dropBulkLocked(o)
	}
	for _, other := range t.owners {
		if other.waiting != nil {
			t.grantWaitersLocked(other.waiting.lock)
		}
	}
}

func (t *table) dropBulkLocked(o *owner) {
	o.bulk.keys.Close()
	o.bulk.memory.Free()
	o.bulk = nil
	t.bulkOwners = slices.DeleteFunc(t.bulkOwners, func(other *owner) bool { return other == o })
}

// makeRoom moves an owner's bulk locks to disk, if they take too much memory.
func (t *table) makeRoom(ctx context.Context, c claim) error {
	merge, err := t.spillIfDue(c)
	if merge != nil {
		err = merge.Run(ctx)
		t.mu.Lock()
		merge.Finish()
		t.mu.Unlock()
	}
	if err != nil && ctx.Err() == nil {
		return ErrNoRoomForLocks
	}
	return err
}

// spillIfDue returns a merge, if one is due too.
func (t *table) spillIfDue(c claim) (*spill.Merge, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o := t.owners[c.id]
	if o == nil || o.bulk == nil || t.closed {
		return nil, nil
	}
	b := o.bulk
	granted := b.memory.TryGrow(max(b.keys.Bytes()-b.memory.Bytes(), 0))
	if buffered := b.keys.BufferedBytes(); buffered >= maxBulkBufferBytes || !granted && buffered >= minBulkBufferBytes {
		b.keys.Frugal = !granted
		if err := b.keys.Spill(t.scratch, "locks"); err != nil {
			return nil, err
		}
		b.memory.Shrink(max(b.memory.Bytes()-b.keys.Bytes(), 0))
	}
	return b.keys.StartMerge(), nil
}

// close gives back the table's files and memory, once its term has ended and its grants count no more.
func (t *table) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	for len(t.bulkOwners) > 0 {
		t.dropBulkLocked(t.bulkOwners[0])
	}
	t.memory.Close()
}
