package main

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/e2e/internal/deployment"
)

// The chart has a bar for each row's CPU ratio, on a logarithmic axis, from the line of parity.
const (
	chartWidth     = 760
	parityX        = 330
	pixelsPerTwice = 80
	barHeight      = 11
	workloadGap    = 6
)

func ratioX(ratio float64) float64 { return parityX + pixelsPerTwice*math.Log2(ratio) }

func writeChart(path string, rows []row) error {
	var bars strings.Builder
	y := 40.0
	text := func(x, y float64, anchor, content string) {
		fmt.Fprintf(&bars, `<text x="%.0f" y="%.0f" text-anchor="%s">%s</text>`+"\n", x, y, anchor, content)
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return r.extra || len(r.results) < 2 })
	for i, r := range rows {
		if i == 0 || r.peer() != rows[i-1].peer() {
			text(10, y+18, "start", `<tspan font-weight="bold">beside `+deployment.Names[r.peer()]+`</tspan>`)
			y += 22
		}
		if i == 0 || r.name != rows[i-1].name {
			y += workloadGap
			text(115, y+15, "end", r.name)
		}
		ratio := r.ratio(cpuMicros)
		color := "#9ecae1"
		if r.members > 1 {
			color = "#2166ac"
		}
		left := min(ratioX(ratio), parityX)
		right := max(ratioX(ratio), parityX)
		fmt.Fprintf(&bars, `<rect x="%.1f" y="%.0f" width="%.1f" height="%d" fill="%s"/>`+"\n", left, y, right-left, barHeight-1, color)
		text(right+4, y+9, "start", fmt.Sprintf(`<tspan font-size="10">%.2f</tspan>`, ratio))
		y += barHeight
	}
	text(10, 20, "start", "The peer's server CPU for an operation over Quorate's. Light: one member. Dark: three. Right of 1 is better.")
	var axis strings.Builder
	for ratio := 0.25; ratio <= 32; ratio *= 2 {
		fmt.Fprintf(&axis, `<path d="M%.0f 40V%.0f" stroke="#ddd"/>`+"\n", ratioX(ratio), y+6)
		text(ratioX(ratio), y+20, "middle", fmt.Sprint(ratio))
	}
	return os.WriteFile(path, fmt.Appendf(nil,
		`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%.0f" font-family="sans-serif" font-size="12">`+"\n"+
			`<rect width="100%%" height="100%%" fill="white"/>`+"\n%s%s</svg>\n", chartWidth, y+30, &axis, &bars), 0o644)
}
