package exec

import (
	"crypto/sha256"
	"slices"

	"github.com/quoratedb/quorate/internal/spill"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// keySet is a set of byte strings that spills to disk.
type keySet struct {
	area   workArea // for the keys that have not been spilled
	index  holding  // for finding those that have
	keys   spill.Map
	buffer []byte
}

func (m *machine) newKeySet(purpose string) *keySet {
	return &keySet{area: m.workArea(purpose), index: m.holding(purpose)}
}

// storedKey returns what stands for a key in the map, until the next call. All start alike, since the map
// indexes each group of keys by itself. A long key is replaced by its digest, and a tag tells the two apart.
func (s *keySet) storedKey(key []byte) []byte {
	const whole, digested = 0, 1
	s.buffer = append(s.buffer[:0], make([]byte, spill.GroupBytes)...)
	if len(key) <= sha256.Size {
		s.buffer = append(append(s.buffer, whole), key...)
	} else {
		digest := sha256.Sum256(key)
		s.buffer = append(append(s.buffer, digested), digest[:]...)
	}
	return s.buffer
}

func (s *keySet) has(key []byte) bool {
	entry, err := s.keys.Get(s.storedKey(key), spill.Newest)
	checkIO(err)
	return entry.Version != 0
}

func (s *keySet) add(key []byte) {
	s.keys.Write(s.storedKey(key), nil, false)
	if s.area.fits(s.keys.BufferedBytes()) {
		return
	}
	m := s.area.m
	m.spilledEver += int64(s.keys.BufferedBytes())
	s.keys.Frugal = true
	checkIO(s.keys.Spill(m.env.Scratch, "spill"))
	for merge := s.keys.StartMerge(); merge != nil; merge = s.keys.StartMerge() {
		err := merge.Run(m.ctx)
		merge.Finish()
		check(err)
	}
	s.area.shrink()
	s.index.resize(s.keys.Bytes())
}

// reset does nothing to nil.
func (s *keySet) reset() {
	if s != nil {
		s.keys.Close()
		s.area.free()
		s.index.free()
	}
}

// rowSet is a set of rows. It is a hash table while that fits in memory, and from then on a set of their keys.
type rowSet struct {
	area    workArea
	table   *hashTable
	spilled *keySet // or nil
	hasNull bool    // in any column of any row
	empty   bool
}

func (m *machine) newRowSet(width int, purpose string) *rowSet {
	s := &rowSet{area: m.workArea(purpose), table: newHashTable(width, width), empty: true}
	m.atEnd(s.reset)
	return s
}

func (s *rowSet) reset() {
	s.table.reset()
	s.area.free()
	s.spilled.reset()
	s.spilled = nil
	s.hasNull = false
	s.empty = true
}

func (s *rowSet) keyOf(row []types.Value) (key []byte) {
	check(s.area.m.env.Values.Reserve(keyCopies * sizeOf(row)))
	for _, v := range row {
		key = types.AppendKey(key, v, types.Order{})
	}
	return key
}

func (s *rowSet) has(row []types.Value) bool {
	if s.spilled != nil {
		return s.spilled.has(s.keyOf(row))
	}
	return s.table.find(hashOf(row), row) >= 0
}

// add reports whether the row is new.
func (s *rowSet) add(row []types.Value) bool {
	s.empty = false
	s.hasNull = s.hasNull || slices.ContainsFunc(row, types.Value.IsNull)
	if s.spilled == nil {
		hash := hashOf(row)
		if s.table.find(hash, row) >= 0 {
			return false
		}
		s.table.add(hash, row)
		if !s.area.fits(s.table.bytes) {
			s.spill()
		}
		return true
	}
	key := s.keyOf(row)
	if s.spilled.has(key) {
		return false
	}
	s.spilled.add(key)
	return true
}

func (s *rowSet) spill() {
	m := s.area.m
	s.spilled = m.newKeySet(s.area.purpose)
	for i := range s.table.len {
		m.tick()
		s.spilled.add(s.keyOf(s.table.row(i)))
	}
	s.table.reset()
	s.area.free()
}
