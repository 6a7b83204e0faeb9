package backup

import (
	"bytes"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"pgregory.net/rapid"

	"github.com/quoratedb/quorate/internal/disk"
)

func TestSorterMergesItsRuns(t *testing.T) {
	scratch := disk.NewScratch(vfs.Default, t.TempDir(), disk.NewSpace(vfs.Default, 0))
	rapid.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfDistinct(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }).Draw(t, "items")
		s := &sorter{scratch: scratch, runBytes: rapid.IntRange(1, 500).Draw(t, "runBytes")}
		defer s.close()
		for _, item := range items {
			if err := s.add(item); err != nil {
				t.Fatal(err)
			}
		}
		var got [][]byte
		err := s.each(func(item []byte) error {
			got = append(got, item)
			return nil
		})
		slices.SortFunc(items, bytes.Compare)
		if err != nil || !slices.EqualFunc(got, items, bytes.Equal) {
			t.Fatalf("got %q, %v; want %q", got, err, items)
		}
	})
}
