// Package pgtools_test runs PostgreSQL's own programs against Quorate.
package pgtools_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/quoratedb/quorate/e2e/harness"
	"github.com/quoratedb/quorate/e2e/postgres"
)

// tool runs one of PostgreSQL's programs, and returns what it prints.
func tool(t *testing.T, input, name string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), harness.Must(postgres.Tool(name))(t), args...)
	var problems strings.Builder
	cmd.Stdin, cmd.Stderr, cmd.Env = strings.NewReader(input), &problems, append(os.Environ(), "PGTZ=UTC")
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, &problems)
	}
	return string(output)
}

func psql(t *testing.T, url, script string, args ...string) string {
	t.Helper()
	return tool(t, script, "psql", append(args, "-Xq", "-v", "ON_ERROR_STOP=1", url)...)
}

func newDatabase(t *testing.T, url, name string) string {
	t.Helper()
	psql(t, url, "CREATE DATABASE "+name)
	return url[:strings.LastIndex(url, "/")+1] + name
}

func read(t *testing.T, path string) string { return string(harness.Must(os.ReadFile(path))(t)) }

func same(t *testing.T, what, want, got string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s differs (-PostgreSQL +Quorate):\n%.6000s", what, diff)
	}
}

func TestPsqlDescribes(t *testing.T) {
	ours, theirs := harness.New(t, harness.Options{}).Members[0].SQLURL, postgres.New(t).URL
	script := read(t, "testdata/schema.sql") + read(t, "testdata/describe.psql")
	same(t, "psql's output", psql(t, theirs, script), psql(t, ours, script))
}

var (
	perDump  = regexp.MustCompile(`(?m)^(\\(un)?restrict|-- Dumped).*$`)
	copyData = regexp.MustCompile(`(?ms)FROM stdin;$.*?^\\\.$`)
)

// dump returns a dump without what varies between equal databases.
func dump(t *testing.T, url string) string {
	t.Helper()
	return copyData.ReplaceAllStringFunc(perDump.ReplaceAllString(tool(t, "", "pg_dump", url), ""), func(rows string) string {
		return strings.Join(slices.Sorted(strings.SplitSeq(rows, "\n")), "\n")
	})
}

// transfer copies a database by pg_dump in the given format.
func transfer(t *testing.T, from, to, format string) {
	t.Helper()
	if archive := tool(t, "", "pg_dump", "--format", format, from); format == "plain" {
		psql(t, to, archive)
	} else {
		tool(t, archive, "pg_restore", "--exit-on-error", "--dbname", to)
	}
}

// TestDumpAndRestore takes each database from PostgreSQL to Quorate and back.
// It must come out as it does when it goes through PostgreSQL alone.
func TestDumpAndRestore(t *testing.T) {
	ours, theirs := harness.New(t, harness.Options{}).Members[0].SQLURL, postgres.New(t).URL
	samples := filepath.Join(harness.Root(), "../../shared/dumps")
	for name, files := range map[string][]string{
		"features": {"testdata/schema.sql"},
		"chinook":  {samples + "/chinook/Chinook_PostgreSql.sql"},
		"pagila":   {samples + "/pagila/pagila-schema.sql", samples + "/pagila/pagila-data.sql"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := os.Stat(files[0]); err != nil || testing.Short() && name != "features" {
				t.Skip("needs the sample databases, and no -short")
			}
			load := func(server string) string {
				url := newDatabase(t, server, name)
				for _, file := range files {
					script := read(t, file)
					if _, rest, connects := strings.Cut(script, `\c chinook;`); connects {
						script = rest // past where it makes a database of its own
					}
					psql(t, url, script)
				}
				return url
			}
			loaded, original := load(ours), load(theirs)
			copies := 0
			through := func(from, server, format string) string {
				copies++
				to := newDatabase(t, server, fmt.Sprintf("%s_%d", name, copies))
				transfer(t, from, to, format)
				return to
			}
			want := dump(t, through(through(original, theirs, "plain"), theirs, "plain"))
			settled := func(url, format string) string {
				return dump(t, through(through(url, theirs, format), theirs, "plain"))
			}
			same(t, "what Quorate loaded", want, settled(loaded, "plain"))
			for _, format := range []string{"plain", "custom"} {
				same(t, "the round trip in "+format+" format", want, settled(through(original, ours, format), format))
			}
		})
	}
}
