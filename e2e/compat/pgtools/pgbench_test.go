package pgtools_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// onEachMember runs pgbench with 32 clients in all, spread over the members.
func onEachMember(t *testing.T, c *harness.Cluster, args ...string) {
	var running sync.WaitGroup
	for i, m := range c.Members {
		running.Go(func() {
			t.Run(m.Name, func(t *testing.T) {
				clients := strconv.Itoa((32 + i) / len(c.Members))
				report := tool(t, "", "pgbench", slices.Concat(args, []string{"-n", "-M", "prepared", "-c", clients, m.SQLURL})...)
				if !strings.Contains(report, "number of failed transactions: 0 ") {
					t.Error(report)
				}
			})
		})
	}
	running.Wait()
}

func TestPgbench(t *testing.T) {
	perClient := 200
	if testing.Short() {
		perClient = 10
	}
	for _, scale := range []string{"1", "10"} {
		t.Run("scale "+scale, func(t *testing.T) {
			if testing.Short() && scale != "1" {
				t.Skip("loads a million rows")
			}
			c := harness.New(t, harness.Options{Size: 3})
			tool(t, "", "pgbench", "-i", "-q", "-s", scale, c.Members[0].SQLURL)
			onEachMember(t, c, "-t", strconv.Itoa(perClient))
			got := psql(t, c.Members[1].SQLURL, `SELECT count(*), sum(delta) = (SELECT sum(abalance) FROM pgbench_accounts)
				AND sum(delta) = (SELECT sum(tbalance) FROM pgbench_tellers)
				AND sum(delta) = (SELECT sum(bbalance) FROM pgbench_branches) FROM pgbench_history`, "-At")
			same(t, "the count of transactions, or a balance,", fmt.Sprintf("%d|t\n", 32*perClient), got)
		})
	}
}
