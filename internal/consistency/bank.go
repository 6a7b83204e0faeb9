package consistency

import (
	"context"
	"fmt"
	"slices"
	"strconv"
)

const (
	accounts = 6

	// Each transfer moves money, hands its source a new unique token, and leaves a receipt.
	bankSchema = `
		CREATE TABLE IF NOT EXISTS $accounts (id int PRIMARY KEY, balance bigint NOT NULL, token bigint UNIQUE);
		CREATE INDEX IF NOT EXISTS $by_balance ON $accounts (balance);
		CREATE TABLE IF NOT EXISTS $transfers (
			id bigint PRIMARY KEY, source int REFERENCES $accounts, target int REFERENCES $accounts, amount int);
		INSERT INTO $accounts SELECT n, 0, -n FROM generate_series(1, 6) n ON CONFLICT DO NOTHING;`
)

func (s *session) transfer(ctx context.Context) {
	id := s.numbers.Add(1)
	amount := 1 + s.random.IntN(100)
	source := 1 + s.random.IntN(accounts)
	target := 1 + s.random.IntN(accounts)
	result := s.transact(ctx, s.level(), func(ctx context.Context) error {
		if _, err := s.query(ctx, "UPDATE $accounts SET balance = balance - %d, token = %d WHERE id = %d", amount, id, source); err != nil {
			return err
		}
		if err := Sleep(ctx, s.Pause/10); err != nil {
			return err
		}
		_, err := s.query(ctx, `UPDATE $accounts SET balance = balance + %d WHERE id = %d;
			INSERT INTO $transfers (id, source, target, amount) VALUES (%d, %d, %d, %d);
			INSERT INTO etcd.kv (key, value) VALUES ('%s%d', '')`, amount, target, id, source, target, amount, s.outbox().Start, id)
		return err
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.transfers[id] = result
}

// changeSchema builds or drops an index or a column, while others write.
func (s *session) changeSchema(ctx context.Context) {
	change := []string{
		"CREATE INDEX IF NOT EXISTS $by_source ON $transfers (source)",
		"DROP INDEX IF EXISTS $by_source",
		"ALTER TABLE $transfers ADD COLUMN IF NOT EXISTS note text DEFAULT 'none'",
		"ALTER TABLE $transfers DROP COLUMN IF EXISTS note",
	}[s.random.IntN(4)]
	s.transact(ctx, 0, func(ctx context.Context) error {
		_, err := s.query(ctx, "%s", change)
		return err
	})
}

// audits are pairs of queries that must agree in any snapshot. Where the first can use an index,
// the second is written so that it cannot.
var audits = [][2]string{
	{"SELECT sum(balance) FROM $accounts", "SELECT 0"},
	{
		"SELECT id, balance FROM $accounts ORDER BY id",
		`SELECT a.id, (SELECT coalesce(sum(amount), 0) FROM $transfers WHERE target + 0 = a.id) -
			(SELECT coalesce(sum(amount), 0) FROM $transfers WHERE source + 0 = a.id) FROM $accounts a ORDER BY id`,
	},
	{"SELECT balance FROM $accounts WHERE balance > -1000000000 ORDER BY balance", "SELECT balance + 0 FROM $accounts ORDER BY 1"},
	{"SELECT token FROM $accounts WHERE token > -1000 ORDER BY token", "SELECT DISTINCT token + 0 FROM $accounts ORDER BY 1"},
	{"SELECT count(*) FROM $transfers WHERE source = 1", "SELECT count(*) FROM $transfers WHERE source + 0 = 1"},
}

func (s *session) audit(ctx context.Context) error {
	for _, pair := range audits {
		first, err := s.query(ctx, "SET LOCAL enable_seqscan = off; %s", pair[0])
		if err != nil {
			return err
		}
		second, err := s.query(ctx, "SET LOCAL enable_seqscan = on; %s", pair[1])
		if err != nil {
			return err
		}
		if !slices.EqualFunc(first, second, slices.Equal) {
			s.violate(fmt.Errorf("%q gives %v, but %q gives %v", pair[0], first, pair[1], second))
		}
	}
	return nil
}

func (t *Tables) checkTransfers(rows [][]string) error {
	for id, result := range t.transfers {
		present := slices.ContainsFunc(rows, func(row []string) bool { return row[0] == strconv.FormatInt(id, 10) })
		if present && result == aborted || !present && result == committed {
			return fmt.Errorf("transfer %d was reported %s, and its receipt's presence is %t", id, result, present)
		}
	}
	return nil
}
