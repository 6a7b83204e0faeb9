package raftlog

import "go.etcd.io/raft/v3/raftpb"

// minCachedBytes serves a follower that is only a little behind.
const minCachedBytes = 1 << 20

// cache holds the last entries of the log.
type cache struct {
	entries []*raftpb.Entry
	bytes   int
}

// get returns nil for an entry before the cache.
func (c *cache) get(index uint64) *raftpb.Entry {
	if len(c.entries) == 0 || index < c.entries[0].GetIndex() {
		return nil
	}
	return c.entries[index-c.entries[0].GetIndex()]
}

// add takes entries that override any from their index on.
func (c *cache) add(entries []*raftpb.Entry, maxBytes int) {
	for _, e := range entries {
		for newest := len(c.entries) - 1; newest >= 0 && c.entries[newest].GetIndex() >= e.GetIndex(); newest-- {
			c.forget(newest)
			c.entries = c.entries[:newest]
		}
		c.entries = append(c.entries, e)
		c.bytes += entryBytes(e)
	}
	// The oldest does not count, so that an entry larger than the cache need not be read back to be applied.
	for len(c.entries) > 0 && c.bytes-entryBytes(c.entries[0]) > maxBytes {
		c.dropOldest()
	}
}

// release drops the entries up to an index, for as long as it holds more than so many bytes.
func (c *cache) release(through uint64, keptBytes int) {
	for c.bytes > keptBytes && c.entries[0].GetIndex() <= through {
		c.dropOldest()
	}
}

func (c *cache) dropOldest() {
	c.forget(0)
	c.entries = c.entries[1:]
}

func (c *cache) forget(i int) {
	c.bytes -= entryBytes(c.entries[i])
	c.entries[i] = nil
}
