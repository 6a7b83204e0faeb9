package copyformat

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

const (
	// endMarker on a line of its own ends the data of the text format.
	endMarker     = `\.`
	byteOrderMark = "\uFEFF"

	readBufferBytes = 64 << 10
)

// Reader reads rows. Lines end in LF or CRLF, or all in CR, and a byte-order mark
// at the start is dropped.
type Reader struct {
	*Options
	// Line is the number of the line that was read last, or of the binary row.
	Line int
	// Defaulted lists the fields of that row that stand for their column's default.
	Defaulted []int
	// Reserve, unless it is nil, is told what the reader's buffers will take before they grow.
	Reserve func(bytes int) error

	in      *bufio.Reader
	started bool
	lineEnd byte
	special [256]bool // the bytes that may mean something in CSV
	long    []byte    // a line that did not fit the buffer of in
	decoded []byte    // holds the fields of CSV and of the binary format
	fields  [][]byte
	surplus int // of fields, which are only counted
}

// NewReader returns a reader of in.
func NewReader(in io.Reader, o *Options) *Reader {
	if o.charset != nil {
		in = o.charset.NewDecoder().Reader(in)
	}
	r := &Reader{Options: o, in: bufio.NewReaderSize(in, readBufferBytes), decoded: []byte{}, fields: make([][]byte, 0, len(o.Columns))}
	for _, c := range []byte{o.delimiter, o.quote, o.escape, '\r', '\n'} {
		r.special[c] = true
	}
	return r
}

func badFormat(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, format, args...)
}

// Next returns a field for each column, nil for NULL, which are valid until the
// next call. After the last row it returns io.EOF, having read all the input.
func (r *Reader) Next() ([][]byte, error) {
	if !r.started {
		r.started = true
		if err := r.readHeader(); err != nil {
			return nil, err
		}
	}
	if err := r.readRow(); err != nil {
		return nil, err
	}
	return r.allFields()
}

// errIncomplete ends a row that goes on past the line that nextBuffered has found.
var errIncomplete = errors.New("the row has more lines")

// nextBuffered is Next for a row of text or CSV that is one whole line in the buffer, after the first. If the
// next is not, it reads nothing. It uses neither the input nor Reserve.
func (r *Reader) nextBuffered() (fields [][]byte, found bool, err error) {
	buffered, _ := r.in.Peek(r.in.Buffered())
	line := buffered[:bytes.IndexByte(buffered, r.lineEnd)+1]
	if len(line) == 0 || r.isEndMarker(line) {
		return nil, false, nil
	}
	r.startRow()
	if r.CSV {
		err = r.splitCSV(line, func() ([]byte, error) { return nil, errIncomplete })
	} else {
		err = r.splitText(line)
	}
	if err != nil && errors.Is(err, errIncomplete) {
		return nil, false, nil
	}
	r.Line++
	_, _ = r.in.Discard(len(line)) // it is in the buffer
	if err == nil {
		fields, err = r.allFields()
	}
	return fields, true, err
}

// enlarge gives the reader a larger buffer, whose memory the caller has reserved three times.
func (r *Reader) enlarge(bytes int) {
	r.in = bufio.NewReaderSize(r.in, bytes)
	if cap(r.decoded) < bytes {
		r.decoded = make([]byte, 0, bytes) // So no line that fits the buffer needs a call of Reserve.
	}
}

// allFields returns the fields of the row, unless it has too many or too few.
func (r *Reader) allFields() ([][]byte, error) {
	switch {
	case r.surplus > 0:
		return nil, badFormat("extra data after last expected column")
	case len(r.fields) < len(r.Columns):
		return nil, badFormat(`missing data for column "%s"`, r.Columns[len(r.fields)])
	}
	return r.fields, nil
}

func (r *Reader) readHeader() error {
	if r.Binary {
		return r.readBinaryHeader()
	}
	if mark, _ := r.in.Peek(2); string(mark) == "\xff\xfe" || string(mark) == "\xfe\xff" {
		return sqlerr.New(sqlerr.CharacterNotInRepertoire, "the data is in UTF-16").WithHint("Save it as UTF-8.")
	}
	r.lineEnd = r.firstLineEnd()
	if !r.Header {
		return nil
	}
	if err := r.readRow(); err != nil || !r.MatchHeader {
		return err
	}
	if count := len(r.fields) + r.surplus; count != len(r.Columns) {
		return badFormat("wrong number of fields in header line: got %d, expected %d", count, len(r.Columns))
	}
	for i, name := range r.Columns {
		if string(r.fields[i]) != name {
			return badFormat(`column name mismatch in header line field %d: got "%s", expected "%s"`, i+1, r.fields[i], name)
		}
	}
	return nil
}

// firstLineEnd returns the last byte of the first line's end. An error of the input comes again.
func (r *Reader) firstLineEnd() byte {
	for n, inQuotes := 1, false; ; n++ {
		start, _ := r.in.Peek(n + 1)
		switch {
		case len(start) < n:
			return '\n'
		case r.CSV && start[n-1] == r.quote:
			inQuotes = !inQuotes
		case inQuotes:
		case start[n-1] == '\n' || start[n-1] == '\r' && len(start) > n && start[n] == '\n':
			return '\n'
		case start[n-1] == '\r' && len(start) > n:
			return '\r'
		}
	}
}

func (r *Reader) startRow() {
	r.fields = r.fields[:0]
	r.surplus = 0
	r.decoded = r.decoded[:0]
	r.Defaulted = r.Defaulted[:0]
}

func (r *Reader) readRow() error {
	r.startRow()
	if r.Binary {
		return r.readBinaryRow()
	}
	line, err := r.readLine()
	switch {
	case err != nil:
		return err
	case r.CSV:
		return r.splitCSV(line, r.readLine)
	case r.isEndMarker(line):
		return r.drain()
	}
	return r.splitText(line)
}

func (r *Reader) isEndMarker(line []byte) bool {
	return !r.CSV && string(trimLineEnd(line)) == endMarker
}

// drain reads what follows the end of the data, and returns io.EOF.
func (r *Reader) drain() error {
	if _, err := io.Copy(io.Discard, r.in); err != nil {
		return err
	}
	return io.EOF
}

// readLine returns a line with its end.
func (r *Reader) readLine() ([]byte, error) {
	r.Line++
	line, err := r.in.ReadSlice(r.lineEnd)
	if errors.Is(err, bufio.ErrBufferFull) {
		line, err = r.readLongLine(line)
	}
	if r.Line == 1 {
		line = bytes.TrimPrefix(line, []byte(byteOrderMark))
	}
	if errors.Is(err, io.EOF) && len(line) > 0 {
		err = nil
	}
	return line, err
}

// readLongLine reads the rest of a line whose start has filled the buffer.
func (r *Reader) readLongLine(part []byte) (line []byte, err error) {
	r.long = r.long[:0]
	for err = bufio.ErrBufferFull; ; part, err = r.in.ReadSlice(r.lineEnd) {
		if err := r.makeRoom(&r.long, len(part)); err != nil {
			return nil, err
		}
		r.long = append(r.long, part...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			// Nothing points into the buffers that the line has outgrown.
			return r.long, cmp.Or(r.reserve(0), err)
		}
	}
}

// reserve pays for the reader's buffers, and for so many bytes more.
func (r *Reader) reserve(more int) error {
	if r.Reserve == nil {
		return nil
	}
	return r.Reserve(readBufferBytes + cap(r.long) + cap(r.decoded) + more)
}

// makeRoom lets so many bytes be appended to one of the reader's buffers.
func (r *Reader) makeRoom(buffer *[]byte, bytes int) error {
	length := len(*buffer) + bytes
	if length <= cap(*buffer) {
		return nil
	}
	if err := types.CheckSize(int64(length)); err != nil {
		return err
	}
	size := max(length, cap(*buffer)*3/2)
	// Earlier fields of the row may still point into the old buffer.
	if err := r.reserve(size); err != nil {
		return err
	}
	*buffer = append(make([]byte, 0, size), *buffer...)
	return nil
}

func (r *Reader) addField(field []byte) {
	if len(r.fields) == len(r.Columns) {
		r.surplus++
	} else {
		r.fields = append(r.fields, field)
	}
}

func trimLineEnd(line []byte) []byte {
	if len(line) > 0 && line[len(line)-1] == '\n' {
		line = line[:len(line)-1]
	}
	if len(line) > 0 && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	return line
}

// noteDefault is called before a field that was not quoted is added.
func (r *Reader) noteDefault(field []byte) {
	if r.defaultMark != nil && len(r.fields) < len(r.Columns) && string(field) == *r.defaultMark {
		r.Defaulted = append(r.Defaulted, len(r.fields))
	}
}

func (r *Reader) splitText(line []byte) error {
	line = trimLineEnd(line)
	if bytes.IndexByte(line, '\r') >= 0 {
		return badFormat("literal carriage return found in data").WithHint(`Use "\r" to represent carriage return.`)
	} else if r.lineEnd == '\r' && bytes.IndexByte(line, '\n') >= 0 {
		return badFormat("literal newline found in data").WithHint(`Use "\n" to represent newline.`)
	}
	if bytes.IndexByte(line, '\\') < 0 {
		r.splitPlain(line)
		return nil
	}
	for start, i, escaped := 0, 0, false; i <= len(line); i++ {
		switch {
		case i == len(line) || line[i] == r.delimiter:
			field := line[start:i]
			r.noteDefault(field)
			if string(field) == r.null {
				field = nil
			} else if escaped {
				field = unescape(field)
			}
			r.addField(field)
			start = i + 1
			escaped = false
		case line[i] != '\\':
		case i == len(line)-1:
			return badFormat("backslash at the end of a line").WithHint(`Use "\n" to represent newline.`)
		default:
			i, escaped = i+1, true
		}
	}
	return nil
}

// splitPlain splits a line, without its end, that has no escapes and no quotes. Most lines are such.
// It looks for delimiters in eight bytes at once, since most fields are too short to be worth a search each.
func (r *Reader) splitPlain(line []byte) {
	const ones, lowBits = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	fields := r.fields[:len(r.Columns)]
	count := 0
	start := 0
	cut := func(end int) {
		if count < len(fields) {
			fields[count] = line[start:end]
		}
		count++
		start = end + 1
	}
	at := 0
	for ; at+8 <= len(line); at += 8 {
		word := binary.LittleEndian.Uint64(line[at:]) ^ ones*uint64(r.delimiter)
		// This leaves the high bit of each byte that is zero.
		for found := ^((word&lowBits + lowBits) | word | lowBits); found != 0; found &= found - 1 {
			cut(at + bits.TrailingZeros64(found)/8)
		}
	}
	for ; at < len(line); at++ {
		if line[at] == r.delimiter {
			cut(at)
		}
	}
	cut(len(line))
	r.fields = fields[:min(count, len(fields))]
	r.surplus = count - len(r.fields)
	for i, field := range r.fields {
		if r.defaultMark != nil && string(field) == *r.defaultMark {
			r.Defaulted = append(r.Defaulted, i)
		}
		if string(field) == r.null && (!r.CSV || !r.forceNotNull[i]) {
			fields[i] = nil
		}
	}
}

// unescape overwrites a field with what it spells, which is never longer.
func unescape(field []byte) []byte {
	plain := field[:0]
	for len(field) > 0 {
		c := field[0]
		field = field[1:]
		if c == '\\' {
			c, field = escapedByte(field)
		}
		plain = append(plain, c)
	}
	return plain
}

// escapedByte reads what follows a backslash.
func escapedByte(s []byte) (c byte, rest []byte) {
	if i := strings.IndexByte(controlLetters, s[0]); i >= 0 {
		return controlChars[i], s[1:]
	}
	digits := s
	base := 8
	most := 3
	if s[0] == 'x' {
		digits = s[1:]
		base = 16
		most = 2
	}
	count := 0
	for ; count < min(most, len(digits)); count++ {
		digit := strings.IndexByte("0123456789abcdef"[:base], digits[count]|0x20)
		if digit < 0 || digits[count] < '0' {
			break
		}
		c = c*byte(base) + byte(digit)
	}
	if count == 0 {
		return s[0], s[1:]
	}
	return c, digits[count:]
}

// splitCSV asks for further lines while a quote is open.
func (r *Reader) splitCSV(line []byte, nextLine func() ([]byte, error)) (err error) {
	otherLineEnd := '\r' + '\n' - r.lineEnd
	if bare := trimLineEnd(line); bytes.IndexByte(bare, r.quote) < 0 && bytes.IndexByte(bare, otherLineEnd) < 0 {
		r.splitPlain(bare)
		return nil
	}
	start := 0
	quoted := false
	inQuotes := false
	if err := r.makeRoom(&r.decoded, len(line)); err != nil {
		return err
	}
	for i := 0; ; i++ {
		if inQuotes && i == len(line) {
			if line, err = nextLine(); errors.Is(err, io.EOF) {
				return badFormat("unterminated CSV quoted field")
			} else if err = errors.Join(err, r.makeRoom(&r.decoded, len(line))); err != nil {
				return err
			}
			i = 0
		}
		atEnd := !inQuotes && len(line)-i <= 2 && len(trimLineEnd(line[i:])) == 0
		switch {
		case atEnd || !inQuotes && line[i] == r.delimiter:
			r.addCSVField(r.decoded[start:], quoted)
			start = len(r.decoded)
			quoted = false
			if atEnd {
				return nil
			}
		case inQuotes && line[i] == r.escape && i+1 < len(line) && (line[i+1] == r.quote || line[i+1] == r.escape):
			i++
			r.decoded = append(r.decoded, line[i])
		case line[i] == r.quote:
			quoted, inQuotes = true, !inQuotes
		case line[i] == '\r' && !inQuotes:
			return badFormat("unquoted carriage return found in data").WithHint("Use quoted CSV field to represent carriage return.")
		case line[i] == '\n' && !inQuotes:
			return badFormat("unquoted newline found in data").WithHint("Use quoted CSV field to represent newline.")
		default:
			from := i
			for i+1 < len(line) && !r.special[line[i+1]] {
				i++
			}
			r.decoded = append(r.decoded, line[from:i+1]...)
		}
	}
}

func (r *Reader) addCSVField(field []byte, quoted bool) {
	if !quoted {
		r.noteDefault(field)
	}
	if i := len(r.fields); i < len(r.Columns) && string(field) == r.null && (quoted && r.forceNull[i] || !quoted && !r.forceNotNull[i]) {
		field = nil
	}
	r.addField(field)
}

// take reads n bytes of the binary format.
func (r *Reader) take(n int) ([]byte, error) {
	if n < 0 || types.CheckSize(int64(n+len(r.decoded))) != nil {
		return nil, badFormat("invalid field size")
	}
	start := len(r.decoded)
	for end := start + n; len(r.decoded) < end; {
		part, err := r.in.Peek(min(end-len(r.decoded), readBufferBytes))
		if errors.Is(err, io.EOF) {
			return nil, badFormat("unexpected EOF in COPY data")
		} else if err != nil {
			return nil, err
		}
		if err := r.makeRoom(&r.decoded, len(part)); err != nil {
			return nil, err
		}
		r.decoded = append(r.decoded, part...)
		_, _ = r.in.Discard(len(part)) // it is in the buffer
	}
	return r.decoded[start:], nil
}

func (r *Reader) readBinaryHeader() error {
	header, err := r.take(len(binarySignature) + 8)
	if err != nil {
		return err
	}
	rest, ok := bytes.CutPrefix(header, []byte(binarySignature))
	if !ok || binary.BigEndian.Uint16(rest) != 0 {
		return badFormat("COPY file signature not recognized")
	}
	_, err = r.take(int(binary.BigEndian.Uint32(rest[4:])))
	return err
}

func (r *Reader) readBinaryRow() error {
	r.Line++
	if _, err := r.in.Peek(1); err != nil {
		return err // the trailer may be left out
	}
	word, err := r.take(2)
	if err != nil {
		return err
	}
	count := int(int16(binary.BigEndian.Uint16(word)))
	if count == -1 {
		if _, err := r.in.Peek(1); err != nil {
			return err
		}
		return badFormat("received copy data after EOF marker")
	} else if count != len(r.Columns) {
		return badFormat("row field count is %d, expected %d", count, len(r.Columns))
	}
	for range count {
		var field []byte
		if word, err = r.take(4); err != nil {
			return err
		}
		if length := int32(binary.BigEndian.Uint32(word)); length != -1 {
			if field, err = r.take(int(length)); err != nil {
				return err
			}
		}
		r.fields = append(r.fields, field)
	}
	return nil
}
