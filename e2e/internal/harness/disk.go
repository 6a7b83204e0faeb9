package harness

import (
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

// UseSmallDisk gives a member that has not started yet a file system of its own. It skips the test
// if that needs rights which it lacks.
func (m *Member) UseSmallDisk(tb testing.TB, bytes int64) {
	tb.Helper()
	Check(tb, os.Mkdir(m.DataDir, 0o700))
	if err := unix.Mount("tmpfs", m.DataDir, "tmpfs", 0, fmt.Sprint("size=", bytes)); err != nil {
		tb.Skipf("cannot mount a small file system: %v", err)
	}
	tb.Cleanup(func() { Check(tb, unix.Unmount(m.DataDir, unix.MNT_DETACH)) })
}

// FreeBytes is the free space on the member's disk.
func (m *Member) FreeBytes() (int64, error) {
	var stat unix.Statfs_t
	err := unix.Statfs(m.DataDir, &stat)
	return int64(stat.Bavail) * stat.Bsize, err
}
