package replica_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/replica"
)

// The free space of a machine's disk at each level.
const (
	diskBytes    = 1 << 40
	reserveBytes = 256 << 20

	ample     = diskBytes
	pressed   = 2 * reserveBytes
	tight     = reserveBytes * 9 / 8
	low       = reserveBytes * 7 / 8
	exhausted = 1 << 10
)

// meteredDisk reports the free space that a test has set.
type meteredDisk struct {
	vfs.FS
	machine *machine
}

func (d meteredDisk) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{TotalBytes: diskBytes, AvailBytes: diskBytes - d.machine.usedBytes.Load()}, nil
}

func (c *cluster) setFree(free uint64, members ...int) {
	for _, i := range members {
		c.machines[i].usedBytes.Store(diskBytes - free)
	}
}

// keepPutting fails the test if, for the given time, any put at a member fails or takes a second.
func (c *cluster) keepPutting(member int, length time.Duration) {
	c.Helper()
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
		start := time.Now()
		c.check(c.put(c.members[member], "key", 0))
		if took := time.Since(start); took >= time.Second {
			c.Fatalf("a put took %v", took)
		}
	}
}

func (c *cluster) expect(got, want error) {
	c.Helper()
	if !errors.Is(got, want) {
		c.Fatalf("got %v, want %v", got, want)
	}
}

func (c *cluster) writeRow(member int) error {
	commit := &command.Commit{Grows: true, Writes: mvcc.Writes{}.Append(mvcc.Write{Key: []byte("row"), Value: []byte("value")})}
	_, err := c.members[member].Group.Propose(c.Context(), command.Command{Op: commit})
	return err
}

func TestMemberLowOnDiskStepsAsideAndReturns(t *testing.T) {
	for name, test := range map[string]struct {
		member int
		free   uint64
		adjust func(*replica.Options)
	}{
		"follower":       {2, low, nil},
		"leader":         {0, low, nil},
		"exhausted":      {0, exhausted, keepFewEntries},
		"needs snapshot": {2, low, keepFewEntries},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, test.adjust, func(c *cluster) {
				r := c.members[test.member]
				c.setFree(test.free, test.member)
				c.keepPutting(1, 2*time.Second)
				end := r.Control.LogEnd()
				c.keepPutting(1, 10*time.Second)
				if test.adjust == nil && r.Control.LogEnd() != end {
					c.Errorf("its log has grown from %v to %v", end, r.Control.LogEnd())
				}
				c.expect(r.Group.ReadBarrier(c.Context()), group.ErrSteppedAside)
				c.expect(c.put(r, "key", 0), group.ErrSteppedAside)
				c.expect(c.leader().Control.TransferLeadership(c.Context(), r.Node.ID()), coreerr.ErrBadTransferee)

				c.setFree(ample, test.member)
				c.keepPutting(1, 3*time.Second)
				c.check(r.Group.Attendance().Err())
				c.keepPutting(test.member, time.Second)
			})
		})
	}
}

func TestLowMemberThatRestartsOrIsCutOffRaisesNoAlarm(t *testing.T) {
	simulate(t, nil, func(c *cluster) {
		c.setFree(low, 2)
		c.keepPutting(0, time.Second)
		c.check(c.members[2].Close())
		c.keepPutting(0, time.Second)
		c.check(c.start(2))
		c.keepPutting(0, 5*time.Second)
		c.cutOff(2, 0, 1)
		c.keepPutting(0, 10*time.Second)
		c.network.Heal()
		c.keepPutting(0, 10*time.Second)
	})
}

func TestMajorityLowOnDiskRaisesAlarm(t *testing.T) {
	simulate(t, nil, func(c *cluster) {
		c.setFree(low, 2)
		c.keepPutting(0, 2*time.Second)
		c.setFree(low, 1)
		time.Sleep(time.Second)
		for _, r := range c.members {
			c.expect(c.put(r, "key", 0), coreerr.ErrNoSpace)
			c.check(r.Group.ReadBarrier(c.Context()))
		}
		// The one that raised the alarm stops, and the other has room again.
		c.check(c.members[1].Close())
		c.setFree(ample, 2)
		time.Sleep(5 * time.Second)
		c.keepPutting(0, time.Second)
	})
}

func TestLowMemberHelpsOutWhileAnotherIsDown(t *testing.T) {
	simulate(t, nil, func(c *cluster) {
		c.setFree(low, 2)
		c.keepPutting(0, 2*time.Second)
		c.check(c.members[1].Close())
		time.Sleep(5 * time.Second)
		c.expect(c.put(c.members[0], "key", 0), coreerr.ErrNoSpace)
		c.check(c.start(1))
		time.Sleep(2 * time.Second)
		c.keepPutting(0, time.Second)
	})
}

func TestHistoryAndThenTablesGiveWayToKeys(t *testing.T) {
	simulate(t, nil, func(c *cluster) {
		keptRevisions := func() mvcc.Revision {
			view, err := c.members[0].Group.State().Store().View()
			c.check(err)
			defer view.Release()
			return view.Revision() - max(view.Horizon(mvcc.Tables), mvcc.FirstRevision)
		}
		writeFor := func(seconds int) {
			for range seconds {
				c.check(c.writeRow(0))
				time.Sleep(time.Second)
			}
		}
		c.setFree(tight, 0)
		writeFor(60)
		if kept := keptRevisions(); kept != 60 {
			c.Errorf("with one member short of space, %d revisions are kept", kept)
		}
		c.setFree(pressed, 0, 1)
		writeFor(20)
		if kept := keptRevisions(); kept < 9 || kept > 15 {
			c.Errorf("with a quorum pressed, %d revisions are kept", kept)
		}
		c.setFree(tight, 0, 1)
		time.Sleep(time.Second)
		c.expect(c.writeRow(2), coreerr.ErrNoSpace)
		if kept := keptRevisions(); kept != 0 {
			c.Errorf("a write was refused while %d revisions were kept", kept)
		}
		c.keepPutting(0, time.Second)
	})
}

// TestDroppedLoadFreesAnExhaustedDisk has another program fill the disk in the middle of a load.
func TestDroppedLoadFreesAnExhaustedDisk(t *testing.T) {
	simulateSize(t, 1, nil, func(c *cluster) {
		const loadBytes = 1 << 20
		propose := func(op any) {
			_, err := c.members[0].Group.Propose(c.Context(), command.Command{Op: op})
			c.check(err)
		}
		name := c.members[0].Locks.NewID()
		propose(&command.BeginLoad{Name: name})
		propose(&command.LoadPiece{Name: name, Grows: true, LoadPiece: mvcc.LoadPiece{Data: make([]byte, loadBytes)}})
		hasFiles := func() bool { return strings.Contains(c.options[0].FS.Unwrap().(*vfs.MemFS).String(), ".part") }
		c.setFree(exhausted, 0)
		time.Sleep(time.Second)
		if !hasFiles() {
			c.Fatal("the open load has no files")
		}
		propose(&command.DropLoad{Name: name})
		time.Sleep(time.Second)
		if hasFiles() {
			c.Error("the dropped load still has files")
		}
	})
}
