package greedy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// maxCancelTime is how long a statement may outlast its timeout or cancel.
const maxCancelTime = time.Second

// session is a SQL connection that throws its rows away.
type session struct{ *pgconn.PgConn }

func (m *member) connect(t *testing.T) session { return session{postgres.Connect(t, m.SQLURL)} }

func (m *member) connectMany(t *testing.T, count int) []session {
	sessions := make([]session, count)
	for i := range sessions {
		sessions[i] = m.connect(t)
	}
	return sessions
}

func (s session) exec(sql string) error { return s.Exec(context.Background(), sql).Close() }

func (s session) mustExec(t *testing.T, sql string) {
	t.Helper()
	if err := s.exec(sql); err != nil {
		t.Fatalf("%.200s: %v", sql, err)
	}
}

// value returns the first field of a query's first row.
func (s session) value(t *testing.T, sql string) string {
	t.Helper()
	return string(harness.Must(s.Exec(t.Context(), sql).ReadAll())(t)[0].Rows[0][0])
}

// execWithTimeout runs a statement that statement_timeout must end in time.
func (s session) execWithTimeout(sql string, timeout time.Duration) error {
	if err := s.exec(fmt.Sprintf("SET statement_timeout = %d", timeout.Milliseconds())); err != nil {
		return err
	}
	return s.execUntil(sql, time.Now().Add(timeout))
}

// execWithCancel runs a statement that a cancel request must end in time.
func (s session) execWithCancel(sql string, after time.Duration) error {
	sent := make(chan error)
	cancel := time.AfterFunc(after, func() { sent <- s.CancelRequest(context.Background()) })
	err := s.execUntil(sql, time.Now().Add(after))
	if !cancel.Stop() {
		if sendErr := <-sent; sendErr != nil {
			return sendErr
		}
	}
	return err
}

func (s session) execUntil(sql string, end time.Time) error {
	err := s.exec(sql)
	if late := time.Since(end); late > maxCancelTime {
		return fmt.Errorf("it ended %v too late, with %s", late, fmt.Sprint(err))
	}
	return err
}

// isExpectedOfInterrupted reports whether a statement succeeded, was canceled or was refused clearly.
func isExpectedOfInterrupted(err error) bool {
	const queryCanceled = "57014"
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return err == nil || ok && refusal.Code == queryCanceled || isClearRefusal(err)
}

// isClearRefusal reports whether an error says that a limit was reached, and leaves the session open.
func isClearRefusal(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || refusal.Severity != "ERROR" {
		return false
	}
	const outOfMemory, programLimitClass = "53200", "54"
	if refusal.Code == outOfMemory {
		// The member's last resort also ends other clients' statements, and shows that an account has missed something.
		isLastResort := strings.Contains(refusal.Message, "has passed its")
		return strings.Contains(refusal.Message+refusal.Detail, "--memory-budget") && !isLastResort
	}
	return strings.HasPrefix(refusal.Code, programLimitClass)
}
