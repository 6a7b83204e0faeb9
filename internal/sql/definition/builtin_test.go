package definition_test

import (
	"slices"
	"strings"
	"testing"

	_ "github.com/quoratedb/quorate/internal/sql" // which declares the functions of sessions and catalogs
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/definition"
)

// A stored call names a built-in function by its name and parameters, so those must stay, and be unique.
func TestBuiltInFunctionsStay(t *testing.T) {
	var signatures []string
	for _, f := range slices.Concat(builtin.Functions(), builtin.ExtensionFunctions(), builtin.Operators()) {
		var params []string
		for _, param := range f.Args {
			params = append(params, param.Name)
		}
		signature := strings.TrimSpace(f.Extension + " " + f.Name + "(" + strings.Join(params, ", ") + ")")
		if slices.Contains(signatures, signature) {
			t.Errorf("%s is declared twice", signature)
		}
		signatures = append(signatures, signature)
	}
	definition.CheckOnlyGrows(t, "testdata/functions.txt", signatures)
}
