package lockmgr

import (
	"context"
	"encoding/binary"
	"time"

	"github.com/quoratedb/quorate/internal/state"
)

// Each member has a lock epoch: a replicated number that the server raises before it lets anyone else
// have that member's locks. It does so if the member's connection breaks, or if the member does not
// come to reacquire them after an election. So locks have been held without a break for as long as
// the epoch is the one in which they were granted.

// unknownEpoch stands for one that could not be read. No grant has it.
const unknownEpoch = -1

// epochKey names the counter that stores a member's epoch. No table's span holds it. It is part of
// the stored format.
func epochKey(member uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte("\xff\xfffence"), member)
}

func storedEpoch(machine *state.Machine, member uint64) (int64, error) {
	counter, err := machine.Counter(epochKey(member))
	if counter == nil {
		return 0, err
	}
	return counter.Value, err
}

// reloadEpoch reads this member's epoch from its store. Once the member has started, only the
// applier calls it, and does so before it lets read barriers return.
func (c *Client) reloadEpoch() {
	epoch, err := storedEpoch(c.group.State(), c.node.ID())
	if err != nil {
		epoch = unknownEpoch
	}
	if c.epoch.Swap(epoch) != epoch {
		c.epochChanged.Raise()
	}
}

// epochEnded reports whether this member has applied a change to the epoch of a grant.
func (c *Client) epochEnded(g grant) bool {
	// A member that has yet to apply the grant's index may still have an earlier epoch.
	return c.group.Applied().Index >= g.index && c.epoch.Load() != g.epoch
}

// detectLostLocks finds the sets and sessions that have lost their locks, even while they are idle.
//
// A member that is cut off cannot see its epoch change. So while it has session-level locks it asks
// for a quorum four times in each election timeout, and gives them up once it has seen none for two
// and a half. That is longer than an election takes. And it is shorter than timeoutsToEndSessions,
// for which a server keeps a silent member's advisory locks from others, so the holder is usually
// told first. Commits do not rely on this timing.
func (c *Client) detectLostLocks() {
	interval := c.node.ElectionTimeout() / 4
	patience := c.node.ElectionTimeout() * 5 / 2
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		cutOff := false
		select {
		case <-c.node.Done():
			return
		case <-c.epochChanged:
		case <-ticker.C:
			cutOff = c.sessionLevelSets.Load() > 0 && !c.reachesQuorum(interval) && time.Since(c.group.LastQuorum()) > patience
			if !cutOff {
				continue
			}
		}
		for _, s := range c.allSets() {
			s.detectLoss(cutOff)
		}
	}
}

func (c *Client) reachesQuorum(within time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), within)
	defer cancel()
	return c.group.ReadBarrier(ctx) == nil
}
