// Sqlbench times queries on one Quorate member beside real PostgreSQL:
//
//	go run ./bench/queries                   # every query, at 10,000 and 1,000,000 rows
//	go run ./bench/queries -run 'join' -rows 100000
//	go run ./bench/queries -partitions 1000,10000   # what partitions cost, and to define so many
//
// PostgreSQL has no parallel workers and no JIT, and the same work_mem as
// Quorate. One client runs each query on the two servers in turn, with the same
// parameters, and compares the answers. Figures are medians over the rounds,
// and a ratio is Quorate's time over PostgreSQL's: below 1 is faster.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

var (
	pattern         = flag.String("run", "", "run the queries whose name matches this regular expression")
	sizes           = flag.String("rows", "10000,1000000", "the sizes of the larger table")
	partitionCounts = flag.String("partitions", "", "measure partitioned tables instead, and define tables with these `numbers` of partitions")
	binary          = flag.String("binary", "", "the `path` of the Quorate to measure, instead of a fresh build")
	rounds          = flag.Int("rounds", 5, "how many times to measure each query")
	duration        = flag.Duration("duration", 200*time.Millisecond, "how long a round repeats a query, at least")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	harness.AsReleased = true
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

// parseCounts reads the list that a flag was given.
func parseCounts(name, list string) ([]int, error) {
	var counts []int
	for text := range strings.SplitSeq(list, ",") {
		count, err := strconv.Atoi(text)
		if err != nil || count < 100 {
			return nil, fmt.Errorf("-%s: %q is not a number of at least 100", name, text)
		}
		counts = append(counts, count)
	}
	return counts, nil
}

func run(ctx context.Context) error {
	if *partitionCounts != "" {
		counts, err := parseCounts("partitions", *partitionCounts)
		if err != nil {
			return err
		}
		return runPartitions(ctx, counts)
	}
	rowCounts, err := parseCounts("rows", *sizes)
	if err != nil {
		return err
	}
	selected, err := regexp.Compile(*pattern)
	if err != nil {
		return err
	}
	out := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(out, "query\trows\tQuorate ms\tPostgreSQL ms\tratio\tQuorate CPU ms\tPostgreSQL CPU ms\tratio\t")
	for _, rows := range rowCounts {
		err = compareAll(ctx, rows, selected, func(name string, ours, theirs timing) {
			log.Printf("%s at %d rows: %v of CPU beside %v", name, rows, ours.cpu, theirs.cpu)
			fmt.Fprintf(out, "%s\t%d\t%s%s\n", name, rows, cells(ours.wall, theirs.wall), cells(ours.cpu, theirs.cpu))
		})
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

func cells(ours, theirs time.Duration) string {
	return fmt.Sprintf("%.3f\t%.3f\t%.2f\t", ours.Seconds()*1000, theirs.Seconds()*1000, ours.Seconds()/theirs.Seconds())
}

// compareAll loads fresh servers, and reports on that and on each selected query.
func compareAll(ctx context.Context, rows int, selected *regexp.Regexp, report func(name string, ours, theirs timing)) error {
	ours, err := startQuorate(ctx)
	if err != nil {
		return err
	}
	defer ours.stop()
	theirs, err := startPostgres(ctx)
	if err != nil {
		return err
	}
	defer theirs.stop()

	var loads [2]timing
	for i, s := range []*server{ours, theirs} {
		loads[i], err = s.loadFully(ctx, schema(rows))
		if err != nil {
			return err
		}
	}
	report("load", loads[0], loads[1])
	for _, w := range workloads {
		if !selected.MatchString(w.name) {
			continue
		}
		timings, err := compare(ctx, w, rows, [2]*server{ours, theirs})
		if err != nil {
			return fmt.Errorf("%s at %d rows: %w", w.name, rows, err)
		}
		report(w.name, timings[0], timings[1])
	}
	return nil
}
