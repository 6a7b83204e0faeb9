package pgwire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"unsafe"

	"github.com/quoratedb/quorate/internal/sql"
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

// messageReader cuts a connection's input into messages.
type messageReader struct {
	*bufio.Reader
	// session pays for large messages. It is nil until the client is admitted.
	session *sql.Session
	// unreadCopyBytes is the rest of the current CopyData message. It is skipped if the COPY has failed.
	unreadCopyBytes int
}

// readMessage reads a message of at most limit bytes. Its body is valid until
// the next read.
func (r *messageReader) readMessage(limit int) (kind byte, body message, err error) {
	if r.unreadCopyBytes > 0 {
		_, err = r.Discard(r.unreadCopyBytes)
		r.unreadCopyBytes = 0
	}
	if err == nil {
		kind, err = r.ReadByte()
	}
	if err != nil {
		return 0, body, err
	}
	body, err = r.readBody(limit)
	return kind, body, err
}

// readBody reads a length, and what it covers.
func (r *messageReader) readBody(limit int) (message, error) {
	length, err := r.readLength(limit)
	if err != nil {
		return message{}, err
	}
	if length > readBufferBytes {
		return r.readLarge(length)
	}
	body, err := r.take(length)
	return message{rest: body}, err
}

// readLength returns the length of a body. On the wire it counts itself too.
func (r *messageReader) readLength(limit int) (int, error) {
	header, err := r.take(4)
	if err != nil {
		return 0, err
	}
	length := int(binary.BigEndian.Uint32(header)) - 4
	if length < 0 || length > limit {
		return 0, fatal(violation("invalid message length").WithDetail("A message may hold at most %d bytes here.", limit))
	}
	return length, nil
}

// readLarge reads a body into a buffer of its own. If there is no memory for that, it skips the body.
//
// The buffer grows in steps of a large factor, of which the last ends at the length. So a client gets
// memory only in proportion to what it has sent, and yet the last copy adds little to the peak.
func (r *messageReader) readLarge(length int) (message, error) {
	const factor = 16
	var body []byte
	for len(body) < length {
		size := length
		for size/factor > max(len(body), readBufferBytes) {
			size /= factor
		}
		if refusal := r.reserveMessage(len(body) + size); refusal != nil {
			rest := length - len(body)
			r.releaseMessage()
			_, err := r.Discard(rest)
			return message{refusal: refusal}, err
		}
		read := len(body)
		body = append(make([]byte, 0, size), body...)[:size]
		if _, err := io.ReadFull(r, body[read:]); err != nil {
			return message{}, err
		}
	}
	return message{rest: body, owned: true}, r.reserveMessage(length)
}

func (r *messageReader) reserveMessage(bytes int) error {
	if r.session == nil {
		return nil
	}
	return r.session.ReserveMessage(bytes)
}

func (r *messageReader) releaseMessage() {
	_ = r.reserveMessage(0) // Only growth can fail.
}

// take reads bytes that fit in the read buffer.
func (r *messageReader) take(n int) ([]byte, error) {
	data, err := r.Peek(n)
	if err == nil {
		_, err = r.Discard(n)
	}
	return data, err
}

// nextIs reports whether a message of that kind has already arrived.
func (r *messageReader) nextIs(kind byte) bool {
	next, _ := r.Peek(min(r.Buffered(), 1))
	return len(next) == 1 && next[0] == kind
}

// messageHasArrived reports whether the next message can be read without waiting.
func (r *messageReader) messageHasArrived() bool {
	const headerBytes = 5
	header, _ := r.Peek(min(r.Buffered(), headerBytes))
	return len(header) == headerBytes && int(binary.BigEndian.Uint32(header[1:])) < r.Buffered()
}

// executeFollows reports whether an Execute of the portal has already arrived, with at most a
// Describe before it.
func (r *messageReader) executeFollows(portal string) bool {
	buffered, _ := r.Peek(r.Buffered()) // which reads nothing, and so moves nothing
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
	owned  bool // the body has a buffer of its own, which is never reused
	// refusal says why the body has been skipped, if it has.
	refusal error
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

// query is text for the one field that can be long. It spares a large message the copy.
func (m *message) query() string {
	if m.owned {
		return m.name()
	}
	return m.text()
}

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
	if m.refusal != nil {
		return m.refusal
	}
	if m.broken || len(m.rest) > 0 {
		return violation("invalid message format")
	}
	return nil
}
