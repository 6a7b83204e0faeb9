package sql_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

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

// A view that waits for its table's lock must be resolved against the table as it is afterwards.
func TestDefinitionWaitsForAChangeOfItsTable(t *testing.T) {
	url := sqltest.Start(t)
	altering, defining := sqltest.Connect(t, url), sqltest.Connect(t, url)
	sqltest.Run(t.Context(), altering, "CREATE TABLE t AS SELECT 1 AS a, 2 AS b")
	sqltest.Run(t.Context(), altering, "BEGIN; ALTER TABLE t DROP a")

	created := make(chan string, 1)
	go func() { created <- sqltest.Run(t.Context(), defining, "CREATE VIEW v AS SELECT * FROM t") }()
	for sqltest.Run(t.Context(), altering, "SELECT count(*) FROM pg_locks WHERE NOT granted") != "count:int8\n1" {
		select {
		case output := <-created:
			t.Fatalf("it did not wait: %s", output)
		case <-time.After(time.Millisecond):
		}
	}
	sqltest.Run(t.Context(), altering, "COMMIT")
	if output := <-created; output != "CREATE VIEW" {
		t.Fatal(output)
	}
	if got := sqltest.Run(t.Context(), defining, "TABLE v"); got != "b:int4\n2" {
		t.Errorf("the view gives %s", got)
	}
}
