package builtin

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/types"
)

// Remover is an Accumulator that can forget a row, so that a window's frame can
// slide without being added up again. Sums of floats cannot: they round.
type Remover interface {
	Accumulator
	// Remove undoes the oldest Add, whose arguments it is given again.
	Remove(args []Value)
}

// Sliding returns, for a new accumulator, one that is a Remover if that can be.
func Sliding(a Accumulator) Accumulator {
	switch a := a.(type) {
	case sizedFold:
		if a.associative {
			return &queue{newer: *a.fold}
		}
	case *fold:
		if a.associative {
			return &queue{newer: *a}
		}
	case *average:
		if sum, ok := Sliding(a.sum).(Remover); ok {
			return slidingAverage{&average{sum: sum, divide: a.divide}}
		}
	}
	return a
}

type slidingAverage struct{ *average }

func (a slidingAverage) Bytes() int { return StateBytes(a.sum) }

func (a slidingAverage) Remove(args []Value) {
	a.count--
	a.sum.(Remover).Remove(args)
}

// queue folds values that come at one end and go at the other, in two steps for each.
type queue struct {
	// older holds for each of the older values, newest first, the fold from it to the newest of them.
	older []Value
	// pending are the values since, and newer is their fold.
	pending []Value
	newer   fold
	bytes   int64
	err     error
}

func (q *queue) Add(args []Value) error {
	q.pending = append(q.pending, args[0])
	q.bytes = q.bytes + int64(args[0].Size())
	return cmp.Or(q.newer.Add(args), types.CheckSize(q.bytes))
}

func (q *queue) Bytes() int { return types.BufferCopies * int(q.bytes) }

func (q *queue) Remove(args []Value) {
	if len(q.older) == 0 {
		for _, v := range slices.Backward(q.pending) {
			if last := len(q.older) - 1; last >= 0 && q.err == nil {
				v, q.err = q.newer.step(v, q.older[last])
			}
			q.older = append(q.older, v)
		}
		q.pending = q.pending[:0]
		q.newer.state = types.Null
	}
	q.older = q.older[:len(q.older)-1]
	q.bytes = q.bytes - int64(args[0].Size())
}

func (q *queue) Result() (Value, error) {
	switch last := len(q.older) - 1; {
	case last < 0 || q.err != nil:
		return q.newer.state, q.err
	case len(q.pending) == 0:
		return q.older[last], nil
	default:
		return q.newer.step(q.older[last], q.newer.state)
	}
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
