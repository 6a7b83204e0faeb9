package builtin

import (
	"strings"

	"github.com/quoratedb/quorate/internal/sql/types"
)

// operatorNames gives the operator that each of these functions of PostgreSQL's
// implements. They are mostly written as the steps of aggregates.
var operatorNames = map[string]string{
	"int4pl": "+ int4", "int4mi": "- int4", "int4mul": "* int4", "int4and": "& int4", "int4or": "| int4",
	"int8pl": "+ int8", "int8mi": "- int8", "int8mul": "* int8", "int8and": "& int8", "int8or": "| int8",
	"float8pl": "+ float8", "float8mi": "- float8", "float8mul": "* float8",
	"numeric_add": "+ numeric", "numeric_sub": "- numeric", "numeric_mul": "* numeric",
	"textcat": "|| text", "textlike": "~~ text", "texticlike": "~~* text", "textregexeq": "~ text", "texticregexeq": "~* text",
	"arraycontains": "@> anyarray", "arraycontained": "<@ anyarray", "arrayoverlap": "&& anyarray",
	"tsvector_concat": "|| tsvector", "interval_pl": "+ interval",
}

// OperatorNamed returns the operator that a function's name stands for, if there is one.
func OperatorNamed(function string) []*Function {
	symbol, operand, _ := strings.Cut(operatorNames[function], " ")
	for _, f := range operators.byName[symbol] {
		if len(f.Args) == 2 && f.Args[0].Name == operand && f.Args[1].Name == operand {
			return []*Function{f}
		}
	}
	return nil
}

// NamedOperator returns the operator with an OID under the name of its function, or nil.
func NamedOperator(oid types.OID) *Function {
	for name := range operatorNames {
		if found := OperatorNamed(name); found != nil && found[0].OID == oid {
			named := *found[0]
			named.Name = name
			return &named
		}
	}
	return nil
}
