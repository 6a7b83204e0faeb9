package builtin

import (
	"math"
	"slices"
	"strconv"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
)

// Assignments to a part of a value, which have no name in SQL.
var (
	// AssignSlice takes an array, the new elements, and the bounds of the slice,
	// which are the least and the greatest integer if they were left out.
	AssignSlice = &Call{Func: &Function{Name: "assign_slice", General: withEnv(assignSlice), Properties: Properties{Memory: NoMemory}}}
	// AssignJSONB takes a document, the new value, a path, and whether the first step is a number.
	AssignJSONB = &Call{Func: &Function{Name: "assign_jsonb", General: variadic(assignJSONB), Properties: Properties{Memory: assignJSONBMemory}}, Result: types.JSONB}
)

func assignSlice(env Env, args []Value) (Value, error) {
	first, elems, err := asList(args[0])
	from := int(args[2].Int())
	to := int(args[3].Int())
	switch {
	case args[2].IsNull() || args[3].IsNull():
		return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "array subscript in assignment must not be null")
	case err != nil:
		return types.Null, sqlerr.Unsupported("assignment to a slice of several dimensions")
	case args[1].IsNull():
		return args[0], nil
	case elems == nil && (from == math.MinInt32 || to == math.MaxInt32):
		return types.Null, sqlerr.New(sqlerr.ArraySubscriptError, "array slice subscript must provide both boundaries")
	case elems == nil:
		first = from
	}
	if from == math.MinInt32 {
		from = first
	}
	if to == math.MaxInt32 {
		to = first + len(elems) - 1
	}
	source := args[1].Array().Elems
	switch {
	case to < from:
		return types.Null, sqlerr.New(sqlerr.ArraySubscriptError, "upper bound cannot be less than lower bound")
	case len(source) <= to-from:
		return types.Null, sqlerr.New(sqlerr.ArraySubscriptError, "source array too small")
	}
	lower := min(first, from)
	upper := max(first+len(elems)-1, to)
	if err := types.CheckArraySize(upper - lower + 1); err != nil {
		return types.Null, err
	}
	if err := env.Reserve((upper - lower + 1) * types.ValueBytes); err != nil {
		return types.Null, err
	}
	grown := make([]Value, upper-lower+1)
	copy(grown[first-lower:], elems)
	copy(grown[from-lower:], source[:to-from+1])
	return types.NewListFrom(lower, grown), nil
}

func assignJSONB(args []Value) (document, error) {
	whole := jsonb.Literal(jsonb.Object)
	edit := pathEdit{path: args[2].Array().Elems, value: jsonb.Literal(jsonb.Null), creates: true, fills: true}
	if slices.ContainsFunc(edit.path, Value.IsNull) {
		return whole, sqlerr.New(sqlerr.NullValueNotAllowed, "jsonb subscript in assignment must not be null")
	}
	if !args[0].IsNull() {
		whole = args[0].JSONB()
	} else if args[3].Bool() {
		whole = jsonb.Literal(jsonb.Array)
	}
	if !args[1].IsNull() {
		edit.value = args[1].JSONB()
	}
	return edit.apply(whole)
}

// assignJSONBMemory counts the nulls that fill an array up to each subscript, beside the documents.
func assignJSONBMemory(args []Value) (bytes int) {
	const fillerBytes = 48
	for _, document := range args[:2] {
		if !document.IsSmall() {
			bytes += document.JSONB().EditMemory()
		}
	}
	for _, step := range args[2].Array().Elems {
		if i, err := strconv.Atoi(step.Text()); err == nil && i > 0 && types.CheckArraySize(i) == nil {
			bytes += i * fillerBytes
		}
	}
	return bytes
}
