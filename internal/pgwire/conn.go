package pgwire

import (
	"bufio"
	"context"
	"errors"
	"net"
	"os"
	"time"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// The messages that clients send. Those of COPY's data go both ways.
const (
	msgBind         = 'B'
	msgClose        = 'C'
	msgCopyData     = 'd'
	msgCopyDone     = 'c'
	msgCopyFail     = 'f'
	msgDescribe     = 'D'
	msgExecute      = 'E'
	msgFlush        = 'H'
	msgFunctionCall = 'F'
	msgParse        = 'P'
	msgPassword     = 'p'
	msgQuery        = 'Q'
	msgSync         = 'S'
	msgTerminate    = 'X'
)

// What Describe and Close refer to.
const (
	ofStatement = 'S'
	ofPortal    = 'P'
)

// conn is one connection, and the sql.Client of its session.
type conn struct {
	anonymous bool // admitted without a credential

	server  *Server
	origin  origin
	socket  net.Conn
	in      messageReader
	session *sql.Session
	hangUp  hangUpWatch

	reports memory.Reservation // for long errors and notices, until they have been sent

	out    []byte
	sent   int64 // bytes of output before out
	broken error // why output cannot be sent

	// skipping is set from an error in the extended protocol until the next Sync.
	skipping    bool
	hasDeadline bool
	binding     sql.Binding // scratch
}

func newConn(server *Server, socket net.Conn, origin origin) *conn {
	return &conn{server: server, origin: origin, socket: socket, in: messageReader{Reader: bufio.NewReaderSize(socket, readBufferBytes)}}
}

func (c *conn) serve() {
	c.hangUp.attach(c.socket) // before TLS wraps it
	// A session contains the panics of its statements. Any other ends only this connection.
	err := c.server.engine.Contain(c.start)
	if err == nil {
		err = c.server.engine.Contain(c.serveSession)
	}
	if c.session != nil {
		err = errors.Join(err, c.server.engine.Contain(func() error {
			c.session.Close()
			return nil
		}))
	}
	c.session = nil
	c.sendFinalError(err)
}

// sendFinalError tells the client why its connection ends, unless the cause is the connection itself.
func (c *conn) sendFinalError(err error) {
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok {
		last := *refusal
		c.report(msgError, fatal(&last))
		_ = c.socket.SetWriteDeadline(time.Now().Add(finalErrorTimeout))
		_ = c.flush() // the connection ends either way
	}
}

// interruptWhen makes the reads and writes of a socket fail once ctx has ended.
func interruptWhen(ctx context.Context, socket net.Conn) (stop func() bool) {
	return context.AfterFunc(ctx, func() {
		_ = socket.SetReadDeadline(time.Now())
		_ = socket.SetWriteDeadline(time.Now().Add(finalErrorTimeout))
	})
}

func (c *conn) serveSession() error {
	c.in.session = c.session
	life := c.session.Life()
	c.reports = c.session.Memory().Reserve("a long error or notice")
	defer interruptWhen(life, c.socket)()
	c.hangUp.onHangUp = c.session.Disconnected
	if err := c.ready(); err != nil {
		return err
	}
	for c.flushIfLarge() == nil {
		if life.Err() != nil {
			return context.Cause(life)
		}
		kind, body, err := c.in.readMessage(maxMessageBytes)
		switch {
		case err != nil && life.Err() != nil:
			return context.Cause(life)
		case errors.Is(err, os.ErrDeadlineExceeded):
			return c.session.IdleError()
		case err != nil || kind == msgTerminate:
			return err
		}
		if c.hasDeadline {
			c.hasDeadline = false
			_ = c.socket.SetReadDeadline(time.Time{}) // a closed socket fails the next read
			// If the session was terminated just now, that has cleared the deadline which interruptWhen set.
			if life.Err() != nil {
				return context.Cause(life)
			}
		}
		if err := c.handle(kind, &body); err != nil {
			return err
		}
	}
	return c.broken
}

// handle answers one message. An error ends the connection.
func (c *conn) handle(kind byte, body *message) error {
	if err := c.checkStillAdmitted(); err != nil {
		return err
	}
	if c.skipping && kind != msgSync {
		c.in.releaseMessage()
		return nil
	}
	c.borrowOutput()
	c.hangUp.messageStarts()
	err := c.dispatch(kind, body)
	c.hangUp.messageEnds()
	*body = message{}
	c.in.releaseMessage()
	if err != nil {
		refusal, ok := errors.AsType[*sqlerr.Error](err)
		if !ok || refusal.Severity == sqlerr.SeverityFatal {
			return err
		}
		c.session.Abort()
		c.report(msgError, refusal)
		c.skipping = true
	}
	switch {
	case kind == msgSync || kind == msgQuery || kind == msgFunctionCall:
		c.skipping = false
		return c.ready()
	case kind == msgFlush || c.skipping:
		defer c.reports.Free()
		return c.flush()
	}
	return nil
}

func (c *conn) dispatch(kind byte, m *message) error {
	switch kind {
	case msgQuery:
		text := m.query()
		if err := m.end(); err != nil {
			return err
		}
		return c.session.Query(text)
	case msgParse:
		return c.parse(m)
	case msgBind:
		return c.bind(m)
	case msgDescribe:
		return c.describe(m)
	case msgExecute:
		portal := m.text()
		maxRows := m.int32()
		if err := m.end(); err != nil {
			return err
		}
		return c.session.Execute(portal, int64(max(maxRows, 0)), c.in.nextIs(msgSync))
	case msgClose:
		return c.close(m)
	case msgSync:
		return c.session.Sync()
	case msgFlush, msgCopyData, msgCopyDone, msgCopyFail: // the rest of a COPY that has failed
		return nil
	case msgFunctionCall:
		return sqlerr.Unsupported("the function call message")
	}
	return fatal(violation("invalid frontend message type %d", kind))
}

// ready tells the client that it may send its next query.
func (c *conn) ready() error {
	c.session.ReportSettings(c.reportSetting)
	arrived := c.sendNotifications()
	c.send(msgReady, byte(c.session.Ready()))
	if err := c.flush(); err != nil {
		return err
	}
	c.trimBuffers()
	if limit := c.session.IdleLimit(); limit > 0 {
		c.hasDeadline = true
		if err := c.socket.SetReadDeadline(time.Now().Add(limit)); err != nil {
			return err
		}
	}
	if arrived != nil && c.session.Life().Err() == nil {
		return c.relayNotifications(arrived)
	}
	return nil
}

// sendNotifications outputs those that wait, and returns the signal of more.
func (c *conn) sendNotifications() <-chan struct{} {
	for {
		waiting, arrived := c.session.Notifications()
		for _, n := range waiting {
			c.finish(appendText(appendText(appendInt32(c.begin(msgNotification), int(n.PID)), n.Channel), n.Payload))
		}
		if len(waiting) == 0 || len(c.out) > idleBufferBytes && c.flush() != nil {
			return arrived
		}
	}
}

// relayNotifications sends them as they come, until the client sends its next message.
func (c *conn) relayNotifications(arrived <-chan struct{}) error {
	readable := make(chan struct{})
	go func() {
		_, _ = c.in.Peek(1) // an error comes again at the next read
		close(readable)
	}()
	for {
		select {
		case <-readable:
			return nil
		case <-arrived:
			c.sendNotifications()
			if err := c.flush(); err != nil {
				return err
			}
			c.trimBuffers()
		}
	}
}

func (c *conn) parse(m *message) error {
	name := m.text()
	text := m.query()
	oids := make([]types.OID, min(m.uint16(), len(m.rest)))
	for i := range oids {
		oids[i] = types.OID(m.int32())
	}
	if err := m.end(); err != nil {
		return err
	}
	if err := c.session.Parse(name, text, oids); err != nil {
		return err
	}
	c.send(msgParseComplete)
	return nil
}

func (c *conn) bind(m *message) error {
	b := &c.binding
	portal := m.name()
	name := m.name()
	b.ParamFormats = m.formats(b.ParamFormats[:0])
	b.Params = b.Params[:0]
	for range min(m.uint16(), len(m.rest)) {
		b.Params = append(b.Params, m.counted())
	}
	defer clear(b.Params) // they may hold on to a large message
	b.ResultFormats = m.formats(b.ResultFormats[:0])
	if err := m.end(); err != nil {
		return err
	}
	b.ExecuteFollows = c.in.executeFollows(portal)
	statement, err := c.session.Prepared(name)
	if err != nil {
		return err
	}
	if err := c.session.Bind(portal, statement, b); err != nil {
		return err
	}
	c.send(msgBindComplete)
	return nil
}

func (m *message) formats(dst sql.Formats) sql.Formats {
	for range min(m.uint16(), len(m.rest)) {
		code := m.uint16()
		dst = append(dst, code == 1)
		m.broken = m.broken || code > 1
	}
	return dst
}

// target reads the body of Describe or Close.
func (m *message) target() (what int, name string, err error) {
	what = m.unsigned(1)
	name = m.name()
	m.broken = m.broken || what != ofStatement && what != ofPortal
	return what, name, m.end()
}

func (c *conn) describe(m *message) error {
	what, name, err := m.target()
	if err != nil {
		return err
	}
	if what == ofPortal {
		columns, formats, err := c.session.DescribePortal(name)
		if err == nil {
			c.Describe(columns, formats)
		}
		return err
	}
	statement, err := c.session.DescribeStatement(name)
	if err != nil {
		return err
	}
	out := appendInt16(c.begin(msgParameterDescription), len(statement.Params))
	for _, t := range statement.Params {
		out = appendInt32(out, int(t.OID))
	}
	c.finish(out)
	c.Describe(statement.Columns, nil)
	return nil
}

func (c *conn) close(m *message) error {
	what, name, err := m.target()
	switch {
	case err != nil:
		return err
	case what == ofPortal:
		c.session.ClosePortal(name)
	default:
		c.session.CloseStatement(name)
	}
	c.send(msgCloseComplete)
	return nil
}
