package raftlog

import (
	"cmp"
	"sort"
	"sync"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/disk"
)

// maxKeptBufferBytes is the largest record whose buffer is kept for the next one.
const maxKeptBufferBytes = 4 << 20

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
	index
	cache
	// recent holds the runs that were last read from disk, newest first. One can fill many messages,
	// each of which would otherwise read and keep alive a copy of its own.
	recent [2]readRun
}

type readRun struct {
	run     run
	entries []*raftpb.Entry
	// idle is set if it has not been used since the last Truncate.
	idle bool
}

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
	l.index.add(entries, at)
	l.cache.add(entries, l.options.CacheBytes)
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
		l.cache = cache{}
	}
	return previous.close()
}

func (l *Log) newest() *segment { return l.segments[len(l.segments)-1] }

// Release lets the entries up to an index go from memory, but for the newest few.
func (l *Log) Release(through uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cache.release(through, minCachedBytes)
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
	return l.runOf(index).term, nil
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
	var entries []*raftpb.Entry
	var size uint64
	reader := recordReader{fs: l.options.FS}
	defer reader.close()
	for index := low; index < high; index++ {
		e, err := l.entry(index, &reader)
		if err != nil {
			return nil, err
		}
		size += uint64(entryBytes(e))
		if size > maxBytes && len(entries) > 0 {
			break
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func (l *Log) entry(index uint64, reader *recordReader) (*raftpb.Entry, error) {
	if e := l.cache.get(index); e != nil {
		return e, nil
	}
	r := *l.runOf(index)
	if l.recent[0].run != r {
		l.recent[0], l.recent[1] = l.recent[1], l.recent[0]
	}
	if l.recent[0].run != r {
		entries, err := reader.read(r)
		if err != nil {
			return nil, err
		}
		l.recent[0] = readRun{run: r, entries: entries}
	}
	l.recent[0].idle = false
	return l.recent[0].entries[index-r.first], nil
}

func (l *Log) forgetIdleRuns() {
	for i := range l.recent {
		if l.recent[i].idle {
			l.recent[i] = readRun{}
		}
		l.recent[i].idle = true
	}
}

// BytesAfter is about the size of the entries that follow an index.
func (l *Log) BytesAfter(index uint64) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	index = max(index, l.base.Index)
	if index >= l.last().Index {
		return 0
	}
	return l.writtenBytes - l.runOf(index+1).bytesBefore
}

// EndBeforeBytes returns an entry that is followed by little more than so many bytes, or 0 if there is none.
func (l *Log) EndBeforeBytes(bytes int64) uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	enough := sort.Search(len(l.runs), func(i int) bool { return l.writtenBytes-l.runs[i].bytesBefore < bytes })
	if enough == 0 {
		return 0
	}
	return l.runs[enough-1].first - 1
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
	l.index.dropThrough(through)
	l.cache.release(l.base.Index, 0)
	l.forgetIdleRuns()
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
