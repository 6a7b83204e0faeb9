package builtin

import (
	"slices"
	"strconv"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/jsonb"
)

type document = jsonb.Doc

func init() {
	defineCast("json", "jsonb", Assignment, pollingUnary(jsonb.ParseIn))
	defineCast("jsonb", "json", Assignment, unary(document.String))
	defineJSONBCast(types.Bool, unary(func(d document) bool { return d.Kind() == jsonb.True }), jsonb.False, jsonb.True)
	defineJSONBCast(types.Numeric, unary(document.Number), jsonb.Number)
	for _, w := range []integer{int2, int4, int8} {
		defineJSONBCast(w.typ, unaryErr(func(d document) (Value, error) { return w.fromNumeric(d.Number()) }), jsonb.Number)
	}
	for _, t := range []*types.Type{types.Float4, types.Float8} {
		defineJSONBCast(t, unaryErr(func(d document) (Value, error) { return t.Parse(types.DefaultEnv, d.Content()) }), jsonb.Number)
	}

	Define("jsonb_contains|@>(jsonb, jsonb) bool", pollingTest(containsJSONB), containing, inPlace)
	Define("jsonb_contained|<@(jsonb, jsonb) bool", pollingTest(isContained), contained, inPlace)
	Define("jsonb_exists|?(jsonb, text) bool", binary(hasKey), HasKey, rarelyTrue, inPlace)
	Define("jsonb_exists_any|?|(jsonb, text[]) bool", pollingTest(hasAnyKey), HasAnyKey, rarelyTrue, inPlace)
	Define("jsonb_exists_all|?&(jsonb, text[]) bool", pollingTest(hasAllKeys), HasAllKeys, rarelyTrue, inPlace)
	Define("jsonb_concat|||(jsonb, jsonb) jsonb", binaryErr(concatenateJSONB))
	Define("-(jsonb, text) jsonb", binaryErr(withoutKey))
	Define("-(jsonb, text[]) jsonb", polling(withoutListedKeys))
	Define("-(jsonb, int4) jsonb", binaryErr(func(d document, i int) (document, error) {
		if d.IsScalar() {
			return d, invalidParameter("cannot delete from scalar")
		} else if d.Kind() == jsonb.Object {
			return d, invalidParameter("cannot delete from object using integer index")
		}
		return pathEdit{path: texts([]string{strconv.Itoa(i)})}.apply(d)
	}))
	Define("#-(jsonb, text[]) jsonb", binaryErr(func(d document, path *array) (document, error) {
		return pathEdit{path: path.Elems}.apply(d)
	}))
	Define("jsonb_set(jsonb, text[], jsonb, create_if_missing bool=true) jsonb", variadic(func(args []Value) (document, error) {
		return pathEdit{path: args[1].Array().Elems, value: args[2].JSONB(), creates: args[3].Bool()}.apply(args[0].JSONB())
	}))
	Define("jsonb_insert(jsonb, text[], jsonb, insert_after bool=false) jsonb", variadic(func(args []Value) (document, error) {
		return pathEdit{path: args[1].Array().Elems, value: args[2].JSONB(), creates: true, inserts: true, after: args[3].Bool()}.apply(args[0].JSONB())
	}))
	Define("jsonb_set_lax(jsonb, text[], jsonb, create_if_missing bool=true, null_value_treatment text='use_json_null') jsonb",
		variadic(setLax), CalledOnNull)
	Define("jsonb_strip_nulls(jsonb, strip_in_arrays bool=false) jsonb", polling(func(task *cpu.Task, d document, inArrays bool) (document, error) {
		return stripNulls(task, d, inArrays), nil
	}))
	Define("jsonb_pretty(jsonb) text", unaryErr(func(d document) (Value, error) { return sized(d.Pretty()) }), expands(func(args []Value) int {
		return types.BufferCopies * (args[0].JSONB().TextBytes() + args[0].JSONB().IndentBytes(0))
	}))
}

func defineJSONBCast(to *types.Type, convert unaryFunc, from ...jsonb.Kind) {
	defineCast("jsonb", to.Name, Explicit, func(v Value) (Value, error) {
		kind := v.JSONB().Kind()
		name := kind.String()
		switch {
		case slices.Contains(from, kind):
			return convert(v)
		case kind == jsonb.Null:
			return types.Null, nil
		case kind == jsonb.Number:
			name = "numeric"
		}
		return types.Null, invalidParameter("cannot cast jsonb %s to type %s", name, to)
	})
}

func containsJSONB(task *cpu.Task, whole, part document) bool { return whole.Contains(task, part) }
func isContained(task *cpu.Task, part, whole document) bool   { return whole.Contains(task, part) }

func hasKey(d document, key string) bool {
	if _, ok := d.Get(key); ok || d.Kind() == jsonb.Object {
		return ok
	}
	return d.Contains(nil, jsonb.NewString(key))
}

// findsKey reports whether any of the keys is present, or else whether any is absent.
func findsKey(task *cpu.Task, d document, keys *array, present bool) bool {
	return slices.ContainsFunc(keys.Elems, func(key Value) bool {
		task.PollBytes(len(d))
		return !key.IsNull() && hasKey(d, key.Text()) == present
	})
}

func hasAnyKey(task *cpu.Task, d document, keys *array) bool  { return findsKey(task, d, keys, true) }
func hasAllKeys(task *cpu.Task, d document, keys *array) bool { return !findsKey(task, d, keys, false) }

func concatenateJSONB(a, b document) (document, error) {
	if err := types.CheckSize(int64(len(a) + len(b))); err != nil {
		return a, err
	}
	if a.Kind() == jsonb.Object && b.Kind() == jsonb.Object {
		return jsonb.NewObject(slices.AppendSeq(slices.Collect(a.Members()), b.Members())), nil
	}
	var elems []document
	for _, d := range [...]document{a, b} {
		elems = slices.AppendSeq(elems, d.Elements())
		if d.Kind() != jsonb.Array {
			elems = append(elems, d)
		}
	}
	return jsonb.NewArray(elems), nil
}

func withoutMembers(d document, gone func(jsonb.Member) bool) document {
	return jsonb.NewObject(slices.DeleteFunc(slices.Collect(d.Members()), gone))
}

func withoutKey(d document, key Value) (document, error) {
	return withoutListedKeys(nil, d, &array{Elems: []Value{key}})
}

// withoutListedKeys removes members from an object, or strings from an array.
func withoutListedKeys(task *cpu.Task, d document, keys *array) (document, error) {
	listed := memberTest(task, keys, d.Len())
	switch d.Kind() {
	case jsonb.Object:
		return withoutMembers(d, func(m jsonb.Member) bool { return listed(types.NewText(m.Key)) }), nil
	case jsonb.Array:
		return jsonb.NewArray(slices.DeleteFunc(slices.Collect(d.Elements()), func(elem document) bool {
			return elem.Kind() == jsonb.String && listed(types.NewText(elem.Content()))
		})), nil
	}
	return d, invalidParameter("cannot delete from scalar")
}

func setLax(args []Value) (Value, error) {
	if args[0].IsNull() || args[1].IsNull() || args[3].IsNull() {
		return types.Null, nil
	}
	edit := pathEdit{path: args[1].Array().Elems, creates: args[3].Bool()}
	switch treatment := args[4].Text(); {
	case !args[2].IsNull():
		edit.value = args[2].JSONB()
	case treatment == "use_json_null":
		edit.value = jsonb.Literal(jsonb.Null)
	case treatment == "delete_key":
		edit.creates = false
	case treatment == "return_target":
		return args[0], nil
	case treatment == "raise_exception":
		return types.Null, sqlerr.New(sqlerr.NullValueNotAllowed, "JSON value must not be null")
	default:
		return types.Null, invalidParameter(`null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"`)
	}
	d, err := edit.apply(args[0].JSONB())
	return types.NewJSONB(d), err
}

func stripNulls(task *cpu.Task, d document, inArrays bool) document {
	var members []jsonb.Member
	var elems []document
	for m := range d.Members() {
		if m.Value.Kind() != jsonb.Null {
			members = append(members, jsonb.Member{Key: m.Key, Value: stripNulls(task, m.Value, inArrays)})
		}
	}
	for elem := range d.Elements() {
		if elem.Kind() != jsonb.Null || !inArrays {
			elems = append(elems, stripNulls(task, elem, inArrays))
		}
	}
	task.PollBytes(len(d))
	switch d.Kind() {
	case jsonb.Object:
		return jsonb.NewObject(members)
	case jsonb.Array:
		return jsonb.NewArray(elems)
	}
	return d
}

// pathEdit changes what a path leads to. A path that leads nowhere changes nothing.
type pathEdit struct {
	path    []Value
	value   document // empty to delete
	creates bool     // whether the last step may be missing
	inserts bool     // whether an element that is there moves aside
	after   bool     // whether the new element then comes after it
	fills   bool     // whether all that is missing on the way is made
}

func (e pathEdit) apply(d document) (document, error) {
	switch {
	case d.IsScalar() && e.value == "":
		return d, invalidParameter("cannot delete path in scalar")
	case d.IsScalar() && !e.fills:
		return d, invalidParameter("cannot set path in scalar")
	case len(e.path) == 0 || d.Len() == 0 && !e.creates:
		return d, nil
	}
	if err := types.CheckSize(int64(len(d) + len(e.value))); err != nil {
		return d, err
	}
	if e.value != "" {
		if err := jsonb.CheckDepth(len(e.path) + e.value.Depth()); err != nil {
			return d, err
		}
	}
	return e.at(d, 0)
}

func (e pathEdit) at(d document, depth int) (document, error) {
	switch {
	case e.path[depth].IsNull():
		return d, sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", depth+1)
	case d.Kind() == jsonb.Object:
		return e.inObject(d, depth)
	case d.Kind() == jsonb.Array:
		return e.inArray(d, depth)
	case e.fills:
		return d, invalidParameter("cannot replace existing key")
	}
	return d, nil
}

// filler returns the empty container in which the step after one is taken.
func (e pathEdit) filler(depth int) document {
	if depth+1 < len(e.path) {
		if _, err := strconv.Atoi(e.path[depth+1].Text()); err == nil {
			return jsonb.Literal(jsonb.Array)
		}
	}
	return jsonb.Literal(jsonb.Object)
}

func (e pathEdit) inObject(d document, depth int) (_ document, err error) {
	key := e.path[depth].Text()
	last := depth == len(e.path)-1
	value, found := d.Get(key)
	if !found && e.fills {
		value = e.filler(depth)
		found = true
	}
	switch {
	case !found && (!last || !e.creates):
		return d, nil
	case !last:
		value, err = e.at(value, depth+1)
	case found && e.inserts:
		return d, invalidParameter("cannot replace existing key")
	case e.value == "":
		return withoutKey(d, e.path[depth])
	default:
		value = e.value
	}
	return jsonb.NewObject(append(slices.Collect(d.Members()), jsonb.Member{Key: key, Value: value})), err
}

func (e pathEdit) inArray(d document, depth int) (document, error) {
	i, err := strconv.Atoi(e.path[depth].Text())
	if err != nil {
		return d, sqlerr.New(sqlerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, depth+1, e.path[depth].Text())
	}
	elems := slices.Collect(d.Elements())
	last := depth == len(e.path)-1
	switch {
	case e.fills && i < -len(elems):
		return d, invalidParameter("path element at position %d is out of range: %d", depth+1, i)
	case i < 0:
		i += len(elems)
	case e.fills && i >= len(elems):
		if err := types.CheckArraySize(i); err != nil {
			return d, err
		}
		elems = append(append(elems, slices.Repeat([]document{jsonb.Literal(jsonb.Null)}, i-len(elems))...), e.filler(depth))
	}
	switch found := i >= 0 && i < len(elems); {
	case !found && (!last || !e.creates):
	case !last:
		elems[i], err = e.at(elems[i], depth+1)
	case found && e.after:
		elems = slices.Insert(elems, i+1, e.value)
	case !found || e.inserts:
		elems = slices.Insert(elems, min(max(i, 0), len(elems)), e.value)
	case e.value == "":
		elems = slices.Delete(elems, i, i+1)
	default:
		elems[i] = e.value
	}
	return jsonb.NewArray(elems), err
}
