package etcdapi

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/time/rate"
	"google.golang.org/grpc/credentials"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/config"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/socket"
)

const (
	// greetingTimeout bounds the TLS handshake and the wait for a first byte.
	greetingTimeout = 20 * time.Second
)

var (
	errNotReady = errors.New("this member has yet to catch up with a quorum, or has stepped aside")
	errSurplus  = errors.New("too many connections for this member's limit on open files")
)

// protocols says what a port offers. Probes are health, metrics and version.
type protocols struct{ grpc, json, probes bool }

type port struct {
	config.Listener
	protocols
}

// A conn is an accepted connection, past its TLS handshake, which gives back
// the bytes that were read to tell its kind.
type conn struct {
	net.Conn
	port   *port
	user   connectionUser
	unread []byte
	// release gives back the connection's memory, once.
	release func()
}

func (c *conn) Close() error {
	c.release()
	return c.Conn.Close()
}

func (c *conn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

// splitter accepts connections, and hands each to the gRPC server or to the HTTP server.
type splitter struct {
	cfg         *config.Config
	lifetimes   *lifetimes
	workers     *sync.WaitGroup
	pool        *memory.Pool
	connections *memory.Connections
	// The two servers take their connections from these.
	grpcQueue, httpQueue *connQueue
	// rejections limits the warnings that clients can cause.
	rejections rate.Sometimes
}

func (s *splitter) accept(p *port) {
	if p.TLS != nil {
		p.TLS = p.TLS.Clone()
		p.TLS.NextProtos = []string{http2.NextProtoTLS, "http/1.1"}
	}
	for {
		raw, err := p.Accept()
		if err != nil {
			return
		}
		s.workers.Go(func() { s.split(&conn{Conn: raw, port: p}) })
	}
}

// split hands a connection to gRPC's own HTTP/2 server or to net/http. Serving
// gRPC through net/http would be simpler, but is slow and starves watches.
func (s *splitter) split(c *conn) {
	raw := c.Conn
	keep := context.AfterFunc(s.lifetimes.closing, func() { raw.Close() })
	isGRPC := false
	err := s.charge(c)
	if err == nil {
		isGRPC, err = s.greet(c)
	}
	if !keep() || err != nil {
		if s.lifetimes.closing.Err() == nil && !errors.Is(err, io.EOF) {
			s.rejections.Do(func() {
				s.cfg.Logger.Warn("rejected a client connection", "client", raw.RemoteAddr().String(), "error", err)
			})
		}
		c.release()
		raw.Close()
		return
	}
	if isGRPC {
		s.grpcQueue.offer(c)
	} else {
		s.httpQueue.offer(c)
	}
}

// charge reserves the memory of a new connection, until its release is called.
func (s *splitter) charge(c *conn) error {
	release, err := s.connections.Admit(s.lifetimes.closing, connectionBytes)
	if err != nil {
		c.release = func() {}
		return err
	}
	c.user.client = newClient(s.pool, c.Conn)
	c.user.client.calls.keepSlack(true)
	c.release = sync.OnceFunc(func() {
		release()
		c.user.client.calls.keepSlack(false)
	})
	return nil
}

func (s *splitter) greet(c *conn) (isGRPC bool, err error) {
	surplus := socket.IsSurplus(c.Conn)
	if err := c.SetDeadline(time.Now().Add(greetingTimeout)); err != nil {
		return false, err
	}
	if c.port.TLS != nil {
		secure := tls.Server(c.Conn, c.port.TLS)
		if err := secure.Handshake(); err != nil {
			return false, err
		}
		if certificates := secure.ConnectionState().PeerCertificates; s.cfg.ClientTLS.ClientCertAuth && len(certificates) > 0 {
			c.user.name = certificates[0].Subject.CommonName
			c.user.verified = true
		}
		c.Conn = secure
	}
	var seen bytes.Buffer
	isHTTP2, err := readPreface(io.TeeReader(c.Conn, &seen))
	if err != nil {
		return false, err
	}
	c.unread = seen.Bytes()
	if surplus {
		// HTTP/2 has no refusal that comes before our settings. With those, a gRPC client would count
		// as connected, and dial again without a pause.
		if !isHTTP2 {
			refuseHTTP(c, errSurplus)
		}
		return false, errSurplus
	}
	if !isHTTP2 || !c.port.grpc {
		return false, c.SetDeadline(time.Time{})
	}
	// A gRPC client counts as connected only once it has our settings, and until then prefers the
	// other members. It may have given up meanwhile, so the wait must end.
	waiting, cancel := context.WithTimeout(context.Background(), greetingTimeout)
	defer cancel()
	if !s.lifetimes.awaitReady(waiting) {
		return false, errNotReady
	}
	// It may connect long before its first call.
	if err := c.SetDeadline(time.Time{}); err != nil {
		return false, err
	}
	sniffed := c.Conn
	defer context.AfterFunc(s.lifetimes.group.Attendance(), func() { sniffed.Close() })()
	isGRPC, replay, err := sniffHTTP2(c.Conn)
	c.Conn = &ackDropper{Conn: c.Conn}
	c.unread = append(c.unread, replay...)
	return isGRPC, err
}

// refuseHTTP answers one request of HTTP/1.
func refuseHTTP(c net.Conn, reason error) {
	if _, err := http.ReadRequest(bufio.NewReader(io.LimitReader(c, maxSniffedBytes))); err != nil {
		return
	}
	body := io.NopCloser(strings.NewReader(reason.Error() + "\n"))
	response := http.Response{StatusCode: http.StatusServiceUnavailable, ProtoMajor: 1, ProtoMinor: 1, Close: true, Body: body}
	_ = response.Write(c) // There is nobody left to tell.
}

// A connQueue is a net.Listener that yields what is offered to it.
type connQueue struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newConnQueue() *connQueue {
	return &connQueue{conns: make(chan net.Conn), closed: make(chan struct{})}
}

// reader returns a listener that takes from the queue, and can be closed without closing it.
func (q *connQueue) reader() net.Listener {
	return &connQueue{conns: q.conns, closed: make(chan struct{})}
}

func (q *connQueue) offer(c net.Conn) {
	select {
	case q.conns <- c:
	case <-q.closed:
		c.Close()
	}
}

func (q *connQueue) Accept() (net.Conn, error) {
	select {
	case c := <-q.conns:
		return c, nil
	case <-q.closed:
		return nil, net.ErrClosed
	}
}

func (q *connQueue) Close() error {
	q.once.Do(func() { close(q.closed) })
	return nil
}

func (q *connQueue) Addr() net.Addr { return &net.TCPAddr{} }

// connectionUser is who a connection stands for when a call has no token.
type connectionUser struct {
	name string
	// verified is set for a certificate under --client-cert-auth, even one without a common name,
	// and for this process.
	verified bool
	client   *client
}

func (connectionUser) AuthType() string { return "connection" }

// splitCredentials tells gRPC what the splitter has found out.
type splitCredentials struct{}

func (splitCredentials) ServerHandshake(c net.Conn) (net.Conn, credentials.AuthInfo, error) {
	switch c := c.(type) {
	case *conn:
		return c, c.user, nil
	case inProcessConn:
		return c, connectionUser{name: auth.Root, verified: true, client: c.client}, nil
	}
	return nil, nil, errors.ErrUnsupported
}

func (splitCredentials) ClientHandshake(context.Context, string, net.Conn) (net.Conn, credentials.AuthInfo, error) {
	return nil, nil, errors.ErrUnsupported
}

func (splitCredentials) Info() credentials.ProtocolInfo            { return credentials.ProtocolInfo{} }
func (c splitCredentials) Clone() credentials.TransportCredentials { return c }
func (splitCredentials) OverrideServerName(string) error           { return nil }

// inProcessConn is the server's end of a connection from Client.
type inProcessConn struct {
	net.Conn
	client *client
}
