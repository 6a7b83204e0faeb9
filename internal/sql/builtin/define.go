package builtin

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/quoratedb/quorate/internal/sql/types"
)

// firstOID starts a range that is below all user objects.
const firstOID = 12500

// overloads is a table of functions or of operators.
type overloads struct {
	all    []*Function
	byName map[string][]*Function
}

var (
	functions = overloads{byName: map[string][]*Function{}}
	operators = overloads{byName: map[string][]*Function{}}
)

// Lookup returns the overloads of a function.
func Lookup(name string) []*Function { return functions.byName[name] }

// Functions returns every function and aggregate.
func Functions() []*Function { return functions.all }

// Operators returns every operator.
func Operators() []*Function { return operators.all }

// Define declares a function or an operator. It must be called from an init
// function, and panics on a bad declaration. impl has the type of one of the
// implementation fields of Function. Signatures look like these:
//
//	+(int4, int4) int4
//	power|pow|^(float8, float8) float8     several names
//	concat(variadic any) text
//	lpad(text, int4, fill text=' ') text   a named argument with a default
//	unnest(anyarray) setof anyelement
//	json_each(json) setof(key text, value json)
//
// Names are separated by | only in a signature that starts with a letter.
func Define(signature string, impl any, options ...Option) {
	names, rest, _ := strings.Cut(signature, "(")
	args, result, _ := strings.Cut(rest, ") ")
	f := Function{Strict: true}
	f.declareArgs(args)
	f.declareResult(result)
	switch impl := impl.(type) {
	case unaryFunc:
		f.Unary = impl
	case pollingUnaryFunc:
		f.General = func(env Env, _ *Call, args []Value) (Value, error) { return impl(env.Task(), args[0]) }
	case binaryFunc:
		f.Binary = impl
	case generalFunc:
		f.General = impl
	case func(Env, *Call) Accumulator:
		f.Aggregate = impl
	case func(Env, *Call, []Value) (Rows, error):
		f.Set = impl
	case WindowFunction:
		f.Window = impl
	default:
		panic(fmt.Sprintf("builtin: %s is implemented by a %T", signature, impl))
	}
	for _, option := range options {
		option.apply(&f)
	}
	for names != "" {
		name, table := names, &operators
		names = ""
		if unicode.IsLetter(rune(name[0])) || name[0] == '_' {
			name, names, _ = strings.Cut(name, "|")
			table = &functions
			if f.Extension != "" {
				table = &extensionFunctions
			}
		}
		named := f
		named.Name = name
		named.OID = types.OID(firstOID + len(functions.all) + len(operators.all) + len(extensionFunctions.all))
		table.all = append(table.all, &named)
		table.byName[name] = append(table.byName[name], &named)
		if table == &operators {
			link(&named)
		}
	}
}

// defineEach is Define for each of the listed types in the place of T.
func defineEach(typeNames, signature string, impl any, options ...Option) {
	for name := range strings.FieldsSeq(typeNames) {
		Define(strings.ReplaceAll(signature, "T", name), impl, options...)
	}
}

func (f *Function) declareArgs(list string) {
	if list == "" {
		return
	}
	for arg := range strings.SplitSeq(list, ",") {
		arg, fallback, hasDefault := strings.Cut(strings.TrimSpace(arg), "=")
		arg, f.Variadic = strings.CutPrefix(arg, "variadic ")
		field := declareField(arg)
		f.Args = append(f.Args, field.Type)
		f.ArgNames = append(f.ArgNames, field.Name)
		if hasDefault {
			v, err := field.Type.Parse(types.DefaultEnv, strings.Trim(fallback, "'"))
			if err != nil {
				panic(err)
			}
			f.Defaults = append(f.Defaults, v)
		}
	}
}

func (f *Function) declareResult(result string) {
	columns, ok := strings.CutPrefix(result, "setof(")
	if !ok {
		f.Result = typeNamed(strings.TrimPrefix(result, "setof "))
		return
	}
	for column := range strings.SplitSeq(strings.TrimSuffix(columns, ")"), ",") {
		f.Columns = append(f.Columns, declareField(strings.TrimSpace(column)))
	}
	f.Result = types.NewRecord(f.Columns)
	if len(f.Columns) == 1 {
		f.Result = f.Columns[0].Type
	}
}

func declareField(text string) types.Field {
	if name, typeName, ok := strings.Cut(text, " "); ok {
		return types.Field{Name: name, Type: typeNamed(typeName)}
	}
	return types.Field{Type: typeNamed(text)}
}

func typeNamed(name string) *types.Type {
	if elem, ok := strings.CutSuffix(name, "[]"); ok {
		name = "_" + elem
	}
	t := types.ByName(name)
	if t == nil {
		panic("builtin: no type " + name)
	}
	return t
}
