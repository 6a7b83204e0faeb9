package mvcc

// cacheIndex maps tags to locations, in one word for each. A lookup in a large one misses the
// processor's caches once, where Go's map does so three times and takes three times the memory.
// It probes linearly. Its zero value is empty.
type cacheIndex struct {
	// A slot is a tag above a location, or 0.
	slots []uint64
	used  int
}

// tag is the part of a key's hash that the cache knows it by. Keys with one tag evict each other.
type tag uint32

// location is a chunk's number, as far as it fits, above an offset in the chunk.
type location uint64

const (
	offsetBits   = 16
	locationBits = 20 + offsetBits
	locationMask = 1<<locationBits - 1
	minSlots     = 64
)

func tagOf(hash uint64) tag { return max(tag(hash>>locationBits), 1) }

func locationOf(chunk, offset int) location { return location(chunk<<offsetBits|offset) & locationMask }

func (p location) offset() int { return int(p & (1<<offsetBits - 1)) }

func (p location) chunksAfter(chunk int) int {
	return int((p - locationOf(chunk, 0)) & locationMask >> offsetBits)
}

func (x *cacheIndex) bytes() int { return 8 * len(x.slots) }

// find returns the slot that has a tag, or else the free one where it belongs.
func (x *cacheIndex) find(t tag) int {
	mask := len(x.slots) - 1
	i := int(t) & mask
	for x.slots[i] != 0 && tag(x.slots[i]>>locationBits) != t {
		i = (i + 1) & mask
	}
	return i
}

func (x *cacheIndex) get(t tag) (location, bool) {
	if x.used == 0 {
		return 0, false
	}
	slot := x.slots[x.find(t)]
	return location(slot & locationMask), slot != 0
}

// set adds a tag that is absent.
func (x *cacheIndex) set(t tag, p location) {
	x.used++
	if 3*x.used > 2*len(x.slots) {
		old := x.slots
		x.slots = make([]uint64, max(2*len(old), minSlots))
		for _, slot := range old {
			if slot != 0 {
				x.slots[x.find(tag(slot>>locationBits))] = slot
			}
		}
	}
	x.slots[x.find(t)] = uint64(t)<<locationBits | uint64(p)
}

func (x *cacheIndex) remove(t tag) (location, bool) {
	p, found := x.get(t)
	if !found {
		return 0, false
	}
	// Each later slot of the run moves back into the hole, unless that would put it before its home.
	hole := x.find(t)
	mask := len(x.slots) - 1
	for i := (hole + 1) & mask; x.slots[i] != 0; i = (i + 1) & mask {
		if home := int(x.slots[i]>>locationBits) & mask; (i-home)&mask >= (i-hole)&mask {
			x.slots[hole] = x.slots[i]
			hole = i
		}
	}
	x.slots[hole] = 0
	x.used--
	return p, true
}
