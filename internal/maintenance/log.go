package maintenance

import (
	"time"

	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/state"
)

const (
	// The store is flushed once this much log would have to be replayed, or this long after a write.
	maxUnflushedBytes = 256 << 20
	maxUnflushedTime  = 5 * time.Minute
	// maxHeldLogBytes bounds the log that a leader keeps for a follower which is catching up.
	maxHeldLogBytes = 8 << 30
	// For a follower that is away, the log is kept up to one part in keptShare of the store's size. Past
	// that a snapshot costs about as much. A start reads the whole log, which is why it has a bound too.
	keptShare       = 4
	maxKeptLogBytes = 1 << 30
)

// LogLimits says how much of the Raft log to keep.
type LogLimits struct {
	// SnapshotCount is the most entries that are applied before the store is flushed.
	SnapshotCount int
	// CatchUpEntries, unless 0, is how many applied entries are kept for followers that fall behind.
	// Otherwise that depends on the size of the store.
	CatchUpEntries int
	// MaxSegments, if positive, bounds the files that those may take, each of SegmentBytes.
	MaxSegments  int
	SegmentBytes int64
}

// logTruncator drops the entries that the store has flushed and that no follower is likely to need.
type logTruncator struct {
	limits  LogLimits
	node    *node.Node
	control *group.Control
	storage *group.Storage
	// lastFlushed is the last time at which the store had flushed all that was applied.
	lastFlushed time.Time
}

// truncate keeps less for followers as the disk fills.
func (t *logTruncator) truncate(space *Reading) error {
	applied := t.storage.Machine.Summary().Index
	flushed, err := t.flushIfDue(applied, space.Level)
	if err != nil {
		return err
	}
	return t.control.TruncateLog(min(flushed, t.unneededByFollowers(applied, space)))
}

// flushIfDue bounds what a restart must replay. It returns the last entry that the store has flushed.
func (t *logTruncator) flushIfDue(applied uint64, level Level) (flushed uint64, err error) {
	marker, err := t.storage.Store.DurableMarker()
	if err != nil {
		return 0, err
	}
	durable, err := state.Describe(marker)
	if err != nil {
		return 0, err
	}
	flushed = durable.GetIndex()
	if flushed >= applied {
		t.lastFlushed = time.Now()
		return flushed, nil
	}
	unflushedBytes := t.storage.Log.BytesAfter(flushed)
	due := applied-flushed > uint64(t.limits.SnapshotCount) || unflushedBytes > maxUnflushedBytes ||
		time.Since(t.lastFlushed) > maxUnflushedTime || level > Ample && unflushedBytes > t.limits.SegmentBytes
	if !due || level == Exhausted {
		return flushed, nil
	}
	t.lastFlushed = time.Now()
	return applied, t.storage.Flush(t.node)
}

// unneededByFollowers returns the last entry that can go without forcing a snapshot on a follower
// that is connected, or only a little behind.
func (t *logTruncator) unneededByFollowers(applied uint64, space *Reading) uint64 {
	log := t.storage.Log
	through := t.endBeforeKept(applied, space)
	heldBytes := int64(maxHeldLogBytes)
	if space.Level > Ample {
		through = applied
		heldBytes = t.limits.SegmentBytes
	}
	for id, follower := range t.control.Progress() {
		has := max(follower.Match, follower.PendingSnapshot)
		if follower.Match == 0 {
			// It has yet to answer this leader, so go by where Raft will look for its log's end.
			has = max(has, follower.Next-1)
		}
		if t.node.Transport().Connected(id) && !t.control.IsPassive(id) && log.BytesAfter(has) < heldBytes {
			through = min(through, has)
		}
	}
	return through
}

// endBeforeKept returns the last entry that is not worth keeping for a follower that is away.
func (t *logTruncator) endBeforeKept(applied uint64, space *Reading) (through uint64) {
	log := t.storage.Log
	switch {
	case t.limits.CatchUpEntries > 0:
		through = applied - min(applied, uint64(t.limits.CatchUpEntries))
	case len(t.storage.Machine.Cluster().Members) == 1:
		through = applied
	default:
		// Files go only whole, so half of one costs little disk.
		through = log.EndBeforeBytes(max(space.Store.LiveBytes/keptShare, t.limits.SegmentBytes/2))
	}
	if t.limits.MaxSegments > 0 {
		through = max(through, log.EndBeforeNewest(t.limits.MaxSegments))
	}
	return max(through, log.EndBeforeBytes(maxKeptLogBytes))
}
