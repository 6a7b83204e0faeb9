package maintenance

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/state"
)

const (
	// idleMeasureInterval is how often a store is measured that nothing is written to, and that has room.
	idleMeasureInterval = 10 * time.Second
	// writeAmplification is about how many bytes of disk a proposed byte can take at once: one in the
	// log, one in the store, and one as room to delete it.
	writeAmplification = 3
)

// Quota keeps a member from filling its quota or its disk. It raises NOSPACE while there is still
// room for the deletes and compactions that end the shortage.
type Quota struct {
	node  *node.Node
	group *group.Group
	// limit is --quota-backend-bytes. There is none unless it is positive.
	limit int64

	// room is what may still be written, as last measured, less what has been proposed here since.
	room atomic.Int64
	// diskLow is set while the free space is nearly down to the reserve.
	diskLow atomic.Bool
	// changingAlarm is set while check has an alarm command in flight.
	changingAlarm atomic.Bool
	// alarmIsForDisk is set if this member has raised the alarm for lack of disk space. Such an alarm
	// ends by itself. One about the quota stays until it is disarmed, as in etcd.
	alarmIsForDisk atomic.Bool
	last           atomic.Pointer[measurement]
}

// measurement is the store's size at one entry and time.
type measurement struct {
	mvcc.Usage
	index uint64
	at    time.Time
}

// NewQuota returns a quota of the given size, or one that watches only the disk if that is not positive.
func NewQuota(n *node.Node, g *group.Group, bytes int64) *Quota {
	return &Quota{node: n, group: g, limit: bytes}
}

// Reserve refuses a command for which there is no room, without waiting for the next measurement.
// While the alarm is raised, it leaves the refusal to the state machine.
func (q *Quota) Reserve(ctx context.Context, size int) error {
	if q.group.State().Cluster().OutOfSpace() || q.room.Add(-writeAmplification*int64(size)) >= 0 {
		return nil
	}
	if err := q.measure(); err != nil || q.room.Load() >= int64(size) {
		return err
	}
	if err := q.raiseAlarm(ctx); err != nil {
		return err
	}
	return coreerr.ErrNoSpace
}

// RecoverAlarm looks for an alarm that this member raised before a restart. With no quota, that was
// about the disk, and so must end by itself.
func (q *Quota) RecoverAlarm() {
	own := state.Alarm{Member: q.node.ID(), Type: pb.AlarmType_NOSPACE}
	if q.limit <= 0 && slices.Contains(q.group.State().Cluster().Alarms, own) {
		q.alarmIsForDisk.Store(true)
	}
}

// usage is the store's Usage, cached because that is costly enough to show in an idle member's CPU time.
func (q *Quota) usage() (mvcc.Usage, error) {
	applied := q.group.State().Summary()
	short := q.diskLow.Load() || q.room.Load() <= 0 || applied.Cluster.OutOfSpace()
	if last := q.last.Load(); last != nil && last.index == applied.Index && !short && time.Since(last.at) < idleMeasureInterval {
		return last.Usage, nil
	}
	usage, err := q.group.State().Store().Usage()
	if err == nil {
		q.last.Store(&measurement{usage, applied.Index, time.Now()})
	}
	return usage, err
}

// forgetUsage is for after the store has shrunk without an entry being applied.
func (q *Quota) forgetUsage() { q.last.Store(nil) }

// measure works out how much room is left.
func (q *Quota) measure() error {
	usage, err := q.usage()
	// A delete copies what it removes into history, so there must be room for the largest one.
	headroom := min(usage.Bytes, state.MaxReplacedBytes)
	q.node.Space().SetHeadroom(headroom)
	room := q.node.Space().Measure().Room() - headroom
	q.diskLow.Store(room < q.node.Config().DiskReserveBytes/8)
	if q.limit > 0 {
		room = min(room, q.limit-usage.Bytes)
	}
	q.room.Store(room)
	return err
}

// check raises or clears this member's alarm. Reserve alone would miss the writes that other members propose.
func (q *Quota) check() error {
	if err := q.measure(); err != nil {
		return err
	}
	var change func(context.Context) error
	switch alarmed := q.group.State().Cluster().OutOfSpace(); {
	case !alarmed && q.room.Load() < 0:
		change = q.raiseAlarm
	case alarmed && q.alarmIsForDisk.Load() && !q.diskLow.Load() && q.room.Load() > 0:
		change = q.clearAlarm
	default:
		return nil
	}
	if q.changingAlarm.CompareAndSwap(false, true) {
		q.node.Go(func() {
			defer q.changingAlarm.Store(false)
			_ = change(q.node.Context()) // The next check tries again.
		})
	}
	return nil
}

func (q *Quota) raiseAlarm(ctx context.Context) error {
	q.alarmIsForDisk.Store(q.diskLow.Load())
	q.node.Logger().Error("out of space: only reads and deletes are served", "disk", q.alarmIsForDisk.Load())
	return q.proposeAlarm(ctx, pb.AlarmRequest_ACTIVATE)
}

func (q *Quota) clearAlarm(ctx context.Context) error {
	q.node.Logger().Info("there is disk space again")
	err := q.proposeAlarm(ctx, pb.AlarmRequest_DEACTIVATE)
	q.alarmIsForDisk.Store(err != nil)
	return err
}

func (q *Quota) proposeAlarm(ctx context.Context, action pb.AlarmRequest_AlarmAction) error {
	_, err := q.group.Propose(ctx, command.Command{Op: &pb.AlarmRequest{Action: action, Alarm: pb.AlarmType_NOSPACE, MemberID: q.node.ID()}})
	return err
}
