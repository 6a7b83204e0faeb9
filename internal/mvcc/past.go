package mvcc

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/quoratedb/quorate/internal/wire"
)

// liveAt leaves out the records of latest that were written after a revision, or deleted by it.
type liveAt struct {
	Iterator
	at        Revision
	deletions deletions
}

func (it *liveAt) Next() bool {
	for it.Iterator.Next() {
		if record := it.Record(); record.Mod <= it.at && !it.deletions.hide(it.Key(), record, it.at) {
			return true
		}
	}
	return false
}

// pastIterator yields the records that were live at a revision and have been replaced since. It
// seeks, so it costs the same however many versions a key has.
type pastIterator struct {
	cursor
	reader *Reader
	space  Space
	at     Revision
	// laterLoads are the ids up to at of the loads that were committed after it.
	laterLoads  []Revision
	key, target []byte
	record      Record
}

func (r *Reader) scanPast(space Space, span Span, at Revision, reverse bool) *pastIterator {
	stored := Span{Start: pastKey(nil, space, span.Start, 0)[1:]}
	if span.End != nil {
		stored.End = pastKey(nil, space, span.End, 0)[1:]
	}
	it := &pastIterator{cursor: newCursor(&r.source, pastRange+byte(space), stored, reverse), reader: r, space: space, at: at}
	if space == Tables {
		it.laterLoads = r.loads.underWayAt(at)
	}
	if reverse {
		it.target = bytes.Clone(it.recent.upper)
	} else {
		it.target = pastKey(nil, space, span.Start, it.nextLater(0))
	}
	return it
}

// nextLater returns the least revision in a past key, from the given one on, that stands for one after it.at.
func (it *pastIterator) nextLater(from Revision) Revision {
	if place, _ := slices.BinarySearch(it.laterLoads, from); place < len(it.laterLoads) {
		return it.laterLoads[place]
	}
	return max(from, it.at+1)
}

func (it *pastIterator) isLater(replacedAt Revision) bool {
	return it.nextLater(replacedAt) == replacedAt
}

func (it *pastIterator) Next() bool {
	for it.seek(it.target) {
		var replacedAt Revision
		it.key, replacedAt, it.err = decodePastKey(it.key[:0], it.cursor.key)
		if it.err != nil {
			return false
		}
		switch it.record = (Record{}); {
		case it.recent.reverse:
			// Walking back meets a key's newest version, and cannot turn round to find the right one.
			it.target = pastKey(it.target[:0], it.space, it.key, 0)
			if it.isLater(replacedAt) {
				it.record, it.err = it.reader.getPast(it.space, it.key, it.at)
			}
		case !it.isLater(replacedAt):
			it.target = pastKey(it.target[:0], it.space, it.key, it.nextLater(replacedAt))
		default:
			it.target = pastKey(it.target[:0], it.space, it.key, Latest)
			it.record, it.err = it.reader.decodePast(it.space, it.key, replacedAt, it.value, it.at)
		}
		if it.err == nil && it.record.Exists() && it.record.Mod <= it.at {
			return true
		}
	}
	return false
}

func (it *pastIterator) Key() []byte     { return it.key }
func (it *pastIterator) Record() *Record { return &it.record }

// getPast returns the record that key had at a revision, if that has been replaced since.
func (r *Reader) getPast(space Space, key []byte, at Revision) (Record, error) {
	past := r.scanPast(space, Point(key), at, false)
	defer past.Close()
	if !past.Next() {
		return Record{}, past.Err()
	}
	record := past.record
	record.Value = bytes.Clone(record.Value)
	return record, nil
}

// Last returns the record that key has, or else the one that it had when it was last deleted, as
// far as history goes back.
func (r *Reader) Last(space Space, key []byte) (Record, error) {
	record, err := r.Get(space, key)
	if err != nil || record.Exists() {
		return record, err
	}
	past := r.scanPast(space, Point(key), 0, true)
	defer past.Close()
	if !past.step() {
		return Record{}, past.Err()
	}
	_, replacedAt, err := decodePastKey(nil, past.cursor.key)
	if err != nil {
		return Record{}, err
	}
	return r.decodePast(space, key, replacedAt, bytes.Clone(past.value), Latest)
}

// decodePast reads a value of past. It does not follow the stub of a record from after a revision.
func (r *Reader) decodePast(space Space, key []byte, replacedAt Revision, stored []byte, at Revision) (_ Record, err error) {
	if len(stored) > 0 && stored[0] == 0 && !isSeparate(stored) {
		if mod, _ := binary.Uvarint(stored[1:]); Revision(mod) > at {
			return Record{}, nil
		}
		stored, err = r.source.get(archiveKey(nil, space, key, replacedAt))
		if stored == nil {
			return Record{}, cmp.Or(err, Damaged("archive", wire.ErrMalformed))
		}
	}
	return r.decodeRecord(space, stored)
}
