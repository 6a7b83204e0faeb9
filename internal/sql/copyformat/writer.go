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
func (w *Writer) Field(value []byte) { w.field(value, w.forceQuote[w.column]) }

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
		if c >= '\b' && c <= '\r' {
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
