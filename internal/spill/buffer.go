package spill

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/tidwall/btree"

	"github.com/quoratedb/quorate/internal/assert"
)

// buffer holds the writes since the last spill. It has no pointer for a write, so it costs the garbage
// collector next to nothing.
//
// A write is only appended. The hash tables that serve lookups (group.go) and the tree that serves scans
// (tree.go) catch up when they are needed, which in a load is never.
type buffer struct {
	// base is the last version before its own.
	base Version
	// chunks hold the records, each of which is a header, a key and a value. The last has room for more.
	chunks [][]byte
	large  [][]byte
	bytes  int
	// lent is set once a reader has been given bytes of the chunks, which then cannot be used again.
	lent bool
	// fetched only keeps the compiler from dropping the reads of fetch.
	fetched byte

	groups map[groupID]*group
	// recent is the group that was asked for last, or nil.
	recent *group

	// tree has the newest record of each key, which leads to the older ones.
	tree *btree.BTreeG[address]
	// behind lists the groups that may have records which the tree lacks.
	behind []*group
	// sought is the key that soughtAddress stands for.
	sought []byte
	// edits counts the changes of the tree, after which an iterator must find its place again.
	edits int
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
	// indexBytesPerWrite covers a write's place in its group, and in a hash table, the tree or a sort.
	indexBytesPerWrite = 32
)

// spareChunks spares a long load the making and clearing of memory for each buffer.
var spareChunks = sync.Pool{New: func() any { return new([maxChunkBytes]byte) }}

func field(record []byte, at int) uint32 { return binary.LittleEndian.Uint32(record[at:]) }

func (b *buffer) record(a address) []byte { return b.chunks[a>>16][a&0xffff:] }

func (b *buffer) key(a address) []byte {
	record := b.record(a)
	end := headerBytes + field(record, keyField)
	return record[headerBytes:end:end]
}

func (b *buffer) version(a address) Version {
	return b.base + Version(field(b.record(a), versionField))
}

func (b *buffer) older(a address) address { return address(field(b.record(a), olderField)) }

// link notes the record that came before another with the same key. Leaving out what is undone keeps the
// chain short in a loop of writes that all fail.
func (b *buffer) link(a, older address, u undone) {
	binary.LittleEndian.PutUint32(b.record(a)[olderField:], uint32(b.visible(older, Newest, u)))
}

// visible follows a key's records back to the one that a snapshot sees, which may be none.
func (b *buffer) visible(a address, snapshot Version, u undone) address {
	for a != noAddress && !u.shows(b.version(a), snapshot) {
		a = b.older(a)
	}
	return a
}

// read fills e from a record.
func (b *buffer) read(a address, e *Entry) {
	record := b.record(a)
	keyEnd := headerBytes + field(record, keyField)
	length := field(record, valueField)
	e.Key = record[headerBytes:keyEnd:keyEnd]
	e.Version = b.base + Version(field(record, versionField))
	e.Delete = length == deletion
	switch {
	case e.Delete:
		e.Value = nil
	case length >= largeFlag:
		e.Value = b.large[length-largeFlag]
	default:
		e.Value = record[keyEnd:][:length:length]
	}
}

func (b *buffer) add(key, value []byte, deletes bool, version Version) {
	length := uint32(len(value))
	if deletes {
		length = deletion
		value = nil
	} else if length >= minLargeBytes {
		length = largeFlag + uint32(len(b.large))
		b.large = append(b.large, value)
		b.bytes += len(value)
		value = nil
	}
	a, record := b.allocate(headerBytes + len(key) + len(value))
	binary.LittleEndian.PutUint32(record[olderField:], uint32(noAddress))
	binary.LittleEndian.PutUint32(record[versionField:], uint32(version-b.base))
	binary.LittleEndian.PutUint32(record[keyField:], uint32(len(key)))
	binary.LittleEndian.PutUint32(record[valueField:], length)
	copy(record[headerBytes:], key)
	copy(record[headerBytes+len(key):], value)
	b.bytes += indexBytesPerWrite
	b.addToGroup(a, record[headerBytes:][:len(key)])
}

// allocate returns room for a record.
func (b *buffer) allocate(size int) (address, []byte) {
	last := len(b.chunks) - 1
	if last < 0 || len(b.chunks[last])+size > cap(b.chunks[last]) {
		b.addChunk(size)
		last++
	}
	offset := len(b.chunks[last])
	b.chunks[last] = b.chunks[last][:offset+size]
	return address(last<<16 | offset), b.chunks[last][offset:]
}

func (b *buffer) addChunk(size int) {
	assert.That(len(b.chunks) < math.MaxUint16, "a buffer has outgrown its addresses")
	capacity := minChunkBytes
	if len(b.chunks) > 0 {
		capacity = min(2*cap(b.chunks[len(b.chunks)-1]), maxChunkBytes)
	}
	// A record that is larger than a chunk fills its own, so offsets still fit in 16 bits.
	capacity = max(capacity, size)
	if capacity == maxChunkBytes {
		b.chunks = append(b.chunks, spareChunks.Get().(*[maxChunkBytes]byte)[:0])
	} else {
		b.chunks = append(b.chunks, make([]byte, 0, capacity))
	}
	b.bytes += capacity
}

// release ends the use of the buffer. It takes nil as an empty one.
func (b *buffer) release() {
	if b == nil || b.lent {
		return
	}
	for _, chunk := range b.chunks {
		if cap(chunk) == maxChunkBytes {
			spareChunks.Put((*[maxChunkBytes]byte)(chunk[:maxChunkBytes]))
		}
	}
}

// fetch brings the first few of some records into the processor's cache, and returns the rest. They lie
// anywhere, and reads that do not depend on one another wait for memory at the same time.
func (b *buffer) fetch(records []address) (rest []address) {
	const cacheLineBytes = 64
	count := min(len(records), 32)
	for _, a := range records[:count] {
		record := b.record(a)
		b.fetched += record[0] + record[min(cacheLineBytes, len(record))-1]
	}
	return records[count:]
}

// writeTo adds all versions that are not undone to a run.
func (b *buffer) writeTo(w *runWriter, u undone) error {
	var e storedEntry
	for _, id := range slices.Sorted(maps.Keys(b.groups)) {
		g := b.groups[id]
		rest := b.sorted(g, 0)
		for unfetched := rest; len(rest) > 0; {
			if len(rest) <= len(unfetched) {
				unfetched = b.fetch(rest)
			}
			versions := 1
			for !g.rising && versions < len(rest) && bytes.Equal(b.key(rest[versions]), b.key(rest[0])) {
				versions++
			}
			for _, a := range slices.Backward(rest[:versions]) {
				b.read(a, &e.Entry)
				if !u.shows(e.Version, Newest) {
					continue
				}
				if err := w.add(&e); err != nil {
					return err
				}
			}
			rest = rest[versions:]
		}
	}
	return nil
}
