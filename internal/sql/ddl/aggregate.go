package ddl

import (
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func createAggregate(cmd *command, s *syntax.CreateAggregate) {
	f := &catalog.Function{Object: newObject(cmd, s.Name, false, 1), Language: "internal", Body: "aggregate_dummy", Volatility: "immutable"}
	setTraits(cmd, f, syntax.RoutineTraits{Parallel: s.Parallel})
	state := must(cmd.Names.Type(s.State))
	args := []*types.Type{state}
	for _, param := range s.Params {
		addParam(cmd, f, param)
		args = append(args, must(cmd.Names.Type(param.Type)))
	}
	f.Aggregate = &catalog.Aggregate{State: catalog.ID(state.OID), Initial: s.Initial}
	var step *builtin.Call
	f.Aggregate.Step, step = cmd.storeCallee(s.Step, args)
	if !step.Result.Is(state) {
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
		f.Aggregate.Final, final = cmd.storeCallee(*s.Final, args[:1])
		f.Returns = catalog.ID(final.Result.OID)
	}
	if s.Replace {
		replaceRoutine(cmd, f)
	}
	cmd.save(f)
}
