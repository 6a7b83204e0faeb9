package pgtools_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

var moveSection = regexp.MustCompile("(?s)## Move from PostgreSQL, and back\n.*?```sh\n(.*?)```.*?```sh\n(.*?)```")

// move runs the manual's command, as it stands there.
func move(t *testing.T, from, to string) (problems string, ok bool) {
	t.Helper()
	command, _ := moveCommand(t)
	return runMove(t, command, from, to)
}

// moveCommand also returns the line that leaves out the locales of databases.
func moveCommand(t *testing.T) (command, withoutLocales string) {
	t.Helper()
	blocks := moveSection.FindStringSubmatch(read(t, "../../../docs/operations.md"))
	return blocks[1], blocks[2]
}

func runMove(t *testing.T, command, from, to string) (problems string, ok bool) {
	t.Helper()
	command = strings.NewReplacer("FROM_URL", from, "TO_URL", to).Replace(command)
	tools := filepath.Dir(harness.Must(postgres.Tool("psql"))(t))
	_, problems, ok = runIn(t, t.TempDir(), "", "sh", "-c", `PATH="$0:$PATH"; `+command, tools)
	return problems, ok
}

func TestManualMovesEverythingBothWays(t *testing.T) {
	original, ours, back := postgres.New(t).URL, harness.New(t, harness.Options{}).Members[0].SQLURL, postgres.New(t).URL
	psql(t, original, read(t, "testdata/roles.sql"))
	psql(t, newDatabase(t, original, "features"), read(t, "testdata/schema.sql"))
	// The row looks like the line that the command leaves out, and each server has its own password.
	psql(t, original, "CREATE TABLE lines AS SELECT 'CREATE ROLE postgres;' AS line; ALTER ROLE postgres PASSWORD 'theirs'")
	psql(t, ours, "ALTER ROLE postgres PASSWORD 'ours'")
	passwords := filepath.Join(t.TempDir(), "pgpass")
	harness.Check(t, os.WriteFile(passwords, []byte("*:*:*:postgres:ours\n"), 0o600))
	t.Setenv("PGPASSFILE", passwords)

	contents := func(server string) string {
		all := tool(t, "", "pg_dumpall", "--roles-only", "--dbname", server)
		all = regexp.MustCompile(`(?m)^ALTER ROLE postgres WITH .*$`).ReplaceAllString(perDump.ReplaceAllString(all, ""), "")
		for _, database := range []string{"postgres", "shop", "features"} {
			all += dump(t, strings.TrimSuffix(server, "postgres")+database)
		}
		// The order of a dump is not the same on both servers. That it is a valid one shows on the way back.
		return strings.Join(slices.Sorted(strings.SplitSeq(all, "\n")), "\n")
	}
	for _, servers := range [][2]string{{original, ours}, {ours, back}} {
		if problems, ok := move(t, servers[0], servers[1]); !ok || strings.Contains(problems, "ERROR") {
			t.Fatalf("the move to %s failed: %s", servers[1], problems)
		}
		same(t, "what has arrived", contents(original), contents(servers[1]))
	}
	if _, ok := move(t, strings.Replace(ours, "postgres@", "postgres:wrong@", 1), back); ok {
		t.Error("a move whose dump failed has succeeded")
	}
}

func TestManualsMoveStopsAtAPolicy(t *testing.T) {
	theirs, ours := postgres.New(t).URL, harness.New(t, harness.Options{}).Members[0].SQLURL
	psql(t, theirs, `CREATE USER ann; CREATE USER bob;
		CREATE TABLE notes (tenant name, note text);
		INSERT INTO notes VALUES ('ann', 'of ann'), ('bob', 'of bob');
		ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
		CREATE POLICY own ON notes USING (tenant = current_user);
		GRANT SELECT ON notes TO ann, bob`)
	if problems, ok := move(t, theirs, ours); ok || strings.Count(problems, "ERROR") != 1 {
		t.Errorf("the move must stop at one error, and gave: %s", problems)
	}
	program := harness.Must(postgres.Tool("psql"))(t)
	for tenant, other := range map[string]string{"ann": "of bob", "bob": "of ann"} {
		for server, want := range map[string]string{theirs: "of " + tenant, ours: "permission denied for table notes"} {
			rows, problems, _ := runIn(t, "", "SET ROLE "+tenant+"; TABLE notes", program, "-X", server)
			if strings.Contains(rows, other) || !strings.Contains(rows+problems, want) {
				t.Errorf("on %s, %s reads:\n%s%s", server, tenant, rows, problems)
			}
		}
	}
}

func TestManualMovesADatabaseWithALocaleOnlyIfAsked(t *testing.T) {
	theirs, ours := postgres.New(t).URL, harness.New(t, harness.Options{}).Members[0].SQLURL
	psql(t, theirs, "CREATE DATABASE app TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US';\n\\c app\nCREATE TABLE t AS SELECT 1")
	if problems, ok := move(t, theirs, ours); ok || !strings.Contains(problems, "LOCALE_PROVIDER = icu is not supported") {
		t.Errorf("the move must stop at the locale, and gave: %s", problems)
	}
	command, withoutLocales := moveCommand(t)
	if problems, ok := runMove(t, strings.Replace(command, "  psql", withoutLocales+"  psql", 1), theirs, ours); !ok {
		t.Fatal(problems)
	}
	same(t, "the table", "1\n", psql(t, ours, "\\c app\nTABLE t", "-At"))
}
