package regex

import (
	"iter"
	"math/bits"
)

// offsets is a set of places in a text, with a bit for each. All lie on one side of its origin.
type offsets struct {
	origin   int
	backward bool
	words    []uint64
}

// distance returns the number of an offset's bit, which is negative on the wrong side of the origin.
func (o *offsets) distance(at int) int {
	if o.backward {
		return o.origin - at
	}
	return at - o.origin
}

func (o *offsets) add(at int) {
	bit := o.distance(at)
	for len(o.words) <= bit/64 {
		o.words = append(o.words, 0)
	}
	o.words[bit/64] |= 1 << (bit % 64)
}

func (o *offsets) has(at int) bool {
	bit := o.distance(at)
	return bit >= 0 && bit/64 < len(o.words) && o.words[bit/64]&(1<<(bit%64)) != 0
}

// preferred yields the ends of a forward sweep, in the order in which a piece would end at them.
func (o *offsets) preferred(p preference) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range o.words {
			if p != shortest {
				i = len(o.words) - 1 - i
			}
			for word := o.words[i]; word != 0; {
				bit := bits.Len64(word) - 1
				if p == shortest {
					bit = bits.TrailingZeros64(word)
				}
				if !yield(o.origin + 64*i + bit) {
					return
				}
				word &^= 1 << bit
			}
		}
	}
}
