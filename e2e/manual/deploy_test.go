package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

var (
	budgetSetting    = regexp.MustCompile(`(?i)memory.budget(?:=|: )(\d+)([MG])iB`)
	memoryLimit      = regexp.MustCompile(`(?:MemoryMax=|mem_limit: |limits: \{memory: )(\d+)([MmGg])`)
	retentionSetting = regexp.MustCompile(`(?i)auto.compaction.retention(?:=|: )[1-9]`)
)

func TestDeploymentsFitTheirBudgetAndCompact(t *testing.T) {
	for _, name := range []string{"quorate.service", "compose.yaml", "kubernetes.yaml"} {
		t.Run(name, func(t *testing.T) {
			text := string(harness.Must(os.ReadFile(filepath.Join(checkout, "deploy", name)))(t))
			if budget, limit := findMiB(t, budgetSetting, text), findMiB(t, memoryLimit, text); limit != budget*3/2 {
				t.Errorf("a budget of %d MiB has a limit of %d", budget, limit)
			}
			if !retentionSetting.MatchString(text) {
				t.Error("the history of keys is kept for ever")
			}
		})
	}
}

// findMiB reads the number and the unit that a pattern captures.
func findMiB(t *testing.T, pattern *regexp.Regexp, text string) int {
	t.Helper()
	match := pattern.FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("nothing matches %s", pattern)
	}
	size := harness.Must(strconv.Atoi(match[1]))(t)
	if match[2] == "G" || match[2] == "g" {
		return size << 10
	}
	return size
}
