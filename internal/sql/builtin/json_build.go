package builtin

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
)

// Both json and jsonb are built as text, which for jsonb is then parsed. Each
// function spaces its text as PostgreSQL's does.

func init() {
	for _, t := range []string{"json", "jsonb"} {
		defineEach(t, "to_T(anyelement) T", jsonSpelling{}.build, Stable)
		buildArray, buildObject := jsonArray.build, jsonObject.build
		for _, args := range []string{"", "variadic any"} {
			defineEach(t, "T_build_array("+args+") T", buildArray, Stable, CalledOnNull)
			defineEach(t, "T_build_object("+args+") T", buildObject, Stable, CalledOnNull)
		}
		defineEach(t, "T_object(text[]) T", func(env Env, c *Call, args []Value) (Value, error) {
			if err := checkPairs(args[0].Array()); err != nil {
				return types.Null, err
			}
			return buildObject(env, &Call{Args: []*types.Type{types.Text}, Result: c.Result}, args[0].Array().Elems)
		})
		defineEach(t, "T_object(text[], text[]) T", func(env Env, c *Call, args []Value) (Value, error) {
			pairs, err := interleave(args[0].Array().Elems, args[1].Array().Elems)
			if err != nil {
				return types.Null, err
			}
			return buildObject(env, &Call{Args: []*types.Type{types.Text}, Result: c.Result}, pairs)
		})
		aggregate := collecting(jsonSpelling{open: "[", comma: ", ", close: "]", lineBreaks: true}.build)
		defineEach(t, "T_agg(anyelement) T", aggregate, Stable, CalledOnNull)
		defineEach(t, "T_agg_strict(anyelement) T", aggregate, Stable)
		for _, suffix := range []string{"", "_strict", "_unique", "_unique_strict"} {
			spelling := jsonSpelling{open: "{ ", colon: " : ", comma: ", ", close: " }"}
			spelling.strict = strings.Contains(suffix, "strict")
			spelling.unique = strings.Contains(suffix, "unique")
			defineEach(t, "T_object_agg"+suffix+"(any, any) T", collecting(spelling.build), Stable, CalledOnNull)
		}
	}
	Define("row_to_json(record, pretty bool=false) json", containerToJSON, Stable)
	Define("array_to_json(anyarray, pretty bool=false) json", containerToJSON, Stable)
}

var (
	jsonArray  = jsonSpelling{open: "[", comma: ", ", close: "]"}
	jsonObject = jsonSpelling{open: "{", colon: " : ", comma: ", ", close: "}"}
)

// containerToJSON may put each member of a row or an array on a line of its own.
func containerToJSON(env Env, c *Call, args []Value) (Value, error) {
	v, err := jsonSpelling{}.build(env, c, args[:1])
	if err != nil || !args[1].Bool() {
		return v, err
	}
	parts, err := jsonParts(v)
	return joinJSON(jsonKind(v), parts, ",\n "), err
}

// checkPairs refuses an array that does not hold keys and values by turns.
func checkPairs(a *array) error {
	if len(a.Elems)%2 != 0 || len(a.Dims) > 1 && a.Dims[1].Len != 2 {
		return sqlerr.New(sqlerr.ArraySubscriptError, "array must have even number of elements")
	}
	return nil
}

func interleave(keys, values []Value) (pairs []Value, err error) {
	if len(keys) != len(values) {
		return nil, sqlerr.New(sqlerr.ArraySubscriptError, "mismatched array dimensions")
	}
	for i := range keys {
		pairs = append(pairs, keys[i], values[i])
	}
	return pairs, nil
}

// jsonSpelling is the punctuation around the arguments of a function. With a
// colon, they are keys and values by turns.
type jsonSpelling struct {
	open, colon, comma, close string
	lineBreaks                bool // before each array or row but the first
	strict, unique            bool // whether NULL values are left out, and equal keys refused
}

// build cycles through the types of the call, so that it serves aggregates too.
func (s jsonSpelling) build(env Env, c *Call, args []Value) (Value, error) {
	if s.colon != "" && len(args)%2 != 0 {
		return types.Null, invalidParameter("argument list must have even number of elements")
	}
	out := []byte(s.open)
	const keyBytes = 64
	keys := map[string]bool{}
	for i, v := range args {
		if s.strict && (s.colon == "" && v.IsNull() || s.colon != "" && args[i|1].IsNull()) {
			continue
		}
		t := c.Args[i%len(c.Args)].Base()
		later := len(out) > len(s.open)
		isKey := s.colon != "" && i%2 == 0
		structured := !v.IsNull() && t.IsArray() || v.Kind() == types.KindRow
		switch {
		case s.colon != "" && !isKey:
			out = append(out, s.colon...)
		case later && s.lineBreaks && structured:
			out = append(out, s.comma+"\n "...)
		case later:
			out = append(out, s.comma...)
		}
		switch {
		case !isKey:
			out = appendJSON(env, out, t, v)
		case v.IsNull() && c.Func != nil && c.Func.Name == "jsonb_build_object":
			return types.Null, invalidParameter("argument %d: key must not be null", i+1)
		case v.IsNull():
			return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "null value not allowed for object key")
		case structured || t.Is(types.JSON) || t.Is(types.JSONB):
			return types.Null, invalidParameter("key value must be scalar, not array, composite, or json")
		default:
			text, _ := jsonScalar(env, t, v)
			out = jsonb.AppendQuoted(out, text)
			if keys[text] {
				return types.Null, sqlerr.New(sqlerr.DuplicateJSONObjectKeyValue, `duplicate JSON object key value: "%s"`, text)
			} else if s.unique {
				keys[text] = true
			}
		}
		if err := cmp.Or(types.CheckSize(int64(len(out))), env.Reserve(types.BufferCopies*len(out)+len(keys)*keyBytes)); err != nil {
			return types.Null, err
		}
	}
	return c.Result.Parse(env, string(append(out, s.close...)))
}

func appendJSON(env Env, dst []byte, t *types.Type, v Value) []byte {
	switch t = t.Base(); {
	case v.IsNull():
		return append(dst, "null"...)
	case t.IsArray():
		return appendJSONArray(env, dst, t.Elem, v.Array().Dims, v.Array().Elems)
	case v.Kind() == types.KindRow:
		dst = append(dst, '{')
		for i, field := range v.Row().Type.Fields {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendJSON(env, append(jsonb.AppendQuoted(dst, field.Name), ':'), field.Type, v.Row().Fields[i])
		}
		return append(dst, '}')
	}
	text, bare := jsonScalar(env, t, v)
	dst = types.Bounded(env, dst)
	if len(text) >= types.LargeBytes {
		sqlerr.Check(env.Reserve(types.BufferCopies * (len(dst) + jsonb.QuotedBytes(text))))
	}
	if bare {
		return append(dst, text...)
	}
	return jsonb.AppendQuoted(dst, text)
}

func appendJSONArray(env Env, dst []byte, elem *types.Type, dims []types.Dim, elems []Value) []byte {
	if len(elems) == 0 {
		return append(dst, "[]"...)
	}
	separator := byte('[')
	for part := range slices.Chunk(elems, len(elems)/dims[0].Len) {
		dst = append(dst, separator)
		separator = ','
		if len(dims) > 1 {
			dst = appendJSONArray(env, dst, elem, dims[1:], part)
		} else {
			dst = appendJSON(env, dst, elem, part[0])
		}
	}
	return append(dst, ']')
}

// jsonScalar returns the text of a value, and whether it stands without quotes.
func jsonScalar(env Env, t *types.Type, v Value) (text string, bare bool) {
	switch {
	case t.Is(types.Bool):
		return strconv.FormatBool(v.Bool()), true
	case t.Is(types.Timestamp):
		return string(v.Timestamp().AppendJSON(nil, nil)), false
	case t.Is(types.TimestampTZ):
		return string(v.Timestamp().AppendJSON(nil, env.Location())), false
	}
	if t.Is(types.Hstore) {
		return v.JSONB().String(), true
	}
	text = t.Text(env, v)
	switch t.Bare() {
	case types.Int2, types.Int4, types.Int8, types.Float4, types.Float8, types.Numeric:
		return text, text[len(text)-1] <= '9' // not NaN or Infinity
	}
	return text, t.Is(types.JSON) || t.Is(types.JSONB)
}
