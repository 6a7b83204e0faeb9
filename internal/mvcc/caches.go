package mvcc

import (
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// maxRecordCacheBytes keeps the record cache to what is hot. The rest is cached once, in blocks.
	maxRecordCacheBytes = 32 << 20
	// recordCacheShare is the part of the caches' memory that the record cache gets at most.
	recordCacheShare = 4
	// blockCacheSteps is how many sizes the block cache can have.
	blockCacheSteps    = 32
	minBlockCacheSteps = 2
)

// caches divides the memory that the store may use for caching. Both caches hold only what was asked for.
type caches struct {
	blocks         *pebble.Cache
	maxRecordBytes int64

	mu         sync.Mutex
	limitBytes int64
	records    *cache // the present database's
	// Pebble cannot resize its cache, but it can set parts aside. Each of these gives one step back.
	setAside []func()
}

func newCaches(maxBytes int64) *caches {
	return &caches{blocks: pebble.NewCache(maxBytes), maxRecordBytes: recordCacheBytes(maxBytes), limitBytes: maxBytes}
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

	stepBytes := c.blocks.MaxSize() / blockCacheSteps
	// Without index blocks and filters, each read would cost many. So a little always stays.
	steps := min(max((limitBytes-recordCacheBytes(limitBytes))/stepBytes, minBlockCacheSteps), blockCacheSteps)
	for len(c.setAside) < int(blockCacheSteps-steps) {
		c.setAside = append(c.setAside, c.blocks.Reserve(int(stepBytes)))
	}
	for len(c.setAside) > int(blockCacheSteps-steps) {
		last := len(c.setAside) - 1
		c.setAside[last]()
		c.setAside = c.setAside[:last]
	}
}
