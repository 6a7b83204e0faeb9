package disk

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Monitor is a file system that tells for how long its oldest read, write or sync has been waiting.
//
// Timing each call would cost more than a read from the page cache does. So a call only counts
// itself in one of two groups. StalledFor closes the open group whenever the other has emptied,
// and whatever is left in a closed group began before that moment.
type Monitor struct {
	vfs.FS
	running [2]atomic.Int64
	open    atomic.Int32

	mu       sync.Mutex
	closedAt time.Time
}

// NewMonitor watches the calls that go through it to fs.
func NewMonitor(fs vfs.FS) *Monitor { return &Monitor{FS: fs, closedAt: time.Now()} }

// StalledFor returns how long some call has been under way at least. It is as precise as it is frequent.
func (m *Monitor) StalledFor() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	closed := 1 - m.open.Load()
	if m.running[closed].Load() == 0 {
		m.open.Store(closed)
		m.closedAt = time.Now()
	}
	return time.Since(m.closedAt)
}

// begin counts a call in, and returns the count that it must be taken from.
func (m *Monitor) begin() *atomic.Int64 {
	group := &m.running[m.open.Load()]
	group.Add(1)
	return group
}

func (m *Monitor) watch(open func() (vfs.File, error)) (vfs.File, error) {
	defer m.begin().Add(-1)
	file, err := open()
	if err != nil {
		return nil, err
	}
	return monitoredFile{file, m}, nil
}

func (m *Monitor) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return m.watch(func() (vfs.File, error) { return m.FS.Create(path, category) })
}

func (m *Monitor) Open(path string, options ...vfs.OpenOption) (vfs.File, error) {
	return m.watch(func() (vfs.File, error) { return m.FS.Open(path, options...) })
}

func (m *Monitor) OpenReadWrite(path string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	return m.watch(func() (vfs.File, error) { return m.FS.OpenReadWrite(path, category, options...) })
}

func (m *Monitor) OpenDir(path string) (vfs.File, error) {
	return m.watch(func() (vfs.File, error) { return m.FS.OpenDir(path) })
}

func (m *Monitor) Link(oldPath, newPath string) error {
	defer m.begin().Add(-1)
	return m.FS.Link(oldPath, newPath)
}

func (m *Monitor) Rename(oldPath, newPath string) error {
	defer m.begin().Add(-1)
	return m.FS.Rename(oldPath, newPath)
}

func (m *Monitor) Remove(path string) error {
	defer m.begin().Add(-1)
	return m.FS.Remove(path)
}

func (m *Monitor) Unwrap() vfs.FS { return m.FS }

type monitoredFile struct {
	vfs.File
	monitor *Monitor
}

func (f monitoredFile) Read(p []byte) (int, error) {
	defer f.monitor.begin().Add(-1)
	return f.File.Read(p)
}

func (f monitoredFile) ReadAt(p []byte, offset int64) (int, error) {
	defer f.monitor.begin().Add(-1)
	return f.File.ReadAt(p, offset)
}

func (f monitoredFile) Write(p []byte) (int, error) {
	defer f.monitor.begin().Add(-1)
	return f.File.Write(p)
}

func (f monitoredFile) WriteAt(p []byte, offset int64) (int, error) {
	defer f.monitor.begin().Add(-1)
	return f.File.WriteAt(p, offset)
}

func (f monitoredFile) Sync() error {
	defer f.monitor.begin().Add(-1)
	return f.File.Sync()
}

func (f monitoredFile) SyncData() error {
	defer f.monitor.begin().Add(-1)
	return f.File.SyncData()
}

func (f monitoredFile) SyncTo(length int64) (fullSync bool, err error) {
	defer f.monitor.begin().Add(-1)
	return f.File.SyncTo(length)
}
