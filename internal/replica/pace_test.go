package replica_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/auth"
)

// putMany has some clients of the leader put 30 MiB in all, and returns the longest that a small put on
// another member waited meanwhile.
func (c *cluster) putMany(valueBytes, clients, bystander int) (longest time.Duration) {
	var writers sync.WaitGroup
	for client := range clients {
		writers.Go(func() {
			for range 30 << 20 / valueBytes / clients {
				c.putNoise(0, fmt.Sprint("key", client), valueBytes)
			}
		})
	}
	done := make(chan struct{})
	go func() {
		writers.Wait()
		close(done)
	}()
	for last := false; !last; {
		select {
		case <-done:
			last = true
		case <-time.After(20 * time.Millisecond):
		}
		start := time.Now()
		c.putNoise(bystander, "small", 10)
		longest = max(longest, time.Since(start))
	}
	return longest
}

// A batch holds a MiB at most here, so a slow member below applies 10 MiB a second. Unpaced, it would fall
// three seconds behind.
const slowBatch = 100 * time.Millisecond

func TestLargeWritesWaitForTheSlowestVoter(t *testing.T) {
	simulate(t, nil, func(c *cluster) {
		c.machines[2].applyTime.Store(int64(slowBatch))
		if longest := c.putMany(256<<10, 8, 2); longest > 6*slowBatch {
			c.Errorf("a put on the slow member waited %v", longest)
		}
	})
}

func TestAllWritesWaitForAQuorum(t *testing.T) {
	simulate(t, nil, func(c *cluster) {
		c.machines[1].applyTime.Store(int64(slowBatch))
		c.machines[2].applyTime.Store(int64(slowBatch))
		if longest := c.putMany(16<<10, 32, 2); longest > 10*slowBatch {
			c.Errorf("a put on a slow member waited %v", longest)
		}
	})
}

func TestVoterThatStallsIsLeftBehind(t *testing.T) {
	for name, stall := range map[string]func(*cluster){
		"its applier": func(c *cluster) { c.machines[2].applyTime.Store(int64(5 * time.Second)) },
		"its network": func(c *cluster) { c.cutOff(2, 0, 1) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, nil, func(c *cluster) {
				stall(c)
				start := time.Now()
				longest := c.putMany(256<<10, 8, 0)
				if took := time.Since(start); longest > 10*time.Millisecond || took > 1500*time.Millisecond {
					c.Errorf("the large puts took %v, and a small one %v", took, longest)
				}
				c.machines[2].applyTime.Store(0)
			})
		})
	}
}

func TestLeaseOutlastsAnEntryThatHoldsTheApplier(t *testing.T) {
	simulate(t, nil, func(c *cluster) {
		leases := c.members[0].Leases
		lease, err := leases.Grant(c.Context(), auth.Identity{}, &pb.LeaseGrantRequest{TTL: 2})
		c.check(err)
		c.machines[0].applyTime.Store(int64(5 * time.Second))
		c.putNoise(1, "slow", 1)
		time.Sleep(time.Millisecond)
		c.machines[0].applyTime.Store(0)
		// A client sends its next renewal only once it has an answer.
		for range 3 {
			ttls, err := leases.Renew(c.Context(), []int64{lease.ID})
			c.check(err)
			if ttls[0] != 2 {
				c.Fatalf("the lease has %d s left", ttls[0])
			}
			time.Sleep(600 * time.Millisecond)
		}
	})
}

// The voters report that they have the learner's entry before it has applied that itself. So once it has,
// there is nobody left to ask for credit.
func TestCreditReturnsWithNobodyToAsk(t *testing.T) {
	simulate(t, nil, func(c *cluster) {
		time.Sleep(5 * time.Second) // A cluster takes a member only once it has been connected for that long.
		c.addLearner()
		time.Sleep(time.Second)
		c.putNoise(3, "first", 1<<20) // After this it knows how far the voters are, and need not ask at the next.
		time.Sleep(time.Second)
		c.limitSpeed(30 << 20)
		c.machines[3].applyTime.Store(int64(300 * time.Millisecond))
		// This commits while the large put is on its way, and the learner asks the voters once it has applied it.
		time.AfterFunc(10*time.Millisecond, func() { c.putNoise(0, "earlier", 1) })
		c.putNoise(3, "large", 3<<20)
		c.machines[3].applyTime.Store(0)
		start := time.Now()
		c.putNoise(3, "small", 1)
		if took := time.Since(start); took > 10*time.Millisecond {
			c.Errorf("the next put took %v", took)
		}
	})
}
