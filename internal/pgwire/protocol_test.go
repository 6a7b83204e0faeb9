package pgwire_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
	"github.com/quoratedb/quorate/internal/testcluster"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func expect(t *testing.T, conn *pgconn.PgConn, query, want string) {
	t.Helper()
	if got := sqltest.Run(t.Context(), conn, query); !strings.Contains(got, want) {
		t.Fatalf("%s: got %q, want %q in it", query, got, want)
	}
}

func code(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return fmt.Sprint(err)
}

func TestDriverRoundTripsEveryType(t *testing.T) {
	conn, err := pgx.Connect(t.Context(), sqltest.Start(t))
	check(t, err)
	defer conn.Close(t.Context())
	var amount pgtype.Numeric
	check(t, amount.Scan("-12345678901234567890.00120"))
	day := time.Date(1969, 7, 20, 0, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		typ, text string
		value     any
	}{
		{"bool", "true", true},
		{"int2", "-2", int16(-2)},
		{"int8", "1099511627776", int64(1 << 40)},
		{"float4", "1.5", float32(1.5)},
		{"numeric", "-12345678901234567890.00120", amount},
		{"varchar", "é", "é"},
		{"bytea", `\x00ff`, []byte{0, 255}},
		{"date", "1969-07-20", day},
		{"timestamp", "1969-07-20 00:00:00.001", day.Add(time.Millisecond)},
		{"interval", "1 mon -2 days +00:00:00.000003", pgtype.Interval{Months: 1, Days: -2, Microseconds: 3, Valid: true}},
		{"uuid", "01000000-0000-0000-0000-000000000000", [16]byte{1}},
		{"jsonb", `{"a": [true]}`, map[string]any{"a": []any{true}}},
		{"inet", "10.0.0.0/8", netip.MustParsePrefix("10.0.0.0/8")},
		{"varbit", "101", pgtype.Bits{Bytes: []byte{0xA0}, Len: 3, Valid: true}},
		{"int4[]", "{1,NULL}", []any{int32(1), nil}},
	} {
		var value any
		var text string
		check(t, conn.QueryRow(t.Context(), fmt.Sprintf("SELECT $1::%s, $1::text", c.typ), c.value).Scan(&value, &text))
		if !reflect.DeepEqual(value, c.value) || text != c.text {
			t.Errorf("%s: got %#v and %q, want %#v and %q", c.typ, value, text, c.value, c.text)
		}
	}
}

// exchange sends messages and a Sync, and sums up the answers.
func exchange(t *testing.T, conn *pgconn.PgConn, messages ...pgproto3.FrontendMessage) string {
	t.Helper()
	for _, m := range append(messages, &pgproto3.Sync{}) {
		conn.Frontend().Send(m)
	}
	check(t, conn.Frontend().Flush())
	var answers []string
	for {
		answer, err := conn.ReceiveMessage(t.Context())
		check(t, err)
		text := strings.TrimPrefix(fmt.Sprintf("%T", answer), "*pgproto3.")
		switch m := answer.(type) {
		case *pgproto3.ReadyForQuery:
			return strings.Join(append(answers, string(m.TxStatus)), ", ")
		case *pgproto3.ParseComplete, *pgproto3.BindComplete:
			continue
		case *pgproto3.DataRow:
			text = fmt.Sprintf("%s", m.Values)
		case *pgproto3.CommandComplete:
			text = string(m.CommandTag)
		case *pgproto3.ErrorResponse:
			text = m.Code
		case *pgproto3.ParameterDescription:
			text = fmt.Sprint(m.ParameterOIDs)
		}
		answers = append(answers, text)
	}
}

func TestExtendedProtocol(t *testing.T) {
	type messages = []pgproto3.FrontendMessage
	run := func(queries ...string) (all messages) {
		for _, query := range queries {
			all = append(all, &pgproto3.Parse{Query: query}, &pgproto3.Bind{}, &pgproto3.Execute{})
		}
		return all
	}
	conn := sqltest.Connect(t, sqltest.Start(t))
	for _, step := range []struct {
		name string
		send messages
		want string
	}{
		{"a pipeline", run("CREATE TABLE t (n int PRIMARY KEY)", "INSERT INTO t VALUES (1), (2), (3)", ""), "CREATE TABLE, INSERT 0 3, EmptyQueryResponse, I"},
		{"an error skips the rest", run("DELETE FROM t", "SELECT 1 / 0", "SELECT 1"), "DELETE 3, 22012, I"},
		{"and undoes what came before", run("SELECT count(*) FROM t"), "[3], SELECT 1, I"},
		{"two statements", run("SELECT 1; SELECT 2"), "42601, I"},
		{"inferred parameters", messages{
			&pgproto3.Parse{Name: "s", Query: "SELECT n FROM t WHERE n >= $1 ORDER BY n LIMIT $2"}, &pgproto3.Describe{ObjectType: 'S', Name: "s"},
		}, "[23 20], RowDescription, I"},
		{"too few parameters", messages{&pgproto3.Bind{PreparedStatement: "s"}}, "08P01, I"},
		{"a short binary parameter", messages{
			&pgproto3.Bind{PreparedStatement: "s", ParameterFormatCodes: []int16{1}, Parameters: [][]byte{{1}, nil}},
		}, "22P03, I"},
		{"a suspended portal", append(run("BEGIN"),
			&pgproto3.Bind{DestinationPortal: "p", PreparedStatement: "s", Parameters: [][]byte{[]byte("1"), nil}}, &pgproto3.Execute{Portal: "p", MaxRows: 2},
		), "BEGIN, [1], [2], PortalSuspended, T"},
		{"keeps its snapshot", append(run("DELETE FROM t"), &pgproto3.Execute{Portal: "p"}), "DELETE 3, [3], SELECT 1, T"},
		{"and ends with its transaction", append(run("ROLLBACK"), &pgproto3.Execute{Portal: "p"}), "ROLLBACK, 34000, I"},
		{"a closed statement", messages{&pgproto3.Close{ObjectType: 'S', Name: "s"}, &pgproto3.Bind{PreparedStatement: "s"}}, "CloseComplete, 26000, I"},
		{"a changed setting", run("SET application_name = 'x'"), "SET, ParameterStatus, I"},
		{"a failed block", run("BEGIN", "nonsense"), "BEGIN, 42601, E"},
		{"commits nothing", run("COMMIT"), "ROLLBACK, I"},
	} {
		if got := exchange(t, conn, step.send...); got != step.want {
			t.Errorf("%s: got %s, want %s", step.name, got, step.want)
		}
	}
}

func TestCopy(t *testing.T) {
	conn := sqltest.Connect(t, sqltest.Start(t))
	expect(t, conn, `CREATE TABLE t (n int PRIMARY KEY, s text); CREATE TABLE u (LIKE t);
		INSERT INTO t SELECT n, nullif(repeat(E'"\t,\n', n % 3), '') FROM generate_series(1, 5000) n`, "INSERT 0 5000")
	for _, format := range []string{"text", "csv", "binary"} {
		var data bytes.Buffer
		_, err := conn.CopyTo(t.Context(), &data, "COPY t TO STDOUT (FORMAT "+format+")")
		check(t, err)
		_, err = conn.CopyFrom(t.Context(), &data, "TRUNCATE u; COPY u FROM STDIN (FORMAT "+format+")")
		check(t, err)
		expect(t, conn, "SELECT count(*) FROM (TABLE t INTERSECT TABLE u) same", "\n5000")
	}
	_, err := conn.CopyFrom(t.Context(), strings.NewReader("-1\ta\nx\tb\n"), "COPY t FROM STDIN")
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Where != `COPY t, line 2, column n: "x"` {
		t.Errorf("got %#v, want the line and the column", err)
	}
	expect(t, conn, "SELECT min(n) FROM t", "\n1")
}

// A notice is sent at once, which must not keep its statement from starting again:
//
//  1. A serializable statement reads t. Its function sends a notice, and waits for a lock.
//  2. The holder of the lock changes t, and commits.
//  3. The statement's commit meets a conflict, and so it runs again.
func TestStatementRunsAgainAfterANotice(t *testing.T) {
	url := sqltest.Start(t)
	other := sqltest.Connect(t, url)
	expect(t, other, `CREATE TABLE t AS SELECT 1 AS n; CREATE TABLE u (n int);
		CREATE FUNCTION bump() RETURNS int LANGUAGE plpgsql AS $$ BEGIN
			RAISE NOTICE 'started'; PERFORM pg_advisory_xact_lock(1); INSERT INTO u VALUES (1); RETURN 0;
		END $$`, "CREATE FUNCTION")
	for _, query := range []string{"INSERT INTO u SELECT n + bump() FROM t RETURNING n", "SELECT n + bump() FROM t"} {
		config, err := pgconn.ParseConfig(url + "?default_transaction_isolation=serializable")
		check(t, err)
		expect(t, other, "BEGIN; SELECT pg_advisory_xact_lock(1)", "BEGIN")
		notices := 0
		config.OnNotice = func(*pgconn.PgConn, *pgconn.Notice) {
			notices++
			if notices == 1 {
				expect(t, other, "UPDATE t SET n = n + 10; COMMIT", "COMMIT")
			}
		}
		conn, err := pgconn.ConnectConfig(t.Context(), config)
		check(t, err)
		results, err := conn.Exec(t.Context(), query).ReadAll()
		if err != nil || len(results) != 1 || len(results[0].Rows) != 1 || notices != 2 {
			t.Errorf("%s: got %d results, %d notices and %v", query, len(results), notices, err)
		}
		check(t, conn.Close(t.Context()))
	}
}

func TestFetchGoesOnPastWhatItReadsAhead(t *testing.T) {
	conn := sqltest.Connect(t, sqltest.Start(t))
	results, err := conn.Exec(t.Context(), "DECLARE c CURSOR FOR SELECT n, repeat('x', 1000) FROM generate_series(0, 2999) n; FETCH ALL c").ReadAll()
	check(t, err)
	if len(results[1].Rows) != 3000 {
		t.Fatalf("got %d rows", len(results[1].Rows))
	}
	for i, row := range results[1].Rows {
		if string(row[0]) != fmt.Sprint(i) {
			t.Fatalf("row %d is %s", i, row[0])
		}
	}
}

func TestCancelRequest(t *testing.T) {
	conn := sqltest.Connect(t, sqltest.Start(t))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	go func() {
		for ctx.Err() == nil { // a request that comes before the query is ignored
			_ = conn.CancelRequest(ctx)
			time.Sleep(10 * time.Millisecond)
		}
	}()
	expect(t, conn, "WITH RECURSIVE r AS (SELECT 1 UNION ALL SELECT 1 FROM r) SELECT count(*) FROM r", "ERROR 57014")
}

func TestEndedSessionFreesItsLocks(t *testing.T) {
	url := sqltest.Start(t)
	other := sqltest.Connect(t, url)
	expect(t, other, "CREATE TABLE t (n int)", "CREATE")
	for want, end := range map[string]func(*pgconn.PgConn){
		"25P03": func(conn *pgconn.PgConn) { expect(t, conn, "SET idle_in_transaction_session_timeout = 10", "SET") },
		"57P01": func(conn *pgconn.PgConn) {
			expect(t, other, fmt.Sprintf("SELECT pg_terminate_backend(%d)", conn.PID()), "\nt")
		},
	} {
		conn := sqltest.Connect(t, url)
		expect(t, conn, "BEGIN; LOCK t; SELECT pg_advisory_lock(1)", "LOCK TABLE")
		expect(t, other, "SELECT pg_try_advisory_xact_lock(1)", "\nf")
		end(conn)
		if _, err := conn.ReceiveMessage(t.Context()); code(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
		expect(t, other, "SELECT pg_advisory_xact_lock(1); INSERT INTO t VALUES (1)", "INSERT 0 1")
	}
}

func TestNotificationsCrossMembers(t *testing.T) {
	members := testcluster.Members(t, 3)
	sender := sqltest.Connect(t, sqltest.Serve(t, members[0], pgwire.Options{}))
	listener, err := pgx.Connect(t.Context(), sqltest.Serve(t, members[1], pgwire.Options{}))
	check(t, err)
	defer listener.Close(t.Context())
	_, err = listener.Exec(t.Context(), `LISTEN jobs; LISTEN old; COMMIT;
		LISTEN early; UNLISTEN *; LISTEN jobs; LISTEN dropped; UNLISTEN dropped; COMMIT; BEGIN; LISTEN undone; ROLLBACK`)
	check(t, err)

	expect(t, sender, "BEGIN; NOTIFY jobs, 'never'; ROLLBACK; NOTIFY old; NOTIFY early; NOTIFY dropped; NOTIFY undone", "NOTIFY")
	expect(t, sender, `BEGIN; NOTIFY jobs, 'a'; SAVEPOINT s; NOTIFY jobs, 'never'; ROLLBACK TO s;
		SELECT pg_notify('jobs', p) FROM unnest('{a,b}'::text[]) p; COMMIT; NOTIFY jobs, 'a'`, "COMMIT")
	expect(t, sender, `DO $$ BEGIN NOTIFY jobs, 'never'; RAISE 'undone'; EXCEPTION WHEN others THEN NOTIFY jobs, 'c'; END $$`, "DO")
	for _, want := range []string{"a", "b", "a", "c"} {
		n, err := listener.WaitForNotification(t.Context())
		check(t, err)
		if n.Channel != "jobs" || n.Payload != want || n.PID != sender.PID() {
			t.Fatalf("got %+v, want %q", n, want)
		}
	}
}

func TestGarbage(t *testing.T) {
	url := sqltest.Start(t)
	bystander := sqltest.Connect(t, url)
	const startup = "\x00\x00\x00\x17\x00\x03\x00\x00user\x00postgres\x00\x00"
	for garbage, want := range map[string]string{
		"GET / HTTP/1.1\r\n\r\n":                        "invalid length of startup packet",
		"\x00\x00\x00\x08\x00\x02\x00\x00":              "unsupported frontend protocol 2.0",
		"\x00\x00\x00\x09\x00\x03\x00\x00\x00":          "no PostgreSQL user name",
		"\x00\x00\x00\x08\x04\xd2\x16\x2fearly":         "received unencrypted data",
		startup + "?\x00\x00\x00\x04":                   "invalid frontend message type",
		startup + "Q\x7f\xff\xff\xff":                   "invalid message length",
		startup + "B\x00\x00\x00\x05\xff" + goodbye:     "invalid message format",
		startup + "Q\x00\x00\x00\x06\xff\x00" + goodbye: "invalid byte sequence",
	} {
		socket, err := net.Dial("tcp", bystander.Conn().RemoteAddr().String())
		check(t, err)
		_, err = socket.Write([]byte(garbage))
		check(t, err)
		if answer, _ := io.ReadAll(socket); !bytes.Contains(answer, []byte(want)) {
			t.Errorf("%q: got %q, want %q in it", garbage, answer, want)
		}
		socket.Close()
	}
	expect(t, bystander, "SELECT 42", "\n42")
}

const goodbye = "X\x00\x00\x00\x04"

func BenchmarkPointSelect(b *testing.B) {
	conn := sqltest.Connect(b, sqltest.Start(b))
	sqltest.Run(b.Context(), conn, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t SELECT g, g FROM generate_series(0, 999) g")
	_, err := conn.Prepare(b.Context(), "s", "SELECT n FROM t WHERE id = $1", nil)
	check(b, err)
	b.Run("simple", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			check(b, conn.Exec(context.Background(), fmt.Sprint("SELECT n FROM t WHERE id = ", i%1000)).Close())
		}
	})
	b.Run("prepared", func(b *testing.B) {
		for params := [][]byte{[]byte("7")}; b.Loop(); {
			_, err := conn.ExecPrepared(context.Background(), "s", params, nil, nil).Close()
			check(b, err)
		}
	})
}
