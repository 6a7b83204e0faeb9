package exec

import (
	"context"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// callerStackBytes stands for the frames between one stored expression and another that it sets off, as the
// check of a domain can.
const callerStackBytes = 2 << 10

// Evaluate computes an expression once, for a row of the table that it is bound to.
func Evaluate(ctx context.Context, env *Env, s *bind.Scalar, row []types.Value) (types.Value, error) {
	return CompileScalar(env, s)(ctx, row)
}

// CompileScalar prepares an expression to be computed for many rows.
func CompileScalar(env *Env, s *bind.Scalar) table.Eval {
	// It outlives statements, so it can keep nothing from one call to the next.
	c := &compiler{machine: &machine{columns: s.Columns, registers: make([]types.Value, len(s.Columns)), env: env}}
	var value expr
	compiled := false
	registers := c.row(s.Row)
	running := false
	return func(ctx context.Context, row []types.Value) (_ types.Value, err error) {
		if running { // A function in it has written to its table. The outer call still needs the registers.
			return Evaluate(ctx, env, s, row)
		}
		running = true
		defer func() {
			running = false
			clear(registers)
			c.freeHoldings()
		}()
		defer sqlerr.Catch(&err)
		c.runUnder(ctx)
		if !compiled {
			value = c.expr(s.Expr)
			compiled = true
			c.stackBytes += callerStackBytes
		}
		defer c.task.Ascend(c.enterStack())
		for _, slot := range s.Slots {
			registers[slot] = row[slot]
		}
		return value.get(), nil
	}
}

type storedCompiler struct {
	names *bind.Env
	env   *Env
	payer *memory.Reservation // or nil
}

func (c storedCompiler) PaidBy(r *memory.Reservation) table.Compiler {
	c.payer = r
	return c
}

func (c storedCompiler) compile(s *bind.Scalar) (table.Eval, error) {
	if c.payer != nil {
		if err := c.payer.Grow(c.env.Values.Context(), s.Bytes); err != nil {
			return nil, err
		}
	}
	return CompileScalar(c.env, s), nil
}

// NewCompiler returns what compiles the expressions in a session's descriptors.
func NewCompiler(names *bind.Env, env *Env) table.Compiler {
	return storedCompiler{names: names, env: env}
}

func (c storedCompiler) Compile(t *catalog.Table, e *catalog.Expr, want *types.Type) (table.Eval, error) {
	s, err := bind.Expression(c.names, e.Tree, t, want, "stored expressions")
	if err != nil {
		return nil, err
	}
	return c.compile(s)
}

func (c storedCompiler) CompileDefault(t *catalog.Table, column *catalog.Column) (table.Eval, error) {
	return c.Compile(t, bind.DefaultOf(column), column.Type)
}

func (c storedCompiler) CompileCondition(t *catalog.Table, g *catalog.Trigger) (table.Eval, error) {
	s, err := bind.TriggerCondition(c.names, g.When.Tree, t)
	if err != nil {
		return nil, err
	}
	return c.compile(s)
}
