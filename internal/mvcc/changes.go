package mvcc

import (
	"encoding/binary"
	"math"

	"github.com/quoratedb/quorate/internal/wire"
)

// The changes of a space are stored in changesets, each holding the revisions of one batch, so that
// a write does not pay for a Pebble record of its own. A changeset's key is its last revision and
// then a part number, for a revision that spans several. Its value is a list of changes:
//
//	flags  [revision  time]  key  [bytes replaced]  [record]  [load]  [Mod and size of the value replaced]
//
// Revision and time are left out where they repeat those of the change before.
//
// One change stands for all of a load. Those have a list of their own, in key order: changesets under the
// load's id, a part number that no other has, and each changeset's last key.
const (
	changeOpensRevision = 1 << iota
	changeDeletes
	changeReplaces    // the key existed before; it is followed by the size of that record
	changeOverwritten // the same revision changed the key again, so its record is kept here
	changeRepeats     // the same revision had changed the key before, and holds its past record
	changeIsLoad
	changeReplacesSeparate // the replaced record has its value apart

	loadListPart      = math.MaxUint64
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
	replacedValue separateValue
	repeats       bool
	overwritten   []byte
	// load is the one that made the change, or that the change stands for if it has no Key.
	load LoadID
}

// StandsForLoad is true of a change that has no Key, and stands for all changes of a large commit.
func (c *Change) StandsForLoad() bool { return c.load != 0 && len(c.Key) == 0 }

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

// changesetKeyBytes is the length of a revision and a part number.
const changesetKeyBytes = 16

func changesetKey(space Space, last Revision, part uint64) []byte {
	key := append(make([]byte, 0, 1+changesetKeyBytes), changesRange+byte(space))
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(key, uint64(last)), part)
}

// loadListKey is the key of a load's changeset that ends with the given key.
func loadListKey(id LoadID, lastKey []byte) []byte {
	return append(changesetKey(Tables, Revision(id), loadListPart), lastKey...)
}

// loadList is the part of the changes range that holds a load's list.
func loadList(id LoadID) Span { return Prefix(loadListKey(id, nil)[1:]) }

func (c *Change) append(w *wire.Writer, opensRevision bool) {
	flagIf := func(set bool, flag byte) byte {
		if set {
			return flag
		}
		return 0
	}
	w.Byte(flagIf(opensRevision, changeOpensRevision) | flagIf(c.Deleted, changeDeletes) |
		flagIf(c.replacedBytes > 0, changeReplaces) | flagIf(c.overwritten != nil, changeOverwritten) |
		flagIf(c.repeats, changeRepeats) | flagIf(c.load != 0, changeIsLoad) |
		flagIf(c.replacedValue.mod != 0, changeReplacesSeparate))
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
	if c.load != 0 {
		w.Uint(uint64(c.load))
	}
	if c.replacedValue.mod != 0 {
		w.Uint(uint64(c.replacedValue.mod))
		w.Count(c.replacedValue.bytes)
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
	c.load = 0
	c.replacedValue = separateValue{}
	if flags&changeReplaces != 0 {
		c.replacedBytes = int(in.Uint())
	}
	if flags&changeOverwritten != 0 {
		c.overwritten = in.Bytes()
	}
	if flags&changeIsLoad != 0 {
		c.load = LoadID(in.Uint())
	}
	if flags&changeReplacesSeparate != 0 {
		c.replacedValue = separateValue{Revision(in.Uint()), int(in.Uint())}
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
// false. The change is valid only during the call. Of a load it shows only the change that StandsForLoad.
func (r *Reader) EachChange(space Space, from Revision, visit func(*Change) bool) error {
	if from < r.horizons[space] {
		return ErrCompacted
	}
	if from > r.revision {
		return nil
	}
	changesets := r.changesets(space, Span{Start: changesetKey(space, max(from, 0), 0)[1:]}, false)
	defer changesets.Close()
	for changesets.Next() {
		finished, err := eachInChangeset(changesets.Record().Value, func(c *Change) bool { return c.Revision < from || visit(c) })
		if !finished || err != nil {
			return err
		}
	}
	return changesets.Err()
}
