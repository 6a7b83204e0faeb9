package greedy

import (
	"slices"
	"sync"
	"testing"
	"time"
)

// TestBusyProcessors has dozens of sessions compute, and checks that point queries are served beside them, as
// the bystander does for etcd's puts.
func TestBusyProcessors(t *testing.T) {
	const (
		sessions = 48
		duration = 5 * time.Second
		maxWait  = 2 * time.Second
	)
	endless := []string{
		"DO $$ BEGIN LOOP END LOOP; END $$",
		"SELECT count(*) FROM generate_series(1, 1e9::int) g WHERE md5(g::text) = ''",
		"SELECT count(*) FROM generate_series(1, 1e9::int) g WHERE power(9.3::numeric(1000, 999), 4000 - 1.0 / g) < 0",
		"SELECT count(*) FROM generate_series(1, 1e9::int) g WHERE repeat('a', 100000) || g LIKE '%' || repeat('a_', 10000) || 'b%'",
		"SELECT count(*) FROM generate_series(1, 1e9::int) g WHERE regexp_replace(repeat('a', 30000) || g, 'a*b|a', 'x', 'g') = ''",
		"SELECT count(*) FROM (SELECT jsonb_agg(g) j FROM generate_series(1, 5000) g) s, generate_series(1, 1e9::int) g WHERE NOT j || to_jsonb(g) @> j",
	}
	atEachBudget(t, func(t *testing.T, m *member) {
		reader := m.connect(t)
		reader.mustExec(t, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
		var busy sync.WaitGroup
		defer busy.Wait()
		for i, s := range m.connectMany(t, sessions) {
			busy.Go(func() {
				if err := s.execWithTimeout(endless[i%len(endless)], duration); err == nil || !isExpectedOfInterrupted(err) {
					t.Errorf("%s: %v", endless[i%len(endless)], err)
				}
			})
		}
		var waits []time.Duration
		for start := time.Now(); time.Since(start) < duration; time.Sleep(5 * time.Millisecond) {
			asked := time.Now()
			reader.mustExec(t, "SELECT id FROM t WHERE id = 1")
			waits = append(waits, time.Since(asked))
		}
		slices.Sort(waits)
		slowest := waits[len(waits)-1]
		t.Logf("%d point queries: p50 %v, p99 %v, slowest %v", len(waits), waits[len(waits)/2], waits[len(waits)*99/100], slowest)
		if slowest > maxWait {
			t.Errorf("a point query took %v", slowest)
		}
	})
}
