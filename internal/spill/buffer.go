package spill

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/tidwall/btree"

	"github.com/quoratedb/quorate/internal/assert"
)

// buffer holds the writes since the last spill. It has a pointer for each chunk and for each node of
// its tree, and none for a write, so it costs the garbage collector next to nothing.
type buffer struct {
	// base is the last version before its own.
	base Version
	// chunks hold the records, each of which is a header, a key and a value. The last has room for more.
	chunks [][]byte
	large  [][]byte
	bytes  int

	// tree has the newest record of each key, which leads to the older ones.
	tree *btree.BTreeG[address]
	// hint makes a run of neighbouring keys skip most of the search.
	hint btree.PathHint
	// last is the greatest key in the tree. Rows mostly come in order, and so need no search at all.
	last []byte
	// sought is the key that soughtAddress stands for.
	sought []byte
	// edits counts the changes of the tree, after which an iterator must find its place again.
	edits int

	// A long streak of writes with no lookup between, as when an index is built, gathers in unsorted.
	// Sorting it once costs far less than a search of the tree for each.
	streak   int
	unsorted []address
}

// address is the number of a record's chunk, and then its offset, in 16 bits each.
type address uint32

const (
	soughtAddress address = math.MaxUint32
	noAddress     address = math.MaxUint32 - 1
)

// A record's header has four fields, of 32 bits each.
const (
	olderField   = 0  // the address of the key's previous record
	versionField = 4  // less base
	keyField     = 8  // the key's length
	valueField   = 12 // the value's length, or deletion, or largeFlag plus an index into large
	headerBytes  = 16

	deletion  = math.MaxUint32
	largeFlag = 1 << 31
)

const (
	minChunkBytes = 1 << 10
	maxChunkBytes = 64 << 10
	// A value of minLargeBytes or more is never copied, neither into a chunk nor by a merge.
	minLargeBytes = 4 << 10
	// treeBytesPerWrite covers a write's place in the tree, or in the sorting of a streak.
	treeBytesPerWrite = 16
	treeDegree        = 32
	// minStreakWrites is the length from which a streak gathers.
	minStreakWrites = 4096
)

func field(record []byte, at int) uint32 { return binary.LittleEndian.Uint32(record[at:]) }

func (b *buffer) record(a address) []byte { return b.chunks[a>>16][a&0xffff:] }

func (b *buffer) key(a address) []byte {
	if a == soughtAddress {
		return b.sought
	}
	record := b.record(a)
	end := headerBytes + field(record, keyField)
	return record[headerBytes:end:end]
}

func (b *buffer) version(a address) Version {
	return b.base + Version(field(b.record(a), versionField))
}

func (b *buffer) older(a address) address { return address(field(b.record(a), olderField)) }

func (b *buffer) entry(a address) Entry {
	e := Entry{Key: b.key(a), Version: b.version(a)}
	record := b.record(a)
	switch length := field(record, valueField); {
	case length == deletion:
		e.Delete = true
	case length >= largeFlag:
		e.Value = b.large[length-largeFlag]
	default:
		e.Value = record[headerBytes+len(e.Key):][:length:length]
	}
	return e
}

func (b *buffer) add(e Entry, u undone) {
	a := b.store(e)
	b.streak++
	if b.streak <= minStreakWrites {
		b.insert(a, u)
	} else {
		b.unsorted = append(b.unsorted, a)
	}
}

func (b *buffer) store(e Entry) address {
	length := uint32(len(e.Value))
	if e.Delete {
		length = deletion
	} else if length >= minLargeBytes {
		length = largeFlag + uint32(len(b.large))
		b.large = append(b.large, e.Value)
		b.bytes += len(e.Value)
		e.Value = nil
	}
	b.makeRoom(headerBytes + len(e.Key) + len(e.Value))
	last := len(b.chunks) - 1
	chunk := b.chunks[last]
	a := address(last<<16 | len(chunk))
	for _, value := range [...]uint32{uint32(noAddress), uint32(e.Version - b.base), uint32(len(e.Key)), length} {
		chunk = binary.LittleEndian.AppendUint32(chunk, value)
	}
	b.chunks[last] = append(append(chunk, e.Key...), e.Value...)
	b.bytes += treeBytesPerWrite
	return a
}

func (b *buffer) makeRoom(size int) {
	capacity := minChunkBytes
	if len(b.chunks) > 0 {
		last := b.chunks[len(b.chunks)-1]
		if len(last)+size <= cap(last) {
			return
		}
		capacity = min(2*cap(last), maxChunkBytes)
	}
	assert.That(len(b.chunks) < math.MaxUint16, "a buffer has outgrown its addresses")
	// A record that is larger than a chunk fills its own, so offsets still fit in 16 bits.
	capacity = max(capacity, size)
	b.chunks = append(b.chunks, make([]byte, 0, capacity))
	b.bytes += capacity
}

func (b *buffer) insert(a address, u undone) {
	if b.tree == nil {
		less := func(x, y address) bool { return bytes.Compare(b.key(x), b.key(y)) < 0 }
		b.tree = btree.NewBTreeGOptions(less, btree.Options{Degree: treeDegree, NoLocks: true})
	}
	b.edits++
	if key := b.key(a); b.beyond(key) {
		b.last = key
		b.tree.Load(a)
	} else if older, replaced := b.tree.SetHint(a, &b.hint); replaced {
		// Leaving out what is undone keeps the chain short in a loop of writes that all fail.
		binary.LittleEndian.PutUint32(b.record(a)[olderField:], uint32(b.visible(older, Newest, u)))
	}
}

func (b *buffer) beyond(key []byte) bool { return bytes.Compare(key, b.last) > 0 }

// visible follows a key's records back to the one that a snapshot sees, which may be none.
func (b *buffer) visible(a address, snapshot Version, u undone) address {
	for a != noAddress && !u.shows(b.version(a), snapshot) {
		a = b.older(a)
	}
	return a
}

// sortFor moves the streak into the tree, if a snapshot sees any of it.
func (b *buffer) sortFor(snapshot Version, u undone) {
	if len(b.unsorted) == 0 || b.version(b.unsorted[0]) > snapshot {
		return
	}
	for _, sorted := range b.sortStreak() {
		b.insert(sorted.address, u)
	}
	b.unsorted = nil
	b.streak = 0
}

// sortKey is one of the keys being sorted. Most comparisons need only the two words that follow what
// all keys share, and so do not reach into memory for the key.
type sortKey struct {
	high, low uint64
	address   address
}

// sortStreak returns the streak in order of key, and then of writing.
func (b *buffer) sortStreak() []sortKey {
	shared := b.key(b.unsorted[0])
	for _, a := range b.unsorted {
		for !bytes.HasPrefix(b.key(a), shared) {
			shared = shared[:len(shared)-1]
		}
	}
	keys := make([]sortKey, len(b.unsorted))
	for i, a := range b.unsorted {
		var words [16]byte
		copy(words[:], b.key(a)[len(shared):])
		keys[i] = sortKey{binary.BigEndian.Uint64(words[:]), binary.BigEndian.Uint64(words[8:]), a}
	}
	slices.SortFunc(keys, func(x, y sortKey) int {
		switch {
		case x.high != y.high:
			return cmp.Compare(x.high, y.high)
		case x.low != y.low:
			return cmp.Compare(x.low, y.low)
		}
		return cmp.Or(bytes.Compare(b.key(x.address), b.key(y.address)), cmp.Compare(x.address, y.address))
	})
	return keys
}

// find returns the record of a key that a snapshot sees, or noAddress.
func (b *buffer) find(key []byte, snapshot Version, u undone) address {
	if b == nil || snapshot <= b.base {
		return noAddress
	}
	b.sortFor(snapshot, u)
	if len(b.unsorted) == 0 {
		b.streak = 0
	}
	if b.beyond(key) {
		return noAddress
	}
	b.sought = key
	if a, found := b.tree.GetHint(soughtAddress, &b.hint); found {
		return b.visible(a, snapshot, u)
	}
	return noAddress
}

// writeTo adds all versions that are not undone to a run.
func (b *buffer) writeTo(w *runWriter, u undone) (err error) {
	b.sortFor(Newest, u)
	b.tree.Scan(func(a address) bool {
		for a = b.visible(a, Newest, u); a != noAddress && err == nil; a = b.visible(b.older(a), Newest, u) {
			err = w.add(&storedEntry{Entry: b.entry(a)})
		}
		return err == nil
	})
	return err
}

// bufferSource yields what a snapshot sees of a buffer, which may take writes meanwhile.
type bufferSource struct {
	walk
	buffer  *buffer
	it      btree.IterG[address]
	edits   int // the buffer's, when it took its place
	current storedEntry
}

func (s *bufferSource) next() (*storedEntry, error) {
	b := s.buffer
	for s.step() {
		key := b.key(s.it.Item())
		if s.passedEnd(key) {
			break
		}
		if a := b.visible(s.it.Item(), s.snapshot, s.undone); a != noAddress {
			s.current.Entry = b.entry(a)
			s.previous = key
			return &s.current, nil
		}
	}
	return nil, nil
}

func (s *bufferSource) step() bool {
	b := s.buffer
	switch {
	case s.edits == b.edits && s.reverse:
		return s.it.Prev()
	case s.edits == b.edits:
		return s.it.Next()
	}
	s.edits = b.edits
	s.it = b.tree.Iter()
	b.sought = s.resumeAt()
	switch {
	case !s.reverse:
		return s.it.Seek(soughtAddress)
	case b.sought != nil && s.it.Seek(soughtAddress):
		return s.it.Prev()
	}
	return s.it.Last()
}
