package exec

import (
	"cmp"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// All memory of a run is in one of three kinds of place, and all of it is freed when the run ends.
//
//   - An operator that can spill keeps rows in a workArea, which may refuse to grow.
//   - What cannot spill is in a holding, which waits for memory or fails. Each expression that can make a
//     large value has one for its last result, and each scan for its last row. That value is alive at most
//     until the next, unless an operator keeps it, and then that operator counts it again.
//   - A function that is running has Env.Working, which is handed on to the holding of its result.

const (
	// minWorkBytes is what an operator may keep however short memory is. With less it would hardly move.
	minWorkBytes = 256 << 10
	// heavyBytes is the size of a holding from which its machine is not used again, since the
	// buffers of its operators may still point at large values.
	heavyBytes = 64 << 10
	// keptWorkingBytes is the most of Env.Working that stays reserved for the next call.
	keptWorkingBytes = 256 << 10
)

// holding is a reservation that belongs to a machine, and so to another account in each run. It
// must not be copied once it has grown.
type holding struct {
	m           *machine
	purpose     string
	reservation memory.Reservation
	listed      bool // in m.holdings
}

func (m *machine) holding(purpose string) holding { return holding{m: m, purpose: purpose} }

func (h *holding) bytes() int { return h.reservation.Bytes() }

// open returns the reservation, which is about to have the given size.
func (h *holding) open(bytes int) *memory.Reservation {
	m := h.m
	if !h.listed {
		h.listed = true
		h.reservation = m.env.Memory.Reserve(h.purpose)
		m.holdings = append(m.holdings, h)
	}
	m.heavy = m.heavy || bytes >= heavyBytes
	return &h.reservation
}

func (h *holding) resize(bytes int) {
	if bytes != h.bytes() {
		check(h.open(bytes).Resize(h.m.ctx, bytes))
	}
}

func (h *holding) grow(bytes int) { h.resize(h.bytes() + bytes) }
func (h *holding) free()          { h.reservation.Free() }

// keep makes the holding that of a value which has just been computed.
func (h *holding) keep(v types.Value) types.Value {
	if !v.IsSmall() || h.bytes() > 0 {
		h.takeOver(v.Size())
	}
	return v
}

// takeOver resizes the holding, as far as possible with the working memory of the call that has just ended.
func (h *holding) takeOver(bytes int) {
	if bytes < types.LargeBytes {
		bytes = 0
	}
	if bytes > types.MaxValueBytes {
		check(types.CheckSize(int64(bytes - types.ValueBytes)))
	}
	if working := h.m.env.Working; working.Bytes() > keptWorkingBytes {
		h.open(bytes).TakeAll(working)
	}
	h.resize(bytes)
}

func (m *machine) freeHoldings() {
	for _, h := range m.holdings {
		h.reservation.Free()
		h.reservation = memory.Reservation{}
		h.listed = false
	}
	m.holdings = emptied(m.holdings, 8)
}

// workArea is the memory in which an operator keeps rows until it must spill.
type workArea struct{ holding }

func (m *machine) workArea(purpose string) workArea { return workArea{m.holding(purpose)} }

// fits reports whether the operator may keep so many bytes in all.
func (w *workArea) fits(bytes int) bool { return bytes <= w.bytes() || w.growTo(bytes) }

func (w *workArea) growTo(bytes int) bool {
	limit := cmp.Or(w.m.workLimit, int(w.m.env.WorkMem), defaultWorkMem)
	if bytes > limit {
		return false
	}
	wanted := min(bytes+bytes/8, limit)
	if w.open(wanted).TryGrow(wanted - w.bytes()) {
		return true
	}
	if bytes > minWorkBytes {
		return false
	}
	// Ask for all of the minimum at once. Sessions that each waited for one more step could hold all
	// the memory between them.
	w.resize(min(minWorkBytes, limit))
	return true
}

// shrink is called after a spill. Others may need the memory more by now.
func (w *workArea) shrink() { w.resize(min(w.bytes(), minWorkBytes)) }
