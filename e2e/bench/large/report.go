package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/e2e/internal/deployment"
)

// A figure is something that a trial records. Less is better.
type figure string

const (
	seconds          figure = "time, s"
	secondsUntilIdle figure = "time until idle, s"
	cpuSeconds       figure = "CPU, s"
	writtenMiB       figure = "written by a member, MiB"
	peakMiB          figure = "memory of a member, MiB"
	longestWriteMs   figure = "longest small write, ms"
	p99WriteMs       figure = "p99 of small writes, ms"
	failedWrites     figure = "failed small writes"
	lostLeases       figure = "lost leases"
	elections        figure = "elections"
	snapshots        figure = "copies of the store"
	cpuGrowth        figure = "CPU over that of a tenth"
)

// A target is a figure to show, and the most that Quorate's may be.
type target struct {
	figure figure
	kind   targetKind
	limit  float64
}

type targetKind int

const (
	noLimit  targetKind = iota
	absolute            // in the figure's unit
	relative            // as a multiple of the peer's
)

func shown(f figure) target                    { return target{f, noLimit, 0} }
func atMost(f figure, limit float64) target    { return target{f, absolute, limit} }
func timesPeer(f figure, ratio float64) target { return target{f, relative, ratio} }

func (t target) String() string {
	switch t.kind {
	case absolute:
		return "≤ " + deployment.Round(t.limit)
	case relative:
		return fmt.Sprintf("ratio ≤ %.2f", t.limit)
	default:
		return ""
	}
}

// verdict is empty if there is no limit, or if that needs a figure of the peer which is lacking.
func (t target) verdict(ours, theirs outcome) string {
	if t.kind == noLimit {
		return ""
	}
	value, recorded := ours.figures[t.figure]
	if ours.err != nil || !recorded {
		return "**failed**"
	}
	limit := t.limit
	if t.kind == relative {
		peer, recorded := theirs.figures[t.figure]
		if theirs.err != nil || !recorded {
			return ""
		}
		limit *= peer
	}
	if value > limit {
		return "**missed**"
	}
	return "met"
}

// printTable writes Markdown. A ratio is Quorate's figure over the peer's.
func printTable(out io.Writer, comparisons []comparison) {
	if *scale != 1 {
		fmt.Fprintf(out, "\nAt %g of the full size:\n", *scale)
	}
	fmt.Fprint(out, "\n| work | members | peer | figure | Quorate | peer's | ratio | target | |\n|---|--:|---|---|--:|--:|--:|---|---|\n")
	for _, c := range comparisons {
		heading := fmt.Sprintf("%s | %d | %s", c.name, c.size, deployment.Names[c.peer])
		for _, t := range c.targets {
			ratio := ""
			if ours, theirs := c.ours.figures[t.figure], c.theirs.figures[t.figure]; ours > 0 && theirs > 0 {
				ratio = fmt.Sprintf("%.2f", ours/theirs)
			}
			fmt.Fprintf(out, "| %s | %s | %s | %s | %s | %s | %s |\n",
				heading, t.figure, c.ours.cell(t.figure), c.theirs.cell(t.figure), ratio, t, t.verdict(c.ours, c.theirs))
			heading = "| |"
		}
	}
}

func (o outcome) cell(f figure) string {
	value, recorded := o.figures[f]
	switch {
	case recorded:
		return deployment.Round(value)
	case o.err != nil:
		return "failed"
	}
	return ""
}

// describe is for the lines that tell of progress.
func describe(figures map[figure]float64) string {
	var parts []string
	for _, f := range slices.Sorted(maps.Keys(figures)) {
		parts = append(parts, fmt.Sprintf("%s: %s", f, deployment.Round(figures[f])))
	}
	return strings.Join(parts, "; ")
}
