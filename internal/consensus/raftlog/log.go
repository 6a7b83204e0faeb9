package raftlog

import (
	"cmp"
	"sync"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/disk"
)

// maxKeptBufferBytes is the largest record whose buffer is kept for the next one.
const maxKeptBufferBytes = 4 << 20

// minCachedBytes serves a follower that is only a little behind.
const minCachedBytes = 2 << 20

// Log is the Raft log. One goroutine, the appender, calls Append, Reset and Close. Any may call
// the rest. After an error nothing more is appended: a failed sync is never tried again.
type Log struct {
	options     Options
	incarnation uint64
	buf         []byte
	// failed is the error of an earlier write.
	failed error

	mu       sync.Mutex
	segments []*segment
	hard     HardState
	snapshot uint64
	// base is the entry before slots[0].
	base  Position
	slots []slot
	// The last `cached` slots have their entries in memory, which take cachedBytes.
	cached, cachedBytes int
	// writtenBytes is the size of all the entries that this process has seen.
	writtenBytes int64
}

type slot struct {
	term uint64
	location
	// through is writtenBytes as of this entry.
	through int64
	entry   *raftpb.Entry
}

// entryOverheadBytes is about what an entry takes in memory beside its data.
const entryOverheadBytes = 160

func entryBytes(e *raftpb.Entry) int { return len(e.GetData()) + entryOverheadBytes }

// Incarnation counts the times that the log has been opened.
func (l *Log) Incarnation() uint64 { return l.incarnation }

// Snapshot is the index given to the last Reset, or 0.
func (l *Log) Snapshot() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.snapshot
}

// HardState returns what was last appended.
func (l *Log) HardState() HardState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.hard
}

// Append makes a hard state and entries durable.
func (l *Log) Append(hard HardState, entries []*raftpb.Entry) error {
	if l.failed == nil {
		l.failed = l.append(hard, entries)
	}
	return l.failed
}

func (l *Log) append(hard HardState, entries []*raftpb.Entry) error {
	record := startRecord(l.buf)
	writeAppend(&record, hard, entries)
	if cap(record) <= maxKeptBufferBytes {
		l.buf = record
	}
	l.mu.Lock()
	s := l.newest()
	l.mu.Unlock()
	at, err := s.append(record, l.options.SegmentBytes)
	if err != nil {
		return err
	}

	l.mu.Lock()
	l.hard = hard
	l.index(entries, at, true)
	last := l.last()
	l.mu.Unlock()
	if s.end >= l.options.SegmentBytes {
		return l.roll(l.snapshot, last)
	}
	return nil
}

// Reset discards all entries in favour of a snapshot. This is the moment at which the snapshot
// counts as installed: after a crash, Snapshot tells which store to open.
func (l *Log) Reset(hard HardState, snapshot Position) error {
	l.mu.Lock()
	l.hard = hard
	l.mu.Unlock()
	if l.failed == nil {
		l.failed = l.roll(snapshot.Index, snapshot)
	}
	return l.failed
}

func (l *Log) roll(snapshot uint64, last Position) error {
	l.mu.Lock()
	previous := l.newest()
	header := segmentHeader{uint64(previous.end), l.incarnation, snapshot, last, l.hard}
	l.mu.Unlock()
	s, err := createSegment(l.options.FS, l.options.Dir, previous.number+1, header)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.segments = append(l.segments, s)
	if snapshot != l.snapshot {
		l.snapshot = snapshot
		l.restartAt(last)
	}
	return previous.close()
}

func (l *Log) newest() *segment { return l.segments[len(l.segments)-1] }

func (l *Log) last() Position {
	if len(l.slots) == 0 {
		return l.base
	}
	return Position{l.base.Index + uint64(len(l.slots)), l.slots[len(l.slots)-1].term}
}

func (l *Log) slot(index uint64) *slot { return &l.slots[index-l.base.Index-1] }

func (l *Log) restartAt(base Position) {
	l.base = base
	l.slots = nil
	l.cached = 0
	l.cachedBytes = 0
}

// index notes where entries lie. Each overrides what the log held from its index on.
func (l *Log) index(entries []*raftpb.Entry, at location, cache bool) {
	for _, e := range entries {
		if e.GetIndex() <= l.base.Index {
			// Only in recovery: what this overrides lay in a segment that has been removed.
			l.restartAt(Position{e.GetIndex(), e.GetTerm()})
			continue
		}
		for l.last().Index >= e.GetIndex() {
			l.uncache(&l.slots[len(l.slots)-1])
			l.slots = l.slots[:len(l.slots)-1]
		}
		l.writtenBytes += int64(entryBytes(e))
		l.slots = append(l.slots, slot{term: e.GetTerm(), location: at, through: l.writtenBytes})
		if cache {
			l.slots[len(l.slots)-1].entry = e
			l.cached++
			l.cachedBytes += entryBytes(e)
		}
	}
	for l.cachedBytes > l.options.CacheBytes {
		l.uncache(&l.slots[len(l.slots)-l.cached])
	}
}

// Release lets the entries up to an index go from memory, but for the newest few.
func (l *Log) Release(through uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.cachedBytes > minCachedBytes && l.last().Index-uint64(l.cached) < through {
		l.uncache(&l.slots[len(l.slots)-l.cached])
	}
}

func (l *Log) uncache(s *slot) {
	if s.entry != nil {
		l.cached--
		l.cachedBytes -= entryBytes(s.entry)
		s.entry = nil
	}
}

// FirstIndex is part of raft.Storage.
func (l *Log) FirstIndex() (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.base.Index + 1, nil
}

// LastIndex is part of raft.Storage.
func (l *Log) LastIndex() (uint64, error) { return l.Last().Index, nil }

// Last returns the position of the last entry.
func (l *Log) Last() Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.last()
}

// Term is part of raft.Storage.
func (l *Log) Term(index uint64) (uint64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case index < l.base.Index:
		return 0, raft.ErrCompacted
	case index > l.last().Index:
		return 0, raft.ErrUnavailable
	case index == l.base.Index:
		return l.base.Term, nil
	}
	return l.slot(index).term, nil
}

// Entries is part of raft.Storage.
func (l *Log) Entries(low, high, maxBytes uint64) ([]*raftpb.Entry, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case low <= l.base.Index:
		return nil, raft.ErrCompacted
	case high > l.last().Index+1:
		return nil, raft.ErrUnavailable
	}
	var (
		entries, record []*raftpb.Entry
		recordAt        location
		size            uint64
	)
	reader := recordReader{fs: l.options.FS}
	defer reader.close()
	for index := low; index < high; index++ {
		s := l.slot(index)
		e := s.entry
		if e == nil {
			if s.location != recordAt {
				var err error
				if record, err = reader.read(s.location); err != nil {
					return nil, err
				}
				recordAt = s.location
			}
			e = record[index-record[0].GetIndex()]
		}
		size += uint64(entryBytes(e))
		if size > maxBytes && len(entries) > 0 {
			break
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// BytesAfter is about the size of the entries that follow an index.
func (l *Log) BytesAfter(index uint64) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	index = max(index, l.base.Index+1)
	if index > l.last().Index {
		return 0
	}
	return l.writtenBytes - l.slot(index).through
}

// EndBeforeNewest returns the index at which the log ended before it began the given number of
// newest segments, or 0 if it has no more than those.
func (l *Log) EndBeforeNewest(segments int) uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if first := len(l.segments) - max(segments, 1); first > 0 {
		return l.segments[first].after
	}
	return 0
}

// Truncate forgets the entries up to an index, whose effects must be durable elsewhere. Only one
// goroutine may call it.
func (l *Log) Truncate(through uint64) error {
	l.mu.Lock()
	for l.base.Index < through && len(l.slots) > 0 {
		l.uncache(&l.slots[0])
		l.base = Position{l.base.Index + 1, l.slots[0].term}
		l.slots = l.slots[1:]
	}
	var obsolete []*segment
	for len(l.segments) > 1 && l.segments[1].after <= l.base.Index {
		obsolete = append(obsolete, l.segments[0])
		l.segments = l.segments[1:]
	}
	l.mu.Unlock()

	// One at a time, oldest first, so that a crash leaves no hole.
	for _, s := range obsolete {
		if err := cmp.Or(l.options.FS.Remove(s.path), disk.SyncDir(l.options.FS, l.options.Dir)); err != nil {
			return err
		}
	}
	return nil
}

// Close releases the files.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.closeFiles()
}

func (l *Log) closeFiles() (err error) {
	for _, s := range l.segments {
		err = cmp.Or(err, s.close())
	}
	return err
}
