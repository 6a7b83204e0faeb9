package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// histogramBar matches a latency in milliseconds, and how many transactions had it.
var histogramBar = regexp.MustCompile(`(?m)^ *([\d.]+) \|\** *(\d+)$`)

// sysbench is oltp_read_write with 16 threads, on a million rows in four tables.
func sysbench(prepareMode string) *sqlWorkload {
	const rowsPerTable = 250_000
	run := func(db *database, args ...string) (string, error) {
		return postgres.Sysbench(db.URL, "oltp_read_write", append([]string{"--tables=4", fmt.Sprint("--table-size=", rowsPerTable)}, args...)...)
	}
	return &sqlWorkload{
		load: func(db *database) error { return cmp.Or(failure(run(db, "prepare")), db.Execute("VACUUM ANALYZE")) },
		drive: func(db *database, period time.Duration) (work, error) {
			// The default distribution has a few keys so hot that it measures the wait for deadlock detection.
			report, err := run(db, "--threads=16", "--rand-type=uniform", "--histogram", "--db-ps-mode="+prepareMode,
				fmt.Sprintf("--time=%.0f", max(period.Seconds(), 1)), "run")
			if err != nil {
				return work{}, err
			}
			done := work{operations: numberAfter(report, "transactions:")}
			for _, bar := range histogramBar.FindAllStringSubmatch(report, -1) {
				millis, _ := strconv.ParseFloat(bar[1], 64)
				count, _ := strconv.Atoi(bar[2])
				done.latencies = append(done.latencies, slices.Repeat([]float64{millis}, count)...)
			}
			done.perSecond = done.operations / numberAfter(report, "total time:")
			// Each transaction deletes a row and inserts it again.
			rows, err := db.Number("SELECT count(*) FROM sbtest1")
			if err == nil && (rows != rowsPerTable || len(done.latencies) == 0) {
				err = fmt.Errorf("a table has %.0f rows after:\n%s", rows, report)
			}
			return done, err
		},
	}
}
