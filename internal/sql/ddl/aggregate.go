package ddl

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func createAggregate(cmd *command, s *syntax.CreateAggregate) {
	f := &catalog.Function{Object: newObject(cmd, s.Name, false, 1), Language: "internal", Body: "aggregate_dummy", Volatility: "immutable"}
	setTraits(cmd, f, syntax.RoutineTraits{Parallel: s.Parallel})
	state := must(cmd.Type(s.State))
	args := []*types.Type{state}
	for _, param := range s.Params {
		addParam(cmd, f, param)
		args = append(args, must(cmd.Type(param.Type)))
	}
	f.Aggregate = &catalog.Aggregate{State: catalog.ID(state.OID), Initial: s.Initial}
	var step *builtin.Call
	if f.Aggregate.Step, step = storeCallee(cmd, s.Step, args); !step.Result.Is(state) {
		sqlerr.Refuse(sqlerr.DatatypeMismatch, "return type of transition function %s is not %s", s.Step, state)
	}
	switch {
	case s.Initial != nil && state.Category != types.CategoryPseudo:
		must(state.Parse(cmd.bind.Values, *s.Initial))
	case s.Initial == nil && step.Func.Strict && (len(args) < 2 || !args[1].Is(state)):
		sqlerr.Refuse(sqlerr.InvalidFunctionDefinition,
			"must not omit initial value when transition function is strict and transition type is not compatible with input type")
	}
	f.Returns = f.Aggregate.State
	if s.Final != nil {
		var final *builtin.Call
		f.Aggregate.Final, final = storeCallee(cmd, *s.Final, args[:1])
		f.Returns = catalog.ID(final.Result.OID)
	}
	if s.Replace {
		replaceRoutine(cmd, f)
	}
	cmd.save(f)
}

// storeCallee finds a function, and returns its name in the form of a call.
func storeCallee(cmd *command, name syntax.Name, args []*types.Type) (*catalog.Expr, *builtin.Call) {
	call := must(bind.ResolveFunction(&cmd.bind, name, args))
	var callees []catalog.ID
	if f := must(catalog.Get[*catalog.Function](cmd.Catalog, catalog.ID(call.Func.OID))); f != nil {
		check(cmd.Check(f, "EXECUTE"))
		name = cmd.fullName(&f.Object)
		callees = append(callees, f.ID)
	}
	e := &catalog.Expr{Tree: &syntax.Call{Name: name}}
	e.Uses = cmd.pin(e.Tree, callees)
	e.Text = syntax.FormatExpr(e.Tree)
	return e, call
}
