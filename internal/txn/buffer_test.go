package txn

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/quoratedb/quorate/internal/mvcc"
)

func TestAStreakOfWritesKeepsTheLastOfEachKey(t *testing.T) {
	var b buffer
	want, random := map[string]string{}, rand.New(rand.NewPCG(1, 2))
	for i := range 5 * streakWrites {
		key := fmt.Sprintf("table/%0*d", random.IntN(24), random.IntN(1000)) + "\x00\x00"[:random.IntN(3)]
		want[key] = fmt.Sprint(i)
		b.set(mvcc.Write{Key: []byte(key), Value: []byte(want[key])})
	}
	var keys []string
	charged := 0
	for w := range b.all {
		keys, charged = append(keys, string(w.Key)), charged+writeBytes(w)
		if string(w.Value) != want[string(w.Key)] {
			t.Fatalf("%q has %s, want %s", w.Key, w.Value, want[string(w.Key)])
		}
	}
	if !slices.Equal(keys, slices.Sorted(maps.Keys(want))) || charged != b.bytes {
		t.Errorf("%d keys of %d, which take %d bytes and are charged %d", len(keys), len(want), charged, b.bytes)
	}
}
