package plan

import (
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/builtin"
)

// constantChecker finds a constant that could not be folded, among those that a statement is sure
// to return or to write. PostgreSQL raises its error as it plans, which a client sees at Bind.
type constantChecker struct {
	env    builtin.Env
	needed bind.ColumnSet
	err    error
}

func checkConstants(r bind.Rel, outputs []bind.Output, env builtin.Env) error {
	c := constantChecker{env: env}
	for _, output := range outputs {
		c.needed = c.needed.With(output.Column)
	}
	c.rel(r)
	return c.err
}

func (c *constantChecker) rel(r bind.Rel) {
	switch r := r.(type) {
	case *bind.Project:
		for _, d := range r.Definitions {
			if c.needed.Has(d.Column) {
				c.expr(d.Expr)
			}
		}
		c.rel(r.Input)
	case *bind.Modify:
		if r.Command == bind.Merge {
			return
		}
		for _, d := range r.Actions[0].Set {
			c.expr(d.Expr)
		}
		c.rel(r.Input)
	case *bind.Values:
		for _, row := range r.Rows {
			for i, e := range row {
				if c.needed.Has(r.Columns[i]) {
					c.expr(e)
				}
			}
		}
	}
}

// expr looks only through calls and casts, whose arguments are always computed.
func (c *constantChecker) expr(e *bind.Expr) {
	switch e.Kind {
	case bind.ColumnRef:
		c.needed = c.needed.With(e.Column)
	case bind.Call, bind.Cast:
		for _, arg := range e.Args {
			c.expr(arg)
		}
		if c.err == nil {
			_, _, c.err = tryEvaluate(e, c.env, builtin.Immutable, constantValue)
		}
	default:
	}
}
