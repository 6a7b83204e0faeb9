package bind

import (
	"iter"
	"math"
	"math/bits"
	"slices"
)

// ColumnSet is an immutable set of columns. The zero value is empty.
type ColumnSet struct {
	low uint64 // columns below 64, so that most statements allocate nothing
	// high holds the words from number first on, and is never changed in place.
	// The columns of a subtree are neighbours, so its sets are as small as it is.
	first int
	high  []uint64
}

// SetOf returns the set of the given columns, leaving out [NoColumn].
func SetOf(columns ...ColumnID) ColumnSet {
	s := ColumnSet{first: math.MaxInt}
	end := 0
	for _, c := range columns {
		if word := int(c / 64); word > 0 {
			s.first = min(s.first, word)
			end = max(end, word+1)
		}
	}
	s.first = min(s.first, end)
	if end > 0 {
		s.high = make([]uint64, end-s.first)
	}
	for _, c := range columns {
		if word := int(c / 64); word > 0 {
			s.high[word-s.first] |= 1 << (c % 64)
		} else if c != NoColumn {
			s.low |= 1 << c
		}
	}
	return s
}

func (s ColumnSet) end() int { return s.first + len(s.high) }

func (s ColumnSet) word(i int) uint64 {
	switch {
	case i == 0:
		return s.low
	case i >= s.first && i < s.end():
		return s.high[i-s.first]
	}
	return 0
}

// Bytes is the memory that the set points to.
func (s ColumnSet) Bytes() int { return 8 * len(s.high) }

// Has reports whether c is in the set.
func (s ColumnSet) Has(c ColumnID) bool { return s.word(int(c/64))&(1<<(c%64)) != 0 }

// Empty reports whether the set has no column.
func (s ColumnSet) Empty() bool { return s.low == 0 && len(s.high) == 0 }

// Intersects reports whether the sets share a column.
func (s ColumnSet) Intersects(t ColumnSet) bool {
	for i := max(s.first, t.first); i < min(s.end(), t.end()); i++ {
		if s.word(i)&t.word(i) != 0 {
			return true
		}
	}
	return s.low&t.low != 0
}

// SubsetOf reports whether every column of s is in t.
func (s ColumnSet) SubsetOf(t ColumnSet) bool {
	for i, w := range s.high {
		if w&^t.word(s.first+i) != 0 {
			return false
		}
	}
	return s.low&^t.low == 0
}

// Equal reports whether the sets have the same columns.
func (s ColumnSet) Equal(t ColumnSet) bool { return s.SubsetOf(t) && t.SubsetOf(s) }

// Union returns the columns in either set.
func (s ColumnSet) Union(t ColumnSet) ColumnSet {
	if len(s.high) < len(t.high) {
		s, t = t, s
	}
	s.low |= t.low
	if t.SubsetOf(s) {
		return s
	}
	u := ColumnSet{low: s.low, first: min(s.first, t.first)}
	u.high = make([]uint64, max(s.end(), t.end())-u.first)
	for i := range u.high {
		u.high[i] = s.word(u.first+i) | t.word(u.first+i)
	}
	return u
}

// With returns the set with the given columns added.
func (s ColumnSet) With(columns ...ColumnID) ColumnSet { return s.Union(SetOf(columns...)) }

// Minus returns the columns of s that are not in t.
func (s ColumnSet) Minus(t ColumnSet) ColumnSet {
	s.low &^= t.low
	if !s.Intersects(t) {
		return s
	}
	s.high = slices.Clone(s.high)
	for i := range s.high {
		s.high[i] &^= t.word(s.first + i)
	}
	for len(s.high) > 0 && s.high[0] == 0 {
		s.first = s.first + 1
		s.high = s.high[1:]
	}
	for len(s.high) > 0 && s.high[len(s.high)-1] == 0 {
		s.high = s.high[:len(s.high)-1]
	}
	return s
}

// Intersect returns the columns in both sets.
func (s ColumnSet) Intersect(t ColumnSet) ColumnSet { return s.Minus(s.Minus(t)) }

// All yields the columns in ascending order.
func (s ColumnSet) All() iter.Seq[ColumnID] {
	return func(yield func(ColumnID) bool) {
		for i := 0; i == 0 || i < s.end(); i = max(i+1, s.first) {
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
