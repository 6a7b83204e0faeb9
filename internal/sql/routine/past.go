package routine

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// BesidePast returns functions that fail if they, or those that they call, query the present.
func (r *Runner) BesidePast() bind.Routines { return besidePast{r} }

type besidePast struct{ *Runner }

func (p besidePast) Overloads(name syntax.Name) ([]*builtin.Function, error) {
	all, err := p.Runner.Overloads(name)
	for _, f := range all {
		barFromPresent(f)
	}
	return all, err
}

// barFromPresent wraps a function's implementation in setBarred.
func barFromPresent(f *builtin.Function) {
	inner := *f
	bar := func(env builtin.Env) (restore func()) { return env.(Host).Routines().setBarred(f.Name) }
	switch {
	case f.General != nil:
		f.General = func(env builtin.Env, c *builtin.Call, args []types.Value) (types.Value, error) {
			defer bar(env)()
			return inner.General(env, c, args)
		}
	case f.Set != nil: // which has done all its work when it returns
		f.Set = func(env builtin.Env, c *builtin.Call, args []types.Value) (builtin.Rows, error) {
			defer bar(env)()
			return inner.Set(env, c, args)
		}
	default:
		f.Aggregate = func(env builtin.Env, c *builtin.Call) builtin.Accumulator {
			return barredAccumulator{inner.Aggregate(env, c), env.(Host).Routines(), f.Name}
		}
	}
}

type barredAccumulator struct {
	inner  builtin.Accumulator
	runner *Runner
	name   string
}

func (a barredAccumulator) Add(args []types.Value) error {
	defer a.runner.setBarred(a.name)()
	return a.inner.Add(args)
}

func (a barredAccumulator) Result() (types.Value, error) {
	defer a.runner.setBarred(a.name)()
	return a.inner.Result()
}

// setBarred names the function that may not query the present, or none, until the result is called.
func (r *Runner) setBarred(function string) (restore func()) {
	outer := r.barred
	r.barred = function
	return func() { r.barred = outer }
}

// checkNotBarred refuses a barred function's query of a table, unless that names a time itself.
func (r *Runner) checkNotBarred(q *bind.Query) error {
	if r.barred == "" || len(q.Uses) == 0 || q.Rebind != nil {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, `function %s would read "%s" as it is now, in a statement with AS OF SYSTEM TIME`,
		r.barred, q.Uses[0].Table.Name).WithHint(bind.WholeTransactionHint)
}
