// Package disk writes files so that they survive a crash, on the file system that Pebble and the
// simulation share. A file is durable only once both it and its directory have been synced.
//
// It also shares out the disk: [Space] knows what is free, and [Scratch] holds the temporary files,
// which fail before the log and the store would.
package disk

import (
	"cmp"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// syncEveryBytes keeps a large file from leaving so much unsynced that the log's syncs queue behind it.
const syncEveryBytes = 1 << 20

// WriteFile creates a file from content and syncs it, but not its directory.
func WriteFile(fs vfs.FS, path string, content io.Reader) error {
	file, err := fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	file = vfs.NewSyncingFile(file, vfs.SyncingFileOptions{BytesPerSync: syncEveryBytes})
	if _, err = io.Copy(file, content); err == nil {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}

// ReplaceFile creates or replaces a file durably. A crash leaves the old content or the new.
func ReplaceFile(fs vfs.FS, path string, content io.Reader) error {
	if err := WriteFile(fs, path+".tmp", content); err != nil {
		return err
	}
	if err := fs.Rename(path+".tmp", path); err != nil {
		return err
	}
	return SyncDir(fs, fs.PathDir(path))
}

// ReadFile returns a file's content.
func ReadFile(fs vfs.FS, path string) ([]byte, error) {
	file, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	content := make([]byte, info.Size())
	_, err = io.ReadFull(file, content)
	return content, err
}

// SyncDir makes the creations, renames and removals in a directory durable.
func SyncDir(fs vfs.FS, path string) error {
	dir, err := fs.OpenDir(path)
	if err != nil {
		return err
	}
	return cmp.Or(dir.Sync(), dir.Close())
}

// MakeDir creates a private directory, with any parents that it lacks, durably.
func MakeDir(fs vfs.FS, path string) error {
	if _, err := fs.Stat(path); err == nil {
		return nil
	}
	parent := fs.PathDir(path)
	if parent != path {
		if err := MakeDir(fs, parent); err != nil {
			return err
		}
	}
	if err := fs.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return SyncDir(fs, parent)
}
