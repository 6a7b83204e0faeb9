package greedy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// These tests are at default settings, where the budget is far above what the work needs.

func expectPeakUnder(t *testing.T, m *harness.Member, limitMiB int64, after string) {
	t.Helper()
	peakMiB := harness.Must(m.PeakMemory())(t) >> 20
	t.Logf("peak after %s: %d MiB", after, peakMiB)
	if peakMiB >= limitMiB {
		t.Errorf("that is not under %d", limitMiB)
	}
}

func TestFootprintOfPgbench(t *testing.T) {
	seconds := "30"
	if testing.Short() {
		seconds = "2"
	}
	m := harness.New(t, harness.Options{Binary: *binary}).Members[0]
	pgbench := harness.Must(postgres.Tool("pgbench"))(t)
	harness.Must(harness.Run(pgbench, "-i", "-q", "-s", "10", m.SQLURL))(t)
	expectPeakUnder(t, m, 300, "the load")
	for _, script := range []string{"select-only", "tpcb-like"} {
		report := harness.Must(harness.Run(pgbench, "-b", script, "-M", "prepared", "-c", "32", "-T", seconds, m.SQLURL))(t)
		_, rate, _ := strings.Cut(report, "tps = ")
		t.Logf("%s: %.0f a second", script, parseRate(t, rate))
		expectPeakUnder(t, m, 300, script)
	}
}

func parseRate(t *testing.T, text string) (rate float64) {
	harness.Must(fmt.Sscan(text, &rate))(t)
	return rate
}

// TestFootprintOfLightTraffic sends about 100 writes and 100 reads a second to each API.
func TestFootprintOfLightTraffic(t *testing.T) {
	duration := 3 * time.Minute
	if testing.Short() {
		duration = 3 * time.Second
	}
	c := harness.New(t, harness.Options{Binary: *binary})
	client := harness.Must(c.Client())(t)
	s := session{postgres.Connect(t, c.Members[0].SQLURL)}
	s.mustExec(t, "CREATE TABLE t (id int PRIMARY KEY, body text)")
	go drain(client.Watch(t.Context(), "key/1"))
	value := strings.Repeat("v", 256)
	for i, start := 0, time.Now(); time.Since(start) < duration; i++ {
		key := fmt.Sprint("key/", i%1000)
		harness.Must(client.Put(t.Context(), key, value))(t)
		harness.Must(client.Get(t.Context(), key))(t)
		s.mustExec(t, fmt.Sprintf("INSERT INTO t VALUES (%d, '%s') ON CONFLICT (id) DO UPDATE SET body = excluded.body", i%1000, value))
		s.mustExec(t, fmt.Sprintf("SELECT * FROM t WHERE id = %d", i%1000))
		time.Sleep(10 * time.Millisecond)
	}
	expectPeakUnder(t, c.Members[0], 64, "light traffic")
}
