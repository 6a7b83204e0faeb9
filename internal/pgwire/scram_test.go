package pgwire_test

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
	"github.com/quoratedb/quorate/internal/testcluster"
)

func TestPasswordsThatSASLprepChanges(t *testing.T) {
	url := sqltest.Serve(t, testcluster.Single(t), pgwire.Options{})
	admin := sqltest.Connect(t, url)
	expect(t, admin, "CREATE USER ann", "CREATE ROLE")
	for _, password := range []string{"µsecret", "ﬁve Ⅸ", "soft\u00adhy\u1806phen", "zero\u200bwidth", "µ and 😀", "\u05d0µ", "\u00ad"} {
		expect(t, admin, "ALTER USER ann PASSWORD '"+password+"'", "ALTER ROLE")
		config, err := pgconn.ParseConfig(url + "?user=ann")
		check(t, err)
		config.Password = password
		conn, err := pgconn.ConnectConfig(t.Context(), config)
		if err != nil {
			t.Errorf("%+q: %v", password, err)
			continue
		}
		check(t, conn.Close(t.Context()))
	}
}

func TestChannelBinding(t *testing.T) {
	pool, member := x509.NewCertPool(), testcluster.Single(t)
	clientTLS := &tls.Config{ServerName: "server", RootCAs: pool, NextProtos: []string{"postgresql"}, ClientSessionCache: tls.NewLRUClientSessionCache(1)}
	serve := func(certificates []tls.Certificate) *pgconn.Config {
		config, err := pgconn.ParseConfig(sqltest.Serve(t, member, pgwire.Options{TLS: presenting(certificates), Password: "secret"}))
		check(t, err)
		config.Password, config.TLSConfig, config.Fallbacks = "secret", clientTLS, nil
		return config
	}
	connect := func(config *pgconn.Config, binding string) {
		t.Helper()
		config.ChannelBinding = binding
		conn, err := pgconn.ConnectConfig(t.Context(), config)
		check(t, err)
		check(t, conn.Close(t.Context()))
	}
	usual := serve(selfSigned(t, "server", pool))
	for _, binding := range []string{"require", "require", "prefer", "disable"} { // the second would resume a session
		connect(usual, binding)
	}
	_, key, err := ed25519.GenerateKey(nil)
	check(t, err)
	connect(serve(selfSignedBy(t, key, "server", pool)), "prefer")

	// refusal sends a first message, then a final one that binds to no certificate, until an error comes.
	refusal := func(mechanism, header string) string {
		_, address := pgconn.NetworkAddress(usual.Host, usual.Port)
		socket, err := tls.Dial("tcp", address, clientTLS)
		check(t, err)
		defer socket.Close()
		client := pgproto3.NewFrontend(socket, socket)
		client.Send(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "postgres"}})
		for {
			check(t, client.Flush())
			answer, err := client.Receive()
			check(t, err)
			switch answer := answer.(type) {
			case *pgproto3.AuthenticationSASL:
				client.Send(&pgproto3.SASLInitialResponse{AuthMechanism: mechanism, Data: []byte(header + "n=,r=nonce")})
			case *pgproto3.AuthenticationSASLContinue:
				nonce, _, _ := strings.Cut(string(answer.Data), ",")
				const bareHeader = "cD10bHMtc2VydmVyLWVuZC1wb2ludCws"
				client.Send(&pgproto3.SASLResponse{Data: []byte("c=" + bareHeader + "," + nonce + ",p=" + strings.Repeat("A", 43) + "=")})
			case *pgproto3.ErrorResponse:
				return answer.Message
			}
		}
	}
	for _, c := range []struct{ mechanism, header, want string }{
		{"SCRAM-SHA-256-PLUS", "p=tls-server-end-point,,", "SCRAM channel binding check failed"},
		{"SCRAM-SHA-256", "y,,", "SCRAM channel binding negotiation error"},
		{"SCRAM-SHA-256-PLUS", "n,,", "malformed SCRAM message"},
		{"SCRAM-SHA-256-PLUS", "p=tls-unique,,", "malformed SCRAM message"},
		{"SCRAM-SHA-256", "p=tls-server-end-point,,", "malformed SCRAM message"},
	} {
		if got := refusal(c.mechanism, c.header); got != c.want {
			t.Errorf("%s with %s: got %q, want %q", c.mechanism, c.header, got, c.want)
		}
	}
}
