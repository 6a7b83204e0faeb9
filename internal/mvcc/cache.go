package mvcc

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"sync"
	"sync/atomic"
)

const (
	cacheShards = 32
	// lastWritesPerShard sets how finely writes are told apart when a reader asks to fill the cache.
	lastWritesPerShard = 256
	// lastMissesPerShard sets how soon a key must be read again to be admitted.
	lastMissesPerShard = 2048
	// A shard has room for at least minChunks chunks, which sets how much is evicted at once.
	minChunks     = 16
	maxChunkBytes = 16 << 10
	// In a chunk, an item is its tag, since, the two lengths, the key and the stored record.
	itemHeaderBytes = 4 + 8 + 2 + 2
	// largeItemBytes is what a large item is charged for its place in the map.
	largeItemBytes = 128
	// indexItemBytes is about what a small one takes in the index.
	indexItemBytes = 16
	// Replaced items may take half as much as the live ones up to smallGarbageBytes in a shard, and an
	// eighth in a larger one. To get back under that, each new chunk moves up to maxMovedChunks old ones.
	smallGarbageBytes = 256 << 10
	maxMovedChunks    = 12
)

// batchNumber counts the batches of one database. A view has the number of the batch that made it.
type batchNumber uint64

// cache holds hot latest records, and the knowledge that a key is absent.
//
// Small items are appended to chunks that are never rewritten, so a hit costs no copy, and neither
// chunks nor index hold pointers for the garbage collector to follow. The oldest chunk goes when
// the budget is spent. It also goes, and its live items move on, when many items have been replaced, so
// that overwrites do not make the cache grow. Large records are shared, and are evicted at random.
//
// Invariant: an item is the key's state in every view from its "since" up to the writer's batch.
type cache struct {
	seed   maphash.Seed
	shards [cacheShards]cacheShard
	// aheadCredit is how many bytes may still be read ahead, and aheadBytes how many have been.
	aheadCredit, aheadBytes atomic.Int64
	// rareScans counts the scans under way that will not soon be repeated: see Reader.BeginRareScan.
	rareScans atomic.Int64
}

type cacheShard struct {
	mu    sync.Mutex
	index cacheIndex
	// chunks is oldest first, and the first has the number oldest.
	chunks [][]byte
	oldest int
	large  map[tag]item
	// smallBytes is the size of the items in the index.
	smallBytes, largeBytes, chunkBytes, budgetBytes int
	// lastWrites holds the last batch that wrote any key hashing to each slot.
	lastWrites [lastWritesPerShard]batchNumber
	// lastMisses holds the last key that a reader offered, among those hashing to each slot.
	lastMisses [lastMissesPerShard]tag
}

func newCache(budgetBytes int64) *cache {
	c := &cache{seed: maphash.MakeSeed()}
	for i := range c.shards {
		s := &c.shards[i]
		s.large = map[tag]item{}
		s.budgetBytes = int(budgetBytes / cacheShards)
		s.chunkBytes = min(max(s.budgetBytes/minChunks, 2*minSharedBytes), maxChunkBytes)
	}
	return c
}

func (c *cache) liveBytes() (total int64) {
	for i := range c.shards {
		s := &c.shards[i]
		s.mu.Lock()
		total += int64(s.smallBytes + s.largeBytes)
		s.mu.Unlock()
	}
	return total
}

func (c *cache) lock(key []byte) (t tag, shard *cacheShard, lastWrite *batchNumber) {
	hash := maphash.Bytes(c.seed, key)
	shard = &c.shards[hash%cacheShards]
	shard.mu.Lock()
	return tagOf(hash), shard, &shard.lastWrites[hash/cacheShards%lastWritesPerShard]
}

// get returns key's stored record as a reader at the given batch would find it.
func (c *cache) get(key []byte, at batchNumber) (stored []byte, hit bool) {
	t, shard, _ := c.lock(key)
	var it item
	if location, small := shard.index.get(t); small {
		encoded := shard.at(location)
		shard.mu.Unlock()
		it = decodeItem(encoded)
	} else {
		it = shard.large[t]
		shard.mu.Unlock()
	}
	return it.stored, it.since <= at && bytes.Equal(it.key, key)
}

// shared returns the stored record if it is cached and has memory of its own, and else nil.
func (c *cache) shared(key []byte, at batchNumber) []byte {
	if stored, hit := c.get(key, at); hit && len(stored) >= minSharedBytes {
		return stored
	}
	return nil
}

// fill offers what a reader found in the view of the given batch. A key is admitted on its second
// offer, so that reads spread over a large table do not push out what is hot.
//
// The offer is dropped if the writer may have written the key since. Otherwise this could happen:
//
//  1. A reader misses the cache, and finds the old record in Pebble.
//  2. The writer replaces the record, in the cache too.
//  3. The reader puts the old record into the cache, where later readers find it.
func (c *cache) fill(key, stored []byte, at batchNumber) {
	t, shard, lastWrite := c.lock(key)
	defer shard.mu.Unlock()
	lastMiss := &shard.lastMisses[t%lastMissesPerShard]
	if *lastMiss == t && *lastWrite <= at {
		shard.add(t, at, key, stored)
	}
	*lastMiss = t
}

// admit is fill for a key that is about to be read again.
func (c *cache) admit(key, stored []byte, at batchNumber) {
	t, shard, lastWrite := c.lock(key)
	defer shard.mu.Unlock()
	if *lastWrite <= at {
		shard.add(t, at, key, stored)
	}
}

// admitAhead is fill for a small record that nobody has asked for yet. It returns how much the cache has grown.
func (c *cache) admitAhead(key, stored []byte, at batchNumber) (bytes int) {
	t, shard, lastWrite := c.lock(key)
	defer shard.mu.Unlock()
	if _, cached := shard.index.get(t); cached || *lastWrite > at {
		return 0
	}
	shard.add(t, at, key, stored)
	return item{key: key, stored: stored}.size() + indexItemBytes
}

// write records the writer's change to key, before any reader can have a view of that batch.
func (c *cache) write(key, stored []byte, at batchNumber) {
	t, shard, lastWrite := c.lock(key)
	defer shard.mu.Unlock()
	*lastWrite = at
	shard.add(t, at, key, stored)
}

// forget is write for a record that is not worth caching.
func (c *cache) forget(key []byte, at batchNumber) {
	t, shard, lastWrite := c.lock(key)
	defer shard.mu.Unlock()
	*lastWrite = at
	shard.remove(t)
}

// clear is forget for all keys.
func (c *cache) clear(at batchNumber) {
	c.aheadBytes.Store(0)
	for i := range c.shards {
		s := &c.shards[i]
		s.mu.Lock()
		for slot := range s.lastWrites {
			s.lastWrites[slot] = at
		}
		s.index = cacheIndex{}
		s.chunks = nil
		s.large = map[tag]item{}
		s.smallBytes = 0
		s.largeBytes = 0
		s.mu.Unlock()
	}
}

// resize sets the budget, and evicts what lies beyond it.
func (c *cache) resize(budgetBytes int64) {
	for i := range c.shards {
		s := &c.shards[i]
		s.mu.Lock()
		s.budgetBytes = int(budgetBytes / cacheShards)
		s.shrink()
		s.mu.Unlock()
	}
}

func (s *cacheShard) usedBytes() int {
	return len(s.chunks)*s.chunkBytes + s.index.bytes() + s.largeBytes
}

func (s *cacheShard) at(p location) []byte { return s.chunks[p.chunksAfter(s.oldest)][p.offset():] }

func (s *cacheShard) remove(t tag) {
	if p, found := s.index.remove(t); found {
		s.smallBytes -= decodeItem(s.at(p)).size()
	} else if it, found := s.large[t]; found {
		s.largeBytes -= it.size() + largeItemBytes
		delete(s.large, t)
	}
}

func (s *cacheShard) add(t tag, since batchNumber, key, stored []byte) {
	s.remove(t)
	switch size := len(key) + len(stored); {
	case size > s.budgetBytes/minChunks:
		return
	case size >= minSharedBytes:
		if len(stored) < minSharedBytes {
			stored = bytes.Clone(stored) // It would keep a whole slab of values alive.
		}
		s.large[t] = item{t, since, bytes.Clone(key), stored}
		s.largeBytes += s.large[t].size() + largeItemBytes
	default:
		chunks := len(s.chunks)
		s.append(item{t, since, key, stored})
		if len(s.chunks) == chunks {
			return
		}
		for moved := 0; moved < maxMovedChunks && s.hasMuchGarbage(); moved++ {
			s.dropOldest(true)
		}
	}
	s.shrink()
}

// hasMuchGarbage leaves the last chunk aside, which is still being filled.
func (s *cacheShard) hasMuchGarbage() bool {
	full := len(s.chunks) - 1
	return full > 1 && full*s.chunkBytes-s.smallBytes > min(s.smallBytes/2, max(s.smallBytes/8, smallGarbageBytes))
}

func (s *cacheShard) shrink() {
	for {
		chunkBytes := len(s.chunks) * s.chunkBytes
		if s.usedBytes() <= s.budgetBytes || chunkBytes+s.largeBytes == 0 {
			return
		}
		if chunkBytes > s.largeBytes {
			s.dropOldest(false)
			continue
		}
		for victim := range s.large {
			s.remove(victim)
			break
		}
	}
}

func (s *cacheShard) append(it item) {
	if len(s.chunks) == 0 || len(s.chunks[len(s.chunks)-1])+it.size() > s.chunkBytes {
		s.chunks = append(s.chunks, make([]byte, 0, s.chunkBytes))
	}
	last := len(s.chunks) - 1
	s.index.set(it.tag, locationOf(s.oldest+last, len(s.chunks[last])))
	s.smallBytes += it.size()
	s.chunks[last] = it.append(s.chunks[last])
}

func (s *cacheShard) dropOldest(keepLive bool) {
	for chunk, offset := s.chunks[0], 0; offset < len(chunk); {
		it := decodeItem(chunk[offset:])
		if p, found := s.index.get(it.tag); found && p == locationOf(s.oldest, offset) {
			s.remove(it.tag)
			if keepLive {
				s.append(it)
			}
		}
		offset += it.size()
	}
	s.chunks[0] = nil
	s.chunks = s.chunks[1:]
	s.oldest = s.oldest + 1
}

type item struct {
	tag         tag
	since       batchNumber
	key, stored []byte
}

func (it item) size() int { return itemHeaderBytes + len(it.key) + len(it.stored) }

func (it item) append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint32(dst, uint32(it.tag))
	dst = binary.LittleEndian.AppendUint64(dst, uint64(it.since))
	dst = binary.LittleEndian.AppendUint16(dst, uint16(len(it.key)))
	dst = binary.LittleEndian.AppendUint16(dst, uint16(len(it.stored)))
	return append(append(dst, it.key...), it.stored...)
}

func decodeItem(b []byte) item {
	keyEnd := itemHeaderBytes + int(binary.LittleEndian.Uint16(b[12:]))
	end := keyEnd + int(binary.LittleEndian.Uint16(b[14:]))
	return item{
		tag:    tag(binary.LittleEndian.Uint32(b)),
		since:  batchNumber(binary.LittleEndian.Uint64(b[4:])),
		key:    b[itemHeaderBytes:keyEnd],
		stored: b[keyEnd:end:end],
	}
}
