package socket

import (
	"container/list"
	"errors"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	acceptRetryDelay = 50 * time.Millisecond
	placeRetryDelay  = 2 * time.Millisecond
	// refusalTimeout is how long a surplus connection has to hear that there is no room.
	refusalTimeout = time.Second
)

// Listener returns a listener whose connections have passed through Wrap, and count against a class's
// share. Its Accept fails only once it is closed.
func (b *Budget) Listener(l net.Listener, class Class) net.Listener { return listener{l, b, class} }

type listener struct {
	net.Listener
	budget *Budget
	class  Class
}

func (l listener) Accept() (net.Conn, error) {
	for {
		raw, err := l.Listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		if err != nil {
			l.warn("cannot accept a connection", "error", err)
			time.Sleep(acceptRetryDelay)
			continue
		}
		c := &conn{Conn: Wrap(raw), budget: l.budget, class: l.class}
		c.direct, _ = c.Conn.(TryWriter)
		if l.place(c) {
			return c, nil
		}
	}
}

// place reports whether the connection is to be served. It waits for refusalTimeout at most.
func (l listener) place(c *conn) bool {
	verdict, displaced := l.budget.place(c)
	for verdict == retry {
		time.Sleep(placeRetryDelay)
		verdict, displaced = l.budget.place(c)
	}
	if verdict == admit && displaced == nil {
		return true
	}
	l.warn("too many connections for the limit on open files (ulimit -n)", "limit", l.budget.Limit)
	switch verdict {
	case admit:
		_ = displaced.Close() // Whoever serves it finds out at the next read.
	case refuse:
		time.AfterFunc(refusalTimeout, func() { _ = c.Close() })
	default:
		_ = c.Close() // Nothing was written.
	}
	return verdict != drop
}

func (l listener) warn(message string, attributes ...any) {
	l.budget.warnings.Do(func() {
		l.budget.logger.With("port", l.class.String(), "address", l.Addr().String()).Warn(message, attributes...)
	})
}

// IsSurplus reports whether an accepted connection is past its class's share. Its server must say so
// in its protocol, and close it.
func IsSurplus(accepted net.Conn) bool {
	c, ok := accepted.(*conn)
	return ok && c.surplus
}

// conn is a connection that holds a place in a budget until it is closed.
type conn struct {
	net.Conn
	direct  TryWriter // may be nil
	budget  *Budget
	class   Class
	surplus bool
	heard   atomic.Bool

	// The rest is guarded by the budget's mutex.
	placedAt         time.Time
	inOpen, inSilent *list.Element
	refusing         bool
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if n > 0 && !c.heard.Load() {
		c.heard.Store(true)
		c.budget.update(c, (*share).markHeard)
	}
	return n, err
}

func (c *conn) TryWrite(p []byte) int {
	if c.direct == nil {
		return 0
	}
	return c.direct.TryWrite(p)
}

func (c *conn) SyscallConn() (syscall.RawConn, error) { return c.Conn.(syscall.Conn).SyscallConn() }

func (c *conn) Close() error {
	defer c.budget.update(c, (*share).remove)
	return c.Conn.Close()
}

// FileLimit returns the process's limit on open files. Go raises that to the hard limit at start.
func FileLimit() (int, error) {
	var limit syscall.Rlimit
	err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit)
	return int(min(limit.Cur, 1<<30)), err
}
