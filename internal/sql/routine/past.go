package routine

import (
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// PastCall names a function that a query with AS OF SYSTEM TIME has called. The clause does not move the
// snapshot of the function's own queries, so it must not read tables: it would pass the present off as
// the past. The zero value means that no such call is under way.
type PastCall struct {
	function string
	viewedAt mvcc.Revision // of the view that makes the call, or 0 if the statement itself does
}

// Clear lifts the restriction.
func (c *PastCall) Clear() { *c = PastCall{} }

// BesidePast returns functions that fail if they, or those that they call, query the present.
func (r *Runner) BesidePast() bind.Routines { return besidePast{r} }

type besidePast struct{ *Runner }

func (p besidePast) Overloads(name syntax.Name) ([]*builtin.Function, error) {
	all, err := p.Runner.Overloads(name)
	for _, f := range all {
		markAsPastCall(f, 0)
	}
	return all, err
}

// InPast is BesidePast for the functions that a view called at an earlier revision.
func (r *Runner) InPast(then *catalog.Catalog, revision mvcc.Revision) bind.Routines {
	return inPast{r, then, revision}
}

type inPast struct {
	*Runner
	then     *catalog.Catalog
	revision mvcc.Revision
}

func (p inPast) Overloads(name syntax.Name) ([]*builtin.Function, error) {
	found, err := p.then.Names.Functions(name)
	var all []*builtin.Function
	for _, f := range found {
		if f.Procedure {
			continue
		}
		if err := p.checkUnchanged(f, p.revision); err != nil {
			return nil, err
		}
		declared, err := p.declare(f)
		if err != nil {
			return nil, err
		}
		markAsPastCall(declared, p.revision)
		all = append(all, declared)
	}
	return all, err
}

// checkUnchanged refuses a function that is not as it was at a revision, unless that is 0.
func (r *Runner) checkUnchanged(f *catalog.Function, since mvcc.Revision) error {
	if since == 0 {
		return nil
	}
	changed, err := r.catalog().ChangedSince(f.ID, since)
	if err != nil || !changed {
		return err
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, "function %s has changed since the time at which the view is read", f.Name).
		WithHint(bind.WholeTransactionHint)
}

// markAsPastCall wraps a function's implementation in enterPastCall.
func markAsPastCall(f *builtin.Function, viewedAt mvcc.Revision) {
	inner := *f
	call := PastCall{f.Name, viewedAt}
	enter := func(env builtin.Env) (restore func()) { return runnerOf(env).enterPastCall(call) }
	switch {
	case f.General != nil:
		f.General = func(env builtin.Env, c *builtin.Call, args []types.Value) (types.Value, error) {
			defer enter(env)()
			return inner.General(env, c, args)
		}
	case f.Set != nil: // which has done all its work when it returns
		f.Set = func(env builtin.Env, c *builtin.Call, args []types.Value) (builtin.Rows, error) {
			defer enter(env)()
			return inner.Set(env, c, args)
		}
	default:
		f.Aggregate = func(env builtin.Env, c *builtin.Call) builtin.Accumulator {
			return pastAccumulator{inner.Aggregate(env, c), runnerOf(env), call}
		}
	}
}

type pastAccumulator struct {
	inner  builtin.Accumulator
	runner *Runner
	call   PastCall
}

func (a pastAccumulator) Add(args []types.Value) error {
	defer a.runner.enterPastCall(a.call)()
	return a.inner.Add(args)
}

func (a pastAccumulator) Result() (types.Value, error) {
	defer a.runner.enterPastCall(a.call)()
	return a.inner.Result()
}

// enterPastCall puts the running statement under a call, until the result is called.
func (r *Runner) enterPastCall(call PastCall) (restore func()) {
	current := r.host.Past()
	outer := *current
	*current = call
	return func() { *current = outer }
}

// CheckQuery refuses the function's query of a table, unless that names a time itself.
func (c *PastCall) CheckQuery(q *bind.Query) error {
	if c.function == "" || len(q.Uses) == 0 || q.Rebind != nil {
		return nil
	}
	return sqlerr.New(sqlerr.FeatureNotSupported, `function %s would read "%s" as it is now, in a statement with AS OF SYSTEM TIME`,
		c.function, q.Uses[0].Table.Name).WithHint(bind.WholeTransactionHint)
}
