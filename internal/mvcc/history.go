package mvcc

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
)

// Changes walks the changes of some revisions. It holds nothing open between calls, so it needs no
// closing, and is good for as long as its reader is.
type Changes struct {
	reader        *Reader
	space         Space
	from, through Revision
	reverse       bool
	// changesets is the part of the changes range that is yet to be read.
	changesets    Span
	decoded, rest []Change
	err           error
	// listOf is set in a walk of a load's list, to the change that stands for it. inLoad is such a walk,
	// which this one is in the middle of.
	listOf *Change
	inLoad *Changes
}

// Changes starts on space's changes from one revision through another, in order or against it.
// Those below the horizon are left out. A load that was committed at the horizon itself is ErrCompacted.
func (r *Reader) Changes(space Space, from, through Revision, reverse bool) *Changes {
	c := &Changes{reader: r, space: space, from: max(from, r.horizons[space], 0), through: min(through, r.revision), reverse: reverse}
	c.changesets.Start = changesetKey(space, c.from, 0)[1:]
	if c.from > c.through {
		c.changesets = nothing
	} else if reverse {
		// Walking back starts at the changeset that holds the revision after the last one wanted.
		beyond := newCursor(&r.source, changesRange+byte(space), Span{Start: changesetKey(space, c.through+1, 0)[1:]}, false)
		defer beyond.Close()
		if beyond.step() {
			c.changesets.End = Point(beyond.Key()).End
		}
		c.err = beyond.Err()
	}
	return c
}

// Next returns the next change, which is valid until the next call, or nil at the end.
func (c *Changes) Next() (*Change, error) {
	for {
		if c.inLoad != nil {
			if next, err := c.inLoad.Next(); next != nil || err != nil {
				return next, err
			}
			c.inLoad = nil
		}
		for c.err == nil && len(c.rest) == 0 && !c.changesets.Empty() {
			c.err = c.decodeMore()
		}
		if c.err != nil || len(c.rest) == 0 {
			return nil, c.err
		}
		next := &c.rest[0]
		c.rest = c.rest[1:]
		if !next.StandsForLoad() {
			return next, nil
		}
		c.enterLoad(*next)
	}
}

func (c *Changes) enterLoad(of Change) {
	c.inLoad = &Changes{reader: c.reader, space: Tables, through: of.Revision, reverse: c.reverse, changesets: loadList(of.load), listOf: &of}
	if of.Revision <= c.reader.horizons[Tables] {
		c.inLoad.err = ErrCompacted
	}
}

// decodeMore decodes about a full changeset's worth of changes.
func (c *Changes) decodeMore() error {
	var changesets Iterator
	if c.listOf != nil {
		changesets = c.reader.listedChangesets(c.changesets, c.reverse)
	} else {
		changesets = c.reader.changesets(c.space, c.changesets, c.reverse)
	}
	defer changesets.Close()
	c.decoded = c.decoded[:0]
	for size := 0; size < maxChangesetBytes && !c.changesets.Empty(); size += len(changesets.Record().Value) {
		if !changesets.Next() {
			c.changesets = nothing
			break
		}
		first := len(c.decoded)
		finished, err := eachInChangeset(bytes.Clone(changesets.Record().Value), func(change *Change) bool {
			if c.listOf != nil {
				change.Revision = c.listOf.Revision
				change.Time = c.listOf.Time
				change.load = c.listOf.load
			}
			if change.Revision >= c.from && change.Revision <= c.through {
				c.decoded = append(c.decoded, *change)
			}
			return change.Revision <= c.through
		})
		switch {
		case err != nil:
			return err
		case c.reverse:
			slices.Reverse(c.decoded[first:])
			c.changesets.End = bytes.Clone(changesets.Key())
		case finished:
			c.changesets.Start = Point(changesets.Key()).End
		default:
			c.changesets = nothing
		}
	}
	c.rest = c.decoded
	return changesets.Err()
}

// Event is a change with the records on either side of it.
type Event struct {
	Key []byte
	// Record has only its Mod set if the key was deleted.
	Record  Record
	Deleted bool
	// Previous is the key's record before this revision.
	Previous Record
}

// Event looks up the records around a change. Previous is left out unless it is asked for and
// lies within the horizon.
func (r *Reader) Event(space Space, c *Change, withPrevious bool) (e Event, err error) {
	e = Event{Key: bytes.Clone(c.Key), Record: Record{Mod: c.Revision}, Deleted: c.Deleted}
	if c.overwritten != nil {
		e.Record, err = r.decodeRecord(space, bytes.Clone(c.overwritten))
	} else if !c.Deleted {
		e.Record, err = r.GetAt(space, c.Key, c.Revision)
	}
	if err != nil || !withPrevious || c.Revision <= r.horizons[space] || c.growth() > 0 && !c.repeats {
		return e, err
	}
	replacedAt := cmp.Or(Revision(c.load), c.Revision)
	stored, err := r.source.get(pastKey(nil, space, c.Key, replacedAt))
	if err == nil && stored == nil && r.Unswept() {
		e.Previous, err = r.GetAt(space, c.Key, c.Revision-1)
	} else if err == nil {
		e.Previous, err = r.decodePast(space, c.Key, replacedAt, stored, Latest)
	}
	if err == nil {
		e.Previous, err = r.WithValue(c.Key, e.Previous)
	}
	return e, err
}

// Moment is a revision and its time, in microseconds since 1970.
type Moment struct {
	Revision Revision
	Time     int64
}

// FirstChange returns the first revision from the given one on that changed space, or the zero Moment.
func (r *Reader) FirstChange(space Space, from Revision) (first Moment, err error) {
	err = r.EachChange(space, max(from, r.horizons[space]), func(c *Change) bool {
		first = Moment{c.Revision, c.Time}
		return false
	})
	return first, err
}

// LastChange returns the last of the given revisions that changed space no later than the given
// time, or the zero Moment if none from the horizon on did. Their times must not fall.
func (r *Reader) LastChange(space Space, from, through Revision, time int64) (last Moment, err error) {
	from = max(from, r.horizons[space], FirstRevision)
	through = min(through, r.revision)
	// Search for the first revision whose next change is too late.
	sort.Search(int(through-from+1), func(i int) bool {
		next, searchErr := r.FirstChange(space, from+Revision(i))
		if searchErr != nil {
			err = searchErr
		}
		if next.Revision == 0 || next.Revision > through || next.Time > time {
			return true
		}
		if next.Revision > last.Revision {
			last = next
		}
		return false
	})
	return last, err
}
