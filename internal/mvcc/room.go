package mvcc

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// ErrNoRoomToCompact says that a compaction was given up. The store is as it was before.
var ErrNoRoomToCompact = errors.New("the disk has no room for a compaction")

const (
	// compactionCategory is how Pebble labels the files that compactions write.
	compactionCategory vfs.DiskWriteCategory = "pebble-compaction"
	// compactionRetryWait keeps Pebble from trying again at once, and for ever.
	compactionRetryWait = time.Second
)

// compactionRoom keeps compactions from filling the disk. One writes all its files before it frees any,
// and Pebble puts no bound on their size. It can be given up at no harm, and Pebble then removes what
// it wrote. A flush or an append to the log that fails, by contrast, stops the member.
type compactionRoom struct {
	// hasRoom is Options.MayCompact.
	hasRoom   func() bool
	refusedAt atomic.Pointer[time.Time]
}

// check is called before each write that reaches the disk.
func (r *compactionRoom) check() error {
	if r.hasRoom == nil || r.hasRoom() {
		return nil
	}
	r.refusedAt.Store(new(time.Now()))
	return ErrNoRoomToCompact
}

// awaitRetry is called before each file is created.
func (r *compactionRoom) awaitRetry() {
	if refusedAt := r.refusedAt.Swap(nil); refusedAt != nil {
		time.Sleep(compactionRetryWait - time.Since(*refusedAt))
	}
}

// reportBackgroundError stops the member for all but a lack of room. Pebble would retry for ever, but a
// sync that succeeds after one has failed does not prove that the data is on disk.
func (s *Store) reportBackgroundError(err error) {
	if !errors.Is(err, ErrNoRoomToCompact) {
		s.options.Fault(err)
	}
}
