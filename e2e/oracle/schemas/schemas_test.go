// Package schemas mixes random DDL with random writes, and holds Quorate to three rules:
//
//   - It answers as real PostgreSQL does, fires the same triggers, and ends with the same rows.
//   - A new index, a new overload or a rename changes no result.
//   - A partitioned table behaves as a plain one.
//
// A run is made of episodes. Each starts with two empty databases, the subject and the reference,
// and takes the same steps on both. The generator keeps no model of the schema: after each step it
// reads the reference's catalog. At an episode's end the subject's data is checked against its own
// definitions. An episode that fails is shrunk, and printed as a script for psql.
package schemas

import (
	"flag"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

var (
	seed        = flag.Uint64("seed", 1, "of the generator")
	stepCount   = flag.Int("steps", 0, "how many to take (default 20000, or 2000 with -short)")
	shrinks     = flag.Bool("shrink", true, "drop the steps that a failure does not need")
	maxFailures = flag.Int("failures", 5, "how many failed episodes end a run")
)

// episodeSteps is long enough for a schema to grow tangled, and short enough to shrink.
const episodeSteps = 250

func TestBesidePostgreSQL(t *testing.T) {
	oracle := startPostgreSQL(t)
	run(t, servers{subject: startQuorate(t), reference: oracle, oracle: oracle}, mixedMoves)
}

// Here the reference is Quorate too. Its tables are plain, while the subject's are partitioned.
func TestPartitionedTableBehavesAsPlain(t *testing.T) {
	url := startQuorate(t)
	run(t, servers{subject: url, reference: url, oracle: startPostgreSQL(t)}, partitionedTwinMoves)
}

func startPostgreSQL(t *testing.T) string {
	return postgres.New(t, "jit=off", "autovacuum=off", "log_min_error_statement=panic").URL
}

func startQuorate(t *testing.T) string {
	return harness.New(t, harness.Options{Size: 1}).Members[0].SQLURL
}

// coverage counts what a run has exercised.
type coverage struct {
	steps, succeeded, triggersFired int
	// inconclusive has the reason for each episode that ended early, at a statement that PostgreSQL cannot judge.
	inconclusive []string
	otherReasons []string
	// byMove counts the steps that succeeded, and unsupported those that met a documented limit.
	byMove, unsupported map[string]int
}

func run(t *testing.T, on servers, moves []move) {
	wanted := *stepCount
	if wanted == 0 && testing.Short() {
		wanted = 2000
	} else if wanted == 0 {
		wanted = 20_000
	}
	counts := coverage{byMove: map[string]int{}, unsupported: map[string]int{}}
	failures := 0
	for number := uint64(0); counts.steps < wanted && failures < *maxFailures; number++ {
		g := &generator{Rand: rand.New(rand.NewPCG(*seed, number)), moves: moves, forTwins: on.reference != on.oracle}
		steps, failure := playEpisode(t, on, g, &counts)
		if failure == nil {
			continue
		}
		if failure.kind == inconclusive {
			counts.inconclusive = append(counts.inconclusive, failure.detail)
			continue
		}
		if dependsOnRowOrder(t, on, steps) {
			counts.inconclusive = append(counts.inconclusive, "row order")
			continue
		}
		failures++
		if *shrinks {
			steps, failure = shrink(t, on, steps, failure)
		}
		t.Errorf("seed %d, episode %d:\n%s%v", *seed, number, script(steps), failure)
	}
	counts.report(t)
}

// playEpisode takes generated steps until the episode ends or fails, and returns them.
func playEpisode(t *testing.T, on servers, g *generator, counts *coverage) ([]step, *failure) {
	e := newEpisode(t, on)
	defer e.close()
	defer func() { counts.otherReasons = append(counts.otherReasons, e.otherReasons...) }()
	var steps []step
	for range episodeSteps {
		next := g.next(e.schema, e.txStatus)
		outcome, failure := e.take(next)
		next.skipped = documentedLimit(outcome) != ""
		steps = append(steps, next)
		if failure != nil {
			counts.steps++
			return steps, failure
		}
		counts.add(next, outcome)
	}
	return steps, e.finish()
}

func (c *coverage) add(s step, outcome postgres.Outcome) {
	if limit := documentedLimit(outcome); limit != "" {
		c.unsupported[limit]++
		return
	}
	c.steps++
	c.triggersFired += len(outcome.Infos)
	if outcome.Err == nil {
		c.succeeded++
		c.byMove[s.move]++
	}
}

func (c *coverage) report(t *testing.T) {
	t.Logf("of %d steps, %d succeeded; %d triggers fired; %d were inconclusive %q",
		c.steps, c.succeeded, c.triggersFired, len(c.inconclusive), c.inconclusive)
	t.Logf("%d were refused by both, for different reasons:\n%s", len(c.otherReasons), strings.Join(c.otherReasons, "\n"))
	if len(c.otherReasons)*200 > c.steps {
		t.Error("those are too many to be statements with two faults")
	}
	var lines strings.Builder
	for _, name := range slices.Sorted(maps.Keys(c.byMove)) {
		lines.WriteString(sprintf("\n%8d %s", c.byMove[name], name))
	}
	for _, limit := range slices.Sorted(maps.Keys(c.unsupported)) {
		lines.WriteString(sprintf("\n%8d more were refused: %s", c.unsupported[limit], limit))
	}
	t.Log(lines.String())
	if c.succeeded*2 < c.steps || c.triggersFired*50 < c.steps || len(c.inconclusive)*episodeSteps*2 > c.steps {
		t.Error("too few of the steps test anything")
	}
}
