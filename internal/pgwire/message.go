package pgwire

import (
	"bytes"
	"encoding/binary"
	"io"
	"unsafe"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

const (
	// readBufferBytes holds most messages, which are then decoded where they lie.
	readBufferBytes = 8 << 10
	// maxMessageBytes admits the largest value, written in hexadecimal.
	maxMessageBytes = 2*types.MaxValueBytes + 1<<20
	// maxStartupBytes bounds the messages of a client that is not yet admitted.
	maxStartupBytes = 10000
)

func violation(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProtocolViolation, format, args...)
}

func fatal(e *sqlerr.Error) *sqlerr.Error { return e.WithSeverity(sqlerr.SeverityFatal) }

// readMessage reads a message of at most limit bytes. Its body is valid until
// the next read.
func (c *conn) readMessage(limit int) (kind byte, body message, err error) {
	kind, err = c.in.ReadByte()
	if err != nil {
		return 0, body, err
	}
	body, err = c.readBody(limit)
	return kind, body, err
}

// readBody reads a length, which counts itself, and what it covers.
func (c *conn) readBody(limit int) (message, error) {
	header, err := c.take(4)
	if err != nil {
		return message{}, err
	}
	length := int(binary.BigEndian.Uint32(header)) - 4
	if length < 0 || length > limit {
		return message{}, fatal(violation("invalid message length").WithDetail("A message may hold at most %d bytes here.", limit))
	}
	body, err := c.take(length)
	return message{rest: body}, err
}

func (c *conn) take(n int) ([]byte, error) {
	if n > readBufferBytes {
		// Past a megabyte it grows as the bytes arrive, whatever length was claimed.
		large := bytes.NewBuffer(make([]byte, 0, min(n, 1<<20)+bytes.MinRead))
		_, err := io.CopyN(large, c.in, int64(n))
		return large.Bytes(), err
	}
	data, err := c.in.Peek(n)
	if err == nil {
		_, err = c.in.Discard(n)
	}
	return data, err
}

// nextIs reports whether a message of that kind has already arrived.
func (c *conn) nextIs(kind byte) bool {
	next, _ := c.in.Peek(min(c.in.Buffered(), 1))
	return len(next) == 1 && next[0] == kind
}

// messageHasArrived reports whether the next message can be read without waiting.
func (c *conn) messageHasArrived() bool {
	const headerBytes = 5
	header, _ := c.in.Peek(min(c.in.Buffered(), headerBytes))
	return len(header) == headerBytes && int(binary.BigEndian.Uint32(header[1:])) < c.in.Buffered()
}

// executeFollows reports whether an Execute of the portal has already arrived, with at most a
// Describe before it.
func (c *conn) executeFollows(portal string) bool {
	buffered, _ := c.in.Peek(c.in.Buffered()) // which reads nothing, and so moves nothing
	ahead := message{rest: buffered}
	next := func() (kind int, body message) {
		kind = ahead.unsigned(1)
		return kind, message{rest: ahead.bytes(int(ahead.int32()) - 4)}
	}
	kind, body := next()
	if kind == msgDescribe {
		kind, body = next()
	}
	return kind == msgExecute && body.name() == portal && !ahead.broken
}

// message decodes the fields of a body. Past its end they are zero, and end
// reports the fault.
type message struct {
	rest   []byte
	broken bool
}

func (m *message) bytes(n int) []byte {
	if n < 0 || n > len(m.rest) {
		m.rest = nil
		m.broken = true
		return nil
	}
	field := m.rest[:n:n]
	m.rest = m.rest[n:]
	return field
}

func (m *message) unsigned(width int) (n int) {
	for _, b := range m.bytes(width) {
		n = n<<8 | int(b)
	}
	return n
}

func (m *message) uint16() int  { return m.unsigned(2) }
func (m *message) int32() int32 { return int32(m.unsigned(4)) }

// text returns a copy of a zero-terminated string.
func (m *message) text() string { return string(m.terminated()) }

// name is text without the copy: it is valid only as long as the body is.
func (m *message) name() string {
	b := m.terminated()
	return unsafe.String(unsafe.SliceData(b), len(b))
}

func (m *message) terminated() []byte {
	field := m.bytes(bytes.IndexByte(m.rest, 0))
	m.bytes(1)
	return field
}

// counted returns a value that follows its length, or nil for NULL.
func (m *message) counted() []byte {
	if n := m.int32(); n != -1 {
		return m.bytes(int(n))
	}
	return nil
}

func (m *message) end() error {
	if m.broken || len(m.rest) > 0 {
		return violation("invalid message format")
	}
	return nil
}
