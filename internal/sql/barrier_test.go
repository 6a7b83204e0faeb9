package sql_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"
)

// Each statement runs on a follower that has yet to hear of a change which has been acknowledged.
func TestStatementsSeeWhatWasAcknowledged(t *testing.T) {
	const (
		create   = "CREATE TABLE new (id int)"
		snapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"
	)
	for _, test := range []struct{ before, change, statement, want string }{
		{"BEGIN", create, "LOCK new", "LOCK TABLE"},
		{"BEGIN; SELECT 1", create, "LOCK new", "LOCK TABLE"},
		{snapshot, create, "LOCK new", "LOCK TABLE"},
		{snapshot, create, "DROP TABLE IF EXISTS new; COMMIT; TABLE new", "ERROR 42P01"},
		{snapshot, "CREATE ROLE new", "GRANT SELECT ON t TO new", "GRANT"},
		{"", create, "DO 'BEGIN LOCK new; END'", "DO"},
		{"", create, "PREPARE p AS TABLE new", "PREPARE"},
		{"", create, "EXPLAIN TABLE new", "Scan"},
		{"", create, "COPY new TO STDOUT", "COPY 0"},
		{"", create, "ANALYZE new", "ANALYZE"},
		{"BEGIN", create, "DECLARE c CURSOR FOR TABLE new", "DECLARE"},
		{"PREPARE p AS SELECT count(*) FROM t", "INSERT INTO t VALUES (1)", "EXECUTE p", "\n1"},
		{"", "CREATE PROCEDURE new() LANGUAGE sql AS ''", "CALL new()", "CALL"},
		{"", "CREATE ROLE new", "SET ROLE new", "SET"},
		{snapshot, "CREATE ROLE new", "SET SESSION AUTHORIZATION new", "SET"},
		{"BEGIN", "ALTER TABLE t ADD CONSTRAINT new UNIQUE (id) DEFERRABLE", "SET CONSTRAINTS new DEFERRED", "SET"},
	} {
		t.Run(test.statement, func(t *testing.T) {
			simulate(t, func(c *cluster) {
				leader, follower := c.connect(0), c.connect(1)
				leader.run("CREATE TABLE t (id int)")
				follower.run(test.before)
				c.lag(1)
				leader.run(test.change)
				follower.expect(test.statement, test.want)
			})
		})
	}
}

func TestMessagesSeeWhatWasAcknowledged(t *testing.T) {
	simulate(t, func(c *cluster) {
		leader, follower := c.connect(0), c.connect(1)
		follower.run("BEGIN; SELECT 1")
		c.lag(1)

		results, err := leader.conn.Exec(c.Context(), "CREATE TYPE mood AS ENUM ('ok'); SELECT 'mood'::regtype::oid").ReadAll()
		c.check(err)
		mood, err := strconv.ParseUint(string(results[1].Rows[0][0]), 10, 32)
		c.check(err)
		_, err = follower.conn.Prepare(c.Context(), "", "SELECT $1", []uint32{uint32(mood)})
		c.check(err)

		leader.run("CREATE TABLE parsed ()")
		_, err = follower.conn.Prepare(c.Context(), "", "TABLE parsed", nil)
		c.check(err)

		_, err = follower.conn.Prepare(c.Context(), "lookup", "SELECT $1::regclass", nil)
		c.check(err)
		leader.run("CREATE TABLE bound ()")
		c.check(follower.conn.ExecPrepared(c.Context(), "lookup", [][]byte{[]byte("bound")}, nil, nil).Read().Err)

		leader.run("ALTER DATABASE postgres SET work_mem = '7MB'")
		c.connect(1).expect("SHOW work_mem", "7MB")
	})
}

func TestListenerHearsNothingFromBeforeItListened(t *testing.T) {
	simulate(t, func(c *cluster) {
		leader, follower := c.connect(0), c.connect(1)
		c.lag(1)
		leader.run("NOTIFY news")
		follower.run("LISTEN news")
		ctx, cancel := context.WithTimeout(c.Context(), time.Second)
		defer cancel()
		if err := follower.conn.WaitForNotification(ctx); !errors.Is(err, context.DeadlineExceeded) {
			c.Errorf("the wait for a notification ended with %v", err)
		}
	})
}

func TestEarlyLockDoesNotWaitForATableThatLostItsName(t *testing.T) {
	simulate(t, func(c *cluster) {
		leader, follower := c.connect(0), c.connect(1)
		leader.run("CREATE TABLE t (id int)")
		follower.run("SET lock_timeout = '5s'")
		follower.run("DELETE FROM t")
		c.lag(1)
		leader.run("ALTER TABLE t RENAME TO old; CREATE TABLE t (id int)")
		leader.run("BEGIN; LOCK old")
		follower.expect("DELETE FROM t", "DELETE 0")
	})
}
