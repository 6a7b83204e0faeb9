package disktest

import (
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// LockLinks has each link made under a mutex, which the caller must hold for a CrashClone while the files are
// in use. MemFS.Link takes a read lock twice, and would deadlock with a CrashClone that came in between.
func LockLinks(memory *vfs.MemFS, mu *sync.Mutex) vfs.FS { return lockedLinks{memory, mu} }

type lockedLinks struct {
	vfs.FS
	mu *sync.Mutex
}

func (fs lockedLinks) Link(oldName, newName string) error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.FS.Link(oldName, newName)
}

func (fs lockedLinks) Unwrap() vfs.FS { return fs.FS }
