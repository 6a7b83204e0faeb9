package maintenance

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

// reportTimeouts is for how many election timeouts a report counts.
const reportTimeouts = 3

// report is what a member says of its disk.
type report struct {
	level   Level
	passive bool
	// alarmIsForDisk is set if it has raised NOSPACE for lack of disk space.
	alarmIsForDisk bool
	liveBytes      int64

	heardAt time.Time
}

func (r report) encode() []byte {
	var w wire.Writer
	w.Byte(byte(r.level))
	w.Bool(r.passive)
	w.Bool(r.alarmIsForDisk)
	w.Int(r.liveBytes)
	return w
}

// census knows how short of space the members are. That cannot go through the log, which a member
// without room no longer follows. So one that is short swaps reports with all the others at each
// heartbeat, and one that says nothing is taken to have room.
type census struct {
	node    *node.Node
	machine *state.Machine

	mu sync.Mutex
	// reports is by member, and includes this one's.
	reports map[uint64]report
}

func (c *census) put(member uint64, r report) {
	c.mu.Lock()
	defer c.mu.Unlock()
	r.heardAt = time.Now()
	c.reports[member] = r
}

// lastOf returns a member's last report, however old.
func (c *census) lastOf(member uint64) report {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.reports[member]
}

// current returns the reports that still count.
func (c *census) current() map[uint64]report {
	c.mu.Lock()
	defer c.mu.Unlock()
	reports := maps.Clone(c.reports)
	maps.DeleteFunc(reports, func(member uint64, r report) bool {
		return member != c.node.ID() && time.Since(r.heardAt) > reportTimeouts*c.node.ElectionTimeout()
	})
	return reports
}

func (c *census) hear(member uint64, encoded []byte) error {
	r := wire.NewReader(encoded)
	heard := report{level: Level(r.Byte()), passive: r.Bool(), alarmIsForDisk: r.Bool(), liveBytes: r.Int()}
	if err := r.Finish(); err != nil {
		return err
	}
	c.put(member, heard)
	return nil
}

func (c *census) serve(_ context.Context, from peer.Caller, request []byte) ([]byte, error) {
	return c.lastOf(c.node.ID()).encode(), c.hear(from.Member, request)
}

// swapReports runs until the member has had room for as long as its last complaint counts, so that
// the others do not depend on one message to learn of that.
func (c *census) swapReports() {
	n := c.node
	lastShort := time.Now()
	for time.Since(lastShort) < reportTimeouts*n.ElectionTimeout() {
		own := c.lastOf(n.ID())
		if own.level > Ample || own.alarmIsForDisk {
			lastShort = time.Now()
		}
		others := slices.DeleteFunc(c.machine.Cluster().IDs(), func(id uint64) bool { return id == n.ID() })
		for member, reply := range n.AskAll(n.Context(), others, node.MethodDiskReport, own.encode()) {
			_ = c.hear(member, reply.Body) // A member that cannot be understood is taken to have room.
		}
		if !node.Sleep(n.Context(), n.Heartbeat()) {
			return
		}
	}
}

// shortage is whether the cluster as a whole has reached a level.
type shortage uint8

const (
	// none: the voters that are below the level make a quorum, or no voter has reached it.
	none shortage = iota
	// whileCutOff: they would make a quorum, but this member cannot reach enough of them.
	whileCutOff
	// certain: too few voters are below the level.
	certain
)

func (c *census) shortageAt(level Level) shortage {
	reports := c.current()
	voters := c.machine.Summary().Voters
	roomy, reachable := 0, 0
	for _, voter := range voters {
		if reports[voter].level >= level {
			continue
		}
		roomy++
		if c.node.Reachable(voter) {
			reachable++
		}
	}
	switch quorum := len(voters)/2 + 1; {
	case roomy == len(voters) || reachable >= quorum:
		return none
	case roomy >= quorum:
		return whileCutOff
	}
	return certain
}
