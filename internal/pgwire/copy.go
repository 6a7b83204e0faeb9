package pgwire

import (
	"context"
	"io"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

func (c *conn) announceCopy(kind byte, binary bool, columns int) {
	out := appendInt16(append(c.begin(kind), byte(formatCode(binary))), columns)
	for range columns {
		out = appendInt16(out, formatCode(binary))
	}
	c.finish(out)
}

func (c *conn) CopyIn(binary bool, columns int) (io.Reader, error) {
	c.announceCopy(msgCopyInResponse, binary, columns)
	return &copyReader{conn: c}, c.flush()
}

func (c *conn) CopyOut(binary bool, columns int) io.WriteCloser {
	c.announceCopy(msgCopyOutResponse, binary, columns)
	return copyWriter{c}
}

// copyReader joins the client's CopyData messages into one stream.
type copyReader struct {
	conn *conn
	data []byte
	err  error
}

func (r *copyReader) Read(p []byte) (int, error) {
	for len(r.data) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.data, r.err = r.conn.readCopyData()
	}
	n := copy(p, r.data)
	r.data = r.data[n:]
	return n, nil
}

func (c *conn) readCopyData() ([]byte, error) {
	if !c.messageHasArrived() {
		c.session.Pause()
	}
	kind, body, err := c.readMessage(maxMessageBytes)
	switch {
	case c.session.Context().Err() != nil:
		return nil, context.Cause(c.session.Context())
	case err != nil:
		return nil, fatal(sqlerr.New(sqlerr.ConnectionFailure, "could not read the data of COPY: %v", err))
	case kind == msgCopyData:
		return body.rest, nil
	case kind == msgCopyDone:
		return nil, io.EOF
	case kind == msgCopyFail:
		return nil, sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", body.text())
	case kind == msgFlush || kind == msgSync: // sent by clients that did not know that this is a COPY
		return nil, nil
	}
	return nil, fatal(violation("unexpected message type 0x%02X during COPY from stdin", kind))
}

type copyWriter struct{ conn *conn }

func (w copyWriter) Write(row []byte) (int, error) {
	w.conn.send(msgCopyData, row...)
	return len(row), w.conn.flushIfLarge()
}

func (w copyWriter) Close() error {
	w.conn.send(msgCopyDone)
	return nil
}
