package txn

import (
	"encoding/binary"

	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/terse"
)

// Each member has a lock epoch: a replicated number that a leader changes before it lets anyone else
// have that member's locks, whether because the member's connection broke, or because it did not
// come to take them again after an election. So locks have been held without a break for as long as
// the epoch is the one in which they were granted.

// unknownEpoch stands for one that could not be read. No grant has it.
const unknownEpoch = -1

// epochKey names a counter that no table's span holds.
func epochKey(member uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte("\xff\xfffence"), member)
}

func storedEpoch(r *replica.Replica, member uint64) (int64, error) {
	counter, err := r.State().Counter(epochKey(member))
	if counter == nil {
		return 0, err
	}
	return counter.Value, err
}

// reloadEpoch reads this member's epoch from its store. Once the member has started, only the
// applier calls it, before it lets barriers pass.
func (m *Manager) reloadEpoch() {
	epoch, err := storedEpoch(m.replica, m.replica.ID())
	if err != nil {
		epoch = unknownEpoch
	}
	if m.epoch.Swap(epoch) != epoch {
		terse.Signal(m.epochChanged)
	}
}

// epochEnded reports whether this member has applied a change to the epoch of a grant.
func (m *Manager) epochEnded(g grant) bool {
	// A member that has yet to apply the grant's index may still have an earlier epoch.
	return m.replica.Applied().Index >= g.index && m.epoch.Load() != g.epoch
}
