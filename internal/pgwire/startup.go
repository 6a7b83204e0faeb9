package pgwire

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/audit"
	"github.com/quoratedb/quorate/internal/sql"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// startupTimeout bounds everything from the accept to the first query.
const startupTimeout = time.Minute

// What the first packet may hold in the place of a protocol version.
const (
	cancelRequest = 1234<<16 | 5678
	tlsRequest    = 1234<<16 | 5679
	gssRequest    = 1234<<16 | 5680
)

const (
	protocolMajor = 3
	protocolMinor = 2 // which differs from 0 only in allowing longer cancel keys

	tlsHandshakeRecord = 0x16
)

// origin is where a connection comes from, which decides how far it is trusted.
type origin uint8

const (
	fromNetwork origin = iota
	fromLoopback
	fromProcess
)

// start admits a client and gives it a session. Without one, it returns an error.
func (c *conn) start() error {
	ctx, cancel := context.WithTimeout(c.server.life, startupTimeout)
	defer cancel()
	stop := interruptWhen(ctx, c.socket)
	defer stop()

	version, packet, err := c.negotiate()
	if err != nil {
		c.logFailedHandshake(ctx)
		c.logFailedSignIn("", err)
		return err
	}
	startup, minor, err := c.readStartup(version, packet)
	if err != nil {
		return err
	}
	// Catch up before authenticating, for two reasons. libpq tries its next host only if it is refused
	// before authentication. And a password that was changed on another member must already count here.
	catchUp := c.server.engine.CatchUpUnlessLeaderless
	if c.origin == fromProcess {
		catchUp = c.server.engine.CatchUp // it has no other member to go to
	}
	if err := catchUp(ctx); err != nil {
		return err
	}
	user, err := c.authenticate(startup.User)
	if err != nil {
		c.logFailedSignIn(startup.User, err)
		return err
	}
	c.sendAuthentication(authOK, "")
	key := make([]byte, 4)
	if minor >= protocolMinor {
		key = make([]byte, 32)
	}
	rand.Read(key)
	startup.CancelKey = key
	startup.Address = c.socket.RemoteAddr().String()
	startup.ServerAddress = c.socket.LocalAddr().String()
	c.session, err = c.server.engine.Connect(c.server.life, c, user, startup)
	if err != nil {
		c.logFailedSignIn(startup.User, err)
		return err
	}
	c.finish(append(appendInt32(c.begin(msgBackendKey), int(c.session.BackendPID())), key...))
	if !stop() {
		return context.Cause(ctx)
	}
	return nil
}

// logFailedSignIn logs nothing for a client that has merely hung up, as psql does to ask for a password.
func (c *conn) logFailedSignIn(user string, err error) {
	if refusal, ok := errors.AsType[*sqlerr.Error](err); ok {
		c.server.engine.Audit().SignInFailed(audit.Actor{User: user, Address: c.socket.RemoteAddr().String()}, refusal.Message)
	}
}

// logFailedHandshake logs a TLS handshake that has failed, as over a certificate that is not trusted.
func (c *conn) logFailedHandshake(ctx context.Context) {
	if c.tls() == nil {
		return
	}
	err := c.tls().HandshakeContext(ctx) // repeats the result of the first attempt
	if err != nil && !errors.Is(err, io.EOF) {
		c.server.engine.Audit().SignInFailed(audit.Actor{Address: c.socket.RemoteAddr().String()}, err.Error())
	}
}

// refuse answers a client that this member cannot serve, so that it can try another. A cancel request
// is still carried out.
func (c *conn) refuse(reason error) {
	ctx, cancel := context.WithTimeout(c.server.life, startupTimeout)
	defer cancel()
	defer interruptWhen(ctx, c.socket)()
	_, _, err := c.negotiate()
	c.sendFinalError(cmp.Or(err, reason))
}

// negotiate agrees on encryption, and returns the start-up packet that follows.
func (c *conn) negotiate() (version int32, packet message, err error) {
	offersTLS := c.server.options.TLS != nil && c.origin != fromProcess
	if first, err := c.in.Peek(1); err == nil && first[0] == tlsHandshakeRecord && offersTLS {
		c.encrypt()
	}
	asked := map[int32]bool{} // A client may ask for each kind of encryption once.
	for {
		packet, err = c.in.readBody(maxStartupBytes)
		if err != nil {
			if errors.As(err, new(*sqlerr.Error)) {
				err = violation("invalid length of startup packet").WithHint("This port speaks the PostgreSQL protocol.")
			}
			return 0, packet, err
		}
		version = packet.int32()
		switch {
		case version == cancelRequest:
			if c.server.isReady() {
				c.server.engine.Cancel(c.server.life, packet.int32(), packet.rest)
			}
			return 0, packet, io.EOF
		case version != tlsRequest && version != gssRequest || asked[version] || c.tls() != nil:
			if offersTLS && c.tls() == nil {
				err = sqlerr.New(sqlerr.InvalidAuthorizationSpecification, "this server accepts only connections with TLS")
			}
			return version, packet, err
		case c.in.Buffered() > 0:
			return 0, packet, violation("received unencrypted data after a request for encryption")
		}
		asked[version] = true
		accepted := version == tlsRequest && offersTLS
		answer := byte('N')
		if accepted {
			answer = 'S'
		}
		c.out = append(c.out, answer)
		if err := c.flush(); err != nil {
			return 0, packet, err
		}
		if accepted {
			c.encrypt()
		}
	}
}

// replayed is a socket whose reads start with bytes that were read ahead.
type replayed struct {
	net.Conn
	in io.Reader
}

func (r replayed) Read(p []byte) (int, error) { return r.in.Read(p) }

func (c *conn) encrypt() {
	ahead, _ := c.in.Peek(c.in.Buffered())
	in := io.MultiReader(strings.NewReader(string(ahead)), c.socket)
	c.socket = newTLSConn(replayed{c.socket, in}, c.server.options.TLS)
	c.in.Reset(c.socket)
}

func (c *conn) tls() *tlsConn {
	encrypted, _ := c.socket.(*tlsConn)
	return encrypted
}

func (c *conn) readStartup(version int32, packet message) (startup sql.Startup, minor int, err error) {
	major, minor := int(uint32(version)>>16), int(uint16(version))
	if major != protocolMajor {
		return startup, 0, sqlerr.New(sqlerr.FeatureNotSupported, "unsupported frontend protocol %d.%d: server supports 3.0 to 3.%d", major, minor, protocolMinor)
	}
	startup.Settings = map[string]string{}
	var unknownOptions []string
	for name := packet.text(); name != "" && err == nil; name = packet.text() {
		switch value := packet.text(); {
		case name == "user":
			startup.User = value
		case name == "database":
			startup.Database = value
		case name == "options":
			err = parseOptions(value, startup.Settings)
		case name == "replication":
			err = sqlerr.Unsupported("the replication protocol")
		case strings.HasPrefix(name, "_pq_."):
			unknownOptions = append(unknownOptions, name)
		default:
			startup.Settings[strings.ToLower(name)] = value
		}
	}
	err = cmp.Or(err, packet.end())
	if err == nil && startup.User == "" {
		err = sqlerr.New(sqlerr.InvalidAuthorizationSpecification, "no PostgreSQL user name specified in startup packet")
	}
	if minor > protocolMinor || unknownOptions != nil {
		minor = min(minor, protocolMinor)
		out := appendInt32(appendInt32(c.begin(msgNegotiateVersion), protocolMajor<<16|minor), len(unknownOptions))
		for _, name := range unknownOptions {
			out = appendText(out, name)
		}
		c.finish(out)
	}
	startup.Database = cmp.Or(startup.Database, startup.User)
	return startup, minor, err
}

// parseOptions reads "-c name=value --name=value", where a backslash escapes a space.
func parseOptions(options string, settings map[string]string) error {
	const escapedSpace = "\x00"
	for word := range strings.FieldsSeq(strings.NewReplacer(`\ `, escapedSpace, `\\`, `\`).Replace(options)) {
		if word == "-c" {
			continue
		}
		name, value, ok := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(word, "--"), "-c"), "=")
		if !ok {
			return sqlerr.New(sqlerr.SyntaxError, "invalid command-line argument for server process: %s", word)
		}
		settings[strings.ToLower(strings.ReplaceAll(name, "-", "_"))] = strings.ReplaceAll(value, escapedSpace, " ")
	}
	return nil
}
