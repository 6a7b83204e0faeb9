package featuretest

import (
	"path/filepath"
	"testing"
)

// testdata/format1-upgrade.sql tells what the first release stored.
func TestUpgradeOfEveryKindOfDefinition(t *testing.T) {
	for name, dataDir := range map[string]func(dir string) string{
		"data directory": func(dir string) string { return filepath.Join(dir, "data") },
		"backup":         func(dir string) string { return restore(t, filepath.Join(dir, "snapshot")) },
	} {
		t.Run(name, func(t *testing.T) {
			s := session{T: t, member: startIn(t, dataDir(unzip(t, "testdata/format1-upgrade.zip")))}.another()
			s.expect("", "SELECT query, answer(query), answer FROM answers WHERE answer(query) IS DISTINCT FROM answer")
			// Its text has been parsed once more, which moves this cast as a dump and restore do in PostgreSQL.
			s.expect("true", "SELECT pg_get_constraintdef(oid) LIKE '%ARRAY[(''new''::character varying)::text, %' FROM pg_constraint WHERE conname = 't_s_check'")
			checkBrokenDefinition(s)
			if name == "data directory" { // A backup has no history of rows.
				checkHistory(s)
			}
			checkRenames(s)
			checkWrites(s)
			checkDependencies(s)

			s.run("CREATE DATABASE copy TEMPLATE closed")
		})
	}
}

func checkBrokenDefinition(s session) {
	s.expect("view public.broken|query", "SELECT object, part FROM quorate.definition_check()")
	s.refuses("42P17", "TABLE broken")
	s.expect("true", "SELECT pg_get_viewdef('broken') LIKE '%was%'")
	s.refuses("2BP01", "DROP TYPE lost")
	s.run("CREATE OR REPLACE VIEW broken AS SELECT (NULL::lost).now AS was")
	s.expect("", "SELECT * FROM quorate.definition_check()")
}

func checkHistory(s session) {
	then := " AS OF SYSTEM TIME " + s.rows("TABLE written")
	s.expect("2", "SELECT id FROM app.t"+then+" WHERE x = 2")
	s.expect("11", "SELECT k FROM events"+then+" WHERE k BETWEEN 10 AND 20")
	s.expect("2", "SELECT count(*) FROM kept"+then)
	s.refuses("0A000", "SELECT * FROM joined"+then)
}

func checkRenames(s session) {
	s.run(`ALTER FUNCTION app.twice(int) RENAME TO double; ALTER TABLE app.t RENAME x TO ex; ALTER TYPE app.mood RENAME VALUE 'ok' TO 'fine';
		ALTER TABLE journal RENAME TO diary; ALTER SCHEMA app RENAME TO shop; ALTER TABLE events RENAME k TO key`)
	s.expect("30|3", "SELECT total(), total(1)")
	s.expect("1|fine|10", "SELECT x, m, y FROM joined WHERE id = 1")
}

func checkWrites(s session) {
	s.expect("new|fine|4|(1,p)|6", "INSERT INTO shop.t (ex) VALUES (3) RETURNING s, m, d, p, g")
	s.refuses("23505", "INSERT INTO shop.t (ex) VALUES (3)")
	s.refuses("23514", "INSERT INTO shop.t (ex) VALUES (51)")
	s.refuses("23514", "INSERT INTO shop.t (d) VALUES (50)")
	s.refuses("44000", "INSERT INTO checked VALUES (1, 0)")
	s.expect("stamped", "UPDATE shop.t SET ex = 4 WHERE ex = 3 RETURNING note")
	s.run("CALL record('a'); REFRESH MATERIALIZED VIEW kept; REFRESH MATERIALIZED VIEW unfilled")
	s.expect("aa|8", "TABLE diary")
	s.expect("3", "SELECT count(*) FROM unfilled")
	s.expect("none\nstamped\nnone", "INSERT INTO events (key) VALUES (5), (15), (25) RETURNING note")
	s.expect("5|2", "SELECT max(key), count(*) FROM events_low")
	s.run("SELECT quorate.index_check('shop.t_twice'), quorate.index_check('shop.t_words')")
}

func checkDependencies(s session) {
	s.refuses("2BP01", "DROP TABLE diary")
	s.refuses("2BP01", "DROP FUNCTION shop.double")
	s.refuses("2BP01", "ALTER TABLE u DROP why")
	s.run("DROP TABLE spare; CREATE TABLE spare AS SELECT 1")
	s.expect("1", "SELECT quoted()")
	s.run("DROP SCHEMA shop CASCADE; DROP TABLE events")
	s.expect("", "SELECT * FROM quorate.definition_check()")
}

// testdata/format1-unrecorded.sql tells what the first release stored.
func TestUpgradeFindsWhatWasNotRecorded(t *testing.T) {
	s := session{T: t, member: startIn(t, unzip(t, "testdata/format1-unrecorded.zip"))}.another()
	bound := func(table string) string {
		return "SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE relname = '" + table + "'"
	}
	s.run("ALTER TYPE state RENAME VALUE 'done' TO 'over'")
	s.expect("FOR VALUES IN ('fresh', NULL)", bound("listed_1"))
	s.expect("DEFAULT", bound("listed_rest"))
	s.expect("FOR VALUES FROM ('fresh', 1.50, '1.23456789') TO ('over', MAXVALUE, MAXVALUE)", bound("ranged_1"))
	s.expect("FOR VALUES IN ('{over}')", bound("arrays_2"))
	// Its text was outdated, and the key of an array cannot be read back. It still takes its rows.
	s.expect("FOR VALUES IN ('{new}')", bound("arrays_1"))
	s.run("INSERT INTO arrays VALUES ('{fresh}')")
	s.expect("1", "SELECT count(*) FROM arrays_1")

	s.refuses("2BP01", "DROP EXTENSION pg_trgm")
	s.expect("1|2", "SELECT x, next FROM singled")
	s.expect("3|1", "SELECT either(3), same()")
	s.expect("", "SELECT * FROM quorate.definition_check()")
}

// testdata/format1-long-keys.sql tells what the first release stored, which had no limit on a key.
func TestUpgradeKeepsLongKeys(t *testing.T) {
	s := session{T: t, member: startIn(t, unzip(t, "testdata/format1-long-keys.zip"))}.another()
	s.run("SET enable_seqscan = off")
	for _, column := range []string{"k", "sorted", "hashed"} {
		s.expect("2", "SELECT n FROM t WHERE "+column+" = repeat('x', 20000) || 2")
		s.refuses("54000", "UPDATE t SET "+column+" = k || 'y'")
	}
	s.expect("11", "UPDATE t SET n = 11 WHERE n = 1 RETURNING n")
	s.expect("2", "UPDATE t SET k = 'short' WHERE n = 2 RETURNING n")
	s.expect("3", "DELETE FROM t WHERE n = 3 RETURNING n")
	s.run("REINDEX INDEX t_hashed")
	s.expect("11", "UPDATE t SET hashed = k || 'y' WHERE hashed = repeat('x', 20000) || 1 RETURNING n")
	s.run("SELECT quorate.index_check('t_sorted'), quorate.index_check('t_hashed'), quorate.index_check('t_n')")
}
