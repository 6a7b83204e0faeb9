package node

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/datadir"
	"github.com/quoratedb/quorate/internal/disk"
)

// Dir is the locked data directory.
func (n *Node) Dir() *datadir.Dir { return n.dir }

// Space is the free space of the disks that hold the log and the store.
func (n *Node) Space() *disk.Space { return n.space }

// Scratch makes the member's temporary files. The next start removes any that are left.
func (n *Node) Scratch() *disk.Scratch { return n.scratch }

func (n *Node) openScratch() error {
	c := &n.config
	n.space = disk.NewSpace(c.FS, c.DiskReserveBytes, n.dir.StoreDir, n.dir.LogDir)
	if c.SystemScratch {
		dir := filepath.Join(os.TempDir(), "quorate-"+rand.Text())
		n.scratch = disk.NewScratch(vfs.Default, dir, disk.NewSpace(vfs.Default, c.DiskReserveBytes, os.TempDir()))
		return nil
	}
	n.scratch = disk.NewScratch(c.FS, n.dir.ScratchDir, n.space)
	return n.scratch.Clear()
}
