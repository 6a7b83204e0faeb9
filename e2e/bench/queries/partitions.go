package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"text/tabwriter"
	"time"
)

const (
	days      = 365
	eventRows = days * 1000
	events    = "CREATE TABLE events (day date, id bigint, amount int, note text, PRIMARY KEY (day, id))"
	byDay     = " PARTITION BY RANGE (day)"
	// insertEvents takes the first id and the last. Each row is for another day than the one before it.
	insertEvents = "INSERT INTO events SELECT date '2026-01-01' + (g %% 365)::int, g, g %% 1000, md5(g::text) FROM generate_series(%s, %s) g"
)

var firstDay = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func anyDay(r *rand.Rand) time.Time { return firstDay.AddDate(0, 0, r.IntN(days)) }

func unusedID(r *rand.Rand) int64 { return eventRows + r.Int64N(1<<60) }

// The reads come first, while both tables have the same rows.
var partitionWorkloads = []workload{
	{name: "count all rows", sql: "SELECT count(*) FROM events"},
	{name: "filter all rows", sql: "SELECT count(*), max(note) FROM events WHERE amount = 7"},
	{name: "group all rows by day", sql: "SELECT max(total) FROM (SELECT sum(amount) total FROM events GROUP BY day) s"},
	{name: "sum one day", sql: "SELECT sum(amount) FROM events WHERE day = $1", args: func(r *rand.Rand, _ int) []any { return []any{anyDay(r)} }},
	{name: "one row by its key", sql: "SELECT note FROM events WHERE day = $1 AND id = $2", args: func(r *rand.Rand, _ int) []any {
		id := r.IntN(eventRows)
		return []any{firstDay.AddDate(0, 0, id%days), id}
	}},
	{name: "the latest ten rows", sql: "SELECT id FROM events ORDER BY day DESC, id DESC LIMIT 10"},
	{name: "insert one row", sql: "INSERT INTO events VALUES ($1, $2, 1, 'note')", args: func(r *rand.Rand, _ int) []any {
		return []any{anyDay(r), unusedID(r)}
	}},
	{name: "insert 3,650 rows", sql: fmt.Sprintf(insertEvents, "$1::bigint", "$1 + 3649"), args: func(r *rand.Rand, _ int) []any {
		return []any{unusedID(r)}
	}},
}

func createPartitions(count int) []string {
	statements := make([]string, count)
	for i := range statements {
		statements[i] = fmt.Sprintf("CREATE TABLE day%d PARTITION OF events FOR VALUES FROM ('%s') TO ('%s')",
			i, firstDay.AddDate(0, 0, i).Format(time.DateOnly), firstDay.AddDate(0, 0, i+1).Format(time.DateOnly))
	}
	return statements
}

type starter func(context.Context) (*server, error)

// runPartitions prints what partitions cost on each of the two servers.
func runPartitions(ctx context.Context, counts []int) error {
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	ours, err := partitionedBesidePlain(ctx, startQuorate)
	if err != nil {
		return err
	}
	theirs, err := partitionedBesidePlain(ctx, startPostgres)
	if err != nil {
		return err
	}
	fmt.Fprintln(out, "CPU ms\tQuorate, 365 partitions\tplain\tratio\tPostgreSQL, 365 partitions\tplain\tratio\t")
	for i, row := range ours {
		fmt.Fprintf(out, "%s\t%s%s\n", row.name, cells(row.first.cpu, row.second.cpu), cells(theirs[i].first.cpu, theirs[i].second.cpu))
	}

	fmt.Fprintln(out, "\ndefinition\tpartitions\tQuorate ms\tPostgreSQL ms\tratio\tQuorate CPU ms\tPostgreSQL CPU ms\tratio\t")
	for _, count := range counts {
		rows, err := defineBesidePostgres(ctx, count)
		if err != nil {
			return err
		}
		for _, row := range rows {
			fmt.Fprintf(out, "%s\t%d\t%s%s\n", row.name, count, cells(row.first.wall, row.second.wall), cells(row.first.cpu, row.second.cpu))
		}
	}
	return out.Flush()
}

// comparison is one piece of work, as it took on two servers.
type comparison struct {
	name          string
	first, second timing
}

// partitionedBesidePlain starts two servers of one kind, of which the first has its table partitioned.
func partitionedBesidePlain(ctx context.Context, start starter) ([]comparison, error) {
	var servers [2]*server
	var loads [2]timing
	for i, schema := range [][]string{append([]string{events + byDay}, createPartitions(days)...), {events}} {
		s, err := start(ctx)
		if err != nil {
			return nil, err
		}
		defer s.stop()
		servers[i] = s
		if _, err := s.loadFully(ctx, schema); err != nil {
			return nil, err
		}
		loads[i], err = s.loadFully(ctx, []string{fmt.Sprintf(insertEvents, "0", fmt.Sprint(eventRows-1))})
		if err != nil {
			return nil, err
		}
		if _, err := s.loadFully(ctx, []string{"VACUUM ANALYZE"}); err != nil {
			return nil, err
		}
	}
	rows := []comparison{{"load 365,000 rows", loads[0], loads[1]}}
	for _, w := range partitionWorkloads {
		timings, err := compare(ctx, w, eventRows, servers)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.name, err)
		}
		rows = append(rows, comparison{w.name, timings[0], timings[1]})
	}
	return rows, nil
}

// defineBesidePostgres creates partitions, each in a transaction of its own, beside a default one.
func defineBesidePostgres(ctx context.Context, count int) ([]comparison, error) {
	steps := []struct {
		name       string
		statements []string
	}{
		{"create", append([]string{events + byDay, "CREATE TABLE rest PARTITION OF events DEFAULT"}, createPartitions(count)...)},
		{"index", []string{"CREATE INDEX ON events (amount)"}},
		{"first query", []string{"SELECT * FROM events WHERE day = '2026-01-05'"}},
		{"add a column", []string{"ALTER TABLE events ADD extra int DEFAULT 1 CHECK (extra > 0)"}},
		{"drop", []string{"DROP TABLE events"}},
	}
	timings := make([][2]timing, len(steps))
	for i, start := range []starter{startQuorate, startPostgres} {
		s, err := start(ctx)
		if err != nil {
			return nil, err
		}
		defer s.stop()
		for j, step := range steps {
			timings[j][i], err = s.loadFully(ctx, step.statements)
			if err != nil {
				return nil, err
			}
		}
	}
	rows := make([]comparison, len(steps))
	for j, step := range steps {
		rows[j] = comparison{step.name, timings[j][0], timings[j][1]}
	}
	return rows, nil
}
