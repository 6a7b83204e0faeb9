package queries

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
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

// statement is a query, and whether its rows come in a set order. One that
// begins a transaction is rolled back.
type statement struct {
	text    string
	ordered bool
}

// runAll sends a batch at once, so that the server does not wait between statements.
func runAll(t *testing.T, conn *pgconn.PgConn, batch []statement) []postgres.Outcome {
	t.Helper()
	for _, s := range batch {
		conn.Frontend().Send(&pgproto3.Query{String: s.text})
		if strings.HasPrefix(s.text, "BEGIN") {
			conn.Frontend().Send(&pgproto3.Query{String: "ROLLBACK"})
		}
	}
	harness.Check(t, conn.Frontend().Flush())
	outcomes := make([]postgres.Outcome, len(batch))
	for i, s := range batch {
		var err error
		outcomes[i], err = postgres.Receive(conn, s.ordered)
		if err == nil && strings.HasPrefix(s.text, "BEGIN") {
			_, err = postgres.Receive(conn, false)
		}
		if err != nil {
			t.Fatalf("%s: %v", s.text, err)
		}
	}
	return outcomes
}

// contradictsItself reports whether PostgreSQL gives other rows by another plan.
// Version 18.6 repeats rows for some IN subqueries whose output is an outer column.
func contradictsItself(t *testing.T, referee *pgconn.PgConn, s statement, first postgres.Outcome) bool {
	t.Helper()
	second := runAll(t, referee, []statement{{text: "SET enable_hashagg = off"}, s, {text: "RESET enable_hashagg"}})[1]
	return first.Err == nil && second.Err == nil && postgres.Difference(second, first) != ""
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
		answers := map[string][]postgres.Outcome{"optimized": runAll(t, optimized, batch), "plain": runAll(t, plain, batch)}
		for i, want := range wanted {
			if want.Err == nil {
				succeeded++
			} else if strings.HasPrefix(want.Err.Message, "FULL JOIN is only supported") {
				continue // a limit of its planner
			} else if want.Err.Code == "XX000" {
				t.Logf("seed %d, query %d, meets a fault in PostgreSQL:\n%s\n%v", *seed, done+i, batch[i].text, want.Err)
				continue
			}
			returnedRows += min(want.Rows, 1)
			for name, got := range answers {
				if diff := postgres.Difference(got[i], want); diff != "" && contradictsItself(t, referee, batch[i], want) {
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
