package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// pgbench is one of pgbench's own scripts, at scale 10.
func pgbench(script, protocol string) *sqlWorkload {
	return &sqlWorkload{
		load: func(db *database) error { return failure(db.Tool("pgbench", "--initialize", "--scale=10")) },
		drive: func(db *database, period time.Duration) (work, error) {
			done, err := db.pgbench(period, "--builtin="+script, protocol)
			return done, cmp.Or(err, db.Connected(postgres.CheckPgbench))
		},
	}
}

func viaFollower(w *sqlWorkload) *sqlWorkload {
	w.viaFollower = true
	return w
}

// pgbench runs a script with 16 clients.
func (db *database) pgbench(period time.Duration, script, protocol string) (work, error) {
	logs, err := os.MkdirTemp("", "pgbench")
	if err != nil {
		return work{}, err
	}
	defer os.RemoveAll(logs)
	output, err := db.Tool("pgbench", "--no-vacuum", "--client=16", "--jobs=2", script, "--protocol="+protocol,
		fmt.Sprintf("--time=%.0f", max(period.Seconds(), 1)), "--log", "--sampling-rate=0.1", "--log-prefix="+filepath.Join(logs, "log"))
	if err != nil {
		return work{}, err
	}
	latencies, err := readLatencies(logs)
	if len(latencies) == 0 || numberAfter(output, "failed transactions: ") > 0 {
		err = cmp.Or(err, errors.New(output))
	}
	return work{numberAfter(output, "actually processed: "), numberAfter(output, "tps = "), latencies}, err
}

func numberAfter(text, label string) float64 {
	_, rest, _ := strings.Cut(text, label)
	number, _ := strconv.ParseFloat(strings.TrimSuffix(strings.Fields(rest + " 0")[0], "s"), 64)
	return number
}

// readLatencies returns those in pgbench's logs, in milliseconds and in order.
func readLatencies(dir string) (latencies []float64, err error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	for _, path := range paths {
		log, readErr := os.ReadFile(path)
		err = cmp.Or(err, readErr)
		for line := range strings.Lines(string(log)) {
			micros, parseErr := strconv.ParseFloat(strings.Fields(line)[2], 64)
			latencies = append(latencies, micros/1000)
			err = cmp.Or(err, parseErr)
		}
	}
	slices.Sort(latencies)
	return latencies, err
}
