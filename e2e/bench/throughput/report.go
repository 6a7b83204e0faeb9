package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/e2e/internal/deployment"
	"github.com/quoratedb/quorate/e2e/internal/harness"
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
	workload
	members int
	results map[harness.Kind][]result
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

// ratio is above 1 where Quorate does better.
func (r row) ratio(f figure) float64 {
	ours, _ := summary(r.results[harness.Quorate], f)
	theirs, _ := summary(r.results[r.peer()], f)
	if f == throughput {
		return ours / theirs
	}
	return theirs / ours
}

// printTables writes Markdown, with a table for each peer. A cell has Quorate's figure first.
func printTables(out io.Writer, rows []row) {
	for _, peer := range []harness.Kind{harness.Etcd, deployment.PostgreSQL} {
		heading := "\n| beside " + deployment.Names[peer] + " | members | CPU µs | ratio | per second | ratio | p50 ms | p99 ms | peak MiB |\n" +
			"|---|--:|--:|--:|--:|--:|--:|--:|--:|\n"
		for _, r := range rows {
			if r.peer() != peer {
				continue
			}
			fmt.Fprintf(out, "%s| %s | %d |", heading, r.name, r.members)
			for f := range figures {
				fmt.Fprint(out, r.cells(f))
			}
			fmt.Fprintln(out)
			heading = ""
		}
	}
}

func (r row) cells(f figure) string {
	var both []string
	for _, kind := range []harness.Kind{harness.Quorate, r.peer()} {
		if results := r.results[kind]; len(results) > 0 {
			median, spread := summary(results, f)
			text := deployment.Round(median)
			if f <= throughput && len(results) > 1 {
				text += fmt.Sprintf(" ±%.0f%%", 100*spread)
			}
			both = append(both, text)
		}
	}
	cells := " " + strings.Join(both, " / ") + " |"
	switch {
	case f > throughput:
		return cells
	case len(both) < 2:
		return cells + " |"
	}
	return fmt.Sprintf("%s **%.2f** |", cells, r.ratio(f))
}
