package ddl

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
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
	return terse.If(f.Aggregate != nil, syntax.AggregateObject, terse.If(f.Procedure, syntax.ProcedureObject, syntax.FunctionObject))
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
		if setting.Values != nil {
			f.Settings = append(f.Settings, catalog.Setting{Name: setting.Name, Values: setting.Values})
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
		p.Default, _ = cmd.store(def.Default, nil, defaultType(t), "DEFAULT expressions")
	}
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
	if f.Returns = cmp.Or(f.Returns, id); f.Returns != id {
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
	switch sameOutput := func(a, b catalog.Param) bool { return a.TypeID == b.TypeID && a.Name == b.Name }; {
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

func checkTriggerName(t *catalog.Table, name string) {
	if triggerNamed(t, name) != nil {
		sqlerr.Refuse(sqlerr.DuplicateObject, `trigger "%s" for relation "%s" already exists`, name, t.Name)
	}
}

// sortTriggers puts triggers in the order in which they fire.
func sortTriggers(t *catalog.Table) {
	slices.SortFunc(t.Triggers, func(a, b *catalog.Trigger) int { return strings.Compare(a.Name, b.Name) })
}

func createTrigger(cmd *command, s *syntax.CreateTrigger) {

	if s.EachRow && s.Events&syntax.OnTruncate != 0 {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "TRUNCATE FOR EACH ROW triggers are not supported")
	}
	t := cmd.resolve(lockmgr.ShareRowExclusive).withPrivilege("TRIGGER").relation(s.Table, catalog.Ordinary, catalog.View)
	checkTriggerForm(t, s)
	if old := triggerNamed(t, s.Name); s.Replace && old != nil && old.Parent != 0 {
		sqlerr.Refuse(sqlerr.DuplicateObject, `trigger "%s" for relation "%s" is an internal or a child trigger`, s.Name, t.Name)
	}
	if old := triggerNamed(t, s.Name); s.Replace && old != nil && old.Constraint {
		sqlerr.Refuse(sqlerr.DuplicateObject, `trigger "%s" for relation "%s" is a constraint trigger`, s.Name, t.Name)
	}
	function := triggerFunction(cmd, s.Function)
	if s.Replace {
		t.Triggers = slices.DeleteFunc(t.Triggers, func(g *catalog.Trigger) bool { return g.Name == s.Name })
	}
	checkTriggerName(t, s.Name)
	g := &catalog.Trigger{ID: cmd.newID(), Name: s.Name, Timing: s.Timing, Events: s.Events, EachRow: s.EachRow, Function: function, Args: s.Args}
	g.OldTable, g.NewTable = s.OldTable, s.NewTable
	g.Constraint, g.Deferral = s.Constraint, catalog.Deferral{Deferrable: s.Deferrable, InitiallyDeferred: s.InitiallyDeferred}
	for _, c := range s.Columns {
		slot := slotOf(t, c.Name)
		if slices.Contains(g.Columns, slot) {
			sqlerr.Refuse(sqlerr.DuplicateColumn, `column "%s" specified more than once`, c.Name)
		}
		g.Columns = append(g.Columns, slot)
	}
	if s.When != nil {
		checkConditionRows(t, s)
		g.When = cmd.storeCondition(t, s.When)
	}
	t.Triggers = append(t.Triggers, g)
	sortTriggers(t)
	old := must(cmd.TableByID(t.ID))
	cmd.save(t)
	passDown(cmd, old)
}

func checkTriggerForm(t *catalog.Table, s *syntax.CreateTrigger) {
	instead, transitions := s.Timing == syntax.InsteadOf, s.OldTable != "" || s.NewTable != ""
	switch {
	case t.Kind != catalog.View && instead:
		check(sqlerr.New(sqlerr.WrongObjectType, `"%s" is a table`, t.Name).WithDetail("Tables cannot have INSTEAD OF triggers."))
	case t.Kind == catalog.View && (!instead && s.EachRow || transitions || s.Events&syntax.OnTruncate != 0):
		check(sqlerr.New(sqlerr.WrongObjectType, `"%s" is a view`, t.Name).
			WithDetail("Views cannot have row-level BEFORE or AFTER triggers, TRUNCATE triggers or transition tables."))
	case instead && !s.EachRow:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "INSTEAD OF triggers must be FOR EACH ROW")
	case instead && (s.When != nil || s.Columns != nil):
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "INSTEAD OF triggers cannot have %s", terse.If(s.When != nil, "WHEN conditions", "column lists"))
	case !transitions:
	case s.Timing != syntax.After:
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "transition table name can only be specified for an AFTER trigger")
	case s.Events&(s.Events-1) != 0 || s.Columns != nil:
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "transition tables cannot be specified for triggers with %s",
			terse.If(s.Columns != nil, "column lists", "more than one event"))
	case s.NewTable != "" && s.Events&(syntax.OnInsert|syntax.OnUpdate) == 0:
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "NEW TABLE can only be specified for an INSERT or UPDATE trigger")
	case s.OldTable != "" && s.Events&(syntax.OnDelete|syntax.OnUpdate) == 0:
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "OLD TABLE can only be specified for a DELETE or UPDATE trigger")
	case s.OldTable == s.NewTable:
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "OLD TABLE name and NEW TABLE name cannot be the same")
	case t.Partitioning != nil || t.Partition != nil:
		check(sqlerr.Unsupported("a transition table of a partition or a partitioned table"))
	}
}

// checkConditionRows refuses a WHEN clause that reads a row which the trigger will not have.
func checkConditionRows(t *catalog.Table, s *syntax.CreateTrigger) {
	isGenerated := func(c *catalog.Column) bool { return c != nil && c.Generated != nil }
	syntax.Walk(s.When, func(n syntax.Node) bool {
		ref, ok := n.(*syntax.ColumnRef)
		if !ok || len(ref.Names) == 0 || ref.Names[0] != "old" && ref.Names[0] != "new" {
			return true
		}
		isNew := ref.Names[0] == "new"
		readsGenerated := slices.ContainsFunc(t.Columns, isGenerated)
		if len(ref.Names) > 1 {
			readsGenerated = isGenerated(find(t.Columns, func(c *catalog.Column) bool { return c.Name == ref.Names[1] }))
		}
		switch {
		case !s.EachRow:
			refuseAt(ref, sqlerr.InvalidObjectDefinition, "statement trigger's WHEN condition cannot reference column values")
		case !isNew && s.Events&syntax.OnInsert != 0:
			refuseAt(ref, sqlerr.InvalidObjectDefinition, "INSERT trigger's WHEN condition cannot reference OLD values")
		case isNew && s.Events&syntax.OnDelete != 0:
			refuseAt(ref, sqlerr.InvalidObjectDefinition, "DELETE trigger's WHEN condition cannot reference NEW values")
		case isNew && s.Timing == syntax.Before && readsGenerated:
			refuseAt(ref, sqlerr.InvalidObjectDefinition, "BEFORE trigger's WHEN condition cannot reference NEW generated columns")
		}
		return true
	})
}

func triggerFunction(cmd *command, name syntax.Name) catalog.ID {
	if name.Name == catalog.SearchTriggerName && (name.Schema == "" || name.Schema == syntax.SystemSchema) {
		return catalog.SearchTrigger
	}
	f := cmd.resolve(lockmgr.AccessShare).withPrivilege("EXECUTE").descriptor(syntax.FunctionObject, syntax.ObjectName{Name: name, HasArgs: true}).(*catalog.Function)
	if f.Returns != catalog.ID(types.Trigger.OID) {
		sqlerr.Refuse(sqlerr.InvalidObjectDefinition, "function %s must return type trigger", name)
	}
	return f.ID
}
