package pgtools_test

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// TestSASLprep has libpq sign in with the verifiers that Quorate makes, and Quorate check passwords
// against those that PostgreSQL makes.
func TestSASLprep(t *testing.T) {
	cluster := harness.New(t, harness.Options{})
	ours, theirs := cluster.Members[0].SQLURL, postgres.New(t).URL
	psql(t, theirs, "CREATE USER root")
	psql(t, ours, "CREATE USER ann; CREATE USER root SUPERUSER PASSWORD 'secret'")
	passwords := []string{
		"µsecret", "ﬁve Ⅸ", "e\u0301", "soft\u00adhy\u1806phen", "no\u00a0break", "zero\u200bwidth", "\u00ad", "ｗｉｄｅ",
		"µ and 😀", "µ\ttab", "\u05d0µ", "\u05d0\u00a0\u05d1", "\u05d0\u00a01", "a\u0340", "\u2135a", "\U0001F100µ",
	}
	for _, password := range passwords {
		psql(t, ours, fmt.Sprintf("ALTER USER ann PASSWORD '%s'", password))
		psql(t, ours+"?user=ann&require_auth=scram-sha-256&password="+url.PathEscape(password), "SELECT")
	}

	client := harness.Must(cluster.Client())(t)
	harness.Must(client.AuthEnable(t.Context()))(t)
	for _, password := range passwords {
		verifier := psql(t, theirs, fmt.Sprintf("ALTER USER root PASSWORD '%s'; SELECT rolpassword FROM pg_authid WHERE rolname = 'root'", password), "-At")
		psql(t, ours+"?user=root&password=secret", fmt.Sprintf("ALTER USER ann PASSWORD '%s'", strings.TrimSpace(verifier)))
		if _, err := client.Authenticate(t.Context(), "ann", password); err != nil {
			t.Errorf("%+q: %v", password, err)
		}
	}
}

func TestChannelBinding(t *testing.T) {
	t.Setenv("QUORATE_SQL_PASSWORD", "secret")
	pki := harness.Must(harness.NewPKI(t.TempDir()))(t)
	args := []string{"--cert-file=" + pki.Server.CertFile, "--key-file=" + pki.Server.KeyFile}
	server := harness.New(t, harness.Options{Args: args}).Members[0].SQLURL + "?password=secret&sslmode=require"
	for _, options := range []string{"require", "require&sslnegotiation=direct", "disable"} {
		psql(t, server+"&channel_binding="+options, "SELECT")
		harness.Must(pki.Issue("server"))(t) // the next connection is shown another certificate
	}
}

func TestLibpqPassesOverAMemberThatCannotServe(t *testing.T) {
	healthy := harness.New(t, harness.Options{}).Members[0]
	address := func(m *harness.Member) string { return harness.Must(url.Parse(m.SQLURL))(t).Host }
	// passesOver gives the member less time than a request waits for a quorum.
	passesOver := func(m *harness.Member, reason string) {
		t.Helper()
		harness.Eventually(t, func() error {
			_, err := pgconn.Connect(t.Context(), m.SQLURL+"?connect_timeout=3")
			if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "57P03" || refusal.Message != reason {
				return fmt.Errorf("got %w, want 57P03: %s", err, reason)
			}
			return nil
		})
		hosts := fmt.Sprintf("postgres://postgres@%s,%s/postgres", address(m), address(healthy))
		if port := psql(t, hosts, `\echo :PORT`); !strings.HasSuffix(address(healthy), ":"+strings.TrimSpace(port)) {
			t.Errorf("psql has connected to port %s", port)
		}
	}

	c := harness.Must(harness.Prepare(harness.Options{Size: 2}))(t)
	c.CloseAfter(t)
	first, second := c.Members[0], c.Members[1]
	harness.Check(t, first.Launch("--discovery-token=none", "--discovery-endpoints="+second.ClientURL))
	passesOver(first, "the database system is starting up") // it is still looking for its cluster
	first.Kill()

	for _, m := range c.Members {
		m.Args = append(m.Args, "--initial-cluster="+c.InitialCluster())
	}
	harness.Check(t, first.Launch())
	passesOver(first, "the database system is starting up")
	harness.Check(t, c.StartAll())
	psql(t, first.SQLURL, "SELECT")
	second.Kill()
	passesOver(first, "the database system is not accepting connections")
}
