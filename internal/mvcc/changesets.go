package mvcc

import "encoding/binary"

// changesets walks part of a space's changes range. Each record's Value is a changeset. It takes in those
// that deletions have yet to store, and jumps the lists of loads.
func (r *Reader) changesets(space Space, span Span, reverse bool) Iterator {
	var it Iterator = &storedChangesets{cursor: newCursor(&r.source, changesRange+byte(space), span, reverse), jumpsLoads: true}
	if space == Keys {
		for _, d := range r.deletions {
			it = Overlay(it, r.scanUnswept(d, span, reverse), reverse)
		}
	}
	return it
}

// listedChangesets walks part of a load's list.
func (r *Reader) listedChangesets(span Span, reverse bool) Iterator {
	return &storedChangesets{cursor: newCursor(&r.source, changesRange+byte(Tables), span, reverse)}
}

type storedChangesets struct {
	cursor
	jumpsLoads bool
	changeset  Record
}

func (it *storedChangesets) Next() bool {
	for valid := it.step(); valid; valid = it.seek(it.beyondLoad()) {
		it.changeset = Record{Mod: Revision(binary.BigEndian.Uint64(it.Key())), Value: it.value}
		if !it.jumpsLoads || binary.BigEndian.Uint64(it.Key()[8:]) != loadListPart {
			return true
		}
	}
	return false
}

func (it *storedChangesets) beyondLoad() []byte {
	if it.recent.reverse {
		return changesetKey(Tables, it.changeset.Mod, 0)
	}
	return changesetKey(Tables, it.changeset.Mod+1, 0)
}

func (it *storedChangesets) Record() *Record { return &it.changeset }
