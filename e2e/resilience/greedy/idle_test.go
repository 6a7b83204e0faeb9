package greedy

import (
	"fmt"
	"testing"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// TestIdleSessions leaves a session idle after each few megabytes of writes. None may keep the write buffers of its time.
func TestIdleSessions(t *testing.T) {
	sessions := 200
	if testing.Short() {
		sessions = 90
	}
	atEachBudget(t, func(t *testing.T, m *member) {
		writer := m.connect(t)
		writer.mustExec(t, "CREATE TABLE t (id int PRIMARY KEY, round int, body text); INSERT INTO t SELECT id, 0, body FROM "+kilobyteRows(100)+" s")
		starts := []string{"", "BEGIN;", "BEGIN ISOLATION LEVEL REPEATABLE READ;"}
		snapshots := map[int]session{}
		for round := range sessions {
			s := m.connect(t)
			s.mustExec(t, starts[round%len(starts)]+"SELECT count(*) FROM t")
			if round%len(starts) == 2 {
				snapshots[round] = s
			}
			for range 60 {
				writer.mustExec(t, fmt.Sprintf("UPDATE t SET round = %d", round+1))
			}
		}
		for round, s := range snapshots {
			if got := s.value(t, fmt.Sprintf("SELECT count(*) FROM t WHERE round = %d", round)); got != "100" {
				t.Errorf("the snapshot of round %d has %s of that round's 100 rows", round, got)
			}
		}
	})
}

// TestIdleLargeTransaction checks that an open transaction's writes do not make the collector thrash.
func TestIdleLargeTransaction(t *testing.T) {
	if testing.Short() {
		t.Skip("compares CPU times")
	}
	atEachBudget(t, func(t *testing.T, m *member) {
		client := harness.Must(m.cluster.Client())(t)
		cpuOfPuts := func() time.Duration {
			before := harness.Must(m.CPU())(t)
			atOnce(16, func(i int) {
				for n := range 5000 {
					if _, err := client.Put(t.Context(), fmt.Sprint("key/", i, "/", n%100), string(make([]byte, 256))); err != nil {
						t.Error(err)
						return
					}
				}
			})
			return harness.Must(m.CPU())(t) - before
		}
		alone := cpuOfPuts()
		m.connect(t).mustExec(t, "CREATE TABLE t (id int PRIMARY KEY, body text)")
		m.connect(t).mustExec(t, "BEGIN; INSERT INTO t "+kilobyteRows(800_000))
		beside := cpuOfPuts()
		t.Logf("the puts took %v of CPU alone, and %v beside the transaction", alone, beside)
		if beside > 2*alone {
			t.Error("that is more than twice as much")
		}
	})
}
