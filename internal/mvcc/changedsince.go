package mvcc

import (
	"bytes"
	"cmp"
	"errors"
	"sort"
)

// ChangedSince reports whether any key of spans was written after the given revision. The spans must
// be sorted and must not overlap.
//
// There are two ways to tell: from all changes since, or from all records in the spans. Either may be by
// far the shorter. So the two take turns, each time with four times the steps, until one gets through.
func (r *Reader) ChangedSince(space Space, spans []Span, after Revision) (changed bool, err error) {
	if after+1 < r.horizons[space] {
		return false, ErrCompacted
	}
	for steps := firstSteps; ; steps *= 4 {
		changed, err = r.changesTouch(space, spans, after, steps*changesPerWalkedKey)
		// The records cannot tell of a key that was deleted at the horizon itself, or by an unswept deletion.
		// And the writer goes by the changes alone. Which way gets through first depends on when garbage
		// was collected, and all members must decide alike.
		if errors.Is(err, errOutOfSteps) && after >= r.horizons[space] && !r.writing() && (space == Tables || !r.Unswept()) {
			changed, err = r.spansHaveChanged(space, spans, after, steps)
		}
		if !errors.Is(err, errOutOfSteps) {
			return changed, err
		}
	}
}

const (
	firstSteps = 128
	// stepsPerSeek is about how many records can be walked in the time of starting on a span.
	stepsPerSeek = 16
)

var errOutOfSteps = errors.New("the search has used up its steps")

func (r *Reader) changesTouch(space Space, spans []Span, after Revision, steps int) (touched bool, err error) {
	walkErr := r.EachChange(space, after+1, func(c *Change) bool {
		steps--
		switch {
		case steps < 0:
			err = errOutOfSteps
		case !c.StandsForLoad():
			touched = Covers(spans, c.Key)
		case c.Revision <= r.horizons[space]:
			err = ErrCompacted
		default:
			touched, err = r.loadTouches(c.load, spans)
		}
		return !touched && err == nil
	})
	return touched, cmp.Or(err, walkErr)
}

// loadTouches reports whether a load has changed any key of some spans. It reads one changeset for each at most.
func (r *Reader) loadTouches(id LoadID, spans []Span) (touched bool, err error) {
	list := newCursor(&r.source, changesRange+byte(Tables), loadList(id), false)
	defer list.Close()
	for len(spans) > 0 && !touched && list.seek(loadListKey(id, spans[0].Start)) {
		var lastKey []byte
		_, err = eachInChangeset(list.value, func(c *Change) bool {
			lastKey = c.Key
			touched = Covers(spans, c.Key)
			return !touched
		})
		if err != nil {
			return false, err
		}
		// A span that starts by the last key, and does not hold that, ends before it.
		spans = spans[sort.Search(len(spans), func(i int) bool { return bytes.Compare(spans[i].Start, lastKey) > 0 }):]
	}
	return touched, list.Err()
}

func (r *Reader) spansHaveChanged(space Space, spans []Span, after Revision, steps int) (changed bool, err error) {
	for _, span := range spans {
		steps -= 2 * stepsPerSeek
		if changed, err = r.anyWrittenAfter(space, span, after, &steps); changed || err != nil {
			return changed, err
		}
		if changed, err = r.anyReplacedAfter(space, span, after, &steps); changed || err != nil {
			return changed, err
		}
	}
	return false, nil
}

func (r *Reader) anyWrittenAfter(space Space, span Span, after Revision, steps *int) (bool, error) {
	latest := r.scanLatest(space, span, Latest, false)
	defer latest.Close()
	for ; *steps > 0; *steps-- {
		if !latest.Next() {
			return false, latest.Err()
		}
		if latest.Record().Mod > after {
			return true, nil
		}
	}
	return false, errOutOfSteps
}

func (r *Reader) anyReplacedAfter(space Space, span Span, after Revision, steps *int) (bool, error) {
	past := r.scanPast(space, span, after, false)
	defer past.Close()
	for ; *steps > 0; *steps-- {
		if !past.step() {
			return false, past.Err()
		}
		key, replacedAt, err := decodePastKey(past.key[:0], past.cursor.key)
		past.key = key
		if err != nil || past.isLater(replacedAt) {
			return err == nil, err
		}
	}
	return false, errOutOfSteps
}
