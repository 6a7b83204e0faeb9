package builtin

import (
	"cmp"
	"iter"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/types"
)

// Rows is the result of a set-returning function.
type Rows interface {
	// Next fills out with a value for each column, and reports false at the end.
	Next(out []Value) (bool, error)
	// Close is called once, however many rows have been read.
	Close()
}

// listedRows yields values that were computed beforehand, a row at a time.
type listedRows []Value

// RowsOf returns rows that were computed beforehand, given one value after another.
func RowsOf(values []Value) Rows { return (*listedRows)(&values) }

// TextRows returns rows of one text column.
func TextRows(ss []string) Rows { return RowsOf(texts(ss)) }

func (r *listedRows) Next(out []Value) (bool, error) {
	n := copy(out, *r)
	*r = (*r)[n:]
	return n > 0, nil
}

func (*listedRows) Close() {}

// rowsFunc yields rows as it computes them.
type rowsFunc func(out []Value) (bool, error)

func (f rowsFunc) Next(out []Value) (bool, error) { return f(out) }
func (rowsFunc) Close()                           {}

// producer computes values one after another, until it has no more or yield wants no more. It gives
// the same values each time that it is called.
type producer func(yield func(Value) bool) error

// producing adapts a set-returning function.
func producing(f func(env Env, args []Value) producer) func(Env, *Call, []Value) (Rows, error) {
	return func(env Env, _ *Call, args []Value) (Rows, error) { return f(env, slices.Clone(args)).rows() }
}

// list returns the values as an array.
func (p producer) list(env Env) (Value, error) {
	var elements []Value
	var tally types.Tally
	var refusal error
	err := p(func(v Value) bool {
		elements = append(elements, v)
		refusal = cmp.Or(types.CheckArraySize(len(elements)), tally.Add(env, v))
		return refusal == nil
	})
	return types.NewList(elements), cmp.Or(refusal, err)
}

// rows returns the values as rows, without holding more than a few at once.
func (p producer) rows() (Rows, error) {
	// Most sets are short, and for those a list is quicker than a coroutine.
	const maxListed = 64
	var first []Value
	err := p(func(v Value) bool {
		first = append(first, v)
		return len(first) < maxListed
	})
	if err != nil || len(first) < maxListed {
		return RowsOf(first), err
	}
	r := new(producedRows)
	r.next, r.stop = iter.Pull(func(yield func(Value) bool) { r.err = p(yield) })
	return r, nil
}

type producedRows struct {
	next func() (Value, bool)
	stop func()
	err  error
}

func (r *producedRows) Next(out []Value) (more bool, _ error) {
	for i := range out {
		out[i], more = r.next()
	}
	return more, r.err
}

func (r *producedRows) Close() { r.stop() }
