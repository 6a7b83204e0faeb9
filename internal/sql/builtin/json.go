package builtin

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
)

// The functions in this file read both json, which is text, and jsonb. They tell
// the two apart by the kind of the value.

func init() {
	for _, t := range []string{"json", "jsonb"} {
		for suffix, finish := range map[string]unaryFunc{"": identity, "_text": jsonAsText} {
			result, arrow := t, ">"
			if suffix != "" {
				result, arrow = "text", ">>"
			}
			byPath := func(task *cpu.Task, v Value, path *array) (Value, error) {
				return followPath(task, v, path.Elems, finish)
			}
			step := func(v, key Value) (Value, error) {
				child, err := jsonChild(v, key, false)
				if err != nil || child.IsNull() {
					return types.Null, err
				}
				return finish(child)
			}
			defineEach("text int4", "-"+arrow+"("+t+", T) "+result, step, readsJSON)
			defineEach(t, "#"+arrow+"(T, text[]) "+result, polling(byPath), readsJSON)
			defineEach(t, "T_extract_path"+suffix+"(T, variadic text) "+result, withEnv(func(env Env, args []Value) (Value, error) {
				return followPath(env.Task(), args[0], args[1:], finish)
			}), readsJSON)
			defineEach(t, "T_each"+suffix+"(T) setof(key text, value "+result+")", jsonRows(jsonb.Object, true, finish), inPlace)
			defineEach(t, "T_array_elements"+suffix+"(T) setof(value "+result+")", jsonRows(jsonb.Array, false, finish), inPlace)
		}
		defineEach(t, "T_object_keys(T) setof text", jsonRows(jsonb.Object, true, nil), inPlace)
		defineEach(t, "T_typeof(T) text", unary(func(v Value) string { return jsonKind(v).String() }), inPlace)
		defineEach(t, "T_array_length(T) int4", unaryErr(func(v Value) (int, error) {
			if kind := jsonKind(v); kind == jsonb.Object {
				return 0, invalidParameter("cannot get array length of a non-array")
			} else if kind != jsonb.Array {
				return 0, invalidParameter("cannot get array length of a scalar")
			}
			count := 0
			err := eachJSONPart(v, func(jsonPart) bool {
				count++
				return true
			})
			return count, err
		}), inPlace)
		defineEach(t, "T_to_record(T) record", func(env Env, c *Call, args []Value) (Value, error) {
			return populateRow(env, c, types.Null)(args[0])
		}, Stable)
		defineEach(t, "T_to_recordset(T) setof record", func(env Env, c *Call, args []Value) (Rows, error) {
			return jsonRows(jsonb.Array, false, populateRow(env, c, types.Null))(env, c, args)
		}, Stable, inPlace)
		defineEach(t, "T_populate_record(anyelement, T) anyelement", func(env Env, c *Call, args []Value) (Value, error) {
			return populateRow(env, c, args[0])(args[1])
		}, Stable, CalledOnNull)
		defineEach(t, "T_populate_recordset(anyelement, T) setof anyelement", func(env Env, c *Call, args []Value) (Rows, error) {
			if args[1].IsNull() {
				return RowsOf(nil), nil
			}
			return jsonRows(jsonb.Array, false, populateRow(env, c, args[0]))(env, c, args[1:])
		}, Stable, CalledOnNull, inPlace)
	}
	Define("json_strip_nulls(json, strip_in_arrays bool=false) json", polling(stripNullsInText))
}

// jsonPart is an element or a member.
type jsonPart struct {
	key   string
	value Value
}

func jsonKind(v Value) jsonb.Kind {
	if v.Kind() == types.KindJSONB {
		return v.JSONB().Kind()
	}
	return jsonb.RawKind(v.Text())
}

// eachJSONPart visits the elements or the members of a container.
func eachJSONPart(v Value, visit func(jsonPart) (more bool)) error {
	if v.Kind() != types.KindJSONB {
		return jsonb.EachRawPart(v.Text(), func(part jsonb.RawPart) bool { return visit(jsonPart{part.Key, types.NewText(part.Text)}) })
	}
	v.JSONB().Elements()(func(elem document) bool { return visit(jsonPart{value: types.NewJSONB(elem)}) })
	v.JSONB().Members()(func(m jsonb.Member) bool { return visit(jsonPart{m.Key, types.NewJSONB(m.Value)}) })
	return nil
}

func jsonParts(v Value) (parts []jsonPart, err error) {
	err = eachJSONPart(v, func(part jsonPart) bool {
		parts = append(parts, part)
		return true
	})
	return parts, err
}

// jsonChild returns the member that text names or the element that an integer
// numbers, or else NULL. In a path, text may spell a number.
func jsonChild(v, key Value, inPath bool) (Value, error) {
	kind := jsonKind(v)
	if kind == jsonb.Array && inPath {
		n, err := strconv.Atoi(strings.TrimLeft(key.Text(), " "))
		key = optional(types.NewInt(int64(n)), err == nil)
	}
	byName := kind == jsonb.Object && key.Kind() == types.KindText
	byNumber := kind == jsonb.Array && key.Kind() == types.KindInt
	switch binary := v.Kind() == types.KindJSONB; {
	case binary && byName:
		child, ok := v.JSONB().Get(key.Text())
		return optional(types.NewJSONB(child), ok), nil
	case binary && byNumber:
		child, ok := v.JSONB().Index(int(key.Int()))
		return optional(types.NewJSONB(child), ok), nil
	case binary && v.JSONB().IsScalar() && key.Kind() == types.KindInt: // a scalar counts as an array of one
		return optional(v, key.Int() == 0 || key.Int() == -1), nil
	case !byName && !byNumber:
		return types.Null, nil
	}
	parts, err := jsonParts(v)
	for i, part := range slices.Backward(parts) {
		if n := int(key.Int()); byName && part.key == key.Text() || byNumber && (i == n || i == n+len(parts)) {
			return part.value, nil
		}
	}
	return types.Null, err
}

func followPath(task *cpu.Task, v Value, path []Value, finish unaryFunc) (_ Value, err error) {
	for _, key := range path {
		task.PollBytes(v.Extent())
		if v, err = jsonChild(v, key, true); err != nil || v.IsNull() {
			return types.Null, err
		}
	}
	return finish(v)
}

// jsonAsText unquotes a string, and turns null into NULL.
func jsonAsText(v Value) (Value, error) {
	switch kind := jsonKind(v); {
	case kind == jsonb.Null:
		return types.Null, nil
	case v.Kind() == types.KindJSONB && kind == jsonb.String:
		return types.NewText(v.JSONB().Content()), nil
	case v.Kind() == types.KindJSONB:
		return types.NewText(v.JSONB().String()), nil
	case kind != jsonb.String:
		return v, nil
	}
	doc, err := jsonb.Parse(v.Text())
	if err != nil {
		return types.Null, err
	}
	return types.NewText(doc.Content()), nil
}

// jsonRows yields the parts of a container: their keys, their values passed
// through finish unless that is nil, or both.
func jsonRows(want jsonb.Kind, keys bool, finish unaryFunc) func(Env, *Call, []Value) (Rows, error) {
	return func(_ Env, c *Call, args []Value) (Rows, error) {
		if kind := jsonKind(args[0]); kind != want {
			return nil, invalidParameter("cannot call %s on a non-%s", c.Func.Name, want)
		}
		container := args[0]
		return producer(func(yield func(Value) bool) error {
			var refusal error
			err := eachJSONPart(container, func(part jsonPart) bool {
				more := !keys || yield(types.NewText(part.key).DetachedFrom(container))
				if !more || finish == nil {
					return more
				}
				part.value, refusal = finish(part.value.DetachedFrom(container))
				return refusal == nil && yield(part.value)
			})
			return cmp.Or(refusal, err)
		}).rows()
	}
}

// populateRow converts objects to the row type that a call returns.
func populateRow(env Env, c *Call, base Value) unaryFunc {
	return func(v Value) (Value, error) {
		switch t := c.Result.Base(); {
		case t.Kind() != types.KindRow || t.Is(types.Record) && t.Fields == nil:
			return types.Null, sqlerr.New(sqlerr.FeatureNotSupported, "could not determine row type for result of %s", c.Func.Name)
		case !v.IsNull() && jsonKind(v) != jsonb.Object:
			return types.Null, invalidParameter("cannot call %s on a non-object", c.Func.Name)
		}
		return populate(env, c.Result, base, v)
	}
}

// populate converts JSON to a value of type t. The fields of a row that the JSON
// leaves out come from base.
func populate(env Env, t *types.Type, base, v Value) (Value, error) {
	populated, err := populateBase(env, t.Base(), base, v)
	if err != nil {
		return types.Null, err
	}
	return t.Constrain(env, populated)
}

// populateBase is populate for a type that is no domain.
func populateBase(env Env, t *types.Type, base, v Value) (Value, error) {
	if v.IsNull() {
		return base, nil
	}
	switch kind := jsonKind(v); {
	case kind == jsonb.Null:
		return types.Null, nil
	case t.Is(types.JSON) || t.Is(types.JSONB):
		if v.Kind() == types.KindJSONB {
			return t.Parse(env, v.JSONB().String())
		}
		return t.Parse(env, v.Text())
	case kind == jsonb.Array && t.IsArray():
		return populateArray(env, t, v)
	case kind == jsonb.Object && t.Kind() == types.KindRow:
		fields := make([]Value, len(t.Fields))
		if !base.IsNull() {
			copy(fields, base.Row().Fields)
		}
		var tally types.Tally
		for i, field := range t.Fields {
			env.Task().PollBytes(v.Extent())
			child, err := jsonChild(v, types.NewText(field.Name), false)
			isKept := child.IsNull() && !base.IsNull()
			if err == nil && !isKept {
				fields[i], err = populate(env, field.Type, fields[i], child)
			}
			if err := cmp.Or(err, tally.Add(env, fields[i])); err != nil {
				return types.Null, err
			}
		}
		return types.NewRow(t, fields), nil
	}
	text, err := jsonAsText(v)
	if err != nil {
		return types.Null, err
	}
	return t.Parse(env, text.Text())
}

func populateArray(env Env, t *types.Type, v Value) (Value, error) {
	parts, err := jsonParts(v)
	nested := len(parts) > 0 && jsonKind(parts[0].value) == jsonb.Array && !t.Elem.Is(types.JSON) && !t.Elem.Is(types.JSONB)
	if !nested {
		t = t.Elem
	}
	elems := make([]Value, len(parts))
	var tally types.Tally
	for i := 0; i < len(parts) && err == nil; i++ {
		elems[i], err = populate(env, t, types.Null, parts[i].value)
		err = cmp.Or(err, tally.Add(env, elems[i]))
	}
	if err != nil || !nested {
		return types.NewList(elems), err
	}
	return types.Stack(env, elems)
}

func stripNullsInText(task *cpu.Task, v Value, inArrays bool) (Value, error) {
	task.PollBytes(v.Extent())
	kind := jsonKind(v)
	if kind < jsonb.Array {
		return types.NewText(strings.TrimSpace(v.Text())), nil
	}
	parts, err := jsonParts(v)
	parts = slices.DeleteFunc(parts, func(part jsonPart) bool {
		return jsonKind(part.value) == jsonb.Null && (kind == jsonb.Object || inArrays)
	})
	for i := 0; i < len(parts) && err == nil; i++ {
		parts[i].value, err = stripNullsInText(task, parts[i].value, inArrays)
	}
	task.PollBytes(v.Extent())
	return joinJSON(kind, parts, ","), err
}

// joinJSON makes the text of an array or an object from its parts.
func joinJSON(kind jsonb.Kind, parts []jsonPart, comma string) Value {
	members := make([]string, len(parts))
	for i, part := range parts {
		members[i] = part.value.Text()
		if kind == jsonb.Object {
			members[i] = string(jsonb.AppendQuoted(nil, part.key)) + ":" + members[i]
		}
	}
	if kind == jsonb.Object {
		return types.NewText("{" + strings.Join(members, comma) + "}")
	}
	return types.NewText("[" + strings.Join(members, comma) + "]")
}
