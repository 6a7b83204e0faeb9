package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// CheckPgbench verifies that pgbench's accounts, tellers, branches and history all have one sum.
func CheckPgbench(ctx context.Context, conn *pgx.Conn) error {
	var accounts, tellers, branches, history int64
	err := conn.QueryRow(ctx, `SELECT (SELECT sum(abalance) FROM pgbench_accounts), (SELECT sum(tbalance) FROM pgbench_tellers),
		(SELECT sum(bbalance) FROM pgbench_branches), (SELECT coalesce(sum(delta), 0) FROM pgbench_history)`).Scan(&accounts, &tellers, &branches, &history)
	if err == nil && (accounts != history || tellers != history || branches != history) {
		return fmt.Errorf("accounts sum to %d, tellers to %d, branches to %d and the history to %d", accounts, tellers, branches, history)
	}
	return err
}
