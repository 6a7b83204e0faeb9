package sql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

func BenchmarkRoutines(b *testing.B) {
	conn := sqltest.Connect(b, sqltest.Start(b))
	run := func(b *testing.B, query string) {
		if output := sqltest.Run(b.Context(), conn, query); strings.Contains(output, "ERROR") {
			b.Fatal(output)
		}
	}
	run(b, "CREATE FUNCTION next(x int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN x + 1; END'")
	for name, query := range map[string]string{
		"assignment": "DO 'DECLARE s int := 0; BEGIN FOR i IN 1..%d LOOP s := s + 1; END LOOP; END'",
		"call":       "SELECT sum(next(g)) FROM generate_series(1, %d) g",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			run(b, fmt.Sprintf(query, b.N))
		})
	}
}
