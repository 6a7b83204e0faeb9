package builtin

import (
	"fmt"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
	"github.com/quoratedb/quorate/internal/sql/types/jsonpath"
)

// JSONQuery is a call of JSON_EXISTS, JSON_VALUE or JSON_QUERY. Its arguments
// are a document, a path, an object of variables, and the values ON EMPTY and ON ERROR.
type JSONQuery struct {
	Name   string
	Result *types.Type
	// Wrapper is "unconditional" or "conditional" if the items go in an array.
	Wrapper                    string
	OmitQuotes                 bool
	FailsOnEmpty, FailsOnError bool
}

// Call returns the function.
func (q JSONQuery) Call() *Call {
	// The name tells calls with other clauses apart.
	f := &Function{Name: fmt.Sprint(q.Name, q.Result.Format(), q.Wrapper, q.OmitQuotes, q.FailsOnEmpty, q.FailsOnError), General: withEnv(q.eval)}
	f.ChecksDomain = q.Result.HoldsDomain()
	return &Call{Func: f, Result: q.Result.Base()}
}

func (q JSONQuery) eval(env Env, args []Value) (Value, error) {
	if args[0].IsNull() || args[1].IsNull() {
		return types.Null, nil
	}
	empty := false
	f := pathFunction(func(env Env, path *jsonpath.Path, in jsonpath.Input) (Value, error) {
		items, err := pathItems(env, path, in)
		if empty = len(items) == 0 && err == nil; empty || err != nil {
			return types.Null, err
		}
		return q.convert(env, items)
	})
	if q.Name == "json_exists" {
		f = pathExists
	}
	switch v, err := f.apply(env, []Value{args[0], args[1], args[2], types.NewBool(false)}, true); {
	case empty && q.FailsOnEmpty:
		return v, sqlerr.New("22035", "no SQL/JSON item found for specified path")
	case empty:
		return args[3], nil
	case (jsonpath.IsDataError(err) || sqlerr.CodeOf(err) == sqlerr.CheckViolation) && !q.FailsOnError:
		return args[4], nil
	default:
		return v, err
	}
}

func (q JSONQuery) convert(env Env, items []document) (Value, error) {
	item := items[0]
	isJSON := q.Result.Base().Is(types.JSON) || q.Result.Base().Is(types.JSONB)
	switch single := len(items) == 1; {
	case q.Name == "json_value" && (!single || !item.IsScalar()):
		return types.Null, sqlerr.New(map[bool]sqlerr.Code{false: "22034", true: "2203F"}[single],
			"JSON path expression in JSON_VALUE must return single scalar item")
	case q.Name == "json_value" && item.Kind() == jsonb.Null:
		return types.Null, nil
	case q.Name == "json_value" && !isJSON && item.Kind().String() == "boolean":
		return q.Result.Parse(env, item.String()[:1])
	case q.Wrapper == "unconditional" || q.Wrapper == "conditional" && !single:
		item = jsonb.NewArray(items)
	case !single:
		return types.Null, sqlerr.New("22034", "JSON path expression in JSON_QUERY must return single item when no wrapper is requested")
	}
	switch {
	case item.Kind() == jsonb.String && (q.OmitQuotes || q.Name == "json_value" && !isJSON):
		return q.Result.Parse(env, item.Content())
	case item.IsScalar():
		return q.Result.Parse(env, item.String())
	}
	return populate(env, q.Result, types.Null, types.NewJSONB(item))
}

// JSONConstructor returns JSON_OBJECT or JSON_ARRAY, for arguments of the given types.
func JSONConstructor(object, absentOnNull bool, args []*types.Type, result *types.Type) *Call {
	spelling := jsonArray
	if object {
		spelling = jsonObject
	}
	spelling.strict = absentOnNull
	return &Call{Func: &Function{Name: fmt.Sprint("json", spelling, result), Volatility: Stable, General: spelling.build}, Args: args, Result: result}
}

// IsJSON returns the test of whether a text is a JSON "value", "scalar", "array" or "object".
func IsJSON(kind string) *Call {
	return &Call{Result: types.Bool, Func: &Function{Name: "is_json_" + kind, Strict: true, General: withEnv(func(env Env, args []Value) (bool, error) {
		s := args[0].Text()
		isValid := jsonb.Validate(env.Task(), s) == nil
		return isValid && (kind == "value" || kind == jsonb.RawKind(s).String() || kind == "scalar" && jsonb.RawKind(s) < jsonb.Array), nil
	})}}
}
