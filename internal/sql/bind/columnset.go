package bind

import (
	"iter"
	"math/bits"
	"slices"
)

// ColumnSet is an immutable set of columns. The zero value is empty.
type ColumnSet struct {
	low  uint64   // columns below 64, so that most statements allocate nothing
	high []uint64 // the rest; never changed in place
}

// SetOf returns the set of the given columns, leaving out [NoColumn].
func SetOf(columns ...ColumnID) ColumnSet {
	var s ColumnSet
	for _, c := range columns {
		switch word := int(c / 64); {
		case c == NoColumn:
		case word == 0:
			s.low |= 1 << c
		default:
			s.high = append(s.high, make([]uint64, max(0, word-len(s.high)))...)
			s.high[word-1] |= 1 << (c % 64)
		}
	}
	return s
}

func (s ColumnSet) word(i int) uint64 {
	switch {
	case i == 0:
		return s.low
	case i <= len(s.high):
		return s.high[i-1]
	}
	return 0
}

// Has reports whether c is in the set.
func (s ColumnSet) Has(c ColumnID) bool { return s.word(int(c/64))&(1<<(c%64)) != 0 }

// Empty reports whether the set has no column.
func (s ColumnSet) Empty() bool { return s.SubsetOf(ColumnSet{}) }

// Intersects reports whether the sets share a column.
func (s ColumnSet) Intersects(t ColumnSet) bool {
	for i := range min(len(s.high), len(t.high)) + 1 {
		if s.word(i)&t.word(i) != 0 {
			return true
		}
	}
	return false
}

// SubsetOf reports whether every column of s is in t.
func (s ColumnSet) SubsetOf(t ColumnSet) bool {
	for i := range len(s.high) + 1 {
		if s.word(i)&^t.word(i) != 0 {
			return false
		}
	}
	return true
}

// Union returns the columns in either set.
func (s ColumnSet) Union(t ColumnSet) ColumnSet {
	if len(s.high) < len(t.high) {
		s, t = t, s
	}
	s.low |= t.low
	if len(t.high) > 0 {
		s.high = slices.Clone(s.high)
		for i, w := range t.high {
			s.high[i] |= w
		}
	}
	return s
}

// With returns the set with the given columns added.
func (s ColumnSet) With(columns ...ColumnID) ColumnSet { return s.Union(SetOf(columns...)) }

// Minus returns the columns of s that are not in t.
func (s ColumnSet) Minus(t ColumnSet) ColumnSet {
	s.low &^= t.low
	if len(s.high) > 0 && len(t.high) > 0 {
		s.high = slices.Clone(s.high)
		for i := range s.high {
			s.high[i] &^= t.word(i + 1)
		}
	}
	return s
}

// Intersect returns the columns in both sets.
func (s ColumnSet) Intersect(t ColumnSet) ColumnSet { return s.Minus(s.Minus(t)) }

// All yields the columns in ascending order.
func (s ColumnSet) All() iter.Seq[ColumnID] {
	return func(yield func(ColumnID) bool) {
		for i := range len(s.high) + 1 {
			for w := s.word(i); w != 0; w &= w - 1 {
				if !yield(ColumnID(i*64 + bits.TrailingZeros64(w))) {
					return
				}
			}
		}
	}
}

// List returns the columns in ascending order.
func (s ColumnSet) List() []ColumnID { return slices.Collect(s.All()) }
