package mvcc

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// rewriteSliceBytes is about how much is rewritten at once. A compaction frees its input only when
// its output is whole, so rewriting everything together could fill the disk.
const rewriteSliceBytes = 16 << 20

// Rewrite compacts the files, so that garbage gives back its space now and not in Pebble's own
// time. It takes the parts of the store that hold deletions, or else all. It blocks nobody.
// A view from before a deletion keeps that space in use. After ErrNoRoomToCompact, some of it is done.
func (s *Store) Rewrite(ctx context.Context, all bool) error {
	if db := s.db.Load(); db != nil {
		db.deletedBytes.Store(0)
	}
	return s.rewrite(ctx, func(f *pebble.SSTableInfo) bool { return all || f.Properties.NumDeletions > 0 })
}

// RewriteRows is Rewrite for the newest rows of a span. Once they are compact, it costs little.
func (s *Store) RewriteRows(ctx context.Context, span Span) error {
	lower, upper := rangeBounds(latestRange+byte(Tables), span)
	return s.rewrite(ctx, func(f *pebble.SSTableInfo) bool { return fileOverlaps(f, Span{lower, upper}) })
}

func fileOverlaps(f *pebble.SSTableInfo, span Span) bool {
	return bytes.Compare(f.Smallest.UserKey, span.End) < 0 && bytes.Compare(f.Largest.UserKey, span.Start) >= 0
}

// rewrite compacts the slices of the store that hold a wanted file.
func (s *Store) rewrite(ctx context.Context, wanted func(*pebble.SSTableInfo) bool) error {
	db, err := s.holdDatabase()
	if err != nil {
		return err
	}
	defer db.release()
	if err := db.flushAll(ctx.Done()); err != nil {
		return err
	}
	levels, err := db.pebble.SSTables(pebble.WithProperties())
	if err != nil {
		return err
	}
	files := slices.Concat(levels...)
	slices.SortFunc(files, func(a, b pebble.SSTableInfo) int { return bytes.Compare(a.Smallest.UserKey, b.Smallest.UserKey) })
	var skipped error
	for _, slice := range cutIntoSlices(files) {
		if !slices.ContainsFunc(files, func(f pebble.SSTableInfo) bool { return fileOverlaps(&f, slice) && wanted(&f) }) {
			continue
		}
		err := db.pebble.Compact(ctx, slice.Start, slice.End, false)
		if errors.Is(err, ErrNoRoomToCompact) {
			skipped = err // A later slice may need less room, and free more.
		} else if err != nil {
			return err
		}
	}
	return skipped
}

func cutIntoSlices(files []pebble.SSTableInfo) (cut []Span) {
	start := []byte{0}
	size := uint64(0)
	for _, f := range files {
		if size >= rewriteSliceBytes && bytes.Compare(f.Smallest.UserKey, start) > 0 {
			cut = append(cut, Span{start, f.Smallest.UserKey})
			start = f.Smallest.UserKey
			size = 0
		}
		size += f.Size
	}
	return append(cut, Span{start, []byte{0xff}})
}

// minSmallNeighbours is how many small files in a row are worth merging.
const minSmallNeighbours = 8

// MergeSmallFiles joins those that flushes have left side by side. They overlap nothing, so Pebble by
// itself would keep each for ever.
func (s *Store) MergeSmallFiles(ctx context.Context) error {
	db, err := s.holdDatabase()
	if err != nil {
		return err
	}
	defer db.release()
	levels, err := db.pebble.SSTables()
	if err != nil {
		return err
	}
	for _, files := range levels[1:] {
		for _, span := range smallNeighbours(files, uint64(db.smallTableBytes())) {
			// We have no range keys, so deleting them only gives the compaction something to overlap with.
			if err := db.pebble.RangeKeyDelete(span.Start, span.End, pebble.NoSync); err != nil {
				return err
			}
			if err := db.pebble.Compact(ctx, span.Start, span.End, false); err != nil {
				return err
			}
		}
	}
	return nil
}

func smallNeighbours(files []pebble.SSTableInfo, smallBytes uint64) (spans []Span) {
	for len(files) > 0 {
		count := 0
		for size := uint64(0); count < len(files) && files[count].Size < smallBytes && size < rewriteSliceBytes; count++ {
			size += files[count].Size
		}
		if count >= minSmallNeighbours {
			spans = append(spans, Span{files[0].Smallest.UserKey, Point(files[count-1].Largest.UserKey).End})
		}
		files = files[max(count, 1):]
	}
	return spans
}
