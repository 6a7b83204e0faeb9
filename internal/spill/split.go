package spill

import (
	"bytes"
	"slices"

	"github.com/quoratedb/quorate/internal/assert"
)

// entryWorkBytes is how many bytes take a reader about as long as one more entry does.
const entryWorkBytes = 64

// work estimates what reading a segment takes, in bytes.
func (s *segment) work() int64 {
	return s.index.offset - s.start + entryWorkBytes*keysPerFilterWord*int64(s.filterWords)
}

// SpilledWork estimates what reading all runs takes, in bytes.
func (m *Map) SpilledWork() (total int64) {
	for _, r := range m.runs {
		for _, s := range r.segments {
			total += s.work()
		}
	}
	return total
}

// Split returns scans of up to so many ranges of keys, in order, which are about equal work and together
// cover the map. Each may be used by a goroutine of its own, as long as nothing else uses the map.
// For more than one, the buffer must have been spilled. An entry is valid only until its scan's next step.
func (m *Map) Split(count int) (scans []*Iterator) {
	assert.That(count == 1 || m.buffer == nil, "a map is split while it has a buffer")
	var start []byte
	for _, end := range append(m.splitKeys(count), nil) {
		scans = append(scans, m.scan(walk{start: start, end: end, snapshot: m.version, isTransient: true}))
		start = end
	}
	return scans
}

// splitKeys takes half of each segment to lie at its first key, and half at its last.
func (m *Map) splitKeys(count int) (keys [][]byte) {
	if count == 1 {
		return nil
	}
	type mark struct {
		key  []byte
		work int64
	}
	var marks []mark
	for _, r := range m.runs {
		for _, s := range r.segments {
			marks = append(marks, mark{s.first, s.work() / 2}, mark{s.last, s.work() / 2})
		}
	}
	slices.SortFunc(marks, func(a, b mark) int { return bytes.Compare(a.key, b.key) })
	share := m.SpilledWork() / int64(count)
	var passed int64
	for _, mark := range marks {
		passed += mark.work
		if len(keys) < count-1 && passed >= share*int64(len(keys)+1) {
			keys = append(keys, mark.key)
		}
	}
	return slices.CompactFunc(keys, bytes.Equal)
}
