// Package disktest plays, for tests, what Linux does after a failed sync.
//
// It marks the pages clean, though the disk never got them. They can still be read, and a second
// sync succeeds without writing them. They are lost only once the cache drops them.
package disktest

import (
	"cmp"
	"errors"
	"io/fs"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// PageCache remembers the writes whose sync failed. It follows files that are opened to be written in place.
type PageCache struct {
	mu sync.Mutex
	// unwritten holds, by path, what can be read and is not on the disk.
	unwritten map[string][]extent
}

type extent struct {
	offset int64
	length int
}

// NewPageCache returns the cache of a machine that has just been turned on.
func NewPageCache() *PageCache { return &PageCache{unwritten: map[string][]extent{}} }

// Over returns a file system whose failed syncs the cache notes.
func (c *PageCache) Over(files vfs.FS) vfs.FS { return cachedFS{files, c} }

// Lose plays a power cut: it zeroes in files what never reached the disk.
func (c *PageCache) Lose(files vfs.FS) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer clear(c.unwritten)
	for path, extents := range c.unwritten {
		if _, err := files.Stat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		file, err := files.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		for _, e := range extents {
			_, writeErr := file.WriteAt(make([]byte, e.length), e.offset)
			err = cmp.Or(err, writeErr)
		}
		if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

type cachedFS struct {
	vfs.FS
	cache *PageCache
}

func (f cachedFS) OpenReadWrite(path string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := f.FS.OpenReadWrite(path, category, options...)
	if err != nil {
		return nil, err
	}
	return &cachedFile{File: file, cache: f.cache, path: path}, nil
}

// Rename puts another file in the place of one whose writes were lost.
func (f cachedFS) Rename(oldPath, newPath string) error {
	if err := f.FS.Rename(oldPath, newPath); err != nil {
		return err
	}
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	delete(f.cache.unwritten, newPath)
	return nil
}

type cachedFile struct {
	vfs.File
	cache *PageCache
	path  string
	dirty []extent
}

func (f *cachedFile) WriteAt(data []byte, offset int64) (int, error) {
	written, err := f.File.WriteAt(data, offset)
	f.dirty = append(f.dirty, extent{offset, written})
	return written, err
}

func (f *cachedFile) SyncData() error {
	err := f.File.SyncData()
	if err != nil {
		f.cache.mu.Lock()
		defer f.cache.mu.Unlock()
		f.cache.unwritten[f.path] = append(f.cache.unwritten[f.path], f.dirty...)
	}
	f.dirty = nil
	return err
}
