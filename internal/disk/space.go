package disk

import (
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/coreerr"
)

// ErrNoRoom refuses temporary data that the disk cannot spare the room for.
var ErrNoRoom = coreerr.New(coreerr.Exhausted, "quorate: the member's disk has no room for temporary files above --disk-reserve")

// measureEveryBytes is how much may be claimed on the strength of one measurement.
const measureEveryBytes = 1 << 20

// Space shares out the free space of a member's disks. From the last byte up:
//
//	reserve    for the log and the store to finish what they have begun, and for compactions
//	headroom   for the history of the largest delete
//	margins    for keys alone, and then for keys and tables, so that neither a table nor a temporary
//	           file makes a member low on disk
//	the rest   for anyone
type Space struct {
	fs           vfs.FS
	dirs         []string
	reserveBytes int64
	headroom     atomic.Int64

	mu sync.Mutex
	// credit is what may be claimed before the next measurement.
	credit int64
	// unwritten is what has been claimed, and may not show in a measurement yet.
	unwritten int64
}

// NewSpace watches the disks that hold the given directories.
func NewSpace(fs vfs.FS, reserveBytes int64, dirs ...string) *Space {
	return &Space{fs: fs, dirs: dirs, reserveBytes: reserveBytes}
}

// Usage is a measurement of one disk, in bytes.
type Usage struct{ Total, Free, Reserve int64 }

// Room is the free space above the reserve. It is negative once the reserve is in use.
func (u Usage) Room() int64 { return u.Free - u.Reserve }

// RecoveryRoom is what a member may spend on work that can free space: catching up with the others, or a deletion.
func (u Usage) RecoveryRoom() int64 { return u.Free - u.Reserve/2 }

// SnapshotRoom is what it may spend on a snapshot. That is more, so that a member whose catching up was in
// vain can still take a small store in the place of its own.
func (u Usage) SnapshotRoom() int64 { return u.Free - u.Reserve/4 }

// KeyMargin is how far above the reserve and the headroom tables stop growing.
func (u Usage) KeyMargin() int64 { return u.Reserve / 4 }

// storeMargin is where temporary files do.
func (u Usage) storeMargin() int64 { return u.KeyMargin() + u.Reserve/8 }

// Unlimited is the usage of a file system that cannot tell, such as the one in memory.
var Unlimited = Usage{Total: 1 << 60, Free: 1 << 60}

// Measure returns the usage of the disk that has the least room.
func (s *Space) Measure() Usage {
	fullest := Unlimited
	for _, dir := range s.dirs {
		measured, err := s.fs.GetDiskUsage(dir)
		if err != nil {
			continue
		}
		usage := Usage{Total: int64(measured.TotalBytes), Free: int64(measured.AvailBytes)}
		// Without the cap, a small volume would be all reserve.
		usage.Reserve = min(s.reserveBytes, usage.Total/3)
		if usage.Room() < fullest.Room() {
			fullest = usage
		}
	}
	return fullest
}

// MayCompact reports whether a compaction may write more. The last quarter of the reserve is for the
// writes that cannot be given up.
func (s *Space) MayCompact() bool {
	usage := s.Measure()
	return usage.Free > usage.Reserve/4
}

// SetHeadroom says how much room above the reserve the store needs for deletes.
func (s *Space) SetHeadroom(bytes int64) { s.headroom.Store(bytes) }

// Spend runs write, which adds so many bytes of temporary data, or returns ErrNoRoom.
func (s *Space) Spend(bytes int64, write func() error) error {
	if !s.claim(bytes) {
		return ErrNoRoom
	}
	defer s.written(bytes)
	return write()
}

func (s *Space) claim(bytes int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.credit < bytes {
		usage := s.Measure()
		spare := usage.Room() - s.headroom.Load() - usage.storeMargin() - s.unwritten
		s.credit = min(spare, bytes+measureEveryBytes)
	}
	if s.credit < bytes {
		return false
	}
	s.credit -= bytes
	s.unwritten += bytes
	return true
}

func (s *Space) written(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unwritten -= bytes
}
