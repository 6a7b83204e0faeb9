package replica_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/testcluster"
)

// load writes through the leader once in each interval for a second. It returns the longest that a
// write took, and by how many revisions each member was ever behind in the second half.
func (c *cluster) load(interval time.Duration) (longest time.Duration, lags [3]mvcc.Revision) {
	for start := time.Now(); time.Since(start) < time.Second; time.Sleep(interval) {
		before := time.Now()
		c.check(c.put(c.members[0], "a", 0))
		synctest.Wait()
		longest = max(longest, time.Since(before))
		for i, r := range c.members {
			if time.Since(start) > time.Second/2 {
				lags[i] = max(lags[i], c.members[0].Applied().Revision-r.Applied().Revision)
			}
		}
	}
	return longest, lags
}

func TestFollowersLagOnlyUnderLoadAndUnobserved(t *testing.T) {
	simulate(t, nil, func(c *cluster) {
		if longest, lags := c.load(10 * time.Millisecond); longest > 0 || lags != [3]mvcc.Revision{} {
			t.Errorf("with little load, a write took %v and the members lagged by %v", longest, lags)
		}
		if longest, lags := c.load(time.Millisecond); longest > 0 || min(lags[1], lags[2]) == 0 || max(lags[1], lags[2]) > 6 {
			t.Errorf("under load, a write took %v and the members lagged by %v", longest, lags)
		}
		c.check(c.put(c.members[0], "a", 0))
		start := time.Now()
		for _, r := range c.members[1:] {
			if c.check(r.Barrier(c.Context())); r.Applied().Revision != c.members[0].Applied().Revision || time.Since(start) > 0 {
				t.Errorf("a read found revision %d after %v", r.Applied().Revision, time.Since(start))
			}
		}

		stream := c.members[2].Watches().NewStream()
		defer stream.Close()
		stream.Create(&pb.WatchCreateRequest{Key: []byte("a")})
		if _, lags := c.load(time.Millisecond); lags[1] == 0 || lags[2] > 0 {
			t.Errorf("with a watcher on the last, the members lagged by %v", lags)
		}
	})
}

func TestSpareFollowerTakesOverAtOnce(t *testing.T) {
	simulate(t, nil, func(c *cluster) {
		for _, lost := range testcluster.Hosts(3)[1:] {
			c.network.Heal()
			c.load(time.Millisecond)
			c.network.SetLink(lost, "host-0", testcluster.Link{Cut: true})
			before := c.members[0].Applied().Revision
			if longest, _ := c.load(time.Millisecond); longest > 4*time.Millisecond || c.members[0].Applied().Revision-before < 990 {
				t.Errorf("without %s, one of %d writes took %v", lost, c.members[0].Applied().Revision-before, longest)
			}
		}
	})
}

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
