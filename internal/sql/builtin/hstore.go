package builtin

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
)

// An hstore is a JSON object, so what only picks or compares members is jsonb's.
func init() {
	const in = extension("hstore")
	defineCast("_text", "hstore", Explicit, pollingUnary(hstoreOfPairs))
	defineCast("hstore", "jsonb", Explicit, nil)
	defineCast("hstore", "json", Explicit, unary(document.String))
	Define("hstore_to_jsonb(hstore) jsonb", identity, in)
	Define("hstore_to_json(hstore) json", unary(document.String), in)
	Define("hstore(text[]) hstore", pollingUnary(hstoreOfPairs), in)
	Define("hstore(text, text) hstore", func(key, value Value) (Value, error) {
		if key.IsNull() {
			return key, nil
		}
		return types.NewHstore(nil, []Value{key, value})
	}, in, CalledOnNull)
	Define("hstore(text[], text[]) hstore", polling(func(task *cpu.Task, keys, values *array) (Value, error) {
		pairs, err := interleave(keys.Elems, values.Elems)
		if err != nil {
			return types.Null, err
		}
		return types.NewHstore(task, pairs)
	}), in)
	Define("hstore(record) hstore", withEnv(func(env Env, args []Value) (Value, error) {
		var pairs []Value
		for i, field := range args[0].Row().Type.Fields {
			v := args[0].Row().Fields[i]
			if !v.IsNull() {
				v = types.NewText(field.Type.Text(env, v))
			}
			pairs = append(pairs, types.NewText(field.Name), v)
		}
		return types.NewHstore(env.Task(), pairs)
	}), in)
	Define("populate_record|#=(anyelement, hstore) anyelement", func(env Env, c *Call, args []Value) (Value, error) {
		return populateRow(env, c, args[0])(args[1])
	}, in, CalledOnNull)

	Define("fetchval|->(hstore, text) text", binary(hstoreValue), in)
	Define("slice_array|->(hstore, text[]) text[]", polling(func(task *cpu.Task, d document, keys *array) (Value, error) {
		return keys.Map(func(key Value) (Value, error) {
			task.PollBytes(len(d))
			return hstoreValue(d, key.Text()), nil
		})
	}), in)
	Define("exist|?(hstore, text) bool", binary(hasKey), in, HasKey, rarelyTrue)
	Define("exists_any|?|(hstore, text[]) bool", pollingTest(hasAnyKey), in, HasAnyKey, rarelyTrue)
	Define("exists_all|?&(hstore, text[]) bool", pollingTest(hasAllKeys), in, HasAllKeys, rarelyTrue)
	Define("defined(hstore, text) bool", binary(func(d document, key string) bool { return !hstoreValue(d, key).IsNull() }), in)
	Define("hs_contains|@>(hstore, hstore) bool", pollingTest(containsJSONB), in, containing)
	Define("hs_contained|<@(hstore, hstore) bool", pollingTest(isContained), in, contained)
	Define("hs_concat|||(hstore, hstore) hstore", binaryErr(concatenateJSONB), in)
	Define("delete|-(hstore, text) hstore", binaryErr(withoutKey), in)
	Define("delete|-(hstore, text[]) hstore", polling(withoutListedKeys), in)
	Define("delete|-(hstore, hstore) hstore", binary(func(d, other document) document {
		gone := make(map[jsonb.Member]bool)
		for m := range other.Members() {
			gone[m] = true
		}
		return withoutMembers(d, func(m jsonb.Member) bool { return gone[m] })
	}), in)
	Define("slice(hstore, text[]) hstore", polling(func(task *cpu.Task, d document, keys *array) (document, error) {
		listed := memberTest(task, keys, d.Len())
		return withoutMembers(d, func(m jsonb.Member) bool { return !listed(types.NewText(m.Key)) }), nil
	}), in)

	// everyOther picks the keys, from 0, or the values, from 1.
	everyOther := func(v Value, from int) (picked []Value) {
		for pair := range slices.Chunk(v.HstorePairs(), 2) {
			picked = append(picked, pair[from])
		}
		return picked
	}
	for from, what := range []string{"keys", "vals"} {
		Define("a"+what+"(hstore) text[]", unary(func(v Value) Value { return types.NewList(everyOther(v, from)) }), in)
		Define("s"+what+"(hstore) setof text", listing(func(_ Env, args []Value) ([]Value, error) { return everyOther(args[0], from), nil }), in)
	}
	Define("each(hstore) setof(key text, value text)", listing(func(_ Env, args []Value) ([]Value, error) { return args[0].HstorePairs(), nil }), in)
	Define("hstore_to_array|%%(hstore) text[]", unary(func(v Value) Value { return types.NewList(v.HstorePairs()) }), in)
	Define("hstore_to_matrix|%#(hstore) text[]", withEnv(func(env Env, args []Value) (Value, error) {
		var rows []Value
		for pair := range slices.Chunk(args[0].HstorePairs(), 2) {
			rows = append(rows, types.NewList(pair))
		}
		return types.Stack(env, rows)
	}), in)
}

func hstoreValue(d document, key string) Value {
	if value, ok := d.Get(key); ok && value.Kind() == jsonb.String {
		return types.NewText(value.Content())
	}
	return types.Null
}

func hstoreOfPairs(task *cpu.Task, a *array) (Value, error) {
	if err := checkPairs(a); err != nil {
		return types.Null, err
	}
	return types.NewHstore(task, a.Elems)
}
