package sqlreferee

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/e2e/harness"
	"github.com/quoratedb/quorate/e2e/postgres"
)

var (
	seed       = flag.Uint64("seed", 1, "of the generator")
	queries    = flag.Int("queries", 0, "how many to generate (default 100000, or 2000 with -short)")
	printSetup = flag.Bool("setup", false, "print the statements that make the seed's tables, to look into a difference")
)

// maxDifferences is where a run stops reporting.
const maxDifferences = 40

// outcome is all that must be equal: the names and types of the columns, the
// rows and the tags, or else the SQLSTATE.
type outcome struct {
	lines []string
	rows  int
	err   *pgconn.PgError
}

func run(t *testing.T, conn *pgconn.PgConn, query string, ordered bool) (o outcome) {
	t.Helper()
	results, err := conn.Exec(t.Context(), query).ReadAll()
	if errors.As(err, &o.err) {
		if conn.TxStatus() != 'I' {
			run(t, conn, "ROLLBACK", false)
		}
		o.lines = []string{"ERROR " + o.err.Code}
		return o
	}
	harness.Check(t, err)
	for _, result := range results {
		const firstUserOID = 16384
		header := result.CommandTag.String()
		for _, field := range result.FieldDescriptions {
			header += fmt.Sprintf(" %s:%d", field.Name, min(field.DataTypeOID, firstUserOID))
		}
		var rows []string
		for _, row := range result.Rows {
			var line strings.Builder
			for _, value := range row {
				if value == nil {
					line.WriteString("NULL ")
				} else {
					fmt.Fprintf(&line, "%q ", value)
				}
			}
			rows = append(rows, line.String())
		}
		if !ordered {
			slices.Sort(rows)
		}
		o.lines, o.rows = append(append(o.lines, rows...), header), o.rows+len(rows)
	}
	return o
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
		for _, statement := range statements {
			if o := run(t, conn, statement, false); o.err != nil {
				t.Fatalf("%s: %v", statement, o.err)
			}
		}
	}

	var succeeded, returnedRows, differences int
	for i := range count {
		query, ordered := g.statement()
		want := run(t, referee, query, ordered)
		if want.err == nil {
			succeeded++
		} else if strings.HasPrefix(want.err.Message, "FULL JOIN is only supported") {
			continue // a limit of its planner
		}
		returnedRows += min(want.rows, 1)
		name, diff := "optimized", difference(run(t, optimized, query, ordered), want)
		if diff == "" {
			name, diff = "plain", difference(run(t, plain, query, ordered), want)
		}
		if diff != "" {
			t.Errorf("seed %d, query %d, %s plan:\n%s\n%s", *seed, i, name, query, diff)
			if differences++; differences == maxDifferences {
				t.FailNow()
			}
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
