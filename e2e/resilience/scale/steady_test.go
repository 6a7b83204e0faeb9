package scale

import (
	"context"
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

var minutes = flag.Int("minutes", 0, "for how long the steady load runs")

// TestSteadyOverwrites gives both servers the same load at the same time.
func TestSteadyOverwrites(t *testing.T) {
	if *minutes == 0 {
		t.Skip("it runs with -minutes 15")
	}
	for _, kind := range []harness.Kind{harness.Quorate, harness.Etcd} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			steady(t, kind)
		})
	}
}

func steady(t *testing.T, kind harness.Kind) {
	const keys, perSecond = 200_000, 500
	// aftermath is how long after a call of Compact its work counts as under way.
	const aftermath = 5 * time.Second
	options := harness.Options{Kind: kind}
	if kind == harness.Quorate {
		options.Args = []string{"--memory-budget=1GiB"}
	}
	c := harness.New(t, options)
	m, client, ctx := c.Members[0], harness.Must(c.Client())(t), t.Context()
	putKeys(t, client, rand.Perm(keys))
	compact := func() { harness.Must(client.Compact(ctx, status(t, client, m).Header.Revision))(t) }
	if kind == harness.Etcd {
		time.Sleep(30 * time.Second) // The two take turns to compact.
	}

	loaded, stop := context.WithCancel(ctx)
	defer stop()
	samples := make(chan []sample, 1)
	go func() { samples <- overwrite(loaded, t, client, keys, perSecond) }()
	var compactions []time.Time
	var disk, memory []int64
	for range *minutes {
		time.Sleep(time.Minute - aftermath)
		disk, memory = append(disk, diskMiB(m.DataDir)), append(memory, harness.Must(m.PeakMemory())(t)>>20)
		compactions = append(compactions, time.Now())
		compact()
		time.Sleep(aftermath)
	}
	stop()
	during := func(s sample) bool {
		return slices.ContainsFunc(compactions, func(at time.Time) bool { return s.due.After(at) && s.due.Before(at.Add(aftermath)) })
	}
	all := <-samples
	t.Logf("MiB on disk each minute: %v", disk)
	t.Logf("peak MiB of memory:      %v", memory)
	t.Logf("p99 during compaction %v, and outside it %v", p99(all, during), p99(all, func(s sample) bool { return !during(s) }))
	third := len(disk) / 3
	if kind == harness.Quorate && third > 0 && slices.Max(disk[2*third:]) > slices.Max(disk[:2*third])*5/4 {
		t.Error("the disk has not levelled off")
	}

	harness.Must(client.Delete(ctx, key(keys/10), clientv3.WithRange(key(keys))))(t)
	compact()
	before := status(t, client, m).DbSize >> 20
	var store []int64
	for disk = nil; len(disk) < 9; time.Sleep(10 * time.Second) {
		disk, store = append(disk, diskMiB(m.DataDir)), append(store, status(t, client, m).DbSize>>20)
	}
	t.Logf("after deleting 90%%, MiB every 10 s: %v on disk, of which the store has %v", disk, store)
	if kind == harness.Quorate && store[len(store)-1] > before/4 {
		t.Error("the space has not come back")
	}
}
