package state

import (
	"cmp"
	"errors"
	"hash/crc32"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/wire"
)

// PartHash is what a member finds for a command.CheckPart. Members agree on it at any one entry.
type PartHash struct {
	Slice, Changes uint32
	// HasChanges is unset if the slice is the whole state.
	HasChanges bool
	// Next is the part that goes on from this one.
	Next command.CheckPart
}

// HashPart sums a part of a view, at a cost that does not depend on the size of the rest.
func HashPart(v *mvcc.View, part command.CheckPart, pace func() error) (sums PartHash, err error) {
	s := slicer{hasher: hasher{pace: pace}, left: int64(part.Bytes)}
	if err := s.addSlice(v, part.From); err != nil {
		return PartHash{}, err
	}
	sums = PartHash{Slice: s.finish(), Next: command.CheckPart{ChangedAfter: v.Revision(), From: s.next, Bytes: part.Bytes}}
	if len(part.From) > 0 || s.next != nil {
		sums.HasChanges = true
		sums.Changes, err = hashChanges(v, part.ChangedAfter, pace)
	}
	return sums, err
}

// Slices go round the state in this order. A position is one of these, and then a key.
const (
	metaSection byte = iota
	keysSection
	tablesSection
)

var errSliceIsFull = errors.New("the slice is full")

// slicer hashes records until it has had enough.
type slicer struct {
	hasher
	left int64
	// next is the position of the first record that is left out, or nil.
	next []byte
}

func (s *slicer) addSlice(v *mvcc.View, from []byte) (err error) {
	s.addHeader(v)
	section, span := metaSection, mvcc.Span{}
	if len(from) > 0 {
		section, span.Start = from[0], from[1:]
	}
	for ; section <= tablesSection && err == nil; section++ {
		err = s.addSection(v, section, span)
		span = mvcc.Span{}
	}
	if errors.Is(err, errSliceIsFull) {
		return nil
	}
	return err
}

func (s *slicer) addSection(v *mvcc.View, section byte, span mvcc.Span) error {
	if section == metaSection {
		return v.EachMeta(span, func(name, value []byte) error { return s.addIfRoom(section, name, mvcc.Record{Value: value}) })
	}
	space := mvcc.Keys
	if section == tablesSection {
		space = mvcc.Tables
	}
	it := v.Scan(space, span, false)
	defer it.Close()
	for it.Next() {
		if space == mvcc.Tables && v.Discarded(it.Key()) {
			continue
		}
		if err := s.addIfRoom(section, it.Key(), *it.Record()); err != nil {
			return err
		}
	}
	return it.Err()
}

func (s *slicer) addIfRoom(section byte, key []byte, r mvcc.Record) error {
	if s.left <= 0 {
		s.next = append([]byte{section}, key...)
		return errSliceIsFull
	}
	s.left -= int64(len(key) + len(r.Value))
	return s.add(key, r)
}

// lookupBytes is what finding a record counts for, in deciding when to call pace.
const lookupBytes = 1 << 10

// hashChanges adds up a checksum for each change. The last change of a key stands for the record that is
// stored now. Loads are left to the slices: every member has got the very same files, with their checksums.
func hashChanges(v *mvcc.View, after mvcc.Revision, pace func() error) (sum uint32, err error) {
	var encoded wire.Writer
	unpacedBytes := 0
	for _, space := range []mvcc.Space{mvcc.Keys, mvcc.Tables} {
		walkErr := v.EachChange(space, max(after, v.Horizon(space))+1, func(c *mvcc.Change) bool {
			if c.StandsForLoad() {
				return true
			}
			var record mvcc.Record
			if record, err = v.Get(space, c.Key); err != nil {
				return false
			}
			if record.Mod > c.Revision {
				record = mvcc.Record{}
			}
			encoded = encoded[:0]
			encoded.Int(int64(c.Revision))
			writeRecord(&encoded, c.Key, record)
			sum += crc32.Checksum(encoded, castagnoli)
			unpacedBytes += lookupBytes + len(encoded)
			if unpacedBytes >= paceEveryBytes {
				unpacedBytes = 0
				err = pace()
			}
			return err == nil
		})
		if err := cmp.Or(err, walkErr); err != nil {
			return 0, err
		}
	}
	return sum, nil
}
