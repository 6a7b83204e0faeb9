package catalog

import "github.com/quoratedb/quorate/internal/sql/types"

// Interval is the values that a key of an index, or of a partitioning, may have. The zero Interval
// holds every value and NULL. One with an endpoint holds no NULL.
type Interval struct{ Low, High Endpoint }

// Endpoint is one end of an [Interval]. Unless it is Set, the interval is open on that side.
type Endpoint struct {
	Value          types.Value
	Set, Inclusive bool
}

// Bounded reports whether the interval has an endpoint.
func (i *Interval) Bounded() bool { return i.Low.Set || i.High.Set }

// RaiseLow leaves out what is below v, which is not NULL.
func (i *Interval) RaiseLow(v types.Value, inclusive bool) { i.Low.tighten(1, v, inclusive) }

// LowerHigh leaves out what is above v, which is not NULL.
func (i *Interval) LowerHigh(v types.Value, inclusive bool) { i.High.tighten(-1, v, inclusive) }

// Contains reports whether v lies in the interval.
func (i *Interval) Contains(v types.Value) bool {
	if v.IsNull() {
		return !i.Bounded()
	}
	return i.Low.admits(1, v) && i.High.admits(-1, v)
}

// In both of these, inward is the sign of a comparison of a value inside the interval with the endpoint.

func (e *Endpoint) tighten(inward int, v types.Value, inclusive bool) {
	if e.admits(inward, v) {
		*e = Endpoint{Value: v, Set: true, Inclusive: inclusive}
	}
}

func (e *Endpoint) admits(inward int, v types.Value) bool {
	if !e.Set {
		return true
	}
	order := types.Compare(v, e.Value) * inward
	return order > 0 || order == 0 && e.Inclusive
}
