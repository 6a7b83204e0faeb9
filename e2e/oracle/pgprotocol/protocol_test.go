package pgprotocol

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

var (
	seed      = flag.Uint64("seed", 1, "of the first sequence; each further one has the next")
	sequences = flag.Uint64("sequences", 0, "how many to generate (default 5000, or 300 with -short)")
)

// maxDifferences is where a run stops reporting.
const maxDifferences = 10

// server is PostgreSQL or Quorate, with the second session on it.
type server struct {
	url    string
	second *pgconn.PgConn
}

func startBoth(t *testing.T) (theirs, ours server) {
	open := func(url string) server {
		s := server{url, postgres.Connect(t, url)}
		s.commit(t, schema)
		return s
	}
	return open(postgres.New(t).URL), open(harness.New(t, harness.Options{}).Members[0].SQLURL)
}

func (s server) commit(t *testing.T, statements string) {
	t.Helper()
	harness.Must(s.second.Exec(t.Context(), statements).ReadAll())(t)
}

// play runs steps in a new session, and returns their transcript.
func (s server) play(t *testing.T, steps []step) (lines []string) {
	s.commit(t, resetRows)
	c := client{conn: harness.Must(pgconn.Connect(t.Context(), s.url))(t)}
	defer c.conn.Close(t.Context())
	for _, step := range steps {
		if step.batch == nil {
			s.commit(t, step.meanwhile)
			lines = append(lines, "(the second session commits "+step.meanwhile+")")
		} else {
			lines = append(lines, c.exchange(t, step.batch)...)
		}
	}
	return lines
}

var anyError = regexp.MustCompile(`ERROR \w{5}`)

// compare returns the transcript up to the first difference, or "" if there is none.
func compare(t *testing.T, theirs, ours server, steps []step) string {
	want, got := theirs.play(t, steps), ours.play(t, steps)
	for i := range want {
		// Where PostgreSQL has only an internal error, as for a FETCH from a BEGIN, any error will do.
		if want[i] != got[i] && want[i] != anyError.ReplaceAllString(got[i], "ERROR XX000") {
			return strings.Join(want[:i], "\n") + "\nPostgreSQL: " + want[i] + "\nQuorate:    " + got[i]
		}
	}
	return ""
}

func TestRandomSequences(t *testing.T) {
	count := *sequences
	switch {
	case count > 0:
	case testing.Short():
		count = 300
	default:
		count = 5000
	}
	theirs, ours := startBoth(t)
	differences := 0
	for n := *seed; n < *seed+count && differences < maxDifferences; n++ {
		g := generator{Rand: rand.New(rand.NewPCG(n, 0)), takesParameter: map[string]bool{}, portals: []string{""}}
		if transcript := compare(t, theirs, ours, g.sequence()); transcript != "" {
			t.Errorf("-seed=%d -sequences=1:\n%s", n, transcript)
			differences++
		}
	}
}

func TestChosenSequences(t *testing.T) {
	send := func(batch ...message) step { return step{batch: batch} }
	query := func(text string) message { return &pgproto3.Query{String: text} }
	parse := func(text string) message { return &pgproto3.Parse{Query: text} }
	bind, execute, sync := &pgproto3.Bind{}, &pgproto3.Execute{}, &pgproto3.Sync{}
	theirs, ours := startBoth(t)
	for name, steps := range map[string][]step{
		"a named Parse leaves the unnamed statement": {
			send(parse("SELECT 1"), &pgproto3.Parse{Name: "a", Query: "SELECT 2"}, bind, execute, sync),
		},
		"a simple query destroys the unnamed portal": {
			send(query("BEGIN"), parse("SELECT 1"), bind, query("SELECT 2"), execute, sync),
		},
		"a COPY rolls back with its pipeline": {
			send(parse("COPY own (n) FROM STDIN"), bind, execute, sync, &pgproto3.CopyData{Data: []byte("7\n")}, &pgproto3.CopyDone{},
				parse("INSERT INTO own VALUES (1)"), bind, execute, sync, query("SELECT count(*) FROM own")),
		},
		"a query's snapshot is taken at Bind": {
			send(query("BEGIN"), parse("SELECT count(*) FROM shared"), &pgproto3.Bind{DestinationPortal: "p"}, sync),
			{meanwhile: "INSERT INTO shared VALUES (3)"},
			send(query("SELECT count(*) FROM shared"), &pgproto3.Execute{Portal: "p"}, sync),
		},
		"a write's snapshot is taken at Execute": {
			send(parse("INSERT INTO own SELECT max(n) + 10 FROM shared RETURNING n"), bind),
			{meanwhile: "INSERT INTO shared VALUES (3)"},
			send(execute, sync),
		},
		"a table that is gone is missed at Bind": {
			{meanwhile: "CREATE TABLE gone (n int)"},
			send(parse("INSERT INTO gone VALUES (1)"), sync),
			{meanwhile: "DROP TABLE gone"},
			send(bind, execute, sync),
		},
	} {
		if transcript := compare(t, theirs, ours, steps); transcript != "" {
			t.Errorf("%s:\n%s", name, transcript)
		}
	}
}

// The statement waits for a lock, which is freed only once its notice has arrived.
func TestNoticesAreSentAtOnce(t *testing.T) {
	theirs, ours := startBoth(t)
	for _, s := range []server{theirs, ours} {
		s.commit(t, "SELECT pg_advisory_lock(1)")
		config := harness.Must(pgconn.ParseConfig(s.url))(t)
		config.RuntimeParams["statement_timeout"] = "20s"
		config.OnNotice = func(*pgconn.PgConn, *pgconn.Notice) { s.commit(t, "SELECT pg_advisory_unlock(1)") }
		conn := harness.Must(pgconn.ConnectConfig(t.Context(), config))(t)
		harness.Must(conn.Exec(t.Context(), "DO $$ BEGIN RAISE NOTICE 'waiting'; PERFORM pg_advisory_lock(1); END $$").ReadAll())(t)
		harness.Check(t, conn.Close(t.Context()))
	}
}
