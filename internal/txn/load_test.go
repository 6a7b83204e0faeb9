package txn_test

import (
	"context"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/replica"
)

// TestLoadThatSendsNothingNoticesACancel deletes rows that were never stored, as a transaction does that
// takes back its own. So the load has no piece to wait for.
func TestLoadThatSendsNothingNoticesACancel(t *testing.T) {
	const rows, readsBeforeCancel, maxLaterReads = 300_000, 400, 100
	var onRead atomic.Pointer[func()]
	watchReads := func(o *replica.Options) {
		o.FS = errorfs.Wrap(o.FS, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if note := onRead.Load(); note != nil && op.Kind == errorfs.OpFileReadAt && strings.Contains(op.Path, "writes-") {
				(*note)()
			}
			return nil
		}))
	}
	simulateWith(t, 1, watchReads, func(c *cluster) {
		t := c.begin(0)
		for n := range rows {
			c.expect(t.Delete([]byte(rowKey(n))), nil)
		}
		ctx, cancel := context.WithCancel(c.Context())
		defer cancel()
		var reads atomic.Int64
		onRead.Store(new(func() {
			if reads.Add(1) == readsBeforeCancel {
				cancel()
			}
		}))
		c.expect(t.Commit(ctx), context.Canceled)
		if later := reads.Load() - readsBeforeCancel; later > maxLaterReads {
			c.Errorf("it read %d blocks of its writes after the cancel", later)
		}
	})
}

func TestLoadsBeforeAnUpgradeLeaveNothingRunning(t *testing.T) {
	const commits = 50
	firstRelease := func(o *replica.Options) {
		o.Version = 1
		o.LoadFromBytes = 1
	}
	simulateWith(t, 1, firstRelease, func(c *cluster) {
		synctest.Wait()
		before := runtime.NumGoroutine()
		for range commits {
			t := c.begin(0)
			c.set(t, "a", "1")
			err := t.Commit(c.Context())
			if kind, _ := coreerr.KindOf(err); kind != coreerr.WrongState {
				c.Fatalf("the commit got %v", err)
			}
		}
		synctest.Wait()
		if more := runtime.NumGoroutine() - before; more > commits/2 {
			c.Errorf("%d refused commits have left %d goroutines", commits, more)
		}
	})
}
