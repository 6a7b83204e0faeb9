package mvcc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/disk"
)

// loadFiles keeps the files of loads until Pebble ingests them. They lie in Pebble's directory, under
// names that it ignores, and so are part of a snapshot.
//
// Invariant: a header is flushed only after all pieces that its batches wrote have been synced. A file
// may hold later pieces too, whole or torn. Replaying the log writes those again.
type loadFiles struct {
	fs  vfs.FS
	dir string

	mu sync.Mutex
	// sizes has the files of the open loads.
	sizes    map[loadFile]int64
	unsynced map[loadFile]bool
	// abandoned are the files of dropped loads. Removing them may take long, so the writer does not.
	abandoned []loadFile
}

type loadFile struct {
	id     LoadID
	number uint64
}

const loadFileFormat = "load-%d-%d.part"

func (f loadFile) name() string { return fmt.Sprintf(loadFileFormat, f.id, f.number) }

func (l *loadFiles) path(f loadFile) string { return l.fs.PathJoin(l.dir, f.name()) }

func findLoadFiles(files vfs.FS, dir string) (*loadFiles, error) {
	l := &loadFiles{fs: files, dir: dir, sizes: map[loadFile]int64{}, unsynced: map[loadFile]bool{}}
	names, err := files.List(dir)
	for _, name := range names {
		var f loadFile
		if _, mismatch := fmt.Sscanf(name, loadFileFormat, &f.id, &f.number); mismatch != nil {
			continue
		}
		info, err := files.Stat(l.path(f))
		if err != nil {
			return nil, err
		}
		l.sizes[f] = info.Size()
	}
	return l, err
}

func (l *loadFiles) write(id LoadID, piece LoadPiece) error {
	f := loadFile{id, piece.File}
	file, err := l.fs.OpenReadWrite(l.path(f), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	end := int64(piece.Offset) + int64(len(piece.Data))
	_, err = file.WriteAt(piece.Data, int64(piece.Offset))
	if err == nil {
		// This starts the write-back, so that the sync before the commit has little to wait for.
		_, err = file.SyncTo(end)
	}
	l.mu.Lock()
	l.sizes[f] = max(l.sizes[f], end)
	l.unsynced[f] = true
	l.mu.Unlock()
	return cmp.Or(err, file.Close())
}

// sync makes all pieces so far durable. The caller holds database.flushing.
func (l *loadFiles) sync() error {
	l.mu.Lock()
	unsynced := slices.Collect(maps.Keys(l.unsynced))
	clear(l.unsynced)
	l.mu.Unlock()
	for _, f := range unsynced {
		file, err := l.fs.OpenReadWrite(l.path(f), vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		if err := cmp.Or(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	if len(unsynced) == 0 {
		return nil
	}
	return disk.SyncDir(l.fs, l.dir)
}

// take returns a load's files, and forgets them.
func (l *loadFiles) take(id LoadID) (taken []loadFile) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for f := range l.sizes {
		if f.id == id {
			taken = append(taken, f)
			delete(l.sizes, f)
			delete(l.unsynced, f)
		}
	}
	return taken
}

func (l *loadFiles) abandon(id LoadID) {
	taken := l.take(id)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.abandoned = append(l.abandoned, taken...)
}

// RemoveDroppedLoads deletes the files of the loads that have been dropped. It writes nothing, so it needs no room.
func (s *Store) RemoveDroppedLoads() error {
	return s.withView(func(v *View) error { return v.db.loadFiles.removeAbandoned() })
}

// removeAbandoned need not wait until the drops are flushed, since a replay would drop those loads again.
func (l *loadFiles) removeAbandoned() (err error) {
	l.mu.Lock()
	abandoned := l.abandoned
	l.abandoned = nil
	l.mu.Unlock()
	for _, f := range abandoned {
		err = cmp.Or(err, l.fs.Remove(l.path(f)))
	}
	return err
}

func (l *loadFiles) list() map[loadFile]int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.sizes)
}

func (l *loadFiles) bytes() (total int64) {
	for _, size := range l.list() {
		total += size
	}
	return total
}

// linkInto adds the files to a copy of the directory. They may go on growing there.
func (l *loadFiles) linkInto(dir string) error {
	for f := range l.list() {
		// One that is gone belonged to a load which the log drops.
		err := vfs.LinkOrCopy(l.fs, l.path(f), l.fs.PathJoin(dir, f.name()))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// ingestLoad hands Pebble the files of a load whose commit has been flushed. A crash may leave files that
// Pebble has taken already, and the next start ingests those again. That would bring back the load's rows over
// newer ones, so nothing else may be flushed until this has removed the files and returned.
func (db *database) ingestLoad(id LoadID) error {
	l := db.loadFiles
	var paths []string
	for _, f := range l.take(id) {
		paths = append(paths, l.path(f))
	}
	if len(paths) == 0 {
		return nil
	}
	if err := db.pebble.Ingest(context.Background(), paths); err != nil {
		return err
	}
	// Pebble removes the files once it has links of its own, but only logs a failure to.
	for _, path := range paths {
		if err := l.fs.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return disk.SyncDir(l.fs, l.dir)
}

// recoverLoads deals with the files that the last process left, or the member that sent a snapshot.
func (db *database) recoverLoads(flushed *Reader) (err error) {
	if db.loadFiles, err = findLoadFiles(db.options.FS, db.dir); err != nil {
		return err
	}
	for f := range db.loadFiles.list() {
		stored, err := flushed.source.get(loadKey(f.id))
		switch {
		case err != nil || flushed.loads.isOpen(f.id):
		case stored == nil:
			db.loadFiles.abandon(f.id)
		default:
			err = db.ingestLoad(f.id)
		}
		if err != nil {
			return err
		}
	}
	// Now, since a replay may begin the same load again.
	return db.loadFiles.removeAbandoned()
}
