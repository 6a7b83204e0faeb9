package replica_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/testcluster"
)

func (c *cluster) putNoise(member int, key string, bytes int) {
	c.Helper()
	value := make([]byte, bytes)
	rand.Read(value)
	_, err := c.members[member].Group.Propose(c.Context(), command.Command{Op: &pb.PutRequest{Key: []byte(key), Value: value}})
	c.check(err)
}

func (c *cluster) limitSpeed(bytesPerSecond int) {
	for _, from := range c.options {
		for _, to := range c.options {
			c.network.SetLink(from.Name, to.Name, testcluster.Link{BytesPerSecond: bytesPerSecond})
		}
	}
}

func (c *cluster) sentBytes(from, to int) int64 {
	stats := c.members[from].Node.Transport().Stats()
	return stats[slices.IndexFunc(stats, func(s peer.Stats) bool { return s.Member == c.members[to].Node.ID() })].SentBytes
}

func (c *cluster) awaitCaughtUp(member int) {
	c.Helper()
	ctx, cancel := context.WithTimeout(c.Context(), time.Minute)
	defer cancel()
	c.check(c.members[member].Group.WaitApplied(ctx, c.members[0].Group.Applied().Index, 0))
}

func TestFollowerThatWasAwayGetsTheLog(t *testing.T) {
	simulate(t, func(o *replica.Options) { o.SegmentBytes = 32 << 20 }, func(c *cluster) {
		c.check(c.members[2].Close())
		for range 11_000 {
			c.check(c.put(c.members[0], "key", 0))
		}
		time.Sleep(time.Second)
		c.check(c.start(2))
		c.awaitCaughtUp(2)
		if c.hasInstalledSnapshot(2) {
			c.Error("it was sent a snapshot")
		}
	})
}

func TestLogIsKeptInProportionToTheStore(t *testing.T) {
	const valueBytes = 64 << 10
	simulate(t, func(o *replica.Options) { o.SegmentBytes, o.SnapshotCount = valueBytes, 1 }, func(c *cluster) {
		stored := 0
		for _, step := range []struct {
			before, away int
			snapshot     bool
		}{{100, 15, false}, {0, 80, true}} {
			put := func(count int) {
				for range count {
					stored++
					c.putNoise(0, fmt.Sprint(stored), valueBytes)
				}
				time.Sleep(time.Second)
			}
			put(step.before)
			c.check(c.members[2].Close())
			put(step.away)
			c.check(c.start(2))
			c.awaitCaughtUp(2)
			if c.hasInstalledSnapshot(2) != step.snapshot {
				c.Errorf("away for %d of %d values, it got a snapshot: %v", step.away, stored, !step.snapshot)
			}
		}
	})
}

// hasInstalledSnapshot goes by the name of the store's directory, which is the snapshot's index.
func (c *cluster) hasInstalledSnapshot(member int) bool {
	names, err := c.options[member].FS.List(c.members[member].Node.Dir().StoreDir)
	c.check(err)
	return slices.ContainsFunc(names, func(name string) bool {
		index, err := strconv.ParseUint(name, 16, 64)
		return err == nil && index > 0
	})
}

func TestLargeEntryCausesNoElectionAndTravelsOnce(t *testing.T) {
	const entryBytes = 20 << 20
	simulate(t, nil, func(c *cluster) {
		c.limitSpeed(10 << 20)
		before := c.members[0].Group.Leadership()
		c.check(c.members[2].Close())
		c.putNoise(1, "large", entryBytes)
		// The leader probes this one with the large entry.
		c.check(c.start(2))
		c.awaitCaughtUp(2)
		if now := c.members[0].Group.Leadership(); now != before {
			c.Errorf("the leadership went from %+v to %+v", before, now)
		}
		for _, way := range [][2]int{{1, 0}, {0, 1}, {0, 2}} {
			if sent := c.sentBytes(way[0], way[1]); sent > entryBytes*3/2 {
				c.Errorf("member %d has sent %d bytes to member %d", way[0], sent, way[1])
			}
		}
	})
}

// leaveBehind has member 2 miss so many bytes, in several files, that it needs a snapshot.
func (c *cluster) leaveBehind(bytes int) {
	const values = 100
	c.check(c.members[2].Close())
	for i := range values {
		c.putNoise(0, fmt.Sprintf("%03d", i), bytes/values)
		time.Sleep(20 * time.Millisecond)
	}
	time.Sleep(time.Second)
}

func TestSnapshotResumesAfterARestart(t *testing.T) {
	const storeBytes = 8 << 20
	simulate(t, keepFewEntries, func(c *cluster) {
		c.leaveBehind(storeBytes)
		c.limitSpeed(storeBytes / 8)
		c.check(c.start(2))
		time.Sleep(6 * time.Second)
		c.check(c.members[2].Close())
		c.check(c.start(2))
		c.awaitCaughtUp(2)
		sent := c.sentBytes(0, 2) // It counts the first try whole, since a write here never waits.
		if !c.hasInstalledSnapshot(2) || sent < storeBytes || sent > storeBytes*7/4 {
			c.Errorf("%d bytes were sent for a store of %d", sent, storeBytes)
		}
	})
}

func TestSnapshotIsNotSentWithoutRoom(t *testing.T) {
	const storeBytes = 8 << 20
	simulate(t, keepFewEntries, func(c *cluster) {
		c.leaveBehind(storeBytes)
		c.setFree(reserveBytes/4+storeBytes/2, 2)
		c.check(c.start(2))
		c.keepPutting(0, 5*time.Second)
		if sent := c.sentBytes(0, 2); sent > storeBytes/10 {
			c.Errorf("%d bytes were sent to a member without room", sent)
		}
		c.setFree(ample, 2)
		c.awaitCaughtUp(2)
	})
}

// A store of many slices has one wrong record: one that has just changed, or one that has not.
func TestComparisonOfALargeStoreFindsAnyDifference(t *testing.T) {
	const keys, interval = 100, 5 * time.Second
	for name, test := range map[string]struct {
		key    string
		rounds time.Duration
	}{"changed": {"new", 1}, "unchanged": {"099", 12}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(o *replica.Options) { o.StateCheckInterval, o.StateCheckBytes = interval, 10<<10 }, func(c *cluster) {
				for i := range keys {
					c.putNoise(0, fmt.Sprintf("%03d", i), 1<<10)
				}
				// Act halfway between two comparisons. At the very instant of one, either could come first.
				time.Sleep(interval * 3 / 2)
				c.putNoise(0, "new", 1<<10)
				c.damage(1, test.key)
				time.Sleep(test.rounds * interval)
				want := []state.Alarm{{Member: c.members[1].Node.ID(), Type: pb.AlarmType_CORRUPT}}
				if got := c.members[0].Group.State().Cluster().Alarms; !slices.Equal(got, want) {
					c.Errorf("the alarms are %v, want %v", got, want)
				}
			})
		})
	}
}

// damage flips a bit of a value that is still in a member's memory.
func (c *cluster) damage(member int, key string) {
	synctest.Wait()
	view, err := c.members[member].Group.State().Store().View()
	c.check(err)
	defer view.Release()
	scan := view.Scan(mvcc.Keys, mvcc.Point([]byte(key)), false)
	defer scan.Close()
	scan.Next()
	scan.Record().Value[0] ^= 1
	record, err := view.Get(mvcc.Keys, []byte(key))
	c.check(err)
	record.Value[1] ^= 1
}
