package mvcc

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"sort"
)

// A deleted key stays behind as a tombstone until a compaction meets it, and a scan must step over
// each. At the head of a queue they would pile up, and every poll would walk them all. So a scan
// that crosses many reports the stretch, the writer confirms that it is still empty, and later
// scans jump it. Gaps are only ever a shortcut, and are not stored.
const (
	// minGapTombstones is how many dead records make a stretch worth reporting.
	minGapTombstones = 32
	// gapSearchRows is how far into a scan gaps are looked for. In a longer scan, tombstones are a
	// small part of the cost.
	gapSearchRows = 128
	maxGaps       = 64
	// maxGapSplits drops a gap that is split again and again, as when keys are appended to it.
	maxGapSplits = 4
	// maxChangesSinceReport bounds the writer's work to confirm a report.
	maxChangesSinceReport = 16 << 10
)

// gap is a span in which latest holds no key, but for deleted ones that are unswept.
type gap struct {
	Span
	foundAt batchNumber
	splits  int
}

// gaps are in order and do not overlap. Views share the slice, so it is replaced and never edited.
type gaps []gap

type gapReport struct {
	space    Space
	span     Span
	revision Revision
}

// within returns the indexes of the gaps that overlap a span.
func (gs gaps) within(span Span) (first, end int) {
	first = sort.Search(len(gs), func(i int) bool { return gs[i].End == nil || bytes.Compare(gs[i].End, span.Start) > 0 })
	end = first + sort.Search(len(gs)-first, func(i int) bool {
		return span.End != nil && bytes.Compare(gs[first+i].Start, span.End) >= 0
	})
	return first, end
}

// without returns the gaps less one key, which has come to exist.
func (gs gaps) without(key []byte) gaps {
	i, _ := gs.within(Span{Start: key})
	if i == len(gs) || !gs[i].Contains(key) {
		return gs
	}
	key = bytes.Clone(key)
	below, above := gs[i], gs[i]
	below.End = key
	above.Start = Point(key).End
	above.splits++
	parts := slices.DeleteFunc(gaps{below, above}, func(g gap) bool { return g.Empty() || g.splits > maxGapSplits })
	return slices.Concat(gs[:i], parts, gs[i+1:]).bounded()
}

// replace returns the gaps with others in the place of those that overlap a span.
func (gs gaps) replace(span Span, by gaps) gaps {
	first, end := gs.within(span)
	return slices.Concat(gs[:first], by, gs[end:]).bounded()
}

func (gs gaps) bounded() gaps {
	for len(gs) > maxGaps {
		oldest := slices.MinFunc(gs, func(a, b gap) int { return cmp.Compare(a.foundAt, b.foundAt) }).foundAt
		gs = slices.DeleteFunc(gs, func(g gap) bool { return g.foundAt == oldest })
	}
	return gs
}

// adoptGaps takes up what scans have reported, less the keys that were made since they looked.
func (b *Batch) adoptGaps() error {
	for len(b.db.gapReports) > 0 {
		report := <-b.db.gapReports
		if report.space == Keys && b.Unswept() {
			continue // Its changes could take long to list.
		}
		found := gaps{{Span: report.span, foundAt: b.batchNumber}}
		changes := 0
		err := b.EachChange(report.space, report.revision+1, func(c *Change) bool {
			if c.StandsForLoad() {
				found = nil
			} else if !c.Deleted {
				found = found.without(c.Key)
			}
			changes++
			return changes < maxChangesSinceReport
		})
		if errors.Is(err, ErrCompacted) || changes == maxChangesSinceReport {
			continue
		} else if err != nil {
			return err
		}
		b.gaps[report.space] = b.gaps[report.space].replace(report.span, found)
	}
	return nil
}

// latestIterator walks a span of latest, part by part between the gaps.
type latestIterator struct {
	cursor
	reader  *Reader
	space   Space
	reverse bool
	record  Record
	// rest is what lies beyond the cursor's part, and ahead the gaps in that.
	rest  Span
	ahead gaps

	// The stretch under way runs from the last row's key, or else from the start of span.
	span                    Span
	rows                    int
	lastKey                 []byte
	deadBefore, gapsCrossed int
}

// scanLatest is for a reader that is interested in the given revision.
func (r *Reader) scanLatest(space Space, span Span, at Revision, reverse bool) *latestIterator {
	span = Span{bytes.Clone(span.Start), bytes.Clone(span.End)}
	it := &latestIterator{reader: r, space: space, reverse: reverse, rest: span, span: span}
	if r.gapReports == nil || span.Empty() {
		it.rows = gapSearchRows
	}
	wantsUnswept := space == Keys && r.Unswept() && r.deletions[len(r.deletions)-1].revision > at
	if !span.Empty() && !wantsUnswept {
		first, end := r.gaps[space].within(span)
		it.ahead = r.gaps[space][first:end]
	}
	it.openNextPart()
	return it
}

var nothing = Span{End: []byte{}}

func (it *latestIterator) openNextPart() {
	part := it.rest
	switch {
	case len(it.ahead) == 0:
		it.rest = nothing
	case it.reverse:
		g := it.ahead[len(it.ahead)-1]
		part.Start = g.End
		it.rest.End = append([]byte{}, g.Start...)
		it.ahead = it.ahead[:len(it.ahead)-1]
		if g.End == nil {
			part = nothing
		}
	default:
		g := it.ahead[0]
		part.End = append([]byte{}, g.Start...)
		it.rest.Start = g.End
		it.ahead = it.ahead[1:]
		if g.End == nil {
			it.rest = nothing
		}
	}
	it.deadBefore -= it.dead()
	it.cursor.Close()
	it.cursor = newCursor(&it.reader.source, latestRange+byte(it.space), part, it.reverse)
}

func (it *latestIterator) Next() bool {
	for !it.step() {
		if it.err != nil {
			return false
		}
		if it.rest.Empty() {
			it.endStretch(nil)
			it.rows = gapSearchRows
			return false
		}
		it.gapsCrossed++
		it.openNextPart()
	}
	if it.rows < gapSearchRows {
		it.endStretch(it.Key())
	}
	it.err = it.reader.decodeInto(&it.record, it.space, it.value)
	return it.err == nil
}

func (it *latestIterator) Record() *Record { return &it.record }

// endStretch is called at each row, and with nil at the end of the span.
func (it *latestIterator) endStretch(key []byte) {
	if it.rows >= gapSearchRows {
		return
	}
	dead := it.dead()
	if dead-it.deadBefore >= minGapTombstones || it.gapsCrossed > 1 {
		low, high := it.lastKey, key
		if it.reverse {
			low, high = high, low
		}
		stretch := it.span
		if low != nil {
			stretch.Start = Point(low).End
		}
		if high != nil {
			stretch.End = bytes.Clone(high)
		}
		select {
		case it.reader.gapReports <- gapReport{it.space, stretch, it.reader.revision}:
		default:
		}
	}
	it.rows++
	it.lastKey = append(it.lastKey[:0], key...)
	it.deadBefore = dead
	it.gapsCrossed = 0
}
