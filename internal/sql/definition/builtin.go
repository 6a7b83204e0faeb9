package definition

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// BuiltIn returns the built-in function of a resolved call. Its OID may differ between releases, but
// its name and the types of its parameters do not: testdata/functions.txt lists those that are promised.
func BuiltIn(call *syntax.Call) (*builtin.Function, error) {
	name := call.Name.String()
	candidates := slices.Concat(builtin.Lookup(name), builtin.OperatorNamed(name))
	if call.Callee.Extension != 0 {
		candidates = builtin.LookupInExtensions(name)
	}
	for _, f := range candidates {
		if slices.EqualFunc(f.Args, call.Callee.Declared, func(t *types.Type, id syntax.ObjectID) bool { return t.OID == types.OID(id) }) {
			return f, nil
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedFunction, "a stored definition calls a function %s that this release does not have", name)
}
