package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
)

// timing is the time that one run takes, and the server's CPU time for it.
type timing struct{ wall, cpu time.Duration }

// measure times work, which reports how many runs it made.
func (s *server) measure(work func() (runs int, err error)) (timing, error) {
	before, cpuErr := s.cpu()
	start := time.Now()
	runs, err := work()
	wall := time.Since(start)
	after, afterErr := s.cpu()
	if err := errors.Join(err, cpuErr, afterErr); err != nil {
		return timing{}, err
	}
	return timing{wall / time.Duration(runs), (after - before) / time.Duration(runs)}, nil
}

func (s *server) load(ctx context.Context, statements []string) (timing, error) {
	return s.measure(func() (int, error) {
		for _, statement := range statements {
			if _, err := s.conn.Exec(ctx, statement); err != nil {
				return 0, fmt.Errorf("%s: %w", statement, err)
			}
		}
		return 1, nil
	})
}

// loadFully is load, with the CPU time of the work that it leaves in the background.
func (s *server) loadFully(ctx context.Context, statements []string) (timing, error) {
	t, err := s.load(ctx, statements)
	if err != nil {
		return t, fmt.Errorf("load %s: %w", s.name, err)
	}
	background, err := s.awaitIdle()
	t.cpu += background
	return t, err
}

// awaitIdle waits for the work that a load leaves in the background, and returns
// the CPU time that this takes.
func (s *server) awaitIdle() (used time.Duration, err error) {
	const interval, idle = time.Second, 10 * time.Millisecond
	for range 60 {
		t, err := s.measure(func() (int, error) {
			time.Sleep(interval)
			return 1, nil
		})
		used += t.cpu
		if err != nil || t.cpu < idle {
			return used, err
		}
	}
	return used, nil
}

// answer runs a workload once, and returns its rows as text.
func (s *server) answer(ctx context.Context, w workload, r *rand.Rand, size int) (string, error) {
	sql := w.sql
	args := []any{pgx.QueryResultFormats{pgx.TextFormatCode}}
	if w.args != nil {
		args = append(args, w.args(r, size)...)
	}
	if w.text != nil {
		sql = w.text(r, size)
		args = []any{pgx.QueryExecModeSimpleProtocol}
	}
	rows, err := s.conn.Query(ctx, sql, args...)
	if err != nil {
		return "", err
	}
	var text []byte
	for rows.Next() {
		for _, value := range rows.RawValues() {
			text = append(append(text, value...), '|')
		}
	}
	return string(text), rows.Err()
}

// compare alternates between the servers, so that a change in the machine's
// mood falls on both. The first round only warms them up.
func compare(ctx context.Context, w workload, size int, servers [2]*server) (medians [2]timing, err error) {
	var timings [2][]timing
	for round := range *rounds + 1 {
		var answers [2][]string
		for i, s := range servers {
			r := rand.New(rand.NewPCG(uint64(round), 0))
			t, err := s.measure(func() (int, error) {
				for start := time.Now(); len(answers[i]) == 0 || time.Since(start) < *duration; {
					answer, err := s.answer(ctx, w, r, size)
					if err != nil {
						return 0, fmt.Errorf("%s: %w", s.name, err)
					}
					answers[i] = append(answers[i], answer)
				}
				return len(answers[i]), nil
			})
			if err != nil {
				return medians, err
			}
			timings[i] = append(timings[i], t)
		}
		for run := range min(len(answers[0]), len(answers[1])) {
			ours, theirs := answers[0][run], answers[1][run]
			if ours != theirs {
				return medians, fmt.Errorf("the answers differ: %.200s and %.200s", ours, theirs)
			}
		}
	}
	for i, all := range timings {
		medians[i] = timing{
			wall: median(all[1:], func(t timing) time.Duration { return t.wall }),
			cpu:  median(all[1:], func(t timing) time.Duration { return t.cpu }),
		}
	}
	return medians, nil
}

func median(timings []timing, of func(timing) time.Duration) time.Duration {
	slices.SortFunc(timings, func(a, b timing) int { return cmp.Compare(of(a), of(b)) })
	return of(timings[len(timings)/2])
}
