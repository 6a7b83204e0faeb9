package replica_test

import (
	"errors"
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/testcluster"
)

// Raft changes members one at a time, and counts on a follower that holds the second change to know
// that the first is committed. If it did not, B would still take A, B and C for the voters, and B
// and C would elect a leader beside that of A, D and E.
func TestBackToBackPromotionsLeaveOneLeader(t *testing.T) {
	const a, b, c, d, e = 0, 1, 2, 3, 4
	simulate(t, func(o *replica.Options) { o.MaxLearners, o.SkipReconfigCheck = 2, true }, func(all *cluster) {
		all.addLearner()
		all.addLearner()
		stop := all.load(time.Millisecond)
		defer stop()
		time.Sleep(500 * time.Millisecond)
		all.cutOff(c, a, d, e)
		time.Sleep(51500 * time.Microsecond)
		for _, learner := range []int{d, e} {
			_, err := all.members[a].Members.Promote(all.Context(), all.members[learner].Node.ID())
			all.check(err)
			time.Sleep(100 * time.Microsecond)
		}
		all.cutOff(b, a, d, e)
		stop()

		term := all.members[a].Group.Leadership().Term
		time.Sleep(5 * time.Second)
		all.check(all.put(all.members[a], "majority", 0))
		if all.members[b].Group.Applied().Term > term {
			all.Error("two of the five voters elected a leader, and committed its entry")
		}
	})
}

func TestStrictChangesNeedAQuorumThatHasLasted(t *testing.T) {
	simulate(t, nil, func(c *cluster) {
		time.Sleep(6 * time.Second)
		c.network.Reset("host-0")
		time.Sleep(3 * time.Second)
		_, _, err := c.members[0].Members.Add(c.Context(), []string{"host-3"}, true)
		if !errors.Is(err, coreerr.ErrUnhealthy) {
			c.Errorf("an addition 3 s after the connections broke: %v", err)
		}
		_, err = c.members[0].Members.Remove(c.Context(), c.members[2].Node.ID())
		if !errors.Is(err, coreerr.ErrUnhealthy) {
			c.Errorf("a removal 3 s after the connections broke: %v", err)
		}
		time.Sleep(3 * time.Second)
		c.addLearner()
	})
}

func TestMemberThatIsDownCanBeRemovedAtOnce(t *testing.T) {
	simulate(t, nil, func(c *cluster) {
		c.check(c.members[2].Close())
		time.Sleep(100 * time.Millisecond)
		_, err := c.members[0].Members.Remove(c.Context(), c.members[2].Node.ID())
		c.check(err)
	})
}

func TestLearnerThatIsCutOffKnowsThatItHasNoLeader(t *testing.T) {
	simulateSize(t, 1, nil, func(c *cluster) {
		c.addLearner()
		c.cutOff(1, 0)
		time.Sleep(time.Minute)
		if !c.members[1].Group.Leaderless() {
			c.Error("it still follows")
		}
		c.network.Heal()
		time.Sleep(5 * time.Second)
		if c.members[1].Group.Leaderless() {
			c.Error("it has not found its leader again")
		}
	})
}

// Sessions with advisory locks count on this: see lockmgr's detectLostLocks.
func TestElectionAfterALostMachineTakesUnderTwoTimeouts(t *testing.T) {
	for range 40 {
		simulate(t, nil, func(c *cluster) {
			// The two hear of each other's campaigns late enough to split the vote.
			c.network.SetLink("host-1", "host-2", testcluster.Link{Delay: 30 * time.Millisecond})
			time.Sleep(time.Second)
			c.cutOff(0, 1, 2)
			start := time.Now()
			c.check(c.members[1].Group.ReadBarrier(c.Context()))
			if took := time.Since(start); took > 2*time.Second {
				c.Errorf("there was no quorum for %v", took)
			}
		})
	}
}
