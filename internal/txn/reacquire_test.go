package txn_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/testcluster"
	"github.com/quoratedb/quorate/internal/txn"
)

func TestManyLocksAreReacquiredInTime(t *testing.T) {
	for _, version := range []uint64{1, 2} {
		t.Run(fmt.Sprint("protocol version ", version), func(t *testing.T) {
			simulateWith(t, 3, func(o *replica.Options) { o.Version = version }, func(c *cluster) {
				var holders []*txn.Txn
				for i := range 200 {
					holders = append(holders, c.begin(1))
					c.set(holders[i], fmt.Sprint("k", i), "")
				}
				c.network.SetLink(c.hosts[1], c.hosts[2], testcluster.Link{Delay: 30 * time.Millisecond})
				c.lead(2)
				c.expect(c.lock(c.begin(0), lockmgr.NoWait, "k0", lockmgr.ForUpdate), lockmgr.ErrLockNotAvailable)
				for _, holder := range holders {
					c.expect(holder.Commit(c.Context()), nil)
				}
			})
		})
	}
}

func TestUnconfirmedReadsOutliveATransfer(t *testing.T) {
	simulate(t, func(c *cluster) {
		writer, reader := c.begin(0), c.begin(0)
		c.set(writer, "a", "")
		c.expect(c.lock(reader, lockmgr.Wait, "b", lockmgr.ForShare), nil)
		c.expect(writer.StartStatement(c.Context()), nil)
		c.expect(reader.StartStatement(c.Context()), nil)
		c.lead(1)
		c.expect(writer.Commit(c.Context()), nil)
		c.expect(reader.Commit(c.Context()), nil)
	})
}

// The leader applies a commit and grants its lock to another member, but dies before the committer has
// heard. That one must not take the lock again, although it reaches the next leader first.
func TestCommitInFlightLeavesItsLocksToTheNextHolder(t *testing.T) {
	simulateSize(t, 5, func(c *cluster) {
		first, next := c.begin(1), c.begin(2)
		c.set(first, "a", "first")
		c.network.SetLink(c.hosts[0], c.hosts[1], testcluster.Link{Cut: true})
		committed := make(chan error, 1)
		go func() { committed <- first.Commit(c.Context()) }()
		c.set(next, "a", "next")
		c.network.SetLink(c.hosts[3], c.hosts[1], testcluster.Link{Delay: 100 * time.Millisecond})
		c.network.SetLink(c.hosts[2], c.hosts[3], testcluster.Link{Delay: 150 * time.Millisecond})
		c.lead(3)
		c.expect(<-committed, nil)
		time.Sleep(time.Second)
		c.expect(next.Commit(c.Context()), nil)
	})
}

// The leader refuses a commit before it reaches the log, and its reply is lost. The committer sends it
// to the next leader, which is right only if nobody has had its locks in between.
func TestCommitWhoseRefusalIsLostKeepsItsLocks(t *testing.T) {
	tightLeader := func(o *replica.Options) {
		o.MemoryBytes = 256 << 20
		if o.Name == "host-0" {
			o.QuotaBytes = 8 << 20
		}
	}
	simulateWith(t, 3, tightLeader, func(c *cluster) {
		holder, rival := c.begin(1), c.begin(2)
		c.expect(c.lock(holder, lockmgr.Wait, "mutex", lockmgr.ForUpdate), nil)
		c.expect(holder.WriteKey(command.KeyWrite{Write: mvcc.Write{Key: []byte("k"), Value: make([]byte, 9<<20)}}), nil)
		c.network.SetLink(c.hosts[0], c.hosts[1], testcluster.Link{Cut: true})
		committed := make(chan error, 1)
		go func() { committed <- holder.Commit(c.Context()) }()
		time.Sleep(100 * time.Millisecond)
		c.expect(c.lock(rival, lockmgr.NoWait, "mutex", lockmgr.ForUpdate), lockmgr.ErrLockNotAvailable)
		c.network.Heal()
		c.expect(<-committed, txn.ErrNoSpace)
		c.expect(c.lock(rival, lockmgr.Wait, "mutex", lockmgr.ForUpdate), nil)
	})
}

// A member that lost its locks unawares reaches the next leader before the one that has them now.
func TestLostLocksAreNotReacquired(t *testing.T) {
	simulateSize(t, 5, func(c *cluster) {
		loser, holder := c.begin(1), c.begin(2)
		c.set(loser, "a", "lost")
		c.isolate(1)
		c.set(holder, "a", "held")
		c.network.SetLink(c.hosts[2], c.hosts[3], testcluster.Link{Delay: 300 * time.Millisecond})
		c.network.SetLink(c.hosts[1], c.hosts[3], testcluster.Link{})
		c.network.SetLink(c.hosts[3], c.hosts[1], testcluster.Link{Delay: 200 * time.Millisecond})
		time.Sleep(5 * time.Second)
		c.lead(3)
		time.Sleep(time.Second)
		c.expect(holder.Commit(c.Context()), nil)
		c.expect(loser.Commit(c.Context()), lockmgr.ErrLocksLost)
	})
}
