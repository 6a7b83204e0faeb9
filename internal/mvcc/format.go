package mvcc

import (
	"encoding/binary"
	"errors"
	"fmt"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/quoratedb/quorate/internal/wire"
)

// Revision counts the commits that changed something. An empty store is at FirstRevision.
type Revision int64

// FirstRevision is the revision of an empty store.
const FirstRevision Revision = 1

// NeverCompacted is the horizon of a space that has all of its history.
const NeverCompacted Revision = -1

// Space is a key space. No read or write in one reaches the other.
type Space uint8

// The key spaces.
const (
	Keys Space = iota
	Tables
	spaceCount
)

// Record is a key's value at some revision. In Tables only Mod and Value are kept.
type Record struct {
	Create, Mod Revision
	Version     int64
	Lease       int64
	Value       []byte
	// separateBytes is the length of a value that is stored apart, and else 0.
	separateBytes int
}

// Exists tells a record from the zero Record, which stands for an absent key.
func (r Record) Exists() bool { return r.Mod != 0 }

// KeyValue is the record as etcd's clients see it.
func (r Record) KeyValue(key []byte) *mvccpb.KeyValue {
	return r.Fill(new(mvccpb.KeyValue), key)
}

// Fill is KeyValue into a message that the caller has allocated.
func (r Record) Fill(kv *mvccpb.KeyValue, key []byte) *mvccpb.KeyValue {
	kv.Key = key
	kv.Value = r.Value
	kv.Version = r.Version
	kv.Lease = r.Lease
	kv.CreateRevision = int64(r.Create)
	kv.ModRevision = int64(r.Mod)
	return kv
}

// The first byte of every Pebble key says which range it is in. These are part of the format.
const (
	headerRange   byte = 0x01 // the header's records
	metaRange     byte = 0x02 // name -> the writer's own records
	countRange    byte = 0x03 // first key of a bucket -> how many of Keys it holds
	stageRange    byte = 0x04 // see upgrade.go
	loadRange     byte = 0x05 // load id -> the revision of its commit
	deletionRange byte = 0x06 // revision -> the span that it deleted, as far as that is unswept

	latestRange  byte = 0x10 // plus the space
	pastRange    byte = 0x20 // plus the space
	changesRange byte = 0x30 // plus the space
	archiveRange byte = 0x40 // plus the space

	pagedRange byte = 0x50 // see pages
	valueRange byte = 0x60 // see values.go
)

// isSeldomRead is true of the ranges of history.
func isSeldomRead(r byte) bool { return r >= pastRange && r < valueRange }

// ErrDamaged marks stored bytes that do not decode.
var ErrDamaged = errors.New("the store is damaged")

// Damaged marks an error of decoding as ErrDamaged, and leaves nil as it is.
func Damaged(what string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %s: %w", ErrDamaged, what, err)
}

func rangeKey(dst []byte, r byte, key []byte) []byte { return append(append(dst, r), key...) }

// rangeBounds gives the Pebble keys that enclose span in a range whose keys are stored as they are.
func rangeBounds(r byte, span Span) (lower, upper []byte) {
	buf := rangeKey(make([]byte, 0, len(span.Start)+len(span.End)+2), r, span.Start)
	lower = buf[:len(buf):len(buf)]
	if span.End == nil {
		return lower, append(buf[len(buf):], r+1)
	}
	return lower, rangeKey(buf[len(buf):], r, span.End)
}

// A past key is the key, with each 00 written as 00 ff, then 00 01, then the revision. That sorts
// by key first, also where one key is a prefix of another.
func pastKey(dst []byte, space Space, key []byte, replacedAt Revision) []byte {
	dst = append(dst, pastRange+byte(space))
	for _, c := range key {
		dst = append(dst, c)
		if c == 0 {
			dst = append(dst, 0xff)
		}
	}
	return binary.BigEndian.AppendUint64(append(dst, 0, 1), uint64(replacedAt))
}

// Past is in the order of keys, so compactions rewrite it again and again. Any but a small record
// goes to the archive instead, which only grows at its end, and leaves a stub: a zero, and then its Mod.
const minArchivedBytes = 192

func appendStub(dst []byte, mod Revision) []byte {
	return binary.AppendUvarint(append(dst, 0), uint64(mod))
}

func archiveKey(dst []byte, space Space, key []byte, replacedAt Revision) []byte {
	return append(binary.BigEndian.AppendUint64(append(dst, archiveRange+byte(space)), uint64(replacedAt)), key...)
}

const pastSuffixBytes = 2 + 8

func decodePastKey(dst, stored []byte) (key []byte, replacedAt Revision, err error) {
	if len(stored) < 1+pastSuffixBytes {
		return nil, 0, Damaged("past key", wire.ErrMalformed)
	}
	escaped := stored[1 : len(stored)-pastSuffixBytes]
	for i := 0; i < len(escaped); i++ {
		dst = append(dst, escaped[i])
		if escaped[i] == 0 {
			i++
		}
	}
	return dst, Revision(binary.BigEndian.Uint64(stored[len(stored)-8:])), nil
}

// maxRecordHeadBytes is the most that a stored record takes beside its value.
const maxRecordHeadBytes = 4 * binary.MaxVarintLen64

func appendRecord(dst []byte, space Space, r Record) []byte {
	w := wire.Writer(dst)
	w.Uint(uint64(r.Mod))
	if space == Keys {
		w.Uint(uint64(r.Mod - r.Create))
		w.Uint(uint64(r.Version))
		w.Uint(uint64(r.Lease))
	}
	return append(w, r.Value...)
}

// loadedRecord opens a record of latest that a load has written. The load's id follows, in the place of Mod.
const loadedRecord = 0

// decodeRecord returns a record whose Value points into stored. No bytes stand for no record.
func (r *Reader) decodeRecord(space Space, stored []byte) (record Record, err error) {
	if len(stored) > 0 {
		err = r.decodeInto(&record, space, stored)
	}
	return record, err
}

// decodeInto works in place, since a scan does little else for each row.
func (r *Reader) decodeInto(record *Record, space Space, stored []byte) (err error) {
	isLoaded, hasLength := false, false
	if len(stored) > 0 && stored[0] == 0 {
		hasLength = isSeparate(stored)
		isLoaded = !hasLength
		stored = stored[1:]
		if hasLength {
			stored = stored[1:]
		}
	}
	mod, width := binary.Uvarint(stored)
	if width <= 0 {
		return Damaged("record", wire.ErrMalformed)
	}
	record.Mod = Revision(mod)
	record.Value = stored[width:]
	if space == Tables {
		if isLoaded {
			record.Mod, err = r.revisionOf(LoadID(mod))
		}
		return err
	}
	in := wire.NewReader(record.Value)
	record.Create = record.Mod - Revision(in.Uint())
	record.Version = int64(in.Uint())
	record.Lease = int64(in.Uint())
	record.separateBytes = 0
	if hasLength {
		record.separateBytes = int(in.Uint())
	}
	record.Value = in.Rest()
	return Damaged("record", in.Finish())
}

// header is all that a batch says of the store as a whole. It is rewritten by every batch.
type header struct {
	revision Revision
	horizons [spaceCount]Revision
	marker   []byte
	// liveValueBytes is the size of the values that records of latest have apart. It has a record of its own.
	liveValueBytes int64
	// These are not stored here, but read from their own records.
	loads     loads
	deletions deletions
	// published is empty, but in a header of the first release.
	published []publishedStage
}

var liveValueBytesKey = []byte{headerRange, 1}

func (h *header) append(dst []byte) []byte {
	w := wire.Writer(dst)
	w.Uint(uint64(h.revision))
	for _, horizon := range h.horizons {
		w.Int(int64(horizon))
	}
	w.Count(0) // No stage is published.
	return append(w, h.marker...)
}

func decodeHeader(stored []byte) (header, error) {
	in := wire.NewReader(stored)
	h := header{revision: Revision(in.Uint())}
	for i := range h.horizons {
		h.horizons[i] = Revision(in.Int())
	}
	h.published = wire.ReadList(in, readPublishedStage)
	h.marker = in.Rest()
	return h, Damaged("header", in.Finish())
}

// readHeader returns that of an empty store, if there is none.
func (r *Reader) readHeader() (err error) {
	r.header = header{revision: FirstRevision, horizons: [spaceCount]Revision{NeverCompacted, NeverCompacted}}
	stored, err := r.source.get([]byte{headerRange})
	if stored == nil {
		return err
	}
	if r.header, err = decodeHeader(stored); err != nil {
		return err
	}
	if stored, err = r.source.get(liveValueBytesKey); err != nil {
		return err
	}
	r.liveValueBytes, _ = binary.Varint(stored) // The first release has none, which reads as 0.
	if r.loads, err = r.readLoads(); err != nil {
		return err
	}
	r.deletions, err = r.readDeletions()
	return err
}
