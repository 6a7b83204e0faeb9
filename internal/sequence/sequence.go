// Package sequence hands out the numbers of SQL sequences.
//
// A sequence stands outside transactions, and counts in the leader's memory. Before the leader hands
// out a number, it logs a bound at or beyond it, which reserves many numbers with one entry. The next
// leader goes on from that bound, so a change of leader leaves a gap.
//
// Invariant: no number is handed out twice, across crashes and changes of leader, unless the sequence
// cycles or is set back.
package sequence

import (
	"github.com/quoratedb/quorate/internal/coreerr"
)

// ErrExhausted means that a sequence which does not cycle has no more numbers.
var ErrExhausted = coreerr.New(coreerr.OutOfRange, "the sequence has reached its limit")

// Definition describes a sequence.
type Definition struct {
	// Key lies in the span of the object that the sequence belongs to, and is dropped with it.
	Key                        []byte
	Start, Increment, Min, Max int64
	Cycle                      bool
}

// position is where a sequence stands. Until used is set, value itself is still to be handed out.
type position struct {
	value int64
	used  bool
}

// stepsLeft is how many increments fit between a value and the sequence's end.
func (d Definition) stepsLeft(value int64) uint64 {
	switch {
	case d.Increment > 0 && value < d.Max:
		return uint64(d.Max-value) / uint64(d.Increment)
	case d.Increment < 0 && value > d.Min:
		return uint64(value-d.Min) / uint64(-d.Increment)
	}
	return 0
}

// advance returns the last of the count numbers that follow a position. If they do not fit before
// the end, a sequence that cycles takes them all from its beginning.
func (d Definition) advance(from position, count int64) (last int64, cycled bool, err error) {
	steps := count
	if !from.used {
		steps--
	}
	if d.stepsLeft(from.value) >= uint64(steps) {
		return from.value + steps*d.Increment, false, nil
	}
	if !d.Cycle {
		return 0, false, ErrExhausted
	}
	beginning := position{value: d.Min}
	if d.Increment < 0 {
		beginning.value = d.Max
	}
	d.Cycle = false
	last, _, err = d.advance(beginning, count)
	return last, true, err
}
