package catalog

import (
	"context"
	"math"
	"sync"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/sequence"
	"github.com/quoratedb/quorate/internal/txn"
)

// The top bit of an ID is left free, for package table to mark spans with.
var (
	objectIDs  = sequence.Definition{Key: rowName("i").key(sharedDatabase), Start: int64(FirstUserID), Increment: 1, Min: 1, Max: int64(auth.FirstEtcdID)}
	rowIDs     = sequence.Definition{Key: rowName("r").key(sharedDatabase), Start: 1, Increment: 1, Min: 1, Max: math.MaxInt64}
	txnNumbers = sequence.Definition{Key: rowName("t").key(sharedDatabase), Start: 1, Increment: 1, Min: 1, Max: math.MaxInt64}
	processIDs = sequence.Definition{Key: rowName("s").key(sharedDatabase), Start: 0, Increment: 1, Min: 0, Max: math.MaxInt64}
)

// How many numbers a member reserves at once.
const (
	rowIDBlock     = 1 << 14
	processIDBlock = 1 << 12
)

// A numberBlock is the numbers of a sequence that a member has reserved.
type numberBlock struct {
	// busy is a lock that is held while the leader is asked.
	busy chan struct{}

	mu        sync.Mutex
	next, end int64
}

func (b *numberBlock) take(ctx context.Context, m *txn.Manager, from sequence.Definition, size int64) (int64, error) {
	if n, ok := b.takeReserved(); ok {
		return n, nil
	}
	select {
	case b.busy <- struct{}{}:
		defer func() { <-b.busy }()
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
	if n, ok := b.takeReserved(); ok {
		return n, nil
	}
	first, err := m.Sequences().Next(ctx, from, size)
	if err != nil {
		return 0, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.next = first + 1
	b.end = first + size
	return first, nil
}

// takeReserved does not wait. To ask a context for Done would cost a statement its turn, for each row.
func (b *numberBlock) takeReserved() (n int64, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next == b.end {
		return 0, false
	}
	b.next++
	return b.next - 1, true
}

// NewTransactionNumber returns a number above all that it has returned on any member.
func (c *Snapshot) NewTransactionNumber(ctx context.Context) (int64, error) {
	return c.cache.manager.Sequences().Next(ctx, txnNumbers, 1)
}

// NewRowID returns a key for a row of a table without a primary key. Those
// that one member hands out rise, so its rows read back in the order written.
func (c *Snapshot) NewRowID(ctx context.Context) (int64, error) {
	return c.cache.rowIDs.take(ctx, c.cache.manager, rowIDs, rowIDBlock)
}

// NewProcessID names a session in the whole cluster. It comes again after two billion others.
func (c *Cache) NewProcessID(ctx context.Context) (int32, error) {
	n, err := c.processIDs.take(ctx, c.manager, processIDs, processIDBlock)
	return int32(n%math.MaxInt32 + 1), err
}
