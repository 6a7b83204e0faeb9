package pgtools_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

func TestPGPMessagesCrossBothWays(t *testing.T) {
	ours, theirs := harness.New(t, harness.Options{}).Members[0].SQLURL, postgres.New(t).URL
	for _, server := range []string{ours, theirs} {
		psql(t, server, "CREATE EXTENSION pgcrypto")
	}
	cross := func(from, to, options string) {
		t.Helper()
		for _, c := range []struct{ suffix, value string }{
			{"", "''"}, {"", `E'héllo\r\nworld\n'`}, {"", "repeat('long ', 20000)"}, {"_bytea", `'\x00ff0d0a'::bytea`},
		} {
			sealed := psql(t, from, fmt.Sprintf("SELECT pgp_sym_encrypt%s(%s, 'pässword', '%s')", c.suffix, c.value, options), "-At")
			opened := psql(t, to, fmt.Sprintf("SELECT pgp_sym_decrypt%s('%s', 'pässword') = %s", c.suffix, strings.TrimSpace(sealed), c.value), "-At")
			if opened != "t\n" {
				t.Errorf("%s with %q has changed on its way from %s", c.value, options, from)
			}
		}
	}
	for _, options := range []string{"", "cipher-algo=aes192, compress-algo=1", "cipher-algo=aes256, compress-algo=2"} {
		cross(ours, theirs, options)
		cross(theirs, ours, options)
	}
	for _, options := range []string{
		"cipher-algo=3des", "sess-key=1,s2k-cipher-algo=aes256", "s2k-mode=0", "s2k-mode=1", "s2k-digest-algo=md5", "disable-mdc=1", "unicode-mode=1",
	} {
		cross(theirs, ours, options)
	}

	// A message without an integrity check must still tell a wrong key.
	unchecked := psql(t, theirs, "SELECT pgp_sym_encrypt('text', 'key', 'disable-mdc=1,s2k-mode=0')", "-At")
	psql(t, ours, fmt.Sprintf(`DO $$BEGIN FOR i IN 1..2000 LOOP BEGIN
		PERFORM pgp_sym_decrypt_bytea('%s', 'guess' || i);
		RAISE 'guess %% was accepted', i;
	EXCEPTION WHEN SQLSTATE '39000' THEN END; END LOOP; END$$`, strings.TrimSpace(unchecked)))
}
