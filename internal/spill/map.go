package spill

import (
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
	// version is that of the last write, and length counts the writes that are not undone.
	version Version
	length  int
	undone  undone
	// buffer is nil while it is empty, so that a map costs a reading transaction next to nothing.
	buffer *buffer

	file *File
	// runs is oldest first, and runBytes the memory that they take.
	runs     []*run
	runBytes int
	merging  bool
	// layout changes whenever an iterator must find its sources anew.
	layout int
}

// run is sorted entries in the file. Its cursor serves lookups.
type run struct {
	cursor
	// level counts the merges that have led to it.
	level int
}

// Write sets or deletes a key, which must not be empty. The value belongs to the map from now on.
func (m *Map) Write(key, value []byte, deletes bool) {
	assert.That(len(key) > 0, "a map is given an empty key")
	if m.buffer == nil {
		m.buffer = &buffer{base: m.version}
	}
	m.version++
	m.length++
	m.buffer.add(Entry{key, value, deletes, m.version}, m.undone)
}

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
func (m *Map) Get(key []byte, snapshot Version) (Entry, error) {
	if a := m.buffer.find(key, snapshot, m.undone); a != noAddress {
		return m.buffer.entry(a), nil
	}
	for _, r := range slices.Backward(m.runs) {
		e, err := r.find(key, snapshot, m.undone)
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
func (m *Map) Bytes() int { return m.BufferedBytes() + m.runBytes + intervalBytes*cap(m.undone) }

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
	w := runWriter{file: m.file}
	if err := m.buffer.writeTo(&w, m.undone); err != nil {
		return err
	}
	if err := w.endSegment(); err != nil {
		return err
	}
	m.buffer = nil
	// A load in order never makes more than one run.
	if last := len(m.runs) - 1; last >= 0 && !m.merging {
		if joined, ok := interleave(m.runs[last].segments, w.done); ok {
			m.replaceRuns(last, last+1, joined, m.runs[last].level)
			return nil
		}
	}
	m.replaceRuns(len(m.runs), len(m.runs), w.done, 0)
	return nil
}

func (m *Map) replaceRuns(from, to int, by segments, level int) {
	m.runs = slices.Replace(m.runs, from, to, &run{cursor{file: m.file, segments: by}, level})
	m.layout++
	m.runBytes = 0
	for _, r := range m.runs {
		m.runBytes += cursorBytes + r.segments.bytes()
	}
}

// Close empties the map, and removes its file.
func (m *Map) Close() {
	m.file.Close()
	*m = Map{layout: m.layout + 1}
}
