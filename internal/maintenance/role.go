package maintenance

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/node"
)

// departureHeartbeats is how long a member that steps aside lets its clients' requests finish.
const departureHeartbeats = 3

// role decides what part a member takes while it is Low. If the others make a quorum, it steps aside:
// it sends its clients away, hands over leadership, and takes no more entries. If they do not, it
// stays, and lives on its reserve under NOSPACE, so that deletes can end the shortage.
//
// Only the guard's check calls it.
type role struct {
	node    *node.Node
	group   *group.Group
	control *group.Control
	census  *census

	passive atomic.Bool
	// steppingDown is set while a transfer of leadership is under way.
	steppingDown atomic.Bool
	// leftAt is when the member last sent its clients away.
	leftAt time.Time
	// The others have not made a quorum since neededAt, and have had a leader all the same since
	// reliedOnAt. Each is zero if that is not so.
	neededAt, reliedOnAt time.Time
}

// since keeps in *at when a condition began to hold.
func since(at *time.Time, holds bool) {
	if !holds {
		*at = time.Time{}
	} else if at.IsZero() {
		*at = time.Now()
	}
}

// isNeeded allows a moment for connections to come up, as after a start.
func (r *role) isNeeded() bool { return r.hasLasted(r.neededAt, r.node.ElectionTimeout()/2) }

// isIndispensable reports whether the cluster's writes rest on this member. One that is merely cut off
// must not propose an alarm, which would take effect once it is back.
func (r *role) isIndispensable() bool { return r.hasLasted(r.reliedOnAt, 2*r.node.ElectionTimeout()) }

func (r *role) hasLasted(from time.Time, length time.Duration) bool {
	return r.census.shortageAt(Low) == certain || !from.IsZero() && time.Since(from) > length
}

// follow moves the member one step towards the role that a reading calls for.
func (r *role) follow(reading *Reading) {
	leader := r.group.Leadership().Leader
	since(&r.neededAt, r.census.shortageAt(Low) != none)
	since(&r.reliedOnAt, !r.neededAt.IsZero() && leader != 0)

	aside := reading.Level >= Low && !r.isNeeded()
	present := r.group.Attendance().Err() == nil
	if aside && present {
		r.node.Logger().Error("low on disk space: this member steps aside until there is room, and the others go on",
			"free-bytes", reading.Disk.Free, "lacking-bytes", max(-reading.keyRoom, 0))
		r.control.StepAside()
		if r.node.IsReady() {
			r.leftAt = time.Now()
		}
	}
	if aside && leader == r.node.ID() {
		r.stepDown()
	}
	passive := aside && time.Since(r.leftAt) >= departureHeartbeats*r.node.Heartbeat() && !r.gainsByCatchingUp(reading, leader)
	// A sole voter must go on campaigning, to serve reads.
	passive = passive || reading.Level == Exhausted && len(r.group.State().Cluster().Members) > 1
	r.setPassive(passive)
	if !aside && !present {
		r.tryToReturn()
	}
}

// gainsByCatchingUp reports whether the entries that this member lacks are likely to free space: under
// NOSPACE they can only be deletes, and otherwise the leader's store shows what they lead to. It may
// spend half of its reserve on that.
func (r *role) gainsByCatchingUp(reading *Reading, leader uint64) bool {
	if reading.Disk.RecoveryRoom() <= 0 {
		return false
	}
	ofLeader, known := r.census.current()[leader]
	shrunk := known && ofLeader.liveBytes < reading.Store.Bytes/2 && reading.Store.Bytes-ofLeader.liveBytes > -reading.keyRoom
	return shrunk || r.group.State().Cluster().OutOfSpace()
}

func (r *role) setPassive(passive bool) {
	r.passive.Store(passive)
	members := map[uint64]bool{}
	for member, report := range r.census.current() {
		members[member] = report.passive
	}
	members[r.node.ID()] = passive
	r.control.SetPassive(members)
}

func (r *role) stepDown() {
	if r.steppingDown.CompareAndSwap(false, true) {
		r.node.Go(func() {
			defer r.steppingDown.Store(false)
			_ = r.control.StepDown(r.node.Context()) // The next check tries again.
		})
	}
}

// tryToReturn waits only briefly, since catching up may use up the room again.
func (r *role) tryToReturn() {
	ctx, cancel := context.WithTimeout(r.node.Context(), 3*r.node.Heartbeat())
	defer cancel()
	if r.control.Return(ctx) == nil {
		r.node.Logger().Info("this member has caught up, and serves clients again")
	}
}
