package mvcc

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/disk"
)

// A snapshot for another member is a copy of Pebble's own files, sent as a tar stream. Nothing is
// decoded or rewritten, so it moves at the speed of the disk, and Pebble's checksums travel with it.

// lastName ends the stream. Without it, one that broke off between two files would look whole.
const lastName = "end"

// Checkpoint is a frozen copy of a store's files, made of hard links.
type Checkpoint struct {
	// Marker is that of the last batch in the copy.
	Marker []byte
	fs     vfs.FS
	dir    string
}

func (s *Store) temporaryPath() string {
	return s.options.FS.PathJoin(s.options.Dir, fmt.Sprintf("transfer-%d", s.serial.Add(1)))
}

// Checkpoint copies all that has been committed. The caller must close the copy.
func (s *Store) Checkpoint(abandon <-chan struct{}) (*Checkpoint, error) {
	c := &Checkpoint{fs: s.options.FS, dir: s.temporaryPath()}
	err := s.withView(func(v *View) error {
		if err := v.db.flushAll(abandon); err != nil {
			return err
		}
		return v.db.pebble.Checkpoint(c.dir)
	})
	if err == nil {
		// More may have been flushed meanwhile, so only the copy can say how far it goes.
		c.Marker, err = s.readMarker(c.dir)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (s *Store) readMarker(dir string) ([]byte, error) {
	options := s.pebbleOptions()
	options.ReadOnly = true
	options.MemTableSize = 256 << 10
	options.EventListener = &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}}
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, err
	}
	stored, err := (&base{reader: db}).get([]byte{headerRange})
	if err := cmp.Or(err, db.Close()); err != nil {
		return nil, err
	}
	h, err := decodeHeader(stored)
	return h.marker, err
}

// Send writes the copy to w.
func (c *Checkpoint) Send(w io.Writer) error {
	names, err := c.fs.List(c.dir)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(w)
	for _, name := range names {
		if err := c.sendFile(archive, name); err != nil {
			return err
		}
	}
	// Nothing may follow that the receiver does not read, so the archive is not closed.
	return archive.WriteHeader(&tar.Header{Name: lastName})
}

func (c *Checkpoint) sendFile(archive *tar.Writer, name string) error {
	file, err := c.fs.Open(c.fs.PathJoin(c.dir, name))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: 0o600}); err != nil {
		return err
	}
	_, err = io.Copy(archive, file)
	return err
}

// Close removes the copy.
func (c *Checkpoint) Close() error { return c.fs.RemoveAll(c.dir) }

// Receive stores what a Checkpoint sent, durably, under a number that Install or Open can be
// given. No store of that number may be in use.
func (s *Store) Receive(r io.Reader, snapshot uint64) error {
	fs := s.options.FS
	dir := s.temporaryPath()
	err := s.receiveFiles(tar.NewReader(r), dir)
	if err == nil {
		// Once it is accepted there is no way back, so make sure now that it opens.
		_, err = s.readMarker(dir)
	}
	if err == nil {
		err = fs.Rename(dir, s.path(snapshot))
	}
	if err != nil {
		return errors.Join(err, fs.RemoveAll(dir))
	}
	return disk.SyncDir(fs, s.options.Dir)
}

func (s *Store) receiveFiles(archive *tar.Reader, dir string) error {
	fs := s.options.FS
	if err := fs.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for {
		file, err := archive.Next()
		switch {
		case err != nil:
			return err
		case file.Name == lastName:
			return disk.SyncDir(fs, dir)
		case !filepath.IsLocal(file.Name):
			return fmt.Errorf("the snapshot names the file %q, outside its directory", file.Name)
		}
		if err := disk.WriteFile(fs, fs.PathJoin(dir, file.Name), archive); err != nil {
			return err
		}
	}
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
	old := s.use(db)
	old.retire(func(err error) {
		if err := cmp.Or(err, s.options.FS.RemoveAll(old.dir)); err != nil {
			s.options.Logger.Warn("could not remove the store that a snapshot replaced", "error", err)
		}
	})
	return nil
}
