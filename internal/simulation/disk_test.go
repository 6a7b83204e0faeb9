package simulation

import (
	"cmp"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/quoratedb/quorate/internal/disk/disktest"
)

// disk is one process's view of its machine's disk.
type disk struct {
	vfs.FS
	memory *vfs.MemFS
	cache  *disktest.PageCache
	// powerCut takes the machine down at this very operation.
	powerCut func()
	// cloning keeps links out while the files are copied.
	cloning sync.Mutex

	mu     sync.Mutex
	random *rand.Rand
	// cutIn counts down the writes until the power is cut, and failIn until one fails.
	cutIn, failIn int
	// cutInLoad becomes cutIn at the next write of a load.
	cutInLoad int
	// tear has the next write to the log cut the power, and land in part.
	tear bool
	// syncTime is how long the log takes to sync, and stalledUntil when it gets to start.
	syncTime     time.Duration
	stalledUntil time.Time
	// storeStalledUntil is when the syncs of table files get to start.
	storeStalledUntil time.Time
	// freeBytes, unless 0, is all the space that is left.
	freeBytes uint64
	// logFailed is set once a write or sync of the log has failed, and retried if one follows.
	logFailed, retried bool
}

func newDisk(memory *vfs.MemFS, cache *disktest.PageCache, seed uint64, powerCut func()) *disk {
	d := &disk{memory: memory, cache: cache, powerCut: powerCut, random: rand.New(rand.NewPCG(seed, 0)), syncTime: 200 * time.Microsecond}
	d.FS = cache.Over(errorfs.Wrap(disktest.LockLinks(memory, &d.cloning), errorfs.InjectorFunc(d.inject)))
	return d
}

func (d *disk) set(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

func isLog(path string) bool {
	return strings.HasSuffix(path, ".log") && strings.Contains(path, "/log/")
}

func isLoad(path string) bool { return strings.Contains(path, "/load-") }

func (d *disk) inject(op errorfs.Op) (err error) {
	if op.Kind.ReadOrWrite() != errorfs.OpIsWrite || op.Kind == errorfs.OpFileClose {
		return nil
	}
	appends := isLog(op.Path) && (op.Kind == errorfs.OpFileWriteAt || op.Kind == errorfs.OpFileSyncData)
	cut := false
	var stall time.Duration
	d.set(func() {
		if strings.HasSuffix(op.Path, ".sst") && (op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData) {
			stall = time.Until(d.storeStalledUntil)
		}
		if d.cutInLoad > 0 && isLoad(op.Path) {
			d.cutIn = d.cutInLoad
			d.cutInLoad = 0
		}
		d.cutIn--
		cut = d.cutIn == 0
		d.retried = d.retried || appends && d.logFailed
		// Pebble never returns from a failure of its manifest, which a simulated clock cannot wait out.
		if appends || isLoad(op.Path) && op.Kind == errorfs.OpFileWriteAt || strings.HasSuffix(op.Path, ".sst") && op.Kind == errorfs.OpFileWrite {
			if d.failIn--; d.failIn == 0 {
				err = []error{syscall.EIO, syscall.ENOSPC}[d.random.IntN(2)]
				d.logFailed = d.logFailed || appends
			}
		}
	})
	if cut {
		d.powerCut()
	}
	time.Sleep(stall)
	return err
}

func (d *disk) GetDiskUsage(string) (usage vfs.DiskUsage, err error) {
	usage = vfs.DiskUsage{TotalBytes: 1 << 40, AvailBytes: 1 << 39}
	d.set(func() { usage.AvailBytes = cmp.Or(d.freeBytes, usage.AvailBytes) })
	return usage, nil
}

func (d *disk) OpenReadWrite(path string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := d.FS.OpenReadWrite(path, category, options...)
	if err != nil || !isLog(path) {
		return file, err
	}
	return logFile{file, d}, nil
}

type logFile struct {
	vfs.File
	disk *disk
}

func (f logFile) SyncData() error {
	var wait time.Duration
	f.disk.set(func() { wait = max(time.Until(f.disk.stalledUntil), 0) + f.disk.syncTime })
	time.Sleep(wait)
	return f.File.SyncData()
}

// WriteAt tears more finely than the crashable file system, which keeps or loses whole blocks.
func (f logFile) WriteAt(data []byte, offset int64) (int, error) {
	var torn []byte
	f.disk.set(func() {
		if !f.disk.tear {
			return
		}
		f.disk.tear, torn = false, append(torn, data...)
		from := f.disk.random.IntN(len(data))
		garbles := f.disk.random.IntN(2) == 0
		for i := range torn[from : from+1+f.disk.random.IntN(len(data)-from)] {
			torn[from+i] = 0
			if garbles {
				torn[from+i] = byte(f.disk.random.Uint32())
			}
		}
	})
	if torn == nil {
		return f.File.WriteAt(data, offset)
	}
	_, err := f.File.WriteAt(torn, offset)
	err = errors.Join(err, f.File.Sync())
	f.disk.powerCut()
	return len(data), err
}

func (d *disk) clone(config vfs.CrashCloneCfg) *vfs.MemFS {
	d.cloning.Lock()
	defer d.cloning.Unlock()
	return d.memory.CrashClone(config)
}

// afterExit returns all that was written, synced or not, which is what the next process sees.
func (d *disk) afterExit() *vfs.MemFS {
	return d.clone(vfs.CrashCloneCfg{UnsyncedDataPercent: 100, RNG: rand.New(rand.NewPCG(0, 0))})
}

// afterCrash returns what is on the disk once the power is back.
func (d *disk) afterCrash(seed uint64) *vfs.MemFS {
	random := rand.New(rand.NewPCG(seed, 1))
	return d.clone(vfs.CrashCloneCfg{UnsyncedDataPercent: []int{0, 0, 50, 100}[random.IntN(4)], RNG: random})
}
