package disk_test

import (
	"bytes"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/disk"
)

const (
	diskBytes    = 48 << 20
	reserveBytes = 8 << 20
)

// smallDisk is a file system of diskBytes, which counts its open files.
type smallDisk struct {
	vfs.FS
	open, mostOpen atomic.Int64
	beforeRemove   func()
}

func (d *smallDisk) Remove(path string) error {
	d.beforeRemove()
	return d.FS.Remove(path)
}

func (d *smallDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	usage := vfs.DiskUsage{TotalBytes: diskBytes, AvailBytes: diskBytes}
	names, _ := d.List("scratch")
	for _, name := range names {
		if info, err := d.Stat("scratch/" + name); err == nil {
			usage.AvailBytes -= uint64(info.Size())
		}
	}
	return usage, nil
}

func (d *smallDisk) OpenReadWrite(path string, category vfs.DiskWriteCategory, _ ...vfs.OpenOption) (vfs.File, error) {
	d.mostOpen.Store(max(d.mostOpen.Load(), d.open.Add(1)))
	file, err := d.FS.OpenReadWrite(path, category)
	return countedFile{file, d}, err
}

type countedFile struct {
	vfs.File
	disk *smallDisk
}

func (f countedFile) Close() error {
	f.disk.open.Add(-1)
	return f.File.Close()
}

func newScratch() (*smallDisk, *disk.Space, *disk.Scratch) {
	fs := &smallDisk{FS: vfs.NewMem(), beforeRemove: func() {}}
	space := disk.NewSpace(fs, reserveBytes, "")
	return fs, space, disk.NewScratch(fs, "scratch", space)
}

func create(t *testing.T, scratch *disk.Scratch, size int) *disk.TempFile {
	t.Helper()
	file, err := scratch.Create("test")
	if err == nil {
		_, err = file.Write(make([]byte, size))
	}
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestTemporaryFilesStopAboveTheReserve(t *testing.T) {
	_, space, scratch := newScratch()
	const headroom = 4 << 20
	space.SetHeadroom(headroom)
	file := create(t, scratch, 0)
	var err error
	for err == nil {
		_, err = file.Write(make([]byte, 64<<10))
	}
	if want := int64(diskBytes - reserveBytes - headroom - reserveBytes*3/8); !errors.Is(err, disk.ErrNoRoom) || file.Size() != want {
		t.Fatalf("stopped at %d bytes with %v, want %d", file.Size(), err, want)
	}
	if err := file.Close(); err != nil || scratch.Bytes() != 0 {
		t.Fatalf("after closing: %d bytes, %v", scratch.Bytes(), err)
	}
	create(t, scratch, 1<<20)
}

func TestFileCountsAsTemporaryUntilItIsGone(t *testing.T) {
	fs, _, scratch := newScratch()
	expect := func(want int64) {
		t.Helper()
		if usage, temporary := scratch.Measure(); temporary != want || usage.Free != diskBytes-want {
			t.Errorf("%d bytes are temporary and %d free, want %d in use", temporary, usage.Free, want)
		}
	}
	fs.beforeRemove = func() { expect(1 << 20) }
	if err := create(t, scratch, 1<<20).Close(); err != nil {
		t.Fatal(err)
	}
	expect(0)
}

func TestManyTemporaryFilesShareFewDescriptors(t *testing.T) {
	fs, _, scratch := newScratch()
	files := make([]*disk.TempFile, 10*disk.MaxOpenTempFiles)
	var users sync.WaitGroup
	for i := range files {
		files[i] = create(t, scratch, 0)
		users.Go(func() {
			var want []byte
			for round := range 20 {
				piece := fmt.Appendf(nil, "%d:%d,", i, round)
				want = append(want, piece...)
				got := make([]byte, len(want))
				_, writeErr := files[i].Write(piece)
				_, readErr := files[i].ReadAt(got, 0)
				if writeErr != nil || readErr != nil || !bytes.Equal(got, want) {
					t.Errorf("got %q, %v, %v; want %q", got, writeErr, readErr, want)
				}
			}
		})
	}
	users.Wait()
	for _, file := range files {
		if err := file.Close(); err != nil {
			t.Fatal(err)
		}
	}
	left, _ := fs.List("scratch")
	if fs.mostOpen.Load() > disk.MaxOpenTempFiles || fs.open.Load() != 0 || len(left) != 0 {
		t.Fatalf("%d files were open at once, %d still are, and %d are left", fs.mostOpen.Load(), fs.open.Load(), len(left))
	}
}

func TestEvictionTakesTheLargestFiles(t *testing.T) {
	_, _, scratch := newScratch()
	small := create(t, scratch, 100)
	large := create(t, scratch, 1000)
	if freed, err := scratch.Evict(1); freed != 1000 || err != nil {
		t.Fatalf("freed %d bytes, %v", freed, err)
	}
	if _, err := large.ReadAt(make([]byte, 1), 0); !errors.Is(err, disk.ErrNoRoom) {
		t.Errorf("a read of the evicted file gave %v", err)
	}
	if _, err := small.ReadAt(make([]byte, 1), 0); err != nil {
		t.Error(err)
	}
	if err := large.Close(); err != nil || scratch.Bytes() != 100 {
		t.Errorf("after closing: %d bytes, %v", scratch.Bytes(), err)
	}
}
