package schemas

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/postgres"
	"github.com/quoratedb/quorate/internal/sql/dbcheck"
)

// A session's transaction status, as ReadyForQuery gives it.
const (
	idle          = 'I'
	inTransaction = 'T'
	failed        = 'E'
)

const internalError = "XX000"

const failTransaction = "SELECT 1 / 0"

// step is a statement, with what the episode must know to judge its outcome.
type step struct {
	move string
	sql  string
	// subjectSQL, if set, is what the subject runs instead.
	subjectSQL string
	// changesSchema has the catalogs read and compared afterwards.
	changesSchema bool
	// neutral says that no relation's rows may change, nor the results of the probes.
	neutral bool
	probes  []string
	// skipped is set once the step has met a documented limit, so that no reference runs it.
	skipped bool
}

func (s step) forSubject() string { return cmp.Or(s.subjectSQL, s.sql) }

func (s step) forReference() string {
	if s.skipped {
		return failTransaction
	}
	return s.sql
}

// failure is a broken rule.
type failure struct {
	// kind is the same for two failures that most likely have one cause.
	kind   string
	detail string
}

func (f *failure) String() string { return f.kind + "\n" + f.detail }

// episode is a pair of databases that have taken the same steps.
type episode struct {
	on                 servers
	subject, reference *database
	schema             *schema
	txStatus           byte
	// otherReasons has the statements that both refused, with different SQLSTATEs.
	otherReasons []string
}

func newEpisode(t *testing.T, on servers) *episode {
	e := &episode{on: on, subject: newDatabase(t, on.subject), reference: newDatabase(t, on.reference), txStatus: idle}
	e.schema = parseSchema(e.reference.runAll(catalogQueries))
	return e
}

func (e *episode) close() {
	e.subject.drop()
	e.reference.drop()
}

// take runs a step on both databases and compares them. It returns the subject's outcome.
func (e *episode) take(s step) (postgres.Outcome, *failure) {
	var before []string
	if s.neutral && e.txStatus != failed {
		before = e.results(s.probes)
	}

	got := e.subject.run(s.forSubject())
	if documentedLimit(got) != "" {
		// The reference fails too, so that the two transactions stay in step.
		e.txStatus = e.reference.run(failTransaction).TxStatus
		return got, nil
	}
	want := e.reference.run(s.sql)
	e.txStatus = want.TxStatus
	if got.Err == nil && isOwnLimitOfPostgreSQL(want) {
		return got, &failure{inconclusive, want.Err.Code}
	}
	if refusedForOtherReasons(got, want) {
		e.otherReasons = append(e.otherReasons, sprintf("%s\n got %v\nwant %v", s.sql, got.Err, want.Err))
		return got, nil
	}
	if f := compareOutcomes(s, got, want); f != nil || e.txStatus == failed {
		return got, f
	}

	if s.changesSchema {
		if f := e.compareCatalogs(); f != nil {
			return got, f
		}
	}
	if f := e.compare("the rows differ", e.schema.scans()); f != nil {
		return got, f
	}
	if before != nil {
		if after := e.results(s.probes); !slices.Equal(before, after) {
			return got, &failure{s.move + " changed a result", sprintf("before: %q\n after: %q", before, after)}
		}
	}
	return got, nil
}

func compareOutcomes(s step, got, want postgres.Outcome) *failure {
	if s.subjectSQL != "" {
		// The statements differ, and so may their tags.
		got.Lines, want.Lines = []string{sqlstate(got)}, []string{sqlstate(want)}
	}
	if diff := postgres.Difference(got, want); diff != "" {
		return &failure{sprintf("%s gave %s, not %s", s.move, sqlstate(got), sqlstate(want)), diff}
	}

	gotFirings, wantFirings := got.Infos, want.Infos
	if !writesOneRow(s.sql) {
		gotFirings, wantFirings = slices.Sorted(slices.Values(gotFirings)), slices.Sorted(slices.Values(wantFirings))
	}
	if !slices.Equal(gotFirings, wantFirings) {
		return &failure{"other triggers fired", sprintf(" got %q\nwant %q", gotFirings, wantFirings)}
	}
	return nil
}

// refusedForOtherReasons reports whether both servers found fault with a statement, but not the same
// fault. A random statement often has two, and nothing says which is to be named. A run prints these,
// and fails if there are many.
func refusedForOtherReasons(got, want postgres.Outcome) bool {
	return got.Err != nil && want.Err != nil && got.Err.Code != want.Err.Code && got.Err.Code != internalError
}

// inconclusive is the kind of failure after which the databases differ through no fault of the subject.
const inconclusive = "inconclusive"

// limitsOfPostgreSQL match its messages for valid statements that it refuses by an accident of how it is built.
var limitsOfPostgreSQL = regexp.MustCompile(strings.Join([]string{
	`could not determine which collation`, // lower('a') in a generated column
	`of type record has wrong type`,       // a generated column of a domain, in a partition with a check
	`unsafe use of new value`,             // of an enum, in the transaction that added it
	`has pending trigger events`,          // it also defers the check of a NULL key, which has nothing to check
}, "|"))

func isOwnLimitOfPostgreSQL(o postgres.Outcome) bool {
	return o.Err != nil && (o.Err.Code == internalError || limitsOfPostgreSQL.MatchString(o.Err.Message))
}

func sqlstate(o postgres.Outcome) string {
	if o.Err == nil {
		return "success"
	}
	return o.Err.Code
}

// writesOneRow recognizes the statements whose triggers come in one order only.
func writesOneRow(sql string) bool {
	return strings.HasSuffix(sql, oneRowMark)
}

// compareCatalogs reads the schema anew. Where the subject's tables are partitioned and the
// reference's are not, the catalogs differ by design.
func (e *episode) compareCatalogs() *failure {
	wanted := e.reference.runAll(catalogQueries)
	e.schema = parseSchema(wanted)
	if e.on.reference != e.on.oracle {
		return nil
	}
	return e.compareWith("the catalogs differ", catalogQueries, wanted)
}

func (e *episode) compare(kind string, queries []string) *failure {
	wanted := e.reference.runAll(queries)
	if len(wanted) > 0 {
		e.txStatus = wanted[len(wanted)-1].TxStatus
	}
	return e.compareWith(kind, queries, wanted)
}

func (e *episode) compareWith(kind string, queries []string, wanted []postgres.Outcome) *failure {
	for i, got := range e.subject.runAll(queries) {
		if diff := postgres.Difference(got, wanted[i]); diff != "" {
			return &failure{kind, sprintf("%.70s\n%s", queries[i], diff)}
		}
	}
	return nil
}

// results returns the subject's rows for each relation and probe, without any name.
func (e *episode) results(probes []string) []string {
	queries := append(e.schema.scans(), probes...)
	results := []string{}
	for _, outcome := range e.subject.runAll(queries) {
		if outcome.Err != nil {
			e.reference.run(failTransaction) // so that the two transactions stay in step
		}
		rows := outcome.Lines[:len(outcome.Lines)-1]
		results = append(results, strings.Join(rows, "\n"))
	}
	slices.Sort(results)
	return results
}

// finish checks the subject's data against its definitions.
func (e *episode) finish() *failure {
	if err := dbcheck.Run(e.subject.t.Context(), e.subject.conn); err != nil {
		return &failure{"an invariant is broken", err.Error()}
	}
	return nil
}

// documentedLimits are the messages for what PostgreSQL can do and docs/schema.md says that
// Quorate cannot. The generator still asks for these, and a run counts them.
var documentedLimits = []string{
	"a foreign key to a partitioned table",
	`cannot alter type "r`, // a composite type that a column has
	"partitioning by the hash of type",
	"a view of a view that has triggers",
}

// documentedLimit returns the limit that a statement met, if any.
func documentedLimit(o postgres.Outcome) string {
	for _, limit := range documentedLimits {
		if o.Err != nil && o.Err.Code == "0A000" && strings.Contains(o.Err.Message, limit) {
			return limit
		}
	}
	return ""
}
