package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func typeIDsOf(cmd *command, names []*syntax.TypeName) (ids []catalog.ID) {
	for _, name := range names {
		ids = append(ids, catalog.ID(must(cmd.Names.Type(name)).OID))
	}
	return ids
}

func typeList(cmd *command, ids []catalog.ID, separator string) string {
	names := make([]string, len(ids))
	for i, id := range ids {
		names[i] = must(cmd.StoredType(id, types.NoMod)).String()
	}
	return strings.Join(names, separator)
}

func routineKind(f *catalog.Function) syntax.ObjectKind {
	switch {
	case f.Aggregate != nil:
		return syntax.AggregateObject
	case f.Procedure:
		return syntax.ProcedureObject
	}
	return syntax.FunctionObject
}

func createFunction(cmd *command, s *syntax.CreateFunction) {
	if cmd.env.CheckRoutine == nil || s.Language != "sql" && s.Language != "plpgsql" {
		check(sqlerr.Unsupported(`a routine in the language "%s"`, s.Language))
	}
	f := &catalog.Function{
		Object: newObject(cmd, s.Name, false, 1), Procedure: s.Procedure, ReturnsSet: s.ReturnsSet,
		Language: s.Language, Body: s.Body, Volatility: "volatile",
	}
	setTraits(cmd, f, s.RoutineTraits)
	for _, param := range s.Params {
		addParam(cmd, f, param)
	}
	setResult(cmd, f, s.Returns)
	checkSignature(cmd, f)
	if s.Standard != nil {
		cmd.storeBody(f, s.Standard)
	}
	if s.Replace {
		replaceRoutine(cmd, f)
	}
	cmd.save(f)
	check(cmd.env.CheckRoutine(cmd.ctx, f))
}

func alterRoutine(cmd *command, s *syntax.AlterRoutine) {
	f := cmd.resolve(editMode).descriptor(s.Kind, s.Object).(*catalog.Function)
	if f.Aggregate != nil {
		sqlerr.Refuse(sqlerr.WrongObjectType, `"%s" is an aggregate function`, f.Name)
	}
	setTraits(cmd, f, s.RoutineTraits)
	cmd.save(f)
}

func setTraits(cmd *command, f *catalog.Function, t syntax.RoutineTraits) {
	onlyForFunctions := t.Volatility != "" || t.Parallel != "" || t.Strict != nil || t.Leakproof != nil || t.Cost != 0 || t.Rows != 0
	if f.Procedure && onlyForFunctions {
		sqlerr.Refuse(sqlerr.InvalidFunctionDefinition, "invalid attribute in procedure definition")
	}
	if t.Rows != 0 && !f.ReturnsSet {
		sqlerr.Refuse(sqlerr.InvalidParameterValue, "ROWS is not applicable when function does not return a set")
	}
	if t.Leakproof != nil && *t.Leakproof && !cmd.Access.IsSuperuser() {
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, "only superuser can define a leakproof function")
	}
	override(&f.Strict, t.Strict)
	override(&f.Leakproof, t.Leakproof)
	override(&f.SecurityDefiner, t.SecurityDefiner)
	f.Volatility = cmp.Or(t.Volatility, f.Volatility)
	f.Cost = cmp.Or(t.Cost, f.Cost)
	f.Rows = cmp.Or(t.Rows, f.Rows)
	f.Parallel = cmp.Or(t.Parallel, f.Parallel)
	if f.Parallel == "unsafe" {
		f.Parallel = "" // the default
	}
	for _, setting := range t.Settings {
		f.Settings = slices.DeleteFunc(f.Settings, func(old catalog.Setting) bool { return setting.Name == "all" || old.Name == setting.Name })
		if !setting.Resets() {
			f.Settings = append(f.Settings, catalog.Setting{Name: setting.Name, Values: must(cmd.env.CheckSetClause(setting))})
		}
	}
}

func addParam(cmd *command, f *catalog.Function, def syntax.FunctionParam) {
	t := must(cmd.Names.Type(def.Type))
	p := catalog.Param{Name: def.Name, Mode: def.Mode, TypeID: catalog.ID(t.OID)}
	if def.Default != nil && !def.Mode.IsInput() {
		sqlerr.Refuse(sqlerr.InvalidFunctionDefinition, "only input parameters can have default values")
	}
	if def.Default != nil {
		cmd.storeParamDefault(&p, def.Default)
	}
	cmd.poll(len(f.Params))
	for _, earlier := range f.Params {
		bothIn := earlier.Mode.IsInput() && p.Mode.IsInput()
		switch {
		case p.Name != "" && p.Name == earlier.Name && (bothIn || earlier.Mode.IsOutput() && p.Mode.IsOutput()):
			sqlerr.Refuse(sqlerr.InvalidFunctionDefinition, `parameter name "%s" used more than once`, p.Name)
		case bothIn && earlier.Mode == syntax.VariadicParam:
			sqlerr.Refuse(sqlerr.InvalidFunctionDefinition, "VARIADIC parameter must be the last input parameter")
		case bothIn && earlier.Default != nil && p.Default == nil:
			sqlerr.Refuse(sqlerr.InvalidFunctionDefinition, "input parameters after one with a default value must also have defaults")
		}
	}
	if p.Mode == syntax.VariadicParam && !t.IsArray() && !t.Is(types.AnyArray) {
		sqlerr.Refuse(sqlerr.InvalidFunctionDefinition, "VARIADIC parameter must be an array")
	}
	f.Params = append(f.Params, p)
}

func setResult(cmd *command, f *catalog.Function, declared *syntax.TypeName) {
	switch outputs := f.Outputs(); {
	case len(outputs) == 1 && !f.Procedure:
		f.Returns = outputs[0].TypeID
	case len(outputs) > 0:
		f.Returns = catalog.ID(types.Record.OID)
	case f.Procedure:
		f.Returns = catalog.ID(types.Void.OID)
	case declared == nil:
		sqlerr.Refuse(sqlerr.InvalidFunctionDefinition, "function result type must be specified")
	}
	if declared == nil {
		return
	}
	id := catalog.ID(must(cmd.Names.Type(declared)).OID)
	f.Returns = cmp.Or(f.Returns, id)
	if f.Returns != id {
		sqlerr.Refuse(sqlerr.InvalidFunctionDefinition, "function result type must be %s because of OUT parameters",
			typeList(cmd, []catalog.ID{f.Returns}, ""))
	}
}

// replaceRoutine makes f the new version of the routine with its signature, if one exists.
func replaceRoutine(cmd *command, f *catalog.Function) {
	entry := cmd.resolve(editMode).lockEntry(func() catalog.Entry { return must(cmd.Named(f.Schema, catalog.Functions, f.Signature())) })
	if entry.ID == 0 {
		return
	}
	old := draft[*catalog.Function](cmd, entry.ID)
	sameOutput := func(a, b catalog.Param) bool { return a.TypeID == b.TypeID && a.Name == b.Name }
	switch {
	case routineKind(old) != routineKind(f):
		sqlerr.Refuse(sqlerr.WrongObjectType, "cannot change routine kind")
	case old.Returns != f.Returns || old.ReturnsSet != f.ReturnsSet ||
		len(old.Outputs()) > 1 && !slices.EqualFunc(old.Outputs(), f.Outputs(), sameOutput):
		check(sqlerr.New(sqlerr.InvalidFunctionDefinition, "cannot change return type of existing function").
			WithHint("Use DROP FUNCTION %s(%s) first.", f.Name, typeList(cmd, f.InputTypes(), ",")))
	}
	checkSameCallsFit(old, f)
	checkStoredCallsFit(cmd, old, f)
	uses := f.Uses
	f.Object = old.Object
	f.Uses = uses
}

// checkStoredCallsFit refuses to make a routine variadic, or no longer so, under definitions that call it.
func checkStoredCallsFit(cmd *command, old, f *catalog.Function) {
	changes := must(old.Declaration(cmd.Catalog)).Variadic != must(f.Declaration(cmd.Catalog)).Variadic
	if changes && len(must(cmd.Dependents(old.ID))) > 0 {
		sqlerr.Refuse(sqlerr.InvalidFunctionDefinition, "cannot change whether a routine is variadic while other objects depend on it")
	}
}
