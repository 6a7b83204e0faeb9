package main

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

var growths = []workload{
	growth("array-assign", "a[i] := i 50,000 times in PL/pgSQL", 50_000, assignElements),
	growth("listen", "LISTEN on 2,000 channels", 2_000, listen),
	growth("roles", "5,000 roles, made one by one", 5_000, createRoles),
	growth("add-column", "1,500 columns, added one by one", 1_500, addColumns),
}

// A sizedWork returns statements that do some work n times, with names that have a prefix. The
// last fails if the work was not done.
type sizedWork func(prefix string, n int) []string

// growth is a workload that compares the CPU time of some work with that of a tenth of it.
func growth(name, about string, size int, work sizedWork) workload {
	return workload{name: name, about: about, targets: []target{atMost(cpuGrowth, 12), shown(cpuSeconds)}, run: func(t *trial) error {
		tenth := scaled(size / 10)
		if err := t.Execute(work("warm", max(1, tenth/10))...); err != nil {
			return err
		}
		small, smallErr := t.cpuOf(work("small", tenth))
		var large time.Duration
		largeErr := t.profiled(func() (err error) {
			large, err = t.cpuOf(work("large", 10*tenth))
			return err
		})
		t.figures[cpuSeconds] = large.Seconds()
		if small > 0 { // PostgreSQL's clock may not have ticked.
			t.figures[cpuGrowth] = large.Seconds() / small.Seconds()
		}
		return cmp.Or(smallErr, largeErr)
	}}
}

// cpuOf leaves out the wait for the servers to be idle again. What they use while idle would
// outweigh the smaller work, and so flatter the ratio.
func (t *trial) cpuOf(statements []string) (time.Duration, error) {
	idleErr := t.AwaitIdle(idleness)
	before, _, beforeErr := t.Usage()
	err := t.Execute(statements...)
	after, _, afterErr := t.Usage()
	return after - before, cmp.Or(idleErr, beforeErr, err, afterErr)
}

// numbered returns n statements, whose format takes the prefix and a number.
func numbered(format, prefix string, n int) []string {
	statements := make([]string, n)
	for i := range statements {
		statements[i] = fmt.Sprintf(format, prefix, i)
	}
	return statements
}

func assertion(query string, want int) string {
	return fmt.Sprintf("DO $$ BEGIN ASSERT (%s) = %d; END $$", query, want)
}

func assignElements(_ string, n int) []string {
	return []string{fmt.Sprintf(`DO $$ DECLARE a int[]; BEGIN
		FOR i IN 1..%d LOOP a[i] := i; END LOOP;
		ASSERT cardinality(a) = %[1]d AND a[%[1]d] = %[1]d;
	END $$`, n)}
}

func listen(prefix string, n int) []string {
	return append(numbered("LISTEN %s_%d", prefix, n), assertion("SELECT count(*) FROM pg_listening_channels()", n))
}

func createRoles(prefix string, n int) []string {
	return append(numbered("CREATE ROLE %s_%d", prefix, n),
		assertion("SELECT count(*) FROM pg_roles WHERE rolname LIKE '"+prefix+"%'", n))
}

func addColumns(prefix string, n int) []string {
	return slices.Concat(
		[]string{"CREATE TABLE " + prefix + " ()"},
		numbered("ALTER TABLE %s ADD c%d int", prefix, n),
		[]string{assertion("SELECT count(*) FROM pg_attribute WHERE attnum > 0 AND attrelid = '"+prefix+"'::regclass", n)})
}
