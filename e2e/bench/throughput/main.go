// Bench measures Quorate beside real etcd, through the official client, and
// beside real PostgreSQL, through pgbench, sysbench, psql and pgx:
//
//	go run ./bench/throughput                      # the standard workloads, on 1 and 3 members
//	go run ./bench/throughput -run 'put|get' -members 3
//	go run ./bench/throughput -list
//
// Each workload gets a fresh cluster of each server, with default settings and
// fsync on, and the two take turns. Answers are checked. Figures are medians over the
// rounds, and a ratio above 1 is in Quorate's favour.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

var (
	pattern  = flag.String("run", "", "run the workloads whose whole name matches this regular expression, not the standard ones")
	list     = flag.Bool("list", false, "list the workloads")
	members  = flag.String("members", "1,3", "the cluster sizes")
	alone    = flag.Bool("alone", false, "measure Quorate without its peer")
	rounds   = flag.Int("rounds", 3, "how many times to measure each")
	duration = flag.Duration("duration", 5*time.Second, "how long to measure, after a warm-up of half of that")
	sharing  = flag.Int("sharing", 16, "how many clients share a connection")
	program  = flag.String("binary", "", "the `path` of the Quorate to measure, instead of a fresh build")
	chart    = flag.String("chart", "", "draw the standard workloads in this SVG `file`")
	profiles = flag.String("profile", "", "save CPU profiles of Quorate's members in this `directory`")
	guide    = flag.String("pgo", "", "merge all the profiles in that directory into this `file`, for the compiler")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	harness.AsReleased = true
	debug.SetGCPercent(800) // leave the shared cores to the servers
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	selected, err := regexp.Compile("^(" + *pattern + ")$")
	if err != nil {
		return err
	}
	if *guide != "" && *profiles == "" {
		return errors.New("-pgo needs -profile")
	}
	var rows []row
	var failed error // One workload that fails must not cost the figures of the others.
	for _, w := range workloads {
		if *list {
			fmt.Printf("%-16s %s\n", w.name, w.about)
			continue
		}
		if *pattern == "" && w.extra || *pattern != "" && !selected.MatchString(w.name) {
			continue
		}
		for field := range strings.SplitSeq(*members, ",") {
			size, err := strconv.Atoi(field)
			if err != nil {
				return fmt.Errorf("-members: %w", err)
			}
			if r, err := compare(w, size); err != nil {
				failed = errors.Join(failed, err)
			} else {
				rows = append(rows, r)
			}
		}
	}
	if *list {
		return nil
	}
	if len(rows) == 0 && failed == nil {
		return fmt.Errorf("no workload matches %q", *pattern)
	}
	printTables(os.Stdout, rows)
	if *chart != "" {
		failed = errors.Join(failed, writeChart(*chart, rows))
	}
	if *guide != "" {
		failed = errors.Join(failed, writeGuide(*guide))
	}
	return failed
}

// compare alternates between the servers, so that a change in the machine's
// mood falls on both.
func compare(w workload, size int) (row, error) {
	r := row{workload: w, members: size, results: map[harness.Kind][]result{}}
	if !w.once {
		return r, r.measure(*rounds)
	}
	for range *rounds {
		if err := r.measure(1); err != nil {
			return r, err
		}
	}
	return r, nil
}

// measure adds some rounds on one fresh pair of servers.
func (r row) measure(rounds int) error {
	kinds := []harness.Kind{harness.Quorate, r.peer()}
	if *alone {
		kinds = kinds[:1]
	}
	subjects := make([]subject, len(kinds))
	for round := range rounds {
		for i, kind := range kinds {
			s := &subjects[i]
			name := fmt.Sprintf("%s on %d of %s", r.name, r.members, kind)
			if round == 0 {
				defer s.close()
				if err := s.start(r.workload, kind, r.members); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
			}
			take := s.round
			if *profiles != "" && kind == harness.Quorate && !r.secure {
				take = func() (result, error) { return s.profiledRound(r.workload) }
			}
			res, err := take()
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			log.Printf("%s: %.0f/s, %.1f µs of CPU each", name, res[throughput], res[cpuMicros])
			r.results[kind] = append(r.results[kind], res)
		}
	}
	return nil
}
