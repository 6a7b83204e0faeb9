package disk

import (
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sys/unix"
)

// Uncache tells the system that the synced start of a file is unlikely to be read. Its pages then
// serve the next writes, which would otherwise push out something useful or take fresh memory.
func Uncache(file vfs.File, through int64) {
	if fd := file.Fd(); fd != vfs.InvalidFd {
		_ = unix.Fadvise(int(fd), 0, through, unix.FADV_DONTNEED) // It is only advice.
	}
}
