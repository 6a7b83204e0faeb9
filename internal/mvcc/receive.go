package mvcc

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"strings"

	"github.com/quoratedb/quorate/internal/disk"
)

// incomingPrefix and the id of the sender's database name the directory of a snapshot that is not
// whole yet. It outlasts a restart. Invariant: each table file in it is whole, and synced.
const incomingPrefix = "incoming-"

// One goroutine at a time may call Kept, Receive and DiscardIncoming.

func isPlainName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.ContainsAny(name, `/\`)
}

func (s *Store) incomingPath(source string) (string, error) {
	if !isPlainName(incomingPrefix + source) {
		return "", fmt.Errorf("the snapshot comes from %q, which is not an id", source)
	}
	return s.options.FS.PathJoin(s.options.Dir, incomingPrefix+source), nil
}

// Kept returns the size of each file that is left of earlier transfers from a source. It removes
// what is left from any other.
func (s *Store) Kept(source string) (map[string]int64, error) {
	dir, err := s.incomingPath(source)
	if err := cmp.Or(err, s.removeIncomingExcept(dir)); err != nil {
		return nil, err
	}
	files, err := listFiles(s.options.FS, dir)
	if errors.Is(err, fs.ErrNotExist) {
		return map[string]int64{}, nil
	}
	maps.DeleteFunc(files, func(name string, _ int64) bool { return !strings.HasSuffix(name, tableSuffix) })
	return files, err
}

// DiscardIncoming removes what is left of transfers that broke off.
func (s *Store) DiscardIncoming() error { return s.removeIncomingExcept("") }

func (s *Store) removeIncomingExcept(keep string) error {
	return s.removeFrom(s.options.Dir, func(name string) bool {
		return strings.HasPrefix(name, incomingPrefix) && s.options.FS.PathJoin(s.options.Dir, name) != keep
	})
}

func (s *Store) removeFrom(dir string, unwanted func(name string) bool) error {
	names, err := s.options.FS.List(dir)
	for _, name := range names {
		if unwanted(name) {
			err = cmp.Or(err, s.options.FS.RemoveAll(s.options.FS.PathJoin(dir, name)))
		}
	}
	return err
}

// Receive stores what a Checkpoint sent, durably, under a number that Install or Open can be
// given. No store of that number may be in use.
func (s *Store) Receive(r io.Reader, snapshot uint64) error {
	files := s.options.FS
	archive := tar.NewReader(r)
	dir, first, err := s.prepareIncoming(archive)
	if err == nil {
		err = s.receiveFiles(archive, first, dir)
	}
	if err != nil {
		return err
	}
	// Once it is accepted there is no way back, so make sure now that it opens.
	if _, err = s.readMarker(dir); err == nil {
		err = files.Rename(dir, s.path(snapshot))
	}
	if err != nil {
		return errors.Join(err, files.RemoveAll(dir))
	}
	return disk.SyncDir(files, s.options.Dir)
}

// prepareIncoming reads up to the first file's header. It leaves a directory with exactly the files
// that the sender has counted on.
func (s *Store) prepareIncoming(archive *tar.Reader) (dir string, first *tar.Header, err error) {
	source := ""
	wanted := map[string]bool{}
	for first, err = archive.Next(); err == nil && first.Linkname != ""; first, err = archive.Next() {
		if first.Typeflag == tar.TypeSymlink {
			source = first.Linkname
		} else {
			wanted[first.Name] = true
		}
	}
	if err != nil {
		return "", nil, err
	}
	kept, err := s.Kept(source)
	if err != nil {
		return "", nil, err
	}
	for name := range wanted {
		if _, ok := kept[name]; !ok {
			return "", nil, fmt.Errorf("the snapshot counts on the file %q, which is no longer here", name)
		}
	}
	dir, _ = s.incomingPath(source) // Kept has checked it.
	if err := s.options.FS.MkdirAll(dir, 0o700); err != nil {
		return "", nil, err
	}
	err = s.removeFrom(dir, func(name string) bool { return !wanted[name] })
	return dir, first, cmp.Or(err, disk.SyncDir(s.options.FS, s.options.Dir))
}

func (s *Store) receiveFiles(archive *tar.Reader, file *tar.Header, dir string) (err error) {
	for ; err == nil && file.Name != lastName; file, err = archive.Next() {
		if !isPlainName(file.Name) {
			return fmt.Errorf("the snapshot names the file %q, outside its directory", file.Name)
		}
		if err := disk.ReplaceFile(s.options.FS, s.options.FS.PathJoin(dir, file.Name), archive); err != nil {
			return err
		}
	}
	return err
}

// Skip reads what a Checkpoint sent, and keeps none of it.
func (s *Store) Skip(r io.Reader) error {
	for archive := tar.NewReader(r); ; {
		if file, err := archive.Next(); err != nil || file.Name == lastName {
			return err
		}
	}
}

// Discard removes a snapshot that was received and will not be installed.
func (s *Store) Discard(snapshot uint64) error { return s.options.FS.RemoveAll(s.path(snapshot)) }

// Install makes a received snapshot the store's content. Only the writer may call it.
func (s *Store) Install(snapshot uint64) error {
	db, err := s.openDatabase(s.path(snapshot), true)
	if err != nil {
		return err
	}
	old, err := s.use(db)
	old.retire(func(err error) {
		if err := cmp.Or(err, s.options.FS.RemoveAll(old.dir)); err != nil {
			s.options.Logger.Warn("could not remove the store that a snapshot replaced", "error", err)
		}
	})
	return err
}
