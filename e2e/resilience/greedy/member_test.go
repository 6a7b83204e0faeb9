package greedy

import (
	"flag"
	"fmt"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

var (
	binary     = flag.String("binary", "", "the `path` of the Quorate to test, instead of a fresh build")
	onlyBudget = flag.Int("budget", 0, "the one budget to try, in `MiB`, instead of 256 and 512")
)

// hardLimitBytes is enforced by the kernel, so that a failing test leaves the machine alive.
const hardLimitBytes = 3 << 30

// member is a running member with a budget, and a bystander.
type member struct {
	*harness.Member
	cluster       *harness.Cluster
	budgetMiB     int
	stopBystander func()
}

// atEachBudget runs a test on a new member for each budget.
func atEachBudget(t *testing.T, test func(*testing.T, *member)) {
	budgets := []int{256, 512}
	if *onlyBudget != 0 {
		budgets = []int{*onlyBudget}
	} else if testing.Short() {
		budgets = budgets[:1]
	}
	for _, budgetMiB := range budgets {
		t.Run(fmt.Sprintf("%dMiB", budgetMiB), func(t *testing.T) {
			c := harness.New(t, harness.Options{Binary: *binary, Args: []string{fmt.Sprintf("--memory-budget=%dMiB", budgetMiB)}})
			m := &member{Member: c.Members[0], cluster: c, budgetMiB: budgetMiB}
			m.watchOver(t)
			test(t, m)
			m.check(t)
		})
	}
}

func (m *member) watchOver(t *testing.T) {
	harness.Check(t, unix.Prlimit(m.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: hardLimitBytes, Max: hardLimitBytes}, nil))
	m.stopBystander = m.cluster.StandBy(t)
}

// check ends the watch over the member's present process.
func (m *member) check(t *testing.T) {
	t.Helper()
	m.stopBystander()
	m.checkPeak(t)
}

func (m *member) checkPeak(t *testing.T) {
	t.Helper()
	if !m.Running() {
		t.Fatal("the member died")
	}
	peakMiB := int(harness.Must(m.PeakMemory())(t) >> 20)
	t.Logf("peak: %d MiB, %.2f of the budget", peakMiB, float64(peakMiB)/float64(m.budgetMiB))
	if peakMiB > m.budgetMiB*5/4 {
		t.Errorf("the member had %d MiB resident, on a budget of %d", peakMiB, m.budgetMiB)
	}
}

// crash kills the member, and starts it again, so that it replays its log.
func (m *member) crash(t *testing.T) {
	m.check(t)
	m.Kill()
	harness.Check(t, m.Start())
	m.watchOver(t)
}

// atOnce runs so many clients, and waits for them.
func atOnce(clients int, run func(client int)) {
	var running sync.WaitGroup
	for client := range clients {
		running.Go(func() { run(client) })
	}
	running.Wait()
}
