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

// maxRuns is the most sorted runs that are merged at once. Each holds a page in memory.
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

	area     workArea
	rows     rowArray
	keys     []byte
	entries  []sortEntry
	position int

	runs      []*spool // whose rows have their key as a last value
	pageBytes int      // of the largest page of a run
	merge     runHeap
	merged    bool // the first of the heap has been returned
}

type sortEntry struct {
	// prefix is the start of the key, which decides most comparisons.
	prefix    uint64
	offset    int
	size, row uint32
}

const sortEntryBytes = 24

func (m *machine) newSorter(columns []*types.Type) *sorter {
	s := &sorter{m: m, file: m.tempFile(), area: m.workArea("a sort"), columns: columns, rows: rowArray{width: len(columns)}}
	m.atEnd(s.reset)
	return s
}

func (s *sorter) reset() {
	s.file.discard()
	s.rows.reset()
	s.keys = emptied(s.keys, 1)
	s.entries = emptied(s.entries, sortEntryBytes)
	s.cutoff = nil
	s.area.free()
	s.runs = nil
	s.pageBytes = 0
	s.endMerge()
	s.position = 0
}

// wants reports whether a row with this key is worth adding.
func (s *sorter) wants(key []byte) bool { return s.cutoff == nil || bytes.Compare(key, s.cutoff) < 0 }

func (s *sorter) add(key []byte, row []types.Value) {
	const minTrimmedRows = 256
	s.append(key, row)
	switch {
	case !s.area.fits(s.bytes()):
		s.spill()
		s.area.shrink()
	case s.keep > 0 && len(s.entries) >= 2*s.keep+minTrimmedRows:
		s.trim()
	}
}

func (s *sorter) bytes() int { return s.rows.bytes + cap(s.keys) + cap(s.entries)*sortEntryBytes }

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
	return &spool{file: s.file, columns: append(slices.Clip(s.columns), types.Bytea), pageBytes: pageBytes}
}

func (s *sorter) spill() {
	s.sortEntries()
	run := s.newRun()
	var row []types.Value
	for _, e := range s.entries {
		row = append(append(row[:0], s.rows.row(int(e.row))...), types.NewBytes(s.key(e)))
		run.add(row)
	}
	s.addRun(run)
	s.rows.reset()
	s.keys = nil
	s.entries = nil
}

func (s *sorter) addRun(run *spool) {
	run.seal()
	for _, p := range run.pages {
		s.pageBytes = max(s.pageBytes, p.bytes)
	}
	s.runs = append(s.runs, run)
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
	// The merge takes no more memory than the runs were allowed.
	s.area.fits(min(len(s.runs), maxRuns) * s.pageBytes)
	width := min(max(max(s.area.bytes(), minWorkBytes)/s.pageBytes, 2), maxRuns)
	s.area.free()
	for len(s.runs) > width {
		s.mergePass(width)
	}
	s.startMerge(s.runs)
}

// mergePass merges each so many neighbouring runs into one, in a new file.
func (s *sorter) mergePass(width int) {
	runs, old := s.runs, s.file
	defer old.discard()
	s.runs = nil
	s.file = s.m.tempFile()
	for group := range slices.Chunk(runs, width) {
		run := s.newRun()
		s.startMerge(group)
		for row, ok := s.nextMerged(); ok; row, ok = s.nextMerged() {
			run.add(row)
		}
		s.addRun(run)
	}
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

func (s *sorter) endMerge() {
	for _, reader := range s.merge {
		reader.close()
	}
	s.merge = nil
	s.merged = false
}

func (s *sorter) startMerge(runs []*spool) {
	s.endMerge()
	for i, run := range runs {
		reader := &runReader{order: i}
		reader.open(run)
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
		heap.Pop(&s.merge).(*runReader).close()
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

func (r *runReader) close() {
	r.cursor.close()
	r.row = nil
	r.key = ""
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
