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

// copyReader joins the client's CopyData messages into one stream. It never holds a whole message.
type copyReader struct {
	conn *conn
	err  error
}

func (r *copyReader) Read(p []byte) (int, error) {
	c := r.conn
	for c.in.unreadCopyBytes == 0 && r.err == nil {
		r.err = c.nextCopyMessage()
	}
	if r.err != nil {
		return 0, r.err
	}
	if c.in.Buffered() == 0 {
		c.session.Pause()
	}
	n, err := c.in.Read(p[:min(len(p), c.in.unreadCopyBytes)])
	c.in.unreadCopyBytes -= n
	r.err = c.copyFailure(err)
	return n, r.err
}

// nextCopyMessage reads the header of a CopyData message, or all of another.
func (c *conn) nextCopyMessage() error {
	if !c.in.messageHasArrived() {
		c.session.Pause()
	}
	kind, err := c.in.ReadByte()
	var body message
	switch {
	case err != nil:
	case kind == msgCopyData:
		c.in.unreadCopyBytes, err = c.in.readLength(maxMessageBytes)
	default:
		body, err = c.in.readBody(maxMessageBytes)
	}
	if err := c.copyFailure(err); err != nil {
		return err
	}
	switch kind {
	case msgCopyDone:
		return io.EOF
	case msgCopyFail:
		return sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %.8000s", body.name())
	case msgCopyData, msgFlush, msgSync: // The last two are sent by clients that did not know that this is a COPY.
		return nil
	}
	return fatal(violation("unexpected message type 0x%02X during COPY from stdin", kind))
}

// copyFailure returns why a COPY cannot go on after a read, or nil.
func (c *conn) copyFailure(readErr error) error {
	if ctx := c.session.Context(); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if readErr != nil {
		return fatal(sqlerr.New(sqlerr.ConnectionFailure, "could not read the data of COPY: %v", readErr))
	}
	return nil
}

type copyWriter struct{ conn *conn }

func (w copyWriter) Write(row []byte) (int, error) {
	if len(row) >= flushBytes {
		return len(row), w.conn.sendUnbuffered(msgCopyData, row)
	}
	w.conn.send(msgCopyData, row...)
	if err := w.conn.reserveOutput(w.conn.out); err != nil {
		return 0, err
	}
	return len(row), w.conn.flushIfLarge()
}

func (w copyWriter) Close() error {
	w.conn.send(msgCopyDone)
	return nil
}
