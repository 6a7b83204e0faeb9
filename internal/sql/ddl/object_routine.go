package ddl

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// routineObject is a function, a procedure or an aggregate.
type routineObject struct{ whole }

func findRoutine(r resolver, kind syntax.ObjectKind, name syntax.ObjectName) (object, *sqlerr.Error) {
	entry := r.lockEntry(func() catalog.Entry { return routineEntry(r.cmd, kind, name) })
	if entry.ID == 0 {
		return nil, noRoutine(kind, name)
	}
	return routineObject{whole{entry.ID}}, nil
}

// routineEntry returns the routine of a name and, if they are given, input types.
func routineEntry(cmd *command, kind syntax.ObjectKind, name syntax.ObjectName) catalog.Entry {
	var inputs []catalog.ID
	if err := try(func() { inputs = typeIDsOf(cmd, name.Args) }); sqlerr.CodeOf(err) == sqlerr.UndefinedObject {
		return catalog.Entry{}
	} else if err != nil {
		check(err)
	}
	found := slices.DeleteFunc(must(cmd.Names.Functions(name.Name)), func(f *catalog.Function) bool {
		return name.HasArgs && !slices.Equal(f.InputTypes(), inputs)
	})
	switch noun := strings.ToLower(string(kind)); {
	case len(found) == 0:
		return catalog.Entry{}
	case len(found) > 1:
		check(sqlerr.New(sqlerr.AmbiguousFunction, `%s name "%s" is not unique`, noun, name.Name).
			WithHint("Specify the argument list to select the %s unambiguously.", noun))
	case !isOfKind(found[0], kind) && kind != routineKind(found[0]):
		sqlerr.Refuse(sqlerr.WrongObjectType, "%s(%s) is not a %s", name.Name, typeList(cmd, found[0].InputTypes(), ", "), noun)
	}
	return catalog.Entry{ID: found[0].ID, Holder: found[0].ID}
}

func noRoutine(kind syntax.ObjectKind, name syntax.ObjectName) *sqlerr.Error {
	noun := strings.ToLower(string(kind))
	if !name.HasArgs {
		return sqlerr.New(sqlerr.UndefinedFunction, `could not find a %s named "%s"`, noun, name.Name)
	}
	args := make([]string, len(name.Args))
	for i, t := range name.Args {
		args[i] = syntax.FormatType(t)
	}
	return sqlerr.New(sqlerr.UndefinedFunction, "%s %s(%s) does not exist", noun, name.Name, strings.Join(args, ", "))
}

func (o routineObject) describe(cmd *command) string {
	f := o.descriptor(cmd).(*catalog.Function)
	return "function " + o.visibleName(cmd, catalog.Functions) + "(" + typeList(cmd, f.InputTypes(), ",") + ")"
}

func (o routineObject) rename(cmd *command, name string) {
	renamed := *o.descriptor(cmd).(*catalog.Function)
	renamed.Name = name
	if must(cmd.Reserve(cmd.ctx, renamed.Schema, catalog.Functions, renamed.Signature())).ID != 0 {
		sqlerr.Refuse(sqlerr.DuplicateFunction, `function %s(%s) already exists in schema "%s"`,
			name, typeList(cmd, renamed.InputTypes(), ", "), must(cmd.SchemaName(renamed.Schema)))
	}
	o.whole.rename(cmd, name)
}

func (o routineObject) dependencies(cmd *command) []dependency {
	f := o.descriptor(cmd).(*catalog.Function)
	needs := dependencyList{cmd, o.whole.dependencies(cmd)}
	needs.addID(f.Returns)
	for _, p := range f.Params {
		needs.addID(p.TypeID)
	}
	if f.Aggregate != nil {
		needs.addID(f.Aggregate.State)
	}
	needs.addExprs(catalog.Exprs(f)...)
	return needs.list
}
