// Package ddl runs the statements that define, change and remove objects.
//
// DDL is an ordinary part of its transaction. A statement locks the objects
// that it changes, reads their newest descriptors, and saves changed copies.
// Nobody else sees any of it before the commit, and readers are never held up:
// they go on with the descriptors and the rows of their snapshot.
//
// Rows are never changed in place. A new index is built in a new span, and
// TRUNCATE or a rewrite gives the table new spans and discards the old.
//
// Nearly each step here can fail, and any failure ends the statement. So steps
// report errors by a panic, through check, must and refuse, that never leaves
// the package.
package ddl

import (
	"context"
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// Env is what a session lends to its DDL.
type Env struct {
	Lent Lent
	Bind *bind.Env
	Exec *exec.Env
	Plan plan.Options
	// InBlock tells that the transaction holds more than this statement.
	InBlock bool
	// CheckRoutine refuses a new function or procedure whose body is not valid.
	// If it is nil, there are no routines.
	CheckRoutine func(context.Context, *catalog.Function) error
	// BindInRoutine binds a statement as a part of a routine's body, which has a trigger's NEW and
	// OLD if rowType is not nil.
	BindInRoutine func(env *bind.Env, f *catalog.Function, rowType *types.Type, tree syntax.Statement) error
	// CheckSetting returns a setting as it is to be stored for a role or a database.
	CheckSetting func(*syntax.Set) (auth.Setting, error)
	// CheckFirstPassword refuses to give postgres a password that would protect nothing.
	CheckFirstPassword func(context.Context) error
	// KeepSettings returns what brings back the session's settings as they are now.
	KeepSettings func() (restore func())
	// Vacate refuses a database that other sessions are connected to, or with force ends them.
	Vacate func(db *catalog.Database, force bool) error
}

// runner runs one statement.
type runner struct {
	*catalog.Editor
	ctx    context.Context
	env    *Env
	bind   bind.Env
	tables *table.Session
	// suffices, if set, takes the place of ownership: see authorize.
	suffices func(catalog.Descriptor) error
	// copied holds the pins of the stored trees that the statement may store again: see pinCopies.
	copied map[syntax.Expr]*catalog.Pin
}

// Run runs a statement, and returns its command tag.
func Run(ctx context.Context, env *Env, stmt syntax.Definition) (tag string, err error) {
	tag = stmt.Tag()
	err = run(ctx, env, func(r *runner) {
		if s, ok := stmt.(*syntax.CreateTableAs); !ok {
			r.statement(stmt)
			r.noteAccessChange(stmt)
		} else if rows, filled := r.createTableAs(s); filled {
			tag = fmt.Sprintf("SELECT %d", rows)
		}
	})
	return tag, err
}

func run(ctx context.Context, env *Env, work func(*runner)) error {
	r := &runner{ctx: ctx, env: env, bind: *env.Bind, tables: env.Exec.Tables, copied: map[syntax.Expr]*catalog.Pin{}}
	r.bind.LiftLiterals = false
	return try(func() {
		r.edit()
		work(r)
	})
}

// edit points the runner at the newest catalog of the session's transaction.
func (r *runner) edit() { r.Editor = must(r.tables.Catalog.Edit(r.tables.Txn, r.tables.Lock)) }

func (r *runner) statement(stmt syntax.Definition) {
	if r.roleStatement(stmt) {
		return
	}
	switch s := stmt.(type) {
	case *syntax.CreateTable:
		r.createTable(s)
	case *syntax.AlterTable:
		r.alterTable(s)
	case *syntax.CreateIndex:
		r.createIndex(s)
	case *syntax.Truncate:
		r.truncate(s)
	case *syntax.LockTable:
		r.lockTables(s)
	case *syntax.Maintain:
		r.maintain(s)
	case *syntax.CreateView:
		r.createView(s)
	case *syntax.Refresh:
		r.refresh(s)
	case *syntax.CreateSequence:
		r.createSequence(s)
	case *syntax.AlterSequence:
		r.alterSequence(s)
	case *syntax.CreateEnum:
		r.createEnum(s)
	case *syntax.AlterEnum:
		r.alterEnum(s)
	case *syntax.CreateComposite:
		r.createComposite(s)
	case *syntax.CreateDomain:
		r.createDomain(s)
	case *syntax.AlterDomain:
		r.alterDomain(s)
	case *syntax.CreateFunction:
		r.createFunction(s)
	case *syntax.AlterRoutine:
		r.alterRoutine(s)
	case *syntax.CreateAggregate:
		r.createAggregate(s)
	case *syntax.CreateTrigger:
		r.createTrigger(s)
	case *syntax.CreateDatabase:
		r.createDatabase(s)
	case *syntax.CreateSchema:
		r.createSchema(s)
	case *syntax.CreateExtension:
		r.createExtension(s)
	case *syntax.Drop:
		r.drop(s)
	case *syntax.Rename:
		r.rename(s)
	case *syntax.SetSchema:
		r.setSchema(s)
	case *syntax.AlterOwner:
		r.alterOwner(s)
	case *syntax.Comment:
		r.comment(s)
	case *syntax.Grant:
		r.grant(s)
	case *syntax.Disown:
		r.disown(s)
	case *syntax.AlterDatabase:
		r.alterDatabase(s)
	case *syntax.AlterSettings:
		r.alterDatabaseSettings(s)
	default:
		check(sqlerr.Unsupported("%s", stmt.Tag()))
	}
}

// try runs work, and returns the error that ended it, if one did.
func try(work func()) (err error) {
	defer sqlerr.Catch(&err)
	work()
	return nil
}

func refuseAt(at syntax.Node, code sqlerr.Code, format string, args ...any) {
	check(sqlerr.New(code, format, args...).At(at.Pos()))
}

func (r *runner) notice(code sqlerr.Code, format string, args ...any) {
	r.bind.Values.Notice(sqlerr.Notice(code, format, args...))
}

// absent deals with an object that was not found: by a notice if IF EXISTS
// was written, and else by the error.
func (r *runner) absent(optional bool, err *sqlerr.Error) {
	if !optional {
		check(err)
	}
	r.notice(sqlerr.SuccessfulCompletion, "%s, skipping", err.Message)
}

// present is absent for an object that exists, and IF NOT EXISTS.
func (r *runner) present(optional bool, err *sqlerr.Error) {
	if !optional {
		check(err)
	}
	r.notice(err.Code, "%s, skipping", err.Message)
}

func (r *runner) refuseInBlock(command string) {
	if r.env.InBlock {
		sqlerr.Refuse(sqlerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", command)
	}
}

func (r *runner) newIDs(count int) catalog.ID { return must(r.NewIDs(r.ctx, count)) }
func (r *runner) newID() catalog.ID           { return r.newIDs(1) }

// save completes and stores a descriptor.
func (r *runner) save(d catalog.Descriptor) {
	r.grantDefaults(d)
	check(r.Complete(d))
	check(r.Save(r.ctx, d))
}

// lock locks an object and returns a draft of it, which is nil if it is gone.
func lock[T catalog.Descriptor](r *runner, id catalog.ID, mode txn.Mode) T {
	check(r.Lock(r.ctx, id, mode, txn.Block))
	return must(catalog.Draft[T](r.Editor, id))
}

// editMode is the weakest lock under which a descriptor may be saved. It does
// for changes that do not concern writers of rows.
const editMode = txn.ShareUpdateExclusive

// find returns the first item that matches, or nil.
func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}

// Lent are the parameters that a routine lends to the query of CREATE TABLE AS.
type Lent struct {
	Variables bind.Variables // or nil
	Types     []*types.Type
	Values    []types.Value
}

// Nearly every step here can fail, so these two have short names.

func check(err error)                  { sqlerr.Check(err) }
func must[T any](value T, err error) T { return sqlerr.Must(value, err) }
