package mvcc

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// pages is where the records of a paged-out run lie in Pebble:
//
//	pagedRange, the run's number, the record's key  ->  a byte that tells a deletion, the value
//
// They stand for memory, so they are of no use after a restart, or to another member.
type pages struct {
	pebble *pebble.DB
	prefix []byte
}

// The first byte of a paged-out value.
const (
	pagedDeletion byte = iota
	pagedValue
)

// pageBytes is about how much of a run a cursor reads back at once.
const pageBytes = 16 << 10

func (db *database) newPages() pages {
	return pages{db.pebble, binary.BigEndian.AppendUint64([]byte{pagedRange}, db.pager.lastNumber.Add(1))}
}

func (db *database) allPages() pages { return pages{db.pebble, []byte{pagedRange}} }

func (p pages) key(key []byte) []byte { return slices.Concat(p.prefix, key) }

// writePages adds the records of a stack to pages, where they replace any with the same keys.
func (db *database) writePages(p pages, s runs) error {
	files := temporaryTables{db: db}
	w := tableWriter{db: db, create: files.create, maxBytes: db.tableBytes(), rangeBytes: len(p.prefix) + 1}
	var key, value []byte
	var err error
	c := walkAll(s)
	for ; err == nil && c.key != nil; c.next() {
		key = append(append(key[:0], p.prefix...), c.key...)
		value = append(append(value[:0], pagedValue), c.value...)
		if c.value == nil {
			value[0] = pagedDeletion
		}
		err = w.add(key, value)
	}
	if err = cmp.Or(err, c.err, w.finish(nil)); err != nil || len(files.paths) == 0 {
		return err
	}
	return db.pebble.Ingest(context.Background(), files.paths)
}

func decodePaged(stored []byte) []byte {
	if stored[0] == pagedDeletion {
		return nil
	}
	return bytes.Clone(stored[1:])
}

func (p pages) get(key []byte) (value []byte, found bool, err error) {
	stored, err := (&base{reader: p.pebble}).get(p.key(key))
	if stored == nil || err != nil {
		return nil, false, err
	}
	return decodePaged(stored), true, nil
}

// read returns a page of records from the start of span, or in reverse from its end. The page is never nil.
func (p pages) read(span Span, reverse bool) (*records, error) {
	page := new(records)
	if span.Empty() {
		return page, nil
	}
	it, err := p.pebble.NewIter(&pebble.IterOptions{LowerBound: p.key(span.Start), UpperBound: p.key(span.End)})
	if err != nil {
		return page, err
	}
	first, next := it.First, it.Next
	if reverse {
		first, next = it.Last, it.Prev
	}
	size := 0
	for valid := first(); valid; valid = size < pageBytes && next() {
		stored, err := it.ValueAndErr()
		if err != nil {
			return page, cmp.Or(err, it.Close())
		}
		page.add(it.Key()[len(p.prefix):], decodePaged(stored))
		size += len(it.Key()) + len(stored) + runItemBytes
	}
	if reverse {
		slices.Reverse(page.items)
	}
	return page, it.Close()
}

func (p pages) remove() error {
	span := Prefix(p.prefix)
	return p.pebble.DeleteRange(span.Start, span.End, pebble.NoSync)
}

// removeAllPages clears what the last process left, or the member that sent a snapshot.
func (db *database) removeAllPages() error {
	all := db.allPages()
	left, err := all.read(Span{End: []byte{0xff}}, false)
	if err != nil || len(left.items) == 0 {
		return err
	}
	return all.remove()
}
