package routine

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Check refuses a routine whose body is not valid. Of PL/pgSQL it checks only the syntax.
func (r *Runner) Check(_ context.Context, f *catalog.Function) error {
	trigger := f.Returns == catalog.ID(types.Trigger.OID)
	if trigger && f.Language == "sql" {
		return sqlerr.New(sqlerr.InvalidFunctionDefinition, "SQL functions cannot return type trigger")
	}
	if setting, _ := r.session().Setting("check_function_bodies"); setting == "off" {
		return nil
	}
	var anyTrigger *firing
	if trigger {
		anyTrigger = &firing{rowType: types.Record}
	}
	b, err := r.compile(f, anyTrigger)
	if err != nil {
		return err
	}
	defer b.memory.Release()
	if f.Language != "sql" {
		return nil
	}
	// Names are resolved as they will be in a call, under the routine's SET clauses.
	return unplaced(r.host.Call(f, func() error { return r.checkSQL(f) }))
}

// checkSQL binds the queries of a body in SQL, and compares the columns of the last with the routine's
// result. It can do neither for a polymorphic routine, whose types only a call tells.
func (r *Runner) checkSQL(f *catalog.Function) error {
	declared, err := f.Declaration(r.catalog())
	if err != nil || slices.ContainsFunc(declared.Args, builtin.IsPolymorphic) {
		return err
	}
	s, err := r.newScope(f, nil)
	if err != nil {
		return err
	}
	var params []*types.Type
	for _, v := range s.body.variables {
		params = append(params, v.typ)
	}
	trees, err := f.Statements()
	if err != nil {
		return err
	}
	env := *r.names
	env.Variables = s
	var last *bind.Query // nil if the last statement is no query
	for _, tree := range trees {
		last = nil
		switch tree.(type) {
		case *syntax.Query, *syntax.Insert, *syntax.Update, *syntax.Delete, *syntax.Merge:
			last, err = bind.Statement(&env, newStatement(tree, s).tree, params)
			if err != nil {
				return err
			}
			if len(last.Params) > len(params) {
				return sqlerr.New(sqlerr.UndefinedParameter, "there is no parameter $%d", len(last.Params))
			}
		}
	}
	return checkResult(declared.Result, last)
}

func checkResult(want *types.Type, last *bind.Query) error {
	if want.Is(types.Void) {
		return nil
	}
	if last == nil || !last.ReturnsRows {
		return returnsNoRows(want)
	}
	got := last.Outputs
	fields := want.Base().Fields
	switch isRow := want.Base().Kind() == types.KindRow; {
	case isRow && fields == nil, len(got) == 1 && assignable(got[0].Type, want):
		return nil
	case !isRow && len(got) == 1:
		return resultMismatch(want).WithDetail("Actual return type is %s.", got[0].Type)
	case !isRow:
		return resultMismatch(want).WithDetail("Final statement must return exactly one column.")
	case len(got) != len(fields):
		return resultMismatch(want).WithDetail("Final statement returns %d columns instead of %d.", len(got), len(fields))
	}
	for i, field := range fields {
		if !assignable(got[i].Type, field.Type) {
			return resultMismatch(want).WithDetail("Final statement returns %s instead of %s at column %d.", got[i].Type, field.Type, i+1)
		}
	}
	return nil
}

// assignable leaves rows to be compared when there is one, field by field.
func assignable(from, to *types.Type) bool {
	from = from.Base()
	to = to.Base()
	if from.Kind() == types.KindRow && to.Kind() == types.KindRow {
		return true
	}
	_, ok := builtin.FindCast(from, to, builtin.Assignment)
	return ok
}

func resultMismatch(want *types.Type) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidFunctionDefinition, "return type mismatch in function declared to return %s", want)
}

func returnsNoRows(want *types.Type) error {
	return resultMismatch(want).WithDetail("Function's final statement must be SELECT or INSERT/UPDATE/DELETE/MERGE RETURNING.")
}
