package pgtools_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// runIn runs a program in a directory, and returns what it prints and whether it succeeded.
func runIn(t *testing.T, dir, stdin string, command ...string) (stdout, stderr string, ok bool) {
	t.Helper()
	var out, problems strings.Builder
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, strings.NewReader(stdin), &out, &problems
	err := cmd.Run()
	return out.String(), problems.String(), err == nil
}

// TestShellCopiesAsPsqlDoes runs each command in psql on PostgreSQL, and in quorate sql on Quorate.
func TestShellCopiesAsPsqlDoes(t *testing.T) {
	const csv, text = "n,s\n1,\"a,\nb\"\n2,\n", "1\tone\n2\t\\N\n"
	ours, theirs := harness.New(t, harness.Options{}).Members[0].SQLURL, postgres.New(t).URL
	shells := map[string][]string{
		ours:   {harness.Must(harness.Quorate.Binary())(t), "sql", ours},
		theirs: {harness.Must(postgres.Tool("psql"))(t), "-X", "-v", "ON_ERROR_STOP=1", theirs},
	}
	binary := psql(t, theirs, "COPY (SELECT 1, E'\\n\\\\.\\n') TO STDOUT (FORMAT binary)")
	for name, c := range map[string]struct {
		commands      []string
		script, stdin string
		refusal       string // in Quorate's message
	}{
		"COPY from standard input": {commands: []string{"COPY t FROM STDIN"}, stdin: text},
		"without a last line end":  {commands: []string{"COPY t FROM STDIN (FORMAT csv, HEADER);"}, stdin: strings.TrimSpace(csv)},
		"in binary":                {commands: []string{"COPY t FROM STDIN (FORMAT binary)"}, stdin: binary},
		"twice":                    {commands: []string{"COPY t FROM STDIN", `\copy t (n) from stdin`}, stdin: text + "\\.\n3\n"},
		"a bad row":                {commands: []string{"COPY t FROM STDIN"}, stdin: text + "x\ty\n", refusal: "line 3"},
		"from a file":              {commands: []string{`\copy public.t (n, "s") FROM 'it''s from.csv' WITH (FORMAT csv, HEADER) WHERE n < 2;`}},
		"old options":              {commands: []string{`\COPY t from in.csv csv header`}},
		"a marker in a CSV file":   {commands: []string{`\copy t (s) from marked.csv csv`}},
		"a missing file":           {commands: []string{`\copy t from missing.csv`}, refusal: "missing.csv"},
		"no direction":             {commands: []string{`\copy t`}, refusal: "FROM or TO"},
		"to a file":                {commands: []string{`\copy (SELECT ') to x' AS "from" FROM generate_series(1, 2)) to out csv header`}},
		"through a binary file":    {commands: []string{`\copy (SELECT 1, 'a') to 'out' (format binary)`, `\copy t from out binary`}},
		"to standard output":       {commands: []string{`\copy (SELECT 1) to stdout`, `\copy (SELECT 2) to pstdout`}},
		"stdin in a script":        {script: "\\copy t from stdin\n" + text + "\\.\nINSERT INTO t VALUES (3);\n", stdin: "9\tunread\n"},
		"pstdin in a script":       {script: "\\copy t (s) from pstdin csv\nINSERT INTO t VALUES (3);\n", stdin: "a\n\\.\nb\n"},
		"a script on stdin":        {stdin: "\\copy t from pstdin\n" + text + "\\.\nINSERT INTO t VALUES (3);\n"},
		"a restricted script":      {script: "\\restrict key\n\\copy t to out\n", refusal: "restricted"},
		"UTF-16 data":              {commands: []string{"COPY t FROM STDIN"}, stdin: "\xff\xfe1\x00\t\x00a\x00\n\x00", refusal: "UTF-16"},
		"a UTF-16 script":          {script: "\xff\xfeS\x00E\x00L\x00E\x00C\x00T\x00;\x00\n\x00", refusal: "line 1: the script is in UTF-16"},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := func(url string) string {
				dir, command := t.TempDir(), shells[url]
				files := map[string]string{"in.csv": csv, "it's from.csv": csv, "marked.csv": "a\n\\.\nb\n", "script": c.script, "out": ""}
				for name, content := range files {
					harness.Check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
				}
				for _, text := range c.commands {
					command = append(command, "-c", text)
				}
				if c.script != "" {
					command = append(command, "-f", "script")
				}
				psql(t, url, "DROP TABLE IF EXISTS t; CREATE TABLE t (n int, s text)")
				printed, problems, ok := runIn(t, dir, c.stdin, command...)
				if ok != (c.refusal == "") || url == ours && !strings.Contains(problems, c.refusal) {
					t.Errorf("%s: want the refusal %q, got %q", command[0], c.refusal, problems)
				}
				return printed + read(t, filepath.Join(dir, "out")) + psql(t, url, "TABLE t ORDER BY n, s")
			}
			same(t, "the outcome", outcome(theirs), outcome(ours))
		})
	}

	// psql cuts the line short at the NUL, and so would delete every row.
	_, problems, ok := runIn(t, t.TempDir(), "SELECT 1;\nDELETE FROM t\x00 WHERE false;\n", shells[ours]...)
	if ok || !strings.Contains(problems, "line 2: the script holds a NUL byte") {
		t.Errorf("a script with a NUL gave %q", problems)
	}
}
