package routine

import (
	"context"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

const (
	// slotBytes is what a variable takes in a frame, with a short value.
	slotBytes = 128
	// maxBodiesBytes bounds the compiled bodies that a session keeps for later calls.
	maxBodiesBytes = 8 << 20

	aVariable = "a variable of a routine"
	aMessage  = "the message of an error or a notice"
)

func errorBytes(e *sqlerr.Error) (bytes int) {
	for _, field := range errorFields(e) {
		bytes += len(*field)
	}
	return bytes
}

// reserveText returns the memory for a text that is about to be parsed. Its statements add their plans to that.
func (r *Runner) reserveText(ctx context.Context, text string) (*memory.Shared, error) {
	shared := r.exec.Memory.Share("the statements of a routine")
	if err := syntax.Reserve(ctx, &shared.Reservation, text); err != nil {
		shared.Release()
		return nil, err
	}
	return shared, nil
}

func (r *Runner) bodiesBytes() (bytes int) {
	for _, b := range r.bodies {
		bytes += b.memory.Bytes()
	}
	return bytes
}

func (r *Runner) forgetBodies() {
	for _, b := range r.bodies {
		b.memory.Release()
	}
	r.bodies = map[bodyKey]*body{}
}

// put gives a slot its value, and pays for that.
func (f *frame) put(slot int, v types.Value) error {
	if err := f.pay(slot, v.Size()); err != nil {
		return err
	}
	f.values[slot] = v
	f.private.share(slot)
	return nil
}

// pay is called before a slot's value gets a new size.
func (f *frame) pay(slot, size int) error {
	bytes := max(size-slotBytes, 0)
	if bytes > 0 && f.paid == nil {
		f.paid = make([]int, len(f.values))
	}
	if f.paid != nil {
		if err := f.memory.Resize(f.ctx, f.memory.Bytes()+bytes-f.paid[slot]); err != nil {
			return err
		}
		f.paid[slot] = bytes
	}
	return nil
}
