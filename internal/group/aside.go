package group

import (
	"context"
	"sync/atomic"

	"github.com/quoratedb/quorate/internal/coreerr"
)

// ErrSteppedAside refuses a request at a member that has stepped aside. The request has had no effect.
var ErrSteppedAside = coreerr.New(coreerr.Unavailable, "quorate: this member is low on disk space, and has stepped aside")

// attendance is whether this member serves clients. It steps aside in two stages: it first sends its
// clients away while it still takes entries, so that their requests can finish, and then turns passive.
type attendance struct {
	stay atomic.Pointer[stay]
	// behind is set while the member is both aside and passive, and so could only keep a request waiting.
	behind atomic.Bool
}

// stay lasts until the member steps aside.
type stay struct {
	ctx context.Context
	end context.CancelCauseFunc
	// next is closed once another stay has begun.
	next chan struct{}
}

func (a *attendance) begin() {
	s := &stay{next: make(chan struct{})}
	s.ctx, s.end = context.WithCancelCause(context.Background())
	if last := a.stay.Swap(s); last != nil {
		close(last.next)
	}
}

// Attendance returns a context that ends with ErrSteppedAside when the APIs must send their clients
// to other members. It has ended already if this member is aside.
func (g *Group) Attendance() context.Context { return g.attendance.stay.Load().ctx }

// AwaitAttendance waits for as long as this member is aside. It reports false if ctx ends first.
func (g *Group) AwaitAttendance(ctx context.Context) bool {
	for s := g.attendance.stay.Load(); s.ctx.Err() != nil; s = g.attendance.stay.Load() {
		select {
		case <-s.next:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

// StepAside ends Attendance. One goroutine at a time may call it, Return and SetPassive.
func (c *Control) StepAside() { c.group.attendance.stay.Load().end(ErrSteppedAside) }

// Return has a member that is aside serve clients again, if it catches up before ctx ends.
func (c *Control) Return(ctx context.Context) error {
	if err := c.group.ReadBarrier(ctx); err != nil {
		return err
	}
	c.group.attendance.begin()
	return nil
}

// SetPassive says which members take no entries for now, and may name this one. It keeps the map.
func (c *Control) SetPassive(members map[uint64]bool) {
	g := c.group
	g.raft.SetPassive(members)
	g.attendance.behind.Store(members[g.node.ID()] && g.Attendance().Err() != nil && !g.isLeader())
}

// IsPassive reports what SetPassive last said of a member.
func (c *Control) IsPassive(member uint64) bool { return c.group.raft.IsPassive(member) }
