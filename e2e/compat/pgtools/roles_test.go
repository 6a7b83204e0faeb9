package pgtools_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// locales matches what the two servers were not set up with alike.
var locales = regexp.MustCompile(`(?m) (LOCALE_PROVIDER|LOCALE|BUILTIN_LOCALE) = [^ ;]+`)

func TestRolesAndPrivileges(t *testing.T) {
	fresh := func() string { return harness.New(t, harness.Options{}).Members[0].SQLURL }
	describe := func(server string) string {
		shop := server[:strings.LastIndex(server, "/")+1] + "shop"
		return psql(t, shop, "\\du+\n\\drg\n\\drds\n\\dp shop.*\n\\ddp\n\\dn+\n\\df+ shop.*\n\\dT+ shop.*\n"+
			"SELECT datdba::regrole, datacl FROM pg_database WHERE datname = 'shop'")
	}
	dumpAll := func(server string) string {
		return tool(t, "", "pg_dumpall", "--exclude-database=template1", "--dbname", server)
	}
	steady := func(dump string) string { return locales.ReplaceAllString(perDump.ReplaceAllString(dump, ""), "") }

	ours, theirs := fresh(), postgres.New(t).URL
	for _, server := range []string{ours, theirs} {
		psql(t, server, read(t, "testdata/roles.sql"))
	}
	same(t, "psql's output", describe(theirs), describe(ours))
	original := dumpAll(theirs)
	same(t, "pg_dumpall's output", steady(original), steady(dumpAll(ours)))

	// The workers of a parallel dump share their leader's snapshot.
	directory := filepath.Join(t.TempDir(), "dump")
	tool(t, "", "pg_dump", "--format=directory", "--jobs=2", "--file", directory, strings.TrimSuffix(ours, "postgres")+"shop")
	if data := tool(t, "", "pg_restore", "--data-only", "--file=-", directory); !strings.Contains(data, "1\tfirst\n") {
		t.Errorf("the parallel dump lacks the row:\n%s", data)
	}

	restored := fresh()
	psql(t, restored, strings.Replace(original, "CREATE ROLE postgres;", "", 1))
	same(t, "the restored dump", steady(original), steady(dumpAll(restored)))
}
