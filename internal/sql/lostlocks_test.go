package sql_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/testcluster"
)

const lockedSchema = `CREATE EXTENSION btree_gist;
	CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1);
	CREATE TABLE child (parent int REFERENCES parent);
	CREATE TABLE booking (room int, during int4range, EXCLUDE USING gist (room WITH =, during WITH &&));
	CREATE TABLE seat (number int UNIQUE DEFERRABLE);
	CREATE TABLE log (n int, pad text)`

// In each of these, the holder's locks keep the rival out, and the rival writes no key that is locked.
var lockedWork = []struct{ name, holder, rival string }{
	{"foreign key", "DELETE FROM parent", "INSERT INTO child VALUES (1)"},
	{"exclusion", "INSERT INTO booking VALUES (1, '[1,5)')", "INSERT INTO booking VALUES (1, '[3,8)')"},
	{"deferrable unique", "INSERT INTO seat VALUES (1)", "INSERT INTO seat VALUES (1)"},
	{"row as a mutex", "SELECT FROM parent FOR UPDATE; INSERT INTO log VALUES (1)", "SELECT FROM parent FOR UPDATE"},
	{"only a row lock", "SELECT FROM parent FOR UPDATE", "SELECT FROM parent FOR UPDATE"},
	{"only a table lock", "LOCK parent", "BEGIN; LOCK parent; COMMIT"},
	{"only an advisory lock", "SELECT pg_advisory_xact_lock(1)", "SELECT pg_advisory_xact_lock(1)"},
	{"staged commit", "DELETE FROM parent; INSERT INTO log SELECT n, repeat('x', 9999) FROM generate_series(1, 99) n", "INSERT INTO child VALUES (1)"},
}

// Each of these frees the locks of a member.
var lockLosses = []struct {
	name   string
	member int
	strike func(c *cluster)
}{
	{"stalled follower", 1, func(c *cluster) { c.isolate(1) }},
	{"stalled leader", 0, func(c *cluster) { c.isolate(0) }},
	{"broken connection", 1, func(c *cluster) { c.network.Reset(c.hosts[1]) }},
	{"election during a stall", 1, func(c *cluster) { c.isolate(1); c.lead(2) }},
}

func TestTransactionThatLostItsLocksCannotCommit(t *testing.T) {
	for _, loss := range lockLosses {
		for _, work := range lockedWork {
			t.Run(loss.name+"/"+work.name, func(t *testing.T) {
				simulate(t, func(c *cluster) {
					holder, rival := c.connect(loss.member), c.connect(2)
					holder.run(lockedSchema)
					holder.run("BEGIN; " + work.holder)
					loss.strike(c)
					rival.run(work.rival)
					c.network.Heal()
					holder.expect("COMMIT", "ERROR 40001")
					holder.expect("SELECT count(*) FROM log", "\n0")
				})
			})
		}
	}
}

func TestSavepointDoesNotHideALossOfLocks(t *testing.T) {
	simulate(t, func(c *cluster) {
		holder, rival := c.connect(1), c.connect(2)
		holder.run("BEGIN; SAVEPOINT start; SELECT pg_advisory_xact_lock(1)")
		c.isolate(1)
		rival.run("SELECT pg_advisory_xact_lock(1)")
		c.network.Heal()
		holder.expect("SELECT 1", "ERROR 40001")
		holder.run("ROLLBACK TO start")
		holder.expect("COMMIT", "ERROR 40001")
	})
}

func TestChangeOfLeaderKeepsAllLocks(t *testing.T) {
	for name, change := range map[string]func(c *cluster){
		"transfer": func(c *cluster) { c.lead(2) },
		"graceful stop": func(c *cluster) {
			c.check(c.replicas[0].Control.StepDown(c.Context()))
			c.check(c.replicas[0].Close())
		},
		"kill":            func(c *cluster) { c.check(c.replicas[0].Close()) },
		"loss of machine": func(c *cluster) { c.isolate(0) },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(c *cluster) {
				// One at a time, this many could not be taken again before the new leader stops waiting.
				var holders []client
				for i := range 100 {
					holder := c.connect(1 + i%2)
					holder.run(fmt.Sprintf("SELECT pg_advisory_lock(%d); BEGIN; SELECT pg_advisory_xact_lock(1, %[1]d)", i))
					holders = append(holders, holder)
				}
				c.network.SetLink(c.hosts[1], c.hosts[2], testcluster.Link{Delay: 30 * time.Millisecond})
				rival := c.connect(2)
				change(c)
				rival.expect("SELECT bool_or(pg_try_advisory_lock(n) OR pg_try_advisory_lock(1, n)) FROM generate_series(0, 99) n", "\nf")
				time.Sleep(10 * time.Second)
				for _, holder := range holders {
					holder.run("NOTIFY done; COMMIT")
				}
			})
		})
	}
}

// The write that the deposed leader misses takes no lock, so the new leader has no cause to free any.
func TestStaleReadOnADeposedLeaderCannotCommit(t *testing.T) {
	for _, ending := range []string{"COMMIT", "NOTIFY done; COMMIT", "ROLLBACK TO start; COMMIT"} {
		t.Run(ending, func(t *testing.T) {
			simulate(t, func(c *cluster) {
				reader := c.connect(0)
				reader.run("BEGIN READ ONLY; SAVEPOINT start; SELECT pg_advisory_xact_lock(1)")
				time.Sleep(time.Second)
				// The others see the leader hang up and elect at once, while it hears nothing of that.
				c.network.Reset(c.hosts[0])
				c.isolate(0)
				c.network.SetLink(c.hosts[0], c.hosts[1], testcluster.Link{})
				c.network.SetLink(c.hosts[0], c.hosts[2], testcluster.Link{})
				_, err := c.replicas[1].Group.Propose(c.Context(), command.Command{Op: &pb.PutRequest{Key: []byte("a")}})
				c.check(err)
				reader.expect("SELECT count(*) FROM etcd.kv", "\n0")
				c.network.Heal()
				reader.expect(ending, "ERROR 40001")
			})
		})
	}
}

func TestSessionThatLosesAnAdvisoryLockIsEnded(t *testing.T) {
	for _, loss := range lockLosses {
		t.Run(loss.name, func(t *testing.T) {
			simulate(t, func(c *cluster) {
				holder, bystander, rival := c.connect(loss.member), c.connect(loss.member), c.connect(2)
				holder.run("SELECT pg_advisory_lock(1)")
				bystander.run("SELECT pg_advisory_lock(2); SELECT pg_advisory_unlock(2)")
				told := make(chan error, 1)
				go func() {
					ctx, cancel := context.WithTimeout(c.Context(), time.Minute)
					defer cancel()
					told <- holder.conn.WaitForNotification(ctx)
				}()
				loss.strike(c)
				rival.run("SELECT pg_advisory_lock(1)")
				if len(told) == 0 && loss.name != "broken connection" {
					c.Error("the rival had the lock before the holder was told")
				}
				err := <-told
				if end, ok := errors.AsType[*pgconn.PgError](err); !ok || end.Severity != "FATAL" || end.Code != "57P01" {
					c.Errorf("the idle holder was told: %v", err)
				}
				c.network.Heal()
				bystander.run("SELECT 1")
			})
		})
	}
}

// The lock is lost after the statement's read barrier, and the statement unlocks before its member hears.
func TestUnlockDoesNotHideALoss(t *testing.T) {
	simulate(t, func(c *cluster) {
		holder, rival := c.connect(1), c.connect(2)
		holder.run("SELECT pg_advisory_lock(1)")
		var statement sync.WaitGroup
		statement.Go(func() { holder.expect("SELECT pg_sleep(1), pg_advisory_unlock(1)", "57P01") })
		time.Sleep(100 * time.Millisecond)
		c.network.Reset(c.hosts[1])
		c.isolate(1)
		rival.run("SELECT pg_advisory_lock(1)")
		statement.Wait()
	})
}
