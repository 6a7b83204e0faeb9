package lockmgr

import (
	"slices"
	"sort"

	"github.com/quoratedb/quorate/internal/spill"
	"github.com/quoratedb/quorate/internal/wire"
)

// recentLocks is how many of its latest locks a set is sure to remember. A statement often locks a batch
// of rows, and then asks for each again.
const recentLocks = 2048

// encodedLockBytes is about what a lock takes on disk, beside its key.
const encodedLockBytes = 3

// heldLocks lists a set's locks in the order of granting. The middle of a long list lies on disk, and is
// read only to reacquire it. A set that asks for such a lock again holds it twice. The table allows that
// of bulk locks alone, so the first bulkFrom stay in memory.
//
//	inMemory[:bulkFrom]    chunks...    inMemory[bulkFrom:]
type heldLocks struct {
	inMemory []Lock
	file     *spill.File
	chunks   []lockChunk
	// onDisk counts the locks in chunks.
	onDisk int
	// ofTables repeats those among them that are not of rows, which are never held twice.
	ofTables []placedLock
}

// lockChunk is the locks from one place in the list on, up to the next chunk.
type lockChunk struct {
	first  int
	extent spill.Extent
}

type placedLock struct {
	Lock
	place int
}

func (h *heldLocks) len() int { return len(h.inMemory) + h.onDisk }

func (h *heldLocks) add(locks ...Lock) { h.inMemory = append(h.inMemory, locks...) }

// remembered returns the locks from a place on, but for the row locks on disk.
func (h *heldLocks) remembered(from int) []Lock {
	if h.onDisk == 0 || from >= bulkFrom+h.onDisk {
		return h.inMemory[from-h.onDisk:]
	}
	locks := slices.Clone(h.inMemory[min(from, bulkFrom):])
	for _, lock := range h.ofTables[h.tablesBefore(from):] {
		locks = append(locks, lock.Lock)
	}
	return locks
}

func (h *heldLocks) tablesBefore(place int) int {
	return sort.Search(len(h.ofTables), func(i int) bool { return h.ofTables[i].place >= place })
}

func (h *heldLocks) chunksBefore(place int) int {
	return sort.Search(len(h.chunks), func(i int) bool { return h.chunks[i].first >= place })
}

func (h *heldLocks) truncate(keep int) {
	h.chunks = h.chunks[:h.chunksBefore(keep)]
	h.ofTables = h.ofTables[:h.tablesBefore(keep)]
	h.onDisk = min(h.onDisk, max(keep-bulkFrom, 0))
	h.inMemory = slices.Delete(h.inMemory, keep-h.onDisk, len(h.inMemory))
}

// read returns some of the locks from a place on. It returns at least one, if there is any.
func (h *heldLocks) read(from int) ([]Lock, error) {
	switch {
	case h.onDisk == 0 || from >= bulkFrom+h.onDisk:
		return h.inMemory[min(from-h.onDisk, len(h.inMemory)):], nil
	case from < bulkFrom:
		return h.inMemory[from:bulkFrom], nil
	}
	next := h.chunksBefore(from + 1)
	chunk := h.chunks[next-1]
	end := bulkFrom + h.onDisk
	if next < len(h.chunks) {
		end = h.chunks[next].first
	}
	encoded, err := h.file.Read(chunk.extent)
	if err != nil {
		return nil, err
	}
	return wire.ReadList(wire.NewReader(encoded), readLock)[from-chunk.first : end-chunk.first], nil
}

func (h *heldLocks) clear() {
	h.file.Close()
	*h = heldLocks{}
}

// spillOldLocks moves locks to disk, if the set has many in memory.
func (s *Set) spillOldLocks() (err error) {
	h := &s.held
	if len(h.inMemory) < bulkFrom+2*recentLocks {
		return nil
	}
	file := h.file
	if file == nil {
		if file, err = spill.NewFile(s.client.node.Scratch(), "locks"); err != nil {
			return err
		}
	}
	old := h.inMemory[bulkFrom : len(h.inMemory)-recentLocks]
	size := 0
	for i := range old {
		size += len(old[i].Key)
	}
	encoded := make(wire.Writer, 0, size+encodedLockBytes*(len(old)+1))
	wire.WriteList(&encoded, old, writeLock)
	extent, err := file.Append(encoded)

	s.mu.Lock()
	defer s.mu.Unlock()
	h.file = file
	if err != nil {
		return err
	}
	first := h.onDisk + bulkFrom
	for i, lock := range old {
		if lock.Mode.OfRow() {
			s.unreserve(old[i : i+1])
		} else {
			h.ofTables = append(h.ofTables, placedLock{lock, first + i})
		}
	}
	h.chunks = append(h.chunks, lockChunk{first, extent})
	h.onDisk += len(old)
	h.inMemory = slices.Delete(h.inMemory, bulkFrom, bulkFrom+len(old))
	return nil
}
