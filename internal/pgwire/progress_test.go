package pgwire_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
	"github.com/quoratedb/quorate/internal/testcluster"
)

// connectToEach returns a session on each member of a new cluster of three.
func connectToEach(t *testing.T) (a, b, c *pgconn.PgConn) {
	var conns []*pgconn.PgConn
	for _, member := range testcluster.Members(t, 3) {
		conns = append(conns, sqltest.Connect(t, sqltest.Serve(t, member, pgwire.Options{})))
	}
	return conns[0], conns[1], conns[2]
}

func TestProgressOfCopy(t *testing.T) {
	t.Parallel()
	worker, watcher, stranger := connectToEach(t)
	const progress = `SELECT relid::regclass, command, type, bytes_processed, tuples_processed, tuples_excluded, tuples_skipped
		FROM pg_stat_progress_copy`
	expect(t, stranger, "CREATE TABLE t (id int); CREATE ROLE stranger; SET ROLE stranger", "SET")

	data, client := io.Pipe()
	copied := make(chan error)
	go func() {
		_, err := worker.CopyFrom(t.Context(), data, "COPY t FROM STDIN (ON_ERROR ignore) WHERE id > 0")
		copied <- err
	}()
	_, err := io.WriteString(client, "1\n2\n3\n0\nx\ny\n")
	check(t, err)
	eventually(t, watcher, progress, "t | COPY FROM | PIPE | 12 | 3 | 1 | 2")
	expect(t, stranger, "SELECT pid, relid, command, tuples_processed FROM pg_stat_progress_copy", fmt.Sprint(worker.PID(), " | NULL | NULL | NULL"))
	check(t, client.Close())
	check(t, <-copied)
	expect(t, watcher, "SELECT count(*) FROM pg_stat_progress_copy", "\n0")

	expect(t, watcher, "SELECT pg_advisory_lock(3)", "")
	go func() {
		_, err := worker.CopyTo(t.Context(), io.Discard, "COPY (SELECT n, pg_advisory_xact_lock(n) FROM generate_series(1, 3) n) TO STDOUT")
		copied <- err
	}()
	eventually(t, watcher, progress, "- | COPY TO | PIPE | 6 | 2 | 0 | 0")
	expect(t, watcher, "SELECT pg_advisory_unlock(3)", "\nt")
	check(t, <-copied)
}

func TestProgressOfCreateIndex(t *testing.T) {
	t.Parallel()
	worker, watcher, writer := connectToEach(t)
	// An index on gate(id) halts at the row 2500 while the watcher has its lock.
	expect(t, watcher, `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 3000);
		CREATE TABLE p (id int PRIMARY KEY) PARTITION BY RANGE (id);
		CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (1) TO (2001); CREATE TABLE p2 PARTITION OF p FOR VALUES FROM (2001) TO (3001);
		INSERT INTO p TABLE t;
		CREATE FUNCTION halt() RETURNS void LANGUAGE sql AS 'SELECT pg_advisory_xact_lock(1)';
		CREATE FUNCTION gate(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN IF n = 2500 THEN PERFORM public.halt(); END IF; RETURN n; END'`, "CREATE")
	for _, step := range [][2]string{
		{"CREATE INDEX gated ON t (gate(id))", "t | CREATE INDEX | 2499 | 3000 | 0 | 0"},
		{"REINDEX INDEX gated", "t | REINDEX | 2499 | 3000 | 0 | 0"},
		{"CREATE INDEX CONCURRENTLY ON t (gate(id))", "t | CREATE INDEX CONCURRENTLY | 2048 | 3000 | 0 | 0"},
		{"CREATE INDEX ON p (gate(id))", "p2 | CREATE INDEX | 499 | 1000 | 1 | 2"},
	} {
		expect(t, watcher, "SELECT pg_advisory_lock(1)", "")
		await := inBackground(t, worker, step[0])
		eventually(t, watcher, `SELECT relid::regclass, command, tuples_done, tuples_total, partitions_done, partitions_total
			FROM pg_stat_progress_create_index WHERE phase = 'building index: scanning table' AND current_locker_pid = pg_backend_pid()`, step[1])
		expect(t, watcher, "SELECT pg_advisory_unlock(1)", "\nt")
		await("INDEX")
		expect(t, watcher, "SELECT count(*) FROM pg_stat_progress_create_index", "\n0")
	}

	expect(t, writer, "BEGIN; INSERT INTO t VALUES (0)", "INSERT")
	await := inBackground(t, worker, "CREATE INDEX CONCURRENTLY ON t (id)")
	const waiting = "SELECT relid::regclass, phase, lockers_total, current_locker_pid, pg_blocking_pids(pid) FROM pg_stat_progress_create_index"
	want := fmt.Sprintf("t | waiting for writers before build | 1 | %d | {%[1]d}", writer.PID())
	eventually(t, watcher, waiting, want)
	for range 20 { // The build is out of the lock's queue for half of the time.
		expect(t, watcher, "SELECT pg_sleep(0.005); "+waiting, want)
	}
	expect(t, writer, "COMMIT", "COMMIT")
	await("CREATE INDEX")
}

// A member must plan for a table as it is, even if another has only just loaded it.
func TestFirstPlansAfterALoad(t *testing.T) {
	t.Parallel()
	loader, earlierReader, newReader := connectToEach(t)
	expect(t, loader, `CREATE TABLE t (id int PRIMARY KEY, parent int, kind int);
		CREATE FUNCTION expects(query text, rows int) RETURNS text LANGUAGE plpgsql AS $$
		DECLARE plan json; estimate float8;
		BEGIN
			EXECUTE 'EXPLAIN (FORMAT json) ' || query INTO plan;
			estimate := plan -> 0 -> 'Plan' ->> 'Plan Rows';
			RETURN CASE WHEN estimate / rows BETWEEN 0.7 AND 1.4 THEN 'close' ELSE estimate::text END;
		END $$`, "CREATE")
	expect(t, earlierReader, "SELECT count(*) FROM t", "\n0")
	expect(t, loader, "INSERT INTO t SELECT n, n / 4, n % 10 FROM generate_series(1, 100000) n", "INSERT")
	for _, reader := range []*pgconn.PgConn{earlierReader, newReader} {
		expect(t, reader, `SELECT expects('SELECT * FROM t WHERE id > 50000', 50000), expects('SELECT DISTINCT parent FROM t', 25000),
			expects('TABLE t', 100000), expects('SELECT * FROM t WHERE kind = 3', 10000)`, "close | close | close | close")
	}
}
