package exec

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/types"
)

const (
	// rowsPerChunk is how many rows a rowArray allocates at once, past its first chunk.
	rowsPerChunk = 512
	// mapEntryBytes is what an entry of a map with string keys takes, without the string.
	mapEntryBytes = 64
)

// rowArray is a list of rows in memory. It grows without moving them.
type rowArray struct {
	width  int
	chunks [][]types.Value
	len    int
	bytes  int
}

// sizeOf returns the memory that a row takes. Arrays and rows may share their elements, so a value
// can be small in memory and huge once it is written to disk. It refuses such a value.
func sizeOf(row []types.Value) int {
	total := 0
	for _, v := range row {
		size := v.Size()
		total += size
		if size > types.MaxValueBytes {
			check(types.CheckSize(int64(size - types.Null.Size())))
		}
	}
	return total
}

func (a *rowArray) add(row []types.Value) {
	chunk := a.len / rowsPerChunk
	if chunk == len(a.chunks) {
		a.chunks = append(a.chunks, make([]types.Value, 0, min(chunk, 1)*rowsPerChunk*a.width))
	}
	a.chunks[chunk] = append(a.chunks[chunk], row...)
	a.len++
	a.bytes += sizeOf(row)
}

func (a *rowArray) row(i int) []types.Value {
	return a.chunks[uint(i)/rowsPerChunk][uint(i)%rowsPerChunk*uint(a.width):][:a.width]
}

// rewind empties the array for the next rows of the same run, and keeps its first chunk whatever its size.
func (a *rowArray) rewind() {
	if len(a.chunks) > 0 {
		clear(a.chunks[0])
		*a = rowArray{width: a.width, chunks: [][]types.Value{a.chunks[0][:0]}}
	}
}

// reset empties the array. Its first chunk is kept, so that small runs allocate nothing.
func (a *rowArray) reset() {
	if len(a.chunks) > 0 {
		clear(a.chunks[1:])
		a.chunks = append(a.chunks[:0], emptied(a.chunks[0], types.ValueBytes))
	}
	a.len = 0
	a.bytes = 0
}

// maxKeptBytes is the most of a buffer that an idle machine holds on to.
const maxKeptBytes = 16 << 10

// emptied returns a buffer without its contents, or nil if it is too large to keep.
func emptied[T any](buffer []T, itemBytes int) []T {
	if cap(buffer)*itemBytes > maxKeptBytes {
		return nil
	}
	clear(buffer)
	return buffer[:0]
}

// hashTable is a list of rows that can be found by their leading values. NULL
// equals NULL in it.
type hashTable struct {
	rowArray
	keys int
	// buckets and links hold one more than the index of a row, or 0 for none.
	buckets []int32
	entries []hashEntry
}

type hashEntry struct {
	hash uint32
	link int32
}

// hashEntryBytes is what a row costs in entries and buckets.
const hashEntryBytes = 24

func newHashTable(keys, width int) *hashTable {
	return &hashTable{rowArray: rowArray{width: width}, keys: keys}
}

func hashOf(keys []types.Value) uint64 {
	var hash uint64
	for _, key := range keys {
		hash = types.Hash(hash, key)
	}
	return hash
}

func (t *hashTable) add(hash uint64, row []types.Value) {
	t.rowArray.add(row)
	t.bytes += hashEntryBytes
	t.entries = append(t.entries, hashEntry{hash: uint32(hash)})
	first := len(t.entries) - 1
	if 2*len(t.entries) > len(t.buckets) {
		size := max(16, 2*len(t.buckets))
		t.buckets = append(t.buckets[:0], make([]int32, size)...)
		first = 0
	}
	for i := first; i < len(t.entries); i++ {
		bucket := t.bucket(t.entries[i].hash)
		t.entries[i].link = *bucket
		*bucket = int32(i + 1)
	}
}

func (t *hashTable) bucket(hash uint32) *int32 { return &t.buckets[int(hash)&(len(t.buckets)-1)] }

// find returns the index of a row with the given keys, or -1.
func (t *hashTable) find(hash uint64, keys []types.Value) int {
	if t.len == 0 {
		return -1
	}
	return t.follow(*t.bucket(uint32(hash)), uint32(hash), keys)
}

// findNext returns the index of another row with the keys of row i, or -1.
func (t *hashTable) findNext(i int, keys []types.Value) int {
	return t.follow(t.entries[i].link, t.entries[i].hash, keys)
}

func (t *hashTable) follow(link int32, hash uint32, keys []types.Value) int {
	for ; link != 0; link = t.entries[link-1].link {
		i := int(link - 1)
		if t.entries[i].hash == hash && equalRows(t.row(i)[:t.keys], keys) {
			return i
		}
	}
	return -1
}

func equalRows(a, b []types.Value) bool {
	for i, x := range a {
		y := b[i]
		if x.Kind() == types.KindInt && y.Kind() == types.KindInt {
			if x.Int() != y.Int() {
				return false
			}
		} else if !types.Equal(x, y) {
			return false
		}
	}
	return true
}

func (t *hashTable) reset() {
	t.rowArray.reset()
	t.buckets = emptied(t.buckets, 4)
	t.entries = emptied(t.entries, 8)
}

// valueSet is a set of rows.
type valueSet struct {
	*hashTable
	hasNull bool // in any column of any row
}

func newValueSet(width int) *valueSet { return &valueSet{hashTable: newHashTable(width, width)} }

func (s *valueSet) has(row []types.Value) bool { return s.find(hashOf(row), row) >= 0 }

// add reports whether the row is new.
func (s *valueSet) add(row []types.Value) bool {
	hash := hashOf(row)
	if s.find(hash, row) >= 0 {
		return false
	}
	s.hashTable.add(hash, row)
	s.hasNull = s.hasNull || slices.ContainsFunc(row, types.Value.IsNull)
	return true
}
