package maintenance

import (
	"context"
	"slices"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

// spaceAlarm raises and clears NOSPACE.
type spaceAlarm struct {
	node  *node.Node
	group *group.Group
	// forDisk is set if this member has raised it for lack of disk space. Such an alarm ends by itself.
	// One about the quota stays until it is disarmed, as in etcd.
	forDisk atomic.Bool
	// turn is held for each change, so that forDisk describes the last one.
	turn chan struct{}
	// changing is set while a change is under way in the background.
	changing atomic.Bool
}

func (a *spaceAlarm) isRaisedBy(member uint64) bool {
	return slices.Contains(a.group.State().Cluster().Alarms, state.Alarm{Member: member, Type: pb.AlarmType_NOSPACE})
}

func (a *spaceAlarm) raise(ctx context.Context, forDisk bool) error {
	return a.inTurn(ctx, func() error {
		if a.group.State().Cluster().OutOfSpace() {
			return nil
		}
		a.forDisk.Store(forDisk)
		a.node.Logger().Error("out of space: only reads and deletes are served", "disk", forDisk)
		return a.propose(ctx, pb.AlarmRequest_ACTIVATE, a.node.ID())
	})
}

func (a *spaceAlarm) clear(ctx context.Context, member uint64) error {
	return a.inTurn(ctx, func() error {
		if err := a.propose(ctx, pb.AlarmRequest_DEACTIVATE, member); err != nil {
			return err
		}
		a.node.Logger().Info("a quorum has disk space again", "alarm-of", wire.HexID(member))
		if member == a.node.ID() {
			a.forDisk.Store(false)
		}
		return nil
	})
}

func (a *spaceAlarm) inTurn(ctx context.Context, change func() error) error {
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
		return change()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (a *spaceAlarm) propose(ctx context.Context, action pb.AlarmRequest_AlarmAction, member uint64) error {
	_, err := a.group.Propose(ctx, command.Command{Op: &pb.AlarmRequest{Action: action, Alarm: pb.AlarmType_NOSPACE, MemberID: member}})
	return err
}

// inBackground starts a change, unless one is under way.
func (a *spaceAlarm) inBackground(change func(context.Context) error) {
	if a.changing.CompareAndSwap(false, true) {
		a.node.Go(func() {
			defer a.changing.Store(false)
			_ = change(a.node.Context()) // The next check tries again.
		})
	}
}
