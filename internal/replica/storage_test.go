package replica_test

import (
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/replica"
)

func keepFewEntries(o *replica.Options) { o.SnapshotCount, o.CatchUpEntries = 20, 10 }

// Before it stands for election, Raft reads all the entries that it has not seen applied.
func TestFollowerWithASlowApplierOutlivesItsLeader(t *testing.T) {
	simulate(t, keepFewEntries, func(c *cluster) {
		for _, m := range c.machines[1:] {
			m.applyTime.Store(int64(3 * time.Second))
			defer m.applyTime.Store(0)
		}
		stop := c.load(10 * time.Millisecond)
		time.Sleep(4 * time.Second)
		stop()
		c.check(c.members[0].Close())
		time.Sleep(10 * time.Second)
		for _, r := range c.members[1:] {
			c.check(r.Node.Err())
		}
	})
}

func TestLeaderWhoseStoreStallsGivesWay(t *testing.T) {
	simulate(t, keepFewEntries, func(c *cluster) {
		c.machines[0].storeStalled.Store(true)
		defer c.machines[0].storeStalled.Store(false)
		for range 100 {
			c.check(c.put(c.members[1], "a", 0))
			time.Sleep(100 * time.Millisecond)
		}
		if c.leader() == c.members[0] {
			c.Error("the member still leads")
		}
	})
}
