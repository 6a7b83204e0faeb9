package mvcc

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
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

func TestCachesGrowInTheFormThatReadsWant(t *testing.T) {
	const rows, rowBytes = 200_000, 100
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // The block cache has a working size for each processor.
	key := func(i int) []byte { return fmt.Appendf(nil, "table---%06d", i) }
	fs := vfs.NewMem()
	open := func(t *testing.T) *Store {
		s, err := Open(Options{
			FS: fs, Dir: "store", MemoryBytes: 1 << 30, Logger: slog.New(slog.DiscardHandler), Fault: func(err error) { t.Error(err) },
		}, 0)
		check(t, err)
		return s
	}
	s := open(t)
	writes := make([]Write, rows)
	for i := range writes {
		writes[i] = Write{Key: key(i), Value: bytes.Repeat([]byte{byte(i)}, rowBytes)}
	}
	load := buildLoad(t, s, writes)
	for _, piece := range load.unsent {
		check(t, s.Batch().WriteLoadPiece(load.id, piece))
	}
	s.Batch().CommitLoad(load.id)
	s.Batch().FinishRevision(0)
	_, err := s.Batch().Commit(nil)
	check(t, err)
	check(t, s.Close())
	after := func(t *testing.T, read func(*View) error) Usage {
		s := open(t)
		check(t, s.withView(read))
		usage, err := s.Usage()
		check(t, cmp.Or(err, s.Close()))
		return usage
	}

	t.Run("point reads", func(t *testing.T) {
		random := rand.New(rand.NewPCG(1, 2))
		usage := after(t, func(v *View) error {
			for range rows / 10 {
				i := random.IntN(rows)
				if record, err := v.Get(Tables, key(i)); err != nil || !bytes.Equal(record.Value, writes[i].Value) {
					return cmp.Or(err, fmt.Errorf("row %d is %v", i, record.Value))
				}
			}
			return nil
		})
		if usage.RecordCacheBytes < rows*rowBytes/2 || usage.BlockCacheBytes > workingBlockBytesPerProcessor*3/2 {
			t.Errorf("%d bytes of records and %d of blocks", usage.RecordCacheBytes, usage.BlockCacheBytes)
		}
	})
	scan := func(v *View) (err error) {
		for range 6 {
			it := v.Scan(Tables, Span{}, false)
			for it.Next() {
			}
			err = cmp.Or(err, it.Err())
			it.Close()
		}
		return err
	}
	t.Run("rare scans", func(t *testing.T) {
		usage := after(t, func(v *View) error {
			defer v.BeginRareScan()()
			return scan(v)
		})
		if usage.BlockCacheBytes > workingBlockBytesPerProcessor {
			t.Errorf("%d bytes of blocks", usage.BlockCacheBytes)
		}
	})
	t.Run("scans", func(t *testing.T) {
		usage := after(t, scan)
		if usage.RecordCacheBytes > 0 || usage.BlockCacheBytes < rows*rowBytes*3/4 {
			t.Errorf("%d bytes of records and %d of blocks", usage.RecordCacheBytes, usage.BlockCacheBytes)
		}
	})
}
