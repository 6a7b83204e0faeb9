package copyformat

import (
	"slices"
	"unsafe"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/types"
)

const (
	// A COPY is long once it has had longLines. It then reads longBufferBytes at once, and parses batches of rows.
	longLines       = 4096
	longBufferBytes = 256 << 10
	// A batch ends at maxBatchValues, or once its texts and its other fields take maxBatchBytes.
	maxBatchValues = 32 << 10
	maxBatchBytes  = 512 << 10
	// longCopyBytes is the memory of the buffer and of two batches, whose lists grow in steps.
	longCopyBytes = 3*longBufferBytes + 2*(maxBatchValues*types.ValueBytes+2*maxBatchBytes)
	// rawFieldBytes is what a RawField takes, beside its text.
	rawFieldBytes = 64
	// minAsideRows is the size of a batch from which the next is worth another goroutine.
	minAsideRows = 64
)

// Parser reads rows, and turns those fields into values that need no session for it: see [types.Type.ParsePlain].
// That is nearly half of the work of a load. So in a long one, another goroutine parses the next batch of rows
// while the caller stores the last. It parses only what is in the buffer, and never touches the input.
//
// A Parser must be closed.
type Parser struct {
	// Line is that of the last row or error.
	Line int
	// TryReserve asks for the memory of a long COPY. Without that, rows are parsed one by one.
	TryReserve func(bytes int) bool
	// Texts, unless it is nil, holds the short texts of the rows.
	Texts *types.TextArena

	reader  *Reader
	columns []*types.Type
	task    *cpu.Task
	isLong  bool

	// current is being handed out. While aside is set, the work that it waits for has the reader, Texts and
	// ahead to itself.
	current, ahead *batch
	aside          func()
}

// RawField is a field that is left for the caller to decode.
type RawField struct {
	Column int
	// Text is nil for NULL.
	Text      []byte
	IsDefault bool
}

// batch is some parsed rows, and the error that follows them.
type batch struct {
	rows   []parsedRow
	values []types.Value
	raw    []RawField
	copies []byte // of the raw fields, where the reader has moved on
	bytes  int
	// next is the row to hand out next.
	next    int
	err     error
	errLine int
}

// parsedRow has its line, and its part of the batch's raw fields.
type parsedRow struct{ line, rawFrom, rawTo int }

// NewParser returns a parser for columns of the given types, which runs on a task.
func NewParser(r *Reader, columns []*types.Type, task *cpu.Task) *Parser {
	return &Parser{reader: r, columns: columns, task: task, current: new(batch), ahead: new(batch)}
}

// Next fills a row, but for the fields that it returns. Those are valid until the next call. After the last
// row it returns io.EOF.
func (p *Parser) Next(row []types.Value) ([]RawField, error) {
	for p.current.next == len(p.current.rows) {
		if p.current.err != nil {
			p.Line = p.current.errLine
			return nil, p.current.err
		}
		p.advance()
	}
	b := p.current
	parsed := b.rows[b.next]
	copy(row, b.values[b.next*len(p.columns):][:len(p.columns)])
	b.next++
	p.Line = parsed.line
	return b.raw[parsed.rawFrom:parsed.rawTo], nil
}

// advance gets the next batch, and has the one after it begun.
func (p *Parser) advance() {
	if p.aside != nil {
		p.awaitAside()
		p.current, p.ahead = p.ahead, p.current
	} else {
		p.fill()
		p.parseBuffered(p.current)
	}
	switch b := p.current; {
	case b.err != nil:
	case len(b.rows) == 0:
		p.parseOne(b)
	case len(b.rows) >= minAsideRows:
		p.fill()
		ahead := p.ahead
		p.aside = p.task.StartAside(func() { p.parseBuffered(ahead) })
	}
}

// fill waits for enough input to make a batch of. A client may send each line by itself.
func (p *Parser) fill() {
	if in := p.reader.in; p.isLong && in.Buffered() < in.Size()/2 {
		_, _ = in.Peek(in.Size()) // An error of the input comes again.
	}
}

func (p *Parser) awaitAside() {
	wait := p.aside
	p.aside = nil
	wait()
}

// Close waits for the other goroutine. It takes a nil Parser as a closed one.
func (p *Parser) Close() {
	if p != nil && p.aside != nil {
		p.awaitAside()
	}
}

// parseOne makes a batch of the next row, whatever its length, and waits for it if need be.
func (p *Parser) parseOne(b *batch) {
	r := p.reader
	if !p.isLong && !r.Binary && r.Line >= longLines && r.Line%longLines == 0 && p.TryReserve(longCopyBytes) {
		p.isLong = true
		r.enlarge(longBufferBytes)
	}
	fields, err := r.Next()
	if err != nil {
		b.err = err
		b.errLine = r.Line
		return
	}
	p.add(b, fields)
}

// parseBuffered makes a batch of rows that the reader has in its buffer. It may be empty.
func (p *Parser) parseBuffered(b *batch) {
	clear(b.raw)
	*b = batch{rows: b.rows[:0], values: b.values[:0], raw: b.raw[:0], copies: b.copies[:0]}
	if !p.isLong {
		return
	}
	b.values = slices.Grow(b.values, maxBatchValues)
	for len(b.values)+len(p.columns) <= maxBatchValues && b.bytes < maxBatchBytes {
		fields, found, err := p.reader.nextBuffered()
		if !found || err != nil {
			b.err = err
			b.errLine = p.reader.Line
			return
		}
		from := len(b.raw)
		p.add(b, fields)
		b.copyRaw(from)
	}
}

func (p *Parser) add(b *batch, fields [][]byte) {
	r := p.reader
	parsed := parsedRow{line: r.Line, rawFrom: len(b.raw)}
	b.values = slices.Grow(b.values, len(fields))[:len(b.values)+len(fields)]
	values := b.values[len(b.values)-len(fields):]
	for i, field := range fields {
		t := p.columns[i]
		isDefault := len(r.Defaulted) > 0 && slices.Contains(r.Defaulted, i)
		v, ok := types.Null, false
		switch {
		case isDefault:
		case field == nil:
			ok = t.Domain == nil
		case !r.Binary:
			v, ok = t.ParsePlain(unsafe.String(unsafe.SliceData(field), len(field)), p.Texts)
		}
		values[i] = v
		b.bytes += v.Size() - types.ValueBytes
		if !ok {
			b.raw = append(b.raw, RawField{i, field, isDefault})
		}
	}
	parsed.rawTo = len(b.raw)
	b.rows = append(b.rows, parsed)
	b.bytes += int(unsafe.Sizeof(parsed))
}

// copyRaw gives the raw fields from a place on texts of their own.
func (b *batch) copyRaw(from int) {
	for i := from; i < len(b.raw); i++ {
		text := b.raw[i].Text
		b.bytes += rawFieldBytes + len(text)
		if len(text) > 0 {
			b.copies = append(b.copies, text...)
			b.raw[i].Text = b.copies[len(b.copies)-len(text):]
		}
	}
}
