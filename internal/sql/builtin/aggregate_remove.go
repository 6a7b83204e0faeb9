package builtin

import "github.com/quoratedb/quorate/internal/sql/types"

// Remover is an Accumulator that can forget a row, so that a window's frame can
// slide without being added up again. Sums of floats cannot: they round.
type Remover interface {
	Accumulator
	// Remove undoes an Add of the same arguments.
	Remove(args []Value)
}

func (c *counter) Remove([]Value) { *c-- }

func (s *integerSum) Remove(args []Value) {
	n := args[0].Int()
	rest := s.low - n
	if (rest < s.low) != (n > 0) {
		s.wraps -= n>>63 | 1
	}
	s.low = rest
	s.count--
}

// smallSum adds integers of at most 32 bits into one of 64.
type smallSum struct {
	total Value
	count int64
}

func (s *smallSum) Add(args []Value) (err error) {
	s.count++
	s.total, err = int8.add(s.total, args[0])
	return err
}

func (s *smallSum) Remove(args []Value) {
	s.count--
	s.total = types.NewInt(s.total.Int() - args[0].Int())
}

func (s *smallSum) Result() (Value, error) { return optional(s.total, s.count > 0), nil }
