package featuretest

import (
	"archive/zip"
	"fmt"
	"os"
	"testing"
)

// The first release listed partitions in their parent, and knew what they inherit only by its name.
func TestReleasedPartitions(t *testing.T) {
	archive := must(zip.OpenReader("testdata/format1-partitions.zip"))
	defer archive.Close()
	dir := t.TempDir()
	check(t, os.CopyFS(dir, archive))
	s := session{T: t, member: startIn(t, dir)}.another()

	const placed = "SELECT string_agg(tableoid::regclass || ':' || id, ' ' ORDER BY year) FROM events %s WHERE year > 2001"
	s.expect("old_other:2 recent:3 rest:4", fmt.Sprintf(placed, ""))
	s.expect("old_other:2 recent:3 rest:4", fmt.Sprintf(placed, "AS OF SYSTEM TIME 17"))
	s.expect("10", "SELECT count(*) FROM generate_series(1, 10) n WHERE EXISTS (SELECT FROM hashed WHERE k = n OFFSET 0)")

	// Bounds are known.
	s.refuses("42P17", "CREATE TABLE overlapping PARTITION OF events FOR VALUES FROM (2029) TO (2031)")
	s.refuses("42P17", "CREATE TABLE overlapping PARTITION OF hashed FOR VALUES WITH (MODULUS 4, REMAINDER 1)")
	s.refuses("23514", "CREATE TABLE future PARTITION OF events FOR VALUES FROM (2030) TO (2050)")
	s.run("CREATE TABLE future PARTITION OF events FOR VALUES FROM (2030) TO (2040)")
	s.refuses("23514", "INSERT INTO rest (year, kind, n) VALUES (2035, 'a', 1)")
	s.run("DROP TABLE recent; INSERT INTO rest (year, kind, n) VALUES (2025, 'a', 5)")

	// What is inherited is linked.
	s.refuses("42P16", "ALTER TABLE old_a DROP CONSTRAINT positive")
	s.refuses("42P16", "ALTER TABLE old_a ALTER id DROP NOT NULL")
	s.refuses("2BP01", "DROP INDEX old_a_n_idx")
	s.run("UPDATE kinds SET kind = 'c' WHERE kind = 'a'")
	s.expect("old_other|c", "SELECT tableoid::regclass::text, kind FROM events WHERE year = 2001")
	s.run("ALTER TABLE events RENAME n TO number; ALTER TABLE events DROP CONSTRAINT positive, DROP CONSTRAINT events_kind_fkey, DROP id")
	s.run("INSERT INTO events VALUES (2003, 'z', -1)")
	s.expect("-1|z|2003", "SELECT * FROM old_other WHERE number < 0")
	s.run("DROP TABLE kinds; DROP TABLE events")
}
