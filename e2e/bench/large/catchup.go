package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

var catchUps = []workload{
	{
		name: "follower-away", about: "a follower of a store of 500 MB returns after 11,000 small updates", run: returnAfterUpdates,
		peer: harness.Etcd, minMembers: 3, targets: []target{atMost(snapshots, 0), shown(writtenMiB), shown(seconds)},
	},
	{
		name: "join", about: "small writes while a member joins a store of 12 GB; each member needs 1.5 times that of disk", run: join,
		peer: harness.Etcd, targets: []target{atMost(p99WriteMs, 50), shown(longestWriteMs), atMost(lostLeases, 0), atMost(elections, 0), shown(seconds)},
	},
}

// snapshotLines are what a member logs when it has taken a copy of the leader's store.
var snapshotLines = map[harness.Kind]string{harness.Quorate: "installed a snapshot", harness.Etcd: `"applied snapshot"`}

// countSnapshots counts the copies that a member has taken since its latest start.
func (t *trial) countSnapshots(m *harness.Member) int {
	return strings.Count(m.Output(), snapshotLines[t.kind])
}

func returnAfterUpdates(t *trial) error {
	const updates, writers = 11_000, 32
	keys := scaled(500_000_000 / valueBytes)
	leader, leaderErr := t.Cluster.Leader()
	follower, followerErr := t.Cluster.Follower()
	if err := cmp.Or(leaderErr, followerErr); err != nil {
		return err
	}
	client, err := t.Cluster.Client(leader)
	if err != nil {
		return err
	}
	if err := cmp.Or(putKeys(client, keys), t.AwaitIdle(idleness)); err != nil {
		return err
	}
	if _, err := follower.Stop(); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(writers)
	for i := range updates {
		group.Go(func() error {
			_, err := client.Put(ctx, key(i%keys), fmt.Sprintf("%0100d", i))
			return err
		})
	}
	if err := cmp.Or(group.Wait(), t.AwaitIdle(idleness)); err != nil {
		return err
	}

	start := time.Now()
	if err := follower.Start(); err != nil {
		return err
	}
	// The read is linearizable, so the follower answers it only when it has caught up.
	if err := t.expectKeysAt(follower, keys); err != nil {
		return err
	}
	t.figures[seconds] = time.Since(start).Seconds()
	var written harness.Writes
	err = written.Add(follower.PID())
	t.figures[writtenMiB] = float64(written.BytesSince(harness.Writes{})) / (1 << 20)
	t.figures[snapshots] = float64(t.countSnapshots(follower))
	return err
}

func (t *trial) expectKeysAt(m *harness.Member, want int) error {
	client, err := t.Cluster.Client(m)
	if err != nil {
		return err
	}
	return expectKeys(client, want)
}

func join(t *trial) error {
	keys := scaled(12_000_000_000 / valueBytes)
	free, err := t.Cluster.Members[0].FreeBytes()
	if err != nil {
		return err
	}
	if need := int64(keys) * valueBytes * int64(t.size+1) * 3 / 2; free < need {
		return fmt.Errorf("it needs %d GB of disk, and %s has %d: lower -scale", need/1e9, t.Cluster.Dir, free/1e9)
	}
	client, err := t.Cluster.Client()
	if err != nil {
		return err
	}
	if err := putKeys(client, keys); err != nil {
		return err
	}
	var joiner *harness.Member
	err = t.measureStalls(func() (err error) {
		joiner, err = t.Cluster.Join(client)
		return err
	})
	if err != nil {
		return err
	}
	return t.expectKeysAt(joiner, keys)
}
