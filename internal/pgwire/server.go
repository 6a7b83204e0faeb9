// Package pgwire speaks version 3 of PostgreSQL's protocol.
//
// Each connection has one goroutine, which reads a message, hands it to its
// session and gathers the answer in a buffer. The buffer is sent when the client
// waits for it or when it grows large, so a round trip costs one read and one
// write, and a slow client holds up only its own query.
//
// A connection begins in startup.go and auth.go. From then on conn.go decodes each message and calls the
// method of [sql.Session] that has its name, and the session answers through the methods in output.go.
//
// Invariants:
//   - The output holds only whole messages, so an error can follow at any point.
//   - After an error in the extended protocol, all messages are discarded until the next Sync.
//   - The memory for a message grows as its bytes arrive, and not by the length that it claims.
//     A message that there is no memory for is skipped, and answered with an error.
package pgwire

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/socket"
	"github.com/quoratedb/quorate/internal/sql"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

const (
	// finalErrorTimeout bounds the sending of the error that ends a connection.
	finalErrorTimeout = time.Second
)

// Options configure a Server. See conn.authenticate for who is admitted.
type Options struct {
	// TLS, if set, is demanded of every client of a listener. Its GetCertificate must be set.
	TLS *tls.Config
	// CertificateAuth says that TLS verifies the certificates of clients, and
	// that a certificate's common name is a user.
	CertificateAuth bool

	// Password is that of the user postgres, until ALTER ROLE gives it one.
	Password string
}

// Server serves SQL connections.
type Server struct {
	// engine may be read only once ready is closed.
	engine *sql.Engine
	ready  chan struct{}

	options     Options
	verifier    func() (auth.Verifier, error) // of options.Password
	decoySecret []byte

	life context.Context
	stop context.CancelCauseFunc

	connectionsMemory *memory.Connections // set with engine
	refusals          atomic.Int32        // that are under way

	mu          sync.Mutex
	connections sync.WaitGroup // added to under mu, while life lasts
}

// NewServer returns a server of an engine's sessions.
func NewServer(engine *sql.Engine, options Options) *Server {
	s := NewStartingServer(options)
	s.SetReady(engine)
	return s
}

// NewStartingServer returns a server that refuses clients with 57P03 until SetReady.
func NewStartingServer(options Options) *Server {
	s := &Server{ready: make(chan struct{}), options: options, decoySecret: []byte(rand.Text())}
	s.verifier = sync.OnceValues(func() (auth.Verifier, error) { return auth.NewVerifier(options.Password) })
	s.life, s.stop = context.WithCancelCause(context.Background())
	return s
}

// SetReady has a starting server admit clients, to an engine's sessions.
func (s *Server) SetReady(engine *sql.Engine) {
	s.engine = engine
	s.connectionsMemory = engine.Memory().NewConnections(memory.SQL, 5.0/8)
	close(s.ready)
}

func (s *Server) isReady() bool {
	select {
	case <-s.ready:
		return true
	default:
		return false
	}
}

// Serve accepts connections until the listener or the server is closed.
func (s *Server) Serve(listener net.Listener) error {
	defer context.AfterFunc(s.life, func() { _ = listener.Close() })()
	origin := fromNetwork
	if addr, ok := listener.Addr().(*net.TCPAddr); ok && addr.IP.IsLoopback() {
		origin = fromLoopback
	}
	for {
		accepted, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if err != nil {
			return err
		}
		go s.serve(accepted, origin)
	}
}

// ServeTrusted serves a connection from within the process, which needs neither
// TLS nor a password, and returns when it has ended. It waits for SetReady.
func (s *Server) ServeTrusted(socket net.Conn) {
	select {
	case <-s.ready:
	case <-s.life.Done():
	}
	s.serve(socket, fromProcess)
}

func (s *Server) serve(accepted net.Conn, origin origin) {
	s.mu.Lock()
	open := s.life.Err() == nil
	if open {
		s.connections.Add(1)
		defer s.connections.Done()
	}
	s.mu.Unlock()
	defer accepted.Close()
	switch {
	case !open:
	case socket.IsSurplus(accepted):
		newConn(s, accepted, origin).refuse(sqlerr.New(sqlerr.TooManyConnections, "sorry, too many clients already").
			WithDetail("SQL has used up its share of this member's limit on open files."))
	case s.isReady():
		s.serveAdmitted(accepted, origin)
	default:
		newConn(s, accepted, origin).refuse(sqlerr.New(sqlerr.CannotConnectNow, "the database system is starting up").
			WithDetail("This member has yet to catch up with a quorum of its cluster."))
	}
}

func (s *Server) serveAdmitted(accepted net.Conn, origin origin) {
	release, refusal := s.admit(origin)
	if refusal == nil {
		defer release()
		newConn(s, accepted, origin).serve()
		return
	}
	defer s.refusals.Add(-1)
	if s.refusals.Add(1) <= maxRefusals {
		newConn(s, accepted, origin).refuse(refusal)
	}
}

// Close stops the listeners, terminates the sessions and waits for them to end.
func (s *Server) Close() {
	s.mu.Lock()
	s.stop(sql.Terminated())
	s.mu.Unlock()
	s.connections.Wait()
}
