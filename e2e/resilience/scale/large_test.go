package scale

import (
	"bytes"
	"context"
	"flag"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sys/unix"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

var gigabytes = flag.Float64("gigabytes", 0, "how much live data the large store has; it needs 2.5 times that of disk")

func TestLargeStore(t *testing.T) {
	const budgetBytes = 2 << 30
	if *gigabytes == 0 {
		t.Skip("it runs with -gigabytes 12")
	}
	c, ctx := harness.New(t, harness.Options{Args: []string{"--memory-budget=2GiB"}}), t.Context()
	var disk unix.Statfs_t
	harness.Check(t, unix.Statfs(c.Dir, &disk))
	if float64(disk.Bavail)*float64(disk.Bsize) < 2.5**gigabytes*1e9 {
		t.Fatalf("%s has too little room", c.Dir)
	}
	first, client := c.Members[0], harness.Must(c.Client())(t)
	each := int(*gigabytes * 1e9 / meanValueBytes / 2)
	checkMemory := func(m *harness.Member, when string) {
		peak := harness.Must(m.PeakMemory())(t)
		t.Logf("%s: %d MiB of memory at most, %d MiB on disk", when, peak>>20, diskMiB(m.DataDir))
		if peak > budgetBytes*5/4 {
			t.Error("that is over 1.25 times the budget")
		}
	}

	// Keys come in ten interleaved runs, as objects of ten kinds would. Rows come in order.
	start := time.Now()
	var loading sync.WaitGroup
	numbers := make([]int, each)
	for i := range numbers {
		numbers[i] = i
	}
	for run := range slices.Chunk(numbers, each/10+1) {
		loading.Go(func() { putKeys(t, client, run) })
	}
	db := harness.Must(pgx.Connect(ctx, first.SQLURL))(t)
	harness.Must(db.Exec(ctx, "CREATE TABLE data (id int PRIMARY KEY, value bytea)"))(t)
	for batch := range slices.Chunk(numbers, 5000) {
		rows := pgx.CopyFromSlice(len(batch), func(j int) ([]any, error) { return []any{batch[j], value(-batch[j])}, nil })
		harness.Must(db.CopyFrom(ctx, pgx.Identifier{"data"}, []string{"id", "value"}, rows))(t)
	}
	loading.Wait()
	t.Logf("loaded %g GB in %v", *gigabytes, time.Since(start).Round(time.Second))

	readBack := func(m *harness.Member, reads int) {
		client, db := harness.Must(c.Client(m))(t), harness.Must(pgx.Connect(ctx, m.SQLURL))(t)
		defer db.Close(ctx)
		for range reads {
			i, row := rand.IntN(each), []byte(nil)
			harness.Check(t, db.QueryRow(ctx, "SELECT value FROM data WHERE id = $1", i).Scan(&row))
			if kvs := harness.Must(client.Get(ctx, key(i)))(t).Kvs; len(kvs) != 1 || !bytes.Equal(kvs[0].Value, value(i)) || !bytes.Equal(row, value(-i)) {
				t.Fatalf("%s has the wrong key or row %d", m.Name, i)
			}
		}
	}
	readBack(first, 40_000)
	checkMemory(first, "after loading and reading")

	putKeys(t, client, numbers[:min(each, 60_000)]) // These are left to replay.
	first.Kill()
	start = time.Now()
	harness.Check(t, first.Start())
	readBack(first, 1)
	t.Logf("served again %v after kill -9", time.Since(start).Round(time.Millisecond))

	term := status(t, client, first).RaftTerm
	loaded, stop := context.WithCancel(ctx)
	samples := make(chan []sample)
	go func() { samples <- overwrite(loaded, t, client, each, 1000) }()
	start = time.Now()
	second := harness.Must(c.Join(client))(t)
	took := time.Since(start)
	stop()
	t.Logf("a second member joined in %v, at %.0f MB/s; 1,000 puts a second meanwhile had a p99 of %v",
		took.Round(time.Second), *gigabytes*1000/took.Seconds(), p99(<-samples, func(sample) bool { return true }))
	if now := status(t, client, first).RaftTerm; now != term {
		t.Errorf("the term went from %d to %d", term, now)
	}
	readBack(second, 1000)
	checkMemory(first, "the first, since its restart")
	checkMemory(second, "the second")
}
