package simulation

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/quoratedb/quorate/internal/testcluster"
)

var (
	firstSeed = flag.Uint64("first", 1, "the first seed to run")
	seedCount = flag.Uint64("seeds", 140, "how many seeds to run")
)

var resumed = regexp.MustCompile(`kept-bytes=[1-9]`)

func TestSimulation(t *testing.T) {
	totals := &counters{counts: map[string]int{}}
	for seed := *firstSeed; seed < *firstSeed+*seedCount && !t.Failed(); seed++ {
		var logs bytes.Buffer
		w := &world{seed: seed, counters: totals, logger: slog.New(slog.NewTextHandler(&logs, nil))}
		testcluster.Simulate(t, func(t *testing.T) {
			if err := w.run(); err != nil {
				t.Errorf("seed %d: %v\n%s", seed, err, save(w, logs.Bytes()))
			}
		})
		totals.add("snapshots installed", bytes.Count(logs.Bytes(), []byte("installed a snapshot")))
		totals.add("snapshots resumed", len(resumed.FindAll(logs.Bytes(), -1)))
	}
	for _, name := range slices.Sorted(maps.Keys(totals.counts)) {
		t.Logf("%9d %s", totals.counts[name], name)
	}
}

// save keeps what a failed run saw, and says where.
func save(w *world, logs []byte) string {
	dir, err := os.MkdirTemp("", fmt.Sprintf("quorate-seed-%d-", w.seed))
	if err != nil {
		return err.Error()
	}
	history, err := json.MarshalIndent([]any{w.keys.History(), w.tables.History()}, "", " ")
	if err := errors.Join(err,
		os.WriteFile(filepath.Join(dir, "history.json"), history, 0o600),
		os.WriteFile(filepath.Join(dir, "members.log"), logs, 0o600),
	); err != nil {
		return err.Error()
	}
	return "its history and logs are in " + dir
}

// counters counts what all the seeds did.
type counters struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *counters) add(name string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts[name] += n
}
