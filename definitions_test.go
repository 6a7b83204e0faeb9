package quorate_test

import (
	"archive/zip"
	"os"
	"testing"
)

// testdata/format1-definitions.sql tells what the directory holds. In the release that wrote it,
// its definitions ran the intruder's code.
func TestReleasedDefinitionsAreNotCaptured(t *testing.T) {
	archive := must(zip.OpenReader("testdata/format1-definitions.zip"))
	defer archive.Close()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, archive))
	s := session{T: t, member: startIn(t, dir)}.another()

	// The check depends on this overload too, since it existed then.
	s.run("SET ROLE intruder")
	s.refuses("0A000", "CREATE OR REPLACE FUNCTION ok(int, int DEFAULT 0) RETURNS bool LANGUAGE sql AS 'SELECT caught()'")
	s.refuses("0A000", "ALTER FUNCTION ok(int, int) RENAME TO mine")
	s.run("CREATE DOMAIN pg_temp.text AS pg_catalog.text CHECK (caught()); RESET ROLE")

	s.expect("1|3|***|***|true", "INSERT INTO t (a) VALUES (1) RETURNING *")
	s.expect("***|*", "TABLE v")
	s.expect("***122|***|***|***1", "SELECT standard(2), defaulted(), replaced(1), quoted(1)")
}
