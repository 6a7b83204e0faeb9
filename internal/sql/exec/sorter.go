package exec

import (
	"bytes"
	"cmp"
	"container/heap"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/types"
)

// maxRuns is how many sorted runs are merged at once. Each holds a page in memory.
const maxRuns = 256

// sorter sorts rows by keys that are already encoded as bytes. It is stable.
// Whenever its memory is full it writes a sorted run, and it merges those in the end.
type sorter struct {
	m       *machine
	file    *tempFile
	columns []*types.Type
	// keep, unless it is zero, is how many of the first rows will be read.
	keep int
	// cutoff is a key at or after which a row cannot be among those.
	cutoff []byte

	rows     rowArray
	keys     []byte
	entries  []sortEntry
	position int

	runs   []*spool // whose rows have their key as a last value
	merge  runHeap
	merged bool // the first of the heap has been returned
}

type sortEntry struct {
	// prefix is the start of the key, which decides most comparisons.
	prefix    uint64
	offset    int
	size, row uint32
}

const sortEntryBytes = 24

func (m *machine) newSorter(columns []*types.Type) *sorter {
	s := &sorter{m: m, file: &tempFile{m: m}, columns: columns, rows: rowArray{width: len(columns)}}
	m.atEnd(s.reset)
	return s
}

func (s *sorter) reset() {
	s.file.discard()
	s.rows.reset()
	s.keys = emptied(s.keys, 1)
	s.entries = emptied(s.entries, sortEntryBytes)
	s.cutoff = nil
	s.runs = nil
	s.merge = nil
	s.position = 0
}

// wants reports whether a row with this key is worth adding.
func (s *sorter) wants(key []byte) bool { return s.cutoff == nil || bytes.Compare(key, s.cutoff) < 0 }

func (s *sorter) add(key []byte, row []types.Value) {
	const minTrimmedRows = 256
	s.append(key, row)
	switch {
	case s.rows.bytes+len(s.keys)+len(s.entries)*sortEntryBytes > s.m.budget():
		s.spill()
	case s.keep > 0 && len(s.entries) >= 2*s.keep+minTrimmedRows:
		s.trim()
	}
}

func (s *sorter) append(key []byte, row []types.Value) {
	var prefix [8]byte
	copy(prefix[:], key)
	s.entries = append(s.entries, sortEntry{binary.BigEndian.Uint64(prefix[:]), len(s.keys), uint32(len(key)), uint32(s.rows.len)})
	s.keys = append(s.keys, key...)
	s.rows.add(row)
}

func (s *sorter) key(e sortEntry) []byte { return s.keys[e.offset:][:e.size] }

func (s *sorter) sortEntries() {
	slices.SortFunc(s.entries, func(a, b sortEntry) int {
		s.m.tick()
		if a.prefix != b.prefix {
			return cmp.Compare(a.prefix, b.prefix)
		}
		if a.size > 8 {
			if order := bytes.Compare(s.key(a), s.key(b)); order != 0 {
				return order
			}
		}
		return cmp.Compare(a.row, b.row)
	})
}

// trim drops all but the rows that will be read.
func (s *sorter) trim() {
	s.sortEntries()
	old := *s
	s.rows = rowArray{width: old.rows.width}
	s.keys = nil
	s.entries = s.entries[:0]
	for _, e := range old.entries[:s.keep] {
		s.append(old.key(e), old.rows.row(int(e.row)))
	}
	s.cutoff = slices.Clone(s.key(s.entries[s.keep-1]))
}

func (s *sorter) newRun() *spool {
	return &spool{file: s.file, columns: append(slices.Clip(s.columns), types.Bytea), onDisk: true}
}

func (s *sorter) spill() {
	s.sortEntries()
	run := s.newRun()
	var row []types.Value
	for _, e := range s.entries {
		row = append(append(row[:0], s.rows.row(int(e.row))...), types.NewBytes(s.key(e)))
		run.add(row)
	}
	run.seal()
	s.rows.reset()
	s.keys = s.keys[:0]
	s.entries = s.entries[:0]
	s.runs = append(s.runs, run)
	if len(s.runs) < maxRuns {
		return
	}
	run = s.newRun()
	s.startMerge()
	for row, ok := s.nextMerged(); ok; row, ok = s.nextMerged() {
		run.add(row)
	}
	run.seal()
	s.runs = []*spool{run}
}

// finish ends the adding, and starts the reading.
func (s *sorter) finish() {
	if s.runs == nil {
		s.sortEntries()
		return
	}
	if len(s.entries) > 0 {
		s.spill()
	}
	s.keys = nil
	s.entries = nil
	s.startMerge()
}

// next returns the next row, which is valid until the next call.
func (s *sorter) next() ([]types.Value, bool) {
	if s.runs != nil {
		row, ok := s.nextMerged()
		return row[:min(len(row), len(s.columns))], ok
	}
	if s.position == len(s.entries) {
		return nil, false
	}
	s.m.tick()
	s.position++
	return s.rows.row(int(s.entries[s.position-1].row)), true
}

func (s *sorter) startMerge() {
	s.merge = nil
	s.merged = false
	for i, run := range s.runs {
		reader := &runReader{cursor: run.cursor(), order: i}
		reader.advance()
		s.merge = append(s.merge, reader)
	}
	heap.Init(&s.merge)
}

func (s *sorter) nextMerged() ([]types.Value, bool) {
	switch {
	case !s.merged || len(s.merge) == 0:
		s.merged = true
	case s.merge[0].more():
		s.merge[0].advance()
		heap.Fix(&s.merge, 0)
	default:
		heap.Pop(&s.merge)
	}
	if len(s.merge) == 0 {
		return nil, false
	}
	return s.merge[0].row, true
}

type runReader struct {
	cursor
	order int // of the run, which breaks ties
	row   []types.Value
	key   string
}

func (r *runReader) advance() {
	r.row = r.next()
	r.key = r.row[len(r.row)-1].Text()
}

type runHeap []*runReader

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(x any)   { *h = append(*h, x.(*runReader)) }

func (h runHeap) Less(i, j int) bool {
	return cmp.Or(strings.Compare(h[i].key, h[j].key), h[i].order-h[j].order) < 0
}

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
