// Package sqltest runs SQL scripts against Quorate or against real PostgreSQL.
//
// A script is SQL in which each query ends with a semicolon at the end of a
// line, and is followed by what it prints:
//
//	-- Integers divide towards zero.
//	SELECT -7 / 2 AS half;
//	> half:int4
//	> -3
//
// Queries go over the simple protocol. Rows are compared in order, so a query
// with more than one needs an ORDER BY. An error prints its SQLSTATE and message.
// What RAISE INFO says is printed first, and other notices are not.
package sqltest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/internal/sql/types"
)

const outputPrefix = ">"

// Run sends a query, and returns what it prints in a script.
func Run(ctx context.Context, conn *pgconn.PgConn, query string) string {
	var lines []string
	results := conn.Exec(ctx, query)
	for results.NextResult() {
		lines = append(lines, render(results.ResultReader())...)
	}
	err := results.Close()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		lines = append(lines, fmt.Sprintf("%s %s: %s", refusal.Severity, refusal.Code, refusal.Message))
	} else if err != nil {
		lines = append(lines, err.Error())
	}
	infos, _ := conn.CustomData()[infoKey].([]string)
	delete(conn.CustomData(), infoKey)
	return strings.Join(append(infos, lines...), "\n")
}

// infoKey is where a connection keeps the messages of RAISE INFO for Run.
const infoKey = "info"

func keepInfo(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Severity == "INFO" {
		infos, _ := conn.CustomData()[infoKey].([]string)
		conn.CustomData()[infoKey] = append(infos, "INFO: "+notice.Message)
	}
}

func render(result *pgconn.ResultReader) []string {
	var header []string
	for _, field := range result.FieldDescriptions() {
		typeName := "user-defined"
		if t := types.ByOID(types.OID(field.DataTypeOID)); t != nil {
			typeName = t.Name
		}
		header = append(header, field.Name+":"+typeName)
	}
	var lines []string
	if header != nil {
		lines = append(lines, strings.Join(header, " | "))
	}
	for result.NextRow() {
		var row []string
		for _, value := range result.Values() {
			if value == nil {
				value = []byte("NULL")
			}
			row = append(row, string(value))
		}
		lines = append(lines, strings.Join(row, " | "))
	}
	switch tag, err := result.Close(); {
	case err != nil:
		return nil // how far a query gets before it fails depends on its plan
	case header == nil || !tag.Select():
		lines = append(lines, tag.String())
	}
	return lines
}

// Scripts runs a subtest for each script under a directory. test is given the
// path, and whether the script is in the subdirectory quorate, which holds those
// that PostgreSQL would answer differently.
func Scripts(t *testing.T, dir string, test func(t *testing.T, path string, quorateOnly bool)) {
	t.Helper()
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, _ fs.DirEntry, err error) error {
		if name, ok := strings.CutSuffix(path, ".sql"); ok {
			t.Run(name, func(t *testing.T) { test(t, filepath.Join(dir, path), strings.HasPrefix(name, "quorate/")) })
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

// Step is one query of a script.
type Step struct {
	Query string
	Line  int // on which the query ends

	preamble, output string // the comments before it, and what it printed when it was recorded
}

// ReadScript returns the steps of a script.
func ReadScript(t *testing.T, path string) (steps []Step) {
	t.Helper()
	script, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var next Step
	for i, line := range strings.Split(strings.TrimSpace(string(script)), "\n") {
		switch {
		case next.Query == "" && steps != nil && strings.HasPrefix(line, outputPrefix):
			steps[len(steps)-1].output += line + "\n"
		case next.Query == "" && (line == "" || strings.HasPrefix(line, "--")):
			next.preamble += line + "\n"
		default:
			next.Query += line + "\n"
			if strings.HasSuffix(line, ";") && strings.Count(next.Query, "$$")%2 == 0 {
				next.Line = i + 1
				steps = append(steps, next)
				next = Step{}
			}
		}
	}
	if next != (Step{}) {
		t.Errorf("%s does not end with a query and its semicolon", path)
	}
	return steps
}

// RunScript checks the output of a script, or with rewrite records it.
func RunScript(t *testing.T, conn *pgconn.PgConn, path string, rewrite bool) {
	t.Helper()
	var rewritten strings.Builder
	for _, step := range ReadScript(t, path) {
		var got strings.Builder
		for output := range strings.SplitSeq(Run(t.Context(), conn, step.Query), "\n") {
			fmt.Fprintln(&got, strings.TrimRight(outputPrefix+" "+output, " "))
		}
		if !rewrite && got.String() != step.output {
			t.Errorf("%s:%d\n%swant:\n%sgot:\n%s", path, step.Line, step.Query, step.output, &got)
		}
		rewritten.WriteString(step.preamble + step.Query + got.String())
	}
	if rewrite {
		if err := os.WriteFile(path, []byte(rewritten.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
