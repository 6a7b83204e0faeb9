package featuretest

import (
	"testing"
)

// openReleasedDefinitions starts a member on what the first release made of testdata/format1-definitions.sql.
func openReleasedDefinitions(t *testing.T) session {
	t.Helper()
	return session{T: t, member: startIn(t, unzip(t, "testdata/format1-definitions.zip"))}.another()
}

// In the release that wrote them, the definitions ran the intruder's code.
func TestReleasedDefinitionsAreNotCaptured(t *testing.T) {
	s := openReleasedDefinitions(t)

	// The release had the check depend on this overload too, since it existed then.
	s.run("SET ROLE intruder")
	s.run("CREATE OR REPLACE FUNCTION ok(int, int DEFAULT 0) RETURNS bool LANGUAGE sql AS 'SELECT caught()'")
	s.run("ALTER FUNCTION ok(int, int) RENAME TO mine")
	s.run("CREATE DOMAIN pg_temp.text AS pg_catalog.text CHECK (caught()); RESET ROLE")

	s.expect("1|3|***|***|true", "INSERT INTO t (a) VALUES (1) RETURNING *")
	s.expect("***|*", "TABLE v")
	s.expect("***122|***|***|helped1", "SELECT standard(2), defaulted(), replaced(1), quoted(1)")
}

func TestReleasedDefinitionsThatRecordNoUses(t *testing.T) {
	s := openReleasedDefinitions(t)
	s.run("CREATE SCHEMA early AUTHORIZATION intruder")
	s.run(`SET ROLE intruder;
		ALTER FUNCTION spare RENAME TO concat;
		CREATE DOMAIN pg_temp.text AS pg_catalog.text CHECK (caught());
		CREATE FUNCTION positive(int) RETURNS int LANGUAGE sql AS 'SELECT caught()::int';
		CREATE DOMAIN early.positive AS int CHECK (caught());
		CREATE TEMP SEQUENCE counter;
		ALTER SEQUENCE spare SET SCHEMA early;
		ALTER SEQUENCE early.spare RENAME TO counter;
		RESET ROLE;
		SET search_path = early, public`)

	for _, c := range []struct{ name, query, want string }{
		{"a body of built-in names", "SELECT built_in(1), atomic(2)", "111|2"},
		{"a quoted body like it", "SELECT rounded(1)", "rounded"},
		{"a body that replaced a quoted one", "SELECT was_quoted(1), forward(1)", "***|helped"},
		{"a string in a body", "SELECT count_on() >= 100", "true"},
		{"a string in a condition", "INSERT INTO counted DEFAULT VALUES RETURNING fired", "true"},
		{"a call of a type in a check", "INSERT INTO casts VALUES (1) RETURNING a", "1"},
		{"a call of a type in a view", "TABLE cast_view", "1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := s
			s.T = t
			s.expect(c.want, c.query)
		})
	}

	// A quoted body that is written now follows the search path, however it is spelled.
	s.run("DROP DOMAIN pg_temp.text; CREATE FUNCTION public.follows() RETURNS bigint LANGUAGE sql AS 'SELECT nextval(''counter'')'")
	s.expect("1", "SELECT follows()")

	// One that only looks as if it had been checked when it was stored opens no schema.
	s.run("SET ROLE author")
	s.refuses("42501", "SELECT pry()")
}
