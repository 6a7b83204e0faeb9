package syntax

import (
	"strconv"
	"strings"
)

// typeSpellings gives the words before and after the modifiers of the types
// that SQL has keywords for.
var typeSpellings = map[string][2]string{
	"bool": {"boolean"}, "int2": {"smallint"}, "int4": {"integer"}, "int8": {"bigint"}, "json": {"json"},
	"float4": {"real"}, "float8": {"double precision"}, "numeric": {"numeric"}, "interval": {"interval"},
	"varchar": {"character varying"}, "bpchar": {"character"}, "bit": {"bit"}, "varbit": {"bit varying"},
	"time": {"time", " without time zone"}, "timetz": {"time", " with time zone"},
	"timestamp": {"timestamp", " without time zone"}, "timestamptz": {"timestamp", " with time zone"},
}

// IsKeywordType reports whether a type is formatted as keywords.
func IsKeywordType(n Name) bool {
	_, ok := typeSpellings[n.Name]
	return ok && n.Schema == SystemSchema
}

func (f *formatter) typeName(t *TypeName) {
	name, modifiers := t.Name.Name, t.Modifiers
	spelling, ok := typeSpellings[name]
	// Without a length, the keywords character and bit would mean length one.
	if !ok || t.Schema != SystemSchema || modifiers == nil && (name == "bpchar" || name == "bit") {
		spelling = [2]string{t.Name.Quoted()}
		if IsKeywordType(t.Name) {
			spelling[0] = QuoteIdent(name)
		}
	} else if name == "interval" && modifiers != nil {
		spelling[0] = strings.TrimSpace("interval " + IntervalFields(modifiers[0]))
		modifiers = modifiers[1:]
	}
	f.print(spelling[0])
	if len(modifiers) > 0 {
		f.print("(")
		separated(f, modifiers, ",", func(n int32) { f.print(strconv.Itoa(int(n))) })
		f.print(")")
	}
	f.print(spelling[1])
	f.printIf(t.Array, "[]")
}

// FormatType returns the name of a type as SQL spells it.
func FormatType(t *TypeName) string {
	var f formatter
	f.typeName(t)
	return f.String()
}
