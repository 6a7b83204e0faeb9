package txn_test

import (
	"bytes"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/txn"
)

func rowKey(n int) string { return fmt.Sprintf("row %08d, with a name of some length", n) }

// insertEven locks and writes the even rows of a range, in batches.
func (c *cluster) insertEven(t *txn.Txn, from, to int) {
	for from < to {
		var locks []lockmgr.Lock
		for ; from < to && len(locks) < 1000; from += 2 {
			locks = append(locks, lockmgr.Lock{Key: []byte(rowKey(from)), Mode: lockmgr.ForNoKeyUpdate, ClaimsKey: true, Table: []byte("table")})
		}
		c.expect(t.Lock(c.Context(), lockmgr.Wait, locks...), nil)
		for _, lock := range locks {
			c.expect(t.Put(lock.Key, fmt.Appendf(nil, "%200s", lock.Key)), nil)
		}
	}
}

// TestLargeTransactionKeepsOthersOnlyFromItsKeys holds more locks and writes than stay in memory, through
// a rollback to a savepoint and a change of leader.
func TestLargeTransactionKeepsOthersOnlyFromItsKeys(t *testing.T) {
	simulate(t, func(c *cluster) {
		const kept, all = 100_002, 160_000
		large := c.begin(1)
		c.insertEven(large, 0, kept)
		savepoint := large.Savepoint()
		c.insertEven(large, kept, kept+20_000)
		c.expect(c.lock(large, lockmgr.Wait, "other table", lockmgr.AccessExclusive), nil)
		c.insertEven(large, kept+20_000, all)
		// It has forgotten that it holds this one, and so takes it twice.
		c.expect(c.lock(large, lockmgr.Wait, rowKey(20_000), lockmgr.ForNoKeyUpdate), nil)
		for _, r := range c.replicas {
			if held := r.Node.Memory().Usage().APIs[memory.SQL].Bytes; held > 12<<20 {
				c.Errorf("a member holds %d bytes", held)
			}
		}

		probe := func(key string, mode lockmgr.Mode, want error) {
			c.Helper()
			other := c.begin(2)
			defer other.Rollback()
			c.expect(c.lock(other, lockmgr.NoWait, key, mode), want)
		}
		holdsRowsBelow := func(end int) {
			c.Helper()
			for _, n := range []int{0, 4094, 4096, 20_000, 77_778, kept - 2, kept, kept + 30_000, all - 2} {
				probe(rowKey(n+1), lockmgr.ForUpdate, nil)
				probe(rowKey(n), lockmgr.ForKeyShare, nil)
				if n < end {
					probe(rowKey(n), lockmgr.ForShare, lockmgr.ErrLockNotAvailable)
				} else {
					probe(rowKey(n), lockmgr.ForShare, nil)
				}
			}
			probe("table", lockmgr.RowExclusive, nil)
		}
		holdsRowsBelow(all)
		c.lead(2)
		holdsRowsBelow(all)
		probe("other table", lockmgr.AccessShare, lockmgr.ErrLockNotAvailable)

		undone := c.begin(0)
		released := c.waitFor(undone, rowKey(all-2), lockmgr.ForUpdate)
		large.RollbackTo(savepoint)
		c.expect(<-released, nil)
		undone.Rollback()
		time.Sleep(time.Second) // Nobody waits for a release to reach the leader.
		probe("other table", lockmgr.AccessShare, nil)
		holdsRowsBelow(kept)
		c.lead(1)
		holdsRowsBelow(kept)

		rival := c.begin(0)
		c.set(rival, "a", "1")
		granted := c.waitFor(rival, rowKey(77_778), lockmgr.ForUpdate)
		c.expect(c.lock(large, lockmgr.Wait, "a", lockmgr.ForUpdate), lockmgr.ErrDeadlock)
		c.expect(large.Commit(c.Context()), nil)
		c.expect(<-granted, nil)
		rows := 0
		for it := rival.Latest().Scan([]byte("row"), []byte("rox"), false); ; rows++ {
			if !it.Next() {
				it.Close()
				break
			}
		}
		if rows != kept/2 {
			c.Errorf("%d rows were committed, want %d", rows, kept/2)
		}
		rival.Rollback()
		time.Sleep(time.Second)
		for _, r := range c.replicas {
			if held := r.Node.Memory().Usage().APIs[memory.SQL].Bytes; held > 64<<10 || r.Node.Scratch().Bytes() > 0 {
				c.Errorf("a member is left with %d bytes in memory, and %d on disk", held, r.Node.Scratch().Bytes())
			}
		}
	})
}

// sizedRow is a value that tells its row and its round. A few are too large for a helper, or to be read ahead.
func sizedRow(n, round int) []byte {
	size := 200
	if n%9_001 == 9_000 {
		size = 300 << 10
	}
	return fmt.Appendf(make([]byte, 0, size), "%-*d", size, 10*n+round)
}

// TestLoadInPartsIsReadAhead writes rows, and then replaces or deletes them, each time in a load with a helper.
func TestLoadInPartsIsReadAhead(t *testing.T) {
	simulateSize(t, 1, func(c *cluster) {
		const rows = 50_000
		asides := 0
		startAside := func(work func()) (wait func()) {
			asides++
			if asides%5 == 0 {
				return nil
			}
			var running sync.WaitGroup
			running.Go(work)
			return running.Wait
		}
		account := c.replicas[0].Node.Memory().Open(memory.SQL)
		session := c.managers[0].NewSession(txn.Client{Memory: account, Context: c.Context, StartAside: startAside}, func() {})
		for round := range 2 {
			isDeleted := func(n int) bool { return round == 1 && n%2 == 0 }
			t := session.Begin()
			for n := range rows {
				key := []byte(rowKey(n))
				if isDeleted(n) {
					c.expect(t.Delete(key), nil)
				} else {
					c.expect(t.Put(key, sizedRow(n, round)), nil)
				}
			}
			c.expect(t.Commit(c.Context()), nil)

			t = session.Begin()
			it := t.Latest().ScanAhead([]byte("row"), []byte("rox"))
			for n := range rows {
				if !isDeleted(n) && (!it.Next() || string(it.Key()) != rowKey(n) || !bytes.Equal(it.Row().Value, sizedRow(n, round))) {
					c.Fatalf("row %d is wrong after round %d: %v", n, round, it.Err())
				}
			}
			if it.Next() || it.Err() != nil {
				c.Fatalf("the scan goes on, or fails: %v", it.Err())
			}
			it.Close()
			t.Rollback()
		}
		if asides == 0 || account.Bytes() > 0 {
			c.Errorf("it read ahead %d times, and is left with %d bytes", asides, account.Bytes())
		}
	})
}
