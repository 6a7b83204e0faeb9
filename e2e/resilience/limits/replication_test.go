package limits

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

var storeMiB = flag.Int("store", 512, "the size of the store that a member joins, in `MiB`")

const leaderChanges = "etcd_server_leader_changes_seen_total"

// checkMemory holds each member to 1.25 times the budget that prepare gives it.
func checkMemory(t *testing.T, c *harness.Cluster) {
	t.Helper()
	for _, m := range c.Members {
		peak := harness.Must(m.PeakMemory())(t) >> 20
		t.Logf("the peak of %s was %d MiB", m.Name, peak)
		if peak > *budgetMiB*5/4 {
			t.Error("that is over its budget")
		}
	}
}

func TestLargeRowCausesNoElection(t *testing.T) {
	if testing.Short() {
		t.Skip("replicates rows of 60 MB")
	}
	c := harness.New(t, harness.Options{Binary: *binary, Size: 3, Args: []string{"--memory-budget=2GiB"}})
	follower := harness.Must(c.Follower())(t)
	before := metric(t, follower, leaderChanges)
	conn := postgres.Connect(t, follower.SQLURL)
	run(t, conn, createBlobs)
	stop := c.StandBy(t)
	for range 3 {
		run(t, conn, "INSERT INTO blobs (data) VALUES (repeat('x', 60000000)::bytea)")
	}
	stop()
	if after := metric(t, follower, leaderChanges); after != before {
		t.Errorf("the leader has changed %v times", after-before)
	}
}

func TestCatchingUpTakesLittleMemory(t *testing.T) {
	storeBytes := *storeMiB << 20
	if testing.Short() {
		storeBytes = 128 << 20
	}
	c := prepare(t, 3)
	harness.Check(t, c.StartAll())
	leader, away := harness.Must(c.Leader())(t), harness.Must(c.Follower())(t)
	client := harness.Must(c.Client(leader))(t)
	catchUp := func(bytes int, prefix string, wantSnapshot bool) {
		harness.Must(away.Stop())(t)
		putNoise(t, client, prefix, bytes)
		time.Sleep(time.Second) // The log is cut.
		defer c.StandBy(t, leader)()
		start := time.Now()
		harness.Check(t, away.Start())
		t.Logf("%d MiB were caught up with in %v", bytes>>20, time.Since(start))
		if got := strings.Contains(away.Output(), "installed a snapshot"); got != wantSnapshot {
			t.Errorf("it was sent a snapshot: %v", got)
		}
	}
	catchUp(storeBytes, "by snapshot", true)
	checkMemory(t, c)
	catchUp(storeBytes/8, "by log", false)
	harness.Must(c.Backup(leader))(t)
	checkMemory(t, c)
}
