package maintenance

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
)

const (
	cleanInterval = 250 * time.Millisecond
	// collectionShare limits garbage collection to one part in this many of a core.
	collectionShare = 4

	reclaimInterval = time.Second
	// Deleted data is compacted away once it is this much, and half of the store.
	minReclaimBytes = 32 << 20
	// When the disk is low, far less is worth it.
	minUrgentReclaimBytes = 1 << 20
	flushesPerMerge       = 16
)

// Cleaner frees the parts of this member's log and store that are no longer needed.
type Cleaner struct {
	node    *node.Node
	control *group.Control
	storage *group.Storage
	guard   *SpaceGuard
	log     logTruncator
}

// NewCleaner returns a cleaner that is idle until Start.
func NewCleaner(n *node.Node, control *group.Control, storage *group.Storage, guard *SpaceGuard, limits LogLimits) *Cleaner {
	return &Cleaner{
		node: n, control: control, storage: storage, guard: guard,
		log: logTruncator{limits: limits, node: n, control: control, storage: storage},
	}
}

// Start begins the background work.
func (c *Cleaner) Start() {
	c.log.lastFlushed = time.Now()
	c.node.Go(c.run)
	c.node.Go(c.sweepDeletions)
	c.node.Go(c.reclaimSpace)
}

// CollectGarbage frees all the history below the horizons before it returns.
func (c *Cleaner) CollectGarbage(ctx context.Context) error {
	if err := c.sweep(ctx); err != nil {
		return err
	}
	for ctx.Err() == nil {
		if more, err := c.storage.Store.Collect(c.node.Done(), true); !more || err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// Defragment gives back at once the disk space that would come back by itself. Reads and writes go on.
func (c *Cleaner) Defragment(ctx context.Context) error {
	if c.isStuck() {
		return coreerr.ErrNoSpace
	}
	if err := c.CollectGarbage(ctx); err != nil {
		return err
	}
	err := cmp.Or(c.storage.Store.Rewrite(ctx, true), c.storage.Store.MergeSmallFiles(ctx))
	if errors.Is(err, mvcc.ErrNoRoomToCompact) {
		return coreerr.ErrNoSpace
	} else if err != nil {
		return err
	}
	c.guard.meter.forgetStore()
	_, err = c.guard.measure()
	return err
}

// isUrgent reports whether space must be freed now, whatever that costs.
func (c *Cleaner) isUrgent() bool {
	return max(c.guard.Reading().Level, c.guard.ClusterLevel()) > Ample
}

// isStuck reports whether the disk is too full for the writes that freeing space takes. One that
// failed would stop the member.
func (c *Cleaner) isStuck() bool { return c.guard.Reading().Level == Exhausted }

func (c *Cleaner) appliedIndex() uint64 { return c.storage.Machine.Summary().Index }

// run truncates the log and collects garbage.
func (c *Cleaner) run() {
	ticker := time.NewTicker(cleanInterval)
	defer ticker.Stop()
	var lastIndex uint64
	for {
		// These two free space even on a disk that is too full for anything else.
		err := cmp.Or(c.storage.Store.RemoveDroppedLoads(), c.log.truncate(c.guard.Reading()))
		if err == nil && !c.isStuck() {
			index := c.appliedIndex()
			err = c.clean(index == lastIndex)
			lastIndex = index
		}
		if err != nil {
			c.node.Fail(err)
		}
		select {
		case <-c.node.Done():
			return
		case <-ticker.C:
		}
	}
}

func (c *Cleaner) clean(isIdle bool) error {
	if isIdle {
		if err := c.storage.Machine.ReleaseMemtables(); err != nil {
			return err
		}
	}
	// Garbage can be collected only once it is flushed. Under writes that happens soon enough by
	// itself, so force a flush only if the member is idle or short of space.
	return c.collectAWhile(isIdle || c.isUrgent())
}

// collectAWhile collects garbage, at its share of a core, for one cleanInterval at most.
func (c *Cleaner) collectAWhile(mayFlush bool) error {
	for start := time.Now(); time.Since(start) < cleanInterval; {
		step := time.Now()
		more, err := c.storage.Store.Collect(c.node.Done(), mayFlush)
		if !more || err != nil || !node.Sleep(c.node.Context(), (collectionShare-1)*time.Since(step)) {
			return err
		}
	}
	return nil
}

// reclaimSpace gives back the space of deleted data, which Pebble does only as further writes come.
func (c *Cleaner) reclaimSpace() {
	ctx := c.node.Context()
	store := c.storage.Store
	var lastMergeRound int64
	for node.Sleep(ctx, reclaimInterval) {
		if c.isStuck() {
			continue
		}
		usage := c.guard.Reading().Store
		var err error
		if round := usage.Flushes / flushesPerMerge; round != lastMergeRound {
			lastMergeRound = round
			err = store.MergeSmallFiles(ctx)
		}
		worthwhile := max(minReclaimBytes, usage.Bytes/2)
		if c.isUrgent() {
			worthwhile = minUrgentReclaimBytes
		}
		if err == nil && usage.DeletedBytes > worthwhile {
			err = store.Rewrite(ctx, false)
			c.guard.meter.forgetStore()
		}
		if err != nil && !errors.Is(err, mvcc.ErrNoRoomToCompact) {
			c.node.Fail(err)
		}
	}
}

func (c *Cleaner) sweepDeletions() {
	for ctx := c.node.Context(); node.Sleep(ctx, cleanInterval); {
		if err := c.sweep(ctx); err != nil && ctx.Err() == nil {
			c.node.Fail(err)
		}
	}
}

// sweep finishes large deletions, in steps short enough for entries to be applied in between.
func (c *Cleaner) sweep(ctx context.Context) error {
	for c.storage.Machine.Summary().Unswept && !c.isStuck() {
		// Were the memtable to fill up during a flush, the applier would have to wait for that too.
		if err := cmp.Or(context.Cause(ctx), c.storage.Store.AwaitFlush(c.node.Done())); err != nil {
			return err
		}
		if err := c.storage.Machine.Sweep(); err != nil {
			return err
		}
	}
	return nil
}
