package pgwire

import (
	"errors"
	"strings"
	"sync"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

const (
	// connectionBytes is what an idle connection takes: its stack, its buffers and its session. That
	// covers the messages before its admission too.
	connectionBytes = 32 << 10
	tlsBytes        = 40 << 10

	// idleBufferBytes is the most output buffer that a connection keeps between queries, and
	// maxReusedBytes the most that it keeps after a flush.
	idleBufferBytes = 4 << 10
	maxReusedBytes  = 2 * flushBytes
	// maxIdleParams is the longest list of parameters that it keeps.
	maxIdleParams = 64

	// maxRefusals is how many connections that have no memory may wait to be told so.
	maxRefusals = 64
)

// admit reserves the memory of a connection.
func (s *Server) admit(origin origin) (release func(), _ error) {
	bytes := connectionBytes
	if s.options.TLS != nil && origin != fromProcess {
		bytes += tlsBytes
	}
	release, err := s.connectionsMemory.AdmitNow(bytes)
	switch {
	case errors.Is(err, memory.ErrTooManyConnections):
		return nil, sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already").WithDetail("The member's %v.", err)
	case err != nil:
		return nil, sqlerr.New(sqlerr.OutOfMemory, "out of memory: %v", err)
	}
	return release, nil
}

// reserveOutput pays for the buffer of a statement's result, which a slow client can keep for long.
func (c *conn) reserveOutput(out []byte) error {
	if cap(out) <= idleBufferBytes {
		return nil
	}
	return c.session.Env().Reserve(cap(out))
}

// affordable returns a field of an error or a notice, cut short if there is no memory to send all of it.
func (c *conn) affordable(field string) string {
	const (
		freeBytes = 8 << 10
		copies    = 3
	)
	if len(field) <= freeBytes || c.session != nil && c.reports.GrowNow(copies*len(field)) == nil {
		return field
	}
	return strings.ToValidUTF8(field[:freeBytes], "") + "..."
}

// outputBuffers holds those that idle connections have given up.
var outputBuffers sync.Pool

func (c *conn) borrowOutput() {
	if c.out != nil {
		return
	}
	if buffer, ok := outputBuffers.Get().(*[]byte); ok {
		c.out = *buffer
	}
}

// trimBuffers is called once all output has been sent, before the connection waits for its client.
func (c *conn) trimBuffers() {
	c.reports.Free()
	if cap(c.out) > idleBufferBytes {
		outputBuffers.Put(new(c.out))
		c.out = nil
	}
	if b := &c.binding; max(cap(b.Params), cap(b.ParamFormats), cap(b.ResultFormats)) > maxIdleParams {
		c.binding = sql.Binding{}
	}
}
