package mvcc

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"sync"
)

const (
	cacheShards = 32
	// stampsPerShard sets how finely writes are told apart when a reader asks to fill the cache.
	stampsPerShard = 256
	// A shard has room for at least minChunks chunks, which sets how much is evicted at once.
	minChunks     = 16
	maxChunkBytes = 256 << 10

	// An item is its hash, since, the two lengths, the key and the stored record.
	itemHeaderBytes = 8 + 8 + 4 + 4
	// indexBytesPerItem is what an item is charged for its place in the map.
	indexBytesPerItem = 40
)

// epoch numbers the batches of one database, and the views that they leave behind.
type epoch uint64

// cache holds hot latest records, and the knowledge that a key is absent.
//
// Items are appended to chunks that are never rewritten, so a hit costs no copy, and neither
// chunks nor index hold pointers for the garbage collector to follow. The oldest chunk goes when
// the budget is spent. It also goes, and its live items move on, when most items are superseded, so
// that overwrites do not make the cache grow.
//
// Invariant: an item is the key's state at every epoch from its "since" up to the writer's.
type cache struct {
	seed   maphash.Seed
	shards [cacheShards]cacheShard
}

type cacheShard struct {
	mu    sync.Mutex
	index map[uint64]itemPlace
	// chunks is oldest first, and the first has the number oldest.
	chunks [][]byte
	oldest uint32
	// liveBytes is the size of the items in the index.
	liveBytes, chunkBytes, budgetBytes int
	// stamps holds the last epoch that wrote any key hashing to each slot.
	stamps [stampsPerShard]epoch
}

type itemPlace struct{ chunk, offset, size uint32 }

func newCache(budgetBytes int64) *cache {
	c := &cache{seed: maphash.MakeSeed()}
	for i := range c.shards {
		s := &c.shards[i]
		s.index, s.budgetBytes = map[uint64]itemPlace{}, int(budgetBytes/cacheShards)
		s.chunkBytes = min(s.budgetBytes/minChunks, maxChunkBytes)
	}
	return c
}

func (c *cache) liveBytes() (total int64) {
	for i := range c.shards {
		s := &c.shards[i]
		s.mu.Lock()
		total += int64(s.liveBytes)
		s.mu.Unlock()
	}
	return total
}

func (c *cache) lock(key []byte) (hash uint64, shard *cacheShard, stamp *epoch) {
	hash = maphash.Bytes(c.seed, key)
	shard = &c.shards[hash%cacheShards]
	shard.mu.Lock()
	return hash, shard, &shard.stamps[hash/cacheShards%stampsPerShard]
}

// get returns key's stored record as a reader at the given epoch would find it.
func (c *cache) get(key []byte, at epoch) (stored []byte, hit bool) {
	hash, shard, _ := c.lock(key)
	place, ok := shard.index[hash]
	if !ok {
		shard.mu.Unlock()
		return nil, false
	}
	chunk := shard.chunks[place.chunk-shard.oldest]
	shard.mu.Unlock()
	it := decodeItem(chunk[place.offset:])
	return it.stored, it.since <= at && bytes.Equal(it.key, key)
}

// fill offers what a reader found at the given epoch. It is dropped if the writer may have
// touched the key since.
func (c *cache) fill(key, stored []byte, at epoch) {
	hash, shard, stamp := c.lock(key)
	defer shard.mu.Unlock()
	if *stamp <= at {
		shard.add(item{hash, at, key, stored})
	}
}

// write records the writer's change to key, before any reader can be at that epoch.
func (c *cache) write(key, stored []byte, at epoch) {
	hash, shard, stamp := c.lock(key)
	defer shard.mu.Unlock()
	*stamp = at
	shard.add(item{hash, at, key, stored})
}

// forget is write for a record that is not worth keeping.
func (c *cache) forget(key []byte, at epoch) {
	hash, shard, stamp := c.lock(key)
	defer shard.mu.Unlock()
	*stamp = at
	shard.remove(hash)
}

func (s *cacheShard) remove(hash uint64) {
	s.liveBytes -= int(s.index[hash].size)
	delete(s.index, hash)
}

func (s *cacheShard) add(it item) {
	if it.size() > s.chunkBytes {
		s.remove(it.hash)
		return
	}
	chunks := len(s.chunks)
	if s.place(it); len(s.chunks) == chunks {
		return
	}
	if usedBytes := chunks * s.chunkBytes; chunks > 1 && usedBytes > 2*s.liveBytes {
		s.dropOldest(true)
	}
	for len(s.chunks)*s.chunkBytes+len(s.index)*indexBytesPerItem > s.budgetBytes {
		s.dropOldest(false)
	}
}

func (s *cacheShard) place(it item) {
	if len(s.chunks) == 0 || len(s.chunks[len(s.chunks)-1])+it.size() > s.chunkBytes {
		s.chunks = append(s.chunks, make([]byte, 0, s.chunkBytes))
	}
	last := len(s.chunks) - 1
	s.liveBytes += it.size() - int(s.index[it.hash].size)
	s.index[it.hash] = itemPlace{s.oldest + uint32(last), uint32(len(s.chunks[last])), uint32(it.size())}
	s.chunks[last] = it.append(s.chunks[last])
}

func (s *cacheShard) dropOldest(keepLive bool) {
	for chunk, offset := s.chunks[0], 0; offset < len(chunk); {
		it := decodeItem(chunk[offset:])
		if s.index[it.hash] == (itemPlace{s.oldest, uint32(offset), uint32(it.size())}) {
			if keepLive {
				s.place(it)
			} else {
				s.remove(it.hash)
			}
		}
		offset += it.size()
	}
	s.chunks[0] = nil
	s.chunks, s.oldest = s.chunks[1:], s.oldest+1
}

type item struct {
	hash        uint64
	since       epoch
	key, stored []byte
}

func (it item) size() int { return itemHeaderBytes + len(it.key) + len(it.stored) }

func (it item) append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, it.hash)
	dst = binary.LittleEndian.AppendUint64(dst, uint64(it.since))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(it.key)))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(it.stored)))
	return append(append(dst, it.key...), it.stored...)
}

func decodeItem(b []byte) item {
	keyEnd := itemHeaderBytes + binary.LittleEndian.Uint32(b[16:])
	end := keyEnd + binary.LittleEndian.Uint32(b[20:])
	return item{
		hash:   binary.LittleEndian.Uint64(b),
		since:  epoch(binary.LittleEndian.Uint64(b[8:])),
		key:    b[itemHeaderBytes:keyEnd],
		stored: b[keyEnd:end:end],
	}
}
