package types

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// The hashes here have PostgreSQL's values, because a dump puts each row straight into the
// partition that PostgreSQL chose for it. The function is Bob Jenkins's lookup3.

const partitionSeed = 0x7A5B22367996DCFD

// Hashable reports whether [PartitionHash] takes values of a type.
func (t *Type) Hashable() bool {
	return slices.ContainsFunc([]*Type{Bool, Int2, Int4, Int8, Oid, Date, Timestamp, TimestampTZ, Text, Varchar, Bpchar, UUID, Bytea}, t.Base().Is)
}

// PartitionHash returns the number whose remainder says which partition takes a key.
func PartitionHash(key []Value) (sum uint64) {
	for _, v := range key {
		var data string
		switch v.Kind() {
		case KindNull:
			continue
		case KindInt:
			// The halves are folded so that a small number hashes alike at any width.
			low := uint32(v.Int())
			high := uint32(v.Int() >> 32)
			if v.Int() < 0 {
				high = ^high
			}
			data = string(binary.LittleEndian.AppendUint32(nil, low^high))
		case KindPadded:
			data = strings.TrimRight(v.Text(), " ")
		default:
			data = v.Text()
		}
		sum ^= HashBytes(data, partitionSeed) + 0x49a0f4dd15e5a8e3 + sum<<54 + sum>>7
	}
	return sum
}

// HashBytes hashes a string. Under the seed zero, the lower half is what hashtext gives.
func HashBytes(data string, seed uint64) uint64 {
	const blockBytes = 12
	start := 0x9e3779b9 + 3923095 + uint32(len(data))
	h := lookup3{start, start, start}
	if seed != 0 {
		h[0], h[1] = h[0]+uint32(seed>>32), h[1]+uint32(seed)
		h.mix()
	}
	for ; len(data) >= blockBytes; data = data[blockBytes:] {
		h.add([]byte(data[:blockBytes]))
		h.mix()
	}
	var last [blockBytes]byte
	copy(last[:8], data)
	copy(last[9:], data[min(8, len(data)):]) // the third word's lowest byte stays empty
	h.add(last[:])
	for i, turn := range [...]int{14, 11, 25, 16, 4, 14, 24} {
		x, y := &h[(i+2)%3], h[(i+1)%3]
		*x = (*x ^ y) - bits.RotateLeft32(y, turn)
	}
	return uint64(h[1])<<32 | uint64(h[2])
}

type lookup3 [3]uint32

func (h *lookup3) add(block []byte) {
	for i := range h {
		h[i] += binary.LittleEndian.Uint32(block[4*i:])
	}
}

func (h *lookup3) mix() {
	for i, turn := range [...]int{4, 6, 8, 16, 19, 4} {
		x := &h[i%3]
		y := &h[(i+1)%3]
		z := &h[(i+2)%3]
		*x = (*x - *z) ^ bits.RotateLeft32(*z, turn)
		*z += *y
	}
}
