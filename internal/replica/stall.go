package replica

import "time"

// storeStallTimeouts is for how many election timeouts a call to the store's disk must wait before
// that counts as a stall. The store syncs whole files, so it gets longer than the log does.
const storeStallTimeouts = 3

// watchStoreDisk gives up leadership while the store's disk does not answer. With the log on
// another disk, Raft sees nothing wrong with such a leader. But once its buffers are full or it must
// read, it applies no more, and then nobody can renew a lease or take a lock.
func (r *Replica) watchStoreDisk() {
	limit := storeStallTimeouts * r.options.ElectionTimeout
	wasStalled := false
	var handedOverAt time.Time
	for sleep(r.ctx, r.options.Heartbeat) {
		stalled := r.storeDisk.StalledFor() > limit
		switch {
		case stalled && !wasStalled:
			r.logger.Warn("the store's disk has stalled", "directory", r.dir.StoreDir, "for", limit)
		case wasStalled && !stalled:
			r.logger.Info("the store's disk answers again", "directory", r.dir.StoreDir)
		}
		wasStalled = stalled
		// The members may share their storage. Then they must not pass leadership round at each heartbeat.
		if stalled && r.node.Leadership().Leader == r.ID() && time.Since(handedOverAt) > limit {
			handedOverAt = time.Now()
			_ = r.HandOver(r.ctx) // It is tried again for as long as the stall lasts.
		}
	}
}

// diskIsStalling reports whether requests may be waiting for either of this member's disks.
func (r *Replica) diskIsStalling() bool {
	timeout := r.options.ElectionTimeout
	return r.node.AppendingFor() > timeout/2 || r.storeDisk.StalledFor() > timeout
}
