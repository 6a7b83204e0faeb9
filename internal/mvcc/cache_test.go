package mvcc

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
)

func (c *cache) bytes() (total int) {
	for i := range c.shards {
		total += len(c.shards[i].chunks) * c.shards[i].chunkBytes
	}
	return total
}

func TestCacheIsRightAndBounded(t *testing.T) {
	const budget = 4 << 20
	for _, test := range []struct{ keys, maxBytes, minHits int }{
		{keys: 2_000, maxBytes: budget / 4, minHits: 2_000},
		{keys: 200_000, maxBytes: budget, minHits: 10_000},
	} {
		c, random, want := newCache(budget), rand.New(rand.NewPCG(1, 0)), map[string][]byte{}
		for i := range 200_000 {
			key, value := fmt.Sprint(random.IntN(test.keys)), fmt.Appendf(nil, "%080d", i)
			c.write([]byte(key), value, epoch(i))
			want[key] = value
		}
		hits := 0
		for key, value := range want {
			if got, hit := c.get([]byte(key), 1<<30); hit && !bytes.Equal(got, value) {
				t.Fatalf("%s is %s, want %s", key, got, value)
			} else if hit {
				hits++
			}
		}
		if c.bytes() > test.maxBytes || hits < test.minHits {
			t.Errorf("with %d keys the cache takes %d bytes and holds %d", test.keys, c.bytes(), hits)
		}
	}
}

func TestCacheDropsAFillThatAWriteOvertook(t *testing.T) {
	c, key := newCache(1<<20), []byte("k")
	c.forget(key, 5)
	c.fill(key, []byte("stale"), 4)
	if value, hit := c.get(key, 5); hit {
		t.Errorf("got %s", value)
	}
}
