package clients_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

func TestPgx(t *testing.T) {
	compare(t, func(t *testing.T, urls []string) string {
		config := harness.Must(pgx.ParseConfig(urls[0]))(t)
		config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
			return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: harness.Patience}
		}
		s := &pgxSession{T: t, conn: harness.Must(pgx.ConnectConfig(t.Context(), config))(t)}
		defer s.conn.Close(t.Context())
		s.exec(string(harness.Must(os.ReadFile("testdata/types.sql"))(t)))
		s.conn.TypeMap().RegisterTypes(harness.Must(s.conn.LoadTypes(t.Context(), []string{"_mood", "_positive", "_pair"}))(t))

		var values map[string][]string
		harness.Check(t, json.Unmarshal(harness.Must(os.ReadFile("testdata/values.json"))(t), &values))
		for _, name := range slices.Sorted(maps.Keys(values)) {
			s.roundTrip(name, "$1::text::"+name, values[name])
			s.roundTrip(name+"[]", "ARRAY[$1::text::"+name+", NULL]", values[name])
		}
		s.batch()
		s.cancel()
		return s.transcript.String()
	})
}

type pgxSession struct {
	*testing.T
	conn       *pgx.Conn
	transcript strings.Builder
}

func (s *pgxSession) print(values ...any) { fmt.Fprintln(&s.transcript, values...) }

func (s *pgxSession) exec(sql string) { harness.Must(s.conn.Exec(s.Context(), sql))(s) }

// roundTrip reads each value, and writes it back by a prepared statement. pgx uses the binary form
// of all the types that it knows.
func (s *pgxSession) roundTrip(column, source string, literals []string) {
	s.exec("DROP TABLE IF EXISTS sample; CREATE TABLE sample (v " + column + ")")
	harness.Must(s.conn.Prepare(s.Context(), column, "INSERT INTO sample VALUES ($1) RETURNING v::text"))(s)
	for _, literal := range literals {
		var value any
		var read, stored string
		err := s.conn.QueryRow(s.Context(), "SELECT v, v::text FROM (SELECT "+source+") s (v)", literal).Scan(&value, &read)
		if err == nil {
			err = s.conn.QueryRow(s.Context(), column, parameter(value)).Scan(&stored)
		}
		// pgx keeps no spelling of JSON, and no dimensions of an array of it.
		if err != nil || stored != read && !strings.HasPrefix(column, "json") {
			s.Errorf("%s: %q came back as %q: %v", column, read, stored, err)
		}
		s.print(column, stored)
	}
}

// parameter turns the pairs that pgx reads as maps into what it can write.
func parameter(value any) any {
	switch v := value.(type) {
	case []any:
		for i := range v {
			v[i] = parameter(v[i])
		}
	case map[string]any:
		if label, isPair := v["label"]; isPair {
			return pgtype.CompositeFields{v["n"], label}
		}
	}
	return value
}

func (s *pgxSession) batch() {
	s.exec("CREATE TABLE item (id int PRIMARY KEY, name text)")
	rows := pgx.CopyFromSlice(1000, func(n int) ([]any, error) { return []any{n, "copied"}, nil })
	s.print(harness.Must(s.conn.CopyFrom(s.Context(), pgx.Identifier{"item"}, []string{"id", "name"}, rows))(s))
	for _, ids := range [][]int{{1000, 1001}, {1002, 5, 1003}} {
		var batch pgx.Batch
		for _, id := range ids {
			batch.Queue("INSERT INTO item VALUES ($1)", id)
		}
		var count int
		err := s.conn.SendBatch(s.Context(), &batch).Close()
		harness.Check(s, s.conn.QueryRow(s.Context(), "SELECT count(*) FROM item").Scan(&count))
		s.print(count, err)
	}
}

func (s *pgxSession) cancel() {
	ctx, cancel := context.WithTimeout(s.Context(), time.Second)
	defer cancel()
	_, err := s.conn.Exec(ctx, "SELECT pg_sleep(60)")
	if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "57014" {
		s.Errorf("the canceled statement returned %v", err)
	}
	s.print(s.conn.Ping(s.Context()))
}
