package schemas

import (
	"slices"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// replay takes recorded steps in a new episode. It compares only at the last, which is much quicker.
func replay(t *testing.T, on servers, steps []step) *failure {
	e := newEpisode(t, on)
	defer e.close()
	earlier, last := steps[:len(steps)-1], steps[len(steps)-1]
	outcomes := e.subject.runAll(each(earlier, step.forSubject))
	for i, want := range e.reference.runAll(each(earlier, step.forReference)) {
		if (outcomes[i].Err == nil) != (want.Err == nil) {
			return nil // Without the steps that were dropped, this is another story.
		}
		e.txStatus = want.TxStatus
	}
	if e.txStatus != failed {
		e.schema = parseSchema(e.reference.runAll(catalogQueries))
	}
	if _, f := e.take(last); f != nil {
		return f
	}
	return e.finish()
}

// shrink drops runs of steps, ever shorter ones, for as long as the episode fails in the same way.
func shrink(t *testing.T, on servers, steps []step, original *failure) ([]step, *failure) {
	last := original
	for length := len(steps) / 2; length > 0; length /= 2 {
		for start := len(steps) - 1 - length; start > -length; start -= length {
			if start+length >= len(steps) {
				continue
			}
			shorter := slices.Delete(slices.Clone(steps), max(start, 0), start+length)
			if f := replay(t, on, shorter); f != nil && f.kind == original.kind {
				steps, last = shorter, f
			}
		}
	}
	return steps, last
}

// script writes steps out for psql, as the subject runs them. It needs the prelude before it.
func script(steps []step) string {
	return strings.Join(each(steps, step.forSubject), ";\n") + ";\n"
}

// shuffleRows has PostgreSQL meet the rows of each table in another order. An update that changes
// nothing moves a row within the heap. It fires no trigger here, and leaves alone a row that
// breaks a NOT VALID constraint.
const shuffleRows = `DO $$
DECLARE
	t regclass;
	place tid;
BEGIN
	SET LOCAL session_replication_role = replica;
	FOR t IN SELECT oid FROM pg_class WHERE relkind = 'r' AND relnamespace IN ('public'::regnamespace, 'other'::regnamespace) LOOP
		FOR place IN EXECUTE format('SELECT ctid FROM %s ORDER BY random()', t) LOOP
			BEGIN
				EXECUTE format('UPDATE %s SET id = id WHERE ctid = $1', t) USING place;
			EXCEPTION WHEN others THEN
			END;
		END LOOP;
	END LOOP;
	SET LOCAL session_replication_role = origin;
END $$;
SET enable_indexscan = off;
SET enable_bitmapscan = off`

// dependsOnRowOrder reports whether the last step has no one outcome: whether PostgreSQL itself
// answers otherwise, or leaves other rows, once it meets the rows in another order.
func dependsOnRowOrder(t *testing.T, on servers, steps []step) bool {
	const tries = 12
	earlier, last := steps[:len(steps)-1], steps[len(steps)-1]
	outcomeAfter := func(preparation string) []string {
		d := newDatabase(t, on.oracle)
		defer d.drop()
		d.runAll(each(earlier, step.forReference))
		d.run(preparation)
		outcomes := []postgres.Outcome{d.run(last.sql)}
		lines := outcomes[0].Infos
		if !writesOneRow(last.sql) {
			slices.Sort(lines)
		}
		outcomes = append(outcomes, d.runAll(parseSchema(d.runAll(catalogQueries)).scans())...)
		for _, o := range outcomes {
			lines = append(lines, o.Lines...)
		}
		return lines
	}
	first := outcomeAfter("")
	for range tries {
		if !slices.Equal(outcomeAfter(shuffleRows), first) {
			return true
		}
	}
	return false
}
