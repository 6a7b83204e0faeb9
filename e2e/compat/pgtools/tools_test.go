// Package pgtools_test runs PostgreSQL's own programs against Quorate.
package pgtools_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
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
	if diff := cmp.Diff(strings.Split(want, "\n"), strings.Split(got, "\n")); diff != "" {
		t.Errorf("%s differs (-PostgreSQL +Quorate):\n%.30000s", what, diff)
	}
}

// samples gives the files of each sample database.
var samples = map[string][]string{
	"features":    {"testdata/schema.sql"},
	"extensions":  {"testdata/extensions.sql"},
	"definitions": {"testdata/definitions.sql"},
	"chinook":     {"../../../../shared/dumps/chinook/Chinook_PostgreSql.sql"},
	"pagila":      {"../../../../shared/dumps/pagila/pagila-schema.sql", "../../../../shared/dumps/pagila/pagila-data.sql"},
}

// load makes a sample database on a server, and returns its URL.
func load(t *testing.T, server, name string) string {
	t.Helper()
	if _, err := os.Stat(samples[name][0]); err != nil || testing.Short() && name != "features" {
		t.Skip("needs the sample databases, and no -short")
	}
	url := newDatabase(t, server, name)
	for _, file := range samples[name] {
		script := read(t, file)
		if _, rest, connects := strings.Cut(script, `\c chinook;`); connects {
			script = rest // past where it makes a database of its own
		}
		psql(t, url, script)
	}
	return url
}

// storage matches what depends on how rows are stored: sizes, OIDs, and the inside of Pagila's GiST index.
var storage = regexp.MustCompile(`'\d+'::oid|\|\d+ (bytes|kB|MB)\||(?s: *Index "public.film_fulltext_idx".*?\n\n)`)

func TestPsqlDescribes(t *testing.T) {
	ours, theirs := harness.New(t, harness.Options{}).Members[0].SQLURL, postgres.New(t).URL
	for name := range samples {
		t.Run(name, func(t *testing.T) {
			if name == "extensions" {
				t.Skip("Quorate's catalogs do not list the members of extensions")
			}
			script := read(t, "testdata/describe.psql")
			describe := func(server string) string {
				return storage.ReplaceAllString(psql(t, load(t, server, name), script), "|")
			}
			same(t, "psql's output", describe(theirs), describe(ours))
		})
	}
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
	archive := tool(t, "", "pg_dump", "--format", format, from)
	if format == "plain" {
		psql(t, to, archive)
	} else {
		tool(t, archive, "pg_restore", "--exit-on-error", "--dbname", to)
	}
}

// TestDumpAndRestore takes each database from PostgreSQL to Quorate and back.
// It must come out as it does when it goes through PostgreSQL alone.
func TestDumpAndRestore(t *testing.T) {
	ours, theirs := harness.New(t, harness.Options{}).Members[0].SQLURL, postgres.New(t).URL
	for name := range samples {
		t.Run(name, func(t *testing.T) {
			loaded, original := load(t, ours, name), load(t, theirs, name)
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
