package txn_test

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/sequence"
	"github.com/quoratedb/quorate/internal/testcluster"
	"github.com/quoratedb/quorate/internal/txn"
)

// cluster is three members on a simulated clock, the leader first.
type cluster struct {
	*testing.T
	replicas []*replica.Replica
	managers []*txn.Manager
	network  *testcluster.Network
	hosts    []string
}

func simulate(t *testing.T, test func(c *cluster)) { simulateSize(t, 3, test) }

func simulateSize(t *testing.T, size int, test func(c *cluster)) {
	simulateWith(t, size, func(*replica.Options) {}, test)
}

func simulateWith(t *testing.T, size int, adjust func(*replica.Options), test func(c *cluster)) {
	testcluster.Simulate(t, func(t *testing.T) {
		c := &cluster{T: t, hosts: testcluster.Hosts(size)}
		c.replicas, c.network = testcluster.Start(t, size, func(r *replica.Replica) { c.managers = append(c.managers, r.Txns) }, adjust)
		c.lead(0)
		test(c)
	})
}

func (c *cluster) lead(member int) {
	for _, r := range c.replicas {
		if r.Group.Leadership().Leader == r.Node.ID() {
			c.expect(r.Control.TransferLeadership(c.Context(), c.replicas[member].Node.ID()), nil)
			return
		}
	}
	c.Fatal("there is no leader")
}

func (c *cluster) isolate(member int) {
	for _, other := range c.hosts {
		c.network.SetLink(c.hosts[member], other, testcluster.Link{Cut: true})
		c.network.SetLink(other, c.hosts[member], testcluster.Link{Cut: true})
	}
}

func (c *cluster) expect(got, want error) {
	c.Helper()
	if !errors.Is(got, want) {
		c.Fatalf("got error %v, want %v", got, want)
	}
}

func (c *cluster) begin(member int) *txn.Txn {
	t := c.managers[member].Begin()
	c.Cleanup(t.Rollback)
	c.expect(t.StartStatement(c.Context()), nil)
	return t
}

func (c *cluster) lock(t *txn.Txn, wait lockmgr.WaitPolicy, key string, mode lockmgr.Mode) error {
	return t.Lock(c.Context(), wait, lockmgr.Lock{Key: []byte(key), Mode: mode})
}

// waitFor asks for a lock in the background, and returns once the request has come to rest.
func (c *cluster) waitFor(t *txn.Txn, key string, mode lockmgr.Mode) chan error {
	result := make(chan error, 1)
	go func() { result <- c.lock(t, lockmgr.Wait, key, mode) }()
	time.Sleep(time.Second)
	return result
}

func (c *cluster) set(t *txn.Txn, key, value string) {
	c.Helper()
	c.expect(c.lock(t, lockmgr.Wait, key, lockmgr.ForUpdate), nil)
	c.expect(t.Put([]byte(key), []byte(value)), nil)
}

func (c *cluster) shows(r *txn.Reader, reverse bool, want string) {
	c.Helper()
	var rows []string
	it := r.Scan([]byte("a"), []byte("z"), reverse)
	defer it.Close()
	for it.Next() {
		rows = append(rows, fmt.Sprintf("%s=%s", it.Key(), it.Row().Value))
	}
	if got := strings.Join(rows, " "); got != want || it.Err() != nil {
		c.Fatalf("got %q, %v; want %q", got, it.Err(), want)
	}
}

func TestReadersAndSavepoints(t *testing.T) {
	simulate(t, func(c *cluster) {
		setup := c.begin(1)
		c.set(setup, "a", "1")
		c.set(setup, "c", "3")
		c.expect(setup.Commit(c.Context()), nil)

		t := c.begin(2)
		before := t.Snapshot()
		c.set(t, "b", "2")
		mark := t.Savepoint()
		c.set(t, "d", "4")
		c.expect(t.Delete([]byte("a")), nil)
		c.shows(before, false, "a=1 c=3")
		c.shows(t.Latest(), true, "d=4 c=3 b=2")

		t.RollbackTo(mark)
		c.shows(t.Snapshot(), false, "a=1 b=2 c=3")
		other := c.begin(0)
		c.expect(c.lock(other, lockmgr.NoWait, "d", lockmgr.ForUpdate), nil)
		c.expect(c.lock(other, lockmgr.NoWait, "b", lockmgr.ForKeyShare), lockmgr.ErrLockNotAvailable)
	})
}

func TestQueueIsFair(t *testing.T) {
	simulate(t, func(c *cluster) {
		reader, writer, late := c.begin(0), c.begin(1), c.begin(2)
		c.expect(c.lock(reader, lockmgr.Wait, "a", lockmgr.ForShare), nil)
		writing := c.waitFor(writer, "a", lockmgr.ForUpdate)
		reading := c.waitFor(late, "a", lockmgr.ForShare)
		if len(reading) > 0 {
			c.Fatal("a reader passed a waiting writer")
		}
		reader.Rollback()
		c.expect(<-writing, nil)
		writer.Rollback()
		c.expect(<-reading, nil)
	})
}

func TestDeadlock(t *testing.T) {
	simulate(t, func(c *cluster) {
		first, second := c.begin(1), c.begin(2)
		c.set(first, "a", "")
		c.set(second, "b", "")
		waiting := c.waitFor(first, "b", lockmgr.ForUpdate)
		c.expect(c.lock(second, lockmgr.Wait, "a", lockmgr.ForUpdate), lockmgr.ErrDeadlock)
		second.Rollback()
		c.expect(<-waiting, nil)
	})
}

func TestCycleThroughAQueueIsNoDeadlock(t *testing.T) {
	simulate(t, func(c *cluster) {
		holder, writer, reader := c.begin(0), c.begin(1), c.begin(2)
		c.expect(c.lock(holder, lockmgr.Wait, "a", lockmgr.ForShare), nil)
		c.set(reader, "b", "")
		writing := c.waitFor(writer, "a", lockmgr.ForUpdate)
		reading := c.waitFor(reader, "a", lockmgr.ForShare)
		holding := c.waitFor(holder, "b", lockmgr.ForUpdate)
		c.expect(<-reading, nil)
		reader.Rollback()
		c.expect(<-holding, nil)
		holder.Rollback()
		c.expect(<-writing, nil)
	})
}

func TestCanceledWaitLeavesNothing(t *testing.T) {
	simulate(t, func(c *cluster) {
		holder, impatient := c.begin(0), c.begin(1)
		c.set(holder, "b", "")
		c.set(impatient, "kept", "")
		ctx, cancel := context.WithTimeout(c.Context(), time.Second)
		defer cancel()
		c.expect(impatient.Lock(ctx, lockmgr.Wait, lockmgr.Lock{Key: []byte("a"), Mode: lockmgr.ForUpdate}, lockmgr.Lock{Key: []byte("b"), Mode: lockmgr.ForUpdate}), context.DeadlineExceeded)
		c.expect(c.lock(holder, lockmgr.NoWait, "a", lockmgr.ForUpdate), nil)
		c.expect(c.lock(holder, lockmgr.NoWait, "kept", lockmgr.ForUpdate), lockmgr.ErrLockNotAvailable)
	})
}

func TestSerializableRefusesAPhantom(t *testing.T) {
	simulate(t, func(c *cluster) {
		var both [2]*txn.Txn
		for i := range both {
			both[i] = c.managers[i].Begin()
			both[i].SetIsolation(txn.Serializable)
			c.expect(both[i].StartStatement(c.Context()), nil)
			c.shows(both[i].Snapshot(), false, "")
			c.set(both[i], "k"+strconv.Itoa(i), "")
		}
		c.expect(both[0].Commit(c.Context()), nil)
		c.expect(both[1].Commit(c.Context()), txn.ErrConflict)
	})
}

func TestMovingTheLeaderFailsNobody(t *testing.T) {
	simulate(t, func(c *cluster) {
		const clients, rounds = 9, 30
		var done sync.WaitGroup
		for client := range clients {
			done.Go(func() {
				for range rounds {
					t := c.begin(client % 3)
					c.set(t, "own"+strconv.Itoa(client), "")
					c.expect(c.lock(t, lockmgr.Wait, "count", lockmgr.ForUpdate), nil)
					row, _, err := t.Latest().Get([]byte("count"))
					c.expect(err, nil)
					time.Sleep(10 * time.Millisecond)
					c.set(t, "count", string(row.Value)+"+")
					c.expect(t.Commit(c.Context()), nil)
				}
			})
		}
		for i := range 20 {
			time.Sleep(95 * time.Millisecond)
			c.lead((i + 1) % 3)
		}
		done.Wait()
		if row, _, _ := c.begin(0).Snapshot().Get([]byte("count")); len(row.Value) != clients*rounds {
			c.Errorf("the count is %d, want %d", len(row.Value), clients*rounds)
		}
	})
}

func TestLocksOfAMemberThatWasCutOff(t *testing.T) {
	for name, member := range map[string]int{"leader": 0, "follower": 1} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(c *cluster) {
				overtaken, untouched := c.begin(member), c.begin(member)
				c.set(overtaken, "a", "stale")
				c.set(untouched, "b", "stale")
				c.isolate(member)
				other := c.begin(2)
				c.set(other, "a", "fresh")
				c.expect(other.Commit(c.Context()), nil)

				c.network.Heal()
				c.expect(overtaken.Commit(c.Context()), txn.ErrConflict)
				c.expect(untouched.Commit(c.Context()), lockmgr.ErrLocksLost)
				c.shows(c.begin(2).Snapshot(), false, "a=fresh")
			})
		})
	}
}

func TestLargeCommitIsWholeAtOnce(t *testing.T) {
	simulate(t, func(c *cluster) {
		const rows = 20_000
		t := c.begin(1)
		for i := range rows {
			key := fmt.Appendf(nil, "k%06d", i)
			c.expect(t.Lock(c.Context(), lockmgr.Wait, lockmgr.Lock{Key: key, Mode: lockmgr.ForUpdate, Table: []byte("table")}), nil)
			c.expect(t.Put(key, make([]byte, 50)), nil)
		}
		c.expect(c.lock(c.begin(0), lockmgr.NoWait, "table", lockmgr.RowExclusive), lockmgr.ErrLockNotAvailable)
		c.expect(t.Commit(c.Context()), nil)
		for member := range c.managers {
			it, seen := c.begin(member).Snapshot().Scan([]byte("k"), []byte("l"), false), 0
			for it.Next() {
				seen++
			}
			it.Close()
			if seen != rows {
				c.Errorf("member %d has %d rows, want %d", member, seen, rows)
			}
		}
	})
}

func TestSequences(t *testing.T) {
	simulate(t, func(c *cluster) {
		next := func(member int, s sequence.Definition) int64 {
			n, err := c.managers[member].Sequences().Next(c.Context(), s, 1)
			c.expect(err, nil)
			return n
		}
		serial := sequence.Definition{Key: []byte("serial"), Start: 1, Increment: 1, Min: 1, Max: 1 << 62}
		cycle := sequence.Definition{Key: []byte("cycle"), Start: 2, Increment: -2, Min: -1, Max: 3, Cycle: true}
		var got []int64
		for i := range 5 {
			got = append(got, next(i%3, serial), next(i%3, cycle))
		}
		if want := "[1 2 2 0 3 3 4 1 5 -1]"; fmt.Sprint(got) != want {
			c.Errorf("got %v, want %s", got, want)
		}
		c.lead(1)
		if n := next(0, serial); n <= 5 {
			c.Errorf("the next leader handed out %d again", n)
		}
		c.expect(c.managers[2].Sequences().Set(c.Context(), serial, serial.Max, true), nil)
		_, err := c.managers[0].Sequences().Next(c.Context(), serial, 1)
		c.expect(err, sequence.ErrExhausted)
	})
}

func TestTableLockSurvivesAMoveOfTheLeader(t *testing.T) {
	simulate(t, func(c *cluster) {
		migration, other := c.begin(2), c.begin(1)
		c.expect(c.lock(migration, lockmgr.Wait, "table", lockmgr.AccessExclusive), nil)
		c.set(other, "elsewhere", "")
		c.expect(other.Commit(c.Context()), nil)
		c.lead(1)
		c.set(migration, "a", "")
		c.expect(migration.Commit(c.Context()), nil)
	})
}

func TestSessionLevelLocks(t *testing.T) {
	simulate(t, func(c *cluster) {
		told := make(chan struct{})
		session := c.managers[2].NewSession(txn.Client{Memory: memory.NewPool(64 << 20).Open(memory.SQL), Context: context.Background}, func() { close(told) })
		write := func() error {
			t := session.Begin()
			c.set(t, "a", "")
			return t.Commit(c.Context())
		}
		holder := session.Begin()
		c.expect(c.lock(holder, lockmgr.Wait, "job", lockmgr.Exclusive), nil)
		c.expect(holder.KeepLocks(c.Context()), nil)

		// The session does not wait for itself, and can be in a deadlock.
		own, rival := session.Begin(), c.begin(1)
		c.expect(c.lock(own, lockmgr.NoWait, "job", lockmgr.Exclusive), nil)
		own.Rollback()
		c.set(rival, "b", "")
		waiting := c.waitFor(rival, "job", lockmgr.Share)
		own = session.Begin()
		c.expect(c.lock(own, lockmgr.Wait, "b", lockmgr.ForUpdate), lockmgr.ErrDeadlock)
		own.Rollback()

		c.lead(1)
		c.expect(write(), nil)
		if len(waiting) > 0 {
			c.Fatal("the lock went with its leader")
		}

		c.isolate(2)
		<-told
		c.expect(<-waiting, nil)
		rival.Rollback()
		c.network.Heal()
		c.expect(write(), lockmgr.ErrSessionLocksLost)
		holder.Rollback()
		c.expect(write(), nil)
	})
}

func TestMessagesGoOutOnCommit(t *testing.T) {
	simulate(t, func(c *cluster) {
		heard := make(chan string, 10)
		c.managers[2].Listen(func(messages [][]byte) { heard <- fmt.Sprintf("%s", messages) })
		t := c.begin(1)
		c.expect(t.Notify([]byte("kept")), nil)
		mark := t.Savepoint()
		c.expect(t.Notify([]byte("undone")), nil)
		t.RollbackTo(mark)
		c.expect(t.Notify([]byte("last")), nil)
		c.expect(t.Commit(c.Context()), nil)
		if got := <-heard; got != "[kept last]" {
			c.Errorf("got %s", got)
		}
	})
}

func TestDeposedLeaderCommitsNothingThatReadStaleRows(t *testing.T) {
	simulate(t, func(c *cluster) {
		writer, reader := c.begin(0), c.begin(0)
		c.set(writer, "a", "")
		c.expect(c.lock(reader, lockmgr.Wait, "b", lockmgr.ForShare), nil)
		c.isolate(0)
		for _, t := range []*txn.Txn{writer, reader} {
			c.expect(t.StartStatement(c.Context()), nil)
		}
		other := c.begin(2)
		c.set(other, "c", "")
		c.expect(other.Commit(c.Context()), nil)
		c.network.Heal()
		c.expect(writer.Commit(c.Context()), txn.ErrConflict)
		c.expect(reader.Commit(c.Context()), txn.ErrConflict)
	})
}

func TestGrantIsABarrierIfTheTwoAreAQuorum(t *testing.T) {
	const delay = 10 * time.Millisecond
	for size, trips := range map[int]time.Duration{3: 1, 5: 3} {
		simulateSize(t, size, func(c *cluster) {
			writer, reader := c.begin(0), c.begin(1)
			c.set(writer, "a", "1")
			for _, host := range c.hosts[1:] {
				c.network.SetLink(c.hosts[0], host, testcluster.Link{Delay: delay})
			}
			c.expect(writer.Commit(c.Context()), nil)
			start := time.Now()
			c.expect(reader.LockBeforeStatement(c.Context(), lockmgr.Wait, lockmgr.Lock{Key: []byte("b"), Mode: lockmgr.ForUpdate}, nil), nil)
			c.expect(reader.StartStatement(c.Context()), nil)
			c.shows(reader.Snapshot(), false, "a=1")
			if time.Since(start) != trips*delay {
				c.Errorf("among %d members it took %v", size, time.Since(start))
			}
			start = time.Now()
			c.expect(reader.StartStatement(c.Context()), nil)
			if time.Since(start) == 0 {
				c.Error("the next statement had no barrier")
			}
		})
	}
}
