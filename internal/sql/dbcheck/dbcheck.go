// Package dbcheck lets tests verify a Quorate database against its own definitions: that indexes
// agree with rows, keys have parents, checks and domains hold, and each stored definition binds.
// It is a client like any other, and learns what must hold from the system catalogs.
package dbcheck

import (
	"context"
	_ "embed"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/pgconn"
)

//go:embed invariants.sql
var listInvariants string

// Run returns an error that names each invariant that the database breaks.
//
// conn must have signed in as a superuser. Its transaction is rolled back and its settings are
// reset. Its temporary tables are checked too.
func Run(ctx context.Context, conn *pgconn.PgConn) error {
	// Without indexes, a damaged one cannot hide the rows that break a constraint.
	for _, reset := range []string{"ROLLBACK", "RESET SESSION AUTHORIZATION", "RESET ALL", "SET quorate.indexes = off"} {
		if _, err := conn.Exec(ctx, reset).ReadAll(); err != nil {
			return fmt.Errorf("%s: %w", reset, err)
		}
	}
	invariants := conn.ExecParams(ctx, listInvariants, nil, nil, nil, nil).Read()
	if invariants.Err != nil {
		return fmt.Errorf("list the invariants: %w", invariants.Err)
	}

	var failures []error
	for _, invariant := range invariants.Rows {
		claim := string(invariant[0])
		query := string(invariant[1])
		violations := conn.ExecParams(ctx, query, nil, nil, nil, nil).Read()
		if violations.Err != nil {
			failures = append(failures, fmt.Errorf("cannot show that %s: %w\n%s", claim, violations.Err, query))
		} else if count := string(violations.Rows[0][0]); count != "0" {
			failures = append(failures, fmt.Errorf("%s rows contradict that %s\n%s", count, claim, query))
		}
	}
	return errors.Join(failures...)
}
