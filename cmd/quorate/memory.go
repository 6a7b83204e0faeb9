package main

import (
	"fmt"
	"os"
	"path"
	"strings"
)

const (
	// assumedMemoryBytes stands in where the machine's memory cannot be read.
	assumedMemoryBytes = 4 << 30
	minDefaultBudget   = 64 << 20
)

// defaultMemoryBudget is a quarter of the machine, or of the tightest cgroup
// that this process is in.
func defaultMemoryBudget() int64 {
	total := int64(assumedMemoryBytes)
	if kibibytes, ok := readNumber("/proc/meminfo", "MemTotal: %d"); ok {
		total = kibibytes << 10
	}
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
	return max(total/4, minDefaultBudget)
}

func readNumber(file, format string) (n int64, ok bool) {
	text, err := os.ReadFile(file)
	if err == nil {
		_, err = fmt.Sscanf(string(text), format, &n)
	}
	return n, err == nil
}
