package builtin

import (
	"cmp"
	"context"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/memo"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
	"github.com/quoratedb/quorate/internal/sql/types/jsonpath"
)

// A pathFunction computes its result from a path and what that is applied to.
type pathFunction func(ctx context.Context, path *jsonpath.Path, in jsonpath.Input) (Value, error)

// parsedPaths spares the parsing of a path for each row.
var parsedPaths = memo.New(jsonpath.Parse)

func init() {
	for signature, f := range map[string]pathFunction{
		"exists bool": pathExists, "match bool": pathMatches,
		"query_first jsonb": func(ctx context.Context, path *jsonpath.Path, in jsonpath.Input) (Value, error) {
			items, err := pathItems(ctx, path, in)
			if len(items) == 0 {
				return types.Null, err
			}
			return types.NewJSONB(items[0]), err
		},
		"query_array jsonb": func(ctx context.Context, path *jsonpath.Path, in jsonpath.Input) (Value, error) {
			items, err := pathItems(ctx, path, in)
			return types.NewJSONB(jsonb.NewArray(items)), err
		},
		"query setof jsonb": func(ctx context.Context, path *jsonpath.Path, in jsonpath.Input) (Value, error) {
			items, err := pathItems(ctx, path, in)
			rows := make([]Value, len(items))
			for i, item := range items {
				rows[i] = types.NewJSONB(item)
			}
			return types.NewList(rows), err
		},
	} {
		name, result, _ := strings.Cut(signature, " ")
		for suffix, volatility := range map[string]Volatility{"": Immutable, "_tz": Stable} {
			signature := "jsonb_path_" + name + suffix + "(target jsonb, path jsonpath, vars jsonb='{}', silent bool=false) " + result
			call := func(env Env, args []Value) (Value, error) { return f.apply(env, args, suffix != "") }
			if name != "query" {
				Define(signature, withEnv(call), volatility)
				continue
			}
			Define(signature, func(env Env, _ *Call, args []Value) (Rows, error) {
				list, err := call(env, args)
				if err != nil {
					return nil, err
				}
				return RowsOf(list.Array().Elems), nil
			}, volatility)
		}
	}
	for operator, f := range map[string]pathFunction{"@?": pathExists, "@@": pathMatches} {
		Define(operator+"(jsonb, jsonpath) bool", withEnv(func(env Env, args []Value) (Value, error) {
			return f.apply(env, []Value{args[0], args[1], types.NewJSONB(jsonb.Literal(jsonb.Object)), types.NewBool(true)}, false)
		}))
	}
}

// apply takes a document, a path, its variables, and whether to keep silent about errors.
func (f pathFunction) apply(env Env, args []Value, withZone bool) (Value, error) {
	in := jsonpath.Input{Document: args[0].JSONB(), Variables: args[2].JSONB()}
	if in.Variables.Kind() != jsonb.Object {
		return types.Null, invalidParameter(`"vars" argument is not an object`)
	}
	if withZone {
		in.Location = env.Location()
	}
	path, err := parsedPaths.Get(args[1].Text())
	if err != nil {
		return types.Null, err
	}
	v, err := f(env.Context(), path, in)
	if args[3].Bool() && jsonpath.IsDataError(err) {
		return v, nil
	}
	return v, err
}

// pathItems returns the items that a path yields, up to any error.
func pathItems(ctx context.Context, path *jsonpath.Path, in jsonpath.Input) (items []document, err error) {
	var bytes int64
	err = path.Each(ctx, in, func(item document) bool {
		items = append(items, item)
		bytes = bytes + int64(types.NewJSONB(item).Size())
		return bytes <= types.MaxValueBytes
	})
	return items, cmp.Or(types.CheckSize(bytes), err)
}

func pathExists(ctx context.Context, path *jsonpath.Path, in jsonpath.Input) (Value, error) {
	found, err := path.Exists(ctx, in)
	return optional(types.NewBool(found), err == nil), err
}

func pathMatches(ctx context.Context, path *jsonpath.Path, in jsonpath.Input) (Value, error) {
	items, err := pathItems(ctx, path, in)
	if len(items) != 1 || items[0].Kind().String() != "boolean" && items[0].Kind() != jsonb.Null {
		return types.Null, cmp.Or[error](err, sqlerr.New(jsonpath.SingletonRequired, "single boolean result is expected"))
	}
	return optional(types.NewBool(items[0].Kind() == jsonb.True), items[0].Kind() != jsonb.Null), err
}
