package builtin

import (
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

type array = types.Array

func init() {
	Define("array_cat|||(anycompatiblearray, anycompatiblearray) anycompatiblearray", arrayCat, CalledOnNull, copying(2))
	Define("array_append|||(anycompatiblearray, anycompatible) anycompatiblearray", func(a, v Value) (Value, error) {
		if _, elems, err := asList(a); len(elems) == 0 {
			return listOf(1, []Value{v}, err)
		}
		return a.Array().Append(v)
	}, CalledOnNull, copying(2))
	Define("array_prepend|||(anycompatible, anycompatiblearray) anycompatiblearray", func(v, a Value) (Value, error) {
		lower, elems, err := asList(a)
		return listOf(lower, append([]Value{v}, elems...), err)
	}, CalledOnNull, copying(2))

	contains := func(task *cpu.Task, whole, part *array) (bool, error) {
		has := memberTest(task, whole, len(part.Elems))
		return !slices.ContainsFunc(part.Elems, func(v Value) bool { return !has(v) }), nil
	}
	Define("@>(anyarray, anyarray) bool", polling(contains), containing)
	Define("<@(anyarray, anyarray) bool", polling(func(task *cpu.Task, part, whole *array) (bool, error) {
		return contains(task, whole, part)
	}), contained)
	Define("&&(anyarray, anyarray) bool", polling(func(task *cpu.Task, a, b *array) (bool, error) {
		return slices.ContainsFunc(b.Elems, memberTest(task, a, len(b.Elems))), nil
	}), overlapping)

	Define("cardinality(anyarray) int4", unary(func(a *array) int { return len(a.Elems) }), inPlace)
	Define("array_ndims(anyarray) int4", unary(func(a *array) Value { return optional(types.NewInt(int64(len(a.Dims))), len(a.Dims) > 0) }), inPlace)
	Define("array_dims(anyarray) text", unary(func(a *array) Value { return optional(types.NewBytes(a.AppendDims(nil)), len(a.Dims) > 0) }), inPlace)
	Define("array_length(anyarray, int4) int4", ofDimension(func(d types.Dim) int { return d.Len }), inPlace)
	Define("array_lower(anyarray, int4) int4", ofDimension(func(d types.Dim) int { return d.Lower }), inPlace)
	Define("array_upper(anyarray, int4) int4", ofDimension(types.Dim.Upper), inPlace)

	Define("array_position(anycompatiblearray, anycompatible) int4", withEnv(arrayPosition), CalledOnNull)
	Define("array_position(anycompatiblearray, anycompatible, int4) int4", withEnv(arrayPosition), CalledOnNull)
	Define("array_positions(anycompatiblearray, anycompatible) int4[]", polling(func(task *cpu.Task, a, v Value) (Value, error) {
		found, err := positions(task, a, v)
		return optional(types.NewList(found), !a.IsNull()), err
	}), CalledOnNull)
	Define("array_remove(anycompatiblearray, anycompatible) anycompatiblearray", polling(func(task *cpu.Task, a, v Value) (Value, error) {
		lower, elems, err := asList(a)
		if err != nil {
			return types.Null, sqlerr.Unsupported("removing elements from multidimensional arrays")
		}
		kept := slices.DeleteFunc(slices.Clone(elems), equalTo(task, v))
		return optional(types.NewListFrom(lower, kept), !a.IsNull()), nil
	}), CalledOnNull)
	Define("array_replace(anycompatiblearray, anycompatible, anycompatible) anycompatiblearray", withEnv(arrayReplace), CalledOnNull)
	Define("array_fill(anyelement, int4[]) anyarray", withEnv(arrayFill), CalledOnNull)
	Define("array_fill(anyelement, int4[], int4[]) anyarray", withEnv(arrayFill), CalledOnNull)
	Define("trim_array(anyarray, int4) anyarray", binaryErr(func(a *array, n int) (Value, error) {
		first := append(slices.Clip(a.Dims), types.Dim{})[0]
		if n < 0 || n > first.Len {
			return types.Null, sqlerr.New(sqlerr.ArraySubscriptError, "number of elements to trim must be between 0 and %d", first.Len)
		}
		return a.Slice([]types.Bounds{{Lower: first.Lower, Upper: first.Upper() - n}}), nil
	}))
	Define("array_reverse(anyarray) anyarray", unary(func(a *array) *array { return reordered(a, slices.Reverse) }))
	Define("array_sort(array anyarray, descending bool=false) anyarray", withEnv(arraySort))
	Define("array_sort(array anyarray, descending bool, nulls_first bool) anyarray", withEnv(arraySort))

	Define("width_bucket(anycompatible, anycompatiblearray) int4", binary(func(v Value, bounds *array) int {
		return sort.Search(len(bounds.Elems), func(i int) bool { return types.Compare(bounds.Elems[i], v) > 0 })
	}), inPlace)

	for _, extra := range []string{"", ", text"} {
		Define("array_to_string(anyarray, text"+extra+") text", arrayToString, Stable, CalledOnNull, inPlace)
		Define("string_to_array(text, text"+extra+") text[]", withEnv(func(env Env, args []Value) (Value, error) {
			parts, err := splitString(env, args).list(env)
			return optional(parts, !args[0].IsNull()), err
		}), CalledOnNull, inPlace)
		Define("string_to_table(text, text"+extra+") setof text", producing(splitString), CalledOnNull, inPlace)
	}
	Define("unnest(anyarray) setof anyelement", func(_ Env, _ *Call, args []Value) (Rows, error) {
		return RowsOf(args[0].Array().Elems), nil
	}, rowCount(elementCount), inPlace)
	Define("generate_subscripts(anyarray, int4, reverse bool=false) setof int4", func(_ Env, _ *Call, args []Value) (Rows, error) {
		dims := args[0].Array().Dims
		i := int(args[1].Int()) - 1
		if i < 0 || i >= len(dims) {
			return RowsOf(nil), nil
		}
		first := types.NewInt(int64(dims[i].Lower))
		last := types.NewInt(int64(dims[i].Upper()))
		step := int64(1)
		if args[2].Bool() {
			first, last, step = last, first, -1
		}
		return series([]Value{first, last, types.NewInt(step)}, types.NewInt(0), int8.add)
	}, inPlace)
}

// asList opens an array of at most one dimension. NULL counts as empty.
func asList(v Value) (lower int, elems []Value, err error) {
	switch {
	case v.IsNull() || len(v.Array().Dims) == 0:
		return 1, nil, nil
	case len(v.Array().Dims) > 1:
		return 0, nil, sqlerr.New(sqlerr.DataException, "argument must be empty or one-dimensional array")
	}
	return v.Array().Dims[0].Lower, v.Array().Elems, nil
}

func listOf(lower int, elems []Value, err error) (Value, error) {
	if err != nil {
		return types.Null, err
	}
	return types.NewListFrom(lower, elems), types.CheckArraySize(len(elems))
}

func arraySort(env Env, args []Value) (*array, error) {
	task := env.Task()
	descending := args[1].Bool()
	nullsFirst := args[len(args)-1].Bool()
	return reordered(args[0].Array(), func(rows [][]Value) {
		slices.SortStableFunc(rows, func(x, y []Value) int {
			task.Poll()
			order := slices.CompareFunc(x, y, types.Compare)
			reversed := descending
			if len(x) == 1 && (x[0].IsNull() || y[0].IsNull()) {
				reversed = nullsFirst
			}
			if reversed {
				return -order
			}
			return order
		})
	}), nil
}

func arrayCat(x, y Value) (Value, error) {
	switch {
	case x.IsNull() || !y.IsNull() && len(x.Array().Dims) == 0:
		return y, nil
	case y.IsNull() || len(y.Array().Dims) == 0:
		return x, nil
	}
	a := x.Array()
	b := y.Array()
	if len(a.Dims) == 1 && len(b.Dims) == 1 {
		return a.Append(b.Elems...)
	}
	dims := slices.Clone(a.Dims)
	other := b.Dims
	if len(other) > len(dims) {
		dims = slices.Clone(b.Dims)
		other = a.Dims
	}
	if len(other) == len(dims) {
		dims[0].Len = dims[0].Len + other[0].Len
		other = other[1:]
	} else {
		dims[0].Len++
	}
	if !slices.Equal(dims[1:], other) {
		return types.Null, sqlerr.New(sqlerr.ArraySubscriptError, "cannot concatenate incompatible arrays")
	}
	if err := types.CheckArraySize(len(a.Elems) + len(b.Elems)); err != nil {
		return types.Null, err
	}
	return types.NewArray(&array{Dims: dims, Elems: slices.Concat(a.Elems, b.Elems)}), nil
}

// equalTo returns a test that polls, since each comparison can take as long as v is large.
func equalTo(task *cpu.Task, v Value) func(Value) bool {
	return func(elem Value) bool {
		task.Poll()
		return types.Equal(elem, v)
	}
}

// memberTest returns a test for being an element of a, which NULL never passes.
// It sorts the elements first if that pays for so many probes.
func memberTest(task *cpu.Task, a *array, probes int) func(Value) bool {
	const fewProbes = 16
	if probes <= fewProbes {
		return func(v Value) bool { return !v.IsNull() && slices.ContainsFunc(a.Elems, equalTo(task, v)) }
	}
	compare := cpu.Polling(task, types.Compare)
	sorted := slices.SortedFunc(slices.Values(a.Elems), compare)
	return func(v Value) bool {
		_, found := slices.BinarySearchFunc(sorted, v, compare)
		return found && !v.IsNull()
	}
}

func ofDimension(get func(types.Dim) int) binaryFunc {
	return binary(func(a *array, n int) Value {
		if n < 1 || n > len(a.Dims) {
			return types.Null
		}
		return types.NewInt(int64(get(a.Dims[n-1])))
	})
}

func positions(task *cpu.Task, a, v Value) (found []Value, err error) {
	lower, elems, err := asList(a)
	if err != nil {
		return nil, sqlerr.Unsupported("searching for elements in multidimensional arrays")
	}
	matches := equalTo(task, v)
	for i, elem := range elems {
		if matches(elem) {
			found = append(found, types.NewInt(int64(lower+i)))
		}
	}
	return found, nil
}

func arrayPosition(env Env, args []Value) (Value, error) {
	if len(args) > 2 && args[2].IsNull() {
		return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")
	}
	found, err := positions(env.Task(), args[0], args[1])
	for _, position := range found {
		if len(args) == 2 || position.Int() >= args[2].Int() {
			return position, nil
		}
	}
	return types.Null, err
}

func arrayReplace(env Env, args []Value) (Value, error) {
	if args[0].IsNull() {
		return types.Null, nil
	}
	elems := slices.Clone(args[0].Array().Elems)
	matches := equalTo(env.Task(), args[1])
	for i, elem := range elems {
		if matches(elem) {
			elems[i] = args[2]
		}
	}
	return types.NewArray(&array{Dims: args[0].Array().Dims, Elems: elems}), nil
}

func arrayFill(env Env, args []Value) (Value, error) {
	for _, arg := range args[1:] {
		if arg.IsNull() || countNulls(arg.Array().Elems) > 0 {
			return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "dimension values cannot be null")
		}
	}
	lengths := args[1].Array().Elems
	lowers := args[len(args)-1].Array().Elems
	if len(lengths) != len(lowers) || len(lengths) > types.MaxArrayDims {
		return types.Null, sqlerr.New(sqlerr.ArraySubscriptError, "wrong number of array subscripts")
	}
	a := &array{}
	count := min(len(lengths), 1)
	for i, length := range lengths {
		dim := types.Dim{Lower: 1, Len: int(length.Int())}
		if len(args) > 2 {
			dim.Lower = int(lowers[i].Int())
		}
		a.Dims = append(a.Dims, dim)
		count = count * dim.Len
		if dim.Len < 0 {
			count = math.MaxInt
		}
		if err := types.CheckArraySize(count); err != nil {
			return types.Null, err
		}
	}
	if err := types.CheckSize(int64(count) * int64(args[0].Size()-types.Null.Size())); err != nil {
		return types.Null, err
	}
	if err := env.Reserve(count * types.ValueBytes); err != nil {
		return types.Null, err
	}
	a.Elems = slices.Repeat(args[:1], count)
	if count == 0 {
		a.Dims = nil
	}
	return types.NewArray(a), nil
}

// reordered permutes the first dimension of a.
func reordered(a *array, permute func(rows [][]Value)) *array {
	if len(a.Dims) == 0 {
		return a
	}
	rows := slices.Collect(slices.Chunk(a.Elems, len(a.Elems)/a.Dims[0].Len))
	permute(rows)
	return &array{Dims: a.Dims, Elems: slices.Concat(rows...)}
}

func arrayToString(env Env, c *Call, args []Value) (Value, error) {
	if args[0].IsNull() || args[1].IsNull() {
		return types.Null, nil
	}
	j := joiner{env: env}
	for _, elem := range args[0].Array().Elems {
		env.Task().Poll()
		if !elem.IsNull() {
			elem = types.NewText(c.Args[0].Elem.Text(env, elem))
		} else if len(args) > 2 {
			elem = args[2]
		}
		if err := j.Add([]Value{elem, args[1]}); err != nil {
			return types.Null, err
		}
	}
	return types.NewText(j.text.String()), nil
}

// splitString takes a string, a separator (NULL splits every character), and
// optionally the text that stands for NULL.
func splitString(_ Env, args []Value) producer {
	s := args[0].Text()
	separator := args[1].Text()
	return func(yield func(Value) bool) error {
		pieces := strings.SplitSeq(s, separator)
		if s == "" {
			return nil
		} else if separator == "" && !args[1].IsNull() {
			pieces = slices.Values([]string{s})
		}
		for piece := range pieces {
			part := types.NewText(piece).DetachedFrom(args[0])
			if !yield(optional(part, len(args) == 2 || !types.Equal(part, args[2]))) {
				break
			}
		}
		return nil
	}
}

func elementCount(args []Value) (float64, bool) {
	const guessedElements = 10
	if args[0].IsNull() {
		return guessedElements, true
	}
	return float64(len(args[0].Array().Elems)), true
}
