package audit

import (
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFloodOfFailuresIsBoundedAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var output strings.Builder
		log := New(slog.New(slog.NewTextHandler(&output, nil)), "sql")
		intruder := Actor{User: strings.Repeat("line\n", 1<<16)}
		for range failureBurst + 1000 {
			log.SignInFailed(intruder, intruder.User)
		}
		log.Changed(Actor{User: "root"}, "auth enable")
		time.Sleep(failureInterval)
		log.Denied(intruder, "Snapshot")

		lines := strings.Split(strings.TrimSpace(output.String()), "\n")
		if len(lines) != failureBurst+2 || output.Len() > 1024*len(lines) {
			t.Fatalf("the log has %d lines, of %d bytes in all", len(lines), output.Len())
		}
		if change := lines[failureBurst]; !strings.Contains(change, "auth enable") {
			t.Errorf("the flood has hidden a change: %s", change)
		}
		if last := lines[failureBurst+1]; !strings.HasSuffix(last, "omitted=1000") {
			t.Errorf("the omitted failures are not counted: %s", last)
		}
	})
}
