package consistency

import (
	"context"
	"errors"
	"fmt"
)

// Only locks keep these constraints. Two transactions that together break one write no key in common.
const constraintSchema = `
	CREATE TABLE IF NOT EXISTS $parents (id bigint PRIMARY KEY);
	CREATE TABLE IF NOT EXISTS $children (parent bigint REFERENCES $parents ON DELETE CASCADE);
	CREATE TABLE IF NOT EXISTS $bookings (during int8range, EXCLUDE USING gist (during WITH &&));
	CREATE TABLE IF NOT EXISTS $seats (number bigint UNIQUE DEFERRABLE);
	INSERT INTO $parents VALUES (0) ON CONFLICT DO NOTHING;`

// The SQLSTATEs with which a constraint refuses the later of two rivals.
const (
	foreignKeyViolation = "23503"
	uniqueViolation     = "23505"
	exclusionViolation  = "23P01"
)

func (s *session) addChild(ctx context.Context) {
	s.holdOpen(ctx, foreignKeyViolation, "INSERT INTO $children SELECT min(id) FROM $parents")
}

// deleteParent replaces the parent that gets new children. None comes back, so an orphan stays one.
func (s *session) deleteParent(ctx context.Context) {
	s.holdOpen(ctx, "", `INSERT INTO $parents VALUES (%d);
		DELETE FROM $parents WHERE id = (SELECT min(id) FROM $parents)`, s.numbers.Add(1))
}

// bookRange books a range just after the last one. It overlaps any that a rival has yet to commit.
func (s *session) bookRange(ctx context.Context) {
	s.holdOpen(ctx, exclusionViolation, `INSERT INTO $bookings SELECT int8range(free, free + %d)
		FROM (SELECT coalesce(max(upper(during)), 0) AS free FROM $bookings) AS next`, 1+s.random.IntN(100))
}

func (s *session) takeSeat(ctx context.Context) {
	s.holdOpen(ctx, uniqueViolation, "INSERT INTO $seats SELECT count(*) FROM $seats")
}

// holdOpen runs a statement, which a constraint may refuse with the given code, and commits after its hold.
func (s *session) holdOpen(ctx context.Context, refusal, format string, args ...any) {
	s.transact(ctx, s.level(), func(ctx context.Context) error {
		_, err := s.query(ctx, format, args...)
		if err != nil {
			return err
		}
		return s.hold(ctx)
	}, refusal)
}

// breaches are queries that must find nothing.
var breaches = []struct{ name, query string }{
	{"children without a parent", "SELECT parent FROM $children EXCEPT SELECT id FROM $parents"},
	{"bookings that overlap", `SELECT during FROM (SELECT during, lag(during) OVER (ORDER BY lower(during)) AS before FROM $bookings) AS pairs
		WHERE during && before`},
	{"seats that were taken twice", "SELECT number + 0 FROM $seats GROUP BY 1 HAVING count(*) > 1"},
	{"turns that were taken twice under one mutex", "SELECT mutex, number FROM $turns GROUP BY 1, 2 HAVING count(*) > 1"},
}

// findBreaches returns what the tables hold that locks should have prevented, apart from any error.
func (s *session) findBreaches(ctx context.Context) (found, err error) {
	for _, breach := range breaches {
		rows, err := s.query(ctx, "%s", breach.query)
		if err != nil {
			return nil, err
		}
		if len(rows) > 0 {
			found = errors.Join(found, fmt.Errorf("there are %s: %v", breach.name, rows))
		}
	}
	return found, nil
}
