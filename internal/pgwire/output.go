package pgwire

import (
	"cmp"
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

const (
	// flushBytes is how much output gathers before it is sent unasked.
	flushBytes = 64 << 10
)

// The messages that the server sends.
const (
	msgAuthentication       = 'R'
	msgBackendKey           = 'K'
	msgBindComplete         = '2'
	msgCloseComplete        = '3'
	msgCommandComplete      = 'C'
	msgCopyInResponse       = 'G'
	msgCopyOutResponse      = 'H'
	msgDataRow              = 'D'
	msgEmptyQuery           = 'I'
	msgError                = 'E'
	msgNegotiateVersion     = 'v'
	msgNoData               = 'n'
	msgNotice               = 'N'
	msgNotification         = 'A'
	msgParameterDescription = 't'
	msgParameterStatus      = 'S'
	msgParseComplete        = '1'
	msgPortalSuspended      = 's'
	msgReady                = 'Z'
	msgRowDescription       = 'T'
)

// begin starts a message, which counts as output only once it is finished. So a
// panic while a row is encoded leaves no half of a message behind.
func (c *conn) begin(kind byte) []byte { return append(c.out, kind, 0, 0, 0, 0) }

func (c *conn) finish(out []byte) {
	length := out[len(c.out)+1:]
	binary.BigEndian.PutUint32(length, uint32(len(length)))
	c.out = out
}

func (c *conn) send(kind byte, body ...byte) { c.finish(append(c.begin(kind), body...)) }

func appendInt16(dst []byte, n int) []byte   { return binary.BigEndian.AppendUint16(dst, uint16(n)) }
func appendInt32(dst []byte, n int) []byte   { return binary.BigEndian.AppendUint32(dst, uint32(n)) }
func appendText(dst []byte, s string) []byte { return append(append(dst, s...), 0) }

func formatCode(binary bool) int {
	if binary {
		return 1
	}
	return 0
}

// write sends bytes to the client. Once that has failed, it always does.
func (c *conn) write(data []byte) error {
	if len(data) > 0 && c.broken == nil {
		if _, err := c.socket.Write(data); err != nil {
			c.broken = fatal(sqlerr.New(sqlerr.ConnectionFailure, "could not send data to client: %v", err))
		}
	}
	c.sent += int64(len(data))
	return c.broken
}

// sendUnbuffered sends the output so far, and then a message that is too large to copy.
func (c *conn) sendUnbuffered(kind byte, body []byte) error {
	const lengthBytes = 4
	c.out = appendInt32(append(c.out, kind), lengthBytes+len(body))
	c.session.Pause()
	if err := c.flush(); err != nil {
		return err
	}
	return c.write(body)
}

// flush sends the output.
func (c *conn) flush() error {
	err := c.write(c.out)
	c.out = c.out[:0]
	if cap(c.out) > maxReusedBytes {
		c.out = nil
	}
	return err
}

func (c *conn) flushIfLarge() error {
	if len(c.out) < flushBytes {
		return nil
	}
	c.session.Pause()
	return c.flush()
}

func (c *conn) Mark() int64 { return c.sent + int64(len(c.out)) }

func (c *conn) Retract(mark int64) bool {
	if mark < c.sent {
		return false
	}
	c.out = c.out[:mark-c.sent]
	return true
}

func (c *conn) Describe(columns []sql.Column, formats sql.Formats) {
	if columns == nil {
		c.send(msgNoData)
		return
	}
	out := appendInt16(c.begin(msgRowDescription), len(columns))
	for i, column := range columns {
		t := column.Type.Base()
		out = appendInt16(appendInt32(appendText(out, column.Name), int(column.Table)), column.Attnum)
		out = appendInt32(appendInt16(appendInt32(out, int(t.OID)), int(t.Len)), int(t.Mod))
		out = appendInt16(out, formatCode(formats.Binary(i)))
	}
	c.finish(out)
}

func (c *conn) Row(columns []sql.Column, formats sql.Formats, row []types.Value) error {
	out := appendInt16(c.begin(msgDataRow), len(columns))
	for i := range columns {
		out = columns[i].Type.AppendCounted(c.session.Env(), out, row[i], formats.Binary(i))
		if len(out) > maxMessageBytes {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "a row of a result can hold at most %d MiB", maxMessageBytes>>20)
		}
	}
	if err := c.reserveOutput(out); err != nil {
		return err
	}
	c.finish(out)
	return c.flushIfLarge()
}

func (c *conn) Complete(tag sql.Tag) {
	out := append(c.begin(msgCommandComplete), tag.Command...)
	if tag.Counted {
		out = strconv.AppendInt(append(out, ' '), tag.Rows, 10)
	}
	c.finish(append(out, 0))
}

func (c *conn) Suspended() { c.send(msgPortalSuspended) }

func (c *conn) Empty() { c.send(msgEmptyQuery) }

func (c *conn) Notice(notice *sqlerr.Error) {
	c.report(msgNotice, notice)
	c.session.Pause()
	_ = c.flush() // the next flush reports a failure again
	c.reports.Free()
}

func (c *conn) report(kind byte, e *sqlerr.Error) {
	out := c.begin(kind)
	field := func(code byte, value string) {
		value = c.affordable(value)
		if value != "" {
			out = appendText(append(out, code), strings.ToValidUTF8(strings.ReplaceAll(value, "\x00", ""), "?"))
		}
	}
	severity := string(cmp.Or(e.Severity, sqlerr.SeverityError))
	field('S', severity)
	field('V', severity)
	field('C', string(e.Code))
	field('M', e.Message)
	field('D', e.Detail)
	field('H', e.Hint)
	if e.Position > 0 {
		field('P', strconv.Itoa(e.Position))
	}
	field('W', e.Where)
	field('s', e.Schema)
	field('t', e.Table)
	field('c', e.Column)
	field('d', e.DataType)
	field('n', e.Constraint)
	c.finish(append(out, 0))
}

func (c *conn) reportSetting(name, value string) {
	c.finish(appendText(appendText(c.begin(msgParameterStatus), name), value))
}
