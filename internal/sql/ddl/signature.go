package ddl

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// polymorphicFamilies lists the types that stand for one another in a call.
var polymorphicFamilies = [][]*types.Type{
	{types.AnyElement, types.AnyArray, types.AnyNonArray, types.AnyEnum},
	{types.AnyCompatible, types.AnyCompatibleArray, types.AnyCompatibleNonArray},
}

// checkSignature refuses a routine with a result whose type no call could determine.
func checkSignature(cmd *command, f *catalog.Function) {
	results := []catalog.ID{f.Returns}
	for _, p := range f.Outputs() {
		results = append(results, p.TypeID)
	}
	for _, family := range polymorphicFamilies {
		inFamily := func(id catalog.ID) bool {
			return slices.ContainsFunc(family, func(t *types.Type) bool { return catalog.ID(t.OID) == id })
		}
		if i := slices.IndexFunc(results, inFamily); i >= 0 && !slices.ContainsFunc(f.InputTypes(), inFamily) {
			check(sqlerr.New(sqlerr.InvalidFunctionDefinition, "cannot determine result data type").
				WithDetail("A result of type %s requires at least one input of its family of types.", typeList(cmd, results[i:i+1], "")))
		}
	}
}

// checkSameCallsFit refuses a replacement that a call of the old routine might not fit.
func checkSameCallsFit(old, replacement *catalog.Function) {
	isNoInput := func(p catalog.Param) bool { return !p.Mode.IsInput() }
	inputs := slices.DeleteFunc(slices.Clone(replacement.Params), isNoInput)
	for i, was := range slices.DeleteFunc(slices.Clone(old.Params), isNoInput) {
		if was.Name != "" && was.Name != inputs[i].Name {
			sqlerr.Refuse(sqlerr.InvalidFunctionDefinition, `cannot change name of input parameter "%s"`, was.Name)
		}
		if was.Default != nil && inputs[i].Default == nil {
			sqlerr.Refuse(sqlerr.InvalidFunctionDefinition, "cannot remove parameter defaults from existing function")
		}
		if was.Default != nil && was.DefaultType != inputs[i].DefaultType {
			sqlerr.Refuse(sqlerr.InvalidFunctionDefinition, "cannot change data type of existing parameter default value")
		}
	}
}
