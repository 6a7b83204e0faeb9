package mvcc

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// hotRecordBytes is the record cache's room for what is written, or read twice. Rows that are read ahead add to it.
	hotRecordBytes = 32 << 20
	// recordCacheShare is the part of the caches' memory that the record cache gets at most.
	recordCacheShare = 4
	// Without index blocks and filters, each read would cost many. So the block cache always keeps
	// this part of its greatest size.
	minBlockCacheShare = 16

	// Pebble divides its cache into four shards for each processor, and each must hold a few index blocks.
	workingBlockBytesPerProcessor = 8 << 20
	// Each flush leaves a few blocks in the cache, which nobody may want. So it starts at idleBlockBytes, and
	// doubles at each look until it has its working size.
	idleBlockBytes = 1 << 20
	// For so many bytes that a full block cache misses, point reads are offered one. Of so many that they
	// leave, the block cache gets one.
	missesPerOffer  = 2
	offersPerGrowth = 2
	// growthCheckBytes is how much is read from files between two looks at the misses.
	growthCheckBytes = 1 << 20
)

// caches divides the memory that the store may use for caching.
//
// They take what the work needs, and not all that they may have. They start small, and grow while the
// block cache is full and misses. So they stop growing once the data in use fits, and data that is read
// only once makes them grow by a fraction of its size.
//
// Each step of growth is first offered to point reads, as credit for reading ahead into the record cache.
// What they leave goes to the block cache. What they take, the block cache gives up, since it no longer
// needs those rows. So a table is cached as records if it is read by key, and as blocks if it is scanned.
type caches struct {
	blocks *pebble.Cache
	// workingBlockBytes is what the block cache does not give up to the record cache.
	workingBlockBytes int64
	readBytes, reads  atomic.Int64

	mu         sync.Mutex
	limitBytes int64
	records    *cache // the present database's
	// Invariant: blockBytes is the lesser of wantedBlockBytes and what limitBytes leaves.
	blockBytes, wantedBlockBytes int64
	// offeredBytes is the credit that point reads got at the last look.
	offeredBytes int64
	misses       int64 // of the block cache, at the last look
	// Pebble cannot resize its cache, but it can set a part aside. This gives that part back.
	releaseSetAside func()
}

func newCaches(maxBytes int64) *caches {
	c := &caches{
		blocks: pebble.NewCache(maxBytes), workingBlockBytes: int64(runtime.GOMAXPROCS(0)) * workingBlockBytesPerProcessor,
		limitBytes: maxBytes, wantedBlockBytes: idleBlockBytes, releaseSetAside: func() {},
	}
	c.resizeBlocksLocked()
	return c
}

// newRecords returns a record cache for use.
func (c *caches) newRecords() *cache {
	return newCache(min(c.blocks.MaxSize()/recordCacheShare, hotRecordBytes))
}

func (c *caches) recordBytesLocked() int64 {
	wanted := int64(hotRecordBytes)
	if c.records != nil {
		wanted += c.records.aheadBytes.Load()
	}
	return min(wanted, c.limitBytes/recordCacheShare)
}

// use replaces the record cache. The old one is emptied, though old views may still consult it.
func (c *caches) use(records *cache) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.records != nil {
		c.records.resize(0)
		c.records.aheadCredit.Store(0)
	}
	c.records = records
	c.offeredBytes = 0
	records.resize(c.recordBytesLocked())
}

// LimitCaches sets what the caches may hold together, and evicts what lies beyond that.
func (s *Store) LimitCaches(limitBytes int64) {
	c := s.caches
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limitBytes = limitBytes
	c.records.resize(c.recordBytesLocked())
	c.resizeBlocksLocked()
}

// BeginRareScan keeps the block cache from growing until end is called. It is for upkeep, which would
// otherwise, pass by pass, have all that it reads kept in memory.
func (r *Reader) BeginRareScan() (end func()) {
	records := r.cache
	records.rareScans.Add(1)
	return func() { records.rareScans.Add(-1) }
}

// noteRead is told of each read from a table file, since those are the moments when misses happen.
func (c *caches) noteRead(bytes int) {
	c.reads.Add(1)
	if c.readBytes.Add(int64(bytes)) < growthCheckBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.readBytes.Load() < growthCheckBytes { // Another read has just looked.
		return
	}
	// Most blocks are of the usual size once they are uncompressed, but filters and large values are not.
	meanBytes := max(c.readBytes.Swap(0)/max(c.reads.Swap(0), 1), blockBytes)
	metrics := c.blocks.Metrics()
	missedBytes := (metrics.Misses - c.misses) * meanBytes
	c.misses = metrics.Misses
	switch {
	case c.wantedBlockBytes < c.workingBlockBytes:
		c.wantedBlockBytes = min(2*c.wantedBlockBytes, c.workingBlockBytes)
	case c.records == nil: // The store is being opened.
	case metrics.Size > c.blockBytes*3/4: // It is full.
		c.growLocked(missedBytes / missesPerOffer)
	default:
		c.growLocked(0)
	}
	c.resizeBlocksLocked()
}

// growLocked applies what point reads have made of the last offer, and makes the next.
func (c *caches) growLocked(offer int64) {
	left := c.records.aheadCredit.Swap(0)
	taken := c.offeredBytes - left
	recordBytes := c.recordBytesLocked()
	c.offeredBytes = min(offer, c.limitBytes/recordCacheShare-recordBytes)
	c.records.aheadCredit.Store(c.offeredBytes)
	c.records.resize(recordBytes)

	left += offer - c.offeredBytes // The record cache has no room for that.
	if c.records.rareScans.Load() > 0 {
		left = 0
	}
	c.wantedBlockBytes += left/offersPerGrowth - taken
	c.wantedBlockBytes = max(min(c.wantedBlockBytes, c.blocks.MaxSize()), c.workingBlockBytes)
}

func (c *caches) resizeBlocksLocked() {
	allowed := max(c.limitBytes-c.recordBytesLocked(), c.blocks.MaxSize()/minBlockCacheShare)
	bytes := min(c.wantedBlockBytes, allowed)
	if bytes == c.blockBytes {
		return
	}
	c.blockBytes = bytes
	// In the other order, both parts would be set aside for a moment, and all blocks evicted.
	c.releaseSetAside()
	c.releaseSetAside = c.blocks.Reserve(int(c.blocks.MaxSize() - bytes))
}
