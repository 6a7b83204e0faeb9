package mvcc

import (
	"bytes"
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
	changesets   Span
	loaded, rest []Change
	err          error
}

// Changes starts on space's changes from one revision through another, in order or against it.
// Those below the horizon are left out, and those of a large commit until it is FoldedThrough.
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
	for c.err == nil && len(c.rest) == 0 && !c.changesets.Empty() {
		c.err = c.load()
	}
	if c.err != nil || len(c.rest) == 0 {
		return nil, c.err
	}
	next := &c.rest[0]
	c.rest = c.rest[1:]
	return next, nil
}

// load decodes about a full changeset's worth of changes.
func (c *Changes) load() error {
	changesets := newCursor(&c.reader.source, changesRange+byte(c.space), c.changesets, c.reverse)
	defer changesets.Close()
	c.loaded = c.loaded[:0]
	for size := 0; size < maxChangesetBytes && !c.changesets.Empty(); size += len(changesets.value) {
		if !changesets.step() {
			c.changesets = nothing
			break
		}
		first := len(c.loaded)
		finished, err := eachInChangeset(bytes.Clone(changesets.value), func(change *Change) bool {
			if change.Revision >= c.from && change.Revision <= c.through {
				c.loaded = append(c.loaded, *change)
			}
			return change.Revision <= c.through
		})
		switch {
		case err != nil:
			return err
		case c.reverse:
			slices.Reverse(c.loaded[first:])
			c.changesets.End = bytes.Clone(changesets.Key())
		case finished:
			c.changesets.Start = Point(changesets.Key()).End
		default:
			c.changesets = nothing
		}
	}
	c.rest = c.loaded
	return changesets.Err()
}

// FoldedThrough is the last revision up to which all changes can be read.
func (r *Reader) FoldedThrough() Revision {
	if r.Unfolded() {
		return r.published[0].revision - 1
	}
	return r.revision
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
		e.Record, err = decodeRecord(space, bytes.Clone(c.overwritten))
	} else if !c.Deleted {
		e.Record, err = r.GetAt(space, c.Key, c.Revision)
	}
	if err != nil || !withPrevious || c.Revision <= r.horizons[space] || c.growth() > 0 && !c.repeats {
		return e, err
	}
	stored, err := r.source.get(pastKey(nil, space, c.Key, c.Revision))
	if err == nil {
		e.Previous, err = r.decodePast(space, c.Key, c.Revision, stored, Latest)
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
	for _, stage := range r.published {
		if space == Tables && stage.revision >= from && (first.Revision == 0 || stage.revision < first.Revision) {
			first = Moment{stage.revision, stage.time}
		}
	}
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
