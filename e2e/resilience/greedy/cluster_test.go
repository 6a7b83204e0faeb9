package greedy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// TestLargeWritesOnThreeMembers checks the members that only apply what another's clients write.
func TestLargeWritesOnThreeMembers(t *testing.T) {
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
	atOnce(len(members), func(i int) {
		if err := members[i].connect(t).exec(fmt.Sprintf("CREATE TABLE t%d AS %s", i, kilobyteRows(200_000))); err != nil {
			t.Error(err)
		}
	})
	clients := members[0].clients(t, 20)
	value := strings.Repeat("v", 1e6)
	atOnce(400, func(i int) {
		_, err := clients[i%len(clients)].Put(t.Context(), fmt.Sprint("data/", i), value)
		expectSuccessOrExhaustion(t, err)
	})
	for _, m := range members {
		m.check(t)
	}
}
