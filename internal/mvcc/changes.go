package mvcc

import (
	"encoding/binary"

	"github.com/quoratedb/quorate/internal/wire"
)

// The changes of a space are stored in changesets, each holding the revisions of one batch, so that
// a write does not pay for a Pebble record of its own. A changeset's key is its last revision and
// then a part number, for a revision that spans several. Its value is a list of changes:
//
//	flags  [revision  time]  key  [bytes replaced]  [record]
//
// Revision and time are left out where they repeat those of the change before.
const (
	changeOpensRevision = 1 << iota
	changeDeletes
	changeReplaces    // the key existed before; it is followed by the size of that record
	changeOverwritten // the same revision changed the key again, so its record is kept here
	changeRepeats     // the same revision had changed the key before, and holds its past record

	maxChangesetBytes = 64 << 10
)

// Change is one key's change in one revision.
type Change struct {
	Revision Revision
	// Time is the revision's, in microseconds since 1970.
	Time    int64
	Key     []byte
	Deleted bool

	replacedBytes int // 0 if the key was absent
	repeats       bool
	overwritten   []byte
}

// growth is what the change did to the number of keys.
func (c *Change) growth() int {
	switch {
	case c.Deleted:
		return -1
	case c.replacedBytes == 0:
		return 1
	}
	return 0
}

func changesetKey(space Space, last Revision, part uint64) []byte {
	key := append(make([]byte, 0, 17), changesRange+byte(space))
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(key, uint64(last)), part)
}

func (c *Change) append(w *wire.Writer, opensRevision bool) {
	flagIf := func(set bool, flag byte) byte {
		if set {
			return flag
		}
		return 0
	}
	w.Byte(flagIf(opensRevision, changeOpensRevision) | flagIf(c.Deleted, changeDeletes) |
		flagIf(c.replacedBytes > 0, changeReplaces) | flagIf(c.overwritten != nil, changeOverwritten) |
		flagIf(c.repeats, changeRepeats))
	if opensRevision {
		w.Uint(uint64(c.Revision))
		w.Int(c.Time)
	}
	w.Bytes(c.Key)
	if c.replacedBytes > 0 {
		w.Count(c.replacedBytes)
	}
	if c.overwritten != nil {
		w.Bytes(c.overwritten)
	}
}

// read replaces c, which holds the change before, with the next one.
func (c *Change) read(in *wire.Reader) {
	flags := in.Byte()
	if flags&changeOpensRevision != 0 {
		c.Revision = Revision(in.Uint())
		c.Time = in.Int()
	}
	c.Key = in.Bytes()
	c.Deleted = flags&changeDeletes != 0
	c.repeats = flags&changeRepeats != 0
	c.replacedBytes = 0
	c.overwritten = nil
	if flags&changeReplaces != 0 {
		c.replacedBytes = int(in.Uint())
	}
	if flags&changeOverwritten != 0 {
		c.overwritten = in.Bytes()
	}
}

// eachInChangeset visits a changeset's changes until visit returns false, and reports whether it never did.
func eachInChangeset(changeset []byte, visit func(*Change) bool) (finished bool, err error) {
	in := wire.NewReader(changeset)
	var c Change
	for in.More() {
		c.read(in)
		if !visit(&c) {
			return false, nil
		}
	}
	return true, Damaged("changes", in.Finish())
}

// EachChange visits space's changes from the given revision on, in order, until visit returns
// false. The change is valid only during the call. A large commit shows only as far as it has been
// folded in.
func (r *Reader) EachChange(space Space, from Revision, visit func(*Change) bool) error {
	if from < r.horizons[space] {
		return ErrCompacted
	}
	if from > r.revision {
		return nil
	}
	changesets := newCursor(&r.source, changesRange+byte(space), Span{Start: changesetKey(space, max(from, 0), 0)[1:]}, false)
	defer changesets.Close()
	for changesets.step() {
		finished, err := eachInChangeset(changesets.value, func(c *Change) bool { return c.Revision < from || visit(c) })
		if !finished || err != nil {
			return err
		}
	}
	return changesets.Err()
}

// ChangedSince reports whether any key of spans was written after the given revision. The spans
// must be sorted and must not overlap. It costs in proportion to the writes since, not to the spans.
func (r *Reader) ChangedSince(space Space, spans []Span, after Revision) (bool, error) {
	changed := false
	err := r.EachChange(space, after+1, func(c *Change) bool {
		changed = Covers(spans, c.Key)
		return !changed
	})
	for _, stage := range r.published {
		for _, span := range spans {
			if space == Tables && !changed && err == nil && stage.revision > after && stage.overlaps(span) {
				staged := r.scanStage(stage, span, false)
				changed = staged.Next()
				err = staged.Err()
				staged.Close()
			}
		}
	}
	return changed, err
}
