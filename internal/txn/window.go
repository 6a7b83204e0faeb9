package txn

import (
	"context"

	"golang.org/x/sync/semaphore"
)

const (
	// windowBytes bounds the large writes that a member's transactions have on their way through the log.
	// A put waits behind no more than that, and the other members hold no more of it in memory.
	windowBytes = 2 << 20
	// maxUnpacedBytes is the size up to which a commit goes ahead of those that wait for the window.
	maxUnpacedBytes = 8 << 10
)

// window admits writes in the order of asking. One that is larger than all of it goes alone.
type window struct{ room *semaphore.Weighted }

func newWindow() window { return window{semaphore.NewWeighted(windowBytes)} }

func weight(bytes int) int64 { return int64(min(bytes, windowBytes)) }

func (w window) tryEnter(bytes int) bool {
	return bytes <= maxUnpacedBytes || w.room.TryAcquire(weight(bytes))
}

// enter waits for room. Its caller must have nothing else in the window, or two could wait for each other.
func (w window) enter(ctx context.Context, bytes int) error {
	if w.tryEnter(bytes) || w.room.Acquire(ctx, weight(bytes)) == nil {
		return nil
	}
	return context.Cause(ctx)
}

func (w window) leave(bytes int) {
	if bytes > maxUnpacedBytes {
		w.room.Release(weight(bytes))
	}
}
