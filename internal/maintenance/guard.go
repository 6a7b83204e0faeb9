package maintenance

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
)

const (
	// ampleCheckInterval is how often a member that has room measures it. One that is short does so at
	// each heartbeat.
	ampleCheckInterval = 250 * time.Millisecond
	// writeAmplification is about how many bytes of disk a proposed byte can take at once: one in the
	// log, one in the store, and one as room to delete it.
	writeAmplification = 3
	// historyGrace is how long writes to tables wait for history to give way before they are refused.
	historyGrace = 4 * time.Second

	historyWarningInterval = 10 * time.Minute
)

// SpaceGuard keeps a member from filling its quota or its disk, and a minority of such members from
// stopping the cluster. [Level] lists its measures. Those that clients notice are taken only once no
// quorum of voters has more room.
type SpaceGuard struct {
	node   *node.Node
	group  *group.Group
	meter  meter
	census census
	alarm  spaceAlarm
	role   role

	// clusterLevel is the highest level that the cluster as a whole has reached, and tightSince when it
	// last became Tight.
	clusterLevel atomic.Uint32
	tightSince   atomic.Pointer[time.Time]
	swapping     atomic.Bool
	// flushing is held by the writer that flushes for all.
	flushing chan struct{}

	// These belong to check.
	loggedLevel     Level
	warnedOfHistory time.Time
}

// NewSpaceGuard returns the guard of a group that has not started yet. A quota that is not positive is none.
// segmentBytes is the size of one file of the log.
func NewSpaceGuard(n *node.Node, g *group.Group, control *group.Control, quotaBytes, segmentBytes int64) *SpaceGuard {
	s := &SpaceGuard{
		node: n, group: g, flushing: make(chan struct{}, 1),
		meter:  meter{node: n, machine: g.State(), quota: quotaBytes, segmentBytes: segmentBytes},
		census: census{node: n, machine: g.State(), reports: map[uint64]report{}},
		alarm:  spaceAlarm{node: n, group: g, turn: make(chan struct{}, 1)},
	}
	s.role = role{node: n, group: g, control: control, census: &s.census}
	s.meter.last.Store(&Reading{})
	s.tightSince.Store(&time.Time{})
	n.Handle(node.MethodDiskReport, s.census.serve)
	return s
}

// Start must come before the group's, so that a member without room does not begin by catching up.
func (s *SpaceGuard) Start() {
	wait := s.check()
	s.node.Go(func() {
		for node.Sleep(s.node.Context(), wait) {
			wait = s.check()
		}
	})
}

// Reading returns the last measurement.
func (s *SpaceGuard) Reading() *Reading { return s.meter.last.Load() }

// RecoverAlarm looks for an alarm that this member raised before a restart. With no quota, that was
// about the disk, and so must end by itself.
func (s *SpaceGuard) RecoverAlarm() {
	if s.meter.quota <= 0 && s.alarm.isRaisedBy(s.node.ID()) {
		s.alarm.forDisk.Store(true)
	}
}

// ClusterLevel is the highest level that has left no quorum of voters below it. Being near the quota
// counts as Pressed, and NOSPACE as Low.
func (s *SpaceGuard) ClusterLevel() Level { return Level(s.clusterLevel.Load()) }

// Reserve refuses a command for which there is no room, without waiting for the next check.
func (s *SpaceGuard) Reserve(ctx context.Context, growth group.Growth, size int) error {
	switch {
	case s.ClusterLevel() == Exhausted:
		return coreerr.ErrNoSpace
	case growth == group.GrowsHistory:
		return s.awaitHistoryRoom(ctx, int64(size))
	case growth == group.GrowsNothing || s.group.State().Cluster().OutOfSpace():
		return nil // Under the alarm, it is the state machine that refuses.
	}
	if err := s.flushIfMisleading(ctx); err != nil {
		return err
	}
	r := s.Reading()
	room := r.keyRoom
	if growth == group.GrowsTables {
		room = min(room, r.tableRoom)
	}
	// A load can use up the space of temporary files before the next check would have removed them.
	room = min(room-r.temporaryBytes, r.quotaRoom)
	if s.meter.noteProposal(r, int64(size)) > room {
		if err := s.measureFor(ctx, int64(size)); err != nil {
			return err
		}
	}
	if growth == group.GrowsTables {
		return s.awaitTableRoom(ctx)
	}
	return nil
}

// awaitHistoryRoom holds back a piece of a large deletion of rows until the log has given up the pieces
// before it. If that does not make room, the deletion fails, and keys can still be written.
func (s *SpaceGuard) awaitHistoryRoom(ctx context.Context, size int64) error {
	isOutOfSpace := s.group.State().Cluster().OutOfSpace()
	if r := s.Reading(); s.meter.noteProposal(r, size) <= r.historyRoom(isOutOfSpace) {
		return nil
	}
	for start := time.Now(); time.Since(start) < historyGrace; {
		r, err := s.measure()
		if err != nil || s.meter.noteProposal(r, size) <= r.historyRoom(isOutOfSpace) {
			return err
		}
		if !node.Sleep(ctx, s.node.Heartbeat()/2) {
			return context.Cause(ctx)
		}
	}
	return coreerr.ErrNoRoomToDeleteRows
}

var errNoRoomToDelete = coreerr.New(coreerr.Exhausted, "quorate: the disk has no room for the history of so many keys; delete and compact them in parts")

// CheckDeletion refuses to delete more keys at once than the disk has room to keep as history.
func (s *SpaceGuard) CheckDeletion(spans []mvcc.Span) error {
	r := s.Reading()
	mostBytes := maxDeletedBytes + max(r.keyRoom, 0)/2
	if r.Sizes.Latest[mvcc.Keys] <= mostBytes {
		return nil
	}
	size, err := s.group.State().Store().KeyBytes(spans)
	if size > mostBytes {
		return errNoRoomToDelete
	}
	return err
}

// flushIfMisleading holds writers back for a flush, if the room depends on it. Only a flush shows whether
// the recent writes are keys, and how much of the disk they take.
func (s *SpaceGuard) flushIfMisleading(ctx context.Context) error {
	if !s.Reading().awaitsFlush() {
		return nil
	}
	select {
	case s.flushing <- struct{}{}:
		defer func() { <-s.flushing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if !s.Reading().awaitsFlush() {
		return nil // Another writer has seen to it.
	}
	if err := s.group.State().Store().Flush(s.node.Done()); err != nil {
		return cmp.Or(s.node.Err(), err)
	}
	s.meter.forgetStore()
	_, err := s.measure()
	return err
}

// measureFor makes room for a command of the given size, and raises the alarm if it does not fit.
func (s *SpaceGuard) measureFor(ctx context.Context, size int64) error {
	r, err := s.measure()
	if err != nil {
		return err
	}
	overQuota := r.quotaRoom < size
	if !overQuota && (r.Level < Low || s.census.shortageAt(Low) != certain) {
		return nil
	}
	if err := s.alarm.raise(ctx, !overQuota); err != nil {
		return err
	}
	return coreerr.ErrNoSpace
}

func (s *SpaceGuard) awaitTableRoom(ctx context.Context) error {
	for s.ClusterLevel() >= Tight {
		if time.Since(*s.tightSince.Load()) > historyGrace {
			// The level may be from before space was freed.
			if _, err := s.measure(); err != nil || s.ClusterLevel() < Tight {
				return err
			}
			return coreerr.ErrNoSpace
		}
		if !node.Sleep(ctx, s.node.Heartbeat()/2) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// measure takes a reading, and works out where that leaves the cluster.
func (s *SpaceGuard) measure() (*Reading, error) {
	r, err := s.meter.measure()
	if err != nil {
		return nil, err
	}
	s.evictTemporaryFiles(r)
	s.census.put(s.node.ID(), report{
		level: r.Level, passive: s.role.passive.Load(), alarmIsForDisk: s.alarm.forDisk.Load(),
		// A follower that is full of a load's files must not take its leader to have freed that space.
		liveBytes: r.Store.LiveBytes + r.Store.OpenLoadBytes,
	})
	level := Ample
	for level < Exhausted && s.census.shortageAt(level+1) != none {
		level++
	}
	if level == Pressed && s.census.shortageAt(Pressed) != certain {
		level = Ample // No write is refused yet, so a member's restart must not cost the history.
	}
	if r.nearQuota {
		level = max(level, Pressed)
	}
	if s.group.State().Cluster().OutOfSpace() {
		level = max(level, Low)
	}
	if level >= Tight && s.ClusterLevel() < Tight {
		s.tightSince.Store(new(time.Now()))
	}
	s.clusterLevel.Store(uint32(level))
	return r, nil
}

// check acts on a new reading, and returns how long to wait for the next. Reserve alone would miss
// the writes that other members propose, and those of other programs.
func (s *SpaceGuard) check() (wait time.Duration) {
	r, err := s.measure()
	if err != nil {
		s.node.Fail(err)
		return 0
	}
	s.explain(r)
	s.role.follow(r)
	s.updateAlarms(r)
	if r.Level == Ample && !s.alarm.forDisk.Load() {
		return ampleCheckInterval
	}
	if s.swapping.CompareAndSwap(false, true) {
		s.node.Go(func() {
			defer s.swapping.Store(false)
			s.census.swapReports()
		})
	}
	return min(s.node.Heartbeat(), ampleCheckInterval)
}

// evictTemporaryFiles makes true what the reading assumes: that their space is there for the store.
func (s *SpaceGuard) evictTemporaryFiles(r *Reading) {
	scratch := s.node.Scratch()
	freed, err := scratch.Evict(scratch.Bytes() - r.tableRoom)
	if freed > 0 || err != nil {
		s.node.Logger().Warn("removed temporary files to make room on the disk", "bytes", freed, "error", err)
	}
}

func (s *SpaceGuard) updateAlarms(r *Reading) {
	self := s.node.ID()
	cluster := s.group.State().Cluster()
	stopsCluster := r.Level >= Low && s.role.isIndispensable()
	switch {
	case !cluster.OutOfSpace() && (r.quotaRoom < 0 || stopsCluster):
		s.alarm.inBackground(func(ctx context.Context) error { return s.alarm.raise(ctx, r.quotaRoom >= 0) })
	case s.census.shortageAt(Low) != none:
	case s.alarm.forDisk.Load() && r.quotaRoom >= 0:
		s.alarm.inBackground(func(ctx context.Context) error { return s.alarm.clear(ctx, self) })
	case s.group.Leadership().Leader == self:
		// A member that has stopped cannot clear its own alarm.
		for _, member := range cluster.IDs() {
			if !s.node.Reachable(member) && s.census.lastOf(member).alarmIsForDisk && s.alarm.isRaisedBy(member) {
				s.alarm.inBackground(func(ctx context.Context) error { return s.alarm.clear(ctx, member) })
			}
		}
	}
}

// explain logs a change of level, and warns while it is still early if the history of keys is what
// fills the store. Nothing but its owner may compact that.
func (s *SpaceGuard) explain(r *Reading) {
	logger := s.node.Logger()
	if r.Level != s.loggedLevel {
		log := logger.Info
		if r.Level > s.loggedLevel {
			log = logger.Warn
		}
		log("the disk's free space has reached another level", "disk", r.Level.String(), "free-bytes", r.Disk.Free,
			"reserve-bytes", r.Disk.Reserve, "compaction-bytes", r.Store.TransientBytes)
		s.loggedLevel = r.Level
	}
	if r.IsFillingWithKeyHistory() && time.Since(s.warnedOfHistory) > historyWarningInterval {
		s.warnedOfHistory = time.Now()
		logger.Warn("the uncompacted history of keys is filling the store: compact it, or set --auto-compaction-retention",
			"history-bytes", r.Sizes.History[mvcc.Keys], "store-bytes", r.Store.Bytes, "capacity-bytes", r.Capacity())
	}
}
