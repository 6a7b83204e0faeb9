package config

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/setting"
	"github.com/quoratedb/quorate/internal/socket"
)

// A Listener is a bound port. It yields raw connections, and whoever serves it
// runs the TLS handshake. Its Accept fails only once it is closed.
type Listener struct {
	net.Listener
	Endpoint Endpoint
	// TLS is nil on a plain port. If it asks for certificates, it has verified
	// the PeerCertificates of every connection that completes its handshake.
	TLS *tls.Config
}

// Loopback reports whether only this machine can connect.
func (l Listener) Loopback() bool {
	addr, isTCP := l.Addr().(*net.TCPAddr)
	return !isTCP || addr.IP.IsLoopback()
}

// Listeners are all the ports of a member.
type Listeners struct {
	Client, ClientHTTP, Metrics, Peer, SQL []Listener

	// Descriptors is the budget that they all accept connections within.
	Descriptors *socket.Budget

	// OpenPeerURL is a peer port beyond loopback that asks for no certificate and no secret, if there is one.
	OpenPeerURL string

	peerTLS *tlsSide
}

// DialPeer connects to another member's peer URL, with TLS if that asks for it.
func (l *Listeners) DialPeer(ctx context.Context, url string) (net.Conn, error) {
	e, err := ParseEndpoint(url)
	if err != nil {
		return nil, err
	}
	conn, err := new(net.Dialer).DialContext(ctx, e.Network, e.Address)
	conn = socket.Wrap(conn)
	if err != nil || !e.Secure() {
		return conn, err
	}
	secured := tls.Client(conn, l.peerTLS.dialConfig(cmp.Or(e.Host(), "localhost")))
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close() // The handshake's error is the one to tell.
		return nil, err
	}
	return secured, nil
}

// Close closes every port that is still open.
func (l *Listeners) Close() {
	for _, listener := range slices.Concat(l.Client, l.ClientHTTP, l.Metrics, l.Peer, l.SQL) {
		_ = listener.Close() // whoever served it may have closed it already
	}
}

// Listen loads the certificates and binds every port of a resolved Config, or
// none. It writes the real ports into the listen URLs, and fills in the
// advertised URLs that were left to their default.
func (c *Config) Listen() (_ *Listeners, err error) {
	all := &Listeners{}
	defer func() {
		if err == nil {
			return
		}
		all.Close()
		// A port may come free, and an address may come up. All else here is the settings' fault.
		if _, ofNetwork := errors.AsType[*net.OpError](err); !ofNetwork {
			err = setting.Wrong(err)
		}
	}()
	client, err := c.newTLSSide(c.ClientTLS, "", slices.Concat(c.clientURLs(), c.ListenClientHTTPURLs))
	if err != nil {
		return nil, err
	}
	sql, err := c.newSQLSide(client)
	if err != nil {
		return nil, err
	}
	peers, err := c.newTLSSide(c.PeerTLS, "peer-", c.ListenPeerURLs)
	if err != nil {
		return nil, err
	}
	peers.checksAddress = !c.PeerTLS.SkipClientSANCheck
	all.peerTLS = peers
	if all.Descriptors, err = c.newDescriptorBudget(); err != nil {
		return nil, err
	}

	for _, kind := range []struct {
		flag       string
		class      socket.Class
		urls       *[]string
		side       *tlsSide
		bound      *[]Listener
		advertised *[]string
	}{
		{"listen-peer-urls", socket.Peer, &c.ListenPeerURLs, peers, &all.Peer, &c.AdvertisePeerURLs},
		{"listen-client-urls", socket.Etcd, &c.ListenClientURLs, client, &all.Client, &c.AdvertiseClientURLs},
		{"listen-client-http-urls", socket.Etcd, &c.ListenClientHTTPURLs, client, &all.ClientHTTP, new([]string)},
		{"listen-metrics-urls", socket.Metrics, &c.ListenMetricsURLs, client, &all.Metrics, new([]string)},
		{"listen-sql-urls", socket.SQL, &c.ListenSQLURLs, sql, &all.SQL, &c.AdvertiseSQLURLs},
	} {
		if kind.urls == &c.ListenClientURLs && c.etcdAPIOff() {
			continue
		}
		var actual, advertised []string
		for _, raw := range *kind.urls {
			l, err := c.bind(raw, kind.side)
			if err != nil {
				return nil, fmt.Errorf("--%s %s: %w", kind.flag, raw, err)
			}
			l.Listener = all.Descriptors.Listener(l.Listener, kind.class)
			*kind.bound = append(*kind.bound, l)
			actual = append(actual, l.Endpoint.String())
			advertised = append(advertised, l.Endpoint.advertised())
		}
		*kind.urls = actual
		if len(*kind.advertised) == 0 {
			*kind.advertised = advertised
		}
	}
	if len(c.AdvertisePeerURLs) == 0 {
		c.AdvertisePeerURLs = []string{defaultPeerURL} // a member's id is made from its peer URLs
	}
	if err := c.checkPlainPorts(all); err != nil {
		return nil, err
	}
	for _, l := range all.Peer {
		asksCertificate := l.TLS != nil && l.TLS.ClientAuth == tls.RequireAnyClientCert
		if !l.Loopback() && !asksCertificate && c.PeerSecret == "" {
			all.OpenPeerURL = l.Endpoint.String()
		}
	}
	if all.OpenPeerURL != "" && c.SQLPassword != "" {
		return nil, peer.OpenPortError{URL: all.OpenPeerURL} // before a data directory is made
	}
	return all, nil
}

func (c *Config) newDescriptorBudget() (*socket.Budget, error) {
	limit, err := socket.FileLimit()
	sqlConnections := cmp.Or(c.SQLMaxConnections, limit)
	if len(c.ListenSQLURLs) == 0 {
		sqlConnections = 0
	}
	return socket.NewBudget(limit, sqlConnections, c.Logger), err
}

func (c *Config) bind(raw string, side *tlsSide) (Listener, error) {
	e, err := parseEndpoint(raw, slices.Concat(httpSchemes, sqlSchemes))
	if err != nil {
		return Listener{}, err
	}
	l := Listener{Endpoint: e}
	// A SQL URL does not say whether to use TLS. It does whenever etcd's API can.
	if e.Secure() || slices.Contains(sqlSchemes, e.Scheme) && side.hasCertificate() {
		if l.TLS, err = side.serverConfig(); err != nil {
			return Listener{}, err
		}
	}
	if e.Network == "unix" {
		removeStaleSocket(e.Address)
	}
	if l.Listener, err = net.Listen(e.Network, e.Address); err != nil {
		return Listener{}, err
	}
	if addr, isTCP := l.Addr().(*net.TCPAddr); isTCP {
		host := e.Host()
		l.Endpoint.Address = net.JoinHostPort(host, strconv.Itoa(addr.Port))
		if host != "" && host != "localhost" && net.ParseIP(host) == nil {
			c.Logger.Warn("a listen URL has a host name, which is resolved only at start", "url", raw, "address", addr.String())
		}
	}
	return l, nil
}

// removeStaleSocket clears the way after a crash. It leaves other kinds of
// file, and sockets that are in use, for net.Listen to report.
func removeStaleSocket(path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return
	}
	conn, err := net.Dial("unix", path)
	if err == nil {
		conn.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		os.Remove(path)
	}
}

// checkPlainPorts refuses rules on who may connect if no port could enforce them.
func (c *Config) checkPlainPorts(all *Listeners) error {
	check := func(side string, listeners []Listener, rules TLS) error {
		restricts := rules.ClientCertAuth || rules.TrustedCAFile != "" || rules.CRLFile != "" || len(rules.AllowedCNs)+len(rules.AllowedHostnames) > 0
		if restricts && len(listeners) > 0 && !slices.ContainsFunc(listeners, func(l Listener) bool { return l.TLS != nil }) {
			return fmt.Errorf("certificates are required of every %s, but no URL in --listen-%[1]s-urls uses TLS", side)
		}
		for _, l := range listeners {
			if l.TLS == nil && (restricts || rules.CertFile != "" || rules.Auto) {
				c.Logger.Warn("TLS is configured, but this URL's scheme does not use it", "url", l.Endpoint.String())
			}
		}
		return nil
	}
	clients := slices.Concat(all.Client, all.ClientHTTP)
	if len(clients) == 0 && c.SQLClientCertAuth == "" {
		clients = all.SQL // the only port that the rules are for
	}
	return errors.Join(check("client", clients, c.ClientTLS), check("peer", all.Peer, c.PeerTLS))
}
