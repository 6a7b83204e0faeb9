package mvcc

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
)

func TestCacheHasTheLastWriteOrNothing(t *testing.T) {
	const budget, keys = 4 << 20, 20_000
	c, want, random, hits := newCache(budget), map[string][]byte{}, rand.New(rand.NewPCG(1, 2)), 0
	for i := range c.shards {
		c.shards[i].oldest = 1<<(locationBits-offsetBits) - 5 // Its numbers soon wrap round.
	}
	for step := range 400_000 {
		key := fmt.Append(nil, random.IntN(keys))
		switch roll := random.IntN(10); {
		case roll < 4:
			want[string(key)] = bytes.Repeat([]byte{byte(step)}, random.IntN(16<<random.IntN(9)))
			c.write(key, want[string(key)], 1)
		case roll < 5:
			delete(want, string(key))
			c.forget(key, 1)
		default:
			if got, hit := c.get(key, 1); hit {
				hits++
				if want[string(key)] == nil || !bytes.Equal(got, want[string(key)]) {
					t.Fatalf("step %d: %s has %v, want %v", step, key, got, want[string(key)])
				}
			}
		}
	}
	if hits < 50_000 || c.liveBytes() > budget {
		t.Errorf("%d hits from %d bytes", hits, c.liveBytes())
	}
}

func TestCacheAdmitsOnTheSecondRead(t *testing.T) {
	c, key := newCache(4<<20), []byte("key")
	for _, wantHit := range []bool{false, true} {
		c.fill(key, []byte("record"), 1)
		if _, hit := c.get(key, 1); hit != wantHit {
			t.Errorf("a hit is %v, want %v", hit, wantHit)
		}
	}
}
