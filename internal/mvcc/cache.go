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
	// chunksPerShard sets how much of a shard is evicted at once.
	chunksPerShard = 32

	// An item is its hash, since, the two lengths, the key and the stored record.
	itemHeaderBytes = 8 + 8 + 4 + 4
	// indexBytesPerItem is what an item is charged for its place in the map.
	indexBytesPerItem = 32
)

// epoch numbers the batches of one database, and the views that they leave behind.
type epoch uint64

// cache holds hot latest records, and the knowledge that a key is absent.
//
// Items are appended to chunks that are never rewritten, so a hit costs no copy, and neither
// chunks nor index hold pointers for the garbage collector to follow. The oldest chunk goes first.
//
// Invariant: an item is the key's state at every epoch from its "since" up to the writer's.
type cache struct {
	seed       maphash.Seed
	chunkBytes int
	shards     [cacheShards]cacheShard
}

type cacheShard struct {
	mu    sync.Mutex
	index map[uint64]itemPlace
	// chunks is a ring: chunk number n is at n % chunksPerShard.
	chunks [chunksPerShard][]byte
	newest uint32
	// charged is how much of the newest chunk's budget is spent.
	charged int
	// stamps holds the last epoch that wrote any key hashing to each slot.
	stamps [stampsPerShard]epoch
}

type itemPlace struct{ chunk, offset uint32 }

func newCache(budgetBytes int64) *cache {
	c := &cache{seed: maphash.MakeSeed(), chunkBytes: int(budgetBytes / cacheShards / chunksPerShard)}
	for i := range c.shards {
		c.shards[i].index = map[uint64]itemPlace{}
	}
	return c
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
	chunk := shard.chunks[place.chunk%chunksPerShard]
	shard.mu.Unlock()
	if !ok {
		return nil, false
	}
	it, _ := decodeItem(chunk[place.offset:])
	return it.stored, it.since <= at && bytes.Equal(it.key, key)
}

// fill offers what a reader found at the given epoch. It is dropped if the writer may have
// touched the key since.
func (c *cache) fill(key, stored []byte, at epoch) {
	hash, shard, stamp := c.lock(key)
	defer shard.mu.Unlock()
	if *stamp <= at {
		shard.add(item{hash, at, key, stored}, c.chunkBytes)
	}
}

// write records the writer's change to key, before any reader can be at that epoch.
func (c *cache) write(key, stored []byte, at epoch) {
	hash, shard, stamp := c.lock(key)
	defer shard.mu.Unlock()
	*stamp = at
	shard.add(item{hash, at, key, stored}, c.chunkBytes)
}

// forget is write for a record that is not worth keeping.
func (c *cache) forget(key []byte, at epoch) {
	hash, shard, stamp := c.lock(key)
	defer shard.mu.Unlock()
	*stamp = at
	delete(shard.index, hash)
}

func (s *cacheShard) add(it item, chunkBytes int) {
	cost := itemHeaderBytes + len(it.key) + len(it.stored) + indexBytesPerItem
	if cost > chunkBytes {
		delete(s.index, it.hash)
		return
	}
	if s.charged+cost > chunkBytes {
		s.newest++
		s.charged = 0
		s.evict(s.newest - chunksPerShard)
	}
	chunk := &s.chunks[s.newest%chunksPerShard]
	if *chunk == nil {
		*chunk = make([]byte, 0, chunkBytes)
	}
	s.index[it.hash] = itemPlace{s.newest, uint32(len(*chunk))}
	*chunk = it.append(*chunk)
	s.charged += cost
}

func (s *cacheShard) evict(number uint32) {
	chunk := &s.chunks[number%chunksPerShard]
	for rest := *chunk; len(rest) > 0; {
		var it item
		it, rest = decodeItem(rest)
		if s.index[it.hash].chunk == number {
			delete(s.index, it.hash)
		}
	}
	*chunk = nil
}

type item struct {
	hash        uint64
	since       epoch
	key, stored []byte
}

func (it item) append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, it.hash)
	dst = binary.LittleEndian.AppendUint64(dst, uint64(it.since))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(it.key)))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(it.stored)))
	return append(append(dst, it.key...), it.stored...)
}

func decodeItem(b []byte) (it item, rest []byte) {
	keyEnd := itemHeaderBytes + binary.LittleEndian.Uint32(b[16:])
	end := keyEnd + binary.LittleEndian.Uint32(b[20:])
	return item{
		hash:   binary.LittleEndian.Uint64(b),
		since:  epoch(binary.LittleEndian.Uint64(b[8:])),
		key:    b[itemHeaderBytes:keyEnd],
		stored: b[keyEnd:end:end],
	}, b[end:]
}
