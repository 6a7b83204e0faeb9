package group

import (
	"time"

	"github.com/quoratedb/quorate/internal/node"
)

// storeStallTimeouts is for how many election timeouts a call to the store's disk must wait before
// that counts as a stall. The store syncs whole files, so it gets longer than the log does.
const storeStallTimeouts = 3

// watchStoreDisk gives up leadership while the store's disk does not answer. With the log on
// another disk, Raft sees nothing wrong with such a leader. But once its buffers are full or it must
// read, it applies no more, and then nobody can renew a lease or take a lock.
func (c *Control) watchStoreDisk() {
	g, n := c.group, c.group.node
	limit := storeStallTimeouts * n.ElectionTimeout()
	wasStalled := false
	var steppedDownAt time.Time
	for node.Sleep(n.Context(), n.Heartbeat()) {
		stalled := g.storage.StoreDisk.StalledFor() > limit
		switch {
		case stalled && !wasStalled:
			n.Logger().Warn("the store's disk has stalled", "directory", n.Dir().StoreDir, "for", limit)
		case wasStalled && !stalled:
			n.Logger().Info("the store's disk answers again", "directory", n.Dir().StoreDir)
		}
		wasStalled = stalled
		// Members that share their storage all stall at once. They must not then pass leadership round
		// at each heartbeat.
		if stalled && g.isLeader() && time.Since(steppedDownAt) > limit {
			steppedDownAt = time.Now()
			_ = c.StepDown(n.Context()) // It is tried again for as long as the stall lasts.
		}
	}
}

// IsStalling reports whether requests may be waiting for either of this leader's disks, or for one long entry.
func (t *LeaderTerm) IsStalling() bool {
	g := t.group
	timeout := g.node.ElectionTimeout()
	since := g.applyingSince.Load()
	return g.raft.AppendingFor() > timeout/2 || g.storage.StoreDisk.StalledFor() > timeout || since != nil && time.Since(*since) > timeout
}
