package replica_test

import (
	"sync"
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/testcluster"
)

func TestCrowdSharesItsEntries(t *testing.T) {
	const clients = 12
	simulate(t, nil, func(c *cluster) {
		for _, host := range testcluster.Hosts(3)[1:] {
			c.network.SetLink(host, "host-0", testcluster.Link{Delay: time.Millisecond})
		}
		leader := c.members[0]
		before, start := leader.Applied(), time.Now()
		var all sync.WaitGroup
		for client := range clients {
			all.Go(func() {
				for time.Since(start) < 100*time.Millisecond {
					if time.Sleep(time.Duration(100+7*client) * time.Microsecond); c.put(leader, "a", 0) != nil {
						t.Error("a write failed")
					}
				}
			})
		}
		all.Wait()
		// Two groups that took turns would put half of the clients in each.
		after := leader.Applied()
		if each := (after.Puts - before.Puts) / int64(after.Index-before.Index); each < clients*2/3 {
			t.Errorf("an entry had %d writes", each)
		}
	})
}
