package queries

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

var (
	seed       = flag.Uint64("seed", 1, "of the generator")
	queries    = flag.Int("queries", 0, "how many to generate (default 100000, or 2000 with -short)")
	printSetup = flag.Bool("setup", false, "print the statements that make the seed's tables, to look into a difference")
)

const (
	// batchSize statements fit in a socket's buffer, so sending them cannot block.
	batchSize = 50
	// maxDifferences is where a run stops reporting.
	maxDifferences = 40
)

// outcome is all that must be equal: the names and types of the columns, the
// rows and the tags, or else the SQLSTATE.
type outcome struct {
	lines []string
	rows  int
	err   *pgconn.PgError
}

// statement is a query, and whether its rows come in a set order. One that
// begins a transaction is rolled back.
type statement struct {
	text    string
	ordered bool
}

// runAll sends a batch at once, so that the server does not wait between statements.
func runAll(t *testing.T, conn *pgconn.PgConn, batch []statement) []outcome {
	t.Helper()
	for _, s := range batch {
		conn.Frontend().Send(&pgproto3.Query{String: s.text})
		if strings.HasPrefix(s.text, "BEGIN") {
			conn.Frontend().Send(&pgproto3.Query{String: "ROLLBACK"})
		}
	}
	harness.Check(t, conn.Frontend().Flush())
	outcomes := make([]outcome, len(batch))
	for i, s := range batch {
		outcomes[i] = receive(t, conn, s)
		if strings.HasPrefix(s.text, "BEGIN") {
			receive(t, conn, s)
		}
	}
	return outcomes
}

func receive(t *testing.T, conn *pgconn.PgConn, s statement) (o outcome) {
	t.Helper()
	const firstUserOID = 16384
	var header string
	var rows []string
	for {
		message, err := conn.Frontend().Receive()
		if err != nil {
			t.Fatalf("%s: %v", s.text, err)
		}
		switch m := message.(type) {
		case *pgproto3.RowDescription:
			for _, field := range m.Fields {
				header += fmt.Sprintf("%s:%d ", field.Name, min(field.DataTypeOID, firstUserOID))
			}
		case *pgproto3.DataRow:
			var line []byte
			for _, value := range m.Values {
				if value == nil {
					line = append(line, "NULL "...)
				} else {
					line = append(strconv.AppendQuote(line, string(value)), ' ')
				}
			}
			rows = append(rows, string(line))
		case *pgproto3.CommandComplete:
			if !s.ordered {
				slices.Sort(rows)
			}
			o.lines, o.rows = append(append(o.lines, rows...), header+string(m.CommandTag)), o.rows+len(rows)
			header, rows = "", nil
		case *pgproto3.ErrorResponse:
			o = outcome{lines: []string{"ERROR " + m.Code}, err: pgconn.ErrorResponseToPgError(m)}
		case *pgproto3.ReadyForQuery:
			return o
		}
	}
}

// difference describes the first line in which two outcomes differ, if any.
func difference(got, want outcome) string {
	describe := func(o outcome, i int) string {
		if o.err != nil {
			return o.err.Error()
		}
		return fmt.Sprintf("%s(of %d rows)", append(o.lines, "nothing")[i], o.rows)
	}
	for i := range max(len(got.lines), len(want.lines)) {
		if i == min(len(got.lines), len(want.lines)) || got.lines[i] != want.lines[i] {
			return fmt.Sprintf(" got %s\nwant %s", describe(got, i), describe(want, i))
		}
	}
	return ""
}

// contradictsItself reports whether PostgreSQL gives other rows by another plan.
// Version 18.6 repeats rows for some IN subqueries whose output is an outer column.
func contradictsItself(t *testing.T, referee *pgconn.PgConn, s statement, first outcome) bool {
	t.Helper()
	second := runAll(t, referee, []statement{{text: "SET enable_hashagg = off"}, s, {text: "RESET enable_hashagg"}})[1]
	return first.err == nil && second.err == nil && difference(second, first) != ""
}

// TestRandomQueries sends the same statements to PostgreSQL, to Quorate, and to
// Quorate without its optimizer and indexes.
func TestRandomQueries(t *testing.T) {
	count := *queries
	if count == 0 && testing.Short() {
		count = 2000
	} else if count == 0 {
		count = 100_000
	}
	url := harness.New(t, harness.Options{Size: 1}).Members[0].SQLURL
	referee := postgres.Connect(t, postgres.New(t, "jit=off", "log_min_error_statement=panic").URL)
	optimized, plain := postgres.Connect(t, url), postgres.Connect(t, url)

	g := &generator{Rand: rand.New(rand.NewPCG(*seed, 0)), features: map[string]int{}}
	setup := g.setup()
	if *printSetup {
		fmt.Println(strings.Join(setup, ";\n") + ";")
	}
	for conn, statements := range map[*pgconn.PgConn][]string{
		referee: setup, optimized: setup, plain: {setup[0], "SET quorate.optimizer = off", "SET quorate.indexes = off"},
	} {
		for _, text := range statements {
			if _, err := conn.Exec(t.Context(), text).ReadAll(); err != nil {
				t.Fatalf("%s: %v", text, err)
			}
		}
	}

	var succeeded, returnedRows, differences int
	for done := 0; done < count; done += batchSize {
		batch := make([]statement, min(batchSize, count-done))
		for i := range batch {
			batch[i].text, batch[i].ordered = g.statement()
		}
		wanted := runAll(t, referee, batch)
		answers := map[string][]outcome{"optimized": runAll(t, optimized, batch), "plain": runAll(t, plain, batch)}
		for i, want := range wanted {
			if want.err == nil {
				succeeded++
			} else if strings.HasPrefix(want.err.Message, "FULL JOIN is only supported") {
				continue // a limit of its planner
			} else if want.err.Code == "XX000" {
				t.Logf("seed %d, query %d, meets a fault in PostgreSQL:\n%s\n%v", *seed, done+i, batch[i].text, want.err)
				continue
			}
			returnedRows += min(want.rows, 1)
			for name, got := range answers {
				if diff := difference(got[i], want); diff != "" && contradictsItself(t, referee, batch[i], want) {
					t.Logf("seed %d, query %d, has no one answer in PostgreSQL:\n%s\n%s", *seed, done+i, batch[i].text, diff)
				} else if diff != "" {
					t.Errorf("seed %d, query %d, %s plan:\n%s\n%s", *seed, done+i, name, batch[i].text, diff)
					differences++
				}
			}
		}
		if differences >= maxDifferences {
			t.FailNow()
		}
	}
	t.Logf("of %d queries, %d succeeded and %d returned rows", count, succeeded, returnedRows)
	if succeeded*10 < count*9 || returnedRows*2 < count {
		t.Error("too few of the queries test anything")
	}
	for _, feature := range slices.Sorted(maps.Keys(g.features)) {
		t.Logf("%8d %s", g.features[feature], feature)
	}
}
