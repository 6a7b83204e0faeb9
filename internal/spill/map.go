package spill

import (
	"bytes"
	"slices"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/disk"
)

// Entry is one write.
type Entry struct {
	Key, Value []byte
	Delete     bool
	Version    Version
}

// Map is an ordered map with snapshots and rollback, which can move its content to disk. The zero
// value is empty. It must not be copied, and must be closed if it has spilled. It is not safe for
// concurrent use, not even by readers.
type Map struct {
	// Frugal is for when memory is short. The map then spends time to keep less beside its buffer.
	Frugal bool
	// Eager has runs merged before they are searched. It is for a map whose readers cannot do that themselves.
	Eager bool

	// version is that of the last write, and length counts the writes that are not undone.
	version Version
	length  int
	undone  undone
	// buffer is nil while it is empty, so that a map costs a reading transaction next to nothing.
	buffer *buffer

	file *File
	// runs is oldest first.
	runs []*run
	// greatest has the greatest key of each group in the runs. The lookups of a load in order end there.
	greatest map[groupID][]byte
	// summary is begun once the map has had lookups that did not end there. Other maps are spared its cost.
	summary     summary
	wantSummary bool
	// spilledBytes is the memory that the runs take, with greatest and summary.
	spilledBytes int

	// searches counts the runs that readers have searched since the last merge.
	searches int
	merging  bool
	// layout changes whenever an iterator must find its sources anew.
	layout int
}

// run is sorted entries in the file. Its cursor serves lookups.
type run struct {
	cursor
	// level counts the merges that have led to it.
	level int
	// summarized is set if the map's summary has all its keys.
	summarized bool
}

// Write sets or deletes a key, which must not be empty. The map copies the key. A value longer than
// MaxCopiedBytes belongs to the map from now on.
func (m *Map) Write(key, value []byte, deletes bool) {
	assert.That(len(key) > 0, "a map is given an empty key")
	if m.buffer == nil {
		m.buffer = &buffer{base: m.version, groups: map[groupID]*group{}}
	}
	m.version++
	m.length++
	m.buffer.add(key, value, deletes, m.version)
}

// MaxCopiedBytes is the size up to which Write copies a value.
const MaxCopiedBytes = minLargeBytes - 1

// Snapshot shows the writes so far, less any that are undone later.
func (m *Map) Snapshot() Version { return m.version }

// Len counts the writes that are not undone, those that later ones have replaced too.
func (m *Map) Len() int { return m.length }

// Truncate undoes writes, the newest first, until Len is as given.
func (m *Map) Truncate(length int) {
	if length > m.length {
		assert.Failf("a map of %d writes is truncated to %d", m.length, length)
	}
	if length < m.length {
		m.undone = m.undone.add(m.version, m.length-length)
		m.length = length
		m.layout++
	}
}

// Get returns the last write of a key that a snapshot sees, or else an entry of version 0.
func (m *Map) Get(key []byte, snapshot Version) (found Entry, err error) {
	if a := m.buffer.find(key, snapshot, m.undone); a != noAddress {
		m.buffer.lent = true
		m.buffer.read(a, &found)
		return found, nil
	}
	if len(m.runs) == 0 || bytes.Compare(key, m.greatest[groupOf(key)]) > 0 {
		return Entry{}, nil
	}
	m.wantSummary = true
	hash := hashOf(key)
	inSummary := m.summary.mayHold(hash)
	for _, r := range slices.Backward(m.runs) {
		if r.summarized && !inSummary {
			continue
		}
		m.searches++
		e, err := r.find(key, hash, snapshot, m.undone)
		if err != nil {
			return Entry{}, err
		}
		if e != nil {
			return e.load(m.file)
		}
	}
	return Entry{}, nil
}

// Bytes is the memory that the map takes.
func (m *Map) Bytes() int { return m.BufferedBytes() + m.spilledBytes + intervalBytes*cap(m.undone) }

// BufferedBytes is the part of that which Spill would free.
func (m *Map) BufferedBytes() int {
	if m.buffer == nil {
		return 0
	}
	return m.buffer.bytes
}

// Spill moves the buffer to disk. If that fails, the map is as it was. The caller should then run the
// merges that are due.
func (m *Map) Spill(scratch *disk.Scratch, purpose string) (err error) {
	if m.buffer == nil {
		return nil
	}
	if m.file == nil {
		if m.file, err = NewFile(scratch, purpose); err != nil {
			return err
		}
	}
	w := newRunWriter(m.file)
	defer w.release()
	for _, g := range m.buffer.groups {
		m.wantSummary = m.wantSummary || g.hashed >= minLookedUpRecords
	}
	if m.wantSummary {
		w.noteKeys = func(hashes []uint64) { m.summary.add(hashes, !m.Frugal) }
	}
	if err := m.buffer.writeTo(w, m.undone); err != nil {
		return err
	}
	if err := w.endSegment(); err != nil {
		return err
	}
	m.buffer.release()
	m.buffer = nil
	m.addRun(&run{cursor: cursor{segments: w.done}, summarized: m.wantSummary})
	return nil
}

// minLookedUpRecords is the size of a hash table that tells of lookups to come in the runs too.
const minLookedUpRecords = 1024

func (m *Map) addRun(r *run) {
	if m.greatest == nil {
		m.greatest = map[groupID][]byte{}
	}
	for _, s := range r.segments {
		if id := groupOf(s.last); bytes.Compare(s.last, m.greatest[id]) > 0 {
			m.greatest[id] = s.last
		}
	}
	// A load in order never makes more than one run.
	from := len(m.runs)
	if from > 0 && !m.merging {
		last := m.runs[from-1]
		if joined, ok := interleave(last.segments, r.segments); ok {
			from--
			r = &run{cursor{segments: joined}, last.level, last.summarized && r.summarized}
		}
	}
	m.replaceRuns(from, len(m.runs), r)
}

func (m *Map) replaceRuns(from, to int, by *run) {
	by.file = m.file
	m.runs = slices.Replace(m.runs, from, to, by)
	m.layout++
	m.spilledBytes = m.summary.bytes() + segmentBytes*len(m.greatest)
	for _, r := range m.runs {
		m.spilledBytes += cursorBytes + r.segments.bytes()
	}
}

// Close empties the map, and removes its file.
func (m *Map) Close() {
	m.file.Close()
	m.buffer.release()
	*m = Map{layout: m.layout + 1}
}
