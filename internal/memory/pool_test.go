package memory

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const mib = 1 << 20

// client is an account with one reservation. Under a budget of 256 MiB, one of SQL's can hold 88 MiB.
type client struct {
	*Account
	Reservation
}

func newClient(p *Pool, api API) *client {
	a := p.Open(api)
	return &client{a, a.Reserve("a test")}
}

func hold(t *testing.T, p *Pool, api API, bytes int) *client {
	t.Helper()
	c := newClient(p, api)
	if err := c.Grow(t.Context(), bytes); err != nil {
		t.Fatal(err)
	}
	return c
}

// ask starts a Grow, and returns once it has ended or waits.
func (c *client) ask(ctx context.Context, bytes int) <-chan error {
	answer := make(chan error, 1)
	go func() { answer <- c.Grow(ctx, bytes) }()
	synctest.Wait()
	return answer
}

func expect(t *testing.T, answer <-chan error, want string) {
	t.Helper()
	synctest.Wait()
	got := "waits"
	if len(answer) > 0 {
		got = "granted"
		if err := <-answer; err != nil {
			got = err.Error()
		}
	}
	if !strings.Contains(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func withPool(t *testing.T, test func(*testing.T, *Pool)) {
	synctest.Test(t, func(t *testing.T) { test(t, NewPool(256*mib)) })
}

func TestWorkThatCanNeverFitIsRefusedAtOnce(t *testing.T) {
	withPool(t, func(t *testing.T, p *Pool) {
		expect(t, newClient(p, SQL).ask(t.Context(), 89*mib),
			"a test would bring this client to 89 MiB, which is more than the 88 MiB that SQL may use under a --memory-budget of 256 MiB")
	})
}

func TestWorkThatCreepsUpToTheLimitIsRefusedAtOnce(t *testing.T) {
	withPool(t, func(t *testing.T, p *Pool) {
		hold(t, p, SQL, mib) // As connections do.
		expect(t, hold(t, p, SQL, 87*mib-64<<10).ask(t.Context(), 64<<10), "others hold the rest")
	})
}

func TestNobodyWaitsForALastingAccount(t *testing.T) {
	withPool(t, func(t *testing.T, p *Pool) {
		catalog := p.OpenLasting(SQL).Reserve("a catalog")
		if err := catalog.GrowNow(20 * mib); err != nil {
			t.Fatal(err)
		}
		expect(t, newClient(p, SQL).ask(t.Context(), 80*mib), "others hold the rest")
		catalog.Free()
		hold(t, p, SQL, 20*mib)
		expect(t, newClient(p, SQL).ask(t.Context(), 80*mib), "waits")
	})
}

func TestCacheIsRenewedOnlyWhileMemoryIsPlentiful(t *testing.T) {
	withPool(t, func(t *testing.T, p *Pool) {
		cache := hold(t, p, SQL, mib)
		if !cache.Renew() || cache.Reservation.Bytes() != mib {
			t.Fatal("an empty pool has taken a cache")
		}
		hold(t, p, SQL, 60*mib)
		if cache.Renew() || cache.Reservation.Bytes() != 0 {
			t.Fatal("a full pool has left a cache")
		}
	})
}

func TestHeavyWorkTakesTurnsWhileLightWorkPasses(t *testing.T) {
	withPool(t, func(t *testing.T, p *Pool) {
		running := hold(t, p, SQL, 60*mib)
		second := newClient(p, SQL)
		secondAnswer := second.ask(t.Context(), 80*mib)
		thirdAnswer := newClient(p, SQL).ask(t.Context(), 10*mib)
		expect(t, thirdAnswer, "waits")
		expect(t, newClient(p, SQL).ask(t.Context(), mib), "granted")
		expect(t, running.ask(t.Context(), 10*mib), "granted")
		running.Close()
		expect(t, secondAnswer, "granted")
		expect(t, thirdAnswer, "waits")
		second.Free()
		expect(t, thirdAnswer, "granted")
	})
}

func TestEachAPIKeepsItsShareAndItsHeadroom(t *testing.T) {
	withPool(t, func(t *testing.T, p *Pool) {
		hold(t, p, SQL, 88*mib)
		hold(t, p, SQL, 64<<10)
		hold(t, p, Etcd, 24*mib)
		hold(t, p, Etcd, 64<<10)
		if spillable := newClient(p, SQL); spillable.TryGrow(mib) {
			t.Error("work that can spill got the headroom")
		}
	})
}

func TestWaitEndsWhenTheQueueStallsOrTheClientLeaves(t *testing.T) {
	withPool(t, func(t *testing.T, p *Pool) {
		hold(t, p, SQL, 80*mib)
		ctx, cancel := context.WithCancelCause(t.Context())
		leaves := newClient(p, SQL).ask(ctx, 20*mib)
		stays := newClient(p, SQL).ask(t.Context(), 20*mib)
		cancel(errors.New("canceled by the user"))
		expect(t, leaves, "canceled by the user")
		expect(t, stays, "waits")
		time.Sleep(Patience)
		expect(t, stays, "others hold the rest")
	})
}

func TestGreediestWaiterBreaksADeadlock(t *testing.T) {
	withPool(t, func(t *testing.T, p *Pool) {
		greedy := hold(t, p, SQL, 60*mib)
		modest := hold(t, p, SQL, 20*mib)
		greedyAnswer := greedy.ask(t.Context(), 20*mib)
		modestAnswer := modest.ask(t.Context(), 10*mib)
		expect(t, greedyAnswer, "others hold the rest")
		greedy.Close()
		expect(t, modestAnswer, "granted")
	})
}

func TestAccountsAndCachesNeverPassThePool(t *testing.T) {
	withPool(t, func(t *testing.T, p *Pool) {
		p.AttachCaches(func(int64) {})
		var clients sync.WaitGroup
		for seed := range uint64(40) {
			clients.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				c := newClient(p, API(seed%2))
				defer c.Close()
				for range 300 {
					bytes := random.IntN(1 << random.IntN(26))
					if random.IntN(2) == 0 && !c.TryGrow(bytes) || c.Grow(t.Context(), bytes) != nil || random.IntN(4) == 0 {
						c.Free()
					}
					if u := p.Usage(); u.CacheBytes+u.APIs[Etcd].Bytes+u.APIs[SQL].Bytes > 128*mib {
						t.Errorf("the pool is overdrawn: %+v", u)
					}
					time.Sleep(time.Duration(random.IntN(1000)) * time.Microsecond)
				}
			})
		}
		clients.Wait()
		if u := p.Usage(); u.APIs[Etcd].Bytes+u.APIs[SQL].Bytes != 0 || u.CacheBytes < 112*mib {
			t.Errorf("after all have left: %+v", u)
		}
	})
}

func TestLastingAccountsGiveWayBeforeARefusal(t *testing.T) {
	p := NewPool(256 * mib)
	cache := p.OpenLasting(SQL).Reserve("a cache")
	if err := cache.GrowNow(40 * mib); err != nil {
		t.Fatal(err)
	}
	p.OnShortage(SQL, func() bool {
		cache.Free()
		return true
	})
	hold(t, p, SQL, 80*mib)
	if refusals := p.Usage().APIs[SQL].Refusals; refusals != 0 {
		t.Errorf("%d refusals are counted", refusals)
	}
}
