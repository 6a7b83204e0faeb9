package replica

import (
	"context"
	"math"
	"slices"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/state"
)

// space keeps a member from filling its quota or its disk. It raises NOSPACE while there is still
// room for the deletes and compactions that end the shortage.
type space struct {
	// room is what may still be written, as last measured, less what has been proposed here since.
	room atomic.Int64
	// tight is set while the disk is nearly down to its reserve.
	tight atomic.Bool
	// alarming is set while an alarm is being proposed.
	alarming atomic.Bool
	// diskShort is set if the standing alarm is this member's, and about the disk. Such an alarm
	// ends by itself. One about the quota stands until it is disarmed, as in etcd.
	diskShort atomic.Bool
	last      atomic.Pointer[measurement]
}

// measurement is the store's size at one entry and time.
type measurement struct {
	mvcc.Usage
	index uint64
	at    time.Time
}

// idleMeasureInterval is how often a store is measured that nothing is written to, and that has room.
const idleMeasureInterval = 10 * time.Second

// usage is the store's Usage, which is costly enough to show in an idle member's CPU time.
func (r *Replica) usage() (mvcc.Usage, error) {
	applied := r.machine.Summary()
	short := r.space.tight.Load() || r.space.room.Load() <= 0 || applied.Cluster.OutOfSpace()
	if last := r.space.last.Load(); last != nil && last.index == applied.Index && !short && time.Since(last.at) < idleMeasureInterval {
		return last.Usage, nil
	}
	usage, err := r.store.Usage()
	if err == nil {
		r.space.last.Store(&measurement{usage, applied.Index, time.Now()})
	}
	return usage, err
}

// measure returns the store's size, and works out how much room is left.
func (r *Replica) measure() (mvcc.Usage, error) {
	usage, err := r.usage()
	// A delete copies what it removes into history, so there must be room for the largest one.
	room := r.diskRoom() - min(usage.Bytes, state.MaxReplacedBytes)
	r.space.tight.Store(room < r.options.DiskReserveBytes/8)
	if quota := r.options.QuotaBytes; quota > 0 {
		room = min(room, quota-usage.Bytes)
	}
	r.space.room.Store(room)
	return usage, err
}

// diskRoom is the free space above the reserve, on the fuller of the member's disks.
func (r *Replica) diskRoom() int64 {
	room := int64(math.MaxInt64)
	for _, dir := range []string{r.dir.StoreDir, r.dir.LogDir} {
		// A file system that cannot tell, such as the one in memory, has no limit to keep.
		if usage, err := r.options.FS.GetDiskUsage(dir); err == nil {
			// A small volume would be all reserve.
			reserve := min(r.options.DiskReserveBytes, int64(usage.TotalBytes/3))
			room = min(room, int64(usage.AvailBytes)-reserve)
		}
	}
	return room
}

const (
	// Deleted data is cleared away once it is this much, and half of the store.
	minReclaimBytes = 32 << 20
	// On a tight disk far less is worth it.
	minUrgentReclaimBytes = 1 << 20
	reclaimInterval       = time.Second
	flushesPerMerge       = 16
)

// reclaimSpace gives back the space of deleted data, which Pebble does only as further writes come.
func (r *Replica) reclaimSpace() {
	var mergedAt int64
	for sleep(r.ctx, reclaimInterval) {
		usage, err := r.usage()
		if flushes := usage.Flushes / flushesPerMerge; err == nil && flushes != mergedAt {
			mergedAt, err = flushes, r.store.MergeSmallFiles(r.ctx)
		}
		worthwhile := max(minReclaimBytes, usage.Bytes/2)
		if r.space.tight.Load() {
			worthwhile = minUrgentReclaimBytes
		}
		if err == nil && usage.DeletedBytes > worthwhile {
			err = r.store.Rewrite(r.ctx, false)
			r.space.last.Store(nil)
		}
		if err != nil {
			r.fail(err)
		}
	}
}

// writeAmplification is about how many bytes of disk a proposed byte takes before it is settled:
// once in the log, once in the store, and once as room to delete it.
const writeAmplification = 3

// chargeQuota refuses a command for which there is no room, without waiting for the next measurement.
func (r *Replica) chargeQuota(ctx context.Context, size int) error {
	if r.machine.Cluster().OutOfSpace() || r.space.room.Add(-writeAmplification*int64(size)) >= 0 {
		return nil
	}
	if _, err := r.measure(); err != nil || r.space.room.Load() >= int64(size) {
		return err
	}
	if err := r.raiseNoSpace(ctx); err != nil {
		return err
	}
	return coreerr.ErrNoSpace
}

func (r *Replica) raiseNoSpace(ctx context.Context) error {
	r.space.diskShort.Store(r.space.tight.Load())
	r.logger.Error("out of space: only reads and deletes are served", "disk", r.space.diskShort.Load())
	return r.setAlarm(ctx, pb.AlarmRequest_ACTIVATE, pb.AlarmType_NOSPACE, r.ID())
}

// adoptAlarm takes up an alarm that this member raised before a restart. With no quota, it was
// about the disk.
func (r *Replica) adoptAlarm() {
	own := state.Alarm{Member: r.ID(), Type: pb.AlarmType_NOSPACE}
	if r.options.QuotaBytes <= 0 && slices.Contains(r.machine.Cluster().Alarms, own) {
		r.space.diskShort.Store(true)
	}
}

// checkSpace raises or ends this member's alarm, for writes that came through the others.
func (r *Replica) checkSpace() error {
	if _, err := r.measure(); err != nil {
		return err
	}
	var change func(context.Context) error
	switch alarmed := r.machine.Cluster().OutOfSpace(); {
	case !alarmed && r.space.room.Load() < 0:
		change = r.raiseNoSpace
	case alarmed && r.space.diskShort.Load() && !r.space.tight.Load() && r.space.room.Load() > 0:
		change = func(ctx context.Context) error {
			r.logger.Info("there is disk space again")
			err := r.setAlarm(ctx, pb.AlarmRequest_DEACTIVATE, pb.AlarmType_NOSPACE, r.ID())
			r.space.diskShort.Store(err != nil)
			return err
		}
	}
	if change != nil && r.space.alarming.CompareAndSwap(false, true) {
		r.spawn(func() {
			defer r.space.alarming.Store(false)
			_ = change(r.ctx) // The next check tries again.
		})
	}
	return nil
}
