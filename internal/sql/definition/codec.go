package definition

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// An encoded tree is JSON. Its nodes are in one list, each after its children and the root last, so
// that a deep tree makes no deep JSON. A node refers to a child by its index in the list, and
// leaves out the fields that are zero, false or nil. This is a > 0:
//
//	{"version": 1, "nodes": [
//		{"@": "column", "key": {"item": 1}},
//		{"@": "constant", "type": 23, "value": "gA=="},
//		{"@": "operator", "left": 0, "right": 1, "symbol": ">"}]}
type document struct {
	Version int      `json:"version"`
	Nodes   []object `json:"nodes"`
}

type object = map[string]any

const (
	version = 1
	tagKey  = "@"
)

// Encode returns the stored form of a resolved tree. Equal trees have equal forms.
func Encode(tree syntax.Node) []byte {
	d := document{Version: version}
	d.encode(reflect.ValueOf(tree))
	text, err := json.Marshal(d)
	assert.That(err == nil, "a definition holds more than plain data: %v", err)
	return text
}

func (d *document) encode(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		return d.encode(v.Elem())
	case reflect.Struct:
		return d.encodeStruct(v)
	case reflect.Uint8:
		return words[v.Type()][v.Uint()]
	case reflect.Slice:
		if value, ok := v.Interface().([]byte); ok {
			return base64.StdEncoding.EncodeToString(value)
		}
		items := make([]any, v.Len())
		for i := range items {
			items[i] = d.encode(v.Index(i))
		}
		return items
	}
	return v.Interface()
}

// encodeStruct returns an object, or for a node its index.
func (d *document) encodeStruct(v reflect.Value) any {
	shape, known := shapes[v.Type()]
	assert.That(known, "a definition holds a %s, which has no stored form", v.Type())
	stored := object{}
	fields := shape.fields(v.Addr().Interface())
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		// An enumeration is always written, since which of its values is zero is no part of the format.
		if field := reflect.ValueOf(fields[key]).Elem(); !field.IsZero() || field.Kind() == reflect.Uint8 {
			stored[key] = d.encode(field)
		}
		if inner, ok := stored[key].(object); ok && len(inner) == 0 {
			delete(stored, key)
		}
	}
	if shape.tag == "" {
		return stored
	}
	stored[tagKey] = shape.tag
	d.Nodes = append(d.Nodes, stored)
	return len(d.Nodes) - 1
}

// Decode is the inverse of Encode.
func Decode[T syntax.Node](text []byte) (tree T, err error) {
	defer sqlerr.Catch(&err)
	var d document
	expect(json.Unmarshal(text, &d) == nil && len(d.Nodes) > 0)
	if d.Version != version {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "a stored definition has format %d, and this release reads only %d", d.Version, version)
	}
	var nodes decoder
	for _, stored := range d.Nodes {
		t, known := typesByTag[as[string](stored[tagKey])]
		expect(known)
		delete(stored, tagKey)
		n := reflect.New(t)
		nodes.decode(stored, n.Elem())
		nodes = append(nodes, n)
	}
	return as[T](nodes[len(nodes)-1].Interface()), nil
}

// decoder holds the nodes that have been decoded. Each is taken out by its one parent.
type decoder []reflect.Value

func (d decoder) decode(stored any, v reflect.Value) {
	switch v.Kind() {
	case reflect.Interface, reflect.Pointer:
		d.decodeReference(stored, v)
	case reflect.Struct:
		fields := shapes[v.Type()].fields(v.Addr().Interface())
		for key, value := range as[object](stored) {
			expect(fields[key] != nil)
			d.decode(value, reflect.ValueOf(fields[key]).Elem())
		}
	case reflect.Slice:
		d.decodeSlice(stored, v)
	case reflect.Uint8:
		for value, word := range words[v.Type()] {
			if word == stored {
				v.SetUint(value)
				return
			}
		}
		panic(malformed())
	case reflect.Bool:
		v.SetBool(as[bool](stored))
	case reflect.String:
		v.SetString(as[string](stored))
	default:
		v.Set(reflect.ValueOf(int64(as[float64](stored))).Convert(v.Type()))
	}
}

func (d decoder) decodeReference(stored any, v reflect.Value) {
	if v.Kind() == reflect.Pointer && shapes[v.Type().Elem()].tag == "" {
		v.Set(reflect.New(v.Type().Elem()))
		d.decode(stored, v.Elem())
		return
	}
	i := int(as[float64](stored))
	expect(i >= 0 && i < len(d) && d[i].IsValid() && d[i].Type().AssignableTo(v.Type()))
	v.Set(d[i])
	d[i] = reflect.Value{}
}

func (d decoder) decodeSlice(stored any, v reflect.Value) {
	if v.Type() == reflect.TypeFor[[]byte]() {
		value, err := base64.StdEncoding.DecodeString(as[string](stored))
		expect(err == nil)
		v.SetBytes(value)
		return
	}
	items := as[[]any](stored)
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		d.decode(item, v.Index(i))
	}
}

func as[T any](stored any) T {
	typed, ok := stored.(T)
	expect(ok)
	return typed
}

func expect(wellFormed bool) {
	if !wellFormed {
		panic(malformed())
	}
}

func malformed() sqlerr.Refusal {
	return sqlerr.Refusal{Err: sqlerr.New(sqlerr.DataCorrupted, "a stored definition is malformed")}
}
