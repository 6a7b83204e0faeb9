package sql_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

// Each query of the scripts is stored as the body of a function, which is then made anew from its
// deparsed text, as a dump would do. All three must give the same rows.
func TestQueriesMeanTheSameWhenStored(t *testing.T) {
	for _, dir := range []string{"testdata/query", "testdata/types"} {
		sqltest.Scripts(t, dir, func(t *testing.T, path string, _ bool) {
			conn := sqltest.Connect(t, sqltest.Start(t))
			for _, step := range sqltest.ReadScript(t, path) {
				sqltest.Run(t.Context(), conn, step.Query)
				if problem := compareWithStored(t, conn, step.Query); problem != "" {
					t.Errorf("%s:%d\n%s%s", path, step.Line, step.Query, problem)
				}
			}
		})
	}
}

func compareWithStored(t *testing.T, conn *pgconn.PgConn, query string) (problem string) {
	query = strings.TrimSuffix(query, ";\n")
	first, _, _ := strings.Cut(strings.ToUpper(query), " ")
	if conn.TxStatus() != 'I' || !slices.Contains([]string{"SELECT", "WITH", "VALUES", "TABLE"}, first) || strings.Contains(query, ";") {
		return ""
	}
	run := func(query string) string { return sqltest.Run(t.Context(), conn, query) }
	run("BEGIN")
	defer run("ROLLBACK")

	asText := fmt.Sprintf("SELECT whole_row::text AS f FROM (%s\n) whole_row", query)
	want := run(asText)
	if strings.HasPrefix(want, "ERROR") || run(asText) != want { // It fails, or is volatile.
		return ""
	}
	body := "BEGIN ATOMIC " + asText + "; END"
	for _, form := range []string{"stored", "deparsed"} {
		created := run("CREATE OR REPLACE FUNCTION pg_temp.f() RETURNS SETOF text " + body)
		if got := run("SELECT pg_temp.f()"); got != want {
			return fmt.Sprintf("%s as %s\n%s\nwant:\n%s\ngot:\n%s", form, body, created, want, got)
		}
		_, body, _ = strings.Cut(run("SELECT pg_get_function_sqlbody('pg_temp.f'::regproc)"), "\n")
	}
	return ""
}
