// Package isolation_test runs scripts in which sessions meet, on different
// members of a Quorate cluster and on real PostgreSQL. Both must give the
// transcript that the script holds.
//
// A scenario starts with the table t(id, n), which holds (1, 10) and (2, 20).
// Each of its lines is one of:
//
//	a: SQL         session a runs SQL
//	a waits: SQL   it starts SQL, which must block
//	a resumes      that SQL must now end
//	a leaves       it drops its connection
package isolation_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

const (
	// blockedAfter is how long a statement must run to count as waiting.
	blockedAfter    = 200 * time.Millisecond
	scenarioTimeout = 30 * time.Second
)

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	runScripts(t, server{name: "postgres", urls: []string{postgres.New(t).URL}, setup: "SET deadlock_timeout = '50ms'"})
}

func TestQuorate(t *testing.T) {
	t.Parallel()
	s := server{name: "quorate"}
	for _, m := range harness.New(t, harness.Options{Size: 3}).Members {
		s.urls = append(s.urls, m.SQLURL)
	}
	runScripts(t, s)
}

type server struct {
	name  string
	urls  []string // sessions take them in turn
	setup string   // for each session
}

func runScripts(t *testing.T, s server) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if only, ok := d.Arg("only"); ok && only.Vals[0] != s.name {
				return d.Expected
			}
			levels := []string{"read-committed"}
			if arg, ok := d.Arg("levels"); ok {
				levels = arg.Vals
			}
			var transcript strings.Builder
			for _, level := range levels {
				if len(levels) > 1 {
					fmt.Fprintf(&transcript, "[%s]\n", level)
				}
				transcript.WriteString(s.play(t, strings.ReplaceAll(level, "-", " "), d.Input))
			}
			return transcript.String()
		})
	})
}

type session struct {
	conn   *pgconn.PgConn
	result chan string
}

// start runs SQL in the background. Its result is the rows or the SQLSTATE that
// it ends with, and is empty for neither.
func (s *session) start(ctx context.Context, sql string) {
	go func() {
		results, err := s.conn.Exec(ctx, sql).ReadAll()
		var rows []string
		for _, result := range results {
			for _, row := range result.Rows {
				rows = append(rows, fmt.Sprintf("%s", row))
			}
			if len(result.Rows) == 0 && !result.CommandTag.Insert() && strings.HasSuffix(result.CommandTag.String(), " 0") {
				rows = append(rows, "no rows")
			}
		}
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
			rows = []string{"error " + refusal.Code}
		} else if err != nil {
			rows = []string{err.Error()}
		}
		s.result <- strings.Join(rows, " ")
	}()
}

func (s server) play(t *testing.T, level, script string) string {
	ctx, cancel := context.WithTimeout(t.Context(), scenarioTimeout)
	defer cancel()
	sessions := make(map[string]*session)
	for i, name := range []string{"a", "b", "c"} {
		conn := harness.Must(pgconn.Connect(ctx, s.urls[i%len(s.urls)]))(t)
		defer conn.Close(ctx)
		setup := fmt.Sprintf("%s; SET default_transaction_isolation = '%s';", s.setup, level)
		if i == 0 {
			setup += `DROP SCHEMA public CASCADE; CREATE SCHEMA public;
				CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 10), (2, 20)`
		}
		harness.Must(conn.Exec(ctx, setup).ReadAll())(t)
		sessions[name] = &session{conn, make(chan string, 1)}
	}
	var transcript strings.Builder
	for line := range strings.SplitSeq(script, "\n") {
		head, sql, _ := strings.Cut(line, ": ")
		name, verb, _ := strings.Cut(head, " ")
		actor := sessions[name]
		if sql != "" {
			actor.start(ctx, sql)
		}
		switch verb {
		case "leaves":
			harness.Check(t, actor.conn.Conn().Close())
		case "waits":
			select {
			case result := <-actor.result:
				t.Fatalf("%s: at %s it did not wait, and gave %q", line, level, result)
			case <-time.After(blockedAfter):
			}
		default:
			if result := <-actor.result; result != "" {
				fmt.Fprintf(&transcript, "%s => %s\n", line, result)
			}
		}
	}
	return transcript.String()
}
