package replica

import (
	"context"
	"time"
)

// Clock is the time that a member cannot trust: the date, which may jump, and the ticks that drive
// Raft, which stop while the process does. Lengths of time come from the monotonic clock instead.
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
