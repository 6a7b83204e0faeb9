package mvcc

import (
	"cmp"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// Sizes is what each space takes in the store's files. It leaves out the writes that are not flushed yet.
type Sizes struct {
	// Latest is the newest version of each key, and History all that compaction can remove.
	Latest, History [spaceCount]int64
}

// RowBytes estimates what the newest rows of some spans take in the store's files.
func (v *View) RowBytes(spans ...Span) (int64, error) { return v.latestBytes(Tables, spans) }

// KeyBytes is RowBytes for Keys. It leaves out the values that lie apart.
func (s *Store) KeyBytes(spans []Span) (total int64, err error) {
	err = s.withView(func(v *View) (err error) {
		total, err = v.latestBytes(Keys, spans)
		return err
	})
	return total, err
}

func (v *View) latestBytes(space Space, spans []Span) (total int64, err error) {
	for _, span := range spans {
		size, err := v.db.pebble.EstimateDiskUsage(rangeBounds(latestRange+byte(space), span))
		if err != nil {
			return 0, err
		}
		total += int64(size)
	}
	return total, nil
}

// PinnedRowBytes estimates how much of a span's RowBytes is deleted or replaced rows that a compaction
// had to keep for an open view. It leaves out the files that lie within one of the excepted spans, and
// takes in the whole of those that reach past the span's ends.
func (v *View) PinnedRowBytes(span Span, except []Span) (total int64, err error) {
	levels, err := v.db.pebble.SSTables(pebble.WithProperties(), pebble.WithKeyRangeFilter(rangeBounds(latestRange+byte(Tables), span)))
	for _, f := range slices.Concat(levels...) {
		holdsFile := func(s Span) bool {
			lower, upper := rangeBounds(latestRange+byte(Tables), s)
			rows := Span{lower, upper}
			return rows.Contains(f.Smallest.UserKey) && rows.Contains(f.Largest.UserKey)
		}
		p := f.Properties
		if p.SnapshotPinnedKeys > 0 && !slices.ContainsFunc(except, holdsFile) {
			share := float64(p.SnapshotPinnedKeySize+p.SnapshotPinnedValueSize) / float64(p.RawKeySize+p.RawValueSize)
			total += int64(share * float64(f.Size))
		}
	}
	return total, err
}

// Sizes estimates them from the files' indexes.
func (s *Store) Sizes() (sizes Sizes, err error) {
	err = s.withView(func(v *View) (err error) {
		measure := func(r byte) int64 {
			size, rangeErr := v.db.pebble.EstimateDiskUsage([]byte{r}, []byte{r + 1})
			err = cmp.Or(err, rangeErr)
			return int64(size)
		}
		for space := range byte(spaceCount) {
			sizes.Latest[space] = measure(latestRange + space)
			sizes.History[space] = measure(pastRange+space) + measure(changesRange+space) + measure(archiveRange+space)
		}
		// If the values compress well, this takes too many of them to be live.
		values := measure(valueRange)
		live := min(v.liveValueBytes, values)
		sizes.Latest[Keys] += live
		sizes.History[Keys] += values - live
		return err
	})
	return sizes, err
}

// UnflushedBytes is the size of the writes that are in no file yet.
func (v *View) UnflushedBytes() int64 { return v.source.active.bytes + v.source.flushing.bytes }
