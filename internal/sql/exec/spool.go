package exec

import (
	"cmp"
	"errors"
	"slices"

	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

const (
	// pageBytes is about how much memory the rows of one page of a spool take.
	pageBytes = 16 << 10
	// pageEntryBytes is what a page on disk takes in its spool's list.
	pageEntryBytes = 96
)

// tempFile is where one operator spills. It is made when first written to.
type tempFile struct {
	m      *machine
	file   *disk.TempFile
	size   int64
	buffer []byte
	// records holds the values whose column's type is not enough to decode them: see
	// types.Type.HasOpenRecord. The file has their positions in this list.
	records []types.Value
	memory  holding // for the buffer, the records and the lists of pages
}

// extent is a piece of a tempFile.
type extent struct{ offset, size int64 }

func (m *machine) newTempFile() *tempFile {
	f := m.tempFile()
	m.atEnd(f.discard)
	return f
}

// tempFile returns a file that its owner discards.
func (m *machine) tempFile() *tempFile { return &tempFile{m: m, memory: m.holding("spilling to disk")} }

// dropLargeBuffer keeps the buffer within what the file has reserved for it.
func (f *tempFile) dropLargeBuffer() {
	if cap(f.buffer) > 2*pageBytes {
		f.buffer = nil
	}
}

// write appends rows that take so many bytes in memory.
func (f *tempFile) write(values []types.Value, columns []*types.Type, bytes int) extent {
	if f.file == nil {
		f.memory.grow(pageBytes)
		file, err := f.m.env.Scratch.Create("spill")
		checkIO(err)
		f.file = file
	}
	copies := oversize(bytes)
	if copies > 0 && slices.ContainsFunc(values, types.Value.IsContainer) {
		copies *= types.BufferCopies // Each is put together in a buffer of its own.
	}
	f.memory.grow(pageEntryBytes + copies)
	f.buffer = slices.Grow(f.buffer[:0], bytes)
	for i, v := range values {
		if v.IsContainer() && columns[i%len(columns)].HasOpenRecord() {
			v = f.keepRecord(v)
		}
		f.buffer = types.AppendValue(f.buffer, v)
	}
	e := extent{f.size, int64(len(f.buffer))}
	f.size += e.size
	f.m.spilledEver += e.size
	f.m.spilledBytes += e.size
	limit := cmp.Or(f.m.env.TempLimit, defaultTempLimit)
	if f.m.spilledBytes > limit {
		fail(sqlerr.New(sqlerr.ConfigurationLimitExceeded, "temporary file size exceeds the limit of %d MiB for a statement", limit>>20))
	}
	_, err := f.file.Write(f.buffer)
	checkIO(err)
	f.dropLargeBuffer()
	f.memory.grow(-copies)
	return e
}

// oversize returns by how much a large row has taken a page past its usual size.
func oversize(bytes int) int { return max(bytes-2*pageBytes, 0) }

func (f *tempFile) keepRecord(v types.Value) (position types.Value) {
	f.records = append(f.records, v)
	f.memory.grow(v.Size() + types.ValueBytes)
	return types.NewInt(int64(len(f.records) - 1))
}

// read appends to values the rows, with the given columns, that are in an extent.
func (f *tempFile) read(values []types.Value, e extent, columns []*types.Type) []types.Value {
	f.buffer = slices.Grow(f.buffer[:0], int(e.size))[:e.size]
	_, err := f.file.ReadAt(f.buffer, e.offset)
	checkIO(err)
	for rest := f.buffer; len(rest) > 0; {
		for _, t := range columns {
			var v types.Value
			v, rest, err = types.DecodeValue(t, rest)
			check(err)
			if f.records != nil && !v.IsNull() && t.HasOpenRecord() {
				v = f.records[v.Int()]
			}
			values = append(values, v)
		}
	}
	f.dropLargeBuffer()
	return values
}

func (f *tempFile) discard() {
	if f.file != nil {
		_ = f.file.Close() // nothing in it is wanted any more
		f.m.spilledBytes -= f.size
		f.memory.free()
		*f = tempFile{m: f.m, memory: f.memory}
	}
}

func checkIO(err error) {
	if errors.Is(err, disk.ErrNoRoom) {
		fail(err)
	}
	if err != nil {
		fail(sqlerr.New(sqlerr.IOError, "could not use a temporary file: %v", err))
	}
}

// spool is a list of rows that may be longer than memory allows. Rows can be
// read by number, also while more are added, and that is quick for neighbours.
type spool struct {
	file    *tempFile
	columns []*types.Type
	// area holds the first pages and the tail. If it is nil, all pages are spilled, and the owner pays for the tail.
	area *workArea
	// pageBytes is the size at which the tail becomes a page.
	pageBytes int

	pages []page
	// tail holds the rows after the last page.
	tail                 []types.Value
	tailFirst, tailBytes int
	len, bytes           int
}

// newSpool returns a spool with a file of its own.
func (m *machine) newSpool(columns []*types.Type) *spool {
	s := &spool{file: m.tempFile(), columns: columns, area: new(m.workArea("a list of rows")), pageBytes: pageBytes}
	m.atEnd(s.reset)
	return s
}

func (s *spool) add(row []types.Value) {
	s.tail = append(s.tail, row...)
	s.len++
	s.tailBytes += sizeOf(row)
	if s.tailBytes >= s.pageBytes || s.area != nil && !s.area.fits(s.bytes+s.tailBytes) {
		s.endPage()
	}
}

func (s *spool) endPage() {
	p := page{first: s.tailFirst, end: s.len, bytes: s.tailBytes}
	// A page stays in memory only if that leaves room for the next tail.
	if s.area == nil || !s.area.fits(s.bytes+s.tailBytes+s.pageBytes) {
		p.stored = s.file.write(s.tail, s.columns, s.tailBytes)
		clear(s.tail)
		s.tail = s.tail[:0]
	} else {
		p.values = s.tail
		s.tail = make([]types.Value, 0, len(s.tail))
		s.bytes += s.tailBytes
	}
	s.addPage(p)
	s.tailFirst = s.len
	s.tailBytes = 0
}

// seal frees the tail and the list of pages of a spool that is complete, and has no area.
func (s *spool) seal() {
	if s.tailBytes > 0 {
		s.endPage()
	}
	s.tail = nil
	if len(s.pages) > 1 {
		s.foldPages(0)
		s.pages = slices.Clone(s.pages)
	}
}

// reset empties a spool that has a file of its own. Its cursors become invalid.
func (s *spool) reset() {
	s.file.discard()
	s.area.free()
	s.tail = emptied(s.tail, 24)
	s.pages = nil
	s.tailFirst = 0
	s.tailBytes = 0
	s.len = 0
	s.bytes = 0
}

// cursor reads a spool.
type cursor struct {
	spool    *spool
	position int // of the row that next returns
	page     page
	indexed  []page // those of the last index page that it has read
	buffer   []types.Value
	memory   holding // for the buffer
}

// open starts at the first row of a spool.
func (c *cursor) open(s *spool) {
	c.close()
	c.spool = s
	if c.memory.m == nil {
		c.memory = s.file.m.holding("reading spilled rows")
	}
}

func (c *cursor) close() {
	c.memory.free()
	*c = cursor{memory: c.memory}
}

func (c *cursor) more() bool { return c.position < c.spool.len }

func (c *cursor) next() []types.Value {
	c.position++
	return c.at(c.position - 1)
}

// at returns a row, which is valid until the cursor or the spool is next used.
func (c *cursor) at(i int) []types.Value {
	s := c.spool
	s.file.m.tick()
	width := len(s.columns)
	if i >= s.tailFirst {
		return s.tail[(i-s.tailFirst)*width:][:width]
	}
	if i < c.page.first || i >= c.page.end {
		c.page = c.findPage(i)
		if c.page.values == nil {
			clear(c.buffer)
			c.memory.resize(c.page.bytes + oversize(c.page.bytes))
			c.buffer = s.file.read(c.buffer[:0], c.page.stored, s.columns)
			c.memory.resize(c.page.bytes)
			c.page.values = c.buffer
		}
	}
	return c.page.values[(i-c.page.first)*width:][:width]
}
