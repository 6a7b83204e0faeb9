// Large measures loads, index builds, large writes and the stalls that they cause, beside real
// PostgreSQL or real etcd, and holds each figure against its target:
//
//	go run ./bench/large                                   # every workload, on 1 and 3 members
//	go run ./bench/large -run 'tpch.*' -members 1 -scale 0.1
//	go run ./bench/large -list
//
// Each workload gets fresh servers of each kind, with fsync on, and its answers are checked. A time
// is what the client waited. CPU time is that of all the servers, until they are idle again.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

var (
	pattern  = flag.String("run", ".*", "run the workloads whose whole name matches this regular expression")
	list     = flag.Bool("list", false, "list the workloads")
	members  = flag.String("members", "1,3", "the cluster sizes")
	scale    = flag.Float64("scale", 1, "shrink each workload to this `fraction`; the targets are meant for 1")
	program  = flag.String("binary", "", "the `path` of the Quorate to measure, instead of a fresh build")
	alone    = flag.Bool("alone", false, "measure only Quorate")
	profiles = flag.String("profile", "", "save CPU profiles of Quorate's members in this `directory`")
	dataDir  = flag.String("data", "", "keep the generated files of TPC-H in this `directory` (default e2e/.bin/tpch)")
)

var workloads = slices.Concat(loads, rowChanges, stalls, catchUps, growths)

func main() {
	log.SetFlags(0)
	flag.Parse()
	harness.AsReleased = true
	if *dataDir == "" {
		*dataDir = filepath.Join(harness.Root(), ".bin", "tpch")
	}
	if *list {
		for _, w := range workloads {
			fmt.Printf("%-16s %s\n", w.name, w.about)
		}
		return
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	selected, err := regexp.Compile("^(" + *pattern + ")$")
	if err != nil {
		return err
	}
	if *scale <= 0 || *scale > 1 {
		return errors.New("-scale must be above 0, and at most 1")
	}
	var sizes []int
	for field := range strings.SplitSeq(*members, ",") {
		size, err := strconv.Atoi(field)
		if err != nil {
			return fmt.Errorf("-members: %w", err)
		}
		sizes = append(sizes, size)
	}
	var comparisons []comparison
	var failed error // One workload that fails must not cost the figures of the others.
	for _, w := range workloads {
		for _, size := range sizes {
			if selected.MatchString(w.name) && size >= w.minMembers {
				c := compare(w, size)
				comparisons = append(comparisons, c)
				failed = errors.Join(failed, c.ours.err, c.theirs.err)
			}
		}
	}
	if len(comparisons) == 0 {
		return fmt.Errorf("no workload matches %q on %s members", *pattern, *members)
	}
	printTable(os.Stdout, comparisons)
	return failed
}

// scaled shrinks the size of a workload as -scale asks.
func scaled(size int) int { return max(1, int(float64(size)**scale)) }
