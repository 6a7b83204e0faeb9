// Package limits checks what members do as they run out of memory, disk and descriptors, and with
// entries and stores that are large.
package limits

import (
	"context"
	"errors"
	"flag"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/sys/unix"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

var binary = flag.String("binary", "", "the `path` of the Quorate to test, instead of a fresh build")

const (
	// capBytes is a limit on the member's memory that the kernel enforces.
	capBytes = 1 << 30
	// allowedBytes leaves room beside work_mem for the member itself and its garbage.
	allowedBytes = 400 << 20
)

func start(t *testing.T) (*harness.Member, *pgconn.PgConn) {
	member := harness.New(t, harness.Options{Binary: *binary}).Members[0]
	harness.Check(t, unix.Prlimit(member.PID(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: capBytes, Max: capBytes}, nil))
	t.Cleanup(func() {
		peak := harness.Must(member.PeakMemory())(t)
		t.Logf("the member's peak was %d MiB", peak>>20)
		if peak > allowedBytes {
			t.Errorf("that is over %d MiB", allowedBytes>>20)
		}
	})
	return member, postgres.Connect(t, member.SQLURL)
}

// TestSortToSlowClient sorts rows that would take over a gigabyte in memory.
func TestSortToSlowClient(t *testing.T) {
	if testing.Short() {
		t.Skip("sorts ten million rows")
	}
	const rows = 10_000_000
	_, conn := start(t)
	// The multiplier shares no factor with the count, so the keys are a permutation.
	result := conn.ExecParams(t.Context(), `SELECT n * 7654321 % 10000000 AS key, 'row number ' || n
		FROM generate_series(1::int8, 10000000) n ORDER BY key`, nil, nil, nil, nil)
	seen := 0
	for ; result.NextRow(); seen++ {
		if key := string(result.Values()[0]); key != strconv.Itoa(seen) {
			t.Fatalf("row %d has the key %s", seen, key)
		}
		if seen%(rows/4) == 0 {
			time.Sleep(2 * time.Second)
		}
	}
	if _, err := result.Close(); err != nil || seen != rows {
		t.Fatalf("got %d rows and %v", seen, err)
	}
}

func TestHostileQueries(t *testing.T) {
	_, conn := start(t)
	expect := func(query, code string) {
		t.Helper()
		err := conn.Exec(t.Context(), query).Close()
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != code {
			t.Errorf("%.60s: got %v, want %s", query, err, code)
		}
		harness.Check(t, conn.Exec(t.Context(), "SELECT 1").Close())
	}
	expect("SELECT "+strings.Repeat("(SELECT ", 100_000)+"1"+strings.Repeat(")", 100_000), "54001")
	expect("SELECT repeat('x', 2000000000)", "54000")

	cancelled := make(chan error)
	time.AfterFunc(3*time.Second, func() { cancelled <- conn.CancelRequest(context.Background()) })
	expect("WITH RECURSIVE r (n) AS (SELECT 1::int8 UNION ALL SELECT n + 1 FROM r) SELECT * FROM r ORDER BY n DESC", "57014")
	harness.Check(t, <-cancelled)
}
