package definition

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

var extend = flag.Bool("extend", false, "add what is new to the list in testdata")

// notStored lists the fields that resolving has emptied, or that do not bear on a tree's meaning.
var notStored = strings.Fields(`
	Literal.Ordinal Call.Label Name.Database TypeName.OfColumn Operator.Schema Quantified.Schema Field.Star Table.AsOf
	Join.Natural Locking.Of FunctionTable.Lateral OnConflict.Constraint PathStep.Field
	IndexKey.ClassSchema IndexKey.ClassOptions`)

// A field that the parser gains must not be lost in silence when a definition is stored.
func TestEachFieldIsStored(t *testing.T) {
	for typ, shape := range shapes {
		value := reflect.New(typ)
		stored := map[any]bool{}
		for _, pointer := range shape.fields(value.Interface()) {
			stored[pointer] = true
		}
		var check func(v reflect.Value)
		check = func(v reflect.Value) {
			for i := range v.NumField() {
				field, name := v.Field(i), typ.Name()+"."+v.Type().Field(i).Name
				switch {
				case stored[field.Addr().Interface()], field.Type() == reflect.TypeFor[syntax.Position](), slices.Contains(notStored, name):
				case v.Type().Field(i).Anonymous:
					check(field)
				default:
					t.Errorf("%s has no stored form", name)
				}
			}
		}
		check(value.Elem())
	}
}

// testdata/format.txt has each string that a stored tree may hold. Lines may be added, but never removed.
func TestFormatOnlyGrows(t *testing.T) {
	var current []string
	for typ, shape := range shapes {
		owner := shape.tag
		if owner == "" {
			owner = "(part)"
		}
		current = append(current, owner)
		for key, pointer := range shape.fields(reflect.New(typ).Interface()) {
			field := reflect.TypeOf(pointer).Elem()
			current = append(current, fmt.Sprintf("%s: %s", owner, key))
			for _, word := range words[field] {
				current = append(current, fmt.Sprintf("%s: %s = %s", owner, key, word))
			}
		}
	}
	CheckOnlyGrows(t, "testdata/format.txt", current)
}

// CheckOnlyGrows fails if a line of the file is missing from current, or the file lacks one.
func CheckOnlyGrows(t *testing.T, path string, current []string) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	current = slices.Compact(slices.Sorted(slices.Values(current)))
	for line := range strings.Lines(string(text)) {
		if _, found := slices.BinarySearch(current, strings.TrimSuffix(line, "\n")); !found {
			t.Fatalf("stored definitions may hold %q, which is gone", line)
		}
	}
	grown := strings.Join(current, "\n") + "\n"
	if *extend {
		err = os.WriteFile(path, []byte(grown), 0o644)
	} else if grown != string(text) {
		t.Errorf("%s lacks what is new: run this test with -extend", path)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, text := range []string{"1 + 2", "CASE WHEN a THEN ARRAY[1] END", "(SELECT f(x) OVER (ROWS 1 PRECEDING) FROM t JOIN u ON true)"} {
		f.Add(Encode(sqlerr.Must(syntax.ParseExpr(text))))
	}
	f.Add([]byte(`{"version":1,"nodes":[{"@":"not","operand":0}]}`))
	f.Fuzz(func(t *testing.T, stored []byte) {
		tree, err := Decode[syntax.Node](stored)
		if err != nil {
			return
		}
		encoded := Encode(tree)
		if again, err := Decode[syntax.Node](encoded); err != nil || !slices.Equal(Encode(again), encoded) {
			t.Errorf("%s does not survive being stored again: %v", encoded, err)
		}
	})
}
