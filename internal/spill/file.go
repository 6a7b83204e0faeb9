package spill

import (
	"errors"
	"hash/crc32"
	"slices"
	"sync"

	"github.com/quoratedb/quorate/internal/disk"
)

var errDamaged = errors.New("a temporary file is damaged")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// File is a temporary file of pieces with checksums. It is safe for concurrent use.
type File struct {
	appending sync.Mutex
	file      *disk.TempFile
}

// Extent is where a piece lies in its file.
type Extent struct {
	offset           int64
	length, checksum uint32
}

func extentOf(piece []byte, offset int64) Extent {
	return Extent{offset, uint32(len(piece)), crc32.Checksum(piece, castagnoli)}
}

// NewFile returns an empty file, which must be closed.
func NewFile(scratch *disk.Scratch, purpose string) (*File, error) {
	file, err := scratch.Create(purpose)
	if err != nil {
		return nil, err
	}
	return &File{file: file}, nil
}

// Append stores a piece.
func (f *File) Append(piece []byte) (Extent, error) {
	offset, err := f.write(piece)
	return extentOf(piece, offset), err
}

func (f *File) write(data []byte) (offset int64, err error) {
	f.appending.Lock()
	defer f.appending.Unlock()
	offset = f.file.Size()
	_, err = f.file.Write(data)
	return offset, err
}

// Read returns a piece, in memory of its own.
func (f *File) Read(e Extent) ([]byte, error) { return f.readInto(nil, e) }

// readInto is Read into a buffer, if that is large enough.
func (f *File) readInto(buffer []byte, e Extent) ([]byte, error) {
	piece := slices.Grow(buffer[:0], int(e.length))[:e.length]
	if _, err := f.file.ReadAt(piece, e.offset); err != nil {
		return nil, err
	}
	if extentOf(piece, e.offset) != e {
		return nil, errDamaged
	}
	return piece, nil
}

// Close removes the file. It takes a nil File as an empty one.
func (f *File) Close() {
	if f != nil {
		_ = f.file.Close() // If it cannot be removed now, it is at the next start.
	}
}
