package pgwire_test

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"golang.org/x/crypto/bcrypt"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/sql"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
	"github.com/quoratedb/quorate/internal/testcluster"
)

// selfSigned makes a certificate, which the pool then trusts if there is one.
func selfSigned(t *testing.T, name string, pool *x509.CertPool) []tls.Certificate {
	private, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	check(t, err)
	return selfSignedBy(t, private, name, pool)
}

func selfSignedBy(t *testing.T, private crypto.Signer, name string, pool *x509.CertPool) []tls.Certificate {
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	check(t, err)
	leaf, err := x509.ParseCertificate(der)
	check(t, err)
	pool.AddCert(leaf)
	return []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private, Leaf: leaf}}
}

func presenting(certificates []tls.Certificate) *tls.Config {
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return &certificates[0], nil }}
}

func TestAdmission(t *testing.T) {
	const admitted, refused, wrongPassword = "<nil>", "28000", "28P01"
	pool, member := x509.NewCertPool(), testcluster.Single(t)
	serverTLS := presenting(selfSigned(t, "server", pool))
	serverTLS.ClientCAs, serverTLS.ClientAuth = pool, tls.VerifyClientCertIfGiven
	clientTLS := func(user string) *tls.Config {
		return &tls.Config{ServerName: "server", RootCAs: pool, Certificates: selfSigned(t, user, pool)}
	}
	type attempt struct {
		name   string
		server pgwire.Options
		query  string
		tls    *tls.Config
		want   string
	}
	try := func(c attempt) {
		config, err := pgconn.ParseConfig(sqltest.Serve(t, member, c.server) + "?" + c.query)
		check(t, err)
		config.TLSConfig, config.Fallbacks = c.tls, nil
		conn, err := pgconn.ConnectConfig(t.Context(), config)
		if code(err) != c.want {
			t.Errorf("%s: got %v, want %s", c.name, err, c.want)
		} else if err == nil {
			expect(t, conn, "SELECT current_user", "\n"+config.User)
			check(t, conn.Close(t.Context()))
		}
	}
	etcdctl := func(requests ...any) {
		for _, request := range requests {
			_, err := member.Group.Propose(t.Context(), command.Command{Identity: auth.Identity{User: auth.Root}, Op: request})
			check(t, err)
		}
	}
	hashed, err := auth.HashPassword(t.Context(), "sésame", bcrypt.MinCost)
	check(t, err)
	hashOnly, _, _ := strings.Cut(hashed, " ")
	etcdctl(&pb.AuthUserAddRequest{Name: "root", HashedPassword: hashed}, &pb.AuthUserGrantRoleRequest{User: "root", Role: "root"},
		&pb.AuthUserAddRequest{Name: "imported", HashedPassword: hashOnly}, &pb.AuthUserAddRequest{Name: "postgres", HashedPassword: hashed})
	admin := sqltest.Connect(t, sqltest.Serve(t, member, pgwire.Options{}))
	expect(t, admin, `CREATE USER bare; CREATE USER ann PASSWORD 'secret'; CREATE ROLE staff PASSWORD 'secret';
		CREATE USER late PASSWORD 'secret' VALID UNTIL '2001-01-01'; CREATE USER crowd CONNECTION LIMIT 0`, "CREATE ROLE")
	expect(t, admin, "CREATE DATABASE private", "CREATE DATABASE")
	expect(t, admin, "CREATE DATABASE closed", "CREATE DATABASE")
	expect(t, admin, "ALTER DATABASE closed ALLOW_CONNECTIONS false IS_TEMPLATE true", "ALTER DATABASE")
	expect(t, admin, "DROP DATABASE closed", "42809")
	expect(t, admin, "CREATE DATABASE crowded CONNECTION LIMIT 0", "CREATE DATABASE")
	expect(t, admin, "REVOKE CONNECT ON DATABASE private FROM PUBLIC", "REVOKE")

	plain, secure, certified := pgwire.Options{}, pgwire.Options{TLS: serverTLS}, pgwire.Options{TLS: serverTLS, CertificateAuth: true}
	guarded := pgwire.Options{Password: "sésame"}
	for _, c := range []attempt{
		{"loopback", plain, "", nil, admitted},
		{"protocol 3.2", plain, "max_protocol_version=3.2&options=-c%20work_mem%3D1MB", nil, admitted},
		{"unknown user", plain, "user=nobody", nil, refused},
		{"unknown database", plain, "dbname=nowhere", nil, "3D000"},
		{"a user without a password", plain, "user=bare", nil, admitted},
		{"a user with one", plain, "user=ann&password=secret", nil, admitted},
		{"a user with another", plain, "user=ann&password=guess", nil, wrongPassword},
		{"NOLOGIN", plain, "user=staff&password=secret", nil, refused},
		{"VALID UNTIL", plain, "user=late&password=secret", nil, wrongPassword},
		{"CONNECTION LIMIT", plain, "user=crowd", nil, "53300"},
		{"a database's CONNECTION LIMIT", plain, "user=bare&dbname=crowded", nil, "53300"},
		{"a closed database", plain, "dbname=closed", nil, "55000"},
		{"without CONNECT", plain, "user=bare&dbname=private", nil, "42501"},
		{"another role as an option", plain, "user=bare&role=postgres", nil, "42501"},
		{"another user as an option", plain, "user=bare&session_authorization=postgres", nil, "42501"},
		{"right password", guarded, "password=sésame", nil, admitted},
		{"wrong password", guarded, "password=sesame", nil, wrongPassword},
		{"no password", guarded, "", nil, wrongPassword},
		{"the password of postgres is nobody else's", guarded, "user=bare&password=sésame", nil, wrongPassword},
		{"an unknown user looks like a known one", guarded, "user=nobody&password=sésame", nil, wrongPassword},
		{"without TLS", secure, "", nil, refused},
		{"direct TLS", secure, "sslnegotiation=direct", clientTLS("any"), admitted},
	} {
		try(c)
	}

	etcdctl(&pb.AuthEnableRequest{})
	expect(t, admin, "SELECT 1", "28000")
	for _, c := range []attempt{
		{"auth on, postgres without a password", plain, "password=guess", nil, refused},
		{"the password of etcd's own user postgres", plain, "password=sésame", nil, refused},
		{"auth on, a user without a password", plain, "user=bare", nil, wrongPassword},
		{"root", plain, "user=root&password=sésame&dbname=private", nil, admitted},
		{"bcrypt in the clear", plain, "user=imported&password=sésame", nil, refused},
		{"bcrypt over TLS", secure, "user=imported&password=sésame", clientTLS("any"), admitted},
		{"wrong bcrypt over TLS", secure, "user=imported&password=guess", clientTLS("any"), wrongPassword},
		{"certificate", certified, "user=bare", clientTLS("bare"), admitted},
		{"another's certificate", certified, "user=root", clientTLS("bare"), wrongPassword},
		{"a certificate for postgres, who is not root in etcd", certified, "", clientTLS("postgres"), refused},
		{"certificates name no users", secure, "user=bare", clientTLS("bare"), wrongPassword},
	} {
		try(c)
	}
}

// exposed is a listener on loopback that claims to be on every interface.
type exposed struct{ net.Listener }

func (exposed) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func TestNobodyIsTrustedBeyondLoopback(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	engine := sql.NewEngine(testcluster.Single(t), sql.Options{})
	defer engine.Close()
	server := pgwire.NewServer(engine, pgwire.Options{})
	defer server.Close()
	go func() { _ = server.Serve(exposed{listener}) }()
	if _, err := pgconn.Connect(t.Context(), "postgres://postgres@"+listener.Addr().String()); code(err) != "28000" {
		t.Errorf("got %v, want a refusal", err)
	}
}
