package greedy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// onThreeMembers checks also the members that only apply what another's clients write.
func onThreeMembers(t *testing.T, test func([]*member)) {
	if testing.Short() {
		t.Skip("slow")
	}
	const budgetMiB = 256
	c := harness.New(t, harness.Options{Size: 3, Binary: *binary, Args: []string{fmt.Sprintf("--memory-budget=%dMiB", budgetMiB)}})
	members := make([]*member, len(c.Members))
	for i := range members {
		members[i] = &member{Member: c.Members[i], cluster: c, budgetMiB: budgetMiB}
		members[i].watchOver(t)
	}
	test(members)
	for _, m := range members {
		m.check(t)
	}
}

func loadOnEach(t *testing.T, members []*member) {
	atOnce(len(members), func(i int) {
		if err := members[i].connect(t).exec(fmt.Sprintf("CREATE TABLE t%d AS %s", i, kilobyteRows(200_000))); err != nil {
			t.Error(err)
		}
	})
}

func putLargeValues(t *testing.T, members []*member) {
	clients := members[0].clients(t, 20)
	value := strings.Repeat("v", 1e6)
	atOnce(400, func(i int) {
		_, err := clients[i%len(clients)].Put(t.Context(), fmt.Sprint("data/", i), value)
		expectSuccessOrExhaustion(t, err)
	})
}

func TestLoadsOnThreeMembers(t *testing.T) {
	onThreeMembers(t, func(members []*member) { loadOnEach(t, members) })
}

func TestLargePutsOnThreeMembers(t *testing.T) {
	onThreeMembers(t, func(members []*member) { putLargeValues(t, members) })
}

// TestLargePutsAfterLoadsOnThreeMembers has the puts arrive while the loads are still being compacted.
func TestLargePutsAfterLoadsOnThreeMembers(t *testing.T) {
	onThreeMembers(t, func(members []*member) {
		loadOnEach(t, members)
		putLargeValues(t, members)
	})
}
