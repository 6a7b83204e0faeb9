package spill

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
	"sync"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/wire"
)

const (
	blockBytes = 8 << 10
	// A segment ends when it reaches either size, and where the group changes. So a merge can take over the
	// segments of a table that was written in order, and rewrite only those of its indexes.
	maxSegmentBytes = 512 << 10
	maxIndexBytes   = 64 << 10

	// segmentBytes is the memory of a segment beside its keys, and cursorBytes about that of a cursor.
	segmentBytes = 112
	cursorBytes  = 4 * blockBytes
)

// The kinds of entry in a block.
const (
	inlineValue byte = iota
	separateValue
	noValue
)

// storedEntry is an entry whose value may have yet to be read.
type storedEntry struct {
	Entry
	// separate, unless it is empty, has the value.
	separate Extent
}

func (e *storedEntry) load(f *File) (_ Entry, err error) {
	loaded := e.Entry
	if e.separate.length > 0 {
		loaded.Value, err = f.Read(e.separate)
	}
	return loaded, err
}

func writeExtent(w *wire.Writer, e Extent) {
	w.Int(e.offset)
	w.Uint(uint64(e.length))
	w.Uint(uint64(e.checksum))
}

func readExtent(r *wire.Reader) Extent { return Extent{r.Int(), uint32(r.Uint()), uint32(r.Uint())} }

// segment is consecutive entries of a run. Its filter follows its index.
type segment struct {
	first, last []byte
	// start is what the offsets in its index count from.
	start       int64
	index       Extent
	filterWords int
}

// segments are in order. Two neighbours share at most one key, whose versions run on.
type segments []*segment

// search returns the first segment that reaches a key.
func (s segments) search(key []byte) int {
	return sort.Search(len(s), func(i int) bool { return bytes.Compare(s[i].last, key) >= 0 })
}

func (s segments) bytes() (total int) {
	for _, seg := range s {
		total += segmentBytes + len(seg.first) + len(seg.last)
	}
	return total
}

// mayHold reads one word of the filter. The system's cache keeps those that are in use.
func (s *segment) mayHold(f *File, hash uint64) (bool, error) {
	var word [8]byte
	_, err := f.file.ReadAt(word[:], s.index.offset+int64(s.index.length)+8*int64(filterWord(hash, s.filterWords)))
	return admits(binary.LittleEndian.Uint64(word[:]), hash), err
}

// runWriter turns entries, which it is given in order, into segments.
type runWriter struct {
	file *File
	done segments
	// noteKeys, unless it is nil, is given the hashes of each segment's keys.
	noteKeys func(hashes []uint64)

	// The open segment. Its open block is data from blockStart on.
	first, last []byte
	lastVersion Version
	data, index wire.Writer
	blockStart  int
	hashes      []uint64
}

// spareWriters keeps the buffers of writers, which would otherwise grow anew for each spill.
var spareWriters = sync.Pool{New: func() any { return &runWriter{data: make(wire.Writer, 0, maxSegmentBytes*5/4)} }}

// newRunWriter returns a writer that should be released.
func newRunWriter(file *File) *runWriter {
	w := spareWriters.Get().(*runWriter)
	w.file = file
	return w
}

func (w *runWriter) release() {
	*w = runWriter{data: w.data[:0], index: w.index[:0], hashes: w.hashes[:0]}
	spareWriters.Put(w)
}

func (w *runWriter) add(e *storedEntry) (err error) {
	if assert.Costly && len(w.hashes) > 0 {
		order := bytes.Compare(w.last, e.Key)
		assert.That(order < 0 || order == 0 && w.lastVersion > e.Version, "a run has %q after %q", e.Key, w.last)
	}
	if len(w.data) >= maxSegmentBytes || len(w.index) >= maxIndexBytes || groupOf(w.first) != groupOf(e.Key) {
		if err := w.endSegment(); err != nil {
			return err
		}
	}
	if len(w.hashes) == 0 {
		w.first = bytes.Clone(e.Key)
	}
	w.last = e.Key
	w.lastVersion = e.Version
	w.hashes = append(w.hashes, hashOf(e.Key))

	separate := e.separate
	if len(e.Value) >= minLargeBytes {
		if separate, err = w.file.Append(e.Value); err != nil {
			return err
		}
	}
	data := w.data
	data.Bytes(e.Key)
	data.Uint(uint64(e.Version))
	switch {
	case e.Delete:
		data.Byte(noValue)
	case separate.length > 0:
		data.Byte(separateValue)
		writeExtent(&data, separate)
	default:
		data.Byte(inlineValue)
		data.Bytes(e.Value)
	}
	w.data = data
	if len(w.data)-w.blockStart >= blockBytes {
		w.endBlock()
	}
	return nil
}

func (w *runWriter) endBlock() {
	if len(w.data) > w.blockStart {
		w.index.Bytes(w.last)
		writeExtent(&w.index, extentOf(w.data[w.blockStart:], int64(w.blockStart)))
		w.blockStart = len(w.data)
	}
}

// endSegment writes the open segment, if there is one.
func (w *runWriter) endSegment() (err error) {
	if len(w.hashes) == 0 {
		return nil
	}
	w.endBlock()
	s := &segment{first: w.first, last: bytes.Clone(w.last), filterWords: len(w.hashes)/keysPerFilterWord + 1}
	words := make(filter, s.filterWords)
	words.add(w.hashes)
	if w.noteKeys != nil {
		w.noteKeys(w.hashes)
	}
	w.data = append(w.data, w.index...)
	for _, word := range words {
		w.data = binary.LittleEndian.AppendUint64(w.data, word)
	}
	s.start, err = w.file.write(w.data)
	s.index = extentOf(w.index, s.start+int64(w.blockStart))
	w.done = append(w.done, s)
	w.data = w.data[:0]
	w.index = w.index[:0]
	w.hashes = w.hashes[:0]
	w.blockStart = 0
	return err
}

// cursor stands at one entry of some segments. It keeps the index and the block that it read last.
type cursor struct {
	file     *File
	segments segments
	// The place is entries[entry], of index[block], of segments[segment].
	segment, block, entry int

	indexOf   *segment
	index     []indexEntry
	entriesOf Extent
	entries   []storedEntry
	// If reusesBlock is set, spare is the memory of the last block, which the next may overwrite.
	reusesBlock bool
	spare       []byte
}

type indexEntry struct {
	last  []byte
	block Extent
}

// current returns the entry, which is valid until the cursor moves, or nil at the end.
func (c *cursor) current() *storedEntry {
	if c.segment >= len(c.segments) {
		return nil
	}
	return &c.entries[c.entry]
}

func (c *cursor) isAt(key []byte) bool {
	e := c.current()
	return e != nil && bytes.Equal(e.Key, key)
}

func (c *cursor) enterSegment(i int) error {
	c.segment = i
	s := c.segments[i]
	if c.indexOf == s {
		return nil
	}
	encoded, err := c.file.Read(s.index)
	if err != nil {
		return err
	}
	c.indexOf = s
	c.index = c.index[:0]
	for r := wire.NewReader(encoded); r.More(); {
		e := indexEntry{r.Bytes(), readExtent(r)}
		e.block.offset += s.start
		c.index = append(c.index, e)
	}
	return nil
}

func (c *cursor) enterBlock(i int) error {
	c.block = i
	c.entry = 0
	if c.entriesOf == c.index[i].block {
		return nil
	}
	encoded, err := c.file.readInto(c.spare, c.index[i].block)
	if err != nil {
		return err
	}
	if c.reusesBlock {
		c.spare = encoded
	}
	c.entriesOf = c.index[i].block
	c.entries = c.entries[:0]
	for r := wire.NewReader(encoded); r.More(); {
		c.entries = append(c.entries, storedEntry{Entry: Entry{Key: r.Bytes(), Version: Version(r.Uint())}})
		switch e := &c.entries[len(c.entries)-1]; r.Byte() {
		case noValue:
			e.Delete = true
		case separateValue:
			e.separate = readExtent(r)
		default:
			e.Value = r.Bytes()
		}
	}
	return nil
}

// seek moves to the newest version of the first key at or after the given one.
func (c *cursor) seek(key []byte) error {
	c.segment = c.segments.search(key)
	if c.segment == len(c.segments) {
		return nil
	}
	if err := c.enterSegment(c.segment); err != nil {
		return err
	}
	block, _ := slices.BinarySearchFunc(c.index, key, func(e indexEntry, key []byte) int { return bytes.Compare(e.last, key) })
	if err := c.enterBlock(block); err != nil {
		return err
	}
	c.entry = sort.Search(len(c.entries), func(i int) bool { return bytes.Compare(c.entries[i].Key, key) >= 0 })
	return nil
}

func (c *cursor) step() error {
	switch {
	case c.entry+1 < len(c.entries):
		c.entry++
		return nil
	case c.block+1 < len(c.index):
		return c.enterBlock(c.block + 1)
	case c.segment+1 == len(c.segments):
		c.segment++
		return nil
	}
	if err := c.enterSegment(c.segment + 1); err != nil {
		return err
	}
	return c.enterBlock(0)
}

// keyBefore returns the last key below the given one, or the last of all if that is nil.
func (c *cursor) keyBefore(key []byte) (before []byte, found bool, err error) {
	if key == nil {
		c.segment = len(c.segments)
	} else if err := c.seek(key); err != nil {
		return nil, false, err
	}
	switch inside := c.current() != nil; {
	case inside && c.entry > 0:
		return c.entries[c.entry-1].Key, true, nil
	case inside && c.block > 0:
		return c.index[c.block-1].last, true, nil
	case c.segment > 0:
		return c.segments[c.segment-1].last, true, nil
	}
	return nil, false, nil
}

// visible steps through the versions of a key, to the one that a snapshot sees. That may be none.
func (c *cursor) visible(key []byte, snapshot Version, u undone) (*storedEntry, error) {
	for e := c.current(); e != nil && bytes.Equal(e.Key, key); e = c.current() {
		if u.shows(e.Version, snapshot) {
			return e, nil
		}
		if err := c.step(); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// find returns the version of a key that a snapshot sees, or nil.
func (c *cursor) find(key []byte, hash uint64, snapshot Version, u undone) (*storedEntry, error) {
	i := c.segments.search(key)
	if i == len(c.segments) || bytes.Compare(key, c.segments[i].first) < 0 {
		return nil, nil
	}
	atHand := len(c.entries) > 0 && bytes.Compare(c.entries[0].Key, key) <= 0 && bytes.Compare(key, c.entries[len(c.entries)-1].Key) <= 0
	if !atHand {
		if likely, err := c.segments[i].mayHold(c.file, hash); !likely || err != nil {
			return nil, err
		}
	}
	if err := c.seek(key); err != nil {
		return nil, err
	}
	return c.visible(key, snapshot, u)
}

// runSource yields what a snapshot sees of a run.
type runSource struct {
	walk
	cursor  cursor
	started bool
}

func (s *runSource) next() (*storedEntry, error) {
	// Most steps lead to another key in the same block, whose newest version is the one to yield.
	if c := &s.cursor; s.started && !s.reverse && c.entry+1 < len(c.entries) {
		e := &c.entries[c.entry+1]
		if s.undone.shows(e.Version, s.snapshot) && !bytes.Equal(e.Key, s.previous) && !s.passedEnd(e.Key) {
			c.entry++
			s.setPrevious(e.Key)
			return e, nil
		}
	}
	for {
		key, found, err := s.nextKey()
		if !found || err != nil || s.passedEnd(key) {
			return nil, err
		}
		s.setPrevious(key)
		if e, err := s.cursor.visible(s.previous, s.snapshot, s.undone); e != nil || err != nil {
			return e, err
		}
	}
}

// nextKey moves the cursor to the newest version of the next key.
func (s *runSource) nextKey() (key []byte, found bool, err error) {
	c := &s.cursor
	if s.reverse {
		if key, found, err = c.keyBefore(s.resumeAt()); !found {
			return nil, false, err
		}
		return key, true, c.seek(key)
	}
	if s.started && c.isAt(s.previous) {
		err = c.step()
	}
	// A key may have any number of versions, so the rest are jumped.
	if err == nil && (!s.started || c.isAt(s.previous)) {
		err = c.seek(s.resumeAt())
	}
	s.started = true
	if err != nil || c.current() == nil {
		return nil, false, err
	}
	return c.current().Key, true, nil
}
