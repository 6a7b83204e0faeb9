package pgwire_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/sql"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
	"github.com/quoratedb/quorate/internal/txn/txntest"
)

// selfSigned makes a certificate, which the pool then trusts if there is one.
func selfSigned(t *testing.T, name string, pool *x509.CertPool) []tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	leaf, err := x509.ParseCertificate(der)
	check(t, err)
	pool.AddCert(leaf)
	return []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}
}

func TestAdmission(t *testing.T) {
	const admitted, refused, wrongPassword = "<nil>", "28000", "28P01"
	pool, manager := x509.NewCertPool(), txntest.New(t)
	serverTLS := &tls.Config{Certificates: selfSigned(t, "server", pool), ClientCAs: pool, ClientAuth: tls.VerifyClientCertIfGiven}
	clientTLS := func(user string) *tls.Config {
		return &tls.Config{ServerName: "server", RootCAs: pool, Certificates: selfSigned(t, user, pool)}
	}
	always := func() bool { return true }
	for _, c := range []struct {
		name   string
		server pgwire.Options
		query  string
		tls    *tls.Config
		want   string
	}{
		{"loopback", pgwire.Options{}, "", nil, admitted},
		{"protocol 3.2", pgwire.Options{}, "max_protocol_version=3.2&options=-c%20work_mem%3D1MB", nil, admitted},
		{"unknown user", pgwire.Options{}, "user=nobody", nil, refused},
		{"unknown database", pgwire.Options{}, "dbname=nowhere", nil, "3D000"},
		{"auth on, without a password", pgwire.Options{RequireAuth: always}, "password=guess", nil, refused},
		{"right password", pgwire.Options{Password: "sésame"}, "password=sésame", nil, admitted},
		{"wrong password", pgwire.Options{Password: "sésame"}, "password=sesame", nil, wrongPassword},
		{"no password", pgwire.Options{Password: "sésame"}, "", nil, wrongPassword},
		{"without TLS", pgwire.Options{TLS: serverTLS}, "", nil, refused},
		{"direct TLS", pgwire.Options{TLS: serverTLS}, "sslnegotiation=direct", clientTLS("any"), admitted},
		{"certificate", pgwire.Options{TLS: serverTLS, CertificateAuth: true, RequireAuth: always}, "", clientTLS("postgres"), admitted},
		{"another's certificate", pgwire.Options{TLS: serverTLS, CertificateAuth: true, RequireAuth: always}, "", clientTLS("other"), refused},
		{"certificates name no users", pgwire.Options{TLS: serverTLS, RequireAuth: always}, "", clientTLS("postgres"), refused},
	} {
		config, err := pgconn.ParseConfig(sqltest.Serve(t, manager, c.server) + "?" + c.query)
		check(t, err)
		config.TLSConfig, config.Fallbacks = c.tls, nil
		conn, err := pgconn.ConnectConfig(t.Context(), config)
		if code(err) != c.want {
			t.Errorf("%s: got %v, want %s", c.name, err, c.want)
		} else if err == nil {
			expect(t, conn, "SELECT current_user", "\npostgres")
			check(t, conn.Close(t.Context()))
		}
	}
}

// exposed is a listener on loopback that claims to be on every interface.
type exposed struct{ net.Listener }

func (exposed) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func TestNobodyIsTrustedBeyondLoopback(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	engine := sql.NewEngine(txntest.New(t), sql.Options{})
	defer engine.Close()
	server := pgwire.NewServer(engine, pgwire.Options{})
	defer server.Close()
	go func() { _ = server.Serve(exposed{listener}) }()
	if _, err := pgconn.Connect(t.Context(), "postgres://postgres@"+listener.Addr().String()); code(err) != "28000" {
		t.Errorf("got %v, want a refusal", err)
	}
}
