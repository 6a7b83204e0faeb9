package mvcc

import (
	"archive/tar"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// A snapshot for another member is a copy of Pebble's own files, sent as a tar stream. Nothing is
// decoded or rewritten, so it moves at the speed of the disk, and Pebble's checksums travel with it.

// A transfer that breaks off can be resumed. Table files never change, and a later copy of the same
// database has most of them too. So the receiver keeps those that it has whole, and the stream goes:
//
//	symlink   the database's id, which names the receiver's directory
//	links     the files that the receiver has kept, and is to go on keeping
//	files     all others
//	end
//
// A receiver of the first release knows only the last two parts.

// lastName ends the stream. Without it, one that broke off between two files would look whole.
const lastName = "end"

// Checkpoint is a frozen copy of a store's files, made of hard links.
type Checkpoint struct {
	// Marker is that of the last batch in the copy.
	Marker []byte
	// Source is the id of the database, and Files has the size of each file, by name.
	Source string
	Files  map[string]int64
	fs     vfs.FS
	dir    string
}

func (s *Store) temporaryPath() string {
	return s.options.FS.PathJoin(s.options.Dir, fmt.Sprintf("transfer-%d", s.serial.Add(1)))
}

// Outline returns the Source of a Checkpoint that is made now, and about the least that its size could be.
func (s *Store) Outline() (source string, bytes int64, err error) {
	err = s.withView(func(v *View) error {
		source = v.db.id
		bytes = int64(v.db.pebble.Metrics().Table.Local.LiveSize)
		return nil
	})
	return source, bytes, err
}

// Checkpoint copies all that has been committed. The caller must close the copy.
func (s *Store) Checkpoint(abandon <-chan struct{}) (*Checkpoint, error) {
	c := &Checkpoint{fs: s.options.FS, dir: s.temporaryPath()}
	err := s.withView(func(v *View) error {
		if err := v.db.flushAll(abandon); err != nil {
			return err
		}
		c.Source = v.db.id
		return v.db.checkpoint(c.dir, abandon)
	})
	if err == nil {
		// More may have been flushed meanwhile, so only the copy can say how far it goes.
		c.Marker, err = s.readMarker(c.dir)
	}
	if err == nil {
		c.Files, err = listFiles(c.fs, c.dir)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// checkpoint keeps flushes out, so that the copy has the files of all loads that are open in it.
func (db *database) checkpoint(dir string, abandon <-chan struct{}) error {
	if err := db.takeFlushing(abandon); err != nil {
		return err
	}
	defer func() { <-db.flushing }()
	if err := db.pebble.Checkpoint(dir); err != nil {
		return err
	}
	return db.loadFiles.linkInto(dir)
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

func listFiles(fs vfs.FS, dir string) (map[string]int64, error) {
	names, err := fs.List(dir)
	if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	for _, name := range names {
		info, err := fs.Stat(fs.PathJoin(dir, name))
		if err != nil {
			return nil, err
		}
		sizes[name] = info.Size()
	}
	return sizes, nil
}

// Send writes the copy to w, but for the files that the receiver's Kept has named. With nil for
// those, the transfer cannot be resumed.
func (c *Checkpoint) Send(w io.Writer, kept map[string]int64) error {
	var opening []tar.Header
	if kept != nil {
		opening = append(opening, tar.Header{Typeflag: tar.TypeSymlink, Name: "source", Linkname: c.Source})
	}
	var lacking []string
	for _, name := range slices.Sorted(maps.Keys(c.Files)) {
		if size, ok := kept[name]; ok && size == c.Files[name] {
			opening = append(opening, tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: name})
		} else {
			lacking = append(lacking, name)
		}
	}
	archive := tar.NewWriter(w)
	for _, header := range opening {
		if err := archive.WriteHeader(&header); err != nil {
			return err
		}
	}
	for _, name := range lacking {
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
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: c.Files[name], Mode: 0o600}); err != nil {
		return err
	}
	_, err = io.CopyN(archive, file, c.Files[name]) // The file of a load may have grown.
	return err
}

// Close removes the copy.
func (c *Checkpoint) Close() error { return c.fs.RemoveAll(c.dir) }
