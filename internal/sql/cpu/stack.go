package cpu

import (
	"math/bits"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// Go does not tell how much stack a goroutine uses, and ends the process when one overflows. So each
// recursion that users can deepen counts an estimate of its frames, and all count on one task. A view
// within a routine within a trigger has only what the others have left.

const (
	// MaxStackBytes bounds the estimated stack of a task.
	MaxStackBytes = 8 << 20
	// freeStackBytes of it are not charged to the session.
	freeStackBytes = 64 << 10
)

// stack is what a task knows of its goroutine's stack.
type stack struct {
	depth int // in estimated bytes
	paid  int // the depth that memory covers, beyond freeStackBytes
	// memory is nil if no account pays.
	memory *memory.Reservation
}

// ChargeStackTo has an account pay for the task's stack, from when it grows until the request ends.
func (t *Task) ChargeStackTo(account *memory.Account) {
	t.stack.memory = new(account.Reserve("the stack of a deeply nested statement"))
}

// Descend enters one level of a recursion, whose frames take about so many bytes, and polls. The caller
// defers Ascend with the same number. Descend raises a [sqlerr.Refusal] if the stack would be too deep, or
// if there is no memory for it.
func (t *Task) Descend(bytes int) { sqlerr.Check(t.TryDescend(bytes)) }

// TryDescend is Descend for code that returns its errors. After one, Ascend must not be called.
func (t *Task) TryDescend(bytes int) error {
	if t == nil {
		return nil
	}
	if err := t.TryPoll(); err != nil {
		return err
	}
	depth := t.stack.depth + bytes
	if depth > max(t.stack.paid, freeStackBytes) {
		if err := t.growStack(depth); err != nil {
			return err
		}
	}
	t.stack.depth = depth
	return nil
}

// Ascend leaves a level of a recursion.
func (t *Task) Ascend(bytes int) {
	if t != nil {
		t.stack.depth -= bytes
	}
}

func (t *Task) growStack(depth int) error {
	if depth > MaxStackBytes {
		return sqlerr.New(sqlerr.StatementTooComplex, "stack depth limit exceeded").
			WithDetail("Nested expressions, queries, views, routines and triggers may take %d MiB of stack in all.", MaxStackBytes>>20)
	}
	// Go doubles a stack to grow it.
	size := 1 << bits.Len(uint(depth-1))
	if t.stack.memory == nil || t.ctx == nil {
		return nil
	}
	if err := t.stack.memory.Resize(t.ctx, size); err != nil {
		return err
	}
	t.stack.paid = size
	return nil
}

func (s *stack) release() {
	if s.paid > 0 {
		s.memory.Free()
		s.paid = 0
	}
}
