package disk

import (
	"cmp"
	"container/list"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// MaxOpenTempFiles is how many descriptors a member's temporary files hold at most.
const MaxOpenTempFiles = 32

// Scratch is a directory of temporary files, whose bytes count against free space. There may be any
// number of them: only those used last are open, and the others are opened again by name.
//
// Invariant: a file with a descriptor is either in a call, and then holds one of the turns, or idle.
// So whoever has a turn and finds all descriptors taken also finds an idle file to close.
type Scratch struct {
	fs    vfs.FS
	dir   string
	space *Space
	turns chan struct{}

	mu     sync.Mutex
	serial uint64
	files  map[*TempFile]struct{}
	// open counts the files that have a descriptor, and idle lists those not in a call, oldest first.
	open int
	idle list.List
	// leavingBytes is the size of the files that are being removed, and left is signaled as each goes.
	leavingBytes int64
	left         sync.Cond
}

// NewScratch returns the owner of a directory, which is made when first needed.
func NewScratch(fs vfs.FS, dir string, space *Space) *Scratch {
	s := &Scratch{fs: fs, dir: dir, space: space, turns: make(chan struct{}, MaxOpenTempFiles), files: map[*TempFile]struct{}{}}
	s.left.L = &s.mu
	return s
}

// Clear removes the directory with what an earlier process left in it. No file may be in use.
func (s *Scratch) Clear() error { return s.fs.RemoveAll(s.dir) }

// Bytes is the size of all the files.
func (s *Scratch) Bytes() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bytesLocked()
}

func (s *Scratch) bytesLocked() (bytes int64) {
	for f := range s.files {
		bytes += f.Size()
	}
	return bytes
}

// Measure returns the disk's usage, and how much of that is temporary files. A large file takes a
// while to remove, and it counts meanwhile, or its space would seem to be the store's.
func (s *Scratch) Measure() (usage Usage, temporaryBytes int64) {
	before := s.bytesOnDisk()
	usage = s.space.Measure()
	return usage, max(before, s.bytesOnDisk())
}

func (s *Scratch) bytesOnDisk() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bytesLocked() + s.leavingBytes
}

func (s *Scratch) noteGone(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leavingBytes -= bytes
	s.left.Broadcast()
}

func (s *Scratch) awaitRemovals() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.leavingBytes > 0 {
		s.left.Wait()
	}
}

// Create returns an empty file, named for its purpose. The caller must close it.
func (s *Scratch) Create(purpose string) (*TempFile, error) {
	if err := s.fs.MkdirAll(s.dir, 0o700); err != nil {
		return nil, noRoomIfFull(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.serial++
	f := &TempFile{scratch: s, path: s.fs.PathJoin(s.dir, fmt.Sprintf("%s-%d", purpose, s.serial))}
	s.files[f] = struct{}{}
	return f, nil
}

// noRoomIfFull covers a disk that another program has filled since it was last measured.
func noRoomIfFull(err error) error {
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		return ErrNoRoom
	}
	return err
}

// TempFile is a file that grows at its end, and is never synced. It takes one writer at a time, and
// any number of readers. Any call may fail with ErrNoRoom, a read too: when the log and the store
// need the space, temporary files are taken away.
type TempFile struct {
	scratch *Scratch
	path    string
	size    atomic.Int64

	// The rest is guarded by the mutex of scratch.
	file vfs.File
	// calls counts the calls that are using file. If there are none, idle is its place in that list.
	calls int
	idle  *list.Element
	// gone is why the file can be used no more.
	gone error
}

// Size is how much has been written.
func (f *TempFile) Size() int64 { return f.size.Load() }

// writeBackBytes is how much of a file is sent on to the disk at a time. Left alone, the kernel gathers
// gigabytes and writes them in a burst, which holds up the syncs of the Raft log for seconds.
const writeBackBytes = 8 << 20

// Write appends to the file. If it fails, it has added nothing.
func (f *TempFile) Write(p []byte) (int, error) {
	err := f.grow(int64(len(p)), func(file vfs.File) error {
		start := f.Size()
		_, err := file.WriteAt(p, start)
		if end := start + int64(len(p)); err == nil && end/writeBackBytes > start/writeBackBytes {
			_, err = file.SyncTo(end)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// WriteByPath is for a library that opens files itself. It runs write, which adds about so many bytes.
func (f *TempFile) WriteByPath(bytes int64, write func(path string) error) error {
	return f.grow(bytes, func(vfs.File) error { return write(f.path) })
}

// grow gives up for lack of room only once the files that were closed before have made way.
func (f *TempFile) grow(bytes int64, write func(vfs.File) error) error {
	err := f.tryGrow(bytes, write)
	if errors.Is(err, ErrNoRoom) {
		f.scratch.awaitRemovals()
		err = f.tryGrow(bytes, write)
	}
	return err
}

func (f *TempFile) tryGrow(bytes int64, write func(vfs.File) error) error {
	return f.scratch.space.Spend(bytes, func() error {
		return f.use(func(file vfs.File) error {
			if err := write(file); err != nil {
				return err
			}
			f.size.Add(bytes)
			return nil
		})
	})
}

// ReadAt implements io.ReaderAt.
func (f *TempFile) ReadAt(p []byte, offset int64) (n int, err error) {
	err = f.use(func(file vfs.File) error {
		n, err = file.ReadAt(p, offset)
		return err
	})
	return n, err
}

// Close removes the file. Closing it again does nothing.
func (f *TempFile) Close() error {
	unlink := f.retire(fs.ErrClosed)
	if f.Size() < writeBackBytes {
		return unlink()
	}
	// Freeing what is being written back waits for the disk, and a canceled statement must not.
	go func() { _ = unlink() }() // If it cannot be removed now, it is at the next start.
	return nil
}

// use runs one call with the file's descriptor.
func (f *TempFile) use(call func(vfs.File) error) error {
	f.scratch.turns <- struct{}{}
	defer func() { <-f.scratch.turns }()
	file, err := f.acquire()
	if err != nil {
		return noRoomIfFull(err)
	}
	defer f.release()
	return noRoomIfFull(call(file))
}

func (f *TempFile) acquire() (vfs.File, error) {
	s := f.scratch
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case f.gone != nil:
		return nil, f.gone
	case f.idle != nil:
		s.idle.Remove(f.idle)
		f.idle = nil
	case f.file == nil:
		if s.open == MaxOpenTempFiles {
			oldest := s.idle.Front().Value.(*TempFile)
			// Some file systems report a failed write only now.
			oldest.gone = noRoomIfFull(oldest.detach().Close())
		}
		file, err := s.fs.OpenReadWrite(f.path, vfs.WriteCategoryUnspecified)
		if err != nil {
			return nil, err
		}
		f.file = file
		s.open++
	}
	f.calls++
	return f.file, nil
}

func (f *TempFile) release() {
	s := f.scratch
	s.mu.Lock()
	defer s.mu.Unlock()
	f.calls--
	switch {
	case f.calls > 0:
	case f.gone == nil:
		f.idle = s.idle.PushBack(f)
	default: // It was removed during the call.
		_ = f.detach().Close() // Nothing in it is wanted any more.
	}
}

// detach takes the descriptor from a file that is not in a call. The caller holds the mutex.
func (f *TempFile) detach() vfs.File {
	if f.idle != nil {
		f.scratch.idle.Remove(f.idle)
		f.idle = nil
	}
	file := f.file
	f.file = nil
	f.scratch.open--
	return file
}

// retire has later calls fail with the given reason. It returns the function that deletes the file, which
// takes a while for a large one.
func (f *TempFile) retire(reason error) (unlink func() error) {
	s := f.scratch
	s.mu.Lock()
	_, exists := s.files[f]
	delete(s.files, f)
	size := f.Size()
	if exists {
		s.leavingBytes += size
	}
	f.gone = cmp.Or(f.gone, reason)
	var file vfs.File
	if f.idle != nil {
		file = f.detach()
	}
	s.mu.Unlock()

	if file != nil {
		_ = file.Close() // Nothing in it is wanted any more.
	}
	return func() error {
		if !exists {
			return nil
		}
		defer s.noteGone(size)
		if err := s.fs.Remove(f.path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil // It was never written to.
	}
}

// Evict removes files, the largest first, until it has freed so many bytes or none is left. It
// returns how many it freed.
func (s *Scratch) Evict(bytes int64) (freed int64, err error) {
	for freed < bytes && err == nil {
		f := s.largest()
		if f == nil {
			break
		}
		freed += f.Size()
		unlink := f.retire(ErrNoRoom)
		err = unlink()
	}
	return freed, err
}

// largest returns nil if all files are empty.
func (s *Scratch) largest() (largest *TempFile) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var size int64
	for f := range s.files {
		if f.Size() > size {
			largest = f
			size = f.Size()
		}
	}
	return largest
}
