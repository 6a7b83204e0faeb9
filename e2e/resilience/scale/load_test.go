package scale

import (
	"context"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

func key(i int) string { return fmt.Sprintf("/data/%09d", i) }

// value is 1 to 4 KB that do not compress, and that the same seed gives again.
func value(seed int) []byte {
	source := rand.NewChaCha8([32]byte{byte(seed), byte(seed >> 8), byte(seed >> 16), byte(seed >> 24)})
	data := make([]byte, 1024+source.Uint64()%3072)
	_, _ = source.Read(data) // It never fails.
	return data
}

const meanValueBytes = 2560

// diskMiB is the space that the files under a directory take.
func diskMiB(dir string) (total int64) {
	// A file that goes during the walk takes none.
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return nil
	})
	return total >> 20
}

// sample is when a put was due, and how long after that it was answered.
type sample struct {
	due     time.Time
	latency time.Duration
}

// overwrite puts random keys at a fixed rate until the context ends. A stall counts against every
// put that was due during it.
func overwrite(ctx context.Context, t *testing.T, client *clientv3.Client, keys, perSecond int) []sample {
	const writers = 32
	samples, interval := make([][]sample, writers), time.Second*writers/time.Duration(perSecond)
	var done sync.WaitGroup
	for w := range writers {
		done.Go(func() {
			for due := time.Now().Add(interval * time.Duration(w) / writers); ctx.Err() == nil; due = due.Add(interval) {
				i := rand.IntN(keys)
				time.Sleep(time.Until(due))
				if _, err := client.Put(t.Context(), key(i), string(value(i))); err != nil {
					t.Error(err)
					return
				}
				samples[w] = append(samples[w], sample{due, time.Since(due)})
			}
		})
	}
	done.Wait()
	return slices.Concat(samples...)
}

func p99(samples []sample, counts func(sample) bool) time.Duration {
	var latencies []time.Duration
	for _, s := range samples {
		if counts(s) {
			latencies = append(latencies, s.latency)
		}
	}
	slices.Sort(latencies)
	return latencies[len(latencies)*99/100].Round(10 * time.Microsecond)
}

// putKeys writes the keys with some numbers, in transactions of a hundred.
func putKeys(t *testing.T, client *clientv3.Client, numbers []int) {
	for batch := range slices.Chunk(numbers, 100) {
		ops := make([]clientv3.Op, len(batch))
		for j, i := range batch {
			ops[j] = clientv3.OpPut(key(i), string(value(i)))
		}
		if _, err := client.Txn(t.Context()).Then(ops...).Commit(); err != nil {
			t.Error(err)
			return
		}
	}
}

func status(t *testing.T, client *clientv3.Client, m *harness.Member) *clientv3.StatusResponse {
	return harness.Must(client.Status(t.Context(), m.ClientURL))(t)
}
