package mvcc

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// maxRecordCacheBytes keeps the record cache to what is hot. The rest is cached once, in blocks.
	maxRecordCacheBytes = 32 << 20
	// recordCacheShare is the part of the caches' memory that the record cache gets at most.
	recordCacheShare = 4
	// Without index blocks and filters, each read would cost many. So the block cache always keeps
	// this part of its greatest size.
	minBlockCacheShare = 16

	// Pebble divides its cache into four shards for each processor, and each must hold a few index blocks.
	firstBlockBytesPerProcessor = 8 << 20
	// A full block cache grows by one byte for each missesPerGrowth bytes that it misses.
	missesPerGrowth = 4
	// growthCheckBytes is how much is read from files between two looks at the misses.
	growthCheckBytes = 1 << 20
)

// caches divides the memory that the store may use for caching.
//
// The block cache takes what the work needs, and not all that it may have. It starts small, and grows
// while it is full and misses. So it stops growing once the blocks in use fit, and data that is read
// only once makes it grow by a fraction of its size.
type caches struct {
	blocks         *pebble.Cache
	maxRecordBytes int64
	readBytes      atomic.Int64

	mu         sync.Mutex
	limitBytes int64
	records    *cache // the present database's
	// Invariant: blockBytes is the lesser of wantedBlockBytes and what limitBytes leaves.
	blockBytes, wantedBlockBytes int64
	misses                       int64 // of the block cache, at the last look
	// Pebble cannot resize its cache, but it can set a part aside. This gives that part back.
	releaseSetAside func()
}

func newCaches(maxBytes int64) *caches {
	c := &caches{
		blocks: pebble.NewCache(maxBytes), maxRecordBytes: recordCacheBytes(maxBytes),
		limitBytes: maxBytes, releaseSetAside: func() {},
		wantedBlockBytes: int64(runtime.GOMAXPROCS(0)) * firstBlockBytesPerProcessor,
	}
	c.resizeBlocksLocked()
	return c
}

func recordCacheBytes(limitBytes int64) int64 {
	return min(limitBytes/recordCacheShare, maxRecordCacheBytes)
}

// use replaces the record cache. The old one is emptied, though old views may still consult it.
func (c *caches) use(records *cache) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.records != nil {
		c.records.resize(0)
	}
	c.records = records
	records.resize(recordCacheBytes(c.limitBytes))
}

// LimitCaches sets what the caches may hold together, and evicts what lies beyond that.
func (s *Store) LimitCaches(limitBytes int64) {
	c := s.caches
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limitBytes = limitBytes
	c.records.resize(recordCacheBytes(limitBytes))
	c.resizeBlocksLocked()
}

// noteRead is told of each read from a table file, since those are the moments when misses happen.
func (c *caches) noteRead(bytes int) {
	total := c.readBytes.Add(int64(bytes))
	if total%growthCheckBytes >= int64(bytes) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	metrics := c.blocks.Metrics()
	missedBytes := (metrics.Misses - c.misses) * blockBytes
	c.misses = metrics.Misses
	isFull := metrics.Size > c.blockBytes*3/4
	if isFull && c.blockBytes >= c.wantedBlockBytes {
		c.wantedBlockBytes += missedBytes / missesPerGrowth
		c.resizeBlocksLocked()
	}
}

func (c *caches) resizeBlocksLocked() {
	allowed := max(c.limitBytes-recordCacheBytes(c.limitBytes), c.blocks.MaxSize()/minBlockCacheShare)
	bytes := min(c.wantedBlockBytes, allowed)
	if bytes == c.blockBytes {
		return
	}
	c.blockBytes = bytes
	// In the other order, both parts would be set aside for a moment, and all blocks evicted.
	c.releaseSetAside()
	c.releaseSetAside = c.blocks.Reserve(int(c.blocks.MaxSize() - bytes))
}
