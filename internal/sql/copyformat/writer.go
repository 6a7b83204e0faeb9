package copyformat

import (
	"bytes"
	"encoding/binary"
	"io"
	"strings"
)

// The control characters that the text format escapes, and their letters.
const (
	controlChars   = "\b\f\n\r\t\v"
	controlLetters = "bfnrtv"
)

// MaxReusedBytes is the most buffer that is kept from one row to the next.
const MaxReusedBytes = 64 << 10

// Writer writes each row with one call of Write.
type Writer struct {
	*Options
	// Reserve, unless it is nil, is told what a large field and the row's buffers will take before those grow.
	Reserve func(bytes int) error

	out    io.Writer
	row    []byte
	column int
}

// NewWriter writes the header, if the format has one.
func NewWriter(out io.Writer, o *Options) (*Writer, error) {
	w := &Writer{Options: o, out: out}
	if o.Binary {
		w.row = append([]byte(binarySignature), make([]byte, 8)...)
	}
	if !o.Header {
		return w, nil
	}
	for _, name := range o.Columns {
		w.field([]byte(name), false)
	}
	return w, w.EndRow()
}

// Null adds a NULL to the row.
func (w *Writer) Null() {
	w.separate()
	if w.Binary {
		w.row = append(w.row, 0xFF, 0xFF, 0xFF, 0xFF)
	} else {
		w.row = append(w.row, w.null...)
	}
}

// Field adds a value to the row.
func (w *Writer) Field(value []byte) error {
	if len(w.row)+len(value) > MaxReusedBytes {
		if err := w.makeRoom(value); err != nil {
			return err
		}
	}
	w.field(value, w.forceQuote[w.column])
	return nil
}

// makeRoom grows a large row in one step, where appending would leave many copies of it behind.
func (w *Writer) makeRoom(value []byte) error {
	const framingBytes = 8 // a length or a delimiter with quotes, and the row's end
	length := len(w.row) + len(value) + framingBytes
	for _, c := range value {
		if isControl(c) || c == '\\' || c == w.delimiter || c == w.quote || c == w.escape {
			length++
		}
	}
	if length <= cap(w.row) {
		return nil
	}
	size := length + length/8
	if w.Reserve != nil {
		if err := w.Reserve(cap(value) + cap(w.row) + size); err != nil {
			return err
		}
	}
	w.row = append(make([]byte, 0, size), w.row...)
	return nil
}

// isControl reports whether a byte is one of controlChars.
func isControl(c byte) bool { return c >= '\b' && c <= '\r' }

func (w *Writer) separate() {
	switch {
	case w.Binary && w.column == 0:
		w.row = binary.BigEndian.AppendUint16(w.row, uint16(len(w.Columns)))
	case !w.Binary && w.column > 0:
		w.row = append(w.row, w.delimiter)
	}
	w.column++
}

func (w *Writer) field(value []byte, forceQuote bool) {
	switch w.separate(); {
	case w.Binary:
		w.row = append(binary.BigEndian.AppendUint32(w.row, uint32(len(value))), value...)
	case !w.CSV:
		w.appendEscaped(value)
	case forceQuote || string(value) == w.null || len(w.Columns) == 1 && string(value) == endMarker ||
		bytes.ContainsAny(value, string([]byte{w.delimiter, w.quote, '\r', '\n'})):
		w.appendQuoted(value)
	default:
		w.row = append(w.row, value...)
	}
}

func (w *Writer) appendEscaped(value []byte) {
	for _, c := range value {
		if isControl(c) {
			w.row = append(w.row, '\\', controlLetters[strings.IndexByte(controlChars, c)])
		} else if c == '\\' || c == w.delimiter {
			w.row = append(w.row, '\\', c)
		} else {
			w.row = append(w.row, c)
		}
	}
}

func (w *Writer) appendQuoted(value []byte) {
	w.row = append(w.row, w.quote)
	for _, c := range value {
		if c == w.quote || c == w.escape {
			w.row = append(w.row, w.escape)
		}
		w.row = append(w.row, c)
	}
	w.row = append(w.row, w.quote)
}

// EndRow writes the row.
func (w *Writer) EndRow() error {
	if !w.Binary {
		w.row = append(w.row, '\n')
	} else if w.column == 0 {
		w.separate()
	}
	_, err := w.out.Write(w.row)
	w.row = w.row[:0]
	if cap(w.row) > MaxReusedBytes {
		w.row = nil
	}
	w.column = 0
	return err
}

// Close writes the trailer, if the format has one.
func (w *Writer) Close() (err error) {
	if w.Binary {
		_, err = w.out.Write(append(w.row, 0xFF, 0xFF))
	}
	return err
}
