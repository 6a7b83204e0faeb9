package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/quoratedb/quorate/internal/consensus/raftlog"
	"github.com/quoratedb/quorate/internal/datadir"
	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/setting"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/terse"
)

func (r *Replica) logOptions() raftlog.Options {
	o := r.options
	return raftlog.Options{FS: o.FS, Dir: r.dir.LogDir, SegmentBytes: o.SegmentBytes, CacheBytes: int(min(o.MemoryBytes/16, 32<<20)), Logger: r.logger}
}

func (r *Replica) openStore(member, snapshot uint64) (err error) {
	o := r.options
	r.storeDisk = disk.NewMonitor(o.FS)
	r.store, err = mvcc.Open(mvcc.Options{FS: r.storeDisk, Dir: r.dir.StoreDir, MemoryBytes: o.MemoryBytes, Logger: r.logger, Fault: r.fail}, snapshot)
	if err == nil {
		r.machine, err = state.Open(r.store, member)
	}
	return err
}

func (r *Replica) openStorage(ctx context.Context) (err error) {
	if r.dir, err = datadir.Open(r.options.FS, r.options.DataDir, r.options.WALDir); err != nil {
		return err
	}
	if r.dir.HalfRestored {
		return setting.Wrong(fmt.Errorf("data directory %s: a restore into it did not finish; run the restore again", r.options.DataDir))
	}
	if r.dir.Identity == nil {
		if err := r.makeStorage(ctx); err != nil {
			return err
		}
	}
	if !raftlog.Exists(r.logOptions()) {
		return setting.Wrong(fmt.Errorf("the data directory has data, but %s holds no log; check --wal-dir", r.dir.LogDir))
	}
	if r.log, err = raftlog.Open(r.logOptions()); err != nil {
		return err
	}
	if r.store == nil {
		err = r.openStore(r.ID(), r.log.Snapshot())
	}
	switch {
	case err != nil:
		return err
	case r.options.ForceNewCluster:
		return r.forceNewCluster()
	case r.foundedByMistake(ctx):
		return r.remakeStorage(ctx)
	}
	return nil
}

// remakeStorage starts afresh in a directory that holds nothing of worth.
func (r *Replica) remakeStorage(ctx context.Context) error {
	r.logger.Info("this member never took part as a founder, and joins instead")
	err := errors.Join(r.store.Close(), r.log.Close())
	r.store, r.log = nil, nil
	if err == nil {
		err = r.makeStorage(ctx)
	}
	if err == nil {
		r.log, err = raftlog.Open(r.logOptions())
	}
	return err
}

// makeStorage gives a founder a state that stands for entry 1. A joiner starts with nothing, and as
// no log holds entry 1, the leader sends it a snapshot.
func (r *Replica) makeStorage(ctx context.Context) error {
	identity, founders, err := r.identify(ctx)
	if err != nil {
		return err
	}
	return r.dir.Make(identity, func() error {
		if err := r.openStore(identity.Member, 0); err != nil {
			return err
		}
		if err := disk.SyncDir(r.options.FS, r.dir.StoreDir); err != nil {
			return err
		}
		if founders != nil {
			if err := r.reconfigure(founders); err != nil {
				return err
			}
		}
		applied := r.machine.Summary()
		return raftlog.Create(r.logOptions(), raftlog.Position{Index: applied.Index, Term: applied.Term})
	})
}

func (r *Replica) reconfigure(cluster *state.Cluster) error {
	if err := r.machine.Reconfigure(cluster); err != nil {
		return err
	}
	return r.flush()
}

func (r *Replica) flush() error {
	err := r.store.Flush(r.ctx.Done())
	if fault := r.Err(); fault != nil {
		return fault
	}
	return err
}

// forceNewCluster applies the whole log, since any entry of it may have been acknowledged, and then
// drops every other member.
func (r *Replica) forceNewCluster() error {
	const stepBytes = 8 << 20
	for last := r.log.Last().Index; r.machine.Summary().Index < last; {
		entries, err := r.log.Entries(r.machine.Summary().Index+1, last+1, stepBytes)
		if err != nil {
			return err
		}
		if err := r.machine.Apply(entries, func(*state.Effects) {}); err != nil {
			return err
		}
	}
	cluster := r.machine.Cluster()
	self, ok := cluster.Member(r.ID())
	if !ok {
		return setting.Wrong(errors.New("--force-new-cluster: this member has not yet received the cluster's data"))
	}
	for _, member := range cluster.Members {
		if member.ID != self.ID {
			cluster = cluster.Without(member.ID)
		}
	}
	self.Learner, self.PeerURLs = false, r.options.PeerURLs
	r.logger.Warn("forcing a new cluster of this member alone")
	return r.reconfigure(cluster.With(self))
}

func (r *Replica) closeStorage() (err error) {
	if r.store != nil {
		err = r.store.Close()
	}
	if r.log != nil {
		err = errors.Join(err, r.log.Close())
	}
	if r.dir != nil {
		err = errors.Join(err, r.dir.Close())
	}
	return err
}

const (
	upkeepInterval = 250 * time.Millisecond
	// The store is flushed once this much log would have to be replayed, or this long after a write.
	maxUnflushedBytes = 256 << 20
	maxUnflushedTime  = 5 * time.Minute
	// maxHeldLogBytes bounds the log that a leader keeps for a follower which is catching up.
	maxHeldLogBytes = 8 << 30
	// collectionShare is the part of one core that collecting history may take.
	collectionShare = 4
)

// keepUpStorage cuts the log, collects history and watches the free space.
func (r *Replica) keepUpStorage() {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	cleanAt, lastIndex := time.Now(), uint64(0)
	for {
		err := r.checkSpace()
		if err == nil {
			cleanAt, err = r.cutLog(cleanAt)
		}
		if err == nil {
			// Writes bring a drain soon enough. Forcing one at each compaction would only add to the work.
			hurried := r.space.tight.Load() || r.machine.Summary().Index == lastIndex
			lastIndex, err = r.machine.Summary().Index, r.collect(upkeepInterval, hurried)
		}
		if err != nil {
			r.fail(err)
		}
		select {
		case <-r.ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

// collect frees history, at its share of a core, for at most the given time.
func (r *Replica) collect(limit time.Duration, hurried bool) error {
	for start := time.Now(); time.Since(start) < limit; {
		step := time.Now()
		more, err := r.store.Collect(r.ctx.Done(), hurried)
		if !more || err != nil || !sleep(r.ctx, (collectionShare-1)*time.Since(step)) {
			return err
		}
	}
	return nil
}

// cutLog drops entries that the store has flushed and that no follower is likely to need. It is
// given, and returns, the last time at which nothing was unflushed.
func (r *Replica) cutLog(cleanAt time.Time) (time.Time, error) {
	o, applied := r.options, r.machine.Summary().Index
	marker, err := r.store.DurableMarker()
	if err != nil {
		return cleanAt, err
	}
	durable, err := state.Describe(marker)
	if err != nil {
		return cleanAt, err
	}
	flushed := durable.GetIndex()
	switch {
	case flushed >= applied:
		cleanAt = time.Now()
	case applied-flushed > uint64(o.SnapshotCount) || r.log.BytesAfter(flushed) > maxUnflushedBytes || time.Since(cleanAt) > maxUnflushedTime,
		r.space.tight.Load() && r.log.BytesAfter(flushed) > o.SegmentBytes:
		cleanAt = time.Now()
		if err := r.flush(); err != nil {
			return cleanAt, err
		}
		flushed = applied
	}

	if r.space.tight.Load() {
		return cleanAt, r.node.TruncateLog(flushed)
	}
	through := applied - min(applied, uint64(o.CatchUpEntries))
	if o.MaxWALs >= 0 {
		through = max(through, r.log.EndBeforeNewest(o.MaxWALs))
	}
	for id, follower := range r.node.Progress() {
		needs := max(follower.Match, follower.PendingSnapshot)
		if follower.Match == 0 {
			needs = max(needs, follower.Next-1)
		}
		if r.transport.Connected(id) && r.log.BytesAfter(needs) < maxHeldLogBytes {
			through = min(through, needs)
		}
	}
	return cleanAt, r.node.TruncateLog(min(through, flushed))
}

// foldCommits moves large commits into place, in steps short enough for entries to go between.
func (r *Replica) foldCommits() {
	for lastIndex := uint64(0); ; {
		select {
		case <-r.ctx.Done():
			return
		case <-r.fold:
		}
		before := r.machine.Summary().Index
		more, lead, err := r.machine.Fold()
		if err != nil {
			r.fail(err)
		}
		// While others write, they get the state machine for half of the time.
		if more && (before != lastIndex || r.node.Commit() != before) {
			sleep(r.ctx, lead)
		}
		lastIndex = before
		if more {
			terse.Signal(r.fold)
		}
	}
}

// Collect frees all the history below the horizons before it returns.
func (r *Replica) Collect(ctx context.Context) error {
	for ctx.Err() == nil {
		if more, err := r.store.Collect(r.ctx.Done(), true); !more || err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// Defragment gives back at once the disk space that would come back by itself. It blocks nobody.
func (r *Replica) Defragment(ctx context.Context) error {
	if err := r.Collect(ctx); err != nil {
		return err
	}
	if err := cmp.Or(r.store.Rewrite(ctx, true), r.store.MergeSmallFiles(ctx)); err != nil {
		return err
	}
	_, err := r.measure()
	return err
}
