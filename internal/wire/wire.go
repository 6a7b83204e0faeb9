// Package wire reads and writes the few primitives that our binary formats are made of:
// varints, flags and length-prefixed bytes.
//
// A Reader remembers its first failure and yields zeros from then on, so a decoder reads every
// field and checks once. It never allocates more than its input could describe.
package wire

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed reports input that is cut short, overlong or otherwise not what was written.
var ErrMalformed = errors.New("malformed encoding")

// Writer is a buffer that fields are appended to.
type Writer []byte

func (w *Writer) Byte(v byte)     { *w = append(*w, v) }
func (w *Writer) Uint(v uint64)   { *w = binary.AppendUvarint(*w, v) }
func (w *Writer) Int(v int64)     { *w = binary.AppendVarint(*w, v) }
func (w *Writer) Count(n int)     { w.Uint(uint64(n)) }
func (w *Writer) Bytes(v []byte)  { w.Count(len(v)); *w = append(*w, v...) }
func (w *Writer) String(v string) { w.Count(len(v)); *w = append(*w, v...) }

func (w *Writer) Bool(v bool) {
	if v {
		w.Byte(1)
	} else {
		w.Byte(0)
	}
}

// WriteList writes a count and then each item.
func WriteList[T any](w *Writer, items []T, write func(*Writer, T)) {
	w.Count(len(items))
	for _, item := range items {
		write(w, item)
	}
}

// Reader takes fields off the front of a buffer. The slices that it returns point into that buffer.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader reads from data.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Fail marks the input as malformed.
func (r *Reader) Fail() {
	r.rest = nil
	r.failed = true
}

// More reports whether input is left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Finish reports whether all of the input, and no more, was read.
func (r *Reader) Finish() error {
	if r.failed || r.More() {
		return ErrMalformed
	}
	return nil
}

func (r *Reader) Byte() byte {
	if !r.More() {
		r.Fail()
		return 0
	}
	return r.take(1)[0]
}

func (r *Reader) Bool() bool { return r.Byte() != 0 }

func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

func (r *Reader) Int() int64 {
	zigzag := r.Uint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Count reads the number of items that follow, each of which takes at least a byte.
func (r *Reader) Count() int {
	n := r.Uint()
	if n > uint64(len(r.rest)) {
		r.Fail()
		return 0
	}
	return int(n)
}

func (r *Reader) Bytes() []byte { return r.take(r.Count()) }

// Text reads what Writer.String wrote.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Rest reads all that is left.
func (r *Reader) Rest() []byte { return r.take(len(r.rest)) }

func (r *Reader) take(n int) []byte {
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

// ReadList reads what WriteList wrote.
func ReadList[T any](r *Reader, read func(*Reader) T) []T {
	n := r.Count()
	if n == 0 {
		return nil
	}
	items := make([]T, n)
	for i := range items {
		items[i] = read(r)
	}
	return items
}
