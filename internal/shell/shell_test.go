package shell_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/internal/shell"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

// Each script also runs as Windows saves it, and must print the same.
func TestScripts(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"plain":   func(text string) string { return text },
		"windows": func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		t.Run(name, func(t *testing.T) {
			config, err := pgconn.ParseConfig(sqltest.Start(t))
			if err != nil {
				t.Fatal(err)
			}
			datadriven.RunTest(t, "testdata/scripts", func(t *testing.T, d *datadriven.TestData) string {
				var out strings.Builder
				s := &shell.Shell{Out: &out, Err: &out, CSV: d.HasArg("csv"), Interactive: d.HasArg("interactive")}
				if err := s.Connect(t.Context(), config); err != nil {
					t.Fatal(err)
				}
				defer s.Close()
				if err := s.Run(t.Context(), shell.Script(strings.NewReader(save(d.Input)))); err != nil {
					fmt.Fprintln(&out, "stopped at", err)
				}
				return out.String()
			})
		})
	}
}
