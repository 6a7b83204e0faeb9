package sql_test

import (
	"testing"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func init() {
	builtin.Define("planted_bug(int4) int4", func(types.Value) (types.Value, error) { panic("planted") }, builtin.Volatile)
}

func TestPanicFailsOnlyItsStatement(t *testing.T) {
	conn := sqltest.Connect(t, sqltest.Start(t))
	for _, step := range []struct{ query, want string }{
		{"CREATE TABLE t AS SELECT 1 AS n", "SELECT 1"},
		{"UPDATE t SET n = planted_bug(n)", "ERROR XX000: internal error: planted"},
		{"UPDATE t SET n = n + 1 RETURNING n", "n:int4\n2\nUPDATE 1"},
	} {
		if got := sqltest.Run(t.Context(), conn, step.query); got != step.want {
			t.Errorf("%s: got %q, want %q", step.query, got, step.want)
		}
	}
}
