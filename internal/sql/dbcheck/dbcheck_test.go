package dbcheck_test

import (
	"strings"
	"testing"

	"github.com/quoratedb/quorate/internal/sql/dbcheck"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

// Data can be made to contradict its definitions by turning foreign keys off, or by changing a
// function that was declared immutable.
func TestFindsBrokenInvariants(t *testing.T) {
	const (
		create  = "CREATE FUNCTION f(x int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT x';"
		replace = "; INSERT INTO t VALUES (1); CREATE OR REPLACE FUNCTION f(x int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT -x'"
	)
	for claim, setup := range map[string]string{
		"the index x agrees":      create + "CREATE TABLE t (a int); CREATE INDEX x ON t (f(a))" + replace,
		"the check k of t holds":  create + "CREATE TABLE t (a int CONSTRAINT k CHECK (f(a) > 0))" + replace,
		"satisfies k of its":      create + "CREATE DOMAIN d AS int CONSTRAINT k CHECK (f(VALUE) > 0); CREATE TABLE t (a d)" + replace,
		"the generated column b":  create + "CREATE TABLE t (a int, b int GENERATED ALWAYS AS (f(a)) STORED)" + replace,
		"the foreign key k of t ": "CREATE TABLE t (a int CONSTRAINT k REFERENCES t, b int PRIMARY KEY); SET session_replication_role = replica; INSERT INTO t VALUES (1, 2)",
	} {
		t.Run(claim, func(t *testing.T) {
			conn := sqltest.Connect(t, sqltest.Start(t))
			if _, err := conn.Exec(t.Context(), setup).ReadAll(); err != nil {
				t.Fatal(err)
			}
			if err := dbcheck.Run(t.Context(), conn); err == nil || !strings.Contains(err.Error(), claim) {
				t.Errorf("got %v", err)
			}
		})
	}
}
