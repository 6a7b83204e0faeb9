// Package queries holds Quorate's SQL to the answers of real PostgreSQL.
package queries

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// TestScripts checks that what the product's script tests expect is what
// PostgreSQL answers.
func TestScripts(t *testing.T) {
	replay := exec.CommandContext(t.Context(), "go", "test", "./internal/sql", "-count=1", "-run=TestScripts", "-postgres="+postgres.New(t).URL)
	replay.Dir = filepath.Dir(harness.Root())
	if output, err := replay.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
