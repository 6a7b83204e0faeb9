package types

import (
	"slices"
	"sync/atomic"
	"unsafe"
)

// A loop that appends to a string or an array would copy all of it each time round. So a long value
// that has been appended to is given spare room at its end, and the next append writes there:
//
//	a     [........]
//	a||x  [........x]
//	      [........x     ]   the buffer of both
//
// Values stay immutable, since none sees beyond its own length. Only one append can have the room
// after a given value, and any other copies. It is claimed atomically, as sessions share constants.

const (
	// spareShare is the inverse of the room that a buffer gets. Size does not count that room, just as
	// it does not count what the allocator rounds up, which is as much.
	spareShare = 8
	// minSpareElems is the length from which an array gets room. A string does from LargeBytes.
	minSpareElems = 32
)

// room tells how much of a buffer values have taken.
type room struct {
	used atomic.Int64 // the length of the longest value in the buffer
	// maxBytes bounds that value's size. A shorter one keeps all of it in memory, without counting it.
	maxBytes int64
}

// claim lets the buffer's longest value grow to a new length and size, if that fits.
func (r *room) claim(length, newLength, newBytes int) bool {
	return int64(newBytes) <= r.maxBytes && r.used.CompareAndSwap(int64(length), int64(newLength))
}

const (
	// afterRoom is the scale of a text that starts right after a room, in the same allocation.
	afterRoom = 1
	roomBytes = int(unsafe.Sizeof(room{}))
)

// Concat returns the bytes of a followed by those of b, as a value of KindText.
func Concat(a, b Value) (Value, error) {
	head, tail := a.Text(), b.Text()
	length := len(head) + len(tail)
	if err := CheckSize(int64(length)); err != nil {
		return Null, err
	}
	if len(head) < LargeBytes || len(tail) > len(head)/spareShare {
		return NewText(head + tail), nil
	}
	start := a.ptr
	if a.scale != afterRoom || !(*room)(unsafe.Add(start, -roomBytes)).claim(len(head), length, length) {
		start = newTextBuffer(length)
		copy(unsafe.Slice((*byte)(start), length), head)
	}
	copy(unsafe.Slice((*byte)(start), length)[len(head):], tail)
	return Value{ptr: start, bits: int64(length), scale: afterRoom, kind: KindText}, nil
}

// newTextBuffer allocates a room and then a text, and returns the start of the text.
func newTextBuffer(length int) unsafe.Pointer {
	capacity := length + length/spareShare
	words := make([]uint64, (roomBytes+capacity+7)/8) // Words, so that the room is aligned.
	r := (*room)(unsafe.Pointer(&words[0]))
	r.used.Store(int64(length))
	r.maxBytes = int64(capacity)
	return unsafe.Add(unsafe.Pointer(r), roomBytes)
}

// Append returns a, which has at most one dimension, with more elements at its end.
func (a *Array) Append(more ...Value) (Value, error) {
	length := len(a.Elems) + len(more)
	if err := CheckArraySize(length); err != nil {
		return Null, err
	}
	lower := 1
	if len(a.Dims) > 0 {
		lower = a.Dims[0].Lower
	}
	if len(a.Elems) < minSpareElems {
		return NewListFrom(lower, slices.Concat(a.Elems, more)), nil
	}
	longer := &Array{Dims: []Dim{{lower, length}}, Elems: a.Elems, room: a.room, elemBytes: a.sizeOfElems() + sizeOfAll(more)}
	if a.room == nil || length > cap(a.Elems) || !a.room.claim(len(a.Elems), length, longer.elemBytes) {
		longer.Elems = append(make([]Value, 0, length+length/spareShare), a.Elems...)
		longer.room = &room{maxBytes: int64(longer.elemBytes + longer.elemBytes/spareShare)}
		longer.room.used.Store(int64(length))
	}
	longer.Elems = append(longer.Elems, more...)
	return NewArray(longer), nil
}
