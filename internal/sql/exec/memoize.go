package exec

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// A run remembers results that it would otherwise compute for each row. But a stable function gives
// the same result only while nothing changes the session:
//
//	SELECT current_setting('app.n'), set_config('app.n', n::text, true) FROM t
//
// So a run is divided into epochs, and such results last for one. An epoch ends after a volatile
// function, after a row is written, which may fire triggers, and whenever a cursor is resumed.
//
// The exception is a subquery that reads no outer column. As in PostgreSQL it runs once, whatever it calls.

func (m *machine) newEpoch() { m.epoch++ }

// sameForAllRows reports whether an expression can be computed once in an epoch.
func sameForAllRows(e *bind.Expr) bool {
	// It is asked at each level of an expression, so without a bound a deep one would take quadratic time.
	const maxLevels = 32
	return !e.DeeperThan(maxLevels) && e.Columns().Empty() && !e.Volatile() && !e.HasSubquery()
}

// oncePerRun remembers a result from when it is first needed until the run ends.
func oncePerRun[T any](m *machine, compute func() T) func() T {
	var result, none T
	known := false
	m.atEnd(func() {
		result = none
		known = false
	})
	return func() T {
		if !known {
			result = compute()
			known = true
		}
		return result
	}
}

// oncePerEpoch remembers a value from when it is first needed until the epoch ends.
func (m *machine) oncePerEpoch(compute func() types.Value) func() types.Value {
	var result types.Value
	var known bool
	var epoch uint64
	m.atEnd(func() {
		result = types.Null
		known = false
	})
	return func() types.Value {
		if !known || epoch != m.epoch {
			result = compute()
			known = true
			epoch = m.epoch
		}
		return result
	}
}

// memoize remembers results by the values of some registers, for one epoch and as far as memory allows.
func (m *machine) memoize(inputs layout, compute func() types.Value) func() types.Value {
	width := inputs.width()
	known := newHashTable(width, width+1)
	entry := make([]types.Value, width+1)
	area := m.workArea("the results of a subquery")
	var epoch uint64
	m.atEnd(known.reset)
	return func() types.Value {
		if epoch != m.epoch {
			known.reset()
			epoch = m.epoch
		}
		inputs.save(entry)
		hash := hashOf(entry[:width])
		if i := known.find(hash, entry[:width]); i >= 0 {
			return known.row(i)[width]
		}
		entry[width] = compute()
		if area.fits(known.bytes + sizeOf(entry)) {
			known.add(hash, entry)
		}
		return entry[width]
	}
}

// hashedList is a set of the elements of an array. It is built once the same array comes a second
// time, so a list that differs from row to row is never hashed.
type hashedList struct {
	array  types.Value
	set    *valueSet
	memory holding
}

func (m *machine) newHashedList() *hashedList {
	h := &hashedList{memory: m.holding("a set of the elements of an array")}
	m.atEnd(func() { h.start(types.Null) })
	return h
}

func (h *hashedList) start(array types.Value) {
	h.array = array
	h.set = nil
	h.memory.free()
}

// of returns the set for an array, or nil if it is better to search that element by element.
func (h *hashedList) of(array types.Value) *valueSet {
	const minHashedElements = 8
	elements := array.Array().Elems
	switch {
	case len(elements) < minHashedElements:
		return nil
	case array != h.array:
		h.start(array)
	case h.set == nil:
		h.memory.resize(len(elements) * (types.ValueBytes + hashEntryBytes))
		h.set = newValueSet(1)
		for i := range elements {
			h.set.add(elements[i : i+1])
		}
	}
	return h.set
}
