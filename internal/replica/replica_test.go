package replica_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/state"
)

func TestMemberThatDivergesStopsServingAndTheOthersGoOn(t *testing.T) {
	simulate(t, func(o *replica.Options) { o.StateCheckInterval = 5 * time.Second }, func(c *cluster) {
		c.check(c.put(c.members[0], "a", 0))
		// The leader's store gains a record that no entry made.
		// The applier is idle. Passing through its lock tells the race detector so.
		synctest.Wait()
		c.members[0].Group.State().Store().Batch().SetMeta([]byte("stray"), []byte("bytes"))
		c.members[0].Group.State().LastAccepted()
		time.Sleep(10 * time.Second)

		want := []state.Alarm{{Member: c.members[0].Node.ID(), Type: pb.AlarmType_CORRUPT}}
		if got := c.members[1].Group.State().Cluster().Alarms; !slices.Equal(got, want) {
			c.Fatalf("the alarms are %v, want %v", got, want)
		}
		_, err := c.members[0].Group.State().Range(auth.Identity{}, &pb.RangeRequest{Key: []byte("a")}, math.MaxInt, &state.Meter{Limit: state.MaxAnswerBytes})
		if !errors.Is(err, coreerr.ErrCorrupt) || !errors.Is(c.put(c.members[0], "b", 0), coreerr.ErrCorrupt) {
			c.Error("the member still serves")
		}
		c.check(c.put(c.members[1], "b", 0))
		if c.leader() == c.members[0] {
			c.Error("the member still leads")
		}
	})
}

func TestLeaderWithAStalledDiskGivesWayAndRevokesNothing(t *testing.T) {
	simulate(t, nil, func(c *cluster) {
		lease := c.grant(2)
		c.machines[0].logStalled.Store(true)
		defer c.machines[0].logStalled.Store(false)
		for range 20 {
			c.check(c.put(c.members[1], "held", lease))
			ttls, err := c.members[1].Leases.Renew(c.Context(), []int64{lease})
			c.check(err)
			if ttls[0] != 2 {
				c.Fatal("the lease was revoked")
			}
			time.Sleep(600 * time.Millisecond)
		}
		if c.leader() == c.members[0] {
			c.Error("the member still leads")
		}
	})
}

func TestNewLeaderGoesOnFromALeasesCheckpoint(t *testing.T) {
	simulate(t, nil, func(c *cluster) {
		idle, renewed := c.grant(300), c.grant(300)
		time.Sleep(100 * time.Second)
		_, err := c.members[2].Leases.Renew(c.Context(), []int64{renewed})
		c.check(err)
		c.check(c.members[0].Close())
		for lease, want := range map[int64]int64{idle: 200, renewed: 300} {
			if left, _, err := c.members[1].Leases.TimeToLive(c.Context(), lease); err != nil || left < want-2 || left > want+8 {
				c.Errorf("%d s are left, want about %d: %v", left, want, err)
			}
		}
	})
}

func TestMemberThatLostItsDataCannotComeBackAsItself(t *testing.T) {
	simulate(t, nil, func(c *cluster) {
		<-c.members[2].Node.Ready()
		c.check(c.members[2].Close())
		c.options[2].FS = vfs.NewMem()
		if err := c.start(2); err == nil || !strings.Contains(err.Error(), "already been bootstrapped") {
			c.Errorf("got %v", err)
		}
	})
}

func TestMemberWhoseDiskWentBackInTimeStops(t *testing.T) {
	// The same leader remembers how far the member had got. Another does not, but has its entries.
	for leader := range 2 {
		simulate(t, nil, func(c *cluster) {
			c.check(c.members[2].Close())
			backup := c.options[2].FS.Unwrap().(*vfs.MemFS).CrashClone(vfs.CrashCloneCfg{})
			c.check(c.start(2))
			c.check(c.put(c.members[2], "a", 0))
			c.check(c.members[2].Close())
			c.check(c.members[0].Control.TransferLeadership(c.Context(), c.members[leader].Node.ID()))
			c.options[2].FS = backup
			c.check(c.start(2))
			<-c.members[2].Node.Done()
			if !errors.Is(c.members[2].Node.Err(), consensus.ErrLostEntries) {
				c.Errorf("got %v", c.members[2].Node.Err())
			}
		})
	}
}

func TestRevisionCompactionCountsOnlyKeys(t *testing.T) {
	simulate(t, func(o *replica.Options) { o.AutoCompactionRevisions = 3 }, func(c *cluster) {
		for i := range 10 {
			c.check(c.put(c.members[0], fmt.Sprint(i), 0))
			writes := mvcc.Writes(nil).Append(mvcc.Write{Key: []byte("row")})
			_, err := c.members[0].Group.Propose(context.Background(), command.Command{Op: &command.Commit{Writes: writes}})
			c.check(err)
		}
		time.Sleep(6 * time.Minute)
		// Keys changed at the even revisions up to 20.
		if status, err := c.members[1].Control.Status(); status.CompactRevision != 14 {
			c.Errorf("the horizon is %d, want 14: %v", status.CompactRevision, err)
		}
	})
}
