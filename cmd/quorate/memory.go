package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path"
	"runtime"
	"strings"

	"github.com/olekukonko/tablewriter/pkg/twwidth"
)

const (
	// assumedMemoryBytes stands in where the machine's memory cannot be read.
	assumedMemoryBytes = 4 << 30
	minDefaultBudget   = 64 << 20
)

// defaultMemoryBudget is a quarter of what this process may use.
func defaultMemoryBudget() int64 {
	return max(cmp.Or(usableMemory(), assumedMemoryBytes)/4, minDefaultBudget)
}

// warnOfLargeBudget tells the operator if a member could be killed while it keeps to its budget.
func warnOfLargeBudget(log *slog.Logger, budget int64) {
	usable := usableMemory()
	if usable > 0 && budget > usable/5*4 {
		log.Warn("--memory-budget is too large for this machine or cgroup: a member may take 1.25 times its budget",
			"budget-bytes", budget, "usable-bytes", usable)
	}
}

// usableMemory is that of the machine, or of the tightest cgroup that this process is in. It is 0 where
// it cannot be read.
func usableMemory() int64 {
	kibibytes, ok := readNumber("/proc/meminfo", "MemTotal: %d")
	if !ok {
		return 0
	}
	total := kibibytes << 10
	groups, _ := os.ReadFile("/proc/self/cgroup") // without it there is no limit
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, group, _ := strings.Cut(rest, ":")
		root, file := "/sys/fs/cgroup", "memory.max"
		if controllers == "memory" {
			root, file = "/sys/fs/cgroup/memory", "memory.limit_in_bytes" // cgroup v1
		} else if controllers != "" {
			continue
		}
		for dir := path.Join(root, group); strings.HasPrefix(dir, root); dir = path.Dir(dir) {
			if limit, ok := readNumber(path.Join(dir, file), "%d"); ok {
				total = min(total, limit)
			}
		}
	}
	return total
}

func readNumber(file, format string) (n int64, ok bool) {
	text, err := os.ReadFile(file)
	if err == nil {
		_, err = fmt.Sscanf(string(text), format, &n)
	}
	return n, err == nil
}

// dropUnusedMemory frees what libraries set up at the start, and a member has no use for.
func dropUnusedMemory(servesProfiles bool) {
	twwidth.SetCacheCapacity(0) // It is for etcdctl's tables.
	if !servesProfiles {
		runtime.MemProfileRate = 0
	}
}
