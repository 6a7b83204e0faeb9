package pgtools_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/e2e/harness"
	"github.com/quoratedb/quorate/e2e/postgres"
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
