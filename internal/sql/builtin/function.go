// Package builtin declares SQL's functions, operators and casts, and picks
// among them by PostgreSQL's rules.
//
// Each is declared once, with Define, while the program initializes. From then
// on the tables are only read: by the binder through ResolveFunction,
// ResolveOperator and FindCast, and by pg_catalog through the listings.
//
// Invariants:
//
//   - A name serves only to find a function. All that the binder, the planner
//     and the executor may assume of it is declared with it, so a user's
//     function that is also called max is nothing special.
//   - No function keeps or changes its arguments.
//   - Every cast to a type that holds a domain checks the domain's constraints.
package builtin

import (
	"context"
	"time"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Value is a SQL value.
type Value = types.Value

// Env is what a function may know of the statement that calls it. Through Env it only reads, and sends
// notices. A function that needs more asks for the Session, and so could not run in a parallel worker.
type Env interface {
	types.Env
	// Context ends when the statement is cancelled.
	Context() context.Context
	// Memory is the account that pays for what the statement keeps.
	Memory() *memory.Account
	StatementTime() time.Time
	Notice(*sqlerr.Error)
	User() string
	Database() string
	// SearchPath lists the schemas on the path that exist, with or without
	// those that are searched without being named.
	SearchPath(implicit bool) []string
	BackendPID() int32
	Session() Session
}

// Session is the state of a session that functions can change, or that changes while a statement runs.
type Session interface {
	SetSetting(name, value string, local bool) (string, error)
	// Random returns the source of random().
	Random() *Random
	// CursorPosition returns the keys of the table rows behind the row that a cursor is on.
	CursorPosition(name string) (Value, error)

	NextVal(sequence types.OID) (int64, error)
	// NextIdentity is NextVal for an identity column, and asks for no privilege.
	NextIdentity(sequence types.OID) (int64, error)
	CurrVal(sequence types.OID) (int64, error)
	SetVal(sequence types.OID, value int64, called bool) error
	LastVal() (int64, error)
}

// Function is one overload of a function, an aggregate or an operator.
type Function struct {
	OID      types.OID
	Name     string
	Args     []*types.Type // of a variadic function, the last is the type of each extra argument
	ArgNames []string      // empty for an argument that cannot be named
	Defaults []Value       // of the last arguments
	// DefaultTypes has an entry for each of a user's Defaults. It counts where the argument is polymorphic.
	DefaultTypes []*types.Type
	Result       *types.Type
	Columns      []types.Field // of a set-returning function that names them, or the one named output of another
	Variadic     bool
	// Gathers is set for a variadic function that takes its extra arguments as one array, as users' do.
	Gathers    bool
	Extension  string // that it belongs to, if any
	Strict     bool   // NULL in, NULL out; an aggregate skips such rows
	Volatility Volatility
	Properties

	// Exactly one of these is set. None may keep args.
	Unary     func(a Value) (Value, error)
	Binary    func(a, b Value) (Value, error)
	General   func(env Env, c *Call, args []Value) (Value, error)
	Aggregate func(env Env, c *Call) Accumulator
	Set       func(env Env, c *Call, args []Value) (Rows, error)
	Window    WindowFunction
}

// Accumulator computes an aggregate over one group.
type Accumulator interface {
	Add(args []Value) error
	// Result may be called between Adds.
	Result() (Value, error)
}

// Counted is the Accumulator of an ordered set that must know how many rows will come, so as to keep only some.
type Counted interface {
	Accumulator
	// Expect is called once, before the first Add.
	Expect(rows int)
}

// Call is a Function as it applies to particular arguments. It is immutable.
type Call struct {
	Func   *Function
	Args   []*types.Type // what each argument must be cast to, as written
	Result *types.Type
}

// Eval calls a scalar function.
func (c *Call) Eval(env Env, args []Value) (Value, error) {
	f := c.Func
	for i := 0; f.Strict && i < len(args); i++ {
		if args[i].IsNull() {
			return types.Null, nil
		}
	}
	if err := c.Reserve(env, args); err != nil {
		return types.Null, err
	}
	switch {
	case f.Binary != nil:
		return f.Binary(args[0], args[1])
	case f.Unary != nil:
		return f.Unary(args[0])
	}
	return f.General(env, c, args)
}

func invalidParameter(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}
