package builtin

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/memo"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
	"github.com/quoratedb/quorate/internal/sql/types/jsonpath"
)

// A pathFunction computes its result from a path and what that is applied to.
type pathFunction func(env Env, path *jsonpath.Path, in jsonpath.Input) (Value, error)

// parsedPaths spares the parsing of a path for each row.
var parsedPaths = memo.New(jsonpath.Parse, func(_ string, path *jsonpath.Path) int { return path.Memory() })

const pathParameters = "(target jsonb, path jsonpath, vars jsonb='{}', silent bool=false) "

// pathVariants are the suffixes of the functions' names.
var pathVariants = map[string]Volatility{"": Immutable, "_tz": Stable}

func init() {
	for signature, f := range map[string]pathFunction{
		"exists bool": pathExists, "match bool": pathMatches,
		"query_first jsonb": func(env Env, path *jsonpath.Path, in jsonpath.Input) (Value, error) {
			items, err := pathItems(env, path, in)
			if len(items) == 0 {
				return types.Null, err
			}
			return types.NewJSONB(items[0]), err
		},
		"query_array jsonb": func(env Env, path *jsonpath.Path, in jsonpath.Input) (Value, error) {
			items, err := pathItems(env, path, in)
			return types.NewJSONB(jsonb.NewArray(items)), err
		},
	} {
		name, result, _ := strings.Cut(signature, " ")
		for suffix, volatility := range pathVariants {
			signature := "jsonb_path_" + name + suffix + pathParameters + result
			Define(signature, withEnv(func(env Env, args []Value) (Value, error) { return f.apply(env, args, suffix != "") }), volatility)
		}
	}
	for suffix, volatility := range pathVariants {
		Define("jsonb_path_query"+suffix+pathParameters+"setof jsonb", func(env Env, _ *Call, args []Value) (Rows, error) {
			return queryRows(env, slices.Clone(args), suffix != "").rows()
		}, volatility, copying(1))
	}
	for operator, f := range map[string]pathFunction{"@?": pathExists, "@@": pathMatches} {
		Define(operator+"(jsonb, jsonpath) bool", withEnv(func(env Env, args []Value) (Value, error) {
			return f.apply(env, []Value{args[0], args[1], types.NewJSONB(jsonb.Literal(jsonb.Object)), types.NewBool(true)}, false)
		}))
	}
}

// apply takes a document, a path, its variables, and whether to keep silent about errors.
func (f pathFunction) apply(env Env, args []Value, withZone bool) (Value, error) {
	in := jsonpath.Input{Document: args[0].JSONB(), Variables: args[2].JSONB(), Reserve: env.Reserve}
	if in.Variables.Kind() != jsonb.Object {
		return types.Null, invalidParameter(`"vars" argument is not an object`)
	}
	if withZone {
		in.Location = env.Location()
	}
	if !args[1].IsSmall() {
		if err := env.Reserve(jsonpath.ParseMemory(args[1].Text())); err != nil {
			return types.Null, err
		}
	}
	path, err := parsedPaths.Get(args[1].Text())
	if err != nil {
		return types.Null, err
	}
	v, err := f(env, path, in)
	if args[3].Bool() && jsonpath.IsDataError(err) {
		return v, nil
	}
	return v, err
}

// queryRows produces the items that a path yields.
func queryRows(env Env, args []Value, withZone bool) producer {
	return func(yield func(Value) bool) error {
		_, err := pathFunction(func(env Env, path *jsonpath.Path, in jsonpath.Input) (Value, error) {
			// A cursor reads the rows over several statements, so the first one's context would not do.
			return types.Null, path.Each(context.WithoutCancel(env.Context()), in, func(item document) bool {
				env.Task().Poll()
				return yield(types.NewJSONB(item).DetachedFrom(args[0]))
			})
		}).apply(env, args, withZone)
		return err
	}
}

// pathItems returns the items that a path yields, up to any error.
func pathItems(env Env, path *jsonpath.Path, in jsonpath.Input) (items []document, err error) {
	var bytes int64
	var refusal error
	err = path.Each(env.Context(), in, func(item document) bool {
		items = append(items, item)
		bytes = bytes + int64(types.NewJSONB(item).Size())
		refusal = cmp.Or(types.CheckSize(bytes), env.Reserve(types.BufferCopies*int(bytes)))
		return refusal == nil
	})
	return items, cmp.Or(refusal, err)
}

func pathExists(env Env, path *jsonpath.Path, in jsonpath.Input) (Value, error) {
	found, err := path.Exists(env.Context(), in)
	return optional(types.NewBool(found), err == nil), err
}

func pathMatches(env Env, path *jsonpath.Path, in jsonpath.Input) (Value, error) {
	items, err := pathItems(env, path, in)
	if len(items) != 1 || items[0].Kind().String() != "boolean" && items[0].Kind() != jsonb.Null {
		return types.Null, cmp.Or[error](err, sqlerr.New(jsonpath.SingletonRequired, "single boolean result is expected"))
	}
	return optional(types.NewBool(items[0].Kind() == jsonb.True), items[0].Kind() != jsonb.Null), err
}
