package txn_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/testcluster"
)

// wrapDials has member 1 dial another through a wrapper.
func wrapDials(to string, wrap func(net.Conn) net.Conn) func(*replica.Options) {
	return func(o *replica.Options) {
		if o.Name != "host-1" {
			return
		}
		dial := o.Dial
		o.Dial = func(ctx context.Context, url string) (net.Conn, error) {
			conn, err := dial(ctx, url)
			if err != nil || url != to {
				return conn, err
			}
			return wrap(conn), nil
		}
	}
}

// lingeringConn is a connection whose far end learns late that it was closed.
type lingeringConn struct{ net.Conn }

func (c lingeringConn) Close() error {
	time.AfterFunc(2*time.Second, func() { _ = c.Conn.Close() })
	return c.SetDeadline(time.Now())
}

// A member gives up on a connection, and asks for a lock again over the next. The first request is
// still on its way, and reaches the leader when the lock has been granted and a rival waits for it.
func TestLateRequestFromAnOldConnectionFreesNoLock(t *testing.T) {
	var toLeader atomic.Pointer[lingeringConn]
	linger := wrapDials("host-0", func(conn net.Conn) net.Conn {
		toLeader.Store(&lingeringConn{conn})
		return lingeringConn{conn}
	})
	simulateWith(t, 3, linger, func(c *cluster) {
		time.Sleep(time.Second)
		holder, rival := c.begin(1), c.begin(2)
		c.network.SetLink(c.hosts[1], c.hosts[0], testcluster.Link{Delay: 1500 * time.Millisecond})
		time.AfterFunc(time.Millisecond, func() {
			c.network.Heal()
			_ = toLeader.Load().Close()
		})
		c.expect(c.lock(holder, lockmgr.Wait, "mutex", lockmgr.ForUpdate), nil)
		granted := c.waitFor(rival, "mutex", lockmgr.ForUpdate)
		time.Sleep(5 * time.Second)
		if len(granted) > 0 {
			c.Error("the rival has the lock too")
		}
		c.expect(holder.Commit(c.Context()), nil)
		c.expect(<-granted, nil)
	})
}

// slowConn sends 8 MiB a second.
type slowConn struct{ net.Conn }

func (c slowConn) Write(data []byte) (int, error) {
	time.Sleep(time.Duration(len(data)) * time.Second / (8 << 20))
	return c.Conn.Write(data)
}

// slowToNextLeader also makes room for longLocks.
func slowToNextLeader(o *replica.Options) {
	o.MemoryBytes = 512 << 20
	wrapDials("host-2", func(conn net.Conn) net.Conn { return slowConn{conn} })(o)
}

func longKey(i int) string { return fmt.Sprintf("%4096d", i) }

// longLocks take five election timeouts over a slowConn, as millions of short ones would to be entered.
func longLocks() (locks []lockmgr.Lock) {
	for i := range 10_000 {
		locks = append(locks, lockmgr.Lock{Key: []byte(longKey(i)), Mode: lockmgr.ForShare})
	}
	return locks
}

func TestLongReacquisitionFailsNobody(t *testing.T) {
	for _, version := range []uint64{1, 2} {
		t.Run(fmt.Sprint("protocol version ", version), func(t *testing.T) {
			adjust := func(o *replica.Options) {
				o.Version = version
				slowToNextLeader(o)
			}
			simulateWith(t, 3, adjust, func(c *cluster) {
				large, small := c.begin(1), c.begin(1)
				c.expect(large.Lock(c.Context(), lockmgr.Wait, longLocks()...), nil)
				c.set(small, "a", "")
				c.lead(2)
				rival := c.begin(0)
				for _, i := range []int{9_999, 5_000, 0} {
					c.expect(c.lock(rival, lockmgr.NoWait, longKey(i), lockmgr.ForUpdate), lockmgr.ErrLockNotAvailable)
				}
				c.expect(small.Commit(c.Context()), nil)
				c.set(large, "b", "")
				c.expect(large.Commit(c.Context()), nil)
			})
		})
	}
}

func TestLocksThatAreFreedDuringALongReacquisitionStayFree(t *testing.T) {
	simulateWith(t, 3, slowToNextLeader, func(c *cluster) {
		large := c.begin(1)
		c.set(large, "a", "")
		savepoint := large.Savepoint()
		c.expect(large.Lock(c.Context(), lockmgr.Wait, longLocks()...), nil)
		c.lead(2)
		time.Sleep(2 * time.Second)
		large.RollbackTo(savepoint)
		rival := c.begin(0)
		c.expect(c.lock(rival, lockmgr.NoWait, "a", lockmgr.ForUpdate), lockmgr.ErrLockNotAvailable)
		c.expect(c.lock(rival, lockmgr.NoWait, longKey(0), lockmgr.ForUpdate), nil)
		c.expect(large.Commit(c.Context()), nil)
	})
}

// A restored cluster has the lock epochs of its backup, and a log that starts again at 1. So a new
// epoch must not be taken from the log's index alone, which may reach the very value that is stored.
func TestLockEpochFromABackupStillChanges(t *testing.T) {
	simulate(t, func(c *cluster) {
		const restoredEpoch = 100
		g := c.replicas[2].Group
		set := func(key []byte) {
			_, err := g.Propose(c.Context(), command.Command{Op: &command.SetCounter{Key: key, Value: restoredEpoch}})
			c.expect(err, nil)
		}
		set(binary.BigEndian.AppendUint64([]byte("\xff\xfffence"), c.replicas[1].Node.ID()))
		c.lead(2)
		loser, rival := c.begin(1), c.begin(2)
		c.expect(c.lock(loser, lockmgr.Wait, "mutex", lockmgr.ForUpdate), nil)
		for g.Applied().Index+1 < restoredEpoch {
			set([]byte("filler"))
		}
		c.network.Reset(c.hosts[1])
		c.expect(c.lock(rival, lockmgr.Wait, "mutex", lockmgr.ForUpdate), nil)
		c.expect(loser.Commit(c.Context()), lockmgr.ErrLocksLost)
	})
}
