package node

import (
	"context"
	"time"
)

// Clock gives the two kinds of time that can go wrong, so that a test can make them: the date, which
// may jump, and the ticks that drive Raft, which stop while the process is paused. Lengths of time
// are measured on the monotonic clock instead.
type Clock interface {
	Now() time.Time
	// Ticks delivers about one value each interval, until ctx ends.
	Ticks(ctx context.Context, interval time.Duration) <-chan time.Time
}

// SystemClock is the machine's clock.
type SystemClock struct{}

func (SystemClock) Now() time.Time { return time.Now() }

func (SystemClock) Ticks(ctx context.Context, interval time.Duration) <-chan time.Time {
	ticker := time.NewTicker(interval)
	context.AfterFunc(ctx, ticker.Stop)
	return ticker.C
}

// Sleep waits for d, or until ctx ends. It reports whether it slept the whole time.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
