package types

import (
	"math"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// The limits of an array.
const (
	MaxArrayDims  = 6
	MaxArrayElems = 1 << 24
)

// Array is a rectangular array, with its elements in row-major order. An empty
// array has no dimensions.
type Array struct {
	Dims  []Dim
	Elems []Value

	// These keep a loop that changes a long array from taking time in proportion to its length.
	room      *room // of the buffer of Elems, or nil
	elemBytes int   // the Size of all Elems, or 0 if that is not known
}

func (a *Array) sizeOfElems() int {
	if a.elemBytes > 0 {
		return a.elemBytes
	}
	return sizeOfAll(a.Elems)
}

// Dim is one dimension of an array.
type Dim struct{ Lower, Len int }

// Upper returns the last subscript.
func (d Dim) Upper() int { return d.Lower + d.Len - 1 }

// Bounds is an inclusive range of subscripts.
type Bounds struct{ Lower, Upper int }

// Row is a value of a composite type or a record.
type Row struct {
	Type   *Type
	Fields []Value
}

// NewList returns an array of one dimension that starts at 1, and takes over elems.
func NewList(elems []Value) Value { return NewListFrom(1, elems) }

// NewListFrom is NewList with another first subscript.
func NewListFrom(lower int, elems []Value) Value {
	if len(elems) == 0 {
		return NewArray(&Array{})
	}
	return NewArray(&Array{Dims: []Dim{{lower, len(elems)}}, Elems: elems})
}

// CheckArraySize refuses an array of more than MaxArrayElems elements.
func CheckArraySize(elems int) error {
	if elems > MaxArrayElems {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", MaxArrayElems)
	}
	return nil
}

func tooManyDims() error {
	return sqlerr.New(sqlerr.ProgramLimitExceeded, "number of array dimensions exceeds the maximum allowed (%d)", MaxArrayDims)
}

// Stack joins arrays of one shape into an array with one more dimension.
func Stack(env Env, subarrays []Value) (Value, error) {
	var dims []Dim
	var elems []Value
	for i, v := range subarrays {
		sub := &Array{}
		if !v.IsNull() {
			sub = v.Array()
		}
		if i > 0 && !slices.Equal(dims, sub.Dims) {
			return Null, sqlerr.New(sqlerr.ArraySubscriptError, "multidimensional arrays must have array expressions with matching dimensions")
		}
		if err := CheckArraySize(len(elems) + len(sub.Elems)); err != nil {
			return Null, err
		}
		if err := env.Reserve(2 * ValueBytes * (len(elems) + len(sub.Elems))); err != nil {
			return Null, err
		}
		dims = sub.Dims
		elems = append(elems, sub.Elems...)
	}
	switch len(dims) {
	case 0:
		return NewList(nil), nil
	case MaxArrayDims:
		return Null, tooManyDims()
	}
	return NewArray(&Array{Dims: append([]Dim{{1, len(subarrays)}}, dims...), Elems: elems}), nil
}

// At returns an element, or NULL if the subscripts name none.
func (a *Array) At(subscripts []int) Value {
	if i, ok := a.offset(subscripts); ok {
		return a.Elems[i]
	}
	return Null
}

// Has reports whether the subscripts name an element.
func (a *Array) Has(subscripts []int) bool {
	_, ok := a.offset(subscripts)
	return ok
}

// Overwrite replaces an element that a has, in place. It is the one exception to values being immutable,
// and is for a caller who knows that nobody else holds a, nor any array that it was appended to.
func (a *Array) Overwrite(subscripts []int, v Value) {
	i, ok := a.offset(subscripts)
	if !ok {
		panic("types: the array has no such element")
	}
	a.elemBytes = a.sizeOfElems() - a.Elems[i].Size() + v.Size()
	a.Elems[i] = v
}

func (a *Array) offset(subscripts []int) (offset int, ok bool) {
	if len(subscripts) != len(a.Dims) {
		return 0, false
	}
	for i, dim := range a.Dims {
		if subscripts[i] < dim.Lower || subscripts[i] > dim.Upper() {
			return 0, false
		}
		offset = offset*dim.Len + subscripts[i] - dim.Lower
	}
	return offset, len(a.Dims) > 0
}

// Slice returns the part of a within the bounds, renumbered from 1.
func (a *Array) Slice(bounds []Bounds) Value {
	if len(bounds) > len(a.Dims) {
		return NewList(nil)
	}
	out := &Array{Elems: a.Elems}
	stride := len(a.Elems)
	for i, dim := range a.Dims {
		from, to := 0, dim.Len
		if i < len(bounds) {
			from = max(bounds[i].Lower-dim.Lower, 0)
			to = min(bounds[i].Upper-dim.Lower+1, dim.Len)
		}
		if from >= to {
			return NewList(nil)
		}
		var kept []Value
		inner := stride / dim.Len
		for block := range slices.Chunk(out.Elems, stride) {
			kept = append(kept, block[from*inner:to*inner]...)
		}
		out.Dims = append(out.Dims, Dim{1, to - from})
		out.Elems = kept
		stride = inner
	}
	return NewArray(out)
}

// With returns a with one element replaced, in a copy that shares no buffer with a. An array of one
// dimension grows to reach a subscript that it lacks, and then the result may share one.
func (a *Array) With(env Env, subscripts []int, v Value) (Value, error) {
	if i, ok := a.offset(subscripts); ok {
		if err := env.Reserve(len(a.Elems) * ValueBytes); err != nil {
			return Null, err
		}
		elems := slices.Clone(a.Elems)
		elems[i] = v
		return NewArray(&Array{Dims: a.Dims, Elems: elems}), nil
	}
	switch {
	case len(subscripts) > MaxArrayDims:
		return Null, tooManyDims()
	case len(a.Dims) == 0:
		out := &Array{Elems: []Value{v}}
		for _, s := range subscripts {
			out.Dims = append(out.Dims, Dim{s, 1})
		}
		return NewArray(out), nil
	case len(a.Dims) != len(subscripts):
		return Null, sqlerr.New(sqlerr.ArraySubscriptError, "wrong number of array subscripts")
	case len(a.Dims) > 1 || subscripts[0] >= math.MaxInt32:
		return Null, sqlerr.New(sqlerr.ArraySubscriptError, "array subscript out of range")
	}
	dim, at := a.Dims[0], subscripts[0]
	lower := min(dim.Lower, at)
	upper := max(dim.Upper(), at)
	if err := CheckArraySize(upper - lower + 1); err != nil {
		return Null, err
	}
	if err := env.Reserve((upper - lower + 1 + max(at-dim.Upper(), 0)) * ValueBytes); err != nil {
		return Null, err
	}
	if at > dim.Upper() {
		more := make([]Value, at-dim.Upper())
		more[len(more)-1] = v
		return a.Append(more...)
	}
	elems := make([]Value, upper-lower+1)
	copy(elems[dim.Lower-lower:], a.Elems)
	elems[at-lower] = v
	return NewListFrom(lower, elems), nil
}

// Map returns an array of the same shape, with f applied to each element that
// is not NULL.
func (a *Array) Map(f func(Value) (Value, error)) (Value, error) {
	elems := make([]Value, len(a.Elems))
	for i, elem := range a.Elems {
		if elem.IsNull() {
			continue
		}
		var err error
		if elems[i], err = f(elem); err != nil {
			return Null, err
		}
	}
	return NewArray(&Array{Dims: a.Dims, Elems: elems}), nil
}

// shape is what orders two arrays with the same elements.
func (a *Array) shape() []int {
	shape := append(make([]int, 0, 1+2*MaxArrayDims), len(a.Dims))
	for _, dim := range a.Dims {
		shape = append(shape, dim.Len)
	}
	for _, dim := range a.Dims {
		shape = append(shape, dim.Lower)
	}
	return shape
}
