package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"text/tabwriter"

	"github.com/quoratedb/quorate/e2e/harness"
)

type figure int

const (
	cpuMicros figure = iota // of all members, for one operation
	throughput
	p50Millis
	p99Millis
	peakMiB // of all members
	figures
)

// A result is one round on one server.
type result [figures]float64

type row struct {
	workload string
	members  int
	peer     harness.Kind
	results  map[harness.Kind][]result
}

// summary returns a figure's median over the rounds, and half of its range as
// a share of that.
func summary(results []result, f figure) (median, spread float64) {
	values := make([]float64, len(results))
	for i, r := range results {
		values[i] = r[f]
	}
	slices.Sort(values)
	median = (values[(len(values)-1)/2] + values[len(values)/2]) / 2
	return median, (values[len(values)-1] - values[0]) / 2 / median
}

func printTable(out io.Writer, rows []row) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(w, "workload\tmembers\tserver\tCPU µs/op\top/s\tp50 ms\tp99 ms\tpeak MiB\t")
	for _, r := range rows {
		for _, kind := range []harness.Kind{harness.Quorate, r.peer} {
			if len(r.results[kind]) == 0 {
				continue
			}
			fmt.Fprintf(w, "%s\t%d\t%s\t", r.workload, r.members, kind)
			for f := range figures {
				median, spread := summary(r.results[kind], f)
				fmt.Fprintf(w, "%s ±%.0f%%\t", round(median), 100*spread)
			}
			fmt.Fprintln(w)
		}
		if len(r.results) < 2 {
			continue
		}
		fmt.Fprintf(w, "%s\t%d\tratio\t", r.workload, r.members)
		for f := range figures {
			ours, _ := summary(r.results[harness.Quorate], f)
			theirs, _ := summary(r.results[r.peer], f)
			ratio := theirs / ours
			if f == throughput {
				ratio = 1 / ratio
			}
			fmt.Fprintf(w, "%.2fx\t", ratio)
		}
		fmt.Fprintln(w)
	}
	return w.Flush()
}

// round keeps three significant digits, or all of those before the point.
func round(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}
