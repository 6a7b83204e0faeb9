package spill

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
)

// GroupBytes is the length of the prefix that names a table or an index. Keys that share it are a group.
// A statement writes several groups in turn, and often each in order.
const GroupBytes = 8

// groupID is that prefix as a number, so groups are in the order of their keys.
type groupID uint64

func groupOf(key []byte) groupID { return groupID(wordAt(key, 0)) }

// wordAt returns eight bytes of a key, with zeros past its end.
func wordAt(key []byte, offset int) uint64 {
	if offset+8 <= len(key) {
		return binary.BigEndian.Uint64(key[offset:])
	}
	var padded [8]byte
	copy(padded[:], key[min(offset, len(key)):])
	return binary.BigEndian.Uint64(padded[:])
}

// group is a buffer's records of one group.
type group struct {
	id groupID
	// records is in the order of writing. If rising is set, so are their keys, with none twice.
	records []address
	rising  bool
	// greatest is the record with the greatest key.
	greatest address

	// slots is a hash table with the newest record of each key among the first hashed.
	slots  []slot
	hashed int
	// inTree counts the first records, which the buffer's tree has. listed is set while it is in buffer.behind.
	inTree int
	listed bool

	first [4]address // room for the usual number of records
}

// slot is an entry of a hash table. The tag is a part of the key's hash, and 0 in a free slot.
type slot struct {
	tag    uint32
	record address
}

// groupOverheadBytes is about the memory of a group with few records.
const groupOverheadBytes = 160

var hashSeed = maphash.MakeSeed()

func hashOf(key []byte) uint64 { return maphash.Bytes(hashSeed, key) }

func tagOf(key []byte) uint32 { return uint32(hashOf(key)) | 1<<31 }

// group returns nil if the buffer has no record of a group.
func (b *buffer) group(id groupID) *group {
	if b.recent == nil || b.recent.id != id {
		b.recent = b.groups[id]
	}
	return b.recent
}

func (b *buffer) addToGroup(a address, key []byte) {
	id := groupOf(key)
	g := b.group(id)
	switch {
	case g == nil:
		g = &group{id: id, rising: true, greatest: a}
		g.records = g.first[:0]
		b.groups[id] = g
		b.bytes += groupOverheadBytes
	case b.beyond(g, key):
		g.greatest = a
	default:
		g.rising = false
	}
	g.records = append(g.records, a)
	if !g.listed {
		g.listed = true
		b.behind = append(b.behind, g)
	}
}

func (b *buffer) beyond(g *group, key []byte) bool { return bytes.Compare(key, b.key(g.greatest)) > 0 }

// find returns the record of a key that a snapshot sees, or noAddress.
func (b *buffer) find(key []byte, snapshot Version, u undone) address {
	if b == nil || snapshot <= b.base {
		return noAddress
	}
	g := b.group(groupOf(key))
	if g == nil || b.beyond(g, key) || b.version(g.records[0]) > snapshot {
		return noAddress
	}
	if g.hashed < len(g.records) {
		b.hashRecords(g, u)
	}
	if s := b.slotFor(g, key, tagOf(key)); s.tag != 0 {
		return b.visible(s.record, snapshot, u)
	}
	return noAddress
}

// hashRecords brings a group's hash table up to date.
func (b *buffer) hashRecords(g *group, u undone) {
	if needed := len(g.records)*3/2 + 1; needed > len(g.slots) {
		g.growSlots(max(8, 1<<bits.Len(uint(needed))))
	}
	for _, a := range g.records[g.hashed:] {
		key := b.key(a)
		tag := tagOf(key)
		s := b.slotFor(g, key, tag)
		if s.tag != 0 {
			b.link(a, s.record, u)
		}
		*s = slot{tag, a}
	}
	g.hashed = len(g.records)
}

// slotFor returns the slot that has a key, or else the free one where it belongs.
func (b *buffer) slotFor(g *group, key []byte, tag uint32) *slot {
	mask := uint32(len(g.slots) - 1)
	for i := tag; ; i++ {
		s := &g.slots[i&mask]
		if s.tag == 0 || s.tag == tag && bytes.Equal(b.key(s.record), key) {
			return s
		}
	}
}

// growSlots moves the hash table to a larger one, whose size is a power of two.
func (g *group) growSlots(size int) {
	old := g.slots
	g.slots = make([]slot, size)
	mask := uint32(size - 1)
	for _, s := range old {
		if s.tag == 0 {
			continue
		}
		i := s.tag
		for g.slots[i&mask].tag != 0 {
			i++
		}
		g.slots[i&mask] = s
	}
}
