package greedy

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// clients returns etcd clients that each have a connection of their own.
func (m *member) clients(t *testing.T, count int) []*clientv3.Client {
	clients := make([]*clientv3.Client, count)
	for i := range clients {
		clients[i] = harness.Must(m.cluster.Client())(t)
	}
	return clients
}

// fill puts values of one size under a prefix.
func fill(t *testing.T, client *clientv3.Client, prefix string, totalBytes, valueBytes int) {
	value := strings.Repeat("v", valueBytes)
	perRequest := min(128, max(1<<20/valueBytes, 1))
	var puts []clientv3.Op
	for i := range totalBytes / valueBytes {
		puts = append(puts, clientv3.OpPut(fmt.Sprintf("%s%08d", prefix, i), value))
	}
	for batch := range slices.Chunk(puts, perRequest) {
		harness.Must(client.Txn(t.Context()).Then(batch...).Commit())(t)
	}
}

// isClearExhaustion reports whether an error of etcd's API names the limit that was reached.
func isClearExhaustion(err error) bool {
	limits := regexp.MustCompile(`--memory-budget|may read at most 4 million keys, or 512 MiB`)
	return status.Code(err) == codes.ResourceExhausted && limits.MatchString(err.Error())
}

func expectSuccessOrExhaustion(t *testing.T, err error) {
	t.Helper()
	if err != nil && !isClearExhaustion(err) {
		t.Error(err)
	}
}

// TestTxnOfManyRanges sends a write whose answer would take 5 GB, and has the member replay it.
func TestTxnOfManyRanges(t *testing.T) {
	atEachBudget(t, func(t *testing.T, m *member) {
		client := m.clients(t, 1)[0]
		fill(t, client, "data/", 40e6, 100e3)
		operations := slices.Repeat([]clientv3.Op{clientv3.OpGet("data/", clientv3.WithPrefix())}, 127)
		_, err := client.Txn(t.Context()).Then(append(operations, clientv3.OpPut("key", "value"))...).Commit()
		if !isClearExhaustion(err) {
			t.Errorf("got %v", err)
		}
		t.Log(err)
		m.crash(t)
	})
}

func TestManyLargeReads(t *testing.T) {
	for _, prefixBytes := range []int{30e6, 100e6} {
		t.Run(fmt.Sprintf("%d MB", prefixBytes/1e6), func(t *testing.T) {
			atEachBudget(t, func(t *testing.T, m *member) {
				clients := m.clients(t, 30)
				fill(t, clients[0], "data/", prefixBytes, 10e3)
				var served atomic.Int64
				atOnce(len(clients), func(i int) {
					response, err := clients[i].Get(t.Context(), "data/", clientv3.WithPrefix())
					expectSuccessOrExhaustion(t, err)
					if err == nil && len(response.Kvs) == prefixBytes/10e3 {
						served.Add(1)
					}
				})
				t.Logf("%d of %d were served", served.Load(), len(clients))
				if fits := prefixBytes < m.budgetMiB<<20/4; fits && int(served.Load()) != len(clients) {
					t.Error("an answer of that size fits, so all should have had their turn")
				}
			})
		})
	}
}

// TestManyLargePuts has far more requests arriving at once than memory holds, beside watchers of them all.
func TestManyLargePuts(t *testing.T) {
	atEachBudget(t, func(t *testing.T, m *member) {
		clients := m.clients(t, 20)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		for _, client := range clients[:4] {
			go drain(client.Watch(ctx, "data/", clientv3.WithPrefix()))
		}
		value := strings.Repeat("v", 1e6)
		atOnce(500, func(i int) {
			_, err := clients[i%len(clients)].Put(ctx, fmt.Sprint("data/", i), value)
			expectSuccessOrExhaustion(t, err)
		})
		_, err := clients[0].Delete(ctx, "data/", clientv3.WithPrefix(), clientv3.WithPrevKV())
		expectSuccessOrExhaustion(t, err)
	})
}

// TestLongKeys writes 600 MB that is nearly all keys, of the greatest length.
func TestLongKeys(t *testing.T) {
	const maxKeyBytes = 32 << 10
	keys := 20_000
	if testing.Short() {
		keys = 1000
	}
	atEachBudget(t, func(t *testing.T, m *member) {
		client := m.clients(t, 1)[0]
		if _, err := client.Put(t.Context(), strings.Repeat("k", maxKeyBytes+1), ""); status.Code(err) != codes.InvalidArgument {
			t.Errorf("a key past the limit: %v", err)
		}
		atOnce(8, func(int) {
			key := make([]byte, maxKeyBytes)
			for range keys / 8 {
				rand.Read(key)
				if _, err := client.Put(t.Context(), string(key), ""); err != nil {
					t.Error(err)
					return
				}
			}
		})
		m.crash(t)
	})
}

// TestLargeRoles adds to the users and roles, which are all kept in memory, until that is refused.
func TestLargeRoles(t *testing.T) {
	atEachBudget(t, func(t *testing.T, m *member) {
		client := m.clients(t, 1)[0]
		harness.Must(client.RoleAdd(t.Context(), "large"))(t)
		var err error
		for i := 0; i < 1000 && err == nil; i++ {
			if i%2 == 0 {
				_, err = client.RoleAdd(t.Context(), fmt.Sprint(i, strings.Repeat("r", 1e6)))
			} else {
				_, err = client.RoleGrantPermission(t.Context(), "large", fmt.Sprint(i, strings.Repeat("k", 1e6)), "", clientv3.PermissionType(clientv3.PermRead))
			}
		}
		if !isClearExhaustion(err) {
			t.Errorf("etcd's API: %v", err)
		}
		s := m.connect(t)
		if err := s.exec("COMMENT ON ROLE postgres IS '" + strings.Repeat("c", 2e6) + "'"); !isClearRefusal(err) {
			t.Errorf("SQL: %v", err)
		}
		harness.Must(client.RoleDelete(t.Context(), "large"))(t)
		s.mustExec(t, "CREATE ROLE small")
	})
}

func drain(events clientv3.WatchChan) {
	for range events {
	}
}

// TestLargeDelete removes more than memory holds in one request, beside a watcher, and has the member replay it.
func TestLargeDelete(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for _, size := range []struct{ total, value int }{{600e6, 100e3}, {50e6, 50}} {
		t.Run(fmt.Sprintf("%d keys", size.total/size.value), func(t *testing.T) {
			atEachBudget(t, func(t *testing.T, m *member) {
				client := m.clients(t, 1)[0]
				fill(t, client, "data/", size.total, size.value)
				go drain(client.Watch(t.Context(), "data/", clientv3.WithPrefix(), clientv3.WithPrevKV()))
				start := time.Now()
				_, err := client.Delete(t.Context(), "data/", clientv3.WithPrefix())
				t.Logf("it took %v", time.Since(start))
				expectSuccessOrExhaustion(t, err)
				m.crash(t)
			})
		})
	}
}
