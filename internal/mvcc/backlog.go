package mvcc

import "time"

const (
	// maxSublevels is how deep new files may pile up before Pebble's compactions count as behind.
	maxSublevels = 28
	// A compaction holds a block of each sublevel in memory, and a block is as large as its largest
	// record. So files with large records pile up only as deep as fits in this many memtables.
	memtablesPerCompaction = 4
)

// CompactionBacklog is 0 while compactions keep up. It rises to 1, at which flushes stop, and soon all writes.
// Writers should slow down before that.
func (s *Store) CompactionBacklog() (backlog float64, err error) {
	err = s.withView(func(v *View) error {
		backlog = min(v.db.compactionBacklog(), 1)
		return nil
	})
	return backlog, err
}

func (db *database) compactionBacklog() float64 {
	depth := min(max(memtablesPerCompaction*db.memtableBytes/max(db.largestRecordBytes.Load(), 1), 1), maxSublevels)
	metrics := db.pebble.Metrics()
	if metrics.Compact.NumInProgress == 0 {
		return 0
	}
	return max(float64(metrics.Levels[0].Sublevels)/float64(depth)-1, 0)
}

// awaitCompactions is the last resort, for a member that gets more from the log than it can compact.
func (db *database) awaitCompactions() {
	for db.compactionBacklog() > 1 {
		select {
		case <-db.failed:
			return
		case <-time.After(10 * time.Millisecond):
		}
	}
}
