package routine

import (
	"cmp"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// accumulator computes an aggregate that a user has made of two functions.
type accumulator struct {
	env         builtin.Env
	step, final *builtin.Call
	args        []types.Value // the state, and then a row's values
	started     bool
	err         error // from finding the functions
}

func (r *Runner) accumulator(f *catalog.Function, c *builtin.Call) builtin.Accumulator {
	a := f.Aggregate
	acc := &accumulator{env: r.session(), args: make([]types.Value, 1+len(c.Args)), started: a.Initial != nil}
	acc.err = cmp.Or(r.host.CheckCall(f), acc.prepare(r, a, c))
	return acc
}

func (acc *accumulator) prepare(r *Runner, a *catalog.Aggregate, c *builtin.Call) error {
	state, err := r.catalog().StoredType(a.State, types.NoMod)
	if err != nil {
		return err
	}
	state, err = c.Instantiate(state)
	if err != nil {
		return err
	}
	args := append([]*types.Type{state}, c.Args...)
	acc.step, err = bind.Callee(r.names, a.Step.Tree, args)
	if err == nil && a.Final != nil {
		acc.final, err = bind.Callee(r.names, a.Final.Tree, args[:1])
	}
	if err == nil && a.Initial != nil {
		acc.args[0], err = state.Parse(acc.env, *a.Initial)
	}
	return err
}

func (acc *accumulator) Add(values []types.Value) (err error) {
	switch {
	case acc.err != nil:
		return acc.err
	case acc.step.Func.Strict && slices.ContainsFunc(values, types.Value.IsNull):
	case acc.step.Func.Strict && !acc.started:
		acc.args[0] = values[0]
		acc.started = true
	default:
		copy(acc.args[1:], values)
		acc.args[0], err = acc.step.Eval(acc.env, acc.args)
		clear(acc.args[1:])
	}
	return err
}

// Bytes counts the two calls, which each accumulator has bound for itself, and the state.
func (acc *accumulator) Bytes() int {
	const callsBytes = 1 << 10
	return callsBytes + acc.args[0].Size()
}

func (acc *accumulator) Result() (types.Value, error) {
	if acc.final == nil || acc.err != nil {
		return acc.args[0], acc.err
	}
	return acc.final.Eval(acc.env, acc.args[:1])
}
