package pgwire_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
	"github.com/quoratedb/quorate/internal/testcluster"
)

// eventually is expect, for what another session is about to bring about.
func eventually(t *testing.T, conn *pgconn.PgConn, query, want string) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if strings.Contains(sqltest.Run(t.Context(), conn, query), want) {
			return
		}
	}
	expect(t, conn, query, want)
}

func inBackground(t *testing.T, conn *pgconn.PgConn, query string) (await func(want string)) {
	result := make(chan string, 1)
	go func() { result <- sqltest.Run(t.Context(), conn, query) }()
	return func(want string) {
		t.Helper()
		if got := <-result; !strings.Contains(got, want) {
			t.Fatalf("%s: got %q, want %q in it", query, got, want)
		}
	}
}

func TestSessionsAcrossMembers(t *testing.T) {
	t.Parallel() // DROP DATABASE waits for five seconds
	var urls []string
	for _, member := range testcluster.Members(t, 3) {
		urls = append(urls, sqltest.Serve(t, member, pgwire.Options{}))
	}
	admin := sqltest.Connect(t, urls[0])
	expect(t, admin, `CREATE USER ann; CREATE USER bob; CREATE TABLE t (id int PRIMARY KEY, pin int CHECK (id > 0));
		INSERT INTO t VALUES (1, 1234); GRANT SELECT (id), UPDATE (id) ON t TO ann`, "GRANT")
	ann, bob := sqltest.Connect(t, urls[1]+"?user=ann"), sqltest.Connect(t, urls[2]+"?user=bob")
	ofAnn := func(columns string) string {
		return fmt.Sprintf("SELECT %s FROM pg_stat_activity WHERE pid = %d", columns, ann.PID())
	}

	_, err := ann.Exec(t.Context(), "UPDATE t SET id = -1").ReadAll()
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "23514" || refusal.Detail != "" {
		t.Errorf("got %#v, want a violation that does not show the row", err)
	}

	expect(t, admin, "BEGIN; SELECT FROM t FOR UPDATE; SELECT pg_advisory_xact_lock(7, 8)", "")
	await := inBackground(t, ann, "UPDATE t SET id = 2")
	eventually(t, admin, ofAnn("wait_event_type, query, pg_blocking_pids(pid)"), fmt.Sprintf("Lock | UPDATE t SET id = 2 | {%d}", admin.PID()))
	expect(t, bob, "SELECT locktype, relation::regclass, classid, objid, objsubid, mode, granted FROM pg_locks ORDER BY 1, 6", `
advisory | NULL | 7 | 8 | 2 | ExclusiveLock | t
relation | t | NULL | NULL | NULL | RowExclusiveLock | t
relation | t | NULL | NULL | NULL | RowShareLock | t
transactionid | NULL | NULL | NULL | NULL | ShareLock | f`)

	expect(t, bob, "SELECT host(inet_client_addr()) || ':' || inet_client_port(), host(inet_server_addr()) || ':' || inet_server_port()",
		bob.Conn().LocalAddr().String()+" | "+bob.Conn().RemoteAddr().String())
	expect(t, bob, ofAnn("usename, state, client_addr, query"), "ann | NULL | NULL | <insufficient privilege>")
	expect(t, bob, ofAnn("pg_cancel_backend(pid)"), "42501")
	expect(t, bob, ofAnn("pg_terminate_backend(pid)"), "42501")
	expect(t, bob, "SELECT passwd FROM pg_shadow", "42501")
	expect(t, admin, ofAnn("pg_cancel_backend(pid)"), "\nt")
	await("57014")
	expect(t, admin, "COMMIT; GRANT pg_signal_backend TO bob", "GRANT")

	// A cancel request may reach any member, and counts only with the session's key.
	cancel := func(key []byte) {
		socket, err := net.Dial("tcp", bob.Conn().RemoteAddr().String())
		check(t, err)
		defer socket.Close()
		request, _ := (&pgproto3.CancelRequest{ProcessID: ann.PID(), SecretKey: key}).Encode(nil)
		_, err = socket.Write(request)
		check(t, err)
		_, err = io.ReadAll(socket)
		check(t, err)
	}
	await = inBackground(t, ann, "SELECT pg_sleep(60)")
	eventually(t, admin, ofAnn("state"), "active")
	cancel([]byte("guess"))
	expect(t, admin, ofAnn("state"), "active")
	cancel(ann.SecretKey())
	await("57014")

	expect(t, bob, fmt.Sprintf("SELECT pg_terminate_backend(%d)", admin.PID()), "42501")
	expect(t, bob, ofAnn("pg_terminate_backend(pid, 20000)"), "\nt")
	expect(t, ann, "SELECT 1", "57P01")

	expect(t, admin, "CREATE DATABASE busy", "CREATE DATABASE")
	occupant := sqltest.Connect(t, urls[1]+"?dbname=busy")
	expect(t, admin, "DROP DATABASE busy", "55006")
	expect(t, occupant, "BEGIN; CREATE TABLE held ()", "CREATE TABLE")
	expect(t, admin, "DROP DATABASE busy WITH (FORCE)", "DROP DATABASE")
	expect(t, occupant, "SELECT 1", "57P01")

	expect(t, admin, "DROP ROLE bob", "DROP ROLE")
	eventually(t, bob, "SELECT 1", "28000")
}

// A second engine on a member knows none of the first one's sessions, as after a crash.
func TestAbandonedTemporaryTablesGo(t *testing.T) {
	const count = "SELECT count(*) FROM pg_class WHERE relname = 'scratch'"
	member := testcluster.Single(t)
	url := sqltest.Serve(t, member, pgwire.Options{})
	expect(t, sqltest.Connect(t, url), "CREATE TEMP TABLE scratch (id serial)", "CREATE TABLE")
	expect(t, sqltest.Connect(t, url), count, "\n1")
	expect(t, sqltest.Connect(t, sqltest.Serve(t, member, pgwire.Options{})), count, "\n0")
}

func TestAnIdleConnectionIsSmall(t *testing.T) {
	const connections, limitBytes = 200, 100_000
	url := sqltest.Start(t)
	expect(t, sqltest.Connect(t, url), "CREATE TABLE t AS SELECT g, repeat('x', 100) FROM generate_series(1, 2000) g", "SELECT")
	inUse := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc + m.StackInuse)
	}
	before := inUse()
	for range connections {
		conn, err := pgconn.Connect(t.Context(), url)
		check(t, err)
		expect(t, conn, "SELECT * FROM t; BEGIN; UPDATE t SET g = g WHERE g < 100; ROLLBACK", "UPDATE 99")
		// The client's own buffers are not the server's cost.
		hijacked, err := conn.Hijack()
		check(t, err)
		socket := hijacked.Conn
		t.Cleanup(func() { _ = socket.Close() })
	}
	each := (inUse() - before) / connections
	t.Logf("%d bytes each", each)
	if each > limitBytes {
		t.Errorf("want at most %d", limitBytes)
	}
}
