package ddl

import (
	"context"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// Env is what DDL needs of its session.
type Env struct {
	Arguments Arguments
	Bind      *bind.Env
	Exec      *exec.Env
	Plan      plan.Options
	// Begin starts another transaction of the session, for work that commits in steps.
	Begin func() *txn.Txn
	// InBlock tells that the transaction holds more than this statement.
	InBlock bool
	// CheckRoutine refuses a new function or procedure whose body is not valid.
	// If it is nil, there are no routines.
	CheckRoutine func(context.Context, *catalog.Function) error
	// Parameters returns the names by which the statements in a routine's body refer to its parameters.
	Parameters func(*catalog.Function) (bind.Variables, error)
	// CheckSetting returns a setting as it is to be stored for a role or a database.
	CheckSetting func(*syntax.Set) (auth.Setting, error)
	// CheckSetClause returns the values of a routine's SET clause as they are to be stored.
	CheckSetClause func(*syntax.Set) ([]string, error)
	// TablesInUse lists the tables of the session's open cursors, and of the statements that this one runs in.
	TablesInUse func() []*catalog.Table
	// CheckFirstPassword refuses to give postgres a password that would protect nothing.
	CheckFirstPassword func(context.Context) error
	// KeepSettings returns what brings back the session's settings as they are now.
	KeepSettings func() (restore func())
	// Vacate refuses a database that other sessions are connected to, or with force ends them.
	Vacate func(db *catalog.Database, force bool) error

	working []*catalog.Table
}

// WorkingOn lists the tables that the statement has begun to read or change. A function that it calls
// must not redefine them, or the statement would go on with what they were.
func (env *Env) WorkingOn() []*catalog.Table { return env.working }

func (env *Env) workOn(t *catalog.Table) { env.working = append(env.working, t) }

// Arguments are what the query of CREATE TABLE AS may refer to: the statement's parameters, and the
// variables of the routine that runs it.
type Arguments struct {
	Variables bind.Variables // or nil
	Types     []*types.Type
	Values    []types.Value
}

// Run runs a statement, and returns its command tag.
func Run(ctx context.Context, env *Env, stmt syntax.Definition) (tag string, err error) {
	cmd := newCommand(ctx, env)
	cmd.tag = stmt.Tag()
	err = cmd.run(func() {
		dispatch(cmd, stmt)
		noteAccessChange(cmd, stmt)
	})
	return cmd.tag, err
}

func dispatch(cmd *command, stmt syntax.Definition) {
	switch s := stmt.(type) {
	case *syntax.CreateTable:
		createTable(cmd, s)
	case *syntax.CreateTableAs:
		createTableAs(cmd, s)
	case *syntax.AlterTable:
		alterTable(cmd, s)
	case *syntax.CreateIndex:
		createIndex(cmd, s)
	case *syntax.Truncate:
		truncate(cmd, s)
	case *syntax.LockTable:
		lockTables(cmd, s)
	case *syntax.Maintain:
		maintain(cmd, s)
	case *syntax.Reindex:
		reindex(cmd, s)
	case *syntax.CreateView:
		createView(cmd, s)
	case *syntax.Refresh:
		refreshView(cmd, s)
	case *syntax.CreateSequence:
		createSequence(cmd, s)
	case *syntax.AlterSequence:
		alterSequence(cmd, s)
	case *syntax.CreateEnum:
		createEnum(cmd, s)
	case *syntax.AlterEnum:
		alterEnum(cmd, s)
	case *syntax.CreateComposite:
		createComposite(cmd, s)
	case *syntax.CreateDomain:
		createDomain(cmd, s)
	case *syntax.AlterDomain:
		alterDomain(cmd, s)
	case *syntax.CreateFunction:
		createFunction(cmd, s)
	case *syntax.AlterRoutine:
		alterRoutine(cmd, s)
	case *syntax.CreateAggregate:
		createAggregate(cmd, s)
	case *syntax.CreateTrigger:
		createTrigger(cmd, s)
	case *syntax.CreateDatabase:
		createDatabase(cmd, s)
	case *syntax.AlterDatabase:
		alterDatabase(cmd, s)
	case *syntax.CreateSchema:
		createSchema(cmd, s)
	case *syntax.CreateExtension:
		createExtension(cmd, s)
	case *syntax.Drop:
		drop(cmd, s)
	case *syntax.Rename:
		rename(cmd, s)
	case *syntax.SetSchema:
		setSchema(cmd, s)
	case *syntax.AlterOwner:
		alterOwner(cmd, s)
	case *syntax.Comment:
		comment(cmd, s)
	case *syntax.Grant:
		grantOrRevoke(cmd, s)
	case *syntax.Disown:
		disown(cmd, s)
	case *syntax.DefineRole:
		editRoles(cmd).define(s)
	case *syntax.GrantRole:
		editRoles(cmd).grantRoles(s)
	case *syntax.AlterSettings:
		alterSettings(cmd, s)
	default:
		check(sqlerr.Unsupported("%s", stmt.Tag()))
	}
}
