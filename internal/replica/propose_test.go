package replica_test

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/testcluster"
)

// writeTogether has clients write through a leader whose followers answer after the given time. It
// returns the longest that a write took, and how many shared an entry on average.
func (c *cluster) writeTogether(clients int, roundTrip time.Duration) (longest time.Duration, perEntry int64) {
	for _, host := range testcluster.Hosts(3)[1:] {
		c.network.SetLink(host, "host-0", testcluster.Link{Delay: roundTrip})
	}
	time.Sleep(time.Second) // A new leader sends one append at a time, until it knows where a follower is.
	leader := c.members[0]
	before := leader.Group.Applied()
	took := make([]time.Duration, clients)
	var all sync.WaitGroup
	for client := range clients {
		all.Go(func() {
			for range 20 {
				time.Sleep(time.Duration(100+7*client) * time.Microsecond)
				start := time.Now()
				if err := c.put(leader, "a", 0); err != nil {
					c.Error(err)
				}
				took[client] = max(took[client], time.Since(start))
			}
		})
	}
	all.Wait()
	after := leader.Group.Applied()
	return slices.Max(took), (after.Puts - before.Puts) / int64(after.Index-before.Index)
}

func TestFewWritersWaitOnlyForTheirQuorum(t *testing.T) {
	for _, roundTrip := range []time.Duration{200 * time.Microsecond, 30 * time.Millisecond} {
		simulate(t, nil, func(c *cluster) {
			if longest, _ := c.writeTogether(8, roundTrip); longest != roundTrip {
				t.Errorf("with followers %v away, a write took %v", roundTrip, longest)
			}
		})
	}
}

func TestManyWritersShareEntries(t *testing.T) {
	const roundTrip = 30 * time.Millisecond
	simulate(t, nil, func(c *cluster) {
		if longest, perEntry := c.writeTogether(128, roundTrip); perEntry < 8 || longest > 2*roundTrip {
			t.Errorf("an entry had %d writes, and a write took %v", perEntry, longest)
		}
	})
}
