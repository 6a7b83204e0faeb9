package exec_test

import (
	"strings"
	"testing"

	"github.com/quoratedb/quorate/internal/sql/sqltest"
)

// TestManyEvents queues more triggers and checks than stay in memory.
func TestManyEvents(t *testing.T) {
	c := connect(t, sqltest.Start(t))
	c.run(`CREATE TABLE parent (id int PRIMARY KEY, gone int, tags text[], place int UNIQUE DEFERRABLE INITIALLY DEFERRED);
		ALTER TABLE parent DROP gone;
		CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent ON UPDATE CASCADE ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED);
		CREATE TABLE log (n serial, id int, tag text);
		CREATE FUNCTION log() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO log (id, tag) VALUES (NEW.id, NEW.tags[2]); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER log AFTER INSERT ON parent INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION log()`)
	c.run(`BEGIN;
		INSERT INTO child SELECT n, n FROM generate_series(1, 12000) n;
		INSERT INTO parent SELECT n, ARRAY['a', n::text], n FROM generate_series(1, 5000) n;
		SAVEPOINT s;
		INSERT INTO parent SELECT -n, NULL, 1 FROM generate_series(1, 5000) n;
		ROLLBACK TO s;
		INSERT INTO parent SELECT n, ARRAY['a', n::text], n FROM generate_series(5001, 12000) n;
		COMMIT`)
	c.expect(`SELECT count(*) || ' ' || count(*) FILTER (WHERE n = id AND tag = id::text) FROM log`, "\n12000 12000")

	c.run(`UPDATE parent SET id = -id`)
	c.expect(`SELECT count(*) FROM child WHERE parent = -id`, "\n12000")
	for statement, want := range map[string]string{
		`INSERT INTO child SELECT -n, CASE n WHEN 100 THEN 7 ELSE -n END FROM generate_series(1, 12000) n`: "23503",
		`UPDATE parent SET place = CASE place WHEN 11000 THEN -11001 ELSE -place END`:                      "23505",
	} {
		if got := c.try(statement); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", statement, got, want)
		}
	}
	c.run(`DELETE FROM parent WHERE id < -10`)
	c.expect(`SELECT count(*) FROM child`, "\n10")
}
