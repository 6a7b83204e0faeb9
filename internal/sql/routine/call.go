package routine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

var volatilities = map[string]builtin.Volatility{"immutable": builtin.Immutable, "stable": builtin.Stable, "volatile": builtin.Volatile}

// Overloads returns the functions that a name reaches.
func (r *Runner) Overloads(name syntax.Name) ([]*builtin.Function, error) {
	return r.overloads(name, false)
}

func (r *Runner) overloads(name syntax.Name, procedures bool) ([]*builtin.Function, error) {
	found, err := r.catalog().Names.Functions(name)
	var all []*builtin.Function
	for _, f := range found {
		if f.Procedure != procedures {
			continue
		}
		declared, err := r.declare(f)
		if err != nil {
			return nil, err
		}
		all = append(all, declared)
	}
	return all, err
}

// declare describes a routine to the binder.
func (r *Runner) declare(f *catalog.Function) (_ *builtin.Function, err error) {
	d, err := f.Declaration(r.catalog())
	if err != nil {
		return nil, err
	}
	d.Strict = f.Strict
	d.Volatility = volatilities[f.Volatility]
	d.Leakproof = f.Leakproof
	d.Memory = builtin.NoMemory
	if f.Aggregate != nil {
		for _, use := range f.Aggregate.Step.Uses { // An aggregate is as volatile as its step.
			step, err := catalog.Get[*catalog.Function](r.catalog(), use.ID)
			if err != nil {
				return nil, err
			}
			if step != nil {
				d.Volatility = max(d.Volatility, volatilities[step.Volatility])
			}
		}
		d.Aggregate = func(env builtin.Env, c *builtin.Call) builtin.Accumulator {
			return runnerOf(env).accumulator(f, c)
		}
		return d, nil
	}
	d.Gathers = d.Variadic
	if !f.ReturnsSet {
		d.General = func(env builtin.Env, c *builtin.Call, args []types.Value) (types.Value, error) {
			done, err := runnerOf(env).call(env.Context(), f, c, args)
			if err != nil {
				return types.Null, err
			}
			return done.result, nil
		}
		return d, nil
	}
	d.Set = func(env builtin.Env, c *builtin.Call, args []types.Value) (builtin.Rows, error) {
		done, err := runnerOf(env).call(env.Context(), f, c, args)
		if err != nil {
			return nil, err
		}
		return &resultRows{rows: done.rows, spread: len(d.Columns) > 1}, nil
	}
	return d, nil
}

// call runs a routine, and returns its frame as it ended.
func (r *Runner) call(ctx context.Context, function *catalog.Function, c *builtin.Call, args []types.Value) (*frame, error) {
	if c.Result.Is(types.Trigger) {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "trigger functions can only be called as triggers")
	}
	if err := r.host.CheckCall(function); err != nil {
		return nil, err
	}
	if err := r.checkUnchanged(function, r.host.Past().viewedAt); err != nil {
		return nil, err
	}
	b, err := r.body(bodyKey{routine: function.ID}, func() (*body, error) { return r.compile(function, nil) })
	if err != nil {
		return nil, err
	}
	f := r.newFrame(ctx, b, c.Result)
	if err := f.takeArguments(c.Args, args); err != nil {
		return nil, err
	}
	// The caller could not tell whether a default is NULL.
	if function.Strict && slices.ContainsFunc(b.inputs, func(v *variable) bool { return f.values[v.slot].IsNull() }) {
		return f, nil
	}
	f.resolveOutputTypes()
	if err := r.run(f); err != nil {
		return nil, err
	}
	if len(b.outputs) > 0 {
		f.result = f.outputValue()
	} else if c.Result.Is(types.Void) && function.Language != "sql" { // In SQL it is NULL, as in PostgreSQL.
		f.result = types.NewText("")
	}
	return f, nil
}

// takeArguments sets the variables of the input parameters. A procedure also gets an argument for each
// output parameter, which it ignores.
func (f *frame) takeArguments(argTypes []*types.Type, args []types.Value) (err error) {
	function, inputs := f.body.function, f.body.inputs
	for _, p := range function.Params {
		if !function.Passes(p) {
			continue
		}
		arg := typed{args[0], argTypes[0]}
		args, argTypes = args[1:], argTypes[1:]
		if !p.Mode.IsInput() {
			continue
		}
		v := inputs[0]
		inputs = inputs[1:]
		if arg.Kind() == types.KindRow && arg.Row() == catalog.UseDefault.Row() {
			arg, err = f.defaultOf(p, v.typ, arg.typ)
			if err != nil {
				return err
			}
		}
		f.values[v.slot] = arg.Value
		f.types[v.slot] = arg.typ
	}
	return nil
}

// resolveOutputTypes gives the variables for the result the types that the call has made less general.
func (f *frame) resolveOutputTypes() {
	b := f.body
	switch {
	case b.resultVariable != nil:
		f.types[b.resultVariable.slot] = f.resultType
	case len(b.outputs) == 1 && !b.function.Procedure:
		f.types[b.outputs[0].slot] = f.resultType
	default:
		for i, v := range b.outputs {
			if builtin.IsPolymorphic(f.types[v.slot]) {
				f.types[v.slot] = f.resultType.Fields[i].Type
			}
		}
	}
}

// defaultOf computes a default as its declared type t or, if that is polymorphic, as the call's type for it.
func (f *frame) defaultOf(p catalog.Param, t, inCall *types.Type) (typed, error) {
	switch {
	case !builtin.IsPolymorphic(t):
	case p.Mode == syntax.VariadicParam: // The call has the type of its elements.
		t = cmp.Or(types.ArrayOf(inCall), inCall)
	default:
		t = inCall
	}
	eval, err := f.tables().Compiler.Compile(nil, p.Default, t)
	if err != nil {
		return typed{}, err
	}
	value, err := eval(f.ctx, nil)
	return typed{value, t}, err
}

// Procedure is a CALL that has been bound.
type Procedure struct {
	ID catalog.ID
	// Outputs describes the row that it returns, if it has output parameters.
	Outputs []types.Field
	// Params are the types of the statement's parameters.
	Params  []*types.Type
	program *exec.Program
}

// BindCall binds a CALL, whose parameters have the given types, as far as known.
func (r *Runner) BindCall(env bind.Env, s *syntax.CallProcedure, params []*types.Type, options plan.Options) (*Procedure, error) {
	overloads, err := r.overloads(s.Call.Name, true)
	if err != nil {
		return nil, err
	}
	// It is bound as the call of a function that only procedures can be.
	asFunction := env
	asFunction.LiftLiterals = false
	asFunction.Routines = procedureAt{r, s.Call.Name, overloads}
	q, err := bind.Statement(&asFunction, &syntax.Query{Body: &syntax.Select{Targets: []syntax.Target{{Expr: s.Call}}}}, params)
	if e, ok := errors.AsType[*sqlerr.Error](err); ok && e.Code == sqlerr.UndefinedFunction && e.Position == s.Call.Pos()+1 {
		e.Message = strings.Replace(e.Message, "function", "procedure", 1)
		e.Hint = strings.Replace(e.Hint, "function", "procedure", 1)
	} else if err == nil && overloads == nil {
		err = sqlerr.New(sqlerr.WrongObjectType, "%s is not a procedure", s.Call.Name).At(s.Call.Pos())
	}
	if err != nil {
		return nil, err
	}
	return &Procedure{ID: calledProcedure(q), Outputs: q.Outputs[0].Type.Fields, Params: q.Params, program: exec.Prepare(q, options)}, nil
}

// calledProcedure returns the overload that the binder has chosen for the only output of a query.
func calledProcedure(q *bind.Query) catalog.ID {
	if project, ok := q.Rel.(*bind.Project); ok {
		for _, d := range project.Definitions {
			if d.Column == q.Outputs[0].Column && d.Expr.Kind == bind.Call {
				return catalog.ID(d.Expr.Call.Func.OID)
			}
		}
	}
	return 0
}

// procedureAt resolves the name at one place to procedures, and others to functions.
type procedureAt struct {
	functions  bind.Routines
	name       syntax.Name
	procedures []*builtin.Function
}

func (p procedureAt) Overloads(name syntax.Name) ([]*builtin.Function, error) {
	if name == p.name {
		return p.procedures, nil
	}
	return p.functions.Overloads(name)
}

func (p procedureAt) BesidePast() bind.Routines {
	p.functions = p.functions.BesidePast()
	return p
}

func (p procedureAt) InPast(then *catalog.Catalog, revision mvcc.Revision) bind.Routines {
	return p.functions.InPast(then, revision)
}

// Call runs a procedure, and returns the values of its Outputs.
func (r *Runner) Call(ctx context.Context, p *Procedure, params []types.Value) ([]types.Value, error) {
	rows, err := p.program.Start(ctx, r.exec, params)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	if _, err := rows.Next(ctx); err != nil || p.Outputs == nil {
		return nil, err
	}
	return rows.Row()[0].Row().Fields, nil
}
