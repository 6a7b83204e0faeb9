package node

import (
	"math"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/datadir"
)

// Dir is the locked data directory.
func (n *Node) Dir() *datadir.Dir { return n.dir }

// DiskRoom is the free space above the reserve, on the fuller of the member's disks.
func (n *Node) DiskRoom() int64 {
	room := int64(math.MaxInt64)
	for _, dir := range []string{n.dir.StoreDir, n.dir.LogDir} {
		usage, err := n.config.FS.GetDiskUsage(dir)
		if err != nil {
			continue // A file system that cannot tell, such as the one in memory, has no limit to keep.
		}
		// Without the cap, a small volume would be all reserve.
		reserve := min(n.config.DiskReserveBytes, int64(usage.TotalBytes/3))
		room = min(room, int64(usage.AvailBytes)-reserve)
	}
	return room
}

// ScratchDir returns a directory for large temporary files. The next start removes any that are left.
func (n *Node) ScratchDir() string {
	if n.config.FS != vfs.Default {
		return os.TempDir()
	}
	return n.dir.StoreDir
}
